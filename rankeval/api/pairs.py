"""The table of a comparison, with its method."""

import os
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from rankeval.errors import UsageError, quoted, some
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import Scores
from rankeval.options.comparing import MethodOptions
from rankeval.options.declaration import with_defaults
from rankeval.readers.sources import label_of
from rankeval.reports import files
from rankeval.reports.report import Report
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import comparison_table


def comparison_report(
    scores: Scores, provenance: Provenance, inputs: Sequence[str], baseline: Any, options: Any
) -> Report:
    method = Method(**with_defaults(MethodOptions, options))
    place = None if baseline is None else place_of(baseline, scores)
    table = comparison_table(scores, place, method)
    tested = table.groupby("measure")["p"].count().max()
    facts = asdict(method) | {
        "baseline": None if place is None else scores.runs[place].name,
        "description": method.in_words(int(tested), (table["queries"].min(), table["queries"].max())),
        "intervals": method.interval_in_words(),
        "not_tested": [measure.name for measure in scores.measures if measure.aggregate != "mean"],
        "means": scores.overall.set_index("run")[table["measure"].unique()].to_dict(),
    }
    return Report(table, provenance | {"table": "comparison", "comparison": facts}, inputs)


def place_of(run: Any, scores: Scores) -> int:
    """A run is known by its name, or by the path that it came from."""
    names = [each.name for each in scores.runs]
    given = os.fspath(run)
    if given in names:
        return names.index(given)
    places = [place for place, each in enumerate(scores.runs) if files.identity(each.file) == files.identity(given)]
    if len(places) != 1:
        raise UsageError(f"The baseline {quoted(label_of(given))} is not one of the runs: {some(names, limit=10)}.")
    return places[0]
