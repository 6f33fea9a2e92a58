from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.commands import VerifyOptions


@flags.command("verify", "Hold saved trec_eval or ir_measures output against ours.")
@click.argument("qrels")
@click.argument("run")
@click.argument("saved")
@flags.plugins
@flags.of(VerifyOptions)
def command(qrels: str, run: str, saved: str, **options: Any) -> int:
    """Recompute what the SAVED output of trec_eval or ir_measures names, and compare.

    Values are compared at their printed precision. If they differ, the options that reproduce them
    are looked for. The status is 0 only if they match under the options given.
    """
    destination = console.Destination(options)
    verification = rankeval.verify(qrels, run, saved, listener=console.Console(), **options)
    destination.show(verification)
    return 0 if verification.matches else 1
