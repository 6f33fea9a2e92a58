"""A suite as people read it: runs against collections."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from rankeval.evaluation.averages import AVERAGE
from rankeval.evaluation.provenance import Provenance
from rankeval.reports.papers import captions
from rankeval.reports.papers.latex import Setting, best_setting
from rankeval.reports.papers.marks import Marks, with_best
from rankeval.reports.papers.typesetting import Cell, Grid
from rankeval.reports.report import Report
from rankeval.reports.terminal import tables as terminal

OTHER_SHEETS = ("summary", "per_query", "significance", "problems", "provenance", "columns", "history")
LONGEST_SHEET_NAME = 31


class Layout:
    """It needs only the summary and its provenance, which a saved report has too."""

    def __init__(self, table: pd.DataFrame, provenance: Provenance, style: terminal.Style = terminal.PLAIN) -> None:
        self.table = table
        self.provenance = provenance
        self.style = style
        self.runs = list(table["run"].unique())
        self.run_labels: dict[str, str] = provenance.parts["suite"]["runs"]
        self.labels: dict[str, str] = provenance.parts["suite"]["columns"]
        self.columns_of: dict[str, list[str]] = provenance.parts["suite"]["measured"]
        self.lower_is_better = {measure.name: measure.lower_is_better for measure in provenance.measures}
        self.comparison = provenance.comparison
        self.marks = Marks.of(self.runs, self.comparison) if self.comparison else None
        self.pairs = pd.DataFrame(provenance.parts.get("significance", {}))

    def values(self, name: str) -> pd.DataFrame:
        """One of the summary's columns, as runs by collections."""
        return self.table.pivot(index="run", columns="collection", values=name).loc[self.runs].astype(float)

    def by_measure(self) -> list[Grid]:
        return [self._grid(measure, self.caption([measure])) for measure in self.columns_of]

    def for_latex(self) -> list[Setting]:
        """All measures in one table if that fits the line. A table is turned on its side if it then fits better."""
        if len(self.columns_of) > 1 and len((together := best_setting(self._together())).parts) == 1:
            return [together]
        return [best_setting(grid, _turned(grid)) for grid in self.by_measure()]

    def as_text(self, width: int | None) -> str:
        parts = [_for_terminal(self._grid(measure, ""), measure, width) for measure in self.columns_of]
        notes = captions.sentences([captions.scale(self.style, self.columns_of), *self._notes(list(self.columns_of))])
        return "\n".join([*parts, terminal.wrapped(notes, width)])

    def caption(self, measures: list[str]) -> str:
        collections = {
            self.labels[name]: provenance
            for name, provenance in self.provenance.collections.items()
            if any(name in self.columns_of[measure] for measure in measures)
        }
        nulls = [name for name in measures if f"{name} null" in self.table]
        opening = f"{captions.listed(measures)} on each collection."
        bold = "The best value is in bold." if len(self.runs) > 1 else ""
        method = captions.method(collections, measures, nulls)
        return captions.sentences([opening, captions.scale(self.style, measures), bold, *self._notes(measures), method])

    def _notes(self, measures: list[str]) -> list[str]:
        shown = {name for measure in measures for name in self.columns_of[measure]}
        groups = {
            group: members for group, members in self.provenance.parts["suite"]["groups"].items() if group in shown
        }
        notes = []
        if AVERAGE in shown:
            partly = any(len(self.columns_of[measure]) < len(self.labels) for measure in measures)
            notes.append(f"The average is the plain mean of the collections{' that have the measure' * partly}.")
        for group, members in groups.items():
            having = [member for member in members if member in shown]
            partly = any(member not in self.columns_of[measure] for member in having for measure in measures)
            names = captions.listed([self.labels[member] for member in having])
            notes.append(f"{group} is the mean of {names}{', where they have the measure' * partly}, and counts once.")
        if self.table["queries"].isna().any():
            notes.append("A run that lacks a collection has no average.")
        if "seeds" in self.table and (self.table["seeds"] > 1).any():
            seeds = self.table["seeds"][self.table.groupby("run")["seeds"].transform("max") > 1].dropna().unique()
            count = f"{seeds.min()}" + f" to {seeds.max()}" * (len(seeds) > 1)
            notes.append(
                f"± gives the standard deviation of the means of {count} seeds, which are averaged for each query."
            )
        if self.comparison and self.marks and set(measures) - set(self.comparison.not_tested):
            notes += [self.comparison.description, self.marks.legend(self.run_labels)]
            if self.table["queries"].isna().any():
                notes.append("Where a run or its baseline has no value, nothing is tested.")
            if (self.table.groupby("collection")["queries"].nunique() > 1).any():
                notes.append(captions.OTHER_QUERIES)
        return notes

    def _names(self) -> list[Cell]:
        letter = self.marks.letter if self.marks else lambda run: ""
        return [Cell("run"), *(Cell(self.run_labels[run], mark=letter(run)) for run in self.runs)]

    def _cells(self, measure: str) -> dict[str, list[Cell]]:
        """The body of each column that has this measure."""
        lower_is_better = self.lower_is_better[measure]
        means = self.values(measure)
        spreads = self.values(f"{measure} sd") if f"{measure} sd" in self.table else means * float("nan")
        columns = {}
        for name in self.columns_of[measure]:
            cells = with_best(means[name].rename(measure), lower_is_better, self.style)
            texts = ["" if pd.isna(sd) else f"±{self.style.number(sd, measure)}" for sd in spreads[name]]
            marks = [""] * len(cells)
            if self.marks:
                pairs = self.pairs[(self.pairs["measure"] == measure) & (self.pairs["collection"] == name)]
                marks = self.marks.for_pairs(pairs.astype({"p_adjusted": float}), lower_is_better)
            columns[name] = [replace(cell, spread=text, mark=mark) for cell, text, mark in zip(cells, texts, marks)]
        return columns

    def _grid(self, measure: str, caption: str) -> Grid:
        columns = [[Cell(self.labels[name]), *cells] for name, cells in self._cells(measure).items()]
        return Grid([self._names(), *columns], [False] + [True] * len(columns), 1, caption)

    def _together(self) -> Grid:
        cells = {measure: self._cells(measure) for measure in self.columns_of}
        places = [(name, measure) for name in self.labels for measure in cells if name in cells[measure]]
        columns = [[Cell(measure), *cells[measure][name]] for name, measure in places]
        above = ["", *(self.labels[name] for name, _ in places)]
        return Grid([self._names(), *columns], [False] + [True] * len(columns), 1, self.caption(list(cells)), (), above)


def _turned(grid: Grid) -> Grid:
    columns = [list(row) for row in zip(*grid.columns)]
    columns[0][0] = Cell("collection")
    above_average = [len(grid.columns) - 2] if columns[0][-1].text == AVERAGE else []
    return Grid(columns, [False] + [True] * (len(columns) - 1), 1, grid.caption, above_average)


def _for_terminal(grid: Grid, corner: str, width: int | None) -> str:
    """What follows a value is padded, so that the digits line up."""
    (_, *runs), *columns = grid.columns
    headings = [corner]
    texts = [[f"{run.text} ({run.mark})" if run.mark else run.text for run in runs]]
    for heading, *cells in columns:
        endings = terminal.aligned([cell.spread + cell.mark for cell in cells], right=False)
        headings.append(heading.text + " " * len(endings[0]))
        texts.append([cell.text + ending for cell, ending in zip(cells, endings)])
    return terminal.render(pd.DataFrame(zip(*texts), columns=headings), width, right=headings[1:])


def view(report: Report, width: int | None) -> str:
    return Layout(report.table, report.provenance, report.numbers).as_text(width)


def sheet_names(measures: Sequence[str]) -> dict[str, str]:
    """The measure on each sheet. Excel limits a sheet's name, and ignores its letter case."""
    taken = set(OTHER_SHEETS)
    sheets = {}
    for number, measure in enumerate(measures, 1):
        name = re.sub(r"[\[\]:*?/\\']", "_", measure)
        if len(name) > LONGEST_SHEET_NAME or name.casefold() in taken:
            name = f"{name[: LONGEST_SHEET_NAME - 6]} ({number})"
        taken.add(name.casefold())
        sheets[name] = measure
    return sheets


def measure_sheets(summary: pd.DataFrame, provenance: Provenance) -> dict[str, pd.DataFrame]:
    layout = Layout(summary, provenance)
    sheets = {}
    for name, measure in provenance.parts["suite"]["sheets"].items():
        values = layout.values(measure)[layout.columns_of[measure]]
        labelled = values.rename(index=layout.run_labels, columns=layout.labels)
        sheets[name] = labelled.rename_axis(index="run", columns=None).reset_index()
    return sheets
