"""Text whose fields are separated by spaces and tabs: TREC's formats and their relatives."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, equal
from rankeval.arrays.segments import Ints
from rankeval.errors import counted, quoted
from rankeval.readers.fields import Fields
from rankeval.readers.frames import checked_frame, numbers_or_nan, wanted_places
from rankeval.readers.layouts import Layout
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import count_lines

NEXT_DATA_LINE = re.compile(rb"[\r\n][ \t]*([^#\s][^\r\n]*)")


def blocks(
    chunks: Iterable[tuple[bytes, int]], layout: Layout, skip: int, tag: str, reading: Reading
) -> Iterator[LazyFrame]:
    """Blocks that end with a query. The first `skip` lines are a header, and `tag` is the usual tag."""
    parse = partial(_parse, layout=layout, skip=skip, usual_tag=tag, reading=reading)
    held: list[bytes | memoryview] = []
    line, pending = 1, None
    for chunk in chunks:
        # The last chunk is not cut, so that a small file is one block.
        if pending:
            text = pending[0]
            cut = _last_query_start(text, layout.places["query_id"])
            if cut:
                yield partial(parse, [*held, memoryview(text)[:cut]], line)
                held, line = [], chunk[1] - count_lines(text[cut:])
            held.append(text[cut:])
        pending = chunk
    if pending:
        yield partial(parse, [*held, pending[0]], line)


def _last_query_start(text: bytes, place: int) -> int:
    """If queries are scattered this is merely the start of some line, which does no harm."""

    def query_after(position: int) -> list[bytes] | None:
        found = NEXT_DATA_LINE.search(text, position)
        return found[1].split()[place : place + 1] if found else None

    reach = 256
    while not (tail := NEXT_DATA_LINE.findall(text, max(0, len(text) - reach))) and reach < len(text):
        reach *= 4
    last = tail[-1].split()[place : place + 1] if tail else None
    position = bisect.bisect_left(range(len(text)), True, key=lambda at: query_after(at) in (last, None))
    start = NEXT_DATA_LINE.search(text, position)
    return start.start() + 1 if start and position else 0


def _parse(
    parts: list[bytes | memoryview], first_line: int, layout: Layout, skip: int, usual_tag: str, reading: Reading
) -> pd.DataFrame:
    fields = Fields(b"".join(parts))
    rows = fields.count.nonzero()[0]
    if first_line <= skip:
        rows = rows[rows + first_line > skip]
    is_comment = fields.initials(fields.first[rows]) == ord("#")
    if is_comment.any():
        if reading.mode != "lenient":
            _refuse_data_in_comments(fields, rows[is_comment], first_line, layout, reading)
        rows = rows[~is_comment]
    rows = _complete_rows(fields, rows, first_line, layout, reading)
    if "tag" in layout.places and len(rows):
        rows = _check_tags(fields, rows, first_line, layout, usual_tag, reading)
    first = fields.first[rows]
    columns = {name: fields.column(first + place) for name, place in wanted_places(layout, reading).items()}
    return checked_frame(columns, rows + first_line, layout, reading)


def _shown(fields: Fields, row: int) -> str:
    return quoted(" ".join(fields.line(row)), 120)


def _complete_rows(fields: Fields, rows: Ints, first_line: int, layout: Layout, reading: Reading) -> Ints:
    count = fields.count[rows]
    too_few, too_many = count < layout.width, count > (np.inf if layout.open_ended else layout.width)
    for wrong, code, advice in (
        (too_few, "too few", ""),
        (too_many, "too many", " Ids cannot contain spaces, and each line holds one document."),
    ):
        if wrong.any():
            row = rows[wrong.argmax()]
            message = (
                f"{code} fields: {fields.count[row]} in {_shown(fields, row)}, "
                f"where {layout.width} are expected ({layout.description}).{advice}"
            )
            reading.refuse(f"{code} fields".replace(" ", "-"), message, row + first_line, count=wrong.sum())
    return rows[~(too_few | too_many)]


def _refuse_data_in_comments(fields: Fields, rows: Ints, first_line: int, layout: Layout, reading: Reading) -> None:
    count = fields.count[rows]
    rows = rows[(count >= layout.width) if layout.open_ended else (count == layout.width)]
    first = fields.first[rows]
    value = fields.column(first + layout.places.get(reading.value, layout.places.get("rank", 0)))
    is_data = ~np.isnan(numbers_or_nan(pc.utf8_ltrim(value, "L")))
    is_data &= ~equal(pc.utf8_ltrim(fields.column(first), "#"), "")
    if is_data.any():
        row = rows[is_data.argmax()]
        message = (
            f"{_shown(fields, row)} is ambiguous: a comment, or data whose id starts with #. "
            'Start a comment with "# "; for such ids, use CSV, JSON or Parquet.'
        )
        reading.refuse("ambiguous-comment", message, row + first_line, count=is_data.sum())


def _check_tags(fields: Fields, rows: Ints, first_line: int, layout: Layout, usual: str, reading: Reading) -> Ints:
    """Extra fields are harmless only if the tag stays in its place throughout the file."""
    first, count = fields.first[rows], fields.count[rows]
    if reading.on_tag:
        reading.on_tag(first_line, fields.column(first[-1:] + layout.places["tag"])[0].as_py())
    long = count > layout.width
    if not (reading.tags_matter or long.any()):
        return rows
    tags = fields.column(first + layout.places["tag"])
    odd = ~equal(tags, pa.scalar(usual, TEXT))
    shifted = odd & long
    if long.any():
        # Two lines that were joined end like a whole line, whatever became of the tag.
        double = (count >= 2 * layout.width - 1).nonzero()[0]
        second_field_again = fields.column(first[double] + count[double] - layout.width + 1)
        shifted[double] |= equal(second_field_again, fields.column(first[double] + 1))
        reading.report("note", "extra-fields", "fields after the tag are ignored.", rows[long.argmax()] + first_line)
    if shifted.any():
        row = rows[shifted.argmax()]
        message = _shifted_message(fields.line(row), layout, usual)
        reading.refuse("shifted-fields", message, row + first_line, count=shifted.sum())
    if (odd := odd & ~shifted).any():
        message = f"the tag is {quoted(tags[int(odd.argmax())])} here but {quoted(usual)} elsewhere."
        reading.report("warning", "several-tags", message, rows[odd.argmax()] + first_line, count=odd.sum())
    return rows[~shifted]


def _shifted_message(line: list[str], layout: Layout, usual: str) -> str:
    found = f"{counted(len(line), 'field')} in {quoted(' '.join(line), 120)}"
    if len(line) >= 2 * layout.width - 1:
        return f"{found}. Two lines seem to be joined; put a line break between them."
    start = layout.places["doc_id"]
    doc_id = " ".join(line[start : start + 1 + len(line) - layout.width])
    return (
        f"{found}, and the tag is {quoted(line[layout.places['tag']])} here but {quoted(usual)} elsewhere. "
        f"Ids cannot contain spaces; check whether {quoted(doc_id)} is one document id."
    )


def check_tags_of_file(reading: Reading, read_again: Callable[[], None]) -> None:
    """Once the whole file has been seen: several tags and extra fields are each fine, but not together."""
    if not reading.tags_matter and any(problem.code == "extra-fields" for problem in reading.reported):
        # The first lines had no extra fields, so the tags of some blocks have not been compared.
        reading.tags_matter, earlier, reading.reported = True, reading.reported, []
        read_again()
        reading.reported = earlier + [problem for problem in reading.reported if problem.code == "several-tags"]
    found = {problem.code: problem for problem in reading.problems()}
    reading.reported = [problem for problem in reading.reported if problem.code != "extra-fields"]
    if "extra-fields" in found and "several-tags" in found:
        message = (
            f"{found['several-tags'].message} Line {found['extra-fields'].line} has extra fields, so an id "
            "may hold a space. Use one tag throughout, or remove the extra fields."
        )
        reading.refuse("shifted-fields", message, found["several-tags"].line)
    if reading.mode != "thorough":
        reading.reported = [problem for problem in reading.reported if problem.code != "several-tags"]


def first_fields(text: bytes) -> pa.Array:
    """The first field of every line that is not blank or a comment."""
    fields = Fields(text)
    first = fields.column(fields.first[fields.count > 0])
    return first.filter(~equal(first, "#"))
