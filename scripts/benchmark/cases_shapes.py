"""Runs as JSON, dicts, lists and arrays."""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pytrec_eval
from bench import NAMES, TREC_NAMES, Bench, Row, quote, require_close
from workloads import CONVERSIONS, SHAPES, Workload, nested, read_table, sparse

import rankeval

# What BEIR and MTEB do with a run that they have saved.
JSON_PEER = """
import json, sys, pytrec_eval
qrels, run, *names = sys.argv[1:]
evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open(qrels)), set(names))
values = evaluator.evaluate(json.load(open(run))).values()
for name in (name.replace(".", "_") for name in names):
    print(name, "all", sum(query[name] for query in values) / len(values))
"""


def _rows(path: Path) -> pd.DataFrame:
    return read_table(path).select(["query_id", "doc_id", "score"]).to_pandas()


SHAPES["neighbours"] = (sparse, {"queries": 10_000, "depth": 100})
CONVERSIONS["jsonl"] = lambda old, new: _rows(old).to_json(new, orient="records", lines=True, double_precision=6)
CONVERSIONS["rows"] = lambda old, new: _rows(old).to_csv(new, index=False)


def _dicts(work: Workload) -> list[Any]:
    frames = rankeval.read_qrels(work.qrels), rankeval.read_run(work.runs[0])
    return [nested(pa.table(frame), frame.columns[-1]) for frame in frames]


def _our_means(result: rankeval.Result) -> Any:
    return result.summary.to_numpy()[0, 1:-2].astype(float)


def _their_means(evaluator: Any, run: Any) -> list[float]:
    values = evaluator.evaluate(run).values()
    return [sum(query[name.replace(".", "_")] for query in values) / len(values) for name in TREC_NAMES]


def _against_pytrec_eval(
    bench: Bench, case: str, ours: Callable[[], Any], theirs: Callable[[], Any], target: float
) -> Row:
    timed = bench.time({"ours": ours, "theirs": theirs})
    require_close(timed["ours"].output, timed["theirs"].output, case)
    return Row(case, "pytrec_eval", timed["ours"], timed["theirs"], target)


def nested_json(bench: Bench) -> Iterator[Row]:
    """It should also take half the peer's memory."""
    work = bench.workloads["deep-3m.json"]
    peer = quote(sys.executable, "-c", JSON_PEER, work.qrels, work.runs[0], *TREC_NAMES)
    yield from bench.race("nested JSON, 3 million entries", bench.eval(work), {"json.load, pytrec_eval": (peer, 3)})


def json_lines(bench: Bench) -> Iterator[Row]:
    reports = {name: bench.report.with_stem(name) for name in ("jsonl", "rows")}
    timed = bench.time(
        {
            name: bench.eval(bench.workloads[f"deep-3m.{name}"]).replace(str(bench.report), str(report))
            for name, report in reports.items()
        }
    )
    require_close(*(pd.read_parquet(report)[list(NAMES)] for report in reports.values()), "JSON Lines", 0)
    yield Row("JSON Lines, 3 million rows", "rankeval on CSV", timed["jsonl"], timed["rows"], 0.5)


def lists_and_arrays(bench: Bench) -> Iterator[Row]:
    """The peer has to make dicts of scores, and text of integer ids."""
    qrels, run = _dicts(bench.workloads["neighbours"])
    lists = {query: list(docs) for query, docs in run.items()}
    query_ids = list(run)
    doc_ids = np.array(list(lists.values())).astype(np.int64)
    scores = np.array([list(docs.values()) for docs in run.values()], np.float32)

    def ours(given: Any) -> Any:
        return _our_means(rankeval.evaluate(qrels, given, NAMES))

    def theirs(dicts: Any) -> list[float]:
        return _their_means(pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES)), dicts)

    def dicts_of_lists() -> Any:
        return {query: {doc: -float(rank) for rank, doc in enumerate(docs)} for query, docs in lists.items()}

    def dicts_of_arrays() -> Any:
        rows = zip(query_ids, doc_ids.tolist(), scores.tolist())
        return {query: dict(zip(map(str, docs), values)) for query, docs, values in rows}

    yield _against_pytrec_eval(bench, "lists, 10,000 x 100", lambda: ours(lists), lambda: theirs(dicts_of_lists()), 3)
    yield _against_pytrec_eval(
        bench,
        "arrays, 10,000 x 100",
        lambda: ours(rankeval.run_from_arrays(query_ids, doc_ids, scores)),
        lambda: theirs(dicts_of_arrays()),
        10,
    )


def reused_evaluator(bench: Bench) -> Iterator[Row]:
    qrels, run = _dicts(bench.workloads["tiny"])
    ours = rankeval.Evaluator(qrels, NAMES)
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(TREC_NAMES))
    case = "reused Evaluator, 50 x 100 dicts"
    yield _against_pytrec_eval(
        bench, case, lambda: _our_means(ours.evaluate(run)), lambda: _their_means(theirs, run), 1
    )


CASES = (nested_json, json_lines, lists_and_arrays, reused_evaluator)
