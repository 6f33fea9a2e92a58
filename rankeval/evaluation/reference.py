"""A run whose top documents stand in the place of the judgments."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import Ids, take
from rankeval.errors import UsageError, some
from rankeval.evaluation.job import Job
from rankeval.evaluation.preparation import prepare_job
from rankeval.evaluation.side_inputs import SideInputs
from rankeval.measures.column import order_for
from rankeval.measures.names import Request
from rankeval.measures.similarity import TwoRankings
from rankeval.options.types import RunLike
from rankeval.parallel.threads import Threads
from rankeval.ranking.blocks import Block
from rankeval.ranking.judgments import Lines, no_judgments
from rankeval.ranking.ordering import top_places
from rankeval.ranking.steps import scan_after
from rankeval.readers.reading import Reading


@dataclass(frozen=True)
class Reference:
    run: RunLike


def prepare_reference(reading: Reading, requests: list[Request]) -> tuple[Job, SideInputs]:
    """Only as much of each list is kept as the deepest measure looks at."""
    if others := [request.label for request in requests if request.measure.structure is not TwoRankings]:
        raise UsageError(f"Without qrels there is no {some(others)}. Two runs are compared by Overlap@k and RBO@k.")
    if reading.options["ties"] in ("best", "worst"):
        raise UsageError("The best and worst orders of ties need qrels, which diff does not have.")
    sides = SideInputs(reading.options)
    deepest = max(request.given["cutoff"] for request in requests)
    depth = min(deepest, sides.options["depth"] or deepest)

    def top(block: Block) -> Lines:
        places, rows = top_places(block, order_for(sides.options), depth, sides.is_chosen(block.query_ids.array))
        doc_ids = take(block.doc_ids.array, rows)
        return {
            "query_id": take(block.query_ids.array, block.rows.owner[rows]),
            "doc_id": doc_ids,
            "key": Ids(doc_ids).keys(),
            "line": block.line[rows],
            # A saved report can then tell that the reference has changed, as it can with grades.
            "relevance": 1 / block.rows.running_count()[places],
        }

    with Threads(sides.options["workers"]) as threads:
        parts = [no_judgments(), *scan_after(sides.steps, reading, top, threads)]
    lines = {name: pa.concat_arrays([part[name] for part in parts]) for name in ("query_id", "doc_id")}
    lines |= {name: np.concatenate([part[name] for part in parts]) for name in ("key", "line", "relevance")}
    lines["reference_rank"] = np.rint(1 / lines["relevance"]).astype(np.int64)
    return prepare_job(reading, requests, sides, lines), sides
