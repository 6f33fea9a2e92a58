"""The page's plots, as SVG. They take runs in the order of the leaderboard."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rankeval.errors import printable

BLUE, ORANGE, GREY, PALE = "#1f5fa8", "#d1701c", "#8a94a0", "#e6e9ee"
WIDTH, ROW = 9.0, 0.2
NAMED_CURVES, MOST_LABELS, MOST_POINTS, LONGEST_LABEL = 8, 100, 1500, 36
STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "rankeval",
    "text.parse_math": False,
    "font.family": "sans-serif",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "grid.color": PALE,
    "axes.axisbelow": True,
}


@dataclass(frozen=True)
class Figures:
    """What is plotted beyond the sheets: the first measure by run and query, and precision by recall."""

    measure: str
    values: pd.DataFrame
    curves: pd.DataFrame
    baseline: str
    alpha: float
    lower_is_better: bool


def svg(draw: Callable[[Any], None]) -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    # The browser sets the text, so it does not matter which glyphs matplotlib's own font lacks.
    with style.context(["default", STYLE]), warnings.catch_warnings(action="ignore"):
        figure, drawn = Figure(figsize=(WIDTH, 4.2), layout="constrained"), io.BytesIO()
        draw(figure.add_subplot())
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return drawn.getvalue()


def _label(name: str) -> str:
    name, half = printable(name), LONGEST_LABEL // 2
    return name if len(name) <= LONGEST_LABEL else f"{name[: half - 1]}…{name[-half:]}"


def _row_for_each(axes: Any, names: Any) -> Any:
    axes.figure.set_figheight(0.9 + ROW * max(len(names), 4))
    axes.set_yticks(range(len(names)), list(map(_label, names)))
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="x", labeltop=len(names) > 30)
    axes.grid(axis="x")
    return np.arange(len(names))


def leaderboard(board: pd.DataFrame, figures: Figures, axes: Any) -> None:
    rows, colours = _row_for_each(axes, board["run"]), np.where(board["tied_with_best"], BLUE, GREY)
    axes.hlines(rows, board["ci_low"], board["ci_high"], colours, linewidth=2)
    axes.scatter(board[figures.measure], rows, 26, colours, zorder=3)
    axes.set_xlabel(figures.measure)


def precision_recall(figures: Figures, axes: Any) -> None:
    levels, curves = np.linspace(0, 1, figures.curves.shape[1]), figures.curves.to_numpy()
    others = (
        axes.plot(levels, curves[NAMED_CURVES:].T, color="#c9ced6", linewidth=0.7) if len(curves) > NAMED_CURVES else []
    )
    named = axes.plot(levels, curves[:NAMED_CURVES].T, marker="o", markersize=3, linewidth=1.4)
    labels = [*map(_label, figures.curves.index[:NAMED_CURVES]), *(["other runs"] if others else [])]
    axes.legend([*named, *others[:1]], labels, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    axes.set(xlabel="recall", ylabel="interpolated precision", xlim=(0, 1), ylim=(0, None))
    axes.grid()


def _thinned(count: int) -> Any:
    return np.unique(np.linspace(0, count - 1, min(count, MOST_POINTS)).round().astype(int))


def _along_queries(axes: Any, query_ids: Any, order: str) -> None:
    if len(query_ids) <= MOST_LABELS:
        axes.set_xticks(
            range(len(query_ids)), list(map(_label, query_ids)), rotation=90, fontsize=6 if len(query_ids) > 60 else 8
        )
    axes.set(xlabel=f"{len(query_ids):,} queries, {order}", xlim=(-1, len(query_ids)))
    axes.grid(axis="y")


def query_difficulty(figures: Figures, axes: Any) -> None:
    spread = figures.values.dropna(axis=1, how="all").quantile([0, 0.5, 1]).T.sort_values([0.5, 1.0])
    shown = _thinned(len(spread))
    lowest, median, highest = spread.to_numpy()[shown].T
    axes.vlines(
        shown, lowest, highest, "#b9cbe3", linewidth=min(8, 420 / max(len(shown), 1)), label="worst to best run"
    )
    axes.plot(shown, median, "o", color=BLUE, markersize=3.5 if len(shown) <= MOST_LABELS else 1, label="median run")
    axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=2)
    axes.set_ylabel(figures.measure)
    _along_queries(axes, spread.index, "by their median")


def _changes(figures: Figures) -> pd.DataFrame:
    return figures.values.drop(figures.baseline) - figures.values.loc[figures.baseline]


def change_by_query(figures: Figures, axes: Any) -> None:
    change = _changes(figures).iloc[0].dropna().sort_values(ascending=False)
    shown = _thinned(len(change))
    values = change.to_numpy()[shown]
    axes.vlines(shown, 0, values, np.where(values > 0, BLUE, ORANGE), linewidth=min(14, 480 / max(len(shown), 1) + 0.2))
    axes.axhline(0, color=GREY, linewidth=0.8)
    axes.set_ylabel(f"change in {figures.measure}")
    axes.set_title(f"{_label(change.name)} minus {_label(figures.baseline)}", loc="left", fontsize=10)
    _along_queries(axes, change.index, "by their change")


def change_by_run(figures: Figures, axes: Any) -> None:
    changes = _changes(figures)
    rows = _row_for_each(axes, changes.index)
    lowest, lower, median, upper, highest = changes.T.quantile([0, 0.25, 0.5, 0.75, 1]).to_numpy()
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.hlines(rows, lowest, highest, GREY, linewidth=0.8)
    axes.hlines(rows, lower, upper, "#b9cbe3", linewidth=7)
    axes.scatter(median, rows, 50, BLUE, marker="|", zorder=3)
    axes.set_xlabel(f"change in {figures.measure} from {_label(figures.baseline)}, per query")


def significance(pairs: pd.DataFrame, figures: Figures, axes: Any) -> None:
    from matplotlib.colors import ListedColormap

    names = figures.values.index
    pairs = pairs[(pairs["measure"] == figures.measure) & (pairs["p_adjusted"] < figures.alpha)]
    run, baseline = names.get_indexer(pairs["run"]), names.get_indexer(pairs["baseline"])
    outcome = np.where(np.eye(len(names)), np.nan, 0)
    outcome[run, baseline] = np.sign(pairs["delta"]) * (-1 if figures.lower_is_better else 1)
    outcome[baseline, run] = -outcome[run, baseline]
    axes.imshow(outcome, cmap=ListedColormap([ORANGE, PALE, BLUE]), vmin=-1, vmax=1, interpolation="none")
    axes.figure.set_figheight(min(WIDTH - 0.5, 1.5 + 0.26 * len(names)))
    ticks = np.arange(0, len(names), -(-len(names) // 50))
    axes.set_yticks(ticks, [f"{_label(names[place])} ({place + 1})" for place in ticks])
    axes.set_xticks(ticks, ticks + 1, rotation=90 if len(ticks) > 25 else 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    if len(names) <= 50:
        edges = np.arange(len(names) + 1) - 0.5
        axes.hlines(edges, edges[0], edges[-1], "white")
        axes.vlines(edges, edges[0], edges[-1], "white")
