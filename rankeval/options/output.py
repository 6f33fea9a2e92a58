"""Where a table goes, and in what form."""

import os
from functools import partial
from typing import Annotated, Literal, get_args

from rankeval.errors import UsageError, without_credentials
from rankeval.options.declaration import Option
from rankeval.options.style import StyleOptions
from rankeval.options.types import PathLike

# Each is written by the function of its name in reports/writers.py.
OutputFormat = Literal["table", "csv", "tsv", "json", "jsonl", "parquet", "xlsx", "markdown", "latex", "html", "trec"]
EXTENSIONS = {
    "txt": "table",
    "ndjson": "jsonl",
    "pq": "parquet",
    "md": "markdown",
    "tex": "latex",
    "htm": "html",
    "qrels": "trec",
}

_output = partial(Option, "Output")


class FileOptions(StyleOptions, total=False):
    force: Annotated[bool, _output("Replace the file even if it holds a run or qrels", False)]
    decimal_comma: Annotated[bool, _output("Write CSV with semicolons and decimal commas", False)]


class OutputOptions(FileOptions, total=False):
    output: Annotated[
        PathLike | None, _output("Write there, in the format of the extension", short="-o", metavar="PATH")
    ]
    format: Annotated[OutputFormat | None, _output("The format, whatever the extension", metavar="NAME")]


def format_for(path: PathLike, format: str | None) -> str:
    """The format that was asked for, or else that of the path's extension."""
    path = os.fspath(path)
    extension = os.path.splitext(path.partition("?")[0] if "://" in path else path)[1][1:].lower()
    chosen = format or EXTENSIONS.get(extension, extension)
    if chosen not in get_args(OutputFormat):
        cause = f"There is no format {format!r}" if format else f"The extension of {path} names no format"
        raise UsageError(f"{without_credentials(cause)}. Give --format: {', '.join(get_args(OutputFormat))}.")
    return chosen
