"""Records in JSON: one on each line, or all in a list."""

import json
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import InputError
from rankeval.readers.delimited_text.lines import Passage, count_lines, last_query_start, passages
from rankeval.readers.formats.json_pieces import RECORD_LIMIT, VALUE_LIMIT, Piece, load, require_few_values
from rankeval.readers.formats.objects import of_records
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content
from rankeval.readers.tables import MAX_FIELDS, SAMPLE_ROWS, Batch, IsHeader, LazyBatch, Table, Wanted, batch_of
from rankeval.readers.values import joined

SINGLE_TYPES = {str: TEXT, int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


class _Parser:
    """Arrow parses records whose fields and types have been seen before. Python parses the rest, and names faults."""

    def __init__(self, sample: list[Any]) -> None:
        self._examples = sample
        self._type = _type_of(sample)

    def by_arrow(self, text: bytes) -> pa.Table | None:
        from pyarrow.json import ParseOptions, ReadOptions, read_json

        if self._type is None or not pa.types.is_struct(self._type):
            return None
        with suppress(pa.ArrowInvalid):
            table = read_json(
                pa.BufferReader(text),
                ReadOptions(use_threads=False, block_size=len(text) + 1),
                ParseOptions(explicit_schema=pa.schema(self._type), unexpected_field_behavior="error"),
            )
            table.validate(full=b"\\" in text)  # An escape may stand for half a character.
            return table
        return None

    def learn(self, records: list[Any]) -> None:
        """A field that was new once is likely to come again."""
        if self._type is not None:
            self._type = _type_of(self._examples + records)


def _type_of(values: list[Any], is_field: bool = False) -> pa.DataType | None:
    """None if Arrow could not hold them as they are. `is_field` says that they are not whole records or hits."""
    values = [value for value in values if value is not None]
    kinds = set(map(type, values))
    if kinds == {list}:
        member = _type_of(joined(values))
        return None if member is None else pa.list_(member)
    if kinds == {dict}:
        names = dict.fromkeys(chain.from_iterable(values))
        if len(names) > MAX_FIELDS or (
            is_field and all(isinstance(each, int | float) for value in values for each in value.values())
        ):
            return None  # It may be a dict by id, whose order and absent keys a struct would lose.
        if not all(name.isprintable() for name in names):
            return None
        types = {name: _type_of([value.get(name) for value in values], is_field=True) for name in names}
        return None if any(kind is None for kind in types.values()) else pa.struct(types)
    if kinds == {int, float}:
        return pa.float64()
    return pa.null() if not kinds else SINGLE_TYPES.get(kinds.pop()) if len(kinds) == 1 else None


def list_table(sample: list[Any], pieces: Iterable[Piece], reading: Reading) -> Table:
    reading.unit = "record"
    parser = _Parser(sample)

    def batches(wanted: Wanted) -> Iterator[Batch]:
        first = 1
        for piece in pieces:
            if (table := parser.by_arrow(_as_lines(piece))) is not None:
                lines = np.arange(first, first + len(table))
                yield batch_of(zip(table.column_names, table.columns), lines)
            else:
                records = piece.load()
                parser.learn(records)
                lines = np.arange(first, first + len(records))
                yield of_records(records, reading, lines)
            first += len(lines)

    return Table(of_records(sample, reading), batches, may_grow=True)


def _as_lines(piece: Piece) -> bytes:
    """Line breaks take the places of the list's brackets, and of the comma after each record."""
    piece.require_valid()
    data = np.frombuffer(piece.text, np.uint8).copy()
    commas = np.flatnonzero(data == ord(","))
    record_ends = piece.outline.brackets[piece.outline.depth == 1][1:]
    data[commas[commas.searchsorted(record_ends[:-1])]] = ord("\n")
    data[[0, -1]] = ord("\n")
    return data.tobytes()


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    """JSON Lines."""
    start: list[bytes] = []

    def kept_chunks() -> Iterator[bytes]:
        for chunk in content.chunks:
            start.append(chunk)
            yield chunk

    sample = _sample(passages(kept_chunks(), reading, RECORD_LIMIT), reading)
    parser = _Parser(sample)

    def batches(wanted: Wanted) -> Iterator[LazyBatch]:
        def query_of(line: bytes) -> object:
            with suppress(ValueError, LookupError, TypeError, RecursionError):
                return json.loads(line)[next(iter(wanted))]
            return None

        def choose_cut(piece: bytes, end: int) -> int:
            is_flat = "doc_id" in wanted.values()  # Otherwise each line has a whole query.
            return last_query_start(piece, end, query_of) if is_flat else 0

        for passage in passages(chain(start, content.chunks), reading, RECORD_LIMIT, choose_cut):
            yield partial(_parse, passage, parser, reading)

    return Table(
        of_records([each for each in sample if isinstance(each, dict)] or sample, reading), batches, may_grow=True
    )


def _lines(text: bytes, first_line: int) -> dict[int, bytes]:
    if text.isspace():
        return {}
    return {number: line for number, line in enumerate(text.splitlines(), first_line) if line.strip()}


def _checked_text(passage: Passage, reading: Reading) -> bytes:
    text = passage.text(reading).tobytes()
    passage.line_count = count_lines(text)
    if len(text) > 4 * VALUE_LIMIT:  # Anything shorter does no harm, and counting takes time.
        for number, line in _lines(text, passage.first_line()).items():
            require_few_values(line.count(b","), reading, number)
    return text


def _sample(parts: Iterable[Passage], reading: Reading) -> list[Any]:
    """The first records. A fault in any but the very first can wait, since the file may be no run at all."""
    sample: list[Any] = []
    for passage in parts:
        lines = _lines(_checked_text(passage, reading), passage.first_line())
        for number, line in islice(lines.items(), SAMPLE_ROWS):
            with suppress(InputError) if sample else nullcontext():
                sample.append(load(line, reading, number))
        if sample:
            return sample
    raise reading.no_rows()


def _parse(passage: Passage, parser: _Parser, reading: Reading) -> Batch:
    text = _checked_text(passage, reading)
    first_line = passage.first_line()
    table = parser.by_arrow(text)
    # Arrow does not say which line a row is from.
    if table is not None and len(table) == passage.line_count:
        return batch_of(zip(table.column_names, table.columns), np.arange(first_line, first_line + len(table)))
    lines = _lines(text, first_line)
    records = [load(line, reading, number) for number, line in lines.items()]
    parser.learn(records)
    return of_records(records, reading, np.array(list(lines), np.int64))
