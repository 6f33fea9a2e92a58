from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.judgments import MergeOptions


@flags.command("merge", "Join sets of judgments, or convert one.")
@click.argument("qrels", metavar="QRELS...", nargs=-1, required=True)
@flags.of(MergeOptions)
def command(qrels: tuple[str, ...], **options: Any) -> int:
    """Give each pair that any of the QRELS judges one grade.

    QRELS is a file, such as a pool that has been filled in, or a directory. -o NAME.qrels or --format
    trec gives TREC qrels. Without --rule, a pair with two different grades is refused.
    """
    destination = console.Destination(options)
    table = rankeval.merge(list(qrels), listener=console.Console(), **options)
    if not destination.is_file:
        destination.show(table)
    return 0
