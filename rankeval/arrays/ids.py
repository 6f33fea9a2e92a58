"""Ids as 64-bit keys and words, so that nothing sorts, joins or de-duplicates on strings.

Equal keys are always confirmed on the bytes: a collision costs time and changes no result.
"""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rankeval.arrays.index import KeyIndex
from rankeval.arrays.segments import Bytes, Floats, Ints, Keys, Mask, changes, in_parts, remembered
from rankeval.arrays.spans import TEXT as TEXT
from rankeval.arrays.spans import are_spans, as_indices, between, offsets_of, spans_at
from rankeval.arrays.words import LOW_BYTES, Words, scramble

DIGITS = 20


def take(ids: pa.Array, rows: Ints) -> pa.Array:
    """`ids.take(rows)`, without its conversions, and decoded."""
    if are_spans(ids):
        ids, rows = ids.dictionary, 2 * np.asarray(rows)
    return decoded(pc.call_function("array_take", [ids, as_indices(rows)]))


def subset(values: pa.Array, rows: Ints) -> pa.Array:
    """As `take`, but spans stay spans if their order does."""
    if are_spans(values) and len(rows) and (rows[1:] > rows[:-1]).all():
        return spans_at(values, rows)
    return take(values, rows)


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


def stretches(ids: pa.Array) -> Ints:
    """Where each stretch of equal ids starts, and then the end."""
    edges = np.ones(len(ids) + 1, bool)
    np.logical_not(equal(ids[1:], ids[:-1]), out=edges[1:-1])
    return edges.nonzero()[0]


class Ids:
    """A column of ids. `column` may be spans of a longer text, which are copied only if `array` is asked for."""

    def __init__(self, column: pa.Array) -> None:
        self.column = column
        self._keys: Keys | None = None

    def __len__(self) -> int:
        return len(self.column)

    @property
    @remembered
    def array(self) -> pa.Array:
        return decoded(self.column)

    @remembered
    def _words(self) -> Words:
        return Words(self.column)

    def keys(self) -> Keys:
        if self._keys is None:
            keys = np.empty(len(self), np.uint64)
            for rows in in_parts(len(self)):
                keys[rows] = self._words().keys(rows)
            self._keys = keys
        return self._keys

    def take(self, rows: Ints) -> pa.Array:
        return take(self.column, rows)

    def select(self, rows: Ints) -> Ids:
        chosen = Ids(subset(self.column, rows))
        chosen._keys = None if self._keys is None else self._keys[rows]
        return chosen

    def same(self, rows: Ints, other: Ids, other_rows: Ints) -> Mask:
        """Whether the id in each row is the other's id in the other row."""
        return self._words().same(rows, other._words(), other_rows)

    def sort_within(self, rows: Ints, group: Ints, wanted: Mask | None = None, descending: bool = False) -> Ints:
        """Order each group's rows by the bytes of their ids. `group` never decreases.

        A few bytes are compared at a time. With `wanted`, only those rows need end in their places.
        """
        words = self._words()
        rows = rows.copy()
        slots = np.arange(len(rows))
        longest = words.bounds(rows)[1].max(initial=0)
        offset = 0
        while offset < longest and np.ptp(words.at(rows, offset)) == 0:
            offset += 8
        while len(slots):
            members = rows[slots]
            width = min(7, (64 - int(group[-1]).bit_length()) // 8)
            if offset < longest:
                piece = words.at(members, offset).byteswap() >> np.uint64(64 - 8 * width)
            else:
                piece = words.bounds(members)[1].astype(np.uint64)
            key = group.astype(np.uint64) << np.uint64(8 * width)
            key |= piece ^ LOW_BYTES[width] if descending else piece
            order = key.argsort()
            rows[slots] = members = members[order]
            if offset >= longest:
                break
            still_tied, group = open_groups(changes(key[order]), members, wanted)
            slots = slots[still_tied]
            offset += width
        return rows

    def order(self) -> Ints:
        return self.sort_within(np.arange(len(self)), np.zeros(len(self), np.int64))


def open_groups(first: Mask, rows: Ints, wanted: Mask | None) -> tuple[Ints, Ints]:
    """The places in groups that have several rows, one of them wanted; and those places' groups."""
    alone = first.copy()
    alone[:-1] &= first[1:]
    places = (~alone).nonzero()[0]
    group = first[places].cumsum()
    if wanted is None or not len(places):
        return places, group
    matters = np.zeros(group[-1] + 1, bool)
    matters[group[wanted[rows[places]]]] = True
    kept = matters[group].nonzero()[0]
    return places[kept], group[kept]


def pair_keys(query_keys: Keys, owner: Ints, doc_keys: Keys) -> Keys:
    """One key for each document together with its query, `query_keys[owner]`."""
    keys = scramble(query_keys, 1).take(owner)
    for rows in in_parts(len(keys)):
        part = keys[rows]
        part += doc_keys[rows]
        scramble(part, 2, out=part)
    return keys


def with_values(keys: Keys, values: Floats) -> Keys:
    """One key for each key together with a number. Their sum stands for the rows, in any order."""
    return scramble(keys ^ scramble((values + 0.0).view(np.uint64), 4))


def repeated_keys(keys: Keys) -> Keys:
    """Halves of keys sort twice as quickly, and rule out nearly all."""
    halves = _repeated(keys.astype(np.uint32))
    if not len(halves):
        return keys[:0]
    is_suspect = np.zeros(2**16, bool)
    is_suspect[halves.astype(np.uint16)] = True
    return _repeated(keys[is_suspect[keys.astype(np.uint16)]])


def _repeated(values: NDArray[Any]) -> NDArray[Any]:
    values.sort()
    return values[(values[1:] == values[:-1]).nonzero()]


def first_occurrences(keys: Keys, owner: Ints, ids: pa.Array) -> tuple[Ints, Ints]:
    """The rows whose owner and id an earlier row has too; and for each, the earliest such row."""
    if not len(repeated_keys(keys)):
        return np.empty(0, np.int64), np.empty(0, np.int64)

    texts = Ids(ids)

    def same(asked: Ints, rows: Ints) -> Mask:
        is_same = asked == rows
        other = (~is_same).nonzero()[0]
        asked = asked[other]
        rows = rows[other]
        is_same[other] = (owner[asked] == owner[rows]) & texts.same(asked, texts, rows)
        return is_same

    earliest = KeyIndex(keys).find(keys, same)
    repeats = (earliest != np.arange(len(keys))).nonzero()[0]
    return repeats, earliest[repeats]


def encode(ids: pa.Array) -> tuple[Ids, Ints, bool]:
    """The distinct ids in order of appearance, each row's number among them, and whether any id is scattered."""
    edges = stretches(ids)
    if 2 * len(edges) > len(ids):
        distinct, codes = _dictionary_encoded(ids)
    else:
        distinct = Ids(take(ids, edges[:-1]))
        numbers = np.arange(len(edges) - 1)
        if len(repeated_keys(distinct.keys())):
            distinct, numbers = _dictionary_encoded(distinct.array)
        codes = numbers.repeat(edges[1:] - edges[:-1])
    return distinct, codes, len(distinct) < len(edges) - 1


def _dictionary_encoded(ids: pa.Array) -> tuple[Ids, Ints]:
    encoded = ids.dictionary_encode()
    return Ids(encoded.dictionary), encoded.indices.to_numpy().astype(np.int64)


class IdSet:
    """Distinct ids, prepared for looking up others."""

    def __init__(self, ids: Ids) -> None:
        self.array = ids.array
        self._ids = ids
        self._index = KeyIndex(scramble(ids.keys()))

    def __len__(self) -> int:
        return len(self.array)

    def keys(self) -> Keys:
        return self._ids.keys()

    def find(self, ids: Ids) -> Ints:
        """Each id's position in the set, or -1."""
        return self._index.find(scramble(ids.keys()), lambda asked, rows: ids.same(asked, self._ids, rows))


def natural_order(ids: pa.Array) -> Ints:
    """The order in which people expect ids: 2 before 10, and q2 before q10. Equal ids keep their order.

    Each number is padded with zeros to one length, and then sorts as text.
    """
    padded = pc.replace_substring_regex(ids, r"(\d+)", "0" * DIGITS + r"\1")
    keys = pc.replace_substring_regex(padded, rf"0*(\d{{{DIGITS},}})", r"\1")
    order = pc.sort_indices(pa.table({"key": keys, "id": ids}), [("key", "ascending"), ("id", "ascending")])
    return order.to_numpy().astype("int64")
