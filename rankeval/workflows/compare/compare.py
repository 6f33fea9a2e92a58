"""Comparing runs, or scores that come without their runs."""

from dataclasses import replace
from typing import Any, Unpack

import pandas as pd

from rankeval.errors import RankevalError, UsageError, first_error
from rankeval.options.comparing import CompareOptions, HasScores
from rankeval.options.declaration import as_tuple
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.reports.terminal import comparison as comparison_text
from rankeval.reports.terminal import tables as terminal
from rankeval.statistics.method import Method
from rankeval.workflows.call import Call
from rankeval.workflows.compare import unjudged
from rankeval.workflows.compare.compared_scores import read_with_baselines
from rankeval.workflows.compare.inputs import Lineup
from rankeval.workflows.compare.table import allowances_in, compared
from rankeval.workflows.result import Result
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public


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
    allowances, _ = allowances_in(options, bool(baselines))
    if options.get("weights") is not None:
        Method.of(options).require_weighted_form()
    call = Call(CompareOptions, options, qrels, runs, scores, baselines)

    are_named = measures is not None
    if measures is None and allowances is not None and allowances.general is None:
        measures = [measure for measure, _ in allowances.own]
    if scores is None:
        result, places = _scored_with_baselines(qrels, runs, measures, call)
    else:
        result, places = read_with_baselines(scores, measures, options)
    listener = call.listener
    report = compared(result, result.facts, result.inputs, places, {**options, "listener": listener}, are_named)
    doubts = unjudged.warning(report.table, result, qrels, runs, options)
    listener.problems(doubts)
    report = replace(report, provenance=replace(report.provenance, problems=[*doubts, *report.provenance.problems]))
    if allowances is not None:
        verdicts = (terminal.wrapped(line, None, hanging="  ") for line in comparison_text.verdicts(report))
        listener.status("".join(verdicts).rstrip())
    return call.output.table(report)


def _scored_with_baselines(
    qrels: Any, runs: Any, measures: Any, call: Call[CompareOptions]
) -> tuple[Result, list[int]]:
    """All runs' scores, and the baselines' places among them."""
    baselines = as_tuple(call.options["baseline"])
    lineup = Lineup(qrels, runs, call, baselines)
    scorer = Scorer(qrels, lineup.measures(measures), call.scoring, call.grouping)
    result = lineup.score(scorer, call, unjudged.Condenser(scorer.job))
    if first_error(result.reported) and (call.options["max_drop"] is not None or len(result.runs) < 2):
        raise RankevalError("Nothing was compared.")
    return result, [lineup.place_of(baseline, result) for baseline in baselines]
