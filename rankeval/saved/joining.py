"""Puts the scores from several files on one set of queries and measures."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import Ids, IdSet
from rankeval.errors import InputError, Problem, Severity, UsageError, counted, some
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.saved.scores import SavedScores, require_comparable
from rankeval.saved.tables import FOREIGN, Choice, measure_named, queries_of


def joined(sets: Sequence[SavedScores], choice: Choice, missing: str) -> Scores:
    """It is refused if their provenance shows that they do not mean the same."""
    parts = {each.name: each.scores for each in sets}
    wanted = choice.measures or None
    reported = [problem for each in sets for problem in (*each.scores.reported, *each.problems())]
    measures = _shared_measures(parts, reported) if wanted is None else list(map(measure_named, wanted))
    if foreign := [measure.name for measure in measures if measure.definition.startswith(FOREIGN)]:
        message = f"rankeval does not know {some(foreign)}, and takes each for a mean of which more is better."
        reported.append(Problem("note", "unknown-measure", message))
    queries = _all_queries(list(parts.values()), choice.queries)
    names = [run.name for part in parts.values() for run in part.runs]
    runs = []
    for file, part in parts.items():
        rows = [_place_of(measure, part) for measure in measures]
        for run in part.runs_on(queries):
            name = run.name if names.count(run.name) == 1 else f"{file}/{run.name}"
            runs.append(replace(run, name=name, values=run.values[rows]))
    first = next(iter(parts.values()))
    measures = [replace(first.measures[_place_of(each, first)], name=each.name) for each in measures]
    require_comparable(sets, measures)
    if len(sets) > 1 and (unknown := [each.name for each in sets if each.provenance.qrels is None]):
        message = f"{some(unknown)} cannot show which qrels and options made the scores. Make sure that they agree."
        reported.append(Problem("note", "unknown-setting", message))
    expected = np.any([run.listed for run in runs], axis=0) & ~queries.set_aside
    # A report says what its missing queries count as. Any query that it has no row for was not its to answer.
    fates = [
        missing if missing != "error" or each.provenance.qrels is None else "skip"
        for each in sets
        for _ in each.scores.runs
    ]
    runs = [_completed(run, expected & ~run.listed, queries, fate, reported) for run, fate in zip(runs, fates)]
    return Scores(measures, queries, runs, reported, any(part.counts_no_relevant for part in parts.values()))


def _shared_measures(parts: dict[str, Scores], reported: list[Problem]) -> list[MeasureInfo]:
    """Two spellings of one measure are the same column, under the first name."""
    every: dict[str, MeasureInfo] = {}
    for part in parts.values():
        for measure in part.measures:
            every.setdefault(measure.definition, measure)
    held = [{measure.definition for measure in part.measures} for part in parts.values()]
    shared = [measure for definition, measure in every.items() if all(definition in each for each in held)]
    others = [measure.name for measure in every.values() if measure not in shared]
    if not shared:
        raise UsageError(f"No measure is in all of the files. Between them they have {some(others, limit=10)}.")
    if others:
        message = f"left out, since not all files have them: {some(others, limit=10)}."
        reported.append(Problem("note", "measure-not-shared", message))
    return shared


def _place_of(measure: MeasureInfo, part: Scores) -> int:
    """A saved report's definition also holds its options, such as -l, so there the name alone will do."""
    definitions = [each.definition for each in part.measures]
    names = [each.name for each in part.measures]
    if measure.definition in definitions:
        return definitions.index(measure.definition)
    if measure.name in names:
        return names.index(measure.name)
    message = f"it has no {measure.name}, but {some(names, limit=10)}."
    raise InputError(_problem("error", "no-measure", message, part.runs[0]))


def _all_queries(parts: list[Scores], chosen: pa.Array | None) -> QuerySet:
    ids = pa.concat_arrays([part.queries.ids for part in parts])
    if chosen is not None:
        ids = ids.filter(_is_among(ids, chosen))
        if not len(ids):
            raise UsageError(f"None of the chosen queries has a score. The list has {some(chosen)}.")
    queries = queries_of(ids)
    set_aside = pa.concat_arrays([part.queries.ids.filter(part.queries.set_aside) for part in parts])
    return replace(queries, set_aside=_is_among(queries.ids, set_aside.unique()))


def _is_among(ids: pa.Array, known: pa.Array) -> np.ndarray:
    return IdSet(Ids(known)).find(Ids(ids)) >= 0


def _completed(
    run: ScoredRun, absent: np.ndarray, queries: QuerySet, missing: str, reported: list[Problem]
) -> ScoredRun:
    if not absent.any():
        return run
    lack = f"it lacks {counted(int(absent.sum()), 'query')} that other runs have: {some(queries.ids.filter(absent))}."
    if not run.listed.any():
        raise InputError(_problem("error", "no-common-query", f"{lack} It has none of the chosen queries.", run))
    if missing == "error":
        raise InputError(_problem("error", "missing-queries", f"{lack} Give --missing zero or skip.", run))
    fate = "They score 0." if missing == "zero" else "They are left out."
    reported.append(_problem("warning", "missing-queries", f"{lack} {fate}", run))
    if missing == "skip":
        return run
    return replace(run, values=np.where(absent, 0, run.values), listed=run.listed | absent)


def _problem(severity: Severity, code: str, message: str, run: ScoredRun) -> Problem:
    place = run.file if run.file.endswith(run.name) else f"{run.file}, run {run.name}"
    return Problem(severity, code, message, run.name, place)
