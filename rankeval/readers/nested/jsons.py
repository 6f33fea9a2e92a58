"""Which shape a JSON file has; and the nested ones, as BEIR, MTEB and ranx write them, a few queries at a time."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

import pandas as pd

from rankeval.errors import NOT_A_RUN
from rankeval.readers.frames import NUMBER
from rankeval.readers.layouts import is_header
from rankeval.readers.nested.json_entries import Keys
from rankeval.readers.nested.json_pieces import Piece, Stream
from rankeval.readers.nested.json_records import line_blocks as line_blocks
from rankeval.readers.nested.json_records import list_blocks
from rankeval.readers.nested.json_values import NESTED_TOO_DEEP
from rankeval.readers.nested.lists import KEYED
from rankeval.readers.nested.memory import ambiguous_part, chosen_part
from rankeval.readers.nested.nesting import Unnesting
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import HEAD_SIZE, Content

STARTS_AS_JSON = re.compile(rb'\s*(\{\s*("|\}\s*$)|\[\s*([{\[]|\]\s*$))')
STARTS_WITH_SINGLE_VALUE = re.compile(rb'\{\s*"[^"]*"\s*:\s*["\d]')
TOO_DEEP = re.compile(rb'(?:\s*(?:\[|\{\s*"[^"]*"\s*:)){8}')
SAMPLE_SIZE = 16 << 10
MOST_LISTS_IN_A_RECORD = 12
MTEB_KEY = "mteb_model_meta"
STARTS_AS_MTEB = re.compile(rb'\s*\{\s*"%b"|(?:\s*\{\s*"[^"]*"\s*:){4}\s*[-\d]' % MTEB_KEY.encode())
IS_NUMBER = re.compile(rf"[Ll]?{NUMBER}|nan|None|True|False").fullmatch


def is_lines(head: bytes) -> bool:
    """Whether the first line is a whole record, which a nested run never is."""
    line, _, rest = head.strip().replace(b"\r", b"\n").partition(b"\n")
    if not rest and len(head) == HEAD_SIZE:  # The first line goes on.
        return bool(STARTS_WITH_SINGLE_VALUE.match(line))
    try:
        first = json.loads(line)
    except ValueError, RecursionError:
        return False
    if not isinstance(first, dict) or MTEB_KEY in first:
        return False
    singles = sum(isinstance(value, str | int | float) for value in first.values())
    dicts = sum(isinstance(value, dict) for value in first.values())
    # A file's only line may also be many queries, with a stray field such as the run's name.
    is_mostly_queries = 2 * dicts > len(first) or len(first) - singles > MOST_LISTS_IN_A_RECORD
    return singles > 0 and (bool(rest) or not is_mostly_queries)


def nested_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    """Whether the file is a run at all is decided at once, from its first piece."""
    if TOO_DEEP.match(content.head):
        raise reading.fatal("too-deep", NESTED_TOO_DEEP)
    stream = Stream(content.chunks, reading)
    is_list = stream.peek() == b"["
    pieces = _then_end(_mteb_split(stream, reading) if STARTS_AS_MTEB.match(content.head) else stream.pieces(), stream)
    if is_list:
        return list_blocks(pieces, reading)
    reading.unit = "entry"
    first = next(pieces)
    _require_queries(first, reading)
    return _query_blocks(chain([first], pieces), reading)


def _then_end(pieces: Iterable[Piece], stream: Stream) -> Iterator[Piece]:
    yield from pieces
    stream.require_end()


def _query_blocks(pieces: Iterable[Piece], reading: Reading) -> Iterator[LazyFrame]:
    def parse(keys: Keys, first_entry: int) -> pd.DataFrame:
        return unnesting.frame(*keys.lists(first_entry, reading))

    unnesting = Unnesting(reading)
    entry = 1
    for piece in pieces:
        keys = Keys(piece)
        if keys.are_queries_and_documents():
            yield partial(parse, keys, entry)
            entry += keys.count_documents()
        else:
            queries, lists = unnesting.of_mapping(piece.load(), entry, piece.continues)
            yield from unnesting.blocks(queries, lists)
            entry += int(lists.lengths.sum())


def _require_queries(piece: Piece, reading: Reading) -> None:
    data = piece.start(SAMPLE_SIZE).load()
    if not len(data):
        raise reading.fatal("empty", "the JSON is empty.")
    expected = f"expected {{query: {{doc: {reading.value}}}}}, {{query: [doc, ...]}} or records"
    if is_header(list(data), reading.kind, reading.options):
        raise reading.fatal("shape", f'the JSON holds columns; {expected}. From pandas, use orient="records".')
    dicts = [docs for docs in data.values() if isinstance(docs, KEYED)]
    lists = [docs for docs in data.values() if docs is None or isinstance(docs, list)]
    values: list[Any] = [value for docs in dicts for value in list(docs.values())[:3]]
    if values and all(isinstance(value, KEYED) for value in values):
        raise reading.fatal("too-deep", f"{NESTED_TOO_DEEP[:-1]}; {expected}. Save each run as a file.")
    has_numbers = not values or any(IS_NUMBER(str(value)) for value in values)
    singles = len(data) - len(dicts) - len(lists)
    if 2 * singles >= len(data) or not has_numbers:
        raise reading.fatal(NOT_A_RUN, f"this JSON is no {reading.kind}: {expected}.")


def _mteb_split(stream: Stream, reading: Reading) -> Iterator[Piece]:
    """`{subset: {split: run}}`. Whether the choice of a split was clear is known only at the end."""

    def skip() -> None:
        for piece in stream.pieces():
            piece.require_valid()

    wanted = reading.options["subset"]
    names: list[str] = []
    is_read = False
    for subset in stream.each_key():
        if subset == MTEB_KEY:
            skip()
            continue
        for split in stream.each_key():
            names.append(f"{subset}/{split}")
            if is_read or wanted not in (None, subset, split, names[-1]):
                skip()
            else:
                is_read = True
                yield from stream.pieces()
    if not is_read:
        raise ambiguous_part(names, "subsets and splits", reading)
    chosen_part([(name, None) for name in names], "subsets and splits", reading)
