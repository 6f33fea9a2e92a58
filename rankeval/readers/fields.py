"""Splits whole lines into fields on any run of spaces and tabs, with no Python object per line."""

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import TEXT, take
from rankeval.arrays.segments import Ints, Mask

TAB, NEWLINE, RETURN, SPACE = b"\t\n\r "


def line_breaks(text: bytes) -> Mask:
    """Marks each byte that ends a line: LF, or CR with no LF after it."""
    data = np.frombuffer(text, np.uint8)
    breaks = data == NEWLINE
    if b"\r" in text:
        alone = data == RETURN
        alone[:-1] &= ~breaks[1:]
        breaks |= alone
    return breaks


class Fields:
    """The fields of text that ends with a line break.

    Line `i` has `count[i]` fields, which are numbered from `first[i]`.
    """

    def __init__(self, text: bytes) -> None:
        self._text, self._data = text, np.frombuffer(text, np.uint8)
        gaps = (self._data <= SPACE).nonzero()[0]
        found = self._data.take(gaps)
        is_gap = (found == SPACE) | (found == TAB) | (found == NEWLINE) | (found == RETURN)
        if not is_gap.all():  # Other control characters belong to their field.
            gaps, found = gaps[is_gap], found[is_gap]
        last_gaps = (line_breaks(text).take(gaps) if b"\r" in text else found == NEWLINE).nonzero()[0]

        # A field lies between two gaps that do not touch.
        self._ends, self._before = gaps, np.empty_like(gaps)
        self._before[:1], self._before[1:] = -1, gaps[:-1]
        filled = self._ends - self._before > 1
        self._filled = None if filled.all() else filled.nonzero()[0]
        stops = last_gaps + 1 if self._filled is None else filled.cumsum(dtype=np.int32)[last_gaps].astype(np.int64)
        self.first: Ints = np.concatenate([[0], stops[:-1]])[: len(stops)]
        self.count: Ints = stops - self.first

    def _gaps_after(self, fields: Ints) -> Ints:
        return fields if self._filled is None else self._filled.take(fields)

    def initials(self, fields: Ints) -> np.ndarray:
        return self._data.take(self._before.take(self._gaps_after(fields)) + 1)

    def column(self, fields: Ints) -> pa.Array:
        """The text of these fields, which must be in ascending order."""
        gaps = self._gaps_after(fields)
        # As an Arrow array over the text itself, fields alternate with what lies between them.
        offsets = np.full(2 * len(fields) + 1, len(self._text))
        np.add(self._before.take(gaps), 1, out=offsets[:-1:2])
        offsets[1::2] = self._ends.take(gaps)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(self._text)]
        return take(pa.Array.from_buffers(TEXT, 2 * len(fields), buffers), np.arange(0, 2 * len(fields), 2))

    def line(self, number: int) -> list[str]:
        return self.column(self.first[number] + np.arange(self.count[number])).to_pylist()
