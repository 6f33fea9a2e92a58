from typing import Any

import click

from rankeval.cli import console, flags
from rankeval.errors import UsageError


@click.command("compare", short_help="Test differences, make paper tables, or gate a change.")
@flags.qrels_and_runs
@flags.measures
@click.option("--baseline", metavar="NAME", help="Compare each run with this one, by name or path. Default: all pairs.")
@click.option("--max-drop", metavar="AMOUNT", help="Fail if a measure falls further than this, such as 0.01 or 2%.")
@flags.testing
@flags.output
@flags.checking
@flags.scoring
@flags.cluster
def command(
    qrels: str,
    runs: tuple[str, ...],
    measures: tuple[str, ...],
    baseline: str | None,
    output: str | None,
    format: str | None,
    **options: Any,
) -> int:
    """Compare runs query by query. Delta is the run minus the baseline.

    A per-query Parquet report from rankeval eval -q can stand in for its runs. The formats latex
    and markdown give a table for a paper. With --max-drop, the status is 1 for a regression.
    """
    destination, options = console.Destination(output, format), flags.checked(measures, options)
    if "max_drop" in options and baseline is None:
        raise UsageError("--max-drop needs to know which run is the baseline: name it with --baseline.")

    from rankeval.reports import comparison_text
    from rankeval.tasks.comparison import scores_to_compare, split_method

    destination.protect(qrels, *runs)
    method, options = split_method(options)
    with console.progress_bar() as progress:
        options |= {"errors": "collect", "progress": progress}
        result = scores_to_compare(qrels, list(runs), measures or None, baseline, options)
    status = console.say_problems(result.found)
    if result.check:
        console.say(str(result.check))
    if status and ("max_drop" in method or len(result.runs) < 2):
        return status

    table = result.compare(baseline, **method)
    notes = "".join(map(console.wrapped, comparison_text.notes(table)))
    destination.deliver(table, lambda: comparison_text.render(table, console.width()) + notes)
    if not destination.path and destination.format != "table":
        console.say(notes.rstrip())
    if "max_drop" not in method:
        return status
    console.say("".join(console.wrapped(line, hanging="  ") for line in comparison_text.verdicts(table)).rstrip())
    return int(table["regressed"].any())
