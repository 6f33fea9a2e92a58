"""Text whose fields are separated by spaces and tabs: TREC's formats and their relatives."""

import bisect
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, equal
from rankeval.arrays.segments import Ints, Mask, scratch
from rankeval.arrays.spans import uncopied_columns
from rankeval.arrays.words import ROOM_FOR_WORDS
from rankeval.errors import counted, quoted
from rankeval.readers.delimited_text.fields import Fields, split
from rankeval.readers.delimited_text.lines import LINE_LIMIT, Passage, passages
from rankeval.readers.frames import LONGEST_BLOCK, checked_frame, numbers_or_nan, wanted_places
from rankeval.readers.layouts import Layout
from rankeval.readers.reading import LazyFrame, Reading

NEXT_DATA_LINE = re.compile(rb"[\r\n][ \t]*([^#\s][^\r\n]*)")
# Each block of a run costs a millisecond of Python, which threads cannot share.
PASSAGES_IN_BLOCK = 3


def blocks(chunks: Iterable[bytes], layout: Layout, skip: int, tag: str, reading: Reading) -> Iterator[LazyFrame]:
    """Blocks that end with a query, unless it is too long. The first `skip` lines are a header.

    `tag` is the usual tag.
    """
    parse = partial(_parse, skip=skip, usual_tag=tag, reading=reading)
    held: list[Passage] = []

    def choose_cut(piece: bytes, end: int) -> int:
        is_full = reading.kind == "qrels" or len(held) + 1 >= PASSAGES_IN_BLOCK
        return _last_query_start(piece, end, layout.places["query_id"]) if is_full else 0

    size = 0
    for passage in passages(chunks, reading, choose_cut=choose_cut):
        held.append(passage)
        size += passage.size
        if passage.is_chosen_cut or size >= LONGEST_BLOCK:
            yield partial(parse, held, layout)
            if not passage.is_chosen_cut:
                layout = replace(layout, counts_up=False)  # The ranks have counted up for long enough.
            held = []
            size = 0
    if held:
        yield partial(parse, held, layout)


def _last_query_start(text: bytes, end: int, place: int) -> int:
    """Where the query of the last line before `end` starts, or 0 if that is out of sight.

    If queries are scattered this is merely the start of some line, which does no harm.
    """

    def line_after(position: int) -> re.Match[bytes] | None:
        return NEXT_DATA_LINE.search(text, position, min(end, position + 2 * LINE_LIMIT))

    def query_after(position: int) -> list[bytes] | None:
        found = line_after(position)
        return found[1].split()[place : place + 1] if found else None

    tail = NEXT_DATA_LINE.findall(text, max(0, end - 512), end)
    tail = tail or NEXT_DATA_LINE.findall(text, max(0, end - 2 * LINE_LIMIT), end)
    if not tail:
        return 0
    last = tail[-1].split()[place : place + 1]
    position = bisect.bisect_left(range(end), True, key=lambda at: query_after(at) in (last, None))
    start = line_after(position)
    return start.start() + 1 if start and position else 0


def _parse(held: list[Passage], layout: Layout, skip: int, usual_tag: str, reading: Reading) -> pd.DataFrame:
    """A passage is small enough to be split within the processor's cache. Most fields are not copied."""
    places = wanted_places(layout, reading)
    query_place = places.pop("query_id")
    text = scratch(sum(passage.size for passage in held) + ROOM_FOR_WORDS, np.uint8)
    spans: dict[str, list[Ints]] = {name: [] for name in places}
    query_ids = []
    lines = []
    starts = [0]
    for passage in held:
        fields, passage.line_count = split(passage.text(reading, text[starts[-1] :]))
        fields = _data_rows(fields, passage.first_line(), layout, skip, usual_tag, reading)
        for name, place in places.items():
            spans[name].append(fields.spans(place))
        query_ids.append(fields.column(query_place))
        lines.append(fields.line)
        starts.append(starts[-1] + passage.size)
    columns = uncopied_columns(text, {name: _in_block(parts, starts) for name, parts in spans.items()})
    columns["query_id"] = pa.concat_arrays(query_ids)
    return checked_frame(columns, np.concatenate(lines), layout, reading)


def _in_block(parts: list[Ints], starts: list[int]) -> Ints:
    """Places in passages, as places in the block."""
    joined = scratch(sum(map(len, parts)), np.int64)
    done = 0
    for part, start in zip(parts, starts):
        np.add(part, start, out=joined[done : done + len(part)])
        done += len(part)
    return joined


def _data_rows(fields: Fields, first_line: int, layout: Layout, skip: int, usual_tag: str, reading: Reading) -> Fields:
    """The rows that hold data and pass the checks, with the numbers that their lines have in the file."""
    fields = replace(fields, line=fields.line + first_line)
    if first_line <= skip:
        fields = fields.where(fields.line > skip)
    is_comment = fields.initial == ord("#")
    if is_comment.any():
        if reading.mode != "lenient":
            _refuse_data_in_comments(fields.where(is_comment), layout, reading)
        fields = fields.where(~is_comment)
    is_regular = (fields.count == layout.width).all()
    if not is_regular:
        fields = _complete_rows(fields, layout, reading)
    if "tag" in layout.places and len(fields):
        if reading.on_tag:
            reading.on_tag(first_line, fields.field(-1, layout.places["tag"]))
        if reading.tags_matter or not is_regular:
            fields = _rows_with_tag_in_place(fields, layout, usual_tag, reading)
    return fields


def _shown(fields: Fields, row: int) -> str:
    return quoted(" ".join(fields.row(row)), 120)


def _first(marked: Mask) -> int:
    return int(marked.argmax())


def _complete_rows(fields: Fields, layout: Layout, reading: Reading) -> Fields:
    too_few = fields.count < layout.width
    too_many = fields.count > (np.inf if layout.open_ended else layout.width)
    for wrong, code, advice in (
        (too_few, "too few", ""),
        (too_many, "too many", " Ids cannot contain spaces, and each line holds one document."),
    ):
        if wrong.any():
            row = _first(wrong)
            message = (
                f"{code} fields: {fields.count[row]} in {_shown(fields, row)}, "
                f"where {layout.width} are expected ({layout.description}).{advice}"
            )
            reading.refuse(f"{code} fields".replace(" ", "-"), message, fields.line[row], count=wrong.sum())
    return fields.where(~(too_few | too_many))


def _refuse_data_in_comments(comments: Fields, layout: Layout, reading: Reading) -> None:
    comments = comments.where(comments.count >= layout.width if layout.open_ended else comments.count == layout.width)
    value = comments.column(layout.places.get(reading.value, layout.places.get("rank", 0)))
    is_data = ~np.isnan(numbers_or_nan(pc.utf8_ltrim(value, "L")))
    is_data &= ~equal(pc.utf8_ltrim(comments.column(0), "#"), "")
    if is_data.any():
        row = _first(is_data)
        message = (
            f"{_shown(comments, row)} is ambiguous: a comment, or data whose id starts with #. "
            'Start a comment with "# "; for such ids, use CSV, JSON or Parquet.'
        )
        reading.refuse("ambiguous-comment", message, comments.line[row], count=is_data.sum())


def _rows_with_tag_in_place(fields: Fields, layout: Layout, usual: str, reading: Reading) -> Fields:
    """Extra fields are harmless only if the tag stays in its place throughout the file."""
    tags = fields.column(layout.places["tag"])
    odd = ~equal(tags, pa.scalar(usual, TEXT))
    long = fields.count > layout.width
    shifted = odd & long
    if long.any():
        # Two lines that were joined end like a whole line, whatever became of the tag.
        is_double = fields.count >= 2 * layout.width - 1
        double = fields.where(is_double)
        shifted[is_double] |= equal(double.column(double.count - layout.width + 1), double.column(1))
        reading.report("note", "extra-fields", "fields after the tag are ignored.", fields.line[_first(long)])
    if shifted.any():
        row = _first(shifted)
        message = _shifted_message(fields.row(row), layout, usual)
        reading.refuse("shifted-fields", message, fields.line[row], count=shifted.sum())
    odd &= ~shifted
    if odd.any() and (reading.tags_matter or long.any()):
        row = _first(odd)
        message = f"the tag is {quoted(tags[row])} here but {quoted(usual)} elsewhere."
        reading.report("warning", "several-tags", message, fields.line[row], count=odd.sum())
    return fields.where(~shifted)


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
