"""One JSON value. `jsons` reads it as a run or qrels."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rankeval.errors import quoted
from rankeval.readers import jsons, layouts, memory, tables
from rankeval.readers.lines import decode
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
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        merged = dict(pairs)
        if len(merged) < len(pairs):
            key = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise reading.fatal("duplicate", f"the key {quoted(key)} comes twice.")
        return merged

    try:
        return json.loads(decode(text, reading, first_line), object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        message = f"the JSON is broken or cut off: {error.msg.lower()}, at column {error.colno}."
        raise reading.fatal("json", message, first_line + error.lineno - 1) from None
    except RecursionError:
        raise reading.fatal("too-deep", "the JSON is nested deeper than a table can be.") from None


def table(content: Content, reading: Reading, is_header: tables.IsHeader) -> tables.Table:
    data = load(b"".join(content.chunks), reading)
    return tables.of_data(data.get("rows") if OUR_FILE.match(content.head) else data, is_header, reading)
