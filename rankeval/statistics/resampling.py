"""The random tests. Each takes a sample with a row of per-query differences for each pair of runs.

With many queries, drawing the random numbers would take nearly all the time. So each draw is then applied
to several random rearrangements of the data. Every resample still has exactly the distribution that it should.

With many pairs, nearly all the time goes into sums. Those are in float32, and a near tie counts as extreme.
"""

import math
from collections.abc import Callable, Iterator
from functools import reduce

import numpy as np

from rankeval.arrays.segments import Floats, Ints, ratio
from rankeval.progress import stage
from rankeval.statistics.method import Method
from rankeval.statistics.sample import ROUNDING, Sample

CELLS_AT_ONCE = 2_000_000
CELLS_IN_CACHE = 100_000
RESAMPLES_AT_ONCE = 1_000
MANY_QUERIES = 2_000
ARRANGEMENTS = 25
FLOAT32_ROUNDING = 2e-6
NEAR_TIE = 1 - 50 * FLOAT32_ROUNDING  # For a squared t, which comes from a difference of such sums.
# With this many resamples as extreme as the data, p is known to a tenth of itself.
ENOUGH_EXTREME = 100

# It makes so many draws, which all pairs share. What it returns gives some pairs' statistic for each resample.
Resampler = Callable[[int], Callable[[Ints], np.ndarray]]


def arrangements_for(queries: int) -> int:
    return ARRANGEMENTS if queries > MANY_QUERIES else 1


def _batches(total: int, size: int) -> Iterator[int]:
    return (min(size, total - start) for start in range(0, total, size))


def _p_values(
    resample: Resampler, observed: Floats, queries: int, method: Method, first: np.ndarray | None = None
) -> Floats:
    """Every pair gets the first resamples, whose statistics go into `first`. Only those with a small p get more."""
    size = min(RESAMPLES_AT_ONCE, max(1, CELLS_AT_ONCE // queries)) * arrangements_for(queries)
    pairs_at_once = CELLS_IN_CACHE // RESAMPLES_AT_ONCE
    limit = observed.astype(np.float32)
    extreme, drawn = np.zeros((2, len(observed)))
    rows = np.arange(len(observed))
    done = 0
    for more in _batches(method.most_resamples, method.first_resamples):
        for count in _batches(more, size):
            statistics_of = resample(count)
            for start in range(0, len(rows), pairs_at_once):
                some = rows[start : start + pairs_at_once]
                statistics = statistics_of(some)
                extreme[some] += _at_least(statistics, limit[some])
                if first is not None and done < method.first_resamples:
                    first[some, done : done + count] = np.fmax(statistics, 0)  # Not the NaN of 0 over 0.
            done += count
        drawn[rows] = done
        rows = rows[extreme[rows] < ENOUGH_EXTREME]
        if not len(rows):
            break
    return (extreme + 1) / (drawn + 1)


def _at_least(statistics: np.ndarray, limit: np.ndarray) -> Ints:
    """For each row, how many reach its limit. For the pairs that stay longest it is none, which is quick to see."""
    counts = np.zeros(len(limit), np.int64)
    rows = np.flatnonzero(~(statistics.max(axis=1) < limit))
    counts[rows] = np.bitwise_count(np.packbits(statistics[rows] >= limit[rows, None], axis=1)).sum(axis=1)
    return counts


def _sums(arranged: np.ndarray, rows: Ints, draws: np.ndarray, count: int) -> np.ndarray:
    """From rows x arrangements x queries, and draws x queries, to rows x resamples."""
    chosen = arranged if len(rows) == len(arranged) else arranged[rows]
    return (chosen.reshape(-1, chosen.shape[2]) @ draws.T).reshape(len(rows), -1)[:, :count]


def _signs(words: np.ndarray, queries: int) -> np.ndarray:
    bits = np.unpackbits(words.astype("<u8").view(np.uint8), axis=1, count=queries, bitorder="little")
    return (1 - 2 * bits.view(np.int8)).astype(np.float32)


def _scaled(sample: Sample) -> Floats:
    """With a mean size of 1 in each row, so that float32 can hold any measure's squares."""
    return ratio(sample.values, (np.abs(sample.values) @ sample.design.shares)[:, None])


def with_every_flip(terms: Floats) -> Floats:
    """For each row, the share of all choices of signs under which its sum is as far from 0."""
    pairs, queries = terms.shape
    observed = np.abs(terms.sum(axis=1, keepdims=True)) - ROUNDING
    extreme = np.zeros(pairs)
    for start in range(0, 2**queries, RESAMPLES_AT_ONCE):
        ways = np.arange(start, min(start + RESAMPLES_AT_ONCE, 2**queries))[:, None]
        extreme += (np.abs(terms @ _signs(ways, queries).T) >= observed).sum(axis=1)
    return extreme / 2**queries


def permutation(sample: Sample, method: Method) -> dict[str, Floats]:
    """Flips signs at random, or in every way if there are no more ways than resamples."""
    terms = _scaled(sample) * sample.design.shares
    queries = terms.shape[1]
    if queries < 63 and 2**queries <= method.most_resamples:
        return {"p": with_every_flip(terms)}

    random = np.random.default_rng(method.seed)

    def random_signs(count: int) -> np.ndarray:
        return _signs(random.integers(2**64, size=(count, -(-queries // 64)), dtype=np.uint64), queries)

    arrangements = arrangements_for(queries)
    arranged = terms.astype(np.float32)[:, None] * (random_signs(arrangements) if arrangements > 1 else 1)

    def resample(count: int) -> Callable[[Ints], np.ndarray]:
        signs = np.asfortranarray(random_signs(-(-count // arrangements)))

        def size_of_sum(rows: Ints) -> np.ndarray:
            sums = _sums(arranged, rows, signs, count)
            return np.abs(sums, out=sums)

        return size_of_sum

    return {"p": _p_values(resample, np.abs(terms.sum(axis=1)) - FLOAT32_ROUNDING, queries, method)}


class _Stratum:
    """The queries of one stratum, ready to be drawn with replacement."""

    def __init__(self, values: Floats, share: float, random: np.random.Generator) -> None:
        self.queries = values.shape[1]
        # A stratum of few queries cannot be turned in many ways, and is cheap to draw from.
        self.arrangements = arrangements_for(self.queries)
        self.random = random
        centred = ((values - values.mean(axis=1, keepdims=True)) * share).astype(np.float32)
        if self.arrangements > 1:
            centred = centred[:, random.permutation(self.queries)]
        self.centred = np.stack([np.roll(centred, turn, axis=1) for turn in range(self.arrangements)], axis=1)
        self.squares = self.centred**2 / (self.queries - 1)

    def draw(self, count: int) -> np.ndarray:
        """Each query's share in each draw."""
        draws = -(-count // self.arrangements)
        drawn = self.random.integers(self.queries, size=(draws, self.queries))
        drawn += self.queries * np.arange(draws)[:, None]
        return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float32) / self.queries

    def moments(self, rows: Ints, shares: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """What it adds to the shift of the mean, and to the variance of the mean. Equal values give no variance."""
        shift = _sums(self.centred, rows, shares, count)
        variance = _sums(self.squares, rows, shares, count)
        explained = np.square(shift)
        explained *= (1 + FLOAT32_ROUNDING) / (self.queries - 1)
        variance -= explained
        return shift, variance


def bootstrap(sample: Sample, method: Method) -> dict[str, Floats]:
    """Resamples the queries of each stratum. The studentised mean gives p, and the quantile for the interval."""
    design = sample.design
    random = np.random.default_rng(method.seed)
    values = _scaled(sample)
    strata = [_Stratum(values[:, each], design.shares[each].sum(), random) for each in design.strata]

    def resample(count: int) -> Callable[[Ints], np.ndarray]:
        draws = [stratum.draw(count) for stratum in strata]

        def squared_t(rows: Ints) -> np.ndarray:
            shifts, variances = zip(*(each.moments(rows, shares, count) for each, shares in zip(strata, draws)))
            shift, variance = reduce(np.add, shifts), reduce(np.add, variances)
            return np.divide(np.square(shift, out=shift), variance.clip(0, np.inf, out=variance), out=shift)

        return squared_t

    first = np.empty((len(values), method.first_resamples), np.float32)
    observed = (sample.mean / sample.error) ** 2 * NEAR_TIE
    with np.errstate(over="ignore"):
        p = _p_values(resample, observed, len(design), method, first)
    # The interval leaves out 0 exactly if so few resamples are extreme that p is below 1 - confidence.
    extreme = math.ceil(round((1 - method.confidence) * (method.first_resamples + 1), 9)) - 1
    if not extreme:
        return {"p": p, "quantile": np.full(len(p), np.inf)}
    first.partition(-extreme, axis=1)
    return {"p": p, "quantile": np.sqrt(first[:, -extreme].astype(np.float64) / NEAR_TIE)}


def shuffled_ranges(terms: Floats, method: Method) -> Floats:
    """For Tukey's test: the range of the runs' sums, with each query's terms shuffled among them. Sorted."""
    random = np.random.default_rng(method.seed)
    by_query = np.ascontiguousarray(terms.T)
    ranges = []
    # Many queries are shuffled now and then, and added up into fewer blocks. Each resample shuffles the blocks.
    between_shuffles = -(-method.most_resamples // arrangements_for(len(by_query)))
    with stage("Shuffling", method.most_resamples) as advance:
        for resamples in _batches(method.most_resamples, between_shuffles):
            blocks = by_query if len(by_query) <= MANY_QUERIES else _in_blocks(by_query, random)
            for count in _batches(resamples, max(1, CELLS_AT_ONCE // blocks.size)):
                shuffled = random.permuted(np.broadcast_to(blocks, (count, *blocks.shape)), axis=2)
                ranges.append(np.ptp(shuffled.sum(axis=1), axis=1))
                advance(count)
    return np.sort(np.concatenate(ranges))


def _in_blocks(by_query: Floats, random: np.random.Generator) -> Floats:
    by_query = random.permuted(by_query, axis=1)
    block = random.integers(MANY_QUERIES, size=len(by_query))
    return np.stack([np.bincount(block, of_run, MANY_QUERIES) for of_run in by_query.T], axis=1)
