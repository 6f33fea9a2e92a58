"""What every format becomes once it is identified: batches of columns, in which a path leads to each field."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from numbers import Real
from operator import methodcaller
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import equal, mask_of
from rankeval.arrays.segments import Ints, remembered
from rankeval.errors import quoted
from rankeval.readers.paths import ITEMS, KEY, VALUE, Field, Path
from rankeval.readers.reading import Reading
from rankeval.readers.values import (
    KEYED,
    Values,
    contiguous,
    fields_of,
    is_collection,
    is_missing,
    joined,
    spelled_list,
    split_cell,
)

SAMPLE_ROWS = 24
MAX_STEPS = 8
MAX_FIELDS = 1000  # An object with more keys is a dict by id.
MAX_POSITIONS = 4  # A longer tuple is a list.
LIST_TYPES = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType, pa.MapType)
OTHER_FORM = "gives its documents in another form than other queries do. Use one form throughout."


@dataclass(frozen=True)
class Items:
    """The items of a list in each row, end to end.

    `nulls`, `sets` and `faults` have rows: those with no list, those whose list has no order, and any other oddity.
    """

    lengths: Ints
    column: Column
    nulls: Sequence[int] = ()
    sets: Sequence[int] = ()
    faults: Sequence[tuple[int, str]] = ()
    is_keyed: bool = False  # They are a dict's entries.


class Column:
    """One value in each row, from Arrow or as Python's objects. A value may be an object, a list or a dict."""

    def __init__(self, values: Values | pd.Series | pd.Index, fields: dict[str, Column] | None = None) -> None:
        self.values: Values = _of_pandas(values) if isinstance(values, pd.Series | pd.Index) else values
        self._fields = fields
        self._items: Items | None = None

    @classmethod
    def of_dicts(cls, lengths: Ints, keys: Values, values: Values) -> Column:
        """Dicts whose entries are end to end already."""
        column = cls([None] * len(lengths))
        column._items = Items(lengths, cls(keys, {KEY: cls(keys), VALUE: cls(values)}), is_keyed=True)
        return column

    def __len__(self) -> int:
        return len(self.values)

    @remembered
    def first(self) -> Any:
        """The first value that says anything, or else an empty list if there is one."""
        values = self.values
        if not isinstance(values, list):
            values = (each.as_py() for each in (values.drop_null() if values.null_count else values))
        empty: Any = None
        for value in values:
            if isinstance(value, KEYED) or is_collection(value):
                if len(value):
                    return value
                empty = []
            elif not is_missing(value) and not (isinstance(value, str) and not value):
                return value
        return empty

    def fields(self, asked: Sequence[str] = ()) -> dict[str, Column]:
        """Of objects, or of short tuples by position."""
        if self._fields is None:
            self._fields = self._of_objects(asked) if isinstance(self.values, list) else self._of_arrow(asked)
        return self._fields

    def _of_arrow(self, asked: Sequence[str]) -> dict[str, Column]:
        array = contiguous(self.values)
        if pa.types.is_struct(array.type):
            return dict(zip(array.type.names, map(Column, array.flatten())))
        return Column(array.to_pylist()).fields(asked) if self.first() is not None else {}

    def _of_objects(self, asked: Sequence[str]) -> dict[str, Column]:
        objects = self.values
        if set(map(type, objects)) != {dict}:
            objects = [_as_object(value, asked) for value in objects]
        names = dict.fromkeys(chain.from_iterable(objects))
        if len(names) > MAX_FIELDS:
            names = {name: None for name in names if name in asked}
        return {str(name): Column([each.get(name) for each in objects]) for name in names}

    def items(self, separator: str | None = None) -> Items:
        """Of lists, of dicts, or of text that spells them or has this separator."""
        if self._items is None or (separator and self._items.faults):
            is_objects = isinstance(self.values, list)
            self._items = _items_of_objects(self.values, separator) if is_objects else self._items_of_arrow(separator)
        return self._items

    def _items_of_arrow(self, separator: str | None) -> Items:
        lists = contiguous(self.values)
        if not isinstance(lists.type, LIST_TYPES):
            return _items_of_objects([_without_nulls(each) for each in lists.to_pylist()], separator)
        if pa.types.is_map(lists.type):
            lists = lists.cast(pa.list_(pa.struct([lists.type.key_field, lists.type.item_field])))
            members = pa.StructArray.from_arrays(lists.flatten().flatten(), [KEY, VALUE])
        else:
            members = lists.flatten()
        lengths = pc.list_value_length(lists).fill_null(0).to_numpy().astype(np.int64)
        nulls = np.flatnonzero(mask_of(lists.is_null())).tolist() if lists.null_count else []
        is_keyed = pa.types.is_struct(members.type) and members.type.names == [KEY, VALUE]
        return Items(lengths, Column(members), nulls, is_keyed=is_keyed)

    def explored(self, path: Path, asked: Sequence[str]) -> Iterator[Field]:
        """Every field at or below this path. Properties of objects count only if they are `asked`."""
        first = self.first()
        if len(path) >= MAX_STEPS or isinstance(first, pd.DataFrame):
            return
        if (spelled := spelled_list(first)) is not None and path[-1] != KEY:
            first = spelled or []
        is_item = path[-1] == ITEMS
        # The keys of Arrow's maps, and of a query's own dict, are ids and never names.
        is_map = isinstance(getattr(self.values, "type", None), pa.MapType)
        first = dict(first) if is_map and first else first
        is_map |= path[-1] == VALUE
        if isinstance(first, KEYED) and not is_item and (is_map or _holds_numbers(first)):
            yield from (Field((*path, ITEMS, KEY), next(iter(first))), Field((*path, ITEMS, VALUE), 1))
        if fields_of(first) is not None or (is_item and _is_tuple(first)):
            for name, column in () if is_map else self.fields(asked).items():
                yield from column.explored((*path, name), asked)
        elif not is_collection(first):
            yield Field(path, first)
        elif len(first) and isinstance(member := next(iter(first)), str | Real):
            yield Field((*path, ITEMS), member)  # Embeddings are such lists, and are not worth joining.
        else:
            yield from self.items().column.explored((*path, ITEMS), asked)


def _holds_numbers(value: Any) -> bool:
    """Such a dict may map documents to their scores or grades."""
    return all(isinstance(each, Real) for each in _without_nulls(value).values())


def _of_pandas(values: pd.Series | pd.Index) -> Values:
    try:
        return values.tolist() if values.dtype == object else pa.array(values)
    except pa.ArrowException, TypeError:
        return values.tolist()


def _without_nulls(value: Any) -> Any:
    """Arrow stores dicts by id as structs, with a null for each key that a row lacks."""
    return {key: each for key, each in value.items() if each is not None} if isinstance(value, dict) else value


def _is_tuple(value: Any) -> bool:
    """Whether an item of a list is a document with more to it, such as (doc, score), and not a group of ids."""
    is_short = isinstance(value, list | tuple) and 0 < len(value) <= MAX_POSITIONS
    return is_short and not all(isinstance(each, str) for each in value)


def _as_object(value: Any, asked: Sequence[str]) -> Any:
    if (fields := fields_of(spelled_list(value) or value, asked)) is not None:
        return fields
    return dict(enumerate(value[:MAX_POSITIONS])) if isinstance(value, list | tuple) else {}


def _items_of_objects(lists: list[Any], separator: str | None) -> Items:
    nulls: list[int] = []
    sets: list[int] = []
    faults: list[tuple[int, str]] = []

    def as_list(row: int, value: Any) -> Any:
        if is_missing(value):
            nulls.append(row)
        elif isinstance(value, (list, tuple, *KEYED)):
            return value
        elif isinstance(value, set | frozenset):
            sets.extend([row] if value else [])
            return sorted(value, key=str)  # So that the digest is the same in every process.
        elif isinstance(value, pd.Series | pd.DataFrame) or not is_collection(value):
            faults.append((row, f"holds {quoted(value)}; expected a list, or a dict of documents."))
        elif isinstance(value, pa.ChunkedArray):
            return value.to_pylist()
        else:
            return value.tolist() if hasattr(value, "tolist") else list(value)
        return []

    if not set(map(type, lists)) <= {list, tuple, dict}:
        lists = [as_list(row, split_cell(value, separator)) for row, value in enumerate(lists)]
    lengths = np.fromiter(map(len, lists), np.int64, len(lists))
    filled = list(filter(None, lists))
    are_keyed = {issubclass(kind, KEYED) for kind in set(map(type, filled))}
    members = Column(joined(filled))
    if len(are_keyed) > 1:
        is_odd = [bool(each) and isinstance(each, KEYED) != isinstance(filled[0], KEYED) for each in lists]
        faults.append((is_odd.index(True), OTHER_FORM))
    elif are_keyed == {True}:
        members = Column(members.values, {KEY: members, VALUE: Column(joined(map(methodcaller("values"), filled)))})
    return Items(lengths, members, nulls, sets, faults, are_keyed == {True})


@dataclass(frozen=True)
class Reached:
    """A field's values, and the lists on the way to them, outermost first."""

    column: Column
    lists: list[Items]

    def owners(self, depth: int) -> Ints:
        """For each value, the row that it belongs to among the items of so many lists, or among the records."""
        if depth == len(self.lists):
            return np.arange(len(self.column))
        owners = np.arange(len(self.lists[depth].lengths))
        for items in self.lists[depth:]:
            owners = owners.repeat(items.lengths)
        return owners

    def first_misfit(self, other: Reached) -> int | None:
        """The first record at which its lists do not run beside the other's, item for item."""
        for depth, (own, others) in enumerate(zip(self.lists, other.lists)):
            if own is not others and (differs := own.lengths != others.lengths).any():
                return int(Reached(Column([None] * len(differs)), self.lists[:depth]).owners(0)[differs.argmax()])
        return 0 if len(self.lists) > len(other.lists) else None


@dataclass(frozen=True)
class Batch:
    """Some rows. `lines` has each one's line or number. If it is one number, the documents are counted from it.

    The first row `continues` the last of the batch before, if a query was too long for one.
    """

    columns: dict[str, Column]
    lines: Ints | int
    continues: bool = False

    def fields(self, reading: Reading) -> list[Field]:
        return [field for name, column in self.columns.items() for field in column.explored((name,), reading.asked)]

    def reach(self, path: Path, reading: Reading) -> Reached:
        """A field that these rows lack is null in each."""
        lists = []
        column = Column(next(iter(self.columns.values()), Column([])).values, self.columns)
        for step in path:
            if step == ITEMS:
                lists.append(column.items(reading.options["list_separator"]))
                column = lists[-1].column
            else:
                fields = column.fields(reading.asked)
                column = fields[step] if step in fields else Column([None] * len(column))
        return Reached(column, lists)


def batch_of(columns: Iterable[tuple[Any, Any]], lines: Ints | None = None) -> Batch:
    """Rows are numbered from 1, unless they have `lines`."""
    names, values = tuple(zip(*columns)) or ((), ())
    rows = np.arange(1, len(values[0]) + 1 if values else 1) if lines is None else lines
    return Batch(dict(zip(distinct_names(names), map(Column, values))), rows)


def without_empty_rows(columns: dict[str, pa.Array], lines: Ints) -> Batch:
    """Columns of text. Spreadsheets keep rows that hold nothing."""
    is_empty = np.ones(len(lines), bool)
    for column in columns.values():
        is_empty &= equal(column, "") if is_empty.any() else False
    if is_empty.any():
        return batch_of(((name, column.filter(~is_empty)) for name, column in columns.items()), lines[~is_empty])
    return batch_of(columns.items(), lines)


def distinct_names(names: Iterable[Any]) -> list[str]:
    """Of namesakes, the later ones get a trailing space."""
    distinct: dict[str, None] = {}
    for name in map(str, names):
        while name in distinct:
            name += " "
        distinct[name] = None
    return list(distinct)


# The columns to read, the query's first, each with its role. That is "" unless its cells play one as they stand.
Wanted = Mapping[str, str]

# Such a batch is parsed by whichever thread is free, so it must end with a query.
LazyBatch = Callable[[], Batch]


def parsed(batch: Batch | LazyBatch) -> Batch:
    return batch if isinstance(batch, Batch) else batch()


@dataclass(frozen=True)
class Table:
    """`sample` has the first rows, with every column. `batches` gives all rows, and can be called once.

    `roles` is set where the format itself says which field is which. If the table `may_grow`, a later record can
    have a field that the sample lacks.
    """

    sample: Batch
    batches: Callable[[Wanted], Iterable[Batch | LazyBatch]]
    roles: dict[str, Path] | None = None
    may_grow: bool = False
    has_header: bool = True
    has_decimal_commas: bool = False
    counts_up: bool = False  # Its third column is taken for ranks only if it does.

    def each_batch(self, wanted: Wanted) -> Iterator[Batch]:
        return map(parsed, self.batches(wanted))


def held_table(batch: Batch, **more: Any) -> Table:
    """A table that is one batch."""
    return Table(batch, lambda wanted: [batch], **more)


# Whether a row, or the keys of a dict, are the names of the columns that are being looked for.
IsHeader = Callable[[Sequence[Any]], bool]
