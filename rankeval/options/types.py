"""The kinds of input that the public functions take."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol


class ArrowTable(Protocol):
    """A table of pandas, Polars, pyarrow or any other library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


class HasDict(Protocol):
    """ranx's `Qrels` and `Run`."""

    def to_dict(self) -> Any: ...


class MeasureObject(Protocol):
    """One of ir-measures' objects, such as `nDCG @ 10`."""

    params: Any


type PathLike = str | os.PathLike[str]
type TableLike = PathLike | ArrowTable | Mapping[Any, Any] | Iterable[Any]
type IdsLike = PathLike | Iterable[str | int]
type QrelsLike = TableLike | HasDict
type RunLike = TableLike | HasDict
type RunsLike = RunLike | Iterable[RunLike] | Mapping[str, RunLike]
type MeasuresLike = str | MeasureObject | Iterable[Any]
