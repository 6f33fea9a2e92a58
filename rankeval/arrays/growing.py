"""Columns that are put together from parts, without ever being held twice."""

import threading
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import bytes_of
from rankeval.arrays.spans import between, offsets_of
from rankeval.arrays.words import ROOM_FOR_WORDS


class _Numbers:
    def __init__(self, dtype: Any) -> None:
        self._dtype = dtype
        self._bytes = bytearray()  # The system grows a large one without copying it.

    def add(self, values: np.ndarray) -> None:
        self._bytes += np.ascontiguousarray(values, self._dtype).data

    def whole(self) -> np.ndarray:
        return np.frombuffer(self._bytes, self._dtype)


class _Texts:
    def __init__(self) -> None:
        self._text = bytearray()
        self._offsets = _Numbers(np.int64)
        self._offsets.add(np.zeros(1))

    def add(self, values: pa.Array) -> None:
        offsets = offsets_of(values)
        self._offsets.add(offsets[1:] + (len(self._text) - offsets[0]))
        self._text += bytes_of(values)

    def whole(self) -> pa.Array:
        self._text += bytes(ROOM_FOR_WORDS)
        return between(np.frombuffer(self._text, np.uint8), self._offsets.whole())


class GrowingColumns:
    """Parts are numbered from 0. Any thread may add one, in any order."""

    def __init__(self) -> None:
        self._columns: dict[str, _Numbers | _Texts] = {}
        self._waiting: dict[int, dict[str, Any]] = {}
        self._next = 0
        self._lock = threading.Lock()

    def add(self, number: int, part: dict[str, Any]) -> None:
        with self._lock:
            self._waiting[number] = part
            while self._next in self._waiting:
                self._append(self._waiting.pop(self._next))
                self._next += 1

    def _append(self, part: dict[str, Any]) -> None:
        for name, values in part.items():
            if name not in self._columns:
                self._columns[name] = _Numbers(values.dtype) if isinstance(values, np.ndarray) else _Texts()
            self._columns[name].add(values)

    def whole(self) -> dict[str, Any]:
        """Nothing can be added after this."""
        return {name: column.whole() for name, column in self._columns.items()}
