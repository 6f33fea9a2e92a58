"""One table may hold several runs, or the grades of several judges. The rows of each are set aside."""

import io
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import equal, natural_order
from rankeval.errors import InputError, quoted, some
from rankeval.io.sources import Source, cause_of, label_of
from rankeval.io.spool import close_quietly, in_temporary_file
from rankeval.options.scoring import ScoringOptions
from rankeval.parallel.threads import Threads
from rankeval.readers.blocks import field_names, read_blocks, whole_frame
from rankeval.readers.discovery.strays import NESTED_JSON
from rankeval.readers.frames import columns_of, concatenated, in_blocks, rows_where
from rankeval.readers.lookalikes import RUN_LINE
from rankeval.readers.names import RUN_NAMES, STARTS_AS_MTEB, has_role, places_named, plain
from rankeval.readers.reading import Frame, LazyFrame, Reading
from rankeval.readers.values import contiguous

IN_MEMORY = 64 << 20
MAX_RUNS = 10_000
ROWS_AS_EVIDENCE = 2000
RUN_AND_QUERY = ["run", "query_id"]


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

    def rows(self, piece: _Piece) -> Frame:
        with self._lock:
            self._file.seek(piece.start)
            stored = self._file.read(piece.size)
        table = pa.ipc.open_stream(stored, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
        frame = {name: contiguous(table[name]) for name in table.column_names}
        return frame | {name: frame[name].to_numpy() for name in ("line", "score")}


def runs_in(source: Source, start: bytes, options: ScoringOptions) -> dict[str, Source]:
    """By name, in the order of their first rows. Empty unless the source holds several."""
    reading = Reading(source, "run", options)
    reading.splits = True
    if not _may_hold_several(reading, start):
        return {}
    store = _Store()
    try:
        with read_blocks(reading) as blocks:
            if "run" not in reading.column_names and "run" not in reading.stated:
                return {}
            with Threads(options["workers"]) as threads:
                dealt = threads.share(partial(_deal, store, reading), blocks)
    except InputError:
        if "run" in reading.column_names:
            raise
        return {}  # Reading it as a run will name the fault, or skip it.
    pieces: dict[str, list[_Piece]] = defaultdict(list)
    for piece in (piece for of_block, _ in dealt for piece in of_block):
        pieces[piece.run].append(piece)
    empty = [pa.table(ids, RUN_AND_QUERY) for ids in map(list, zip(reading.empty_runs, reading.empty_queries))]
    unanswered: dict[str, list[pa.Array]] = defaultdict(list)
    for table in empty:
        for run in filter(None, table["run"].unique().to_pylist()):
            unanswered[run].append(contiguous(table["query_id"].filter(pc.equal(table["run"], run))))
    names = list(pieces | unanswered)
    if len(names) > 1 and not _is_surely_runs(reading):
        _refuse_possible_runs(pa.concat_tables([*empty, *(pairs for _, pairs in dealt)]), names, reading)
    if len(names) <= 1 or not _is_surely_runs(reading):
        return {}
    return {run: _source_of(run, partial(map, store.rows, pieces[run]), unanswered[run], reading) for run in names}


def _may_hold_several(reading: Reading, start: bytes) -> bool:
    """Spares most runs a second look."""
    if "run" in reading.stated:
        return reading.stated["run"] != ""
    data = reading.source.data
    is_nested = isinstance(data, dict) and isinstance(next(iter(data.values()), None), dict)
    text = start[:1000].decode(errors="replace")
    if is_nested or RUN_LINE.match(text) or NESTED_JSON.match(text) or STARTS_AS_MTEB.match(start):
        return False
    return has_role(_names_in(reading), "run", reading)


def _names_in(reading: Reading) -> list[str]:
    try:
        return field_names(reading)
    except InputError:
        return []  # Reading its rows will name the fault, or skip it.


def _deal(store: _Store, reading: Reading, parse: LazyFrame) -> tuple[list[_Piece], pa.Table]:
    """Where each run's rows went, and the distinct pairs of a run and a query."""
    table = pa.table(columns_of(parse()))
    _refuse_endless_repeats(table, reading)
    runs = pc.dictionary_encode(table["run"].combine_chunks())
    if len(runs.dictionary) > MAX_RUNS and _is_surely_runs(reading):
        message = f"it names more than the limit of {MAX_RUNS:,} runs. {_if_one_run(reading)}"
        raise reading.fatal("too-many-runs", message)
    if not _is_surely_runs(reading):
        return [_Piece(run, 0, 0) for run in runs.dictionary.to_pylist()], _distinct(table, RUN_AND_QUERY)
    numbers = runs.indices.to_numpy()
    table = table.drop_columns("run").take(numbers.argsort(kind="stable"))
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
    return "run" in reading.stated or plain(reading.column_names["run"].split(".")[-1]) in RUN_NAMES


def _if_one_run(reading: Reading) -> str:
    return f"If it is all one run, say {reading.option(run='')} instead."


def _refuse_possible_runs(pairs: pa.Table, values: list[str], reading: Reading) -> None:
    """A column such as `model` leaves no doubt if each query has only one value in it."""
    distinct = _distinct(pairs, RUN_AND_QUERY)
    if len(distinct) > len(distinct["query_id"].unique()):
        name = reading.column_names["run"]
        message = (
            f"the column {quoted(name)} holds {some(values)}, so this could be several runs. "
            f"If it is, say {reading.option(run=name)} to score each. {_if_one_run(reading)}"
        )
        raise reading.fatal("several-runs", message)


def _source_of(name: str, frames: Callable[[], Iterable[Frame]], unanswered: list[pa.Array], whole: Reading) -> Source:
    """A part of what has been read, which is read from here on like any other input."""

    def rows(reading: Reading) -> Iterator[LazyFrame]:
        for fact in ("unit", "has_scores", "is_listed", "column_names", "is_inferred", "guessed"):
            setattr(reading, fact, getattr(whole, fact))
        reading.reported.extend(replace(problem, run=reading.source.name) for problem in whole.problems())
        reading.empty_queries += unanswered
        unread = () if reading.groups or reading.every_role else ("iteration", "subgroup")
        wanted = ({key: frame[key] for key in frame if key not in (*unread, "assessor")} for frame in frames())
        return (partial(concatenated, parts) for parts in in_blocks(wanted, reading))

    source = whole.source
    return Source(
        name,
        f"{source.label} ({label_of(name)})" if whole.kind == "run" else source.label,
        partial(io.BytesIO, f"{whole.digest} {name}".encode()) if source.open else None,
        archive=source.archive or source.location,
        parts=source.parts,
        rows=rows,
    )


def judges_in(source: Source, options: ScoringOptions, judges: Sequence[str]) -> dict[str, Source]:
    """By name. The `judges` are columns of grades, or else assessors. Empty if the source is one set of judgments."""
    reading = Reading(source, "qrels", options, every_role=True)
    names = _names_in(reading)
    if columns := [judge for judge in judges if places_named(names, judge)]:
        return {judge: _graded_by(judge, reading.again()) for judge in columns}
    if not reading.stated.get("assessor", has_role(names, "assessor", reading)) or not (rows := whole_frame(reading)):
        return {}
    assessors = rows["assessor"]
    found = assessors.unique().take(natural_order(assessors.unique())).to_pylist()
    if "" in found and len(found) > 1:
        raise reading.fatal("no-id", "the assessor is empty.", rows["line"][equal(assessors, "").argmax()])
    # Assessors who each took other pairs have made one set between them.
    judged = _distinct(pa.table(rows), ["query_id", "doc_id", "assessor"])
    have_overlap = len(_distinct(judged, ["query_id", "doc_id"])) < len(judged)
    chosen = [judge for judge in judges if judge in found] or found * (have_overlap and not judges)
    if chosen and not judges:
        message = f"some pair has two assessors, so each is a set. For one set, say {reading.option(assessor='')}."
        reading.report("note", "several-judges", message)
    return {name: _source_of(name, [rows_where(rows, equal(assessors, name))].copy, [], reading) for name in chosen}


def _graded_by(column: str, reading: Reading) -> Source:
    reading.stated = reading.stated | {"relevance": column}
    rows = whole_frame(reading)
    return _source_of(column, lambda: [rows] if rows else [], reading.empty_queries, reading)
