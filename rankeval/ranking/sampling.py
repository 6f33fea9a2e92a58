"""Samples by key: what they hold depends on the ids, and never on the order of rows or the size of blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rankeval.arrays.segments import Ints, Keys, Mask, remembered
from rankeval.ranking.blocks import Block
from rankeval.ranking.shallow import near_top
from rankeval.readers.reading import Reading


def lowest_keys(keys: Keys, size: int) -> Mask:
    """Marks the rows that have one of so many of the lowest keys."""
    distinct = np.unique(keys)
    return keys <= distinct[:size].max(initial=0)


def candidates(keys: Keys, size: int, reading: Reading, purpose: str) -> Ints:
    """Those of a block's keys that may be among the `lowest_keys` of the whole input. Later blocks have ever fewer."""
    lowest = _lowest_so_far(reading)
    if purpose not in lowest and len(keys) <= size:
        lowest[purpose] = keys
        return np.arange(len(keys))
    own = np.partition(keys, size)[:size] if len(keys) > size else keys
    lowest[purpose] = kept = np.union1d(lowest.get(purpose, own), own)[:size]
    return (keys <= kept.max(initial=0)).nonzero()[0]


@remembered
def _lowest_so_far(reading: Reading) -> dict[str, Keys]:
    """It needs no lock: if one thread overwrites another's keys, that only leaves more candidates."""
    return {}


@dataclass(frozen=True)
class TopSample:
    """The best documents of some queries. Each row has the key of its query, and of its pair."""

    query_key: Keys
    key: Keys
    doc_ids: pa.Array

    @classmethod
    def of(cls, block: Block, is_eligible: Mask, size: int, depth: int, reading: Reading) -> TopSample:
        """Ties at the depth are taken whole."""
        query_keys = block.query_ids.keys()
        eligible = (is_eligible & (block.rows.count() > 0)).nonzero()[0]
        chosen = eligible[candidates(query_keys[eligible], size, reading, f"top {size} to {depth}")]
        if len(chosen) == len(query_keys) and block.rows.count().max() <= depth:
            return cls(query_keys[block.rows.owner], block.keys(), block.doc_ids.array)
        depths = np.zeros(len(query_keys), np.int64)
        depths[chosen] = depth
        rows = near_top(block, False, depths) if len(chosen) else chosen
        return cls(query_keys[block.rows.owner[rows]], block.keys()[rows], block.doc_ids.take(rows))

    @classmethod
    def joined(cls, blocks: Sequence[TopSample], size: int) -> TopSample:
        if len(blocks) == 1:
            return blocks[0]
        query_key = np.concatenate([each.query_key for each in blocks])
        key = np.concatenate([each.key for each in blocks])
        doc_ids = pa.concat_arrays([each.doc_ids for each in blocks])
        chosen = lowest_keys(query_key, size)
        return cls(query_key[chosen], key[chosen], doc_ids.filter(chosen))
