"""Tells one input in memory from several. Text in a list within a dict is a document id, and never a path."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from rankeval.readers.formats.objects import LAZY, is_table
from rankeval.readers.names import NAMES, names_a_list, plain
from rankeval.readers.reading import Reading
from rankeval.readers.values import KEYED, fields_of, is_collection, is_missing

RESPONSE_KEYS = ("hits", "results", "matches", "ids")


def is_one_input(given: Any, reading: Reading) -> bool:
    """Otherwise it is a list of runs, or a dict of them by name."""
    if isinstance(given, Mapping):
        if any(path.partition(".")[0] in given for path in reading.stated.values() if "." in path):
            return True  # A wrapper, which the user's path goes through.
        has_content = False
        for key, value in given.items():
            if not _is_blank(value):
                has_content = True
                if _is_ranking(key, value, reading):
                    return True
        return not has_content
    return not isinstance(given, list) or (bool(given) and _is_row(given[0]))


def _is_blank(value: Any) -> bool:
    return is_missing(value) or ((isinstance(value, Mapping) or is_collection(value)) and len(value) == 0)


def _first(values: Iterable[Any]) -> Any:
    return next((value for value in values if not is_missing(value)), None)


def _is_container(value: Any) -> bool:
    return isinstance(value, KEYED + LAZY) or is_collection(value)


def _is_run_object(value: Any) -> bool:
    """Whether its type alone shows it to be a run, or several."""
    is_foreign = hasattr(value, "with_format") or (hasattr(value, "to_dict") and hasattr(value, "__len__"))
    is_result = hasattr(value, "as_report")
    return isinstance(value, os.PathLike) or is_table(value) or is_foreign or is_result


def _is_ranking(key: Any, value: Any, reading: Reading) -> bool:
    """Whether a dict's value is one query's documents, as opposed to a run."""
    if isinstance(value, Mapping | pd.Series):
        inner = _first(value.values() if isinstance(value, Mapping) else value)
        if not (_is_container(inner) or _is_run_object(inner)):
            return True
        # A search engine's response starts with its hits, or has the field that the user has named.
        return plain(next(iter(value.keys()))) in RESPONSE_KEYS or any(step in value for step in reading.asked)
    if isinstance(value, str) or _is_run_object(value):
        return False
    if not is_collection(value):
        return fields_of(value) is not None  # A search engine's response.
    member = _first(value)
    if _is_run_object(member):
        return False
    fields = fields_of(member)
    if fields is None:
        return not (isinstance(member, tuple) and len(member) == 3) or reading.stated.keys() == {"doc_id"}
    if any(is_collection(each) and names_a_list(name, reading.kind) for name, each in fields.items()):
        return False
    # A run's records name their query. Hits may too, but then it is their key.
    stated = reading.stated.get("query_id")
    queries = [name for name in fields if (name == stated if stated else plain(name) in NAMES["query_id"])]
    if queries:
        return str(fields[queries[0]]) == str(key)
    return not isinstance(member, Mapping) or "doc_id" in reading.stated or _is_record(fields)


def _is_record(fields: Mapping[Any, Any]) -> bool:
    """As opposed to `{query: documents}`, or to runs by their names."""
    has_both_forms = {dict, list} <= set(map(type, fields.values()))  # A run keeps to one.
    return has_both_forms or not all(
        _is_container(value) or _is_run_object(value) or is_missing(value) for value in fields.values()
    )


def _is_row(item: Any) -> bool:
    """Whether a list's item is a row of one run, as opposed to a run."""
    if isinstance(item, tuple):
        return True
    if isinstance(item, str) or _is_run_object(item):
        return False
    if is_collection(item):
        # Bare lists of ids lack their queries and are refused, but they must not be opened as paths.
        member = _first(item)
        return not (isinstance(member, tuple | Mapping) or _is_run_object(member))
    fields = fields_of(item)
    return fields is not None and _is_record(fields)
