"""Reads what trec_eval and ir_measures print."""

import json
from bisect import bisect_left
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Ints
from rankeval.errors import MeasureError, quoted
from rankeval.measures.names import Request, parse
from rankeval.measures.trec_sets import TEXT_ROWS
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.formats import read_text
from rankeval.readers.reading import Reading
from rankeval.readers.sources import source_of
from rankeval.readers.streams import as_utf8, opened

# Its number, and its fields.
Line = tuple[int, list[str]]


@dataclass(frozen=True)
class SavedOutput:
    """`rows` has line, measure, query_id, saved, half_unit and is_summary. `requests` follows its measures."""

    rows: pd.DataFrame
    requests: list[Request]
    is_trec: bool
    text_rows: list[str]

    def likely_depths(self, length: Ints) -> list[int]:
        """The depth that would give the saved count of retrieved documents."""
        counts = self.rows[self.rows["measure"].isin(["num_ret", "NumRet"])].dropna(subset="saved")
        totals, each = counts["saved"][counts["is_summary"]], counts["saved"][~counts["is_summary"]]
        depths = range(int(length.max()))
        fitted = [bisect_left(depths, total, key=lambda depth: np.minimum(length, depth).sum()) for total in totals]
        return [*fitted, *map(int, each.nlargest(1))]


def read_saved_output(path: Any, options: ScoringOptions) -> SavedOutput:
    """Output whose every value can be recomputed."""
    reading = Reading(source_of(path, "saved"), "run", options)
    lines = _lines(reading)
    is_trec = _is_trec(lines)
    table = _table(lines, is_trec, reading)
    requests = []
    for first in table.drop_duplicates("measure").itertuples():
        if (request := _request(first.measure)) is None:
            message = f"{quoted(first.measure)} is no measure that can be recomputed."
            raise reading.fatal("saved-output", message, first.line)
        requests.append(request)
    text_rows = dict.fromkeys(fields[0] for _, fields in lines if is_trec and _is_text_row(fields))
    return SavedOutput(table.assign(is_summary=table["query_id"] == "all"), requests, is_trec, list(text_rows))


def printed_rows(reading: Reading) -> pd.DataFrame:
    """The rows of `SavedOutput`, whatever their measures."""
    lines = _lines(reading)
    return _table(lines, _is_trec(lines), reading)


def is_printed(reading: Reading) -> bool:
    """Whether a file starts with a value, where a table would have its header."""
    with opened(reading) as content:
        if content.head.startswith((b"PAR1", b"PK")):
            return False
        head = as_utf8(content, reading).head.decode(errors="replace")
    first = next((line for line in head.splitlines() if line.strip() and not line.startswith("#")), "")
    if first.startswith("{"):
        return '"measure"' in first and '"run"' not in first
    fields = _fields(first)
    return not fields or _is_text_row(fields) or (len(fields) in (2, 3) and _decimal(fields[-1]) is not None)


def _lines(reading: Reading) -> list[Line]:
    lines = [(number, _fields(line.decode())) for number, line in enumerate(read_text(reading).splitlines(), 1)]
    return [(number, fields) for number, fields in lines if fields and not fields[0].startswith("#")]


def _is_trec(lines: list[Line]) -> bool:
    """trec_eval prints the measure first, and ir_measures the query. The summary's rows settle it too."""
    triples = [fields for _, fields in (*lines[:100], *lines[100:][-100:]) if len(fields) == 3]
    measures = {text for text in {text for fields in triples for text in fields[:2]} if _request(text)}
    as_trec = sum(first in measures or second == "all" for first, second, _ in triples)
    as_ir_measures = sum(second in measures or first == "all" for first, second, _ in triples)
    return as_trec > as_ir_measures


def _is_text_row(fields: list[str]) -> bool:
    return fields[0].partition("_")[0] in TEXT_ROWS


def _table(lines: list[Line], is_trec: bool, reading: Reading) -> pd.DataFrame:
    parse_value = cache(_with_half_unit)
    rows = []
    for number, fields in lines:
        if is_trec and _is_text_row(fields):
            continue
        if len(fields) not in (2, 3) or (is_trec and len(fields) == 2):
            found = quoted(" ".join(fields))
            message = f"expected a measure, a query and a value, as trec_eval or ir_measures print them; found {found}."
            raise reading.fatal("saved-output", message, number)
        name, query_id = (fields[0], "all") if len(fields) == 2 else fields[:2] if is_trec else (fields[1], fields[0])
        if (value := parse_value(fields[-1])) is None:
            raise reading.fatal("saved-output", f"the value {quoted(fields[-1])} is not a number.", number)
        rows.append((number, name, query_id, *value))
    if not rows:
        raise reading.fatal("empty", "there is no saved value to compare.")
    return pd.DataFrame(rows, columns=["line", "measure", "query_id", "saved", "half_unit"])


def _decimal(text: str) -> Decimal | None:
    try:
        return Decimal(text)
    except InvalidOperation:
        return None


def _with_half_unit(text: str) -> tuple[float, float] | None:
    """A printed value, and how far rounding can have moved it."""
    if (value := _decimal(text)) is None or value.is_snan():
        return None
    exponent = value.as_tuple().exponent
    return float(value), 0.5 * 10.0 ** min(exponent, -1) if isinstance(exponent, int) and "." in text else 0


def _fields(line: str) -> list[str]:
    try:
        record = json.loads(line) if line.startswith("{") else None
    except ValueError:
        record = None
    if record is not None:
        return [str(record.get(name, "all")) for name in ("query_id", "measure", "value")]
    return [field.strip() for field in line.split("\t") if field.strip()] if "\t" in line else line.split()


def _request(name: str) -> Request | None:
    try:
        requests = parse(name)
    except MeasureError:
        return None
    return replace(requests[0], label=name) if len(requests) == 1 else None
