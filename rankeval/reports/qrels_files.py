"""Files that are read again as qrels, in which each id must come back as it went in: TREC text and spreadsheets."""

from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, bytes_of
from rankeval.errors import OutputError, quoted
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.values import WORDS, contiguous
from rankeval.reports.report import Report
from rankeval.reports.workbook import LONGEST_TEXT

FOR_ASSESSORS = ("pool", "agreement_disagreements")
IDS = ("query_id", "doc_id", "iteration", "subgroup", "stratum")
PADDED = r"^[\s\p{Z}]|[\s\p{Z}]$"
CUT = " [...]"
# Tools split a line at any kind of space. They take a line that starts with # for a comment, and drop a BOM.
SPLITS_A_LINE = r"^$|[\p{Z}\p{Cc}]"
UNFIT = {"query_id": rf"{SPLITS_A_LINE}|^[#\x{{FEFF}}]", "doc_id": SPLITS_A_LINE}
ADVICE = "Write a table instead, such as .csv, .xlsx or .parquet."


def write_trec(table: pd.DataFrame, file: IO[bytes]) -> None:
    if not {"query_id", "doc_id", "relevance"} <= set(table.columns):
        raise OutputError(f"TREC qrels need the columns query_id, doc_id and relevance, which this lacks. {ADVICE}")
    if "subgroup" in table and "stratum" in table:
        raise OutputError(f"TREC qrels cannot hold both a subgroup and a stratum. {ADVICE}")
    table = table if "iteration" in table else table.assign(iteration="0")
    names = [name for name in ("query_id", "iteration", "subgroup", "doc_id", "stratum") if name in table]
    fields = [*(_ids(table, name) for name in names), _grades(table["relevance"])]
    lines = pc.binary_join_element_wise(*fields, pa.scalar(" ", TEXT))
    file.write(bytes_of(pc.binary_join_element_wise(lines, pa.scalar("", TEXT), pa.scalar("\n", TEXT))))


def _ids(table: pd.DataFrame, name: str) -> pa.Array:
    ids = contiguous(pa.array(table[name], from_pandas=True)).cast(TEXT).fill_null("")
    unfit = ids.filter(pc.match_substring_regex(ids, UNFIT.get(name, SPLITS_A_LINE)))
    if len(unfit):
        raise OutputError(
            f"TREC qrels cannot hold the {WORDS.get(name, name)} {quoted(unfit[0])}: a space would split its line, "
            f"and a # at the start would make it a comment. {ADVICE}"
        )
    return ids


def _grades(column: pd.Series) -> pa.Array:
    grades = numbers_or_nan(contiguous(pa.array(column, from_pandas=True)))
    if not np.isfinite(grades).all():
        raise OutputError(f"TREC qrels need a grade for each pair, and some have none yet. {ADVICE}")
    return pa.array(grades).cast(TEXT)


def is_edited_id(report: Report, column: str) -> bool:
    return report.provenance.table in FOR_ASSESSORS and column in IDS


def require_ids_return(report: Report, format: str) -> None:
    """Readers of cells drop the spaces around them, and skip a line of CSV that starts like a comment."""
    if report.provenance.table not in (*FOR_ASSESSORS, "qrels"):
        return
    for name in report.table.columns.intersection(list(IDS)):
        ids = pa.array(report.table[name], TEXT)
        could_be_comment = name == "query_id" and format != "xlsx"
        unfit = ids.filter(pc.match_substring_regex(ids, PADDED + "|^# " * could_be_comment))
        if len(unfit):
            raise OutputError(
                f"The {WORDS.get(name, name)} {quoted(unfit[0])} would not be read back unchanged from {format}. "
                "Write .parquet or .jsonl, which hold any id."
            )


def for_workbook(report: Report) -> Report:
    """A document that is too long for a cell is cut, with a mark."""
    require_ids_return(report, "xlsx")
    if not report.provenance.table.startswith(("pool", "agreement", "explanation")):
        return report
    return replace(report, sheets={name: _with_text_cut(sheet) for name, sheet in report.all_sheets.items()})


def _with_text_cut(table: pd.DataFrame) -> pd.DataFrame:
    """Excel counts UTF-16 units, of which a character has up to two."""

    def cut(text: str) -> str:
        units = text.encode("utf-16-le")
        if len(units) <= 2 * LONGEST_TEXT:
            return text
        return units[: 2 * (LONGEST_TEXT - len(CUT))].decode("utf-16-le", "ignore") + CUT

    def with_cuts(texts: pd.Series) -> pd.Series:
        may_be_long = texts.str.len().fillna(0) > LONGEST_TEXT // 2
        return texts.mask(may_be_long, texts[may_be_long].map(cut))

    texts = [name for name in table.select_dtypes(exclude="number") if name.startswith(("query_", "doc_"))]
    return table.assign(**{name: with_cuts(table[name].astype("string")) for name in texts if name not in IDS})
