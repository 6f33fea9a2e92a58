"""Parquet: a file, or a directory of parts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.readers.frames import rows_per_block
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.records import record_blocks
from rankeval.readers.streams import Content
from rankeval.readers.tables import IsHeader, Places, Table, as_text

IS_TEXT = False
ROWS_WITH_TEXT = 4096


def recognises(head: bytes) -> bool:
    return head.startswith(b"PAR1\x15")


def _open(content: Content, reading: Reading) -> Any:
    import pyarrow.parquet as pq

    reading.unit = "row"
    return pq.ParquetFile(content.seekable(), pre_buffer=False, buffer_size=1 << 20)


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    file = _open(content, reading)

    def batches(names: list[str]) -> Iterator[pa.RecordBatch]:
        return file.iter_batches(rows_per_block(reading), columns=names, use_threads=False)

    return record_blocks(file.schema_arrow, batches, reading)


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    file = _open(content, reading)
    names = file.schema_arrow.names

    def parts(places: Places) -> Iterator[pa.Table]:
        first = 1
        for batch in file.iter_batches(ROWS_WITH_TEXT, columns=[names[place] for place in places.values()]):
            columns = {name: as_text(batch[names[place]]) for name, place in places.items()}
            yield pa.table({**columns, "line": np.arange(first, first + len(batch))})
            first += len(batch)

    return Table(names, parts)
