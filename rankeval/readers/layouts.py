"""Which column is which: by name in a header, or by position in a known layout."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from rankeval.errors import NOT_A_RUN, some
from rankeval.readers.reading import Kind, Reading

# Names are compared without case, spaces or punctuation. A later tier counts only if no earlier one is there.
_SHARED = {
    "query_id": [("queryid", "qid", "topic", "topicid"), ("query",)],
    "doc_id": [("docid", "docno", "corpusid", "documentid", "pid", "passageid"), ("doc", "document")],
}
NAMES: dict[Kind, dict[str, list[tuple[str, ...]]]] = {
    "run": _SHARED | {"score": [("score",)], "rank": [("rank",)], "tag": [("tag", "runid", "runtag")]},
    "qrels": _SHARED
    | {
        "relevance": [("relevance", "label", "rel", "grade"), ("score", "judgment", "judgement")],
        "iteration": [("subtopic", "subtopicid", "group"), ("assessor",), ("iteration", "iter")],
        "subgroup": [("subgroup",)],
    },
}


@dataclass(frozen=True)
class Layout:
    """The position of each column that is read, among `width` columns."""

    places: dict[str, int]
    width: int
    description: str
    open_ended: bool = False
    counts_up: bool = False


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


@lru_cache(maxsize=256)
def _matches(names: tuple[str, ...], kind: Kind) -> dict[str, list[int]]:
    plain = [re.sub(r"[\W_]", "", name).lower() for name in names]
    matches = {}
    for column, tiers in NAMES[kind].items():
        for tier in tiers:
            if places := [place for place, name in enumerate(plain) if name in tier]:
                # PyTerrier's docid is an internal number beside the real id, docno.
                preferred = [place for place in places if names[place] in (column, "docno")]
                matches[column] = preferred if len(preferred) == 1 else places
                break
    return matches


def is_header(cells: Sequence[Any], kind: Kind) -> bool:
    found = _matches(tuple(map(str, cells)), kind).keys()
    return {"query_id", "doc_id"} <= found and bool({"score", "rank", "relevance"} & found)


def named_layout(cells: Sequence[Any], reading: Reading) -> Layout:
    names = tuple(map(str, cells))
    if not is_header(names, reading.kind):
        raise no_header(names, reading)
    matches = _matches(names, reading.kind)
    for column in ("query_id", "doc_id", reading.value):
        if len(matches.get(column, ())) > 1:
            rivals = some([names[place] for place in matches[column]])
            raise reading.fatal("columns", f"the columns {rivals} could each be the {column}. Keep one of them.")
    return Layout({column: places[0] for column, places in matches.items()}, len(names), " ".join(names))


def no_header(cells: Sequence[Any], reading: Reading) -> Exception:
    names = tuple(map(str, cells))
    found = _matches(names, reading.kind)
    absent = [column for column in ("query_id", "doc_id", reading.value) if column not in found]
    message = f"no column is named {' or '.join(absent)}; found {some(names, limit=8) or 'none'}."
    if reading.kind == "run" and is_header(names, "qrels"):
        return reading.fatal(NOT_A_RUN, f"{message} These look like qrels, which go before the runs.")
    is_stray = len(absent) > 1 or names[0] == "run"
    return reading.fatal(NOT_A_RUN if is_stray else "columns", f"{message} Rename the columns.")
