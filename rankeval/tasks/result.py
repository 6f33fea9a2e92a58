"""What an evaluation returns, and a saved report opened as the same thing."""

import os
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from rankeval import provenance
from rankeval.check.findings import Check
from rankeval.errors import UsageError, quoted, some
from rankeval.provenance import Provenance
from rankeval.readers.sources import label_of, source_of
from rankeval.reports import files
from rankeval.reports.saved import read_saved
from rankeval.scores import Scores
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import comparison_table


@dataclass(repr=False, eq=False)
class Result(Scores):
    """`summary`, `per_query` and `problems` are plain DataFrames. `check` is set in comparison mode."""

    basis: Provenance
    inputs: list[str]
    check: Check | None = None
    reused: int = 0

    def __repr__(self) -> str:
        return repr(self.summary)

    @cached_property
    def provenance(self) -> Provenance:
        """Versions, conventions, and each input's name and digest."""
        return provenance.of_scores(self, self.basis)

    def table(self, *, per_query: bool = False, long: bool = False) -> pd.DataFrame:
        """The table that `write` would write, with its provenance in `attrs`."""
        table = self.long(per_query) if long else (self.per_query if per_query else self.summary).copy(deep=False)
        kind = ("per_query" if per_query else "summary") + ("_long" if long else "")
        return files.described(table, self.provenance | {"table": kind}, self.inputs)

    def write(self, path: Any, *, per_query: bool = False, long: bool = False, format: str | None = None) -> None:
        """Write the summary or the per-query table, in the format of the path's extension."""
        files.write(self.table(per_query=per_query, long=long), path, format)

    def compare(self, baseline: Any = None, **method: Any) -> pd.DataFrame:
        """Each run against the baseline, or all pairs without one.

        The keywords are test, correction, confidence, alpha, resamples, seed and max_drop.
        """
        chosen, place = Method(**method), None if baseline is None else self.place_of(baseline)
        table = comparison_table(self, place, chosen)
        tested = table.groupby("measure")["p"].count().max()
        facts = asdict(chosen) | {
            "baseline": None if place is None else self.runs[place].name,
            "description": chosen.in_words(int(tested), (table["queries"].min(), table["queries"].max())),
            "intervals": chosen.interval_in_words(),
            "not_tested": [measure.name for measure in self.measures if measure.aggregate != "mean"],
            "means": self.summary.set_index("run")[table["measure"].unique()].to_dict(),
        }
        return files.described(table, self.provenance | {"table": "comparison", "comparison": facts}, self.inputs)

    def place_of(self, run: Any) -> int:
        """A run is known by its name, or by the path that it came from."""
        names, given = [each.name for each in self.runs], os.fspath(run)
        if given in names:
            return names.index(given)
        places = [place for place, each in enumerate(self.runs) if files.identity(each.file) == files.identity(given)]
        if len(places) != 1:
            raise UsageError(f"The baseline {quoted(label_of(given))} is not one of the runs: {some(names, limit=10)}.")
        return places[0]


def result_from(table: pd.DataFrame, saved: Provenance, inputs: list[str]) -> Result:
    scores = provenance.scores_from(table, saved)
    check = Check([run.extras["check"] for run in scores.runs]) if saved.get("check") else None
    result = Result(
        scores.measures, scores.query_ids, scores.set_aside, scores.runs, scores.found, saved, inputs, check
    )
    result.__dict__["provenance"] = saved
    return result


def read_report(path: Any) -> Any:
    """Open a saved Parquet or JSON report.

    Scores come back as a `Result`. Any other table is a DataFrame with `attrs["provenance"]`.
    """
    table, saved = read_saved(source_of(path, "report"))
    if saved.get("table") in provenance.SCORE_TABLES:
        return result_from(table, saved, [])
    return files.described(table, saved, [])
