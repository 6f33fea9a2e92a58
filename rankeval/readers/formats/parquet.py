"""Parquet: a file, or a directory of parts."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT
from rankeval.errors import quoted
from rankeval.io.compression import READ_ERRORS
from rankeval.io.sources import Source, cause_of
from rankeval.readers.frames import ID_LIMIT, rows_per_block
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, held_whole
from rankeval.readers.tables import SAMPLE_ROWS, Batch, IsHeader, Table, Wanted, batch_of

ROWS_WITH_TEXT = 4096
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
PARTITION = re.compile(r"\w+=.*")


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    stored = _Stored(content, reading)
    size = ROWS_WITH_TEXT if reading.kind == "table" else max(1, rows_per_block(reading) // stored.values_in_a_row)

    def batches(wanted: Wanted) -> Iterator[Batch]:
        first = 1
        for batch in stored.batches(wanted, size):
            yield batch_of(((name, batch[name]) for name in wanted), np.arange(first, first + len(batch)))
            first += len(batch)

    return Table(batch_of(zip(stored.sample.schema.names, stored.sample.columns)), batches)


def partition_of(part: Source) -> list[str]:
    """The `column=value` directories that a part is in."""
    return [directory for directory in part.name.split("/")[:-1] if PARTITION.fullmatch(directory)]


class _Stored:
    """One table, from a file or from parts. A directory called `column=value` adds that column to its parts."""

    def __init__(self, content: Content, reading: Reading) -> None:
        reading.unit = "row"
        self._reading = reading
        self._content = content
        self._file = content.file or held_whole(content, reading)
        position = self._file.tell()
        self._parts = reading.source.parts or (None,)
        with self._opened(self._parts[0]) as file:
            parquet = _parquet(file)
            empty = pa.RecordBatch.from_pylist([], parquet.schema_arrow)
            first = next(parquet.iter_batches(SAMPLE_ROWS, use_threads=False), empty)
            self.sample = _with_constants(first, self._parts[0])
            self.values_in_a_row = _values_in_a_row(parquet.metadata)
        self._file.seek(position)

    def batches(self, wanted: Wanted, size: int) -> Iterator[pa.RecordBatch]:
        for _ in self._content.chunks:  # The digest covers the whole file. A look at its columns does without.
            pass
        for part in self._parts:
            with self._opened(part) as file:
                parquet = _parquet(file)
                inside = [name for name in wanted if name in parquet.schema_arrow.names]
                if wanted.keys() - {*inside, *_constants(part)}:
                    raise self._reading.fatal("columns", f"the part {quoted(part and part.name)} has other columns.")
                self._refuse_long_ids(file, [name for name in inside if wanted[name] in ("query_id", "doc_id")])
                for batch in parquet.iter_batches(size, columns=inside, use_threads=False):
                    yield _with_constants(batch, part)

    @contextmanager
    def _opened(self, part: Source | None) -> Iterator[IO[bytes]]:
        try:
            if part is None or part.open is None:
                yield self._file
            else:
                with part.open() as file:
                    yield file
        except (*READ_ERRORS, pa.ArrowNotImplementedError) as error:
            if getattr(error, "errno", None):
                raise
            what = f"the part {quoted(part.name)}" if part else "the Parquet file"
            raise self._reading.fatal("damaged", f"{what} is cut off or damaged ({cause_of(error)}).") from None

    def _refuse_long_ids(self, file: IO[bytes], names: list[str]) -> None:
        """A long id that is stored once, in a dictionary, could fill the memory when it is repeated."""
        ids = [name for name in names if self.sample[name].type in (pa.string(), pa.large_string(), pa.binary())]
        parquet = _parquet(file, read_dictionary=ids)
        for group in range(parquet.num_row_groups if ids else 0):
            first_row = next(parquet.iter_batches(1, [group], ids, use_threads=False), None)
            for column in first_row.columns if first_row else ():
                if (pc.max(pc.binary_length(column.dictionary)).as_py() or 0) > ID_LIMIT:
                    raise self._reading.fatal("long-id", "an id is over the limit of 4 KiB.")


def _parquet(file: IO[bytes], **more: Any) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetFile(file, pre_buffer=False, buffer_size=1 << 20, **more)


def _values_in_a_row(metadata: Any) -> int:
    """More than one if a row holds lists."""
    if not metadata.num_rows:
        return 1
    group = metadata.row_group(0)
    return max(1, *(group.column(place).num_values // max(1, group.num_rows) for place in range(group.num_columns)))


def _constants(part: Source | None) -> dict[str, str | None]:
    pairs = [directory.partition("=") for directory in partition_of(part)] if part else []
    return {name: None if value == HIVE_NULL else unquote(value) for name, _, value in pairs}


def _with_constants(batch: pa.RecordBatch, part: Source | None) -> pa.RecordBatch:
    for name, value in _constants(part).items():
        if name not in batch.schema.names:
            batch = batch.append_column(name, pa.repeat(pa.scalar(value, TEXT), len(batch)))
    return batch
