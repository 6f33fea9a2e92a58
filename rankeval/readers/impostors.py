"""Inputs that have the form of a run or qrels, but whose values show them to be something else."""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from rankeval.errors import NOT_A_RUN
from rankeval.readers.discovery.strays import are_measures
from rankeval.readers.layouts import chosen_columns, plain
from rankeval.readers.reading import LazyFrame, Reading

ROWS_AS_EVIDENCE = 2000
ENOUGH_ROWS = 12
HIGHEST_USUAL_GRADE = 4
NAMED_AS_QRELS = re.compile(r"(?!.*run)(.*[\W_])?(qrels?|judge?ments)([\W_].*)?", re.IGNORECASE)
IF_A_RUN = "If it is a run after all, give it by its own path, with --order score."
BEIR_COLUMNS = {"query_id": "query-id", "doc_id": "corpus-id", "score": "score"}


def unless_impostor(blocks: Iterator[LazyFrame], reading: Reading) -> Iterator[LazyFrame]:
    """The same blocks. The first is looked at when it is parsed."""
    first = next(blocks, None)
    if first is not None:
        yield partial(_looked_at, first, reading)
        yield from blocks


def _looked_at(parse: LazyFrame, reading: Reading) -> pd.DataFrame:
    frame = parse()
    if len(frame) and not reading.is_plain_trec and reading.mode != "lenient" and not reading.only_ids_matter:
        if reading.kind == "qrels":
            _refuse_scores(frame, reading)
        elif reading.source.open is not None:
            _refuse_measures_and_grades(frame, reading)
    return frame


def _distinct_within_queries(frame: pd.DataFrame, column: str) -> float:
    """The share of rows whose value no earlier row of their query has."""
    return 1 - frame[["query_id", column]].duplicated().mean()


def _refuse_measures_and_grades(frame: pd.DataFrame, reading: Reading) -> None:
    """In a directory, the word that scores are scores is about its runs, and not about what lies among them."""
    has_ranks = "rank" in frame or "rank" in reading.column_names
    has_chosen_column = bool(
        reading.column_names and chosen_columns("run", reading.options).keys() & {"doc_id", "score"}
    )
    are_said_to_be_scores = reading.options["order"] == "score" or reading.format == "scores"
    if has_ranks or has_chosen_column or (are_said_to_be_scores and not reading.source.discovered):
        return
    rows = frame.iloc[:ROWS_AS_EVIDENCE]
    if are_measures(rows["doc_id"].iloc[:ENOUGH_ROWS]):
        raise reading.fatal(NOT_A_RUN, f"this looks like an evaluator's output, not a run. {IF_A_RUN}")

    scores = rows["score"].to_numpy()
    could_be_grades = np.all(np.abs(scores) <= HIGHEST_USUAL_GRADE) and not np.any(scores % 1)
    could_be_relevant_lists = not reading.has_scores and reading.unit == "entry"
    are_tied_grades = could_be_grades and reading.has_scores and _has_many_ties(rows)
    is_named_so = NAMED_AS_QRELS.fullmatch(re.split(r"[/\\]", reading.source.label)[-1])
    is_beir = are_tied_grades and reading.column_names == BEIR_COLUMNS
    if is_beir or (is_named_so and (could_be_grades or could_be_relevant_lists)):
        raise reading.fatal(NOT_A_RUN, f"these look like qrels, which go before the runs. {IF_A_RUN}")

    is_relevance = plain(reading.column_names.get("score")) == "relevancescore"
    if are_tied_grades and not are_said_to_be_scores and (is_relevance or rows["doc_id"].nunique() >= ENOUGH_ROWS):
        message = "it has no ranks, and its scores are a few small whole numbers, as the grades of qrels are."
        raise reading.fatal("grades-as-scores", f"{message} {IF_A_RUN}")


def _has_many_ties(rows: pd.DataFrame) -> bool:
    return np.ptp(rows["score"].to_numpy()) == 0 or _distinct_within_queries(rows, "score") < 0.75


def _refuse_scores(frame: pd.DataFrame, reading: Reading) -> None:
    """Grades repeat within a query, and a run's scores or ranks do not."""
    name = reading.column_names.get("relevance")
    if name is None:
        is_settled = reading.format != "auto"
    else:
        is_settled = not plain(name).endswith("score") or "relevance" in chosen_columns("qrels", reading.options)
    if is_settled:
        return
    grades = frame["relevance"].to_numpy()[:ROWS_AS_EVIDENCE]
    if len(np.unique(grades)) < (2 if name else ENOUGH_ROWS):
        return
    rows = frame.iloc[:ROWS_AS_EVIDENCE]
    are_fractions = np.any(grades % (0.5 if grades.max() <= HIGHEST_USUAL_GRADE else 1))
    are_long_lists = len(rows) >= 10 * rows["query_id"].nunique() and reading.source.open is not None
    if (are_fractions or are_long_lists) and _distinct_within_queries(rows, "relevance") > 0.9:
        format = "json" if reading.unit == "entry" else "beir"
        option = f"--qrels-columns relevance={name}" if name else f"--qrels-format {format}"
        message = (
            "nearly every document of a query has a grade of its own, so these look like a run's scores or ranks. "
            f"The qrels go before the runs. If they are grades after all, say so with {option}."
        )
        raise reading.fatal("score-as-grade", message)
