"""What people are shown of the commands that have no folder: `eval`, `validate`, `explain` and `verify`."""

from rankeval.reports.report import Report
from rankeval.reports.sheets import PER_QUERY, Description, Sheet
from rankeval.reports.terminal import explanation, problems


def describe(report: Report) -> Description:
    kind = report.provenance.table
    if kind == "problems":
        return Description("Problems in the runs", view=problems.render)
    if kind == "explanation":
        return explanation.describe(report)
    if kind.startswith("summary"):
        first = report.provenance.measures[0].name
        return Description("Scores", {kind: Sheet("Summary", "Each run's means.", sort=first)})
    if kind.startswith("per_query"):
        return Description("Scores", {kind: PER_QUERY})
    return Description("Table")
