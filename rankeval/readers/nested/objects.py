"""Python's objects as Arrow arrays."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from numbers import Integral, Real
from operator import iadd
from typing import Any

import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.arrays.segments import Ints
from rankeval.readers.frames import WORDS
from rankeval.readers.reading import Reading

NUMERIC_ROLES = ("score", "relevance", "rank")


@dataclass(frozen=True)
class Entries:
    """Like a dict, but a key may come twice, as in JSON or a Series. A dict would keep the last without a word."""

    names: list[Any]
    contents: list[Any]

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[Any]:
        return iter(self.names)

    def __repr__(self) -> str:
        return "{" + ", ".join(f"{name!r}: {content!r}" for name, content in zip(self.names[:8], self.contents)) + "}"

    def keys(self) -> list[Any]:
        return self.names

    def values(self) -> list[Any]:
        return self.contents

    def most_repeated(self) -> Any:
        return Counter(self.names).most_common(1)[0][0]


def joined(collections: Iterable[Iterable[Any]]) -> list[Any]:
    """The members of every collection, end to end."""
    return reduce(iadd, collections, [])


def names_in(records: Iterable[Iterable[Any]]) -> list[Any]:
    """The keys that any of these dicts has."""
    return list(dict.fromkeys(chain.from_iterable(records)))


def is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and value != value)


def as_arrow(values: list[Any] | pd.Series, role: str, reading: Reading, lines: Ints | None = None) -> pa.Array:
    """Ids or numbers. Those that are neither become text, for the checks on frames to name."""
    try:
        return pa.array(values, _expected_type(values, role))
    except pa.ArrowException, OverflowError, UnicodeError:
        if role in NUMERIC_ROLES:
            return pa.array(map(_number_as_text, values), TEXT)
        places: Sequence[int] | Ints = range(1, len(values) + 1) if lines is None else lines
        return pa.array((_id_as_text(value, role, reading, line) for value, line in zip(values, places)), TEXT)


def single_values(values: Any, role: str, reading: Reading) -> Any:
    """An Arrow column with one id or number in each row. Polars gives text as views, which few functions take."""
    if pa.types.is_nested(values.type):
        raise reading.fatal("id-type", f"each {WORDS.get(role, role)} is a {values.type}, not a single value.")
    if pa.types.is_dictionary(values.type) and pa.types.is_string_view(values.type.value_type):
        return values.cast(pa.dictionary(values.type.index_type, TEXT))
    return values.cast(TEXT) if pa.types.is_string_view(values.type) else values


def _expected_type(values: list[Any] | pd.Series, role: str) -> pa.DataType | None:
    """Naming the type spares Arrow a pass over the objects."""
    if isinstance(values, pd.Series):
        return None
    if role in NUMERIC_ROLES:
        return pa.float64()
    # Arrow would turn 2.0 into an integer too.
    if values and _is_integer(type(values[0])) and all(map(_is_integer, set(map(type, values)))):
        return pa.int64()
    return TEXT


def _is_integer(kind: type) -> bool:
    return issubclass(kind, Integral) and kind is not bool


def _is_valid_text(value: Any) -> bool:
    return isinstance(value, str) and (value.isascii() or value == value.encode(errors="replace").decode())


def _number_as_text(value: Any) -> str | None:
    if is_missing(value):
        return None
    if _is_valid_text(value) or _is_integer(type(value)):
        return str(value)
    is_number = isinstance(value, Real) or getattr(value, "shape", None) == ()
    return repr(float(value)) if is_number else ascii(value)


def _id_as_text(value: Any, role: str, reading: Reading, line: int) -> str | None:
    if is_missing(value):
        return None
    if _is_valid_text(value) or _is_integer(type(value)):
        return str(value)
    fault = "is not valid Unicode" if isinstance(value, str) else f"is a {type(value).__name__}"
    message = f"the {WORDS.get(role, role)} {ascii(value)[:60]} {fault}. Use text or integers."
    raise reading.fatal("id-type", message, line)
