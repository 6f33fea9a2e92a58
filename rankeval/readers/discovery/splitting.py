"""A table with a column of run names becomes several runs. It is read once, and each run's rows are set aside."""

import io
import re
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.errors import InputError, quoted, some
from rankeval.io.sources import Source, cause_of, label_of
from rankeval.io.spool import close_quietly, in_temporary_file
from rankeval.options.scoring import ScoringOptions
from rankeval.parallel.threads import Threads
from rankeval.readers.discovery import shapes
from rankeval.readers.discovery.strays import NESTED_JSON
from rankeval.readers.formats import read_blocks
from rankeval.readers.frames import columns_of, table_blocks
from rankeval.readers.layouts import LAYOUTS, RUN_NAMES, chosen_columns, matching_columns, plain
from rankeval.readers.reading import LazyFrame, Reading

IN_MEMORY = 64 << 20
MOST_RUNS = 10_000
ROWS_AS_EVIDENCE = 2000
RUN_AND_QUERY = ["system", "query_id"]
ONE_RUN = "If it is all one run, say that no column names runs, with --run-columns run= (and nothing after it)."
TREC_LINE = re.compile(rb"\S+[ \t]+\S+[ \t]+\S+[ \t]+\d+[ \t]+[-+.\d]")


@dataclass(frozen=True)
class _Piece:
    """Where some of a run's rows are kept."""

    run: str
    start: int
    size: int


class _Store:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, close_quietly, self._file)

    def add(self, run: str, rows: pa.Table) -> _Piece:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, rows.schema) as writer:
            writer.write(rows)
        with self._lock, in_temporary_file():
            piece = _Piece(run, self._file.seek(0, io.SEEK_END), self._file.write(sink.getvalue()))
            self._file.flush()
        return piece

    def rows(self, piece: _Piece) -> pa.Table:
        with self._lock:
            self._file.seek(piece.start)
            stored = self._file.read(piece.size)
        return pa.ipc.open_stream(stored, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()


def runs_in(source: Source, start: bytes, options: ScoringOptions) -> dict[str, Source]:
    """By name, in the order of their first rows. Empty unless the source holds several."""
    reading = Reading(source, "run", options)
    reading.splits_runs = True
    if not _may_be_a_table(source, start, options):
        return {}
    store = _Store()
    try:
        with read_blocks(reading) as blocks:
            # Some readers know their columns only once they have started.
            first = [] if reading.column_names else list(islice(blocks, 1))
            if "system" not in reading.column_names:
                return {}
            with Threads(options["workers"]) as threads:
                dealt = threads.share(partial(_deal, store, reading), chain(first, blocks))
    except InputError:
        if "system" in reading.column_names:
            raise
        return {}  # Reading it as a run will name the fault, or skip it.
    pieces = defaultdict(list)
    for piece in (piece for of_block, _ in dealt for piece in of_block):
        pieces[piece.run].append(piece)
    if len(pieces) <= 1 or not _are_runs(pa.concat_tables(pairs for _, pairs in dealt), list(pieces), reading):
        return {}
    return {run: _source_of(run, its, store, reading) for run, its in pieces.items()}


def _may_be_a_table(source: Source, start: bytes, options: ScoringOptions) -> bool:
    """Spares most runs a second look."""
    if source.open is None:
        return "system" in matching_columns(shapes.column_names(source.data), "run", options)
    if TREC_LINE.match(start) or NESTED_JSON.match(start.decode(errors="replace")):
        return False
    return not re.match(rb'\s*\{\s*"mteb_model_meta"', start)


def _deal(store: _Store, reading: Reading, parse: LazyFrame) -> tuple[list[_Piece], pa.Table]:
    """Where each run's rows went, and the distinct pairs of a run and a query."""
    table = pa.table(columns_of(parse()))
    _refuse_endless_repeats(table, reading)
    runs = pc.dictionary_encode(table["system"].combine_chunks())
    if len(runs.dictionary) > MOST_RUNS and _is_surely_runs(reading):
        raise reading.fatal("too-many-runs", f"it names more than the limit of {MOST_RUNS:,} runs. {ONE_RUN}")
    if not _is_surely_runs(reading):
        return [_Piece(run, 0, 0) for run in runs.dictionary.to_pylist()], _distinct(table, RUN_AND_QUERY)
    numbers = runs.indices.to_numpy()
    table = table.drop_columns("system").take(numbers.argsort(kind="stable"))
    sizes = np.bincount(numbers)
    slices = map(table.slice, sizes.cumsum() - sizes, sizes, strict=False)
    try:
        return list(map(store.add, runs.dictionary.to_pylist(), slices, strict=False)), pa.table({})
    except OSError as error:
        raise reading.fatal("no-room", f"{cause_of(error)}.") from None


def _distinct(table: pa.Table, names: list[str]) -> pa.Table:
    return table.group_by(names, use_threads=False).aggregate([])


def _refuse_endless_repeats(table: pa.Table, reading: Reading) -> None:
    """Each run's own reading finds its duplicates, but a table of nothing else would fill the disk first."""
    sample = table.slice(0, ROWS_AS_EVIDENCE)
    is_refused = len(sample) == ROWS_AS_EVIDENCE and reading.options["duplicates"] == "error"
    if is_refused and 10 * len(_distinct(sample, [*RUN_AND_QUERY, "doc_id"])) < len(sample):
        message = "from here on, the same few rows come again and again. See --duplicates."
        raise reading.fatal("duplicate", message, sample["line"][0].as_py())


def _is_surely_runs(reading: Reading) -> bool:
    return "system" in chosen_columns("run", reading.options) or plain(reading.column_names["system"]) in RUN_NAMES


def _are_runs(pairs: pa.Table, values: list[str], reading: Reading) -> bool:
    """A column such as `model` leaves no doubt if each query has only one value in it."""
    if _is_surely_runs(reading):
        return True
    distinct = _distinct(pairs, RUN_AND_QUERY)
    if len(distinct) == len(distinct["query_id"].unique()):
        return False
    name = reading.column_names["system"]
    message = (
        f"the column {quoted(name)} holds {some(values)}, so this could be several runs. "
        f"If it is, say so with --run-columns run={name}. {ONE_RUN}"
    )
    raise reading.fatal("several-runs", message)


def _source_of(run: str, pieces: list[_Piece], store: _Store, whole: Reading) -> Source:
    def rows(reading: Reading) -> Iterator[LazyFrame]:
        reading.unit = whole.unit
        reading.has_scores = whole.has_scores
        reading.reported.extend(replace(problem, run=reading.source.name) for problem in whole.problems())
        return table_blocks(map(store.rows, pieces), LAYOUTS["run"]["scores"], reading)

    source = whole.source
    return Source(
        run,
        f"{source.label} ({label_of(run)})",
        partial(io.BytesIO, f"{whole.digest} {run}".encode()) if source.open else None,
        archive=source.archive or source.location,
        parts=source.parts,
        rows=rows,
    )
