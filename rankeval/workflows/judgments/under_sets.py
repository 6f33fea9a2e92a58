"""Scores each run under several sets of judgments, from one join against all their pairs."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rankeval.arrays.ids import Ids
from rankeval.arrays.segments import Floats
from rankeval.errors import Problem, RankevalError, UsageError
from rankeval.evaluation.job import Collector, Job
from rankeval.evaluation.preparation import prepare_job, tried_out
from rankeval.evaluation.provenance import InputInfo, Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.names import Request, parse_all
from rankeval.options.declaration import declared
from rankeval.options.judgments import AgreeOptions
from rankeval.options.scoring import DEFAULT_MEASURES
from rankeval.options.types import MeasuresLike, RunsLike
from rankeval.parallel.threads import Threads
from rankeval.ranking.join import RankedRun
from rankeval.ranking.regrading import TIES_BY_GRADE, Regrading
from rankeval.readers.discovery.finding import find_runs
from rankeval.readers.reading import Reading
from rankeval.statistics.method import Method
from rankeval.workflows.batch import Plan
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.sets import JudgmentSet, JudgmentSets
from rankeval.workflows.judgments.system_tables import ScoredSet, can_estimate, estimates_table, system_tables
from rankeval.workflows.result import Result

ORDERS = "Runs are scored on the queries that both sets have. Tau is Kendall's tau-b, and tau_ap is tau_AP-b."
ESTIMATES = (
    "An estimate is the mean under the other set on the queries that only it judges, plus the reference's mean "
    "difference from it on the shared queries, which must be a random sample. Intervals are {:g}% (Student's t)."
)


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
        return tried_out(prepare_job(one.reading, requests, its_sides, one.every_line), are_defaults, one.reading)

    with Threads(sides.options["workers"]) as threads:
        jobs = list(threads.each(job_of, sets.sets))
    kept = set.intersection(*({column.label for column in job.columns} for job in jobs))
    return [replace(job, columns=[column for column in job.columns if column.label in kept]) for job in jobs]


@dataclass(frozen=True)
class RunComparison:
    tables: dict[str, pd.DataFrame]
    method: list[str]
    provenance: Provenance
    result: Result

    @classmethod
    def of(
        cls,
        runs: RunsLike,
        sets: JudgmentSets,
        jobs: list[Job],
        problems: list[Problem],
        call: Call[AgreeOptions],
    ) -> RunComparison:
        """`problems` are those of the sets."""
        given = call.options
        wants_estimates = (
            given["table"] == "estimates" or given["confidence"] != declared(AgreeOptions)["confidence"].default
        )
        if wants_estimates and not any(can_estimate(jobs[0].queries, job.queries) for job in jobs):
            raise UsageError(
                "Estimates and their intervals need a reference that judges some of another set's queries, but not all."
            )
        found = find_runs(runs, sets.sides.options, sets.sets[0].reading.source)
        plan = Plan(job_for_all(sets, jobs), found.sources, problems + found.problems, Provenance(), [])
        result = call.score(plan)
        if not result.runs:
            raise RankevalError("No run could be scored.")

        names = [run.name for run in result.runs]
        measures = list(map(MeasureInfo.of, jobs[0].columns))
        scored = [_scored(result, place, each.name, jobs[place]) for place, each in enumerate(sets.sets)]
        comparisons = len(names) * (len(names) - 1) // 2
        method = Method.of(given).for_family(comparisons)
        with Threads(given["workers"]) as threads:
            systems, scores = system_tables(scored, names, measures, method, threads)
        tables = {"systems": systems, "runs": scores}
        tests = method.in_words(comparisons, (systems["queries"].min(), systems["queries"].max()))
        words = [ORDERS, f"{tests} A difference is significant below {method.alpha:g}."]
        if (estimates := estimates_table(scored, names, measures, method.confidence)) is not None:
            tables["estimates"] = estimates
            words.append(ESTIMATES.format(method.confidence * 100))
        provenance = replace(
            Provenance.of_options(sets.sides.options),
            measures=measures,
            runs=list(map(InputInfo.of_run, result.runs)),
            parts={"significance": method.facts()},
        )
        return cls(tables, words, provenance, result)


def _scored(result: Result, place: int, name: str, job: Job) -> ScoredSet:
    of_run = [run.collected(UnderSets).of_set[place] for run in result.runs]
    values = np.stack([each.values for each in of_run], axis=1)
    return ScoredSet(name, job.queries, values, np.array([each.is_missing for each in of_run]))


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
