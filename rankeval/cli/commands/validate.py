from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.errors import counted
from rankeval.options.commands import ValidateOptions


@flags.command("validate", "Find what is wrong with submissions.")
@click.argument("files", metavar="QRELS RUN...", nargs=-1, required=True)
@flags.measures
@click.option("--strict", is_flag=True, help="Fail on warnings too.")
@flags.of(ValidateOptions)
def command(files: tuple[str, ...], strict: bool = False, **options: Any) -> int:
    """List every kind of problem in each RUN, with its first line and its count.

    With --topics there are no QRELS: every argument is a run.
    The measures give the cutoffs that ties and short lists are held against. The status is 1 if
    there is an error.
    """
    qrels, *runs = (None, *files) if "topics" in options else files
    destination = console.Destination(options)
    table = rankeval.validate(qrels, runs, **options)
    destination.show(table)
    counts = {severity: int((table["severity"] == severity).sum()) for severity in ("error", "warning", "note")}
    console.say(f"Found {', '.join(counted(count, severity) for severity, count in counts.items())}.")
    return int(counts["error"] + strict * counts["warning"] > 0)
