"""Excel workbooks, in which numbers stay exact and text stays text."""

import io
import json
import zipfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Mask
from rankeval.errors import OutputError
from rankeval.evaluation.provenance import FOR_PROGRAMS
from rankeval.reports.publishing import provenance_table, published
from rankeval.reports.report import Report
from rankeval.reports.sheets import Heading
from rankeval.reports.terminal import SMALLEST_P, Style, cells, is_numeric, is_p_value, width_of

ROW_LIMIT = 1_048_575
MAX_COLUMNS = 16_384
LONGEST_TEXT = 32_767  # In UTF-16 units, of which a character has one or two.
MAX_CELLS_IN_MEMORY = 2_000_000
ROWS_AT_ONCE = 50_000
STREAMED = ("column_widths", "column_formats")
WIDEST = 90
ROWS_MEASURED = 200
TEXT_FORMAT = {"num_format": "@"}
HEADING_FORMAT: Any = {"bold": True, "border_bottom": "thin", "bg_color": "#EEF1F5"}
WHITE = "#FFFFFF"
BLUE = "#9EC5F0"
PALE_BLUE = "#DCEAFA"
PALE_ORANGE = "#FBE3CC"
TONES = {"better": PALE_BLUE, "worse": PALE_ORANGE, "doubt": "#E8DDF5"}


def require_room(rows: int, what: str, columns: int = 1) -> None:
    if rows > ROW_LIMIT or columns > MAX_COLUMNS:
        size = f"{rows:,} rows" if rows > ROW_LIMIT else f"{columns:,} columns"
        limit = f"{ROW_LIMIT:,} rows and {MAX_COLUMNS:,} columns"
        raise OutputError(f"The {what} table has {size}, and an xlsx sheet holds {limit}. Use Parquet or CSV.")


def write(report: Report, file: IO[bytes]) -> None:
    import xlsxturbo

    report = published(report)
    tables = dict(report.all_sheets)
    if len(meanings := _meanings(report)):
        tables["columns"] = meanings
    tables["provenance"] = provenance_table(report.provenance)
    tables[FOR_PROGRAMS] = _as_json(report)
    for name, table in tables.items():
        require_room(len(table), name, len(table.columns))
    sheets = [_sheet(name, table, report) for name, table in tables.items()]
    # The library can stream only plain cells, and then gives them no colours.
    is_plain = not any(sheet.options["cells"] or sheet.options["rich_text"] for sheet in sheets)
    is_streamed = is_plain and sum(table.size for table in tables.values()) > MAX_CELLS_IN_MEMORY
    packed = io.BytesIO()
    # On the main thread the library would swallow Ctrl-C or SIGTERM, and spoil the cell that it was writing.
    with ThreadPoolExecutor(1) as thread:
        writing = thread.submit(
            xlsxturbo.dfs_to_xlsx,
            [piece for sheet in sheets for piece in _in_pieces(sheet)] if is_streamed else sheets,
            file if is_streamed else packed,
            header_format=HEADING_FORMAT,
            freeze_panes=(1, 1),
            autofilter=True,
            constant_memory=is_streamed,
            compression_level=3 if is_streamed else 1,  # The packed file is held in memory. Packing less is quicker.
        )
        writing.result()
    if not is_streamed:
        _copy_with_json_hidden(packed, file)


def _copy_with_json_hidden(packed: IO[bytes], file: IO[bytes]) -> None:
    """The library cannot hide a sheet. A streamed workbook does without, since packing it again takes too long."""
    entry = f'<sheet name="{FOR_PROGRAMS}"'.encode()
    with zipfile.ZipFile(packed) as source, zipfile.ZipFile(file, "w") as target:
        for part in source.infolist():
            content = source.read(part)
            if part.filename == "xl/workbook.xml":
                content = content.replace(entry, entry + b' state="hidden"')
            target.writestr(part, content, zipfile.ZIP_DEFLATED, compresslevel=1)


def _as_json(report: Report) -> pd.DataFrame:
    """In pieces that fit a cell. It has no space, since readers trim cells."""
    text = json.dumps(report.provenance.as_dict(), separators=(",", ":")).replace(" ", r"\u0020")
    return pd.DataFrame({"json": [text[start : start + LONGEST_TEXT] for start in range(0, len(text), LONGEST_TEXT)]})


def _meanings(report: Report) -> pd.DataFrame:
    rows = []
    for name, table in report.all_sheets.items():
        headings = report.headings(name, table)
        rows += [(name, column, headings[column].meaning) for column in table if headings[column].meaning]
    return pd.DataFrame(rows, columns=["sheet", "column", "meaning"])


class _Sheet(NamedTuple):
    table: pd.DataFrame
    name: str
    options: Any


def _sheet(name: str, table: pd.DataFrame, report: Report) -> _Sheet:
    style = report.numbers_of(name)
    headings = report.headings(name, table)
    columns = {}
    options: dict[str, dict[Any, Any]] = {kind: {} for kind in (*STREAMED, "conditional_formats", "cells", "rich_text")}
    for place, (_, given) in enumerate(table.reset_index(drop=True).items()):
        column = given if is_numeric(given) else given.astype("string")
        heading = str(column.name)
        # The library would take such a heading for a pattern, or for its own markup.
        if "*" in heading or heading.startswith("<r>"):
            _put_text(options, f"{_letter(place)}1", heading, HEADING_FORMAT)
            heading = f"\t{place}"
        options["column_widths"][place] = _width(column, style)
        options["column_formats"][heading] = _format(column, style)
        if len(column) > 1 and (colours := _colours(column, headings[str(column.name)])):
            options["conditional_formats"][heading] = colours

        is_awkward = _is_awkward(column)
        for row in is_awkward.nonzero()[0]:
            _put_text(options, f"{_letter(place)}{row + 2}", str(column[row]), TEXT_FORMAT)
        columns[heading] = column.mask(is_awkward) if is_awkward.any() else column
    return _Sheet(pd.DataFrame(columns, copy=False), name, options)


def _in_pieces(sheet: _Sheet) -> Iterator[_Sheet]:
    """The library makes a Python object of each cell of a piece. Filter buttons would reach only the first piece."""
    options = {kind: sheet.options[kind] for kind in STREAMED} | {"autofilter": len(sheet.table) <= ROWS_AT_ONCE}
    yield _Sheet(sheet.table[:ROWS_AT_ONCE], sheet.name, options)
    for start in range(ROWS_AT_ONCE, len(sheet.table), ROWS_AT_ONCE):
        below = {"startrow": start + 1, "header": False, "autofilter": False}
        yield _Sheet(
            sheet.table[start : start + ROWS_AT_ONCE], sheet.name, below | {"column_formats": options["column_formats"]}
        )


def _letter(place: int) -> str:
    before, last = divmod(place, 26)
    return (_letter(before - 1) if before else "") + chr(ord("A") + last)


def _width(column: pd.Series, style: Style) -> int:
    sample = column.iloc[:: len(column) // ROWS_MEASURED + 1]
    longest = max(map(width_of, cells(sample, style)), default=0)
    return min(WIDEST, max(longest + 2, width_of(str(column.name)) + 5))


def _format(column: pd.Series, style: Style) -> dict[str, Any]:
    if not is_numeric(column):
        return TEXT_FORMAT | ({"wrap_text": True} if str(column.name).endswith("_text") else {})
    if column.dtype.kind == "b":  # Or LibreOffice shows 1 and 0.
        return {"num_format": '"TRUE";;"FALSE"'}
    if column.dtype.kind != "f" or column.name == "relevance":  # People type grades into that one.
        return {}
    small = f"[<{SMALLEST_P}]0.0E+00;" if is_p_value(column.name) else ""
    return {"num_format": small + style.cell_format(column.name)}


def _colours(column: pd.Series, heading: Heading) -> list[dict[str, Any]]:
    """Better is bluer. A change or a verdict for the worse is orange, and a doubt is purple. Coverage has none."""

    def rule(criteria: str, value: float | str, colour: str) -> dict[str, Any]:
        return {"type": "cell", "criteria": criteria, "value": value, "format": {"bg_color": colour}}

    measure = heading.measure
    if measure is None or measure.is_coverage or column.dtype.kind != "f":
        return [rule("equal_to", value, TONES[tone]) for value, tone in heading.tones.items() if isinstance(value, str)]
    if heading.is_change:
        below, above = (PALE_BLUE, PALE_ORANGE) if measure.lower_is_better else (PALE_ORANGE, PALE_BLUE)
        return [rule("less_than", 0, below), rule("greater_than", 0, above)]
    lowest, highest = (BLUE, WHITE) if measure.lower_is_better else (WHITE, BLUE)
    return [{"type": "2_color_scale", "min_color": lowest, "max_color": highest}]


def _is_awkward(column: pd.Series) -> Mask:
    """The library would leave out an infinity, and would take some text for its own markup."""
    if is_numeric(column):
        return np.isinf(column.to_numpy(float, na_value=np.nan))
    is_long = (column.str.len() > LONGEST_TEXT // 2).to_numpy(bool, na_value=False, copy=True)
    is_long[is_long] = [_length(text) > LONGEST_TEXT for text in column[is_long]]
    return is_long | column.str.startswith("<r>").to_numpy(bool, na_value=False)


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _put_text(options: dict[str, dict[Any, Any]], cell: str, text: str, format: dict[str, Any]) -> None:
    if _length(text) > LONGEST_TEXT:
        size = f"{_length(text):,} UTF-16 units"
        raise OutputError(
            f"A text of {size} does not fit in an xlsx cell, which holds {LONGEST_TEXT:,}. Use Parquet or CSV."
        )
    if text.startswith("<r>"):
        options["rich_text"][cell] = [text[:1], text[1:]]
    else:
        options["cells"][cell] = {"value": text, "format": format}
