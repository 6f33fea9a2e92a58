"""Which of the known layouts a text file has, when no header says so; or why it has none."""

import csv
import re
from collections import Counter
from collections.abc import Sequence

from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers.names import UNKNOWN, are_measures
from rankeval.readers.reading import Kind, Reading
from rankeval.readers.values import NUMBER

LAYOUTS: dict[Kind, dict[str, str]] = {
    "run": {
        "trec": "query Q0 doc rank score tag",
        "msmarco": "query doc rank",
        "scores": "query doc score",
        "colbert": "query doc rank score",
    },
    "qrels": {
        "trec": "query iteration doc grade",
        "beir": "query doc grade",
        "ntcir": "query doc grade",
        "prels": "query doc grade method probability",
        "prefs": "query group subgroup doc level",
        "sampled": "query iteration doc stratum grade",
    },
}
RUNS, QRELS = LAYOUTS["run"], LAYOUTS["qrels"]
ROLE_OF_WORD = {
    "query": "query_id",
    "doc": "doc_id",
    "grade": "relevance",
    "level": "relevance",
    "iteration": "subtopic",
    "group": "subtopic",
}
IS_NUMBER = re.compile(rf"{NUMBER}|[+-]?\d+,\d+|[Ll]\d+|(?i:nan)").fullmatch
SAVED_SCORES = re.compile(r"(?=.{22}\t)\S+ +\t\S+\t *\S+")  # trec_eval pads the names of measures.
PROBABILITIES = r"-?\d \d (1(\.0*)?|0?\.\d+|[\d.]+[eE]-\d+)"  # A grade, a method and a probability.

Line = tuple[int, str]
Rows = list[list[str]]


def split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return list(filter(None, line.replace("\t", " ").split(" ")))
    if delimiter not in line:
        return [line]
    return [cell.strip() for cell in next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter))]


def is_run_line(fields: list[str]) -> bool:
    return len(fields) >= 6 and bool(IS_NUMBER(fields[4])) and (fields[1] == "Q0" or bool(IS_NUMBER(fields[3])))


def layout_of(sample: list[Line], delimiters: Sequence[str | None], reading: Reading) -> tuple[str, str | None]:
    """The fields, and their delimiter. The usual number of fields decides."""
    layouts = LAYOUTS.get(reading.kind, QRELS)
    if not sample:
        return layouts.get(reading.format, layouts["trec"]), None

    def numeric_rows(delimiter: str | None) -> int:
        return sum(any(map(IS_NUMBER, split(line, delimiter)[2:])) for _, line in sample)

    number, first = sample[0]
    delimiter = max(sorted(delimiters, key=bool), key=numeric_rows)
    if delimiter is None and all(field.endswith(",") for field in split(first, None)[:-1] or [""]):
        delimiter = ","
    rows = [split(line, delimiter) for _, line in sample]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    if reading.mode != "lenient" and width in (3, 4) and _are_results(rows, first):
        message = f"this is an evaluator's output, not a {reading.kind} file. See rankeval verify."
        raise reading.fatal(NOT_A_RUN, message, number)
    if reading.format in layouts:
        return layouts[reading.format], delimiter
    for each in delimiters if reading.kind == "exclude" and not numeric_rows(delimiter) else ():
        if all(len(split(line, each)) == 2 for _, line in sample):
            return "query doc", each

    looks_like_a_run = any(is_run_line(row) or row[1:2] == ["Q0"] for row in rows)
    regular = [row for row in rows if len(row) == width and _has_a_value(row, reading)]
    if not looks_like_a_run and (2 * len(regular) <= len(rows) or (delimiter and rows[0] not in regular)):
        raise _unrecognised(sample[0], layouts["trec"], reading)
    choose = {"run": _run_layout, "qrels": _qrels_layout, "exclude": _exclusions_layout}[reading.kind]
    return choose(regular, width, number, reading), delimiter


def _has_a_value(row: list[str], reading: Reading) -> bool:
    has_a_word = reading.kind == "qrels" and len(row) > 2 and reading.options["grades"] is not None
    return has_a_word or any(map(IS_NUMBER, row[2:]))


def _are_results(rows: Rows, first_line: str) -> bool:
    """As trec_eval, ir-measures and other evaluators print them."""
    columns = list(zip(*rows))[:-1]
    return bool(SAVED_SCORES.fullmatch(first_line)) or any(map(are_measures, columns))


def _is_colbert(rows: Rows) -> bool:
    """Whether four fields are a query, its documents, ranks that count up, and scores."""
    ranks = [float(row[2]) if row[2].isdecimal() else -1 for row in rows]
    starts = [index == 0 or row[0] != rows[index - 1][0] for index, row in enumerate(rows)]
    steps = zip(ranks, [-1, *ranks], starts)
    counts_up = all(rank in (0, 1) if is_start else rank == earlier + 1 for rank, earlier, is_start in steps)
    are_documents = len({(row[0], row[1]) for row in rows}) == len(rows) and rows[0][1] != "Q0"
    has_fractions = any(re.search(r"\.\d*[1-9]", row[3]) for row in rows)
    return counts_up and are_documents and (not all(starts) or (has_fractions and rows[0][1] != "0"))


def _unrecognised(first: Line, expected: str, reading: Reading) -> Exception:
    number, line = first
    if len(line) > 64 * 1024:
        return reading.fatal("long-line", "the line is longer than the limit of 64 KiB.", number)
    message = f"this is no {reading.kind} format that rankeval knows: found {quoted(line, 80)}, expected {expected}."
    return reading.fatal(UNKNOWN, message, number)


def _exclusions_layout(rows: Rows, width: int, line: int, reading: Reading) -> str:
    """Any run or qrels. Only the place of the documents matters."""
    if width == 4 and rows and _is_colbert(rows):
        return RUNS["colbert"]
    return RUNS["trec"] if width >= 6 else _qrels_layout(rows, width, line, reading)


def _run_layout(rows: Rows, width: int, line: int, reading: Reading) -> str:
    if width == 3 and rows and not any(row[1] == "Q0" for row in rows):
        if rows[0][2].startswith("L"):
            raise reading.fatal(NOT_A_RUN, "these look like qrels, which go before the runs.", line)
        return RUNS["msmarco"]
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
    return RUNS["trec"]


def _qrels_layout(rows: Rows, width: int, line: int, reading: Reading) -> str:
    if width >= 6 and any(map(is_run_line, rows)):
        message = f"{width} fields, as in a run. Are the qrels and the run in the wrong order? The qrels go first."
        raise reading.fatal("wrong-order", message, line)
    if width == 4 and rows and reading.mode != "lenient":
        _refuse_documents_in_second_column(rows, line, reading)
    if width == 3:
        if len(rows) > 1 and {row[1] for row in rows} <= {"0", "Q0"}:
            return QRELS["trec"]  # Every line lacks its grade.
        return QRELS["beir"]
    return _layout_of_five(rows, line, reading) if width == 5 else QRELS["trec"]


def _layout_of_five(rows: Rows, line: int, reading: Reading) -> str:
    has_iterations = {row[1] for row in rows} <= {"0", "Q0"}
    has_probabilities = all(re.fullmatch(PROBABILITIES, " ".join(row[2:])) for row in rows)
    has_strata = all(re.fullmatch(r"\d{1,3} -?\d", " ".join(row[3:])) for row in rows)
    if has_iterations and has_strata and len({(row[0], row[2]) for row in rows}) == len(rows):
        return QRELS["sampled"]
    if has_probabilities and not reading.groups and not has_iterations:
        return QRELS["prels"]
    if reading.groups and not has_probabilities:
        return QRELS["prefs"]
    options = ", or ".join(f"--qrels-format {name} for {QRELS[name]}" for name in ("sampled", "prels", "prefs"))
    raise reading.fatal("ambiguous-format", f"5 fields, where qrels have 4 ({QRELS['trec']}). Use {options}.", line)


def _refuse_documents_in_second_column(rows: Rows, line: int, reading: Reading) -> None:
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
