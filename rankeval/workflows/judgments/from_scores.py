"""The same runs under several sets of judgments, where only their per-query scores are at hand."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from rankeval.errors import Problem, UsageError, counted, some
from rankeval.io.sources import Source, is_path, label_of
from rankeval.options.declaration import as_tuple
from rankeval.options.suite import ReadScoresOptions
from rankeval.options.types import MeasuresLike
from rankeval.readers.discovery.finding import named_apart
from rankeval.workflows.judgments.system_tables import ScoredSet, ScoredSets
from rankeval.workflows.read_scores import read_scores
from rankeval.workflows.result import Result


def read_sets(given: Any, measures: MeasuresLike | None, options: ReadScoresOptions) -> dict[str, Result]:
    """Each set by its name. The others are asked for the reference's measures, without those that are not means."""
    named = dict(given) if isinstance(given, Mapping) else _named(as_tuple(given))
    if len(named) < 2:
        raise UsageError("agree needs the scores under a reference, and under at least one other set of judgments.")
    first, *others = named.values()
    reference = read_scores(first, measures, **options)
    not_means = [each.name for each in reference.measures if each.aggregate != "mean"]
    means = [each.name for each in reference.measures if each.aggregate == "mean"]
    if not_means and (measures is not None or not means):
        raise UsageError(f"Only means of per-query values can be tested, which leaves out {not_means[0]}.")
    return dict(zip(named, [reference, *(read_scores(other, means, **options) for other in others)]))


def _named(sets: tuple[Any, ...]) -> dict[str, Any]:
    labels = [label_of(os.fspath(one)) if is_path(one) else f"scores{number}" for number, one in enumerate(sets, 1)]
    sources = named_apart([Source(os.path.basename(os.path.normpath(label)), label) for label in labels])
    return {source.name: one for source, one in zip(sources, sets)}


def side_by_side(sets: dict[str, Result]) -> tuple[ScoredSets, list[Problem]]:
    """Runs are matched by their names. One that any set lacks is left out."""
    of_sets = [[run.name for run in each.runs] for each in sets.values()]
    runs = [name for name in of_sets[0] if all(name in names for names in of_sets)]
    if not runs:
        held = "; ".join(f"{name} has {some(names)}" for name, names in zip(sets, of_sets))
        raise UsageError(f"No run has the same name in all the sets of scores: {held}.")
    left_out = sorted(set().union(*of_sets).difference(runs))
    message = f"not every set has scores for {counted(len(left_out), 'run')}, left out: {some(left_out)}."
    problems = [Problem("warning", "run-not-shared", message, count=len(left_out))] if left_out else []

    measures = [each for each in next(iter(sets.values())).measures if each.aggregate == "mean"]
    scored = []
    for (name, scores), names in zip(sets.items(), of_sets):
        rows = list(map(names.index, runs))
        matrices = [scores.matrix(place) for place, each in enumerate(scores.measures) if each.aggregate == "mean"]
        is_missing = np.array([scores.runs[row].missing for row in rows])
        scored.append(ScoredSet(name, scores.queries, np.array(matrices)[:, rows], is_missing))
    return ScoredSets(scored, runs, measures, {}), problems
