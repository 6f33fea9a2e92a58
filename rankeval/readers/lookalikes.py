"""Inputs that are given as a run or qrels, but whose first bytes or whose values show them to be something else."""

import json
import re
import threading
from collections import Counter

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import decoded, encode
from rankeval.arrays.segments import Floats
from rankeval.errors import NOT_A_RUN, Problem
from rankeval.io.sources import START_SIZE
from rankeval.readers.identify import OTHER_ARCHIVES, OTHER_TABLES
from rankeval.readers.names import LIKE_QRELS, UNKNOWN, are_measures, is_report, plain
from rankeval.readers.reading import Frame, LazyFrame, Reading

ENOUGH_ROWS = 12
HIGHEST_USUAL_GRADE = 4
MAX_FRACTIONAL_GRADES = 10
NAMED_AS_QRELS = re.compile(r"(?!.*run)(.*[\W_])?(qrels?|judge?ments)([\W_].*)?", re.IGNORECASE)
IF_A_RUN = "If it is a run after all, give it by its own path, with --order score."
BEIR_COLUMNS = {"query_id": "query-id", "doc_id": "corpus-id", "score": "score"}
RUN_SUFFIX = re.compile(r"\.(run|trec|res|txt|csv|tsv|jsonl?|parquet)(\.\w{2,3})?$", re.IGNORECASE)
RUN_LINE = re.compile(r"^\S+[ \t]+(Q0[ \t]+\S+[ \t]+\S*\d|\S+[ \t]+\S+[ \t]+\d+[ \t]+-?\d*\.\d\S*[ \t]+\S+\s*$)", re.M)


def is_stray(problem: Problem, reading: Reading) -> bool:
    """Whether a file that cannot be read is plainly no run, so that in a directory it may be skipped."""
    start = reading.head[:START_SIZE]
    if problem.code == LIKE_QRELS:  # Grades take few values, so many different fractions are a system's scores.
        return len(set(re.findall(rb"(?<![\w.])\d+\.\d*[1-9](?![\w.])", start))) <= MAX_FRACTIONAL_GRADES
    return problem.code == UNKNOWN and not may_be_a_run(reading.source.label, start)


def may_be_a_run(label: str, start: bytes) -> bool:
    """For a file that cannot be read as one. If so, it is an error, since skipping it could lose a submission."""
    text = text_of(start.lstrip(b"\0") if start.startswith(bytes(4)) else start)
    if start.startswith(OTHER_ARCHIVES) or RUN_LINE.search(text):
        return True
    if start.startswith(OTHER_TABLES) or "\0" in text:
        return start.startswith(OTHER_TABLES[:2]) or bool(RUN_SUFFIX.search(label))
    if re.match(r"\s*<(!doctype|html|\?xml)", text, re.IGNORECASE):  # A download that gave an error page.
        return bool(RUN_SUFFIX.search(label))
    return not text.lstrip().startswith(("{", "[")) and _lists_documents(text.splitlines()[:100])


def text_of(start: bytes) -> str:
    return start.decode(json.detect_encoding(start), errors="replace")


def _lists_documents(lines: list[str]) -> bool:
    """Whether it is a table in which an early column repeats, like queries, and a later one varies, like documents."""
    rows = [re.split(r"\s*[\t,;|]\s*|\s+", line.strip(" \t|")) for line in lines if line.strip()]
    if any(is_report(row) for row in rows[:4]) or not rows:
        return False
    width = Counter(map(len, rows)).most_common(1)[0][0]
    regular = [row for row in rows if len(row) == width]
    columns = list(zip(*regular))
    if len(regular) < max(3, 0.8 * len(rows)) or any(map(are_measures, columns[:2])):
        return False
    repeats = [4 * sum(map(str.__eq__, column, column[1:], strict=False)) >= len(column) for column in columns]
    varies = [2 * len(set(column)) > len(column) and "." not in "".join(column[1:3]) for column in columns]
    return any(repeats[place] and any(varies[place + 1 : place + 3]) for place in range(min(2, width)))


def resemblance_for(reading: Reading) -> _Resemblance | None:
    """None where the format or the user has left no doubt."""
    if reading.is_plain_trec or reading.mode == "lenient":
        return None
    if reading.kind == "qrels":
        name = reading.column_names.get("relevance")
        is_open = reading.format == "auto" if name is None else plain(name).endswith("score")
        return _LikeARun(reading) if is_open and "relevance" not in reading.stated else None
    if reading.kind != "run" or reading.source.open is None or "rank" in reading.column_names:
        return None
    # In a directory, the word that scores are scores is about its runs, and not about what lies among them.
    is_vouched_for = _are_said_to_be_scores(reading) and not reading.source.discovered
    is_stated = reading.column_names and reading.stated.keys() & {"doc_id", "score"}
    return None if is_vouched_for or is_stated else _LikeQrels(reading)


def _are_said_to_be_scores(reading: Reading) -> bool:
    return reading.options["order"] == "score" or reading.format == "scores"


class _Resemblance:
    """Counts what every block shows, so that the order of the rows does not matter."""

    def __init__(self, reading: Reading) -> None:
        self.reading = reading
        self.counts: Counter[str] = Counter()
        self.values: set[object] = set()  # Some of the different ones, enough to tell a few from many.
        self._lock = threading.Lock()

    def watched(self, parse: LazyFrame) -> Frame:
        frame = parse()
        if len(frame["line"]):
            counts = self.count(frame)
            with self._lock:
                self.counts.update(counts, rows=len(frame["line"]))
        return frame

    def count(self, frame: Frame) -> dict[str, int]:
        raise NotImplementedError

    def judge(self) -> None:
        raise NotImplementedError


def _distinct_in_queries(queries: pa.Array, values: Floats) -> dict[str, int]:
    """How many queries there are, and how many rows have a value that no earlier row of their query has."""
    query_ids, owners, _ = encode(queries)
    order = np.lexsort((values, owners))
    changes = (np.diff(owners[order]) != 0) | (np.diff(values[order]) != 0)
    return {"queries": len(query_ids), "distinct": 1 + int(changes.sum())}


def _are_usual_grades(values: Floats) -> bool:
    return bool(np.abs(values).max() <= HIGHEST_USUAL_GRADE and not np.any(values % 1))


class _LikeQrels(_Resemblance):
    """A run whose documents are measures, or whose scores are grades."""

    def count(self, frame: Frame) -> dict[str, int]:
        rows = len(frame["line"])
        counts = {"measures": rows * are_measures(frame["doc_id"][:ENOUGH_ROWS].to_pylist()), "ranks": "rank" in frame}
        if _are_usual_grades(frame["score"][:ENOUGH_ROWS]) and _are_usual_grades(frame["score"]):
            self.values.update(decoded(frame["doc_id"]).unique()[:ENOUGH_ROWS].to_pylist())
            counts |= {"grades": rows, "ones": int((frame["score"] == 1).sum())}
            counts |= _distinct_in_queries(frame["query_id"], frame["score"])
        return counts

    def judge(self) -> None:
        reading, counts = self.reading, self.counts
        rows = counts["rows"]
        if not rows or counts["ranks"]:
            return
        if counts["measures"] == rows:
            raise reading.fatal(NOT_A_RUN, f"this looks like an evaluator's output, not a run. {IF_A_RUN}")
        could_be_grades = counts["grades"] == rows
        could_be_relevant_lists = not reading.has_scores and reading.unit == "entry"
        has_many_ties = counts["ones"] == rows or counts["distinct"] < 0.75 * rows
        are_tied_grades = could_be_grades and reading.has_scores and has_many_ties and not reading.is_listed
        is_named_so = NAMED_AS_QRELS.fullmatch(re.split(r"[/\\]", reading.source.label)[-1])
        is_beir = are_tied_grades and reading.column_names == BEIR_COLUMNS
        if is_beir or (is_named_so and (could_be_grades or could_be_relevant_lists)):
            raise reading.fatal(NOT_A_RUN, f"these look like qrels, which go before the runs. {IF_A_RUN}")
        is_relevance = plain(reading.column_names.get("score")) == "relevancescore"
        if (
            are_tied_grades
            and not _are_said_to_be_scores(reading)
            and (is_relevance or len(self.values) >= ENOUGH_ROWS)
        ):
            message = "it has no ranks, and its scores are a few small whole numbers, as the grades of qrels are."
            raise reading.fatal("grades-as-scores", f"{message} {IF_A_RUN}")


class _LikeARun(_Resemblance):
    """Grades repeat within a query, and a run's scores or ranks do not."""

    def count(self, frame: Frame) -> dict[str, int]:
        grades = frame["relevance"]
        if _are_usual_grades(grades):
            return {}
        self.values.update(np.unique(grades)[:ENOUGH_ROWS].tolist())
        has_fractions = np.any(grades % np.where(grades <= HIGHEST_USUAL_GRADE, 0.5, 1))
        return {"fractions": int(has_fractions)} | _distinct_in_queries(frame["query_id"], grades)

    def judge(self) -> None:
        reading, counts = self.reading, self.counts
        name = reading.column_names.get("relevance")
        if len(self.values) < (2 if name else ENOUGH_ROWS):
            return
        are_long_lists = counts["rows"] >= 10 * counts["queries"] and reading.source.open is not None
        if (counts["fractions"] or are_long_lists) and counts["distinct"] > 0.9 * counts["rows"]:
            format = "json" if reading.unit == "entry" else "beir"
            option = reading.option(relevance=name) if name else f"--qrels-format {format}"
            message = (
                "nearly every document of a query has a grade of its own, so these look like a run's scores or ranks. "
                f"The qrels go before the runs. If they are grades after all, say so with {option}."
            )
            raise reading.fatal("score-as-grade", message)
