"""The lists and tables that options name, and the steps that the options call for."""

import hashlib
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import Ids, IdSet, bytes_of, equal, offsets_of, take
from rankeval.arrays.segments import Mask
from rankeval.errors import UsageError, quoted
from rankeval.io.sources import paths_among
from rankeval.measures.column import order_for
from rankeval.options.scoring import ScoringOptions
from rankeval.parallel.threads import Threads
from rankeval.ranking import chunks
from rankeval.ranking.direction import in_stated_order
from rankeval.ranking.judgments import Lines, read_judgments
from rankeval.ranking.steps import KnownDocuments, Step, without_duplicates, without_self_hits
from rankeval.readers import side_tables
from rankeval.readers.reading import Reading


class SideInputs:
    """Each is read once. In `options` it is replaced by its digest, which provenance holds and a job carries."""

    def __init__(self, given: ScoringOptions, judged: Lines | None = None) -> None:
        """The `judged` ids tell whether a line of a list is one id with spaces, or an id and some text."""
        self.paths = paths_among(given["queries"], given["doc_ids"], given["doc_map"], given["exclude"])
        self.options = given.copy()
        self.queries = self._ids("queries", judged["query_id"] if judged else None)
        doc_ids = self._ids("doc_ids", judged["doc_id"] if judged else None)
        self.collection = None if doc_ids is None else IdSet(Ids(doc_ids))
        self._exclusions = None
        if given["exclude"] is not None:
            from rankeval.ranking.exclusions import Exclusions

            self._exclusions = Exclusions(*side_tables.read_pairs(given["exclude"], given))
            self.options["exclude"] = self._exclusions.digest
        elif given["exclude_columns"] is not None:
            raise UsageError("--exclude-columns names the fields of --exclude. Give that too.")
        self.steps = self._steps()

    def judgments(self, qrels: Reading) -> Lines:
        return self.without_excluded(judgments_in(qrels), qrels)

    def without_excluded(self, lines: Lines, qrels: Reading) -> Lines:
        return self._exclusions.judgments_without(lines, qrels) if self._exclusions else lines

    def is_chosen(self, query_ids: pa.Array) -> Mask:
        if self.queries is None:
            return np.ones(len(query_ids), bool)
        return self._chosen.find(Ids(query_ids)) >= 0

    @cached_property
    def _chosen(self) -> IdSet:
        return IdSet(Ids(self.queries))

    def _steps(self) -> list[Step]:
        options = self.options
        to_documents = self._chunks_to_documents()
        depth = options["chunk_depth"]
        # A list may name each chunk by its document.
        are_repeats_chunks = bool(depth) and not to_documents and options["duplicates"] == "best"
        if depth and not (to_documents or are_repeats_chunks):
            needs = "--doc-separator, --doc-map or --duplicates best"
            raise UsageError(f"--chunk-depth needs {needs}. To cut a list of documents, use -M.")
        if depth and options["ties"] in ("best", "worst"):
            raise UsageError("--chunk-depth cuts before any grade is known, so it cannot go with --ties best or worst.")
        steps: list[Step | None] = [
            in_stated_order,
            None if are_repeats_chunks else without_duplicates,
            to_documents,
            without_self_hits if options["drop_self_hits"] else None,
            self._exclusions,
            None if self.collection is None else KnownDocuments(self.collection),
            chunks.FirstChunks(depth, order_for(options)) if depth else None,
            chunks.best_chunks if to_documents or are_repeats_chunks else None,
        ]
        return [step for step in steps if step is not None]

    def _chunks_to_documents(self) -> Step | None:
        separator = self.options["doc_separator"]
        if self.options["doc_map"] is None:
            return chunks.CutAtSeparator(separator) if separator else None
        if separator:
            raise UsageError("--doc-separator and --doc-map each say which document a chunk is in. Give one of them.")
        table = side_tables.read_table(self.options["doc_map"], "doc_map", "chunk_id", self.options)
        doc_ids = table.column("doc_id")
        if (is_blank := equal(doc_ids, "")).any():
            raise table.reading.fatal("no-id", f"the chunk {quoted(table.keys[is_blank.argmax()])} has no document.")
        self.options["doc_map"] = _digest(table.keys, doc_ids)
        return chunks.LookUpDocuments(IdSet(Ids(table.keys)), doc_ids)

    def _ids(self, name: str, known: pa.Array | None) -> pa.Array | None:
        options: Any = self.options
        if options[name] is None:
            return None
        ids = side_tables.read_ids(options[name], name, self.options, known)
        options[name] = _digest(ids)
        return ids


def judgments_in(qrels: Reading) -> Lines:
    with Threads(qrels.options["workers"]) as threads:
        return read_judgments(qrels, threads)


def _digest(ids: pa.Array, *beside: pa.Array) -> str:
    """It does not depend on the order of the rows."""
    order = Ids(ids).order()
    digest = hashlib.sha256()
    for column in (ids, *beside):
        ordered = take(column, order)
        digest.update(np.diff(offsets_of(ordered)).astype("<u2").tobytes())
        digest.update(bytes_of(ordered))
    return f"ids-sha256:{digest.hexdigest()}"
