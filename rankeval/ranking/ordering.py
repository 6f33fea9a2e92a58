"""Puts a block's documents in rank order, and finds the first of each query."""

import numpy as np

from rankeval.arrays.ids import open_groups
from rankeval.arrays.segments import Floats, Ints, Mask, changes, descending_within, packed, remembered, unpacked
from rankeval.ranking.blocks import Block
from rankeval.ranking.judged import Order


@remembered
def by_score(block: Block, float32: bool) -> tuple[Ints, Mask]:
    """The rows by falling score within each query, and where each stretch of equal scores starts."""
    with np.errstate(over="ignore"):
        score = block.score.astype(np.float32) if float32 else block.score
    new_query = changes(block.rows.owner)
    if ((score[1:] > score[:-1]) > new_query[1:]).any():
        rows = descending_within(block.rows.owner, block.rows.size, score)
        return rows, changes(score[rows]) | new_query
    return np.arange(len(score)), changes(score) | new_query


def in_rank_order(block: Block, order: Order, wanted: Mask, grade: Floats | None = None) -> Ints:
    """The rows by query and rank. Only the `wanted` ones are sure to be in their places.

    The best and worst orders need each row's `grade`.
    """
    rows, starts = by_score(block, order.float32)
    if starts.all():
        return rows
    slots, group = open_groups(starts, rows, wanted)
    if not len(slots):
        return rows
    rows = rows.copy()
    tied = rows[slots]
    if order.ties == "file":
        rows[slots] = unpacked(np.sort(packed(group, tied)))[1]
        return rows
    if grade is not None:
        tied = tied[np.lexsort((-grade[tied] if order.ties == "best" else grade[tied], group))]
        group = (changes(group) | changes(grade[tied])).cumsum()
    rows[slots] = block.doc_ids.sort_within(tied, group, wanted, descending=order.ties != "ascending")
    return rows


def grades_for(order: Order, judgment: Ints, grades: Floats) -> Floats | None:
    """An unjudged document is worse than any grade."""
    return np.append(grades, -np.inf)[judgment] if order.ties in ("best", "worst") else None


def top_places(
    block: Block, order: Order, depth: int | None, chosen: Mask, grade: Floats | None = None
) -> tuple[Ints, Ints]:
    """For the `chosen` queries: the places within the depth, counted over the whole block, and the row at each."""
    is_kept = chosen[block.rows.owner] & (block.rows.running_count() <= (depth or len(block.score)))
    places = is_kept.nonzero()[0]
    rows, starts = by_score(block, order.float32)
    # Any member of a tie that reaches into the top may end there.
    tie = starts.cumsum()
    wanted = np.zeros(len(rows), bool)
    wanted[rows] = np.isin(tie, tie[places], kind="table")
    return places, in_rank_order(block, order, wanted, grade)[places]
