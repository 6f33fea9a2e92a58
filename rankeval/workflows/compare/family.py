"""The comparisons that are corrected together: each pair of runs, on each group of queries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rankeval.arrays.segments import Floats, Ints
from rankeval.evaluation.queries import Grouping, QuerySet
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import Columns, compare_pairs


@dataclass(frozen=True)
class Family:
    """Its rows are in order of group, and then of pair. `values` are always a matrix of runs by queries."""

    runs: Ints
    against: Ints
    queries: QuerySet
    groupings: Sequence[Grouping]

    @property
    def groups(self) -> int:
        return sum(len(grouping.names) for grouping in self.groupings)

    def __len__(self) -> int:
        return len(self.runs) * self.groups

    @property
    def run_of_row(self) -> Ints:
        return np.tile(self.runs, self.groups)

    @property
    def baseline_of_row(self) -> Ints:
        return np.tile(self.against, self.groups)

    def labels(self, names: Sequence[str]) -> Columns:
        """The columns run and baseline. With groups, by and group too."""
        texts = np.array(names, object)
        labels = {"run": texts[self.run_of_row]}
        if self.queries.by:
            groups = np.array([(each.by, name) for each in self.groupings for name in each.names], object)
            labels |= dict(zip(("by", "group"), groups.repeat(len(self.runs), axis=0).T))
        return labels | {"baseline": texts[self.baseline_of_row]}

    def test(self, values: Floats, method: Method) -> Columns:
        weights = self.queries.weights
        parts = [
            compare_pairs(values[:, each], self.runs, self.against, method, None if weights is None else weights[each])
            for grouping in self.groupings
            for each in grouping.members()
        ]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def means(self, values: Floats) -> tuple[Floats, Floats]:
        """For each row, the run's and the baseline's own mean in its group."""
        means = np.hstack([self.queries.summarise(values, "mean", grouping) for grouping in self.groupings]).T
        return means[:, self.runs].ravel(), means[:, self.against].ravel()
