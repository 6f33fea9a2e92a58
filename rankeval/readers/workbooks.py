"""Excel workbooks."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers import memory
from rankeval.readers.delimited import with_decimal_points
from rankeval.readers.frames import WORDS, numbered, table_blocks, wanted_places, without_empty_rows
from rankeval.readers.layouts import is_header, named_layout, no_header
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content
from rankeval.readers.text import SAMPLE_LINES, holds_data, note_titles

# A spreadsheet keeps 15 digits of a number.
EXACT_IN_A_SHEET = 10**15


def workbook_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    from python_calamine import CalamineError, CalamineWorkbook

    reading.unit = "row"
    try:
        book = CalamineWorkbook.from_filelike(content.seekable())
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in book.sheet_names}
    except CalamineError as error:
        is_workbook = b"xl/" in content.head or reading.source.label.lower().endswith(".xlsx")
        raise reading.fatal("damaged" if is_workbook else NOT_A_RUN, f"not a readable workbook: {error}.") from None
    headed = [
        (name, (rows, index))
        for name, rows in sheets.items()
        for index in [
            index for index, row in enumerate(rows[:SAMPLE_LINES]) if is_header(row, reading.kind, reading.options)
        ][:1]
    ]
    if not headed:
        raise no_header(next((row for rows in sheets.values() for row in rows if any(row)), []), reading)
    rows, header = memory.chosen_part(headed, "sheets with data", reading)
    layout = named_layout(rows[header], reading)
    titles = [(number, [str(cell) for cell in row]) for number, row in enumerate(rows[:header], 1) if any(row)]
    if any(holds_data(cells, layout) for _, cells in titles):
        raise reading.fatal("columns", "there is data above this header. Move the header to the top.", header + 1)
    note_titles([(number, " ".join(cells).strip()) for number, cells in titles], reading)
    columns = {
        name: _column([row[place] for row in rows[header + 1 :]], name, header + 2, reading)
        for name, place in wanted_places(layout, reading).items()
    }
    return table_blocks([without_empty_rows(numbered(columns, header + 2))], layout, reading)


def _column(cells: list[Any], name: str, first_row: int, reading: Reading) -> pa.Array:
    if name not in ("query_id", "doc_id"):
        texts = [str(int(cell) if isinstance(cell, bool) else cell).strip().removesuffix(".0") for cell in cells]
        return with_decimal_points(pa.array(texts, TEXT), certain=False)
    numbers = [(row, cell) for row, cell in enumerate(cells, first_row) if not isinstance(cell, str)]
    for row, cell in numbers:
        if type(cell) not in (int, float) or cell % 1 or abs(cell) >= EXACT_IN_A_SHEET:
            message = (
                f"the spreadsheet has made the {WORDS[name]} a date or a rounded number: {quoted(cell)}. "
                "Format the column as text, and enter the ids again."
            )
            raise reading.fatal("damaged-id", message, row)
    if numbers:
        message = "ids are stored as numbers, so any leading zeros are gone. Format ids as text to keep them."
        reading.report("note", "numeric-ids", message, numbers[0][0], count=len(numbers))
    return pa.array([cell.strip() if isinstance(cell, str) else str(int(cell)) for cell in cells], TEXT)
