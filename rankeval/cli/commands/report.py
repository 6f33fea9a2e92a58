from typing import Any

import rankeval
from rankeval.cli import console, flags
from rankeval.options.campaign import ReportOptions


@flags.command("report", "Make a campaign's workbook or web page.")
@flags.qrels_and_runs
@flags.measures
@flags.of(ReportOptions)
def command(qrels: str, runs: tuple[str, ...], **options: Any) -> int:
    """Write the leaderboard, significance, queries, coverage and problems of a campaign.

    -o names a workbook (.xlsx) or a web page (.html); any other format holds the leaderboard. The first
    measure orders it. A RUN may be a saved per-query report. A bad run is listed among the problems, and
    the status is then 2.
    """
    destination = console.Destination(options)
    if "figures" in options or "per_team" in options:
        options |= destination.style
    with console.watching(options) as watcher:
        campaign = rankeval.report(qrels, list(runs), **options)
    destination.show(campaign)
    return watcher.exit_status
