"""One JSON value. The readers of JSON are imported where they are used, since they are slow to load."""

import re
from collections.abc import Iterator
from typing import Any

from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers import layouts, tables
from rankeval.readers.nested import memory
from rankeval.readers.nested.objects import Entries
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content

IS_TEXT = True
OUR_FILE = rb'\{\s*"provenance": '
LIST_OF_IDS = rb'\s*\[\s*("[^"]*"|\d+)\s*(,|\]\s*$)'


def recognises(head: bytes) -> bool:
    if not re.match(rb"\s*[{\[]", head):
        return False
    from rankeval.readers.nested import jsons

    return bool(jsons.STARTS_AS_JSON.match(head) or re.match(LIST_OF_IDS, head))


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    from rankeval.readers.nested import jsons

    return _our_blocks(content, reading) if re.match(OUR_FILE, content.head) else jsons.nested_blocks(content, reading)


def table(content: Content, reading: Reading, is_header: tables.IsHeader) -> tables.Table:
    data = load(tables.held_whole(content, reading).read(), reading)
    return tables.of_data(data.get("rows") if re.match(OUR_FILE, content.head) else data, is_header, reading)


def load(text: bytes, reading: Reading, first_line: int = 1) -> Any:
    """A key that comes twice, at the top or in a row, is refused."""
    from rankeval.readers.nested import json_values

    data = json_values.load(text, reading, first_line)
    rows = data.values() if isinstance(data, dict) else data if isinstance(data, list) else ()
    for each in (data, *rows):
        if isinstance(each, Entries):
            raise reading.fatal("duplicate", f"the key {quoted(each.most_repeated())} comes twice.")
    return data


def _our_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    """The rows are left unparsed until the columns show that they are qrels."""
    import msgspec

    class OurFile(msgspec.Struct):
        columns: list[str]
        rows: msgspec.Raw

    if reading.kind == "run":
        raise reading.fatal(NOT_A_RUN, "rankeval wrote this, so it is a report or qrels, and not a run.")
    try:
        document = msgspec.json.decode(tables.held_whole(content, reading).read(), type=OurFile)
    except (msgspec.DecodeError, RecursionError) as error:
        raise reading.fatal("json", f"the JSON is broken or cut off: {error}.") from None
    if not layouts.is_header(document.columns, reading.kind, reading.options):
        raise layouts.no_header(document.columns, reading)
    return memory.blocks(load(bytes(document.rows), reading), reading)
