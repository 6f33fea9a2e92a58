"""Cases that time whole processes, from files to a written report."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from bench import NAMES, Bench, Row, flags, quote
from workloads import Workload

ON_ALL_CORES = "trec_eval under xargs"


def _ir_measures(bench: Bench, work: Workload) -> str:
    return quote(
        sys.executable, Path(__file__).with_name("mended_ir_measures.py"), work.qrels, work.runs[0], " ".join(NAMES)
    )


def campaign(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    yield from bench.race("campaign", bench.eval(work), {ON_ALL_CORES: (bench.trec(work), 4)})


def own(bench: Bench, work: Workload) -> Iterator[Row]:
    yield from bench.race(work.qrels.parent.name, bench.eval(work), {ON_ALL_CORES: (bench.trec(work), 2)})


def deep(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["deep"]
    yield from bench.race("deep", bench.eval(work), {"trec_eval": (bench.trec(work), 4.5)})
    yield from bench.against_released("deep", work, 1.5)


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


def held_whole(bench: Bench) -> Iterator[Row]:
    """These are the inputs whose memory grows with their size."""
    yield from bench.against_released("3 million judgments", bench.workloads["large-qrels"])
    yield from bench.against_released("one query of 3 million lines", bench.workloads["long-query"])


def single(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["single"]
    peers = {"ir_measures": (_ir_measures(bench, work), 1), "trec_eval": (bench.trec(work), None)}
    yield from bench.race("one ordinary run", bench.eval(work), peers)


def all_trec(bench: Bench) -> Iterator[Row]:
    for name, peer in (("campaign", ON_ALL_CORES), ("deep", "trec_eval")):
        work = bench.workloads[name]
        ours = bench.eval(work, "--convention", "trec_eval-9", names=["all_trec"])
        yield from bench.race(f"{name}, all_trec", ours, {peer: (bench.trec(work, ["all_trec"]), 2)})


def groups(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign-17"]
    for case, names, kind in (("preferences", ["all_prefs"], "qrels_prefs"), ("assessors", ["qrels_jg"], "qrels_jg")):
        ours = bench.eval(work, "--convention", "trec_eval-9", names=names)
        yield from bench.race(f"17 runs, {case}", ours, {ON_ALL_CORES: (bench.trec(work, names, "-R", kind), 1)})


def start_up(bench: Bench) -> Iterator[Row]:
    timed = bench.time(
        {"help": bench.program("rankeval", "--help"), "pandas": bench.program("python", "-c", "import pandas")}
    )
    yield Row("--help", "importing pandas", timed["help"], timed["pandas"], 1)


def awkward(bench: Bench) -> Iterator[Row]:
    for case, name, target in (
        ("45-byte ids", "long-ids", 3),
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
    yield from bench.race("campaign, gzip", bench.eval(work), {f"zcat and {ON_ALL_CORES}": (bench.trec(work), 2)})
    work = bench.workloads["deep-3m.gz"]
    yield from bench.race("3 million lines, gzip", bench.eval(work), {"zcat and trec_eval": (bench.trec(work), 2)})


def parquet(bench: Bench) -> Iterator[Row]:
    for name in ("campaign", "deep"):
        timed = bench.time({form: bench.eval(bench.workloads[name + form]) for form in ("", ".parquet")})
        if timed[""].output.split() != timed[".parquet"].output.replace(".parquet", "").split():
            raise SystemExit(f"Parquet and text give different scores for {name}.")
        yield Row(f"{name}, Parquet", "rankeval on text", timed[".parquet"], timed[""], 1)


def check(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    peers = {"ir-measures": (bench.loop("ir-measures", work), 1.0)}
    yield from bench.race("campaign, --check", bench.eval(work, "--check"), peers)
    work = bench.workloads["deep-3m"]
    peers = {"ir_measures": (_ir_measures(bench, work), 1.0)}
    yield from bench.race("3 million lines, --check", bench.eval(work, "--check"), peers)


def other_commands(bench: Bench) -> Iterator[Row]:
    for name in ("campaign", "deep"):
        work = bench.workloads[name]
        pair = [work.runs[0], work.runs[-1]]
        for command, runs, more in (
            ("validate", [work.folder], flags(NAMES)),
            ("compare", [work.folder] if name == "campaign" else pair, flags(NAMES)),
            ("explain", pair, ["--worst", "5"]),
        ):
            commands = {"eval": flags(NAMES), command: more}
            timed = bench.time(
                {key: bench.program("rankeval", key, work.qrels, *runs, *commands[key]) for key in commands}
            )
            yield Row(f"{name}, {command}", "rankeval eval", timed[command], timed["eval"], 0.5)


def small_runs(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["small"]
    yield from bench.race("10,000 small runs", bench.eval(work), {ON_ALL_CORES: (bench.trec(work), 2)})


def tenfold(bench: Bench) -> Iterator[Row]:
    for name in ("campaign", "deep"):
        timed = bench.time({size: bench.eval(bench.workloads[name + size]) for size in ("", "-x10")})
        yield Row(f"{name}, ten times over", f"rankeval on {name}", timed["-x10"], timed[""], 1 / 11)


CASES = (
    *(campaign, deep, workers, wide, held_whole, single, start_up, all_trec, groups, awkward, gzip, parquet),
    *(check, other_commands, small_runs, tenfold),
)
