"""Adds the text of queries and documents to a table of pairs, so that an assessor needs nothing else."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, Ids, IdSet, take
from rankeval.errors import Problem, counted, some
from rankeval.options.judgments import TextOptions
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.side_tables import SideTable, read_table, stream_table
from rankeval.readers.values import contiguous


def with_text(table: pd.DataFrame, given: TextOptions, options: ScoringOptions) -> tuple[pd.DataFrame, list[Problem]]:
    """The new columns are named like query_text and doc_title."""
    problems: list[Problem] = []
    if given["query_info"] is not None:
        ids = contiguous(pa.array(table["query_id"], TEXT))
        info = read_table(given["query_info"], "query_info", "query_id", options, ids.unique())
        table = _joined(table, ids, info, "query")
        problems += _problems(ids.unique(), info, "query")
    if given["doc_info"] is not None:
        ids = contiguous(pa.array(table["doc_id"], TEXT))
        info = _documents(given["doc_info"], IdSet(Ids(ids.unique())), options)
        table = _joined(table, ids, info, "doc")
        problems += _problems(ids.unique(), info, "document")
    return table, problems


def _documents(corpus: object, wanted: IdSet, options: ScoringOptions) -> SideTable:
    """Only the first row of each wanted document is kept, so the corpus may be of any size."""
    is_found = np.zeros(len(wanted), bool)
    parts = []
    for part in stream_table(corpus, "doc_info", "doc_id", options):
        place = wanted.find(Ids(part.keys))
        rows = (place >= 0).nonzero()[0]
        rows = rows[np.unique(place[rows], return_index=True)[1]]
        rows = rows[~is_found[place[rows]]]
        is_found[place[rows]] = True
        columns = {name: take(cells, rows) for name, cells in part.columns.items()}
        parts.append(replace(part, keys=take(part.keys, rows), columns=columns))
    columns = {name: pa.concat_arrays([part.columns[name] for part in parts]) for name in parts[0].columns}
    return replace(parts[0], keys=pa.concat_arrays([part.keys for part in parts]), columns=columns)


def _joined(table: pd.DataFrame, ids: pa.Array, info: SideTable, prefix: str) -> pd.DataFrame:
    if not info.columns:
        raise info.reading.fatal("columns", "it has only ids, and no column of text.")
    row = IdSet(Ids(info.keys)).find(Ids(ids))
    columns = {}
    for name, cells in info.columns.items():
        label = f"{prefix}_{'text' if name == info.aliases.get('text') else name.removeprefix(f'{prefix}_')}"
        while label in table or label in columns:
            label += "_info"
        columns[label] = cells.take(pa.array(row, mask=row < 0)).to_pandas()
    return table.assign(**columns)


def _problems(ids: pa.Array, info: SideTable, noun: str) -> list[Problem]:
    absent = ids.filter(IdSet(Ids(info.keys)).find(Ids(ids)) < 0)
    if len(absent):
        message = f"it has no text for {len(absent):,} of the {counted(len(ids), noun)}: {some(absent)}."
        info.reading.report("warning", f"no-{noun}-text", message, count=len(absent))
    return info.reading.problems()
