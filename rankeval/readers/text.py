"""Works out from its first lines how a text file is laid out, and hands it to the right reader."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers import delimited, trec
from rankeval.readers.frames import NUMBER
from rankeval.readers.layouts import LAYOUTS, UNKNOWN, Layout, is_header, is_report, named_layout, no_header
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.strays import are_measures
from rankeval.readers.streams import Content, whole_lines
from rankeval.readers.tables import ROW_LIMIT, SAMPLE_ROWS, note_titles

MOST_TITLES = 3
DELIMITERS = ("\t", ";", ",", "|")
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|$)")
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
IS_NUMBER = re.compile(rf"{NUMBER}|[+-]?\d+,\d+|[Ll]\d+|(?i:nan)").fullmatch
SAVED_SCORES = re.compile(r"(?=.{22}\t)\S+ *\t\S+\t *\S+")
DESCRIPTION = re.compile(r"\s*<SYSDESC>.*</SYSDESC>\s*", re.IGNORECASE)  # The first line of a run for NTCIR.

Line = tuple[int, str]


def blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    sample, delimiters, skip = first_lines(content.head, SAMPLE_ROWS)
    if reading.format in LAYOUTS[reading.kind] and reading.format != "beir":
        delimiters = [None, *delimiters]

    layout, delimiter, skip = _find_header(sample, delimiters, reading) or (
        *_guess_layout(sample, delimiters, reading),
        skip,
    )
    if delimiter:
        chunks = whole_lines(content.chunks, reading, ROW_LIMIT)
        return delimited.blocks(chunks, layout, skip, delimiter, reading)
    reading.is_plain_trec = layout is LAYOUTS[reading.kind]["trec"]
    rows = [split(line, None) for number, line in sample if number > skip]
    reading.tags_matter |= any(len(row) > layout.width for row in rows)
    return trec.blocks(content.chunks, layout, skip, _usual_tag(rows, layout), reading)


def first_lines(head: bytes, count: int) -> tuple[list[Line], list[str | None], int]:
    """The first lines that hold something, the delimiters that they may have, and how many lines declare that."""
    sample = list(islice(_data_lines(head), count))
    if sample and (declared := SEPARATOR_LINE.fullmatch(sample[0][1])) and declared[1].isascii():
        return sample[1:], [declared[1]], sample[0][0]
    if sample and DESCRIPTION.fullmatch(sample[0][1]):
        return sample[1:], [*DELIMITERS, None], sample[0][0]
    return sample, [*DELIMITERS, None], 0


def _data_lines(head: bytes) -> Iterator[Line]:
    for number, found in enumerate(LINE.finditer(head.rstrip()), 1):
        line = found[1].decode(errors="replace").replace("\ufeff", "")
        if line.strip(" \t,;|") and not line.lstrip().startswith("#"):
            yield number, line


def split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return list(filter(None, line.replace("\t", " ").split(" ")))
    if delimiter not in line:
        return [line]
    return [cell.strip() for cell in next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter))]


def _usual_tag(rows: list[list[str]], layout: Layout) -> str:
    place = layout.places.get("tag")
    if place is None:
        return ""
    exact = [row for row in rows if len(row) == layout.width] or rows
    tags = Counter(row[place] for row in exact if len(row) > place)
    return max(tags, key=tags.__getitem__, default="")


def holds_data(cells: Sequence[str], layout: Layout) -> bool:
    """Whether a row is data in this layout, as opposed to a title."""
    value = next(layout.places[name] for name in ("relevance", "score", "rank") if name in layout.places)
    needed = (layout.places["query_id"], layout.places["doc_id"], value)
    return len(cells) > max(needed) and all(cells[place] for place in needed) and bool(IS_NUMBER(cells[value]))


def _find_header(
    sample: list[Line], delimiters: Sequence[str | None], reading: Reading
) -> tuple[Layout, str | None, int] | None:
    """The layout that a header names, its delimiter and its line. Only titles may stand above it."""
    for index, (number, line) in enumerate(sample):
        if _is_run_line(split(line, None)):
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


def _is_run_line(fields: list[str]) -> bool:
    return len(fields) >= 6 and bool(IS_NUMBER(fields[4])) and (fields[1] == "Q0" or bool(IS_NUMBER(fields[3])))


def _guess_layout(sample: list[Line], delimiters: Sequence[str | None], reading: Reading) -> tuple[Layout, str | None]:
    """With no header, the usual number of fields decides."""
    layouts = LAYOUTS[reading.kind]
    if not sample or (reading.kind == "run" and reading.format in ("auto", "trec") and _starts_as_run(sample)):
        return layouts.get(reading.format, layouts["trec"]), None
    _refuse_other_tables(sample, delimiters, reading)

    def numeric_rows(delimiter: str | None) -> int:
        return sum(any(map(IS_NUMBER, split(line, delimiter)[2:])) for _, line in sample)

    delimiter = max(sorted(delimiters, key=_is_plain, reverse=True), key=numeric_rows)
    if delimiter is None and all(field.endswith(",") for field in split(sample[0][1], None)[:-1] or [""]):
        delimiter = ","
    rows = [split(line, delimiter) for _, line in sample]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if reading.kind == "run" and width in (3, 4) and _are_results(rows, sample[0][1]):
        raise reading.fatal(NOT_A_RUN, "this is an evaluator's output, not a run. See rankeval verify.", sample[0][0])
    if reading.format in layouts:
        return layouts[reading.format], delimiter

    looks_like_a_run = any(_is_run_line(row) or row[1:2] == ["Q0"] for row in rows)
    regular = [row for row in rows if len(row) == width and any(map(IS_NUMBER, row[2:]))]
    if not looks_like_a_run and (2 * len(regular) <= len(rows) or (delimiter and rows[0] not in regular)):
        raise _unrecognised(sample, reading)
    if delimiter and rows[0] not in regular and not any(map(IS_NUMBER, rows[0])):
        raise no_header(rows[0], reading)
    layout = _run_layout(regular, width, sample[0][0], reading) if reading.kind == "run" else None
    layout = layout or _qrels_layout(regular, width, sample[0][0], reading)
    return replace(layout, width=max(width, layout.width)) if delimiter and layout.open_ended else layout, delimiter


def _refuse_other_tables(sample: list[Line], delimiters: Sequence[str | None], reading: Reading) -> None:
    """A table whose header names no run or qrels."""
    for delimiter in delimiters:
        for index, (_, line) in enumerate(sample[:MOST_TITLES]):
            names = [name for name in split(line, delimiter) if name]
            if len(names) > 1 and is_report(names) and not _holds_a_run(sample):
                raise no_header(names, reading)
            if index == 0 and delimiter and len(names) > 1 and not any(map(IS_NUMBER, names)):
                widths = {len(split(below, delimiter)) for _, below in sample[1:3]}
                if widths == {len(split(line, delimiter))} and not _holds_a_run(sample):
                    raise no_header(names, reading)


def _holds_a_run(sample: list[Line]) -> bool:
    return any(split(line, None)[1:2] == ["Q0"] for _, line in sample)


def _are_results(rows: list[list[str]], first_line: str) -> bool:
    """As trec_eval, ir-measures and other evaluators print them."""
    columns = list(zip(*rows))[:-1]
    return bool(SAVED_SCORES.fullmatch(first_line)) or any(map(are_measures, columns))


def _is_colbert(rows: list[list[str]]) -> bool:
    """Whether four fields are a query, its documents, ranks that count up, and scores."""
    ranks = [float(row[2]) if row[2].isdecimal() else -1 for row in rows]
    starts = [index == 0 or row[0] != rows[index - 1][0] for index, row in enumerate(rows)]
    steps = zip(ranks, [-1, *ranks], starts)
    counts_up = all(rank in (0, 1) if is_start else rank == earlier + 1 for rank, earlier, is_start in steps)
    are_documents = len({(row[0], row[1]) for row in rows}) == len(rows) and rows[0][1] != "Q0"
    has_fractions = any(re.search(r"\.\d*[1-9]", row[3]) for row in rows)
    return counts_up and are_documents and (not all(starts) or (has_fractions and rows[0][1] != "0"))


def _is_plain(delimiter: str | None) -> bool:
    return delimiter is None


def _starts_as_run(sample: list[Line]) -> bool:
    fields = split(sample[0][1], None)
    return _is_run_line(fields) and not fields[1].endswith(",")


def _unrecognised(sample: list[Line], reading: Reading) -> Exception:
    number, line = sample[0]
    cells = max((split(line, delimiter) for delimiter in DELIMITERS), key=len)
    if len(cells) >= 2 and not any(map(IS_NUMBER, cells)):
        return no_header(cells, reading)
    expected = LAYOUTS[reading.kind]["trec"].description
    message = f"this is no {reading.kind} format that rankeval knows: found {quoted(line, 80)}, expected {expected}."
    if len(line) > 64 * 1024:
        return reading.fatal("long-line", "the line is longer than the limit of 64 KiB.", number)
    return reading.fatal(UNKNOWN, message, number)


def _run_layout(rows: list[list[str]], width: int, line: int, reading: Reading) -> Layout:
    layouts = LAYOUTS["run"]
    if width == 3 and rows and not any(row[1] == "Q0" for row in rows):
        if rows[0][2].startswith("L"):
            raise reading.fatal(NOT_A_RUN, "these look like qrels, which go before the runs.", line)
        return replace(layouts["msmarco"], counts_up=not reading.only_ids_matter)
    if width == 4 and rows and reading.only_ids_matter and _is_colbert(rows):
        return layouts["colbert"]
    if width == 4 and rows:
        last = [row[3] for row in rows]
        are_grades = all(re.fullmatch(r"L?-?\d(\.0)?", value) for value in last) and (
            len(set(last)) < len(last) or len(last) == 1
        )
        if are_grades and len({row[1] for row in rows}) < max(2, len(rows)) and not _is_colbert(rows):
            message = "4 fields, as in qrels. Are the qrels and the run in the wrong order? The qrels go first."
            raise reading.fatal(NOT_A_RUN, message, line)
        if len({row[1] for row in rows}) > 1 or _is_colbert(rows):
            message = "4 fields and no header. If they are query doc rank score, use --run-format colbert."
            raise reading.fatal("ambiguous-format", message, line)
    return layouts["trec"]


def _qrels_layout(rows: list[list[str]], width: int, line: int, reading: Reading) -> Layout:
    layouts = LAYOUTS["qrels"]
    if width >= 6 and any(map(_is_run_line, rows)):
        message = f"{width} fields, as in a run. Are the qrels and the run in the wrong order? The qrels go first."
        raise reading.fatal("wrong-order", message, line)
    if width == 4 and rows and reading.mode != "lenient":
        _refuse_documents_in_second_column(rows, line, reading)
    if width == 3:
        if len(rows) > 1 and {row[1] for row in rows} <= {"0", "Q0"}:
            return layouts["trec"]  # Every line lacks its grade.
        return layouts["beir"]
    if width == 5:
        is_sampled = all(re.fullmatch(r"-?\d \d (1(\.0*)?|0?\.\d+|[\d.]+[eE]-\d+)", " ".join(row[2:])) for row in rows)
        if is_sampled and not reading.groups and not {row[1] for row in rows} <= {"0", "Q0"}:
            return layouts["prels"]
        if not reading.groups or is_sampled:
            message = (
                f"5 fields, where qrels have 4 ({layouts['trec'].description}). Use --qrels-format prels for "
                f"{layouts['prels'].description}, or --qrels-format prefs for {layouts['prefs'].description}."
            )
            raise reading.fatal("ambiguous-format", message, line)
        return layouts["prefs"]
    return layouts["trec"]


def _refuse_documents_in_second_column(rows: list[list[str]], line: int, reading: Reading) -> None:
    advice = "If the fields are query iteration doc grade after all, use --qrels-format trec."
    if {row[2] for row in rows} == {"0"} and all(re.fullmatch(r"0(\.0*)?", row[3]) for row in rows):
        if not {row[1] for row in rows} <= {"0", "Q0"}:
            message = (
                "the documents seem to be in the second column, followed by two zeros, as in CACM's and CISI's "
                f"qrels. Convert the file with: awk '{{print $1, 0, $2, 1}}'. {advice}"
            )
            raise reading.fatal("ambiguous-format", message, line)
    elif _is_colbert(rows):
        message = f"the fields look like a run's: query doc rank score. The qrels go before the runs. {advice}"
        raise reading.fatal("wrong-order", message, line)
