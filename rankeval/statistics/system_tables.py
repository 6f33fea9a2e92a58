"""The tables on runs: whether another set of judgments leads to the reference's conclusions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.ids import Ids, IdSet
from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo
from rankeval.statistics.label_tables import as_whole, why_null
from rankeval.statistics.method import Method
from rankeval.statistics.orders import correlations, ranks_of
from rankeval.statistics.pairs import compare_pairs, pairs_of
from rankeval.statistics.tests import corrected

DECISIONS = ("both", "opposite", "reference_only", "other_only", "neither")
RANKS = ("reference_rank", "other_rank")


def places_in(known: QuerySet, asked: QuerySet) -> Ints:
    """For each query that is `asked` for, its number among the `known` ones, or -1."""
    return IdSet(Ids(known.ids)).find(Ids(asked.ids))


@dataclass(frozen=True)
class ScoredSet:
    """`values` are measures by runs by this set's queries. `is_missing` is runs by queries."""

    name: str
    queries: QuerySet
    values: Floats
    is_missing: Mask

    def means(self, measure: int, queries: Ints) -> Floats:
        is_left_out = np.ones(len(self.queries), bool)
        is_left_out[queries] = False
        return replace(self.queries, set_aside=is_left_out).summarise(self.values[measure])[:, 0]

    def shared_with(self, other: "ScoredSet") -> tuple[Ints, Ints]:
        """The queries that count in both sets, by their numbers in this set and in the other."""
        theirs = places_in(other.queries, self.queries)
        ours = ((theirs >= 0) & ~self.queries.set_aside & ~other.queries.set_aside[theirs]).nonzero()[0]
        return ours, theirs[ours]


def system_tables(
    sets: list[ScoredSet], names: list[str], measures: list[MeasureInfo], method: Method
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The tables `systems` and `runs`. Each set is held against the reference on the queries that both have."""
    reference, *others = sets
    of_reference: dict[tuple[int, bytes], Floats] = {}  # Most sets share the same queries with it.
    systems = []
    runs = []
    for other in others:
        ours, theirs = reference.shared_with(other)
        for place, measure in enumerate(measures):
            key = {"qrels": other.name, "measure": measure.name}
            scores = _scores(reference.means(place, ours), other.means(place, theirs), measure)
            runs.append(pd.DataFrame(key | {"run": names} | scores))
            if (tested := (place, ours.tobytes())) not in of_reference:
                of_reference[tested] = _verdicts(reference.values[place][:, ours], method)
            decisions = _decisions(of_reference[tested], _verdicts(other.values[place][:, theirs], method))
            systems.append(key | {"queries": len(ours)} | _orders(scores, names, decisions))
    return _with_reasons(pd.DataFrame(systems), len(names)), _whole(pd.concat(runs, ignore_index=True), RANKS)


def _scores(ours: Floats, theirs: Floats, measure: MeasureInfo) -> dict[str, Floats]:
    return {
        "reference_score": ours,
        "reference_rank": ranks_of(ours, measure.lower_is_better),
        "other_score": theirs,
        "other_rank": ranks_of(theirs, measure.lower_is_better),
    }


def _orders(scores: dict[str, Floats], names: list[str], decisions: dict[str, float]) -> dict[str, Any]:
    """Of runs that tie for the best, the one that the other set prefers is named."""
    ranked = np.flatnonzero(~np.isnan(scores["reference_rank"] + scores["other_rank"]))
    ours = scores["reference_rank"][ranked]
    theirs = scores["other_rank"][ranked]

    def best(first: Floats, then: Floats) -> str | None:
        return names[ranked[np.lexsort((then, first))[0]]] if len(ranked) else None

    return (
        correlations(ours, theirs)
        | decisions
        | {"reference_best": best(ours, theirs), "other_best": best(theirs, ours)}
    )


def _verdicts(values: Floats, method: Method) -> Floats:
    """For each pair of runs: the sign of a significant difference, 0 if there is none, or NaN if it has no test."""
    tested = compare_pairs(values, *pairs_of(len(values)), method)
    p = corrected(tested["p"], method)
    return np.where(np.isnan(p), np.nan, np.sign(tested["delta"]) * (p < method.alpha))


def _decisions(ours: Floats, theirs: Floats) -> dict[str, float]:
    is_tested = ~np.isnan(ours + theirs)
    if not is_tested.any():
        return dict.fromkeys(DECISIONS, np.nan)
    by_us = ours[is_tested] != 0
    by_them = theirs[is_tested] != 0
    product = (ours * theirs)[is_tested]
    kinds = (product > 0, product < 0, by_us & ~by_them, by_them & ~by_us, ~by_us & ~by_them)
    return {name: kind.sum() for name, kind in zip(DECISIONS, kinds)}


def _with_reasons(systems: pd.DataFrame, runs: int) -> pd.DataFrame:
    has_queries = systems["queries"].to_numpy() > 0
    can_differ = has_queries & (runs > 1)
    reasons = {
        "No query counts in both sets.": ~has_queries,
        "An order or a test needs two runs or more.": has_queries & ~can_differ,
        "Under one of the sets all runs are tied.": can_differ & systems["tau"].isna().to_numpy(),
        "A test needs two queries or more.": can_differ & systems["both"].isna().to_numpy(),
    }
    return _whole(systems, DECISIONS).assign(why_null=why_null(reasons))


def _whole(table: pd.DataFrame, columns: tuple[str, ...]) -> pd.DataFrame:
    return table.assign(**{name: as_whole(table[name].to_numpy(float)) for name in columns})
