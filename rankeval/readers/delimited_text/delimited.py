"""CSV and TSV, as pandas and spreadsheet programs write them."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, mask_of
from rankeval.errors import quoted
from rankeval.readers.delimited_text.lines import count_lines
from rankeval.readers.delimited_text.protection import unprotected
from rankeval.readers.delimited_text.quoting import Records, first_lines, whole_records
from rankeval.readers.frames import contiguous, numbers_or_nan, table_blocks, wanted_places, without_empty_rows
from rankeval.readers.layouts import Layout
from rankeval.readers.reading import LazyFrame, Reading

QUOTED = r'^"((?:[^"]|"")*)"$'
THOUSANDS = r"[1-9]\d{0,2}\.\d{3}"
NUMBERS = ("score", "relevance", "rank")

Chunks = Iterable[tuple[bytes, int]]


def blocks(chunks: Chunks, layout: Layout, skip: int, delimiter: str, reading: Reading) -> Iterator[LazyFrame]:
    """The first `skip` lines are the header and whatever stands above it."""

    def checked(records: Records) -> pa.Table:
        table = _parse(records, layout, wanted_places(layout, reading), delimiter, reading)
        table = _without_comments(table, "query_id", records, reading)
        if b"E+" in records.text or b"#" in records.text or records.quoted:
            _refuse_damaged_ids(table, reading)
        for name in set(NUMBERS).intersection(table.column_names):
            numbers = contiguous(table[name])
            if b"," in records.text and (delimiter != "," or records.quoted):
                numbers = with_decimal_points(numbers, certain=delimiter == ";")
            if delimiter == ";" and name == "score":
                refuse_points_in_thousands(contiguous(table[name]), name, reading)
            if name == "relevance":
                numbers = with_truth_as_numbers(numbers)
            table = table.set_column(table.column_names.index(name), name, numbers)
        return table

    return table_blocks(map(checked, whole_records(after(skip, chunks), delimiter, reading)), layout, reading)


def tables(chunks: Chunks, layout: Layout, skip: int, delimiter: str, reading: Reading) -> Iterator[pa.Table]:
    """The layout's columns as text."""
    for records in whole_records(after(skip, chunks), delimiter, reading):
        table = _parse(records, layout, layout.places, delimiter, reading)
        yield _without_comments(table, table.column_names[0], records, reading)


def _without_comments(table: pa.Table, first: str, records: Records, reading: Reading) -> pa.Table:
    """An id may start with "# " too, if it is quoted."""
    if b"#" not in records.text or b'"# ' in records.text:
        return table
    is_comment = pc.starts_with(table[first], "# ")
    comments = table.filter(is_comment)
    for name in set(NUMBERS).intersection(table.column_names) if reading.mode != "lenient" else ():
        if (is_data := ~np.isnan(numbers_or_nan(contiguous(comments[name])))).any():
            row = int(is_data.argmax())
            message = (
                f"{quoted(comments[first][row])} could start a comment or be an id. Remove the line, or quote the id."
            )
            reading.refuse("ambiguous-comment", message, comments["line"][row].as_py())
    return table.filter(pc.invert(is_comment))


def after(skip: int, chunks: Chunks) -> Iterator[tuple[bytes, int]]:
    """Without the first `skip` lines."""
    for text, line in chunks:
        if line > skip:
            yield text, line
        elif rest := b"".join(text.splitlines(keepends=True)[skip - line + 1 :]):
            yield rest, skip + 1


def _parse(records: Records, layout: Layout, places: dict[str, int], delimiter: str, reading: Reading) -> pa.Table:
    from pyarrow import csv

    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    names = [str(place) for place in range(layout.width)]
    table = csv.read_csv(
        pa.BufferReader(records.text),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(records.text) + 1),
        csv.ParseOptions(
            delimiter=delimiter,
            quote_char=records.quoted and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        csv.ConvertOptions(
            column_types=dict.fromkeys(names, TEXT), include_columns=list(map(str, set(places.values())))
        ),
    )
    lines = np.arange(len(table) + len(ragged)) + records.line
    if records.quoted and len(lines) < count_lines(records.text):
        lines = np.array(first_lines(records, delimiter, reading))
    for row in ragged:
        _refuse_ragged(row, lines[row.number - 1], layout, delimiter, reading)
    columns = {name: _cells(contiguous(table[str(place)]), records) for name, place in places.items()}
    return without_empty_rows(pa.table({**columns, "line": np.delete(lines, [row.number - 1 for row in ragged])}))


def _refuse_ragged(row: Any, line: int, layout: Layout, delimiter: str, reading: Reading) -> None:
    if row.text.strip(f" \t{delimiter}") and not _is_comment(row.text, delimiter):
        amount = "few" if row.actual_columns < layout.width else "many"
        message = (
            f"too {amount} fields: {row.actual_columns} in {quoted(row.text, 120)}, where {layout.width} are "
            f"expected ({layout.description}). Check its separators and quotation marks."
        )
        reading.refuse(f"too-{amount}-fields", message, line)


def _is_comment(line: str, delimiter: str) -> bool:
    return line.lstrip().startswith("# ") or (line.lstrip().startswith("#") and delimiter not in line)


def _cells(values: pa.Array, records: Records) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(values)
    if not records.quoted and b'"' in records.text:
        trimmed = unquoted(trimmed)
    elif records.quoted and b' "' in records.text:  # Arrow takes a quotation mark after a space for text.
        trimmed = pc.if_else(pc.starts_with(values, " "), unquoted(trimmed), trimmed)
    return unprotected(trimmed) if b"'" in records.text else trimmed


def unquoted(cells: pa.Array) -> pa.Array:
    """Only a cell that is quoted properly counts as quoted."""
    is_quoted = pc.match_substring_regex(cells, QUOTED)
    if not pc.any(is_quoted).as_py():
        return cells
    return pc.if_else(is_quoted, pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"'), cells)


def with_decimal_points(numbers: pa.Array, certain: bool) -> pa.Array:
    """Read commas as decimal marks, unless they could be separating thousands."""
    with_comma = numbers.filter(pc.match_substring(numbers, ","))
    if not len(with_comma) or pc.any(pc.match_substring(numbers, ".")).as_py():
        return numbers
    if not certain and pc.all(pc.match_substring_regex(with_comma, r"^[+-]?[1-9]\d{0,2}(,\d{3})+$")).as_py():
        return numbers
    return pc.replace_substring(numbers, ",", ".")


def refuse_points_in_thousands(numbers: pa.Array, name: str, reading: Reading) -> None:
    """Where decimal commas are usual, 1.500 beside 900 is more than it."""
    with_point = numbers.filter(pc.match_substring(numbers, "."))
    if len(with_point) < len(numbers) and pc.all(pc.match_substring_regex(with_point, f"^{THOUSANDS}$")).as_py():
        message = (
            f"the point in {quoted(with_point[0])}, in the column {quoted(name)}, could separate thousands or "
            "decimals. Write numbers with no thousands separator, or with decimal commas."
        )
        raise reading.fatal("ambiguous-number", message)


def with_truth_as_numbers(grades: pa.Array) -> pa.Array:
    """pandas and spreadsheets write a column of truth values in words."""
    number = pc.index_in(pc.ascii_lower(grades), pa.array(["false", "true"], TEXT))
    return grades if number.null_count == len(number) else pc.coalesce(number.cast(TEXT), grades)


def _refuse_damaged_ids(table: pa.Table, reading: Reading) -> None:
    for pattern, cause in (
        (r"^\d[.,]\d+E\+\d+$", "was rounded by a spreadsheet. Format the column as text, and enter the ids again"),
        (r"^#(N/A|(REF|VALUE|DIV/0|NUM|NULL)!|NAME\?)$", "is a spreadsheet's error value. Mend its formula"),
        (r"[\r\n]", "runs over several lines. Look for a quotation mark that is not closed"),
    ):
        for name in ("query_id", "doc_id"):
            wrong = mask_of(contiguous(pc.match_substring_regex(table[name], pattern)))
            if wrong.any():
                first = int(wrong.argmax())
                message = f"the id {quoted(table[name][first])} {cause}."
                reading.refuse("damaged-id", message, table["line"][first].as_py(), count=wrong.sum())
