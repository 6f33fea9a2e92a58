"""The small inputs beside qrels and runs: lists of ids, and tables about queries, documents or runs."""

from collections.abc import Iterable
from dataclasses import dataclass

import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import UsageError, quoted, some
from rankeval.options.scoring import ScoringOptions
from rankeval.readers import memory, trec
from rankeval.readers.reading import Reading
from rankeval.readers.sources import is_path, source_of
from rankeval.readers.streams import as_utf8, opened, whole_lines


def read_lines(path: object, name: str, options: ScoringOptions) -> list[str]:
    """Every line of a small text file, such as a list of ids."""
    reading = Reading(source_of(path, name), "qrels", options)
    with opened(reading) as content:
        chunks = whole_lines(as_utf8(content, reading).chunks, reading)
        return [line.decode() for chunk, _ in chunks for line in chunk.splitlines()]


def read_ids(given: object, name: str, options: ScoringOptions) -> pa.Array:
    """Distinct ids: the first field of each line of a file, or the members of a collection."""
    reading = Reading(source_of(given, name), "qrels", options)
    if not is_path(given):
        if not isinstance(given, Iterable):
            raise UsageError(f"{name} must be a file or a collection of ids, not {quoted(given)}.")
        return memory.as_arrow(list(given), "doc_id", reading).unique()
    with opened(reading) as content:
        parts = [trec.first_fields(chunk) for chunk, _ in whole_lines(as_utf8(content, reading).chunks, reading)]
    return pa.chunked_array(parts, TEXT).unique()


@dataclass(frozen=True)
class SideTable:
    """`keys` are distinct. `columns` hold the other cells of each key's row as text, "" where empty."""

    keys: pa.Array
    columns: dict[str, pa.Array]
    reading: Reading

    def has(self, name: str) -> bool:
        return name in self.columns

    def column(self, name: str) -> pa.Array:
        if not self.has(name):
            message = f"no column is named {quoted(name)}; found {some(list(self.columns), limit=8) or 'none'}."
            raise self.reading.fatal("columns", message)
        return self.columns[name]


def read_table(given: object, name: str, key: str, options: ScoringOptions) -> SideTable:
    """A table with one row for each `key`: "query_id", "doc_id", "chunk_id" or "run". `name` is its option."""
    import pandas as pd

    reading = Reading(source_of(given, name), "qrels", options)
    frame = pd.read_csv(given, sep=None, engine="python", dtype=str) if is_path(given) else pd.DataFrame(given)
    columns = {str(each): pa.array(frame[each].fillna("").astype(str).tolist(), TEXT) for each in frame}
    return SideTable(columns.pop(key if key in columns else next(iter(columns))), columns, reading)
