"""Ids as 64-bit keys and words, so that nothing sorts, joins or de-duplicates on strings.

Equal keys are always confirmed on the bytes: a collision costs time and changes no result.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankeval.arrays.segments import Floats, Ints, Mask, changes, remembered

Keys = NDArray[np.uint64]

TEXT = pa.large_string()
MULTIPLIER = 0x9E3779B97F4A7C15
LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)


def offsets_of(ids: pa.Array) -> Ints:
    return np.frombuffer(ids.buffers()[1], np.int64, len(ids) + 1, 8 * ids.offset)


def take(ids: pa.Array, rows: Ints) -> pa.Array:
    """`ids.take(rows)`, without its conversions."""
    indices = pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows))])
    return pc.call_function("array_take", [ids, indices])


def mask_of(booleans: pa.Array) -> Mask:
    return booleans.to_numpy(zero_copy_only=False)


def equal(left: pa.Array, right: Any) -> Mask:
    return mask_of(pc.call_function("equal", [left, right]))


def bytes_of(ids: pa.Array) -> memoryview:
    """The ids' text, one after another."""
    offsets = offsets_of(ids)
    return memoryview(ids.buffers()[2] or b"")[offsets[0] : offsets[-1]]


def stretches(ids: pa.Array) -> Ints:
    """Where each stretch of equal ids starts, and then the end."""
    edges = np.ones(len(ids) + 1, bool)
    np.logical_not(equal(ids[1:], ids[:-1]), out=edges[1:-1])
    return edges.nonzero()[0]


def scramble(values: Keys, salt: int = 0) -> Keys:
    """Spread every bit over the whole word. Zero stays zero."""
    mixed = values * np.uint64(MULTIPLIER * (2 * salt + 1) % 2**64)
    mixed ^= mixed >> np.uint64(32)
    return mixed


class Ids:
    """A column of ids, readable eight bytes at a time."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @remembered
    def _layout(self) -> tuple[Keys, Ints, Ints]:
        offsets = offsets_of(self.array)
        first, size = int(offsets[0]), int(offsets[-1] - offsets[0])
        padded = np.zeros(size + 8, np.uint8)
        padded[:size] = np.frombuffer(self.array.buffers()[2] or b"", np.uint8, size, first)
        word_at_every_byte = np.ndarray((size + 1,), "<u8", padded, strides=(1,))
        return word_at_every_byte, offsets[:-1] - first, offsets[1:] - offsets[:-1]

    def _word(self, rows: Ints | slice, offset: int) -> Keys:
        """Eight bytes of each id from `offset`, with zeros past its end."""
        words, starts, lengths = self._layout()
        places = starts[rows] if offset == 0 else np.minimum(starts[rows] + offset, len(words) - 1)
        return words[places] & LOW_BYTES.take(lengths[rows] - offset, mode="clip")

    @remembered
    def keys(self) -> Keys:
        lengths = self._layout()[2]
        keys = scramble(self._word(slice(None), 0))
        rows: Ints | slice = slice(None)
        for offset in range(8, lengths.max(initial=0), 8):
            # Words past an id's end add nothing, so short ids may leave whenever that saves work.
            longer = lengths[rows] > offset
            if 2 * np.count_nonzero(longer) < len(longer):
                rows = longer.nonzero()[0] if isinstance(rows, slice) else rows[longer]
            keys[rows] += scramble(self._word(rows, offset), offset)
        return keys

    def sort_within(self, rows: Ints, group: Ints, wanted: Mask | None = None, descending: bool = False) -> Ints:
        """Order each group's rows by the bytes of their ids. `group` never decreases.

        A few bytes are compared at a time. With `wanted`, only those rows need end in their places.
        """
        lengths = self._layout()[2]
        rows, slots, offset, longest = rows.copy(), np.arange(len(rows)), 0, lengths[rows].max(initial=0)
        while offset < longest and np.ptp(self._word(rows, offset)) == 0:
            offset += 8
        while len(slots):
            members = rows[slots]
            width = min(7, (64 - int(group[-1]).bit_length()) // 8)
            if offset < longest:
                piece = self._word(members, offset).byteswap() >> np.uint64(64 - 8 * width)
            else:
                piece = lengths[members].astype(np.uint64)
            key = group.astype(np.uint64) << np.uint64(8 * width)
            key |= piece ^ LOW_BYTES[width] if descending else piece
            order = key.argsort()
            rows[slots] = members = members[order]
            if offset >= longest:
                break
            still_tied, group = open_groups(changes(key[order]), None if wanted is None else wanted[members])
            slots, offset = slots[still_tied], offset + width
        return rows

    def order(self) -> Ints:
        return self.sort_within(np.arange(len(self)), np.zeros(len(self), np.int64))


def open_groups(first: Mask, wanted: Mask | None) -> tuple[Ints, Ints]:
    """The rows in groups that have several members, one of them wanted; and those rows' groups."""
    alone = first.copy()
    alone[:-1] &= first[1:]
    rows = (~alone).nonzero()[0]
    group = first[rows].cumsum()
    if wanted is not None and len(rows):
        matters = np.zeros(group[-1] + 1, bool)
        matters[group[wanted[rows]]] = True
        kept = matters[group].nonzero()[0]
        rows, group = rows[kept], group[kept]
    return rows, group


def pair_keys(query_keys: Keys, owner: Ints, doc_keys: Keys) -> Keys:
    """One key for each document together with its query, `query_keys[owner]`."""
    return scramble(scramble(query_keys, 1).take(owner) + doc_keys, 2)


def with_values(keys: Keys, values: Floats) -> Keys:
    """One key for each key together with a number. Their sum stands for the rows, in any order."""
    return scramble(keys ^ scramble((values + 0.0).view(np.uint64), 4))


def repeated_keys(keys: Keys) -> Keys:
    ordered = np.sort(keys)
    return ordered[1:][ordered[1:] == ordered[:-1]]


def first_occurrences(keys: Keys, owner: Ints, ids: pa.Array) -> tuple[Ints, Ints]:
    """The rows whose owner and id an earlier row has too; and for each, the earliest such row."""
    repeated = repeated_keys(keys)
    if not len(repeated):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    suspects = np.isin(keys, repeated, kind="sort").nonzero()[0]
    exact = owner[suspects] * len(suspects) + take(ids, suspects).dictionary_encode().indices.to_numpy()
    _, first, same = np.unique(exact, return_index=True, return_inverse=True)
    earliest = suspects[first[same]]
    return suspects[earliest != suspects], earliest[earliest != suspects]


def encode(ids: pa.Array) -> tuple[Ids, Ints, bool]:
    """The distinct ids in order of appearance, each row's number among them, and whether any id is scattered."""
    edges = stretches(ids)
    if 2 * len(edges) > len(ids):
        encoded = ids.dictionary_encode()
        distinct, codes = Ids(encoded.dictionary), encoded.indices.to_numpy().astype(np.int64)
    else:
        distinct, numbers = Ids(take(ids, edges[:-1])), np.arange(len(edges) - 1)
        if len(repeated_keys(distinct.keys())):
            encoded = distinct.array.dictionary_encode()
            distinct, numbers = Ids(encoded.dictionary), encoded.indices.to_numpy().astype(np.int64)
        codes = numbers.repeat(edges[1:] - edges[:-1])
    return distinct, codes, len(distinct) < len(edges) - 1


def slots_of(keys: Keys, first: Any, count: Any) -> Ints:
    """Spreads keys evenly over `count` rows from the `first`, with 32 bits of fraction."""
    return (keys >> np.uint64(32)).view(np.int64) * count + (first << 32)


class KeyIndex:
    """Finds rows by slot: the sorted slots, and a table of where each half of a row's range starts."""

    def __init__(self, slots: Ints) -> None:
        self._rows = slots.argsort()
        ordered = slots[self._rows]
        self._slots = np.append(ordered, np.iinfo(np.int64).max)
        counts = np.bincount((ordered >> 31) + 1, minlength=2 * len(slots) + 1)
        self._starts = counts.cumsum(out=counts)

    def find(self, slots: Ints, same: Callable[[Ints, Ints], Mask]) -> Ints:
        """The row for each slot, or -1. `same(asked, rows)` confirms candidates on their bytes."""
        found, asked, place = np.full(len(slots), -1), np.arange(len(slots)), self._starts.take(slots >> 31)
        candidates, rows = [asked[:0]], [asked[:0]]
        while len(asked):
            stored = self._slots.take(place)
            onward = (stored <= slots).nonzero()[0]
            asked, place, slots = asked[onward], place[onward], slots[onward]
            hit = (stored[onward] == slots).nonzero()[0]
            candidates.append(asked[hit])
            rows.append(place[hit])
            place += 1
        asked, row = np.concatenate(candidates), self._rows[np.concatenate(rows)]
        confirmed = same(asked, row)
        found[asked[confirmed]] = row[confirmed]
        return found


class IdSet:
    """Distinct ids, prepared for looking up others."""

    def __init__(self, ids: Ids) -> None:
        self.array = ids.array
        self._index = KeyIndex(self._slots(ids))

    def __len__(self) -> int:
        return len(self.array)

    def find(self, ids: Ids) -> Ints:
        """Each id's position in the set, or -1."""
        return self._index.find(
            self._slots(ids), lambda asked, rows: equal(take(ids.array, asked), take(self.array, rows))
        )

    def _slots(self, ids: Ids) -> Ints:
        return slots_of(scramble(ids.keys()), 0, len(self))
