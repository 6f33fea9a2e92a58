"""What a writer is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.options.declaration import with_defaults
from rankeval.options.output import FileOptions
from rankeval.reports.terminal import tables as terminal


@dataclass(frozen=True)
class Report:
    """`provenance.table` names the kind of `table`. `inputs` are the files that it must not replace.

    A workbook or a page holds the `sheets`, if there are any. `figures` are the further tables that a campaign's
    charts and views of runs need. `view` makes the text for a terminal of some width, where that is not just the table.
    """

    table: pd.DataFrame
    provenance: Provenance
    inputs: Sequence[str] = ()
    sheets: dict[str, pd.DataFrame] | None = None
    figures: dict[str, pd.DataFrame] = field(default_factory=dict)
    view: Callable[[Report, int | None], str] | None = None
    style: FileOptions = field(default_factory=lambda: with_defaults(FileOptions, {}))

    @property
    def all_sheets(self) -> dict[str, pd.DataFrame]:
        return self.sheets or {self.provenance.table: self.table}

    @property
    def method(self) -> ComparisonInfo:
        """Only a report with tests has one."""
        assert self.provenance.comparison is not None
        return self.provenance.comparison

    @property
    def numbers(self) -> terminal.Style:
        return terminal.Style.of(self.style, self.provenance)

    def numbers_of(self, sheet: str) -> terminal.Style:
        """A whole sheet of correlations, or of a suite's counts, is never shown in percent."""
        measure = self.provenance.parts.get("suite", {}).get("sheets", {}).get(sheet)
        holds_scores = sheet != "correlation" and self.numbers.scale(measure) > 1
        return replace(self.numbers, percent=holds_scores)

    def as_text(self, width: int | None = None) -> str:
        return self.view(self, width) if self.view else terminal.render(self.table, width, style=self.numbers)
