"""Runs as JSON, and several runs in one table."""

import sys
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from bench import NAMES, TREC_NAMES, Bench, Cost, Row, quote, require_close
from pyarrow import csv
from workloads import Workload, read_table

# What BEIR and MTEB do with a run that they have saved.
JSON_PEER = """
import json, sys, pytrec_eval
qrels, run, *names = sys.argv[1:]
evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(open(qrels)), set(names))
values = evaluator.evaluate(json.load(open(run))).values()
for name in (name.replace(".", "_") for name in names):
    print(name, "all", sum(query[name] for query in values) / len(values))
"""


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
    yield Cost("JSON Lines, 3 million rows", "CSV", timed["jsonl"], timed["rows"], 2)


def several_runs_in_a_table(bench: Bench) -> Iterator[Row]:
    """Splitting it should cost at most as much again as reading the same rows from a file for each run."""
    work = bench.workloads["campaign-17"]
    layouts = {name: Workload(work.qrels, work.folder.with_name(name)) for name in ("together", "apart")}
    tables = {run.name: read_table(run).select(["query_id", "doc_id", "score"]) for run in work.runs}
    for layout in layouts.values():
        layout.folder.mkdir(exist_ok=True)
    plain = csv.WriteOptions(quoting_style="none")
    for name, table in tables.items():
        csv.write_csv(table, layouts["apart"].folder / name, plain)
    named = [table.append_column("system", pa.repeat(name, len(table))) for name, table in tables.items()]
    csv.write_csv(pa.concat_tables(named), layouts["together"].folder / "all.csv", plain)

    reports = {name: bench.report.with_stem(name) for name in layouts}
    timed = bench.time(
        {name: bench.eval(layout).replace(str(bench.report), str(reports[name])) for name, layout in layouts.items()}
    )
    require_close(*(pd.read_parquet(report)[list(NAMES)] for report in reports.values()), "a table of runs", 0)
    yield Cost("17 runs in one CSV file", "17 files", timed["together"], timed["apart"], 2)


CASES = (nested_json, json_lines, several_runs_in_a_table)
