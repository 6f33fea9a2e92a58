"""Excel workbooks, in which numbers stay exact and text stays text."""

import io
import math
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd

from rankeval.errors import OutputError
from rankeval.evaluation.provenance import Provenance
from rankeval.reports.terminal import cells, width_of

MOST_ROWS, MOST_COLUMNS, LONGEST_TEXT = 1_048_575, 16_384, 32_767
WIDEST = 90
# Provenance that only repeats a table, for programs that read the report back.
DETAIL = ("per_query", "problems", "counts", "means", "tallies")


class _Exact(float):
    """XlsxWriter formats numbers to 16 digits, and a float can need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self))


def require_room(rows: int, what: str, columns: int = 1) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        size = f"{rows:,} rows" if rows > MOST_ROWS else f"{columns:,} columns"
        limit = f"{MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns"
        raise OutputError(f"The {what} table has {size}, and an xlsx sheet holds {limit}. Use Parquet or CSV.")


def provenance_table(provenance: Provenance) -> pd.DataFrame:
    def flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                if key not in DETAIL:
                    yield from flattened(f"{name} / {key}" if name else key, inner)
        elif isinstance(value, list):
            for number, inner in enumerate(value, 1):
                yield from flattened(f"{name} {number}", inner)
        else:
            yield name, "none" if value is None else str(value)

    return pd.DataFrame(list(flattened("", provenance)), columns=["item", "value"])


def write(tables: dict[str, pd.DataFrame], provenance: Provenance, file: IO[bytes]) -> None:
    import xlsxwriter

    tables = tables | {"provenance": provenance_table(provenance)}
    for name, table in tables.items():
        require_room(len(table), name, len(table.columns))
    packed = io.BytesIO()
    try:
        with xlsxwriter.Workbook(packed, {"constant_memory": True, "use_zip64": True}) as book:
            for name, table in tables.items():
                _fill(book, book.add_worksheet(name), table)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None
    file.write(packed.getbuffer())


def _fill(book: Any, sheet: Any, table: pd.DataFrame) -> None:
    heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#EEF1F5", "num_format": "@"})
    text, decimal = book.add_format({"num_format": "@"}), book.add_format({"num_format": "0.0000"})

    def write_text(row: int, column: int, value: Any, style: Any) -> None:
        value = str(value)
        if len(value) > LONGEST_TEXT:
            raise OutputError(f"A text of {len(value):,} characters does not fit in an xlsx cell.")
        if value.startswith("<r>") and value.endswith("</r>"):  # XlsxWriter would take this for its own markup.
            sheet.write_rich_string(row, column, value[0], value[1], value[2:], style)
        else:
            sheet.write_string(row, column, value, style)

    def write_decimal(row: int, column: int, value: float, style: Any) -> None:
        if math.isinf(value):
            write_text(row, column, value, text)
        else:
            sheet.write_number(row, column, _Exact(value), style)

    by_kind = {"f": (write_decimal, decimal), "i": (sheet.write_number, None), "b": (sheet.write_boolean, None)}
    writers = [by_kind.get(dtype.kind, (write_text, text)) for dtype in table.dtypes]
    for place, (name, column) in enumerate(table.items()):
        longest = max(map(width_of, cells(column.iloc[:: len(column) // 2000 + 1])), default=0)
        sheet.set_column(place, place, min(WIDEST, max(longest + 2, width_of(str(name)) + 5)))
        write_text(0, place, name, heading)
    columns = [column.astype(object).where(column.notna(), None).tolist() for _, column in table.items()]
    for row, values in enumerate(zip(*columns), 1):
        for place, (value, (write_cell, style)) in enumerate(zip(values, writers)):
            if value is not None:
                write_cell(row, place, value, style)
    sheet.freeze_panes(1, 1)
    sheet.autofilter(0, 0, len(table), len(table.columns) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
