"""Splits whole lines into fields on any run of spaces and tabs, with no Python object per line."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import between, offsets_of, take
from rankeval.arrays.segments import Bytes, Ints, Mask

TAB, NEWLINE, RETURN, SPACE = b"\t\n\r "


def line_breaks(text: Bytes) -> Mask:
    """Marks each byte that ends a line: LF, or CR with no LF after it."""
    breaks = np.equal(text, NEWLINE, out=np.empty(len(text), bool))
    alone = np.equal(text, RETURN, out=np.empty(len(text), bool))
    if alone.any():
        np.greater(alone[:-1], breaks[1:], out=alone[:-1])
        breaks |= alone
    return breaks


@dataclass(frozen=True)
class Fields:
    """A row for each line that is not blank. It is line `line` of the text, from 0, and has `count` fields.

    In `slots`, an array over the text itself, fields alternate with the gaps between them. `first` numbers a
    row's first field among them all, and `initial` is that field's first byte.
    """

    slots: pa.Array
    first: Ints
    count: Ints
    line: Ints
    initial: Bytes

    def __len__(self) -> int:
        return len(self.first)

    def where(self, kept: Mask) -> Fields:
        if kept.all():
            return self
        return Fields(self.slots, self.first[kept], self.count[kept], self.line[kept], self.initial[kept])

    def column(self, place: int | Ints) -> pa.Array:
        """Each row's field at this place."""
        return take(self.slots, 2 * (self.first + place))

    def spans(self, place: int) -> Ints:
        """Where each row's field at this place starts, and where it ends, in turn."""
        if not len(self):
            return np.empty(0, np.int64)
        start_and_end = offsets_of(self.slots).view("V16")
        return start_and_end[place:].take(self.first).view(np.int64)

    def all_have(self, place: int, value: bytes) -> bool:
        """Whether every row has this field at this place."""
        spans = self.spans(place)
        if (spans[1::2] - spans[::2] != len(value)).any():
            return False
        text = self.slots.buffers()[2]
        window_at_every_byte = np.ndarray(len(text) - len(value) + 1, f"V{len(value)}", text, strides=(1,))
        return window_at_every_byte[spans[::2]].tobytes() == value * len(self)

    def field(self, row: int, place: int) -> str:
        return self.slots[2 * (self.first[row] + place)].as_py()

    def row(self, row: int) -> list[str]:
        return [self.field(row, place) for place in range(self.count[row])]


def split(text: Bytes) -> tuple[Fields, int]:
    """The fields of text that ends with a line break, and the number of its lines."""
    edges, breaks = _edges_and_breaks(text)
    lines = int(np.count_nonzero(breaks))
    slots = between(text, edges)

    # Nearly always, all lines have as many fields. They do if each line break stands just before a row so counted.
    if len(edges) and len(edges) % (2 * lines) == 0:
        step = len(edges) // lines
        starts = edges[::step].copy()
        if breaks.take(starts[1:] - 1).all():
            first = np.arange(0, len(edges) // 2, step // 2)
            count = np.full(lines, step // 2)
            return Fields(slots, first, count, np.arange(lines), text.take(starts)), lines

    fields_so_far = edges.searchsorted(breaks.nonzero()[0], "right") // 2
    sizes = np.diff(fields_so_far, prepend=0)
    line = sizes.nonzero()[0]
    first = fields_so_far[line] - sizes[line]
    return Fields(slots, first, sizes[line], line, text.take(edges[2 * first])), lines


def _edges_and_breaks(text: Bytes) -> tuple[Ints, Mask]:
    """Where each field starts and ends, and which bytes end a line."""
    spare = np.empty(len(text), bool)
    is_gap = np.empty(len(text), bool)
    if _has_rare_controls(text, spare.view(np.uint8)):
        np.equal(text, SPACE, out=is_gap)
        for gap in (TAB, NEWLINE, RETURN):  # Other control characters belong to their field.
            is_gap |= np.equal(text, gap, out=spare)
        breaks = line_breaks(text)
    else:
        np.less_equal(text, SPACE, out=is_gap)
        breaks = np.equal(text, NEWLINE, out=np.empty(len(text), bool))
    spare[:1] = ~is_gap[:1]
    np.not_equal(is_gap[1:], is_gap[:-1], out=spare[1:])
    return spare.nonzero()[0], breaks


def _has_rare_controls(text: Bytes, spare: Bytes) -> bool:
    """Whether there is any control character but tab and LF."""
    past_newline = np.subtract(text, NEWLINE + 1, out=spare)  # Smaller bytes wrap round to large ones.
    return bool(text.min(initial=TAB) < TAB or past_newline.min(initial=SPACE) < SPACE - NEWLINE - 1)
