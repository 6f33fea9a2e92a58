"""Columns of text in Arrow's buffers, among them columns that only point into the text of a file.

Such a column of spans is a dictionary array. Its dictionary lies over the text, and has the column's values in
its even slots and whatever stands between them in its odd ones.
"""

import numpy as np
import pyarrow as pa

from rankeval.arrays.segments import Bytes, Ints

TEXT = pa.large_string()
# No file format or library makes a dictionary like this, so the type tells spans from a user's categories.
SPANS = pa.dictionary(pa.uint64(), TEXT, ordered=True)
EVEN_BITS = 0b01010101


def offsets_of(ids: pa.Array) -> Ints:
    return np.frombuffer(ids.buffers()[1], np.int64, len(ids) + 1, 8 * ids.offset)


def as_indices(rows: Ints, kind: pa.DataType = pa.int64()) -> pa.Array:  # noqa: B008
    return pa.Array.from_buffers(kind, len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows, np.int64))])


def between(text: Bytes, offsets: Ints) -> pa.Array:
    """The text from each offset to the next, not copied."""
    offsets = offsets if len(offsets) else np.zeros(1, np.int64)
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(text)])


def uncopied_columns(text: Bytes, spans: dict[str, Ints]) -> dict[str, pa.Array]:
    """For each column, `spans` has the start and the end of each value in turn."""
    even_slots = as_indices(np.arange(0, len(next(iter(spans.values()))), 2), SPANS.index_type)
    return {
        name: pa.DictionaryArray.from_arrays(even_slots, between(text, offsets), ordered=True, safe=False)
        for name, offsets in spans.items()
    }


def are_spans(values: pa.Array) -> bool:
    """False too once rows have been taken out, which leaves an ordinary dictionary array."""
    return values.type == SPANS and len(values.dictionary) == 2 * len(values) - 1


def bounds_of(values: pa.Array) -> tuple[Ints, Ints]:
    """Where each value starts in the text, and its length."""
    offsets = offsets_of(values.dictionary)
    return offsets[::2], offsets[1::2] - offsets[::2]


def spans_at(values: pa.Array, rows: Ints) -> pa.Array:
    """Some of the spans, in their order."""
    slots = values.dictionary
    offsets = offsets_of(slots).view("V16").take(rows).view(np.int64)
    return uncopied_columns(np.frombuffer(slots.buffers()[2], np.uint8), {"rows": offsets})["rows"]


def spans_as_numbers(values: pa.Array) -> pa.Array:
    """Arrow parses the text where it is, if the odd slots are null."""
    slots = values.dictionary
    validity = pa.py_buffer(np.full(len(slots) // 8 + 1, EVEN_BITS, np.uint8))
    numbers = pa.Array.from_buffers(TEXT, len(slots), [validity, *slots.buffers()[1:]], len(slots) // 2)
    parsed = np.frombuffer(numbers.cast(pa.float64()).buffers()[1], np.float64, len(slots))
    return pa.array(parsed[::2].copy())
