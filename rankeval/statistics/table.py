"""The table of a comparison: every measure, group of queries and pair of runs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints
from rankeval.evaluation.queries import Grouping, QuerySet
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import COLUMNS, compare_pairs
from rankeval.statistics.tests import corrected


@dataclass(frozen=True)
class Family:
    """The comparisons that are corrected together: each pair of runs, on each group of queries."""

    names: Sequence[str]
    runs: Ints
    against: Ints
    queries: QuerySet
    groupings: Sequence[Grouping]

    @property
    def groups(self) -> int:
        return sum(len(grouping.names) for grouping in self.groupings)

    def __len__(self) -> int:
        return len(self.runs) * self.groups

    def table(self, measure: str, values: Floats, method: Method) -> pd.DataFrame:
        """The `COLUMNS` and `detectable`, from a matrix of runs by queries. With groups, `by` and `group` too."""
        weights = self.queries.weights
        parts = [
            compare_pairs(values[:, each], self.runs, self.against, method, None if weights is None else weights[each])
            for grouping in self.groupings
            for each in _members(grouping)
        ]
        columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        columns["p_adjusted"] = corrected(columns["p"], method)
        names = np.array(self.names, object)
        labels = {"run": names[np.tile(self.runs, self.groups)]}
        if self.queries.by:
            groups = np.array([(each.by, name) for each in self.groupings for name in each.names], object)
            labels |= dict(zip(("by", "group"), groups.repeat(len(self.runs), axis=0).T))
        labels["baseline"] = names[np.tile(self.against, self.groups)]
        numbers = {name: columns[name] for name in (*COLUMNS[3:], "detectable")}
        return pd.DataFrame(labels | {"measure": measure} | numbers, copy=False)


def _members(grouping: Grouping) -> list[Ints]:
    sizes = np.bincount(grouping.group, minlength=len(grouping.names))
    return np.split(np.argsort(grouping.group, kind="stable"), sizes.cumsum()[:-1])
