"""The other commands, beside `eval` on the same runs."""

import re
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from bench import NAMES, Bench, Cost, Row, flags, quote, require_close
from timing import Timing
from workloads import Workload

SAMPLE = Path(__file__).parents[2] / "data" / "sample"
TEAMS = 56
FIRST_MEASURE = "nDCG@10"


def _beside_eval(bench: Bench, work: Workload, commands: dict[str, list[object]]) -> dict[str, Timing]:
    """Each command gets the qrels and the runs. What it writes to `written` is removed before each turn."""
    lines = {
        case: bench.program("rankeval", command, work.qrels, work.folder, *more)
        for case, (command, *more) in ({"eval": ["eval"]} | commands).items()
    }
    return bench.time({case: f"{quote('rm', '-rf', _written(bench, case))}; {line}" for case, line in lines.items()})


def _written(bench: Bench, case: str) -> Path:
    return bench.workloads.directory / "written" / re.sub(r"[^\w.]+", "-", case)


def _printed_means(output: str) -> list[float]:
    """The first measure of each run in a printed table."""
    return sorted(map(float, re.findall(r"\.txt +(\d\.\d{4})", output)))


def check(bench: Bench) -> Iterator[Row]:
    """A check that fails ends the benchmark, by its exit status."""
    timed = _beside_eval(bench, bench.workloads["round"], {"check": ["eval", "--check"]})
    yield Cost("round, `eval --check`", "`eval`", timed["check"], timed["eval"], 5)


def reports(bench: Bench) -> Iterator[Row]:
    work = bench.workloads["round"]
    teams = work.qrels.with_name("teams.csv")
    rows = [(run.name, f"team{number % TEAMS}") for number, run in enumerate(work.runs)]
    pd.DataFrame(rows, columns=["run", "team"]).to_csv(teams, index=False)
    kinds = {
        "-o r.html": (["-o"], 2.5),
        "-o r.xlsx": (["-o"], None),
        "--per-team": (["--teams", teams, "--per-team"], 4),
        "--figures": (["--figures"], 7),
    }
    _written(bench, "any").parent.mkdir(exist_ok=True)
    commands = {case: ["report", *more, _written(bench, case)] for case, (more, _) in kinds.items()}
    timed = _beside_eval(bench, work, commands)
    workbook = pd.read_excel(_written(bench, "-o r.xlsx"), "leaderboard", engine="calamine")
    require_close(sorted(workbook[FIRST_MEASURE]), _printed_means(timed["eval"].output), "the leaderboard")
    require_close(len(list(_written(bench, "--per-team").rglob("*.html"))), TEAMS, "the number of teams' pages")
    for case, (_, target) in kinds.items():
        yield Cost(f"round, `report {case}`", "`eval`", timed[case], timed["eval"], target)

    sample = Workload(SAMPLE / "qrels.txt", SAMPLE / "runs")
    timed = _beside_eval(bench, sample, {"s.html": ["report", "-o", _written(bench, "s.html")]})
    yield Cost("the sample, `report -o r.html`", "`eval`", timed["s.html"], timed["eval"], 3)


def large_report(bench: Bench) -> Iterator[Row]:
    _written(bench, "any").parent.mkdir(exist_ok=True)
    timed = _beside_eval(bench, bench.workloads["crowd"], {"l.html": ["report", "-o", _written(bench, "l.html")]})
    yield Cost("1,000 runs, `report -o r.html`", "`eval`", timed["l.html"], timed["eval"])


def random_tests(bench: Bench) -> Iterator[Row]:
    """All pairs of runs, by one measure."""
    targets = {"bootstrap": 5, "permutation": 3}
    commands = {test: ["compare", "-m", FIRST_MEASURE, "--test", test] for test in targets}
    timed = _beside_eval(bench, bench.workloads["round"], commands)
    for test, target in targets.items():
        yield Cost(f"round, `compare --test {test}`", "`eval`", timed[test], timed["eval"], target)


def other_commands(bench: Bench) -> Iterator[Row]:
    commands = {name: [name, *flags(NAMES)] for name in ("eval", "validate", "compare")}
    timed = _beside_eval(bench, bench.workloads["campaign"], commands)
    for name in ("validate", "compare"):
        yield Cost(f"campaign, `{name}`", "`eval`", timed[name], timed["eval"], 2)


def explain(bench: Bench) -> Iterator[Row]:
    for name in ("campaign", "deep"):
        work = bench.workloads[name]
        files = work.qrels, work.runs[0], work.runs[-1]
        commands = {"eval": flags(NAMES), "explain": ["--worst", "5"]}
        timed = bench.time({key: bench.program("rankeval", key, *files, *more) for key, more in commands.items()})
        yield Cost(f"two runs of {name}, `explain`", "`eval`", timed["explain"], timed["eval"], 2)


def diff(bench: Bench) -> Iterator[Row]:
    """The first run is the reference, so it is also held against itself."""
    for name in ("campaign", "deep"):
        work = bench.workloads[name]
        table = bench.report.with_name("diff.parquet")
        ours = bench.program("rankeval", "diff", work.runs[0], work.folder, "-q", "-o", table)
        timed = bench.time({"diff": ours, "eval": bench.eval(work)})
        overlap = pd.read_parquet(table).groupby("run")["Overlap@10"].mean()
        require_close(overlap[work.runs[0].name], 1, "a run's overlap with itself", 0)
        yield Cost(f"{name}, `diff`", "`eval`", timed["diff"], timed["eval"], 2)


CASES = (check, reports, large_report, random_tests, other_commands, explain, diff)
