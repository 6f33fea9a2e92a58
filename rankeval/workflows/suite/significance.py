"""Tests runs on each collection of a suite, and on its averages with the queries paired within collections."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import UsageError, some
from rankeval.evaluation.averages import Averages
from rankeval.evaluation.provenance import ComparisonInfo
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import COLUMNS, COUNTS, ESTIMATES, compare_pairs, pairs_of
from rankeval.statistics.tests import corrected

PAIRED_WITHIN = "An average is tested likewise, with the queries paired within its collections."
NO_WILCOXON = "Averages of collections are not tested, since this test has no form for them."


@dataclass(frozen=True)
class Tests:
    """The method, and the columns of the table as JSON can hold them."""

    comparison: ComparisonInfo
    significance: dict[str, list[Any]]


def as_facts(averages: Averages, baselines: list[str], method: Method) -> Tests:
    """The method and the whole table of tests, as provenance holds them."""
    not_means = [measure.name for measure in averages.measures if measure.aggregate != "mean"]
    if len(not_means) == len(averages.measures):
        raise UsageError(f"Only means of per-query values can be tested, which leaves out {some(not_means)}.")
    runs, against = pairs_of(len(averages.runs), list(map(averages.runs.index, baselines)))
    method = method.for_family(len(runs))
    table = _significance(averages, runs, against, method)
    tested = table[table["p"].notna()]
    families = tested.groupby(["measure", "collection"]).size()
    on_one = table["queries"][table["collection"].isin(averages.collections) & (table["queries"] > 0)]
    span = (int(on_one.min()), int(on_one.max())) if len(on_one) else (0, 0)
    description = method.in_words(max(families, default=0), span, "within each measure and collection")
    if families.nunique() > 1:
        description += " Where a run has no score, there are fewer."
    if len(averages.collections) > 1:
        description += f" {NO_WILCOXON if method.test == 'wilcoxon' else PAIRED_WITHIN}"
    comparison = ComparisonInfo(
        **method.facts(),
        baselines=baselines,
        description=description,
        intervals=method.interval_in_words(),
        not_tested=not_means,
    )
    columns = table.astype(object).where(table.notna(), None).to_dict("list")
    return Tests(comparison, columns)


def from_facts(columns: dict[str, list[Any]]) -> pd.DataFrame:
    decimals = [name for name in columns if name in (*ESTIMATES, "p_adjusted")]
    return pd.DataFrame(columns).astype(dict.fromkeys(decimals, float))


def with_p_values(summary: pd.DataFrame, tests: pd.DataFrame, baselines: Sequence[str]) -> pd.DataFrame:
    """A column for each measure and baseline, for the formats that hold one table."""
    rows = pd.MultiIndex.from_frame(summary[["run", "collection"]])
    between_baselines = tests[tests["run"].isin(baselines)].rename(columns={"run": "baseline", "baseline": "run"})
    both_ways = pd.concat([tests, between_baselines])
    columns = {
        f"{measure} p_adjusted vs {baseline}": pairs.set_index(["run", "collection"])["p_adjusted"].reindex(rows).array
        for (measure, baseline), pairs in both_ways.groupby(["measure", "baseline"], sort=False)
    }
    return pd.concat([summary, pd.DataFrame(columns)], axis=1)


def _significance(averages: Averages, runs: Ints, against: Ints, method: Method) -> pd.DataFrame:
    """The family that is corrected for is all comparisons in one column of one measure, as in `compare`."""
    names = np.array(averages.runs, object)
    tables = []
    for measure in (each.name for each in averages.measures if each.aggregate == "mean"):
        for column, shares in averages.shares(measure).items():
            if method.test == "wilcoxon" and len(shares) > 1:
                continue
            found = _on_collections(averages, measure, shares, runs, against, method)
            found["p_adjusted"] = corrected(found["p"], method)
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
