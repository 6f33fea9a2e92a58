"""Scoring runs: `evaluate`, and the `Evaluator` that keeps its qrels prepared."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rankeval import provenance
from rankeval.batch import Batch, Progress
from rankeval.check.checker import Checker
from rankeval.check.findings import Check
from rankeval.engine.judgments import Judgments, read_lines
from rankeval.engine.runs import empty_ranking
from rankeval.engine.symptoms import report_nothing_relevant, report_unknown_judgments
from rankeval.errors import CheckError, InputError, Problem
from rankeval.ids import Ids, IdSet
from rankeval.measures.columns import settle
from rankeval.measures.names import Request, parse_all
from rankeval.options import DEFAULT_MEASURES, Options, require_choice, require_count
from rankeval.readers.finding import Found, find_runs
from rankeval.readers.formats import is_something_else, read_ids
from rankeval.readers.reading import Reading
from rankeval.readers.sources import is_path
from rankeval.reports import workbook
from rankeval.scores import MeasureInfo
from rankeval.scoring import Job, RunScores, Work
from rankeval.tasks.inputs import reading_of, warn
from rankeval.tasks.result import Result
from rankeval.tasks.updating import Reusing, earlier_scores
from rankeval.threads import Threads


class Prepared:
    """The qrels read and indexed, and the job that scores a run against them."""

    def __init__(self, qrels: Any, requests: Sequence[Request], options: Options, **how: bool) -> None:
        columns = [settle(request, options) for request in requests]
        is_grouped = any(column.measure.is_grouped for column in columns)
        one_grade = not is_grouped or any(column.measure.uses_grades for column in columns)
        given_lists = {name: ids for name in ("queries", "doc_ids") if (ids := getattr(options, name)) is not None}
        self._id_lists = {name: read_ids(ids, name, options) for name, ids in given_lists.items()}
        # The lists are now in the job, and need not travel with it a second time.
        self.options = replace(options, **dict.fromkeys(given_lists, ()))  # type: ignore[arg-type]

        self.qrels = reading_of(qrels, "qrels", self.options, groups=is_grouped, **how)
        with Threads(options.workers) as threads:
            judgments = Judgments(read_lines(self.qrels, threads), self.qrels, one_grade, self._id_lists.get("queries"))
        report_nothing_relevant(judgments, self.qrels)
        collection = IdSet(Ids(self._id_lists["doc_ids"])) if "doc_ids" in given_lists else None
        if collection is not None:
            report_unknown_judgments(judgments, collection, self.qrels)
        self.job = Job(judgments, columns, self.options, collection, thorough=self.qrels.thorough)
        # This finds parameters that do not suit the qrels, and prepares the ideal rankings.
        nothing = empty_ranking(judgments)
        for column in columns:
            self.job.column_values(column, nothing)
        self._inputs = [self.qrels.source.location, self.qrels.source.archive, *filter(is_path, given_lists.values())]

    @cached_property
    def basis(self) -> provenance.Provenance:
        qrels = {"name": self.qrels.source.name, "file": self.qrels.source.label, "digest": self.qrels.digest}
        return provenance.basis(self.options, qrels, self._id_lists)

    def run(
        self,
        found: Found,
        job: Job | None = None,
        *,
        errors: str = "raise",
        check: bool = False,
        check_sample: int | None = None,
        update: Any = None,
        executor: Any = None,
        scheduler: str | None = None,
        progress: Progress | None = None,
    ) -> Result:
        require_choice("errors", errors)
        require_count("check_sample", check_sample)
        job, basis, notes, checker = job or self.job, self.basis, self.qrels.problems() + found.problems, None
        _raise_first(notes, errors)
        if check or check_sample:
            checker = Checker(job, self.qrels, check_sample)
            job = replace(job, also=job.also + checker.columns, extras=job.extras | {"check": checker})
            basis = basis | {"check": {"against": f"ir-measures {checker.version}", "sample": check_sample}}
        work: Work = job
        if update is not None:
            earlier, reasons = earlier_scores(update, job, basis)
            work, notes = Reusing(job, earlier) if earlier else job, notes + reasons

        outcomes: list[RunScores] = []
        batch = Batch(self.options.workers, scheduler if executor is None else executor, progress)
        try:
            with closing(batch.map(work, found.sources)) as scored:
                for outcome in scored:
                    _raise_first(outcome.problems, errors)
                    outcomes.append(outcome)
        finally:
            if checker:
                checker.close()
        return self._result(found, outcomes, notes, basis, errors)

    def _result(
        self, found: Found, outcomes: list[RunScores], notes: list[Problem], basis: provenance.Provenance, errors: str
    ) -> Result:
        problems = notes + [problem for outcome in outcomes for problem in outcome.problems]
        runs = [outcome for outcome in outcomes if outcome.values is not None]
        if found.sources and not runs and not any(problem.severity == "error" for problem in problems):
            problems.append(Problem("error", "no-runs", "No run was found among the files given."))
            _raise_first(problems, errors)
        read = [source for source, outcome in zip(found.sources, outcomes) if not outcome.was_skipped]
        inputs = [path for path in (*self._inputs, *(each.location or each.archive for each in read)) if path]
        check = Check([run.extras["check"] for run in runs]) if "check" in basis and runs else None
        if check and not check.passed:
            raise CheckError(str(check), check, problems)
        if errors == "raise":
            warn(problems)
        measures, query_ids = list(map(MeasureInfo.of, self.job.columns)), self.job.judgments.query_ids.array
        reused = sum("reused" in run.extras for run in runs)
        return Result(measures, query_ids, self.job.set_aside(), runs, problems, basis, inputs, check, reused)

    def require_sheet(self, found: Found, rows_for: Callable[[int], int], what: str) -> None:
        """Refuse a table that is too long for xlsx before the work is done. Stray files do not count."""
        if rows_for(len(found.sources)) > workbook.MOST_ROWS:
            strays = sum(is_something_else(Reading(each, "run", self.options)) for each in found.sources if each.found)
            workbook.require_room(rows_for(len(found.sources) - strays), what)

    def sure_rows(self) -> int:
        """How many per-query rows each run has at least."""
        return self.job.judgments.size if self.options.missing != "skip" else int(np.sum(self.job.set_aside())) or 1


def _raise_first(problems: list[Problem], errors: str) -> None:
    for problem in problems if errors == "raise" else ():
        if problem.severity == "error":
            raise InputError(problem)


def prepare(qrels: Any, measures: Any, options: dict[str, Any], **how: bool) -> Prepared:
    settings = Options.of(options)
    return Prepared(
        qrels, parse_all(DEFAULT_MEASURES if measures is None else measures, settings.convention), settings, **how
    )


def split_options(given: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those that say how to score, and those that say how to run a batch."""
    running = ("errors", "check", "check_sample", "update", "executor", "scheduler", "progress")
    return {name: given[name] for name in given.keys() - running}, {
        name: given[name] for name in given.keys() & running
    }


class Evaluator:
    """Reads the qrels once, and then scores any number of runs. It takes the options of `evaluate`."""

    def __init__(self, qrels: Any, measures: Any = None, **options: Any) -> None:
        scoring, self._running = split_options(options)
        self._prepared = prepare(qrels, measures, scoring)

    def evaluate(self, runs: Any, **running: Any) -> Result:
        """Score one run or many. The keywords are errors, check, check_sample, update, executor and progress."""
        return self._prepared.run(find_runs(runs), **self._running | running)


def evaluate(qrels: Any, runs: Any, measures: Any = None, **options: Any) -> Result:
    """Score runs against qrels.

    `runs` is one run, a directory, a list, or a dict from names to runs. Options are named like
    the command line's flags. A bad run raises `InputError`, unless `errors="collect"`.
    """
    return Evaluator(qrels, measures, **options).evaluate(runs)
