"""What a report says about how it was made."""

import base64
import platform
from collections.abc import Collection
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval import __version__
from rankeval.evaluation.check import Findings
from rankeval.evaluation.scores import Scores
from rankeval.measures.conventions import CONVENTIONS
from rankeval.options.declaration import declared
from rankeval.options.scoring import ScoringOptions

FORMAT_VERSION = 2
ORDERS_IN_WORDS = {
    "distance": "The scores are distances, and are negated; ",
    "rank": "The ranks are negated, as scores; ",
}

Provenance = dict[str, Any]


def versions() -> Provenance:
    libraries = {library.__name__: library.__version__ for library in (np, pd, pa)}
    return {
        "format_version": FORMAT_VERSION,
        "rankeval": __version__,
        "libraries": {"python": platform.python_version()} | libraries,
    }


def of_options(options: ScoringOptions) -> Provenance:
    """The part that is the same for all qrels and runs."""
    recorded = {name: value for name, value in options.items() if declared(ScoringOptions)[name].is_recorded}
    conventions = {name: value.item() if isinstance(value, np.generic) else value for name, value in recorded.items()}
    return versions() | {"conventions": conventions, "rules": _rules(options)}


def _rules(options: ScoringOptions) -> dict[str, str]:
    order = ORDERS_IN_WORDS.get(options["order"] or "", "") + CONVENTIONS[options["convention"]].order_in_words
    return {
        "order": order + ("" if options["ties"] == "doc-id" else f"; but ties in the {options['ties']} order"),
        "relevant": "a grade above 0" if options["rel"] is None else f"a grade of {options['rel']:g} or more",
        "gain": "the grade, unless the measure's definition says otherwise; 0 for negative grades",
        "short_lists": "P@k divides by k, however short the list",
        "missing_queries": {"zero": "score 0", "skip": "left out", "error": "refused"}[options["missing"]],
        "no_relevant_document": "scores 0" if options["no_relevant"] == "zero" else "listed, but left out of means",
    }


def of_scores(scores: Scores) -> Provenance:
    queries = scores.queries
    counts = {name: count[:, 0].tolist() for name, count in scores.counts(queries.whole).items()}
    return {
        "measures": [asdict(measure) for measure in scores.measures],
        "by": list(queries.by),
        "weights": queries.weighted_by,
        "set_aside": queries.ids.filter(queries.set_aside).to_pylist(),
        "runs": [
            {"name": run.name, "file": run.file, "digest": run.digest}
            | {"counts": {name: count[place] for name, count in counts.items()}}
            | ({"tallies": run.collected(Findings).tallies} if run.has(Findings) else {})
            for place, run in enumerate(scores.runs)
        ],
        "problems": [vars(problem) for problem in scores.reported],
    }


def beside_per_query_table(scores: Scores) -> Provenance:
    """What the table itself lacks, and reading it back needs. Queries are numbered in the byte order of their ids."""
    queries = scores.queries
    unlisted = ~np.any([run.listed for run in scores.runs] or np.zeros((1, len(queries)), bool), axis=0)
    columns = {"query_id": queries.ids} | queries.info
    return {
        "unlisted": {name: column.filter(unlisted).to_pylist() for name, column in columns.items()},
        "missing": [run.missing.nonzero()[0].tolist() for run in scores.runs],
        "returned": [run.returned.tolist() for run in scores.runs],
        "fingerprints": None if queries.fingerprints is None else base64.b64encode(queries.fingerprints.data).decode(),
    }


def other_conventions(saved: Provenance, now: Provenance, ignored: Collection[str] = ()) -> list[str]:
    """The options under which saved scores do not mean the same as new ones."""
    before = {name: option.default for name, option in declared(ScoringOptions).items()} | saved["conventions"]
    return [
        f"{name}={before[name]} instead of {value}"
        for name, value in now["conventions"].items()
        if name not in ignored and before[name] != value
    ]
