"""Scores each run under several sets of judgments, from one join against all their pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.ids import Ids
from rankeval.arrays.segments import Floats
from rankeval.evaluation.job import Collector, Job
from rankeval.evaluation.preparation import prepare_job
from rankeval.ranking.join import RankedRun
from rankeval.ranking.regrading import Regrading
from rankeval.readers.reading import Reading
from rankeval.workflows.judgments.sets import JudgmentSets


@dataclass(frozen=True)
class SetValues:
    """A run's values under one set: measures by that set's queries, with NaN for a query that is not listed."""

    values: Floats
    is_missing: np.ndarray


@dataclass(frozen=True)
class UnderSets:
    of_set: list[SetValues]


class SetScorer(Collector[None, UnderSets]):
    """Each set has a job, which holds its judgments, its scale and its threshold."""

    def __init__(self, jobs: Sequence[Job], regradings: Sequence[Regrading]) -> None:
        self.jobs = jobs
        self.regradings = regradings
        self.orders = {column.order for job in jobs for column in job.columns}

    def from_run(self, job: Job, run: RankedRun, parts: list[None], reading: Reading) -> UnderSets:
        of_set = []
        for its_job, regrading in zip(self.jobs, self.regradings):
            regraded = regrading.apply(run)
            values = np.where(its_job.listed(regraded), its_job.values(regraded, its_job.columns), np.nan)
            of_set.append(SetValues(values, regraded.length == 0))
        return UnderSets(of_set)


def job_for_all(sets: JudgmentSets, jobs: Sequence[Job]) -> Job:
    """A job that joins a run against every judged pair, and collects `UnderSets`. It has no measures of its own."""
    pairs = sets.pairs
    highest = np.full(len(pairs), -np.inf)
    for each in sets.sets:
        np.maximum.at(highest, each.pair, each.grade)
    every_pair = np.arange(len(pairs))
    lines = pairs.ids(every_pair) | {"relevance": highest, "line": every_pair, "key": Ids(pairs.doc_ids).keys()}
    # What this reading would report has been reported for each set.
    reading = Reading(sets.sets[0].reading.source, "qrels", sets.sides.options)
    reading.empty_queries = [job.queries.ids for job in jobs]
    union = prepare_job(reading, [], sets.sides, lines)

    regradings = []
    for each, job in zip(sets.sets, jobs):
        row_of_pair = np.full(len(pairs), -1)
        row_of_pair[each.pair[job.judgments.first_lines]] = np.arange(len(job.judgments.grade))
        query = union.judgments.query_ids.find(Ids(job.queries.ids))
        regradings.append(Regrading(job.judgments, row_of_pair[union.judgments.first_lines], query))
    return replace(union, collectors=(*union.collectors, SetScorer(jobs, regradings)))
