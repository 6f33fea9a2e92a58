"""Likeness to a reference run, for rankeval diff"""

import numpy as np

from rankeval.arrays.segments import Floats, Ints, ratio
from rankeval.errors import MeasureError
from rankeval.measures.parameters import Persistence, RequiredCutoff
from rankeval.measures.registry import measure
from rankeval.ranking.hits import Hits, PerQuery, every_rank
from rankeval.ranking.judged import JudgedRanking


class TwoRankings:
    """A run beside the top of a reference run, which stands in the place of the judgments."""

    def __init__(self, ranking: JudgedRanking) -> None:
        if ranking.qrels.reference_rank is None:
            raise MeasureError("Overlap and RBO compare two runs, and take no qrels. Use: rankeval diff REFERENCE RUN")
        self.run = ranking
        self.reference_rank: Ints = ranking.qrels.reference_rank

    def in_both(self, cutoff: int) -> Hits:
        top = self.run.top(cutoff)
        return top.where(self.reference_rank[top.row] <= cutoff)

    def reference_length(self, cutoff: int) -> Ints:
        return np.minimum(self.run.num_relevant(None), cutoff)

    def longer_length(self, cutoff: int) -> Ints:
        return np.maximum(self.reference_length(cutoff), self.run.length_within(cutoff))


def overlap_from(rank: Ints, last: Ints, p: float) -> Floats:
    """What a document adds to a rank-biased overlap, if both lists have it from this rank down to the last."""
    depths = np.arange(1.0, last.max(initial=0) + 1)
    worth_so_far = np.append(0, np.cumsum(p ** (depths - 1) / depths))
    return worth_so_far[last] - worth_so_far[np.minimum(rank - 1, last)]


@measure("Overlap")
def overlap(lists: TwoRankings, *, cutoff: RequiredCutoff) -> PerQuery:
    """The share of the reference's top k that is in the run's top k."""
    shared = ratio(lists.in_both(cutoff).count(), lists.reference_length(cutoff))
    return np.where(lists.longer_length(cutoff) == 0, 1, shared)


@measure("RBO")
def rank_biased_overlap(lists: TwoRankings, *, cutoff: RequiredCutoff, p: Persistence = 0.9) -> PerQuery:
    """Rank-biased overlap: the shared part of the two tops at each depth d, averaged with weights p^(d - 1).

    It ends at k, or with the longer list.
    """
    hits, last = lists.in_both(cutoff), lists.longer_length(cutoff)
    found = hits.sum(overlap_from(np.maximum(hits.rank, lists.reference_rank[hits.row]), last[hits.owner], p))
    ranks = every_rank(last)
    of_equal_lists = ranks.sum(overlap_from(ranks.running_count(), last[ranks.owner], p))
    return np.where(last == 0, 1, ratio(found, of_equal_lists))
