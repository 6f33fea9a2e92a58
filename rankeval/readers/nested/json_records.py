"""Records in JSON: one on each line, or all in a list."""

import bisect
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import InputError
from rankeval.readers.delimited_text.lines import LINE_LIMIT, Passage, count_lines, passages
from rankeval.readers.discovery.shapes import SAMPLE_RECORDS
from rankeval.readers.nested.json_pieces import RECORD_LIMIT, VALUE_LIMIT, Piece, require_few_values
from rankeval.readers.nested.json_values import load
from rankeval.readers.nested.objects import NUMERIC_ROLES, names_in
from rankeval.readers.nested.records import Batch, Records, dict_batch, records_like, table_batch
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import HEAD_SIZE, Content

SINGLE_TYPES = {str: TEXT, int: pa.int64(), bool: pa.bool_()}
NEXT_LINE = re.compile(rb"[\r\n]([^\r\n]+)")


class Parser:
    """Arrow parses records whose fields have the `type` of the sample's. Python parses the rest, and names faults."""

    def __init__(self, sample: list[Any], reading: Reading) -> None:
        self.records = records_like(sample, reading)
        # Arrow would pass over a grade in later hits that the sample's hits lack.
        may_hide_grades = reading.kind == "qrels" and self.records.unnesting is not None
        self.type = None if may_hide_grades else self._struct_of(sample, self.records.fields)

    def _struct_of(self, objects: list[Any], fields: dict[str, str]) -> pa.StructType | None:
        dicts = [each for each in objects if isinstance(each, dict)]
        types = {name: self._type_of([each.get(name) for each in dicts], role) for role, name in fields.items()}
        return pa.struct(types) if all(kind is not None for kind in types.values()) else None

    def _type_of(self, values: list[Any], role: str) -> pa.DataType | None:
        example = next((value for value in values if value not in (None, [])), None)
        if not isinstance(example, list):
            is_number = role in NUMERIC_ROLES and type(example) in (int, float)
            return pa.float64() if is_number else SINGLE_TYPES.get(type(example))
        if isinstance(example[0], dict) and self.records.unnesting:
            names = names_in(hit for hit in example if isinstance(hit, dict))
            member = self._struct_of(example, self.records.unnesting.hit_fields(names))
        else:
            member = None if isinstance(example[0], list) else self._type_of(example, role)
        return None if member is None else pa.list_(member)


def _arrow_table(text: bytes, fields: pa.StructType) -> pa.Table | None:
    from pyarrow.json import ParseOptions, ReadOptions, read_json

    with suppress(pa.ArrowInvalid):
        table = read_json(
            pa.BufferReader(text),
            ReadOptions(use_threads=False, block_size=len(text) + 1),
            ParseOptions(explicit_schema=pa.schema(fields), unexpected_field_behavior="ignore"),
        )
        table.validate(full=b"\\" in text)  # An escape may stand for half a character.
        return table
    return None


def list_blocks(pieces: Iterator[Piece], reading: Reading) -> Iterator[LazyFrame]:
    reading.unit = "record"
    first = next(pieces)
    sample = first.start(HEAD_SIZE).load()[:SAMPLE_RECORDS]
    if not sample:
        raise reading.fatal("empty", "the JSON is empty.")
    parser = Parser(sample, reading)
    return parser.records.blocks(_list_batches(chain([first], pieces), parser, reading))


def _list_batches(pieces: Iterable[Piece], parser: Parser, reading: Reading) -> Iterator[Batch]:
    first = 1
    for piece in pieces:
        table = None if parser.type is None else _arrow_table(_as_lines(piece), parser.type)
        if table is None:
            dicts = piece.load()
            batch = dict_batch(dicts, parser.records, np.arange(first, first + len(dicts)))
        else:
            batch = table_batch(table, parser.records, np.arange(first, first + len(table)))
        first += len(batch[1])
        yield batch


def _as_lines(piece: Piece) -> bytes:
    """Line breaks take the places of the list's brackets, and of the comma after each record."""
    piece.require_valid()
    data = np.frombuffer(piece.text, np.uint8).copy()
    commas = np.flatnonzero(data == ord(","))
    record_ends = piece.outline.brackets[piece.outline.depth == 1][1:]
    data[commas[commas.searchsorted(record_ends[:-1])]] = ord("\n")
    data[[0, -1]] = ord("\n")
    return data.tobytes()


def line_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    start: list[bytes] = []

    def kept_chunks() -> Iterator[bytes]:
        for chunk in content.chunks:
            start.append(chunk)
            yield chunk

    parser = Parser(_sample(passages(kept_chunks(), reading, RECORD_LIMIT), reading), reading)
    chunks = chain(start, content.chunks)
    choose_cut = partial(_last_query_start, parser.records)
    return (partial(_parse, each, parser, reading) for each in passages(chunks, reading, RECORD_LIMIT, choose_cut))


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
        for number, line in islice(lines.items(), SAMPLE_RECORDS):
            with suppress(InputError) if sample else nullcontext():
                sample.append(load(line, reading, number))
        if sample:
            return sample
    raise reading.no_rows()


def _last_query_start(records: Records, text: bytes, end: int) -> int:
    """If queries are scattered this is merely the start of some line, which does no harm."""

    def query_of(line: bytes) -> Any:
        with suppress(ValueError, LookupError, TypeError, RecursionError):
            return json.loads(line)[records.fields["query_id"]]
        return None

    def is_in_last_query(position: int) -> bool:
        found = NEXT_LINE.search(text, position, end)
        return not found or query_of(found[1]) in (last, None)

    if records.unnesting:
        return 0
    last = query_of(re.split(rb"[\r\n]", text[max(0, end - LINE_LIMIT) : end].rstrip())[-1])
    start = NEXT_LINE.search(text, bisect.bisect_left(range(end), True, key=is_in_last_query), end)
    return start.start(1) if start else 0


def _parse(passage: Passage, parser: Parser, reading: Reading) -> pd.DataFrame:
    text = _checked_text(passage, reading)
    first_line = passage.first_line()
    table = None if parser.type is None else _arrow_table(text, parser.type)
    # Arrow does not say which line a row is from.
    if table is not None and len(table) == passage.line_count:
        return parser.records.frame(table_batch(table, parser.records, np.arange(first_line, first_line + len(table))))
    lines = _lines(text, first_line)
    dicts = [load(line, reading, number) for number, line in lines.items()]
    return parser.records.frame(dict_batch(dicts, parser.records, np.array(list(lines), np.int64)))
