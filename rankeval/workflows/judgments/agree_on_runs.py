"""The part of `agree` that scores runs under every set of judgments."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rankeval.errors import Problem, RankevalError, UsageError
from rankeval.evaluation.job import Job
from rankeval.evaluation.preparation import prepare_job, tried_out
from rankeval.evaluation.provenance import InputInfo, Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.names import Request, parse_all
from rankeval.options.declaration import declared
from rankeval.options.judgments import AgreeOptions
from rankeval.options.scoring import DEFAULT_MEASURES
from rankeval.options.types import MeasuresLike, RunsLike
from rankeval.parallel.threads import Threads
from rankeval.ranking.regrading import TIES_BY_GRADE
from rankeval.readers.discovery.finding import find_runs
from rankeval.statistics.estimates import can_estimate, estimates_table
from rankeval.statistics.method import Method
from rankeval.statistics.system_tables import ScoredSet, system_tables
from rankeval.workflows.batch import Plan
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.sets import JudgmentSet, JudgmentSets
from rankeval.workflows.judgments.under_sets import UnderSets, job_for_all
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
