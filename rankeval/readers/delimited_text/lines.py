"""Cuts a stream of text into passages of whole lines, which any thread can check and number."""

import bisect
import codecs
import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import between
from rankeval.arrays.segments import Bytes
from rankeval.readers.delimited_text.fields import line_breaks
from rankeval.readers.reading import Reading

LINE_LIMIT = 64 * 1024
NEXT_DATA_LINE = re.compile(rb"[\r\n][ \t]*([^#\s][^\r\n]*)")

Text = bytes | memoryview | Bytes


def count_lines(text: Text) -> int:
    return int(np.count_nonzero(line_breaks(np.frombuffer(text, np.uint8))))


def decode(text: bytes, reading: Reading, line: int = 1) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        message = (
            f"this is not {reading.options['encoding'] or 'UTF-8'} text. Name its encoding, as in --encoding cp1252."
        )
        raise reading.fatal("encoding", message, line + count_lines(text[: error.start])) from None


class Passage:
    """Whole lines. Only one thread at a time can read a file, so all work on them is put off until they are used.

    Whoever counts the lines on the way may set `line_count`, which spares the next passage that work.
    """

    def __init__(self, parts: list[memoryview], previous: Passage | None, is_chosen_cut: bool = False) -> None:
        self.size = sum(map(len, parts))
        self.is_chosen_cut = is_chosen_cut
        self.line_count: int | None = None
        self._parts = parts
        self._start: Passage | int = previous or 1

    def first_line(self) -> int:
        lines = 0
        start = self._start
        while isinstance(start, Passage):
            if start.line_count is None:
                start.line_count = count_lines(start._joined())
            lines += start.line_count
            start = start._start
        self._start = start + lines  # This lets go of the earlier passages.
        return start + lines

    def text(self, reading: Reading, room: Bytes | None = None) -> Bytes:
        """The lines, which must be UTF-8. They are put at the start of `room`, if that is given."""
        text = self._joined(room)
        if text.view(np.int8).min(initial=1) > 0:  # ASCII, and no NUL.
            return text
        if not text.all():
            message = "a NUL byte: the file is damaged, or is not text."
            raise reading.fatal("binary", message, self.first_line() + count_lines(text[: text.argmin()]))
        if not _is_utf8(text):
            decode(text.tobytes(), reading, self.first_line())
        if codecs.BOM_UTF8[0] not in text:
            return text
        # Files that were joined keep their byte order marks, which are no part of an id.
        unmarked = np.frombuffer(text.tobytes().replace(codecs.BOM_UTF8, b""), np.uint8)
        text[: len(unmarked)] = unmarked
        return text[: len(unmarked)]

    def _joined(self, room: Bytes | None = None) -> Bytes:
        text = np.empty(self.size, np.uint8) if room is None else room[: self.size]
        return np.concatenate([np.frombuffer(part, np.uint8) for part in self._parts], out=text)


def _is_utf8(text: Bytes) -> bool:
    try:
        between(text, np.array([0, len(text)])).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def passages(
    chunks: Iterable[bytes],
    reading: Reading,
    limit: int = LINE_LIMIT,
    choose_cut: Callable[[bytes, int], int] = lambda piece, end: 0,
) -> Iterator[Passage]:
    """Passages of about a block's size. No line may be longer than `limit`.

    `choose_cut(piece, end)` gives the start of a line before `end` that should start the next passage, or 0.
    """
    size = reading.options["block_size"]
    held: list[memoryview] = []
    previous = None
    open_line = 0  # How many bytes have come since the last line break.
    for piece in _pieces(chunks, size):
        long_line = _start_of_long_line(piece, open_line, limit)
        if long_line is not None:
            before = Passage([*held, memoryview(piece)[:long_line]], previous)
            amount = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
            message = f"the line is longer than the limit of {amount}. Is this really a {reading.kind} file?"
            raise reading.fatal("long-line", message, Passage([], before).first_line())
        end = piece.rfind(b"\n") + 1
        end = max(end, piece.rfind(b"\r", end) + 1)
        open_line = len(piece) - end if end else open_line + len(piece)
        # A short piece is likely to be the last. It is not cut, so that a small file is one passage.
        if not end or sum(map(len, held)) + len(piece) < size:
            held.append(memoryview(piece))
            continue
        cut = choose_cut(piece, end)
        yield (previous := Passage([*held, memoryview(piece)[: cut or end]], previous, cut > 0))
        held = [memoryview(piece)[cut or end :]]
    if open_line:
        held.append(memoryview(b"\n"))
    if any(held):
        yield Passage(held, previous)


def _pieces(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Pieces of less than twice this size, of which none ends within a CRLF."""
    carried = b""
    for chunk in filter(None, chunks):
        step = size if len(chunk) >= 2 * size else len(chunk)
        for start in range(0, len(chunk), step):
            piece = carried + chunk[start : start + step]
            carried = b"\r" if piece.endswith(b"\r") else b""
            yield piece.removesuffix(carried)
    if carried:
        yield carried


def _start_of_long_line(piece: bytes, open_line: int, limit: int) -> int | None:
    start = -open_line
    while start + limit < len(piece):
        first = max(start, 0)
        stop = start + limit + 1
        start = piece.rfind(b"\n", first, stop) + 1 or piece.rfind(b"\r", first, stop) + 1
        if not start:
            return first
    return None


def last_query_start(text: bytes, end: int, query_of: Callable[[bytes], object]) -> int:
    """Where the query of the last line before `end` starts, or 0 if that is out of sight.

    If queries are scattered this is merely the start of some line, which does no harm.
    """

    def line_after(position: int) -> re.Match[bytes] | None:
        return NEXT_DATA_LINE.search(text, position, min(end, position + 2 * LINE_LIMIT))

    def query_after(position: int) -> object:
        found = line_after(position)
        return query_of(found[1]) if found else None

    tail = NEXT_DATA_LINE.findall(text, max(0, end - 512), end)
    tail = tail or NEXT_DATA_LINE.findall(text, max(0, end - 2 * LINE_LIMIT), end)
    if not tail:
        return 0
    last = query_of(tail[-1])
    position = bisect.bisect_left(range(end), True, key=lambda at: query_after(at) in (last, None))
    start = line_after(position)
    return start.start() + 1 if start and position else 0
