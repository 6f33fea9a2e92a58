"""Works out from its first lines how a text file is laid out: its delimiter, and its header if it has one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT
from rankeval.errors import NOT_A_RUN, counted, quoted
from rankeval.readers import names
from rankeval.readers.formats import csv, layouts, trec
from rankeval.readers.formats.layouts import IS_NUMBER, LAYOUTS, QRELS, RUNS, Line, is_run_line, split
from rankeval.readers.paths import KEY, VALUE, Path
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content
from rankeval.readers.tables import SAMPLE_ROWS, IsHeader, Table, batch_of, distinct_names

DELIMITERS = ("\t", ";", ",", "|", None)
WHOLE_LINE = "\n"
MAX_TITLES = 3
LINES_AS_EVIDENCE = 2000
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|$)")
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
DESCRIPTION = re.compile(r"\s*<SYSDESC>.*</SYSDESC>\s*", re.IGNORECASE)  # The first line of a run for NTCIR.
FOR_PEOPLE = re.compile(
    r"% Needs \\usepackage|\\begin\{|(.*\n)+\| ?:?-+:? ?\||Query .+: (?!.* Q0 )|On the .+ pairs? that both judge"
)
TAG_NAMES = ("tag", "runid", "runtag")
PROBABILITIES_UNUSED = (
    "the fifth column holds sampling probabilities, which no measure here uses: values are those of the judged "
    "documents alone, not statAP's estimates."
)

Delimiters = Sequence[str | None]


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    if reading.kind == "table":
        return _side_table(content, reading, is_header)
    sample, delimiters, skip = _first_lines(content.head, SAMPLE_ROWS)
    first = split(sample[0][1], None) if sample else []
    if reading.kind == "run" and reading.format in ("auto", "trec") and is_run_line(first) and first[1][-1] != ",":
        return _in_layout(content, RUNS["trec"], None, skip, sample, reading)
    if reading.format in LAYOUTS.get(reading.kind, ()) and reading.format != "beir":
        delimiters = [None, *delimiters]
    if FOR_PEOPLE.match("\n".join(line for _, line in sample)):
        raise reading.fatal(NOT_A_RUN, f"this is a report for people to read, not a {reading.kind} file.")
    header = _find_header(sample, delimiters, is_header, reading) or _unknown_header(sample, delimiters, reading)
    if header is None:
        return _in_layout(content, *layouts.layout_of(sample, delimiters, reading), skip, sample, reading)
    place, delimiter = header
    cells = split(sample[place][1], delimiter)
    below = sample[place + 1 :]
    if delimiter == "\t" and below and len(split(below[0][1], "\t")) != len(cells) == len(split(below[0][1], None)):
        delimiter = None
    return _table(content, distinct_names(cells), delimiter, sample[place][0], below, reading)


def _first_lines(head: bytes, count: int) -> tuple[list[Line], Delimiters, int]:
    """The first lines that hold something, the delimiters that they may have, and how many lines declare that."""
    sample = list(islice(_data_lines(head), count))
    if sample and (declared := SEPARATOR_LINE.fullmatch(sample[0][1])) and declared[1].isascii():
        return sample[1:], [declared[1]], sample[0][0]
    if sample and DESCRIPTION.fullmatch(sample[0][1]):
        return sample[1:], DELIMITERS, sample[0][0]
    return sample, DELIMITERS, 0


def _data_lines(head: bytes) -> Iterator[Line]:
    for number, found in enumerate(LINE.finditer(head.rstrip()), 1):
        line = found[1].decode(errors="replace").replace("\ufeff", "")
        if line.strip(" \t,;|") and not line.lstrip().startswith("#"):
            yield number, line


def _table(
    content: Content, columns: list[str], delimiter: str | None, skip: int, lines: list[Line], reading: Reading
) -> Table:
    """`lines` are the first after the `skip` that hold no data."""
    if delimiter:
        sample = csv.sample_of(content.head, columns, skip, delimiter)
        batches = partial(csv.batches, content, columns, skip, delimiter, reading)
        may_grow = any(column.first() == "[]" for column in sample.columns.values())  # Such lists show no fields.
        return Table(sample, batches, may_grow=may_grow, has_decimal_commas=delimiter == ";")
    rows = [split(line, None) for _, line in lines]
    rows = [row for row in rows if len(row) == len(columns)] or [row for row in rows if len(row) > len(columns)]
    cells = list(zip(*rows)) or [()] * len(columns)
    tag = None
    if names.plain(columns[-1]) in TAG_NAMES:
        tag = max(cells[len(columns) - 1], key=cells[len(columns) - 1].count, default="")
    layout = trec.Layout(columns, skip, tag)
    return Table(batch_of(zip(columns, map(list, cells))), partial(trec.batches, content.chunks, layout, reading))


def _in_layout(
    content: Content, layout: str, delimiter: str | None, skip: int, sample: list[Line], reading: Reading
) -> Table:
    """A file with no header, whose layout says which field is which."""
    words = layout.split()
    columns = words
    if delimiter and words[-1] == "tag":  # Any fields after the tag are ignored.
        columns = distinct_names(chain(words, ["more"] * (len(split(sample[0][1], delimiter)) - len(words))))
    roles: dict[str, Path] = {layouts.ROLE_OF_WORD.get(word, word): (word,) for word in words}
    if reading.stated.get("run") == "tag" and "tag" in words:
        roles["run"] = ("tag",)
        reading.applied.add("run_columns")
    if any(name in words and roles.get(role) != (name,) for role, name in reading.stated.items()):
        message = f"it has no header, so --{reading.kind}-columns does not apply. Its fields are {layout}."
        raise reading.fatal("columns", message)
    if layout == QRELS["prels"] and reading.kind == "qrels":
        reading.report("note", "probabilities-unused", PROBABILITIES_UNUSED)
    reading.is_plain_trec = delimiter is None and layout == LAYOUTS.get(reading.kind, {}).get("trec")
    counts_up = layout == RUNS["msmarco"] and reading.format != "msmarco"
    found = _table(content, columns, delimiter, skip, sample, reading)
    return replace(found, roles=roles, has_header=False, counts_up=counts_up)


def _find_header(
    sample: list[Line], delimiters: Delimiters, is_header: IsHeader, reading: Reading
) -> tuple[int, str | None] | None:
    """The header's place in the sample, and its delimiter."""
    for place, (_, line) in enumerate(sample):
        fields = split(line, None)
        if is_run_line(fields) or (len(fields) == 4 and fields[1] in ("0", "Q0") and IS_NUMBER(fields[3])):
            break
        for delimiter in delimiters:
            cells = split(line, delimiter)
            has_data = "{" in line or (delimiter is None and any(map(IS_NUMBER, cells)))  # A dict's keys are no header.
            if len(cells) > 1 and not has_data and is_header(cells):
                titles = [(number, split(title, delimiter)) for number, title in sample[:place]]
                return (place, delimiter) if are_titles(titles, len(cells), reading) else None
    return None


def are_titles(rows: list[tuple[int, list[str]]], width: int, reading: Reading) -> bool:
    """Whether the numbered rows above a header hold no data. If so, a note says that they are skipped."""
    for _, cells in rows:
        filled = list(filter(None, cells))
        is_full = min(3, width) <= len(filled) <= width and any(map(IS_NUMBER, filled[1:]))
        if is_full or (reading.kind == "table" and len(filled) > 1):
            return False
    if rows and reading.kind != "table":
        title = " ".join(rows[0][1]).strip()
        message = f"skipped {counted(len(rows), reading.unit)} above the header: {quoted(title)}."
        reading.report("note", "title", message, rows[0][0], count=len(rows))
    return True


def _unknown_header(sample: list[Line], delimiters: Delimiters, reading: Reading) -> tuple[int, str | None] | None:
    """A first line of words, in a table that the mapping can then ask about; or the header of a report."""
    if not sample or any(split(line, None)[1:2] == ["Q0"] for _, line in sample):
        return None
    for delimiter in delimiters:
        rows = [split(line, delimiter) for _, line in sample[:MAX_TITLES]]
        for place, cells in enumerate(rows):
            if len(cells) > 1 and not IS_NUMBER(cells[-1]) and names.is_report(cells):
                return place, delimiter
        are_words = len(rows[0]) > 1 and not any(map(IS_NUMBER, [*rows[0], split(sample[0][1], None)[-1]]))
        is_table = are_words and all(len(cells) == len(rows[0]) for cells in rows[:2])
        # Exclusions, and qrels whose grades are words, may have no number in any row.
        may_be_data = reading.kind == "exclude" or (reading.kind == "qrels" and reading.options["grades"] is not None)
        is_named = names.has_role(rows[0], "doc_id", reading) or names.has_role(rows[0], "query_id", reading)
        if is_table and (is_named or (delimiter and not may_be_data)):
            return 0, delimiter
    return None


def _side_table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    """With no header, a line is an id and perhaps its text."""
    sample, delimiters, skip = _first_lines(content.head, LINES_AS_EVIDENCE)
    lines = [line for _, line in sample]
    header = _find_header(sample[:SAMPLE_ROWS], delimiters, is_header, reading)
    whole = lines[0].strip(' \t"') if lines else ""
    is_spaced = header is None or header[1] is None
    if is_spaced and is_header([whole]) and not _count_known([whole], reading):
        header = 0, WHOLE_LINE
    elif header and is_spaced:  # Words that are separated by spaces may also be an id and its text.
        first = split(whole, None)[0]
        is_data = header[0] > 0 or not is_header([first]) or _count_known([first, whole], reading)
        header = None if is_data else header
    if header:
        place, delimiter = header
        columns = distinct_names(cell.strip(' \t"') for cell in split(lines[place], delimiter))
        skip = sample[place][0]
        is_csv = delimiter not in (None, WHOLE_LINE)
    else:
        delimiter = _end_of_id(lines, delimiters, reading)
        widths = {len(split(line, delimiter)) for line in lines} or {1}
        is_csv = delimiter not in (None, WHOLE_LINE, "\t") and len(widths) == 1
        width = max(widths) if delimiter else min(max(widths), 2)
        columns = distinct_names([KEY, *[VALUE] * (width - 1)])
    if is_csv:
        return replace(_table(content, columns, delimiter, skip, [], reading), has_header=bool(header))
    batches = partial(csv.split_lines, content, columns, skip, delimiter, reading)
    return Table(batch_of((name, []) for name in columns), batches, has_header=bool(header))


def _count_known(ids: list[str], reading: Reading) -> int:
    if reading.known_ids is None:
        return 0
    return pc.sum(pc.is_in(pa.array(set(ids), TEXT), reading.known_ids), min_count=0).as_py()


def _end_of_id(lines: list[str], delimiters: Delimiters, reading: Reading) -> str | None:
    """What ends the id, where there is no header. `phone case` is one id if that is known, or an id and its text."""

    def ids(delimiter: str | None) -> list[str]:
        return [split(line, delimiter)[0] for line in lines]

    def fits(delimiter: str | None) -> bool:
        if delimiter is None or delimiter == "\t":
            return delimiter is None or any("\t" in line.strip() for line in lines)
        return all(delimiter in line for line in lines) and (reading.has_names or " " not in "".join(ids(delimiter)))

    usual = next(filter(fits, delimiters), None)
    if len(delimiters) == 1:
        return delimiters[0]
    longer = [line.strip().strip('"') for line, first in zip(lines, ids(usual)) if line.strip().strip('"') != first]
    if _count_known(longer, reading):
        return WHOLE_LINE
    best = max([usual, *delimiters], key=lambda delimiter: _count_known(ids(delimiter), reading))
    if best is None and not _count_known(ids(None), reading) and len(set(ids(None))) < len(set(lines)):
        # A first word that repeats is no id, unless the lines are as regular as those of a run.
        return WHOLE_LINE if len({len(line.split()) for line in lines}) > 1 and not reading.has_names else None
    return best
