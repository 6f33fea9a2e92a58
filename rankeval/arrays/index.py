"""Tables of keys, for joins."""

from collections.abc import Callable

import numpy as np

from rankeval.arrays.segments import Ints, Keys, Mask, Segments, in_parts

STEPS_BEFORE_SEARCH = 2
SIEVE_BITS = 18

# Whether the rows that were asked for are the same as these rows of the index, judged by their bytes.
Confirm = Callable[[Ints, Ints], Mask]


class KeyIndex:
    """Finds rows by their keys, whose high bits must be evenly spread.

    An entry is a key with its row in place of the low bits. The entries are sorted, and a table says where those
    with the same first few bits start.
    """

    def __init__(self, keys: Keys, numbers: Ints | None = None) -> None:
        """`numbers` are the keys' rows, if they are only some of a table's."""
        self._size = len(keys) if numbers is None else int(numbers.max(initial=-1)) + 1
        self._row_mask = np.uint64(2 ** self._size.bit_length() - 1)
        self._entries = (np.arange(len(keys) + 1) if numbers is None else np.append(numbers, 0)).view(np.uint64)
        for rows in in_parts(len(keys)):
            self._entries[:-1][rows] |= keys[rows] & ~self._row_mask
        self._entries[-1] = 2**64 - 1
        self._entries.sort()

        # Most keys should find their entry, or that there is none, at the first try. A small table can be sparser.
        bits = max(3 * len(keys) // 2, min(16 * len(keys), 2**15), 1).bit_length()
        self._shift = np.uint64(64 - bits)
        self._starts = np.zeros(2**bits + 1, np.min_scalar_type(len(keys) + 1))
        for rows in in_parts(len(keys)):
            np.add.at(self._starts[1:], self._cell(self._entries[:-1][rows]), self._starts.dtype.type(1))
        self._starts.cumsum(dtype=self._starts.dtype, out=self._starts)

    def find(self, keys: Keys, same: Confirm) -> Ints:
        """The first row for each key, or -1."""
        found = np.full(len(keys), -1)
        for part in in_parts(len(keys)):
            self.fill_in(found, np.arange(part.start, part.stop), keys[part], same)
        return found

    def fill_in(self, found: Ints, asked: Ints, keys: Keys, same: Confirm) -> None:
        """Set `found[asked]` to the rows that have these keys, where there are any."""
        high = keys & ~self._row_mask
        place, row = self._first_places(high)
        row ^= high  # Only the row is left of an entry with the same high bits.
        open_keys = (row < self._size).nonzero()[0]
        while len(open_keys):
            rows = row[open_keys].view(np.int64)
            is_same = same(asked[open_keys], rows)
            found[asked[open_keys]] = rows
            open_keys = open_keys[~is_same]
            found[asked[open_keys]] = -1
            place[open_keys] += 1
            row[open_keys] = self._entries[place[open_keys]] ^ high[open_keys]
            open_keys = open_keys[row[open_keys] < self._size]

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


class GroupedIndex:
    """Each of `size` groups has its own stretch of the index, which stays in the cache while its keys are found."""

    def __init__(self, keys: Keys, group: Ints, size: int, numbers: Ints | None = None) -> None:
        count = np.bincount(group, minlength=size + 1).view(np.uint64)  # The last, empty stretch is for group -1.
        width = count * np.uint64((2**64 - 1) // max(len(keys), 1))
        self._start = width.cumsum() - width
        self._scale = width >> np.uint64(32)
        placed = np.empty_like(keys)
        for rows in in_parts(len(keys)):
            placed[rows] = _placed(keys[rows], group[rows], self._start, self._scale)
        self._index = KeyIndex(placed, numbers)
        # Against few keys, one look at a sieve rules out nearly all that are asked for.
        self._sieve = None
        if len(keys) <= 2**SIEVE_BITS // 8:
            self._sieve = np.zeros(2**SIEVE_BITS, bool)
            self._sieve[_mesh(keys)] = True

    def find(self, keys: Keys, group: Ints, asked: Segments, same: Confirm) -> Ints:
        """The first row for each key, or -1. The keys' groups are `group[asked.owner]`."""
        start = self._start[group]
        scale = self._scale[group]
        found = np.full(len(keys), -1)
        for part in in_parts(len(keys)):
            passed = slice(None) if self._sieve is None else self._sieve.take(_mesh(keys[part])).nonzero()[0]
            placed = _placed(keys[part][passed], asked.owner[part][passed], start, scale)
            self._index.fill_in(found, np.arange(part.start, part.stop)[passed], placed, same)
        return found


def _mesh(keys: Keys) -> Ints:
    return (keys >> np.uint64(64 - SIEVE_BITS)).view(np.int64)


def _placed(keys: Keys, owner: Ints, start: Keys, scale: Keys) -> Keys:
    placed = keys >> np.uint64(32)
    placed *= scale.take(owner)
    placed += start.take(owner)
    return placed
