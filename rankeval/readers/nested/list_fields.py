"""Which field is which, in records that hold a list of documents for each query, and in the hits of such a list."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from rankeval.errors import NOT_A_RUN, quoted, some
from rankeval.readers.layouts import chosen_columns, matching_columns, places_named, plain, read_columns
from rankeval.readers.reading import Kind, Reading

Holds = Literal["lists", "numbers", "nothing", "other"]
Matches = dict[str, list[int]]

# How the name of a list starts, as in retrieved_ids or expected_docs.
LIST_NAMES: dict[Kind, tuple[str, ...]] = {
    "run": (
        "result",
        "hit",
        "ranking",
        "ranked",
        "reranked",
        "retrieved",
        "found",
        "predict",
        "candidate",
        "recommend",
    ),
    "qrels": ("relevant", "expected", "positive", "gold", "groundtruth", "reference", "qrel", "judgment"),
}
NEVER_CHOSEN = ("neg", "hardneg", "irrelevant", "nonrelevant", "exclude", "meta", "tag", "answer", "embedding")
RECORD_ROLES = ("query_id", "system", "iteration", "subgroup")
QUERY_NAMES = ("id", "question")
# In a hit these can only be its document, though a table's column of such a name could be anything.
HIT_ID_NAMES = ("id", "chunkid", "nodeid")
HIT_TEXT_NAMES = ("doc", "document")
SOUNDS_LIKE_A_GRADE = re.compile(
    r"^(is|has)[_A-Z]|(?i:relevanc|grade|label|rating|gain|weight|correct|selected|judge|click|vote|stars|helpful|useful"
    r"|purchas|target)"
)
# The role of a list of scores beside several lists of documents. Only its lengths can show whose it is.
PERHAPS_GRADES = "perhaps_grades"


def names_a_list(name: str, kind: Kind) -> bool:
    return plain(name).startswith(LIST_NAMES[kind]) and "score" not in plain(name)


def record_fields(names: Sequence[str], holds: Sequence[Holds], reading: Reading) -> Matches:
    """The places of the fields that could play each role, or nothing unless there are a query and a list."""
    lists = [place for place, held in enumerate(holds) if held == "lists"]
    singles = [place for place, held in enumerate(holds) if held != "lists"]
    beside = _matches_among(singles, names, reading)
    for name in () if "query_id" in _chosen(reading) else QUERY_NAMES:
        beside["query_id"] = beside.get("query_id") or [place for place in singles if plain(names[place]) == name]
    if not beside.get("query_id") or not lists:
        return {}
    is_named = any(names_a_list(names[place], reading.kind) for place in lists) and "doc_id" not in _chosen(reading)
    within = _matches_among(lists, names, reading)
    if "doc_id" in beside and "doc_id" not in within and not is_named:
        return {}  # A row for each document, beside lists of something else.
    documents = _list_of_documents(lists, within, names, reading)
    lists.remove(documents)
    matches: Matches = {role: beside.get(role, []) for role in RECORD_ROLES}
    matches["doc_id"] = [documents]
    if reading.kind == "run":
        matches |= {role: within.get(role, []) for role in ("score", "rank")}
    else:
        graded = [place for place in within.get("relevance", ()) if place != documents]
        numbers = [place for place in beside.get("relevance", ()) if holds[place] == "numbers"]
        matches["relevance"] = _grades(graded, numbers, [names[place] for place in lists], names, reading)
        if not matches["relevance"] and "relevance" not in _chosen(reading):
            matches[PERHAPS_GRADES] = graded[:1]
    return {role: places for role, places in matches.items() if places}


def _grades(
    lists: list[int], numbers: list[int], other_lists: list[str], names: Sequence[str], reading: Reading
) -> list[int]:
    """Of the lists and the single numbers that are named like grades, those that surely are."""
    if "relevance" in _chosen(reading):
        return lists or numbers
    # Where there are further lists, scores may belong to one of those.
    lists = [place for place in lists if len(other_lists) == 1 or "score" not in plain(names[place])]
    # One number for a whole list may rate the answer.
    sure = lists or [place for place in numbers if plain(names[place]) in ("relevance", "grade", "rel")]
    if not sure:
        _refuse_possible_grades([*other_lists, *(names[place] for place in numbers)], reading)
    return sure


def _refuse_possible_grades(names: Iterable[str], reading: Reading) -> None:
    """With no grades, every document that is listed counts as relevant."""
    for name in filter(SOUNDS_LIKE_A_GRADE.search, names):
        raise may_be_grades(name, reading)


def may_be_grades(name: str, reading: Reading) -> Exception:
    message = (
        f"{quoted(name)} may or may not grade the documents. If it does, say so with --qrels-columns "
        f"relevance={name}. If all are relevant, use relevance= (and nothing after it)."
    )
    return reading.fatal("columns", message)


def _chosen(reading: Reading) -> dict[str, str]:
    return chosen_columns(reading.kind, reading.options)


def _matches_among(places: list[int], names: Sequence[str], reading: Reading) -> Matches:
    """A list's name may be a plural, such as doc_ids."""
    spelled = [names[place] for place in places]
    singular = matching_columns([name.removesuffix("s") for name in spelled], reading.kind, reading.options)
    found = singular | matching_columns(spelled, reading.kind, reading.options)
    return {role: [places[index] for index in indices] for role, indices in found.items()}


def _list_of_documents(lists: list[int], within: Matches, names: Sequence[str], reading: Reading) -> int:
    kind = reading.kind
    as_in_tables = within.get("doc_id", [])
    if as_in_tables and "doc_id" in _chosen(reading):
        return as_in_tables[0]
    values = {*within.get(reading.value, ()), *within.get("rank", ())}
    own = [place for place in lists if names_a_list(names[place], kind)]
    foreign = [place for place in lists if names_a_list(names[place], "qrels" if kind == "run" else "run")]
    ruled_out = [place for place in lists if plain(names[place]).startswith(NEVER_CHOSEN)]
    # `relevant` alone lists documents, but beside doc_ids it may grade them.
    if kind == "run" or values.intersection(own):
        own += as_in_tables
    others = [place for place in lists if place not in {*own, *values, *foreign, *ruled_out}]
    candidates = own or others
    advice = f"Name the list of documents with --{kind}-columns doc_id=NAME."
    if not candidates:
        found = some([names[place] for place in lists], limit=8)
        message = f"none of the lists ({found}) is named like the documents of the {kind}."
        code = NOT_A_RUN if kind == "run" and not values else "columns"
        raise reading.fatal(code, f"{message} The qrels go before the runs. {advice}")
    if len(candidates) > 1:
        rivals = some([names[place] for place in candidates], limit=8)
        raise reading.fatal("columns", f"the lists {rivals} could each hold the documents. {advice}")
    if own and others and "doc_id" not in _chosen(reading):
        unread = some([names[place] for place in others])
        reading.report("note", "other-lists", f"the documents are those of {quoted(names[own[0]])}, not of {unread}.")
    return candidates[0]


def hit_fields(names: list[str], beside: Mapping[str, str], reading: Reading) -> dict[str, str]:
    """The field of a hit that plays each role. `beside` has the roles that the record's own fields play."""
    roles = ("doc_id", reading.value, "rank")
    # The user may have named the list of hits, or a field within them.
    named = {
        role: name
        for role, name in _chosen(reading).items()
        if role in roles and (not name or places_named(names, name) or plain(name) != plain(beside.get(role)))
    }
    found = matching_columns(names, reading.kind, {f"{reading.kind}_columns": named})
    matches = {role: found[role] for role in roles if role in found}
    ids = [place for place, name in enumerate(names) if plain(name) in HIT_ID_NAMES]
    is_vague = all(plain(names[place]) in HIT_TEXT_NAMES for place in matches.get("doc_id", ()))
    if ids and is_vague and "doc_id" not in named:
        matches["doc_id"] = ids
    for role, name in ({"doc_id": "doc_id"} | named).items():
        if name and role not in matches:
            message = f"the hits have no field {quoted(name)}; found {some(names, limit=12) or 'none'}."
            raise reading.fatal("columns", f"{message} Name one with --{reading.kind}-columns {role}=NAME.")
    if reading.kind == "qrels" and "relevance" not in {*matches, *named, *beside}:
        _refuse_possible_grades(names, reading)
    outside = {role: [place] for place, role in enumerate(beside, len(names))}
    places = read_columns(outside | matches, [*names, *beside.values()], reading)
    return {role: names[places[role]] for role in matches}
