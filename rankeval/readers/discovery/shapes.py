"""Tells one run in memory from several. Text in a list within a dict is a document id, and never a path."""

import os
from collections.abc import Iterable, Iterator, Mapping, ValuesView
from typing import Any

import pandas as pd
import pyarrow as pa

from rankeval.io.sources import is_path
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.layouts import matching_columns
from rankeval.readers.nested.list_fields import names_a_list
from rankeval.readers.nested.lists import KEYED, fields_of, is_collection
from rankeval.readers.nested.objects import Entries, is_missing, names_in
from rankeval.readers.reading import Kind

SAMPLE_RECORDS = 100
LAZY = (Iterator, ValuesView)


def is_table(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) or (hasattr(data, "__arrow_c_stream__") and not is_collection(data))


def repeatable(given: Any) -> Any:
    """A path, DataFrame, Arrow table, dict or list. Iterators and streams are read, since it may be needed twice."""
    if is_path(given) or isinstance(given, pa.Table | Entries):
        return given
    if isinstance(given, pd.DataFrame):
        # groupby leaves the queries in the index.
        is_indexed = any(given.index.names) and "query_id" not in matching_columns(list(given), "run", None)
        return given.reset_index(allow_duplicates=True) if is_indexed else given
    if isinstance(given, Mapping):
        if not any(issubclass(kind, LAZY) for kind in set(map(type, given.values()))):
            return given
        return {key: list(value) if isinstance(value, LAZY) else value for key, value in given.items()}
    if isinstance(given, pd.Series):
        return Entries(given.index.tolist(), given.tolist())
    if is_table(given):
        return pa.table(given)
    if hasattr(given, "with_format"):
        # One of Hugging Face's datasets. The table that it stores is that before any select or filter.
        return given.with_format("arrow")[:] if hasattr(given, "__len__") else list(given)
    if hasattr(given, "to_dict"):  # ranx
        return given.to_dict()
    return list(given) if isinstance(given, Iterable) else given


def is_columns(data: Any, kind: Kind, options: ScoringOptions | None = None) -> bool:
    """Whether a dict is a table, with a list for each column."""
    if len(data) > SAMPLE_RECORDS or not all(map(is_collection, data.values())):
        return False
    found = matching_columns(list(data), kind, options)
    are_nested = {is_collection(_first(column)) for column in data.values()}
    return "query_id" in found and ("doc_id" in found or are_nested == {True, False})


def column_names(data: Any) -> list[str]:
    """Of a table or of records, once they are `repeatable`. A dict of queries has none."""
    if isinstance(data, pa.Table):
        return data.column_names
    if isinstance(data, pd.DataFrame) or (isinstance(data, Mapping) and is_columns(data, "run")):
        return list(map(str, data))
    records = data[:SAMPLE_RECORDS] if isinstance(data, list) else []
    return list(map(str, names_in(fields_of(record) or () for record in records)))


def is_one_run(given: Any, options: ScoringOptions) -> bool:
    """Otherwise it is a list of runs, or a dict of them by name."""
    if isinstance(given, Mapping):
        has_content = False
        for key, value in given.items():
            if not _is_blank(value):
                has_content = True
                if _is_ranking(key, value, options):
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


def _is_ranking(key: Any, value: Any, options: ScoringOptions) -> bool:
    """Whether a dict's value is one query's documents, as opposed to a run."""
    if isinstance(value, Mapping | pd.Series):
        inner = _first(value.values() if isinstance(value, Mapping) else value)
        return not (_is_container(inner) or _is_run_object(inner))
    if isinstance(value, str) or _is_run_object(value) or not isinstance(value, Iterable):
        return False
    member = _first(value)
    if _is_run_object(member):
        return False
    fields = fields_of(member)
    if fields is None:
        return not (isinstance(member, tuple) and len(member) == 3)
    if any(is_collection(each) and names_a_list(name, "run") for name, each in fields.items()):
        return False
    # A run's records name their query. Hits may too, but then it is their key.
    query = matching_columns(list(fields), "run", options).get("query_id")
    return str(list(fields.values())[query[0]]) == str(key) if query else _is_record(fields)


def _is_record(fields: Mapping[Any, Any]) -> bool:
    """As opposed to `{query: documents}`, or to runs by their names."""
    return not all(_is_container(value) or _is_run_object(value) or is_missing(value) for value in fields.values())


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
