"""Cases on the judgments themselves: agreement between sets, and pools."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from bench import NAMES, Bench, Cost, Row, flags, quote, require_close
from timing import once
from workloads import Workload

OTHER_SETS = 10
DEPTH = 100
TRECTOOLS_POOL = f"""
import sys
from trectools import TrecPoolMaker
pool = TrecPoolMaker().make_pool_from_files(sys.argv[2:], strategy="topX", topX={DEPTH})
with open(sys.argv[1], "w") as file:
    file.writelines(f"{{query}} {{document}}\\n" for query, documents in pool.pool.items() for document in documents)
"""


def other_sets(work: Workload) -> Path:
    """Each leaves out a twentieth of the judgments, and gives a tenth another grade."""
    folder = work.qrels.with_name("other-sets")
    if not folder.exists():
        draft = folder.with_name("draft-sets")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        qrels = pd.read_csv(work.qrels, sep=" ", names=["query", "iteration", "doc", "grade"])
        for seed in range(OTHER_SETS):
            random = np.random.default_rng(seed)
            grade = qrels["grade"].mask(random.random(len(qrels)) < 0.1, random.integers(3, size=len(qrels)))
            kept = qrels.assign(grade=grade)[random.random(len(qrels)) >= 0.05]
            kept.to_csv(draft / f"set{seed}.qrels", sep=" ", header=False, index=False)
        draft.rename(folder)
    return folder


def means_in(report: Path) -> pd.DataFrame:
    return pd.read_parquet(report).drop(columns="query_id").groupby("run").mean()[list(NAMES)]


def agree(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    others = other_sets(work)
    table = bench.report.with_name("agreement.parquet")
    arguments = [work.qrels, others, "--runs", work.folder, *flags(NAMES), "--table", "runs", "-o", table]
    timed = bench.time({"agree": bench.program("rankeval", "agree", *arguments), "eval": bench.eval(work)})
    scores = pd.read_parquet(table).query("qrels == 'set0.qrels'").pivot(index="run", columns="measure")
    require_close(scores["reference_score"][list(NAMES)], means_in(bench.report), "agree's reference", 1e-12)
    once(bench.eval(Workload(others / "set0.qrels", work.folder)))
    require_close(scores["other_score"][list(NAMES)], means_in(bench.report), "agree's other set", 1e-12)
    yield Cost(f"campaign, `agree` with {OTHER_SETS} sets", "`eval`", timed["agree"], timed["eval"], 2)


def _pool(bench: Bench, *runs: Path) -> str:
    return bench.program("rankeval", "pool", *runs, "--depth", DEPTH, "-o", bench.report.with_stem("pool"), "--force")


def pool(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    timed = bench.time({"pool": _pool(bench, work.folder), "eval": bench.eval(work)})
    yield Cost(f"campaign, `pool --depth {DEPTH}`", "`eval`", timed["pool"], timed["eval"], 2)


def pool_beside_trectools(bench: Bench) -> Iterator[Row]:
    listed = bench.report.with_name("pool.txt")

    def trectools(*runs: Path) -> str:
        return quote(sys.executable, "-c", TRECTOOLS_POOL, listed, *runs)

    work = bench.workloads["campaign"]
    # trectools orders equal scores the other way, so the pools are compared on two runs that have none.
    without_ties = work.runs[0], work.runs[5]
    once(_pool(bench, *without_ties))
    once(trectools(*without_ties))
    pairs = pd.read_parquet(bench.report.with_stem("pool"))
    if set(pairs["query_id"] + " " + pairs["doc_id"]) != set(listed.read_text().splitlines()):
        raise SystemExit("trectools draws another pool.")

    timed = bench.time({"ours": _pool(bench, work.folder), "theirs": trectools(*work.runs)})
    yield Row(f"campaign, `pool --depth {DEPTH}`", "trectools", timed["ours"], timed["theirs"], 10)


CASES = (agree, pool, pool_beside_trectools)
