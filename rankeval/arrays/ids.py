"""Ids as 64-bit keys and words, so that nothing sorts, joins or de-duplicates on strings.

Equal keys are always confirmed on the bytes: a collision costs time and changes no result.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankeval.arrays.segments import Bytes, Floats, Ints, Mask, changes, remembered

Keys = NDArray[np.uint64]

TEXT = pa.large_string()
MULTIPLIER = 0x9E3779B97F4A7C15
LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
MOST_WORDS = 32
WORD_OFFSETS = 8 * np.arange(MOST_WORDS)[:, None]
ROWS_AT_ONCE = 1 << 17
STEPS_BEFORE_SEARCH = 2


def offsets_of(ids: pa.Array) -> Ints:
    return np.frombuffer(ids.buffers()[1], np.int64, len(ids) + 1, 8 * ids.offset)


def as_indices(rows: Ints) -> pa.Array:
    return pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))])


def take(ids: pa.Array, rows: Ints) -> pa.Array:
    """`ids.take(rows)`, without its conversions, and decoded."""
    return decoded(pc.call_function("array_take", [ids, as_indices(rows)]))


def decoded(values: pa.Array) -> pa.Array:
    return values.dictionary_decode() if isinstance(values, pa.DictionaryArray) else values


def mask_of(booleans: pa.Array) -> Mask:
    return booleans.to_numpy(zero_copy_only=False)


def equal(left: pa.Array, right: Any) -> Mask:
    return mask_of(pc.call_function("equal", [left, right]))


def bytes_of(ids: pa.Array) -> memoryview:
    """The ids' text, one after another."""
    offsets = offsets_of(ids)
    return memoryview(ids.buffers()[2] or b"")[offsets[0] : offsets[-1]]


def from_bytes(text: Bytes, lengths: NDArray[Any]) -> pa.Array:
    """The ids that have these lengths, and stand one after another in the text."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    offsets[1:] = lengths
    return between(text, offsets.cumsum(out=offsets))


def between(text: Bytes, offsets: Ints) -> pa.Array:
    """The text from each offset to the next, not copied."""
    return pa.Array.from_buffers(TEXT, max(0, len(offsets) - 1), [None, pa.py_buffer(offsets), pa.py_buffer(text)])


def stretches(ids: pa.Array) -> Ints:
    """Where each stretch of equal ids starts, and then the end."""
    edges = np.ones(len(ids) + 1, bool)
    np.logical_not(equal(ids[1:], ids[:-1]), out=edges[1:-1])
    return edges.nonzero()[0]


def scramble(values: Keys, salt: int = 0) -> Keys:
    """Spread every bit over the whole word. Zero stays zero."""
    return _folded(values * np.uint64(MULTIPLIER * (2 * salt + 1) % 2**64))


def _folded(products: Keys) -> Keys:
    products ^= products >> np.uint64(32)
    return products


class _Words:
    """The text of ids, readable eight bytes at a time."""

    def __init__(self, ids: pa.Array) -> None:
        offsets = offsets_of(ids)
        text = bytes_of(ids)
        self._padded = np.empty(len(text) + 8 * MOST_WORDS, np.uint8)
        self._padded[: len(text)] = np.frombuffer(text, np.uint8)
        self._size = len(text)
        self.starts = offsets[:-1] - offsets[0] if offsets[0] else offsets[:-1]
        self.lengths = offsets[1:] - offsets[:-1]

    def read(self, starts: Ints, lengths: Ints, count: int) -> Keys:
        """A row for each of `count` words, and a column for each stretch of the text. Past its length are zeros."""
        # Fetching many bytes from one place costs no more than fetching eight.
        window_at_every_byte = np.ndarray((self._size + 1,), f"V{8 * count}", self._padded, strides=(1,))
        words = np.ascontiguousarray(window_at_every_byte[starts].view("<u8").reshape(-1, count).T)
        whole = max(0, lengths.min() // 8)
        words[whole:] &= LOW_BYTES.take(lengths - WORD_OFFSETS[whole:count], mode="clip")
        return words

    def at(self, rows: Ints, offset: int) -> Keys:
        """Eight bytes of each id from `offset`."""
        return self.read(np.minimum(self.starts[rows] + offset, self._size), self.lengths[rows] - offset, 1)[0]

    def keys(self) -> Keys:
        """The sum of each id's words, scrambled with their offsets as salts."""
        keys = np.zeros(len(self.lengths), np.uint64)
        rows: Ints | slice = slice(None)
        starts = self.starts
        lengths = self.lengths
        offset = 0
        while len(lengths):
            # Each round reads as much as most ids have. Only the longer ones go on to the next.
            longest = int(lengths.max())
            wanted = longest if longest <= 16 else min(longest, 8 + int(lengths.mean()))
            count = min(MOST_WORDS, max(1, math.ceil(wanted / 8)))
            words = self.read(starts, lengths, count)
            words *= (2 * (WORD_OFFSETS[:count] + offset) + 1).view(np.uint64) * np.uint64(MULTIPLIER)
            keys[rows] += _folded(words).sum(axis=0) if count > 1 else _folded(words[0])
            if longest <= 8 * count:
                break
            longer = (lengths > 8 * count).nonzero()[0]
            rows = longer if isinstance(rows, slice) else rows[longer]
            starts = starts[longer] + 8 * count
            lengths = lengths[longer] - 8 * count
            offset += 8 * count
        return keys


class Ids:
    """A column of ids, with their keys and their byte order."""

    def __init__(self, array: pa.Array) -> None:
        self.array = array

    def __len__(self) -> int:
        return len(self.array)

    @remembered
    def keys(self) -> Keys:
        if len(self) <= ROWS_AT_ONCE:
            return _Words(self.array).keys()
        starts = range(0, len(self), ROWS_AT_ONCE)
        return np.concatenate([_Words(self.array.slice(start, ROWS_AT_ONCE)).keys() for start in starts])

    def sort_within(self, rows: Ints, group: Ints, wanted: Mask | None = None, descending: bool = False) -> Ints:
        """Order each group's rows by the bytes of their ids. `group` never decreases.

        A few bytes are compared at a time. With `wanted`, only those rows need end in their places.
        """
        words = _Words(self.array)
        rows = rows.copy()
        slots = np.arange(len(rows))
        longest = words.lengths[rows].max(initial=0)
        offset = 0
        while offset < longest and np.ptp(words.at(rows, offset)) == 0:
            offset += 8
        while len(slots):
            members = rows[slots]
            width = min(7, (64 - int(group[-1]).bit_length()) // 8)
            if offset < longest:
                piece = words.at(members, offset).byteswap() >> np.uint64(64 - 8 * width)
            else:
                piece = words.lengths[members].astype(np.uint64)
            key = group.astype(np.uint64) << np.uint64(8 * width)
            key |= piece ^ LOW_BYTES[width] if descending else piece
            order = key.argsort()
            rows[slots] = members = members[order]
            if offset >= longest:
                break
            still_tied, group = open_groups(changes(key[order]), None if wanted is None else wanted[members])
            slots = slots[still_tied]
            offset += width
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
    if not len(repeated_keys(keys)):
        return np.empty(0, np.int64), np.empty(0, np.int64)

    def same(asked: Ints, rows: Ints) -> Mask:
        is_same = asked == rows
        other = (~is_same).nonzero()[0]
        asked = asked[other]
        rows = rows[other]
        is_same[other] = (owner[asked] == owner[rows]) & equal(take(ids, asked), take(ids, rows))
        return is_same

    earliest = KeyIndex(keys).find(keys, same)
    repeats = (earliest != np.arange(len(keys))).nonzero()[0]
    return repeats, earliest[repeats]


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


class KeyIndex:
    """Finds rows by their keys, whose high bits must be well mixed.

    An entry is a key with its row in place of the low bits. The entries are sorted, and a table says where those
    with the same first few bits start.
    """

    def __init__(self, keys: Keys) -> None:
        self._size = len(keys)
        self._row_mask = np.uint64(2 ** len(keys).bit_length() - 1)
        self._entries = np.arange(len(keys) + 1, dtype=np.uint64)
        self._entries[:-1] |= keys & ~self._row_mask
        self._entries[-1] = 2**64 - 1
        self._entries.sort()
        # Most keys should find their entry, or that there is none, at the first try. A small table can be sparser.
        bits = max(2 * len(keys), min(16 * len(keys), 2**15), 1).bit_length()
        self._shift = np.uint64(64 - bits)
        steps = np.diff(self._cell(self._entries), prepend=-1)
        self._starts = np.arange(len(keys) + 1, dtype=np.min_scalar_type(len(keys))).repeat(steps)

    def _cell(self, keys: Keys) -> Ints:
        return (keys >> self._shift).view(np.int64)

    def _first_places(self, keys: Keys) -> tuple[Ints, Keys]:
        """`entries.searchsorted(keys)`, and the entries there."""
        place = self._starts.take(self._cell(keys)).astype(np.int64)
        entry = self._entries.take(place)
        early = (entry < keys).nonzero()[0]
        for step in range(STEPS_BEFORE_SEARCH + 1):
            if not len(early):
                break
            wanted = keys[early]
            further = place[early] + 1 if step < STEPS_BEFORE_SEARCH else self._entries.searchsorted(wanted)
            place[early] = further
            entry[early] = next_entry = self._entries.take(further)
            early = early[(next_entry < wanted).nonzero()[0]]
        return place, entry

    def find(self, keys: Keys, same: Callable[[Ints, Ints], Mask]) -> Ints:
        """The first row for each key, or -1. `same(asked, rows)` confirms candidates on their bytes."""
        found = np.full(len(keys), -1)
        for start in range(0, len(keys), ROWS_AT_ONCE):
            high = keys[start : start + ROWS_AT_ONCE] & ~self._row_mask
            place, row = self._first_places(high)
            row ^= high  # Only the row is left of an entry with the same high bits.
            asked = (row < self._size).nonzero()[0]
            while len(asked):
                rows = row[asked].view(np.int64)
                is_same = same(asked + start, rows)
                found[asked + start] = np.where(is_same, rows, -1)
                asked = asked[~is_same]
                place[asked] += 1
                row[asked] = self._entries[place[asked]] ^ high[asked]
                asked = asked[row[asked] < self._size]
        return found


class IdSet:
    """Distinct ids, prepared for looking up others."""

    def __init__(self, ids: Ids) -> None:
        self.array = ids.array
        self._index = KeyIndex(scramble(ids.keys()))

    def __len__(self) -> int:
        return len(self.array)

    def find(self, ids: Ids) -> Ints:
        """Each id's position in the set, or -1."""
        return self._index.find(
            scramble(ids.keys()), lambda asked, rows: equal(take(ids.array, asked), take(self.array, rows))
        )
