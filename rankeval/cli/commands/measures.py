import click

import rankeval
from rankeval.cli import console, flags


@flags.command("measures", "List what can be computed, and how it is defined.")
@click.argument("name", required=False)
@flags.plugins
def command(name: str | None = None) -> None:
    """List the measures, or define the one that NAME refers to, in any tool's spelling."""
    console.show(rankeval.describe_measures(name, min(console.width() or 100, 100)))
