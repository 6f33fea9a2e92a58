"""Signs that a well-formed run is not what was meant. They are looked for in every evaluation."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import Ids, IdSet, equal, mask_of, take
from rankeval.arrays.segments import Ints, Mask, remembered
from rankeval.errors import counted, quoted, some
from rankeval.evaluation.job import Collector, Job
from rankeval.ranking.blocks import Block
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Reading

SAMPLE = 200
COMPARED = 200_000


@dataclass(frozen=True)
class Symptoms:
    """One block's counts of queries, and samples of its ids."""

    unjudged: int
    unjudged_ids: pa.Array
    doc_ids: pa.Array
    varied: int
    rising: int


def of_block(block: Block, query: Ints, reading: Reading) -> Symptoms:
    length = block.rows.count()
    several = (length > 1).nonzero()[0]
    first = block.rows.starts()[several]
    last = first + length[several] - 1
    ends_equal = block.score[first] == block.score[last]
    if ends_equal.any():
        _report_constant(block, several[ends_equal], reading)
    unjudged = (query < 0).nonzero()[0]
    return Symptoms(
        len(unjudged),
        take(block.query_ids.array, unjudged[:SAMPLE]),
        take(block.doc_ids.array, np.arange(min(len(block.score), SAMPLE))),
        int(np.count_nonzero(~ends_equal)),
        _count_rising(block, first[~ends_equal], last[~ends_equal]),
    )


def _report_constant(block: Block, suspects: Ints, reading: Reading) -> None:
    first = block.rows.starts()
    varies = block.rows.sum(block.score != block.score[first[block.rows.owner]])
    constant = first[suspects[varies[suspects] == 0]]
    if len(constant):
        row = block.first_in_file(constant)
        decider = "doc ids decide" if reading.options["ties"] == "doc-id" else "--ties decides"
        message = f"all scores of query {quoted(block.query_of(row))} are equal, so {decider} the order."
        reading.report(
            "warning", "constant-scores", message, block.line[row], query_id=block.query_of(row), count=len(constant)
        )


def _count_rising(block: Block, first: Ints, last: Ints) -> int:
    """Judged by each query's first and last line, so that the rank column need not be parsed."""
    if block.stated_rank is None:
        return 0
    ranks = numbers_or_nan(take(block.stated_rank, np.concatenate([first, last])))
    with np.errstate(invalid="ignore", over="ignore"):
        rank_step, score_step = ranks[len(first) :] - ranks[: len(first)], block.score[last] - block.score[first]
        # When the two columns have changed places, the scores count up and the ranks do not count down.
        counts_up = (score_step == last - first) & (block.score[first] <= 1) & (rank_step < 0)
        counts_down = (rank_step == -score_step) & (ranks[: len(first)] % 1 == 0)
        return int(np.count_nonzero((rank_step * score_step > 0) | (counts_up & ~counts_down)))


def report_other_accents(block: Block, judgment: Ints, judgments: Judgments, reading: Reading) -> None:
    """An accent can be part of its letter or follow it. The two look alike, but are different ids."""
    judged_rows, judged = _accented_judgments(judgments)
    if not len(judged):
        return
    rows, decomposed = _decomposed(block.doc_ids.array, judgment < 0)
    twin = judged.find(decomposed)
    rows, twin = rows[twin >= 0], judged_rows[twin[twin >= 0]]
    rows = rows[~equal(take(block.doc_ids.array, rows), take(judgments.doc_ids, twin))]
    if len(rows):
        row = block.first_in_file(rows)
        message = (
            f"document {quoted(block.doc_of(row))} counts as unjudged, since the qrels encode its accents "
            "differently. Bring both files to one Unicode form, such as NFC."
        )
        reading.report(
            "warning", "unicode-form", message, block.line[row], query_id=block.query_of(row), count=len(rows)
        )


@remembered
def _accented_judgments(judgments: Judgments) -> tuple[Ints, IdSet]:
    rows, decomposed = _decomposed(judgments.doc_ids)
    first = np.unique(decomposed.array.dictionary_encode().indices, return_index=True)[1]
    return rows[first], IdSet(Ids(take(decomposed.array, first)))


def _decomposed(ids: pa.Array, wanted: Mask | bool = True) -> tuple[Ints, Ids]:
    rows = (~mask_of(pc.string_is_ascii(ids)) & wanted).nonzero()[0]
    return rows, Ids(pc.utf8_normalize(take(ids, rows), "NFD"))


@dataclass(frozen=True)
class Diagnosis(Collector[Symptoms, None]):
    judgments: Judgments

    def from_block(self, joined: JoinedBlock, reading: Reading) -> Symptoms:
        report_other_accents(joined.block, joined.judgment, self.judgments, reading)
        return of_block(joined.block, joined.query, reading)

    def from_run(self, job: Job, run: RankedRun, parts: list[Symptoms], reading: Reading) -> None:
        report(parts, run.length, len(next(iter(run.rankings.values())).scores[0]) > 0, self.judgments, reading)


def report_on_qrels(judgments: Judgments, collection: IdSet | None, reading: Reading) -> None:
    report_nothing_relevant(judgments, reading)
    if collection is not None:
        report_unknown_judgments(judgments, collection, reading)


def report_unknown_judgments(judgments: Judgments, collection: IdSet, reading: Reading) -> None:
    """Only a warning, since qrels often outlive some of a collection's documents."""
    unknown = (collection.find(Ids(judgments.doc_ids)) < 0).nonzero()[0]
    if len(unknown):
        examples = some(take(judgments.doc_ids, unknown[:3]), len(unknown))
        message = f"{counted(len(unknown), 'judgment')} of documents that are not among --doc-ids: {examples}."
        reading.report("warning", "unknown-judged-document", message, count=len(unknown))


def report_nothing_relevant(judgments: Judgments, reading: Reading) -> None:
    if not judgments.num_relevant(reading.options["rel"]).any():
        message = f"no document is relevant: the highest grade is {judgments.grade.max():g}."
        reading.report("warning", "nothing-relevant", message + " Check -l." * (reading.options["rel"] is not None))


def report(blocks: list[Symptoms], length: Ints, is_any_judged: bool, judgments: Judgments, reading: Reading) -> None:
    """What shows only once the whole run has been seen."""
    if 2 * sum(block.rising for block in blocks) > sum(block.varied for block in blocks):
        message = (
            "scores rise with rank in most queries: rank and score look swapped, or the scores are distances. "
            "The highest score is ranked first."
        )
        reading.report("warning", "swapped", message)
    _report_queries(blocks, length, judgments, reading)
    if length.any() and not is_any_judged:
        ours = pa.concat_arrays([block.doc_ids for block in blocks[:50]])
        message = (
            f"no document in common with the qrels, so every score is 0. The run has {some(ours[:3])}; "
            f"the qrels have {some(judgments.doc_ids[:3])}.{likely_cause(ours, judgments.doc_ids)}"
        )
        reading.report("warning", "no-common-document", message)


def _report_queries(blocks: list[Symptoms], length: Ints, judgments: Judgments, reading: Reading) -> None:
    missing, unjudged = (length == 0).nonzero()[0], sum(block.unjudged for block in blocks)
    if not len(missing) and not unjudged:
        return
    ours = pa.concat_arrays([block.unjudged_ids for block in blocks])[:SAMPLE]
    theirs = take(judgments.query_ids.array, missing)
    cause = likely_cause(ours, theirs)
    if len(missing) == len(length) and unjudged:
        samples = f"The run has {some(ours, unjudged)}; the qrels have {some(theirs)}."
        raise reading.fatal("no-common-query", f"no query in common with the qrels. {samples}{cause}")
    if unjudged and reading.options["queries"] is None:
        message = f"no judgments for {counted(unjudged, 'query')}, left out: {some(ours, unjudged)}."
        reading.report("note", "unjudged-queries", message, query_id=ours[0].as_py(), count=unjudged)
    if reading.options["no_relevant"] == "skip":
        theirs = theirs.filter(judgments.num_relevant(reading.options["rel"])[missing] > 0)
    if len(theirs):
        fate = {"zero": ", scored as 0", "skip": ", left out", "error": ""}[reading.options["missing"]]
        message = f"{counted(len(theirs), 'judged query')} missing{fate}: {some(theirs)}.{cause}"
        where = {"query_id": theirs[0].as_py(), "count": len(theirs)}
        if reading.options["missing"] == "error":
            reading.refuse("missing-queries", f"{message} Allow that with --missing zero or skip.", **where)
        else:
            reading.report("warning", "missing-queries", message, **where)


def likely_cause(ours: pa.Array, theirs: pa.Array) -> str:
    """A sentence on how a sample of ids nearly matches others, if it does."""
    if not len(ours) or not len(theirs):
        return ""
    found, known = ours.to_pylist(), theirs[:COMPARED].to_pylist()
    our_prefix, their_prefix = (re.sub(r"\d+$", "", os.path.commonprefix(ids)) for ids in (found, known))
    extra_prefix = re.sub(rf"{re.escape(their_prefix)}$", "", our_prefix)
    absent_prefix = re.sub(rf"{re.escape(our_prefix)}$", "", their_prefix)
    repairs: dict[str, Callable[[str], str]] = {
        "but for letter case": str.casefold,
        "but for leading zeros": lambda text: text.lstrip("0"),
        'without ".0"': lambda text: text.removesuffix(".0"),
        "without quotation marks or spaces": lambda text: text.strip("\"' \u00a0"),
    }
    for prefix in filter(None, [extra_prefix, absent_prefix, *re.findall(r"^[^\W\d_]+[_:-]", found[0])]):
        repairs[f"without the prefix {quoted(prefix)}"] = lambda text, prefix=prefix: text.removeprefix(prefix)  # type: ignore[misc]
    for cause, repair in repairs.items():
        if not set(map(repair, found)).isdisjoint(map(repair, known)):
            return f" Ids would match {cause}."
    return ""
