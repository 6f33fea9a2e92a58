"""Reads a run as blocks of whole queries, whatever the order of its lines."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import Ids, Keys, encode, pair_keys, repeated_keys, subset
from rankeval.arrays.segments import Floats, Ints, Segments, remembered, stable_order
from rankeval.io.sources import cause_of
from rankeval.parallel.threads import Threads
from rankeval.ranking.buckets import Buckets
from rankeval.readers.blocks import read_blocks
from rankeval.readers.frames import note_digest, rows_per_block
from rankeval.readers.reading import Frame, LazyFrame, Reading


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

    def select(self, rows: Ints) -> Block:
        return Block(
            self.query_ids,
            Segments(self.rows.owner[rows], self.rows.size),
            self.doc_ids.select(rows),
            self.score[rows],
            self.line[rows],
            None if self.stated_rank is None else subset(self.stated_rank, rows),
        )

    def first_in_file(self, rows: Ints) -> int:
        return int(rows[self.line[rows].argmin()])

    def query_of(self, row: int | np.integer) -> str:
        return self.query_ids.array[self.rows.owner[row]].as_py()

    def doc_of(self, row: int | np.integer) -> str:
        return self.doc_ids.column[row].as_py()


class _Scattered(Exception):
    """Some query is in more than one block."""


def scan[Outcome](reading: Reading, work: Callable[[Block], Outcome], threads: Threads) -> list[Outcome]:
    """The outcome of `work` for each block. If queries turn out to be scattered, it starts again."""
    outcomes = None
    with suppress(_Scattered):
        outcomes = _as_they_come(reading, work, threads)
    if outcomes is None:  # Only now is the exception gone, and with it the blocks that its traceback held.
        outcomes = _gathered(reading, work, threads)
    if not outcomes and not reading.empty_queries:
        raise reading.no_rows()
    return outcomes


def _as_they_come[Outcome](reading: Reading, work: Callable[[Block], Outcome], threads: Threads) -> list[Outcome]:
    query_keys: list[Keys] = []
    block_at_edge: dict[np.uint64, int] = {}
    in_memory: dict[int, Frame] = {}

    def process(numbered: tuple[int, LazyFrame]) -> list[Outcome]:
        number, parse = numbered
        columns = parse()
        if not len(columns["line"]):
            return []
        if reading.source.open is None:
            in_memory[number] = columns
        block, is_interleaved = _block_of(columns)
        if is_interleaved and number > 0:
            raise _Scattered
        outcome = work(block)
        keys = block.query_ids.keys()
        query_keys.append(keys)
        # A query that was too long for one block shows at once.
        if any(block_at_edge.setdefault(key, number) != number for key in (keys[0], keys[-1])):
            raise _Scattered
        return [outcome]

    with read_blocks(reading) as frames:
        outcomes = threads.share(process, enumerate(frames))
    if len(query_keys) > 1 and len(repeated_keys(np.concatenate(query_keys))):
        raise _Scattered
    note_digest([in_memory[number] for number in sorted(in_memory)], reading, threads)
    return [outcome for found in outcomes for outcome in found]


def _gathered[Outcome](reading: Reading, work: Callable[[Block], Outcome], threads: Threads) -> list[Outcome]:
    def deal(numbered: tuple[int, LazyFrame]) -> Frame:
        number, parse = numbered
        columns = parse()
        try:
            if len(columns["line"]):
                buckets.deal(number, columns)
        except OSError as error:
            message = f"its queries are scattered, and cannot be gathered in a temporary file: {cause_of(error)}."
            raise reading.fatal("no-room", f"{message} Set TMPDIR, or sort the run by query.") from None
        return columns if reading.source.open is None else {}

    def process(stretch: tuple[int, int]) -> Outcome:
        return work(_block_of(buckets.collect(*stretch))[0])

    with Buckets() as buckets:
        with read_blocks(reading) as frames:
            note_digest(threads.share(deal, enumerate(frames)), reading, threads)
        return threads.share(process, buckets.ranges(rows_per_block(reading)))


def _block_of(columns: Frame) -> tuple[Block, bool]:
    query_ids, owner, is_interleaved = encode(columns["query_id"])
    rows = Segments(owner, len(query_ids))
    block = Block(query_ids, rows, Ids(columns["doc_id"]), columns["score"], columns["line"], columns.get("rank"))
    if is_interleaved:
        block = block.select(stable_order(owner, len(query_ids)))
    return block, is_interleaved
