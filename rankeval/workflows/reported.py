"""What `Result`, `Suite`, `Campaign` and `Agreement` share: their provenance, and how they are shown and written."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

import pandas as pd

from rankeval.errors import spelled
from rankeval.evaluation.check import Check
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import problem_table
from rankeval.options.output import FileOptions, OutputFormat
from rankeval.options.types import PathLike
from rankeval.reports.report import Report
from rankeval.workflows.output import write_report
from rankeval.workflows.signatures import public

NOTEBOOK_WIDTH = 100
NOTEBOOK_ROWS = 60


class Reported:
    """A subclass gives its `facts`, and its tables as a report."""

    facts: Provenance

    def as_report(self) -> Report:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.as_report().as_text(NOTEBOOK_WIDTH).rstrip()

    def _repr_html_(self) -> str:
        return self.as_report().table.to_html(index=False, float_format="{:.4f}".format, max_rows=NOTEBOOK_ROWS)

    @cached_property
    def provenance(self) -> dict[str, Any]:
        """Versions, conventions, methods, and each input's name and digest."""
        return self.facts.as_dict()

    @cached_property
    def problems(self) -> pd.DataFrame:
        """Errors, warnings and notes, one row for each input and kind."""
        return problem_table([replace(each, message=spelled(each.message)) for each in self.facts.problems])

    @cached_property
    def check(self) -> Check | None:
        """The outcome of comparison mode."""
        parts = self.facts.collections.values() or [self.facts]
        findings = [each for part in parts for run in part.runs for each in run.findings]
        return Check(findings) if findings else None

    @public
    def write(self, path: PathLike, *, format: OutputFormat | None = None, **options: Unpack[FileOptions]) -> None:
        """Write every sheet as a workbook (.xlsx) or a web page (.html), or the main table in any other format.

        Args:
            path: A file or URL.
            format: By default, that of the path's extension.
        """
        write_report(self.as_report(), path, format, options)
