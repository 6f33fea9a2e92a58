"""Holds a ranking against a part of its judgments, or other grades for them, without reading the run again."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask, Segments, remembered
from rankeval.ranking.grades import Grades, Groups
from rankeval.ranking.hits import Hits, is_relevant
from rankeval.ranking.join import RankedRun
from rankeval.ranking.judged import JudgedRanking

# Under these the ranks themselves depend on the grades, so a ranking cannot be regraded.
TIES_BY_GRADE = ("best", "worst")


@dataclass(frozen=True)
class Regrading:
    """`row` has, for each of the old judgments, its row in the new `qrels` or -1.

    `query` has, for each new query, its old number. Both number their queries in the same order.
    """

    qrels: Grades
    row: Ints
    query: Ints

    @classmethod
    def keeping(cls, qrels: Grades, is_kept: Mask) -> Regrading:
        """Only some of the judgments. The queries and the scale of grades stay as they are."""
        fewer = qrels.keeping(is_kept)
        row = np.where(is_kept, is_kept.cumsum() - 1, -1)
        if qrels.groups:
            fewer.groups = _groups_keeping(qrels.groups, is_kept, row)
        return cls(fewer, row, np.arange(qrels.size))

    def apply(self, run: RankedRun) -> RankedRun:
        rankings = {order: self._ranking(ranking) for order, ranking in run.rankings.items()}
        return RankedRun(rankings, run.length[self.query])

    def _ranking(self, old: JudgedRanking) -> JudgedRanking:
        hits = _RegradedHits(old.hits, self)
        return _RegradedRanking(self.qrels, hits, old.length[self.query], old.scores, old=old, regrading=self)

    @remembered
    def is_judged(self) -> Mask:
        """For each of the old judgments."""
        return self.row >= 0

    @remembered
    def is_relevant(self, rel: float | None) -> Mask:
        return np.append(is_relevant(self.qrels.grade, rel), False)[self.row]

    def hits(self, old: Hits, is_wanted: Mask) -> Hits:
        """Those of the old hits whose judgments are wanted, with their new grades."""
        kept = is_wanted.take(old.row).nonzero()[0]
        row = self.row[old.row[kept]]
        return Hits(self.qrels.query[row], self.qrels.size, old.rank[kept], self.qrels.grade[row], row)


class _RegradedHits(Hits):
    """Most measures look only at the top or at the relevant hits, so those are chosen first and regraded after."""

    def __init__(self, old: Hits, regrading: Regrading) -> None:
        self.size = regrading.qrels.size
        self._old = old
        self._regrading = regrading

    def __getattr__(self, column: str) -> Any:
        """Only a measure that asks for a column, such as `rank`, has every hit regraded."""
        return getattr(self._every_hit(), column)

    @remembered
    def _every_hit(self) -> Hits:
        return self._regrading.hits(self._old, self._regrading.is_judged())

    def top(self, cutoff: int | None) -> Hits:
        """It must not remember itself: that cycle would keep every run's hits until the next garbage collection."""
        return self if cutoff is None or len(self._old.top(cutoff)) == len(self._old) else self._top(cutoff)

    @remembered
    def _top(self, cutoff: int) -> Hits:
        return _RegradedHits(self._old.top(cutoff), self._regrading)

    @remembered
    def relevant(self, rel: float | None) -> Hits:
        return self._regrading.hits(self._old, self._regrading.is_relevant(rel))


@dataclass(frozen=True, kw_only=True)
class _RegradedRanking(JudgedRanking):
    """Its `scores` are still numbered as in the `old` ranking, since hardly any measure reads them."""

    old: JudgedRanking
    regrading: Regrading

    def score_of_judgments(self) -> Floats:
        old_row = np.empty(len(self.qrels.grade), np.int64)
        old_row[self.regrading.row[self.regrading.is_judged()]] = self.regrading.is_judged().nonzero()[0]
        score = np.zeros(len(old_row))
        score[self.hits.row] = self.old.score_of_judgments()[old_row[self.hits.row]]
        return score


def _groups_keeping(groups: Groups, is_kept: Mask, row: Ints) -> Groups:
    lines = is_kept[groups.documents.owner]
    grades = groups.grades
    return replace(
        groups,
        grades=Grades(grades.query[lines], grades.size, grades.grade[lines], grades.scale),
        documents=Segments(row[groups.documents.owner[lines]], int(is_kept.sum())),
        subgroup=groups.subgroup[lines],
        row=groups.row[lines],
        line=groups.line[lines],
        id_order=groups.id_order[is_kept],
    )
