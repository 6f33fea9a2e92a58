"""The first documents of each query in a block, judged or not."""

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.ranking.blocks import Block
from rankeval.ranking.judged import Order
from rankeval.ranking.ordering import by_score, in_rank_order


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
