"""A saved report, opened as the thing that wrote it."""

from typing import Any

from rankeval.io.sources import source_of
from rankeval.options.types import PathLike
from rankeval.reports.report import Report
from rankeval.saved import reports as saved
from rankeval.workflows.output import described
from rankeval.workflows.result import result_from
from rankeval.workflows.suite.result import suite_from


def read_report(path: PathLike) -> Any:
    """Open a Parquet or JSON report that any release of rankeval has written.

    Scores come back as a `Result`, and a suite as a `Suite`. Any other table is a DataFrame
    with `attrs["provenance"]`.

    Args:
        path: A file or URL.

    Example:
        >>> import rankeval
        >>> rankeval.evaluate("data/sample/qrels.txt", "data/sample/runs", "AP").write("scores.json")
        >>> rankeval.read_report("scores.json").summary.shape
        (6, 4)
    """
    table, facts = saved.read_saved(source_of(path, "report"))
    if facts.table.startswith("suite"):
        return suite_from(table, facts)
    if facts.table.startswith(("summary", "per_query")):
        return result_from(table, facts)
    return described(Report(table, facts))
