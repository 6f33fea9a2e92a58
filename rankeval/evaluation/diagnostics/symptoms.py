"""Signs that a well-formed run is not what was meant. They are looked for in every evaluation."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, Ids, IdSet, equal, mask_of, take
from rankeval.arrays.segments import Ints, Keys, Mask, remembered
from rankeval.errors import counted, quoted, some
from rankeval.evaluation.diagnostics import near_ids
from rankeval.evaluation.diagnostics.near_ids import OR_EXACT, NearMatch, Side, near_match
from rankeval.evaluation.job import Collector, Job
from rankeval.ranking.blocks import Block
from rankeval.ranking.direction import refuse_unless_lenient
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments
from rankeval.ranking.sampling import TopSample
from rankeval.readers.reading import Reading

ROWS_SAMPLED = 10_000
STYLES_OF_RUN = 500
STYLES_OF_QRELS = 4_000


@dataclass(frozen=True)
class _Symptoms:
    """What one block shows."""

    unjudged_queries: pa.Array | None
    has_judged_document: bool
    sample: TopSample
    other_accents: NearMatch | None


@dataclass(frozen=True)
class Diagnosis(Collector[_Symptoms, None]):
    """`guessed` has an option for each field that could hold the qrels' ids, if one was taken unasked.

    `field` is the one that was read, if the qrels name theirs.
    """

    judgments: Judgments
    guessed: str = ""
    field: str = ""
    reads_hits = False

    @classmethod
    def of(cls, judgments: Judgments, qrels: Reading) -> Diagnosis:
        return cls(judgments, qrels.guessed, qrels.column_names.get("doc_id", ""))

    @property
    def _queries_sampled(self) -> int:
        return near_ids.queries_to_sample(self.judgments.size, len(self.judgments.grade))

    def from_block(self, joined: JoinedBlock, reading: Reading) -> _Symptoms:
        block = joined.block
        _report_constant_scores(block, reading)
        if not _are_rows_numbered(reading):
            _report_self_hits(block, reading)
        size = self._queries_sampled
        unjudged = (joined.query < 0).nonzero()[0]
        return _Symptoms(
            take(block.query_ids.array, unjudged) if len(unjudged) else None,
            joined.has_judged_document(),
            TopSample.of(block, joined.query >= 0, size, ROWS_SAMPLED // size, reading),
            None if reading.options["exact_ids"] else self._other_accents(joined),
        )

    def from_run(self, job: Job, run: RankedRun, parts: list[_Symptoms], reading: Reading) -> None:
        unjudged = [part.unjudged_queries for part in parts if part.unjudged_queries is not None]
        if unjudged or not run.length.all():
            _report_queries(pa.chunked_array(unjudged, TEXT).combine_chunks(), run.length == 0, job, reading)
        _report_idle_exclusions(reading)
        if not run.length.any() or not len(self.judgments.grade):
            return
        if _are_rows_numbered(reading):
            _require_every_row(run, job, reading)
        self._refuse_gold_lists(run, reading)
        has_judged = any(part.has_judged_document for part in parts)
        sample = TopSample.joined([part.sample for part in parts], self._queries_sampled)
        match = None if reading.options["exact_ids"] else self._near_match(sample, has_judged)
        if match := match or next(filter(None, (part.other_accents for part in parts)), None):
            separator = match.repair.separator if match.repair.of_ours else ""
            remedy = f"If they are chunks, use --doc-separator '{separator}'" if separator else "Make them agree"
            theirs = _name_of(self.judgments)
            start = "document ids" if has_judged else f"no document in common with {theirs}. Ids"
            evidence = match.described("the run has", f"{theirs} have")
            refuse_unless_lenient(reading, "near-ids", f"{start} {evidence}. {remedy}, {OR_EXACT}.")
        elif not has_judged:
            self._report_no_common_document(sample, reading)

    def _refuse_gold_lists(self, run: RankedRun, reading: Reading) -> None:
        """A job that found nothing may still copy each question's record, with its right answers."""
        is_same_field = reading.is_inferred and reading.column_names.get("doc_id") == self.field != ""
        if is_same_field and reading.is_listed and not reading.has_scores and "doc_id" not in reading.stated:
            found = next(iter((run.uncut or run).rankings.values())).top(None).relevant(None).count()
            if ((found == run.length) & (found == self.judgments.num_relevant(None)))[run.length > 0].all():
                message = f"its lists are exactly those of the qrels, under the same name, {quoted(self.field)}."
                option = reading.option(doc_id=self.field)
                refuse_unless_lenient(reading, "gold-lists", f"{message} If they are what was found, say {option}.")

    def _near_match(self, sample: TopSample, has_judged: bool) -> NearMatch | None:
        styles = _sampled_styles(sample.doc_ids, sample.key, STYLES_OF_RUN)
        if has_judged and not near_ids.differ_in_style(styles, _styles_of_judged(self.judgments)):
            return None
        query_keys = self.judgments.query_ids.keys()
        by_key = query_keys.argsort()
        query = by_key[query_keys.searchsorted(sample.query_key, sorter=by_key)]
        judged = np.isin(self.judgments.query, query, kind="table").nonzero()[0]
        return near_match(Side(sample.doc_ids, query), self._side(judged), are_documents=True)

    def _other_accents(self, joined: JoinedBlock) -> NearMatch | None:
        """Accents are rare, so a sample would miss them. Every such id is tried."""
        if not len(judged := _accented_judgments(self.judgments)):
            return None
        query = joined.query[joined.block.rows.owner]
        rows = (_is_accented(joined.block.doc_ids.array) & (query >= 0)).nonzero()[0]
        judged = judged[np.isin(self.judgments.query[judged], joined.query, kind="table")]
        ours = Side(joined.block.doc_ids.take(rows), query[rows])
        return near_match(ours, self._side(judged), are_documents=True, only=near_ids.UNICODE_FORM)

    def _side(self, judged: Ints) -> Side:
        return Side(take(self.judgments.doc_ids, judged), self.judgments.query[judged])

    def _report_no_common_document(self, sample: TopSample, reading: Reading) -> None:
        """If nobody said which field holds the ids, the wrong one was probably taken."""
        theirs = _name_of(self.judgments)
        examples = f"The run has {some(sample.doc_ids[:3])}; {theirs} have {some(self.judgments.doc_ids[:3])}."
        if guessed := ", or ".join(filter(None, [reading.guessed, self.guessed])):
            message = f"no document in common with {theirs}. {examples} Say which field holds the ids:"
            refuse_unless_lenient(reading, "guessed-mapping", f"{message} {guessed}.")
        else:
            message = f"no document in common with {theirs}, so every score is 0. {examples}"
            reading.report("warning", "no-common-document", message)


def _name_of(judgments: Judgments) -> str:
    """A reference run, or a list of topics, may stand in for qrels."""
    if judgments.reference_rank is not None:
        return "the reference's lists"
    return "the qrels" if len(judgments.grade) else "the topics"


def _sampled_styles(ids: pa.Array, keys: Keys, size: int) -> set[int]:
    return near_ids.styles_of(ids if len(ids) <= size else take(ids, keys.argpartition(size)[:size]))


@remembered
def _styles_of_judged(judgments: Judgments) -> set[int]:
    return _sampled_styles(judgments.doc_ids, Ids(judgments.doc_ids).keys(), STYLES_OF_QRELS)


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


def _are_rows_numbered(reading: Reading) -> bool:
    return reading.stated.get("doc_id") == ""


def _require_every_row(run: RankedRun, job: Job, reading: Reading) -> None:
    """A row's number names its document only as long as no row has been left out."""
    judged = np.bincount(job.judgments.query, minlength=len(run.length))
    is_short = (run.length > 0) & (run.length < judged)
    if is_short.any():
        query = is_short.argmax()
        counts = f"{counted(run.length[query], 'row')}, where the qrels have {judged[query]:,}"
        advice = "Rows without ids must be the same in both, and in the same order."
        raise reading.fatal("other-rows", f"query {quoted(job.queries.ids[query])} has {counts}. {advice}")


def _report_idle_exclusions(reading: Reading) -> None:
    options = reading.options
    has_chunks = options["doc_separator"] or options["doc_map"]
    if options["exclude"] and has_chunks and not any(problem.code == "excluded" for problem in reading.reported):
        reading.report("warning", "nothing-excluded", "--exclude removes nothing. It must name documents, not chunks.")


def _report_self_hits(block: Block, reading: Reading) -> None:
    """A query that is in the collection finds itself first."""
    answered = block.rows.count().nonzero()[0]
    first = block.rows.starts()[answered]
    if (block.doc_ids.keys()[first] != block.query_ids.keys()[answered]).all():
        return
    rows = first[equal(take(block.query_ids.array, answered), block.doc_ids.take(first))]
    if len(rows):
        row = block.first_in_file(rows)
        message = f"query {quoted(block.query_of(row))} retrieves its own id. BEIR's figures need --drop-self-hits."
        reading.report("note", "self-hits", message, block.line[row], query_id=block.query_of(row), count=len(rows))


def _report_queries(unjudged: pa.Array, is_missing: Mask, job: Job, reading: Reading) -> None:
    options = reading.options
    theirs = _name_of(job.judgments)
    lacking, noun = ("judgments", "judged query") if job.judgments.reference_rank is None else ("reference", "query")
    match = None if options["exact_ids"] else _near_queries(unjudged, job.queries.ids, is_missing)
    evidence = match and match.described("the run has", f"{theirs} have")
    if is_missing.all() and len(unjudged):
        samples = (
            f"Ids {evidence}." if match else f"The run has {some(unjudged)}; {theirs} have {some(job.queries.ids)}."
        )
        raise reading.fatal("no-common-query", f"no query in common with {theirs}. {samples}")
    if match:
        refuse_unless_lenient(reading, "near-query-ids", f"query ids {evidence}. Make them agree, {OR_EXACT}.")
    if len(unjudged) and options["queries"] is None:
        message = f"no {lacking} for {counted(len(unjudged), 'query')}, left out: {some(unjudged)}."
        reading.report("note", "unjudged-queries", message, query_id=unjudged[0].as_py(), count=len(unjudged))
    missing = job.queries.ids.filter(is_missing & ~job.queries.set_aside)
    if len(missing):
        fate = {"zero": ", scored as 0", "skip": ", left out", "error": ""}[options["missing"]]
        message = f"{counted(len(missing), noun)} missing{fate}: {some(missing)}."
        where = {"query_id": missing[0].as_py(), "count": len(missing)}
        if options["missing"] == "error":
            reading.refuse("missing-queries", f"{message} Allow that with --missing zero or skip.", **where)
        else:
            reading.report("warning", "missing-queries", message, **where)


def _near_queries(unjudged: pa.Array, judged: pa.Array, is_missing: Mask) -> NearMatch | None:
    if not len(unjudged) or not is_missing.any():
        return None
    sides = (pa.concat_arrays([unjudged, judged.filter(~is_missing)]), judged)
    ours, theirs = (Side(ids, np.zeros(len(ids), np.int64)) for ids in sides)
    return near_match(ours, theirs, are_documents=False)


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
