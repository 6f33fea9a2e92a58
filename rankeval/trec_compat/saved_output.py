"""Reads what trec_eval and ir_measures print."""

import json
import re
from bisect import bisect_left
from dataclasses import dataclass, replace
from decimal import Decimal, InvalidOperation
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT
from rankeval.arrays.segments import Ints
from rankeval.errors import MeasureError, quoted
from rankeval.io.sources import source_of
from rankeval.measures.names import Request, parse
from rankeval.measures.trec_sets import TEXT_ROWS
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.reading import Reading
from rankeval.readers.streams import as_utf8, opened, read_text

LINES_TRIED = 100
TREC_EVAL_8 = {
    r"(P|recall)(\d+)": r"\1_\2",
    "R-prec": "Rprec",
    "gm_ap": "gm_map",
    "11-pt_avg": "11pt_avg",
    r"ircl_prn\.(.*)": r"iprec_at_recall_\1",
}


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
    lines = _split(read_text(reading))
    is_trec = _is_trec(lines)
    table = _table(lines, is_trec, reading)
    requests = []
    for first in table.drop_duplicates("measure").itertuples():
        if (request := _request(first.measure)) is None:
            message = f"{quoted(first.measure)} is no measure that can be recomputed."
            raise reading.fatal("saved-output", message, first.line)
        requests.append(request)
    text_rows = list(lines["first"][_is_text_row(lines)].unique()) if is_trec else []
    return SavedOutput(table.assign(is_summary=table["query_id"] == "all"), requests, is_trec, text_rows)


def printed_rows(reading: Reading) -> pd.DataFrame:
    """The rows of `SavedOutput`, whatever their measures."""
    lines = _split(read_text(reading))
    return _table(lines, _is_trec(lines), reading)


def is_printed(reading: Reading) -> bool:
    """Whether a file starts with a value, where a table would have its header."""
    with opened(reading) as content:
        if content.head.startswith((b"PAR1", b"PK")):
            return False
        head = as_utf8(content, reading).head.decode(errors="replace")
    text = next((line for line in head.splitlines() if line.strip() and not line.startswith("#")), "")
    if text.startswith("{"):
        return '"measure"' in text and '"run"' not in text
    line = _split(text.encode())
    if line.empty or _is_text_row(line).item():
        return True
    return line["fields"].item() in (2, 3) and _decimal(line["last"].item()) is not None


def _split(content: bytes) -> pd.DataFrame:
    """Each line's number, text, count of fields, and first, second and last field. Spaces separate if no tab does."""
    texts = pa.array([_from_json(line) if line.startswith(b"{") else line for line in content.splitlines()], TEXT)
    tabbed = pc.if_else(pc.match_substring(texts, "\t"), texts, pc.replace_substring(texts, " ", "\t"))
    lists = pc.split_pattern(tabbed, "\t")
    fields = pc.utf8_trim_whitespace(lists.flatten())
    is_filled = pc.not_equal(fields, "")
    fields = fields.filter(is_filled)
    line, start, count = np.unique(
        lists.value_parent_indices().filter(is_filled), return_index=True, return_counts=True
    )
    places = {"first": start, "second": start + (count > 1), "last": start + count - 1}
    columns = {name: fields.take(place) for name, place in places.items()}
    table = pa.table({"line": line + 1, "text": texts.take(line), "fields": count} | columns)
    return table.filter(pc.invert(pc.starts_with(columns["first"], "#"))).to_pandas(use_threads=False)


def _from_json(line: bytes) -> bytes:
    try:
        record = json.loads(line)
    except ValueError:
        return line
    return "\t".join(str(record.get(name, "all")) for name in ("query_id", "measure", "value")).encode()


def _is_trec(lines: pd.DataFrame) -> bool:
    """trec_eval prints the measure first, and ir_measures the query. The summary's rows settle it too."""
    triples = lines[lines["fields"] == 3]
    sample = pd.concat([triples.head(LINES_TRIED), triples.tail(LINES_TRIED)])
    measures = [text for text in {*sample["first"], *sample["second"]} if not text.isdigit() and _request(text)]
    as_trec = sample["first"].isin(measures) | (sample["second"] == "all")
    as_ir_measures = sample["second"].isin(measures) | (sample["first"] == "all")
    return bool(as_trec.sum() > as_ir_measures.sum())


def _is_text_row(lines: pd.DataFrame) -> pd.Series:
    return lines["first"].isin([name for name in lines["first"].unique() if name.partition("_")[0] in TEXT_ROWS])


def _table(lines: pd.DataFrame, is_trec: bool, reading: Reading) -> pd.DataFrame:
    lines = lines[~_is_text_row(lines)] if is_trec else lines
    if lines.empty:
        raise reading.fatal("empty", "there is no saved value to compare.")
    for wrong in lines[~lines["fields"].isin([3] if is_trec else [2, 3])].head(1).itertuples():
        found = quoted(" ".join(wrong.text.split()))
        message = f"expected a measure, a query and a value, as trec_eval or ir_measures print them; found {found}."
        raise reading.fatal("saved-output", message, wrong.line)
    code, texts = pd.factorize(lines["last"])
    parsed = list(map(_with_half_unit, texts.tolist()))
    if None in parsed:
        wrong = lines[code == parsed.index(None)].iloc[0]
        raise reading.fatal("saved-output", f"the value {quoted(wrong['last'])} is not a number.", wrong["line"])
    saved, half_unit = np.array(parsed)[code].T
    # Without -q, ir_measures prints only a measure and its mean.
    has_query = lines["fields"] == 3
    measure = lines["first"] if is_trec else lines["second"].where(has_query, lines["first"])
    query_id = lines["second"] if is_trec else lines["first"].where(has_query, "all")
    columns = {"line": lines["line"], "measure": measure, "query_id": query_id, "saved": saved, "half_unit": half_unit}
    return pd.DataFrame(columns).reset_index(drop=True)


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


def todays_name(name: str) -> str:
    """NIST returned trec_eval 8's names as late as 2018."""
    return next((re.sub(old, new, name) for old, new in TREC_EVAL_8.items() if re.fullmatch(old, name)), name)


def _request(name: str) -> Request | None:
    try:
        requests = parse(todays_name(name))
    except MeasureError:
        return None
    return replace(requests[0], label=name) if len(requests) == 1 else None
