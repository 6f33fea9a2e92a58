"""Any report as one web page that needs no network."""

from functools import cache, partial
from importlib.metadata import distribution
from pathlib import Path
from typing import IO, Any

import jinja2
import pandas as pd

from rankeval import __version__
from rankeval.readers.delimited_text.protection import FORMULA
from rankeval.reports.charts import campaign as campaign_charts
from rankeval.reports.charts import plots
from rankeval.reports.charts import sheets as charts
from rankeval.reports.charts.chart import Chart, labels_for
from rankeval.reports.glossary import Glossary, provenance_table
from rankeval.reports.html import page_text
from rankeval.reports.html.page_data import as_json, packed
from rankeval.reports.report import Report

MOST_CELLS = 12_000_000
# The page works these out for the runs that the reader chooses.
ONLY_IN_A_WORKBOOK = ("differences",)
CHARTS_FIRST = ("queries", "confusion", "runs", "reusability")


def write_page(report: Report, file: IO[bytes]) -> None:
    sheets = {name: sheet for name, sheet in report.all_sheets.items() if name not in ONLY_IN_A_WORKBOOK}
    sheets["provenance"] = provenance_table(report.provenance)
    charts_of = {name: charts.of_sheet(name, report) for name in sheets}
    every_chart = [chart for its in charts_of.values() for chart in its]
    sections = [_section(name, sheet, charts_of[name], report) for name, sheet in sheets.items()]

    tables = sheets | report.figures | {f"chart {chart.name}": chart.rows for chart in every_chart}
    glossary = Glossary(report.provenance)
    parts = {"library tables": _table_library()}
    if every_chart or report.figures:
        parts["library charts"] = _chart_library()
    for name, table in tables.items():
        meaning_of = partial(glossary.meaning, sheet=name)
        parts[f"table {name}"] = packed(as_json(table.head(_room_in(table)), report.numbers_of(name), meaning_of))

    decimal_comma = report.style["decimal_comma"]
    outline = {
        "sections": sections,
        "field": _field(report, sections) if report.figures else None,
        "csv": {"formula": f"^'*({FORMULA})", "delimiter": ",;"[decimal_comma], "decimal": ".,"[decimal_comma]},
        "theme": plots.theme("currentColor"),
        "measure_gap": campaign_charts.MEASURE_GAP,
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    page = templates.get_template("page.html.jinja").generate(
        title=page_text.title(report),
        introduction=page_text.introduction(report),
        version=__version__,
        table_css=_from_itables("dt_bundle.css").decode(),
        outline=outline,
        packed=parts,
    )
    file.writelines(piece.encode(errors="backslashreplace") for piece in page)


def _room_in(table: pd.DataFrame) -> int:
    return MOST_CELLS // max(1, len(table.columns))


def _section(name: str, sheet: pd.DataFrame, its_charts: list[Chart], report: Report) -> dict[str, Any]:
    title, text = page_text.about_sheet(name, report)
    notices = [report.provenance.parts.get("report", {}).get("notices", {}).get(name)]
    if len(sheet) > _room_in(sheet):
        notices.append(f"This page holds only the first {_room_in(sheet):,} of {len(sheet):,} rows. Parquet holds all.")
    return {
        "name": name,
        "title": title,
        "label": f"{title} ({len(sheet):,})" if name == "problems" else title,
        "text": text,
        "notice": " ".join(filter(None, notices)),
        "charts": list(map(_described, its_charts)),
        "charts_first": name in CHARTS_FIRST,
    }


def _described(chart: Chart) -> dict[str, Any]:
    return {"name": chart.name, "caption": chart.caption, "spec": plots.spec_of(chart.plot)}


def _field(report: Report, sections: list[dict[str, Any]]) -> dict[str, Any]:
    """What the views of a campaign's runs need beside their tables."""
    measures = [measure for measure in report.provenance.measures if measure.aggregate != "sum"]
    facts = report.provenance.parts["report"]
    runs = report.all_sheets["leaderboard"]["run"].tolist()
    pairs = "significance_overall" if "significance_overall" in report.all_sheets else "significance"
    return {
        "runs": runs,
        "labels": list(labels_for(runs).values()),
        "size": facts["runs"],
        "best": facts.get("best"),
        "measures": [measure.name for measure in measures],
        "lower_is_better": [measure.name for measure in measures if measure.lower_is_better],
        "alpha": facts["alpha"],
        "method": facts["methods"][pairs],
        "pairs": pairs,
        "notes": {section["name"]: section["notice"] for section in sections},
        "against_field": _described(campaign_charts.run_against_field(report)),
        "changes": _described(campaign_charts.pair_by_query(report)),
        "curves": {name: _described(chart) for name, chart in campaign_charts.curves(report).items()},
    }


def _from_itables(name: str) -> bytes:
    """Without importing it, which would load Polars and read the user's settings for it."""
    return Path(str(distribution("itables").locate_file(f"itables/html/{name}"))).read_bytes()


@cache
def _table_library() -> str:
    return packed([_from_itables("dt_bundle.js")])


@cache
def _chart_library() -> str:
    import vl_convert

    return packed([vl_convert.javascript_bundle().encode()])  # type: ignore[call-arg]
