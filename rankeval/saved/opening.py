"""The one way to open saved scores, whatever holds them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import InputError, Problem
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import Scores
from rankeval.io.sources import Source
from rankeval.options.scoring import ScoringOptions
from rankeval.readers import side_tables
from rankeval.readers.reading import Reading
from rankeval.saved.reports import read_if_saved, scores_from
from rankeval.saved.scores import SavedScores
from rankeval.saved.tables import Choice, scores_in_printed, scores_in_table
from rankeval.trec_compat.saved_output import is_printed, printed_rows


def open_report(source: Source) -> SavedScores | None:
    """A result, or a report with its provenance. None for anything else."""
    if isinstance(source.data, Scores):
        provenance = getattr(source.data, "facts", Provenance())
        return _saved(source, source.data, provenance, getattr(source.data, "inputs", ()))
    if (report := read_if_saved(source)) is None:
        return None
    table, provenance = report
    if not provenance.table.startswith(("per_query", "report_per_query")):
        raise _refusal(
            source, "this report has no per-query values of one collection. Write it with `rankeval eval -q`."
        )
    return _saved(source, scores_from(table, provenance, source.label), provenance, source.paths)


def open_scores(source: Source, choice: Choice, options: ScoringOptions) -> SavedScores:
    """A report, or else a plain table or another tool's output."""
    if (report := open_report(source)) is not None:
        return report
    if source.label.lower().endswith((".md", ".tex", ".html")):
        raise _refusal(source, "a table for people holds rounded values. Write it as CSV, JSON, Parquet or xlsx.")
    reading = Reading(source, "qrels", options)
    if isinstance(source.data, Mapping):
        table = pd.DataFrame.from_dict(dict(source.data), orient="index").rename_axis("query_id")
        scores = scores_in_table(_as_text(table), choice, reading)
    elif isinstance(source.data, pd.DataFrame):
        scores = scores_in_table(_as_text(source.data), choice, reading)
    elif source.open and is_printed(reading):
        scores = scores_in_printed(printed_rows(reading), choice, reading)
    else:
        scores = scores_in_table(side_tables.read_columns(reading, "query_id"), choice, reading)
    return _saved(source, scores, Provenance(), source.paths)


def _saved(source: Source, scores: Scores, provenance: Provenance, paths: Sequence[str]) -> SavedScores:
    """Its runs now come from this source. One that is given a name, as in NAME=PATH, takes that name."""
    if source.open or provenance.qrels is None:
        _refuse_impossible(scores, source)
    runs = [replace(run, file=source.label, outcomes=()) for run in scores.runs]
    if source.is_named and len(runs) == 1:
        runs = [replace(runs[0], name=source.name)]
    reported = [] if provenance.qrels else scores.reported
    scores = Scores(scores.measures, scores.queries, runs, reported, scores.counts_no_relevant)
    return SavedScores(source.name, source.label, scores, provenance, paths)


def _refuse_impossible(scores: Scores, source: Source) -> None:
    for place, measure in enumerate(scores.measures):
        highest = np.nan_to_num(scores.matrix(place)).max(initial=0)
        if highest > measure.bounds[1] * (1 + 1e-6):
            message = f"{measure.name} cannot be {highest:g}. If the scores are in percent, divide them by 100."
            raise InputError(Problem("error", "bad-score", message, source.name, source.label))


def _as_text(table: pd.DataFrame) -> dict[str, pa.Array]:
    table = table.reset_index(drop=not any(table.index.names))
    return {str(name): pa.array(column, from_pandas=True).cast(TEXT).fill_null("") for name, column in table.items()}


def _refusal(source: Source, message: str) -> InputError:
    return InputError(Problem("error", "saved-report", message, source.name, source.label))
