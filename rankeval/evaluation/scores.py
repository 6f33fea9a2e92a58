"""The values of many runs, and the tables that show them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from rankeval.arrays.ids import TEXT, Ids, IdSet, take
from rankeval.arrays.segments import Floats
from rankeval.errors import Problem
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.queries import ALL, Grouping, QuerySet
from rankeval.measures.column import Column
from rankeval.measures.registry import ANY_NUMBER, measure_of

PANDAS_TEXT = pd.StringDtype(na_value=np.nan)
# What a plain per-query table needs to give its means and verdicts again.
ROW_MARKS = ("missing", "set_aside", "weighted_by")
PROBLEM_COLUMNS = ("run", "severity", "code", "line", "query_id", "count", "message")


@dataclass(frozen=True)
class MeasureInfo:
    """What a saved report knows of a column. Two columns with one `definition` are the same thing."""

    name: str
    definition: str
    aggregate: str
    lower_is_better: bool

    @classmethod
    def of(cls, column: Column) -> MeasureInfo:
        return cls(column.label, column.meaning, column.measure.aggregate, column.measure.lower_is_better)

    @property
    def is_coverage(self) -> bool:
        """Whether it says how much of a run is judged, and not how good the run is."""
        known = measure_of(self.definition)
        return known is not None and known.is_coverage

    @property
    def bounds(self) -> tuple[float, float]:
        known = measure_of(self.definition)
        return ANY_NUMBER if known is None else known.bounds


@dataclass(repr=False, eq=False)
class Scores:
    """`reported` holds the problems of all inputs. `counts_no_relevant` is set under `no_relevant="skip"`."""

    measures: list[MeasureInfo]
    queries: QuerySet
    runs: list[ScoredRun]
    reported: list[Problem]
    counts_no_relevant: bool

    # These two tables are the user's to change. Reports are made from fresh ones.
    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each run; with `by`, one for each run and group."""
        return self.summary_table()

    @cached_property
    def per_query(self) -> pd.DataFrame:
        """One row for each run and query."""
        return self.per_query_table(["set_aside"])

    def summary_table(self) -> pd.DataFrame:
        if not self.queries.by:
            return self.overall
        tables = [self._summary(grouping) for grouping in self.queries.groupings]
        run = np.concatenate([np.arange(len(self.runs)).repeat(len(each.names)) for each in self.queries.groupings])
        return pd.concat(tables).iloc[run.argsort(kind="stable")].reset_index(drop=True)

    @property
    def overall(self) -> pd.DataFrame:
        """One row for each run, over all queries."""
        return self._summary(self.queries.whole)

    def per_query_table(self, marks: Sequence[str] = ()) -> pd.DataFrame:
        """It ends in those of the `marks` that apply to some row."""
        run, query = self._stacked("listed").nonzero()
        parts = [each.values if each.listed.all() else each.values[:, each.listed] for each in self.runs]
        values = np.concatenate([np.empty((len(self.measures), 0)), *parts], axis=1)
        columns = {"run": take(pa.array([each.name for each in self.runs], TEXT), run)}
        columns |= {
            name: take(column, query) for name, column in ({"query_id": self.queries.ids} | self.queries.info).items()
        }
        labels = {name: column.to_pandas().values for name, column in columns.items()}
        marked: dict[str, Any] = {}
        if "missing" in marks and (missing := self._stacked("missing")[run, query]).any():
            marked["missing"] = missing
        if "set_aside" in marks and self.queries.set_aside.any():
            marked["set_aside"] = self.queries.set_aside[query]
        if "weighted_by" in marks and self.queries.weighted_by:
            marked["weighted_by"] = self.queries.weighted_by
        return pd.DataFrame(labels | self._by_measure(values) | marked, copy=False)

    def long(self, per_query: bool = False) -> pd.DataFrame:
        """A table with one value in each row. That of the summary has "all" for its query."""
        wide = self.per_query_table(ROW_MARKS) if per_query else self.summary_table()
        names = [measure.name for measure in self.measures]
        labels = wide.iloc[:, : wide.columns.get_loc(names[0])]
        table = labels.take(np.arange(len(wide)).repeat(len(names))).reset_index(drop=True)
        table = table if per_query else table.assign(query_id=ALL)
        table = table.assign(measure=names * len(wide), value=wide[names].to_numpy(np.float64).ravel())
        marks = [name for name in ROW_MARKS if per_query and name in wide]
        return table.assign(**{name: wide[name].to_numpy().repeat(len(names)) for name in marks})

    def matrix(self, measure: int) -> Floats:
        """Runs by queries, with NaN where a query is not in a run's mean."""
        values = np.array([run.values[measure] for run in self.runs]).reshape(len(self.runs), len(self.queries))
        return np.where(self.counted, values, np.nan)

    @cached_property
    def counted(self) -> np.ndarray:
        """Runs by queries: whether the query is in the run's means."""
        return self._stacked("listed") & ~self.queries.set_aside

    def counts(self, grouping: Grouping) -> dict[str, np.ndarray]:
        """Runs by groups, for each count of queries in the summary."""
        set_aside = self.queries.set_aside
        marks = {"queries": self.counted, "missing": self._stacked("missing") & ~set_aside}
        if self.counts_no_relevant:
            returned = np.zeros(self.counted.shape, np.int64)
            returned[:, set_aside] = np.reshape([run.returned for run in self.runs], (len(self.runs), set_aside.sum()))
            marks |= {"no_relevant": np.broadcast_to(set_aside, returned.shape), "no_relevant_returned": returned}
        return {name: self.queries.total(marked, grouping) for name, marked in marks.items()}

    def runs_on(self, queries: QuerySet) -> list[ScoredRun]:
        """The runs over another set of queries. One that was not evaluated here is missing, and not listed."""
        place = IdSet(Ids(self.queries.ids)).find(Ids(queries.ids))

        def moved(values: np.ndarray, absent: Any) -> np.ndarray:
            return np.where(place >= 0, values[..., place], absent)

        def returned(run: ScoredRun) -> np.ndarray:
            counts = np.zeros(len(self.queries), np.int64)
            counts[self.queries.set_aside] = run.returned
            return moved(counts, 0)[queries.set_aside]

        return [
            replace(
                run,
                values=moved(run.values, np.nan),
                listed=moved(run.listed, False),
                missing=moved(run.missing, True),
                returned=returned(run),
            )
            for run in self.runs
        ]

    def _stacked(self, mask: str) -> np.ndarray:
        return np.array([getattr(run, mask) for run in self.runs], bool).reshape(len(self.runs), len(self.queries))

    def _summary(self, grouping: Grouping) -> pd.DataFrame:
        labels = {"run": [run.name for run in self.runs for _ in grouping.names]}
        if grouping is not self.queries.whole:
            labels |= {"by": [grouping.by] * len(labels["run"]), "group": grouping.names * len(self.runs)}
        means = []
        nulls = {}
        for place, measure in enumerate(self.measures):
            values = self.matrix(place)
            means.append(self.queries.summarise(values, measure.aggregate, grouping).ravel())
            if np.count_nonzero(is_null := np.isnan(values) & self.counted):
                nulls[f"{measure.name} null"] = self.queries.total(is_null, grouping)
        counts = {name: count.ravel() for name, count in (self.counts(grouping) | nulls).items()}
        return _frame(labels, self._by_measure(means) | counts)

    def _by_measure(self, values: Any) -> dict[str, Any]:
        return {
            measure.name: row.astype(np.int64) if measure.aggregate == "sum" and not (row % 1).any() else row
            for measure, row in zip(self.measures, values)
        }


def _frame(labels: dict[str, list[str]], numbers: dict[str, np.ndarray]) -> pd.DataFrame:
    """`pd.DataFrame` would work out the columns' types, which takes a tenth of a small call."""
    texts = [pd.arrays.ArrowStringArray(pa.array(column, TEXT), dtype=PANDAS_TEXT) for column in labels.values()]
    columns = [*texts, *(column[None] for column in numbers.values())]
    blocks = [(column, np.array([place])) for place, column in enumerate(columns)]
    return create_dataframe_from_blocks(blocks, pd.RangeIndex(len(texts[0])), _header(*labels, *numbers).view())


@lru_cache
def _header(*names: str) -> pd.Index:
    return pd.Index(names)


def problem_table(problems: list[Problem]) -> pd.DataFrame:
    columns = {
        name: pa.array([getattr(each, name) for each in problems], pa.int64() if name in ("line", "count") else TEXT)
        for name in PROBLEM_COLUMNS
    }
    return pa.table(columns).to_pandas(use_threads=False).astype({"line": "Int64"})
