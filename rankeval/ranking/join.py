"""Joins a run to the judgments, block by block, and keeps only what measures need."""

import pickle
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankeval.arrays.segments import Floats, Ints, remembered, spans
from rankeval.parallel.threads import Threads
from rankeval.ranking.blocks import Block
from rankeval.ranking.hits import Hits
from rankeval.ranking.judged import JudgedRanking, Order
from rankeval.ranking.judgments import Judgments
from rankeval.ranking.ordering import grades_for, in_rank_order
from rankeval.ranking.shallow import ShallowHits, shallow_judgment
from rankeval.ranking.steps import Step, scan_after
from rankeval.readers.reading import Reading

UNPACKED_BLOCKS = 32


@dataclass(frozen=True)
class JoinedBlock:
    """A block with each query's number, or -1 where the qrels have none.

    `found` has the judgments that the ranking needs, which are all if `is_whole`.
    """

    block: Block
    query: Ints
    judgments: Judgments
    found: Ints
    is_whole: bool

    @property
    @remembered
    def judgment(self) -> Ints:
        """Each row's judgment, or -1."""
        block = self.block
        return self.found if self.is_whole else self.judgments.find(self.query, block.rows, block.doc_ids, block.keys())

    def has_judged_document(self) -> bool:
        return bool(self.found.max(initial=-1) >= 0 or self.judgment.max(initial=-1) >= 0)


@dataclass(frozen=True)
class RankedRun:
    """`rankings` has one for each order. `length` counts each query's documents, whatever the depth."""

    rankings: dict[Order, JudgedRanking]
    length: Ints
    uncut: RankedRun | None = None

    def cut(self, depth: int | None) -> RankedRun:
        if depth is None:
            return self
        return RankedRun({order: ranking.cut(depth) for order, ranking in self.rankings.items()}, self.length, self)


@dataclass(frozen=True)
class _Part:
    """What is kept of a block: its judged queries, with the number of their documents and of their hits."""

    query: Ints
    length: Ints
    hit_count: Ints
    scores: tuple[Ints, Floats]
    hits: dict[Order, tuple[Ints, Ints]]


class _Packer:
    """Keeps the little that is left of each block of a long run, in one piece of memory.

    Thousands of small arrays would lie scattered between the blocks' large temporary ones. The room between them
    could not be reused, and memory would grow with the file.
    """

    def __init__(self) -> None:
        self._count = 0
        self._packed = bytearray()
        self._lock = threading.Lock()

    def put[Kept](self, kept: Kept) -> Callable[[], Kept]:
        """A function that gives it back. Any thread may call this."""
        with self._lock:
            self._count += 1
            if self._count <= UNPACKED_BLOCKS:
                return lambda: kept
            start = len(self._packed)
            self._packed += pickle.dumps(kept, pickle.HIGHEST_PROTOCOL)
            place = slice(start, len(self._packed))
        return lambda: pickle.loads(self._packed[place])


def rank_run[Seen](
    reading: Reading,
    steps: Sequence[Step],
    judgments: Judgments,
    orders: Collection[Order],
    threads: Threads,
    on_block: Callable[[JoinedBlock], Seen],
    shallow: int | None = None,
) -> tuple[RankedRun, list[Seen]]:
    """The ranked run, and what `on_block` returned for each block.

    With `shallow`, hits that are not relevant are joined only to that depth.
    """

    def reduce(block: Block) -> tuple[_Part, Seen]:
        owner = block.rows.owner
        query = judgments.query_ids.find(block.query_ids)
        if shallow is None:
            judgment = judgments.find(query, block.rows, block.doc_ids, block.keys())
        else:
            judgment = shallow_judgment(block, query, judgments, orders, shallow)
        is_judged = judgment >= 0
        judged = is_judged.nonzero()[0]
        hits = {}
        for order in orders:
            rows = in_rank_order(block, order, is_judged, grades_for(order, judgment, judgments.grade))
            are_unmoved = (rows[judged] == judged).all()
            places = judged if are_unmoved else is_judged[rows].nonzero()[0]
            hits[order] = places + 1 - block.rows.starts()[owner[places]], judgment[rows[places]]
        known = query >= 0
        part = _Part(
            query[known],
            block.rows.count()[known],
            np.bincount(owner[judged], minlength=len(query))[known],
            (judgment[judged], block.score[judged]),
            hits,
        )
        return part, on_block(JoinedBlock(block, query, judgments, judgment, shallow is None))

    packer = _Packer()
    outcomes = [get() for get in scan_after(steps, reading, lambda block: packer.put(reduce(block)), threads)]
    if not outcomes:
        nothing = empty_ranking(judgments)
        return RankedRun(dict.fromkeys(orders, nothing), nothing.length), []
    return _assembled([part for part, _ in outcomes], judgments, orders, shallow), [seen for _, seen in outcomes]


def _assembled(parts: list[_Part], judgments: Judgments, orders: Collection[Order], shallow: int | None) -> RankedRun:
    """Each query is in one part, so its hits only have to be moved to their place."""

    def joined(pick: Callable[[_Part], Any]) -> Any:
        return np.concatenate([pick(part) for part in parts]) if len(parts) > 1 else pick(parts[0])

    query = joined(lambda part: part.query)
    found = joined(lambda part: part.hit_count)
    length, counts, starts = np.zeros((3, judgments.size), np.int64)
    length[query] = joined(lambda part: part.length)
    counts[query] = found
    starts[query] = found.cumsum() - found
    moved = spans(starts, counts)
    owner = np.arange(judgments.size).repeat(counts)
    scores = joined(lambda part: part.scores[0]), joined(lambda part: part.scores[1])

    def ranking(order: Order) -> JudgedRanking:
        rank = joined(lambda part: part.hits[order][0])[moved]
        row = joined(lambda part: part.hits[order][1])[moved]
        hits = Hits(owner, judgments.size, rank, judgments.grade[row], row)
        return JudgedRanking(judgments, hits if shallow is None else ShallowHits(hits, shallow), length, scores)

    rankings = {order: ranking(order) for order in orders}
    return RankedRun(rankings, length)


def empty_ranking(judgments: Judgments) -> JudgedRanking:
    none, no_values = np.empty(0, np.int64), np.empty(0)
    hits = Hits(none, judgments.size, none, no_values, none)
    return JudgedRanking(judgments, hits, np.zeros(judgments.size, np.int64), (none, no_values))
