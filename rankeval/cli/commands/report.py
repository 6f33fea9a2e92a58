from typing import Any

import click

import rankeval
from rankeval.cli import console, flags
from rankeval.options.campaign import ReportOptions


@flags.command("report", "Make a campaign's workbook or web page.")
@click.argument("inputs", metavar="QRELS RUN...", nargs=-1, required=True)
@click.option("--scores", is_flag=True, help="The files hold per-query scores, and there are no QRELS.")
@flags.measures
@flags.of(ReportOptions)
def command(inputs: tuple[str, ...], scores: bool = False, **options: Any) -> int:
    """Write the leaderboard, significance, queries, coverage and problems of a campaign.

    -o names a workbook (.xlsx) or a web page (.html). Any other format holds the leaderboard, or the
    sheet of --table. The first measure orders the runs. A RUN may be a saved per-query report. A bad run
    is listed among the problems, and the status is then 2.
    """
    if not scores and len(inputs) < 2:
        raise click.UsageError("Give the qrels and then the runs, or --scores and files of per-query scores.")
    given: dict[str, Any] = {"scores": list(inputs)} if scores else {"qrels": inputs[0], "runs": list(inputs[1:])}
    destination = console.Destination(options)
    if "figures" in options or "per_team" in options:
        options |= destination.style
    with console.watching(options) as watcher:
        campaign = rankeval.report(**given, **options)
    destination.show(campaign)
    return watcher.exit_status
