"""The queries that are evaluated, with their groups and weights. Every mean is taken here."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import TEXT, Ids, IdSet, natural_order
from rankeval.arrays.segments import Floats, Ints, Mask

GEOMETRIC_FLOOR = 0.00001
ALL = "all"
NO_GROUP = "(none)"


def summarise(values: Floats, aggregate: str, group: Ints, groups: int, weights: Floats | None = None) -> Floats:
    """One number for each group, without the nulls. Sums run from left to right, as trec_eval's do."""
    has_value = ~np.isnan(values)
    values = values[has_value]
    group = group[has_value]
    if aggregate == "sum":
        return np.bincount(group, values, groups).astype(np.float64)
    if aggregate == "geometric":
        values = np.log(np.maximum(values, GEOMETRIC_FLOOR))
    weights = None if weights is None else weights[has_value]
    total = np.bincount(group, values if weights is None else values * weights, groups)
    size = np.bincount(group, weights, groups)
    mean = np.divide(total, size, out=np.full(groups, np.nan), where=size > 0)
    return np.exp(mean) if aggregate == "geometric" else mean


def summary_of(values: Floats, aggregate: str = "mean") -> float:
    return float(summarise(values, aggregate, np.zeros(len(values), np.int64), 1)[0])


@dataclass(frozen=True)
class Grouping:
    """The queries split `by` one column. Each `query` is in the `group` beside it, which is a place in `names`.

    A query with several tags comes once for each.
    """

    by: str
    names: list[str]
    group: Ints
    query: Ints | slice = field(default_factory=lambda: slice(None))

    def members(self) -> list[Ints]:
        """The queries of each group."""
        query = np.arange(len(self.group)) if isinstance(self.query, slice) else self.query
        sizes = np.bincount(self.group, minlength=len(self.names))
        return np.split(query[np.argsort(self.group, kind="stable")], sizes.cumsum()[:-1])


def _grouping(by: str, cells: pa.Array) -> Grouping:
    """A cell with several tags holds them as a JSON list, so that it stays text in every format."""
    coded = cells.cast(TEXT).fill_null(NO_GROUP).dictionary_encode()
    tags = pa.array(list(map(_tags_in, coded.dictionary.to_pylist())), pa.list_(TEXT)).take(coded.indices)
    labels = tags.flatten()
    names = labels.unique()
    names = names.take(natural_order(names))
    group = IdSet(Ids(names)).find(Ids(labels))
    return Grouping(by, names.to_pylist(), group, tags.value_parent_indices().to_numpy())


def as_cell(tags: list[str]) -> str | None:
    """The inverse of `_tags_in`."""
    if not tags:
        return None
    return tags[0] if len(tags) == 1 and _tags_in(tags[0]) == tags else json.dumps(tags, ensure_ascii=False)


def _tags_in(cell: str) -> list[str]:
    with suppress(ValueError):
        if cell.startswith('["'):
            return list(map(str, json.loads(cell)))
    return [cell]


@dataclass(frozen=True, eq=False)
class QuerySet:
    """`ids` are in byte order. Those that are `set_aside` are listed, but stay out of every mean.

    `info` has the columns in use from the user's table of queries: text, groups and weights.
    `fingerprints` stand for each query's judgments.
    """

    ids: pa.Array
    set_aside: Mask
    fingerprints: np.ndarray | None = None
    info: dict[str, pa.Array] = field(default_factory=dict)
    by: tuple[str, ...] = ()
    weighted_by: str | None = None

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def weights(self) -> Floats | None:
        return None if self.weighted_by is None else self.info[self.weighted_by].to_numpy(zero_copy_only=False)

    @cached_property
    def whole(self) -> Grouping:
        return Grouping(ALL, [ALL], np.zeros(len(self), np.int64))

    @cached_property
    def groupings(self) -> list[Grouping]:
        """Queries with no value in a column form a group of their own."""
        return [_grouping(column, self.info[column]) for column in self.by]

    def summarise(self, values: Floats, aggregate: str = "mean", grouping: Grouping | None = None) -> Floats:
        """From rows by queries to rows by groups. NaN stays out, and so do the queries that are set aside."""
        return self._by_group(np.where(self.set_aside, np.nan, values), aggregate, grouping or self.whole)

    def total(self, counts: np.ndarray, grouping: Grouping) -> Ints:
        """The same for a plain count, which takes in every query."""
        return self._by_group(counts.astype(np.float64), "sum", grouping).astype(np.int64)

    def _by_group(self, values: Floats, aggregate: str, grouping: Grouping) -> Floats:
        rows = len(values)
        groups = len(grouping.names)
        cell = grouping.group + groups * np.arange(rows)[:, None]
        weights = None if self.weights is None else np.tile(self.weights[grouping.query], rows)
        values = values[:, grouping.query]
        return summarise(values.ravel(), aggregate, cell.ravel(), rows * groups, weights).reshape(rows, groups)
