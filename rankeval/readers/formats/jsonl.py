"""JSON Lines. `jsons` reads them as a run or qrels."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa

from rankeval.errors import quoted
from rankeval.readers import tables
from rankeval.readers.formats import json
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content, whole_lines

IS_TEXT = True


def recognises(head: bytes) -> bool:
    if not json.recognises(head):
        return False
    from rankeval.readers.nested import jsons

    return jsons.is_lines(head)


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    from rankeval.readers.nested import jsons

    return jsons.line_blocks(content, reading)


def table(content: Content, reading: Reading, is_header: tables.IsHeader) -> tables.Table:
    """The records of the first chunk name the columns."""
    chunks = (_records(text, line, reading) for text, line in whole_lines(content.chunks, reading, tables.ROW_LIMIT))
    first = next(filter(None, chunks), {})
    names = list(dict.fromkeys(name for record in first.values() for name in record))
    if len(first) == 1 and not is_header(names):  # Not a record, but a dict by id on one line.
        return tables.of_data(next(iter(first.values())), is_header, reading)

    def parts(places: tables.Places) -> Iterator[pa.Table]:
        for records in chain([first], chunks):
            columns = {
                name: tables.as_text([record.get(names[place]) for record in records.values()])
                for name, place in places.items()
            }
            yield pa.table({**columns, "line": pa.array(list(records), pa.int64())})

    return tables.Table(names, parts)


def _records(text: bytes, first_line: int, reading: Reading) -> dict[int, dict[str, Any]]:
    """By line."""
    import msgspec

    records = {}
    for number, line in enumerate(text.splitlines(), first_line):
        if not line.strip():
            continue
        try:
            records[number] = msgspec.json.decode(line)
        except msgspec.DecodeError, RecursionError:  # Python writes NaN, and reads it.
            records[number] = json.load(line, reading, number)
        if not isinstance(records[number], dict):
            raise reading.fatal("shape", f"expected a record; found {quoted(records[number])}.", number)
    return records
