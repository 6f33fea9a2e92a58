"""Excel workbooks."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import quoted
from rankeval.readers.delimited_text.cells import THOUSANDS, with_decimal_points
from rankeval.readers.formats.text import are_titles
from rankeval.readers.formats.workbook import Fault, Rows, Workbook
from rankeval.readers.names import is_report
from rankeval.readers.paths import KEY, VALUE
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, held_whole
from rankeval.readers.tables import Batch, IsHeader, Table, Wanted, batch_of, distinct_names, without_empty_rows
from rankeval.readers.values import NUMERIC_ROLES, WORDS

# A spreadsheet keeps 15 digits of a number.
EXACT_IN_A_SHEET = 10**15
SHEETS_ABOUT_THE_DATA = ("columns", "provenance", "provenance_json")  # In rankeval's own workbooks.


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    reading.unit = "row"
    book = Workbook(held_whole(content, reading), reading)
    sheet, start = _find_table(book, is_header, reading)
    top = book.tops[sheet]
    width = len(top[0])
    names = distinct_names([str(cell).strip() for cell in top[start - 1]] if start else [KEY, *[VALUE] * (width - 1)])

    def batches(wanted: Wanted) -> Iterator[Batch]:
        rows = book.rows(sheet)
        columns = {}
        for name, role in wanted.items():
            cells = _cells(rows, start, names.index(name), reading)
            if role in ("query_id", "doc_id", "id"):
                _check_ids(cells, role, start + 1, reading)
            columns[name] = with_decimal_points(_as_text(cells), False) if role in NUMERIC_ROLES else _as_text(cells)
        yield without_empty_rows(columns, np.arange(start, len(rows)) + 1)

    sample = batch_of(
        (name, _as_text([row[place] for row in top[start:] if place < len(row)])) for place, name in enumerate(names)
    )
    # Text such as 12.345 has come from a place with decimal commas, or else it would be a number.
    every_cell = (cell for row in book.rows(sheet) for cell in row) if reading.kind == "table" else ()
    is_foreign = any(isinstance(cell, str) and re.fullmatch(THOUSANDS, cell) for cell in every_cell)
    return Table(sample, batches, has_header=bool(start), has_decimal_commas=is_foreign)


def _find_table(book: Workbook, is_header: IsHeader, reading: Reading) -> tuple[str, int]:
    """The sheet, and how many rows stand above its data, of which the last is the header."""
    headed = []
    is_ours = "provenance" in book.tops
    for name, top in book.tops.items():
        is_aside = name in SHEETS_ABOUT_THE_DATA or (reading.kind != "table" and any(map(is_report, top[:1])))
        if not (is_ours and is_aside) and (places := [place for place, row in enumerate(top) if is_header(row)]):
            headed.append((name, (name, places[0])))
    if not reading.options["subset"] and is_ours:
        headed = [each for each in headed if each[0].startswith("per_query")] or headed
    filled = [(name, name) for name, top in book.tops.items() if top]
    if not filled:
        raise reading.no_rows()
    if not headed and reading.kind == "table":
        return reading.chosen_part(filled, "sheets with data"), 0
    if not headed:  # The mapping will ask about a report's header, or else about the first of the fullest rows.
        rows = [(name, place + 1) for name, top in book.tops.items() for place in range(len(top))]
        return max(rows, key=lambda found: _likeness_to_a_header(book.tops[found[0]][found[1] - 1]))
    sheet, place = reading.chosen_part(headed, "sheets with data")
    above = [(number, _as_text(row).to_pylist()) for number, row in enumerate(book.tops[sheet][:place], 1) if any(row)]
    if not are_titles(above, len(book.tops[sheet][place]), reading):
        raise reading.fatal("columns", "there is data above this header. Move the header to the top.", place + 1)
    return sheet, place + 1


def _likeness_to_a_header(row: list[Any]) -> tuple[bool, int]:
    return is_report(row), sum(isinstance(cell, str) and cell != "" for cell in row)


def _cells(rows: Rows, start: int, place: int, reading: Reading) -> list[Any]:
    cells = [row[place] if place < len(row) else "" for row in rows[start:]]
    if Fault in set(map(type, cells)):
        faults = [(row, cell) for row, cell in enumerate(cells, start + 1) if isinstance(cell, Fault)]
        raise reading.fatal("error-cell", f"a cell holds {faults[0][1].words}.", faults[0][0], count=len(faults))
    return cells


def _as_text(cells: list[Any]) -> pa.Array:
    return pa.array([cell.strip() if isinstance(cell, str) else str(cell).removesuffix(".0") for cell in cells], TEXT)


def _check_ids(cells: list[Any], name: str, first_row: int, reading: Reading) -> None:
    numbers = [(row, cell) for row, cell in enumerate(cells, first_row) if not isinstance(cell, str)]
    for row, cell in numbers:
        if type(cell) not in (int, float) or cell % 1 or abs(cell) >= EXACT_IN_A_SHEET:
            message = (
                f"the spreadsheet has made the {WORDS.get(name, name)} a date or a rounded number: {quoted(cell)}. "
                "Format the column as text, and enter the ids again."
            )
            raise reading.fatal("damaged-id", message, row)
    if numbers:
        message = "ids are stored as numbers, so any leading zeros are gone. Format ids as text to keep them."
        reading.report("note", "numeric-ids", message, numbers[0][0], count=len(numbers))
