"""How numbers look, and how rows are ordered, in the tables that people read."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, TypedDict

from rankeval.errors import UsageError
from rankeval.options.declaration import TEXT, Option, whole_number

FORMATS_FOR_PEOPLE = ("table", "markdown", "latex", "xlsx", "html")

_output = partial(Option, "Output")


class StyleOptions(TypedDict, total=False):
    digits: Annotated[
        int | None, _output("Decimal places to show, if not 4, or 2 in percent", rule=whole_number(0, 15))
    ]
    percent: Annotated[bool, _output("Show scores times 100", False)]
    sort: Annotated[str | None, _output("Order the rows by this measure, best first", rule=TEXT, metavar="MEASURE")]


def require_style_fits(options: Mapping[str, Any], format: str) -> None:
    """Files for programs hold exact values."""
    if format not in FORMATS_FOR_PEOPLE and (options.get("digits") is not None or options.get("percent")):
        flag = "--percent" if options.get("percent") else "--digits"
        raise UsageError(f"{flag} is for {', '.join(FORMATS_FOR_PEOPLE)}. A {format} file holds the exact values.")
    # The command line shows its own table too, with the options that it wrote a file with.
    if options.get("decimal_comma") and format not in ("csv", "tsv", "html", "table"):
        raise UsageError(f"--decimal-comma is for csv, tsv and a page's downloads, not for {format}.")
