"""Reads the qrels and the side inputs once, and makes the job that scores runs against them."""

import hashlib
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import Ids, IdSet, bytes_of, offsets_of, take
from rankeval.arrays.segments import Mask
from rankeval.errors import InputError
from rankeval.evaluation.job import Job
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.symptoms import Diagnosis, report_on_qrels
from rankeval.measures.column import column_for
from rankeval.measures.names import Request
from rankeval.options.scoring import ScoringOptions
from rankeval.parallel.threads import Threads
from rankeval.ranking.join import empty_ranking
from rankeval.ranking.judgments import Judgments, Lines, read_judgments
from rankeval.ranking.steps import KnownDocuments, Step, without_duplicates, without_self_hits
from rankeval.readers.reading import Reading
from rankeval.readers.side_tables import read_ids
from rankeval.readers.sources import paths_among


class SideInputs:
    """The lists that options name, and the `steps` that the options call for.

    In `options` each list is replaced by its digest, which is what provenance holds and a job carries.
    """

    def __init__(self, given: ScoringOptions) -> None:
        self.paths = paths_among(given["queries"], given["doc_ids"])
        self.options = given.copy()
        self.queries = self._ids("queries")
        doc_ids = self._ids("doc_ids")
        self.collection = None if doc_ids is None else IdSet(Ids(doc_ids))

        self.steps: list[Step] = [without_duplicates]
        if given["drop_self_hits"]:
            self.steps.append(without_self_hits)
        if self.collection is not None:
            self.steps.append(KnownDocuments(self.collection))

    def judgments(self, qrels: Reading) -> Lines:
        with Threads(self.options["workers"]) as threads:
            return read_judgments(qrels, threads)

    def is_chosen(self, query_ids: pa.Array) -> Mask:
        if self.queries is None:
            return np.ones(len(query_ids), bool)
        return self._chosen.find(Ids(query_ids)) >= 0

    @cached_property
    def _chosen(self) -> IdSet:
        return IdSet(Ids(self.queries))

    def _ids(self, name: str) -> pa.Array | None:
        options: Any = self.options
        if options[name] is None:
            return None
        ids = read_ids(options[name], name, self.options)
        options[name] = _digest(ids)
        return ids


def _digest(ids: pa.Array) -> str:
    ordered = take(ids, Ids(ids).order())
    digest = hashlib.sha256(np.diff(offsets_of(ordered)).astype("<u2").tobytes())
    digest.update(bytes_of(ordered))
    return f"ids-sha256:{digest.hexdigest()}"


def prepare_job(qrels: Reading, requests: list[Request], sides: SideInputs, lines: Lines | None = None) -> Job:
    """`lines` stand in for those that `qrels` would give."""
    options = sides.options
    columns = [column_for(request, options) for request in requests]
    qrels.groups = any(column.measure.is_grouped for column in columns)
    one_grade = not qrels.groups or any(column.measure.uses_grades for column in columns)
    judgments = Judgments(lines or sides.judgments(qrels), qrels, one_grade, sides.queries)
    report_on_qrels(judgments, sides.collection, qrels)
    set_aside = (judgments.num_relevant(options["rel"]) == 0) & (options["no_relevant"] == "skip")
    queries = QuerySet(judgments.query_ids.array, set_aside, judgments.fingerprints)
    return Job(judgments, queries, columns, options, sides.steps, (Diagnosis(judgments),), qrels.mode)


def tried_out(job: Job, are_defaults: bool, qrels: Reading) -> Job:
    """Scoring an empty run finds parameters that do not suit the qrels, and prepares the ideal rankings."""
    nothing = empty_ranking(job.judgments)
    columns = []
    for column in job.columns:
        try:
            job.column_values(column, nothing)
            columns.append(column)
        except InputError as error:
            if not are_defaults:
                raise
            qrels.report(
                "note", "left-out", f"{column.label} is left out, since {error.problem.message}", error.problem.line
            )
    return replace(job, columns=columns)
