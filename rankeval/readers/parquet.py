"""Parquet files."""

from collections.abc import Iterator

import pyarrow as pa

from rankeval.errors import NOT_A_RUN
from rankeval.readers.frames import numbered, rows_per_block, table_blocks, wanted_places
from rankeval.readers.layouts import named_layout
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content


def parquet_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    import pyarrow.parquet as pq

    reading.unit = "row"
    file = pq.ParquetFile(content.seekable(), pre_buffer=False, buffer_size=1 << 20)
    if b"rankeval" in (file.schema_arrow.metadata or {}):
        raise reading.fatal(NOT_A_RUN, f"this is a report from rankeval, not a {reading.kind} file.")
    names = file.schema_arrow.names
    layout = named_layout(names, reading)
    wanted = {name: names[place] for name, place in wanted_places(layout, reading).items()}

    def tables() -> Iterator[pa.Table]:
        first = 1
        for batch in file.iter_batches(rows_per_block(reading), columns=list(wanted.values()), use_threads=False):
            yield numbered({name: batch[stored] for name, stored in wanted.items()}, first)
            first += len(batch)

    return table_blocks(tables(), layout, reading)
