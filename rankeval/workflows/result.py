"""What an evaluation returns, and a saved report opened as the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rankeval.errors import UsageError
from rankeval.evaluation.provenance import Provenance, QueryDetails
from rankeval.evaluation.queries import Grouping
from rankeval.evaluation.scores import ROW_MARKS, Scores
from rankeval.options.comparing import MethodOptions
from rankeval.options.output import FileOptions, OutputFormat
from rankeval.options.types import PathLike
from rankeval.reports.report import Report
from rankeval.saved import reports as saved
from rankeval.workflows.output import described, write_report
from rankeval.workflows.reported import Reported
from rankeval.workflows.signatures import public


@dataclass(repr=False, eq=False)
class Result(Scores, Reported):
    """The scores of some runs. `summary`, `per_query` and `problems` are plain DataFrames.

    `setting` is the provenance that does not depend on the runs, and `inputs` the files that were read.
    """

    setting: Provenance
    inputs: Sequence[str]

    def __repr__(self) -> str:
        return repr(self.summary)

    @cached_property
    def facts(self) -> Provenance:  # type: ignore[override]
        return self.setting.with_scores(self)

    def as_report(self, per_query: bool = False, long: bool = False) -> Report:
        table = self.long(per_query) if long else self.per_query_table(ROW_MARKS) if per_query else self.summary_table()
        facts = self.facts.for_table(("per_query" if per_query else "summary") + ("_long" if long else ""))
        if per_query:
            facts = replace(facts, per_query=QueryDetails.of(self))
        elif long:
            facts = facts.for_table(facts.table, counts=self.summary_table().loc[:, "queries":].to_dict("list"))
        return Report(table, facts, self.inputs)

    def table(self, *, per_query: bool = False, long: bool = False) -> pd.DataFrame:
        """The table that `write` would write, for `rankeval.write` or `rankeval.render`."""
        return described(self.as_report(per_query, long))

    @public
    def write(
        self,
        path: PathLike,
        *,
        per_query: bool = False,
        long: bool = False,
        format: OutputFormat | None = None,
        **options: Unpack[FileOptions],
    ) -> None:
        """Write the summary, or the per-query table.

        Args:
            path: A file or URL.
            per_query: Write a row for each run and query.
            long: Write the columns run, query_id, measure and value.
            format: By default, that of the path's extension.

        Example:
            >>> import rankeval
            >>> rankeval.evaluate("data/sample/qrels.txt", "data/sample/runs").write("scores.parquet", per_query=True)
        """
        write_report(self.as_report(per_query, long), path, format, options)

    @public
    def compare(self, baseline: Any = None, **options: Unpack[MethodOptions]) -> pd.DataFrame:
        """Test the runs' differences, as `rankeval.compare` does.

        Args:
            baseline: The name or path of the run to compare the others with. Without it, all pairs are compared.

        Example:
            >>> import rankeval
            >>> len(rankeval.evaluate("data/sample/qrels.txt", "data/sample/runs", "AP").compare("bm25.txt"))
            5
        """
        from rankeval.workflows.compare.table import comparison_report

        return described(comparison_report(self, self.facts, self.inputs, baseline, options))


class _SavedSummary(Result):
    """A report that holds means, and no query's values."""

    def __init__(self, table: pd.DataFrame, facts: Provenance) -> None:
        self.measures = saved.measures_from(facts)
        self.reported = list(facts.problems)
        self.inputs = ()
        self._table = saved.summary_from(table, facts)
        self.facts = facts

    def summary_table(self) -> pd.DataFrame:
        return self._table.copy()

    def __getattr__(self, name: str) -> Any:
        if name in ("runs", "queries"):
            raise UsageError("This report holds only the summary. Write it with -q to keep each query's values.")
        raise AttributeError(name)


class _SavedScores(Result):
    def counts(self, grouping: Grouping) -> dict[str, np.ndarray]:
        """Format 1 does not say which queries are missing, so totals are taken as the report states them."""
        stated = {run.name: run.counts or {} for run in self.setting.runs}
        counts = super().counts(grouping)
        if grouping is self.queries.whole and self.setting.format_version == 1:
            counts["missing"] = np.array([[stated[run.name]["missing"]] for run in self.runs])
        return counts


def result_from(table: pd.DataFrame, facts: Provenance, inputs: Sequence[str] = ()) -> Result:
    """A saved table of scores. What the report states stands, and is not worked out again."""
    if facts.table.startswith("summary"):
        return _SavedSummary(table, facts)
    scores = saved.scores_from(table, facts)
    setting = replace(facts, per_query=None)
    result = _SavedScores(
        scores.measures, scores.queries, scores.runs, scores.reported, scores.counts_no_relevant, setting, inputs
    )
    result.facts = setting
    return result
