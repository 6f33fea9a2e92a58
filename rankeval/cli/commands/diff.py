from functools import partial
from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.diff import DEFAULT_MEASURES, DiffOptions

MEASURE_HELP = f"Overlap@k or RBO@k. Repeatable. Default: {', '.join(DEFAULT_MEASURES)}."


@flags.command("diff", "Measure how far runs are from a reference run.")
@click.argument("reference")
@click.argument("runs", metavar="RUN...", nargs=-1, required=True)
@click.option("-m", "--measure", "measures", multiple=True, metavar="NAME", help=MEASURE_HELP)
@flags.of(DiffOptions)
def command(reference: str, runs: tuple[str, ...], **options: Any) -> int:
    """Measure how close each RUN's rankings are to the REFERENCE's, without qrels.

    Equal rankings score 1. The means are over the reference's queries.
    """
    return console.show_scores(partial(rankeval.diff, reference, list(runs)), options, console.Destination(options))
