"""Tables on their way to a file or a screen."""

import hashlib
import io
import os
import threading
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Protocol, Unpack, runtime_checkable

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, Ids
from rankeval.errors import UsageError
from rankeval.evaluation.provenance import Provenance
from rankeval.io.sources import absolute, label_of, paths_among
from rankeval.options.declaration import among
from rankeval.options.output import FileOptions, OutputFormat, OutputOptions, format_for
from rankeval.options.style import require_style_fits
from rankeval.options.types import PathLike
from rankeval.readers.values import contiguous
from rankeval.reports import files, writers
from rankeval.reports.arranging import arranged
from rankeval.reports.report import Report
from rankeval.workflows.signatures import public

# pandas saves and restores the process's warning filters as it reshapes tables, and two threads that do so at once
# leave them changed. Scoring needs no such turns.
ONE_AT_A_TIME = threading.RLock()


@runtime_checkable
class Reportable(Protocol):
    """A result that knows its tables, such as `Result` and `Campaign`."""

    def as_report(self) -> Report: ...


@public
def write(
    table: pd.DataFrame | Reportable, path: PathLike, format: OutputFormat | None = None, **options: Unpack[FileOptions]
) -> None:
    """Write a table or a result, whole or not at all.

    Args:
        table: What `compare`, `validate` or `explain` returned, or any result. A table that you have
            changed is written as plain data, without provenance.
        path: A file or URL.
        format: By default, that of the path's extension.

    Example:
        >>> import rankeval
        >>> table = rankeval.compare("data/sample/qrels.txt", "data/sample/runs", "AP")
        >>> rankeval.write(table, "table.tex")
    """
    write_report(report_of(table), path, format, options)


@public
def render(
    table: pd.DataFrame | Reportable,
    format: OutputFormat = "table",
    width: int | None = None,
    **options: Unpack[FileOptions],
) -> bytes:
    """What `write` would put in a file.

    Args:
        table: As for `write`.
        format: One of the output formats.
        width: The terminal's, for the format "table".

    Example:
        >>> import rankeval
        >>> rankeval.render(rankeval.evaluate({"q": {"a": 1}}, {"q": {"a": 0.5}}, "RR"), "csv")
        b'run,RR,queries,missing\\nrun,1,1,0\\n'
    """
    report = arranged(report_of(table), format_for("", format), options)
    if format == "table":
        return report.as_text(width).encode()
    file = io.BytesIO()
    getattr(writers, format)(report, file)
    return file.getvalue()


def write_report(report: Report, path: PathLike, format: str | None, options: FileOptions) -> None:
    format = format_for(path, format)
    with ONE_AT_A_TIME:
        report = arranged(replace(report, name=PurePath(label_of(os.fspath(path))).stem), format, options)
        with files.replacing(path, report.inputs, options.get("force", False)) as file:
            getattr(writers, format)(report, file)


class Output:
    """Where a call's `output` option sends its table. That is checked before the work is done."""

    def __init__(self, options: Any, *inputs: Any) -> None:
        given = among(OutputOptions, options)
        self.path = given.get("output")
        self.format: str | None = None
        self._options = among(FileOptions, given)
        if self.path is not None:
            self.format = format_for(self.path, given.get("format"))
            require_style_fits(given, self.format)
            self.require_apart_from(*inputs)
        elif unused := [name for name, value in given.items() if value is not None and value is not False]:
            raise UsageError(f"{unused[0]} says how to write a file, so it needs one: name it with -o.")

    def require_apart_from(self, *inputs: Any) -> None:
        if self.path is not None:
            named = [each for one in inputs for each in (one if isinstance(one, list | tuple) else [one])]
            files.require_writable(self.path, paths_among(*named), self._options.get("force", False))

    def write(self, report: Report) -> None:
        if self.path is not None:
            write_report(report, self.path, self.format, self._options)

    def table(self, report: Report) -> pd.DataFrame:
        """Write the report, and give its table for the caller to keep."""
        table = described(report)
        if self.path is not None:
            self.write(report)
        return table


def described(report: Report) -> pd.DataFrame:
    """The table, with `attrs` that let `write` find its provenance for as long as it is unchanged."""
    table = report.table.copy(deep=False)
    inputs: Iterable[str] = map(absolute, report.inputs)
    table.attrs = {"provenance": report.provenance.as_dict(), "inputs": list(inputs), "content": _content(report.table)}
    return table


def report_of(table: pd.DataFrame | Reportable) -> Report:
    if not isinstance(table, pd.DataFrame):
        if not isinstance(table, Reportable):
            raise UsageError(f"A {type(table).__name__} is no table. Give a DataFrame or one of rankeval's results.")
        return table.as_report()
    attrs = table.attrs
    table = pd.DataFrame(table, copy=False)  # Without `attrs`, which pandas would copy in every operation.
    if "content" in attrs and attrs["content"] == _content(table):
        return Report(table, Provenance.from_dict(attrs["provenance"]), attrs["inputs"])
    return Report(_plain(table), Provenance("data"), attrs.get("inputs", ()))


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """A named index is data too, and a file's columns have one line of text for a name."""
    table = table.reset_index(drop=not any(table.index.names))
    names = [" ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in table.columns]
    if len(set(names)) < len(names):
        raise UsageError("Two columns of the table have the same name.")
    return table.set_axis(names, axis=1)


def _content(table: pd.DataFrame) -> str:
    digest = hashlib.sha256(repr([*table.columns, *table.index.names]).encode())
    for _, column in table.items():
        if isinstance(column.dtype, np.dtype) and column.dtype != object:
            digest.update(np.ascontiguousarray(column).tobytes())
        else:
            digest.update(Ids(contiguous(pa.array(column.astype(str), TEXT).fill_null(""))).keys().tobytes())
    return digest.hexdigest()
