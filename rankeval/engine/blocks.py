"""Reads a run as blocks of whole queries, whatever the order of its lines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pyarrow as pa

from rankeval.engine.buckets import Buckets
from rankeval.errors import quoted
from rankeval.ids import Ids, Keys, encode, equal, first_occurrences, pair_keys, repeated_keys, take
from rankeval.readers import memory
from rankeval.readers.formats import read_blocks
from rankeval.readers.frames import Columns, columns_of, rows_per_block
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import cause_of
from rankeval.segments import Floats, Ints, Segments, changes, remembered, stable_order
from rankeval.threads import Threads

Outcome = TypeVar("Outcome")


@dataclass(frozen=True)
class Block:
    """Each query's rows are together, in the order of the file. `rows.owner` numbers `query_ids`."""

    query_ids: Ids
    rows: Segments
    doc_ids: Ids
    score: Floats
    line: Ints
    stated_rank: pa.Array | None

    @remembered
    def keys(self) -> Keys:
        return pair_keys(self.query_ids.keys(), self.rows.owner, self.doc_ids.keys())

    def select(self, rows: Ints) -> "Block":
        return Block(
            self.query_ids,
            Segments(self.rows.owner[rows], self.rows.size),
            Ids(take(self.doc_ids.array, rows)),
            self.score[rows],
            self.line[rows],
            None if self.stated_rank is None else take(self.stated_rank, rows),
        )

    def first_in_file(self, rows: Ints) -> int:
        return int(rows[self.line[rows].argmin()])

    def query_of(self, row: int | np.integer) -> str:
        return self.query_ids.array[self.rows.owner[row]].as_py()

    def doc_of(self, row: int | np.integer) -> str:
        return self.doc_ids.array[row].as_py()


class _Scattered(Exception):
    """Some query is in more than one block."""


def scan(reading: Reading, work: Callable[[Block], Outcome], threads: Threads) -> list[Outcome]:
    """The outcome of `work` for each block. If queries turn out to be scattered, it starts again."""
    try:
        outcomes = _as_they_come(reading, work, threads)
    except _Scattered:
        outcomes = _gathered(reading, work, threads)
    if not outcomes:
        raise reading.no_rows()
    return outcomes


def _as_they_come(reading: Reading, work: Callable[[Block], Outcome], threads: Threads) -> list[Outcome]:
    query_keys: list[Keys] = []
    in_memory: dict[int, Columns] = {}

    def process(numbered: tuple[int, LazyFrame]) -> list[Outcome]:
        number, columns = numbered[0], columns_of(numbered[1]())
        if not len(columns["line"]):
            return []
        if reading.source.open is None:
            in_memory[number] = columns
        block, is_interleaved = _block_of(columns)
        if is_interleaved and number > 0:
            raise _Scattered
        query_keys.append(block.query_ids.keys())
        return [work(_cleaned(block, reading))]

    with read_blocks(reading) as frames:
        outcomes = threads.share(process, enumerate(frames))
    if len(query_keys) > 1 and len(repeated_keys(np.concatenate(query_keys))):
        raise _Scattered
    memory.note_digest([in_memory[number] for number in sorted(in_memory)], reading, threads)
    return [outcome for found in outcomes for outcome in found]


def _gathered(reading: Reading, work: Callable[[Block], Outcome], threads: Threads) -> list[Outcome]:
    def deal(parse: LazyFrame) -> Columns:
        columns = columns_of(parse())
        try:
            if len(columns["line"]):
                buckets.deal(columns)
        except OSError as error:
            message = f"its queries are scattered, and cannot be gathered in a temporary file: {cause_of(error)}."
            raise reading.fatal("no-room", f"{message} Set TMPDIR, or sort the run by query.") from None
        return columns if reading.source.open is None else {}

    def process(stretch: tuple[int, int]) -> Outcome:
        return work(_cleaned(_block_of(buckets.collect(*stretch))[0], reading))

    with Buckets() as buckets:
        with read_blocks(reading) as frames:
            memory.note_digest(threads.share(deal, frames), reading, threads)
        return threads.share(process, buckets.ranges(rows_per_block(reading)))


def _block_of(columns: dict[str, pa.Array]) -> tuple[Block, bool]:
    query_ids, owner, is_interleaved = encode(columns["query_id"])
    rows, doc_ids = Segments(owner, len(query_ids)), Ids(columns["doc_id"])
    score, line = np.asarray(columns["score"]), np.asarray(columns["line"])
    block = Block(query_ids, rows, doc_ids, score, line, columns.get("rank"))
    return block.select(stable_order(owner, len(query_ids))) if is_interleaved else block, is_interleaved


def _cleaned(block: Block, reading: Reading) -> Block:
    block = _without_duplicates(block, reading)
    if not reading.options.drop_self_hits:
        return block
    is_self = equal(take(block.query_ids.array, block.rows.owner), block.doc_ids.array)
    if is_self.any():
        message = "documents with the id of their own query were dropped."
        reading.report("note", "self-hits", message, block.line[is_self].min(), count=is_self.sum())
    return block.select((~is_self).nonzero()[0])


def _without_duplicates(block: Block, reading: Reading) -> Block:
    repeats, earliest = first_occurrences(block.keys(), block.rows.owner, block.doc_ids.array)
    if not len(repeats):
        return block
    first = block.line[repeats].argmin()
    row, lines = repeats[first], f"{reading.units} {block.line[earliest[first]]} and {block.line[repeats[first]]}"
    message = f"query {quoted(block.query_of(row))} lists document {quoted(block.doc_of(row))} twice, {lines}."
    where = {"line": block.line[row], "query_id": block.query_of(row), "count": len(repeats)}
    if reading.options.duplicates == "error":
        advice = "Remove one, or keep the higher score with --duplicates best."
        reading.refuse("duplicate", f"{message} {advice}", **where)
    else:
        reading.report("note", "duplicate", f"{message} The higher score is kept.", **where)
    members = np.union1d(repeats, earliest)
    document = members.copy()
    document[members.searchsorted(repeats)] = earliest
    order = np.lexsort((-block.score[members], document))
    dropped = members[order][~changes(document[order])]
    return block.select(np.delete(np.arange(len(block.score)), dropped))
