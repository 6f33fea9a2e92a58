"""Means of per-query values, with their standard errors. Queries may have weights, and fall into strata."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask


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
        variance = np.sum([part for part, _ in parts], axis=0)
        self.error = np.sqrt(variance)
        self.freedom: Floats | float = parts[0][1]
        if len(parts) > 1:
            uncertainty = np.sum([part**2 / freedom for part, freedom in parts], axis=0)
            self.freedom = np.divide(variance**2, uncertainty, out=np.ones(len(values)), where=uncertainty > 0)

    def deviation(self) -> Floats:
        """The standard deviation of each row."""
        shares = self.design.shares
        return np.sqrt((self.values - self.mean[:, None]) ** 2 @ shares / (shares @ _others(shares)))

    def quantile(self, probability: float) -> Floats:
        """How far from its true value the mean falls, with this probability."""
        # scipy.stats calls this same function, and takes four times as long to import.
        from scipy.special import stdtrit

        return stdtrit(self.freedom, probability) * self.error

    def margin(self, confidence: float) -> Floats:
        return self.quantile((1 + confidence) / 2)


def _variance(values: Floats, shares: Floats) -> tuple[Floats, float]:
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
    return residuals**2 @ (shares**2 / kept), max(freedom, 1)


def _effective_number(weights: Floats) -> float:
    """Kish's: how many equal weights would give a mean that is as precise."""
    return weights.sum() ** 2 / (weights**2).sum()


def _others(values: Floats) -> Floats:
    """For each value, the sum of the others. Subtracting from the total would lose them beside a very large one."""
    others = values.sum() - values
    others[values.argmax()] = np.delete(values, values.argmax()).sum()
    return others
