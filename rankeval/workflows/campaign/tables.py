"""From a campaign's scores to the tables of its report."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from rankeval.arrays.segments import Ints
from rankeval.errors import Problem, UsageError, quoted
from rankeval.evaluation.provenance import ComparisonInfo, Provenance, QueryDetails
from rankeval.evaluation.scores import problem_table
from rankeval.evaluation.survey import Survey
from rankeval.options.campaign import ReportOptions
from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import among
from rankeval.reports import marks
from rankeval.reports.report import CHOSEN_SHEET, Report
from rankeval.reports.workbook import ROW_LIMIT
from rankeval.statistics import overview
from rankeval.statistics.method import MOST_CHOSEN_RESAMPLES, Method
from rankeval.statistics.overview import CampaignInfo
from rankeval.statistics.pairs import COLUMNS
from rankeval.workflows.compare.table import comparison_report
from rankeval.workflows.result import Result
from rankeval.workflows.run_names import place_of
from rankeval.workflows.teams import Teams

FROM_SAVED = (
    "Saved scores stand in for runs, so there is no coverage, reusability or curve, and fewer checks were made."
)
SEE_COMPARE = "`rankeval compare` writes any other test."


@dataclass(frozen=True)
class FromRankings:
    """What scores alone cannot tell. `relevant` has a count for each query, and `facts` are a `CampaignInfo`'s.

    `doubts` gives the warning for a comparison with verdicts that depend on unjudged documents.
    """

    relevant: Ints | None = None
    reusability: pd.DataFrame | None = None
    reusability_notice: str = ""
    facts: dict[str, Any] = field(default_factory=dict)
    doubts: Callable[[pd.DataFrame], list[Problem]] = lambda tests: []


@dataclass(frozen=True)
class Tests:
    """A comparison's table and method. `notice` says what it leaves out, if anything."""

    table: pd.DataFrame
    method: ComparisonInfo | None
    notice: str = ""


def campaign_report(everyone: Result, teams: Teams | None, more: FromRankings, options: ReportOptions) -> Report:
    """Under `best_per_team`, the other runs still count in what is said of the pool."""
    method = Method.of(options)
    team_of_run = teams.of(everyone.runs) if teams else None
    result = everyone
    if team_of_run and options["best_per_team"]:
        result = replace(
            everyone, runs=[everyone.runs[place] for place in overview.best_of_each(everyone, team_of_run)]
        )
    order = overview.best_first(result)
    best = result.runs[order[0]].name
    baseline = order[len(order) // 2] if options["baseline"] is None else place_of(options["baseline"], result)
    ungrouped = replace(result, queries=replace(result.queries, by=())) if result.queries.by else result

    def best_first(table: pd.DataFrame) -> pd.DataFrame:
        rows = pd.Index(table["run"]).get_indexer([result.runs[place].name for place in order])
        return table.take(rows).reset_index(drop=True)

    with_best = _tests(ungrouped, best, options)
    board = overview.leaderboard(result, with_best.table, method)
    for place, (name, cells) in enumerate(teams.columns(result.runs).items() if teams else (), 1):
        board.insert(place, f"run {name}" if name in board else name, cells)
    per_query, differences = overview.per_query(result, baseline)
    overall = _as_many_tests_as_fit(ungrouped, best, options)
    tests = {"significance": overall}
    if result.queries.by:
        tests = {"significance": _as_many_tests_as_fit(result, best, options), "significance_overall": overall}
    doubts = next(filter(None, (more.doubts(each.table) for each in (*tests.values(), with_best))), [])
    result = replace(result, reported=[*doubts, *result.reported])
    is_surveyed = all(run.has(Survey) for run in everyone.runs)

    sheets = {
        "leaderboard": best_first(board),
        "groups": result.summary if result.queries.by else None,
        "per_query": per_query,
        "differences": differences,
        **{name: each.table for name, each in tests.items()},
        "queries": overview.queries(result, more.relevant),
        "coverage": best_first(overview.coverage(everyone, team_of_run)) if is_surveyed else None,
        "reusability": None if more.reusability is None else best_first(more.reusability),
        "correlation": overview.rank_correlation(result),
        "problems": problem_table(result.reported),
    }
    figures = {"standing": overview.standing(result, overall.table)}
    notices = {name: each.notice for name, each in tests.items()} | {"reusability": more.reusability_notice}
    if is_surveyed:
        figures["curves"], figures["curve_ranges"] = overview.curves(result)
    else:
        notices["problems"] = FROM_SAVED

    scored = {run.name for run in everyone.runs}
    failed = dict.fromkeys(each.run for each in result.reported if each.severity == "error" and each.run)
    info = CampaignInfo(
        title=options["title"],
        runs=len(result.runs),
        pool_depth=options["pool_depth"],
        confidence=method.confidence,
        alpha=method.alpha,
        methods={name: each.method.in_words if each.method else "" for name, each in tests.items()},
        notices={name: notice for name, notice in notices.items() if notice},
        tied_with_best=f"{with_best.method.description} {with_best.method.unjudged}".strip()
        if with_best.method
        else None,
        best=best,
        baseline=result.runs[baseline].name,
        rejected=[name for name in failed if name not in scored],
        chosen_from=len(everyone.runs) if options["best_per_team"] else None,
        **_marks(with_best),
        **more.facts,
    )
    provenance = replace(result.facts, comparison=tests["significance"].method, per_query=QueryDetails.of(result))
    present = {name: sheet for name, sheet in sheets.items() if sheet is not None}
    table = present.get("groups", present["leaderboard"])
    return Report(table, provenance.for_table("report", report=info), result.inputs, present, figures)


def with_table(report: Report, name: str | None) -> Report:
    """That sheet becomes the table of any format, and the first of a workbook or a page."""
    if name is None:
        return report
    sheets = report.all_sheets
    if name not in sheets:
        raise UsageError(f"There is no table {quoted(name)} in this report, only {', '.join(sheets)}.")
    provenance = report.provenance.for_table(CHOSEN_SHEET + name)
    return replace(report, table=sheets[name], provenance=provenance, sheets={name: sheets[name]} | sheets)


def _marks(with_best: Tests) -> dict[str, Any]:
    """How each run stands to the best one by each measure, where that has a mark, and the marks' legend."""
    if with_best.method is None:
        return {}
    tests = with_best.table
    by_run: dict[str, dict[str, str]] = {}
    for run, measure, mark in zip(tests["run"], tests["measure"], marks.of_pairs(tests)):
        if mark:
            by_run.setdefault(run, {})[measure] = mark
    return {"marks": by_run, "legend": marks.legend(tests, with_best.method, "the top run")}


def _tests(result: Result, baseline: str | None, options: Any, notice: str = "") -> Tests:
    if len(result.runs) < 2:
        return Tests(pd.DataFrame(columns=[*COLUMNS, "verdict", "depends_on_unjudged"]), None)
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
    if is_slow or pairs > ROW_LIMIT:
        return _tests(result, best, options, f"{too_many}, so each run is only compared with the best. {SEE_COMPARE}")
    if pairs * means > ROW_LIMIT:
        notice = f"{too_many}, so it has only those of {result.measures[0].name}. {SEE_COMPARE}"
        return _tests(replace(result, measures=result.measures[:1]), None, options, notice)
    return _tests(result, None, options)
