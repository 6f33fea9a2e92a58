from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.errors import UsageError
from rankeval.options.suite import SuiteOptions


@flags.command("suite", "Score many runs on many collections: a paper's main table.")
@click.argument("qrels", metavar="QRELS_PATTERN")
@click.argument("runs", metavar="RUN_PATTERN...", nargs=-1, required=True)
@flags.measures
@click.option("--update", is_flag=True, help="Score only the runs that the -o report does not have yet.")
@flags.of(SuiteOptions)
def command(qrels: str, runs: tuple[str, ...], update: bool = False, **options: Any) -> int:
    """Score each run on each collection, and average the collections.

    A pattern is a path with {collection} in it. That of the runs may also have {run} and {seed}, or be
    named as NAME=PATTERN. For example:

    \b
      rankeval suite 'data/{collection}/qrels.txt' 'runs/{run}/{collection}.txt' \\
          -m nDCG@10 --baseline bm25 -o table.tex
    """
    destination = console.Destination(options)
    if update:
        options |= destination.for_update(options)
    per_query = not destination.is_file and options.pop("per_query", False)
    if per_query and "baseline" in options and destination.format not in ("json", "parquet", "xlsx", "html"):
        raise UsageError("The per-query table has no place for tests. Leave out -q or --baseline, or write it with -o.")
    with console.watching(options) as watcher:
        result = rankeval.suite(qrels, list(runs), **options)
    destination.show(result.table(per_query=per_query))
    return watcher.exit_status
