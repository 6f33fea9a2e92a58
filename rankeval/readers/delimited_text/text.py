"""Works out from its first lines how a text file is laid out, and hands it to the right reader."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from rankeval.readers.delimited_text import delimited, trec
from rankeval.readers.delimited_text.guessing import for_people, guess_layout, is_run_line
from rankeval.readers.delimited_text.samples import IS_NUMBER, Line, first_lines, split
from rankeval.readers.layouts import (
    LAYOUTS,
    Layout,
    chosen_columns,
    is_header,
    named_layout,
)
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content, whole_lines
from rankeval.readers.tables import ROW_LIMIT, SAMPLE_ROWS, note_titles

LATEX_OR_MARKDOWN = re.compile(r"% Needs \\usepackage|\\begin\{|(.*\n)+\| ?:?-+:? ?\|")


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    sample, delimiters, skip = first_lines(content.head, SAMPLE_ROWS)
    if reading.format in LAYOUTS[reading.kind] and reading.format != "beir":
        delimiters = [None, *delimiters]

    if LATEX_OR_MARKDOWN.match("\n".join(line for _, line in sample)):
        raise for_people(reading)
    if header := _find_header(sample, delimiters, reading):
        layout, delimiter, skip = header
    else:
        layout, delimiter = guess_layout(sample, delimiters, reading)
        _mind_chosen_columns(layout, reading)
    if delimiter:
        chunks = whole_lines(content.chunks, reading, ROW_LIMIT)
        return delimited.blocks(chunks, layout, skip, delimiter, reading)
    reading.is_plain_trec = layout is LAYOUTS[reading.kind]["trec"]
    rows = [split(line, None) for number, line in sample if number > skip]
    reading.tags_matter |= any(len(row) > layout.width for row in rows)
    return trec.blocks(content.chunks, layout, skip, _usual_tag(rows, layout), reading)


def _mind_chosen_columns(layout: Layout, reading: Reading) -> None:
    """The option may be meant for other files of the batch, unless it names this layout's fields."""
    chosen = chosen_columns(reading.kind, reading.options)
    message = f"it has no header, so --{reading.kind}-columns does not apply. Its fields are {layout.description}."
    words = layout.description.split()
    if any(name in words and words.index(name) != layout.places.get(role) for role, name in chosen.items()):
        raise reading.fatal("columns", message)
    if chosen:
        reading.report("note", "no-header", message)


def _usual_tag(rows: list[list[str]], layout: Layout) -> str:
    place = layout.places.get("tag")
    if place is None:
        return ""
    exact = [row for row in rows if len(row) == layout.width] or rows
    tags = Counter(row[place] for row in exact if len(row) > place)
    return max(tags, key=tags.__getitem__, default="")


def holds_data(cells: Sequence[str], layout: Layout) -> bool:
    """Whether a row is data in this layout, as opposed to a title."""
    values = [layout.places[name] for name in ("relevance", "score", "rank") if name in layout.places][:1]
    needed = (layout.places["query_id"], layout.places["doc_id"], *values)
    is_filled = len(cells) > max(needed) and all(cells[place] for place in needed)
    return is_filled and all(IS_NUMBER(cells[place]) for place in values)


def _find_header(
    sample: list[Line], delimiters: Sequence[str | None], reading: Reading
) -> tuple[Layout, str | None, int] | None:
    """The layout that a header names, its delimiter and its line. Only titles may stand above it."""
    for index, (number, line) in enumerate(sample):
        fields = split(line, None)
        if is_run_line(fields) or (len(fields) == 4 and fields[1] in ("0", "Q0") and IS_NUMBER(fields[3])):
            break
        for delimiter in delimiters:
            if not is_header(cells := split(line, delimiter), reading.kind, reading.options):
                continue
            layout = named_layout(cells, reading)
            if any(holds_data(split(title, delimiter), layout) for _, title in sample[:index]):
                return None
            note_titles(sample[:index], reading)
            below = sample[index + 1][1] if index + 1 < len(sample) else line
            if delimiter == "\t" and len(split(below, "\t")) != layout.width == len(split(below, None)):
                delimiter = None
            return replace(layout, open_ended=layout.places.get("tag") == layout.width - 1), delimiter, number
    return None
