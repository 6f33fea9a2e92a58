"""Comparing runs, or scores that come without their runs."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import wraps
from typing import Any, Unpack

import pandas as pd

from rankeval.errors import Problem, RankevalError, UsageError, first_error
from rankeval.io.sources import is_path, paths_among
from rankeval.options.comparing import CompareOptions, HasScores
from rankeval.options.declaration import as_tuple
from rankeval.options.output import format_for
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.reports import files, terminal
from rankeval.statistics.method import Method
from rankeval.workflows.call import Call
from rankeval.workflows.compare import comment, moved, unjudged
from rankeval.workflows.compare.inputs import RunsAndScores
from rankeval.workflows.compare.table import allowances_in, compared
from rankeval.workflows.output import described
from rankeval.workflows.read_scores import ScoreFiles
from rankeval.workflows.result import Result
from rankeval.workflows.run_names import place_of
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public

FORMATS_WITH_SHEETS = ("xlsx", "html")


class NothingCompared(RankevalError):
    """The listener has heard of the `problems` that are the cause."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("Nothing was compared.")
        self.problems = problems


def _leaving_no_earlier_verdict[**Arguments, Table](compare: Callable[Arguments, Table]) -> Callable[Arguments, Table]:
    """A gate that ends in an error replaces its comment too, or the one from its last run would be posted."""

    @wraps(compare)
    def guarded(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Table:
        try:
            return compare(*arguments, **keywords)
        except Exception as error:
            given: dict[str, Any] = dict(keywords)
            path = given.pop("output", None)
            with suppress(RankevalError):
                if (
                    given.get("max_drop") is not None
                    and is_path(path)
                    and format_for(path, given.get("format")) == "markdown"
                ):
                    inputs = paths_among(*(each for value in (*arguments, *given.values()) for each in as_tuple(value)))
                    with files.replacing(path, inputs, given.get("force", False)) as file:
                        file.write(comment.undecided(error, getattr(error, "problems", [])).encode())
            raise

    return guarded


@_leaving_no_earlier_verdict
@public
def compare(
    qrels: QrelsLike | None = None,
    runs: RunsLike | HasScores | None = None,
    measures: MeasuresLike | None = None,
    *,
    scores: RunsLike | None = None,
    **options: Unpack[CompareOptions],
) -> pd.DataFrame:
    """Test each run against each baseline, or all pairs without one.

    Args:
        qrels: As for `evaluate`.
        runs: As for `evaluate`. A saved per-query report or a `Result` can stand in for its runs.
        measures: As for `evaluate`.
        scores: Per-query scores as for `read_scores`, in the place of qrels and runs.

    Example:
        >>> import rankeval
        >>> len(rankeval.compare("data/sample/qrels.txt", "data/sample/runs", "AP", baseline="bm25.txt"))
        5
    """
    if (qrels is None, runs is None) != (scores is not None,) * 2:
        raise UsageError("compare takes either qrels and runs, or scores.")
    baselines = as_tuple(options.get("baseline"))
    max_drop, _ = allowances_in(options, bool(baselines))
    method = Method.of(options)
    if options.get("weights") is not None:
        method.require_weighted_form()
    call = Call(CompareOptions, options, qrels, runs, scores, baselines)

    are_named = measures is not None
    if measures is None and max_drop is not None and max_drop.general is None:
        measures = [measure for measure, _ in max_drop.own]
    result, places = _scored(qrels, runs, measures, call) if scores is None else _read(scores, measures, call)
    report = compared(result, result.facts, result.inputs, places, {**options, "listener": call.listener}, are_named)
    doubts = unjudged.warning(report.table, result, qrels, runs, options)
    call.listener.problems(doubts)
    report = replace(report, provenance=replace(report.provenance, problems=[*doubts, *report.provenance.problems]))
    if max_drop is not None:
        lines = (terminal.wrapped(line, None, hanging="  ") for line in comment.verdict_lines(report))
        call.listener.status("".join(lines).rstrip())

    if call.output.format in FORMATS_WITH_SHEETS:
        sheets = {"comparison": report.table}
        if result.queries.by and max_drop is None:  # A gate has these rows already.
            whole = replace(result, queries=replace(result.queries, by=()))
            sheets = {"overall": compared(whole, result.facts, (), places, options, are_named).table} | sheets
        if (lists := moved.side_by_side(report.table, result)) is not None:
            sheets["moved"] = lists
        report = replace(report, sheets=sheets)
    call.output.write(report)
    return described(report)


def _scored(qrels: Any, runs: Any, measures: Any, call: Call[CompareOptions]) -> tuple[Result, list[int]]:
    """All runs' scores, and the baselines' places among them."""
    baselines = as_tuple(call.options["baseline"])
    gathered = RunsAndScores(qrels, runs, call, baselines)
    scorer = Scorer(qrels, gathered.measures(measures), call.scoring, call.grouping)
    job = scorer.job
    tops = [moved.TopLists(job)] if call.output.format in FORMATS_WITH_SHEETS else []
    result = gathered.score(scorer, call, unjudged.Condenser(job), *tops)
    if first_error(result.reported) and (call.options["max_drop"] is not None or len(result.runs) < 2):
        raise NothingCompared(result.reported)
    return result, [gathered.place_of(baseline, result) for baseline in baselines]


def _read(scores: Any, measures: Any, call: Call[CompareOptions]) -> tuple[Result, list[int]]:
    """The same from saved scores."""
    baselines = as_tuple(call.options["baseline"])
    if not all(map(is_path, baselines)):
        raise UsageError("With scores, a baseline is the name of one of their runs, or the path of its file.")
    score_files = ScoreFiles(measures, call.stated)
    gathered = RunsAndScores(None, scores, call, baselines, score_files.open)
    result = score_files.result(gathered.saved, gathered.problems)
    return result, [place_of(each, result, call.options["max_drop"] is not None) for each in baselines]
