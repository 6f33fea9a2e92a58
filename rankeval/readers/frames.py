"""The checks that every format ends in: ids are text, values are numbers, and the result is a DataFrame.

A frame's index is each row's line in its file. Runs have query_id, doc_id, score and perhaps rank.
Qrels have query_id, doc_id, relevance, and iteration and subgroup where those are wanted.
"""

import bisect
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, decoded, mask_of, offsets_of, stretches
from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.arrays.spans import are_spans, bounds_of, spans_as_numbers
from rankeval.errors import quoted
from rankeval.readers.layouts import Layout
from rankeval.readers.reading import LazyFrame, Reading

ID_LIMIT = 4096
NUMBER = r"[+-]?((\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|(?i:inf|infinity))"
WORDS = {
    "query_id": "query id",
    "doc_id": "document id",
    "relevance": "grade",
    "iteration": "subtopic or group",
    "system": "run name",
}
TYPICAL_ROW_BYTES = 24
# A query of more bytes is cut, and gathered again like a scattered one. Its faults then show before it ends.
LONGEST_BLOCK = 16 << 20

Columns = dict[str, Any]


def wanted_places(layout: Layout, reading: Reading) -> dict[str, int]:
    unread = () if reading.groups else ("iteration", "subgroup")
    return {name: place for name, place in layout.places.items() if name not in ("tag", *unread)}


def checked_frame(columns: Columns, lines: Ints, layout: Layout, reading: Reading) -> pd.DataFrame:
    checked: dict[str, Any] = {}
    bad = np.zeros(len(lines), bool)
    for name in ("query_id", "doc_id", "iteration", "subgroup", "system"):
        if name in columns:
            checked[name] = _ids(columns[name], name, lines, bad, reading)
    if reading.value in columns:
        checked[reading.value] = _numbers(columns[reading.value], reading.value, lines, bad, reading)
        if "rank" in columns:
            checked["rank"] = columns["rank"]
    else:
        ranks = _numbers(columns["rank"], "rank", lines, bad, reading)
        if layout.counts_up:
            _require_counting_up(checked["query_id"], ranks, lines, bad, reading)
        checked["score"] = 0.0 - ranks
        reading.has_scores = False
    frame = frame_of(checked, lines)
    return frame[~bad] if bad.any() else frame


def frame_of(columns: dict[str, Any], lines: Ints) -> pd.DataFrame:
    arrays = [
        values if isinstance(values, np.ndarray) else pd.arrays.ArrowExtensionArray(values)
        for values in columns.values()
    ]
    frame = pd.DataFrame(dict(enumerate(arrays)), index=pd.Index(lines, copy=False), copy=False)
    frame.columns = _header(tuple(columns))
    return frame


@cache
def _header(names: tuple[str, ...]) -> pd.Index:
    """Making one takes as long as making the rest of a frame."""
    return pd.Index(names)


def columns_of(frame: pd.DataFrame, keep_spans: bool = False) -> Columns:
    """The arrays behind a frame, with its index as `line`. Only spans of a file's text are copied."""
    columns: Columns = {"line": frame.index.to_numpy()}
    for name, column in frame.items():
        values = column.values
        if not isinstance(values, np.ndarray):
            values = contiguous(values.__arrow_array__())
            values = values if keep_spans else decoded(values)
        columns[str(name)] = values
    return columns


def contiguous(values: Any) -> pa.Array:
    if not isinstance(values, pa.ChunkedArray):
        return values
    return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()


def _refuse(wrong: Mask, bad: Mask, lines: Ints, reading: Reading, code: str, message: str) -> None:
    reading.refuse(code, message, lines[wrong.argmax()], count=wrong.sum())
    bad |= wrong


def _ids(values: pa.Array, name: str, lines: Ints, bad: Mask, reading: Reading) -> pa.Array:
    word = WORDS.get(name, name)
    if are_spans(values):
        if name == "doc_id" and reading.kind == "run" and bounds_of(values)[1].max(initial=0) <= ID_LIMIT:
            return values  # Most of a run's documents are only ever compared, which needs no copy.
        values = decoded(values)
    elif pa.types.is_dictionary(values.type):
        values = _decoded_ids(values)
    if values.type != TEXT:
        is_text = any(kind in str(values.type) for kind in ("string", "binary", "null"))
        if not (is_text or pa.types.is_integer(values.type)) and values.null_count == 0:
            message = f"the {word}s are of type {values.type}, which may have changed them. Use text or integers."
            raise reading.fatal("id-type", message)
        values = values.cast(TEXT)
    if values.null_count:
        values = values.fill_null("")
    offsets = offsets_of(values)
    lengths = offsets[1:] - offsets[:-1]
    if lengths.min(initial=1) == 0:
        _refuse(lengths == 0, bad, lines, reading, "no-id", f"the {word} is empty or null.")
    if lengths.max(initial=0) > ID_LIMIT:
        _refuse(lengths > ID_LIMIT, bad, lines, reading, "long-id", f"the {word} is over the limit of 4 KiB.")
    return values


def _decoded_ids(values: pa.DictionaryArray) -> pa.Array:
    """Ids over the limit are refused anyway, so they are not copied whole into each of their rows."""
    words = values.dictionary
    is_text = "string" in str(words.type) or "binary" in str(words.type)
    if is_text and words.nbytes > ID_LIMIT:
        words = words.cast(TEXT)
        if np.diff(offsets_of(words)).max(initial=0) > ID_LIMIT:
            words = pc.utf8_slice_codeunits(words, 0, ID_LIMIT + 1)
    return words.take(values.indices)


def numbers_or_nan(values: pa.Array) -> Floats:
    try:
        numbers = spans_as_numbers(values) if are_spans(values) else decoded(values).cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        values = decoded(values)
        is_number = pc.match_substring_regex(values.cast(TEXT), f"^{NUMBER}$")
        numbers = pc.if_else(is_number, values.cast(TEXT), None).cast(pa.float64())
    except pa.ArrowNotImplementedError:
        return np.full(len(values), np.nan)
    return numbers.to_numpy(zero_copy_only=False)


def _numbers(values: pa.Array, name: str, lines: Ints, bad: Mask, reading: Reading) -> Floats:
    word = WORDS.get(name, name)
    numbers = numbers_or_nan(values)
    if name == "relevance" and "string" in str(values.type) and np.isnan(numbers).any():
        numbers = numbers_or_nan(pc.replace_substring_regex(values.cast(TEXT), r"^[Ll](\d+)$", r"\1"))  # NTCIR
    wrong = np.isnan(numbers) if name == "score" else ~np.isfinite(numbers)
    if wrong.any():
        first = int(wrong.argmax())
        text = values[first].as_py()
        if text in (None, ""):
            message = f"the {word} is not a number: it is empty, null or NaN."
        else:
            message = f"the {word} is not {'finite' if np.isinf(numbers[first]) else 'a number'}: {quoted(text)}."
        if isinstance(text, str) and "," in text:
            message += " Write numbers with a decimal point and no thousands separator."
        _refuse(wrong, bad, lines, reading, f"bad-{word}", message)
    return numbers


def _require_counting_up(queries: pa.Array, ranks: Floats, lines: Ints, bad: Mask, reading: Reading) -> None:
    starts = stretches(queries)[:-1]
    follows = np.diff(ranks, prepend=0) == 1
    follows[starts] = np.isin(ranks[starts], (0, 1))
    if not (follows | bad).all():
        message = (
            "the third of three columns does not count up from 0 or 1, so it could be a rank or a score. "
            "Say which with --run-format msmarco (ranks) or --run-format scores."
        )
        raise reading.fatal("ambiguous-format", message, lines[(follows | bad).argmin()])


def without_empty_rows(table: pa.Table) -> pa.Table:
    """Spreadsheets keep rows that hold nothing."""
    filled = np.zeros(len(table), bool)
    for name in table.column_names:
        if name != "line":
            filled |= mask_of(contiguous(pc.not_equal(table[name], "")))
    return table if filled.all() else table.filter(filled)


def table_frame(table: pa.Table, layout: Layout, reading: Reading) -> pd.DataFrame:
    """The frame for a table of the wanted columns and a `line` column."""
    table = layout.without_blank_grades(table, reading)
    columns = {name: contiguous(column) for name, column in zip(table.column_names, table.columns)}
    lines = columns.pop("line").to_numpy()
    return checked_frame(columns, lines, layout, reading)


def table_blocks(tables: Iterable[pa.Table], layout: Layout, reading: Reading) -> Iterator[LazyFrame]:
    """Cut tables of the wanted columns, and a `line` column, into blocks that end with a query, if it allows."""

    def parse(parts: list[pa.Table], layout: Layout) -> pd.DataFrame:
        return table_frame(parts[0] if len(parts) == 1 else pa.concat_tables(parts), layout, reading)

    size = rows_per_block(reading)
    held: list[pa.Table] = []
    for table in tables:
        for start in range(0, len(table), size):
            part = table.slice(start, size)
            cut = _last_query_start(part["query_id"]) if held else 0
            if cut:
                yield partial(parse, [*held, part.slice(0, cut)], layout)
                held = []
            elif sum(map(len, held)) * TYPICAL_ROW_BYTES >= LONGEST_BLOCK:
                yield partial(parse, held, layout)
                held = []
                layout = replace(layout, counts_up=False)  # The ranks have counted up for long enough.
            held.append(part.slice(cut))
    if held:
        yield partial(parse, held, layout)


def rows_per_block(reading: Reading) -> int:
    return max(1, reading.options["block_size"] // TYPICAL_ROW_BYTES)


def _last_query_start(ids: pa.ChunkedArray) -> int:
    last = ids[-1].as_py()
    return bisect.bisect_left(range(len(ids)), True, key=lambda row: ids[row].as_py() == last)


def numbered(columns: dict[str, Any], first: int) -> pa.Table:
    rows = len(columns["query_id"])
    return pa.table({**columns, "line": np.arange(first, first + rows)})
