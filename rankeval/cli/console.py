"""Data goes to standard output, and messages to standard error."""

import shutil
import sys
import textwrap
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rankeval.errors import Problem, RankevalWarning, UsageError, in_brief, printable
from rankeval.options import format_for

if TYPE_CHECKING:
    import pandas as pd

PATIENCE_SECONDS = 0.5
REFRESH_SECONDS = 0.1


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


def say_problems(problems: Iterable[Problem]) -> int:
    """Returns the exit status that they call for."""
    lines = in_brief(problems)
    for severity, text in lines:
        say(f"{severity.capitalize()}: {text}")
    return 2 if any(severity == "error" for severity, _ in lines) else 0


def show(text: str) -> None:
    sys.stdout.flush()
    if sys.stdout.isatty():
        text = "\n".join("\t".join(map(printable, line.split("\t"))) for line in text.split("\n"))
        sys.stdout.buffer.write(text.encode(sys.stdout.encoding, "backslashreplace"))
    else:
        sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def wrapped(text: str, indent: str = "", hanging: str = "") -> str:
    limit = min(width() or 100, 100)
    return (
        textwrap.fill(
            printable(text), limit, initial_indent=indent, subsequent_indent=hanging or indent, break_on_hyphens=False
        )
        + "\n"
    )


@contextmanager
def warnings_as_messages() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RankevalWarning)
        try:
            yield
        finally:
            for warning in caught:
                say(f"Warning: {warning.message}")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None] | None]:
    """On a terminal, a bar that appears once the work has taken a while."""
    if not sys.stderr.isatty():
        yield None
        return
    bar: Any = None
    lock, due = threading.Lock(), time.monotonic() + PATIENCE_SECONDS

    def update(done: int, total: int) -> None:
        nonlocal bar, due
        with lock:
            if time.monotonic() < due:
                return
            bar = bar or _started_bar(total)
            bar.update(0, completed=done, refresh=True)
            due = time.monotonic() + REFRESH_SECONDS

    try:
        yield update
    finally:
        with lock:
            due = float("inf")
            if bar:
                bar.stop()


def _started_bar(total: int) -> Any:
    from rich import console, progress

    counts = [progress.MofNCompleteColumn(), progress.TextColumn("runs")] if total > 1 else []
    columns = [progress.TextColumn("Scoring"), progress.BarColumn(), *counts, progress.TimeElapsedColumn()]
    bar = progress.Progress(
        *columns, console=console.Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
    bar.add_task("", total=total if total > 1 else None)
    bar.start()
    return bar


class Destination:
    """Where a command's table goes. It is checked before the work is done."""

    def __init__(self, path: str | None, format: str | None) -> None:
        self.path = None if path == "-" else path
        self.format = format_for(self.path, format) if self.path else format or "table"
        if self.format in ("parquet", "xlsx") and not self.path and sys.stdout.isatty():
            raise UsageError(f"{self.format} cannot be shown on a terminal. Name a file with -o.")

    def protect(self, *inputs: str) -> None:
        from rankeval.reports.files import require_writable

        if self.path:
            require_writable(self.path, inputs)

    def deliver(self, table: "pd.DataFrame", for_people: Callable[[], str]) -> None:
        """People still see their view when the table goes to a file."""
        from rankeval.reports.files import rendered, write

        if self.path:
            write(table, self.path, self.format)
        if self.path or self.format == "table":
            show(for_people())
        elif sys.stdout.isatty():
            show(rendered(table, self.format).decode("utf-8-sig"))
        else:
            sys.stdout.buffer.write(rendered(table, self.format))
