"""Scores each run under several sets of judgments, from one join against all their pairs."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from rankeval.arrays.ids import Ids
from rankeval.arrays.segments import Floats, Mask
from rankeval.errors import Problem, RankevalError, UsageError
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.evaluation.preparation import prepare_job, with_suitable_columns
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.names import Request, parse_all
from rankeval.options.judgments import AgreeOptions
from rankeval.options.scoring import DEFAULT_MEASURES
from rankeval.options.types import MeasuresLike, RunsLike
from rankeval.parallel.threads import Threads
from rankeval.ranking.grades import NOT_JUDGED
from rankeval.ranking.join import RankedRun
from rankeval.ranking.regrading import TIES_BY_GRADE, Regrading
from rankeval.readers.discovery.finding import find_runs
from rankeval.readers.reading import Reading
from rankeval.workflows.batch import Plan
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.sets import JudgmentSet, JudgmentSets
from rankeval.workflows.judgments.system_tables import ScoredSet, ScoredSets, tau_between
from rankeval.workflows.result import Result


def requests_for(measures: MeasuresLike | None, given: AgreeOptions) -> list[Request]:
    if given["ties"] in TIES_BY_GRADE:
        raise UsageError(f"--ties {given['ties']} would give each set another ranking of a run. Use doc-id or file.")
    requests = parse_all(DEFAULT_MEASURES if measures is None else measures, given["convention"])
    for request in requests:
        if request.measure.aggregate != "mean":
            raise UsageError(f"Only means of per-query values can be tested, which leaves out {request.label}.")
        if request.measure.is_grouped:
            raise UsageError(f"agree takes one grade for each pair, and {request.label} needs subtopics or groups.")
        if given["other_rel"] is not None and "rel" in request.given:
            raise UsageError(f"{request.label} has one threshold for all sets. With --other-rel, give it with -l.")
    return requests


def jobs_of(sets: JudgmentSets, requests: list[Request], are_defaults: bool, other_rel: float | None) -> list[Job]:
    """Each set is checked and indexed as `evaluate` would. All keep the measures that suit every set."""
    sides = sets.sides
    other_sides = copy.copy(sides)
    if other_rel is not None:
        other_sides.options = sides.options | {"rel": other_rel}

    def job_of(one: JudgmentSet) -> Job:
        its_sides = sides if one is sets.sets[0] else other_sides
        one.reading.options = its_sides.options
        return with_suitable_columns(
            prepare_job(one.reading, requests, its_sides, one.every_line), are_defaults, one.reading
        )

    with Threads(sides.options["workers"]) as threads:
        jobs = list(threads.each(job_of, sets.sets))
    kept = set.intersection(*({column.label for column in job.columns} for job in jobs))
    return [replace(job, columns=[column for column in job.columns if column.label in kept]) for job in jobs]


@dataclass(frozen=True, eq=False)
class UnderSet:
    """A set's job, which holds its scale and its threshold, and the way from a run's ranking to its grades."""

    name: str
    job: Job
    regrading: Regrading

    def keeping(self, is_kept: Mask) -> UnderSet:
        """With only some of its judgments, and then with only the first measure."""
        if is_kept.all():
            return self
        fewer = Regrading.keeping(self.job.judgments, is_kept)
        regrading = Regrading(fewer.qrels, np.append(fewer.row, -1)[self.regrading.row], self.regrading.query)
        return UnderSet(self.name, replace(self.job, columns=self.job.columns[:1]), regrading)


@dataclass(frozen=True)
class SetValues:
    """For each set, a run's values by measure and query, with NaN where it is not listed, and the queries it lacks."""

    values: list[Floats]
    is_missing: list[Mask]


class SetScorer(Collector[None, SetValues]):
    def __init__(self, sets: Sequence[UnderSet]) -> None:
        self.sets = sets
        self.orders = {column.order for each in sets for column in each.job.columns}

    def from_run(self, job: Job, run: RankedRun, parts: list[None], reading: Reading) -> SetValues:
        found = SetValues([], [])
        for each in self.sets:
            regraded = each.regrading.apply(run)
            values = each.job.values(regraded, each.job.columns)
            found.values.append(np.where(each.job.listed(regraded), values, np.nan))
            found.is_missing.append(regraded.length == 0)
        return found

    def scored(self, runs: Sequence[ScoredRun], one: UnderSet) -> ScoredSet:
        found = [run.collected(SetValues) for run in runs]
        place = self.sets.index(one)
        values = np.stack([each.values[place] for each in found], axis=1)
        return ScoredSet(one.name, one.job.queries, values, np.array([each.is_missing[place] for each in found]))


def score_under_sets(
    runs: RunsLike, sets: JudgmentSets, jobs: list[Job], problems: list[Problem], call: Call[AgreeOptions]
) -> tuple[ScoredSets, Result]:
    """`problems` are those of the sets."""
    union, under_sets = _job_for_all(sets, jobs)
    on_shared_pairs = list(_on_shared_pairs(sets, under_sets))
    scorer = SetScorer(list(dict.fromkeys(chain(under_sets, *on_shared_pairs))))
    found = find_runs(runs, sets.sides.options, sets.sets[0].reading.source)
    job = replace(union, collectors=(*union.collectors, scorer))
    result = call.score(Plan(job, found.sources, problems + found.problems, Provenance(), []))
    if not result.runs:
        raise RankevalError("No run could be scored.")

    scored = partial(scorer.scored, result.runs)
    taus = {other.name: tau_between(scored(reference), scored(other)) for reference, other in on_shared_pairs}
    measures = list(map(MeasureInfo.of, jobs[0].columns))
    return ScoredSets(list(map(scored, under_sets)), [run.name for run in result.runs], measures, taus), result


def _job_for_all(sets: JudgmentSets, jobs: Sequence[Job]) -> tuple[Job, list[UnderSet]]:
    """A job that joins a run against every judged pair. It has no measures of its own."""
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

    under_sets = []
    for each, job in zip(sets.sets, jobs):
        row_of_pair = np.full(len(pairs), -1)
        row_of_pair[each.pair[job.judgments.first_lines]] = np.arange(len(job.judgments.grade))
        query = union.judgments.query_ids.find(Ids(job.queries.ids))
        regrading = Regrading(job.judgments, row_of_pair[union.judgments.first_lines], query)
        under_sets.append(UnderSet(each.name, job, regrading))
    return union, under_sets


def _on_shared_pairs(sets: JudgmentSets, under_sets: list[UnderSet]) -> Iterator[tuple[UnderSet, UnderSet]]:
    """For each set that judges other pairs than the reference: the two, with only the pairs that both judge."""
    pairs = [each.pair[under.job.judgments.first_lines] for each, under in zip(sets.sets, under_sets)]
    judged = [its[under.job.judgments.grade != NOT_JUDGED] for its, under in zip(pairs, under_sets)]
    for place in range(1, len(pairs)):
        judges = np.bincount(np.append(judged[0], judged[place]), minlength=len(sets.pairs))
        if (judges == 1).any():
            yield under_sets[0].keeping(judges[pairs[0]] == 2), under_sets[place].keeping(judges[pairs[place]] == 2)
