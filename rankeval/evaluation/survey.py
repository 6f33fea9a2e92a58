"""What a campaign's report takes from a run beyond its scores."""

from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import InputError, first_error
from rankeval.evaluation.job import Collector, Job
from rankeval.measures.column import Column, column_for
from rankeval.measures.names import Request, parse
from rankeval.ranking.join import RankedRun
from rankeval.readers.reading import Reading

JUDGED = "Judged@10"
CUTOFFS = (1, 3, 5, 10, 20, 50, 100, 200, 500, 1000)


@dataclass(frozen=True)
class Survey:
    """Means over the queries, the length of the longest list, and the relevant judgments that the run pools."""

    judged: float
    judged_in_pool: float
    worst_ties: float
    best_ties: float
    by_recall: Floats
    by_cutoff: Floats
    depth: int
    pool: Ints


class Surveyor(Collector[None, Survey]):
    """The curve over cutoffs is of the first measure, or of precision if that takes none."""

    def __init__(self, job: Job, pool_depth: int) -> None:
        first = job.columns[0]
        options = job.options | {"rel": first.parameters.get("rel", job.options["rel"])}
        with_cutoff = first.request if first.measure.at == "cutoff" else parse("P@1")[0]
        self.cutoff_measure = f"{with_cutoff.measure.name}@k"
        self.pool_depth = pool_depth
        self.coverage = [
            column_for(parse(JUDGED)[0], options | {"judged_only": False}),
            column_for(first.request, job.options | {"ties": "worst"}),
            column_for(first.request, job.options | {"ties": "best"}),
        ]
        self.by_recall = [column_for(request, options) for request in parse("iprec_at_recall")]
        self.by_cutoff = [column_for(_at(cutoff, with_cutoff), options) for cutoff in CUTOFFS]
        self.orders = {column.order for column in (*self.coverage, *self.by_recall, *self.by_cutoff)}

    def from_run(self, job: Job, run: RankedRun, parts: list[None], reading: Reading) -> Survey:
        # A thorough reading goes on without the rows that it refuses, and what is left must not be scored.
        if error := first_error(reading.problems()):
            raise InputError(error)

        def means(columns: list[Column]) -> Floats:
            values = np.where(job.listed(run), job.values(run, columns), np.nan)
            return job.queries.summarise(values)[:, 0]

        judged, worst_ties, best_ties = means(self.coverage)
        ranking = run.rankings[job.columns[0].order]
        pooled = ranking.top(self.pool_depth)
        judged_in_pool = pooled.count().sum() / max(1, int(ranking.length_within(self.pool_depth).sum()))
        pool = pooled.relevant(job.options["rel"]).row
        depth = int(run.length.max(initial=0))
        return Survey(
            judged, judged_in_pool, worst_ties, best_ties, means(self.by_recall), means(self.by_cutoff), depth, pool
        )


def _at(cutoff: int, request: Request) -> Request:
    return replace(request, label=f"{request.measure.name}@{cutoff}", given=request.given | {"cutoff": cutoff})
