from typing import Any

import click

from rankeval.cli import console, flags
from rankeval.errors import UsageError
from rankeval.options import DEFAULT_MEASURES


@click.command("explain", short_help="Show why a query scored so, or changed.")
@click.argument("qrels")
@click.argument("runs", metavar="RUN [RUN]", nargs=-1, required=True)
@click.option("-m", "--measure", default=DEFAULT_MEASURES[0], metavar="NAME", help=f"Default: {DEFAULT_MEASURES[0]}.")
@click.option("--query", multiple=True, metavar="ID", help="The query to explain; repeatable.")
@flags.number("--worst", help="Explain the N lowest queries; with two runs, the N largest falls.")
@flags.number("--top", help="Rows to show for a query on the terminal. Default: 20.")
@flags.output
@flags.scoring
def command(
    qrels: str,
    runs: tuple[str, ...],
    measure: str,
    top: int | None,
    output: str | None,
    format: str | None,
    **options: Any,
) -> None:
    """Show a query's ranking, what each document adds to the measure, and what was missed.

    With two runs, show each document's rank before and after, largest changes first.
    """
    destination, options = console.Destination(output, format), flags.checked((measure,), options)
    if ("query" in options) == ("worst" in options) or len(runs) > 2:
        raise UsageError("Give one run or two, and either --query ID or --worst N.")

    from rankeval.reports.explanation_text import render
    from rankeval.tasks.explanation import explain

    destination.protect(qrels, *runs)
    with console.warnings_as_messages():
        table = explain(qrels, list(runs), measure, **options)
    destination.deliver(table, lambda: render(table, top or 20, console.width()))
