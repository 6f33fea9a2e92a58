"""Text whose fields are separated by spaces and tabs: TREC's formats and their relatives."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, equal
from rankeval.arrays.segments import Ints, Mask
from rankeval.arrays.spans import uncopied_columns
from rankeval.arrays.words import ROOM_FOR_WORDS
from rankeval.errors import counted, quoted
from rankeval.readers.delimited_text.fields import Fields, split
from rankeval.readers.delimited_text.lines import Passage, last_query_start, passages
from rankeval.readers.frames import LONGEST_BLOCK, numbers_or_nan
from rankeval.readers.reading import Reading
from rankeval.readers.tables import Batch, Column, LazyBatch, Wanted
from rankeval.readers.values import NUMERIC_ROLES

# Each block of a run costs a millisecond of Python, which threads cannot share.
PASSAGES_IN_BLOCK = 3


@dataclass(frozen=True)
class Layout:
    """The `names` of a line's fields, after `skip` lines. If the last is a tag, more fields may follow it."""

    names: list[str]
    skip: int
    usual_tag: str | None

    @property
    def width(self) -> int:
        return len(self.names)


def batches(chunks: Iterable[bytes], layout: Layout, reading: Reading, wanted: Wanted) -> Iterator[LazyBatch]:
    """They end with a query, unless it is too long."""
    held: list[Passage] = []
    query_place = layout.names.index(next(iter(wanted)))

    def query_of(line: bytes) -> object:
        return line.split()[query_place : query_place + 1]

    def choose_cut(piece: bytes, end: int) -> int:
        is_full = reading.kind == "qrels" or len(held) + 1 >= PASSAGES_IN_BLOCK
        return last_query_start(piece, end, query_of) if is_full else 0

    for passage in passages(chunks, reading, choose_cut=choose_cut):
        held.append(passage)
        if passage.is_chosen_cut or sum(each.size for each in held) >= LONGEST_BLOCK:
            yield partial(_parse, held, layout, wanted, reading)
            held = []
    if held:
        yield partial(_parse, held, layout, wanted, reading)


def _parse(held: list[Passage], layout: Layout, wanted: Wanted, reading: Reading) -> Batch:
    """A passage is small enough to be split within the processor's cache. Most fields are not copied."""
    query, *others = wanted
    text = np.empty(sum(passage.size for passage in held) + ROOM_FOR_WORDS, np.uint8)
    spans: dict[str, list[Ints]] = {name: [] for name in others}
    query_ids = []
    lines = []
    starts = [0]
    for passage in held:
        fields, passage.line_count = split(passage.text(reading, text[starts[-1] :]))
        fields = _data_rows(fields, passage.first_line(), layout, wanted, reading)
        for name in others:
            spans[name].append(fields.spans(layout.names.index(name)))
        query_ids.append(fields.column(layout.names.index(query)))
        lines.append(fields.line)
        starts.append(starts[-1] + passage.size)
    columns = (
        uncopied_columns(text, {name: _in_block(parts, starts) for name, parts in spans.items()}) if others else {}
    )
    columns[query] = pa.concat_arrays(query_ids)
    return Batch({name: Column(values) for name, values in columns.items()}, np.concatenate(lines))


def _in_block(parts: list[Ints], starts: list[int]) -> Ints:
    """Places in passages, as places in the block."""
    joined = np.empty(sum(map(len, parts)), np.int64)
    done = 0
    for part, start in zip(parts, starts):
        np.add(part, start, out=joined[done : done + len(part)])
        done += len(part)
    return joined


def _data_rows(fields: Fields, first_line: int, layout: Layout, wanted: Wanted, reading: Reading) -> Fields:
    """The rows that hold data and pass the checks, with the numbers that their lines have in the file."""
    fields = replace(fields, line=fields.line + first_line)
    if first_line <= layout.skip:
        fields = fields.where(fields.line > layout.skip)
    is_comment = fields.initial == ord("#")
    if is_comment.any():
        if reading.mode != "lenient":
            _refuse_data_in_comments(fields.where(is_comment), layout, wanted, reading)
        fields = fields.where(~is_comment)
    if not (fields.count == layout.width).all():
        fields = _complete_rows(fields, layout, reading)
    if layout.usual_tag is not None and len(fields):
        if reading.on_tag:
            reading.on_tag(first_line, fields.field(-1, layout.width - 1))
        fields = _rows_with_tag_in_place(fields, layout, layout.usual_tag, reading)
    return fields


def _shown(fields: Fields, row: int) -> str:
    return quoted(" ".join(fields.row(row)), 120)


def _first(marked: Mask) -> int:
    return int(marked.argmax())


def _complete_rows(fields: Fields, layout: Layout, reading: Reading) -> Fields:
    too_few = fields.count < layout.width
    too_many = fields.count > (np.inf if layout.usual_tag is not None else layout.width)
    for wrong, code, advice in (
        (too_few, "too few", ""),
        (too_many, "too many", " Ids cannot contain spaces, and each line holds one document."),
    ):
        if wrong.any():
            row = _first(wrong)
            message = (
                f"{code} fields: {fields.count[row]} in {_shown(fields, row)}, "
                f"where {layout.width} are expected ({' '.join(layout.names)}).{advice}"
            )
            reading.refuse(f"{code} fields".replace(" ", "-"), message, fields.line[row], count=wrong.sum())
    return fields.where(~(too_few | too_many))


def _refuse_data_in_comments(comments: Fields, layout: Layout, wanted: Wanted, reading: Reading) -> None:
    is_open_ended = layout.usual_tag is not None
    comments = comments.where(comments.count >= layout.width if is_open_ended else comments.count == layout.width)
    is_data = np.ones(len(comments), bool)
    for name in [name for name, role in wanted.items() if role in NUMERIC_ROLES]:
        is_data &= ~np.isnan(numbers_or_nan(pc.utf8_ltrim(comments.column(layout.names.index(name)), "L")))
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
    long = fields.count > layout.width
    if not long.any() and fields.all_have(layout.width - 1, usual.encode()):
        return fields
    tags = fields.column(layout.width - 1)
    odd = ~equal(tags, pa.scalar(usual, TEXT))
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
    if odd.any():
        row = _first(odd)
        message = f"the tag is {quoted(tags[row])} here but {quoted(usual)} elsewhere."
        reading.report("warning", "several-tags", message, fields.line[row], count=odd.sum())
    return fields.where(~shifted)


def _shifted_message(line: list[str], layout: Layout, usual: str) -> str:
    found = f"{counted(len(line), 'field')} in {quoted(' '.join(line), 120)}"
    if len(line) >= 2 * layout.width - 1:
        return f"{found}. Two lines seem to be joined; put a line break between them."
    start = layout.width - 4  # Only its rank and its score stand between a document and the tag.
    doc_id = " ".join(line[start : start + 1 + len(line) - layout.width])
    return (
        f"{found}, and the tag is {quoted(line[layout.width - 1])} here but {quoted(usual)} elsewhere. "
        f"Ids cannot contain spaces; check whether {quoted(doc_id)} is one document id."
    )


def check_tags_of_file(reading: Reading) -> bool:
    """Several tags and extra fields are each fine, but not together. Gives whether there are several tags."""
    found = {problem.code: problem for problem in reading.problems()}
    hidden = ("extra-fields",) if reading.mode == "thorough" else ("extra-fields", "several-tags")
    reading.reported = [problem for problem in reading.reported if problem.code not in hidden]
    if "extra-fields" in found and "several-tags" in found:
        message = (
            f"{found['several-tags'].message} Line {found['extra-fields'].line} has extra fields, so an id "
            "may hold a space. Use one tag throughout, or remove the extra fields."
        )
        reading.refuse("shifted-fields", message, found["several-tags"].line)
    return "several-tags" in found
