"""Brings the rows of scattered queries together, through a temporary file if they are many."""

import tempfile
import threading
from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import Ids, bytes_of, decoded, from_bytes, offsets_of, scramble, take
from rankeval.arrays.segments import Bytes, Ints, changes, stable_order
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Frame

BUCKET_BITS = 8
BUCKETS = 1 << BUCKET_BITS
BYTES_IN_MEMORY = 32 << 20
IDS = ("query_id", "doc_id")
# A row's numbers, and the lengths of its ids. Their text is kept apart.
RECORD = np.dtype([("score", "f8"), ("line", "i8"), ("rank", "f8"), ("query_id", "u2"), ("doc_id", "u2")])


class Buckets:
    """All rows of a query fall into one bucket. Any thread may deal or collect.

    A block is stored in three sections, each sorted by bucket: records, query ids and document ids.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(BYTES_IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        self._has_ranks = False
        self._rows_before = np.zeros(BUCKETS + 1, np.int64)
        self._places: dict[int, Ints] = {}  # For each block and section, where each bucket starts in the file.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def deal(self, number: int, columns: Frame) -> None:
        """Store the block that has this place in the file."""
        bucket = (scramble(Ids(columns["query_id"]).keys(), 3) >> np.uint64(64 - BUCKET_BITS)).view(np.int64)
        order = stable_order(bucket, BUCKETS)
        edges = np.append(0, np.bincount(bucket, minlength=BUCKETS).cumsum())
        records = np.empty(len(order), RECORD)
        records["score"] = columns["score"][order]
        records["line"] = columns["line"][order]
        records["rank"] = numbers_or_nan(columns["rank"])[order] if "rank" in columns else np.nan
        sections = [(records.view(np.uint8).data, edges * RECORD.itemsize)]
        for name in IDS:
            ids = take(decoded(columns[name]), order)
            records[name] = np.diff(offsets_of(ids))
            sections.append((bytes_of(ids), offsets_of(ids)[edges]))
        with self._lock:
            self._has_ranks |= "rank" in columns
            self._rows_before += edges
            self._places[number] = np.array([self._written(content) + starts for content, starts in sections])

    def _written(self, content: memoryview) -> int:
        start = self._file.tell()
        self._file.write(content)
        return start

    def ranges(self, rows_wanted: int) -> Iterator[tuple[int, int]]:
        """Stretches of buckets with about this many rows."""
        before = self._rows_before
        starts = [*changes(before[:-1] // rows_wanted).nonzero()[0], BUCKETS]
        return ((first, end) for first, end in pairwise(starts) if before[end] > before[first])

    def collect(self, first: int, end: int) -> Frame:
        """Each query's rows come in the order of the file."""
        places = np.array([self._places[number][:, [first, end]] for number in sorted(self._places)])
        records = self._read(places[:, 0]).view(RECORD)
        columns: Frame = {name: records[name].copy() for name in ("score", "line")}
        if self._has_ranks:
            columns["rank"] = pa.array(records["rank"].copy())
        for section, name in enumerate(IDS, 1):
            columns[name] = from_bytes(self._read(places[:, section]), records[name])
        return columns

    def _read(self, ranges: Ints) -> Bytes:
        content = np.empty((ranges[:, 1] - ranges[:, 0]).sum(), np.uint8)
        unfilled = content.data
        with self._lock:
            for start, end in ranges.tolist():
                self._file.seek(start)
                self._file.readinto(unfilled[: end - start])
                unfilled = unfilled[end - start :]
        return content
