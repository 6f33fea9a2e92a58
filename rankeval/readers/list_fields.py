"""Which field is which, in records that hold a list of documents for each query, and in the hits of such a list."""

from collections.abc import Mapping, Sequence
from typing import Literal

from rankeval.errors import NOT_A_RUN, quoted, some
from rankeval.readers.layouts import chosen_columns, matching_columns, places_named, plain, read_columns
from rankeval.readers.reading import Kind, Reading

Holds = Literal["lists", "numbers", "other"]
Matches = dict[str, list[int]]

# How the name of a list starts, as in retrieved_ids or expected_docs.
LIST_NAMES: dict[Kind, tuple[str, ...]] = {
    "run": ("result", "hit", "ranking", "ranked", "retrieved", "found", "predict", "candidate", "recommend"),
    "qrels": ("relevant", "expected", "positive", "gold", "groundtruth", "reference", "qrel", "judgment"),
}
NEVER_CHOSEN = ("neg", "hardneg", "irrelevant", "nonrelevant", "exclude")
RECORD_ROLES = ("query_id", "system", "iteration", "subgroup")
QUERY_NAMES = ("id", "question")
# In a hit these can only be its document, though a table's column of such a name could be anything.
HIT_ID_NAMES = ("id", "chunkid", "nodeid")
HIT_TEXT_NAMES = ("doc", "document")


def record_fields(names: Sequence[str], holds: Sequence[Holds], reading: Reading) -> Matches:
    """The places of the fields that could play each role, or nothing if no field names a query."""
    lists = [place for place, held in enumerate(holds) if held == "lists"]
    singles = [place for place, held in enumerate(holds) if held != "lists"]
    beside = _matches_among(singles, names, reading)
    if "query_id" not in _chosen(reading):
        for name in QUERY_NAMES:
            beside["query_id"] = beside.get("query_id") or [each for each in singles if plain(names[each]) == name]
    if not beside.get("query_id") or not lists:
        return {}
    within = _matches_among(lists, names, reading)
    documents = _list_of_documents(lists, within, names, reading)
    matches: Matches = {role: beside[role] for role in RECORD_ROLES if role in beside}
    matches["doc_id"] = [documents]
    for role in (reading.value, "rank"):
        places = [place for place in within.get(role, ()) if place != documents]
        if role == "relevance" and role not in _chosen(reading) and len(lists) > 2:
            # Beside the documents that were expected, scores belong to those that were found.
            places = [place for place in places if "score" not in plain(names[place])]
        if places:
            matches[role] = places
    grades = [place for place in beside.get("relevance", ()) if holds[place] == "numbers"]
    if grades and "relevance" not in matches:
        _require_plain_grade(names[grades[0]], reading)
        matches["relevance"] = grades
    return matches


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
    generic = within.get("doc_id", [])
    if generic and "doc_id" in _chosen(reading):
        return generic[0]

    def starting(prefixes: tuple[str, ...]) -> list[int]:
        return [place for place in lists if plain(names[place]).startswith(prefixes)]

    values = [*within.get(reading.value, ()), *within.get("rank", ())]
    # `relevant` alone lists documents, but beside doc_ids it may grade them.
    own = starting(LIST_NAMES[kind]) + (
        generic if kind == "run" or set(values) & set(starting(LIST_NAMES[kind])) else []
    )
    own = [place for place in own if "score" not in plain(names[place])]
    foreign = starting(LIST_NAMES["qrels" if kind == "run" else "run"])
    candidates = own or [place for place in lists if place not in {*values, *foreign, *starting(NEVER_CHOSEN)}]
    if len(candidates) == 1:
        return candidates[0]
    advice = f"Name the list of documents with --{kind}-columns doc_id=NAME."
    if candidates:
        rivals = some([names[place] for place in candidates], limit=8)
        raise reading.fatal("columns", f"the lists {rivals} could each hold the documents. {advice}")
    message = f"no list is named like the documents of {'a run' if kind == 'run' else 'qrels'}"
    found = some([names[place] for place in lists], limit=8)
    code = NOT_A_RUN if foreign and kind == "run" else "columns"
    raise reading.fatal(code, f"{message}; found {found}. The qrels go before the runs. {advice}")


def _require_plain_grade(name: str, reading: Reading) -> None:
    """One number for a whole list might as well rate the answer."""
    if "relevance" not in _chosen(reading) and plain(name) not in ("relevance", "grade", "rel"):
        message = (
            f"{quoted(name)} may or may not be the grade of the documents beside it. "
            f"Say so with --qrels-columns relevance={name}, or that there is none with relevance=."
        )
        raise reading.fatal("columns", message)


def hit_fields(names: list[str], beside: Mapping[str, str], reading: Reading) -> dict[str, str]:
    """The field of a hit that plays each role. `beside` has the roles that the record's own fields play."""
    # The user may have named the list of hits, or a field within them.
    named = {role: name for role, name in _chosen(reading).items() if not name or places_named(names, name)}
    named = {role: name for role, name in named.items() if role in ("doc_id", reading.value, "rank")}
    found = matching_columns(names, reading.kind, {f"{reading.kind}_columns": named})
    matches = {role: found[role] for role in ("doc_id", reading.value, "rank") if role in found}
    ids = [place for place, name in enumerate(names) if plain(name) in HIT_ID_NAMES]
    is_vague = all(plain(names[place]) in HIT_TEXT_NAMES for place in matches.get("doc_id", ()))
    if ids and is_vague and "doc_id" not in named:
        matches["doc_id"] = ids
    wanted = _chosen(reading).get("doc_id")
    if "doc_id" not in matches or (wanted and "doc_id" not in named and plain(wanted) != plain(beside.get("doc_id"))):
        message = f"the hits have no field {quoted(wanted or 'doc_id')}; found {some(names, limit=12) or 'none'}."
        raise reading.fatal("columns", f"{message} Name their id with --{reading.kind}-columns doc_id=NAME.")
    outside = {role: [place] for place, role in enumerate(beside, len(names))}
    places = read_columns(outside | matches, [*names, *beside.values()], reading)
    return {role: names[places[role]] for role in matches}
