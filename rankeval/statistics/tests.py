"""Paired tests and corrections. A test takes a sample with a row of per-query differences for each pair of runs."""

from collections.abc import Callable

import numpy as np

from rankeval.arrays.segments import Floats
from rankeval.statistics import resampling
from rankeval.statistics.method import Method
from rankeval.statistics.sample import ROUNDING, Design, Sample

POWER = 0.8
ENUMERATED_CHANGES = 13

# It gives p. It may also give its own `quantile` for the interval, and a `direction` if that is not the mean's.
Test = Callable[[Sample, Method], dict[str, Floats]]


def detectable(sample: Sample, method: Method) -> Floats:
    """The smallest true change that a t-test on these queries would find four times in five."""
    return sample.quantile(1 - method.alpha / 2) * sample.error + sample.quantile(POWER) * sample.error


def queries_needed(effect_size: Floats, alpha: float) -> Floats:
    """The fewest queries on which a t-test finds an effect of this size four times in five. Found by bisection."""
    from scipy.special import nctdtr, ndtri, stdtrit

    too_few = np.ones(len(effect_size))
    enough = np.ceil(2 * ((ndtri(POWER) - ndtri(alpha / 2)) / effect_size) ** 2) + 100
    enough[enough > 2**52] = np.nan
    while len(rows := np.flatnonzero(enough - too_few > 1)):
        queries = (too_few[rows] + enough[rows]) // 2
        critical = stdtrit(queries - 1, alpha / 2)
        shift = effect_size[rows] * np.sqrt(queries)
        # scipy gives NaN for a probability that is too close to 0 or to 1.
        power = np.nan_to_num(nctdtr(queries - 1, -shift, critical), nan=1)
        power += np.nan_to_num(nctdtr(queries - 1, shift, critical), nan=0)
        enough[rows] = np.where(power >= POWER, queries, enough[rows])
        too_few[rows] = np.where(power >= POWER, too_few[rows], queries)
    return enough


def t_test(sample: Sample, method: Method) -> dict[str, Floats]:
    from scipy.special import stdtr

    return {"p": 2 * stdtr(sample.freedom, -np.abs(sample.mean / sample.error))}


def wilcoxon(sample: Sample, method: Method) -> dict[str, Floats]:
    from scipy import stats

    # 0.3 - 0.2 and 0.2 - 0.1 must share a rank, so scipy is given each difference's level instead of its size.
    differences = np.take_along_axis(sample.values, np.abs(sample.values).argsort(axis=1), axis=1)
    sizes = np.abs(differences)
    is_larger = np.diff(sizes, axis=1, prepend=0) > ROUNDING * np.maximum(sizes[:, -1:], 1)
    levels = is_larger.cumsum(axis=1) * np.sign(differences)
    changed = np.count_nonzero(levels, axis=1)
    ranks = np.sign(levels) * (stats.rankdata(np.abs(levels), axis=1) - (levels.shape[1] - changed)[:, None])
    # scipy counts zeros when it picks its method, and would approximate even for four changes.
    is_few = changed <= ENUMERATED_CHANGES
    p = np.empty(len(sizes))
    p[is_few] = resampling.with_every_flip(ranks[is_few, -ENUMERATED_CHANGES:])
    # It also picks one method for a whole array, so pairs with ties or zeros go apart from the others.
    has_ties = ~is_larger.all(axis=1)
    for kind in (has_ties & ~is_few, ~has_ties & ~is_few):
        if kind.any():
            p[kind] = stats.wilcoxon(levels[kind], axis=1).pvalue
    return {"p": p, "direction": np.sign(ranks.sum(axis=1))}


def tukey(values: Floats, design: Design, method: Method) -> Test:
    """A test against the range of the runs' means when each query's values are shuffled among them."""
    ranges = resampling.shuffled_ranges(values * design.shares, method)
    tolerance = ROUNDING * np.abs(values).max()

    def test(sample: Sample, method: Method) -> dict[str, Floats]:
        as_extreme = len(ranges) - ranges.searchsorted(np.abs(sample.mean) - tolerance)
        return {"p": (as_extreme + 1) / (len(ranges) + 1)}

    return test


TESTS: dict[str, Test] = {
    "t": t_test,
    "permutation": resampling.permutation,
    "bootstrap": resampling.bootstrap,
    "wilcoxon": wilcoxon,
}


def corrected(p: Floats, method: Method) -> Floats:
    """The adjusted p of one family of comparisons. Those without a p-value are no part of it."""
    p = np.asarray(p, np.float64)
    places = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    ascending = p[places]
    adjusted = p.copy()
    if method.test == "tukey":
        adjusted *= method.largest_factor
    elif method.correction == "bonferroni":
        adjusted[places] = ascending * len(places)
    elif method.correction == "holm":
        adjusted[places] = np.maximum.accumulate(ascending * np.arange(len(places), 0, -1))
    elif method.correction == "bh":
        scaled = ascending * (len(places) / np.arange(1, len(places) + 1))
        adjusted[places] = np.minimum.accumulate(scaled[::-1])[::-1]
    return np.minimum(adjusted, 1)
