"""Group-by over rows that are already sorted by their group."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Keys = NDArray[np.uint64]
Bytes = NDArray[np.uint8]

LONG_GROUP = 32
ROWS_AT_ONCE = 1 << 16


def remembered[Function: Callable[..., Any]](function: Function) -> Function:
    """Keep a function's results on its first argument, so that they last as long as it does."""
    name = function.__qualname__

    @wraps(function)
    def recall(holder: Any, *arguments: Any) -> Any:
        memory = holder.__dict__.setdefault("_remembered", {})
        key = name, arguments
        if key not in memory:
            memory[key] = function(holder, *arguments)
        return memory[key]

    return cast(Function, recall)


def in_parts(rows: int) -> list[slice]:
    """Long columns are worked on in parts, which need little memory and stay in the processor's cache."""
    return [slice(start, min(start + ROWS_AT_ONCE, rows)) for start in range(0, rows, ROWS_AT_ONCE)]


class Segments:
    """Rows that belong to `size` groups. `owner` is each row's group, and never decreases."""

    def __init__(self, owner: Ints, size: int) -> None:
        self.owner = owner
        self.size = size

    def __len__(self) -> int:
        return len(self.owner)

    @remembered
    def count(self) -> Ints:
        """Rows in each group."""
        if len(self) > LONG_GROUP * self.size:
            edges = self.owner.searchsorted(np.arange(self.size + 1))
            return edges[1:] - edges[:-1]
        return np.bincount(self.owner, minlength=self.size)

    @remembered
    def starts(self) -> Ints:
        """The first row of each group."""
        return self.count().cumsum() - self.count()

    @remembered
    def running_count(self) -> Ints:
        """For each row, its place in its group, from 1."""
        return np.arange(1, len(self) + 1) - self.starts()[self.owner]

    def sum(self, values: NDArray[Any]) -> Floats:
        """Each group's sum, added from left to right as trec_eval does."""
        return np.bincount(self.owner, values, minlength=self.size).astype(np.float64, copy=False)

    def max(self, values: NDArray[Any]) -> Floats:
        """Each group's largest value, and at least 0."""
        largest = np.zeros(self.size)
        np.maximum.at(largest, self.owner, values.astype(np.float64, copy=False))
        return largest

    def running_total(self, marked: Mask) -> Ints:
        """For each row, the marked rows of its group up to and including it."""
        total = np.concatenate([[0], marked.cumsum()])
        return total[1:] - total[self.starts()][self.owner]

    def running(self, operation: np.ufunc, values: Floats) -> Floats:
        """A running sum or product within each group.

        It doubles its reach at each step. One long cumsum would be quicker, but would let the
        rounding of one query depend on the queries before it.
        """
        result, place, reach = values.astype(np.float64), self.running_count(), 1
        while reach < self.count().max(initial=0):
            result[reach:] = np.where(place[reach:] > reach, operation(result[reach:], result[:-reach]), result[reach:])
            reach *= 2
        return result

    def previous(self, values: Floats, first: float) -> Floats:
        """For each row, the value of the row before it in its group."""
        return np.where(self.running_count() > 1, np.roll(values, 1), first)


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """Division in which anything over 0 is 0."""
    top, bottom = np.asarray(numerator, np.float64), np.asarray(denominator, np.float64)
    if np.count_nonzero(bottom) == bottom.size:
        return top / bottom
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom != 0)


def changes(values: NDArray[Any]) -> Mask:
    """Marks the first value, and each that differs from the one before."""
    changed = np.empty(len(values), bool)
    changed[:1] = True
    np.not_equal(values[1:], values[:-1], out=changed[1:])
    return changed


def spans(starts: Ints, counts: Ints) -> Ints:
    """The ranges from each start, one after another."""
    return np.arange(counts.sum()) + (starts - (counts.cumsum() - counts)).repeat(counts)


def stable_order(codes: Ints, size: int) -> Ints:
    """Sort codes below `size`. numpy uses a radix sort when they fit in 16 bits."""
    return codes.astype(np.min_scalar_type(size)).argsort(kind="stable")


def descending_within(owner: Ints, size: int, values: NDArray[Any]) -> Ints:
    """The order of rows by group, then by falling value. Equal values come in any order."""
    order = (-values).argsort()
    return order[stable_order(owner[order], size)]


def packed(major: Ints, minor: Ints) -> Ints:
    """Two numbers below 2^31 as one, which sorts by the first and then by the second."""
    return (major << 32) + minor


def unpacked(pairs: Ints) -> tuple[Ints, Ints]:
    return pairs >> 32, pairs & 0xFFFFFFFF
