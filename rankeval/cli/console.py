"""Data goes to standard output, and messages to standard error."""

import errno
import shutil
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import rankeval
from rankeval.errors import Listener, Problem, UsageError, first_error, in_brief, printable
from rankeval.options.declaration import among
from rankeval.options.output import FileOptions, format_for
from rankeval.options.style import require_style_fits
from rankeval.progress import Advance

PATIENCE_SECONDS = 0.5
REFRESH_SECONDS = 0.1


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class Console(Listener):
    """Says what a call has to say. `exit_status` is 2 once there has been an error."""

    exit_status = 0

    def problems(self, problems: list[Problem]) -> None:
        for severity, text in in_brief(problems):
            say(f"{severity.capitalize()}: {text}")
        if first_error(problems):
            self.exit_status = 2

    def status(self, text: str) -> None:
        say(text)


def show(text: str) -> None:
    if sys.stdout.isatty():
        text = "\n".join("\t".join(map(printable, line.split("\t"))) for line in text.split("\n"))
        _write(text.encode(sys.stdout.encoding, "backslashreplace"))
    else:
        _write(text.encode())


def _write(content: bytes) -> None:
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        if sys.platform == "win32" and error.errno == errno.EINVAL:  # So Windows reports a closed pipe.
            raise BrokenPipeError from None
        raise


def width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


class ProgressBars:
    """A bar for each stage, once the command has taken a while. A stage within another has none of its own."""

    def __init__(self) -> None:
        self._due = time.monotonic() + PATIENCE_SECONDS
        self._is_in_stage = False
        self._lock = threading.Lock()

    @contextmanager
    def __call__(self, label: str, total: int) -> Iterator[Advance]:
        if self._is_in_stage:
            yield lambda steps: None
            return
        bar: Any = None
        done = 0

        def advance(steps: int) -> None:
            nonlocal bar, done
            with self._lock:
                done += steps
                if self._is_in_stage and time.monotonic() >= self._due and done != total:
                    bar = bar or _started_bar(label, total)
                    bar.update(0, completed=done, refresh=True)
                    self._due = time.monotonic() + REFRESH_SECONDS

        self._is_in_stage = True
        try:
            yield advance
        finally:
            with self._lock:
                self._is_in_stage = False
                if bar:
                    bar.stop()


def _started_bar(label: str, total: int) -> Any:
    """It has no thread to refresh it, since that would keep a batch from forking."""
    from rich import console, progress

    counts = [progress.MofNCompleteColumn()] if total > 1 else []
    columns = [progress.TextColumn(label), progress.BarColumn(), *counts, progress.TimeElapsedColumn()]
    bar = progress.Progress(
        *columns, console=console.Console(stderr=True), auto_refresh=False, transient=True, redirect_stdout=False
    )
    bar.add_task("", total=total if total > 1 else None)
    bar.start()
    return bar


class Destination:
    """Where a command's table goes. For standard output it takes the options of output from those for the call."""

    def __init__(self, options: dict[str, Any]) -> None:
        if options.get("output") == "-":
            del options["output"]
        self.is_file = "output" in options
        self._is_taken = options.get("output") in ("/dev/stdout", "/dev/fd/1")
        self.style = among(FileOptions, options)
        self.format: Any = "table" if self.is_file else options.pop("format", "table")
        for name in () if self.is_file else self.style:
            del options[name]
        if not self.is_file:
            require_style_fits(self.style, self.format)
        if self.format in ("parquet", "xlsx") and sys.stdout.isatty():
            raise UsageError(f"{self.format} cannot be shown on a terminal. Name a file with -o.")

    def for_update(self, options: dict[str, Any]) -> dict[str, Any]:
        """The keywords that --update stands for."""
        if not self.is_file or format_for(options["output"], options.get("format")) != "parquet":
            raise UsageError("--update needs a Parquet report, as in: --update -o scores.parquet")
        return {"update": options["output"], "per_query": True}

    def show(self, table: Any) -> None:
        """People still see their view when the table has gone to a file."""
        if self._is_taken:
            return
        content = rankeval.render(table, self.format, width(), **self.style)
        if sys.stdout.isatty():
            show(content.decode("utf-8-sig"))
        else:
            _write(content)


@contextmanager
def watching(options: dict[str, Any]) -> Iterator[Console]:
    """Sets the options with which a batch names bad runs without stopping."""
    console = Console()
    options |= {"listener": console, "errors": "collect"}
    yield console


def show_scores(score: Callable[..., Any], options: dict[str, Any], destination: Destination) -> int:
    """Call `score` with the options, show the table of its `Result` that they ask for, and give the exit status."""
    shape = {} if destination.is_file else {name: options.pop(name) for name in {"per_query", "long"} & set(options)}
    with watching(options) as watcher:
        result = score(**options)
    if result.runs:
        destination.show(result.table(**shape) if shape else result)
    return watcher.exit_status
