"""`{query: {doc: value}}` in JSON, read from the places of its quotation marks with no object for each entry."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, bytes_of, mask_of, take
from rankeval.arrays.segments import Ints
from rankeval.readers.nested.json_pieces import BLANKS, Piece
from rankeval.readers.nested.json_values import load
from rankeval.readers.nested.lists import Lists, Queries
from rankeval.readers.nested.objects import as_arrow
from rankeval.readers.reading import Reading

AROUND_A_VALUE = BLANKS.decode() + ':,}"'


class Keys:
    """The keys in a piece of JSON. Each runs from the quotation mark at its start to the one at its end."""

    def __init__(self, piece: Piece) -> None:
        self._piece = piece
        self._data = np.frombuffer(piece.text, np.uint8)
        self._starts = piece.outline.quotes[::2]
        self._ends = piece.outline.quotes[1::2]
        if not (self._data[self._ends + 1] == ord(":")).all():  # Some strings are values, or blanks follow.
            rest = pc.ascii_ltrim(self._after_each(), BLANKS.decode())
            is_key = mask_of(pc.starts_with(rest, ":"))
            self._starts = self._starts[is_key]
            self._ends = self._ends[is_key]
        self._before_bracket = self._starts.searchsorted(piece.outline.brackets)

    def are_queries_and_documents(self) -> bool:
        """Whether each outer key holds an object, in which nothing more is nested."""
        outline = self._piece.outline
        if outline.depth.max() > 2 or (self._data[outline.brackets] < ord("{")).any():
            return False
        outer_keys = np.diff(self._before_bracket)[::2]
        return bool((outer_keys[:-1] == 1).all() and outer_keys[-1] == 0)

    def count_documents(self) -> int:
        return int(self._lengths().sum())

    def lists(self, first_entry: int, reading: Reading) -> tuple[Queries, Lists]:
        piece = self._piece
        piece.require_valid()
        query_keys = self._before_bracket[1:-1:2] - 1
        doc_keys = np.delete(np.arange(len(self._starts)), query_keys)
        # In this array over the text itself, keys alternate with what lies between them.
        text = self._cut(self._starts + 1, self._ends)
        query_ids = self._unescaped(take(text, 2 * query_keys), "query_id", None, reading)
        queries = Queries({"query_id": query_ids}, None, first_entry, piece.continues)
        lines = queries.lines(self._lengths())
        doc_ids = self._unescaped(take(text, 2 * doc_keys), "doc_id", lines, reading)
        values = pc.ascii_trim(take(text, 2 * doc_keys + 1), AROUND_A_VALUE)
        if (np.frombuffer(bytes_of(values), np.uint8) >= ord("f")).any():  # No number has such a letter.
            values = pc.replace_substring_regex(pc.replace_substring_regex(values, "^true$", "1"), "^false$", "0")
        return queries, Lists(self._lengths(), {"doc_id": doc_ids, reading.value: values}, "dict")

    def _lengths(self) -> Ints:
        return np.diff(self._before_bracket)[1::2]

    def _cut(self, starts: Ints, ends: Ints) -> pa.Array:
        offsets = np.full(2 * len(starts) + 1, len(self._data))
        offsets[:-1:2] = starts
        offsets[1::2] = ends
        return pa.Array.from_buffers(TEXT, 2 * len(starts), [None, pa.py_buffer(offsets), pa.py_buffer(self._data)])

    def _after_each(self) -> pa.Array:
        return take(self._cut(self._starts, self._ends + 1), np.arange(1, 2 * len(self._starts), 2))

    def _unescaped(self, ids: pa.Array, role: str, lines: Ints | None, reading: Reading) -> pa.Array:
        if b"\\" not in self._piece.text or not len(ids):
            return ids
        as_list = '["' + '","'.join(ids.to_numpy(zero_copy_only=False)) + '"]'
        return as_arrow(load(as_list.encode(), reading), role, reading, lines)
