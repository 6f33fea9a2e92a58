"""A suite as people read it: runs against collections, with the finding and the notes."""

from dataclasses import replace
from functools import cached_property
from itertools import groupby

import pandas as pd

from rankeval.errors import counted
from rankeval.evaluation.provenance import Provenance
from rankeval.reports import marks, terminal
from rankeval.reports.papers import captions
from rankeval.reports.papers.typesetting import Cell, Grid, heading, with_best
from rankeval.reports.terminal import listed
from rankeval.statistics.pairs import NOT_SIGNIFICANT
from rankeval.workflows.compare import view as comparison
from rankeval.workflows.suite.averages import AVERAGE, Outline, RunStyle
from rankeval.workflows.suite.significance import shown_tests


class Layout:
    """It needs only the summary and its provenance, which a saved report has too."""

    def __init__(self, summary: pd.DataFrame, provenance: Provenance, style: terminal.Style = terminal.PLAIN) -> None:
        self.summary = summary
        self.provenance = provenance
        self.style = style
        self.outline = outline = provenance.part("suite", Outline)
        self.runs = list(summary["run"].unique())
        self.styles = [outline.styles.get(run, RunStyle()) for run in self.runs]
        self.directions = {measure.name: marks.direction(measure) for measure in provenance.measures}
        self.columns_of = {measure: outline.shown_for(measure) for measure in outline.measured}
        self.method = provenance.comparison
        self.marks = marks.Marks(self.runs, list(self.method.baselines) if self.method else [])

    def label(self, column: str) -> str:
        return self.outline.collections.get(column, column)

    def values(self, name: str) -> pd.DataFrame:
        """One of the summary's columns, as runs by collections."""
        return self.summary.pivot(index="run", columns="collection", values=name).loc[self.runs].astype(float)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return shown_tests(self.provenance)

    @cached_property
    def cells(self) -> dict[str, dict[str, list[Cell]]]:
        """For each measure, the body of each column that has it."""
        return {measure: self._cells(measure) for measure in self.columns_of}

    @cached_property
    def free_columns(self) -> dict[str, list[str]]:
        names = dict.fromkeys(name for style in self.outline.styles.values() for name in style.columns)
        return {name: [style.columns.get(name, "-") for style in self.styles] for name in names}

    def finding(self) -> str:
        """By the first measure that has a best value, and by its last column, which sums up the others."""
        measure = next((name for name in self.columns_of if self.directions[name] is not None), None)
        if measure is None:
            return ""
        column = self.columns_of[measure][-1]
        scope = "on average" if column == AVERAGE else f"on {self.label(column)}"
        return captions.sentences(
            [f"By {measure}, {self._best(measure, column, scope)}.", self._verdicts(measure, scope)]
        )

    def notes(self, measures: list[str]) -> list[str]:
        shown = {name for measure in measures for name in self.columns_of[measure]}
        notes = []
        if AVERAGE in shown:
            partly = any(name not in self.columns_of[each] for name in self.outline.collections for each in measures)
            notes.append(f"The average is the plain mean of the collections{' that have the measure' * partly}.")
        for group, members in self.outline.groups.items():
            if having := [member for member in members if member in shown]:
                partly = any(member not in self.columns_of[measure] for member in having for measure in measures)
                names = listed(list(map(self.label, having))) + ", where they have the measure" * partly
                notes.append(f"{group} is the mean of {names}{', and counts once' * (AVERAGE in shown)}.")
        summary = self.summary
        if summary["queries"].isna().any():
            notes.append("A run that lacks a collection has no average.")
        if "seeds" in summary and (summary["seeds"] > 1).any():
            seeds = summary["seeds"][summary.groupby("run")["seeds"].transform("max") > 1].dropna().unique()
            count = f"{seeds.min()}" + f" to {seeds.max()}" * (len(seeds) > 1)
            notes.append(
                f"± gives the standard deviation of the means of {count} seeds, which are averaged for each query."
            )
        if self.method and len(pairs := self.pairs[self.pairs["measure"].isin(measures)]):
            notes.append(
                captions.tests(pairs, self.method, self.marks.baselines_in_words(self.outline.runs), self.style)
            )
            if summary["queries"].isna().any():
                notes.append("Where a run or its baseline has no value, nothing is tested.")
            if (summary.groupby("collection")["queries"].nunique() > 1).any():
                notes.append(captions.OTHER_QUERIES)
        return notes

    def caption(self, measures: list[str]) -> str:
        collections = {
            self.label(name): provenance
            for name, provenance in self.provenance.collections.items()
            if any(name in self.columns_of[measure] for measure in measures)
        }
        nulls = [name for name in measures if f"{name} null" in self.summary]
        opening = f"{listed(measures)} on {'each collection' if len(collections) > 1 else listed(list(collections))}."
        has_best = len(self.runs) > 1 and any(self.directions[name] is not None for name in measures)
        bold = "The best value is in bold." * has_best
        method = captions.method(collections, measures, nulls)
        return captions.sentences([opening, captions.scale(self.style, measures), bold, *self.notes(measures), method])

    def grid(self, measures: list[str], caption: str = "") -> Grid:
        """A row for each run. Several measures stand side by side, under their collection."""
        places = [(name, each) for name in self.outline.columns for each in measures if name in self.cells[each]]
        keys = [[heading("run"), *self._names()]]
        keys += [[heading(name), *map(Cell, texts)] for name, texts in self.free_columns.items()]
        are_several = len(measures) > 1
        columns = [
            [Cell(each) if are_several else self._heading(name), *self.cells[each][name]] for name, each in places
        ]
        above = [""] * len(keys) + [self._heading(name).latex or self.label(name) for name, _ in places]
        is_numeric = [False] + [True] * (len(keys) - 1 + len(columns))
        return Grid([*keys, *columns], is_numeric, 1, caption, self._blocks(), above if are_several else ())

    def turned(self, measures: list[str], caption: str) -> Grid:
        """A column for each run. Several measures stand one below the other."""
        rows = [[heading(name), *map(Cell, texts)] for name, texts in self.free_columns.items()]
        blocks = {}
        for measure in measures:
            blocks[len(rows)] = measure if len(measures) > 1 else ""
            rows += [[self._heading(name), *cells] for name, cells in self.cells[measure].items()]
        if self.columns_of[measures[0]][-1] == AVERAGE and len(measures) == 1:
            blocks[len(rows) - 1] = ""
        columns = list(map(list, zip([heading("collection"), *self._names()], *rows)))
        groups = ["", *(style.group for style in self.styles)]
        return Grid(columns, [False] + [True] * len(self.runs), 1, caption, blocks, groups if any(groups) else ())

    def sheet(self, measure: str) -> pd.DataFrame:
        groups = [style.group for style in self.styles]
        labels = {"run": [self.outline.runs[run] for run in self.runs]} | ({"group": groups} if any(groups) else {})
        values = self.values(measure)
        means = {self.label(name): values[name].to_numpy() for name in self.columns_of[measure]}
        return pd.DataFrame(labels | self.free_columns | means)

    def as_text(self, width: int | None) -> str:
        finding = [terminal.wrapped(text, width)] if (text := self.finding()) else []
        tables = [_for_terminal(self.grid([measure]), measure, width) for measure in self.columns_of]
        notes = captions.sentences([captions.scale(self.style, self.columns_of), *self.notes(list(self.columns_of))])
        return "\n".join([*finding, *tables, *[terminal.wrapped(notes, width)] * bool(notes)])

    def _best(self, measure: str, column: str, scope: str) -> str:
        cells = self.cells[measure]
        if self.values(measure)[column].isna().all():
            return f"no run has a value {scope}"
        if len(self.runs) == 1:
            return f"{self.outline.runs[self.runs[0]]} has {cells[column][0].text} {scope}"
        rows = [row for row, cell in enumerate(cells[column]) if cell.is_best]
        names = comparison.runs_in_words([self.outline.runs[self.runs[row]] for row in rows])
        text = f"{names} {'is' if len(rows) == 1 else 'are'} best {scope} ({cells[column][rows[0]].text})"
        wins = [body[rows[0]].is_best for name, body in cells.items() if name in self.outline.collections]
        return text + f", and on {sum(wins)} of {counted(len(wins), 'collection')}" * (len(rows) == 1 < len(wins))

    def _verdicts(self, measure: str, scope: str) -> str:
        if self.method is None:
            return ""
        tested = self.pairs[(self.pairs["measure"] == measure) & self.pairs["verdict"].notna()]
        overall = tested[tested["collection"] == self.columns_of[measure][-1]]
        significant = (tested["verdict"] != NOT_SIGNIFICANT).sum()
        text = f"Nothing is tested {scope}; elsewhere {significant} of {len(tested)} differences are significant."
        if len(overall):
            labelled = overall.assign(**{name: overall[name].map(self.outline.runs) for name in ("run", "baseline")})
            text = f"O{scope[1:]}, {comparison.against_baselines(labelled, self.method, self.style)}"
        return captions.sentences([text, comparison.doubts_in_words(self.pairs)])

    def _heading(self, column: str) -> Cell:
        return heading(AVERAGE) if column == AVERAGE else Cell(self.label(column))

    def _names(self) -> list[Cell]:
        return [
            Cell(self.outline.runs[run], mark=self.marks.letter(run), latex=style.latex)
            for run, style in zip(self.runs, self.styles)
        ]

    def _blocks(self) -> dict[int, str]:
        blocks = groupby(range(len(self.runs)), lambda row: self.styles[row].group)
        return {next(rows): group for group, rows in blocks}

    def _cells(self, measure: str) -> dict[str, list[Cell]]:
        means = self.values(measure)
        spreads = self.values(f"{measure} sd") if f"{measure} sd" in self.summary else means * float("nan")
        pairs = dict(list(self.pairs[self.pairs["measure"] == measure].groupby("collection"))) if self.method else {}
        columns = {}
        for name in self.columns_of[measure]:
            cells = with_best(means[name].rename(measure), self.directions[measure], self.style)
            texts = ["" if pd.isna(sd) else f"±{self.style.number(sd, measure)}" for sd in spreads[name]]
            signs = self.marks.for_pairs(pairs[name]) if name in pairs else [""] * len(cells)
            columns[name] = [replace(cell, spread=text, mark=mark) for cell, text, mark in zip(cells, texts, signs)]
        return columns


def _for_terminal(grid: Grid, corner: str, width: int | None) -> str:
    """What follows a value is padded, so that the digits line up. A block's title stands before its first row."""
    (_, *runs), *columns = grid.columns
    keys = {corner: [f"{run.text} ({run.mark})" if run.mark else run.text for run in runs]}
    if any(grid.blocks.values()):
        keys = {corner: [grid.blocks.get(row, "") for row in range(len(runs))], "": keys[corner]}
    headings = list(keys)
    texts = list(keys.values())
    for top, *cells in columns:
        endings = terminal.aligned([cell.spread + cell.mark for cell in cells], right=False)
        headings.append(top.text + " " * len(endings[0]))
        texts.append([cell.text + ending for cell, ending in zip(cells, endings)])
    return terminal.render(pd.DataFrame(zip(*texts), columns=headings), width, right=headings[len(keys) :])
