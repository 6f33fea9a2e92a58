"""A campaign's workbook and page, beside `eval` on the same runs."""

import base64
import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from bench import Bench, Row, require_close
from workloads import Workload

FIRST_MEASURE = "nDCG@10"


def _means_in_workbook(path: Path) -> list[float]:
    return pd.read_excel(path, "leaderboard", engine="calamine")[FIRST_MEASURE].tolist()


def _means_in_page(path: Path) -> list[float]:
    (packed,) = re.findall(r'data-name="table leaderboard">(.*?)<', path.read_text(encoding="utf-8"))
    columns = json.loads(gzip.decompress(base64.b64decode(packed)))
    return next(column["values"] for column in columns if column["name"] == FIRST_MEASURE)


def _against_eval(bench: Bench, work: Workload, case: str, targets: dict[str, float | None]) -> Iterator[Row]:
    paths = {suffix: bench.report.with_suffix(suffix) for suffix in targets}
    commands = {
        suffix: bench.program("rankeval", "report", work.qrels, work.folder, "-o", path)
        for suffix, path in paths.items()
    }
    timed = bench.time(commands | {"eval": bench.eval(work)})
    expected = pd.read_parquet(bench.report).groupby("run")[FIRST_MEASURE].mean().sort_values(ascending=False)
    for suffix, path in paths.items():
        means = _means_in_workbook(path) if suffix == ".xlsx" else _means_in_page(path)
        require_close(means, expected, f"the leaderboard of {path.name}", 1e-12)
        name = f"{case}, report{suffix} of {path.stat().st_size / 1e6:.1f} MB"
        yield Row(name, "rankeval eval", timed[suffix], timed["eval"], targets[suffix])


def report(bench: Bench) -> Iterator[Row]:
    yield from _against_eval(bench, bench.workloads["track"], "150 runs of 50 queries", {".xlsx": 0.4, ".html": None})


def large_report(bench: Bench) -> Iterator[Row]:
    yield from _against_eval(bench, bench.workloads["crowd"], "1,000 runs of 50 queries", {".html": None})


CASES = (report, large_report)
