"""One JSON value, a few queries at a time: a dict by query, as BEIR, MTEB and ranx write it, or a list of records."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, bytes_of, mask_of, take
from rankeval.arrays.segments import Ints
from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers.formats import json_records, objects
from rankeval.readers.formats.json_pieces import BLANKS, NESTED_TOO_DEEP, RECORD_LIMIT, Piece, Stream, load
from rankeval.readers.names import MTEB_KEY, STARTS_AS_MTEB
from rankeval.readers.paths import KEY, VALUE
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, held_whole
from rankeval.readers.tables import Batch, Column, IsHeader, LazyBatch, Table, Wanted, batch_of, held_table, parsed
from rankeval.readers.values import Entries, Values, joined

OUR_FILE = re.compile(rb'\{\s*"provenance": ')
TOO_DEEP = re.compile(rb'(?:\s*(?:\[|\{\s*"[^"]*"\s*:)){8}')
SAMPLE_SIZE = 16 << 10
AROUND_A_VALUE = BLANKS.decode() + ':,}"'


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    if OUR_FILE.match(content.head):
        return _our_table(content, reading, is_header)
    if TOO_DEEP.match(content.head):
        raise reading.fatal("too-deep", NESTED_TOO_DEEP)
    stream = Stream(content.chunks, reading)
    is_list = stream.peek() == b"["
    is_mteb = STARTS_AS_MTEB.match(content.head) and not reading.stated and reading.kind != "table"
    pieces = _then_end(_mteb_split(stream, reading) if is_mteb else stream.pieces(), stream)
    first = next(pieces)
    pieces = chain([first], pieces)
    start = first.start(SAMPLE_SIZE).load()
    if isinstance(start, dict) and list(map(type, start.values())) == [list]:  # It is no wrapper if a key follows.
        ahead = list(islice(pieces, 2))
        pieces = chain(ahead, pieces)
        start = _whole(ahead, reading)
    if not len(start):
        raise reading.fatal("empty", "the JSON is empty.")
    if is_list and isinstance(start[0], dict | Entries):
        return json_records.list_table(start, pieces, reading)
    if is_list or reading.kind == "table" or not objects.is_by_query(start, reading, is_header):
        return objects.table(_whole(pieces, reading), reading, is_header)
    by_query = objects.table(start, reading, is_header)
    is_plain = VALUE in by_query.sample.columns
    return replace(by_query, batches=partial(_query_batches, pieces, is_plain, reading), may_grow=not by_query.roles)


def _then_end(pieces: Iterable[Piece], stream: Stream) -> Iterator[Piece]:
    yield from pieces
    stream.require_end()


def _whole(pieces: Iterable[Piece], reading: Reading) -> Any:
    parts = []
    size = 0
    for piece in pieces:
        size += len(piece.text)
        reading.require_room(10 * size)  # Python's objects take that much more than their text.
        if size > RECORD_LIMIT and reading.kind != "table":
            raise reading.fatal("long-line", "one value or record in the JSON is longer than the limit of 32 MiB.")
        parts.append(piece.load())
    if isinstance(parts[0], list):
        return joined(parts)
    entries = Entries(joined(parts), joined(part.values() for part in parts))
    merged = dict(zip(entries.names, entries.contents))
    if len(merged) < len(entries):
        raise entries.refusal(reading)
    return merged


def _query_batches(
    pieces: Iterable[Piece], is_plain: bool, reading: Reading, wanted: Wanted
) -> Iterator[Batch | LazyBatch]:
    """Unless it `is_plain`, each query has a record, and not just its documents."""
    entry = 1
    for piece in pieces:
        keys = Keys(piece)
        if is_plain and keys.are_queries_and_documents():
            yield partial(keys.batch, entry)
            entry += keys.count_documents()
        else:
            batch = replace(objects.by_key(piece.load(), is_plain, reading), lines=entry, continues=piece.continues)
            yield partial(parsed, batch)
            entry += int(batch.columns[VALUE].items().lengths.sum()) if is_plain else len(batch.columns[KEY])


def _mteb_split(stream: Stream, reading: Reading) -> Iterator[Piece]:
    """`{subset: {split: run}}`. Whether the choice of a split was clear is known only at the end."""
    wanted = reading.options["subset"]
    parts: list[tuple[str, bool]] = []
    for subset in stream.each_key():
        if subset == MTEB_KEY:
            stream.skip()
            continue
        for split in stream.each_key():
            is_read = wanted in (None, subset, split, f"{subset}/{split}") and not any(read for _, read in parts)
            parts.append((f"{subset}/{split}", is_read))
            if is_read:
                yield from stream.pieces()
            else:
                stream.skip()
    if not reading.chosen_part(parts, "subsets and splits"):
        raise reading.fatal(
            "ambiguous-subset", f"its only subset and split is {quoted(parts[0][0])}. Leave out --subset."
        )


def _our_table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    """The rows are left unparsed until the columns show that they are wanted."""

    class OurFile(msgspec.Struct):
        columns: list[str]
        rows: msgspec.Raw

    if reading.kind == "run":
        raise reading.fatal(NOT_A_RUN, "rankeval wrote this, so it is a report or qrels, and not a run.")
    try:
        document = msgspec.json.decode(held_whole(content, reading).read(), type=OurFile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise reading.fatal("json", f"the JSON is broken or cut off: {error}.") from None
    if not is_header(document.columns):
        return held_table(batch_of((name, []) for name in document.columns))
    return objects.table(load(bytes(document.rows), reading), reading, is_header)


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

    def batch(self, first_entry: int) -> Batch:
        piece = self._piece
        piece.require_valid()
        query_keys = self._before_bracket[1:-1:2] - 1
        doc_keys = np.delete(np.arange(len(self._starts)), query_keys)
        # In this array over the text itself, keys alternate with what lies between them.
        text = self._cut(self._starts + 1, self._ends)
        values = pc.ascii_trim(take(text, 2 * doc_keys + 1), AROUND_A_VALUE)
        if (np.frombuffer(bytes_of(values), np.uint8) >= ord("f")).any():  # No number has such a letter.
            values = pc.replace_substring_regex(pc.replace_substring_regex(values, "^true$", "1"), "^false$", "0")
        documents = Column.of_dicts(self._lengths(), self._unescaped(take(text, 2 * doc_keys)), values)
        queries = Column(self._unescaped(take(text, 2 * query_keys)))
        return Batch({KEY: queries, VALUE: documents}, first_entry, piece.continues)

    def _lengths(self) -> Ints:
        return np.diff(self._before_bracket)[1::2]

    def _cut(self, starts: Ints, ends: Ints) -> pa.Array:
        offsets = np.full(2 * len(starts) + 1, len(self._data))
        offsets[:-1:2] = starts
        offsets[1::2] = ends
        return pa.Array.from_buffers(TEXT, 2 * len(starts), [None, pa.py_buffer(offsets), pa.py_buffer(self._data)])

    def _after_each(self) -> pa.Array:
        return take(self._cut(self._starts, self._ends + 1), np.arange(1, 2 * len(self._starts), 2))

    def _unescaped(self, ids: pa.Array) -> Values:
        if b"\\" not in self._piece.text or not len(ids):
            return ids
        as_list = '["' + '","'.join(ids.to_numpy(zero_copy_only=False)) + '"]'
        return load(as_list.encode(), self._piece.reading)
