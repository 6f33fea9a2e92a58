"""Inputs that are already in memory: DataFrames, Arrow and Polars tables, nested dicts and tuples."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, offsets_of, take
from rankeval.errors import quoted, some
from rankeval.parallel.threads import Threads
from rankeval.readers.frames import WORDS, numbered, table_blocks, wanted_places
from rankeval.readers.layouts import LAYOUTS, Layout, named_layout
from rankeval.readers.reading import LazyFrame, Reading


def is_table(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) or hasattr(data, "__arrow_c_stream__")


def blocks(data: Any, reading: Reading) -> Iterator[LazyFrame]:
    reading.unit = "row"
    if isinstance(data, Mapping):
        return nested_blocks(data, reading)
    if isinstance(data, pd.DataFrame):
        names, columns = list(data.columns), lambda place: data[data.columns[place]]
    elif is_table(data):
        table = pa.table(data)
        names, columns = table.column_names, table.column
    else:
        names, columns = _tuple_columns(data, reading)
    layout = named_layout(names, reading)
    wanted = {name: as_arrow(columns(place), name, reading) for name, place in wanted_places(layout, reading).items()}
    return table_blocks([numbered(wanted, 1)], layout, reading)


def _tuple_columns(rows: Any, reading: Reading) -> tuple[Any, Any]:
    if not isinstance(rows, Sequence) or not all(isinstance(row, tuple) for row in rows):
        message = f"a {type(rows).__name__} is no {reading.kind}. Give a path, a table, nested dicts or tuples."
        raise reading.fatal("type", message)
    if not rows:
        raise reading.no_rows()
    names = getattr(rows[0], "_fields", ("query_id", "doc_id", reading.value))
    if set(map(len, rows)) != {len(names)}:
        raise reading.fatal("columns", f"each tuple must be ({', '.join(names)}).")
    return names, lambda place: [row[place] for row in rows]


def nested_blocks(data: Any, reading: Reading) -> Iterator[LazyFrame]:
    """`{query: {doc: value}}`"""
    reading.unit = "entry"
    inner = list(data.values())
    if not all(hasattr(kind, "keys") for kind in set(map(type, inner))):
        query, wrong = next((key, value) for key, value in zip(data.keys(), inner) if not hasattr(value, "keys"))
        message = f"query {quoted(query)} holds {quoted(wrong)}; expected {{query: {{doc: {reading.value}}}}}."
        raise reading.fatal("shape", message)
    queries = as_arrow(list(data.keys()), "query_id", reading)
    columns = {
        "query_id": take(queries, np.arange(len(inner)).repeat(np.fromiter(map(len, inner), int, len(inner)))),
        "doc_id": as_arrow(list(chain.from_iterable(docs.keys() for docs in inner)), "doc_id", reading),
        reading.value: as_arrow(list(chain.from_iterable(docs.values() for docs in inner)), reading.value, reading),
    }
    layout: Layout = LAYOUTS["run"]["scores"] if reading.kind == "run" else LAYOUTS["qrels"]["beir"]
    return table_blocks([numbered(columns, 1)], layout, reading)


def as_arrow(values: Any, name: str, reading: Reading) -> Any:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    # Naming the type spares Arrow a pass over the objects to infer it.
    expected = (TEXT if name.endswith("_id") else pa.float64()) if isinstance(values, list) else None
    try:
        return pa.array(values, expected)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return pa.array(_as_text(values, name, reading), TEXT)


def _as_text(values: Iterable[Any], name: str, reading: Reading) -> Iterator[str | None]:
    """Objects of mixed kinds, one by one."""
    is_value = name in ("score", "relevance", "rank")
    for row, value in enumerate(values, 1):
        if isinstance(value, str) and (value.isascii() or value == value.encode(errors="replace").decode()):
            yield value
        elif isinstance(value, Integral) and not isinstance(value, bool):
            yield str(value)
        elif is_value and (isinstance(value, Real) or getattr(value, "shape", None) == ()):
            yield repr(float(value))
        elif is_value:
            yield ascii(value)
        elif value is None or value is pd.NA or value != value:
            yield None
        else:
            message = f"the {WORDS.get(name, name)} {value!a} is a {type(value).__name__}. Use text or integers."
            raise reading.fatal("id-type", message, row)


def note_digest(blocks: Sequence[dict[str, Any]], reading: Reading, threads: Threads) -> None:
    """Rows in memory have no file to digest. Theirs does not depend on where blocks were cut."""

    def digests(name: str) -> bytes:
        contents, lengths = hashlib.sha256(), hashlib.sha256()
        for column in (columns[name] for columns in blocks):
            if name == reading.value:
                contents.update(np.ascontiguousarray(column, "<f8").data)
            else:
                offsets = offsets_of(column)
                contents.update(memoryview(column.buffers()[2] or b"")[offsets[0] : offsets[-1]])
                lengths.update((offsets[1:] - offsets[:-1]).astype("<u2").data)
        return contents.digest() + lengths.digest()

    if reading.source.open is None and blocks:
        names = [name for name in (reading.value, "query_id", "doc_id", "iteration", "subgroup") if name in blocks[0]]
        # Starting threads would take longer than digesting one block.
        parts = threads.share(digests, names) if len(blocks) > 1 else map(digests, names)
        reading.digest = "rows-sha256:" + hashlib.sha256(b"".join(parts)).hexdigest()


def chosen_part(parts: list[tuple[str, Any]], what: str, reading: Reading) -> Any:
    """The only part of a file that holds data, or the one that the `subset` option names."""
    wanted = reading.options["subset"]
    matching = [part for name, part in parts if len(parts) == 1 or wanted in (name, *name.split("/"))]
    if len(matching) != 1:
        names = some([name for name, _ in parts], limit=12) or "none"
        raise reading.fatal("ambiguous-subset", f"the {what} are {names}. Choose one with --subset.")
    return matching[0]
