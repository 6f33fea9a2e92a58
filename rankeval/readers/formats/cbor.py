"""Nested dicts in CBOR, which is what ranx's .lz4 files hold."""

import io
from collections.abc import Iterator
from typing import Any

from rankeval.errors import NOT_A_RUN
from rankeval.readers import tables
from rankeval.readers.nested import memory
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content

IS_TEXT = False
MOST_DEPTH = 8


def recognises(head: bytes) -> bool:
    """A map with a key that is text. No text in UTF-8 starts with these bytes."""
    start = {0xB8: 2, 0xB9: 3, 0xBA: 5}.get(head[0], 1) if head else 0
    if len(head) <= start + 1 or not 0xA1 <= head[0] <= 0xBA or not 0x60 < head[start] <= 0x79:
        return False
    is_long = head[start] >= 0x78
    return is_long or 0xA0 <= int.from_bytes(head[start + head[start] - 0x60 + 1 :][:1]) <= 0xBA


def _load(content: Content, reading: Reading) -> Any:
    import cbor2

    file = io.BytesIO(tables.held_whole(content, reading).read())
    try:
        data = cbor2.load(file, max_depth=MOST_DEPTH, allow_duplicate_keys=False, value_sharing=False)
    except cbor2.CBORDecodeError as error:
        raise reading.fatal("damaged", f"the CBOR is broken or cut off: {error}.") from None
    if file.read(1):
        raise reading.fatal("damaged", "something follows the end of the CBOR.")
    if not isinstance(data, dict):
        raise reading.fatal(NOT_A_RUN, f"this CBOR is no {reading.kind}.")
    return data


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    return memory.blocks(_load(content, reading), reading)


def table(content: Content, reading: Reading, is_header: tables.IsHeader) -> tables.Table:
    return tables.of_data(_load(content, reading), is_header, reading)
