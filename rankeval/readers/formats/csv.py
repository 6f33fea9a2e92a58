"""CSV and TSV, as pandas and spreadsheet programs write them; and lines of an id and its text."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, mask_of
from rankeval.arrays.segments import Ints
from rankeval.errors import quoted
from rankeval.readers.delimited_text import cells
from rankeval.readers.delimited_text.lines import count_lines
from rankeval.readers.delimited_text.quoting import ROW_LIMIT, Records, first_lines, whole_records
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, whole_lines
from rankeval.readers.tables import SAMPLE_ROWS, Batch, Wanted, batch_of, without_empty_rows
from rankeval.readers.values import NUMERIC_ROLES, contiguous

SAMPLE_SIZE = 100_000  # The csv module refuses a longer cell.
QUOTED = r'^"((?:[^"]|"")*)"$'


def sample_of(head: bytes, names: list[str], skip: int, delimiter: str) -> Batch:
    """The first rows after `skip` lines. They only suggest what each column holds, so faults in them can wait."""
    lines = islice(io.StringIO(head[:SAMPLE_SIZE].decode(errors="replace"), newline=None), skip, None)
    rows = list(islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), SAMPLE_ROWS))
    rows = [row for row in rows if len(row) == len(names) and not _is_comment(row[0], delimiter)]
    return batch_of((name, [row[place].strip() for row in rows]) for place, name in enumerate(names))


def batches(
    content: Content, names: list[str], skip: int, delimiter: str, reading: Reading, wanted: Wanted
) -> Iterator[Batch]:
    """The first `skip` lines are the header and whatever stands above it."""
    for records in whole_records(_after(skip, content, reading), delimiter, reading):
        columns, lines = _parse(records, names, wanted, delimiter, reading)
        columns, lines = _without_comments(columns, lines, wanted.values(), records, reading)
        text = records.text
        cleaned = {}
        for (name, role), column in zip(wanted.items(), columns):
            if role in ("query_id", "doc_id") and (b"E+" in text or b"#" in text or records.quoted):
                cells.refuse_damaged_ids(column, lines, reading)
            if role == "score" and delimiter == ";":
                cells.refuse_points_in_thousands(column, name, reading)
            if role in NUMERIC_ROLES and b"," in text and (delimiter != "," or records.quoted):
                column = cells.with_decimal_points(column, are_commas_usual=delimiter == ";")
            cleaned[name] = cells.unprotected(column) if b"'" in text else column
        yield without_empty_rows(cleaned, lines)


def _after(skip: int, content: Content, reading: Reading) -> Iterator[tuple[bytes, int]]:
    """Whole lines, without the first `skip`."""
    for text, line in whole_lines(content.chunks, reading, ROW_LIMIT):
        if line > skip:
            yield text, line
        elif rest := b"".join(text.splitlines(keepends=True)[skip - line + 1 :]):
            yield rest, skip + 1


def _parse(
    records: Records, names: list[str], wanted: Iterable[str], delimiter: str, reading: Reading
) -> tuple[list[pa.Array], Ints]:
    """The wanted columns, and each row's line."""
    import pyarrow.csv

    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    table = pyarrow.csv.read_csv(
        pa.BufferReader(records.text),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(records.text) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            quote_char=records.quoted and '"',
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, TEXT), include_columns=list(wanted)),
    )
    lines = np.arange(len(table) + len(ragged)) + records.line
    if records.quoted and len(lines) < count_lines(records.text):
        lines = np.array(first_lines(records, delimiter, reading))
    for row in ragged:
        _refuse_ragged(row, lines[row.number - 1], names, delimiter, reading)
    columns = [_trimmed(contiguous(column), records) for column in table.columns]
    return columns, np.delete(lines, [row.number - 1 for row in ragged])


def _refuse_ragged(row: Any, line: int, names: list[str], delimiter: str, reading: Reading) -> None:
    if row.text.strip(f" \t{delimiter}") and not _is_comment(row.text, delimiter):
        amount = "few" if row.actual_columns < len(names) else "many"
        message = (
            f"too {amount} fields: {row.actual_columns} in {quoted(row.text, 120)}, where {len(names)} are "
            f"expected ({' '.join(names)}). Check its separators and quotation marks."
        )
        reading.refuse(f"too-{amount}-fields", message, line)


def _is_comment(line: str, delimiter: str) -> bool:
    return line.lstrip().startswith("# ") or (line.lstrip().startswith("#") and delimiter not in line)


def _trimmed(values: pa.Array, records: Records) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(values)
    if not records.quoted and b'"' in records.text:
        return _unquoted(trimmed)
    if records.quoted and b' "' in records.text:  # Arrow takes a quotation mark after a space for text.
        return pc.if_else(pc.starts_with(values, " "), _unquoted(trimmed), trimmed)
    return trimmed


def _unquoted(values: pa.Array) -> pa.Array:
    """Only a cell that is quoted properly counts as quoted."""
    is_quoted = pc.match_substring_regex(values, QUOTED)
    if not pc.any(is_quoted).as_py():
        return values
    return pc.if_else(is_quoted, pc.replace_substring(pc.utf8_slice_codeunits(values, 1, -1), '""', '"'), values)


def _without_comments(
    columns: list[pa.Array], lines: Ints, roles: Iterable[str], records: Records, reading: Reading
) -> tuple[list[pa.Array], Ints]:
    """An id may start with "# " too, if it is quoted."""
    if b"#" not in records.text or b'"# ' in records.text:
        return columns, lines
    is_comment = mask_of(pc.starts_with(columns[0], "# "))
    for role, column in zip(roles, columns) if reading.mode != "lenient" and is_comment.any() else ():
        if role in NUMERIC_ROLES and (is_data := is_comment & ~np.isnan(numbers_or_nan(column))).any():
            row = int(is_data.argmax())
            message = f"{quoted(columns[0][row])} could start a comment or be an id. Remove the line, or quote the id."
            reading.refuse("ambiguous-comment", message, lines[row])
    return [column.filter(~is_comment) for column in columns], lines[~is_comment]


def split_lines(
    content: Content, names: list[str], skip: int, delimiter: str | None, reading: Reading, wanted: Wanted
) -> Iterator[Batch]:
    """Lines that are not CSV, since any may hold quotation marks. The last cell takes the rest of its line."""
    width = len(names)
    for chunk, first_line in _after(skip, content, reading):
        breaks = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
        lines = pc.split_pattern(pa.array([breaks], TEXT), "\n").flatten()
        is_data = ~mask_of(pc.match_substring_regex(lines, r"^\s*(#(\s|$)|$)"))
        lines = lines.filter(is_data)
        if delimiter is None:
            padded = pc.binary_join_element_wise(pc.utf8_ltrim(lines, " \t"), *pa.array(["\0 " * width, " "], TEXT))
            parts = pc.ascii_split_whitespace(padded, max_splits=width - 1)
        else:
            padded = pc.binary_join_element_wise(lines, *pa.array([delimiter * width, ""], TEXT))
            parts = pc.split_pattern(padded, delimiter, max_splits=width - 1)
        padding = f" \t\0{delimiter or ''}"
        columns = {name: _unquoted(pc.utf8_trim(pc.list_element(parts, names.index(name)), padding)) for name in wanted}
        yield without_empty_rows(columns, np.flatnonzero(is_data) + first_line)
