"""Refuses a run that was made for another collection. Ids such as 1 to 50 recur, so it could be scored unnoticed."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, take
from rankeval.arrays.sampling import evenly
from rankeval.errors import counted
from rankeval.evaluation.job import Collector, Job
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments
from rankeval.readers.reading import Reading

QUERIES_SAMPLED = 100
ROWS_OF_A_QUERY = 20
# A poor run can miss every judged document of a few queries by chance.
QUERIES_FOR_CERTAINTY = 10
ANYWAY = "To score it anyway, give --exact-ids."


@dataclass(frozen=True)
class _Sample:
    """Some of a block's rows, and how many of its queries have no judgments."""

    query_ids: pa.Array
    doc_ids: pa.Array
    unjudged_queries: int


@dataclass(frozen=True)
class Belonging(Collector[_Sample, None]):
    """`judgments` are those of all collections, and `name` is the one that the run is scored on."""

    name: str
    judgments: dict[str, Judgments]

    def from_block(self, joined: JoinedBlock, reading: Reading) -> _Sample:
        block = joined.block
        queries = evenly(np.arange(len(joined.query)), QUERIES_SAMPLED)
        offsets = np.arange(ROWS_OF_A_QUERY)
        rows = (block.rows.starts()[queries, None] + offsets)[offsets < block.rows.count()[queries, None]]
        query_ids = take(block.query_ids.array, block.rows.owner[rows])
        return _Sample(query_ids, take(block.doc_ids.array, rows), int((joined.query < 0).sum()))

    def from_run(self, job: Job, run: RankedRun, parts: list[_Sample], reading: Reading) -> None:
        answered = int(np.count_nonzero(run.length))
        if 4 * answered < 3 * len(job.queries):
            self._refuse_joined_qrels(answered, reading)
        unjudged = sum(part.unjudged_queries for part in parts)
        with_judged_document = int(np.count_nonzero(next(iter(run.rankings.values())).hits.count()))
        if unjudged and 2 * answered < len(job.queries):
            sign = f"it has {answered:,} of the {len(job.queries):,} judged queries, and {unjudged:,} others"
            is_certain = True
        elif 4 * with_judged_document < answered:
            sign = f"it has a judged document for {with_judged_document:,} of its {counted(answered, 'query')}"
            is_certain = not with_judged_document and answered >= QUERIES_FOR_CERTAINTY
        else:
            return
        better = self._better_fit(parts)
        if better or is_certain:
            fit = f" It fits the qrels of {better}." if better else ""
            message = f"this does not look like a run on {self.name}: {sign}.{fit} {ANYWAY}"
            raise reading.fatal("wrong-collection", message)

    def _refuse_joined_qrels(self, answered: int, reading: Reading) -> None:
        """Collections may share their qrels, as translations do, but then a run has their queries."""
        own = self.judgments[self.name]
        for name, other in self.judgments.items():
            if name != self.name and np.array_equal(own.fingerprints, other.fingerprints):
                message = (
                    f"it has {answered:,} of the {own.size:,} judged queries, and {self.name} has the same qrels as "
                    f"{name}. If these are joined, give each collection its own, or choose its --queries. {ANYWAY}"
                )
                raise reading.fatal("joined-qrels", message)

    def _better_fit(self, parts: list[_Sample]) -> str | None:
        """The collection that judges far more of the sampled rows, if there is one."""
        sampled = pa.concat_arrays([_pairs(part.query_ids, part.doc_ids) for part in parts])
        judged = {
            name: pc.is_in(_pairs(take(each.query_ids.array, each.query), each.doc_ids), sampled).true_count
            for name, each in self.judgments.items()
        }
        best = max(judged, key=judged.__getitem__)
        return best if judged[best] > 2 * judged[self.name] else None


def _pairs(query_ids: pa.Array, doc_ids: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise(query_ids.cast(TEXT), doc_ids.cast(TEXT), pa.scalar("\t", TEXT))
