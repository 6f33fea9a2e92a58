"""The second step: which field plays each role. A role is filled without asking only if there is one answer."""

from collections.abc import Sequence
from dataclasses import dataclass

from rankeval.errors import NOT_A_RUN, InputError, Problem, quoted
from rankeval.readers import names
from rankeval.readers.names import NAMES, OWN_NAMES, SCORE_NAMES, names_a_list, plain
from rankeval.readers.paths import ITEMS, KEY, VALUE, Field, Path, fields_at, fields_within, named
from rankeval.readers.reading import Kind, Reading
from rankeval.readers.survey import Survey
from rankeval.readers.values import WORDS

MAX_OPTIONS = 16
OTHER_KIND: dict[Kind, Kind] = {"run": "qrels", "qrels": "run"}
VALUE_NAMES = {"score": (*SCORE_NAMES, "rank"), "relevance": (*NAMES["relevance"], *SCORE_NAMES), "": ()}
WRONG_ORDER = "The qrels go before the runs"


@dataclass(frozen=True)
class Mapping:
    """The field of each role that the input has."""

    roles: dict[str, Field]
    inferred: str  # If a role was filled by a name other than its own, the option that states the mapping.
    guessed: str  # If that role is the query's or the document's, an option for each field that could be the document.


def mapping_of(fields: Sequence[Field], survey: Survey, reading: Reading) -> Mapping | Problem:
    """The mapping, or the question that the user must answer first. The `survey` compares fields over all rows."""
    try:
        return _Mapper(fields, survey, reading).mapping()
    except InputError as question:
        return question.problem


class _Mapper:
    """The method for a role gives its field first, or none if the input lacks it, or raises the question to ask."""

    def __init__(self, fields: Sequence[Field], survey: Survey, reading: Reading) -> None:
        # A list that is empty in some batch is no field beside what it holds in others.
        holders = {field.path[:end] for field in fields for end in range(len(field.path))}
        self.fields = [field for field in fields if field.example is not None or field.path not in holders]
        if reading.options["list_separator"]:
            self.fields = _with_cells_as_lists(self.fields, reading)
        self.survey = survey
        self.reading = reading
        self.stated = reading.stated
        self.roles: dict[str, Field] = {}

    def mapping(self) -> Mapping:
        reading = self.reading
        lists = [field for field in self.fields if field.scope]
        has_lists = lists and (
            named(self.fields, names.RECORD_QUERY_NAMES) or _is_named_list(lists[0].scope, reading.kind)
        )
        if not self.stated and not has_lists and names.is_report([field.path[0] for field in self.fields]):
            raise reading.fatal(NOT_A_RUN, f"this is a table of results, not a {reading.kind} file.")
        self._take_stated()
        finders = {
            "query_id": self._queries,
            "doc_id": self._documents,
            "score": self._scores,
            "relevance": self._grades,
        }
        rest = ("rank", "score", "run") if reading.kind == "run" else (reading.value, *reading.labels)
        for role in filter(None, ("query_id", "doc_id", *rest)):
            is_open = role not in self.roles and self.stated.get(role) != ""
            if is_open and (found := finders[role]() if role in finders else self._labels(role)):
                self.roles[role] = found[0]
        main = {role: self.roles[role] for role in ("query_id", "doc_id", reading.value) if role in self.roles}
        inferred = {role for role, field in main.items() if role not in self.stated and _is_inferred(field)}
        option = reading.option(**{role: str(field) for role, field in main.items() if field.name not in ("", KEY)})
        others = [field for field in self.free if _may_hold_ids(field)]
        is_guess = inferred - {reading.value} and others and "doc_id" in main
        guessed = ", or ".join(self._options("doc_id", [main["doc_id"], *others])) if is_guess else ""
        return Mapping(self.roles, option if inferred else "", guessed)

    @property
    def free(self) -> list[Field]:
        return [field for field in self.fields if field not in self.roles.values()]

    def _take_stated(self) -> None:
        """What is stated for the documents may be a whole list of hits, so it is left to `_documents`."""
        for role, path in self.stated.items():
            found = fields_at(path, self.fields) if path and role != "doc_id" else []
            if len(found) > 1:
                raise self._question(role, found, f"several fields are named {quoted(path)}")
            if found:
                self.roles[role] = found[0]
            elif path and role != "doc_id" and (role == "query_id" or not self._empty_lists()):
                raise self._question(role, self.fields, f"no field is named {quoted(path)}")

    def _empty_lists(self) -> list[Field]:
        """A search may have found nothing for any query, and then nothing can be known about its hits."""
        lists = [field for field in self.fields if field.example is None and field.is_plain_list]
        return [field for field in lists if not field.name or names_a_list(field.name, self.reading.kind)]

    # Queries

    def _queries(self) -> list[Field]:
        singles = [field for field in self.free if not field.is_plain_list]
        is_table = any(field.is_direct and not field.scope for field in named(singles, NAMES["doc_id"]))
        found = named(singles, NAMES["query_id"] if is_table else names.RECORD_QUERY_NAMES)
        keys = [field for field in singles if field.path == (KEY,)]
        outer = [field for field in found if not field.scope and (field.is_direct or plain(field.name) != "id")]
        outer = keys + ([field for field in outer if field.is_direct or named([field], OWN_NAMES)] or outer)
        # The records may be under a wrapper, whose own name or id could be taken for a query.
        inner = [field for field in found if field.scope and self._is_in_record(field, bool(keys or not outer))]
        candidates = named(outer or inner, OWN_NAMES) or outer + inner
        if not candidates:
            raise self._missing("query_id")
        if not all(self.survey.are_one_to_one(candidates[0], rival) for rival in candidates[1:]):
            raise self._question("query_id", candidates)
        return candidates

    def _is_in_record(self, field: Field, is_name_enough: bool) -> bool:
        """Whether a field in a list belongs to a record for a query, and not to a hit."""
        lists = [
            Field(each.scope).name for each in self.fields if each.is_within(field.scope) and each.scope != field.scope
        ]
        has_documents = any(names_a_list(name, self.reading.kind) or "rating" in plain(name) for name in lists)
        return (has_documents and field.is_direct) or (is_name_enough and bool(named([field], NAMES["query_id"])))

    # Documents

    def _documents(self) -> list[Field]:
        query = self.roles["query_id"]
        fields = [field for field in self.free if field.is_within(query.scope)]
        if "doc_id" in self.stated:
            return [self._stated_document(self.stated["doc_id"], fields)]
        singles = [field for field in fields if field.scope == query.scope]
        columns = [field for field in singles if field.is_direct or plain(field.name) in ("id", *OWN_NAMES)]
        in_table = named(columns, NAMES["doc_id"])
        if in_table and (self._has_values() or (singles == fields and in_table[0].example is not None)):
            return [self._one_id(in_table)]
        lists = self._lists(fields)
        candidates = [self._id_in(inside) for inside in self._lists_of_documents(lists)]
        if self.reading.kind != "run" or not candidates:
            candidates += filter(self._names_one_document, singles)
        if not candidates and lists:
            is_stray = self.reading.kind == "run" and not named(fields, VALUE_NAMES["score"])
            cause = f"no list is named like the documents. {WRONG_ORDER}"
            raise self._question("doc_id", fields, cause, NOT_A_RUN if is_stray else "columns")
        if not candidates:
            raise self._missing("doc_id")
        if candidates[0].path.count(ITEMS) > query.path.count(ITEMS) + 1:
            lists_within = [field for field in fields if field.scope]
            raise self._question("doc_id", lists_within, "each query has lists within a list, which may not all be ids")
        if not all(self.survey.are_equal(candidates[0], rival) for rival in candidates[1:]):
            raise self._question("doc_id", candidates)
        return candidates

    def _stated_document(self, path: str, fields: list[Field]) -> Field:
        """The path may also name a list of hits, or an object."""
        found = fields_at(path, fields)
        if len(found) > 1:
            raise self._question("doc_id", found, f"several fields are named {quoted(path)}")
        if found and (found[0].example is not None or self._has_values()):
            return found[0]
        inside = found or fields_within(path, fields) or self._empty_lists()
        if not inside:
            raise self._question("doc_id", fields, f"no field of a query is named {quoted(path)}")
        lists = self._lists(inside)
        return self._id_in(next(iter(self._lists_of_documents(lists) or lists.values()), inside))

    def _has_values(self) -> bool:
        """Whether the query's own rows have a score, a rank or a grade, as those of a table do."""
        singles = [field for field in self.fields if field.scope == self.roles["query_id"].scope and field.is_direct]
        is_stated = any(self.roles.get(role) in singles for role in (self.reading.value, "rank"))
        return is_stated or bool(named(singles, VALUE_NAMES[self.reading.value]))

    def _lists(self, fields: list[Field]) -> dict[Path, list[Field]]:
        """The fields in each list of a record. A field that is always null counts if it is named like a list."""
        start = len(self.roles["query_id"].scope)
        lists: dict[Path, list[Field]] = {}
        for field in fields:
            if ITEMS in field.path[start:]:
                lists.setdefault(field.path[: field.path.index(ITEMS, start)], []).append(field)
            elif field.example is None and ("doc_id" in self.stated or names_a_list(field.name, self.reading.kind)):
                lists[field.path] = [Field((*field.path, ITEMS))]
        return lists

    def _lists_of_documents(self, lists: dict[Path, list[Field]]) -> list[list[Field]]:
        """Those that are named so; or else all that are not named as something else."""
        kind = self.reading.kind

        def may_list_documents(path: Path) -> bool:
            word = plain(Field(path).name)
            are_values = lists[path][0].is_plain_list and named(lists[path], VALUE_NAMES["score"] + NAMES["relevance"])
            is_other_kind = kind in OTHER_KIND and _is_named_list(path, OTHER_KIND[kind])
            return not (are_values or is_other_kind or word.startswith(names.NEVER_DOCUMENTS) or "answer" in word)

        own = [path for path in lists if _is_named_list(path, kind)]
        others = list(filter(may_list_documents, lists))
        filled = [path for path in others if any(field.example is not None for field in lists[path])]
        # A name such as doc_ids suits the gold list that a run's records often carry, too.
        if kind == "run" and own and not any(_is_named_as_ranking(path) for path in own):
            own += [path for path in filled if path not in own and _could_be_ids(lists[path])]
        return [lists[path] for path in own or filled or others]

    def _names_one_document(self, field: Field) -> bool:
        """Such as expected_source, which holds one id where others hold a list."""
        is_id = isinstance(field.example, str) or (field.is_number and plain(field.name).endswith("id"))
        is_grade = plain(field.name) in NAMES["relevance"]
        return is_id and not is_grade and field.is_direct and names_a_list(field.name, self.reading.kind)

    def _id_in(self, inside: list[Field]) -> Field:
        """The field of a list's items that names the document."""
        items = min((field.scope for field in inside), key=len)
        by_rest = {field.path[len(items) :]: field for field in inside}
        if found := by_rest.get(()) or by_rest.get((KEY,)):
            return found
        if by_rest.keys() == {("0",), ("1",)}:
            return by_rest["0",]
        filled = [field for field in inside if field.scope == items and field.example is not None]
        if candidates := named(filled, names.HIT_ID_NAMES):
            return self._one_id(candidates)
        raise self._question("doc_id", inside, "no field of the list's items is named like a document's id")

    def _one_id(self, candidates: list[Field]) -> Field:
        """PyTerrier's docid is an internal number beside the real id, docno."""
        own = [field for field in named(candidates, OWN_NAMES) if field.is_direct]
        for name in ("doc_id", "docno"):
            if spelled := [field for field in own if field.name == name]:
                return spelled[0]
        first, *rivals = own or candidates
        if not all(self.survey.are_one_to_one(first, rival, within=self.roles["query_id"]) for rival in rivals):
            raise self._question("doc_id", candidates)
        return first

    # Scores, ranks and grades

    @property
    def document(self) -> Field:
        """With `doc_id=`, a score or a grade stands for it."""
        return self.roles.get("doc_id") or self.roles.get(self.reading.value) or self.roles["query_id"]

    @property
    def is_listed(self) -> bool:
        """Whether the documents come in a list for each query."""
        return self.document.scope != self.roles["query_id"].scope

    def _siblings(self) -> list[Field]:
        """The other fields of a document's row or hit, or the lists beside a plain list of documents."""
        if self.document.is_plain_list:
            return [field for field in self.free if field.is_plain_list and field.path[:-2] == self.document.path[:-2]]
        return [field for field in self.free if field.scope == self.document.scope and field.is_direct]

    def _unnamed_value(self) -> list[Field]:
        """The value of a dict's entry, or the second of a pair."""
        scope = self.document.scope
        second = {KEY: VALUE, "0": "1"}.get("".join(self.document.path[len(scope) :][:1]))
        is_pair = Field((*scope, "2")) not in self.fields
        return [field for field in self.fields if field.path == (*scope, second) and is_pair]

    def _scores(self) -> list[Field]:
        found = self._unnamed_value() or named(
            self._siblings(), names.HIT_SCORE_NAMES if self.is_listed else SCORE_NAMES
        )
        has_order = self.is_listed or "rank" in self.roles
        if not (found or has_order):
            raise self._missing("score")
        others = [field for field in self._siblings() if names.SOUNDS_LIKE_A_SCORE(field.name)]
        # A list or a rank shows which score ordered the run, unless that was reranked afterwards.
        others = [field for field in others if field not in found[:1] and (not has_order or "rerank" in plain(field))]
        is_in_doubt = found and others and self.reading.mode != "lenient"
        if is_in_doubt and (rivals := self.survey.ordering_otherwise(found[0], others, self.roles["query_id"])):
            raise self._question("score", [found[0], *rivals])
        return found

    def _grades(self) -> list[Field]:
        if found := self._unnamed_value():
            if "doc_id" in self.stated and self.document.name == "0":  # The pair may be a title and a sentence.
                raise self._question("relevance", found, "the second of each pair may or may not be a grade")
            return found
        # One number may grade a whole list, but under most names it could rate an answer.
        of_record = [field for field in self.free if field.scope == self.roles["query_id"].scope]
        of_record = [field for field in of_record if field.is_number or (self.is_listed and _spells_grades(field))]
        found = named(self._siblings(), NAMES["relevance"]) or named(of_record, ("relevance", "grade", "rel"))
        if not found:
            return self._score_as_grade() or self._no_grades(named(of_record, NAMES["relevance"]))
        filled = [field for field in found if field.example is not None or self.survey.is_filled(field)]
        first, *rivals = [field for field in filled if plain(field.name) == "relevance"] or filled or found[:1]
        if not all(self.survey.are_equal(first, rival) for rival in rivals):
            raise self._question("relevance", filled)
        # Assessors often add a column of their own to a sheet, and leave its column for grades blank.
        others = [field for field in self._siblings() if field != first and not names.is_never_a_grade(field.name)]
        others = [field for field in others if not names.SOUNDS_LIKE_A_SCORE(field.name) and plain(field) != "rank"]
        if named(self.fields, ["spread"]):  # A table of disagreements has a column of grades for each judge.
            others = [field for field in others if names.sounds_like_a_verdict(field.name)]
        has_gaps = others and self.survey.has_blanks(first, self.roles["query_id"])
        if has_gaps and (rivals := self.survey.possible_grades(others, first, where_blank=True)):
            raise self._question("relevance", [first, *rivals], f"{quoted(first)} is blank where others are filled")
        return [first]

    def _score_as_grade(self) -> list[Field]:
        """BEIR and ranx call the grade a score, but so does every table that has a system's score beside a verdict."""
        scores = named(self._siblings(), SCORE_NAMES[::-1])[:1]
        others = [field for field in self._siblings() if field not in scores and not names.is_never_a_grade(field.name)]
        if not scores or not others or self.reading.mode == "lenient":
            return scores
        if self.document.is_plain_list:  # The scores may belong to one of the other lists.
            if self.survey.run_side_by_side(self.document, scores[0]):
                raise self._question("relevance", scores, f"{quoted(scores[0])} may or may not grade the documents")
            return []
        if named(others, NAMES["rank"]):
            cause = f"{quoted(scores[0])} stands beside a rank, so it looks like a run's. {WRONG_ORDER}"
            raise self._question("relevance", scores + others, cause, "score-as-grade")
        if rivals := self.survey.possible_grades(others, scores[0]):
            raise self._question("relevance", scores + rivals)
        return scores

    def _no_grades(self, of_record: list[Field]) -> list[Field]:
        """Every document in a list counts as relevant, unless something may grade it."""
        is_named_so = plain(self.document.name).startswith(names.LIST_NAMES["qrels"])
        if not (self.is_listed or is_named_so):
            raise self._missing("relevance")
        possible = [field for field in self._siblings() + of_record if names.SOUNDS_LIKE_A_GRADE(field.name)]
        possible += [field for field in self._siblings() if field not in possible and self._could_grade(field)]
        if possible:
            raise self._question("relevance", possible, f"{quoted(possible[0])} may or may not grade the documents")
        return []

    def _could_grade(self, field: Field) -> bool:
        """Truth values, or scores, of which each document has one."""
        is_score = field.is_number and names.SOUNDS_LIKE_A_SCORE(field.name) and self.reading.mode != "lenient"
        return bool(is_score or isinstance(field.example, bool)) and self.survey.run_side_by_side(self.document, field)

    def _labels(self, role: str) -> list[Field]:
        """Of a rank, a run, an assessor or a subtopic. A hit's fields describe its document, so they name no run."""
        if role == "rank":
            return named(self._siblings(), NAMES[role])
        scopes = {(), self.roles["query_id"].scope, () if role == "run" else self.document.scope}
        found = named([field for field in self.free if field.scope in scopes and field.is_direct], NAMES[role])
        if role == "subtopic" and "assessor" in self.roles and not self.reading.every_role:
            found.append(self.roles["assessor"])
        sure = named(found, names.RUN_NAMES)
        if len(sure) > 1 and not self.survey.are_one_to_one(sure[0], sure[1]):
            raise self._question(role, sure)
        return found

    # Questions

    def _options(self, role: str, fields: Sequence[Field]) -> list[str]:
        """One for each field, with one of its values. pandas' index has no name, so no option can state it."""
        nameable = [field for field in fields if field.name.strip() or field.scope][:MAX_OPTIONS]
        return [f"{self.reading.option(**{role: str(field)})} {_example(field)}" for field in nameable]

    def _question(self, role: str, fields: Sequence[Field], cause: str = "", code: str = "columns") -> InputError:
        option = self.reading.option
        options = self._options(role, sorted(fields, key=lambda field: field.path.count(ITEMS)))
        if role == "query_id" and len({field.path[0] for field in self.fields}) == 1:
            options.append(f"{option(query_id=KEY)} (the one key is a query)")
        if role == "doc_id" and not any(field.scope for field in self.fields):
            options.append(f"{option(doc_id='')} (each row is a document of its own)")
        if role == "relevance":
            options.append(f"{option(relevance='')} (every listed document is relevant)")
        cause = cause or f"several fields could be the {WORDS.get(role, role)}, and they give different results"
        if not options:
            return self.reading.fatal(code, f"{cause}. If cells hold several ids, give --list-separator.")
        return self.reading.fatal(code, f"{cause}. Say which is meant: {', or '.join(options)}.")

    def _missing(self, role: str) -> InputError:
        """The code tells a file that is something else from one that lacks a name."""
        reading = self.reading
        listed = {"query_id": NAMES["query_id"], "doc_id": NAMES["doc_id"], reading.value: VALUE_NAMES[reading.value]}
        lacking = [each for each in listed if each and not named(self.fields, listed[each])]
        lacking = [each for each in lacking if each not in self.roles | self.stated]
        lists = [field for field in self.fields if field.scope]
        if named(lists, names.HIT_ID_NAMES) or any(_is_named_list(field.scope, reading.kind) for field in lists):
            lacking = []  # Once the query is known, the rest may follow.
        absent = list(dict.fromkeys([role, *lacking]))
        cause = f"no column is named {' or '.join(absent)}"
        if absent == ["score"] and named(self.fields, NAMES["relevance"]):
            cause += ". These look like qrels, which go before the runs"
            return self._question(role, self.free, cause, names.LIKE_QRELS)
        if len(absent) == 1:
            return self._question(role, self.free, cause)
        found = ", ".join(f"{quoted(field)} {_example(field)}" for field in self.fields[:MAX_OPTIONS]) or "none"
        template = reading.option(**dict.fromkeys(absent, "NAME"))
        code = names.UNKNOWN if "doc_id" in absent and not named(self.fields, NAMES["rank"]) else "columns"
        return reading.fatal(
            code, f"{cause}; found {found}. Say which is which with {template} (a field for each NAME)."
        )


def _example(field: Field) -> str:
    return "(empty)" if field.example is None else f"({quoted(field.example, 30)})"


def _spells_grades(field: Field) -> bool:
    """In CSV, a number is text too."""
    return isinstance(field.example, str) and field.example[:1].isdigit() and plain(field.name) in NAMES["relevance"]


def _is_named_as_ranking(path: Path) -> bool:
    return any(plain(step).startswith(names.LIST_NAMES["run"]) for step in Field(path).steps) or not Field(path).name


def _could_be_ids(inside: list[Field]) -> bool:
    """Whether a list holds short words, or hits with an id."""
    first = inside[0].example
    is_word = inside[0].is_plain_list and isinstance(first, str) and " " not in first
    return is_word or bool(named(inside, names.HIT_ID_NAMES) and not inside[0].is_plain_list)


def _may_hold_ids(field: Field) -> bool:
    return field.example is not None and (not field.is_number or "id" in plain(field.name))


def _with_cells_as_lists(fields: list[Field], reading: Reading) -> list[Field]:
    """--list-separator splits the documents, and columns with plural names. A run with a score in each row has none."""
    columns = [field for field in fields if len(field.path) == 1 and field.path != (KEY,)]
    stated = {role: fields_at(path, columns) for role, path in reading.stated.items() if path}
    values = named(columns, VALUE_NAMES["score"]) + stated.get("score", [])
    if reading.kind == "run" and not all(plain(field.name).endswith("s") for field in values):
        return fields
    documents = stated.get("doc_id") or [field for field in columns if names_a_list(field.name, reading.kind)]
    plurals = [
        field for field in columns if plain(field.name).endswith("s") and field not in stated.get("query_id", ())
    ]
    split = [field for field in documents + plurals if plain(field.name) not in NAMES["relevance"]]
    separator = reading.options["list_separator"] or ""
    grades = named(columns, NAMES["relevance"]) + stated.get("relevance", [])
    split += [field for field in grades if separator in str(field.example)]
    return [Field((*field.path, ITEMS), field.example) if field in split else field for field in fields]


def _is_inferred(field: Field) -> bool:
    """A dict's keys and a pair's two places have no names, so nothing else can be meant by them."""
    has_own_name = plain(field.name) in OWN_NAMES and (field.is_direct or field.is_plain_list)
    return not has_own_name and field.name not in ("", KEY, "0", "1")


def _is_named_list(path: Path, kind: Kind) -> bool:
    """Hugging Face's datasets store a list of hits as an object of lists, such as hits.id."""
    *outer, name = ["", "", *Field(path).steps]
    has_ids = plain(name).removesuffix("s") in names.HIT_ID_NAMES
    return not name or names_a_list(name, kind) or (has_ids and names_a_list(outer[-1], kind))
