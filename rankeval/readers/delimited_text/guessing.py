"""Which layout a text file has, when no header says so; or why it has none."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers.delimited_text.samples import DELIMITERS, IS_NUMBER, Line, split
from rankeval.readers.discovery.strays import are_measures
from rankeval.readers.layouts import (
    LAYOUTS,
    UNKNOWN,
    Layout,
    is_report,
    matching_columns,
    no_header,
)
from rankeval.readers.reading import Reading

SAMPLE_TITLES = 3
SAVED_SCORES = re.compile(r"(?=.{22}\t)\S+ +\t\S+\t *\S+")  # trec_eval pads the names of measures.
EXPLANATION = re.compile(r"Query .+: ")


def is_run_line(fields: list[str]) -> bool:
    return len(fields) >= 6 and bool(IS_NUMBER(fields[4])) and (fields[1] == "Q0" or bool(IS_NUMBER(fields[3])))


def guess_layout(sample: list[Line], delimiters: Sequence[str | None], reading: Reading) -> tuple[Layout, str | None]:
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
    if reading.mode != "lenient" and width in (3, 4) and _are_results(rows, sample[0][1]):
        message = f"this is an evaluator's output, not a {reading.kind} file. See rankeval verify."
        raise reading.fatal(NOT_A_RUN, message, sample[0][0])
    if reading.format in layouts:
        return layouts[reading.format], delimiter

    looks_like_a_run = any(is_run_line(row) or row[1:2] == ["Q0"] for row in rows)
    regular = [row for row in rows if len(row) == width and any(map(IS_NUMBER, row[2:]))]
    if not looks_like_a_run and (2 * len(regular) <= len(rows) or (delimiter and rows[0] not in regular)):
        raise _unrecognised(sample, reading)
    if delimiter and rows[0] not in regular and not any(map(IS_NUMBER, rows[0])):
        raise no_header(rows[0], reading)
    layout = _run_layout(regular, width, sample[0][0], reading) if reading.kind == "run" else None
    layout = layout or _qrels_layout(regular, width, sample[0][0], reading)
    return replace(layout, width=max(width, layout.width)) if delimiter and layout.open_ended else layout, delimiter


def for_people(reading: Reading) -> Exception:
    return reading.fatal(NOT_A_RUN, f"this is a report for people to read, not a {reading.kind} file.")


def _refuse_other_tables(sample: list[Line], delimiters: Sequence[str | None], reading: Reading) -> None:
    """A report, or a table whose header names no run or qrels."""
    if any(split(line, None)[1:2] == ["Q0"] for _, line in sample):
        return
    if EXPLANATION.match(sample[0][1]):
        raise for_people(reading)
    ends_in_a_number = IS_NUMBER(split(sample[0][1], None)[-1])
    for delimiter in delimiters:
        rows = [split(line, delimiter) for _, line in sample[:SAMPLE_TITLES]]
        for names in rows:
            if len(names) > 1 and not IS_NUMBER(names[-1]) and is_report(names):
                raise no_header(names, reading)
        is_table = len(rows) > 1 and len(rows[0]) == len(rows[1]) > 1 and not any(map(IS_NUMBER, rows[0]))
        names_documents = "doc_id" in matching_columns(rows[0], reading.kind, reading.options)
        if is_table and not ends_in_a_number and (delimiter or names_documents):
            raise no_header(rows[0], reading)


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
    return is_run_line(fields) and not fields[1].endswith(",")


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
    if width >= 6 and any(map(is_run_line, rows)):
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
