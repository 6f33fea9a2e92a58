"""What a writer is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module

import pandas as pd

from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.options.declaration import with_defaults
from rankeval.options.output import FileOptions
from rankeval.reports import terminal
from rankeval.reports.sheets import IN_ANY_REPORT, Description, Heading, Sheet, shared_headings

# The module whose `describe(report)` knows a kind of table, by the kind's first word. A table that comes back from
# `attrs` or a file brings nothing but its kind, so the module is named here and loaded when it is needed.
DESCRIBED_IN = {
    "comparison": "rankeval.workflows.compare.sheets",
    "explanation": "rankeval.workflows.explain.sheets",
    "suite": "rankeval.workflows.suite.sheets",
    "report": "rankeval.workflows.campaign.sheets",
    "agreement": "rankeval.workflows.judgments.sheets",
    "pool": "rankeval.workflows.judgments.sheets",
    "qrels": "rankeval.workflows.judgments.sheets",
}
OTHERS_DESCRIBED_IN = "rankeval.workflows.sheets"
CHOSEN_SHEET = "report_"  # With a sheet's name, the kind of a campaign's table.


@dataclass(frozen=True)
class Report:
    """`provenance.table` names the kind of `table`. `inputs` are the files that it must not replace.

    A workbook or a page holds the `sheets`, if there are any. `figures` are the further tables that a campaign's
    charts and views of runs need. `name` is the stem of the file that it is written to.
    """

    table: pd.DataFrame
    provenance: Provenance
    inputs: Sequence[str] = ()
    sheets: dict[str, pd.DataFrame] | None = None
    figures: dict[str, pd.DataFrame] = field(default_factory=dict)
    style: FileOptions = field(default_factory=lambda: with_defaults(FileOptions, {}))
    name: str = ""

    @property
    def all_sheets(self) -> dict[str, pd.DataFrame]:
        return self.sheets or {self.provenance.table: self.table}

    @property
    def method(self) -> ComparisonInfo:
        """Only a report with tests has one."""
        assert self.provenance.comparison is not None
        return self.provenance.comparison

    @cached_property
    def description(self) -> Description:
        module = DESCRIBED_IN.get(self.provenance.table.partition("_")[0], OTHERS_DESCRIBED_IN)
        return import_module(module).describe(self)

    @property
    def notes(self) -> list[str]:
        """The command's own, and those that any report may need."""
        provenance = self.provenance
        notes = list(self.description.notes)
        if provenance.weights:
            notes.append(f"Means, intervals and tests are weighted by {provenance.weights}.")
        if provenance.check:
            notes.append(f"Checked against {provenance.check.against}.")
        if self.style["percent"]:
            notes.append("Scores are shown times 100.")
        return notes

    def sheet(self, name: str) -> Sheet:
        declared = self.description.sheets.get(name) or IN_ANY_REPORT.get(name)
        return declared or Sheet(name.replace("_", " ").capitalize())

    def for_page(self) -> Report:
        """With the sheets as a page and its figures show them."""
        sheets = {}
        for name, table in self.all_sheets.items():
            if (sheet := self.sheet(name)).is_on_page:
                sheets[name] = sheet.on_page(table, self) if sheet.on_page else table
        return replace(self, sheets=sheets)

    def headings(self, name: str, table: pd.DataFrame) -> dict[str, Heading]:
        """For each column of a sheet, in the order for people. A column of the user's own has only its name."""
        sheet = self.sheet(name)
        columns = table.columns.tolist()
        first = [column for column in (*sheet.keys, *sheet.deciding) if column in columns]
        return {
            column: sheet.headings.get(column) or self._shared_headings.get(column) or Heading(column)
            for column in (*first, *columns)
        }

    @cached_property
    def _shared_headings(self) -> dict[str, Heading]:
        return shared_headings(self.provenance)

    @cached_property
    def numbers(self) -> terminal.Style:
        return terminal.Style.of(self.style, self.provenance)

    def numbers_of(self, name: str) -> terminal.Style:
        sheet = self.sheet(name)
        return replace(self.numbers, percent=sheet.has_scores and self.numbers.scale(sheet.measure) > 1)

    def as_text(self, width: int | None = None) -> str:
        view = self.description.view
        return view(self, width) if view else terminal.render(self.table, width, style=self.numbers)
