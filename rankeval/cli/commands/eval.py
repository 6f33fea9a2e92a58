from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.commands import EvaluateOptions


@flags.command("eval", "Score runs.")
@flags.qrels_and_runs
@flags.measures
@click.option("--update", is_flag=True, help="Score only the runs that the -o report does not have yet.")
@flags.of(EvaluateOptions)
def command(qrels: str, runs: tuple[str, ...], update: bool = False, **options: Any) -> int:
    """Score each RUN against the QRELS.

    RUN is a file, a directory, an archive, a URL, or - for standard input. NAME=PATH names a run. A bad
    run is named and gets no row; the others are still scored, and the status is 2.
    """
    destination = console.Destination(options)
    if update:
        options |= destination.for_update(options)
    shape = {} if destination.is_file else {name: options.pop(name) for name in {"per_query", "long"} & set(options)}
    with console.watching(options) as watcher:
        result = rankeval.evaluate(qrels, list(runs), **options)
    if result.runs:
        destination.show(result.table(**shape) if shape else result)
    return watcher.exit_status
