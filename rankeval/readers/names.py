"""The names by which a field is known to play a role. They are compared without case, spaces or punctuation."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from rankeval.readers.reading import Kind, Reading

# The code for a file in no known format. Its first bytes then decide whether it is `NOT_A_RUN`.
UNKNOWN = "unknown-format"
LIKE_QRELS = "like-qrels"  # By its header. It is `NOT_A_RUN` unless its values look like scores.

RUN_NAMES = ("run", "system", "runname", "systemname")
# These may name a run, but also a kind of document, a stage that found it, or the trace of one query.
PERHAPS_RUN_NAMES = ("runid", "runtag", "tag", "model", "method", "retriever", "ranker", "engine", "variant")
SCORE_NAMES = ("score", "relevancescore")

# In the order of the manual.
NAMES = {
    "query_id": ("queryid", "qid", "topic", "topicid", "questionid", "query", "userid"),
    "doc_id": ("docno", "docid", "corpusid", "documentid", "pid", "passageid", "itemid", "doc", "document"),
    "score": SCORE_NAMES,
    "rank": ("rank",),
    "run": RUN_NAMES + PERHAPS_RUN_NAMES,
    "relevance": ("relevance", "label", "rel", "grade", "rating", "relevant", "isrelevant", "judgment", "judgement"),
    "subtopic": ("subtopic", "subtopicid", "group", "assessor", "iteration", "iter"),
    "subgroup": ("subgroup",),
    "stratum": ("stratum",),
    "assessor": ("assessor", "assessorid", "annotator", "annotatorid", "judge", "rater"),
}
# A role's own name, and what BEIR, PyTerrier and ranx call it.
OWN_NAMES = ("queryid", "qid", "docno", "docid", "corpusid", "score", "rank", "relevance", "label")

# In a table's column these could be anything, but beside a list, or in a hit, they can be only one thing.
RECORD_QUERY_NAMES = (*NAMES["query_id"], "id", "question")
HIT_ID_NAMES = (*NAMES["doc_id"][:-2], "id", "chunkid", "nodeid", *NAMES["doc_id"][-2:])
HIT_SCORE_NAMES = (*SCORE_NAMES, "similarity", "distance")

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
    "exclude": ("exclude", "seen"),
    "table": (),
}
NEVER_DOCUMENTS = ("neg", "hardneg", "irrelevant", "nonrelevant", "exclude", "meta", "tag", "answer", "embedding")
SOUNDS_LIKE_A_GRADE = re.compile(
    r"^(is|has)[_A-Z]|(?i:relevanc|grade|label|rating|gain|weight|correct|selected|judge|click|vote|stars|helpful|useful"
    r"|purchas|target|verdict)"
).search
SOUNDS_LIKE_A_SCORE = re.compile(r"score|distance|similarity|^(dist|sim)$", re.IGNORECASE).search
# Narrow enough that ids such as err_42 or map.7 do not match.
MEASURE = re.compile(
    r"(m?ap|m?rr|n?dcg|err|rbp|bpref|r-?prec|recip_rank|recall|precision|success|judged|hit_rate|hits|accuracy|f1|infap"
    r"|runid|num_(q|ret|rel|rel_ret)|gm_(map|bpref)|set_(p|f|recall|map)|iprec_at_recall_[\d.]+|p(?=[@(_])|r(?=[@(]))"
    r"(\(.*\))?((@|_at_|_cut_)[\d.]+|_(5|10|15|20|30|100|200|500|1000))?",
    re.IGNORECASE,
)
MTEB_KEY = "mteb_model_meta"
STARTS_AS_MTEB = re.compile(rb'\s*\{\s*"%b"|(?:\s*\{\s*"[^"]*"\s*:){4}\s*[-\d]' % MTEB_KEY.encode())


def plain(name: object) -> str:
    return _plain(str(name)[:200])


@lru_cache(maxsize=1024)
def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def places_named(names: Sequence[Any], wanted: str) -> list[int]:
    """Where a name stands: as it is spelled, or else whatever its case and punctuation."""
    exact = [place for place, name in enumerate(names) if name == wanted]
    return exact or [place for place, name in enumerate(names) if plain(name) == plain(wanted) != ""]


def names_a_list(name: object, kind: Kind) -> bool:
    """Whether a field's name says that it lists the documents of such an input."""
    word = plain(name)
    is_about_documents = word.startswith(LIST_NAMES[kind]) and "score" not in word and "answer" not in word
    return is_about_documents or word.removesuffix("s") in NAMES["doc_id"]


def has_role(names: Iterable[Any], role: str, reading: Reading, listed: Sequence[str] = ()) -> bool:
    """Whether one of the names is the one that the user has stated for a role, or else one that is listed for it."""
    if role in reading.stated:
        return not reading.stated[role] or bool(places_named(list(names), reading.stated[role]))
    return any(plain(name) in (listed or NAMES[role]) for name in names)


def is_header(cells: Sequence[Any], reading: Reading) -> bool:
    """Whether a row names a query and its documents."""
    if has_role(cells, "query_id", reading) and has_role(cells, "doc_id", reading):
        return True
    has_list = any(names_a_list(cell, reading.kind) and " " not in str(cell) for cell in cells)
    return has_list and has_role(cells, "query_id", reading, RECORD_QUERY_NAMES)


def sounds_like_a_verdict(name: str) -> bool:
    return bool(plain(name) in NAMES["relevance"] or SOUNDS_LIKE_A_GRADE(name))


def is_never_a_grade(name: str) -> bool:
    """pandas' index, what has another role, and the columns of rankeval's own judging sheets."""
    roles = ("query_id", "doc_id", "subtopic", "subgroup", "stratum", "assessor")
    is_ours = name in ("best_rank", "runs", "weight", "spread") or name.startswith(("query_", "doc_"))
    return is_ours or plain(name) in ("", "unnamed0") or any(plain(name) in NAMES[role] for role in roles)


def is_report(cells: Sequence[Any]) -> bool:
    """Whether a header is that of a table about runs or qrels, as all of rankeval's reports are.

    Such a table names runs, qrels or measures but lists no ranking; or else it says what each document contributes.
    """
    names = [plain(cell) for cell in cells]

    def has(*wanted: str) -> bool:
        return any(name in wanted for name in names)

    if has(*NAMES["doc_id"]):
        lists_disputes = names[:3] == ["queryid", "docid", "spread"] and not has(*NAMES["relevance"])
        return lists_disputes or (has("contribution", "contributionafter", "baselinedocid") and not has("relevance"))
    is_ranking = has(*NAMES["query_id"]) and has("score", "rank")
    is_about_results = names[:1] in (["run"], ["qrels"]) or any(MEASURE.fullmatch(str(cell)) for cell in cells[:1])
    return (is_about_results or has("measure", "metric")) and not is_ranking


def are_measures(names: Iterable[str]) -> bool:
    """Whether most of the different names are those of measures."""
    distinct = set(names)
    return 2 * sum(bool(MEASURE.fullmatch(name)) for name in distinct) > len(distinct)
