"""CSV and TSV, as pandas and spreadsheet programs write them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, mask_of
from rankeval.errors import quoted
from rankeval.readers.frames import contiguous, table_blocks, wanted_places, without_empty_rows
from rankeval.readers.layouts import Layout
from rankeval.readers.reading import LazyFrame, Reading

QUOTED = r'^"((?:[^"]|"")*)"$'


def blocks(
    chunks: Iterable[tuple[bytes, int]], layout: Layout, skip: int, delimiter: str, reading: Reading
) -> Iterator[LazyFrame]:
    """The first `skip` lines are the header and whatever stands above it."""
    tables = (_parse(text, line, layout, delimiter, reading) for text, line in _whole_records(chunks, skip, delimiter))
    return table_blocks(tables, layout, reading)


def _whole_records(chunks: Iterable[tuple[bytes, int]], skip: int, delimiter: str) -> Iterator[tuple[bytes, int]]:
    """A quoted cell may hold line breaks, so a chunk that ends inside one waits for the next."""
    held: list[bytes] = []
    first_line = quotes = 0
    for text, line in chunks:
        if line <= skip:
            text, line = b"".join(text.splitlines(keepends=True)[skip - line + 1 :]), skip + 1
        if not text:
            continue
        first_line = first_line if held else line
        held.append(text)
        quotes += text.count(b'"') if delimiter != "\t" else 0
        if quotes % 2 == 0:
            yield b"".join(held), first_line
            held = []
    if held:
        yield b"".join(held), first_line


def _parse(text: bytes, first_line: int, layout: Layout, delimiter: str, reading: Reading) -> pa.Table:
    from pyarrow import csv

    ragged: list[Any] = []
    names = [str(place) for place in range(layout.width)]
    places = wanted_places(layout, reading)
    table = csv.read_csv(
        pa.BufferReader(text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
        csv.ParseOptions(
            delimiter=delimiter,
            quote_char=delimiter != "\t" and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=lambda row: ragged.append(row) or "skip",  # type: ignore[func-returns-value]
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT), include_columns=[str(place) for place in places.values()]
        ),
    )
    for row in ragged:
        if row.text.strip(f" \t{delimiter}") and not row.text.lstrip().startswith("#"):
            amount = "few" if row.actual_columns < layout.width else "many"
            message = (
                f"too {amount} fields: {row.actual_columns} in {quoted(row.text, 120)}, where {layout.width} are "
                f"expected ({layout.description}). Check its separators and quotation marks."
            )
            reading.refuse(f"too-{amount}-fields", message, first_line + row.number - 1)
    lines = np.delete(np.arange(len(table) + len(ragged)), [row.number - 1 for row in ragged]) + first_line
    columns = {name: _cells(contiguous(table[str(place)]), delimiter, b'"' in text) for name, place in places.items()}
    table = without_empty_rows(pa.table({**columns, "line": lines}))
    if b"# " in text:
        table = table.filter(pc.invert(pc.starts_with(table["query_id"], "# ")))
    if b"E+" in text or b'"' in text:
        _refuse_damaged_ids(table, reading)
    for name in {"score", "relevance"} & places.keys() if b"," in text else ():
        numbers = with_decimal_points(contiguous(table[name]), certain=delimiter == ";")
        table = table.set_column(table.column_names.index(name), name, numbers)
    return table


def _cells(values: pa.Array, delimiter: str, has_quotes: bool) -> pa.Array:
    values = pc.utf8_trim_whitespace(values)
    if delimiter != "\t" or not has_quotes:
        return values
    # Some writers of TSV quote and others do not, so only a cell that is quoted properly counts as quoted.
    inside = pc.replace_substring(pc.replace_substring_regex(values, QUOTED, r"\1"), '""', '"')
    return pc.if_else(pc.match_substring_regex(values, QUOTED), inside, values)


def with_decimal_points(numbers: pa.Array, certain: bool) -> pa.Array:
    """Read commas as decimal marks, unless they could be separating thousands."""
    with_comma = numbers.filter(pc.match_substring(numbers, ","))
    if not len(with_comma) or pc.any(pc.match_substring(numbers, ".")).as_py():
        return numbers
    if not certain and pc.all(pc.match_substring_regex(with_comma, r"^[+-]?[1-9]\d{0,2}(,\d{3})+$")).as_py():
        return numbers
    return pc.replace_substring(numbers, ",", ".")


def _refuse_damaged_ids(table: pa.Table, reading: Reading) -> None:
    for pattern, cause in (
        (r"^\d[.,]\d+E\+\d+$", "was rounded by a spreadsheet. Format the column as text, and enter the ids again"),
        (r"[\r\n]", "runs over several lines. Look for a quotation mark that is not closed"),
    ):
        for name in ("query_id", "doc_id"):
            wrong = mask_of(contiguous(pc.match_substring_regex(table[name], pattern)))
            if wrong.any():
                first = int(wrong.argmax())
                message = f"the id {quoted(table[name][first])} {cause}."
                reading.refuse("damaged-id", message, table["line"][first].as_py(), count=wrong.sum())
