"""Tables and records: a row for each document, or a row for each query with its documents in a list."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from numbers import Real
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.segments import Ints
from rankeval.errors import quoted, some
from rankeval.readers.frames import contiguous, table_blocks, table_frame, wanted_places
from rankeval.readers.layouts import Layout, chosen_columns, is_header, matching_columns, named_layout, read_columns
from rankeval.readers.nested.list_fields import PERHAPS_GRADES, Holds, may_be_grades, names_a_list, record_fields
from rankeval.readers.nested.lists import KEYED, Lists, Queries, holds_lists, is_collection
from rankeval.readers.nested.nesting import Unnesting
from rankeval.readers.nested.objects import Entries, as_arrow, is_missing, names_in, single_values
from rankeval.readers.reading import LazyFrame, Reading

# A column's values, from Arrow or as Python's objects.
type Column = pa.Array | pa.ChunkedArray | list[Any] | pd.Series

# Some rows: how to get the column at each place, and each row's line.
Batch = tuple[Callable[[int], Column], Ints]


class Records:
    """Reads batches of rows whose columns have these `names`. `holds(place)` tells what a column holds."""

    def __init__(self, names: Sequence[Any], holds: Callable[[int], Holds], reading: Reading) -> None:
        self.reading = reading
        self.names = list(map(str, names))
        documents = matching_columns(names, reading.kind, reading.options).get("doc_id", [])
        is_flat = is_header(names, reading.kind, reading.options) and holds(documents[0]) != "lists"
        self._holds = [] if is_flat else list(map(holds, range(len(names))))
        for place, held in enumerate(self._holds):
            # A search that failed for every query must not make way for some other list.
            if held == "nothing" and (place in documents or names_a_list(self.names[place], reading.kind)):
                self._holds[place] = "lists"
        matches = record_fields(self.names, self._holds, reading) if self._holds else {}
        self._layout = self._nested_layout(matches) if matches else named_layout(names, reading)
        self.places = wanted_places(self._layout, reading)
        self.fields = {role: self.names[place] for role, place in self.places.items()}
        self.unnesting = Unnesting(reading, self.fields) if matches else None

    def _nested_layout(self, matches: dict[str, list[int]]) -> Layout:
        """A field that the user has named, and that is not here, must turn up in the hits."""
        reading = self.reading
        chosen = chosen_columns(reading.kind, reading.options)
        found = matching_columns(self.names, reading.kind, reading.options).keys() & matches.keys()
        self._in_hits = {role: name for role, name in chosen.items() if name and role not in found}
        awaited = {role: [place] for place, role in enumerate(self._in_hits, len(self.names))}
        places = read_columns(awaited | matches, [*self.names, *self._in_hits.values()], reading)
        places = {role: place for role, place in places.items() if role in matches}
        return Layout(places, len(self.names), " ".join(self.names), is_named=True)

    def blocks(self, batches: Iterable[Batch]) -> Iterator[LazyFrame]:
        if self.unnesting:
            for batch in batches:
                yield from self.unnesting.blocks(*self._lists(batch, self.unnesting))
            return
        # Objects may give one batch numbers and the next text, which cannot share a block.
        for _, tables in groupby(map(self._table, batches), attrgetter("schema")):
            yield from table_blocks(tables, self._layout, self.reading)

    def frame(self, batch: Batch) -> pd.DataFrame:
        """A batch that is small enough for one block."""
        if self.unnesting:
            return self.unnesting.frame(*self._lists(batch, self.unnesting))
        return table_frame(self._table(batch), self._layout, self.reading)

    def _table(self, batch: Batch) -> pa.Table:
        return pa.table({role: self._values(role, batch) for role in self.places} | {"line": batch[1]})

    def _values(self, role: str, batch: Batch) -> pa.Array | pa.ChunkedArray:
        column_at, lines = batch
        values = column_at(self.places[role])
        if isinstance(values, list | pd.Series):
            values = as_arrow(values, role, self.reading, lines)
        return single_values(values, role, self.reading)

    def _lists(self, batch: Batch, unnesting: Unnesting) -> tuple[Queries, Lists]:
        column_at, lines = batch
        listed = [role for role, place in self.places.items() if self._holds[place] == "lists"]
        queries = Queries(
            {role: contiguous(self._values(role, batch)) for role in self.places if role not in listed}, lines
        )
        columns = {role: _as_lists(column_at(self.places[role])) for role in listed}
        perhaps_grades = columns.pop(PERHAPS_GRADES, None)
        parts = {role: unnesting.reader(queries, role).read(column) for role, column in columns.items()}
        lengths = parts["doc_id"].lengths
        if perhaps_grades is not None and lengths.any() and np.array_equal(_lengths(perhaps_grades), lengths):
            raise may_be_grades(self.fields[PERHAPS_GRADES], self.reading)
        lists = unnesting.reader(queries).side_by_side(parts.pop("doc_id"), parts)
        if (
            self._in_hits
            and lists.lengths.any()
            and not (lists.form == "hits" and self._in_hits.keys() <= lists.items.keys())
        ):
            message = f"no list is named {some(list(self._in_hits.values()))}; found {some(self.names, limit=12)}."
            raise self.reading.fatal("columns", message)
        return queries, lists


def _as_lists(column: Column) -> pa.Array | list[Any]:
    if isinstance(column, pd.Series):
        column = column.tolist() if column.dtype == object else pa.array(column)
    if isinstance(column, list):
        return column
    return [None] * len(column) if column.null_count == len(column) else contiguous(column)


def _lengths(lists: pa.Array | list[Any]) -> Any:
    if isinstance(lists, list):
        return [len(each) if is_collection(each) else 0 for each in lists]
    return lists.value_lengths().fill_null(0) if hasattr(lists, "value_lengths") else []


def type_holds(kind: pa.DataType) -> Holds:
    if holds_lists(kind):
        return "lists"
    if pa.types.is_null(kind):
        return "nothing"
    return "numbers" if pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_() else "other"


def values_hold(values: Iterable[Any]) -> Holds:
    """Judged by the first that says anything. A dict of numbers maps documents to their scores or grades."""
    stated = (value for value in values if not is_missing(value) and not (isinstance(value, KEYED) and not value))
    first = next(stated, None)
    if first is None:
        return "nothing"
    if isinstance(first, KEYED):
        return "lists" if all(isinstance(value, Real) for value in first.values()) else "other"
    if is_collection(first):
        return "lists"
    return "numbers" if isinstance(first, Real | np.bool_) else "other"


def record_blocks(
    schema: pa.Schema, tables: Callable[[list[str]], Iterable[pa.Table | pa.RecordBatch]], reading: Reading
) -> Iterator[LazyFrame]:
    """Arrow tables, flat or nested. `tables(names)` gives those columns, a batch of rows at a time."""
    records = Records(schema.names, lambda place: type_holds(schema.types[place]), reading)

    def batches() -> Iterator[Batch]:
        first = 1
        for table in tables(list(dict.fromkeys(records.fields.values()))):
            yield table_batch(table, records, np.arange(first, first + len(table)))
            first += len(table)

    return records.blocks(batches())


def table_batch(table: pa.Table | pa.RecordBatch, records: Records, lines: Ints) -> Batch:
    return lambda place: table[records.names[place]], lines


def records_like(sample: Sequence[Any], reading: Reading) -> Records:
    """For dicts. The first may lack a field, such as a grade that is not given yet."""
    dicts = [dict(zip(record.keys(), record.values())) for record in sample if isinstance(record, KEYED)]
    names = names_in(dicts)
    return Records(names, lambda place: values_hold(record.get(names[place]) for record in dicts), reading)


def dict_batch(dicts: Sequence[Any], records: Records, lines: Ints) -> Batch:
    if set(map(type, dicts)) != {dict}:
        for record, line in zip(dicts, lines):
            if isinstance(record, Entries):
                message = f"the key {quoted(record.most_repeated())} comes twice in one record."
                raise records.reading.fatal("duplicate", message, line)
            if not isinstance(record, KEYED):
                message = f"expected a record with {some(records.names)}; found {quoted(record)}."
                raise records.reading.fatal("shape", message, line)
    return lambda place: [record.get(records.names[place]) for record in dicts], lines
