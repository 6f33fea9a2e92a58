"""A paper's main table: ten runs on thirteen collections, half of them saved as BEIR does and half as MTEB does."""

import json
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from bench import NAMES, TREC_NAMES, Bench, Row, flags, quote, require_close
from workloads import distinct_documents

from rankeval.parallel.threads import available_cores

RUNS = 10
DEPTH = 100
# The queries of each collection, and the judgments of each query: from few with deep pools to many with one or two.
SHAPES = [(50, 1300), (49, 45), (300, 1), (323, 38), (400, 110), (648, 3), (1000, 30), (1406, 1), (1535, 3)]
SHAPES += [(1500, 1), (1500, 2), (1500, 1), (1500, 2)]


def _write_collection(folder: Path, name: str, queries: int, judged: int, random: np.random.Generator) -> None:
    documents = distinct_documents(random, queries, judged + 2 * DEPTH, 5_000_000)
    grades = random.integers(1 if judged < 5 else 0, 3, (queries, judged))
    qrels = {"query-id": np.arange(queries).repeat(judged), "corpus-id": documents[:, :judged].ravel()}
    (folder / "beir" / name / "qrels").mkdir(parents=True)
    table = pd.DataFrame(qrels | {"score": grades.ravel()})
    table.to_csv(folder / "beir" / name / "qrels" / "test.tsv", sep="\t", index=False)
    appeal = np.zeros(documents.shape)
    appeal[:, :judged] = grades
    for number in range(RUNS):
        scores = (appeal + random.normal(size=appeal.shape)).astype(np.float32)
        top = (-scores).argsort(axis=1)[:, :DEPTH]
        rows = zip(np.take_along_axis(documents, top, 1).tolist(), np.take_along_axis(scores, top, 1).tolist())
        run: dict = {query: dict(zip(*row)) for query, row in enumerate(rows)}
        path = folder / "results" / f"model{number}" / f"{name}.json"
        if number % 2:
            run = {"mteb_model_meta": {"model_name": f"model{number}", "revision": "1"}, "default": {"test": run}}
            path = folder / "predictions" / f"model{number}" / f"{name}_predictions.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(run))


def _collections(bench: Bench) -> Path:
    folder = bench.workloads.directory / f"suite-seed{bench.workloads.seed}"
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        random = np.random.default_rng(bench.workloads.seed)
        for number, (queries, judged) in enumerate(SHAPES):
            _write_collection(draft, f"set{number}", queries, judged, random)
        draft.rename(folder)
    return folder


def suite(bench: Bench) -> Iterator[Row]:
    folder = _collections(bench)
    patterns = (
        folder / "beir/{collection}/qrels/test.tsv",
        folder / "results/{run}/{collection}.json",
        folder / "predictions/{run}/{collection}_predictions.json",
    )
    loop = Path(__file__).with_name("suite_loop.py")
    timed = bench.time(
        {
            "ours": bench.program("rankeval", "suite", *patterns, *flags(NAMES), "-o", bench.report),
            "theirs": quote(sys.executable, loop, folder, available_cores(), " ".join(TREC_NAMES)),
        }
    )
    theirs = {
        (run, name): list(map(float, means))
        for run, name, *means in map(str.split, timed["theirs"].output.splitlines())
    }
    ours = pd.read_parquet(bench.report).set_index(["run", "collection"]).drop("average", level="collection")
    require_close(ours[list(NAMES)], [theirs[row] for row in ours.index], "the suite")
    require_close(len(ours), len(theirs), "the suite's rows")
    yield Row("`suite`, 10 runs x 13 collections", "pytrec_eval", timed["ours"], timed["theirs"], 2)


CASES = (suite,)
