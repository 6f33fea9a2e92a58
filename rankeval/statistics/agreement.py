"""How far sets of labels agree, and two orders of runs. A statistic is NaN where it is undefined.

Each statistic on labels is taken for all groups at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints, Mask, Segments, packed, remembered, unpacked
from rankeval.evaluation.reusability import PLACES


def share(numerator: np.ndarray, denominator: np.ndarray) -> Floats:
    return np.divide(numerator, denominator, out=np.full(len(denominator), np.nan), where=denominator != 0)


@dataclass(frozen=True)
class Scales:
    """The grades that occur in each group, rising. `place` has each label's row among them."""

    of_group: Segments
    grade: Floats
    place: Ints

    @classmethod
    def of(cls, grade: Floats, group: Ints, groups: int) -> Scales:
        code, distinct = pd.factorize(grade + 0.0, sort=True)
        place, cells = pd.factorize(packed(group, code), sort=True)
        owner, code_of_cell = unpacked(cells)
        return cls(Segments(owner, groups), distinct[code_of_cell], place)

    def counts(self, labels: slice = slice(None)) -> Floats:
        """How many of these labels have each grade."""
        return np.bincount(self.place[labels], minlength=len(self.grade)).astype(np.float64)

    def up_to(self, counts: Floats) -> Floats:
        """How many have each grade or a lower one."""
        return self.of_group.running(np.add, counts)


@dataclass(frozen=True)
class TwoLabels:
    """Units with a label from each of two sets. `group` numbers each unit's group among `groups`."""

    one: Floats
    other: Floats
    group: Ints
    groups: int

    def total(self, values: np.ndarray | None = None) -> Floats:
        return np.bincount(self.group, values, self.groups).astype(np.float64)

    def agreement(self) -> Floats:
        return share(self.total(self.one == self.other), self.total())

    def kappas(self) -> tuple[Floats, Floats, Floats]:
        """Cohen's kappa: plain, linear and quadratic.

        Each is 1 minus the units' distance over that expected by chance, which is the distance between
        every label of one set and every label of the other. The margins give that without a matrix.
        """
        units = self.total()
        scales = Scales.of(np.append(self.one, self.other), np.tile(self.group, 2), self.groups)
        of_group = scales.of_group
        ours = scales.counts(slice(len(self.one)))
        theirs = scales.counts(slice(len(self.one), None))
        unequal = units**2 - of_group.sum(ours * theirs)

        # A step between two neighbouring grades lies between any two labels on either side of it.
        all_units = units[of_group.owner]
        ours_below = scales.up_to(ours)
        theirs_below = scales.up_to(theirs)
        across = ours_below * (all_units - theirs_below) + theirs_below * (all_units - ours_below)
        apart = of_group.sum(across * np.diff(scales.grade, append=0))

        grade = scales.grade - scales.grade[of_group.starts()[of_group.owner]]
        squares = units * of_group.sum((ours + theirs) * grade**2)
        apart_squared = squares - 2 * of_group.sum(ours * grade) * of_group.sum(theirs * grade)

        distance = np.abs(self.one - self.other)
        return (
            1 - share(units * self.total(distance > 0), unequal),
            1 - share(units * self.total(distance), apart),
            1 - share(units * self.total(distance**2), apart_squared),
        )

    def binary_kappa(self, one: Mask, other: Mask) -> Floats:
        """Cohen's kappa of which units each set finds relevant."""
        units = self.total()
        ours = self.total(one)
        theirs = self.total(other)
        return 1 - share(units * self.total(one != other), ours * (units - theirs) + theirs * (units - ours))

    def overlap(self, one: Mask, other: Mask) -> Floats:
        return share(self.total(one & other), self.total(one | other))

    def alpha(self) -> Floats:
        unit = np.arange(len(self.one))
        return ManyLabels.of([(unit, self.one), (unit, self.other)], self.group, self.groups).alpha()


@dataclass(frozen=True)
class ManyLabels:
    """Any number of labels on each unit: `count` of them give `unit` the `grade`. `group` has a row for each unit."""

    unit: Ints
    grade: Floats
    count: Ints
    group: Ints
    groups: int

    @classmethod
    def of(cls, sets: Sequence[tuple[Ints, Floats]], group: Ints, groups: int) -> ManyLabels:
        """Each set has its units, and their grades. Equal labels are counted, so that many sets cost little more."""
        grades = np.unique(np.concatenate([pd.unique(grade) for _, grade in sets]))
        labels = np.concatenate([packed(unit, grades.searchsorted(grade)) for unit, grade in sets])
        cells, count = np.unique(labels, return_counts=True)
        unit, place = unpacked(cells)
        return cls(unit, grades[place], count, group, groups)

    @remembered
    def labels_of_unit(self) -> Floats:
        return np.bincount(self.unit, self.count, len(self.group))

    def alpha(self) -> Floats:
        """Krippendorff's ordinal alpha. The ordinal distance of two grades is that between their middle ranks."""
        labels = self.labels_of_unit()
        count = self.count * (labels[self.unit] > 1)
        scales = Scales.of(self.grade, self.group[self.unit], self.groups)
        counts = np.bincount(scales.place, count)
        total = scales.of_group.sum(counts)
        # Measured from the middle of the group, so that the ranks' mean is 0.
        rank = scales.up_to(counts) - counts / 2 - total[scales.of_group.owner] / 2

        sums = np.bincount(self.unit, count * rank[scales.place], len(labels))
        squares = np.bincount(self.unit, count * rank[scales.place] ** 2, len(labels))
        observed = np.bincount(self.group, (labels * squares - sums**2) / np.maximum(labels - 1, 1), self.groups)
        return 1 - share((total - 1) * observed, total * scales.of_group.sum(counts * rank**2))

    @remembered
    def is_even(self) -> Mask:
        """Whether all of a group's units that have labels have equally many."""
        labels = self.labels_of_unit()
        most = Segments(self.group, self.groups).max(labels)
        return np.bincount(self.group, (labels > 0) & (labels != most[self.group]), self.groups) == 0

    def fleiss_kappa(self) -> Floats:
        labels = self.labels_of_unit()
        scales = Scales.of(self.grade, self.group[self.unit], self.groups)
        counts = np.bincount(scales.place, self.count)
        by_chance = share(scales.of_group.sum(counts**2), scales.of_group.sum(counts) ** 2)

        agreeing = np.bincount(self.group[self.unit], self.count * (self.count - 1), self.groups)
        observed = share(agreeing, np.bincount(self.group, labels * (labels - 1), self.groups))
        return np.where(self.is_even(), share(observed - by_chance, 1 - by_chance), np.nan)


def ranks_of(means: Floats, lower_is_better: bool) -> Floats:
    """From 1 for the best. Tied runs share the best of their ranks, and a run without a mean has none."""
    return pd.Series(means.round(PLACES)).rank(method="min", ascending=lower_is_better).to_numpy()


def correlations(one: Floats, other: Floats) -> dict[str, float]:
    """Of two lists of ranks, in which ties are equal. They are undefined unless each tells some runs apart."""
    above_in_one = one < one[:, None]
    above_in_other = other < other[:, None]
    if not (above_in_one.any() and above_in_other.any()):
        return dict.fromkeys(("tau", "tau_ap", "spearman"), np.nan)
    above_in_both = above_in_one & above_in_other
    discordant = (above_in_one & above_in_other.T).sum()
    return {
        "tau": (above_in_both.sum() - discordant) / np.sqrt(above_in_one.sum() * above_in_other.sum()),
        "tau_ap": (_walk(above_in_one, above_in_both) + _walk(above_in_other, above_in_both)) / 2,
        "spearman": np.corrcoef(pd.Series(one).rank(), pd.Series(other).rank())[0, 1],
    }


def _walk(above: Mask, above_in_both: Mask) -> float:
    """One direction of tau_AP-b: of the runs above each run, the share that the other order has above it too."""
    has_above = above.any(axis=1)
    return 2 * (above_in_both.sum(axis=1)[has_above] / above.sum(axis=1)[has_above]).mean() - 1
