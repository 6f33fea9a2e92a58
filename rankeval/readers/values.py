"""Python's objects and Arrow's arrays as ids, numbers or text; and the lists that a cell of text may spell."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, is_dataclass
from functools import reduce
from numbers import Integral, Real
from operator import iadd
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT
from rankeval.arrays.segments import Ints
from rankeval.errors import quoted
from rankeval.readers.reading import Reading

NUMBER = r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"
NUMERIC_ROLES = ("score", "relevance", "rank")
WORDS = {
    "query_id": "query id",
    "doc_id": "document id",
    "relevance": "grade",
    "iteration": "subtopic or group",
    "run": "run name",
}
# NumPy prints an array with no commas, and Python would join such strings into one.
ITEM_WITHOUT_COMMA = re.compile(r"""('(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+"|[\d.]++)(\s+(?=['"\d-]))?""")
NUMPY_TYPE = re.compile(r"\bnp\.(str_|u?int\d+|float\d+)\(")  # As in [np.int64(7)].

type Values = pa.Array | pa.ChunkedArray | list[Any]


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

    def get(self, name: Any) -> Entries:
        """No field of such a record can be trusted, so each holds the record itself, which is refused when read."""
        return self

    def refusal(self, reading: Reading, line: Any = None) -> Exception:
        name = Counter(self.names).most_common(1)[0][0]
        return reading.fatal("duplicate", f"the key {quoted(name)} comes twice in one object.", line)


KEYED = (dict, Mapping, Entries)


def joined(collections: Iterable[Iterable[Any]]) -> list[Any]:
    """The members of every collection, end to end."""
    return reduce(iadd, collections, [])


def contiguous(values: Any) -> pa.Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def is_missing(value: Any) -> bool:
    return value is None or value is pd.NA or (isinstance(value, float) and value != value)


def is_collection(value: Any) -> bool:
    if isinstance(value, str | bytes | dict | float | int):
        return False
    is_array = getattr(value, "ndim", 0) > 0 or hasattr(value, "to_list")
    return is_array or isinstance(value, Sequence | Set | pa.Array | pa.ChunkedArray)


def fields_of(value: Any, asked: Iterable[str] = ()) -> Any:
    """A dict, named tuple or other object as a dict, or else None. Only the properties that are `asked` are run."""
    if isinstance(value, KEYED):
        return value
    if isinstance(value, str | int | float):
        return None
    if hasattr(value, "_asdict"):
        return value._asdict()
    if is_collection(value):
        return None
    names = value.__dataclass_fields__ if is_dataclass(value) else getattr(value, "__dict__", ())
    slots = getattr(value, "__slots__", ())
    wanted = [name for name in (*names, *slots, *asked) if not name.startswith("__") and hasattr(value, name)]
    return {name: getattr(value, name) for name in wanted} if is_dataclass(value) or names or slots else None


def spelled_list(cell: Any) -> Any:
    """The list, set or dict that a cell spells, as pandas and JSON write them, or else None."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] not in ("[]", "{}"):
        return None
    try:
        return json.loads(cell)
    except ValueError, RecursionError:
        with_commas = ITEM_WITHOUT_COMMA.sub(lambda found: found[1] + "," * bool(found[2]), NUMPY_TYPE.sub("(", cell))
    try:
        return ast.literal_eval(with_commas)
    except ValueError, SyntaxError, TypeError, RecursionError, MemoryError:
        return None


def split_cell(cell: Any, separator: str | None) -> Any:
    """A cell as a list, if it spells one or there is a separator."""
    if not isinstance(cell, str):
        return [cell] if separator and isinstance(cell, Real) and not is_missing(cell) else cell
    if (spelled := spelled_list(cell)) is not None:
        return spelled
    if cell and separator:
        return [part.strip() for part in cell.split(separator) if part.strip()]
    return cell or None


def as_arrow(values: Values, role: str, reading: Reading, lines: Ints | None = None) -> pa.Array | pa.ChunkedArray:
    """Ids or numbers. Those that are neither become text, for the checks on frames to name."""
    if not isinstance(values, list):
        return _single_values(values, role, reading)
    try:
        return pa.array(values, _expected_type(values, role), from_pandas=role not in NUMERIC_ROLES)
    except pa.ArrowException, OverflowError, UnicodeError:
        if role in NUMERIC_ROLES:
            return pa.array(map(_number_as_text, values), TEXT)
        places: Sequence[int] | Ints = range(1, len(values) + 1) if lines is None else lines
        return pa.array((_id_as_text(value, role, reading, line) for value, line in zip(values, places)), TEXT)


def _single_values(values: pa.Array | pa.ChunkedArray, role: str, reading: Reading) -> pa.Array | pa.ChunkedArray:
    """Polars gives text as views, which few functions take."""
    kind = values.type
    if pa.types.is_nested(kind):
        raise reading.fatal("id-type", f"each {WORDS.get(role, role)} is a {kind}, not a single value.")
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return values.cast(pa.dictionary(kind.index_type, TEXT))
    return values.cast(TEXT) if pa.types.is_string_view(kind) else values


def _expected_type(values: list[Any], role: str) -> pa.DataType:
    """Naming the type spares Arrow a pass over the objects."""
    if role in NUMERIC_ROLES:
        return pa.float64()
    # Arrow would turn 2.0 into an integer too.
    if values and _is_integer(type(values[0])) and all(map(_is_integer, set(map(type, values)))):
        return pa.int64()
    return TEXT


def _is_integer(kind: type) -> bool:
    return kind is not str and kind is not bool and issubclass(kind, Integral)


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
    if _is_valid_text(value) or _is_integer(type(value)) or type(value).__name__ == "UUID":
        return str(value)
    if isinstance(value, Entries):
        raise value.refusal(reading, line)
    fault = "is not valid Unicode" if isinstance(value, str) else f"is a {type(value).__name__}"
    message = f"the {WORDS.get(role, role)} {ascii(value)[:60]} {fault}. Use text or integers."
    raise reading.fatal("id-type", message, line)


def as_text(values: Values) -> pa.Array:
    """Any column as text, "" where it is empty. A whole number has no decimal point, whatever its type."""
    try:
        array = pa.array(values, from_pandas=True) if isinstance(values, list) else contiguous(values)
        if pa.types.is_floating(array.type):
            is_whole = pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), 2.0**53))
            whole = pc.if_else(is_whole, array, None).cast(pa.int64(), safe=False)
            return pc.coalesce(whole.cast(TEXT), pc.if_else(pc.is_nan(array), None, array).cast(TEXT)).fill_null("")
        return array.cast(TEXT).fill_null("")
    except pa.ArrowException, OverflowError, UnicodeError:
        return pa.array(map(cell_as_text, values if isinstance(values, list) else values.to_pylist()), TEXT)


def cell_as_text(cell: Any) -> bytes:
    if is_missing(cell):
        return b""
    if isinstance(cell, np.ndarray | tuple):
        cell = np.asarray(cell, object).tolist()
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).encode(errors="replace")
