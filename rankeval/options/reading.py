"""How files are read."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, TypedDict

from rankeval.options.declaration import COUNT, TEXT, Option, Rule

# Each is a module of readers/formats. The first that recognises a file reads it.
TableFormat = Literal["parquet", "xlsx", "cbor", "jsonl", "json", "csv"]
RunFormat = Literal["auto", "trec", "msmarco", "scores", "colbert", TableFormat]
QrelsFormat = Literal["auto", "trec", "beir", "ntcir", "prels", "prefs", TableFormat]


def _is_encoding(name: Any) -> bool:
    try:
        "a".encode(name)
    except LookupError, TypeError:
        return False
    return True


ENCODING = Rule("a known encoding, such as cp1252 or utf-16", _is_encoding)

ColumnNames = str | Mapping[str, str]
RUN_COLUMNS = ("query_id", "doc_id", "score", "rank", "run")
QRELS_COLUMNS = ("query_id", "doc_id", "relevance", "subtopic", "subgroup")


def column_pairs(given: ColumnNames) -> list[tuple[str, str]]:
    """What each column is, and its name. A name may hold commas."""
    if isinstance(given, Mapping):
        return list(given.items())
    parts = [pair.partition("=") for pair in re.split(r",(?=\s*\w+\s*=)", given)]
    return [(role.strip(), name.strip()) for role, _, name in parts]


def _columns_rule(roles: tuple[str, ...]) -> Rule:
    def allows(given: Any) -> bool:
        if not isinstance(given, str | Mapping):
            return False
        pairs = column_pairs(given)
        if not all(role in roles and isinstance(name, str) for role, name in pairs):
            return False
        are_distinct = len(dict(pairs)) == len(pairs)
        return are_distinct and all(name or role not in ("query_id", "doc_id") for role, name in pairs)

    return Rule(f"pairs such as query_id=question,doc_id=found, one for any of {', '.join(roles)}", allows)


_reading = partial(Option, "Reading files", metavar="NAME")


class ReadingOptions(TypedDict, total=False):
    run_format: Annotated[RunFormat, _reading("The format of the runs", "auto")]
    qrels_format: Annotated[QrelsFormat, _reading("The format of the qrels", "auto")]
    run_columns: Annotated[
        ColumnNames | None,
        _reading(
            f"Which column of a run is which, as in query_id=question,doc_id=found; for {', '.join(RUN_COLUMNS)}",
            rule=_columns_rule(RUN_COLUMNS),
            metavar="PAIRS",
        ),
    ]
    qrels_columns: Annotated[
        ColumnNames | None,
        _reading(
            f"Which column of the qrels is which, as in relevance=vote; for {', '.join(QRELS_COLUMNS)}",
            rule=_columns_rule(QRELS_COLUMNS),
            metavar="PAIRS",
        ),
    ]
    encoding: Annotated[str | None, _reading("The encoding of files that declare none, if not UTF-8", rule=ENCODING)]
    subset: Annotated[str | None, _reading("The subset, split or sheet to read, if a file has several", rule=TEXT)]
    block_size: Annotated[int, _reading("Bytes read at a time", 2 << 20, COUNT, has_flag=False, is_recorded=False)]
