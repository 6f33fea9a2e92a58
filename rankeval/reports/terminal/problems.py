"""The problems of submissions, for people at a terminal."""

from rankeval.errors import printable
from rankeval.reports.report import Report
from rankeval.reports.terminal import tables as terminal


def render(report: Report, width: int | None) -> str:
    lines = []
    for run, problems in report.table.groupby("run", sort=False):
        lines.append(f"{printable(str(run))}\n")
        for row in problems.to_dict("records"):
            place = "" if row["line"] is None else f", line {row['line']}"
            times = f", {row['count']:,} cases" if row["count"] > 1 else ""
            text = f"{row['severity']} [{row['code']}{place}{times}] {row['message']}"
            lines.append(terminal.wrapped(text, width, "  ", "      "))
    return "".join(lines)
