from typing import Any

import rankeval
from rankeval.cli import console, flags
from rankeval.options.comparing import CompareOptions


@flags.command("compare", "Test differences, make paper tables, or gate a change.")
@flags.qrels_and_runs
@flags.measures
@flags.of(CompareOptions)
def command(qrels: str, runs: tuple[str, ...], **options: Any) -> int:
    """Compare runs query by query. Delta is the run minus the baseline.

    A per-query Parquet report from rankeval eval -q can stand in for its runs. The formats latex
    and markdown give a table for a paper. With --max-drop, the status is 1 for a regression.
    """
    destination = console.Destination(options)
    with console.watching(options) as watcher:
        table = rankeval.compare(qrels, list(runs), **options)
    destination.show(table)
    if destination.format != "table":
        console.say(table.attrs["provenance"]["comparison"]["description"])
    return int(table["regressed"].any()) if "max_drop" in options else watcher.exit_status
