from typing import Any

import click

from rankeval.cli import console, flags
from rankeval.options import report_format


@click.command("report", short_help="Make a campaign's workbook or web page.")
@flags.qrels_and_runs
@click.option("-o", "--output", required=True, metavar="PATH", help="A workbook (.xlsx) or a web page (.html).")
@flags.measures
@click.option("--title", metavar="TEXT", help="The page's heading.")
@click.option("--baseline", metavar="NAME", help="The run that changes are plotted against. Default: the middle one.")
@click.option("--teams", metavar="FILE", help="A run's name and its team on each line.")
@flags.number("--pool-depth", help="The depth at which unique relevant documents are counted. Default: 100.")
@flags.testing
@flags.checking
@flags.scoring
@flags.cluster
def command(qrels: str, runs: tuple[str, ...], measures: tuple[str, ...], output: str, **options: Any) -> int:
    """Write the leaderboard, significance, queries, coverage and problems of a campaign.

    The first measure orders the leaderboard. A bad run is listed among the problems, and the
    status is then 2.
    """
    report_format(output)
    options = flags.checked(measures, options)

    from rankeval.reports.files import require_writable
    from rankeval.reports.terminal import render
    from rankeval.tasks.campaign import report

    require_writable(output, [qrels, *runs])
    with console.progress_bar() as progress:
        campaign = report(
            qrels, list(runs), measures or None, output=output, errors="collect", progress=progress, **options
        )
    status = console.say_problems(campaign.result.found)
    if campaign.result.check:
        console.say(str(campaign.result.check))
    console.show(render(campaign.leaderboard.loc[:, :"tied_with_best"], console.width()))
    return status
