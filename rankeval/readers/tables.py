"""A table of any format, before it is known what its columns mean."""

import io
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT
from rankeval.errors import counted, quoted
from rankeval.readers.frames import contiguous
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content

# A row of a table may hold the text of documents.
ROW_LIMIT = 16 << 20
WHOLE_LIMIT = 256 << 20
SAMPLE_ROWS = 24

Places = Mapping[str, int]
IsHeader = Callable[[Sequence[Any]], bool]


@dataclass(frozen=True)
class Table:
    """`parts(places)` reads the columns at those places as text, "" where empty, and a column `line`.

    A first column named "" holds the keys of a dict, an index, or the first cells of a table with no header.
    """

    names: list[str]
    parts: Callable[[Places], Iterator[pa.Table]]
    has_header: bool = True
    has_decimal_commas: bool = False


def held_whole(content: Content, reading: Reading) -> IO[bytes]:
    """For a format that cannot be read from start to end. A compressed file is unpacked in memory."""
    if content.file is not None:
        return content.seekable()
    unpacked = io.BytesIO()
    for chunk in content.chunks:
        unpacked.write(chunk)
        if unpacked.tell() > WHOLE_LIMIT:
            message = "this format is unpacked in memory, up to a limit of 256 MiB. Give the file uncompressed."
            raise reading.fatal("too-large", message)
    unpacked.seek(0)
    return unpacked


def note_titles(titles: list[tuple[int, str]], reading: Reading) -> None:
    if titles:
        message = f"skipped {counted(len(titles), reading.unit)} above the header: {quoted(titles[0][1])}."
        reading.report("note", "title", message, titles[0][0], count=len(titles))


def as_text(values: Any) -> pa.Array:
    """A column of Arrow, pandas or Python. A whole number has no decimal point, whatever its type."""
    try:
        array = contiguous(
            values if isinstance(values, pa.Array | pa.ChunkedArray) else pa.array(values, from_pandas=True)
        )
        if pa.types.is_floating(array.type):
            is_whole = pc.and_(pc.equal(pc.floor(array), array), pc.less(pc.abs(array), 2.0**53))
            whole = pc.if_else(is_whole, array, None).cast(pa.int64(), safe=False)
            return pc.coalesce(whole.cast(TEXT), pc.if_else(pc.is_nan(array), None, array).cast(TEXT)).fill_null("")
        return array.cast(TEXT).fill_null("")
    except pa.ArrowException, OverflowError, UnicodeError:
        cells = values.to_pylist() if hasattr(values, "to_pylist") else values
        return pa.array(map(_cell_as_text, cells), TEXT)


def _cell_as_text(cell: Any) -> bytes:
    if cell is None or cell is pd.NA or (isinstance(cell, float) and np.isnan(cell)):
        return b""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).encode(errors="replace")


def of_columns(names: Iterable[Any], columns: Sequence[Any], has_header: bool = True) -> Table:
    def parts(places: Places) -> Iterator[pa.Table]:
        texts = {name: as_text(columns[place]) for name, place in places.items()}
        yield pa.table({**texts, "line": np.arange(1, len(columns[0]) + 1)})

    return Table(list(map(str, names)), parts, has_header)


def of_records(records: Sequence[Mapping[Any, Any]]) -> Table:
    names = list(dict.fromkeys(name for record in records for name in record))
    return of_columns(names, [[record.get(name) for record in records] for name in names])


def of_data(data: Any, is_header: IsHeader, reading: Reading) -> Table:
    """A DataFrame or Arrow table; a dict of columns, of values or of records; a list of records, pairs or ids."""
    reading.unit = "row"
    if isinstance(data, pd.Series):  # By id.
        return of_columns(["", data.name or ""], [data.index, data], has_header=bool(data.name))
    if isinstance(data, pd.DataFrame):
        return _of_frame(data, is_header)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype") and not isinstance(data, pa.ChunkedArray):
        table = pa.table(data)
        return of_columns(table.column_names, table.columns)
    if isinstance(data, Mapping):
        return _of_mapping(data, is_header, reading)
    if not isinstance(data, Iterable):
        raise reading.fatal("type", f"expected a file, a table, a dict or a list; found {quoted(data)}.")
    rows = data.to_pylist() if hasattr(data, "to_pylist") else list(data)
    rows = [row._asdict() for row in rows] if rows and hasattr(rows[0], "_asdict") else rows
    if rows and all(isinstance(row, Mapping) for row in rows):
        return of_records(rows)
    if not any(isinstance(row, Mapping | tuple | list) for row in rows):
        return of_columns([""], [rows], has_header=False)
    if not all(isinstance(row, tuple | list) and len(row) == 2 for row in rows):
        raise reading.fatal("shape", "expected a list of records, of pairs or of ids, all of one kind.")
    return of_columns(["", ""], list(zip(*rows)), has_header=False)


def _of_frame(frame: pd.DataFrame, is_header: IsHeader) -> Table:
    names = list(frame.columns)
    columns = [frame.iloc[:, place] for place in range(len(names))]
    if is_header(names) or (pd.api.types.is_integer_dtype(frame.index) and frame.index.name is None):
        return of_columns(names, columns, has_header=not isinstance(frame.columns, pd.RangeIndex))
    return of_columns(["", *names], [frame.index, *columns])


def _of_mapping(data: Mapping[Any, Any], is_header: IsHeader, reading: Reading) -> Table:
    keys = list(data)
    values = list(data.values())
    if values and all(isinstance(value, Mapping) for value in values):
        names = list(dict.fromkeys(name for record in values for name in record))
        return of_columns(["", *names], [keys, *([record.get(name) for record in values] for name in names)])
    if is_header(keys) and not any(isinstance(value, str) or not hasattr(value, "__len__") for value in values):
        if len(set(map(len, values))) > 1:
            raise reading.fatal("shape", "the columns differ in length.")
        return of_columns(keys, values)
    return of_columns(["", ""], [keys, values], has_header=False)
