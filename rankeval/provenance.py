"""What a report says about how it was made, and scores rebuilt from a report."""

import hashlib
import platform
from collections import defaultdict
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval import __version__
from rankeval.check.findings import Findings, Tally
from rankeval.errors import Problem
from rankeval.ids import TEXT, Ids, IdSet, offsets_of, take
from rankeval.options import Options
from rankeval.readers.frames import contiguous
from rankeval.scores import MeasureInfo, Scores
from rankeval.scoring import RunScores

FORMAT_VERSION = 1
SCORE_TABLES = ("summary", "per_query", "summary_long", "per_query_long")

# These change how fast a run is scored, or how it is found in its file, but not what a score means.
NO_EFFECT = ("workers", "block_size")
READING = ("run_format", "qrels_format", "encoding", "subset")

Provenance = dict[str, Any]


def basis(options: Options, qrels: dict[str, str], id_lists: dict[str, pa.Array]) -> Provenance:
    """The part that is the same for every run."""
    conventions = {each.name: getattr(options, each.name) for each in fields(options) if each.name not in NO_EFFECT}
    conventions |= {name: _digest(ids) for name, ids in id_lists.items()}
    conventions["rel"] = None if options.rel is None else float(options.rel)
    conventions["depth"] = None if options.depth is None else int(options.depth)
    return {
        "format_version": FORMAT_VERSION,
        "rankeval": __version__,
        "libraries": {"python": platform.python_version()} | {each.__name__: each.__version__ for each in (np, pd, pa)},
        "conventions": conventions,
        "rules": _rules(options),
        "qrels": qrels,
    }


def _digest(ids: pa.Array) -> str:
    ordered = take(ids, Ids(ids).order())
    digest = hashlib.sha256(np.diff(offsets_of(ordered)).astype("<u2").tobytes())
    digest.update(memoryview(ordered.buffers()[2] or b"")[: offsets_of(ordered)[-1]])
    return f"ids-sha256:{digest.hexdigest()}"


def _rules(options: Options) -> dict[str, str]:
    order = {
        "trec_eval-10": "score descending as float64, then document id descending",
        "trec_eval-9": "score descending as float32, then document id descending",
        "ir-measures": "as ir-measures orders for each measure",
    }[options.convention]
    return {
        "order": order + ("" if options.ties == "doc-id" else f"; but ties in the {options.ties} order"),
        "relevant": "a grade above 0" if options.rel is None else f"a grade of {options.rel:g} or more",
        "gain": "the grade, unless the measure's definition says otherwise; 0 for negative grades",
        "short_lists": "P@k divides by k, however short the list",
        "missing_queries": {"zero": "score 0", "skip": "left out", "error": "refused"}[options.missing],
        "no_relevant_document": "scores 0" if options.no_relevant == "zero" else "listed, but left out of means",
    }


def of_scores(scores: Scores, common: Provenance) -> Provenance:
    return common | {
        "measures": [asdict(measure) for measure in scores.measures],
        "set_aside": scores.query_ids.filter(scores.set_aside).to_pylist(),
        "runs": [
            {"name": run.name, "file": run.file, "digest": run.digest, "counts": run.counts}
            | ({"tallies": run.extras["check"].tallies} if "check" in run.extras else {})
            for run in scores.runs
        ],
        "problems": [vars(problem) for problem in scores.found],
    }


def scores_from(table: pd.DataFrame, provenance: Provenance) -> Scores:
    """Rows are in order of run, then query, then measure."""
    measures = [MeasureInfo(**measure) for measure in provenance["measures"]]
    if provenance["table"].endswith("_long"):
        values = table["value"].to_numpy(np.float64).reshape(-1, len(measures)).T
        table = table[:: len(measures)]
    else:
        values = table[[measure.name for measure in measures]].to_numpy(np.float64).T
    is_summary = provenance["table"].startswith("summary")
    listed_ids = contiguous(pa.array([] if is_summary else table["query_id"], TEXT))
    query_ids = listed_ids.unique()
    query_ids = take(query_ids, Ids(query_ids).order())
    known = IdSet(Ids(query_ids))
    listed, set_aside = known.find(Ids(listed_ids)), np.zeros(len(query_ids), bool)
    set_aside[known.find(Ids(pa.array([] if is_summary else provenance["set_aside"], TEXT)))] = True

    found = [Problem(**problem) for problem in provenance["problems"]]
    of_run: dict[tuple[str, str], list[Problem]] = defaultdict(list)
    for problem in found:
        of_run[problem.run, problem.file].append(problem)
    rows_of = table.groupby("run", sort=False).indices
    runs = []
    for run in provenance["runs"]:
        rows = rows_of.get(run["name"], listed[:0])
        extras: dict[str, Any] = (
            {"check": Findings([Tally(*row) for row in run["tallies"]])} if "tallies" in run else {}
        )
        saved = RunScores(
            run["name"], run["file"], of_run[run["name"], run["file"]], run["digest"], counts=run["counts"]
        )
        if is_summary:
            runs.append(replace(saved, extras=extras | {"summary": values[:, rows[0]]}))
        else:
            runs.append(replace(saved, listed=listed[rows], values=values[:, rows], extras=extras))
    return Scores(measures, query_ids, set_aside, runs, found)


def differences(saved: Provenance, now: Provenance, ignored: tuple[str, ...] = ()) -> list[str]:
    """Why saved scores do not mean the same as new ones."""
    found = [] if saved["qrels"]["digest"] == now["qrels"]["digest"] else [f"other qrels ({saved['qrels']['name']})"]
    return found + [
        f"{name}={saved['conventions'].get(name)} instead of {value}"
        for name, value in now["conventions"].items()
        if name not in ignored and saved["conventions"].get(name) != value
    ]
