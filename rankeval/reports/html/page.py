"""Any report as one web page that needs no network."""

import base64
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from importlib.resources import files
from string import Template
from typing import IO, Any

import numpy as np
import pandas as pd
from isal import isal_zlib

from rankeval import __version__
from rankeval.arrays.segments import Floats
from rankeval.errors import counted, in_brief
from rankeval.readers.delimited_text.cells import FORMULA
from rankeval.reports import marks
from rankeval.reports.charts import charts
from rankeval.reports.charts.charts import as_json, charts_of, number_format
from rankeval.reports.publishing import provenance_table, published
from rankeval.reports.report import Report
from rankeval.reports.terminal import Style, is_numeric, is_p_value
from rankeval.statistics.overview import CampaignInfo

MAX_CELLS = 12_000_000
MAX_EXACT_CELLS = 200_000
SPARE_PLACES = 2
GZIP = 31  # zlib's `wbits` for that wrapper.
FULL_REPORT = '<meta name="rankeval" content="full report">'
TRUTH_IN_WORDS = {"True": "yes", "False": "no"}


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


TEMPLATE = Template(_source("page.html"))
STYLE = _source("page.css")
OWN_SCRIPTS = ("basics.js", "frames.js", "tables.js", "charts.js", "printing.js", "runs.js", "views.js")
SCRIPTS = "\n".join([charts.SCRIPTS, *map(_source, OWN_SCRIPTS)])


def write_page(report: Report, file: IO[bytes]) -> None:
    report = published(report).for_page()
    sheets = report.all_sheets | {"provenance": provenance_table(report.provenance)}
    tables = sheets | report.figures
    parts = [_packed(f"table {name}", _columns(name, table, report)) for name, table in tables.items()]
    parts += [_packed(f"charts {name}", [as_json(charts_of(name, report))]) for name in sheets]
    info = report.provenance.part("report", CampaignInfo) if report.figures else None
    decimal_comma = report.style["decimal_comma"]
    outline = {
        "sections": [_section(name, sheet, report) for name, sheet in sheets.items()],
        "marks": {marks.UP: "better", marks.DOWN: "worse", marks.DOUBT: "doubt"},
        "warnings": _warnings(report),
        "field": info and _field(report, info),
        "csv": {"formula": f"^'*({FORMULA})", "delimiter": ",;"[decimal_comma], "decimal": ".,"[decimal_comma]},
    }
    page = TEMPLATE.substitute(
        mark="" if info and info.team else FULL_REPORT,
        title=escape(report.description.title),
        finding=escape(report.description.finding),
        notes=escape(" ".join(report.notes)),
        version=__version__,
        style=STYLE,
        outline=as_json(outline).decode().replace("<", r"\u003c"),  # Or a name could end the script's element.
        parts="\n".join(parts),
        scripts=SCRIPTS,
    )
    file.write(page.encode(errors="backslashreplace"))


def is_full_report(path: str) -> bool:
    """Whether it is a page of ours, and not a team's."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return FULL_REPORT.encode() in file.read(len(TEMPLATE.template))


def _room_in(table: pd.DataFrame) -> int:
    return MAX_CELLS // max(1, len(table.columns))


def _section(name: str, table: pd.DataFrame, report: Report) -> dict[str, Any]:
    sheet = report.sheet(name)
    room = _room_in(table)
    cut = f" This page holds only the first {room:,} of {len(table):,} rows. Parquet holds all."
    return {
        "name": name,
        "title": sheet.title,
        "label": f"{sheet.title} ({len(table):,})" if name == "problems" else sheet.title,
        "text": sheet.text,
        "notice": sheet.notice + cut * (len(table) > room),
        "charts_first": sheet.charts_first,
    }


def _warnings(report: Report) -> dict[str, Any]:
    """A line for each kind, as on the terminal."""
    problems = [problem for problem in report.provenance.problems if problem.severity != "note"]
    counts = Counter(problem.severity for problem in problems)
    return {
        "summary": " and ".join(counted(count, severity) for severity, count in sorted(counts.items())),
        "lines": ["Error: " * (severity == "error") + text for severity, text in sorted(in_brief(problems))],
    }


def _field(report: Report, info: CampaignInfo) -> dict[str, Any]:
    """What the views of a campaign's runs need beside their tables."""
    measures = [measure for measure in report.provenance.measures if measure.aggregate != "sum"]
    return {
        "runs": report.all_sheets["leaderboard"]["run"].tolist(),
        "size": info.runs,
        "best": info.best,
        "team": info.team,
        "measures": [measure.name for measure in measures],
        "lower_is_better": [measure.name for measure in measures if measure.lower_is_better],
        "numbers": number_format(report.numbers),
        "pairs": "significance_overall" if "significance_overall" in report.all_sheets else "significance",
    }


def _packed(name: str, pieces: Iterable[bytes]) -> str:
    """One piece at a time, so that the whole text of a large table is never in memory."""
    compressor = isal_zlib.compressobj(wbits=GZIP)
    compressed = b"".join([*map(compressor.compress, pieces), compressor.flush()])
    return (
        f'<script type="application/gzip" data-name="{escape(name)}">{base64.b64encode(compressed).decode()}</script>'
    )


def _columns(name: str, table: pd.DataFrame, report: Report) -> Iterator[bytes]:
    """A list in JSON, in the order for people."""
    sheet = report.sheet(name)
    style = report.numbers_of(name)
    endings = sheet.endings(table) if sheet.endings else {}
    table = table.head(_room_in(table))
    yield b"["
    for place, (column, heading) in enumerate(report.headings(name, table).items()):
        about = {
            "name": column,
            "label": heading.label,
            "meaning": heading.meaning,
            "tones": {str(value): tone for value, tone in heading.tones.items()},
            "is_key": column in sheet.keys,
            "endings": list(endings[column]) if column in endings else None,
        }
        yield b"," * (place > 0) + as_json(about | _content(table[column], style, table.size <= MAX_EXACT_CELLS))
    yield b"]"


def _content(column: pd.Series, style: Style, is_exact: bool) -> dict[str, Any]:
    """A column of text holds each distinct value once, in `labels`. Whole grades get no decimal places."""
    is_truth = column.dtype.kind == "b"
    if is_truth or not is_numeric(column):
        codes, labels = column.array.factorize()
        words = TRUTH_IN_WORDS if is_truth else None
        return {"kind": "text", "labels": list(map(str, labels.tolist())), "values": codes, "words": words}
    values = np.ascontiguousarray(column.to_numpy(np.float64, na_value=np.nan))
    if column.dtype.kind != "f" or (column.name in style.not_scores and column.dropna().mod(1).eq(0).all()):
        return {"kind": "whole", "values": values}
    numbers = number_format(style, column.name)
    return numbers | {
        "kind": "p" if is_p_value(column.name) else "decimal",
        "values": values if is_exact else _shortened(values, numbers["places"] + 2 * (numbers["scale"] > 1)),
    }


def _shortened(values: Floats, places: int) -> Floats:
    """With two more places than are shown, which makes a table less than half the size.

    A value stays exact if it is tiny, or if rounding brings it onto an edge that matters: halfway between two shown
    values, where it would be rounded twice, or on one, which may be the level of significance.
    """
    short = values.round(places + SPARE_PLACES)
    with np.errstate(invalid="ignore"):
        is_on_edge = np.rint(short * 10 ** (places + SPARE_PLACES)) % (10**SPARE_PLACES // 2) == 0
    return np.where(is_on_edge | (np.abs(values) < 10.0**-places), values, short)
