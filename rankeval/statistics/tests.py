"""Paired tests and corrections. A test takes a sample with a row of per-query differences for each pair of runs."""

from collections.abc import Callable

import numpy as np

from rankeval.arrays.segments import Floats
from rankeval.statistics import resampling
from rankeval.statistics.method import Method
from rankeval.statistics.resampling import ROUNDING
from rankeval.statistics.sample import Design, Sample

POWER = 0.8

# It gives the column p, and ci_low and ci_high if it has an interval of its own.
Test = Callable[[Sample, Method], dict[str, Floats]]


def t_quantile(queries: int | Floats, probability: float) -> Floats:
    from scipy.special import stdtrit

    return stdtrit(queries - 1, probability)


def detectable(sample: Sample, method: Method) -> Floats:
    """The smallest true change that a t-test on these queries would find four times in five."""
    return sample.quantile(1 - method.alpha / 2) + sample.quantile(POWER)


def t_test(sample: Sample, method: Method) -> dict[str, Floats]:
    from scipy.special import stdtr

    return {"p": 2 * stdtr(sample.freedom, -np.abs(sample.mean / sample.error))}


def wilcoxon(sample: Sample, method: Method) -> dict[str, Floats]:
    """scipy picks its method for a whole array, so pairs with ties or zeros go apart from the others."""
    from scipy import stats

    sizes = np.sort(np.abs(sample.values), axis=1)
    has_ties = (np.diff(sizes, axis=1, prepend=0) == 0).any(axis=1)
    p = np.ones(len(sizes))
    for kind in (has_ties & (sizes[:, -1] > 0), ~has_ties):
        if kind.any():
            p[kind] = stats.wilcoxon(sample.values[kind], axis=1).pvalue
    return {"p": p}


def permutation(sample: Sample, method: Method) -> dict[str, Floats]:
    return {"p": resampling.permutation(sample, method)}


def bootstrap(sample: Sample, method: Method) -> dict[str, Floats]:
    return dict(zip(("p", "ci_low", "ci_high"), resampling.bootstrap(sample, method)))


def tukey(values: Floats, design: Design, method: Method) -> Test:
    """A test against the range of the runs' means when each query's values are shuffled among them."""
    ranges = resampling.shuffled_ranges(values * design.shares, method)
    tolerance = ROUNDING * np.abs(values).max()

    def test(sample: Sample, method: Method) -> dict[str, Floats]:
        as_extreme = len(ranges) - ranges.searchsorted(np.abs(sample.mean) - tolerance)
        return {"p": (as_extreme + 1) / (len(ranges) + 1)}

    return test


TESTS: dict[str, Test] = {"t": t_test, "permutation": permutation, "bootstrap": bootstrap, "wilcoxon": wilcoxon}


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
    elif method.correction == "bh" and len(places):
        from scipy.stats import false_discovery_control

        adjusted[places] = false_discovery_control(ascending)
    return np.minimum(adjusted, 1)
