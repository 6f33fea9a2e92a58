"""The tables on runs: whether another set of judgments leads to the reference's conclusions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.ids import Ids, IdSet
from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo
from rankeval.parallel.threads import Threads
from rankeval.progress import tracked
from rankeval.statistics.agreement import correlations, ranks_of
from rankeval.statistics.estimates import TOO_FEW, mean_of_rows, prediction_powered
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import BETTER, NOT_SIGNIFICANT, WORSE, compare_pairs, concluded, mean_intervals, pairs_of
from rankeval.workflows.judgments.label_tables import as_whole, why_null

DECISIONS = ("both", "opposite", "reference_only", "other_only", "neither")
SIGNS = {BETTER: 1, NOT_SIGNIFICANT: 0, WORSE: -1}
RANKS = ("reference_rank", "other_rank")


def _places_in(known: QuerySet, asked: QuerySet) -> Ints:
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

    def shared_with(self, other: ScoredSet) -> tuple[Ints, Ints]:
        """The queries that count in both sets, by their numbers in this set and in the other."""
        theirs = _places_in(other.queries, self.queries)
        ours = ((theirs >= 0) & ~self.queries.set_aside & ~other.queries.set_aside[theirs]).nonzero()[0]
        return ours, theirs[ours]


@dataclass(frozen=True)
class ScoredSets:
    """The same `runs` under the reference, which is first, and under the other sets.

    For a set that judges other pairs than the reference, `tau_on_shared_pairs` is what the labels alone would give.
    """

    sets: list[ScoredSet]
    runs: list[str]
    measures: list[MeasureInfo]
    tau_on_shared_pairs: dict[str, float]


def system_tables(scored: ScoredSets, method: Method, threads: Threads) -> dict[str, pd.DataFrame]:
    """The tables `systems` and `runs`. Each set is held against the reference on the queries that both have."""
    reference, *others = scored.sets
    names = scored.runs
    # Most sets share the same queries with the reference, which then has to be tested only once.
    of_reference: dict[tuple[int, bytes], _Standing] = {}

    def compared(other: ScoredSet) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
        our_queries, their_queries = reference.shared_with(other)
        for place, measure in enumerate(scored.measures):
            if (key := (place, our_queries.tobytes())) not in of_reference:
                of_reference[key] = _Standing.of(reference, place, our_queries, measure, method)
            ours = of_reference[key]
            theirs = _Standing.of(other, place, their_queries, measure, method)
            labels = {"qrels": other.name, "measure": measure.name}
            scores = ours.columns("reference") | theirs.columns("other")
            row = labels | {"queries": len(our_queries)} | _conclusions(ours, theirs, names)
            yield row, pd.DataFrame(labels | {"run": names} | scores)

    of_others = threads.each(lambda other: list(compared(other)), others)
    systems, runs = zip(*chain.from_iterable(tracked(of_others, "Testing under each set", len(others))))
    return {
        "systems": _with_reasons(pd.DataFrame(systems), len(names)),
        "runs": _whole(pd.concat(runs, ignore_index=True), RANKS),
    }


def tau_between(reference: ScoredSet, other: ScoredSet) -> float:
    """By the first measure."""
    ours, theirs = reference.shared_with(other)
    ranks = np.array([ranks_of(reference.means(0, ours), False), ranks_of(other.means(0, theirs), False)])
    return correlations(*ranks[:, ~np.isnan(ranks).any(axis=0)])["tau"]


@dataclass(frozen=True)
class _Standing:
    """The runs under one set and measure.

    `verdict` has, for each pair of runs, the sign of a significant difference, 0 if there is none, or NaN for no test.
    """

    score: Floats
    rank: Floats
    verdict: Floats

    @classmethod
    def of(cls, one: ScoredSet, place: int, queries: Ints, measure: MeasureInfo, method: Method) -> _Standing:
        score = one.means(place, queries)
        found = compare_pairs(one.values[place][:, queries], *pairs_of(len(score)), method)
        verdict = concluded(found, method, measure.lower_is_better)["verdict"]
        sign = np.select([verdict == each for each in SIGNS], list(SIGNS.values()), np.nan)
        return cls(score, ranks_of(score, measure.lower_is_better), sign)

    def columns(self, prefix: str) -> dict[str, Floats]:
        return {f"{prefix}_score": self.score, f"{prefix}_rank": self.rank}


def _conclusions(reference: _Standing, other: _Standing, names: list[str]) -> dict[str, Any]:
    ranked = np.flatnonzero(~np.isnan(reference.rank + other.rank))
    ours = reference.rank[ranked]
    theirs = other.rank[ranked]

    def best(first: Floats, then: Floats) -> str | None:
        """Of runs that tie for the best, the one that the other set prefers."""
        return names[ranked[np.lexsort((then, first))[0]]] if len(ranked) else None

    best_runs = {"reference_best": best(ours, theirs), "other_best": best(theirs, ours)}
    return correlations(ours, theirs) | _decisions(reference.verdict, other.verdict) | best_runs


def _decisions(ours: Floats, theirs: Floats) -> dict[str, float]:
    is_tested = ~np.isnan(ours + theirs)
    if not is_tested.any():
        return dict.fromkeys(DECISIONS, np.nan)
    by_us = ours[is_tested] != 0
    by_them = theirs[is_tested] != 0
    product = (ours * theirs)[is_tested]
    kinds = (product > 0, product < 0, by_us & ~by_them, by_them & ~by_us, ~by_us & ~by_them)
    return {name: int(kind.sum()) for name, kind in zip(DECISIONS, kinds)}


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


def can_estimate(reference: QuerySet, other: QuerySet) -> bool:
    """Whether the reference judges some of the other set's queries, but not all."""
    is_shared = _places_in(reference, other) >= 0
    return bool(is_shared.any() and not is_shared.all())


def estimates_table(scored: ScoredSets, confidence: float) -> pd.DataFrame | None:
    reference, *others = scored.sets
    tables = [
        pd.DataFrame(
            {"qrels": other.name, "measure": measure.name, "run": scored.runs}
            | _estimates(reference, other, place, confidence)
        )
        for other in others
        if can_estimate(reference.queries, other.queries)
        for place, measure in enumerate(scored.measures)
    ]
    return pd.concat(tables, ignore_index=True) if tables else None


def _estimates(reference: ScoredSet, other: ScoredSet, measure: int, confidence: float) -> dict[str, Any]:
    place = _places_in(reference.queries, other.queries)
    is_shared = place >= 0
    true = np.where(reference.queries.set_aside, np.nan, reference.values[measure])[:, place[is_shared]]
    predicted = np.where(other.queries.set_aside, np.nan, other.values[measure])
    found = prediction_powered(true, predicted[:, is_shared], predicted[:, ~is_shared], confidence)

    # The correction would then be of other queries than those that it corrects.
    is_biased = (np.isnan(true) != np.isnan(predicted[:, is_shared])).any(axis=1)
    lacks_further = other.is_missing[:, ~is_shared].all(axis=1)
    for name in ("estimate", "ci_low", "ci_high"):
        found[name][is_biased | lacks_further] = np.nan
    low, high = mean_intervals(true, confidence)
    reasons = {
        "Some query has a value under only one of the sets.": is_biased,
        "The run has none of the queries that only the other set judges.": lacks_further,
        TOO_FEW: np.isnan(found["ci_low"]) & ~is_biased & ~lacks_further,
    }
    return found | {
        "reference_mean": mean_of_rows(true),
        "reference_ci_low": low,
        "reference_ci_high": high,
        "other_mean": mean_of_rows(predicted),
        "why_null": why_null(reasons),
    }
