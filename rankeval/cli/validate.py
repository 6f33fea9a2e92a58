from typing import Any

import click

from rankeval.cli import console, flags
from rankeval.errors import counted, printable


@click.command("validate", short_help="Find what is wrong with submissions.")
@flags.qrels_and_runs
@flags.measures
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@flags.number("--max-depth", help="The most documents that a query may have.")
@flags.number("--min-judged", type=click.FloatRange(0, 1), help="Warn if less of the top 10 is judged. Default: 0.5.")
@flags.output
@flags.scoring
@flags.cluster
def command(
    qrels: str,
    runs: tuple[str, ...],
    measures: tuple[str, ...],
    strict: bool,
    output: str | None,
    format: str | None,
    **options: Any,
) -> int:
    """List every kind of problem in each RUN, with its first line and its count.

    The measures give the cutoffs that ties and short lists are held against. The status is 1 if
    there is an error.
    """
    destination, options = console.Destination(output, format), flags.checked(measures, options)

    from rankeval.tasks.validation import SEVERITIES, validate

    destination.protect(qrels, *runs)
    with console.progress_bar() as progress:
        table = validate(qrels, list(runs), measures or None, progress=progress, **options)
    destination.deliver(table, lambda: _by_run(table))
    counts = {severity: int((table["severity"] == severity).sum()) for severity in SEVERITIES}
    console.say(f"Found {', '.join(counted(count, severity) for severity, count in counts.items())}.")
    return int(counts["error"] + strict * counts["warning"] > 0)


def _by_run(table: Any) -> str:
    lines, run = [], None
    for row in table.to_dict("records"):
        if row["run"] != run:
            run = row["run"]
            lines.append(f"{printable(run)}\n")
        place = "" if row["line"] is None else f", line {row['line']}"
        times = f", {row['count']:,} cases" if row["count"] > 1 else ""
        lines.append(
            console.wrapped(f"{row['severity']} [{row['code']}{place}{times}] {row['message']}", "  ", "      ")
        )
    return "".join(lines)
