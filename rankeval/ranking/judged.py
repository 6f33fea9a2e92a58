"""A run, reduced to what measures need."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankeval.arrays.segments import Floats, Ints, remembered, spans, stable_order
from rankeval.ranking.grades import Gain, Grades
from rankeval.ranking.hits import Hits, every_rank


@dataclass(frozen=True)
class Order:
    """How equal scores are ordered (descending or ascending id, file, best, worst), and what is equal."""

    ties: str = "descending"
    float32: bool = False


@dataclass(frozen=True)
class JudgedRanking:
    """The retrieved documents that are in the qrels, and how many were retrieved for each query.

    A query that the run lacks has length 0.
    """

    qrels: Grades
    hits: Hits
    length: Ints
    scores: tuple[Ints, Floats]
    is_condensed: bool = False

    def top(self, cutoff: int | None) -> Hits:
        return self.hits.top(cutoff)

    def length_within(self, cutoff: int | None) -> Ints:
        return self.length if cutoff is None else np.minimum(self.length, cutoff)

    def num_relevant(self, rel: float | None) -> Ints:
        return self.qrels.num_relevant(rel)

    def ideal(self, gain: Gain) -> Hits:
        return self.qrels.ideal(gain)

    def labelled(self, gain: Gain) -> Hits:
        """The documents that have a gain, even one of 0, with that gain as their grade."""
        named = dict(gain.mapped)
        gains = np.nan_to_num(gain.of(self.hits.grade), nan=named.get("pooled", np.nan))
        hits = self.hits.with_grades(gains)
        if "unjudged" in named:
            every = every_rank(self.length)
            gains = np.full(len(every), float(named["unjudged"]))
            gains[every.starts()[hits.owner] + hits.rank - 1] = hits.grade
            hits = Hits(every.owner, every.size, every.running_count(), gains, np.full(len(every), -1))
        return hits.where(~np.isnan(hits.grade))

    @remembered
    def gains(self, gain: Gain) -> Hits:
        """The documents whose gain is not 0, with that gain as their grade."""
        if gain == Gain():
            return self.hits.relevant(None)
        hits = self.labelled(gain)
        return hits.where(hits.grade != 0)

    def score_of_judgments(self) -> Floats:
        """The run's score for each row of the qrels, and 0 if it was not retrieved."""
        every, retrieved = np.zeros((2, len(self.qrels.grade)))
        every[self.scores[0]] = self.scores[1]
        retrieved[self.hits.row] = every[self.hits.row]
        return retrieved

    def cut(self, depth: int | None) -> JudgedRanking:
        return self if depth is None else replace(self, hits=self.top(depth), length=self.length_within(depth))

    @remembered
    def condensed(self) -> JudgedRanking:
        """Judged documents only, with the gaps closed."""
        judged = self.hits.judged()
        hits = Hits(judged.owner, judged.size, judged.running_count(), judged.grade, judged.row)
        return replace(self, hits=hits, length=judged.count(), is_condensed=True)

    def by_group(self) -> JudgedRanking:
        """The same ranking held against each subtopic's or assessor's judgments, as if that were a query."""
        groups = self.qrels.groups
        assert groups is not None
        counts = groups.documents.count()[self.hits.row]
        lines, rank = spans(groups.documents.starts()[self.hits.row], counts), self.hits.rank.repeat(counts)
        grades = groups.grades
        order = stable_order(grades.query[lines], grades.size)
        lines = lines[order]
        hits = Hits(grades.query[lines], grades.size, rank[order], grades.grade[lines], lines)
        return JudgedRanking(grades, hits, self.length[groups.queries.owner], self.scores)

    @remembered
    def seen_as(self, structure: Any) -> Any:
        return structure(self)
