"""The charts of a campaign's report. Those of a sheet show its first measure."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from rankeval.errors import printable
from rankeval.reports.charts.chart import MOST_RUNS, Chart, fields, heat_map, labelled, labels_for, of_the_first
from rankeval.reports.charts.plots import SERIES, Plots
from rankeval.reports.report import Report

# The page puts the measure that the reader has chosen in its place.
MEASURE_GAP = "{measure}"
TIED = ("tied with the best", "worse than the best")


def leaderboard(board: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    top = board.sort_values("rank", kind="stable").head(MOST_RUNS)
    rows = fields(top, run="run", score=measure, low="ci_low", high="ci_high")
    rows["kind"] = np.where(top["tied_with_best"], *TIED)
    plot = of_the_first(Plots(report.numbers).intervals(measure, len(top), TIED), len(top), len(board))
    caption = f"Mean {measure}, with its {report.provenance.parts['report']['confidence'] * 100:g}% interval."
    yield Chart("leaderboard", caption, plot, labelled(rows))

    runs = top["run"].tolist()
    labels = labels_for(runs)
    has_field = "team" in report.provenance.parts["report"]
    for curve, chart in curves(report, has_field).items():
        points = _points(report, "curves", curve)
        rows = pd.DataFrame({"run": runs}).merge(points)
        rows["label"] = rows["run"].map(labels)
        rows["role"] = np.where(rows["run"].isin(runs[: len(SERIES)]), "named", "other")
        if has_field:
            field = _points(report, "curve_ranges", curve)
            rows = pd.concat([field.assign(score=field["median"], role="field"), rows])
        yield replace(chart, plot=of_the_first(chart.plot, len(top), len(board)), rows=rows)


def curves(report: Report, has_field: bool = True) -> dict[str, Chart]:
    """For each kind of curve, a chart that has no rows yet."""
    if "curves" not in report.figures:
        return {}
    plots = Plots(report.numbers)
    measure = report.provenance.parts["report"]["cutoff_measure"]
    cutoffs = _points(report, "curve_ranges", "cutoff")["x"].astype(int).tolist()
    by_recall = plots.curves("recall", "interpolated precision", has_field)
    by_cutoff = plots.curves("cutoff k", measure, has_field, cutoffs)
    return {
        "recall": Chart("precision-recall", "Precision against recall, averaged over the queries.", by_recall),
        "cutoff": Chart("measure-by-cutoff", f"{measure} against its cutoff, averaged over the queries.", by_cutoff),
    }


def groups(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    for number, (by, rows) in enumerate(table.groupby("by", sort=False), 1):
        means = rows.pivot(index="run", columns="group", values=measure)
        means = means.reindex(index=_runs(report), columns=rows["group"].unique()[:MOST_RUNS])
        means.insert(0, "run", means.index, allow_duplicates=True)
        caption = f"Mean {measure} in each group of queries, by {by}."
        yield heat_map(report.numbers, f"groups-{number}", caption, means, measure, str(by))


def per_query(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    baseline = report.provenance.parts["report"].get("baseline")
    others = [run for run in _runs(report) if run != baseline]
    if baseline is None or not others:
        return
    measure = _measure(report)
    plots = Plots(report.numbers)
    queries = report.all_sheets["queries"].dropna(subset=f"{measure} median")
    shown = others[:MOST_RUNS]
    values = fields(table, run="run", query_id="query_id", score=measure)
    values = values[values["run"].isin([*shown, baseline])].pivot(index="query_id", columns="run", values="score")
    values = values.reindex(index=queries["query_id"], columns=[*shown, baseline])
    labels = labels_for([*shown, baseline])

    rows = fields(queries, query_id="query_id", text="text")
    rows = rows.assign(score=values[shown[0]].to_numpy(), baseline=values[baseline].to_numpy())
    rows = rows.assign(change=rows["score"] - rows["baseline"]).dropna(subset="change")
    plot = plots.changes(f"change in {measure}", len(rows), "text" in rows)
    plot = plot.properties(title=f"{labels[shown[0]]} minus {labels[baseline]}")
    yield Chart("change-by-query", "The best other run against the baseline, query by query.", plot, rows)

    changes = values[shown].sub(values[baseline], axis=0)
    quartiles = changes.quantile([0, 0.25, 0.5, 0.75, 1]).set_axis(["min", "lower", "median", "upper", "max"]).T
    plot = of_the_first(plots.boxes(f"change in {measure} per query", len(shown)), len(shown), len(others))
    caption = f"Each run against {printable(baseline)}: the range, middle half and median of its per-query changes."
    yield Chart("change-by-run", caption, plot, labelled(quartiles.reset_index()))


def significance(pairs: pd.DataFrame, report: Report) -> Iterator[Chart]:
    everyone = _runs(report)
    runs = everyone[:MOST_RUNS]
    if "by" in pairs or len(runs) < 2:
        return
    measure = report.provenance.measures[0]
    pairs = pairs[(pairs["measure"] == measure.name) & pairs["run"].isin(runs) & pairs["baseline"].isin(runs)]
    one_way = fields(pairs, run="run", other_run="baseline", change="delta", p="p_adjusted")
    other_way = fields(pairs, run="baseline", other_run="run", p="p_adjusted").assign(change=-pairs["delta"])
    rows = pd.concat([one_way, other_way], ignore_index=True)

    alpha = report.provenance.parts["report"]["alpha"]
    is_better = (rows["change"] > 0) != measure.lower_is_better
    rows["verdict"] = np.where(rows["p"] < alpha, np.where(is_better, "better", "worse"), "not told apart")
    places = {run: place for place, run in enumerate(runs, 1)}
    rows["place"] = rows["other_run"].map(places)
    rows["label"] = rows["run"].map({run: f"{label} ({places[run]})" for run, label in labels_for(runs).items()})
    rows = rows.sort_values("run", key=lambda column: column.map(places))
    caption = f"The row's run against the column's, by {measure.name}, at an adjusted p below {alpha:g}."
    plot = of_the_first(Plots(report.numbers).verdicts(len(runs)), len(runs), len(everyone))
    yield Chart("significance", caption, plot, rows)


def queries(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    spread = {name: f"{measure} {name}" for name in ("min", "median", "max")}
    rows = fields(table, query_id="query_id", text="text", **spread).dropna(subset="median")
    plot = Plots(report.numbers).against_field(measure, len(rows), "text" in rows, has_run=False)
    yield Chart("query-difficulty", f"How hard each query is, by {measure}.", plot, rows)


def reusability(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    rows = fields(table, run="run", kind="team", x="score", score="left_out")
    plot = Plots(report.numbers).scatter(measure, f"{measure} with its team left out", rows["kind"].nunique())
    caption = "A run below the diagonal owes some of its score to its team's own judgments."
    yield Chart("reusability", caption, plot, rows)


def run_against_field(report: Report) -> Chart:
    table = report.all_sheets["queries"]
    plot = Plots(report.numbers).against_field(MEASURE_GAP, _in_means(report), "text" in table, has_run=True)
    return Chart("against-field", f"The run's {MEASURE_GAP} beside the worst, median and best.", plot)


def pair_by_query(report: Report) -> Chart:
    table = report.all_sheets["queries"]
    plot = Plots(report.numbers).changes(f"change in {MEASURE_GAP}", _in_means(report), "text" in table)
    return Chart("pair", f"The first run's {MEASURE_GAP} minus the second's.", plot)


def _points(report: Report, name: str, curve: str) -> pd.DataFrame:
    table = report.figures[name]
    return table[table["curve"] == curve]


def _measure(report: Report) -> str:
    return report.provenance.measures[0].name


def _runs(report: Report) -> list[str]:
    """The best comes first, however the sheet is sorted."""
    return report.all_sheets["leaderboard"].sort_values("rank", kind="stable")["run"].tolist()


def _in_means(report: Report) -> int:
    return len(report.all_sheets["queries"]) - len(report.provenance.set_aside)


OF_SHEET = {
    "leaderboard": leaderboard,
    "groups": groups,
    "per_query": per_query,
    "significance": significance,
    "significance_overall": significance,
    "queries": queries,
    "reusability": reusability,
}
