"""Reads ids eight bytes at a time, to make their keys and to compare them."""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rankeval.arrays.segments import Ints, Keys, Mask
from rankeval.arrays.spans import are_spans, offsets_of

MULTIPLIER = 0x9E3779B97F4A7C15
LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
HALF_WORD = np.array(32, np.uint64)
MAX_WORDS = 32
WORD_OFFSETS = 8 * np.arange(MAX_WORDS)[:, None]
ROOM_FOR_WORDS = 8 * MAX_WORDS  # With this many spare bytes after it, a text can be read where it is.

Rows = Ints | slice


def scramble(values: Keys, salt: int = 0, out: Keys | None = None) -> Keys:
    """Spread every bit over the whole word. Zero stays zero."""
    return _folded(np.multiply(values, _multiplier(salt), out=out))


@cache
def _multiplier(salt: int) -> NDArray[np.uint64]:
    return np.array(MULTIPLIER * (2 * salt + 1) % 2**64, np.uint64)


@cache
def _multipliers(offset: int, count: int) -> Keys:
    """A column with one for each word from this offset."""
    return np.array([[_multiplier(offset + 8 * word)] for word in range(count)])


def _folded(products: Keys) -> Keys:
    products ^= products >> HALF_WORD
    return products


def _rounds(lengths: Ints) -> Iterator[tuple[Rows, int, int]]:
    """Which rows to read, from which offset, and how many words. Only the longer ids go on to the next round."""
    rows: Rows = slice(None)
    offset = 0
    while len(lengths):
        longest = int(lengths.max())
        wanted = longest if longest <= 16 else min(longest, 8 + int(lengths.sum()) // len(lengths))
        count = min(MAX_WORDS, max(1, math.ceil(wanted / 8)))
        yield rows, offset, count
        if longest <= 8 * count:
            return
        longer = (lengths > 8 * count).nonzero()[0]
        rows = longer if isinstance(rows, slice) else rows[longer]
        lengths = lengths[longer] - 8 * count
        offset += 8 * count


class Words:
    """The text of a column of ids, with room to read past its end."""

    def __init__(self, ids: pa.Array) -> None:
        self._step = 2 if are_spans(ids) else 1
        if isinstance(ids, pa.DictionaryArray):
            ids = ids.dictionary if are_spans(ids) else ids.dictionary_decode()
        self._offsets = offsets_of(ids)
        self._text = np.frombuffer(ids.buffers()[2] or b"", np.uint8)
        first = int(self._offsets[0])
        end = int(self._offsets[-1])
        if len(self._text) < end + ROOM_FOR_WORDS:
            self._text = np.concatenate([self._text[first:end], np.zeros(ROOM_FOR_WORDS, np.uint8)])
            self._offsets = self._offsets - first if first else self._offsets

    def bounds(self, rows: Rows) -> tuple[Ints, Ints]:
        """Where these ids start, and their lengths."""
        starts = self._offsets[: -1 : self._step][rows]
        return starts, self._offsets[1 :: self._step][rows] - starts

    def _read(self, starts: Ints, count: int, offset: int) -> Keys:
        """A row for each of `count` words. Fetching many bytes from one place costs no more than fetching eight."""
        shape = (len(self._text) - offset - 8 * count + 1,)
        window_at_every_byte = np.ndarray(shape, f"V{8 * count}", self._text, offset, strides=(1,))
        return window_at_every_byte[starts].view("<u8").reshape(-1, count).T

    def at(self, rows: Ints, offset: int) -> Keys:
        """Eight bytes of each id from `offset`, with zeros past its end."""
        starts, lengths = self.bounds(rows)
        word = self._read(starts + np.minimum(lengths, offset), 1, 0)[0]
        return word & LOW_BYTES.take(lengths - offset, mode="clip")

    def keys(self, chosen: Rows) -> Keys:
        """The sum of each id's words, scrambled with their offsets as salts."""
        starts, lengths = self.bounds(chosen)
        keys = np.zeros(len(starts), np.uint64)
        for rows, offset, count in _rounds(lengths):
            words = _within(self._read(starts[rows], count, offset), lengths[rows], offset)
            words *= _multipliers(offset, count)
            keys[rows] += _folded(words).sum(axis=0) if count > 1 else _folded(words[0])
        return keys

    def same(self, ours: Ints, other: Words, theirs: Ints) -> Mask:
        starts, lengths = self.bounds(ours)
        other_starts, other_lengths = other.bounds(theirs)
        is_same = lengths == other_lengths
        lengths = np.minimum(lengths, other_lengths)
        for rows, offset, count in _rounds(lengths):
            difference = self._read(starts[rows], count, offset) ^ other._read(other_starts[rows], count, offset)
            is_same[rows] &= np.bitwise_or.reduce(_within(difference, lengths[rows], offset)) == 0
        return is_same


def _within(words: Keys, lengths: Ints, offset: int) -> Keys:
    """Words from `offset`, with zeros past each id's length."""
    words = np.ascontiguousarray(words)
    whole = (int(lengths.min()) - offset) // 8
    words[whole:] &= LOW_BYTES.take(lengths - (WORD_OFFSETS[whole : len(words)] + offset), mode="clip")
    return words
