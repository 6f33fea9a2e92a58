"""A report as a page or a workbook shows it. Those are sent to others, who need no path of the maker's machine."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from rankeval.evaluation.provenance import Provenance
from rankeval.reports.report import Report

# Provenance that only repeats a table, for programs that read the report back.
DETAIL = ("per_query", "problems", "counts", "means", "tallies", "significance", "members", "measured", "marks")
# What stands under these keys is the user's data, however much it looks like a path.
IDS = ("per_query", "set_aside", "query_id", "texts")


def published(report: Report) -> Report:
    """Where provenance or a problem has an input's absolute path, only its name is left."""
    stated = report.provenance.as_dict()
    paths = [*report.inputs, *_files_in(stated)]
    folders = {os.path.dirname(path) for path in paths if os.path.isabs(path)}
    folders = {each for folder in folders for each in _with_parents(folder)}
    if not folders:
        return report
    longest_first = "|".join(map(re.escape, sorted(folders, key=len, reverse=True)))
    in_text = re.compile(rf"(?<![\w./\\-])(?:file://)?(?:{longest_first})[/\\]")
    runs = {run.name for run in report.provenance.runs}  # They must go on naming the rows of the tables.

    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: each if key in IDS else cleaned(each) for key, each in value.items()}
        if isinstance(value, list):
            return list(map(cleaned, value))
        return in_text.sub("", value) if isinstance(value, str) and value not in runs else value

    sheets = dict(report.all_sheets)
    if "problems" in sheets:
        sheets["problems"] = sheets["problems"].assign(message=sheets["problems"]["message"].map(cleaned))
    return replace(report, provenance=Provenance.from_dict(cleaned(stated)), sheets=sheets)


def _files_in(stated: Any) -> Iterator[str]:
    if isinstance(stated, dict):
        if isinstance(file := stated.get("file"), str):
            yield file.removeprefix("file://")
        stated = [each for key, each in stated.items() if key not in IDS]
    if isinstance(stated, list):
        for each in stated:
            yield from _files_in(each)


def _with_parents(folder: str) -> Iterator[str]:
    """Without the root, which gives nothing away."""
    while (parent := os.path.dirname(folder)) != folder:
        yield folder
        folder = parent


def provenance_table(provenance: Provenance) -> pd.DataFrame:
    def flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                if key not in DETAIL or isinstance(inner, str):
                    yield from flattened(f"{name} / {key}" if name else key, inner)
        elif isinstance(value, list):
            for number, inner in enumerate(value, 1):
                yield from flattened(f"{name} {number}", inner)
        else:
            yield name, "none" if value is None else str(value)

    return pd.DataFrame(list(flattened("", provenance.as_dict())), columns=["item", "value"])
