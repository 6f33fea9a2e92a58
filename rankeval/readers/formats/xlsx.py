"""Excel workbooks."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import quoted
from rankeval.readers.delimited_text.delimited import THOUSANDS, with_decimal_points, with_truth_as_numbers
from rankeval.readers.delimited_text.text import holds_data
from rankeval.readers.frames import WORDS, numbered, table_blocks, wanted_places, without_empty_rows
from rankeval.readers.layouts import is_header, is_report, named_layout, no_header
from rankeval.readers.nested import memory
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.sheets import Fault, Rows, Workbook
from rankeval.readers.streams import Content
from rankeval.readers.tables import IsHeader, Places, Table, held_whole, note_titles

IS_TEXT = False
# A spreadsheet keeps 15 digits of a number.
EXACT_IN_A_SHEET = 10**15


def recognises(head: bytes) -> bool:
    """Older and locked workbooks too, so that the message can say what to do."""
    return head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    book = _open(content, reading)
    found = _find_header(book, lambda row: is_header(row, reading.kind, reading.options), reading)
    if found is None:
        raise no_header(_likeliest_header(book), reading)
    sheet, header = found
    top = book.tops[sheet]
    layout = named_layout(top[header], reading)
    titles = [(number, [str(cell) for cell in row]) for number, row in enumerate(top[:header], 1) if any(row)]
    if any(holds_data(cells, layout) for _, cells in titles):
        raise reading.fatal("columns", "there is data above this header. Move the header to the top.", header + 1)
    note_titles([(number, " ".join(cells).strip()) for number, cells in titles], reading)

    def tables() -> Iterator[pa.Table]:
        rows = book.rows(sheet)
        columns = {}
        for name, place in wanted_places(layout, reading).items():
            cells = _cells(rows, header + 1, place, reading)
            if name in ("query_id", "doc_id"):
                _check_ids(cells, name, header + 2, reading)
            columns[name] = _as_text(cells)
            if name in ("score", "relevance"):
                columns[name] = with_truth_as_numbers(with_decimal_points(columns[name], certain=False))
        yield without_empty_rows(numbered(columns, header + 2))

    return table_blocks(tables(), layout, reading)


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    book = _open(content, reading)
    found = _find_header(book, is_header, reading)
    filled = [(name, name) for name, top in book.tops.items() if top]
    sheet, header = found or (memory.chosen_part(filled, "sheets with data", reading), -1)
    rows = book.rows(sheet)

    def parts(places: Places) -> Iterator[pa.Table]:
        cells = {name: _cells(rows, header + 1, place, reading) for name, place in places.items()}
        _check_ids(next(iter(cells.values())), "id", header + 2, reading)
        columns = {name: _as_text(column) for name, column in cells.items()}
        yield without_empty_rows(pa.table({**columns, "line": np.arange(header + 1, len(rows)) + 1}))

    names = [str(cell).strip() for cell in rows[header]] if found else [""] * len(rows[0])
    # Text such as 12.345 has come from a place with decimal commas, or else it would be a number.
    is_foreign = any(isinstance(cell, str) and re.fullmatch(THOUSANDS, cell) for row in rows for cell in row)
    return Table(names, parts, has_header=bool(found), has_decimal_commas=is_foreign)


def _open(content: Content, reading: Reading) -> Workbook:
    reading.unit = "row"
    return Workbook(held_whole(content, reading), reading)


def _find_header(book: Workbook, is_header: IsHeader, reading: Reading) -> tuple[str, int] | None:
    """The sheet that has a header, and the header's place among its rows."""
    headed = []
    for name, top in book.tops.items():
        places = [place for place, row in enumerate(top) if is_header(row)]
        if places:
            headed.append((name, (name, places[0])))
    if not reading.options["subset"] and "provenance" in book.tops:  # It is one of ours.
        headed = [each for each in headed if each[0].startswith("per_query")] or headed
    return memory.chosen_part(headed, "sheets with data", reading) if headed else None


def _likeliest_header(book: Workbook) -> list[Any]:
    """A report's, or else the first of the fullest rows."""
    rows = [row for top in book.tops.values() for row in top]
    return max(
        rows, key=lambda row: (is_report(row), sum(isinstance(cell, str) and cell != "" for cell in row)), default=[]
    )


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
