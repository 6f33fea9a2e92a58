"""The values of many runs, and the tables that show them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.errors import Problem, UsageError
from rankeval.ids import TEXT, take
from rankeval.measures.columns import Column
from rankeval.measures.registry import summarised
from rankeval.scoring import RunScores
from rankeval.segments import Floats, Mask

PROBLEM_COLUMNS = ("run", "severity", "code", "line", "query_id", "count", "message")


@dataclass(frozen=True)
class MeasureInfo:
    """What a saved report knows of a column. Two columns with one `definition` are the same thing."""

    name: str
    definition: str
    aggregate: str
    lower_is_better: bool

    @classmethod
    def of(cls, column: Column) -> "MeasureInfo":
        return cls(column.label, column.meaning, column.measure.aggregate, column.measure.lower_is_better)


@dataclass(repr=False, eq=False)
class Scores:
    """`query_ids` is in byte order, and `set_aside` marks those that stay out of the means."""

    measures: list[MeasureInfo]
    query_ids: pa.Array
    set_aside: Mask
    runs: list[RunScores]
    found: list[Problem]

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row per run."""
        means = np.array([self._means(run) for run in self.runs]).reshape(len(self.runs), len(self.measures))
        counts = self.runs[0].counts if self.runs else ("queries", "missing")
        return pd.DataFrame(
            {"run": [run.name for run in self.runs]}
            | self._by_measure(means.T)
            | {name: np.array([run.counts[name] for run in self.runs], np.int64) for name in counts},
            copy=False,
        )

    @cached_property
    def per_query(self) -> pd.DataFrame:
        """One row per run and query."""
        values = np.concatenate([np.empty((len(self.measures), 0)), *map(self._values, self.runs)], axis=1)
        run = np.arange(len(self.runs)).repeat([len(run.listed) for run in self.runs])
        query = np.concatenate([run[:0], *(run.listed for run in self.runs)])
        names = pa.array([run.name for run in self.runs], TEXT)
        ids = {"run": take(names, run).to_pandas().values, "query_id": take(self.query_ids, query).to_pandas().values}
        return pd.DataFrame(ids | self._by_measure(values), copy=False)

    @cached_property
    def problems(self) -> pd.DataFrame:
        """Errors, warnings and notes, one row for each input and kind."""
        return problem_table(self.found)

    def long(self, per_query: bool = False) -> pd.DataFrame:
        """A table with one value in each row. That of the summary has "all" for its query."""
        wide = self.per_query if per_query else self.summary.assign(query_id="all")
        names = [measure.name for measure in self.measures]
        table = wide[["run", "query_id"]].take(np.arange(len(wide)).repeat(len(names))).reset_index(drop=True)
        return table.assign(measure=names * len(wide), value=wide[names].to_numpy(np.float64).ravel())

    def matrix(self, measure: int) -> Floats:
        """Runs by queries, with NaN where a query is not in a run's mean."""
        values = np.full((len(self.runs), len(self.query_ids)), np.nan)
        for row, run in zip(values, self.runs):
            row[run.listed] = self._values(run)[measure]
        values[:, self.set_aside] = np.nan
        return values

    def _values(self, run: RunScores) -> Floats:
        if run.values is None:
            raise UsageError("This report holds only the summary. Write it with -q to keep each query's values.")
        return run.values

    def _means(self, run: RunScores) -> Any:
        if run.values is None:
            return run.extras["summary"]
        counted = run.values[:, ~self.set_aside[run.listed]] if self.set_aside.any() else run.values
        return [summarised(values, measure.aggregate) for values, measure in zip(counted, self.measures)]

    def _by_measure(self, values: Floats) -> dict[str, Any]:
        return {
            measure.name: row.astype(np.int64) if measure.aggregate == "sum" and not (row % 1).any() else row
            for measure, row in zip(self.measures, values)
        }


def problem_table(problems: list[Problem]) -> pd.DataFrame:
    table = pa.table(
        {
            name: pa.array(
                [getattr(each, name) for each in problems], pa.int64() if name in ("line", "count") else TEXT
            )
            for name in PROBLEM_COLUMNS
        }
    )
    return table.to_pandas(use_threads=False).astype({"line": "Int64"})
