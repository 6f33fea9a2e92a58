"""From a campaign's scores to the sheets of its report."""

import statistics
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from rankeval.arrays.segments import Ints
from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.evaluation.survey import Survey
from rankeval.options.campaign import ReportOptions
from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import among
from rankeval.reports.report import Report
from rankeval.reports.workbook import MOST_ROWS
from rankeval.statistics import overview
from rankeval.statistics.method import MOST_CHOSEN_RESAMPLES, Method
from rankeval.statistics.pairs import COLUMNS
from rankeval.workflows.compare.table import comparison_report
from rankeval.workflows.result import Result
from rankeval.workflows.run_names import place_of
from rankeval.workflows.teams import rows_naming

FROM_SAVED = (
    "Saved scores stand in for runs, so there is no coverage, reusability or curve, and fewer checks were made."
)
LEAST_JUDGED_IN_A_POOL = 0.9
SEE_COMPARE = "rankeval compare writes any other test."


@dataclass(frozen=True)
class Tests:
    """A comparison's table and method. `notice` says what it leaves out, if anything."""

    table: pd.DataFrame
    method: ComparisonInfo | None
    notice: str = ""


def campaign_report(
    result: Result,
    relevant: Ints,
    teams: list[str] | None,
    reusability: pd.DataFrame | None,
    facts: dict[str, Any],
    options: ReportOptions,
) -> Report:
    """`relevant` has a count for each query. `teams` and `reusability` are in the order of the runs."""
    method = Method.of(options)
    order = overview.best_first(result)
    best = result.runs[order[0]].name
    baseline = order[len(order) // 2] if options["baseline"] is None else place_of(options["baseline"], result)
    ungrouped = replace(result, queries=replace(result.queries, by=())) if result.queries.by else result

    def best_first(table: pd.DataFrame) -> pd.DataFrame:
        return table.take(order).reset_index(drop=True)

    with_best = _tests(_by_first_measure(ungrouped), best, options)
    apart = with_best.table["run"][with_best.table["p_adjusted"] < method.alpha]
    board = overview.leaderboard(result, apart, method.confidence)
    if teams is not None:
        board.insert(1, "team", teams)
    per_query, differences = overview.per_query(result, baseline)
    tests = {"significance": _as_many_tests_as_fit(result, best, options)}
    if result.queries.by:
        tests["significance_overall"] = _as_many_tests_as_fit(ungrouped, best, options)
    is_surveyed = all(run.has(Survey) for run in result.runs)

    sheets = {
        "leaderboard": best_first(board),
        "groups": result.summary if result.queries.by else None,
        "per_query": per_query,
        "differences": differences,
        **{name: each.table for name, each in tests.items()},
        "queries": overview.queries(result, relevant),
        "coverage": best_first(overview.coverage(result, teams)) if is_surveyed else None,
        "reusability": None if reusability is None else best_first(reusability),
        "correlation": overview.rank_correlation(result),
        "problems": result.problems,
    }
    figures = {"standing": overview.standing(result)}
    notices = {name: each.notice for name, each in tests.items() if each.notice}
    if is_surveyed:
        figures["curves"], figures["curve_ranges"] = overview.curves(result)
    else:
        notices["problems"] = FROM_SAVED
    if reusability is not None and (share := _judged_in_pool(result, facts["pooled"])) < LEAST_JUDGED_IN_A_POOL:
        notices["reusability"] = (
            f"A typical pooled run has only {share:.0%} of its top {options['pool_depth']:,} judged, so leaving "
            "a team out may seem to cost too little. Describe the real pool with --pool-depth and --pooled."
        )

    facts = facts | {
        "title": options["title"],
        "pool_depth": options["pool_depth"],
        "runs": len(result.runs),
        "best": best,
        "baseline": result.runs[baseline].name,
        "confidence": method.confidence,
        "alpha": method.alpha,
        "tied_with_best": with_best.method.description if with_best.method else None,
        "methods": {name: each.method.in_words if each.method else "" for name, each in tests.items()},
        "notices": notices,
    }
    present = {name: sheet for name, sheet in sheets.items() if sheet is not None}
    provenance = replace(result.facts.for_table("report", report=facts), comparison=tests["significance"].method)
    return Report(present.get("groups", present["leaderboard"]), provenance, result.inputs, present, figures)


def _judged_in_pool(result: Result, pooled: list[str] | str) -> float:
    """The median over the pooled runs, which are all runs unless there is a list."""
    runs = result.runs
    if isinstance(pooled, list):
        rows = rows_naming([(run.name, run.file) for run in runs], pooled)
        runs = [run for run, row in zip(runs, rows) if row is not None]
    return statistics.median(run.collected(Survey).judged_in_pool for run in runs)


def _by_first_measure(result: Result) -> Result:
    return replace(result, measures=result.measures[:1])


def _tests(result: Result, baseline: str | None, options: Any, notice: str = "") -> Tests:
    if len(result.runs) < 2:
        return Tests(pd.DataFrame(columns=COLUMNS), None)
    report = comparison_report(result, Provenance(), (), baseline, among(SignificanceOptions, options))
    return Tests(report.table, report.method, notice)


def _as_many_tests_as_fit(result: Result, best: str, options: ReportOptions) -> Tests:
    """Pairs grow with the square of the runs. Past a sheet's length, the first measure and the best run matter most."""
    groups = sum(len(grouping.names) for grouping in result.queries.groupings) or 1
    pairs = len(result.runs) * (len(result.runs) - 1) // 2 * groups
    means = sum(measure.aggregate == "mean" for measure in result.measures)
    method = replace(Method.of(options), comparisons=pairs, parts=groups)
    is_slow = method.is_random and method.resamples is None and method.most_resamples > MOST_CHOSEN_RESAMPLES
    too_many = f"The report cannot hold {pairs * means:,} tests"
    if is_slow or pairs > MOST_ROWS:
        return _tests(result, best, options, f"{too_many}, so each run is only compared with the best. {SEE_COMPARE}")
    if pairs * means > MOST_ROWS:
        notice = f"{too_many}, so it has only those of {result.measures[0].name}. {SEE_COMPARE}"
        return _tests(_by_first_measure(result), None, options, notice)
    return _tests(result, None, options)
