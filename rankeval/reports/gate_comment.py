"""A gate's verdict as a comment for a pull request, in Markdown."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from rankeval.errors import Problem, counted, in_brief
from rankeval.evaluation.queries import ALL
from rankeval.reports.papers.typesetting import for_markdown, markdown_table
from rankeval.reports.report import Report
from rankeval.reports.terminal import comparison as comparison_text
from rankeval.reports.terminal.comparison import interval, signed
from rankeval.reports.terminal.tables import Style, cells

# GitHub takes 65,536 characters in a comment.
MOST_ROWS = 150
LONGEST_TEXT = 120


def markdown(report: Report) -> str:
    """The verdict, each change, the warnings, the queries that fell most, and the method."""
    provenance = report.provenance
    method = [*comparison_text.notes(report.table, report.method), *comparison_text.not_gated(report)]
    if report.numbers.percent:
        method.append("Scores are in percent.")
    parts = [
        _verdict(report.table),
        _changes(report),
        _warnings(provenance.problems),
        *(_falls(falls, provenance.weights, report.numbers) for falls in provenance.parts["gate"]["falls"]),
        f"{_text(' '.join(method))}\n",
    ]
    return "\n".join(filter(None, parts))


def _text(text: object) -> str:
    """After an @, a word of a query would notify whoever has that name."""
    return re.sub(r"(?<!\w)@", "@&#8203;", for_markdown(str(text)))


def _verdict(table: pd.DataFrame) -> str:
    failed = table[table["regressed"]]
    gated = counted(int(table["allowed_drop"].count()), "gated comparison")
    if failed.empty:
        return f"## Gate passed\n\nNo regression in {gated}.\n"
    measures = _text(", ".join(failed["measure"].unique()))
    return f"## Gate failed\n\n**Regression** in {len(failed):,} of {gated}: {measures}.\n"


def _changes(report: Report) -> str:
    """Of too many rows, the regressions are kept first, and then the rows about all queries."""
    table = report.table
    style = report.numbers
    importance = 2 * table["regressed"] + comparison_text.is_overall(table)
    rows = table.loc[importance.nlargest(MOST_ROWS).index].sort_index()
    labels = {"verdict": list(map(_verdict_of, rows["regressed"], rows["allowed_drop"], strict=False))}
    labels["measure"] = list(map(_text, rows["measure"]))
    if "by" in rows:
        labels["group"] = [_text(by if by == ALL else f"{by}: {group}") for by, group in zip(rows["by"], rows["group"])]
    labels |= {name: list(map(_text, rows[name])) for name in ("run", "baseline") if table[name].nunique() > 1}
    marks = ["*" * (p < report.method.alpha) for p in rows["p_adjusted"]]
    numbers = {
        "queries": cells(rows["queries"]),
        "before": cells(rows["baseline_mean"], style),
        "after": cells(rows["mean"], style),
        "delta": [signed(delta, style) for delta in rows["delta"]],
        "interval": [_text(interval(low, high, style)) for low, high in zip(rows["ci_low"], rows["ci_high"])],
        "allowed drop": cells(rows["allowed_drop"], style),
        "adjusted p": [_text(p + mark) for p, mark in zip(cells(rows["p_adjusted"], style), marks)],
    }
    run = "each run" if "run" in labels else _text(table["run"].iloc[0])
    baseline = "each baseline" if "baseline" in labels else _text(table["baseline"].iloc[0])
    text = f"Compared: {run} (after) against {baseline} (before).\n\n{_table(labels, numbers)}"
    if len(rows) < len(table):
        text += f"\nThis leaves out {counted(len(table) - len(rows), 'row')}. A CSV report has them all.\n"
    return text


def _verdict_of(regressed: bool, allowed_drop: float) -> str:
    if regressed:
        return "**REGRESSION**"
    return "not gated" if pd.isna(allowed_drop) else "pass"


def _warnings(problems: Sequence[Problem]) -> str:
    warnings = in_brief(problem for problem in problems if problem.severity == "warning")
    lines = "".join(f"- {_text(text)}\n" for _, text in warnings)
    return f"### Warnings\n\n{lines}" if lines else ""


def _falls(falls: dict[str, Any], weights: str | None, style: Style) -> str:
    if not falls["fallen"]:
        return ""
    columns = dict(falls["queries"])
    numbers = {} if weights is None else {_text(weights): [f"{weight:g}" for weight in columns.pop(weights)]}
    numbers[f"{_text(falls['measure'])} before"] = [style.number(value) for value in falls["before"]]
    numbers[f"{_text(falls['measure'])} after"] = [style.number(value) for value in falls["after"]]
    numbers["change"] = [signed(after - before, style) for before, after in zip(falls["before"], falls["after"])]
    labels = {_text(name): [_text(_shortened(value or "")) for value in values] for name, values in columns.items()}
    heading = _text(f"Queries that fell most: {falls['measure']} of {falls['run']}")
    order = "" if weights is None else ", in the order of fall times weight"
    count = _text(f"{counted(falls['fallen'], 'query')} fell against {falls['baseline']}{order}.")
    return f"### {heading}\n\n{count}\n\n{_table(labels, numbers)}"


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= LONGEST_TEXT else f"{text[:LONGEST_TEXT]}..."


def _table(labels: dict[str, list[str]], numbers: dict[str, list[str]]) -> str:
    columns = [[name, *texts] for name, texts in (*labels.items(), *numbers.items())]
    return markdown_table(list(zip(*columns)), [False] * len(labels) + [True] * len(numbers))
