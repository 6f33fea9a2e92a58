"""The second step: which field plays each role. A role is filled without asking only if there is one answer."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from rankeval.errors import NOT_A_RUN, Problem, quoted
from rankeval.readers import names
from rankeval.readers.names import NAMES, OWN_NAMES, SCORE_NAMES, names_a_list, plain
from rankeval.readers.reading import Kind, Reading
from rankeval.readers.survey import Survey
from rankeval.readers.tables import ITEMS, KEY, VALUE, Field, Path
from rankeval.readers.values import WORDS

MAX_OPTIONS = 12
OTHER_KIND: dict[Kind, Kind] = {"run": "qrels", "qrels": "run"}


@dataclass(frozen=True)
class Mapping:
    """The field of each role that the input has."""

    roles: dict[str, Field]
    is_inferred: bool  # Some role was filled by a name other than its own.
    is_guess: bool  # That role is the query's or the document's, and another field could be the document.

    @property
    def paths(self) -> dict[str, Path]:
        return {role: field.path for role, field in self.roles.items()}


def mapping_of(fields: Sequence[Field], survey: Survey, reading: Reading) -> Mapping | Problem:
    """The mapping, or the question that the user must answer first. The `survey` compares fields over all rows."""
    try:
        return _Mapper(fields, survey, reading).mapping()
    except _Question as question:
        return question.problem


def _is_at(field: Field, steps: list[str]) -> bool:
    own = field.steps[-len(steps) :]
    return len(own) == len(steps) and all(plain(a) == plain(b) and (plain(a) or a == b) for a, b in zip(own, steps))


def fields_at(path: str, fields: Sequence[Field]) -> list[Field]:
    """What a path names: a field as it is spelled, or else whatever its case; or else the fields that end so."""
    if spelled := [field for field in fields if field.path[0] == path and len(field.steps) == 1]:
        return spelled[:1]
    if spelled := [field for field in fields if str(field) == path]:
        return spelled[:1]
    whole = [field for field in fields if plain(field) == plain(path) != "" and field.name != KEY]
    tails = [field for field in fields if _is_at(field, path.split(".")) or field.name == path]
    return whole or tails


def _fields_within(path: str, fields: Sequence[Field]) -> list[Field]:
    """Those in the list or object that a path names."""
    outer = [Field(field.path[:end], None) for field in fields for end in range(1, len(field.path))]
    holders = [holder.path for holder in fields_at(path, outer)]
    return [field for field in fields if any(field.path[: len(holder)] == holder for holder in holders)]


def named(fields: Iterable[Field], listed: Sequence[str]) -> list[Field]:
    """The fields with one of these names, in that order. A list's name may be a plural, and query.id is query_id."""
    ranked = []
    for field in fields:
        word = plain(field.name)
        spellings = [plain("".join(field.steps[-2:])), word, word.removesuffix("s") if field.path[-1] == ITEMS else ""]
        if spelling := next((each for each in spellings if each in listed), None):
            ranked.append((len(field.path), listed.index(spelling), field))
    return [field for *_, field in sorted(ranked, key=lambda each: each[:2])]


def _is_direct(field: Field) -> bool:
    """Whether it is a field of its record or hit, and not of an object in that."""
    return len(field.path) == len(field.scope) + 1


def _has_own_name(field: Field) -> bool:
    return plain(field.name) in OWN_NAMES and (_is_direct(field) or field.path[-1] == ITEMS)


class _Question(Exception):
    def __init__(self, problem: Problem) -> None:
        self.problem = problem


class _Mapper:
    def __init__(self, fields: Sequence[Field], survey: Survey, reading: Reading) -> None:
        # A list that is empty in some batch is no field beside what it holds in others.
        inner = {field.path[:end] for field in fields for end in range(len(field.path))}
        self.fields = [field for field in fields if field.example is not None or field.path not in inner]
        self.survey = survey
        self.reading = reading
        self.stated = reading.stated
        self.roles: dict[str, Field] = {}

    def mapping(self) -> Mapping:
        kind = self.reading.kind
        columns = [field.path[0] for field in self.fields]
        has_lists = any(field.scope for field in self.fields) and named(self.fields, names.RECORD_QUERY_NAMES)
        if not self.stated and not has_lists and names.is_report(columns):
            raise self._asking(f"this is a table of results, not a {kind} file.", NOT_A_RUN)
        self._fill_stated()
        self._fill("query_id", self._queries)
        self._fill("doc_id", self._documents)
        if kind == "run":
            self._fill("rank", lambda: self._beside_documents(NAMES["rank"])[:1])
            self._fill("score", self._scores)
        elif kind == "qrels":
            self._fill("relevance", self._grades)
        for role in ("run",) if kind == "run" else self.reading.labels:
            self._fill(role, partial(self._labels, role))
        inferred = {
            role
            for role, field in self.roles.items()
            if role in ("query_id", "doc_id", self.reading.value) and role not in self.stated
            if field.steps[-1:] not in ([], [KEY], ["0"], ["1"]) and not _has_own_name(field)
        }
        has_choice = any(not field.is_number or "id" in plain(field.name) for field in self._free())
        return Mapping(self.roles, bool(inferred), bool(inferred - {self.reading.value}) and has_choice)

    def _fill(self, role: str, candidates: Callable[[], list[Field]]) -> None:
        if role not in self.roles and self.stated.get(role) != "" and (found := candidates()):
            self.roles[role] = found[0]

    def _free(self) -> list[Field]:
        return [field for field in self.fields if field not in self.roles.values()]

    def _fill_stated(self) -> None:
        """A list of hits that is stated for the documents is left to `_documents`."""
        for role, path in self.stated.items():
            # Both the queries and the items of their lists may be nameless.
            fields = [field for field in self.fields if role != "doc_id" or field.path != (KEY,)]
            found = fields_at(path, fields) if path else []
            if len(found) > 1:
                raise self._choice(role, found, f"several fields are named {quoted(path)}")
            if found and role == "doc_id" and found[0].example is None and not found[0].scope:
                found = []
            if found:
                self.roles[role] = found[0]
            elif path and not (role == "doc_id" and self._within_stated()) and not self._empty_lists():
                raise self._choice(role, self.fields, f"no field is named {quoted(path)}")

    def _within_stated(self) -> list[Field]:
        return fields_at(self.stated["doc_id"], self.fields) or _fields_within(self.stated["doc_id"], self.fields)

    def _empty_lists(self) -> list[Field]:
        """A search may have found nothing for any query, and then nothing can be known about its hits."""
        lists = [field for field in self.fields if field.example is None and field.path[-1] == ITEMS]
        return [field for field in lists if not field.name or names_a_list(field.name, self.reading.kind)]

    # Queries

    def _queries(self) -> list[Field]:
        singles = [field for field in self._free() if field.path[-1] != ITEMS]
        has_table = any(_is_direct(field) and not field.scope for field in named(singles, NAMES["doc_id"]))
        found = named(singles, NAMES["query_id"] if has_table else names.RECORD_QUERY_NAMES)
        keys = [field for field in singles if field.path == (KEY,)]
        outer = keys + [field for field in found if not field.scope and (_is_direct(field) or _is_own_query(field))]
        outer = outer or [field for field in found if not field.scope and plain(field.name) != "id"]
        # The records may be under a wrapper, whose own name or id could be taken for a query.
        inner = [field for field in found if field.scope and self._is_in_record(field, is_sure=bool(keys or not outer))]
        candidates = outer + inner
        if own := [field for field in outer or inner if _is_own_query(field)]:
            candidates = own
        if not candidates:
            raise self._missing("query_id")
        first, *rivals = candidates
        if not all(self.survey.are_one_to_one(first, rival) for rival in rivals):
            raise self._choice("query_id", candidates)
        return [first]

    def _is_in_record(self, field: Field, is_sure: bool) -> bool:
        """Whether a field in a list belongs to a record for a query, and not to a hit."""
        beside = [other for other in self.fields if other.path[: len(field.scope)] == field.scope and other != field]
        lists = [Field(other.scope, None).name for other in beside if other.scope != field.scope]
        has_list = any(names_a_list(name, self.reading.kind) or "rating" in plain(name) for name in lists)
        is_named_so = is_sure and plain(field.name) in NAMES["query_id"]
        return (_is_direct(field) or _is_own_query(field)) and (has_list or is_named_so)

    # Documents

    def _documents(self) -> list[Field]:
        query = self.roles["query_id"]
        if "doc_id" in self.stated:
            return [self._stated_documents(query)]
        fields = [field for field in self._free() if field.path[: len(query.scope)] == query.scope]
        singles = [field for field in fields if field.scope == query.scope]
        in_table = named(filter(_is_column, singles), NAMES["doc_id"])
        is_flat = in_table and singles == fields and in_table[0].example is not None
        if in_table and (is_flat or self._has_values(query.scope)):
            return [self._one_id(in_table)]
        lists = self._lists(fields, query)
        candidates = [self._id_in(inside) for inside in self._lists_of_documents(lists)]
        if self.reading.kind != "run" or not candidates:
            candidates += filter(self._names_one_document, singles)
        if not candidates:
            raise self._missing("doc_id", has_lists=bool(lists))
        first, *rivals = candidates
        if first.path.count(ITEMS) > query.path.count(ITEMS) + 1:
            raise self._choice(
                "doc_id", candidates, "each query has lists within a list, which may or may not all hold ids"
            )
        if not all(self.survey.are_equal(first, rival) for rival in rivals):
            raise self._choice("doc_id", candidates)
        return [first]

    def _stated_documents(self, query: Field) -> Field:
        """The user has named a list, an object, or a field that is empty so far."""
        fields = self._within_stated() or self._empty_lists()
        if fields[0].scope == query.scope and self._has_values(query.scope):
            return self._id_in(fields)
        lists = self._lists(fields, query)
        return self._id_in(next(iter(self._lists_of_documents(lists) or lists.values()), fields))

    def _has_values(self, scope: Path) -> bool:
        """Whether the rows have a score, a rank or a grade, as those of a table do."""
        roles = {"run": ("score", "rank"), "qrels": ("relevance", "score")}.get(self.reading.kind, ())
        singles = [field for field in self.fields if field.scope == scope and _is_direct(field)]
        return any(self.roles.get(role) in singles or named(singles, NAMES[role]) for role in roles)

    def _lists(self, fields: list[Field], query: Field) -> dict[Path, list[Field]]:
        """The fields in each list of a record. One that is always null counts if it is named like a list."""
        lists: dict[Path, list[Field]] = {}
        for field in fields:
            if ITEMS in (rest := field.path[len(query.scope) :]):
                lists.setdefault(field.path[: len(query.scope) + rest.index(ITEMS)], []).append(field)
            elif field.example is None and (
                "doc_id" in self.stated or self._is_named_list(field.path, self.reading.kind)
            ):
                lists[field.path] = [Field((*field.path, ITEMS), None)]
        return lists

    def _is_named_list(self, path: Path, kind: Kind) -> bool:
        """Hugging Face's datasets store a list of hits as an object of lists, such as hits.id."""
        *outer, name = ["", *Field(path[len(self.roles["query_id"].scope) :], None).steps]
        has_ids = plain(name).removesuffix("s") in names.HIT_ID_NAMES
        return not name or names_a_list(name, kind) or (has_ids and names_a_list(outer[-1], kind))

    def _lists_of_documents(self, lists: dict[Path, list[Field]]) -> list[list[Field]]:
        """Those that are named so; or else all that are not named as something else."""
        kind = self.reading.kind

        def may_list_documents(path: Path) -> bool:
            word = plain(Field(path, None).name).removesuffix("s")
            are_values = (
                word in (*names.HIT_SCORE_NAMES, "rank", *NAMES["relevance"]) and lists[path][0].path[-1] == ITEMS
            )
            is_other_kind = kind in OTHER_KIND and self._is_named_list(path, OTHER_KIND[kind])
            return not (are_values or is_other_kind or word.startswith(names.NEVER_DOCUMENTS) or "answer" in word)

        own = [path for path in lists if self._is_named_list(path, kind)]
        others = list(filter(may_list_documents, lists))
        filled = [path for path in others if any(field.example is not None for field in lists[path])]
        return [lists[path] for path in own or filled or others]

    def _names_one_document(self, field: Field) -> bool:
        """Such as expected_source, which holds one id where others hold a list."""
        is_id = isinstance(field.example, str) or (field.is_number and plain(field.name).endswith("id"))
        is_grade = plain(field.name) in NAMES["relevance"]
        return is_id and not is_grade and _is_direct(field) and names_a_list(field.name, self.reading.kind)

    def _id_in(self, inside: list[Field]) -> Field:
        """The field of a list's items that names the document."""
        items = min((field.scope for field in inside), key=len)
        by_rest = {field.path[len(items) :]: field for field in inside}
        if found := by_rest.get(()) or by_rest.get((KEY,)):
            return found
        if by_rest.keys() == {("0",), ("1",)}:
            return by_rest["0",]
        hits = [field for field in inside if field.scope == items and field.example is not None]
        if found_by_name := named(hits, names.HIT_ID_NAMES):
            return self._one_id(found_by_name)
        if len(inside) == 1 and "doc_id" in self.stated:
            return inside[0]
        raise self._choice("doc_id", inside, "no field of the list's items is named like a document's id")

    def _one_id(self, candidates: list[Field]) -> Field:
        """PyTerrier's docid is an internal number beside the real id, docno."""
        own = [field for field in candidates if _has_own_name(field)]
        if exact := [field for field in own if field.name == "doc_id"] or [f for f in own if f.name == "docno"]:
            return exact[0]
        first, *rivals = own or candidates
        if not all(self.survey.are_one_to_one(first, rival, within=self.roles["query_id"]) for rival in rivals):
            raise self._choice("doc_id", candidates)
        return first

    # Scores, ranks and grades

    def _anchor(self) -> Field:
        """The field that has a value for each row. With `doc_id=` that is a score or a grade."""
        return self.roles.get("doc_id") or self.roles.get(self.reading.value) or self.roles["query_id"]

    def _siblings(self) -> list[Field]:
        """The other fields of a document's row or hit, or the lists beside a plain list of documents."""
        anchor = self._anchor()
        if anchor.path[-1] != ITEMS:
            return [field for field in self._free() if field.scope == anchor.scope and _is_direct(field)]
        return [field for field in self._free() if field.path[-1] == ITEMS and field.path[:-2] == anchor.path[:-2]]

    def _beside_documents(self, listed: Sequence[str]) -> list[Field]:
        return named(self._siblings(), listed)

    def _unnamed_value(self) -> list[Field]:
        """The value of a dict's entry, or the second of a pair."""
        anchor = self._anchor()
        rest = anchor.path[len(anchor.scope) :]
        second = Field((*anchor.scope, VALUE if rest == (KEY,) else "1"), None)
        is_paired = rest[:1] in ((KEY,), ("0",)) and Field((*anchor.scope, "2"), None) not in self.fields
        return [field for field in self.fields if field == second and is_paired]

    def _is_listed(self) -> bool:
        return self._anchor().scope != self.roles["query_id"].scope

    def _scores(self) -> list[Field]:
        is_listed = self._is_listed()
        found = self._unnamed_value() or self._beside_documents(names.HIT_SCORE_NAMES if is_listed else SCORE_NAMES)
        if not (found or is_listed or "rank" in self.roles or self._may_be_split()):
            raise self._missing("score")
        others = [
            field for field in self._siblings() if names.SOUNDS_LIKE_A_SCORE(field.name) and field not in found[:1]
        ]
        if is_listed or "rank" in self.roles:  # The run has its order, unless it was reranked afterwards.
            others = [field for field in others if "rerank" in plain(field.name)]
        is_in_doubt = found and others and self.reading.mode != "lenient"
        if is_in_doubt and (rivals := self.survey.ordering_otherwise(found[0], others, self.roles["query_id"])):
            raise self._choice("score", [found[0], *rivals])
        return found

    def _may_be_split(self) -> bool:
        return self.reading.options["list_separator"] is not None and "doc_id" in self.roles

    def _grades(self) -> list[Field]:
        if found := self._unnamed_value():
            return found
        found = self._beside_documents(NAMES["relevance"])
        if self._is_listed():  # One number may grade a whole list, but under most names it could rate an answer.
            of_record = [field for field in self._free() if not field.scope and field.is_number]
            found = found or named(of_record, ("relevance", "grade", "rel"))
        if not found:
            return self._score_as_grade() or self._no_grades()
        filled = [field for field in found if field.example is not None or self.survey.is_filled(field)]
        first, *rivals = [field for field in filled if plain(field.name) == "relevance"] or filled or found[:1]
        if not all(self.survey.are_equal(first, rival) for rival in rivals):
            raise self._choice("relevance", filled)
        # Assessors often add a column of their own to a sheet, and leave its column for grades blank.
        others = [field for field in self._siblings() if field != first and not _is_never_a_grade(field)]
        if filled or named(self.fields, ["spread"]):
            others = [field for field in others if _sounds_like_a_verdict(field)]
        if others and (rivals := self.survey.possible_grades(others, first, where_blank=True)):
            raise self._choice("relevance", [first, *rivals], f"{quoted(first)} is blank where other fields are filled")
        return [first]

    def _score_as_grade(self) -> list[Field]:
        """BEIR and ranx call the grade a score, but so does every table that has a system's score beside a verdict."""
        scores = self._beside_documents(SCORE_NAMES[::-1])[:1]
        others = [field for field in self._siblings() if field not in scores and not _is_never_a_grade(field)]
        if not scores or self.reading.mode == "lenient":
            return scores
        if self._anchor().path[-1] == ITEMS:  # Where there are further lists, scores may belong to one of those.
            if others and self.survey.run_side_by_side(self._anchor(), scores[0]):
                raise self._perhaps_grades(scores)
            return [] if others else scores
        if named(others, NAMES["rank"]):
            cause = f"{quoted(scores[0])} stands beside a rank, so it looks like a run's. The qrels go before the runs"
            raise self._choice("relevance", scores + others, cause, "score-as-grade")
        if others and (rivals := self.survey.possible_grades(others, scores[0])):
            raise self._choice("relevance", scores + rivals)
        return scores

    def _no_grades(self) -> list[Field]:
        """Every document in a list counts as relevant, unless something may grade it."""
        documents = self.roles.get("doc_id")
        is_named_so = documents and plain(documents.name).startswith(names.LIST_NAMES["qrels"])
        if not (self._is_listed() or is_named_so or self._may_be_split()):
            raise self._missing("relevance")
        of_record = named([field for field in self._free() if not field.scope and field.is_number], NAMES["relevance"])
        if possible := [field for field in self._siblings() + of_record if names.SOUNDS_LIKE_A_GRADE(field.name)]:
            raise self._perhaps_grades(possible)
        return []

    def _labels(self, role: str) -> list[Field]:
        """Of a run, an assessor or a subtopic. A hit's fields describe its document, so they name no run."""
        scopes = {(), self.roles["query_id"].scope} | (set() if role == "run" else {self._anchor().scope})
        found = named([field for field in self._free() if field.scope in scopes and _is_direct(field)], NAMES[role])
        if role == "subtopic" and "assessor" in self.stated and not self.reading.every_role:
            found += filter(None, [self.roles.get("assessor")])
        sure = named(found, names.RUN_NAMES)
        if len(sure) > 1 and not self.survey.are_one_to_one(sure[0], sure[1]):
            raise self._choice(role, sure)
        return found

    # Questions

    def _asking(self, message: str, code: str = "columns") -> _Question:
        return _Question(self.reading.problem("error", code, message))

    def _options(self, role: str, fields: Sequence[Field]) -> list[str]:
        """Each with a value. pandas' index has no name, so no option can state it."""
        nameable = [field for field in fields if field.name.strip() or field.scope][:MAX_OPTIONS]
        return [f"{self.reading.option(**{role: str(field)})} {_example(field)}" for field in nameable]

    def _choice(self, role: str, fields: Sequence[Field], cause: str = "", code: str = "columns") -> _Question:
        cause = cause or f"several fields could be the {WORDS.get(role, role)}, and they give different results"
        options = self._options(role, fields)
        if role == "relevance" and not named(self._free(), SCORE_NAMES):
            options.append(f"{self.reading.option(relevance='')} (every listed document is relevant)")
        if role == "doc_id" and not any(field.scope for field in fields):
            options.append(f"{self.reading.option(doc_id='')} (each row is a document of its own)")
        return self._asking(f"{cause}. Say which is meant: {', or '.join(options)}." if options else f"{cause}.", code)

    def _perhaps_grades(self, fields: list[Field]) -> _Question:
        options = ", or ".join(self._options("relevance", fields))
        return self._asking(
            f"{quoted(fields[0])} may or may not grade the documents. Say which is meant: {options}, "
            f"or {self.reading.option(relevance='')} (every listed document is relevant)."
        )

    def _missing(self, role: str, has_lists: bool = False) -> _Question:
        """The code tells a file that is something else from one that lacks a name."""
        reading = self.reading
        others = [each for each in ("query_id", "doc_id", reading.value) if each and not self._seems_to_have(each)]
        absent = list(dict.fromkeys([role, *others]))
        if has_lists:
            cause = "no list is named like the documents" + ". The qrels go before the runs" * (
                reading.kind in OTHER_KIND
            )
            return self._choice(role, self._free(), cause, NOT_A_RUN if "score" in absent else "columns")
        cause = f"no column is named {' or '.join(absent)}"
        if absent == ["score"] and named(self.fields, NAMES["relevance"]):
            cause += ". These look like qrels, which go before the runs"
            return self._choice(role, self._free(), cause, names.LIKE_QRELS)
        if len(absent) == 1:
            return self._choice(role, self._free(), cause)
        found = ", ".join(f"{quoted(field)} {_example(field)}" for field in self.fields[:MAX_OPTIONS]) or "none"
        template = reading.option(**dict.fromkeys(absent, "NAME"))
        is_stray = "doc_id" in absent and not named(self.fields, NAMES["rank"])
        message = f"{cause}; found {found}. Say which is which with {template} (a field for each NAME)."
        return self._asking(message, names.UNKNOWN if is_stray else "columns")

    def _seems_to_have(self, role: str) -> bool:
        listed = {"score": (*SCORE_NAMES, "rank"), "relevance": (*NAMES["relevance"], *SCORE_NAMES)}.get(
            role, NAMES[role]
        )
        has_list = any(
            field.scope and names_a_list(Field(field.scope, None).name, self.reading.kind) for field in self.fields
        )
        return (
            role in self.roles
            or role in self.stated
            or bool(named(self.fields, listed))
            or (has_list and role != "query_id")
        )


def _example(field: Field) -> str:
    return "(empty)" if field.example is None else f"({quoted(field.example, 30)})"


def _is_own_query(field: Field) -> bool:
    return plain(field.name) in OWN_NAMES or plain("".join(field.steps[-2:])) in OWN_NAMES


def _is_column(field: Field) -> bool:
    """A field of the row itself, or the id of an object in it, such as document.id."""
    return _is_direct(field) or plain(field.name) in ("id", *OWN_NAMES)


def _sounds_like_a_verdict(field: Field) -> bool:
    is_graded = plain(field.name) in NAMES["relevance"] or names.SOUNDS_LIKE_A_GRADE(field.name)
    return bool(is_graded) and not names.SOUNDS_LIKE_A_SCORE(field.name)


def _is_never_a_grade(field: Field) -> bool:
    """pandas' index, what has another role, and the columns of rankeval's own judging sheets."""
    roles = ("query_id", "doc_id", "subtopic", "subgroup", "stratum", "assessor")
    is_ours = field.name in ("best_rank", "runs", "weight", "spread") or field.name.startswith(("query_", "doc_"))
    return is_ours or plain(field.name) in ("", "unnamed0", *(name for role in roles for name in NAMES[role]))
