from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.comparing import CompareOptions


@flags.command("compare", "Test differences, make paper tables, or gate a change.")
@click.argument("inputs", metavar="QRELS RUN...", nargs=-1, required=True)
@click.option("--scores", is_flag=True, help="The files hold per-query scores, and there are no QRELS.")
@flags.measures
@flags.of(CompareOptions)
def command(inputs: tuple[str, ...], scores: bool = False, **options: Any) -> int:
    """Compare runs query by query. Delta is the run minus the baseline.

    A per-query report from rankeval eval -q can stand in for its runs. The formats latex and
    markdown give a table for a paper. With --max-drop, the status is 1 for a regression, and
    markdown gives a comment for a pull request.
    """
    if not scores and len(inputs) < 2:
        raise click.UsageError("Give the qrels and then the runs, or --scores and files of per-query scores.")
    given: dict[str, Any] = {"scores": list(inputs)} if scores else {"qrels": inputs[0], "runs": list(inputs[1:])}
    destination = console.Destination(options)
    with console.watching(options) as watcher:
        table = rankeval.compare(**given, **options)
    destination.show(table)
    if destination.format != "table":
        method = table.attrs["provenance"]["comparison"]
        console.say(
            " ".join(method[key] for key in ("description", "intervals", "margin_test", "unjudged") if key in method)
        )
    return int(table["regressed"].any()) if "max_drop" in options else watcher.exit_status
