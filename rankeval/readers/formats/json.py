"""One JSON value. `jsons` reads it as a run or qrels."""

import re
from collections.abc import Iterator
from typing import Any

from rankeval.errors import quoted
from rankeval.readers import json_values, jsons, layouts, memory, tables
from rankeval.readers.objects import Entries
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content

IS_TEXT = True
OUR_FILE = re.compile(rb'\{\s*"provenance": ')


def recognises(head: bytes) -> bool:
    is_list_of_ids = head.lstrip()[:1] == b"[" and head.lstrip()[1:].lstrip()[:1] in b'"0123456789' and b"," in head
    return bool(jsons.STARTS_AS_JSON.match(head)) or (is_list_of_ids and head.rstrip().endswith(b"]"))


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    if not OUR_FILE.match(content.head):
        return jsons.nested_blocks(content, reading)
    document = load(b"".join(content.chunks), reading)
    if not layouts.is_header(document.get("columns", ()), reading.kind, reading.options):
        raise layouts.no_header(document.get("columns", ()), reading)
    return memory.blocks(document.get("rows"), reading)


def load(text: bytes, reading: Reading, first_line: int = 1) -> Any:
    data = json_values.load(text, reading, first_line)
    for each in (data, *(data.values() if isinstance(data, dict) else data if isinstance(data, list) else ())):
        if isinstance(each, Entries):
            raise reading.fatal("duplicate", f"the key {quoted(each.most_repeated())} comes twice.")
    return data


def table(content: Content, reading: Reading, is_header: tables.IsHeader) -> tables.Table:
    data = load(b"".join(content.chunks), reading)
    return tables.of_data(data.get("rows") if OUR_FILE.match(content.head) else data, is_header, reading)
