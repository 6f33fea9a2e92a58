"""Joins a run to the judgments, block by block, and keeps only what measures need."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.engine import symptoms
from rankeval.engine.blocks import Block, scan
from rankeval.engine.judgments import Judgments
from rankeval.engine.ordering import grades_for, in_rank_order
from rankeval.ids import IdSet
from rankeval.ranking.hits import Hits
from rankeval.ranking.judged import JudgedRanking, Order
from rankeval.readers.reading import Reading
from rankeval.segments import Floats, Ints, spans
from rankeval.threads import Threads


@dataclass(frozen=True)
class Joined:
    """A block with each query's number and each row's judgment, or -1 where the qrels have none."""

    block: Block
    query: Ints
    judgment: Ints


Inspect = Callable[[Joined, Reading], Any]


@dataclass(frozen=True)
class RankedRun:
    """`rankings` has one for each order. `inspected` is what `inspect` returned for each block."""

    query_ids: pa.Array
    rankings: dict[Order, JudgedRanking]
    length: Ints
    inspected: list[Any]


@dataclass(frozen=True)
class _Part:
    query: Ints
    length: Ints
    found: Ints
    scores: tuple[Ints, Floats]
    hits: dict[Order, tuple[Ints, Ints]]
    symptoms: symptoms.Symptoms
    inspected: Any


def rank_run(
    reading: Reading,
    judgments: Judgments,
    orders: Collection[Order],
    threads: Threads,
    collection: IdSet | None = None,
    inspect: Inspect | None = None,
) -> RankedRun:
    def reduce(block: Block) -> _Part:
        owner, query = block.rows.owner, judgments.query_ids.find(block.query_ids)
        judgment = judgments.find(query, block.rows.count(), block.doc_ids.array, block.keys())
        is_judged = judgment >= 0
        hits = {}
        for order in orders:
            rows = in_rank_order(block, order, is_judged, grades_for(order, judgment, judgments.grade))
            places = is_judged[rows].nonzero()[0]
            hits[order] = places + 1 - block.rows.starts()[owner[places]], judgment[rows[places]]
        symptoms.report_other_accents(block, judgment, judgments, reading)
        if collection is not None:
            symptoms.require_known_documents(block, collection, reading)
        judged, known = is_judged.nonzero()[0], query >= 0
        return _Part(
            query[known],
            block.rows.count()[known],
            np.bincount(owner[judged], minlength=len(query))[known],
            (judgment[judged], block.score[judged]),
            hits,
            symptoms.of_block(block, query, reading),
            inspect(Joined(block, query, judgment), reading) if inspect else None,
        )

    parts = scan(reading, reduce, threads)
    run = _assembled(parts, judgments, orders)
    is_any_judged = any(len(part.scores[0]) for part in parts)
    symptoms.report([part.symptoms for part in parts], run.length, is_any_judged, judgments, reading)
    return run


def _assembled(parts: list[_Part], judgments: Judgments, orders: Collection[Order]) -> RankedRun:
    """Each query is in one part, so its hits only have to be moved to their place."""

    def joined(pick: Callable[[_Part], Any]) -> Any:
        return np.concatenate([pick(part) for part in parts]) if len(parts) > 1 else pick(parts[0])

    query, found = joined(lambda part: part.query), joined(lambda part: part.found)
    length, counts, starts = np.zeros((3, judgments.size), np.int64)
    length[query], counts[query], starts[query] = joined(lambda part: part.length), found, found.cumsum() - found
    moved, owner = spans(starts, counts), np.arange(judgments.size).repeat(counts)
    scores = joined(lambda part: part.scores[0]), joined(lambda part: part.scores[1])

    def ranking(order: Order) -> JudgedRanking:
        rank, row = joined(lambda part: part.hits[order][0])[moved], joined(lambda part: part.hits[order][1])[moved]
        return JudgedRanking(judgments, Hits(owner, judgments.size, rank, judgments.grade[row], row), length, scores)

    rankings = {order: ranking(order) for order in orders}
    return RankedRun(judgments.query_ids.array, rankings, length, [part.inspected for part in parts])


def empty_ranking(judgments: Judgments) -> JudgedRanking:
    none, no_values = np.empty(0, np.int64), np.empty(0)
    hits = Hits(none, judgments.size, none, no_values, none)
    return JudgedRanking(judgments, hits, np.zeros(judgments.size, np.int64), (none, no_values))
