"""One JSON value. `jsons` reads it as a run or qrels."""

import json
from collections import Counter
from typing import Any

from rankeval.errors import quoted
from rankeval.readers import jsons, tables
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, decode

IS_TEXT = True
blocks = jsons.nested_blocks


def recognises(head: bytes) -> bool:
    is_list_of_ids = head.lstrip()[:1] == b"[" and head.lstrip()[1:].lstrip()[:1] in b'"0123456789' and b"," in head
    return bool(jsons.STARTS_AS_JSON.match(head)) or (is_list_of_ids and head.rstrip().endswith(b"]"))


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
    is_our_report = isinstance(data, dict) and {"provenance", "rows"} <= data.keys()
    return tables.of_data(data["rows"] if is_our_report else data, is_header, reading)
