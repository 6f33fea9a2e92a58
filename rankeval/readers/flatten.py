"""The third step: a table and its mapping become checked frames, with a row for each document."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, mask_of, take
from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import quoted
from rankeval.readers.frames import (
    checked_frame,
    checked_ids,
    concatenated,
    in_blocks,
    is_blank,
    numbers_or_nan,
    rows_where,
)
from rankeval.readers.names import plain
from rankeval.readers.paths import ITEMS, KEY, Field, Path
from rankeval.readers.reading import Frame, LazyFrame, Reading
from rankeval.readers.tables import OTHER_FORM, Batch, LazyBatch, Reached, Table, parsed
from rankeval.readers.values import WORDS, as_arrow, as_text, contiguous, spelled_list

Paths = dict[str, Path]
COLUMN_OF_ROLE = {"subtopic": "iteration"}
# In a run, a search that failed found nothing. But a query may lack judgments or lack an answer, which differ.
NO_LIST = "has no list. Write [] if it has no answer, or leave it out if it is not judged yet."


class Flattener:
    """One input's batches, which may come on several threads. `paths_for` gives the mapping that holds for one."""

    def __init__(self, table: Table, paths: Paths, paths_for: Callable[[Batch], Paths], reading: Reading) -> None:
        self._table = table
        self._paths = paths
        self._paths_for = paths_for
        self._reading = reading
        self._lock = threading.Lock()
        self._seen: set[object] = set()
        self._rows_so_far: dict[object, int] = {}

    def blocks(self) -> Iterator[LazyFrame]:
        """Blocks that end with a query."""
        wanted = {path[0]: role * (len(path) == 1) for role, path in self._paths.items()}
        batches = iter(self._table.batches({self._paths["query_id"][0]: ""} | wanted))
        first = next(batches, None)
        if first is None:
            return
        batches = chain([first], batches)
        if callable(first) and "doc_id" in self._paths:  # Rows that are numbered must be read in their order.
            yield from (partial(self._parsed, batch) for batch in batches)
        else:
            rows = (self._rows(parsed(batch)) for batch in batches)
            yield from (partial(self._checked, parts) for parts in in_blocks(rows, self._reading))

    def _parsed(self, batch: Batch | LazyBatch) -> Frame:
        return self._checked([self._rows(parsed(batch))])

    def _checked(self, parts: list[Frame]) -> Frame:
        counts_up = self._table.counts_up
        parts = [concatenated(parts)] if counts_up else parts  # That check must see whole queries.
        return concatenated([checked_frame(self._cleaned(part), self._reading, counts_up) for part in parts])

    def _cleaned(self, rows: Frame) -> Frame:
        reading = self._reading
        if self._table.roles is not None:
            return rows
        if not Field(path := self._paths.get("doc_id", (ITEMS,))).scope and not reading.options["list_separator"]:
            _refuse_lists_in_cells(contiguous(rows["doc_id"]), path[-1], rows["line"], reading)
        if "relevance" in rows and (blank := is_blank(rows["relevance"])).any():
            message = "the grade is blank, so the document is not judged yet."
            reading.report("note", "not-judged-yet", message, rows["line"][blank.argmax()], count=blank.sum())
            return rows_where(rows, ~blank)
        return rows

    def _rows(self, batch: Batch) -> Frame:
        """Each field's value for each document, not yet checked."""
        reading = self._reading
        paths = self._paths_for(batch)
        reached = {role: batch.reach(path, reading) for role, path in paths.items()}
        queries = reached.pop("query_id")
        documents = reached.get("doc_id") or reached.get(reading.value) or queries
        depth = len(queries.lists)
        if len(documents.lists) < depth:
            raise reading.fatal("columns", "the field for the query is in a list, and that for the document is not.")
        query_ids = as_arrow(queries.column.values, "query_id", reading, _lines(batch, queries))
        rows: Frame = {"line": _lines(batch, documents), "query_id": query_ids}
        if len(documents.lists) > depth:
            lists = _Lists(batch, queries, query_ids, documents, reading)
            lists.require_sound(paths, reached)
            self._admit(lists, reached.get("run"))
            rows["query_id"] = take(lists.query_ids, lists.owners)
        for role, field in reached.items():
            if len(field.lists) > len(documents.lists):
                raise reading.fatal("columns", f"a document has a whole list as its {WORDS.get(role, role)}.")
            values = as_arrow(field.column.values, role, reading, _lines(batch, field))
            if len(field.lists) < len(documents.lists):
                values = contiguous(values).take(documents.owners(len(field.lists)))
            rows[COLUMN_OF_ROLE.get(role, role)] = values
        if "rank" in rows and len(documents.lists) > depth and "rank" not in reading.stated:
            lists.require_in_order_of(numbers_or_nan(contiguous(rows["rank"])), str(Field(paths["rank"])))
        if "doc_id" not in rows:
            rows["doc_id"] = self._numbered(rows)
        if reading.kind == "qrels" and "relevance" not in rows:  # Each listed document is relevant.
            rows["relevance"] = pa.array(np.ones(len(rows["line"])))
        if reading.kind == "run" and not rows.keys() & {"score", "rank"}:
            if len(documents.lists) == depth:
                raise reading.fatal("columns", "it has no scores, no ranks and no lists, so nothing orders it.")
            rows["rank"] = pa.array(lists.positions())
        return rows

    def _admit(self, lists: _Lists, run: Reached | None) -> None:
        """Notes the lists that are empty. Two rankings of one query would be blended, unless of different runs."""
        reading = self._reading
        runs = None if run is None else take(as_text(run.column.values), lists.queries.owners(len(run.lists)))
        is_empty = lists.sizes == 0
        with self._lock:
            if is_empty.any():
                reading.empty_queries.append(lists.query_ids.filter(is_empty))
                reading.empty_runs += [] if runs is None else [runs.filter(is_empty)]
            if reading.kind == "run" and reading.options["duplicates"] == "error":
                keys = lists.query_ids.to_numpy(zero_copy_only=False).tolist()
                self._require_each_once(keys if runs is None else list(zip(runs.to_pylist(), keys)), lists)

    def _require_each_once(self, keys: list[object], lists: _Lists) -> None:
        first = int(lists.batch.continues)
        distinct = set(keys[first:])
        if len(distinct) == len(keys) - first and self._seen.isdisjoint(distinct):
            self._seen |= distinct
            return
        for row in range(first, len(keys)):
            if keys[row] in self._seen:
                query_id = lists.query_ids[row].as_py()
                message = f"query {quoted(query_id)} comes twice. Remove one, or merge them with --duplicates best."
                self._reading.refuse("duplicate", message, lists.line_of(row), query_id=query_id)
            self._seen.add(keys[row])

    def _numbered(self, rows: Frame) -> pa.Array:
        """Each row's place among those of its query, from 1, as the id of its document."""
        columns = [as_text(rows[name]).to_pandas() for name in ("query_id", "run", "assessor") if name in rows]
        groups, distinct = pd.MultiIndex.from_arrays(columns).factorize()
        earlier = np.array([self._rows_so_far.get(key, 0) for key in distinct], np.int64)
        self._rows_so_far.update(zip(distinct, earlier + np.bincount(groups)))
        return pa.array(earlier[groups] + pd.Series(groups).groupby(groups).cumcount().to_numpy() + 1)


class _Lists:
    """A batch's lists of documents, one for each query."""

    def __init__(self, batch: Batch, queries: Reached, ids: pa.Array, documents: Reached, reading: Reading) -> None:
        self.batch = batch
        self.queries = queries
        self._documents = documents
        self._reading = reading
        self.query_ids = checked_ids(ids, "query_id", _lines(batch, queries), np.zeros(len(ids), bool), reading)
        self.owners = documents.owners(len(queries.lists))
        self.sizes = np.bincount(self.owners, minlength=len(ids))

    def positions(self) -> Ints:
        return np.arange(1, len(self.owners) + 1) - (self.sizes.cumsum() - self.sizes)[self.owners]

    def line_of(self, row: int) -> int | None:
        return None if isinstance(self.batch.lines, int) else int(_lines(self.batch, self.queries)[row])

    def require_sound(self, paths: Paths, reached: dict[str, Reached]) -> None:
        kind = self._reading.kind
        items = self._documents.lists[len(self.queries.lists)]
        for row, fault in items.faults:
            self._refuse(row, fault)
        if items.sets and kind == "run":
            self._refuse(items.sets[0], "holds a set, which has no order. Give a list, best first.")
        if items.nulls and kind == "qrels":
            self._refuse(items.nulls[0], NO_LIST)
        last_step = paths["doc_id"][-1] if "doc_id" in paths and len(self.owners) else ""
        if last_step in (KEY, ITEMS) and (last_step == KEY) != self._documents.lists[-1].is_keyed:
            self._refuse(self.owners[0], OTHER_FORM)
        for role, field in reached.items():
            if (record := field.first_misfit(self._documents)) is not None:
                row = int(self.queries.owners(0).searchsorted(record))
                advice = f"If that list is not theirs, say {self._reading.option(**{role: ''})} to leave it out."
                self._refuse(row, f"does not have one {WORDS.get(role, role)} for each document. {advice}")

    def require_in_order_of(self, ranks: Floats, field: str) -> None:
        """A hit's rank may be an earlier stage's, or a product's in sales."""
        falls = (ranks[1:] < ranks[:-1]) & (self.owners[1:] == self.owners[:-1])
        if falls.any() and self._reading.options["order"] not in ("score", "distance"):
            options = f"{self._reading.option(rank='')} (the list), or {self._reading.option(rank=field)}"
            self._refuse(
                self.owners[falls.argmax()], f"has ranks that contradict its list. Say which counts: {options}."
            )

    def _refuse(self, row: int | np.integer, fault: str) -> NoReturn:
        query_id = self.query_ids[int(row)].as_py()
        message = f"query {quoted(query_id)} {fault}"
        raise self._reading.fatal("shape", message, self.line_of(int(row)), query_id=query_id)


def _lines(batch: Batch, field: Reached) -> Ints:
    if isinstance(batch.lines, int):
        return np.arange(batch.lines, batch.lines + len(field.column))
    return batch.lines[field.owners(0)] if field.lists else batch.lines


def _refuse_lists_in_cells(ids: pa.Array, name: str, lines: Ints, reading: Reading) -> None:
    """A column was taken for single ids by its first cell, and any other may show that to be wrong."""
    if ids.type not in (TEXT, pa.string()):
        return
    for row in np.flatnonzero(mask_of(pc.starts_with(ids, "[").fill_null(False))):
        if spelled_list(ids[row].as_py()) is not None:
            message = f"{quoted(ids[row])} is a list, but other cells hold single ids. Use one form throughout."
            raise reading.fatal("shape", message, lines[row])
    if plain(name).endswith("s"):
        for separator in "|;,":
            if (has_it := mask_of(pc.match_substring(ids, separator).fill_null(False))).any():
                message = (
                    f"{quoted(ids[has_it.argmax()])} could be one id or several. If several, say --list-separator "
                    f"'{separator}'. If one, name a separator that no id holds."
                )
                raise reading.fatal("ids-in-a-cell", message, lines[has_it.argmax()])
