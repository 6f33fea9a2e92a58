"""Parquet: a file, or a directory of parts."""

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
from rankeval.readers.discovery.parts import partition_of
from rankeval.readers.frames import ID_LIMIT, rows_per_block
from rankeval.readers.layouts import matching_columns
from rankeval.readers.nested.records import record_blocks
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content
from rankeval.readers.tables import IsHeader, Places, Table, as_text, held_whole

IS_TEXT = False
ROWS_WITH_TEXT = 4096
HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def recognises(head: bytes) -> bool:
    return head.startswith(b"PAR1\x15")


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    stored = _Stored(content, reading)
    size = max(1, rows_per_block(reading) // stored.values_in_a_row)
    return record_blocks(stored.schema, lambda names: stored.batches(names, size), reading)


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    stored = _Stored(content, reading)
    names = stored.schema.names

    def parts(places: Places) -> Iterator[pa.Table]:
        first = 1
        for batch in stored.batches([names[place] for place in places.values()], ROWS_WITH_TEXT):
            columns = {name: as_text(batch[names[place]]) for name, place in places.items()}
            yield pa.table({**columns, "line": np.arange(first, first + len(batch))})
            first += len(batch)

    return Table(names, parts)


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
            self.schema = self._schema_of(file, self._parts[0])
            self.values_in_a_row = _values_in_a_row(_parquet(file).metadata)
        self._file.seek(position)

    def batches(self, names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        for _ in self._content.chunks:  # The digest covers the whole file. A look at its columns does without.
            pass
        for part in self._parts:
            with self._opened(part) as file:
                schema = self._schema_of(file, part)
                if any(name not in schema.names for name in names):
                    raise self._reading.fatal("columns", f"the part {quoted(part and part.name)} has other columns.")
                parquet = _parquet(file)
                inside = [name for name in dict.fromkeys(names) if name in parquet.schema_arrow.names]
                self._refuse_long_ids(file, inside)
                for batch in parquet.iter_batches(size, columns=inside, use_threads=False):
                    for name in set(names).difference(inside):
                        batch = batch.append_column(
                            name, pa.repeat(pa.scalar(_constants(part)[name], TEXT), len(batch))
                        )
                    yield batch

    def _schema_of(self, file: IO[bytes], part: Source | None) -> pa.Schema:
        schema = _parquet(file).schema_arrow
        return pa.schema([*schema, *(pa.field(name, TEXT) for name in _constants(part) if name not in schema.names)])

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
        matches = matching_columns(names, self._reading.kind, self._reading.options)
        ids = [names[place] for role in ("query_id", "doc_id") for place in matches.get(role, ())]
        ids = [name for name in ids if self.schema.field(name).type in (pa.string(), pa.large_string(), pa.binary())]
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
