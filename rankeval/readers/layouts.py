"""Which column is which: by name in a header, or by position in a known layout."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.errors import NOT_A_RUN, quoted, some
from rankeval.options.reading import column_pairs
from rankeval.readers.reading import Kind, Reading

# Names are compared without case, spaces or punctuation. A later tier counts only if no earlier one is there.
Tiers = list[tuple[str, ...]]
QUERY_NAMES: Tiers = [("queryid", "qid", "topic", "topicid"), ("questionid",), ("query",), ("userid",)]
DOC_NAMES: Tiers = [("docid", "docno", "corpusid", "documentid", "pid", "passageid"), ("itemid",), ("doc", "document")]
RUN_NAMES = ("run", "system", "runname", "systemname")
# These may name a run, but also a kind of document, a stage that found it, or the trace of one query.
PERHAPS_RUN_NAMES = ("runid", "runtag", "tag", "model", "method", "retriever", "ranker", "engine", "variant")
NAMES: dict[Kind, dict[str, Tiers]] = {
    "run": {
        "query_id": QUERY_NAMES,
        "doc_id": DOC_NAMES,
        "score": [("score",), ("relevancescore",)],
        "rank": [("rank",)],
        "tag": [("tag", "runid", "runtag")],
        "system": [RUN_NAMES, *((name,) for name in PERHAPS_RUN_NAMES)],
    },
    "qrels": {
        "query_id": QUERY_NAMES,
        "doc_id": DOC_NAMES,
        "relevance": [
            ("relevance", "label", "rel", "grade"),
            ("rating", "relevant", "isrelevant", "judgment", "judgement"),
            ("relevancescore",),
            ("score",),
        ],
        "iteration": [("subtopic", "subtopicid", "group"), ("assessor",), ("iteration", "iter")],
        "subgroup": [("subgroup",)],
    },
}
# The code for a file in no known format. Its first bytes then decide whether it is `NOT_A_RUN`.
UNKNOWN = "unknown-format"
LIKE_QRELS = "like-qrels"  # By its header. It is `NOT_A_RUN` unless its values look like scores.
# Narrow enough that ids such as err_42 or map.7 do not match.
MEASURE = re.compile(
    r"(m?ap|m?rr|n?dcg|err|rbp|bpref|r-?prec|recip_rank|recall|precision|success|judged|hit_rate|hits|accuracy|f1|infap"
    r"|runid|num_(q|ret|rel|rel_ret)|gm_(map|bpref)|set_(p|f|recall|map)|iprec_at_recall_[\d.]+|p(?=[@(_])|r(?=[@(]))"
    r"(\(.*\))?((@|_at_|_cut_)[\d.]+|_(5|10|15|20|30|100|200|500|1000))?",
    re.IGNORECASE,
)
ROLE_OF_OPTION = {"run": "system", "subtopic": "iteration"}


@dataclass(frozen=True)
class Layout:
    """The position of each column that is read, among `width` columns."""

    places: dict[str, int]
    width: int
    description: str
    open_ended: bool = False
    counts_up: bool = False
    is_named: bool = False

    def without_blank_grades(self, table: pa.Table, reading: Reading) -> pa.Table:
        """In a table that people fill in, a blank grade is a document that is not judged yet."""
        if reading.kind == "qrels" and "relevance" not in table.column_names:  # Each listed document is relevant.
            return table.append_column("relevance", pa.array(np.ones(len(table))))
        if not (self.is_named and "relevance" in self.places):
            return table
        grades = table["relevance"]
        is_blank = pc.is_null(grades, nan_is_null=True)
        if "string" in str(grades.type):
            is_blank = pc.or_kleene(is_blank, pc.equal(grades.cast(pa.large_string()), ""))
        blank = np.flatnonzero(is_blank.to_numpy())
        if not len(blank):
            return table
        message = "the grade is blank, so the document is not judged yet."
        reading.report("note", "not-judged-yet", message, table["line"][blank[0]].as_py(), count=len(blank))
        return table.filter(pc.invert(is_blank))


def _layout(description: str, open_ended: bool = False) -> Layout:
    known = {"query": "query_id", "doc": "doc_id", "grade": "relevance", "level": "relevance", "group": "iteration"}
    names = [known.get(word, word) for word in description.split()]
    places = {name: place for place, name in enumerate(names) if name in NAMES["run"] | NAMES["qrels"]}
    return Layout(places, len(names), description, open_ended)


LAYOUTS: dict[Kind, dict[str, Layout]] = {
    "run": {
        "trec": _layout("query Q0 doc rank score tag", open_ended=True),
        "msmarco": _layout("query doc rank"),
        "scores": _layout("query doc score"),
        "colbert": _layout("query doc rank score"),
    },
    "qrels": {
        "trec": _layout("query iteration doc grade"),
        "beir": _layout("query doc grade"),
        "ntcir": _layout("query doc grade"),
        "prels": _layout("query doc grade method probability"),
        "prefs": _layout("query group subgroup doc level"),
    },
}


def plain(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()


def places_named(names: Sequence[str], wanted: str) -> list[int]:
    """Where a name stands: as it is spelled, or else whatever its case and punctuation."""
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [place for place, name in enumerate(names) if plain(name) == plain(wanted) != ""]


def chosen_columns(kind: Kind, options: Mapping[str, Any] | None) -> dict[str, str]:
    """The names that the user has given to columns. An empty name says that there is no such column."""
    given = (options or {}).get(f"{kind}_columns") or {}
    return {ROLE_OF_OPTION.get(role, role): name for role, name in column_pairs(given)}


def is_report(cells: Sequence[Any]) -> bool:
    """Whether a header is that of a table about runs or qrels, as all of rankeval's reports are.

    Such a table names runs, qrels or measures but lists no ranking; or else it says what each document contributes.
    """
    names = [plain(cell) for cell in cells]

    def has(*tiers: tuple[str, ...]) -> bool:
        return any(name in tier for name in names for tier in tiers)

    if has(*DOC_NAMES):
        explains = has(("contribution", "contributionafter")) or names[:3] == ["queryid", "docid", "spread"]
        return explains and not has(("relevance",))
    is_ranking = has(*QUERY_NAMES) and has(("score", "rank"))
    is_about_results = names[:1] in (["run"], ["qrels"]) or any(MEASURE.fullmatch(str(cell)) for cell in cells[:1])
    return (is_about_results or has(("measure", "metric"))) and not is_ranking


def matching_columns(names: Sequence[Any], kind: Kind, options: Mapping[str, Any] | None) -> dict[str, list[int]]:
    """The places of the columns that could play each role."""
    return _matches(tuple(map(str, names)), kind, tuple(chosen_columns(kind, options).items()))


@lru_cache(maxsize=256)
def _matches(names: tuple[str, ...], kind: Kind, chosen: tuple[tuple[str, str], ...]) -> dict[str, list[int]]:
    if not chosen and is_report(names) and any(plain(name) in DOC_NAMES[0] for name in names):
        return {}
    matches = {role: places_named(names, name) if name else [] for role, name in chosen}
    taken = {place for places in matches.values() for place in places}
    free = {place: plain(name) for place, name in enumerate(names) if place not in taken}
    for role, tiers in NAMES[kind].items():
        for tier in () if role in matches else tiers:
            if places := [place for place, name in free.items() if name in tier]:
                # PyTerrier's docid is an internal number beside the real id, docno.
                preferred = [place for place in places if names[place] in (role, "docno")]
                matches[role] = preferred if len(preferred) == 1 else places
                break
    return {role: places for role, places in matches.items() if places}


def is_header(cells: Sequence[Any], kind: Kind, options: Mapping[str, Any] | None = None) -> bool:
    found = matching_columns(cells, kind, options).keys()
    needs_no_grade = chosen_columns(kind, options).get("relevance") == ""
    return {"query_id", "doc_id"} <= found and (needs_no_grade or bool({"score", "rank", "relevance"} & found))


def named_layout(cells: Sequence[Any], reading: Reading) -> Layout:
    names = tuple(map(str, cells))
    if not is_header(names, reading.kind, reading.options):
        raise no_header(names, reading)
    places = read_columns(matching_columns(names, reading.kind, reading.options), names, reading)
    return Layout(places, len(names), " ".join(names), is_named=True)


def read_columns(matches: Mapping[str, list[int]], names: Sequence[str], reading: Reading) -> dict[str, int]:
    """The one place of each role that is read."""
    option = f"--{reading.kind}-columns"
    chosen = chosen_columns(reading.kind, reading.options)
    if any(name and role not in matches for role, name in chosen.items()):
        raise no_header(names, reading)
    roles = [role for role in matches if role != "system" or reading.splits_runs]
    for role in {"query_id", "doc_id", reading.value, "system"}.intersection(roles):
        if len(matches[role]) > 1:
            rivals = some([names[place] for place in matches[role]])
            word = "run" if role == "system" else role
            message = f"the columns {rivals} could each be the {word}. Name one with {option} {word}=NAME."
            raise reading.fatal("columns", message)
    reading.column_names = {role: names[matches[role][0]] for role in roles}
    reranked = [name for name in names if re.search(r"rerank.*score|score.*rerank", plain(name))]
    if "score" in matches and "score" not in chosen and reranked and reading.mode != "lenient":
        rivals = some([reading.column_names["score"], *reranked])
        raise reading.fatal("columns", f"{rivals} could each order the run. Name one with {option} score=NAME.")
    grade = reading.column_names.get("relevance", "")
    if plain(grade).endswith("score") and "relevance" not in chosen and "rank" in map(plain, names):
        message = (
            f"{quoted(grade)} stands beside a rank, so it looks like a run's score. The qrels go before the runs. "
            f"Name the column of grades with {option} relevance=NAME."
        )
        raise reading.fatal("score-as-grade", message)
    return {role: matches[role][0] for role in roles}


def no_header(cells: Sequence[Any], reading: Reading) -> Exception:
    names = tuple(map(str, cells))
    if is_report(names):
        return reading.fatal(NOT_A_RUN, f"this is a table of results, not a {reading.kind} file.")
    found = matching_columns(names, reading.kind, reading.options)
    chosen = chosen_columns(reading.kind, reading.options)
    absent = [role for role in ("query_id", "doc_id", reading.value) if role not in found]
    wanted = [quoted(name) for role, name in chosen.items() if name and role not in found] or absent
    message = f"no column is named {' or '.join(wanted)}; found {some(names, limit=12) or 'none'}."
    if reading.kind == "run" and is_header(names, "qrels", reading.options) and not is_header(names, "run"):
        return reading.fatal(LIKE_QRELS, f"{message} These look like qrels, which go before the runs.")
    example = ",".join(f"{role}=NAME" for role in absent)
    advice = f" Say which is which with --{reading.kind}-columns {example}." if wanted is absent else ""
    if wanted == ["relevance"]:
        advice += " If every listed document is relevant, put nothing after relevance=."
    is_stray = len(absent) > 1 and not is_header(names, reading.kind) and not ("doc_id" in found or "rank" in found)
    return reading.fatal(UNKNOWN if is_stray else "columns", message + advice)
