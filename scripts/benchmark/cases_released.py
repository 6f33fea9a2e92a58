"""This rankeval beside release 0.2.0. Such ratios depend less on the processor than those against trec_eval."""

import json
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from bench import NAMES, Bench, Cost, Row, flags, quote, require_close
from cases_calls import dicts_of, first
from timing import Timing, once

PEER = "0.2.0"
TARGETS = {
    "campaign": 1.3,
    "deep": 1.3,
    "wide": 1.3,
    "long-ids": 1.4,
    "single": 1.2,
    "deep-3m.json": 1,
    "small": 1.7,
}


def _both(bench: Bench, *arguments: object) -> dict[str, str]:
    """The same Python, started in the same way."""
    python = quote(sys.executable, "-P", *arguments)
    return {"ours": python, "theirs": f"{quote('env', f'PYTHONPATH={bench.released}')} {python}"}


def _with_reports(bench: Bench, case: str, columns: list[str], *arguments: object) -> dict[str, Timing]:
    commands = _both(bench, "-m", "rankeval", *arguments)
    reports = {name: bench.report.with_stem(name) for name in commands}
    timed = bench.time({name: f"{command} -o {quote(reports[name])}" for name, command in commands.items()})
    require_close(*(pd.read_parquet(report)[columns] for report in reports.values()), case, 1e-12)
    return timed


def _scoring(bench: Bench, name: str) -> Row:
    work = bench.workloads[name]
    timed = _with_reports(bench, name, list(NAMES), "eval", work.qrels, work.folder, "-q", *flags(NAMES))
    return Row(name, PEER, timed["ours"], timed["theirs"], TARGETS.get(name))


def released_scoring(bench: Bench) -> Iterator[Row]:
    return (_scoring(bench, name) for name in TARGETS)


def released_held_whole(bench: Bench) -> Iterator[Row]:
    """These are the inputs whose memory grows with their size."""
    return (_scoring(bench, name) for name in ("large-qrels", "long-query"))


def released_compare(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    timed = _with_reports(bench, "compare", ["delta"], "compare", work.qrels, work.folder, *flags(NAMES))
    yield Cost("campaign, `compare`", PEER, timed["ours"], timed["theirs"], 1.3)


def released_calls(bench: Bench) -> Iterator[Row]:
    qrels, run = dicts_of(bench.workloads["tiny"])
    saved = bench.workloads.directory / "dicts.json"
    for depth, target in ((100, 2), (10, 3)):
        saved.write_text(json.dumps([qrels, first(depth, run)]))
        commands = _both(bench, Path(__file__).with_name("small_calls.py"), saved, *NAMES)
        printed: dict[str, list[list[float]]] = {name: [] for name in commands}
        for _ in range(bench.repeats):
            for name, command in commands.items():
                printed[name].append(list(map(float, once(command, watch_memory=False).output.split())))
        ours, theirs = (
            Timing(statistics.median(seconds for seconds, *_ in turns), None, turns[0][1:])
            for turns in printed.values()
        )
        require_close(ours.output, theirs.output, "a reused Evaluator", 1e-12)
        yield Row(f"reused `Evaluator`, 50 x {depth} dicts", PEER, ours, theirs, target)


CASES = (released_scoring, released_held_whole, released_compare, released_calls)
