"""One JSON value. `jsons` reads it as a run or qrels."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers import json_values, jsons, layouts, memory, tables
from rankeval.readers.objects import Entries
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content

IS_TEXT = True
OUR_FILE = re.compile(rb'\{\s*"provenance": ')


class _OurFile(msgspec.Struct):
    columns: list[str]
    rows: msgspec.Raw


def recognises(head: bytes) -> bool:
    is_list_of_ids = head.lstrip()[:1] == b"[" and head.lstrip()[1:].lstrip()[:1] in b'"0123456789' and b"," in head
    return bool(jsons.STARTS_AS_JSON.match(head)) or (is_list_of_ids and head.rstrip().endswith(b"]"))


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    if not OUR_FILE.match(content.head):
        return jsons.nested_blocks(content, reading)
    if reading.kind == "run":
        raise reading.fatal(NOT_A_RUN, "rankeval wrote this, so it is a report or qrels, and not a run.")
    try:
        document = msgspec.json.decode(tables.held_whole(content, reading).read(), type=_OurFile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise reading.fatal("json", f"the JSON is broken or cut off: {error}.") from None
    if not layouts.is_header(document.columns, reading.kind, reading.options):
        raise layouts.no_header(document.columns, reading)
    return memory.blocks(load(bytes(document.rows), reading), reading)


def load(text: bytes, reading: Reading, first_line: int = 1) -> Any:
    data = json_values.load(text, reading, first_line)
    for each in (data, *(data.values() if isinstance(data, dict) else data if isinstance(data, list) else ())):
        if isinstance(each, Entries):
            raise reading.fatal("duplicate", f"the key {quoted(each.most_repeated())} comes twice.")
    return data


def table(content: Content, reading: Reading, is_header: tables.IsHeader) -> tables.Table:
    data = load(tables.held_whole(content, reading).read(), reading)
    return tables.of_data(data.get("rows") if OUR_FILE.match(content.head) else data, is_header, reading)
