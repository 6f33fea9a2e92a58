"""Excel workbooks, in which numbers stay exact and text stays text."""

import io
from typing import IO, Any

import numpy as np
import pandas as pd

from rankeval.errors import OutputError
from rankeval.reports.glossary import Glossary, provenance_table
from rankeval.reports.report import Report
from rankeval.reports.terminal import SMALLEST_P, Style, cells, is_numeric, is_p_value, width_of

MOST_ROWS = 1_048_575
MOST_COLUMNS = 16_384
LONGEST_TEXT = 32_767
WIDEST = 90
ROWS_MEASURED = 200
TEXT_FORMAT = {"num_format": "@"}
HEADING_FORMAT = TEXT_FORMAT | {"bold": True, "border_bottom": "thin", "bg_color": "#EEF1F5"}
WHITE = "#FFFFFF"
BLUE = "#9EC5F0"
PALE_BLUE = "#DCEAFA"
PALE_ORANGE = "#FBE3CC"


def require_room(rows: int, what: str, columns: int = 1) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS:
        size = f"{rows:,} rows" if rows > MOST_ROWS else f"{columns:,} columns"
        limit = f"{MOST_ROWS:,} rows and {MOST_COLUMNS:,} columns"
        raise OutputError(f"The {what} table has {size}, and an xlsx sheet holds {limit}. Use Parquet or CSV.")


def write(report: Report, file: IO[bytes]) -> None:
    """The workbook is made in memory, so a failure leaves no temporary file."""
    import xlsxturbo

    glossary = Glossary(report.provenance)
    explained = {"columns": glossary.table(report.all_sheets)}
    tables = report.all_sheets | {name: table for name, table in explained.items() if len(table)}
    tables["provenance"] = provenance_table(report.provenance)
    for name, table in tables.items():
        require_room(len(table), name, len(table.columns))
    sheets = [_sheet(name, table, report.numbers_of(name), glossary) for name, table in tables.items()]
    packed = io.BytesIO()
    xlsxturbo.dfs_to_xlsx(sheets, packed, freeze_panes=(1, 1), autofilter=True, compression_level=1)
    file.write(packed.getbuffer())


def _sheet(name: str, table: pd.DataFrame, style: Style, glossary: Glossary) -> tuple[pd.DataFrame, str, Any]:
    """Columns go by their letters, since the library would take a heading with a star for a pattern."""
    columns = {}
    options: dict[str, dict[Any, Any]] = {
        kind: {} for kind in ("column_widths", "column_formats", "conditional_formats", "cells", "rich_text")
    }
    for place, (heading, column) in enumerate(table.reset_index(drop=True).items()):
        letter = _letter(place)
        columns[letter] = column if is_numeric(column) else column.astype("string")
        options["column_widths"][place] = _width(column, style)
        options["column_formats"][letter] = _format(column, style)
        if len(column) > 1 and (colours := _colours(column, name, glossary)):
            options["conditional_formats"][letter] = colours

        awkward = _awkward(columns[letter])
        if len(awkward):
            columns[letter] = columns[letter].mask(column.index.isin(awkward.index))
        _put_text(options, f"{letter}1", str(heading), HEADING_FORMAT)
        for row, value in awkward.items():
            _put_text(options, f"{letter}{row + 2}", str(value), TEXT_FORMAT)
    return pd.DataFrame(columns, copy=False), name, options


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
    if column.dtype.kind != "f" or column.name == "relevance":  # People type grades into that one.
        return {}
    small = f"[<{SMALLEST_P}]0.0E+00;" if is_p_value(column.name) else ""
    return {"num_format": small + style.cell_format(column.name)}


def _colours(column: pd.Series, sheet: str, glossary: Glossary) -> list[dict[str, Any]]:
    """Better is bluer. A change for the worse is orange, and a significant p-value is bold."""

    def rule(criteria: str, value: float, **look: Any) -> dict[str, Any]:
        return {"type": "cell", "criteria": criteria, "value": value, "format": look}

    if column.dtype.kind != "f":
        return []
    name = str(column.name)
    if name == "p_adjusted" and glossary.alpha is not None:
        return [rule("less_than", glossary.alpha, bold=True)]
    measure = glossary.measure_in(name, sheet)
    if measure is None:
        return []
    if glossary.is_change(name):
        below, above = (PALE_BLUE, PALE_ORANGE) if measure["lower_is_better"] else (PALE_ORANGE, PALE_BLUE)
        return [rule("less_than", 0, bg_color=below), rule("greater_than", 0, bg_color=above)]
    lowest, highest = (BLUE, WHITE) if measure["lower_is_better"] else (WHITE, BLUE)
    return [{"type": "2_color_scale", "min_color": lowest, "max_color": highest}]


def _awkward(column: pd.Series) -> pd.Series:
    """The library would leave out an infinity, and would take some text for its own markup."""
    if is_numeric(column):
        return column[np.isinf(column.to_numpy(float, na_value=np.nan))]
    return column[(column.str.startswith("<r>") | (column.str.len() > LONGEST_TEXT)).fillna(False)]


def _put_text(options: dict[str, dict[Any, Any]], cell: str, text: str, format: dict[str, Any]) -> None:
    if len(text) > LONGEST_TEXT:
        raise OutputError(f"A text of {len(text):,} characters does not fit in an xlsx cell.")
    if text.startswith("<r>"):
        options["rich_text"][cell] = [text[:1], text[1:]]
    else:
        options["cells"][cell] = {"value": text, "format": format}
