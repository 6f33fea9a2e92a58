"""Cases that time whole processes, from files to a written report."""

from collections.abc import Iterator

from bench import NAMES, Bench, Row, flags
from workloads import Workload

ON_ALL_CORES = "trec_eval under xargs"


def campaign(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign"]
    peers = {name: (bench.loop(name, work), None) for name in ("pytrec_eval", "ir-measures")}
    yield from bench.race("campaign", bench.eval(work), {ON_ALL_CORES: (bench.trec(work), 2)} | peers)


def own(bench: Bench, work: Workload) -> Iterator[Row]:
    yield from bench.race(work.qrels.parent.name, bench.eval(work), {ON_ALL_CORES: (bench.trec(work), 2)})


def deep(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["deep"]
    peers = {name: (bench.loop(name, work), None) for name in ("pytrec_eval", "ir-measures")}
    yield from bench.race("deep", bench.eval(work), {"trec_eval": (bench.trec(work), 4)} | peers)


def wide(bench: Bench) -> Iterator[Row]:
    """trec_eval is left out: it takes minutes here."""
    work = bench.workloads["wide"]
    peers = {name: (bench.loop(name, work), target) for name, target in (("pytrec_eval", 3), ("ir-measures", None))}
    yield from bench.race("wide", bench.eval(work), peers)


def single(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["single"]
    theirs = bench.program("ir_measures", work.qrels, work.runs[0], " ".join(NAMES))
    peers = {"ir_measures": (theirs, 1), "trec_eval": (bench.trec(work), None)}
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
    for case, name in (
        ("45-byte ids", "long-ids"),
        ("ids of uneven length", "uneven-ids"),
        ("shuffled lines", "shuffled"),
        ("constant scores", "constant"),
        ("deep, padded", "deep.padded"),
        ("deep, CRLF", "deep.crlf"),
    ):
        work = bench.workloads[name]
        yield from bench.race(case, bench.eval(work), {"trec_eval": (bench.trec(work), 2)})


def gzip(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["campaign.gz"]
    yield from bench.race("campaign, gzip", bench.eval(work), {f"zcat and {ON_ALL_CORES}": (bench.trec(work), 2)})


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


def workbook(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["track"]
    for suffix in (".xlsx", ".html"):
        report = bench.program("rankeval", "report", work.qrels, work.folder, "-o", bench.report.with_suffix(suffix))
        timed = bench.time({"report": report, "eval": bench.eval(work)})
        yield Row(f"150 runs of 50 queries, report{suffix}", "rankeval eval", timed["report"], timed["eval"])


def small_runs(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["small"]
    yield from bench.race("10,000 small runs", bench.eval(work), {ON_ALL_CORES: (bench.trec(work), 2)})


def tenfold(bench: Bench) -> Iterator[Row]:
    for name in ("campaign", "deep"):
        timed = bench.time({size: bench.eval(bench.workloads[name + size]) for size in ("", "-x10")})
        yield Row(f"{name}, ten times over", f"rankeval on {name}", timed["-x10"], timed[""], 1 / 11)


CASES = (
    *(campaign, deep, wide, single, start_up, all_trec, groups, awkward, gzip, parquet),
    *(check, other_commands, workbook, small_runs, tenfold),
)
