"""Cuts one JSON value, however large, into pieces that are each valid JSON if the whole is."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import msgspec
import numpy as np

from rankeval.arrays.segments import Ints
from rankeval.readers.delimited_text.lines import decode
from rankeval.readers.reading import Reading
from rankeval.readers.values import Entries

RECORD_LIMIT = 32 << 20
LONG_QUERY = 4 << 20
VALUE_LIMIT = 1_000_000
DEPTH_LIMIT = 32
BLANKS = b" \t\r\n"
CLOSERS = {ord("{"): b"}", ord("["): b"]"}
KEY = re.compile(rb'\s*("[^"\\]*(?:\\.[^"\\]*)*")\s*:\s*')
NESTED_TOO_DEEP = "the JSON is nested deeper than a run or qrels can be."


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | Entries:
    merged = dict(pairs)
    if len(merged) == len(pairs):
        return merged
    return Entries([key for key, _ in pairs], [value for _, value in pairs])


# Unlike faster decoders, this one shows repeated keys, and reads the NaN and Infinity that Python writes.
_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def load(text: bytes, reading: Reading, line: int = 1, column: int = 1) -> Any:
    """The text starts at this line and column of its file."""
    characters = decode(text, reading, line)
    try:
        return _DECODER.decode(characters)
    except json.JSONDecodeError as error:
        place = error.colno + (column - 1 if error.lineno == 1 else 0)
        message = f"the JSON is broken or cut off: {error.msg.lower().removesuffix(' at')}, at column {place}."
        raise reading.fatal("json", message, line + error.lineno - 1) from None
    except RecursionError:
        raise reading.fatal("too-deep", NESTED_TOO_DEEP) from None
    except ValueError:
        raise reading.fatal("json", "a number in the JSON has thousands of digits.") from None


@dataclass(frozen=True)
class Outline:
    """Where the strings and brackets are. `quotes` has both ends of each string; `depth` holds after each bracket."""

    quotes: Ints
    brackets: Ints
    depth: Ints

    @classmethod
    def of(cls, text: bytes) -> Outline:
        if b"\\" in text:
            text = text.replace(b"\\\\", b"..").replace(b'\\"', b"..")
        data = np.frombuffer(text, np.uint8)
        mask = np.empty(len(data), bool)
        quotes = np.equal(data, ord('"'), out=mask).nonzero()[0]
        # Subtracting [ leaves 0, 2, 32 and 34 for the four brackets, and no other byte has only those two bits.
        bits = np.subtract(data, ord("["), out=np.empty(len(data), np.uint8))
        bits &= 0xFF - 34
        brackets = np.equal(bits, 0, out=mask).nonzero()[0]
        brackets = brackets[quotes.searchsorted(brackets) % 2 == 0]
        opens = (data[brackets] == ord("[")) | (data[brackets] == ord("{"))
        return cls(quotes, brackets, np.where(opens, 1, -1).cumsum())

    def before(self, end: int) -> Outline:
        brackets = self.brackets.searchsorted(end)
        return Outline(self.quotes[: self.quotes.searchsorted(end)], self.brackets[:brackets], self.depth[:brackets])

    def last_comma(self, text: bytes, depth: int) -> int | None:
        ends = np.append(self.brackets[1:], len(text))
        for stretch in np.flatnonzero(self.depth == depth)[::-1]:
            end = ends[stretch]
            while (comma := text.rfind(b",", self.brackets[stretch], end)) >= 0:
                quotes_before = self.quotes.searchsorted(comma)
                if quotes_before % 2 == 0:
                    return comma
                end = self.quotes[quotes_before - 1]
        return None


@dataclass(frozen=True)
class Piece:
    """Some members of an object or array, in its brackets. The first `continues` the last of the piece before."""

    text: bytes
    outline: Outline
    line: int
    column: int
    continues: bool
    reading: Reading

    def load(self) -> Any:
        return load(self.text, self.reading, self.line, self.column)

    def require_valid(self) -> None:
        """msgspec checks the syntax without making any object."""
        try:
            text = self.text if self.text.isascii() else decode(self.text, self.reading, self.line)
            msgspec.json.decode(text, type=msgspec.Raw)
        except msgspec.DecodeError, RecursionError:
            self.load()

    def start(self, size: int) -> Piece:
        """The first members, up to the one that goes past this many bytes."""
        ends = self.outline.brackets[(self.outline.depth == 1) & (self.outline.brackets > size)]
        if not len(ends):
            return self
        text = self.text[: ends[0] + 1] + CLOSERS[self.text[0]]
        return replace(self, text=text, outline=Outline.of(text))


def require_few_values(count: int, reading: Reading, line: int) -> None:
    """An object for each value takes many times the memory of its text."""
    if count > VALUE_LIMIT:
        message = "one list or record in the JSON is over the limit of a million values. Write a row for each document."
        raise reading.fatal("long-line", message, line)


class Stream:
    """Reads JSON from its start. The text that is held starts at `_line` and `_column` of the file."""

    def __init__(self, chunks: Iterable[bytes], reading: Reading) -> None:
        self._chunks = filter(None, chunks)
        self._reading = reading.again()  # Faults of syntax are named by line, though rows count in other units.
        self._text = b""
        self._line = 1
        self._column = 1

    def peek(self) -> bytes:
        """The next character that is not blank, if there is one."""
        while True:
            self._drop(len(self._text) - len(self._text.lstrip(BLANKS)))
            if self._text or not self._read_more():
                return self._text[:1]

    def pieces(self) -> Iterator[Piece]:
        """The object or array that comes next."""
        if self.peek() not in (b"{", b"["):
            self._refuse("expected { or [")
        opener = self._text[:1]
        continues = False
        while True:
            outline = Outline.of(self._text)
            if outline.depth.max() > DEPTH_LIMIT:
                raise self._reading.fatal("too-deep", NESTED_TOO_DEEP)
            if not outline.depth.all():
                end = outline.brackets[np.argmax(outline.depth == 0)]
                yield self._piece(outline, end, self._text[end : end + 1], continues)
                self._drop(end + 1)
                return
            if (comma := outline.last_comma(self._text, 1)) is not None:
                yield self._piece(outline, comma, CLOSERS[opener[0]], continues)
                self._reopen(comma, opener)
                continues = False
            elif comma := self._comma_in_long_query(outline):
                yield self._piece(outline, comma, b"}}", continues)
                self._reopen(comma, self._text[: outline.brackets[1] + 1])
                continues = True
            else:
                count = max(self._text.count(b","), len(outline.quotes) // 2, len(outline.brackets) // 2)
                require_few_values(count, self._reading, self._line)
            if not self._read_more():
                load(self._text, self._reading, self._line, self._column)
                self._refuse("it ends too soon")

    def each_key(self) -> Iterator[str]:
        """The keys of the object that comes next. The caller must read each one's value before the next."""
        separator = b"{"
        while self.peek() == separator:
            self._drop(1)
            if separator == b"{" and self.peek() == b"}":
                break
            while not (found := KEY.match(self._text)):
                if not self._read_more():
                    self._refuse("expected a key")
            key = load(found[1], self._reading, self._line, self._column)
            self._drop(found.end())
            yield key
            separator = b","
        if self.peek() != b"}":
            self._refuse(f"expected {separator.decode()}")
        self._drop(1)

    def skip(self) -> None:
        """The value that comes next."""
        for piece in self.pieces():
            piece.require_valid()

    def require_end(self) -> None:
        if self.peek():
            self._refuse("more follows its end", " If each line is a record, name the format jsonl.")

    def _comma_in_long_query(self, outline: Outline) -> int | None:
        """A dict of documents may be cut in two, and then its faults show before it ends."""
        is_dict_in_dict = bytes(self._text[place] for place in outline.brackets[:3]) == b"{{"
        return outline.last_comma(self._text, 2) if is_dict_in_dict and len(self._text) >= LONG_QUERY else None

    def _piece(self, outline: Outline, end: int, closers: bytes, continues: bool) -> Piece:
        within = outline.before(end)
        brackets = np.append(within.brackets, end + np.arange(len(closers)))
        depth = np.append(within.depth, np.arange(len(closers))[::-1])
        text = b"".join([memoryview(self._text)[:end], closers])
        return Piece(text, Outline(within.quotes, brackets, depth), self._line, self._column, continues, self._reading)

    def _reopen(self, comma: int, openers: bytes) -> None:
        """The openers take the comma's place."""
        self._drop(comma + 1)
        self._text = openers + self._text
        self._column -= len(openers)

    def _read_more(self) -> bool:
        """At least as much as is held, so that a long value is not scanned again for each chunk."""
        if len(self._text) > RECORD_LIMIT:
            message = "one value or record in the JSON is longer than the limit of 32 MiB."
            raise self._reading.fatal("long-line", message, self._line)
        parts = [self._text]
        for chunk in self._chunks:
            parts.append(chunk)
            if sum(map(len, parts)) >= min(2 * len(self._text), RECORD_LIMIT):
                break
        self._text = b"".join(parts)
        return len(parts) > 1

    def _drop(self, size: int) -> None:
        last_break = self._text.rfind(b"\n", 0, size)
        if last_break < 0:
            self._column += size
        else:
            self._line += int(np.count_nonzero(np.frombuffer(self._text, np.uint8, size) == ord("\n")))
            self._column = size - last_break
        self._text = self._text[size:]

    def _refuse(self, fault: str, advice: str = "") -> NoReturn:
        message = f"the JSON is broken or cut off: {fault}, at column {self._column}.{advice}"
        raise self._reading.fatal("json", message, self._line)
