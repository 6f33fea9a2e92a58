"""Signs that a well-formed run is not what was meant. They are looked for in every evaluation."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, Ids, IdSet, equal, mask_of, take
from rankeval.arrays.sampling import evenly
from rankeval.arrays.segments import Ints, Mask, remembered
from rankeval.errors import counted, quoted, some
from rankeval.evaluation.diagnostics.repairs import (
    UNICODE_REPAIR,
    Side,
    Trial,
    best_of,
    style_of,
    try_repair,
    try_repairs,
)
from rankeval.evaluation.job import Collector, Job
from rankeval.ranking.blocks import Block
from rankeval.ranking.direction import refuse_unless_lenient
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments
from rankeval.readers.reading import Reading

IDS_SAMPLED = 500
ROWS_REPAIRED = 5_000
ROWS_REPAIRED_IF_NONE_MATCHES = 50_000
OR_EXACT = "or score them as they stand with --exact-ids"


@dataclass(frozen=True)
class _Symptoms:
    """What one block shows."""

    unjudged_queries: pa.Array
    first_documents: pa.Array
    has_judged_document: bool
    trials: list[Trial]


@dataclass(frozen=True)
class Diagnosis(Collector[_Symptoms, None]):
    judgments: Judgments
    reads_hits = False

    def from_block(self, joined: JoinedBlock, reading: Reading) -> _Symptoms:
        block = joined.block
        _report_constant_scores(block, reading)
        _report_self_hits(block, reading)
        sample = block.doc_ids.take(_sampled_rows(len(block.score)))
        has_judged = joined.has_judged_document()
        trials = [] if reading.options["exact_ids"] else self._trials(joined, sample, has_judged)
        return _Symptoms(take(block.query_ids.array, (joined.query < 0).nonzero()[0]), sample[:3], has_judged, trials)

    def from_run(self, job: Job, run: RankedRun, parts: list[_Symptoms], reading: Reading) -> None:
        unjudged = pa.concat_arrays([part.unjudged_queries for part in parts] or [pa.array([], TEXT)])
        _report_queries(unjudged, run.length == 0, job, reading)
        _report_idle_exclusions(reading)
        has_judged = any(part.has_judged_document for part in parts)
        if trial := best_of([trial for part in parts for trial in part.trials], has_judged):
            remedy = (
                f"If they are chunks, use --doc-separator '{trial.separator}'" if trial.separator else "Make them agree"
            )
            start = "document ids" if has_judged else "no document in common with the qrels. Ids"
            refuse_unless_lenient(reading, "near-ids", f"{start} {trial}. {remedy}, {OR_EXACT}.")
        elif run.length.any() and not has_judged and len(self.judgments.grade):
            ours = next(part.first_documents for part in parts if len(part.first_documents))
            message = (
                f"no document in common with the qrels, so every score is 0. The run has {some(ours)}; "
                f"the qrels have {some(self.judgments.doc_ids[:3])}."
            )
            reading.report("warning", "no-common-document", message)

    def _trials(self, joined: JoinedBlock, sample: pa.Array, has_judged: bool) -> list[Trial]:
        """Repairs cost more than scoring, so they are tried on some queries, and only if something hints at one."""
        if not len(sample) or not len(self.judgments.grade):
            return []
        trials = []
        judged_queries = (joined.query >= 0).nonzero()[0]
        if not has_judged or style_of(sample) != _style_of_judged(self.judgments):
            rows = ROWS_REPAIRED if has_judged else ROWS_REPAIRED_IF_NONE_MATCHES
            queries = evenly(judged_queries, max(1, rows * len(joined.query) // len(joined.found)))
            is_in_run = np.isin(joined.block.rows.owner, queries, kind="table")
            is_in_qrels = np.isin(self.judgments.query, joined.query[queries], kind="table")
            trials = try_repairs(*self._sides(joined, is_in_run.nonzero()[0], is_in_qrels.nonzero()[0]), True)
        # Accents are rare, and two forms of one never match by chance, so every such id is tried.
        if len(accented := _accented_judgments(self.judgments)):
            is_accented = _is_accented(joined.block.doc_ids.array) & (joined.query >= 0)[joined.block.rows.owner]
            in_qrels = accented[np.isin(self.judgments.query[accented], joined.query, kind="table")]
            trials += filter(
                None, [try_repair(UNICODE_REPAIR, *self._sides(joined, is_accented.nonzero()[0], in_qrels))]
            )
        return trials

    def _sides(self, joined: JoinedBlock, in_run: Ints, in_qrels: Ints) -> tuple[Side, Side]:
        block = joined.block
        judgment = joined.judgment[in_run]
        run = Side(block.doc_ids.take(in_run), joined.query[block.rows.owner[in_run]], (judgment < 0).nonzero()[0])
        not_retrieved = (~np.isin(in_qrels, judgment)).nonzero()[0]
        return run, Side(take(self.judgments.doc_ids, in_qrels), self.judgments.query[in_qrels], not_retrieved)


def _sampled_rows(rows: int) -> Ints:
    return np.arange(0, rows, math.ceil(rows / IDS_SAMPLED) or 1)


@remembered
def _style_of_judged(judgments: Judgments) -> object:
    return style_of(take(judgments.doc_ids, _sampled_rows(len(judgments.grade))))


@remembered
def _accented_judgments(judgments: Judgments) -> Ints:
    return _is_accented(judgments.doc_ids).nonzero()[0]


def _is_accented(ids: pa.Array) -> Mask:
    return ~mask_of(pc.string_is_ascii(ids))


def _report_constant_scores(block: Block, reading: Reading) -> None:
    several = (block.rows.count() > 1).nonzero()[0]
    first = block.rows.starts()[several]
    ends_equal = block.score[first] == block.score[first + block.rows.count()[several] - 1]
    if not ends_equal.any():
        return
    varies = block.rows.sum(block.score != block.score[block.rows.starts()[block.rows.owner]])
    constant = first[varies[several] == 0]
    if len(constant):
        row = block.first_in_file(constant)
        decider = "doc ids decide" if reading.options["ties"] == "doc-id" else "--ties decides"
        values = "ranks" if reading.options["order"] == "rank" or not reading.has_scores else "scores"
        message = f"all {values} of query {quoted(block.query_of(row))} are equal, so {decider} the order."
        where = {"query_id": block.query_of(row), "count": len(constant)}
        reading.report("warning", "constant-scores", message, block.line[row], **where)


def _report_idle_exclusions(reading: Reading) -> None:
    options = reading.options
    has_chunks = options["doc_separator"] or options["doc_map"]
    if options["exclude"] and has_chunks and not any(problem.code == "excluded" for problem in reading.reported):
        reading.report("warning", "nothing-excluded", "--exclude removes nothing. It must name documents, not chunks.")


def _report_self_hits(block: Block, reading: Reading) -> None:
    """A query that is in the collection finds itself first."""
    answered = block.rows.count().nonzero()[0]
    first = block.rows.starts()[answered]
    rows = first[equal(take(block.query_ids.array, answered), block.doc_ids.take(first))]
    if len(rows):
        row = block.first_in_file(rows)
        message = f"query {quoted(block.query_of(row))} retrieves its own id. BEIR's figures need --drop-self-hits."
        reading.report("note", "self-hits", message, block.line[row], query_id=block.query_of(row), count=len(rows))


def _report_queries(unjudged: pa.Array, is_missing: Mask, job: Job, reading: Reading) -> None:
    if not is_missing.any() and not len(unjudged):
        return
    options = reading.options
    trial = None if options["exact_ids"] else _repair_of_queries(unjudged, job.queries.ids, is_missing)
    if is_missing.all() and len(unjudged):
        samples = f"Ids {trial}." if trial else f"The run has {some(unjudged)}; the qrels have {some(job.queries.ids)}."
        raise reading.fatal("no-common-query", f"no query in common with the qrels. {samples}")
    if trial:
        refuse_unless_lenient(reading, "near-query-ids", f"query ids {trial}. Make them agree, {OR_EXACT}.")
    if len(unjudged) and options["queries"] is None:
        message = f"no judgments for {counted(len(unjudged), 'query')}, left out: {some(unjudged)}."
        reading.report("note", "unjudged-queries", message, query_id=unjudged[0].as_py(), count=len(unjudged))
    missing = job.queries.ids.filter(is_missing & ~job.queries.set_aside)
    if len(missing):
        fate = {"zero": ", scored as 0", "skip": ", left out", "error": ""}[options["missing"]]
        message = f"{counted(len(missing), 'judged query')} missing{fate}: {some(missing)}."
        where = {"query_id": missing[0].as_py(), "count": len(missing)}
        if options["missing"] == "error":
            reading.refuse("missing-queries", f"{message} Allow that with --missing zero or skip.", **where)
        else:
            reading.report("warning", "missing-queries", message, **where)


def _repair_of_queries(unjudged: pa.Array, judged: pa.Array, is_missing: Mask) -> Trial | None:
    run = Side(unjudged, np.zeros(len(unjudged), np.int64), np.arange(len(unjudged)))
    qrels = Side(judged, np.zeros(len(judged), np.int64), is_missing.nonzero()[0])
    return best_of(try_repairs(run, qrels, False), not is_missing.all())


def report_on_qrels(judgments: Judgments, collection: IdSet | None, reading: Reading) -> None:
    rel = reading.options["rel"]
    if len(judgments.grade) and not judgments.num_relevant(rel).any():
        message = f"no document is relevant: the highest grade is {judgments.grade.max():g}."
        reading.report("warning", "nothing-relevant", message + " Check -l." * (rel is not None))
    if stray := judgments.scale.stray:
        reading.report("warning", stray.code, stray.message, stray.line)
    # Only a warning, since qrels often outlive some of a collection's documents.
    if collection is not None and len(unknown := (collection.find(Ids(judgments.doc_ids)) < 0).nonzero()[0]):
        examples = some(take(judgments.doc_ids, unknown[:3]), len(unknown))
        message = f"{counted(len(unknown), 'judgment')} of documents that are not among --doc-ids: {examples}."
        reading.report("warning", "unknown-judged-document", message, count=len(unknown))
