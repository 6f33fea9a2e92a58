"""The random tests. Each takes a sample with a row of per-query differences for each pair of runs.

With many queries, drawing the random numbers would take nearly all the time. So each draw is then applied
to several random rearrangements of the data. Every resample still has exactly the distribution that it should.
"""

from collections.abc import Callable, Iterator

import numpy as np

from rankeval.arrays.segments import Floats, Ints
from rankeval.statistics.method import Method
from rankeval.statistics.sample import ROUNDING, Sample

CELLS_AT_ONCE = 2_000_000
RESAMPLES_AT_ONCE = 1_000
MANY_QUERIES = 2_000
ARRANGEMENTS = 25
# With this many resamples as extreme as the data, p is known to a tenth of itself.
ENOUGH_EXTREME = 100

# Given some rows and a number of resamples, it says for each row and resample whether that is as extreme as the data.
Resampler = Callable[[Ints, int], np.ndarray]


def arrangements_for(queries: int) -> int:
    return ARRANGEMENTS if queries > MANY_QUERIES else 1


def _batches(total: int, size: int) -> Iterator[int]:
    return (min(size, total - start) for start in range(0, total, size))


def _p_values(resample: Resampler, sample: Sample, method: Method) -> Floats:
    """Every pair gets the first resamples. Only those whose p is still too small to be known get more."""
    pairs, queries = sample.values.shape
    size = min(RESAMPLES_AT_ONCE, max(1, CELLS_AT_ONCE // queries)) * arrangements_for(queries)
    extreme = np.zeros(pairs)
    drawn = np.zeros(pairs)
    rows = np.arange(pairs)
    for more in _batches(method.most_resamples, method.first_resamples):
        for count in _batches(more, size):
            extreme[rows] += np.count_nonzero(resample(rows, count), axis=1)
        drawn[rows] += more
        rows = rows[extreme[rows] < ENOUGH_EXTREME]
        if not len(rows):
            break
    return (extreme + 1) / (drawn + 1)


def _sums(arranged: Floats, rows: Ints, draws: Floats, count: int) -> Floats:
    """From rows x arrangements x queries, and draws x queries, to rows x resamples."""
    chosen = arranged if len(rows) == len(arranged) else arranged[rows]
    return (chosen.reshape(-1, chosen.shape[2]) @ draws.T).reshape(len(rows), -1)[:, :count]


def _signs(words: np.ndarray, queries: int) -> Floats:
    bits = np.unpackbits(words.astype("<u8").view(np.uint8), axis=1, count=queries, bitorder="little")
    return (1 - 2 * bits.view(np.int8)).astype(np.float64)


def permutation(sample: Sample, method: Method) -> Floats:
    """Flips signs at random, or in every way if there are no more ways than resamples."""
    terms = sample.values * sample.design.shares
    pairs, queries = terms.shape
    observed = (np.abs(terms.sum(axis=1)) - ROUNDING * np.abs(terms).sum(axis=1))[:, None]
    if queries < 63 and 2**queries <= method.most_resamples:
        extreme = np.zeros(pairs)
        for start in range(0, 2**queries, RESAMPLES_AT_ONCE):
            ways = np.arange(start, min(start + RESAMPLES_AT_ONCE, 2**queries))[:, None]
            extreme += np.count_nonzero(np.abs(terms @ _signs(ways, queries).T) >= observed, axis=1)
        return extreme / 2**queries

    random = np.random.default_rng(method.seed)

    def random_signs(count: int) -> Floats:
        return _signs(random.integers(2**64, size=(count, -(-queries // 64)), dtype=np.uint64), queries)

    arrangements = arrangements_for(queries)
    arranged = terms[:, None] * (random_signs(arrangements) if arrangements > 1 else 1)

    def resample(rows: Ints, count: int) -> np.ndarray:
        sums = _sums(arranged, rows, random_signs(-(-count // arrangements)), count)
        return np.abs(sums, out=sums) >= observed[rows]

    return _p_values(resample, sample, method)


class _Stratum:
    """The queries of one stratum, ready to be drawn with replacement."""

    def __init__(self, values: Floats, share: float, arrangements: int, random: np.random.Generator) -> None:
        self.queries = values.shape[1]
        self.arrangements = arrangements
        self.random = random
        centred = (values - values.mean(axis=1, keepdims=True)) * share
        if arrangements > 1:
            centred = centred[:, random.permutation(self.queries)]
        self.centred = np.stack([np.roll(centred, turn, axis=1) for turn in range(arrangements)], axis=1)
        self.squares = self.centred**2

    def resample(self, rows: Ints, count: int) -> tuple[Floats, Floats]:
        """What it adds to the shift of the mean, and to the variance of the mean."""
        draws = -(-count // self.arrangements)
        drawn = self.random.integers(self.queries, size=(draws, self.queries))
        drawn += self.queries * np.arange(draws)[:, None]
        weights = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape) / self.queries
        shift = _sums(self.centred, rows, weights, count)
        variance = _sums(self.squares, rows, weights, count)
        variance -= shift**2
        variance /= self.queries - 1
        return shift, variance


def bootstrap(sample: Sample, method: Method) -> tuple[Floats, Floats]:
    """Resamples the queries of each stratum. The studentised mean gives p, and the quantile for the interval."""
    design = sample.design
    random = np.random.default_rng(method.seed)
    # A stratum of few queries cannot be turned in many ways, and is cheap to draw from.
    strata = [
        _Stratum(sample.values[:, each], design.shares[each].sum(), arrangements_for(each.stop - each.start), random)
        for each in design.strata
    ]
    observed = (sample.mean / sample.error)[:, None] ** 2 * (1 - 1e-9)
    squared_t: list[Floats] = []

    def resample(rows: Ints, count: int) -> np.ndarray:
        shift, variance = strata[0].resample(rows, count)
        for stratum in strata[1:]:
            its_shift, its_variance = stratum.resample(rows, count)
            shift += its_shift
            variance += its_variance
        found = shift**2 / np.maximum(variance, 0)
        if sum(each.shape[1] for each in squared_t) < method.first_resamples:
            squared_t.append(found)
        return found >= observed[rows]

    p = _p_values(resample, sample, method)
    return p, np.sqrt(np.quantile(np.hstack(squared_t), method.confidence, axis=1, method="higher"))


def shuffled_ranges(terms: Floats, method: Method) -> Floats:
    """For Tukey's test: the range of the runs' sums, with each query's terms shuffled among them. Sorted."""
    random = np.random.default_rng(method.seed)
    by_query = np.ascontiguousarray(terms.T)
    ranges = []
    # Many queries are shuffled now and then, and added up into fewer blocks. Each resample shuffles the blocks.
    for resamples in _batches(method.most_resamples, -(-method.most_resamples // arrangements_for(len(by_query)))):
        blocks = by_query if len(by_query) <= MANY_QUERIES else _in_blocks(random.permuted(by_query, axis=1), random)
        for count in _batches(resamples, max(1, CELLS_AT_ONCE // blocks.size)):
            shuffled = random.permuted(np.broadcast_to(blocks, (count, *blocks.shape)), axis=2)
            ranges.append(np.ptp(shuffled.sum(axis=1), axis=1))
    return np.sort(np.concatenate(ranges))


def _in_blocks(by_query: Floats, random: np.random.Generator) -> Floats:
    block = random.integers(MANY_QUERIES, size=len(by_query))
    return np.stack([np.bincount(block, of_run, MANY_QUERIES) for of_run in by_query.T], axis=1)
