"""The charts of any report's sheets. A campaign's own are in campaign_charts.py."""

from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from rankeval.reports.charts import campaign as campaign_charts
from rankeval.reports.charts.chart import MOST_RUNS, Chart, fields, heat_map, labelled, of_the_first
from rankeval.reports.charts.plots import Plots
from rankeval.reports.report import Report

MOST_CHARTS = 12
SIGNIFICANT = ("significant", "not significant")

Maker = Callable[[pd.DataFrame, Report], Iterator[Chart]]


def of_sheet(name: str, report: Report) -> list[Chart]:
    sheet = report.all_sheets.get(name)
    if sheet is None or sheet.empty:
        return []
    kind = report.provenance.table
    if measure := report.provenance.parts.get("suite", {}).get("sheets", {}).get(name):
        number = list(report.all_sheets).index(name) + 1
        scores = sheet[[column for column in sheet if column == "run" or sheet[column].dtype.kind in "fi"]]
        return [
            heat_map(report.numbers_of(name), f"measure-{number}", f"{measure} on each collection.", scores, measure)
        ]
    makers = campaign_charts.OF_SHEET if kind == "report" else OF_KIND.get(kind.partition("_")[0], {})
    return list(makers[name](sheet, report)) if name in makers else []


def _deltas(comparison: pd.DataFrame, report: Report) -> Iterator[Chart]:
    for number, (measure, tests) in enumerate(list(comparison.groupby("measure", sort=False))[:MOST_CHARTS], 1):
        top = tests.head(MOST_RUNS)
        rows = fields(top, score="delta", low="ci_low", high="ci_high")
        rows["run"] = top["run"] if tests["baseline"].nunique() == 1 else top["run"] + " - " + top["baseline"]
        if "group" in top:
            rows["run"] += ", " + top["by"] + " " + top["group"]
        rows["kind"] = np.where(top["p_adjusted"] < report.method.alpha, *SIGNIFICANT)
        plot = Plots(report.numbers).intervals(f"change in {measure}", len(top), SIGNIFICANT, zero_line=True)
        caption = f"The change in {measure} from the baseline, with its interval."
        yield Chart(f"delta-{number}", caption, of_the_first(plot, len(top), len(tests)), labelled(rows))


def _confusions(confusion: pd.DataFrame, report: Report) -> Iterator[Chart]:
    for number, (name, cells) in enumerate(list(confusion.groupby("qrels", sort=False))[:MOST_CHARTS], 1):
        counts = cells.pivot_table("pairs", "reference_grade", "other_grade", "sum", fill_value=0).astype(int)
        counts = counts.rename(index="{:g}".format, columns="{:g}".format).iloc[:, :MOST_RUNS].reset_index()
        caption = f"How many pairs get each grade from the reference and from {name}."
        yield heat_map(report.numbers, f"confusion-{number}", caption, counts, "pairs", "other_grade")


def _scores_under_both(runs: pd.DataFrame, report: Report) -> Iterator[Chart]:
    for number, (measure, scores) in enumerate(list(runs.groupby("measure", sort=False))[:MOST_CHARTS], 1):
        rows = fields(scores, run="run", kind="qrels", x="reference_score", score="other_score")
        axes = (f"{measure} under the reference", f"{measure} under the other set")
        plot = Plots(report.numbers).scatter(*axes, rows["kind"].nunique())
        yield Chart(f"runs-{number}", f"Each run's {measure} under the two sets of judgments.", plot, rows)


def _estimates(estimates: pd.DataFrame, report: Report) -> Iterator[Chart]:
    parts = list(estimates.groupby(["qrels", "measure"], sort=False))[:MOST_CHARTS]
    for number, ((name, measure), runs) in enumerate(parts, 1):
        top = runs.sort_values("estimate", ascending=False).head(MOST_RUNS)
        rows = fields(top, run="run", score="estimate", low="ci_low", high="ci_high")
        plot = of_the_first(Plots(report.numbers).intervals(measure, len(top)), len(top), len(runs))
        caption = f"Each run's estimated {measure} with the help of {name}, and its interval."
        yield Chart(f"estimates-{number}", caption, plot, labelled(rows))


OF_KIND: dict[str, dict[str, Maker]] = {
    "comparison": {"comparison": _deltas},
    "agreement": {"confusion": _confusions, "runs": _scores_under_both, "estimates": _estimates},
}
