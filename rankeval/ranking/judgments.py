"""The qrels, checked and indexed once for all runs."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from rankeval.arrays.growing import GrowingColumns
from rankeval.arrays.ids import (
    TEXT,
    Ids,
    IdSet,
    Keys,
    encode,
    first_occurrences,
    pair_keys,
    repeated_keys,
    scramble,
    take,
    with_values,
)
from rankeval.arrays.index import GroupedIndex
from rankeval.arrays.segments import Ints, Mask, Segments, in_parts, packed, remembered, unpacked
from rankeval.errors import counted, quoted, some
from rankeval.parallel.threads import Threads
from rankeval.ranking.grades import Grades, Groups, Scale
from rankeval.ranking.hits import is_relevant
from rankeval.readers.blocks import read_blocks
from rankeval.readers.frames import columns_of, note_digest
from rankeval.readers.reading import LazyFrame, Reading

SUBTOPIC_HINT = (
    "Keep one grade. If the second column names subtopics or assessors, use measures made for them, "
    "such as alpha_nDCG@20 or map_avgjg (in read_qrels, subtopics=True)."
)
MANY_LINES = 10_000

Lines = dict[str, Any]


def read_judgments(reading: Reading, threads: Threads) -> Lines:
    """Every line of the qrels as columns, with each document's `key`."""
    growing = GrowingColumns()

    def parse(numbered: tuple[int, LazyFrame]) -> None:
        number, frame = numbered
        columns = columns_of(frame())
        if not len(columns["line"]):
            return growing.add(number, {})
        columns["key"] = Ids(columns["doc_id"]).keys()
        growing.add(number, columns if reading.source.open is None else _thinned(columns, reading))

    with read_blocks(reading) as frames:
        threads.share(parse, enumerate(frames))
    lines = growing.whole()
    if not lines and not reading.empty_queries:
        raise reading.no_rows()
    if not lines:
        return no_judgments()
    note_digest([lines], reading, threads)
    if reading.groups and "iteration" not in lines:
        message = "these measures need a column of subtopics or assessors: the second of four, or one named subtopic."
        raise reading.fatal("no-groups", f"{message} In read_qrels, pass subtopics=True.")
    return lines


def _thinned(lines: Lines, reading: Reading) -> Lines:
    """A small compressed file can repeat a few lines without end, so a block of such lines is not kept whole."""
    rows = len(lines["line"])
    if rows < MANY_LINES or len(repeated_keys(lines["key"])) < rows // 2:
        return lines
    owner = encode(lines["query_id"])[1]
    for name in {"iteration", "subgroup"} & lines.keys():
        owner = owner * rows + encode(lines[name])[1]
    keys = scramble(scramble(owner.view(np.uint64), 1) + lines["key"], 2)
    repeats, earliest = first_occurrences(keys, owner, lines["doc_id"])
    copies = repeats[lines["relevance"][repeats] == lines["relevance"][earliest]]
    if len(copies) < rows // 2:
        return lines
    # One copy stays, to be reported with its line. This adds the others to its count.
    reading.report("note", "repeated", "repeated judgments count once.", count=len(copies) - 1)
    return select(lines, np.delete(np.arange(rows), copies[1:]))


def no_judgments() -> Lines:
    ids = dict.fromkeys(("query_id", "doc_id"), pa.array([], TEXT))
    return ids | {"relevance": np.empty(0), "line": np.empty(0, np.int64), "key": np.empty(0, np.uint64)}


def select(lines: Lines, rows: Ints) -> Lines:
    return {
        name: values[rows] if isinstance(values, np.ndarray) else take(values, rows) for name, values in lines.items()
    }


def _numbered(ids: pa.Array) -> tuple[Ids, Ints]:
    """The distinct ids in byte order, and each row's number among them."""
    distinct, codes, _ = encode(ids)
    order = distinct.order()
    return Ids(take(distinct.array, order)), _inverse(order)[codes]


def _inverse(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def repeated_lines(lines: Lines, owner: Ints, keys: Keys, reading: Reading, advice: str) -> tuple[Ints, Ints]:
    """The lines that judge a document again, and the first line for each. The grades must be equal."""
    repeats, earliest = first_occurrences(keys, owner, lines["doc_id"])
    differs = lines["relevance"][repeats] != lines["relevance"][earliest]
    for wrong, is_conflict in ((differs, True), (~differs, False)):
        if not wrong.any():
            continue
        row, first = repeats[wrong.argmax()], earliest[wrong.argmax()]
        query_id, line = lines["query_id"][row].as_py(), lines["line"][row]
        pair = f"document {quoted(lines['doc_id'][row])} of query {quoted(query_id)}"
        places = f"{reading.units} {lines['line'][first]} and {line}"
        if is_conflict:
            grades = f"{lines['relevance'][first]:g} and {lines['relevance'][row]:g}"
            message = f"two grades for {pair}: {grades}, {places}. {advice}"
            reading.refuse("conflict", message, line, query_id=query_id, count=wrong.sum())
        else:
            message = f"{pair} is judged twice with the same grade, {places}. Repeated judgments count once."
            reading.report("note", "repeated", message, line, query_id=query_id, count=wrong.sum())
    return repeats, earliest


class Judgments(Grades):
    """One row for each query and document. Queries are numbered in the byte order of their ids.

    With `reading.groups`, a document may have a grade in each group, and its own is then the highest.
    `one_grade` still forbids that.
    """

    def __init__(self, lines: Lines, reading: Reading, one_grade: bool = True, queries: pa.Array | None = None) -> None:
        scale = Scale.of(lines["relevance"], lines["line"], reading.problem("error", "", ""))
        if reading.mode == "lenient":
            scale = Scale(scale.top, scale.top)
        unanswered = pa.chunked_array(reading.empty_queries, TEXT).combine_chunks()
        if queries is not None:
            lines, unanswered = _only(lines, unanswered, queries, reading)
        every_query = pa.concat_arrays([lines["query_id"], unanswered]) if len(unanswered) else lines["query_id"]
        query_ids, query = _numbered(every_query)
        query = query[: len(lines["line"])]
        keys = pair_keys(query_ids.keys(), query, lines["key"])
        if one_grade:
            repeats, earliest = repeated_lines(lines, query, keys, reading, SUBTOPIC_HINT)
        else:
            repeats, earliest = first_occurrences(keys, query, lines["doc_id"])

        self._repeats = repeats
        firsts = {"query": query, "grade": lines["relevance"], "key": keys, "doc_id": lines["doc_id"]}
        firsts |= {name: lines[name] for name in ("stratum", "reference_rank") if name in lines}
        self.has_several_grades = bool((lines["relevance"][repeats] != lines["relevance"][earliest]).any())
        if len(repeats):
            firsts["grade"] = lines["relevance"].copy()
            np.maximum.at(firsts["grade"], earliest, lines["relevance"][repeats])
            firsts = select(firsts, np.delete(np.arange(len(keys)), repeats))
        super().__init__(firsts["query"], len(query_ids), firsts["grade"], scale)
        self.reference_rank = firsts.get("reference_rank")
        if "stratum" in firsts:
            self.stratum = np.unique(packed(self.query, encode(firsts["stratum"])[1]), return_inverse=True)[1]
        self.query_ids = IdSet(query_ids)
        self.doc_ids = firsts["doc_id"]
        self._documents = Ids(self.doc_ids)
        self._index = GroupedIndex(firsts["key"], self.query, self.size)
        if reading.groups:
            first_line = np.arange(len(keys))
            first_line[repeats] = earliest
            self.groups = self._groups(lines, query, self.first_lines.searchsorted(first_line), reading)
        self.fingerprints = self._fingerprints(lines, query)

    @property
    def first_lines(self) -> Ints:
        """Where each judgment was among the lines that were read."""
        return np.delete(np.arange(len(self.grade) + len(self._repeats)), self._repeats)

    def _fingerprints(self, lines: Lines, query: Ints) -> np.ndarray:
        """32 bits for each query's judgments, in any order. Saved reports hold them, so keys must never change."""
        keys = lines["key"]
        for salt, name in enumerate(("iteration", "subgroup", "stratum"), 5):
            if name in lines:
                keys = keys + scramble(Ids(lines[name]).keys(), salt)
        total = np.zeros(self.size, np.uint64)
        for rows in in_parts(len(keys)):
            np.add.at(total, query[rows], with_values(keys[rows], lines["relevance"][rows]))
        repeats = np.delete(np.arange(len(keys)), self.groups.row) if self.groups else self._repeats
        np.subtract.at(total, query[repeats], with_values(keys[repeats], lines["relevance"][repeats]))
        return total.astype("<u4")

    def find(self, query: Ints, rows: Segments, doc_ids: Ids, keys: Keys) -> Ints:
        """The row that judges each document, or -1. The documents' queries are `query[rows.owner]`."""
        return self._index.find(keys, query, rows, partial(self._same, query, rows, doc_ids))

    def find_relevant(self, query: Ints, rows: Segments, doc_ids: Ids, keys: Keys) -> Ints:
        """As `find`, among the positive grades only."""
        return self._index_of_relevant().find(keys, query, rows, partial(self._same, query, rows, doc_ids))

    @remembered
    def _index_of_relevant(self) -> GroupedIndex:
        rows = is_relevant(self.grade, None).nonzero()[0]
        query = self.query[rows]
        keys = pair_keys(self.query_ids.keys(), query, self._documents.select(rows).keys())
        return GroupedIndex(keys, query, self.size, rows)

    def _same(self, query: Ints, rows: Segments, doc_ids: Ids, asked: Ints, judged: Ints) -> Mask:
        return (query[rows.owner[asked]] == self.query[judged]) & doc_ids.same(asked, self._documents, judged)

    def _groups(self, lines: Lines, query: Ints, document: Ints, reading: Reading) -> Groups:
        pairs, group = np.unique(packed(query, _numbered(lines["iteration"])[1]), return_inverse=True)
        subgroup = _numbered(lines["subgroup"])[1] if "subgroup" in lines else np.zeros_like(group)
        owner = packed(group, subgroup)
        keys = scramble(owner.view(np.uint64), 1) + lines["key"]
        repeats, _ = repeated_lines(lines, owner, keys, reading, "Keep one grade in each subtopic or group.")
        kept = np.delete(np.arange(len(group)), repeats)
        # ndeval adds up a document's subtopics in the order in which they first appear.
        kept = kept[np.lexsort((encode(lines["iteration"])[1][kept], document[kept]))]
        return Groups(
            Grades(group[kept], len(pairs), lines["relevance"][kept], self.scale),
            Segments(unpacked(pairs)[0], self.size),
            Segments(document[kept], len(self.grade)),
            subgroup[kept],
            kept,
            lines["line"][kept],
            _inverse(Ids(self.doc_ids).order()),
            reading.problem("error", "", ""),
        )


def _only(lines: Lines, unanswered: pa.Array, queries: pa.Array, reading: Reading) -> tuple[Lines, pa.Array]:
    """The lines of the chosen queries, and those of them that have no line."""
    chosen = IdSet(Ids(queries))
    place = chosen.find(Ids(lines["query_id"]))
    place_of_unanswered = chosen.find(Ids(unanswered))
    unjudged = np.setdiff1d(np.arange(len(queries)), np.append(place, place_of_unanswered))
    listed = some(take(queries, unjudged[:3]), len(unjudged))
    if len(unjudged) == len(queries):
        message = f"none of the chosen queries ({listed or 'the list is empty'}) is judged; the qrels have"
        raise reading.fatal("no-common-query", f"{message} {some(lines['query_id'].unique())}.")
    if len(unjudged):
        message = f"no judgments for {counted(len(unjudged), 'chosen query')}, left out: {listed}."
        reading.report("warning", "unjudged-choice", message, count=len(unjudged))
    return select(lines, (place >= 0).nonzero()[0]), unanswered.filter(place_of_unanswered >= 0)
