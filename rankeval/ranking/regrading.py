"""Holds a ranking against a part of its judgments, or other grades for them, without reading the run again."""

from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.segments import Ints, Mask, Segments
from rankeval.ranking.grades import Grades, Groups
from rankeval.ranking.hits import Hits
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
    def keeping(cls, qrels: Grades, is_kept: Mask) -> "Regrading":
        """Only some of the judgments. The queries and the scale of grades stay as they are."""
        fewer = Grades(qrels.query[is_kept], qrels.size, qrels.grade[is_kept], qrels.scale)
        row = np.where(is_kept, is_kept.cumsum() - 1, -1)
        if qrels.groups:
            fewer.groups = _groups_keeping(qrels.groups, is_kept, row)
        return cls(fewer, row, np.arange(qrels.size))

    def apply(self, run: RankedRun) -> RankedRun:
        rankings = {order: self._ranking(ranking) for order, ranking in run.rankings.items()}
        return RankedRun(rankings, run.length[self.query])

    def _ranking(self, ranking: JudgedRanking) -> JudgedRanking:
        row = self.row[ranking.hits.row]
        is_judged = row >= 0
        row = row[is_judged]
        hits = Hits(self.qrels.query[row], self.qrels.size, ranking.hits.rank[is_judged], self.qrels.grade[row], row)
        scored_row = self.row[ranking.scores[0]]
        scores = scored_row[scored_row >= 0], ranking.scores[1][scored_row >= 0]
        return JudgedRanking(self.qrels, hits, ranking.length[self.query], scores)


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
