"""Quotation marks in CSV and TSV: where records end, and whether a mark has been left open."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from rankeval.readers.delimited_text.lines import count_lines
from rankeval.readers.reading import Reading

ROW_LIMIT = 16 << 20  # A row of a table may hold the text of documents.
OPEN_CELL = re.compile(rb'"(?:[^"]++|"")*+\Z')
OPEN_QUOTE = 'a quotation mark is not closed. Put the cell in quotation marks, and double each one inside it ("").'


@dataclass(frozen=True)
class Records:
    """Whole records. Where they are not `quoted`, a quotation mark is a character like any other."""

    text: bytes
    line: int
    quoted: bool


@dataclass(frozen=True)
class _Grammar:
    """Arrow's engine says quickly whether `all_records` are well formed. Python's says how far they are."""

    all_records: str
    record: re.Pattern[bytes]
    records: re.Pattern[bytes]
    leading_cells: re.Pattern[bytes]


@cache
def _grammar(delimiter: str) -> _Grammar:
    gap = rf"\x{ord(delimiter):02x}"
    kinds = [r'"[^"]*(?:""[^"]*)*" *', rf'[^"{gap}\r\n][^{gap}\r\n]*', ""]
    if delimiter != "\t":
        kinds.insert(0, rf'"[^"{gap}\r\n]*" *[^" {gap}\r\n][^{gap}\r\n]*')  # Such as: "Heroes" by Bowie
    cell = f"(?:{'|'.join(kinds)})"
    possessive = cell.replace("*", "*+").encode()  # Python's engine would try each shorter match too.
    leading = rb"(?:%s%s)*+" % (possessive, gap.encode())
    record = rb"(?>%s%s(?:\r\n?|\n))" % (leading, possessive)
    return _Grammar(rf"^(?:{cell}[{gap}\r\n])*$", re.compile(record), re.compile(record + b"*+"), re.compile(leading))


def _end_of(pattern: re.Pattern[bytes], text: bytes, start: int = 0) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def whole_records(chunks: Iterable[tuple[bytes, int]], delimiter: str, reading: Reading) -> Iterator[Records]:
    """A quoted cell may hold line breaks, so a record that is cut waits for the next chunk.

    Many writers of TSV never quote, so there a chunk is taken as it stands unless its quoting is sound.
    """
    grammar = _grammar(delimiter)
    held = b""
    held_line = 0
    for chunk, chunk_line in chunks:
        text = held + chunk
        line = held_line if held else chunk_line
        if held and b'"' not in chunk and len(text) < ROW_LIMIT:  # The cell is still open.
            held = text
            continue
        held = b""
        has_quotes = b'"' in text
        if not has_quotes or pc.match_substring_regex(pa.scalar(text, pa.large_binary()), grammar.all_records).as_py():
            yield Records(text, line, has_quotes)
            continue
        end = _end_of(grammar.records, text)
        bad_cell = _end_of(grammar.leading_cells, text, end)
        if OPEN_CELL.match(text, bad_cell) and len(text) - end < ROW_LIMIT:
            held = text[end:]
            held_line = line + count_lines(text[:end])
            if end:
                yield Records(text[:end], line, True)
        elif delimiter == "\t":
            yield Records(text, line, False)
        else:
            raise reading.fatal("open-quote", OPEN_QUOTE, line + count_lines(text[:bad_cell]))
    if held and delimiter != "\t":
        raise reading.fatal("open-quote", OPEN_QUOTE, held_line)
    if held:
        yield Records(held, held_line, False)


def first_lines(records: Records, delimiter: str, reading: Reading) -> list[int]:
    """The line on which each record starts, where some run over several."""
    starts = []
    line = records.line
    for record in _grammar(delimiter).record.findall(records.text):
        lines = record.splitlines()
        if len(lines) > 1 and _are_rows(lines, delimiter.encode()):
            raise reading.fatal("open-quote", OPEN_QUOTE, line)
        starts.append(line)
        line += len(lines)
    return starts


def _are_rows(lines: list[bytes], delimiter: bytes) -> bool:
    """Whether a record's lines are each a row, which an open quotation mark and a later, stray one have joined."""

    def numeric_cells(line: bytes) -> tuple[bool, ...]:
        return tuple(bool(re.fullmatch(rb"[-+.,\deE]*\d", cell)) for cell in line.split(delimiter))

    first = numeric_cells(lines[0].partition(b'"')[0])[:-1]
    rows = [numeric_cells(line) for line in lines[1:]]
    return any(first) and all(len(row) > len(first) and row[: len(first)] == first for row in rows)
