from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.explain import ExplainOptions
from rankeval.options.scoring import DEFAULT_MEASURES


@flags.command("explain", "Show why a query scored so, or changed.")
@click.argument("qrels")
@click.argument("runs", metavar="RUN [RUN]", nargs=-1, required=True)
@click.option("-m", "--measure", "measures", multiple=True, metavar="NAME", help=f"Default: {DEFAULT_MEASURES[0]}.")
@flags.plugins
@flags.of(ExplainOptions)
def command(qrels: str, runs: tuple[str, ...], measures: Any = DEFAULT_MEASURES[0], **options: Any) -> None:
    """Show a query's ranking, what each document adds to the measure, and what was missed.

    With two runs, show each document's rank before and after, largest changes first. --doc-info adds
    the documents' text.
    """
    destination = console.Destination(options)
    destination.show(rankeval.explain(qrels, list(runs), measures, listener=console.Console(), **options))
