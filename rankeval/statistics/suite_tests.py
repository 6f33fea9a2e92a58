"""Tests runs on each collection of a suite, and on its averages with the queries paired within collections."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints
from rankeval.evaluation.averages import Averages
from rankeval.statistics import tests
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import COLUMNS, COUNTS, ESTIMATES, compare_pairs, pairs_of


def significance(averages: Averages, baselines: Sequence[int], method: Method) -> pd.DataFrame:
    """The family that is corrected for is all comparisons in one column of one measure, as in `compare`."""
    names = np.array(averages.runs, object)
    runs, against = pairs_of(len(names), baselines)
    tables = []
    for measure in (each.name for each in averages.measures if each.aggregate == "mean"):
        for column, shares in averages.shares(measure).items():
            found = _on_collections(averages, measure, shares, runs, against, method)
            found["p_adjusted"] = tests.corrected(found["p"], method)
            labels = {"run": names[runs], "collection": column, "baseline": names[against], "measure": measure}
            tables.append(pd.DataFrame(labels | found))
    return pd.concat(tables, ignore_index=True)[["run", "collection", *COLUMNS[1:]]]


def _on_collections(
    averages: Averages, measure: str, shares: dict[str, float], runs: Ints, against: Ints, method: Method
) -> dict[str, np.ndarray]:
    """A run that lacks one of the collections is not tested, and costs the others no query."""
    matrices = [averages.matrix(name, measure) for name in shares]
    is_complete = np.logical_and.reduce([~np.isnan(matrix).all(axis=1) for matrix in matrices])
    is_tested = is_complete[runs] & is_complete[against]
    found: dict[str, np.ndarray] = {name: np.zeros(len(runs), np.int64) for name in COUNTS}
    found |= {name: np.full(len(runs), np.nan) for name in ESTIMATES}
    if is_tested.any():
        row = is_complete.cumsum() - 1
        values = np.hstack(matrices)[is_complete]
        pairs = row[runs[is_tested]], row[against[is_tested]]
        for name, column in compare_pairs(values, *pairs, method, *_design(averages, shares)).items():
            found[name][is_tested] = column
    return found


def _design(averages: Averages, shares: dict[str, float]) -> tuple[Floats | None, Ints | None]:
    """Each query's weight and stratum, such that a collection has its share however many queries it has."""
    sets = [averages.collections[name].scores.queries for name in shares]
    if len(sets) == 1:
        return sets[0].weights, None
    own = [np.ones(len(queries)) if queries.weights is None else queries.weights for queries in sets]
    weights = np.concatenate([share * each / each.sum() for share, each in zip(shares.values(), own)])
    return weights, np.arange(len(sets)).repeat(list(map(len, sets)))
