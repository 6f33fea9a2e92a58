"""Refuses a run that was made for another collection. Ids such as 1 to 50 recur, so it could be scored unnoticed."""

from dataclasses import dataclass

import numpy as np

from rankeval.arrays.ids import Ids, pair_keys
from rankeval.errors import counted
from rankeval.evaluation.job import Collector, Job
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments
from rankeval.ranking.sampling import TopSample
from rankeval.readers.reading import Reading

QUERIES_SAMPLED = 100
DEPTH_SAMPLED = 20
# A poor run can miss every judged document of a few queries by chance.
QUERIES_FOR_CERTAINTY = 10
ANYWAY = "To score it anyway, give --exact-ids."


@dataclass(frozen=True)
class _Part:
    sample: TopSample
    unjudged_queries: int


@dataclass(frozen=True)
class CollectionCheck(Collector[_Part, None]):
    """`judgments` are those of all collections, and `name` is the one that the run is scored on."""

    name: str
    judgments: dict[str, Judgments]

    def from_block(self, joined: JoinedBlock, reading: Reading) -> _Part:
        sample = TopSample.of(joined.block, np.ones(len(joined.query), bool), QUERIES_SAMPLED, DEPTH_SAMPLED, reading)
        return _Part(sample, int((joined.query < 0).sum()))

    def from_run(self, job: Job, run: RankedRun, parts: list[_Part], reading: Reading) -> None:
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

    def _better_fit(self, parts: list[_Part]) -> str | None:
        """The collection that judges far more of the sampled rows, if there is one."""
        sampled = TopSample.joined([part.sample for part in parts], QUERIES_SAMPLED).key
        judged = {
            name: np.isin(sampled, pair_keys(each.query_ids.keys(), each.query, Ids(each.doc_ids).keys())).sum()
            for name, each in self.judgments.items()
        }
        best = max(judged, key=judged.__getitem__)
        return best if judged[best] > 2 * judged[self.name] else None
