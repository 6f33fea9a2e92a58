"""Qrels and runs as DataFrames."""

from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, take
from rankeval.errors import Listener, UsageError
from rankeval.evaluation.side_inputs import SideInputs, judgments_in
from rankeval.measures.column import order_for
from rankeval.options.commands import ReadQrelsOptions, ReadRunOptions
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import QrelsLike, RunLike
from rankeval.parallel.threads import Threads
from rankeval.ranking.blocks import Block
from rankeval.ranking.judgments import Judgments, select
from rankeval.ranking.ordering import top_places
from rankeval.ranking.steps import scan_after
from rankeval.readers.blocks import require_options_used
from rankeval.readers.discovery.finding import reading_of
from rankeval.workflows.signatures import public

RUN_SCHEMA = pa.schema({"query_id": TEXT, "doc_id": TEXT, "score": pa.float64(), "line": pa.int64()})


@public
def read_qrels(source: QrelsLike, *, subtopics: bool = False, **options: Unpack[ReadQrelsOptions]) -> pd.DataFrame:
    """Checked judgments: query_id, doc_id and relevance.

    Args:
        source: Qrels in any form that `evaluate` takes.
        subtopics: Keep the second column too, as iteration.

    Example:
        >>> import rankeval
        >>> rankeval.read_qrels("data/sample/qrels.txt", queries=["101"])["query_id"].unique().tolist()
        ['101']
    """
    reading = reading_of(source, "qrels", with_defaults(ScoringOptions, options), groups=subtopics)
    lines = judgments_in(reading)
    sides = SideInputs(reading.options, lines)
    lines = sides.without_excluded(lines, reading)
    judgments = Judgments(lines, reading, not subtopics, sides.queries)
    if sides.queries is not None:
        lines = select(lines, sides.is_chosen(lines["query_id"]).nonzero()[0])
    lines = select(lines, np.sort(judgments.groups.row) if judgments.groups else judgments.first_lines)
    if not (lines["relevance"] % 1).any() and np.abs(lines["relevance"]).max(initial=0) < 2**53:
        lines["relevance"] = lines["relevance"].astype(np.int64)
    require_options_used([reading.reported])
    (options.get("listener") or Listener()).problems(reading.problems())
    names = [name for name in ("query_id", "doc_id", "relevance", "iteration", "subgroup", "stratum") if name in lines]
    return pa.table({name: lines[name] for name in names}).to_pandas(use_threads=False)


@public
def read_run(source: RunLike, **options: Unpack[ReadRunOptions]) -> pd.DataFrame:
    """A checked run in the order of its lines: query_id, doc_id and score, of which the highest is best.

    Args:
        source: One run in any form that `evaluate` takes.

    Example:
        >>> import rankeval
        >>> len(rankeval.read_run("data/sample/runs/bm25.txt", depth=1))
        30
    """
    sides = SideInputs(with_defaults(ScoringOptions, options))
    depth = sides.options["depth"]
    if sides.options["ties"] in ("best", "worst"):
        raise UsageError("The best and worst orders of ties need qrels, which read_run does not have.")

    def rows(block: Block) -> pa.Table:
        if depth or sides.queries is not None:
            chosen = sides.is_chosen(block.query_ids.array)
            block = block.select(np.sort(top_places(block, order_for(sides.options), depth, chosen)[1]))
        query_ids = take(block.query_ids.array, block.rows.owner)
        return pa.table([query_ids, block.doc_ids.array, block.score, block.line], schema=RUN_SCHEMA)

    reading = reading_of(source, "run", sides.options)
    with Threads(sides.options["workers"]) as threads:
        table = pa.concat_tables([RUN_SCHEMA.empty_table(), *scan_after(sides.steps, reading, rows, threads)])
    lines = table["line"].to_numpy()
    if (lines[1:] < lines[:-1]).any():
        table = table.take(lines.argsort(kind="stable"))
    require_options_used([reading.reported])
    (options.get("listener") or Listener()).problems(reading.problems())
    return table.drop_columns("line").to_pandas(use_threads=False)
