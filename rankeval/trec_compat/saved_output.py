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
from rankeval.readers.reading import Reading
from rankeval.readers.side_tables import read_lines
from rankeval.readers.sources import source_of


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
    reading = Reading(source_of(path, "saved"), "run", options)
    lines = [(number, _fields(line)) for number, line in enumerate(read_lines(path, "saved", options), 1)]
    lines = [(number, fields) for number, fields in lines if fields and not fields[0].startswith("#")]
    request_for = cache(_request)
    triples = [fields for _, fields in lines[:200] if len(fields) == 3]
    first_is_measure, second_is_measure = (sum(bool(request_for(row[place])) for row in triples) for place in (0, 1))
    is_trec = first_is_measure > second_is_measure
    rows = []
    text_rows: dict[str, None] = {}
    for number, fields in lines:
        if is_trec and fields[0].partition("_")[0] in TEXT_ROWS:
            text_rows[fields[0]] = None
            continue
        if len(fields) not in (2, 3) or (is_trec and len(fields) == 2):
            found = quoted(" ".join(fields))
            message = f"expected a measure, a query and a value, as trec_eval or ir_measures print them; found {found}."
            raise reading.fatal("saved-output", message, number)
        name, query_id = (fields[0], "all") if len(fields) == 2 else fields[:2] if is_trec else (fields[1], fields[0])
        if request_for(name) is None:
            raise reading.fatal("saved-output", f"{quoted(name)} is no measure that can be recomputed.", number)
        try:
            value = Decimal(fields[-1])
        except InvalidOperation:
            raise reading.fatal("saved-output", f"the value {quoted(fields[-1])} is not a number.", number) from None
        exponent = value.as_tuple().exponent
        half_unit = 0.5 * 10.0 ** min(exponent, -1) if isinstance(exponent, int) and "." in fields[-1] else 0
        rows.append((number, name, query_id, float(value), half_unit))
    if not rows:
        raise reading.fatal("empty", "there is no saved value to compare.")
    table = pd.DataFrame(rows, columns=["line", "measure", "query_id", "saved", "half_unit"])
    requests = [request for name in table["measure"].unique() if (request := request_for(name))]
    return SavedOutput(table.assign(is_summary=table["query_id"] == "all"), requests, is_trec, list(text_rows))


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
