"""A program that answers questions with ir-measures. It is the only importer of that library.

It runs apart because ir-measures can crash its process, and it shares no code with the engine.
Calls and answers are pickles on its standard streams.
"""

import codecs
import gc
import io
import math
import os
import pickle
import re
import struct
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import ir_measures
import pytrec_eval

NO_VALUE = math.inf
LARGEST_GRADE = 100_000  # pytrec_eval allocates an array as long as the top grade.
OTHER_SPACE = re.compile(r"[^\S \t\r\n]")
COMMENT = re.compile(rb"^[ \t]*#.*", re.MULTILINE)
LINES_OF_A_QUERY = re.compile(rb"(\S+).*\n?(?:\1[ \t].*\n?)*+")

# These sort a whole list slowly, although they look only at its top.
SLOW_TO_SORT = ("gdeval", "judged", "msmarco")

Question = tuple[str, dict[str, Any]]


class Unable(Exception):
    """Its text says why, in words for the user."""


def _lines(text: bytes, queries: set[str] | None = None) -> io.TextIOWrapper:
    """A file as ir-measures would open it, without comments. With `queries`, it has only their lines."""
    if not text.isascii() or any(control in text for control in b"\x0b\x0c\x1c\x1d\x1e\x1f"):
        text = text.replace(codecs.BOM_UTF8, b"")
        if OTHER_SPACE.search(text.decode()):
            raise Unable("ir-measures would split an id")
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"#" in text:
        text = COMMENT.sub(b"", text)
    if queries is not None:
        text = b"".join(lines[0] for lines in LINES_OF_A_QUERY.finditer(text) if lines[1].decode() in queries)
    return io.TextIOWrapper(io.BytesIO(text), encoding="utf-8")


class Referee:
    """Queries are renamed to their numbers, since gdeval takes no other names."""

    def load_qrels(self, given: bytes | list[Any], query_ids: list[str], is_selection: bool) -> None:
        rows = list(ir_measures.read_trec_qrels(_lines(given)) if isinstance(given, bytes) else given)
        if any(grade % 1 or abs(grade) > LARGEST_GRADE for _, _, grade, _ in rows):
            raise Unable(f"it takes only whole grades, up to {LARGEST_GRADE:,}")
        self.numbers = {query_id: str(number) for number, query_id in enumerate(query_ids)}
        self.unknown_queries = [] if is_selection else sorted({row[0] for row in rows} - self.numbers.keys())
        self.rows: list[Any] = [(self.numbers[row[0]], *row[1:]) for row in rows if row[0] in self.numbers]
        # A query with only negative grades crashes pytrec_eval. No run can retrieve this document.
        judged = {query for query, _, grade, _ in self.rows if grade >= 0}
        self.rows += [(query, "\x01" * 5000, 0, "0") for query in set(self.numbers.values()) - judged]
        self.evaluators: dict[str, Any] = {}

    def unknown(self) -> list[str]:
        return self.unknown_queries

    def load_run(self, given: bytes | list[Any], wanted: list[int]) -> None:
        self.wanted = [str(number) for number in wanted]
        self.run: dict[str, dict[str, float]] = {}  # The run before this one need not wait to be freed.
        kept = set(self.wanted)
        queries = {query_id for query_id, number in self.numbers.items() if number in kept}
        listed: dict[str, dict[str, float]] = defaultdict(dict)
        if isinstance(given, bytes):
            lines = _lines(given, queries if len(queries) < len(self.numbers) else None)
            # This is ir-measures' main provider. Its reader takes less than half the time of ir-measures' own.
            listed = pytrec_eval.parse_run(filter(str.strip, lines))
        else:
            for query_id, doc_id, score in given:
                listed[query_id][doc_id] = score
        self.run = {self.numbers[query_id]: docs for query_id, docs in listed.items() if query_id in queries}

    def values(
        self, provider: str, questions: list[Question], depth: int | None, ties: str, float32: bool
    ) -> list[list[float]]:
        """A value for each question and wanted query. NaN means that ir-measures has none to give."""
        measures = [_measure(*question) for question in questions]
        run = {query: _top(docs, depth, ties, float32) for query, docs in self.run.items()} if depth else self.run
        cutoffs = [parameters.get("cutoff", math.inf) for _, parameters in questions]
        if provider in SLOW_TO_SORT:
            run = {query: _contenders(docs, max(cutoffs)) for query, docs in run.items()}
        # gdeval reads files. In hexadecimal, ids hold no spaces and keep their order.
        writes_files = provider == "gdeval"
        evaluator = self._evaluator(provider, list(dict.fromkeys(measures)), writes_files)
        if writes_files:
            run = {query: {doc.encode().hex(): score for doc, score in docs.items()} for query, docs in run.items()}
        found: dict[int, dict[str, float]] = defaultdict(dict)
        for metric in _one_by_one(evaluator, run) if provider == "accuracy" else evaluator.iter_calc(run):
            found[id(metric.measure)][metric.query_id] = metric.value
        values = {measure: found[id(measure)] for measure in evaluator.measures}
        return [[values[measure].get(query, NO_VALUE) for query in self.wanted] for measure in measures]

    def _evaluator(self, name: str, measures: list[Any], in_hex: bool) -> Any:
        provider, key = ir_measures.providers.registry[name], f"{name} {measures}"
        if not provider.is_available():
            raise Unable(f"it needs {'perl' if name == 'gdeval' else name}, which is not installed")
        if not all(map(provider.supports, measures)):
            raise Unable("it does not take these parameters")
        if key not in self.evaluators:
            distinct = {
                (query, doc.encode().hex() if in_hex else doc, group if name == "pyndeval" else "0"): int(grade)
                for query, doc, grade, group in self.rows
            }
            qrels = [ir_measures.Qrel(query, doc, grade, group) for (query, doc, group), grade in distinct.items()]
            self.evaluators[key] = provider.evaluator(measures, _for_gdeval(qrels) if name == "gdeval" else qrels)
        return self.evaluators[key]


def _measure(name: str, parameters: dict[str, Any]) -> Any:
    measure = getattr(ir_measures, name)
    for key, value in parameters.items():
        kind = getattr(measure.SUPPORTED_PARAMS.get(key), "dtype", None)
        measure = measure(**{key: kind(value) if kind in (int, float) and kind(value) == value else value})
    try:
        measure.validate_params()
    except AssertionError:
        raise Unable("it does not take these parameters") from None
    return measure


def _top(docs: dict[str, float], depth: int, ties: str, float32: bool) -> dict[str, float]:
    """ir-measures has no depth, so the run is cut in the order that the provider will use."""

    def score(doc: str) -> float:
        return struct.unpack("f", struct.pack("f", docs[doc]))[0] if float32 else docs[doc]

    by_id = list(docs) if ties == "file" else sorted(docs, reverse=ties == "descending")
    return {doc: docs[doc] for doc in sorted(by_id, key=score, reverse=True)[:depth]}


def _contenders(docs: dict[str, float], cutoff: int) -> dict[str, float]:
    """The documents that fewer than `cutoff` others outscore. Ordering them, ties and all, is left to the provider."""
    if len(docs) <= cutoff:
        return docs
    lowest = sorted(docs.values())[-cutoff]
    return {doc: score for doc, score in docs.items() if score >= lowest}


def _for_gdeval(qrels: list[Any]) -> list[Any]:
    """It reads and sorts the qrels anew for each run, and drops grades below 1. One of those keeps a query known."""
    one_of_each = {qrel.query_id: qrel for qrel in qrels if qrel.relevance <= 0}
    kept = [*one_of_each.values(), *(qrel for qrel in qrels if qrel.relevance > 0)]
    return sorted(kept, key=lambda qrel: (int(qrel.query_id), -qrel.relevance))


def _one_by_one(evaluator: Any, run: dict[str, Any]) -> Iterable[Any]:
    """Accuracy divides by zero for some queries, which must not cost the others their check."""
    for query, docs in run.items():
        try:
            yield from evaluator.iter_calc({query: docs})
        except ZeroDivisionError:
            yield from (ir_measures.Metric(query, measure, math.nan) for measure in evaluator.measures)


def serve() -> None:
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a provider prints must stay out of the answers.
    gc.set_threshold(1_000_000)  # A run is millions of objects, and none is in a cycle.
    referee = Referee()
    calls = open(0, "rb")  # noqa: SIM115
    while calls.peek(1):
        method, arguments = pickle.load(calls)
        answer: tuple[Any, str | None]
        try:
            answer = getattr(referee, method)(*arguments), None
        except Unable as reason:
            answer = None, str(reason)
        except Exception:
            answer = None, "it fails on this input"
        pickle.dump(answer, answers)
        answers.flush()


if __name__ == "__main__":
    serve()
