"""From a job and a list of runs to a result. Several plans can share one pool of workers."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import dataclass, replace
from itertools import islice

from rankeval.arrays.segments import remembered
from rankeval.errors import CheckError, InputError, Listener, Problem, counted, first_error
from rankeval.evaluation.check import Check, Findings
from rankeval.evaluation.job import Job, Outcome, ScoredRun, UnscoredRun
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.io.sources import Source, absolute
from rankeval.options.running import RunningOptions
from rankeval.parallel.batch import Batch
from rankeval.parallel.threads import Threads
from rankeval.ranking.direction import AGAINST_ORDER
from rankeval.readers.blocks import require_options_used
from rankeval.saved.updating import EarlierReport, Reusing
from rankeval.workflows.result import Result


@dataclass(frozen=True)
class Plan:
    """`problems` and `inputs` are those known before any run is read."""

    job: Job
    sources: list[Source]
    problems: list[Problem]
    setting: Provenance
    inputs: list[str]
    earlier: EarlierReport | None = None

    def work(self) -> Callable[[Source, Threads], Outcome]:
        if self.earlier and self.earlier.runs:
            return Reusing(self.job, {run.digest: run for run in self.earlier.runs})
        return self.job

    def problems_after(self, outcomes: list[Outcome]) -> list[Problem]:
        problems = self.problems + (self.earlier.notes() if self.earlier else [])
        problems += [problem for outcome in outcomes for problem in outcome.problems]
        if outcomes and not first_error(problems) and not any(isinstance(each, ScoredRun) for each in outcomes):
            problems.append(Problem("error", "no-runs", "No run was found among the files given."))
        return problems

    def result(self, outcomes: list[Outcome], problems: list[Problem], listener: Listener) -> Result:
        runs = [outcome for outcome in outcomes if isinstance(outcome, ScoredRun)]
        if self.earlier and first_error(problems):
            kept, warnings = self.earlier.kept_despite_errors(runs)
            listener.problems(warnings)
            runs += kept
            problems = [*problems, *(problem for run in kept for problem in run.problems), *warnings]
        read = [
            source
            for source, outcome in zip(self.sources, outcomes)
            if isinstance(outcome, ScoredRun) or first_error(outcome.problems)
        ]
        inputs = [*map(absolute, self.inputs), *(path for source in read for path in source.paths)]
        measures = list(_measures_of(self.job))
        counts_no_relevant = self.job.options["no_relevant"] == "skip"
        return Result(measures, self.job.queries, runs, problems, counts_no_relevant, self.setting, inputs)


@remembered
def _measures_of(job: Job) -> list[MeasureInfo]:
    return list(map(MeasureInfo.of, job.columns))


@dataclass(frozen=True)
class _AnyPlan:
    works: list[Callable[[Source, Threads], Outcome]]

    def __call__(self, item: tuple[int, Source], threads: Threads) -> Outcome:
        return self.works[item[0]](item[1], threads)


def _killed(item: tuple[int, Source]) -> Outcome:
    message = "every worker that tried this run died. They may need more memory."
    return UnscoredRun([Problem("error", "killed", message, item[1].name, item[1].label)])


class _Silent(Listener):
    def problems(self, problems: list[Problem]) -> None:
        pass


def listener_for(options: RunningOptions) -> Listener:
    """Problems that are collected are not issued as warnings too."""
    return options.get("listener") or (_Silent() if options.get("errors") == "collect" else Listener())


def score_plans(plans: Sequence[Plan], options: RunningOptions) -> list[Result]:
    """A result for each plan. `options` are complete."""

    def stop_at_error(problems: list[Problem]) -> None:
        if options["errors"] == "raise" and (error := first_error(problems)):
            raise InputError(error)

    stop_at_error([problem for plan in plans for problem in plan.problems])
    items = [(number, source) for number, plan in enumerate(plans) for source in plan.sources]
    cluster = options["scheduler"] if options["executor"] is None else options["executor"]
    batch = Batch(plans[0].job.options["workers"], cluster, options["progress"])
    locations = [source.location for _, source in items]
    outcomes = []
    with ExitStack() as stack:
        for collector in (each for plan in plans for each in plan.job.collectors):
            if isinstance(collector, AbstractContextManager):
                stack.enter_context(collector)
        work = _AnyPlan([plan.work() for plan in plans])
        for outcome in stack.enter_context(closing(batch.map(work, items, locations, _killed))):
            stop_at_error(outcome.problems)
            outcomes.append(outcome)

    remaining = iter(_without_reversed(outcomes))
    of_plan = [list(islice(remaining, len(plan.sources))) for plan in plans]
    problems = [plan.problems_after(its) for plan, its in zip(plans, of_plan)]
    every_problem = [problem for its in problems for problem in its]
    stop_at_error(every_problem)
    require_options_used([plan.problems for plan in plans])
    if not first_error(every_problem):  # An option may have been meant for a run that failed.
        require_options_used([outcome.problems for outcome in outcomes if isinstance(outcome, ScoredRun)])
    listener = listener_for(options)
    listener.problems(every_problem)
    results = [plan.result(its, reported, listener) for plan, its, reported in zip(plans, of_plan, problems)]
    _require_check_passed(results, listener)
    return results


def _without_reversed(outcomes: list[Outcome]) -> list[Outcome]:
    """--order distance is taken at its word, unless it fits some of the runs and would reverse the others."""
    warnings = [next((each for each in outcome.problems if each.code == AGAINST_ORDER), None) for outcome in outcomes]
    if all(warning for warning, outcome in zip(warnings, outcomes) if isinstance(outcome, ScoredRun)):
        return outcomes
    advice = "For runs of both kinds, use --order rank, or score them apart."
    return [
        UnscoredRun([replace(warning, severity="error", message=f"{warning.message} {advice}")]) if warning else outcome
        for warning, outcome in zip(warnings, outcomes)
    ]


def _require_check_passed(results: list[Result], listener: Listener) -> None:
    findings = [run.collected(Findings) for result in results for run in result.runs if run.has(Findings)]
    if findings:
        check = Check(findings)
        if not check.passed:
            raise CheckError(str(check), check)
        listener.status(str(check))


def update_in_words(runs: Sequence[ScoredRun]) -> str:
    reused = sum(run.is_reused for run in runs)
    return f"Scored {counted(len(runs) - reused, 'run')}, and reused {reused:,}."
