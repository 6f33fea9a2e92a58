"""Judgments as TREC qrels: a query, a 0, a document and a grade on each line."""

from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, bytes_of
from rankeval.errors import OutputError, quoted
from rankeval.readers.frames import WORDS, contiguous, numbers_or_nan

# Tools split a line at any kind of space. They take a line that starts with # for a comment, and drop a BOM.
SPLITS_A_LINE = r"^$|[\p{Z}\p{Cc}]"
UNFIT = {"query_id": rf"{SPLITS_A_LINE}|^[#\x{{FEFF}}]", "doc_id": SPLITS_A_LINE}
ADVICE = "Write a table instead, such as .csv, .xlsx or .parquet."


def write(table: pd.DataFrame, file: IO[bytes]) -> None:
    if not {"query_id", "doc_id", "relevance"} <= set(table.columns):
        raise OutputError(f"TREC qrels need the columns query_id, doc_id and relevance, which this lacks. {ADVICE}")
    second = _ids(table, "iteration") if "iteration" in table else pa.scalar("0", TEXT)
    fields = [_ids(table, "query_id"), second, _ids(table, "doc_id"), _grades(table["relevance"])]
    lines = pc.binary_join_element_wise(*fields, pa.scalar(" ", TEXT))
    file.write(bytes_of(pc.binary_join_element_wise(lines, pa.scalar("", TEXT), pa.scalar("\n", TEXT))))


def _ids(table: pd.DataFrame, name: str) -> pa.Array:
    ids = contiguous(pa.array(table[name], from_pandas=True)).cast(TEXT).fill_null("")
    unfit = ids.filter(pc.match_substring_regex(ids, UNFIT.get(name, SPLITS_A_LINE)))
    if len(unfit):
        raise OutputError(
            f"TREC qrels cannot hold the {WORDS[name]} {quoted(unfit[0])}: a space would split its line, "
            f"and a # at the start would make it a comment. {ADVICE}"
        )
    return ids


def _grades(column: pd.Series) -> pa.Array:
    grades = numbers_or_nan(contiguous(pa.array(column, from_pandas=True)))
    if not np.isfinite(grades).all():
        raise OutputError(f"TREC qrels need a grade for each pair, and some have none yet. {ADVICE}")
    return pa.array(grades).cast(TEXT)
