"""The judgments as numbers, and what follows from them alone. It is worked out once for all runs."""

from dataclasses import dataclass

import numpy as np

from rankeval.errors import MeasureError, Problem
from rankeval.ranking.hits import Hits, is_relevant
from rankeval.segments import Floats, Ints, Segments, remembered

LARGEST_EXPONENT = 1000


@dataclass(frozen=True)
class Gain:
    """Turns grades into gains. `mapped` may name grades, "pooled" (any negative grade) and "unjudged"."""

    mapped: tuple[tuple[float | str, float], ...] = ()
    exponential: bool = False
    min_grade: float | None = None

    def of(self, grade: Floats) -> Floats:
        """NaN stands for a negative grade that the map does not name."""
        gain = np.where(grade >= 0, grade, np.nan)
        for named, value in self.mapped:
            if not isinstance(named, str):
                gain[grade == named] = value
        if self.min_grade is not None:
            gain[grade < self.min_grade] = 0
        if not self.exponential:
            return gain
        if (gain > LARGEST_EXPONENT).any():
            raise MeasureError(f"Grades above {LARGEST_EXPONENT} are too large for exponential gain.")
        return np.exp2(gain) - 1


class Grades:
    """One row per judged document, in any order. `query` numbers its query among `size`."""

    def __init__(self, query: Ints, size: int, grade: Floats, top_grade: float) -> None:
        self.query, self.size, self.grade, self.top_grade = query, size, grade, top_grade
        self.groups: Groups | None = None

    @remembered
    def num_relevant(self, rel: float | None) -> Ints:
        return np.bincount(self.query[is_relevant(self.grade, rel)], minlength=self.size)

    @remembered
    def ideal(self, gain: Gain) -> Hits:
        """Each query's positive gains, largest first."""
        gains = gain.of(self.grade)
        positive = (gains > 0).nonzero()[0]
        gains = gains[positive]
        # Few gains are distinct, so a query and a gain fit in one integer, and those sort quickly.
        distinct = np.unique(-gains)
        ordered = np.sort((self.query[positive] << 32) + distinct.searchsorted(-gains))
        ranked = Segments(ordered >> 32, self.size)
        unknown_rows = np.broadcast_to(np.int64(-1), len(ordered))
        return Hits(ranked.owner, self.size, ranked.running_count(), -distinct[ordered & 0xFFFFFFFF], unknown_rows)


@dataclass(frozen=True)
class Groups:
    """Judgments that are split by their second column into subtopics, assessors or preference groups.

    `grades` has a row per line of the qrels, and treats each group as a query of its own.
    """

    grades: Grades
    queries: Segments  # the groups of each query
    documents: Segments  # the lines of each judged document
    subgroup: Ints
    row: Ints  # where each line was among those read
    line: Ints
    id_order: Ints  # each judged document's place in the byte order of ids
    source: Problem  # names the file in errors
