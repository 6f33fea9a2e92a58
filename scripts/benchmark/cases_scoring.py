"""Cases that time whole processes, from files to a written report."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench import NAMES, Bench, Cost, Row, quote
from workloads import Workload


def _ir_measures(bench: Bench, work: Workload) -> str:
    return quote(
        sys.executable, Path(__file__).with_name("mended_ir_measures.py"), work.qrels, work.runs[0], " ".join(NAMES)
    )


def campaign(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    yield from bench.race("campaign", bench.eval(work), {"trec_eval": (bench.trec(work), 4)})


def own(bench: Bench, work: Workload) -> Iterator[Row]:
    yield from bench.race(work.qrels.parent.name, bench.eval(work), {"trec_eval": (bench.trec(work), 2)})


def deep(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["deep"]
    yield from bench.race("deep", bench.eval(work), {"trec_eval": (bench.trec(work), 4.5)})


def workers(bench: Bench) -> Iterator[Row]:
    """Start-up is what a tiny run takes."""
    work = bench.workloads["deep"]
    commands = {workers: bench.eval(work, "-j", workers) for workers in "12"}
    timed = bench.time(commands | {"start-up": bench.eval(bench.workloads["tiny"])})
    if timed["1"].output != timed["2"].output:
        raise SystemExit("One worker and two give different scores.")
    one, two = (replace(timed[name], seconds=timed[name].seconds - timed["start-up"].seconds) for name in commands)
    yield Row("deep, two workers, less start-up", "one worker", two, one, 1.75)


def wide(bench: Bench) -> Iterator[Row]:
    """trec_eval is left out: it takes minutes here."""
    work = bench.workloads["wide"]
    yield from bench.race("wide", bench.eval(work), {"pytrec_eval": (bench.loop("pytrec_eval", work), 5)})


def single(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["single"]
    peers = {"ir_measures": (_ir_measures(bench, work), 1), "trec_eval": (bench.trec(work), None)}
    yield from bench.race("one ordinary run", bench.eval(work), peers)


def all_trec(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    ours = bench.eval(work, "--convention", "trec_eval-9", names=["all_trec"])
    yield from bench.race("campaign, `all_trec`", ours, {"trec_eval": (bench.trec(work, ["all_trec"]), 2)})


def groups(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign-17"]
    for case, names, kind in (("preferences", ["all_prefs"], "qrels_prefs"), ("assessors", ["qrels_jg"], "qrels_jg")):
        ours = bench.eval(work, "--convention", "trec_eval-9", names=names)
        yield from bench.race(f"17 runs, {case}", ours, {"trec_eval": (bench.trec(work, names, "-R", kind), 1)})


def start_up(bench: Bench) -> Iterator[Row]:
    timed = bench.time(
        {"help": bench.program("rankeval", "--help"), "pandas": bench.program("python", "-c", "import pandas")}
    )
    yield Row("--help", "importing pandas", timed["help"], timed["pandas"], 1)


def long_ids(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["long-ids"]
    yield from bench.race("3 million lines, 45-byte ids", bench.eval(work), {"trec_eval": (bench.trec(work), 3)})


def awkward(bench: Bench) -> Iterator[Row]:
    for case, name, target in (
        ("ids of uneven length", "uneven-ids", 2),
        ("shuffled lines", "shuffled-3m", 3),
        ("constant scores", "constant", 2),
        ("padded", "deep-3m.padded", 2),
        ("CRLF", "deep-3m.crlf", 2),
    ):
        work = bench.workloads[name]
        peers = {"trec_eval": (bench.trec(work), target)}
        order = ["--order", "score"] if name == "constant" else []  # Otherwise such a run is refused as ambiguous.
        yield from bench.race(f"3 million lines, {case}", bench.eval(work, *order), peers)


def gzip(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign.gz"]
    yield from bench.race("campaign, gzip", bench.eval(work), {"zcat, trec_eval": (bench.trec(work), 2)})


def gzip_of_one_run(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["deep-3m.gz"]
    yield from bench.race("3 million lines, gzip", bench.eval(work), {"zcat, trec_eval": (bench.trec(work), 2)})


def parquet(bench: Bench) -> Iterator[Row]:
    for name in ("campaign", "deep"):
        timed = bench.time({form: bench.eval(bench.workloads[name + form]) for form in ("", ".parquet")})
        if timed[""].output.split() != timed[".parquet"].output.replace(".parquet", "").split():
            raise SystemExit(f"Parquet and text give different scores for {name}.")
        yield Row(f"{name}, Parquet", "rankeval on text", timed[".parquet"], timed[""], 1)


def check_beside_peer(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    peers = {"ir-measures": (bench.loop("ir-measures", work), 1.0)}
    yield from bench.race("campaign, --check", bench.eval(work, "--check"), peers)
    work = bench.workloads["deep-3m"]
    peers = {"ir_measures": (_ir_measures(bench, work), 1.0)}
    yield from bench.race("3 million lines, --check", bench.eval(work, "--check"), peers)


def small_runs(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["small"]
    yield from bench.race("10,000 small runs", bench.eval(work), {"trec_eval": (bench.trec(work), 2)})


def _tenfold(bench: Bench, name: str) -> Iterator[Row]:
    timed = bench.time({size: bench.eval(bench.workloads[name + size]) for size in ("", "-x10")})
    yield Cost(f"{name}, ten times over", name, timed["-x10"], timed[""], 11)


def tenfold(bench: Bench) -> Iterator[Row]:
    return _tenfold(bench, "deep")


def tenfold_campaign(bench: Bench) -> Iterator[Row]:
    return _tenfold(bench, "campaign")


CASES = (
    *(campaign, deep, workers, wide, single, start_up, all_trec, groups, long_ids, awkward, gzip, gzip_of_one_run),
    *(parquet, check_beside_peer, small_runs, tenfold, tenfold_campaign),
)
