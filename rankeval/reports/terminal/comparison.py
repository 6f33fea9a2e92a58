"""A comparison, for people at a terminal."""

from typing import Any

import pandas as pd

from rankeval.errors import counted, printable
from rankeval.evaluation.provenance import ComparisonInfo
from rankeval.evaluation.queries import ALL
from rankeval.reports.report import Report
from rankeval.reports.terminal import tables as terminal
from rankeval.reports.terminal.tables import PLAIN, Style


def signed(value: float, style: Style = PLAIN) -> str:
    return style.number(value, sign="+")


def interval(low: float, high: float, style: Style = PLAIN) -> str:
    return "-" if pd.isna(low) else f"[{signed(low, style)},{signed(high, style)}]"


def is_overall(table: pd.DataFrame) -> pd.Series:
    """Which rows are about all queries."""
    return table["by"] == ALL if "by" in table else pd.Series(True, table.index)


def render(report: Report, width: int | None) -> str:
    """A small table for each measure and baseline, and for each column that makes groups."""
    style = report.numbers
    method = report.method
    has_groups = "by" in report.table
    parts = []
    for key, pairs in report.table.groupby(["measure", "baseline", *["by"] * has_groups], sort=False):
        heading = f"{key[0]}, against {key[1]}"
        shown = _columns(pairs, method.alpha, style)
        if has_groups and key[2] != ALL:
            heading += f", by {key[2]}"
            shown = {"group": pairs["group"], "run": pairs["run"]} | _sizes(pairs) | shown
        elif pairs["baseline_mean"].nunique(dropna=False) > 1:  # The runs have different queries.
            shown = {"run": pairs["run"]} | _sizes(pairs) | shown
        else:
            heading += f" ({style.number(pairs['baseline_mean'].iloc[0])})"
            shown = {"run": pairs["run"]} | shown
        right = [name for name in shown if name not in ("group", "run")]
        parts.append(f"{printable(heading)}\n{terminal.render(pd.DataFrame(shown), width, right, style)}\n")
    return "".join(parts) + "".join(terminal.wrapped(note, width) for note in notes(report.table, method))


def _sizes(pairs: pd.DataFrame) -> dict[str, Any]:
    return {"queries": pairs["queries"], "baseline": pairs["baseline_mean"]}


def _columns(pairs: pd.DataFrame, alpha: float, style: Style) -> dict[str, Any]:
    marks = ["*" if p < alpha else " " for p in pairs["p_adjusted"]]
    return {
        "mean": pairs["mean"],
        "delta": [signed(delta, style) for delta in pairs["delta"]],
        "interval": [interval(low, high, style) for low, high in zip(pairs["ci_low"], pairs["ci_high"])],
        "p_adjusted": [text + mark for text, mark in zip(terminal.cells(pairs["p_adjusted"], style), marks)],
        "W/T/L": list(map("{}/{}/{}".format, pairs["wins"], pairs["ties"], pairs["losses"], strict=False)),
    }


def notes(table: pd.DataFrame, method: ComparisonInfo) -> list[str]:
    lines = [f"{method.description} {method.intervals} A * marks an adjusted p below {method.alpha:g}."]
    if (table["queries"] < 2).any():
        lines.append("A test or an interval needs two queries or more, so some have none.")
    if method.not_tested:
        lines.append(f"Not tested, since they are not means of per-query values: {', '.join(method.not_tested)}.")
    return lines


def not_gated(report: Report) -> list[str]:
    """A sentence on the measures that have no allowance, if there are any."""
    names = [
        name for name in report.table["measure"].unique() if name not in report.provenance.parts["gate"]["allowances"]
    ]
    return [f"Not gated: {', '.join(names)}. To gate a measure, give --max-drop MEASURE=AMOUNT."] if names else []


def verdicts(report: Report) -> list[str]:
    """A line for each verdict on all queries and each regression in a group, in the units of --max-drop."""
    table = report.table
    gated = table[table["allowed_drop"].notna() | table["regressed"]]
    is_listed = is_overall(gated) | gated["regressed"]
    has_several_baselines = table["baseline"].nunique() > 1
    lines = [_verdict(row, has_several_baselines) for row in gated[is_listed].itertuples()]
    if not is_listed.all():
        lines.append(f"Pass: {counted(int((~is_listed).sum()), 'comparison')} within groups.")
    return lines + not_gated(report)


def _verdict(row: Any, names_baseline: bool) -> str:
    subject = f"{row.measure} of {row.run}"
    if names_baseline:
        subject += f" against {row.baseline}"
    if getattr(row, "by", ALL) != ALL:
        subject += f", where {row.by} is {row.group},"
    change = signed(row.delta) + ("" if pd.isna(row.ci_low) else f" {interval(row.ci_low, row.ci_high)}")
    text = f"{subject} changed by {change}; the allowed drop is {row.allowed_drop:.4f}."
    if not pd.isna(row.detectable):
        text += f" The smallest change that these {row.queries:,} queries could detect is {row.detectable:.4f}."
    return f"{'REGRESSION' if row.regressed else 'Pass'}: {text}"
