"""What people are shown of the commands that have no folder: `eval`, `diff`, `validate`, `explain` and `verify`."""

from dataclasses import replace

import pandas as pd

from rankeval.errors import counted
from rankeval.evaluation.scores import MeasureInfo
from rankeval.reports.report import Report
from rankeval.reports.sheets import PER_QUERY, Description, Heading, Sheet
from rankeval.reports.terminal import explanation, problems
from rankeval.reports.terminal import tables as terminal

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
        return Description("Problems in the runs", view=problems.render)
    if kind == "explanation":
        return explanation.describe(report)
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
