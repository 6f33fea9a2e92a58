"""Rankings against preference judgments: pairs of documents, of which one should come first."""

from dataclasses import dataclass

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask, in_parts, packed, ratio, remembered, spans, unpacked
from rankeval.ranking.groups import Grouped
from rankeval.ranking.judged import JudgedRanking
from rankeval.ranking.preference_graph import Graph, graph_of, graph_of_document_pairs, members_of


@dataclass(frozen=True)
class Tally:
    """Each group's preferences, by which of their two documents were retrieved."""

    both_in_order: Floats
    both: Floats
    only_better: Floats
    only_worse: Floats
    neither: Floats

    def met(self, scope: str) -> Floats:
        return self.both_in_order if scope == "ret" else self.both_in_order + self.only_better

    def considered(self, scope: str) -> Floats:
        """Those with both documents retrieved ("ret"), at least one ("imp"), or any ("all")."""
        at_least_one = self.both + self.only_better + self.only_worse
        return {"ret": self.both, "imp": at_least_one, "all": at_least_one + self.neither}[scope]


class Preferences(Grouped):
    """Documents that were not retrieved follow the others, by ascending id. `place` has each member's."""

    def __init__(self, ranking: JudgedRanking) -> None:
        super().__init__(ranking)
        self.members = members_of(self.groups)
        longest = int(ranking.length.max(initial=0))
        place = longest + 1 + self.groups.id_order
        place[self.hits.row] = self.hits.rank
        self.place = place[self.members.document]
        self.is_retrieved = self.place <= longest

    @remembered
    def tally(self) -> Tally:
        return self.tally_among(np.ones_like(self.is_retrieved))

    def tally_among(self, is_kept: Mask) -> Tally:
        """Only the preferences between these members."""
        return self._tally(graph_of(self.groups), is_kept)

    @remembered
    def tally_of_document_pairs(self) -> Tally:
        if self.groups.queries.count().max() == 1:  # Then each pair has one preference.
            return self.tally()
        return self._tally(graph_of_document_pairs(self.groups), np.ones_like(self.is_retrieved))

    @remembered
    def in_order(self) -> Ints:
        """The members by group and place."""
        return packed(self.members.rows.owner, self.place).argsort()

    def _tally(self, graph: Graph, is_kept: Mask) -> Tally:
        found = (is_kept & self.is_retrieved).nonzero()[0]
        ranked = _RankedClasses(graph.class_of_member[found], self.place[found], len(graph.classes))
        missed = np.bincount(graph.class_of_member[is_kept], minlength=len(graph.classes)) - ranked.count
        totals = np.zeros((5, graph.classes.size))
        for pairs in in_parts(len(graph.better)):
            better = graph.better[pairs]
            worse = graph.worse[pairs]
            counts = [
                ranked.pairs_in_order(better, worse),
                ranked.count[better] * ranked.count[worse],
                ranked.count[better] * missed[worse],
                missed[better] * ranked.count[worse],
                missed[better] * missed[worse],
            ]
            group = graph.classes.owner[better]
            for total, count in zip(totals, counts):
                np.add.at(total, group, count * graph.weight[pairs])
        return Tally(*totals)

    def per_query(self, per_group: Mask | Floats) -> Floats:
        return self.groups.queries.sum(per_group)

    def mean_share(self, met: Floats, considered: Floats) -> Floats:
        """For each query, the mean over its groups of the share that was met."""
        return ratio(self.per_query(ratio(met, considered)), self.groups.queries.count())


class _RankedClasses:
    """The retrieved members of each class, by rank."""

    def __init__(self, owner: Ints, rank: Ints, size: int) -> None:
        self._sorted = np.sort(packed(owner, rank))
        self._rank = unpacked(self._sorted)[1]
        self.count = np.bincount(owner, minlength=size)
        self._end = self.count.cumsum()

    def pairs_in_order(self, better: Ints, worse: Ints) -> Floats:
        """For each pair of classes, how often a member of the better one stands above a member of the worse."""
        count = self.count[better] * (self.count[worse] > 0)
        rank = self._rank[spans(self._end[better] - count, count)]
        pair = np.arange(len(better)).repeat(count)
        below = self._end[worse[pair]] - self._sorted.searchsorted(packed(worse[pair], rank))
        return np.bincount(pair, below, minlength=len(better)).astype(np.float64)
