"""Steps for runs that retrieve chunks of documents, where the qrels judge whole documents."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import Ids, IdSet, first_occurrences, take
from rankeval.errors import quoted
from rankeval.ranking.blocks import Block
from rankeval.ranking.judged import Order
from rankeval.ranking.ordering import top_places
from rankeval.ranking.steps import best_of_each
from rankeval.readers.reading import Reading


@dataclass(frozen=True)
class CutAtSeparator:
    """An id without the separator is a document's already."""

    separator: str

    def __call__(self, block: Block, reading: Reading) -> Block:
        parts = pc.split_pattern(block.doc_ids.array, self.separator, max_splits=1, reverse=True)
        return replace(block, doc_ids=Ids(take(parts.values, parts.offsets.to_numpy()[:-1].astype(np.int64))))


@dataclass(frozen=True)
class LookUpDocuments:
    chunk_ids: IdSet
    doc_ids: pa.Array

    def __call__(self, block: Block, reading: Reading) -> Block:
        place = self.chunk_ids.find(block.doc_ids)
        unknown = (place < 0).nonzero()[0]
        if len(unknown):
            row = block.first_in_file(unknown)
            message = f"the chunk {quoted(block.doc_of(row))} is not in --doc-map."
            reading.refuse("unknown-chunk", message, block.line[row], query_id=block.query_of(row), count=len(unknown))
            block = block.select((place >= 0).nonzero()[0])
        return replace(block, doc_ids=Ids(take(self.doc_ids, place[place >= 0])))


@dataclass(frozen=True)
class FirstChunks:
    depth: int
    order: Order

    def __call__(self, block: Block, reading: Reading) -> Block:
        _, rows = top_places(block, self.order, self.depth, np.ones(len(block.query_ids), bool))
        return block.select(np.sort(rows))


def best_chunks(block: Block, reading: Reading) -> Block:
    """Each document takes the place of its best chunk. The ranks were the chunks', and are dropped."""
    repeats, earliest = first_occurrences(block.keys(), block.rows.owner, block.doc_ids.array)
    return best_of_each(replace(block, stated_rank=None), repeats, earliest)
