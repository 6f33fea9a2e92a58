from typing import Any

import click

from rankeval.cli import console, flags

SHOWN = 10


@click.command("verify", short_help="Hold saved trec_eval or ir_measures output against ours.")
@click.argument("qrels")
@click.argument("run")
@click.argument("saved")
@flags.scoring
def command(qrels: str, run: str, saved: str, **options: Any) -> int:
    """Recompute what the SAVED output of trec_eval or ir_measures names, and compare.

    Values are compared at their printed precision. If they differ, the options that reproduce them
    are looked for. The status is 0 only if they match under the options given.
    """
    options = flags.checked((), options)

    from rankeval.reports.terminal import render
    from rankeval.tasks.verification import verify

    with console.warnings_as_messages():
        found = verify(qrels, run, saved, **options)
    if not found.matches:
        console.show(render(found.differences.head(SHOWN), console.width()) + "\n")
    console.show("".join(map(console.wrapped, str(found).splitlines())))
    return 0 if found.matches else 1
