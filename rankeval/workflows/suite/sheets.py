"""What a suite's report has in each format for people."""

import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import pandas as pd

from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.reports.arranging import best_first
from rankeval.reports.papers import paper, typesetting
from rankeval.reports.papers.latex import best_setting
from rankeval.reports.report import Report
from rankeval.reports.sheets import PER_QUERY, Description, Heading, Sheet
from rankeval.workflows.compare.sheets import TESTS
from rankeval.workflows.suite.averages import AVERAGE
from rankeval.workflows.suite.tables import Layout

OTHER_SHEETS = ("summary", "per_query", "significance", "problems", "provenance", "columns", "history")
LONGEST_SHEET_NAME = 31
SEEDS = {
    "seed": Heading("Seed", "Which repeat of the run this is."),
    "seeds": Heading("Seeds", "How many repeats of the run are averaged."),
}


def describe(report: Report) -> Description:
    provenance = report.provenance
    layout = _layout(report)
    first = provenance.measures[0].name
    sheets = {
        "summary": Sheet("Summary", "Each run's means.", _summary_headings(provenance), sort=first),
        "per_query": replace(PER_QUERY, headings=SEEDS),
    }
    if provenance.comparison:
        text = f"{TESTS.text} {provenance.comparison.in_words}"
        sheets["significance"] = replace(TESTS, text=text, sort=first, charts=("deltas",))
    sheets |= {name: _declared(measure, layout) for name, measure in _sheet_names(provenance.measures).items()}
    notes = layout.notes(list(layout.columns_of))
    description = Description("Runs across collections", sheets, layout.finding(), notes, places=_places)
    if provenance.table != "suite":
        return description
    return replace(description, view=lambda _, width: layout.as_text(width), latex=_latex, markdown=_markdown)


def measure_sheets(summary: pd.DataFrame, provenance: Provenance) -> dict[str, pd.DataFrame]:
    layout = Layout(summary, provenance)
    return {name: layout.sheet(measure.name) for name, measure in _sheet_names(provenance.measures).items()}


def _layout(report: Report) -> Layout:
    summary = report.table if report.provenance.table == "suite" else report.all_sheets["summary"]
    return Layout(summary, report.provenance, report.numbers)


def _markdown(report: Report) -> str:
    layout = _layout(report)
    return "\n".join(typesetting.markdown(layout.grid([each], layout.caption([each]))) for each in layout.columns_of)


def _latex(report: Report) -> str:
    """One table, which is turned on its side if it then fits better."""
    layout = _layout(report)
    measures = list(layout.columns_of)
    caption = layout.caption(measures)
    forms = layout.grid(measures, caption), layout.turned(measures, caption)
    return best_setting(*(replace(grid, label=paper.label_of(report)) for grid in forms)).source()


def _places(report: Report, key: str) -> dict[str, int]:
    """Under each run's name and label. Runs move within their block; those with no average come last there."""
    layout = _layout(report)
    summary = layout.summary
    if key not in summary:
        return {}
    averages = best_first(summary[summary["collection"] == AVERAGE], key, report.provenance).dropna(subset=key)
    others = best_first(summary[summary["collection"] != AVERAGE], key, report.provenance)
    runs = layout.outline.in_blocks(dict.fromkeys([*averages["run"], *others["run"]]))
    places = {run: place for place, run in enumerate(runs)}
    return {label: places[run] for run, label in layout.outline.runs.items()} | places


def _summary_headings(provenance: Provenance) -> dict[str, Heading]:
    headings = dict(SEEDS)
    for name in (measure.name for measure in provenance.measures):
        headings[f"{name} sd"] = Heading(f"{name} ±", f"The standard deviation of the seeds' means of {name}.")
        for baseline in provenance.comparison.baselines if provenance.comparison else ():
            for column in ("p_adjusted", "margin_verdict"):
                heading = TESTS.headings[column]
                label = f"{heading.label}: {name} vs {baseline}"
                headings[f"{name} {column} vs {baseline}"] = replace(heading, label=label)
    return headings


def _declared(measure: MeasureInfo, layout: Layout) -> Sheet:
    name = measure.name
    headings = {"group": Heading("Group", "The block of runs that the settings put it in.")}
    for column in layout.columns_of[name]:
        label = layout.label(column)
        meaning = f"The run's {name}, {'averaged over the collections' if column == AVERAGE else f'on {label}'}."
        headings[label] = Heading("Average" if column == AVERAGE else label, meaning, measure=measure)
    return Sheet(
        name,
        "Each run's mean on each collection.",
        headings,
        keys=("run",),
        deciding=("group", layout.label(layout.columns_of[name][-1])),
        sort=name,
        charts=("collections",),
        measure=name,
        endings=partial(_endings, layout, name),
    )


def _endings(layout: Layout, measure: str, shown: pd.DataFrame) -> dict[str, list[str]]:
    row_of = {layout.outline.runs[run]: row for row, run in enumerate(layout.runs)}
    rows = [row_of[label] for label in shown["run"]]
    return {
        layout.label(column): [cells[row].spread + cells[row].mark for row in rows]
        for column, cells in layout.cells[measure].items()
    }


def _sheet_names(measures: Iterable[MeasureInfo]) -> dict[str, MeasureInfo]:
    """Excel limits a sheet's name, and ignores its letter case."""
    taken = set(OTHER_SHEETS)
    sheets = {}
    for number, measure in enumerate(measures, 1):
        name = re.sub(r"[\[\]:*?/\\']", "_", measure.name)
        if len(name) > LONGEST_SHEET_NAME or name.casefold() in taken:
            name = f"{name[: LONGEST_SHEET_NAME - 6]} ({number})"
        taken.add(name.casefold())
        sheets[name] = measure
    return sheets
