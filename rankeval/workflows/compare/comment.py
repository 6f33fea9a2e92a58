"""A gate's verdict in words: lines for a terminal, and a comment in Markdown for a pull request."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, get_args

import numpy as np
import pandas as pd

from rankeval.errors import Problem, Severity, counted, in_brief
from rankeval.evaluation.queries import ALL
from rankeval.reports.marks import DOUBT, of_pairs, with_verdicts
from rankeval.reports.papers.typesetting import for_markdown, markdown_table
from rankeval.reports.report import Report
from rankeval.reports.terminal import Style, cells
from rankeval.workflows.compare import view
from rankeval.workflows.compare.gate import Falls, GateInfo
from rankeval.workflows.compare.view import interval, signed

COMMENT_LIMIT = 65_536  # GitHub's, in UTF-16 units.
ROW_LIMIT = 150
NAME_LIMIT = 120
MESSAGE_LIMIT = 1_000
CUT = "\nThis comment is cut here. The job's log has the rest.\n"
RULES_IN_WORDS = {
    "drop": "The gate fails if a mean falls by more than its allowance.",
    "significant": "The gate fails if a fall is significantly more than its allowance, by a one-sided paired t-test.",
    "unproven": "The gate fails unless a fall is significantly less than its allowance, by a one-sided paired t-test.",
}


def finding(report: Report) -> str:
    table = report.table
    failed = table[table["regressed"]]
    gated = counted(int(table["allowed_drop"].count()), "gated comparison")
    if failed.empty:
        text = f"No regression in {gated}."
    else:
        what = "A regression is not ruled out" if _gate(report).fail_on == "unproven" else "Regression"
        text = f"{what} in {len(failed):,} of {gated}: {', '.join(failed['measure'].unique())}."
    if doubts := int(_doubts(table)[table["allowed_drop"].notna()].sum()):
        text += f" Unjudged documents could change {counted(doubts, 'verdict')}, marked {DOUBT}."
    return text


def outcome(report: Report) -> str:
    return "Gate failed" if report.table["regressed"].any() else "Gate passed"


def rule(report: Report) -> list[str]:
    """What fails the gate, and what it does not look at."""
    gate = _gate(report)
    names = [name for name in report.table["measure"].unique() if name not in gate.allowances]
    not_gated = f"Not gated: {', '.join(names)}. To gate a measure, give --max-drop MEASURE=AMOUNT."
    return [RULES_IN_WORDS[gate.fail_on], *[not_gated] * bool(names)]


def verdict_lines(report: Report) -> list[str]:
    """A line for each verdict on all queries and each regression in a group, in the units of --max-drop."""
    table = report.table.assign(doubt=_doubts(report.table))
    gated = table[table["allowed_drop"].notna()]
    is_listed = _is_overall(gated) | gated["regressed"]
    lines = [
        _verdict_line(row, table["baseline"].nunique() > 1, _gate(report)) for row in gated[is_listed].itertuples()
    ]
    if not is_listed.all():
        lines.append(f"Pass: {counted(int((~is_listed).sum()), 'comparison')} within groups.")
    return lines + rule(report)[_gate(report).fail_on == "drop" :]


def _verdict_line(row: Any, names_baseline: bool, gate: GateInfo) -> str:
    subject = f"{row.measure} of {row.run}"
    if names_baseline:
        subject += f" against {row.baseline}"
    if getattr(row, "by", ALL) != ALL:
        subject += f", where {row.by} is {row.group},"
    change = signed(row.delta) + ("" if pd.isna(row.ci_low) else f" {interval(row.ci_low, row.ci_high)}")
    text = f"{subject} changed by {change}; the allowed drop is {row.allowed_drop:.4f}."
    if not pd.isna(row.detectable):
        text += f" The smallest change that these {row.queries:,} queries could detect is {row.detectable:.4f}."
    if row.doubt:
        text += f" Without unjudged documents, the change is {signed(row.delta_condensed)}."
    return f"{_failure(gate) if row.regressed else 'Pass'}{DOUBT * row.doubt}: {text}"


def markdown(report: Report) -> str:
    """The verdict, every message, each change, the method, and the queries that fell most."""
    provenance = report.provenance
    method = [*rule(report), *view.notes(report.table, report.method)]
    if report.numbers.percent:
        method.append("Scores are in percent.")
    opening = f"## {outcome(report)}\n\n{_text(finding(report))}\n"
    ending = [
        _messages(provenance.problems),
        *(_falls(falls, provenance.weights, report.numbers) for falls in _gate(report).falls),
        f"{_text(' '.join(method))}\n",
    ]
    for rows in (ROW_LIMIT, ROW_LIMIT // 5, ROW_LIMIT // 25):
        comment = "\n".join(filter(None, [opening, _changes(report, rows), *ending]))
        if _length(comment) <= COMMENT_LIMIT:
            break
    return _within_limit(comment)


def undecided(error: Exception, problems: Sequence[Problem]) -> str:
    cause = _text(_shortened(str(error), MESSAGE_LIMIT))
    return _within_limit(
        f"## Gate not decided\n\nNothing was decided, so this is no pass. {cause}\n\n{_messages(problems)}"
    )


def _length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _within_limit(comment: str) -> str:
    if _length(comment) <= COMMENT_LIMIT:
        return comment
    lines = comment.splitlines(keepends=True)
    fitting = bisect_right(list(accumulate(map(_length, lines))), COMMENT_LIMIT - len(CUT))
    return "".join(lines[:fitting]) + CUT


def _gate(report: Report) -> GateInfo:
    return report.provenance.part("gate", GateInfo)


def _failure(gate: GateInfo) -> str:
    return "UNPROVEN" if gate.fail_on == "unproven" else "REGRESSION"


def _doubts(table: pd.DataFrame) -> pd.Series:
    """Reports of earlier releases lack the column."""
    return table.reindex(columns=["depends_on_unjudged"]).iloc[:, 0].astype("boolean").fillna(False).astype(bool)


def _is_overall(table: pd.DataFrame) -> pd.Series:
    return table["by"] == ALL if "by" in table else pd.Series(True, table.index)


def _text(text: object) -> str:
    return for_markdown(str(text))


def _name(text: object) -> str:
    return _text(_shortened(str(text), NAME_LIMIT))


def _changes(report: Report, limit: int) -> str:
    """Of too many rows, the regressions are kept first, and then the rows about all queries."""
    table = report.table
    style = report.numbers
    importance = 2 * table["regressed"] + _is_overall(table)
    rows = table.loc[importance.nlargest(limit).index].sort_index()
    words = np.select(
        [rows["regressed"], rows["allowed_drop"].notna()], [f"**{_failure(_gate(report))}**", "pass"], "not gated"
    )
    labels = {"verdict": [word + DOUBT * doubt for word, doubt in zip(words.tolist(), _doubts(rows))]}
    labels["measure"] = list(map(_name, rows["measure"]))
    if "by" in rows:
        labels["group"] = [_name(by if by == ALL else f"{by}: {group}") for by, group in zip(rows["by"], rows["group"])]
    labels |= {name: list(map(_name, rows[name])) for name in ("run", "baseline") if table[name].nunique() > 1}
    marks = of_pairs(with_verdicts(rows, report.provenance))
    numbers = {
        "queries": cells(rows["queries"]),
        "before": cells(rows["baseline_mean"], style),
        "after": cells(rows["mean"], style),
        "delta": [signed(delta, style) for delta in rows["delta"]],
        "interval": [_text(interval(low, high, style)) for low, high in zip(rows["ci_low"], rows["ci_high"])],
        "allowed drop": cells(rows["allowed_drop"], style),
        "adjusted p": [_text(p + mark) for p, mark in zip(cells(rows["p_adjusted"], style), marks)],
    }
    run = "each run" if "run" in labels else _name(table["run"].iloc[0])
    baseline = "each baseline" if "baseline" in labels else _name(table["baseline"].iloc[0])
    text = f"Compared: {run} (after) against {baseline} (before).\n\n{_table(labels, numbers)}"
    if len(rows) < len(table):
        text += f"\nThis leaves out {counted(len(table) - len(rows), 'row')}. A CSV report has them all.\n"
    return text


def _messages(problems: Sequence[Problem]) -> str:
    """Notes too: a file that was skipped, or a field that was chosen, bears on the verdict."""
    gravest_first = sorted(in_brief(problems), key=lambda message: get_args(Severity).index(message[0]))
    lines = [
        f"- {severity.capitalize()}: {_text(_shortened(text, MESSAGE_LIMIT))}\n" for severity, text in gravest_first
    ]
    return f"### Messages\n\n{''.join(lines)}" if lines else ""


def _falls(falls: Falls, weights: str | None, style: Style) -> str:
    if not falls.fallen:
        return ""
    columns = dict(falls.queries)
    numbers = {} if weights is None else {_name(weights): [f"{weight:g}" for weight in columns.pop(weights)]}
    numbers[f"{_name(falls.measure)} before"] = [style.number(value) for value in falls.before]
    numbers[f"{_name(falls.measure)} after"] = [style.number(value) for value in falls.after]
    numbers["change"] = [signed(after - before, style) for before, after in zip(falls.before, falls.after)]
    labels = {_name(name): [_name(value or "") for value in values] for name, values in columns.items()}
    order = "" if weights is None else ", in the order of fall times weight"
    count = f"{counted(falls.fallen, 'query')} fell against {_name(falls.baseline)}{order}."
    heading = f"Queries that fell most: {_name(falls.measure)} of {_name(falls.run)}"
    return f"### {heading}\n\n{count}\n\n{_table(labels, numbers)}"


def _shortened(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[:limit]}..."


def _table(labels: dict[str, list[str]], numbers: dict[str, list[str]]) -> str:
    columns = [[name, *texts] for name, texts in (*labels.items(), *numbers.items())]
    return markdown_table(list(zip(*columns)), [False] * len(labels) + [True] * len(numbers))
