"""The meanings of columns, as the page asks for them."""

import pandas as pd

from rankeval.evaluation.provenance import Provenance
from rankeval.reports.publishing import provenance_table
from rankeval.reports.report import Report

__all__ = ["Glossary", "provenance_table"]


class Glossary:
    def __init__(self, provenance: Provenance) -> None:
        self._report = Report(pd.DataFrame(), provenance)

    def meaning(self, column: str, sheet: str) -> str:
        return self._report.headings(sheet, pd.DataFrame(columns=[column]))[column].meaning
