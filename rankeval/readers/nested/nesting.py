"""Turns a list for each query into a row for each document. Every nested shape passes through here."""

import threading
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, offsets_of, take
from rankeval.errors import quoted
from rankeval.readers.frames import ID_LIMIT, Columns, rows_per_block, table_frame
from rankeval.readers.layouts import Layout
from rankeval.readers.nested.list_fields import hit_fields
from rankeval.readers.nested.lists import OTHER_FORM, ListReader, Lists, Queries
from rankeval.readers.nested.objects import as_arrow
from rankeval.readers.reading import LazyFrame, Reading


class Unnesting:
    """One input's lists, which may come in several batches and on several threads.

    Records name the `fields` that stand beside their lists. A dict of queries has none.
    """

    def __init__(self, reading: Reading, fields: Mapping[str, str] | None = None) -> None:
        self.reading = reading
        self._fields = fields
        self._layout = Layout({reading.value: 0}, 1, "lists", is_named=fields is not None)
        self._lock = threading.Lock()
        self._form: tuple[frozenset[str], str] | None = None
        self._seen: set[object] = set()

    def reader(self, queries: Queries, role: str = "doc_id") -> ListReader:
        return ListReader(queries, role, self.hit_fields, self.reading)

    def hit_fields(self, names: list[str]) -> dict[str, str]:
        return hit_fields(names, self._fields or {"query_id": "query_id"}, self.reading)

    def of_mapping(self, data: Any, first_entry: int = 1, continues: bool = False) -> tuple[Queries, Lists]:
        """`{query: documents}`"""
        query_ids = as_arrow(list(data.keys()), "query_id", self.reading).cast(TEXT)
        queries = Queries({"query_id": query_ids}, None, first_entry, continues)
        return queries, self.reader(queries).read(list(data.values()))

    def blocks(self, queries: Queries, lists: Lists) -> Iterator[LazyFrame]:
        """Blocks that end with a query."""
        self._admit(queries, lists)
        starts = np.append(0, lists.lengths.cumsum())
        size = rows_per_block(self.reading)
        cuts = starts.searchsorted(np.arange(size, starts[-1], size))
        for start, stop in pairwise(sorted({0, *cuts.tolist(), len(lists.lengths)})):
            first = starts[start]
            items = {role: values[first : starts[stop]] for role, values in lists.items.items()}
            part = replace(lists, lengths=lists.lengths[start:stop], items=items)
            yield partial(self._rows, queries.part(start, stop, first), part)

    def frame(self, queries: Queries, lists: Lists) -> pd.DataFrame:
        """Lists that are few enough for one block."""
        self._admit(queries, lists)
        return self._rows(queries, lists)

    def _rows(self, queries: Queries, lists: Lists) -> pd.DataFrame:
        owner = np.arange(len(lists.lengths)).repeat(lists.lengths)
        columns: Columns = {role: take(values, owner) for role, values in queries.columns.items()} | lists.items
        if self.reading.kind == "qrels":
            columns.setdefault("relevance", pa.array(np.ones(len(owner))))
        elif lists.form != "dict" and "rank" not in columns:
            starts = lists.lengths.cumsum() - lists.lengths
            columns["rank"] = pa.array(np.arange(1, len(owner) + 1) - starts[owner])
        return table_frame(pa.table({**columns, "line": queries.lines(lists.lengths)}), self._layout, self.reading)

    def _admit(self, queries: Queries, lists: Lists) -> None:
        """The checks that need whole lists, and the note of those that are empty."""
        ids = queries.columns["query_id"].cast(TEXT).fill_null("")
        sizes = np.diff(offsets_of(ids))
        if sizes.max(initial=0) > ID_LIMIT:
            queries.refuse(sizes.argmax(), "has an id over the limit of 4 KiB.", self.reading, "long-id")
        if sizes.min(initial=1) == 0:
            raise self.reading.fatal("no-id", "the query id is empty or null.", queries.line(sizes.argmin()))
        with self._lock:
            if not lists.lengths.all():
                self.reading.empty_queries.append(ids.filter(lists.lengths == 0).unique())
            self._require_one_form(queries, lists)
            if self.reading.kind == "run" and self.reading.options["duplicates"] == "error":
                self._require_each_once(ids, queries)

    def _require_one_form(self, queries: Queries, lists: Lists) -> None:
        if lists.lengths.any():
            form = frozenset(lists.items), lists.form
            self._form = self._form or form
            if form != self._form:
                queries.refuse(np.argmax(lists.lengths > 0), OTHER_FORM, self.reading)

    def _require_each_once(self, ids: pa.Array, queries: Queries) -> None:
        """Two rankings of one query would be blended, unless they are of different runs."""
        keys = ids.to_numpy(zero_copy_only=False).tolist()
        if "system" in queries.columns:
            keys = list(zip(queries.columns["system"].to_pylist(), keys))
        first = int(queries.continues)
        distinct = set(keys[first:])
        if len(distinct) == len(keys) - first and self._seen.isdisjoint(distinct):
            self._seen |= distinct
            return
        for row in range(first, len(keys)):
            if keys[row] in self._seen:
                message = f"query {quoted(ids[row])} comes twice. Remove one, or merge them with --duplicates best."
                self.reading.refuse("duplicate", message, queries.line(row), query_id=str(ids[row]))
            self._seen.add(keys[row])
