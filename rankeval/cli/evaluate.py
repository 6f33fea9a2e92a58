from typing import Any

import click

from rankeval.cli import console, flags
from rankeval.errors import UsageError, counted


@click.command("eval", short_help="Score runs.")
@flags.qrels_and_runs
@flags.measures
@click.option("-q", "--per-query", is_flag=True, help="One row per run and query.")
@click.option("--long", is_flag=True, help="Columns run, query_id, measure, value.")
@flags.output
@click.option("--update", is_flag=True, help="Score only the runs that the -o report does not have yet.")
@flags.checking
@flags.scoring
@flags.cluster
def command(
    qrels: str,
    runs: tuple[str, ...],
    measures: tuple[str, ...],
    per_query: bool,
    long: bool,
    output: str | None,
    format: str | None,
    update: bool,
    **options: Any,
) -> int:
    """Score each RUN against the QRELS.

    RUN is a file, a directory, an archive, a URL, or - for standard input. A bad run is named and
    gets no row; the others are still scored, and the status is 2.
    """
    destination, options = console.Destination(output, format), flags.checked(measures, options)
    if update and (destination.format != "parquet" or not destination.path):
        raise UsageError("--update needs a Parquet report, as in: -q --update -o scores.parquet")
    per_query = per_query or update

    from rankeval.readers.finding import find_runs
    from rankeval.reports.terminal import render
    from rankeval.tasks.evaluation import prepare, split_options

    destination.protect(qrels, *runs)
    scoring, running = split_options(options)
    prepared, found = prepare(qrels, measures or None, scoring), find_runs(list(runs))
    if destination.format == "xlsx":
        each = (prepared.sure_rows() if per_query else 1) * (len(prepared.job.columns) if long else 1)
        prepared.require_sheet(found, lambda runs: runs * each, "per-query" if per_query else "summary")
    with console.progress_bar() as progress:
        result = prepared.run(found, errors="collect", progress=progress, update=output if update else None, **running)

    status = console.say_problems(result.found)
    if result.check:
        console.say(str(result.check))
    if update:
        console.say(f"Scored {counted(len(result.runs) - result.reused, 'run')}, and reused {result.reused:,}.")
    if result.runs:
        table = result.table(per_query=per_query, long=long)
        destination.deliver(table, lambda: render(result.summary if destination.path else table, console.width()))
    return status
