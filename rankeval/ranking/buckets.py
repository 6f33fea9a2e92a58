"""Brings the rows of scattered queries together, through a temporary file if they are many."""

import tempfile
import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import Ids, scramble
from rankeval.arrays.segments import Ints, changes, stable_order
from rankeval.readers.frames import Columns, contiguous

BUCKET_BITS = 8
BUCKETS = 1 << BUCKET_BITS
BYTES_IN_MEMORY = 48 << 20


class Buckets:
    """All rows of a query fall into one bucket. Any thread may deal or collect."""

    def __init__(self) -> None:
        self._file, self._lock = tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY), threading.Lock()  # noqa: SIM115
        self._rows_before = np.zeros(BUCKETS + 1, np.int64)
        self._places: dict[int, Ints] = {}  # By a block's first line, where each of its buckets starts in the file.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def deal(self, columns: Columns) -> None:
        bucket = (scramble(Ids(columns["query_id"]).keys(), 3) >> np.uint64(64 - BUCKET_BITS)).view(np.int64)
        rows = pa.record_batch(columns).take(stable_order(bucket, BUCKETS))
        edges = np.append(0, np.bincount(bucket, minlength=BUCKETS).cumsum())
        parts = [rows.slice(start, end - start).serialize() if end > start else b"" for start, end in pairwise(edges)]
        packed = b"".join(parts)
        with self._lock:
            self._schema = rows.schema
            self._rows_before += edges
            self._places[columns["line"][0]] = np.cumsum([self._file.tell(), *map(len, parts)])
            self._file.write(packed)

    def ranges(self, rows_wanted: int) -> Iterator[tuple[int, int]]:
        """Stretches of buckets with about this many rows."""
        before = self._rows_before
        starts = [*changes(before[:-1] // rows_wanted).nonzero()[0], BUCKETS]
        return ((first, end) for first, end in pairwise(starts) if before[end] > before[first])

    def collect(self, first: int, end: int) -> Columns:
        """Each query's rows come in the order of the file."""
        parts = [self._schema.serialize()]
        with self._lock:
            for _, places in sorted(self._places.items()):
                self._file.seek(places[first])
                parts.append(self._file.read(places[end] - places[first]))
        table = pa.ipc.open_stream(b"".join(parts), options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
        return {name: contiguous(table[name]) for name in table.column_names}
