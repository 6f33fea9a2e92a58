"""Nested JSON as BEIR, MTEB and ranx write it, lists of records, and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from rankeval.errors import NOT_A_RUN, quoted, some
from rankeval.readers import memory
from rankeval.readers.frames import table_blocks, wanted_places
from rankeval.readers.layouts import Layout, is_header, named_layout
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import LINE_LIMIT, Content, decode, whole_lines

STARTS_AS_JSON = re.compile(rb'\s*(\{\s*("|\}\s*$)|\[\s*([{\[]|\]\s*$))')
TOO_DEEP = re.compile(rb'(?:\s*(?:\[|\{\s*"[^"]*"\s*:)){8}')
NESTED_TOO_DEEP = "the JSON is nested deeper than a run or qrels can be."


class _Repeats:
    """A JSON object with a key that comes twice. A dict would keep the last value without a word."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        self._pairs = pairs

    def __len__(self) -> int:
        return len(self._pairs)

    def keys(self) -> list[str]:
        return [key for key, _ in self._pairs]

    def values(self) -> list[Any]:
        return [value for _, value in self._pairs]

    def repeated(self) -> str:
        return quoted(Counter(self.keys()).most_common(1)[0][0])


def _object(pairs: list[tuple[str, Any]]) -> Any:
    merged = dict(pairs)
    return merged if len(merged) == len(pairs) else _Repeats(pairs)


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _load(text: str, reading: Reading, first_line: int = 1) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        message = f"the JSON is broken or cut off: {error.msg.lower()}, at column {error.colno}."
        raise reading.fatal("json", message, first_line + error.lineno - 1) from None
    except RecursionError:
        raise reading.fatal("too-deep", NESTED_TOO_DEEP) from None
    except ValueError:
        raise reading.fatal("json", "a number in the JSON has thousands of digits.") from None


def _load_whole(text: bytes, reading: Reading) -> Any:
    """orjson is four times as fast, but cannot name a repeated key."""
    with suppress(orjson.JSONDecodeError, orjson.JSONEncodeError):
        if isinstance(data := orjson.loads(text), dict) and _has_every_key(data, text):
            return data
    return _load(decode(text, reading), reading)


def _has_every_key(data: dict[str, Any], text: bytes) -> bool:
    """A key that was dropped leaves a colon unaccounted for. Ids may hold colons too, even escaped ones."""
    colons = np.count_nonzero(np.frombuffer(text, np.uint8) == ord(":"))
    if colons == len(data) + sum(len(docs) for docs in data.values() if isinstance(docs, dict)):
        return True
    return colons == orjson.dumps(data).count(b":") and rb"\u003" not in text


def _first_line(head: bytes) -> bytes:
    return re.split(rb"[\r\n]", head.lstrip(), maxsplit=1)[0]


def is_lines(head: bytes) -> bool:
    """Whether the first line is a whole record, which a nested run never is."""
    try:
        first = json.loads(_first_line(head))
    except (ValueError, RecursionError):
        return False
    return (
        isinstance(first, dict)
        and not all(isinstance(value, dict) for value in first.values())
        and ("mteb_model_meta" not in first)
    )


def line_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    first = _load(_first_line(content.head).decode(errors="replace"), reading)
    names = list(first.keys()) if hasattr(first, "keys") else []
    layout = named_layout(names, reading)

    def table(text: bytes, first_line: int) -> pa.Table:
        lines = {number: line for number, line in enumerate(text.splitlines(), first_line) if line.strip()}
        records = [_load(line.decode(), reading, number) for number, line in lines.items()]
        return _records_table(records, list(lines), names, layout, reading)

    return table_blocks((table(*chunk) for chunk in whole_lines(content.chunks, reading)), layout, reading)


def _records_table(
    records: list[Any], lines: list[int], names: list[str], layout: Layout, reading: Reading
) -> pa.Table:
    for record, line in zip(records, lines):
        if isinstance(record, _Repeats):
            raise reading.fatal("duplicate", f"the key {record.repeated()} comes twice in one record.", line)
        if not isinstance(record, dict):
            raise reading.fatal("shape", f"expected a record with {some(names)}; found {quoted(record)}.", line)
    columns = {
        name: memory.as_arrow([record.get(names[place]) for record in records], name, reading).cast(pa.large_string())
        for name, place in wanted_places(layout, reading).items()
    }
    return pa.table({**columns, "line": pa.array(lines, pa.int64())})


def nested_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    if TOO_DEEP.match(content.head):
        raise reading.fatal("too-deep", NESTED_TOO_DEEP)
    chunks = []
    for chunk in content.chunks:
        if len(chunk) > LINE_LIMIT and b":" not in chunk:
            raise reading.fatal("long-line", "a value in the JSON is longer than the limit of 64 KiB.")
        chunks.append(chunk)
    data = _load_whole(b"".join(chunks), reading)
    if not len(data):
        raise reading.fatal("empty", "the JSON is empty.")
    if isinstance(data, list):
        reading.unit = "record"
        names = list(data[0].keys()) if hasattr(data[0], "keys") else []
        layout = named_layout(names, reading)
        table = _records_table(data, list(range(1, len(data) + 1)), names, layout, reading)
        return table_blocks([table], layout, reading)
    if "mteb_model_meta" in data.keys():  # noqa: SIM118
        data = _mteb_split(data, reading)
    _require_nested(data, reading)
    return memory.nested_blocks(data, reading)


def _require_nested(data: Any, reading: Reading) -> None:
    inner = [docs for docs in data.values() if hasattr(docs, "keys")]
    values = [value for docs in inner[:100] for value in list(docs.values())[:3]]
    expected = f"expected {{query: {{doc: {reading.value}}}}}"
    if is_header(data.keys(), reading.kind):
        raise reading.fatal("shape", f'the JSON holds columns; {expected}. From pandas, use orient="records".')
    if values and all(hasattr(value, "keys") for value in values):
        raise reading.fatal("too-deep", f"{NESTED_TOO_DEEP[:-1]}; {expected}.")
    if 2 * len(inner) <= len(data) or not any(isinstance(value, int | float) for value in values or [0]):
        has_ranking = any(isinstance(docs, list) for docs in data.values()) and "provenance" not in data.keys()  # noqa: SIM118
        is_all_lists = has_ranking and all(isinstance(docs, list) for docs in data.values())
        are_text_numbers = bool(values) and all(re.fullmatch(r"L?[-+.\deE]+", str(value)) for value in values)
        if not are_text_numbers:
            raise reading.fatal("shape" if is_all_lists else NOT_A_RUN, f"this JSON is no {reading.kind}: {expected}.")
    if isinstance(data, _Repeats) and reading.kind == "run" and reading.options["duplicates"] == "error":
        message = f"query {data.repeated()} comes twice. Remove one, or merge them with --duplicates best."
        reading.refuse("duplicate", message)


def _mteb_split(data: Any, reading: Reading) -> Any:
    splits = [
        (f"{subset}/{split}", run)
        for subset, parts in zip(data.keys(), data.values())
        if subset != "mteb_model_meta" and hasattr(parts, "keys")
        for split, run in zip(parts.keys(), parts.values())
        if hasattr(run, "keys")
    ]
    return memory.chosen_part(splits, "subsets and splits", reading)
