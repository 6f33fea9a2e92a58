"""Means of per-query values, with their standard errors. Queries may have weights, and fall into strata."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask, ratio

# Values that differ by less are equal: only the order of some sum set them apart.
ROUNDING = 1e-12
# Student's t holds its level if about so many queries carry the change. Both numbers were chosen by simulation.
ENOUGH_CHANGES = 18
# Fewer seldom show the tail of a skewed measure, so their largest change stands for the usual one.
FEW_QUERIES = 30


@dataclass(frozen=True)
class Design:
    """How queries make a mean. `places` are their columns, and each of the `strata` is a stretch of those."""

    places: Ints
    weights: Floats
    strata: list[slice]

    @classmethod
    def of(cls, has_value: Mask, weights: Floats | None = None, strata: Ints | None = None) -> Design:
        """A stratum keeps its total weight whichever queries it lacks. If it lacks them all, there is no mean."""
        weights = np.ones(len(has_value)) if weights is None else np.asarray(weights, np.float64)
        places = np.flatnonzero(has_value & (weights > 0))
        if strata is None:
            return cls(places, weights[places], [slice(0, len(places))])
        places = places[np.argsort(strata[places], kind="stable")]
        stratum = strata[places]
        whole = np.bincount(strata, weights)
        present = np.bincount(stratum, weights[places], len(whole))
        if (present[whole > 0] == 0).any():
            return cls(places[:0], weights[:0], [slice(0, 0)])
        ends = np.bincount(stratum).cumsum().tolist()
        stretches = [slice(start, end) for start, end in zip([0, *ends], ends) if end > start]
        return cls(places, weights[places] * whole[stratum] / present[stratum], stretches)

    def __len__(self) -> int:
        return len(self.places)

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    @property
    def effective_queries(self) -> float:
        return _effective_number(self.weights)

    @property
    def has_spread(self) -> bool:
        """Whether a standard error can be estimated."""
        return all(stratum.stop - stratum.start > 1 for stratum in self.strata)

    def mean(self, values: Floats) -> Floats:
        """Of each row. The sum runs from left to right, so that it is the very mean that an evaluation gives."""
        return (values * self.weights).cumsum(axis=1)[:, -1] / self.weights.cumsum()[-1]


class Sample:
    """Rows of values on the queries of a design. A row is a run, or the differences of two.

    With equal weights and one stratum, `error` and `freedom` are those of Student's t. Strata are
    combined as in Welch's test.
    """

    def __init__(self, values: Floats, design: Design) -> None:
        self.values = values
        self.design = design
        self.mean = values @ design.shares
        parts = [_variance(values[:, stratum], design.shares[stratum]) for stratum in design.strata]
        variance, self.freedom = welch(parts)
        self.error = np.sqrt(variance)

    def allow_for_seeds(self, run_means: Floats, baseline_means: Floats) -> None:
        """Add the variance of training. Each argument has a row of means for each pair, with a column for each seed.

        Welch's degrees of freedom would find too many differences when two or three seeds happen to agree. These
        give Banerjee's 95% interval, in which each variance counts with the quantile of its own degrees of freedom.
        """
        from scipy.special import stdtridf

        of_seeds, seeds_freedom = welch([variance_of_mean(run_means), variance_of_mean(baseline_means)])
        variance = self.error**2 + of_seeds
        share = ratio(of_seeds, variance)
        quantile = np.sqrt(share * t_quantile(seeds_freedom, 0.975) ** 2 + (1 - share) * self.quantile(0.975) ** 2)
        self.freedom = np.where(share > 0, stdtridf(0.975, quantile), self.freedom)
        self.error = np.sqrt(variance)

    def deviation(self) -> Floats:
        """The standard deviation of each row."""
        shares = self.design.shares
        return np.sqrt((self.values - self.mean[:, None]) ** 2 @ shares / (shares @ _others(shares)))

    def quantile(self, probability: float) -> Floats:
        """How many standard errors from its true value the mean falls, with this probability."""
        return t_quantile(self.freedom, probability)


def t_quantile(freedom: Floats, probability: float) -> Floats:
    # scipy.stats calls this same function, and takes four times as long to import.
    from scipy.special import stdtrit

    distinct, place = np.unique(freedom, return_inverse=True)
    return stdtrit(distinct, probability)[place]


def welch(parts: list[tuple[Floats, Floats]]) -> tuple[Floats, Floats]:
    """The sum of independent variances, each with its degrees of freedom, and the degrees of freedom of that sum."""
    if len(parts) == 1:
        return parts[0]
    variance = np.sum([part for part, _ in parts], axis=0)
    uncertainty = np.sum([part**2 / freedom for part, freedom in parts], axis=0)
    return variance, np.divide(variance**2, uncertainty, out=np.ones(len(variance)), where=uncertainty > 0)


def variance_of_mean(values: Floats) -> tuple[Floats, Floats]:
    """Of each row without its nulls, with the degrees of freedom. A single value has no variance."""
    count = np.count_nonzero(~np.isnan(values), axis=1)
    residuals = values - ratio(np.nansum(values, axis=1), count)[:, None]
    return ratio(np.nansum(residuals**2, axis=1), count * (count - 1)), np.maximum(count - 1.0, 1)


def jump_of(changes: Floats, design: Design, *values: Floats) -> Floats:
    """For each row, the usual size of a change; if there is none, the step in which its `values` move.

    When few queries carry the change, the sample's variance is often far too low. But if changes of this size j
    add up to a mean of m, their variance is at least m (j - m). `least_error` and `reach` follow from that.
    Where enough queries carry it, the jump is 0, and so they add nothing.
    """
    sizes = np.abs(changes)
    mean_size = sizes @ design.shares
    usual_size = ratio(sizes**2 @ design.shares, mean_size)
    largest = sizes.max(axis=1)
    carriers = design.effective_queries * ratio(mean_size, usual_size)
    jump = np.where(carriers >= ENOUGH_CHANGES, 0, largest if len(design) < FEW_QUERIES else usual_size)
    unchanged = largest <= ROUNDING
    gaps = np.diff(np.sort(np.abs(np.hstack([each[unchanged] for each in values]))), prepend=0)
    jump[unchanged] = gaps.min(axis=1, where=gaps > ROUNDING, initial=1)
    return jump


def least_error(true_mean: Floats, jump: Floats, queries: Floats) -> Floats:
    """The smallest standard error that a mean of such jumps can have."""
    return np.sqrt(np.maximum(true_mean * (jump - true_mean), 0) / queries)


def reach(mean: Floats, jump: Floats, queries: Floats | float, quantile: Floats) -> Floats:
    """The upper end of an interval in which each true mean has its least error. On 0s and 1s it is Wilson's."""
    spread = quantile**2 / queries
    root = spread * (spread * jump**2 + 4 * mean * (jump - mean))
    return np.where(root > 0, (2 * mean + spread * jump + np.sqrt(np.abs(root))) / (2 + 2 * spread), mean)


def _variance(values: Floats, shares: Floats) -> tuple[Floats, Floats]:
    """What a stratum adds to the variance of each row's mean, and the degrees of freedom of that estimate.

    A heavy query pulls the mean towards itself, so its residual is scaled up by what it is expected to
    lose. The degrees of freedom come from the geometric mean of two effective numbers of queries. In
    simulations, that of the mean alone finds too many differences, and that of the variance hardly any.
    """
    within = shares / shares.sum()
    squares = within**2
    residuals = values - (values @ within)[:, None]
    kept = _others(within) ** 2 + _others(squares)
    effective_queries = np.sqrt(_effective_number(within) * _effective_number(squares))
    freedom = effective_queries * (len(shares) - 1) / len(shares)
    return residuals**2 @ (shares**2 / kept), np.full(len(values), max(freedom, 1.0))


def _effective_number(weights: Floats) -> float:
    """Kish's: how many equal weights would give a mean that is as precise."""
    return weights.sum() ** 2 / (weights**2).sum()


def _others(values: Floats) -> Floats:
    """For each value, the sum of the others. Subtracting from the total would lose them beside a very large one."""
    others = values.sum() - values
    others[values.argmax()] = np.delete(values, values.argmax()).sum()
    return others
