"""How files are read."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

from rankeval.options.declaration import COUNT, TEXT, Option, Rule

TableFormat = Literal["parquet", "xlsx", "cbor", "jsonl", "json", "csv"]
RunFormat = Literal["auto", "trec", "msmarco", "scores", "colbert", TableFormat]
QrelsFormat = Literal["auto", "trec", "beir", "ntcir", "prels", "prefs", "sampled", TableFormat]


def _is_encoding(name: Any) -> bool:
    try:
        "a".encode(name)
    except LookupError, TypeError:
        return False
    return True


ENCODING = Rule("a known encoding, such as cp1252 or utf-16", _is_encoding)

ColumnNames = str | Mapping[str, str]
RUN_COLUMNS = ("query_id", "doc_id", "score", "rank", "run")
QRELS_COLUMNS = ("query_id", "doc_id", "relevance", "subtopic", "subgroup", "stratum", "assessor")
EXCLUDE_COLUMNS = ("query_id", "doc_id")


def option_pairs(given: str | Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    """The pairs of a dict, or of text such as a=1,b=2. What follows a = may hold commas."""
    if not isinstance(given, str):
        return list(given.items())
    parts = [pair.partition("=") for pair in re.split(r",(?=[^,=]+=)", given)]
    return [(name.strip(), value.strip() if equals else None) for name, equals, value in parts]


def _pairs_rule(words: str, allows: Callable[[Any, Any], bool]) -> Rule:
    def allows_all(given: Any) -> bool:
        pairs = option_pairs(given) if isinstance(given, str | Mapping) else [(None, None)]
        return len(dict(pairs)) == len(pairs) and all(allows(name, value) for name, value in pairs)

    return Rule(words, allows_all)


def _columns_option(what: str, example: str, roles: tuple[str, ...]) -> Option:
    def allows(role: Any, path: Any) -> bool:
        return role in roles and isinstance(path, str) and (path != "" or role != "query_id")

    rule = _pairs_rule(f"pairs such as {example}, one for any of {', '.join(roles)}", allows)
    return _reading(
        f"Which field of {what} is which, as in {example}; for {', '.join(roles)}", None, rule, metavar="PAIRS"
    )


def _is_grade(word: Any, grade: Any) -> bool:
    return word not in (None, "") and re.fullmatch(r"-?\d+(\.\d*)?", str(grade)) is not None


GRADES = _pairs_rule("pairs of a word and its grade, such as Exact=2,Partial=1,Irrelevant=0", _is_grade)

_reading = partial(Option, "Reading files", metavar="NAME")


class ReadingOptions(TypedDict, total=False):
    run_format: Annotated[RunFormat, _reading("The format of the runs", "auto")]
    qrels_format: Annotated[QrelsFormat, _reading("The format of the qrels", "auto")]
    run_columns: Annotated[
        ColumnNames | None, _columns_option("a run", "query_id=question,doc_id=hits.url", RUN_COLUMNS)
    ]
    qrels_columns: Annotated[ColumnNames | None, _columns_option("the qrels", "relevance=vote", QRELS_COLUMNS)]
    exclude_columns: Annotated[ColumnNames | None, _columns_option("--exclude", "doc_id=seen", EXCLUDE_COLUMNS)]
    list_separator: Annotated[
        str | None, _reading("What separates the items of a list in one cell", rule=TEXT, metavar="SEP")
    ]
    grades: Annotated[
        str | Mapping[Any, float] | None,
        _reading("The grade of each word or number in the qrels, as in Exact=2,Other=0", rule=GRADES, metavar="PAIRS"),
    ]
    encoding: Annotated[str | None, _reading("The encoding of files that declare none, if not UTF-8", rule=ENCODING)]
    subset: Annotated[str | None, _reading("The subset, split or sheet to read, if a file has several", rule=TEXT)]
    block_size: Annotated[int, _reading("Bytes read at a time", 2 << 20, COUNT, has_flag=False, is_recorded=False)]
