"""A comparison, for people at a terminal."""

from typing import Any

import pandas as pd

from rankeval.errors import printable
from rankeval.reports import terminal
from rankeval.reports.report import Report


def _signed(value: float) -> str:
    return "-" if value != value else f"{value:+.4f}"


def _interval(low: float, high: float) -> str:
    return "-" if low != low else f"[{_signed(low)},{_signed(high)}]"


def render(report: Report, width: int | None) -> str:
    """A small table for each measure and baseline."""
    table = report.table
    method = report.provenance["comparison"]
    parts = []
    for (measure, baseline), pairs in table.groupby(["measure", "baseline"], sort=False):
        is_marked = pairs["p_adjusted"] < method["alpha"]
        shown = {
            "run": pairs["run"],
            "mean": pairs["mean"],
            "delta": pairs["delta"].map(_signed),
            "interval": list(map(_interval, pairs["ci_low"], pairs["ci_high"])),
            "p_adjusted": [text + " *"[marked] for text, marked in zip(terminal.cells(pairs["p_adjusted"]), is_marked)],
            "W/T/L": list(map("{}/{}/{}".format, pairs["wins"], pairs["ties"], pairs["losses"])),
        }
        (mean,) = terminal.cells(pd.Series([method["means"][measure][baseline]]))
        heading = printable(f"{measure}, against {baseline} ({mean})")
        parts.append(f"{heading}\n{terminal.render(pd.DataFrame(shown), width, right=list(shown)[1:])}\n")
    return "".join(parts) + "".join(terminal.wrapped(note, width) for note in notes(table, method))


def notes(table: pd.DataFrame, method: dict[str, Any]) -> list[str]:
    lines = [f"{method['description']} {method['intervals']} A * marks an adjusted p below {method['alpha']:g}."]
    if (table["queries"] < 2).any():
        lines.append("A test or an interval needs two queries or more, so some have none.")
    if method["not_tested"]:
        lines.append(f"Not tested, since they are not means of per-query values: {', '.join(method['not_tested'])}.")
    return lines


def verdicts(table: pd.DataFrame) -> list[str]:
    lines = []
    for row in table.itertuples():
        power = (
            ""
            if pd.isna(row.detectable)
            else f" The smallest change that these {row.queries:,} queries could detect is {row.detectable:.4f}."
        )
        lines.append(
            f"{'REGRESSION' if row.regressed else 'Pass'}: {row.measure} of {row.run} changed by {_signed(row.delta)} "
            f"{_interval(row.ci_low, row.ci_high)}; the allowed drop is {row.allowed_drop:.4f}.{power}"
        )
    return lines
