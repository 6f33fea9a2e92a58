"""Which rows each chart of a report shows. plots.js draws them, and lists the fields that each plot reads."""

import math
from collections.abc import Callable, Iterator
from importlib.resources import files
from typing import Any

import numpy as np
import orjson
import pandas as pd

from rankeval.reports import marks
from rankeval.reports.report import Report
from rankeval.reports.terminal import Style
from rankeval.statistics.overview import SPREAD, CampaignInfo
from rankeval.statistics.pairs import BETTER, NOT_SIGNIFICANT, WORSE

SCRIPTS = "\n".join(
    files(__package__).joinpath(name).read_text("utf-8") for name in ("text.js", "drawing.js", "plots.js")
)
MAX_RUNS = 150
TIED = "tied with the best"
BEHIND = "worse than the best"
DOUBT = "depends on unjudged documents"
NO_VERDICT = "no verdict"
# For each kind of row, in the order of a legend.
TONES = {BETTER: "better", TIED: "better", WORSE: "worse", DOUBT: "doubt"}
TONES |= dict.fromkeys([NOT_SIGNIFICANT, BEHIND, NO_VERDICT], "neither")

# It has a `name` for its file, a `caption`, the name of its `plot`, and whatever that plot reads.
type Chart = dict[str, Any]
type Rows = list[dict[str, Any]]
type Maker = Callable[[pd.DataFrame, Report], Iterator[Chart]]


def charts_of(name: str, report: Report) -> list[Chart]:
    """Those that the sheet's declaration lists. One without rows is left out."""
    table = report.all_sheets.get(name, ())
    sheet = report.sheet(name)
    of_sheet = {"name": name, "title": sheet.measure, "numbers": number_format(report.numbers_of(name))}
    charts = [chart for maker in sheet.charts if len(table) for chart in MAKERS[maker](table, report)]
    return [of_sheet | chart for chart in charts if chart["rows"]]


def number_format(style: Style, column: object = None) -> dict[str, Any]:
    return {"kind": "decimal", "places": style.places(column), "scale": style.scale(column)}


def as_json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda missing: None)


def _rows(**fields: Any) -> Rows:
    """From columns of one length. A field that is None is left out."""
    columns = {name: column.tolist() for name, column in fields.items() if column is not None}
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def _chart(plot: str, rows: Rows, caption: str, **settings: Any) -> Chart:
    return {"plot": plot, "rows": rows, "caption": caption} | settings


def _cut_notice(count: int) -> str:
    """The plot itself says what it leaves out, since a file has no caption."""
    return f"The first {MAX_RUNS} of {count:,}" if count > MAX_RUNS else ""


def _first_rows(plot: str, rows: Rows, caption: str, **settings: Any) -> Chart:
    return _chart(plot, rows[:MAX_RUNS], caption, heading=_cut_notice(len(rows)), **settings)


def _info(report: Report) -> CampaignInfo:
    return report.provenance.part("report", CampaignInfo)


def _measure(report: Report) -> str:
    """A campaign's charts show its first."""
    return report.provenance.measures[0].name


def _best_first(report: Report) -> list[str]:
    """The runs, however the sheet is sorted."""
    board = report.all_sheets["leaderboard"]
    return board["run"].to_numpy()[board["rank"].to_numpy().argsort(kind="stable")].tolist()


def _unless_in_doubt(kinds: np.ndarray, table: pd.DataFrame) -> np.ndarray:
    if "depends_on_unjudged" not in table:
        return kinds
    return np.where(table["depends_on_unjudged"].to_numpy(bool, na_value=False), DOUBT, kinds)


def _verdicts(tests: pd.DataFrame) -> np.ndarray:
    return _unless_in_doubt(tests["verdict"].to_numpy(object, na_value=NO_VERDICT), tests)


def leaderboard(board: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    kinds = _unless_in_doubt(np.where(board["tied_with_best"], TIED, BEHIND), board)
    rows = _rows(name=board["run"], score=board[measure], low=board["ci_low"], high=board["ci_high"], kind=kinds)
    rows = [rows[place] for place in board["rank"].to_numpy().argsort(kind="stable")]
    caption = f"Mean {measure}, with its {_info(report).confidence * 100:g}% interval."
    yield _first_rows("intervals", rows, caption, name="leaderboard", title=measure, tones=TONES)


def curves(board: pd.DataFrame, report: Report) -> Iterator[Chart]:
    """Where some runs are not shown, the range of all runs stands behind the others."""
    if "curves" not in report.figures:
        return
    info = _info(report)
    place_of = {run: place for place, run in enumerate(_best_first(report)[:MAX_RUNS])}
    points = [point for point in _rows(**report.figures["curves"]) if point["run"] in place_of]
    points.sort(key=lambda point: place_of[point["run"]])
    field = _rows(**report.figures["curve_ranges"]) if len(place_of) < info.runs else []
    kinds = {
        "recall": ("precision-recall", "interpolated precision", "recall"),
        "cutoff": ("measure-by-cutoff", info.cutoff_measure, "cutoff k"),
    }
    for curve, (name, title, across) in kinds.items():
        caption = f"The mean {title} at each {across}."
        rows, ranges = ([point for point in each if point["curve"] == curve] for each in (points, field))
        settings = {"curve": curve, "across": across, "is_log": curve == "cutoff", "field": ranges}
        yield _chart("curves", rows, caption, name=name, title=title, heading=_cut_notice(len(board)), **settings)


def _heat_map(scores: pd.DataFrame, caption: str, **settings: Any) -> Chart:
    """The index names the rows."""
    rows = _rows(name=scores.index.astype(str), scores=scores.to_numpy(float, na_value=np.nan))
    columns = list(map(str, scores.columns[:MAX_RUNS]))
    if len(columns) < len(scores.columns):
        settings["across"] = _cut_notice(len(scores.columns))
    return _first_rows("heatMap", rows, caption, columns=columns, **settings)


def groups(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    for number, (by, rows) in enumerate(table.groupby("by", sort=False), 1):
        means = rows.pivot(index="run", columns="group", values=measure)
        means = means.reindex(index=_best_first(report), columns=rows["group"].unique())
        caption = f"Mean {measure} in each group of queries, by {by}."
        yield _heat_map(means, caption, name=f"groups-{number}", title=measure, across=str(by))


def changes(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    baseline = _info(report).baseline
    others = [run for run in _best_first(report) if run != baseline]
    if baseline is None or not others:
        return
    measure = report.provenance.measures[0]
    title = f"change in {measure.name}"
    queries = report.all_sheets["queries"].dropna(subset=f"{measure.name} median")
    runs = [*others[:MAX_RUNS], baseline]
    scores = table[table["run"].isin(runs)].pivot(index="query_id", columns="run", values=measure.name)
    scores = scores.reindex(index=queries["query_id"], columns=runs).astype(float)
    differences = scores[runs[:-1]].sub(scores[baseline], axis=0)

    best = others[0]
    values = {"score": scores[best], "baseline": scores[baseline], "change": differences[best]}
    rows = _rows(query_id=queries["query_id"], text=queries.get("text"), **values)
    rows = [row for row in rows if not math.isnan(row["change"])]
    caption = "The best other run against the baseline, query by query."
    settings = {"heading": f"{best} minus {baseline}", "lower_is_better": measure.lower_is_better}
    yield _chart("changes", rows, caption, name="change-by-query", title=title, **settings)

    quartiles = differences.quantile([0, 0.25, 0.5, 0.75, 1]).set_axis(["min", "lower", "median", "upper", "max"])
    rows = _rows(name=quartiles.columns, **quartiles.T)
    caption = f"Each run against {baseline}: the range, middle half and median of its per-query changes."
    settings = {"heading": _cut_notice(len(others)), "is_change": True}
    yield _chart("boxes", rows, caption, name="change-by-run", title=f"{title} per query", **settings)


def significance(tests: pd.DataFrame, report: Report) -> Iterator[Chart]:
    """The sheet has each pair in both directions."""
    everyone = _best_first(report)
    runs = everyone[:MAX_RUNS]
    if "by" in tests:
        return
    measure = _measure(report)
    tests = tests[(tests["measure"] == measure) & tests["run"].isin(runs) & tests["baseline"].isin(runs)]
    rows = _rows(
        run=tests["run"], other=tests["baseline"], kind=_verdicts(tests), change=tests["delta"], p=tests["p_adjusted"]
    )
    caption = f"Which runs differ by {measure}, at an adjusted p below {_info(report).alpha:g}."
    settings = {"runs": runs, "tones": TONES, "heading": _cut_notice(len(everyone))}
    yield _chart("verdicts", rows, caption, name="significance", title=measure, **settings)


def queries(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    table = table[table[f"{measure} median"].notna()]
    spread = {name: table[f"{measure} {name}"] for name in SPREAD}
    rows = _rows(query_id=table["query_id"], text=table.get("text"), **spread)
    yield _chart("againstField", rows, f"How hard each query is, by {measure}.", name="query-difficulty", title=measure)


def reusability(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    measure = _measure(report)
    rows = _rows(run=table["run"], kind=table["team"], x=table["score"], score=table["left_out"])
    caption = "A run below the diagonal owes some of its score to its team's own judgments."
    yield _chart(
        "scatter", rows, caption, name="reusability", title=f"{measure} with its team left out", across=measure
    )


def deltas(comparison: pd.DataFrame, report: Report) -> Iterator[Chart]:
    comparison = marks.with_verdicts(comparison, report.provenance)
    for number, (measure, tests) in enumerate(comparison.groupby("measure", sort=False), 1):
        baselines = tests["baseline"].unique()
        names = tests["run"] if len(baselines) == 1 else tests["run"] + " vs " + tests["baseline"]
        for column in ("collection", "group"):
            if column in tests:
                names = names + ", " + tests[column]
        rows = _rows(
            name=names, score=tests["delta"], low=tests["ci_low"], high=tests["ci_high"], kind=_verdicts(tests)
        )
        origin = baselines[0] if len(baselines) == 1 else "the second run"
        caption = f"The change in {measure} from {origin}, with its interval."
        settings = {"title": f"change in {measure}", "tones": TONES, "is_change": True}
        yield _first_rows("intervals", rows, caption, name=f"delta-{number}", **settings)


def collections(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    scores = table.set_index("run").select_dtypes("number")
    yield _heat_map(scores, "The same means, shaded within each column.")


def confusions(confusion: pd.DataFrame, report: Report) -> Iterator[Chart]:
    for number, (name, cells) in enumerate(confusion.groupby("qrels", sort=False), 1):
        counts = cells.pivot_table("pairs", "reference_grade", "other_grade", "sum", fill_value=0)
        counts = counts.rename(index="reference {:g}".format, columns="{:g}".format)
        settings = {"title": "pairs", "across": "its grade", "numbers": {"kind": "whole"}}
        yield _heat_map(counts, str(name), name=f"confusion-{number}", **settings)


def scores_under_both(runs: pd.DataFrame, report: Report) -> Iterator[Chart]:
    for number, (measure, scores) in enumerate(runs.groupby("measure", sort=False), 1):
        rows = _rows(run=scores["run"], kind=scores["qrels"], x=scores["reference_score"], score=scores["other_score"])
        caption = f"Each run's {measure} under the two sets of judgments."
        axes = {"across": f"{measure} under the reference", "title": f"{measure} under the other set"}
        yield _chart("scatter", rows, caption, name=f"runs-{number}", **axes)


def estimates(table: pd.DataFrame, report: Report) -> Iterator[Chart]:
    for number, ((name, measure), runs) in enumerate(table.groupby(["qrels", "measure"], sort=False), 1):
        runs = runs.sort_values("estimate", ascending=False)
        rows = _rows(name=runs["run"], score=runs["estimate"], low=runs["ci_low"], high=runs["ci_high"])
        caption = f"Each run's estimated {measure} with the help of {name}, and its interval."
        yield _first_rows("intervals", rows, caption, name=f"estimates-{number}", title=measure)


# A sheet's declaration names its charts by these.
MAKERS: dict[str, Maker] = {
    maker.__name__: maker
    for maker in (
        *(leaderboard, curves, groups, changes, significance, queries, reusability),
        *(deltas, collections, confusions, scores_under_both, estimates),
    )
}
