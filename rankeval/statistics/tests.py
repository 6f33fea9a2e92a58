"""Paired tests. Each takes a row of per-query differences for each pair of runs."""

from collections.abc import Callable, Iterator

import numpy as np

from rankeval.arrays.segments import Floats
from rankeval.statistics.method import Method

CELLS_AT_ONCE = 2_000_000
ROUNDING = 1e-12
POWER = 0.8

# p, and the interval if the test has one of its own.
Outcome = tuple[Floats, tuple[Floats, Floats] | None]


def standard_error(differences: Floats) -> Floats:
    return differences.std(axis=1, ddof=1) / np.sqrt(differences.shape[1])


def t_quantile(queries: int | Floats, probability: float) -> Floats:
    # scipy.stats calls these same functions, and takes four times as long to import.
    from scipy.special import stdtrit

    return stdtrit(queries - 1, probability)


def detectable(differences: Floats, method: Method) -> Floats:
    """The smallest true change that a t-test on these queries would find four times in five."""
    queries = differences.shape[1]
    return (t_quantile(queries, 1 - method.alpha / 2) + t_quantile(queries, POWER)) * standard_error(differences)


def t_test(differences: Floats, method: Method) -> Outcome:
    from scipy.special import stdtr

    return 2 * stdtr(differences.shape[1] - 1, -np.abs(differences.mean(axis=1) / standard_error(differences))), None


def wilcoxon(differences: Floats, method: Method) -> Outcome:
    """scipy picks its method for a whole array, so pairs with ties or zeros go apart from the others."""
    from scipy import stats

    sizes = np.sort(np.abs(differences), axis=1)
    has_ties, p = (np.diff(sizes, axis=1, prepend=0) == 0).any(axis=1), np.ones(len(differences))
    for kind in (has_ties & (sizes[:, -1] > 0), ~has_ties):
        if kind.any():
            p[kind] = stats.wilcoxon(differences[kind], axis=1).pvalue
    return p, None


def _batches(total: int, cells_each: int) -> Iterator[tuple[int, int]]:
    size = max(1, CELLS_AT_ONCE // cells_each)
    return ((start, min(size, total - start)) for start in range(0, total, size))


def permutation(differences: Floats, method: Method) -> Outcome:
    """Flips signs at random, or in every way if there are no more ways than resamples."""
    pairs, queries = differences.shape
    is_exact = queries < 63 and 2**queries <= method.resamples
    total, random = 2**queries if is_exact else method.resamples, np.random.default_rng(method.seed)
    observed = np.abs(differences.sum(axis=1)) - ROUNDING * np.abs(differences).sum(axis=1)
    as_extreme = np.zeros(pairs)
    for start, size in _batches(total, max(pairs, queries)):
        if is_exact:
            words = np.arange(start, start + size, dtype=np.uint64)[:, None]
        else:
            words = random.integers(2**64, size=(size, -(-queries // 64)), dtype=np.uint64)
        flips = np.unpackbits(words.astype("<u8").view(np.uint8), axis=1, count=queries, bitorder="little")
        as_extreme += np.count_nonzero(np.abs((1.0 - 2.0 * flips) @ differences.T) >= observed, axis=0)
    return as_extreme / total if is_exact else (as_extreme + 1) / (total + 1), None


def bootstrap(differences: Floats, method: Method) -> Outcome:
    """Resamples queries. The t statistic of the centred differences gives p; the mean, the interval."""
    pairs, queries = differences.shape
    mean, random = differences.mean(axis=1), np.random.default_rng(method.seed)
    centred = (differences - mean[:, None]).T
    observed = np.abs(mean) / differences.std(axis=1)
    shifts, as_extreme = np.empty((pairs, method.resamples)), np.zeros(pairs)
    for start, size in _batches(method.resamples, max(pairs, queries)):
        drawn = random.integers(queries, size=(size, queries)) + queries * np.arange(size)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=size * queries).reshape(size, queries) / queries
        shift = weights @ centred
        spread = np.sqrt(np.maximum(weights @ centred**2 - shift**2, 0))
        as_extreme += np.count_nonzero(np.abs(shift) >= observed * spread * (1 - 1e-9), axis=0)
        shifts[:, start : start + size] = shift.T
    low, high = np.quantile(shifts, [(1 - method.confidence) / 2, (1 + method.confidence) / 2], axis=1)
    return (as_extreme + 1) / (method.resamples + 1), (mean + low, mean + high)


def tukey(values: Floats, method: Method) -> Callable[[Floats, Method], Outcome]:
    """A test against the range of the runs' means when each query's values are shuffled among them."""
    random, by_query = np.random.default_rng(method.seed), values.T
    ranges = np.sort(
        np.concatenate(
            [
                np.ptp(random.permuted(np.broadcast_to(by_query, (size, *by_query.shape)), axis=2).mean(axis=1), axis=1)
                for _, size in _batches(method.resamples, values.size)
            ]
        )
    )

    def test(differences: Floats, method: Method) -> Outcome:
        observed = np.abs(differences.mean(axis=1)) - ROUNDING * np.abs(values).max()
        return (len(ranges) - ranges.searchsorted(observed) + 1) / (len(ranges) + 1), None

    return test


TESTS = {"t": t_test, "permutation": permutation, "bootstrap": bootstrap, "wilcoxon": wilcoxon}


def corrected(p: Floats, correction: str) -> Floats:
    """Comparisons without a p-value are no part of the family."""
    places = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    ascending, adjusted = p[places], p.copy()
    if correction == "bonferroni":
        adjusted[places] = ascending * len(places)
    elif correction == "holm":
        adjusted[places] = np.maximum.accumulate(ascending * np.arange(len(places), 0, -1))
    elif correction == "bh" and len(places):
        from scipy.stats import false_discovery_control

        adjusted[places] = false_discovery_control(ascending)
    return np.minimum(adjusted, 1)
