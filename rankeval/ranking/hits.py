"""Documents with a rank and a grade, and each one's share of a measure."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask, Segments, packed, ratio, remembered

DEEPEST_RANK = 2**32 - 1


def is_relevant(grade: Floats, rel: float | None) -> Mask:
    return grade > 0 if rel is None else grade >= rel


def every_rank(length: Ints) -> Segments:
    """A row for each rank of lists of these lengths."""
    return Segments(np.arange(len(length)).repeat(length), len(length))


class Hits(Segments):
    """Documents in order of query, then rank. `row` is each one's place among the judgments."""

    def __init__(self, owner: Ints, size: int, rank: Ints, grade: Floats, row: Ints) -> None:
        super().__init__(owner, size)
        self.rank, self.grade, self.row = rank, grade, row

    def where(self, kept: Mask) -> Hits:
        rows = slice(None) if kept.all() else kept.nonzero()[0]
        return Hits(self.owner[rows], self.size, self.rank[rows], self.grade[rows], self.row[rows])

    def with_grades(self, grade: Floats) -> Hits:
        return Hits(self.owner, self.size, self.rank, grade, self.row)

    def top(self, cutoff: int | None) -> Hits:
        return self if cutoff is None else self._top(cutoff)

    @remembered
    def _top(self, cutoff: int) -> Hits:
        return self.where(self.rank <= cutoff)

    def within(self, cutoffs: Any) -> Hits:
        """Like `top`, with a cutoff for each query."""
        return self.where(self.rank <= cutoffs[self.owner])

    @remembered
    def relevant(self, rel: float | None) -> Hits:
        return self.where(is_relevant(self.grade, rel))

    @remembered
    def judged(self) -> Hits:
        """Without the documents that were pooled but not judged."""
        return self.where(self.grade >= 0)

    def first(self) -> Hits:
        return self.where(self.running_count() == 1)

    def value_at(self, values: Any, owner: Ints, rank: Any) -> Floats:
        """The value of a query's last hit at or above a rank, or 0. It reads off a running sum."""
        place = np.searchsorted(self._places(), packed(owner, np.minimum(rank, DEEPEST_RANK)), "right")
        return np.where(place > self.starts()[owner], np.append(0.0, values)[place], 0.0)

    @remembered
    def _places(self) -> Ints:
        return packed(self.owner, self.rank)

    def shares(self, values: Any, over: Any = 1, **details: Any) -> Shares:
        """A measure that is the sum of `values` over the hits, divided by `over` (0 if that is 0).

        `explain` shows each document's share, with the `details` beside it.
        """
        return Shares(self, values, over, details)


@dataclass(frozen=True)
class Shares:
    hits: Hits
    values: Any
    over: Any
    details: dict[str, Any]

    def total(self) -> Floats:
        is_constant = np.ndim(self.values) == 0
        return ratio(self.hits.count() * self.values if is_constant else self.hits.sum(self.values), self.over)

    def of_each_hit(self) -> Floats:
        return ratio(self.values, np.broadcast_to(self.over, self.hits.size)[self.hits.owner])


PerQuery = Floats | Ints | Shares


def totals(result: PerQuery) -> Floats:
    return result.total() if isinstance(result, Shares) else np.asarray(result, np.float64)
