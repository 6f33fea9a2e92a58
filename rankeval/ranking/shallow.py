"""Most judgments say "not relevant", and most measures ask for those only near the top, if at all.

Leaving the deeper ones out of the join saves a quarter of the time. No measure has to declare what it needs:
it is tried on hits that refuse any question that they could answer wrongly.
"""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from rankeval.arrays.segments import Ints, Segments, spans
from rankeval.ranking.blocks import Block
from rankeval.ranking.hits import Hits
from rankeval.ranking.judged import JudgedRanking, Order
from rankeval.ranking.judgments import Judgments
from rankeval.ranking.ordering import by_score

DEPTHS = (0, 10, 20)


class NeedsEveryHit(Exception):
    pass


class ShallowHits(Hits):
    """Every relevant hit, and the others down to a depth. It has none of the arrays of `Hits`."""

    def __init__(self, hits: Hits, depth: int) -> None:
        self._hits = hits
        self._depth = depth

    def __getattr__(self, name: str) -> Any:
        raise NeedsEveryHit(name)

    def top(self, cutoff: int | None) -> Hits:
        hits = self._hits.top(cutoff)
        return hits if cutoff is not None and cutoff <= self._depth else ShallowHits(hits, self._depth)

    def within(self, cutoffs: Any) -> Hits:
        return ShallowHits(self._hits.within(cutoffs), self._depth)

    def relevant(self, rel: float | None) -> Hits:
        if rel is not None and rel <= 0:
            raise NeedsEveryHit(rel)
        return self._hits.relevant(rel)


def depth_needed(nothing: JudgedRanking, score: Callable[[JudgedRanking], object]) -> int | None:
    """How deep `score` looks at hits that are not relevant. None means that all should be joined."""
    if 2 * nothing.num_relevant(None).sum() > len(nothing.qrels.grade):
        return None
    for depth in DEPTHS:
        try:
            score(replace(nothing, hits=ShallowHits(nothing.hits, depth)))
        except NeedsEveryHit:
            continue
        return depth
    return None


def shallow_judgment(block: Block, query: Ints, judgments: Judgments, orders: Collection[Order], depth: int) -> Ints:
    """Each row's judgment, if it is relevant or may be ranked within the depth. Otherwise -1."""
    judgment = judgments.find_relevant(query, block.rows, block.doc_ids, block.keys())
    for float32 in {order.float32 for order in orders} if depth else ():
        rows = near_top(block, float32, depth)
        owners = Segments(block.rows.owner[rows], block.rows.size)
        judgment[rows] = judgments.find(query, owners, block.doc_ids.select(rows), block.keys()[rows])
    return judgment


def near_top(block: Block, float32: bool, depth: int | Ints) -> Ints:
    """The rows within the depth, and those that tie with one of them. Each query may have its own depth."""
    rows, starts = by_score(block, float32)
    first = block.rows.starts()
    tie_starts = np.append(starts, True).nonzero()[0]
    end = tie_starts[tie_starts.searchsorted(first + np.minimum(block.rows.count(), depth))]
    return rows[spans(first, end - first)]
