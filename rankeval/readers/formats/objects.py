"""Python's objects, whether they were given in memory or have been loaded from JSON or CBOR."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.segments import Ints
from rankeval.errors import NOT_A_RUN, quoted, some
from rankeval.io.sources import is_path
from rankeval.readers import names
from rankeval.readers.paths import ITEMS, KEY, VALUE
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, held_whole
from rankeval.readers.tables import MAX_FIELDS, Batch, Column, IsHeader, Table, batch_of, held_table
from rankeval.readers.values import KEYED, NUMBER, Entries, fields_of, is_collection, is_missing

LAZY = (Iterator, ValuesView)
MAX_CBOR_DEPTH = 8
IS_A_VALUE = re.compile(rf"[Ll]?{NUMBER}|nan|None|True|False").fullmatch


def is_table(data: Any) -> bool:
    return isinstance(data, pd.DataFrame) or (hasattr(data, "__arrow_c_stream__") and not is_collection(data))


def repeatable(given: Any) -> Any:
    """A path, DataFrame, Arrow table, dict or list. Iterators and streams are read, since it may be needed twice."""
    if is_path(given) or isinstance(given, pa.Table | Entries):
        return given
    if isinstance(given, pd.DataFrame):
        # groupby leaves the queries in the index.
        is_indexed = any(given.index.names) and not any(names.plain(name) in names.NAMES["query_id"] for name in given)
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


def table(data: Any, reading: Reading, is_header: IsHeader) -> Table:
    """A table of pandas or Arrow; a dict of columns, by query or that is one record; a list of records or tuples."""
    reading.unit = "row"
    if isinstance(data, pd.DataFrame):
        return _of_frame(data, reading, is_header)
    if isinstance(data, pa.Table):
        return held_table(batch_of(zip(data.column_names, data.columns)))
    if isinstance(data, KEYED):
        return _of_dict(data, reading, is_header)
    if not isinstance(data, Sequence) or isinstance(data, bytes):
        message = f"a {type(data).__name__} is no {reading.kind}. Give a path, a table, a dict or a list."
        raise reading.fatal("type", message)
    if not data:
        raise reading.no_rows()
    if fields_of(data[0]) is not None:
        reading.unit = "row" if isinstance(data[0], tuple) else "record"
        return held_table(of_records(data, reading))
    return _of_tuples(data, reading)


def _of_frame(frame: pd.DataFrame, reading: Reading, is_header: IsHeader) -> Table:
    columns = list(frame.items())
    is_numbered = pd.api.types.is_integer_dtype(frame.index) and frame.index.name is None
    if reading.kind != "table" or is_header(list(frame)):
        return held_table(batch_of(columns))
    if is_numbered and isinstance(frame.columns, pd.RangeIndex):
        return held_table(batch_of(zip([KEY, VALUE], (column for _, column in columns))), has_header=False)
    return held_table(batch_of(columns if is_numbered else [(KEY, frame.index), *columns]))


def of_records(records: Sequence[Any], reading: Reading, lines: Ints | None = None) -> Batch:
    if set(map(type, records)) != {dict}:
        for place, record in enumerate(records):
            line = place + 1 if lines is None else lines[place]
            if isinstance(record, Entries):
                raise record.refusal(reading, line)
            if fields_of(record) is None:
                raise reading.fatal("shape", f"expected a record; found {quoted(record)}.", line)
    numbered = batch_of([(KEY, records)], lines)
    return replace(numbered, columns=Column(list(records)).fields(reading.asked))


def _of_tuples(rows: Sequence[Any], reading: Reading) -> Table:
    """Their fields have no names. A table's list may also hold bare ids."""
    is_table = reading.kind == "table"
    kinds = (tuple, list) if is_table else (tuple,)
    if is_table and not any(isinstance(row, (*kinds, *KEYED)) for row in rows):
        return held_table(batch_of([(KEY, list(rows))]), has_header=False)
    if not isinstance(rows[0], kinds):
        message = (
            f"{quoted(rows[0])} does not say which query it is for. Give {{query: [doc, ...]}}, "
            f"(query, doc, {reading.value}) tuples, or the output of a vector search to rankeval.run_from_arrays."
        )
        raise reading.fatal("shape", message, 1)
    if not all(issubclass(kind, kinds) for kind in set(map(type, rows))) or len(set(map(len, rows))) > 1:
        raise reading.fatal("shape", "expected a list of records, of tuples of one length, or of ids.")
    columns = [[row[place] for row in rows] for place in range(len(rows[0]))]
    if len(columns) == 2 and (is_table or not isinstance(columns[1][0], str | int)):
        return held_table(batch_of(zip((KEY, VALUE), columns)), has_header=False)
    usual = ["query_id", "doc_id", reading.value or VALUE][: len(columns)]
    is_usual = len(usual) == len(columns) and not any(path[:1].isdigit() for path in reading.stated.values())
    return held_table(batch_of(zip(usual if is_usual else range(len(columns)), columns)))


def _is_columns(data: Any, is_header: IsHeader) -> bool:
    """Whether a dict is a table, with a list for each column."""
    if len(data) > MAX_FIELDS or not all(map(is_collection, data.values())):
        return False
    are_nested = {is_collection(next(iter(column), None)) for column in data.values()}
    names_a_query = any(names.plain(key) in names.NAMES["query_id"] for key in data)
    return is_header(list(data)) or (names_a_query and len(are_nested) > 1)


def is_by_query(data: Any, reading: Reading, is_header: IsHeader) -> bool:
    """Whether a dict's keys are queries. Otherwise they are columns, or the fields of one record or wrapper."""
    is_wrapper = any(path.split(".")[0] in data for path in reading.stated.values() if path)
    is_wrapper |= reading.stated.get("query_id", "").endswith(f".{KEY}")
    if is_wrapper or _is_columns(data, is_header):
        return False
    if len(data) == 1 and reading.source.open and reading.stated.get("query_id") != KEY:
        (only,) = data.values()
        if isinstance(only, list) and only and isinstance(only[0], dict) and not _is_bare_hit(only[0]):
            return False  # The one key may be a wrapper's.
    if set(map(type, data.values())) in ({dict}, {list}):
        return not (len(data) <= MAX_FIELDS and "query_id" in data and is_header(list(data)))
    values = [value for value in data.values() if not is_missing(value)]
    singles = sum(isinstance(value, str | int | float) for value in values)
    lists = [value for value in values if is_collection(value)]
    has_records = any(isinstance(next(iter(each), None), dict) for each in lists)
    names_a_query = singles > 0 and names.has_role(data, "query_id", reading, names.RECORD_QUERY_NAMES)
    is_mostly_singles = 2 * singles >= len(values) > 0 and reading.source.open is not None
    return not (names_a_query or (has_records and len(lists) < len(values)) or is_mostly_singles)


def _is_bare_hit(record: dict[str, Any]) -> bool:
    """Whether it has no field that could name a query, beside the one that names its document."""
    values = (*names.HIT_SCORE_NAMES, "rank", *names.NAMES["relevance"])
    return sum(names.plain(name) not in values for name in record) <= 1


def by_key(data: Any, is_plain: bool, reading: Reading, name: str = KEY) -> Batch:
    """A dict's keys as a column. Beside it stand its values if it `is_plain`, and else their fields."""
    values = Column(list(data.values()))
    columns = {VALUE: values} if is_plain else values.fields(reading.asked)
    return Batch({name: Column(list(data))} | columns, 1)


def _of_dict(data: Any, reading: Reading, is_header: IsHeader) -> Table:
    if _is_columns(data, is_header):
        columns = [column.tolist() if hasattr(column, "tolist") else list(column) for column in data.values()]
        if len(set(map(len, columns))) > 1:
            raise reading.fatal("columns", f"the columns {some(list(data), limit=8)} differ in length.")
        return held_table(batch_of(zip(data, columns)))
    if reading.kind == "table":
        is_plain = not isinstance(Column(list(data.values())).first(), KEYED)
        if is_plain and is_header(list(data)):
            return held_table(of_records([data], reading))
        batch = replace(by_key(data, is_plain, reading), lines=np.arange(1, len(data) + 1))
        return held_table(batch, has_header=not is_plain)
    reading.unit = "entry"
    if is_by_query(data, reading, is_header):
        return _by_query(data, KEY, reading)
    path = reading.stated.get("query_id", "")
    if path.endswith(f".{KEY}"):  # The queries are the keys of a dict within it.
        for wrapper in path.split(".")[:-1]:
            if not isinstance(data := data.get(wrapper), KEYED):
                raise reading.fatal("columns", f"no dict of queries is named {quoted(wrapper)}.")
        reading.applied.add(f"{reading.kind}_columns")
        return _by_query(data, path, reading)
    if set(map(type, data.values())) == {dict} and is_header(list(data)):
        raise reading.fatal("shape", 'the JSON holds columns by row number. From pandas, use orient="records".')
    return held_table(replace(of_records([data], reading), lines=1))


def _by_query(data: Any, name: str, reading: Reading) -> Table:
    """`name` is that of the column of keys."""
    first = Column(list(data.values())).first()
    is_plain = not _is_record_of_a_query(first, reading)
    batch = by_key(data, is_plain, reading, name)
    if not (is_plain and isinstance(first, KEYED)):
        return held_table(batch)
    _require_documents(data, first, reading)
    roles = {"query_id": (name,), "doc_id": (VALUE, ITEMS, KEY), reading.value: (VALUE, ITEMS, VALUE)}
    return held_table(batch, roles=roles)


def _is_record_of_a_query(value: Any, reading: Reading) -> bool:
    """As opposed to its documents. A search engine's response is such a record."""
    if not isinstance(value, KEYED):
        return fields_of(value) is not None
    if set(map(type, value.values())) <= {float, int}:
        return False
    lists = [name for name, each in zip(value, value.values()) if isinstance(each, KEYED) or is_collection(each)]
    has_text = any(isinstance(each, str) or each is None for each in value.values())
    is_named = "doc_id" in reading.stated or any(names.names_a_list(name, reading.kind) for name in lists)
    return bool(lists) and (has_text or is_named)


def _require_documents(data: Any, first: Any, reading: Reading) -> None:
    """The first query's dict must be of documents, with a number or a word for each."""
    if isinstance(next(iter(first.values())), float | int):
        return
    expected = f"expected {{query: {{doc: {reading.value or 'number'}}}}}, {{query: [doc, ...]}} or records"
    if all(isinstance(value, KEYED) or is_collection(value) for value in first.values()):
        name = next(key for key, value in zip(data, data.values()) if value is first)
        advice = f"To read one, say {reading.option(query_id=f'{name}.{KEY}')} or save it as a file."
        if "ids" in first:  # A search engine's response with parallel lists, such as Chroma's.
            advice = f"If each is a query's record, say {reading.option(doc_id='ids')}."
        raise reading.fatal("too-deep", f"the dicts are nested deeper than a run or qrels; {expected}. {advice}")
    values = [value for each in data.values() if isinstance(each, KEYED) for value in list(each.values())[:3]]
    if reading.source.open and not reading.options["grades"] and not any(IS_A_VALUE(str(value)) for value in values):
        raise reading.fatal(NOT_A_RUN, f"this is no {reading.kind}: {expected}.")


def is_cbor(head: bytes) -> bool:
    """A map with a key that is text. No text in UTF-8 starts with these bytes."""
    start = {0xB8: 2, 0xB9: 3, 0xBA: 5}.get(head[0], 1) if head else 0
    if len(head) <= start + 1 or not 0xA1 <= head[0] <= 0xBA or not 0x60 < head[start] <= 0x79:
        return False
    is_long = head[start] >= 0x78
    return is_long or 0xA0 <= int.from_bytes(head[start + head[start] - 0x60 + 1 :][:1]) <= 0xBA


def cbor_table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    """Nested dicts in CBOR, which is what ranx's .lz4 files hold."""
    import cbor2

    file = io.BytesIO(held_whole(content, reading).read())
    try:
        data = cbor2.load(file, max_depth=MAX_CBOR_DEPTH, allow_duplicate_keys=False, value_sharing=False)
    except cbor2.CBORDecodeError as error:
        raise reading.fatal("damaged", f"the CBOR is broken or cut off: {error}.") from None
    if file.read(1):
        raise reading.fatal("damaged", "something follows the end of the CBOR.")
    if not isinstance(data, dict):
        raise reading.fatal(NOT_A_RUN, f"this CBOR is no {reading.kind}.")
    return table(data, reading, is_header)
