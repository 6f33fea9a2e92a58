"""Inputs that are already in memory: tables, nested dicts and lists, records and tuples."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import offsets_of
from rankeval.errors import quoted, some
from rankeval.parallel.threads import Threads
from rankeval.readers.discovery.shapes import SAMPLE_RECORDS, is_columns
from rankeval.readers.nested.list_fields import Holds
from rankeval.readers.nested.lists import KEYED, fields_of, is_collection
from rankeval.readers.nested.nesting import Unnesting
from rankeval.readers.nested.records import Column, Records, dict_batch, records_like, type_holds, values_hold
from rankeval.readers.reading import LazyFrame, Reading


def blocks(data: Any, reading: Reading) -> Iterator[LazyFrame]:
    reading.unit = "row"
    if isinstance(data, pd.DataFrame):
        return _column_blocks(list(data.columns), [column for _, column in data.items()], reading)
    if isinstance(data, pa.Table):
        return _column_blocks(data.column_names, data.columns, reading)
    if isinstance(data, KEYED):
        return _dict_blocks(data, reading)
    if not isinstance(data, Sequence) or isinstance(data, bytes):
        message = f"a {type(data).__name__} is no {reading.kind}. Give a path, a table, a dict or a list of records."
        raise reading.fatal("type", message)
    if not data:
        raise reading.no_rows()
    if isinstance(data[0], tuple):
        return _tuple_blocks(data, reading)
    return _record_blocks(data, reading)


def _column_blocks(names: Sequence[Any], columns: Sequence[Column], reading: Reading) -> Iterator[LazyFrame]:
    def holds(place: int) -> Holds:
        column = columns[place]
        return values_hold(column) if isinstance(column, list | pd.Series) else type_holds(column.type)

    records = Records(names, holds, reading)
    return records.blocks([(columns.__getitem__, np.arange(1, len(columns[0]) + 1))])


def _dict_blocks(data: Any, reading: Reading) -> Iterator[LazyFrame]:
    if not is_columns(data, reading.kind, reading.options):
        reading.unit = "entry"
        unnesting = Unnesting(reading)
        return unnesting.blocks(*unnesting.of_mapping(data))
    columns = [column.tolist() if hasattr(column, "tolist") else list(column) for column in data.values()]
    if len(set(map(len, columns))) > 1:
        raise reading.fatal("columns", f"the columns {some(list(data), limit=8)} differ in length.")
    return _column_blocks(list(data), columns, reading)


def _tuple_blocks(rows: Sequence[Any], reading: Reading) -> Iterator[LazyFrame]:
    is_listed = len(rows[0]) == 2 and is_collection(rows[0][1])
    names = getattr(rows[0], "_fields", ("query_id", "doc_id") if is_listed else ("query_id", "doc_id", reading.value))
    if not all(issubclass(kind, tuple) for kind in set(map(type, rows))) or set(map(len, rows)) != {len(names)}:
        raise reading.fatal("columns", f"each tuple must be ({', '.join(names)}).")
    return _column_blocks(names, [[row[place] for row in rows] for place in range(len(names))], reading)


def _record_blocks(rows: Sequence[Any], reading: Reading) -> Iterator[LazyFrame]:
    reading.unit = "record"
    if fields_of(rows[0]) is None:
        message = (
            f"{quoted(rows[0])} does not say which query it is for. Give {{query: [doc, ...]}}, "
            f"(query, doc, {reading.value}) tuples, or the output of a vector search to rankeval.run_from_arrays."
        )
        raise reading.fatal("shape", message, 1)
    dicts = rows if isinstance(rows[0], Mapping) else [fields_of(row) or row for row in rows]
    records = records_like(dicts[:SAMPLE_RECORDS], reading)
    return records.blocks([dict_batch(dicts, records, np.arange(1, len(dicts) + 1))])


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
        raise ambiguous_part([name for name, _ in parts], what, reading)
    return matching[0]


def ambiguous_part(names: list[str], what: str, reading: Reading) -> Exception:
    message = f"the {what} are {some(names, limit=12) or 'none'}. Choose one with --subset."
    return reading.fatal("ambiguous-subset", message)
