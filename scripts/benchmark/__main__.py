"""Times rankeval beside its peers, confirms that their numbers agree, and prints Markdown tables."""

import compileall
import shutil
import tempfile
from importlib import import_module
from importlib.util import find_spec
from itertools import chain
from pathlib import Path

import cases_scoring
import click
from bench import Bench, Row
from timing import Timing
from workloads import Workload, Workloads

import rankeval

MODULES = [import_module(path.stem) for path in sorted(Path(__file__).parent.glob("cases_*.py"))]
CASES = {case.__name__: case for module in MODULES for case in module.CASES}
# The cases of docs/benchmark.md, in its order. None needs ranx or an earlier release.
PAGE = (
    *("campaign", "deep", "wide", "long_ids", "single", "small_runs", "all_trec", "gzip", "nested_json", "suite"),
    *("dataframes", "dicts", "lists_and_arrays", "reused_evaluator", "families"),
    *("check", "reports", "random_tests", "other_commands", "diff", "agree", "pool", "tenfold", "cluster"),
)
SPEEDS = ("Case", "Peer", "rankeval", "Peer's", "Speed-up")
COSTS = ("Case", "Beside", "Its cost", "The other's", "Times as long")


def cost(timing: Timing) -> str:
    milliseconds = timing.seconds * 1000
    time = f"{timing.seconds:.2f} s" if milliseconds >= 100 else f"{milliseconds:.{1 if milliseconds >= 1 else 2}f} ms"
    return time + (f", {timing.megabytes:,.0f} MB" if timing.megabytes else "")


def line(row: Row, with_target: bool) -> str:
    cells = [row.case, row.peer, cost(row.ours), cost(row.theirs), f"{row.ratio:.{1 if row.ratio >= 2 else 2}f}x"]
    if with_target:
        cells += ["", ""] if row.target is None else [f"{row.target:g}x", "yes" if row.is_met else "**no**"]
    return f"| {' | '.join(cells)} |"


def table(rows: list[Row], heading: tuple[str, ...], with_targets: bool) -> str:
    heading += ("Target", "Met") * with_targets
    rule = "|:--|:--|" + "--:|" * (len(heading) - 2)
    return "\n".join([f"| {' | '.join(heading)} |", rule, *(line(row, with_targets) for row in rows), ""])


def _can_run(case: str, released: Path | None) -> bool:
    return bool(released) if case.startswith("released") else not case.startswith("ranx") or bool(find_spec("ranx"))


@click.command(help=f"{__doc__}\n\nThe cases are: {', '.join(CASES)}. All of them need 13 GB of disk.")
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)), metavar="[CASE]...")
@click.option("--page", is_flag=True, help="Print the tables of docs/benchmark.md: its cases, and no targets.")
@click.option("--trec-eval", default="trec_eval", help="The program. conda-forge has it. Default: from PATH.")
@click.option("--directory", type=Path, default=Path(tempfile.gettempdir(), "rankeval-benchmark"), help="For the data.")
@click.option("--repeats", default=3, show_default=True)
@click.option("--seed", default=0, show_default=True, help="Another seed gives other data of the same shapes.")
@click.option("--own", type=Path, metavar="DIRECTORY", help="Also time your own qrels.txt and runs/ in it.")
@click.option("--released", type=Path, metavar="DIRECTORY", help="A checkout of 0.2.0, for the cases released_*.")
def main(
    cases: tuple[str, ...],
    page: bool,
    trec_eval: str,
    directory: Path,
    repeats: int,
    seed: int,
    own: Path | None,
    released: Path | None,
) -> None:
    if not shutil.which(trec_eval):
        raise click.UsageError("trec_eval was not found. Install it from conda-forge, or name it with --trec-eval.")
    names = cases or (PAGE if page else [name for name in CASES if _can_run(name, released)])
    if any(name.startswith("released") for name in names) != bool(released):
        raise click.UsageError("The cases released_* and --released go together.")
    for package in filter(None, [Path(rankeval.__file__).parent, released and released / "rankeval"]):
        compileall.compile_dir(package, quiet=1)
    bench = Bench(Workloads(directory, seed), trec_eval, repeats, released)
    extra = cases_scoring.own(bench, Workload(own / "qrels.txt", own / "runs")) if own else ()
    rows = []
    for row in chain(extra, *(CASES[name](bench) for name in names)):
        click.echo(line(row, True), err=True)
        rows.append(row)
    for heading in (SPEEDS, COSTS):
        if chosen := [row for row in rows if row.is_cost == (heading is COSTS)]:
            click.echo(table(chosen, heading, not page))


if __name__ == "__main__":
    main()
