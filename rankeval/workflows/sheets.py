"""What people are shown of the commands that have no folder: `eval`, `diff`, `validate` and `verify`."""

from dataclasses import replace

import pandas as pd

from rankeval.errors import counted, printable
from rankeval.evaluation.scores import MeasureInfo
from rankeval.reports import terminal
from rankeval.reports.report import Report
from rankeval.reports.sheets import PER_QUERY, Description, Heading, Sheet

DIFFERENCES_SHOWN = 10
NOT_TESTED = "No difference was tested: `rankeval compare` does that."
ROW_MARKS = {
    "missing": Heading("Missing", "The run has no documents for the query."),
    "set_aside": Heading("Set aside", "The query has no relevant document, and is in no mean."),
    "weighted_by": Heading("Weighted by", "The column that holds each query's weight."),
}


def describe(report: Report) -> Description:
    kind = report.provenance.table
    if kind == "problems":
        return Description("Problems in the runs", finding=_problems_found(report), view=_problems)
    if kind == "differences":
        return Description("Saved values that differ", finding=report.provenance.parts["finding"], view=_differences)
    if kind.startswith("summary"):
        first = report.provenance.measures[0]
        sheet = Sheet("Summary", "Each run's means.", sort=first.name)
        return Description("Scores", {kind: sheet}, _best(report, first))
    if kind.startswith("per_query"):
        sheet = replace(PER_QUERY, headings={**PER_QUERY.headings, **ROW_MARKS})
        return Description(
            "Scores", {kind: sheet}, f"The values of {counted(len(report.provenance.runs), 'run')}, query by query."
        )
    return Description("Table")


def _best(report: Report, measure: MeasureInfo) -> str:
    table = report.table
    if measure.name not in table or "group" in table or measure.is_coverage or table[measure.name].isna().all():
        return ""
    values: pd.Series = table[measure.name]
    best = values.min() if measure.lower_is_better else values.max()
    names = table["run"][values == best].tolist()
    score = report.numbers.number(best, measure.name)
    if len(table) == 1:
        return f"{names[0]} has {measure.name} {score}, over {counted(table['queries'].iloc[0], 'query')}."
    who = f"{names[0]} has" if len(names) == 1 else f"{len(names):,} runs share"
    return f"Of {counted(len(table), 'run')}, {who} the best {measure.name}, {score}. {NOT_TESTED}"


def _differences(report: Report, width: int | None) -> str:
    first = terminal.render(report.table.head(DIFFERENCES_SHOWN), width) + "\n" if len(report.table) else ""
    return first + "".join(terminal.wrapped(line, width) for line in report.description.finding.splitlines())


def _problems_found(report: Report) -> str:
    table = report.table
    with_errors = set(table["run"][table["severity"] == "error"])
    with_warnings = set(table["run"][table["severity"] == "warning"]) - with_errors
    if not with_errors and not with_warnings:
        return f"No error or warning was found in {counted(len(report.provenance.runs), 'run')}."
    found = [
        f"{counted(len(names), 'input')} {'has' if len(names) == 1 else 'have'} {kind}"
        for kind, names in (("errors", with_errors), ("warnings but no error", with_warnings))
        if names
    ]
    return f"{', and '.join(found)}."


def _problems(report: Report, width: int | None) -> str:
    lines = []
    for run, problems in report.table.groupby("run", sort=False):
        lines.append(f"{printable(str(run))}\n")
        for row in problems.to_dict("records"):
            place = "" if row["line"] is None else f", line {row['line']}"
            times = f", {row['count']:,} cases" if row["count"] > 1 else ""
            text = f"{row['severity']} [{row['code']}{place}{times}] {row['message']}"
            lines.append(terminal.wrapped(text, width, "  ", "      "))
    return "".join(lines)
