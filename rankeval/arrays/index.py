"""A table of keys, for joins."""

from collections.abc import Callable

import numpy as np

from rankeval.arrays.segments import ROWS_AT_ONCE, Ints, Keys, Mask

STEPS_BEFORE_SEARCH = 2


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
