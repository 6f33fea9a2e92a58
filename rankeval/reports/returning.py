"""Tables of pairs are read again as qrels, so each id must come back from a spreadsheet as it went in."""

from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT
from rankeval.errors import OutputError, quoted
from rankeval.readers.frames import WORDS
from rankeval.reports.report import Report
from rankeval.reports.workbook import LONGEST_TEXT

FOR_ASSESSORS = ("pool", "agreement_disagreements")
IDS = ("query_id", "doc_id")
PADDED = r"^[\s\p{Z}]|[\s\p{Z}]$"
CUT = " [...]"


def is_edited_id(report: Report, column: str) -> bool:
    return report.provenance.table in FOR_ASSESSORS and column in IDS


def require_ids_return(report: Report, format: str) -> None:
    """Readers of cells drop the spaces around them, and skip a line of CSV that starts like a comment."""
    if report.provenance.table not in (*FOR_ASSESSORS, "qrels"):
        return
    for name in IDS:
        ids = pa.array(report.table[name], TEXT)
        could_be_comment = name == "query_id" and format != "xlsx"
        unfit = ids.filter(pc.match_substring_regex(ids, PADDED + "|^# " * could_be_comment))
        if len(unfit):
            raise OutputError(
                f"The {WORDS[name]} {quoted(unfit[0])} would not be read back unchanged from {format}. "
                "Write .parquet or .jsonl, which hold any id."
            )


def for_workbook(report: Report) -> Report:
    """A document that is too long for a cell is cut, with a mark."""
    require_ids_return(report, "xlsx")
    if not report.provenance.table.startswith(("pool", "agreement")):
        return report
    return replace(report, sheets={name: _with_text_cut(sheet) for name, sheet in report.all_sheets.items()})


def _with_text_cut(table: pd.DataFrame) -> pd.DataFrame:
    def cut(text: pd.Series) -> pd.Series:
        is_long = text.str.len().fillna(0) > LONGEST_TEXT
        return text.mask(is_long, text[is_long].str[: LONGEST_TEXT - len(CUT)] + CUT)

    texts = [name for name in table.select_dtypes(exclude="number") if name.startswith(("query_", "doc_"))]
    return table.assign(**{name: cut(table[name].astype("string")) for name in texts if name not in IDS})
