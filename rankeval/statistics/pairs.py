"""Compares rows of a matrix of runs by queries two by two, on the queries that both have a value for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.errors import UsageError
from rankeval.progress import stage
from rankeval.statistics import tests
from rankeval.statistics.method import TEST_NAMES, Method
from rankeval.statistics.resampling import CELLS_IN_CACHE, arrangements_for
from rankeval.statistics.sample import ROUNDING, Design, Sample, jump_of, least_error, reach

COLUMNS = (
    *("run", "baseline", "measure", "queries", "mean", "baseline_mean", "delta", "ci_low", "ci_high"),
    *("effect_size", "p", "p_adjusted", "wins", "ties", "losses"),
)
BETTER, WORSE, NOT_SIGNIFICANT = "better", "worse", "not significant"
# A one-sided test errs when the sample lacks the largest losses. This factor for them was chosen by simulation.
UNSEEN_JUMP = 1.4
CELLS_HELD = 20_000_000
COUNTS = ("queries", "wins", "ties", "losses")
ESTIMATES = (
    *("mean", "baseline_mean", "delta", "ci_low", "ci_high", "effect_size", "p", "detectable"),
    # Only `concluded` needs these.
    *("direction", "error", "freedom", "jump", "effective_queries", "seeds_error"),
)

type Columns = dict[str, np.ndarray]


def pairs_of(count: int, baselines: Sequence[int] = ()) -> tuple[Ints, Ints]:
    """The runs, and what each is compared against: every baseline, or else every earlier run.

    Two baselines are compared once, the later against the earlier.
    """
    if not len(baselines):
        against, runs = np.triu_indices(count, 1)
        return runs, against
    others = [np.delete(np.arange(count), baselines[: number + 1]) for number in range(len(baselines))]
    return np.concatenate(others), np.repeat(baselines, list(map(len, others)))


def untested(pairs: int) -> Columns:
    """What `compare_pairs` gives for pairs that have no query in common."""
    counts: Columns = {name: np.zeros(pairs, np.int64) for name in COUNTS}
    return counts | {name: np.full(pairs, np.nan) for name in ESTIMATES}


def compare_pairs(
    values: Floats,
    runs: Ints,
    against: Ints,
    method: Method,
    weights: Floats | None = None,
    strata: Ints | None = None,
    seed_means: Floats | None = None,
) -> Columns:
    """The `COUNTS` and `ESTIMATES` of each row in `runs` against the row beside it in `against`. p is not corrected.

    NaN means that a run has no value for a query. `weights` and `strata` have an entry for each query.
    Strata are numbered from 0, and each has the share in the mean that its queries' weights add up to.
    If rows are averages over seeds, `seed_means` has each seed's own mean: runs by seeds, filled up with NaN.
    """
    if seed_means is not None and method.test != "t":
        raise UsageError(f"The {TEST_NAMES[method.test]} cannot allow for the variance between seeds. Use --test t.")
    columns = untested(len(runs))
    with stage("Testing", len(runs)) as advance:
        for pairs, shared, means, design, test in _batches(values, runs, against, method, weights, strata):
            run, baseline = runs[pairs], against[pairs]
            seeds = None if seed_means is None else (seed_means[run], seed_means[baseline])
            found = {"mean": means[run], "baseline_mean": means[baseline], "delta": means[run] - means[baseline]}
            found |= _statistics(shared[run], shared[baseline], found["delta"], design, test, method, seeds)
            for name, column in found.items():
                columns[name][pairs] = column
            advance(len(pairs))
    return columns


def concluded(found: Columns, method: Method, lower_is_better: bool, margin: Floats | None = None) -> Columns:
    """The columns that users see, from what `compare_pairs` found for one whole family. A `margin` is per pair."""
    p_adjusted = tests.corrected(found["p"], method)
    columns = found | {"p_adjusted": p_adjusted}
    columns = {name: columns[name] for name in (*COLUMNS[3:], "detectable")}
    columns["verdict"] = verdicts(found["direction"], p_adjusted, method.alpha, lower_is_better)
    return columns if margin is None else columns | against_margin(found, method, lower_is_better, margin)


def verdicts(direction: Floats, p_adjusted: Floats, alpha: float, lower_is_better: bool) -> np.ndarray:
    """How the run stands to its baseline, or None without a test. `direction` is positive if it is higher."""
    is_better = direction < 0 if lower_is_better else direction > 0
    return _first_that_holds(
        {None: np.isnan(p_adjusted), NOT_SIGNIFICANT: p_adjusted >= alpha, BETTER: is_better}, WORSE
    )


def against_margin(found: Columns, method: Method, lower_is_better: bool, margin: Floats) -> Columns:
    """Two one-sided t-tests, whatever the method's test. A pair whose margin is NaN gets none."""
    from scipy.special import stdtr

    gain = -found["delta"] if lower_is_better else found["delta"]

    def error_at(distance: Floats) -> Floats:
        least = least_error(np.maximum(distance, margin), UNSEEN_JUMP * found["jump"], found["effective_queries"])
        return np.maximum(found["error"], least).clip(ROUNDING)

    def adjusted_p(distance: Floats) -> Floats:
        return tests.corrected(stdtr(found["freedom"], -distance / error_at(distance)), replace(method, test="t"))

    p_lower = adjusted_p(gain + margin)
    p_upper = adjusted_p(margin - gain)
    conditions = {
        None: np.isnan(p_lower),
        "equivalent": (p_lower < method.alpha) & (p_upper < method.alpha),
        "non_inferior": p_lower < method.alpha,
        "inferior": adjusted_p(-gain - margin) < method.alpha,
    }
    # No number of queries makes up for too few seeds, or finds a difference of 0.
    can_be_found = (found["seeds_error"] == 0) & (margin > 0)
    effect_size = np.where(can_be_found, margin / (error_at(margin) * np.sqrt(found["queries"])), np.nan)
    return {
        "p_lower": p_lower,
        "p_upper": p_upper,
        "margin_verdict": _first_that_holds(conditions, "inconclusive"),
        "queries_needed": tests.queries_needed(effect_size, method.alpha),
    }


def _first_that_holds(conditions: dict[str | None, Mask], otherwise: str) -> np.ndarray:
    place = np.select(list(conditions.values()), range(len(conditions)), len(conditions))
    return np.array([*conditions, otherwise], object)[place]


def _batches(
    values: Floats, runs: Ints, against: Ints, method: Method, weights: Floats | None, strata: Ints | None
) -> Iterator[tuple[Ints, Floats, Floats, Design, tests.Test]]:
    """Pairs that can be tested at once, with the runs' values and means on their queries, the design, and the test."""
    _require_sound(method, Design.of(np.ones(values.shape[1], bool), weights, strata))
    has_value = ~np.isnan(values)
    if method.test == "tukey":
        has_value = np.broadcast_to(has_value.all(axis=0), values.shape)
    for alike in _on_the_same_queries(has_value, runs, against):
        design = Design.of(has_value[runs[alike[0]]] & has_value[against[alike[0]]], weights, strata)
        if len(design):
            shared = values.take(design.places, axis=1)
            test = tests.TESTS.get(method.test) or tests.tukey(shared, design, method)
            means = design.mean(shared)
            size = _pairs_at_once(len(design), method)
            for pairs in np.split(alike, range(size, len(alike), size)):
                yield pairs, shared, means, design, test


def mean_intervals(values: Floats, confidence: float, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """Student's interval for the mean of each row, widened where most values are at one end. It needs two values."""
    has_value = ~np.isnan(values)
    rows = np.arange(len(values))
    low = np.full(len(values), np.nan)
    high = low.copy()
    for alike in _on_the_same_queries(has_value, rows, rows):
        design = Design.of(has_value[alike[0]], weights)
        if design.has_spread:
            rows_alike = values[np.ix_(alike, design.places)]
            low[alike] = -_upper_end(-rows_alike, design, confidence)
            high[alike] = _upper_end(rows_alike, design, confidence)
    return low, high


def _upper_end(values: Floats, design: Design, confidence: float) -> Floats:
    lowest = values.min(axis=1)
    rises = Sample(values - lowest[:, None], design)
    quantile = rises.quantile((1 + confidence) / 2)
    by_jumps = reach(rises.mean, jump_of(rises.values, design, values), design.effective_queries, quantile)
    return lowest + np.maximum(rises.mean + quantile * rises.error, by_jumps)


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
    return max(1, CELLS_HELD // max(method.first_resamples, queries * arrangements_for(queries)))


def _statistics(
    run: Floats,
    baseline: Floats,
    delta: Floats,
    design: Design,
    test: tests.Test,
    method: Method,
    seeds: tuple[Floats, Floats] | None,
) -> dict[str, Any]:
    differences = run - baseline
    wins = (differences > ROUNDING).sum(axis=1)
    losses = (differences < -ROUNDING).sum(axis=1)
    found: dict[str, Any] = {
        "queries": len(design),
        "wins": wins,
        "ties": len(design) - wins - losses,
        "losses": losses,
    }
    if not design.has_spread:
        return found
    sample = Sample(differences, design)
    upper_level = (1 + method.confidence) / 2
    queries_error = sample.error
    jump = jump_of(differences, design, run, baseline)
    by_jumps = partial(reach, jump=jump, queries=design.effective_queries, quantile=sample.quantile(upper_level))
    if seeds is not None:
        sample.allow_for_seeds(*seeds)
    with np.errstate(divide="ignore", invalid="ignore"):
        tested = {"direction": np.sign(delta), "quantile": sample.quantile(upper_level)} | test(sample, method)
        deviation = sample.deviation()
        effect_size = np.where(deviation > ROUNDING, delta / deviation, np.nan)
        half_width = np.where(sample.error > ROUNDING, tested["quantile"] * sample.error, 0)
    half_width[np.isinf(half_width)] = np.nan
    low, high = delta - half_width, delta + half_width
    is_same = wins + losses == 0
    return found | {
        # No end is moved across 0, so that the interval agrees with p.
        "ci_low": np.where(low > ROUNDING, low, np.minimum(low, -by_jumps(-delta))),
        "ci_high": np.where(high < -ROUNDING, high, np.maximum(high, by_jumps(delta))),
        "effect_size": np.where(is_same, 0, effect_size),
        "p": np.where(is_same, 1, tested["p"]),
        "detectable": tests.detectable(sample, method),
        "direction": tested["direction"],
        "error": sample.error,
        "freedom": sample.freedom,
        "jump": jump,
        "effective_queries": design.effective_queries,
        "seeds_error": sample.error - queries_error,
    }
