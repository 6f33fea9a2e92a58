"""What is done to a block of a run before it is ranked. Every reader of runs goes through `scan_after`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rankeval.arrays.ids import IdSet, equal, first_occurrences, take
from rankeval.arrays.segments import Ints
from rankeval.errors import quoted
from rankeval.parallel.threads import Threads
from rankeval.ranking.blocks import Block, scan
from rankeval.ranking.direction import Sample, require_sound_order, sample_of
from rankeval.readers.reading import Reading

# A step returns the very same block if it has nothing to change.
Step = Callable[[Block, Reading], Block]


def scan_after[Outcome](
    steps: Sequence[Step], reading: Reading, work: Callable[[Block], Outcome], threads: Threads
) -> list[Outcome]:
    """The outcome of `work` for each block, once the steps have been applied in order."""

    def apply(block: Block) -> tuple[Sample | None, Outcome]:
        changed = block
        for step in steps:
            changed = step(changed, reading)
        if changed is not block:
            reading.is_changed = True
        return sample_of(block, reading), work(changed)

    outcomes = scan(reading, apply, threads)
    require_sound_order([sample for sample, _ in outcomes if sample], reading)
    return [outcome for _, outcome in outcomes]


@dataclass(frozen=True)
class KnownDocuments:
    collection: IdSet

    def __call__(self, block: Block, reading: Reading) -> Block:
        unknown = (self.collection.find(block.doc_ids) < 0).nonzero()[0]
        if len(unknown):
            row = block.first_in_file(unknown)
            message = f"document {quoted(block.doc_of(row))} is not among the ids of --doc-ids."
            where = {"query_id": block.query_of(row), "count": len(unknown)}
            reading.refuse("unknown-document", message, block.line[row], **where)
        return block


def without_self_hits(block: Block, reading: Reading) -> Block:
    is_self = equal(take(block.query_ids.array, block.rows.owner), block.doc_ids.array)
    if not is_self.any():
        return block
    message = "documents with the id of their own query were dropped."
    reading.report("note", "self-hits", message, block.line[is_self].min(), count=is_self.sum())
    return block.select((~is_self).nonzero()[0])


def without_duplicates(block: Block, reading: Reading) -> Block:
    repeats, earliest = first_occurrences(block.keys(), block.rows.owner, block.doc_ids.column)
    if not len(repeats):
        return block
    first = block.line[repeats].argmin()
    row, lines = repeats[first], f"{reading.units} {block.line[earliest[first]]} and {block.line[repeats[first]]}"
    message = f"query {quoted(block.query_of(row))} lists document {quoted(block.doc_of(row))} twice, {lines}."
    where = {"line": block.line[row], "query_id": block.query_of(row), "count": len(repeats)}
    if reading.options["duplicates"] == "error":
        advice = "Remove one, or keep the higher score with --duplicates best."
        reading.refuse("duplicate", f"{message} {advice}", **where)
    else:
        reading.report("note", "duplicate", f"{message} The higher score is kept.", **where)
    return best_of_each(block, repeats, earliest)


def best_of_each(block: Block, repeats: Ints, earliest: Ints) -> Block:
    """Of the rows that `first_occurrences` found to be one document, the first with the highest score stays."""
    if not len(repeats):
        return block
    best = block.score.copy()
    np.maximum.at(best, earliest, block.score[repeats])
    is_kept = block.score == best
    is_kept[repeats] = False
    is_better = (block.score[repeats] == best[earliest]) & ~is_kept[earliest]
    is_kept[repeats[is_better][np.unique(earliest[is_better], return_index=True)[1]]] = True
    return block.select(is_kept.nonzero()[0])
