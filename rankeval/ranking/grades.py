"""The judgments as numbers, and what follows from them alone. It is worked out once for all runs."""

from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask, Segments, packed, remembered, unpacked
from rankeval.errors import InputError, MeasureError, Problem
from rankeval.ranking.hits import Hits, is_relevant

LARGEST_EXPONENT = 1000
NOT_JUDGED = -1  # Other negative grades are judgments, such as the Web track's -2 for junk.
USUAL_MAX_GRADE = 4
STRAY_SHARE = 0.01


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


@dataclass(frozen=True)
class Scale:
    """The highest grade in the qrels, and the highest that is no slip. If they differ, `stray` says where."""

    top: float
    usual_top: float
    stray: Problem | None = None

    @classmethod
    def of(cls, grade: Floats, line: Ints, source: Problem, expected_top: float = USUAL_MAX_GRADE) -> Scale:
        """Grades above the `expected_top`, such as another judge's, are strays if under 1% of the relevant ones are."""
        top = float(grade.max(initial=0))
        strays = int(np.count_nonzero(grade > expected_top))
        relevant = np.count_nonzero(grade > 0)
        if not 0 < strays < STRAY_SHARE * relevant:
            return cls(top, top)
        message = (
            f"the grade {top:g} may be a slip: only {strays:,} of {relevant:,} relevant grades "
            f"{'is' if strays == 1 else 'are'} above {expected_top:g}."
        )
        stray = replace(source, code="stray-grade", message=message, line=int(line[grade.argmax()]), count=strays)
        return cls(top, float(grade.max(initial=0, where=grade <= expected_top)), stray)

    def certain_top(self, parameter: str) -> float:
        """For a measure whose every value depends on it, unless the `parameter` states it."""
        if self.stray:
            advice = f"It would rescale every value. Correct it, or state the scale, as in ({parameter}=3)."
            raise InputError(replace(self.stray, message=f"{self.stray.message} {advice}"))
        return self.top


class Grades:
    """One row per judged document, in any order. `query` numbers its query among `size`.

    In a stratified sample, `stratum` numbers its stratum, and no two queries share a number. Where the rows are the
    top of a reference run and no judgments at all, `reference_rank` is its rank there.
    """

    def __init__(self, query: Ints, size: int, grade: Floats, scale: Scale) -> None:
        self.query = query
        self.size = size
        self.grade = grade
        self.scale = scale
        self.groups: Groups | None = None
        self.stratum: Ints | None = None
        self.reference_rank: Ints | None = None

    def keeping(self, is_kept: Mask) -> Grades:
        """Some of the rows, without their groups. The queries and the scale stay as they are."""
        fewer = Grades(self.query[is_kept], self.size, self.grade[is_kept], self.scale)
        fewer.stratum = None if self.stratum is None else self.stratum[is_kept]
        return fewer

    @property
    def lists_only_relevant(self) -> bool:
        """Such qrels cannot tell an unjudged document from one that is not relevant."""
        return bool((self.grade > 0).all())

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
        query, place = unpacked(np.sort(packed(self.query[positive], distinct.searchsorted(-gains))))
        unknown_rows = np.broadcast_to(np.int64(-1), len(query))
        return Hits(query, self.size, Segments(query, self.size).running_count(), -distinct[place], unknown_rows)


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
