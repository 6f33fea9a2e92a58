"""Pairs of a query and a document that are removed from the qrels and from every run."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import Ids, pair_keys
from rankeval.arrays.index import KeyIndex
from rankeval.arrays.segments import Ints, Keys, Mask
from rankeval.errors import counted, some
from rankeval.ranking.blocks import Block
from rankeval.ranking.judgments import Lines, select
from rankeval.readers.reading import Reading


def _keys_of(query_ids: pa.Array, doc_ids: pa.Array) -> Keys:
    return pair_keys(Ids(query_ids).keys(), np.arange(len(query_ids)), Ids(doc_ids).keys())


class Exclusions:
    """A step. `digest` is the same for the same pairs, in any order and format."""

    def __init__(self, query_ids: pa.Array, doc_ids: pa.Array, source: Reading) -> None:
        self._notes = source.problems()
        self._query_ids = Ids(query_ids)
        self._doc_ids = Ids(doc_ids)
        keys = _keys_of(query_ids, doc_ids)
        self._index = KeyIndex(keys)
        self.digest = f"pairs:{int(np.unique(keys).sum()):016x}"

    def __call__(self, block: Block, reading: Reading) -> Block:
        is_excluded = self._has(block.keys(), block.query_ids, block.rows.owner, block.doc_ids)
        if not is_excluded.any():
            return block
        message = "documents were removed by --exclude."
        reading.report("note", "excluded", message, block.line[is_excluded].min(), count=is_excluded.sum())
        return block.select((~is_excluded).nonzero()[0])

    def judgments_without(self, lines: Lines, reading: Reading) -> Lines:
        """A query that loses all its judgments is no longer judged."""
        reading.reported += self._notes
        query_ids = lines["query_id"]
        keys = _keys_of(query_ids, lines["doc_id"])
        is_excluded = self._has(keys, Ids(query_ids), np.arange(len(keys)), Ids(lines["doc_id"]))
        if len(keys) and is_excluded.all():
            raise reading.fatal("all-excluded", "--exclude removes every judgment.")
        kept = select(lines, (~is_excluded).nonzero()[0])
        message = f"--exclude removes {counted(int(is_excluded.sum()), 'judgment')}."
        lost = query_ids.unique().filter(pc.invert(pc.is_in(query_ids.unique(), kept["query_id"])))
        if len(lost):
            message += f" That leaves out {counted(len(lost), 'query')} with no other: {some(lost)}."
        reading.report("warning" if len(lost) else "note", "excluded-judgments", message)
        if not len(query_ids.filter(pc.is_in(query_ids, self._query_ids.array))):
            samples = f"It has {some(self._query_ids.array.unique())}; the qrels have {some(query_ids.unique())}."
            reading.report("warning", "nothing-excluded", f"no query of --exclude is judged. {samples}")
        return kept

    def _has(self, keys: Keys, query_ids: Ids, query: Ints, doc_ids: Ids) -> Mask:
        def same(asked: Ints, rows: Ints) -> Mask:
            same_query = query_ids.same(query[asked], self._query_ids, rows)
            return same_query & doc_ids.same(asked, self._doc_ids, rows)

        return self._index.find(keys, same) >= 0
