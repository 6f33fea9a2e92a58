from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.judgments import PoolOptions


@flags.command("pool", "List the documents to judge.")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@flags.of(PoolOptions)
def command(runs: tuple[str, ...], **options: Any) -> int:
    """List each query's documents that any RUN has within --depth, heaviest first.

    Once grades are entered in its column relevance, the sheet is qrels for merge and eval. A bad run
    is named and brings nothing to the pool, and the status is then 2.
    """
    destination = console.Destination(options)
    with console.watching(options) as watcher:
        table = rankeval.pool(list(runs), **options)
    if not destination.is_file:
        destination.show(table)
    return watcher.exit_status
