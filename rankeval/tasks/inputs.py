"""Qrels and runs as DataFrames, and what becomes of the problems found in them."""

import os
import sys
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.engine.blocks import Block, scan
from rankeval.engine.judgments import Judgments, read_lines, select
from rankeval.errors import Problem, RankevalWarning, in_brief
from rankeval.ids import take
from rankeval.options import Options
from rankeval.readers.finding import find_one
from rankeval.readers.reading import Kind, Reading
from rankeval.readers.sources import is_path, label_of
from rankeval.threads import Threads

PACKAGE = os.path.dirname(os.path.dirname(__file__))


def reading_of(given: Any, kind: Kind, options: Options, **how: bool) -> Reading:
    name = os.path.basename(label_of(os.fspath(given))) if is_path(given) else kind
    return Reading(find_one(given, name or kind), kind, options, **how)


def read_qrels(source: Any, *, subtopics: bool = False, **options: Any) -> pd.DataFrame:
    """Checked judgments: query_id, doc_id, relevance. With `subtopics`, also their second column, iteration."""
    reading = reading_of(source, "qrels", Options.of(options), groups=subtopics)
    with Threads(reading.options.workers) as threads:
        lines = read_lines(reading, threads)
    judgments = Judgments(lines, reading, one_grade=not subtopics)
    lines = select(lines, np.sort(judgments.groups.row) if judgments.groups else judgments.first_lines)
    if not (lines["relevance"] % 1).any() and np.abs(lines["relevance"]).max() < 2**53:
        lines["relevance"] = lines["relevance"].astype(np.int64)
    warn(reading.problems())
    names = [name for name in ("query_id", "doc_id", "relevance", "iteration", "subgroup") if name in lines]
    return pa.table({name: lines[name] for name in names}).to_pandas(use_threads=False)


def read_run(source: Any, **options: Any) -> pd.DataFrame:
    """A checked run in the order of its lines: query_id, doc_id, score."""

    def rows(block: Block) -> pa.Table:
        query_ids = take(block.query_ids.array, block.rows.owner)
        return pa.table(
            {"query_id": query_ids, "doc_id": block.doc_ids.array, "score": block.score, "line": block.line}
        )

    reading = reading_of(source, "run", Options.of(options))
    with Threads(reading.options.workers) as threads:
        table = pa.concat_tables(scan(reading, rows, threads))
    lines = table["line"].to_numpy()
    if (lines[1:] < lines[:-1]).any():
        table = table.take(lines.argsort())
    warn(reading.problems())
    return table.drop_columns("line").to_pandas(use_threads=False)


def warn(problems: Iterable[Problem]) -> None:
    for _, text in in_brief(problem for problem in problems if problem.severity == "warning"):
        warnings.warn(text, RankevalWarning, stacklevel=_depth_of_caller())


def _depth_of_caller() -> int:
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_code.co_filename.startswith(PACKAGE + os.sep):
        frame, depth = frame.f_back, depth + 1
    return depth
