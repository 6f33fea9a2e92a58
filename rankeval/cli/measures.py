import click

from rankeval.cli import console, flags


@click.command("measures", short_help="List what can be computed, and how it is defined.")
@click.argument("name", required=False)
@flags.plugins
def command(name: str | None) -> None:
    """List the measures, or define the one that NAME refers to, in any tool's spelling."""
    from rankeval.measures import catalog
    from rankeval.measures.names import measures_named

    width = min(console.width() or 100, 100)
    if name is None:
        console.show(catalog.overview(width))
    else:
        console.show("\n".join(catalog.describe(measure, width) for measure in measures_named(name)))
