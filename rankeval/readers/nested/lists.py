"""A list of documents for each query: ids, (id, value) pairs, hit objects, or a dict from ids to values."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, is_dataclass, replace
from operator import methodcaller
from typing import Any, Literal, NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import mask_of
from rankeval.arrays.segments import Ints
from rankeval.errors import counted, quoted
from rankeval.readers.frames import WORDS, Columns
from rankeval.readers.nested.objects import Entries, as_arrow, is_missing, joined, names_in, single_values
from rankeval.readers.reading import Reading

KEYED = (Mapping, Entries)
LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType, pa.MapType)
OTHER_FORM = "gives its documents in another form than other queries do. Use one form throughout."

Form = Literal["plain", "pairs", "hits", "dict"]

# From the names of a hit's fields, the name that plays each role.
HitFields = Callable[[list[str]], dict[str, str]]


@dataclass(frozen=True)
class Lists:
    """Several lists, end to end. `items` has doc_id, and whichever of score, rank and relevance they state."""

    lengths: Ints
    items: Columns
    form: Form


@dataclass(frozen=True)
class Queries:
    """Whose lists they are. Messages name a record's number, or else count entries from `first_entry`.

    The first query `continues` from the batch before, if it was too long for one.
    """

    columns: Columns
    records: Ints | None = None
    first_entry: int = 1
    continues: bool = False

    def part(self, start: int, stop: int, entries_before: int) -> Queries:
        columns = {role: values[start:stop] for role, values in self.columns.items()}
        records = None if self.records is None else self.records[start:stop]
        return Queries(columns, records, self.first_entry + entries_before)

    def line(self, row: int | np.integer) -> int | None:
        return None if self.records is None else int(self.records[row])

    def lines(self, lengths: Ints) -> Ints:
        if self.records is None:
            return np.arange(self.first_entry, self.first_entry + lengths.sum())
        return self.records.repeat(lengths)

    def refuse(self, row: int | np.integer, fault: str, reading: Reading, code: str = "shape") -> NoReturn:
        query_id = str(self.columns["query_id"][int(row)])
        raise reading.fatal(code, f"query {quoted(query_id)} {fault}", self.line(row), query_id=query_id)


def is_collection(value: Any) -> bool:
    if isinstance(value, str | bytes):
        return False
    is_array = getattr(value, "ndim", 0) > 0 or hasattr(value, "to_list")
    return isinstance(value, Sequence | Set | pa.Array | pa.ChunkedArray) or is_array


def holds_lists(kind: pa.DataType) -> bool:
    """Hugging Face's datasets may store a list of hits as a struct of lists."""
    if pa.types.is_struct(kind):
        return kind.num_fields > 0 and all(isinstance(field.type, LIST_TYPES) for field in kind)
    return isinstance(kind, LIST_TYPES)


def fields_of(hit: Any) -> Any:
    """A dict, named tuple or other object as a dict. None for an id or a plain pair."""
    if isinstance(hit, KEYED):
        return hit
    if hasattr(hit, "_asdict"):
        return hit._asdict()
    if is_dataclass(hit):
        return {name: getattr(hit, name) for name in hit.__dataclass_fields__}
    return None if isinstance(hit, str | int) else getattr(hit, "__dict__", None)


@dataclass(frozen=True)
class ListReader:
    """Reads one list for each query. Plain members play the `role`; the others are documents with more to them."""

    queries: Queries
    role: str
    hit_fields: HitFields
    reading: Reading

    def read(self, column: pa.Array | list[Any]) -> Lists:
        return self._from_objects(column) if isinstance(column, list) else self._from_arrow(column)

    def _from_arrow(self, column: pa.Array) -> Lists:
        if pa.types.is_struct(column.type):
            return self._from_struct_of_lists(column)
        if column.null_count:
            self._allow_null(mask_of(column.is_null()).argmax())
        is_map = pa.types.is_map(column.type)
        if is_map:
            column = column.cast(pa.list_(pa.struct([column.type.key_field, column.type.item_field])))
        lengths = pc.list_value_length(column).fill_null(0).to_numpy().astype(np.int64)
        members = column.flatten()
        if isinstance(members.type, LIST_TYPES):  # Pairs of integers.
            return self._from_objects(column.to_pylist())
        if not pa.types.is_struct(members.type):
            return Lists(lengths, {self.role: single_values(members, self.role, self.reading)}, "plain")
        fields = dict(zip(members.type.names, members.flatten()))
        roles = dict(zip(("doc_id", self.reading.value), fields)) if is_map else self.hit_fields(list(fields))
        items = {role: single_values(fields[name], role, self.reading) for role, name in roles.items()}
        return Lists(lengths, items, "dict" if is_map else "hits")

    def _from_struct_of_lists(self, column: pa.StructArray) -> Lists:
        fields = dict(zip(column.type.names, column.flatten()))
        roles = self.hit_fields(list(fields))
        parts = {role: replace(self, role=role).read(fields[name]) for role, name in roles.items()}
        return replace(self.side_by_side(parts.pop("doc_id"), parts), form="hits")

    def side_by_side(self, documents: Lists, others: Mapping[str, Lists]) -> Lists:
        """Documents, with their scores or grades from lists of the same lengths."""
        items = dict(documents.items)
        for role, other in others.items():
            differs = other.lengths != documents.lengths
            if differs.any():
                row = differs.argmax()
                values = counted(other.lengths[row], WORDS.get(role, role))
                fault = f"has {counted(documents.lengths[row], 'document')} but {values}."
                self.queries.refuse(row, fault, self.reading)
            if role not in other.items:
                self.queries.refuse(other.lengths.argmax(), f"needs a plain list for the {role}.", self.reading)
            items[role] = other.items[role]
        return replace(documents, items=items)

    def _from_objects(self, lists: list[Any]) -> Lists:
        if not set(map(type, lists)) <= {list, tuple, dict}:
            lists = [self._plain(row, members) for row, members in enumerate(lists)]
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        filled = list(filter(None, lists))
        members = joined(filled)
        form = _form_of(filled[0]) if filled else "plain"
        if len({issubclass(kind, KEYED) for kind in set(map(type, filled))}) > 1:
            differs = [bool(each) and isinstance(each, KEYED) != (form == "dict") for each in lists]
            self.queries.refuse(differs.index(True), OTHER_FORM, self.reading)
        if form == "dict":
            values = {"doc_id": members, self.reading.value: joined(map(methodcaller("values"), filled))}
        elif form == "hits":
            values = self._of_hits(members, lengths)
        elif form == "pairs":
            values = self._of_pairs(members, lengths)
        else:
            values = {self.role: members}
        lines = self.queries.lines(lengths)
        items = {role: as_arrow(each, role, self.reading, lines) for role, each in values.items()}
        return Lists(lengths, items, form)

    def _plain(self, row: int, members: Any) -> Any:
        """Any container as a list, a tuple or a dict."""
        if is_missing(members):
            self._allow_null(row)
            return []
        if isinstance(members, set | frozenset):
            if self.reading.kind == "run" and members:
                self.queries.refuse(row, "holds a set, which has no order. Give a list, best first.", self.reading)
            return sorted(members, key=str)  # So that the digest is the same in every process.
        if isinstance(members, KEYED):
            return members
        if isinstance(members, pd.Series | pd.DataFrame) or not is_collection(members):
            expected = f"a list of documents or {{doc: {self.reading.value}}}"
            self.queries.refuse(row, f"holds {quoted(members)}; expected {expected}.", self.reading)
        if isinstance(members, pa.ChunkedArray):
            return members.to_pylist()
        return members.tolist() if hasattr(members, "tolist") else list(members)

    def _allow_null(self, row: int | np.integer) -> None:
        """A search that failed found nothing. But a query may lack judgments or lack an answer, which differ."""
        if self.reading.kind == "qrels":
            fault = "has no list. Write [] if it has no answer, or leave it out if it is not judged yet."
            self.queries.refuse(row, fault, self.reading)

    def _of_hits(self, hits: list[Any], lengths: Ints) -> dict[str, list[Any]]:
        if set(map(type, hits)) != {dict}:
            self._require_all(hits, lengths, lambda hit: not isinstance(hit, Entries), "no key to come twice")
            self._require_all(hits, lengths, lambda hit: fields_of(hit) is not None, "a hit like the first")
            hits = list(map(fields_of, hits))
        fields = self.hit_fields([name for name in names_in(hits) if isinstance(name, str)])
        return {role: [hit.get(name) for hit in hits] for role, name in fields.items()}

    def _of_pairs(self, pairs: list[Any], lengths: Ints) -> dict[str, list[Any]]:
        if not set(map(type, pairs)) <= {list, tuple} or set(map(len, pairs)) != {2}:
            expected = f"a pair, (doc, {self.reading.value})"
            self._require_all(pairs, lengths, lambda pair: isinstance(pair, list | tuple) and len(pair) == 2, expected)
        members = joined(pairs)
        return {"doc_id": members[::2], self.reading.value: members[1::2]}

    def _require_all(self, members: list[Any], lengths: Ints, fits: Callable[[Any], bool], expected: str) -> None:
        for place, member in enumerate(members):
            if not fits(member):
                row = lengths.cumsum().searchsorted(place, "right")
                self.queries.refuse(row, f"lists {quoted(member)}; expected {expected}.", self.reading)


def _form_of(members: Any) -> Form:
    """The first member sets the form of all."""
    if isinstance(members, KEYED):
        return "dict"
    if fields_of(members[0]) is not None:
        return "hits"
    return "pairs" if isinstance(members[0], list | tuple) else "plain"
