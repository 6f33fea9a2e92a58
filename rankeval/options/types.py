"""The kinds of input that the public functions take."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias


class ArrowTable(Protocol):
    """A table of pandas, Polars, pyarrow or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class HasDict(Protocol):
    """ranx's `Qrels` and `Run`."""

    def to_dict(self) -> Any: ...


class MeasureObject(Protocol):
    """One of ir-measures' objects, such as `nDCG @ 10`."""

    params: Any


PathLike: TypeAlias = str | os.PathLike[str]
TableLike: TypeAlias = PathLike | ArrowTable | Mapping[Any, Any] | Iterable[Any]
IdsLike: TypeAlias = PathLike | Iterable[str | int]
QrelsLike: TypeAlias = TableLike | HasDict
RunLike: TypeAlias = TableLike | HasDict
RunsLike: TypeAlias = RunLike | Iterable[RunLike] | Mapping[str, RunLike]
MeasuresLike: TypeAlias = str | MeasureObject | Iterable[Any]
