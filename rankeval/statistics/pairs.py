"""Compares rows of a matrix of runs by queries two by two, on the queries that both have a value for."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.errors import UsageError
from rankeval.statistics import tests
from rankeval.statistics.method import Method
from rankeval.statistics.resampling import CELLS_AT_ONCE, RESAMPLES_AT_ONCE, ROUNDING, arrangements_for
from rankeval.statistics.sample import Design, Sample

COLUMNS = (
    *("run", "baseline", "measure", "queries", "mean", "baseline_mean", "delta", "ci_low", "ci_high"),
    *("effect_size", "p", "p_adjusted", "wins", "ties", "losses"),
)
CELLS_IN_CACHE = 100_000
ARRANGED_CELLS = 15_000_000
COUNTS = ("queries", "wins", "ties", "losses")
ESTIMATES = ("mean", "baseline_mean", "delta", "ci_low", "ci_high", "effect_size", "p", "detectable")


def pairs_of(count: int, baselines: Sequence[int] = ()) -> tuple[Ints, Ints]:
    """The runs, and what each is compared against: every baseline, or else every earlier run.

    Two baselines are compared once, the later against the earlier.
    """
    if not len(baselines):
        against, runs = np.triu_indices(count, 1)
        return runs, against
    others = [np.delete(np.arange(count), baselines[: number + 1]) for number in range(len(baselines))]
    return np.concatenate(others), np.repeat(baselines, list(map(len, others)))


def compare_pairs(
    values: Floats, runs: Ints, against: Ints, method: Method, weights: Floats | None = None, strata: Ints | None = None
) -> dict[str, np.ndarray]:
    """The `COUNTS` and `ESTIMATES` of each row in `runs` against the row beside it in `against`. p is not corrected.

    NaN means that a run has no value for a query. `weights` and `strata` have an entry for each query.
    Strata are numbered from 0, and each has the share in the mean that its queries' weights add up to.
    """
    columns: dict[str, np.ndarray] = {name: np.zeros(len(runs), np.int64) for name in COUNTS}
    columns |= {name: np.full(len(runs), np.nan) for name in ESTIMATES}
    for pairs, shared, design, test in _batches(values, runs, against, method, weights, strata):
        for name, found in _statistics(shared[runs[pairs]], shared[against[pairs]], design, test, method).items():
            columns[name][pairs] = found
    return columns


def deltas_and_p(values: Floats, runs: Ints, against: Ints, method: Method) -> tuple[Floats, Floats]:
    """Only these two of `compare_pairs`, for those who count decisions. Both are NaN where there is no test."""
    delta = np.full(len(runs), np.nan)
    p = delta.copy()
    for pairs, shared, design, test in _batches(values, runs, against, method):
        if design.has_spread:
            with np.errstate(divide="ignore", invalid="ignore"):
                sample = Sample(shared[runs[pairs]] - shared[against[pairs]], design)
                p[pairs] = np.where((np.abs(sample.values) > ROUNDING).any(axis=1), test(sample, method)["p"], 1)
            delta[pairs] = sample.mean
    return delta, p


def _batches(
    values: Floats, runs: Ints, against: Ints, method: Method, weights: Floats | None = None, strata: Ints | None = None
) -> Iterator[tuple[Ints, Floats, Design, tests.Test]]:
    """Pairs that can be tested at once, with the values of their queries, those queries' design, and the test."""
    _require_sound(method, Design.of(np.ones(values.shape[1], bool), weights, strata))
    has_value = ~np.isnan(values)
    if method.test == "tukey":
        has_value = np.broadcast_to(has_value.all(axis=0), values.shape)
    for alike in _on_the_same_queries(has_value, runs, against):
        design = Design.of(has_value[runs[alike[0]]] & has_value[against[alike[0]]], weights, strata)
        if len(design):
            shared = values.take(design.places, axis=1)
            test = tests.TESTS.get(method.test) or tests.tukey(shared, design, method)
            size = _pairs_at_once(len(design), method)
            for pairs in np.split(alike, range(size, len(alike), size)):
                yield pairs, shared, design, test


def mean_intervals(values: Floats, confidence: float, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The ends of Student's interval for the mean of each row. A row with fewer than two values has none."""
    has_value = ~np.isnan(values)
    rows = np.arange(len(values))
    low = np.full(len(values), np.nan)
    high = low.copy()
    for alike in _on_the_same_queries(has_value, rows, rows):
        design = Design.of(has_value[alike[0]], weights)
        if design.has_spread:
            sample = Sample(values[np.ix_(alike, design.places)], design)
            low[alike] = sample.mean - sample.margin(confidence)
            high[alike] = sample.mean + sample.margin(confidence)
    return low, high


def _require_sound(method: Method, design: Design) -> None:
    if len(design) and any(np.ptp(design.weights[stratum]) > 0 for stratum in design.strata):
        method.require_weighted_form()
    if len(design.strata) > 1 and method.test == "wilcoxon":
        raise UsageError("The Wilcoxon signed-rank test cannot test an average of collections. Choose another --test.")


def _on_the_same_queries(has_value: Mask, runs: Ints, against: Ints) -> Iterator[Ints]:
    """The pairs that can be tested together. Usually that is all of them."""
    kind = pd.factorize(np.array([np.packbits(row).tobytes() for row in has_value], object))[0]
    kinds = np.minimum(kind[runs], kind[against]) * len(has_value) + np.maximum(kind[runs], kind[against])
    order = np.argsort(kinds, kind="stable")
    return (alike for alike in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1) if len(alike))


def _pairs_at_once(queries: int, method: Method) -> int:
    """Pairs share their random draws, so those tests take as many as memory allows."""
    if method.test not in ("permutation", "bootstrap"):
        return max(1, CELLS_IN_CACHE // queries)
    resamples_held = method.first_resamples if method.test == "bootstrap" else 2 * RESAMPLES_AT_ONCE
    return max(1, min(CELLS_AT_ONCE // resamples_held, ARRANGED_CELLS // (queries * arrangements_for(queries))))


def _statistics(run: Floats, baseline: Floats, design: Design, test: tests.Test, method: Method) -> dict[str, Any]:
    differences = run - baseline
    wins = (differences > ROUNDING).sum(axis=1)
    losses = (differences < -ROUNDING).sum(axis=1)
    found: dict[str, Any] = {
        "queries": len(design),
        "wins": wins,
        "ties": len(design) - wins - losses,
        "losses": losses,
    }
    found |= {"mean": design.mean(run), "baseline_mean": design.mean(baseline)}
    found["delta"] = delta = found["mean"] - found["baseline_mean"]
    if not design.has_spread:
        return found
    with np.errstate(divide="ignore", invalid="ignore"):
        sample = Sample(differences, design)
        margin = sample.margin(method.confidence)
        found |= {"ci_low": delta - margin, "ci_high": delta + margin} | test(sample, method)
        deviation = sample.deviation()
        effect_size = np.where(deviation > ROUNDING, delta / deviation, np.nan)
    is_same = wins + losses == 0
    return found | {
        "effect_size": np.where(is_same, 0, effect_size),
        "p": np.where(is_same, 1, found["p"]),
        "detectable": tests.detectable(sample, method),
    }
