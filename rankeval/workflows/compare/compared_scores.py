"""Gathers what a comparison is given when that is per-query scores, without qrels or runs."""

import os
from typing import Any

from rankeval.errors import UsageError
from rankeval.io.sources import is_path, paths_among
from rankeval.options.commands import EvaluatorOptions
from rankeval.options.comparing import CompareOptions
from rankeval.options.declaration import among, as_tuple, declared, with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.options.suite import ReadScoresOptions
from rankeval.readers.discovery.finding import find_runs
from rankeval.workflows.read_scores import read_scores
from rankeval.workflows.result import Result
from rankeval.workflows.run_names import is_unlisted, place_of


def read_with_baselines(scores: Any, measures: Any, options: CompareOptions) -> tuple[Result, list[int]]:
    """All runs' scores, and the baselines' places among them."""
    applicable = {*declared(ReadScoresOptions), "progress", "errors"}
    if unusable := [name for name in among(EvaluatorOptions, options) if name not in applicable]:
        raise UsageError(f"--{unusable[0].replace('_', '-')} is for scoring runs, so it cannot go with --scores.")
    baselines = as_tuple(options.get("baseline"))
    if not all(map(is_path, baselines)):
        raise UsageError("With scores, a baseline is the name of one of their runs, or the path of its file.")
    is_gate = options.get("max_drop") is not None
    if unlisted := _unlisted(baselines, scores, is_gate):
        scores = [*unlisted, *as_tuple(scores)]
    result = read_scores(scores, measures, **among(ReadScoresOptions, options))
    return result, [place_of(each, result, is_gate) for each in baselines]


def _unlisted(baselines: tuple[Any, ...], scores: Any, is_gate: bool) -> list[Any]:
    """The baselines that are files of their own."""
    files = [each for each in baselines if os.path.isfile(each)]
    paths = [path for path in paths_among(*as_tuple(scores)) if not _is_read_once(path)]
    if not files or not paths:
        return files
    sources = find_runs(paths, with_defaults(ScoringOptions, {})).sources
    names = [source.name for source in sources]
    labels = [source.label for source in sources]
    return [each for each in files if is_unlisted(each, names, labels, is_gate)]


def _is_read_once(path: str) -> bool:
    return path == "-" or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))
