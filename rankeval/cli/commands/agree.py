from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.judgments import AgreeOptions


@flags.command("agree", "Hold sets of judgments against a reference.")
@click.argument("reference")
@click.argument("others", metavar="OTHER...", nargs=-1)
@click.option("--runs", multiple=True, metavar="RUN", help="A run or a directory to score under each set. Repeatable.")
@click.option("--scores", is_flag=True, help="The sets are per-query scores of the same runs, and not qrels.")
@flags.measures
@flags.of(AgreeOptions)
def command(
    reference: str, others: tuple[str, ...] = (), runs: tuple[str, ...] = (), scores: bool = False, **options: Any
) -> int:
    """Say how far each OTHER set of judgments agrees with the REFERENCE.

    Each is qrels or a directory of them. With --runs it also says whether they lead to the same
    conclusions. A workbook (.xlsx) or a page (.html) holds every table, and --table chooses one for
    the other formats.
    """
    sets: Any = {"scores": [reference, *others]} if scores else {"reference": reference, "others": list(others) or None}
    destination = console.Destination(options)
    with console.watching(options) as watcher:
        agreement = rankeval.agree(**sets, runs=list(runs) or None, **options)
    if destination.is_file:
        console.show("".join(f"{line}\n" for line in agreement.findings))
    else:
        destination.show(agreement)
        if destination.format != "table":
            console.say("\n".join(agreement.findings))
    return watcher.exit_status
