"""Times rankeval beside its peers, confirms that their numbers agree, and prints a Markdown table."""

import compileall
import shutil
import tempfile
from importlib import import_module
from itertools import chain
from pathlib import Path

import cases_commands
import click
from bench import Bench, Row
from timing import Timing
from workloads import Workload, Workloads

import rankeval

MODULES = [import_module(path.stem) for path in sorted(Path(__file__).parent.glob("cases_*.py"))]
CASES = {case.__name__: case for module in MODULES for case in module.CASES}
HEADING = "| Case | Peer | rankeval | Peer's | Ratio | Target | Met |\n|:--|:--|--:|--:|--:|--:|:--|"


def cost(timing: Timing) -> str:
    time = f"{timing.seconds:.2f} s" if timing.seconds >= 0.2 else f"{timing.seconds * 1000:.1f} ms"
    return time + (f", {timing.megabytes:,.0f} MB" if timing.megabytes else "")


def line(row: Row) -> str:
    ratio = row.theirs.seconds / row.ours.seconds
    target, met = ("", "") if row.target is None else (f"{row.target:.3g}x", "yes" if ratio >= row.target else "**no**")
    return f"| {row.case} | {row.peer} | {cost(row.ours)} | {cost(row.theirs)} | {ratio:.2f}x | {target} | {met} |"


@click.command(help=f"{__doc__}\n\nThe cases are: {', '.join(CASES)}. All of them need 13 GB of disk.")
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)), metavar="[CASE]...")
@click.option("--trec-eval", default="trec_eval", help="The program. conda-forge has it. Default: from PATH.")
@click.option("--directory", type=Path, default=Path(tempfile.gettempdir(), "rankeval-benchmark"), help="For the data.")
@click.option("--repeats", default=3, show_default=True)
@click.option("--seed", default=0, show_default=True, help="Another seed gives other data of the same shapes.")
@click.option("--own", type=Path, metavar="DIRECTORY", help="Also time your own qrels.txt and runs/ in it.")
@click.option("--released", type=Path, metavar="DIRECTORY", help="Also time the rankeval that is checked out in it.")
def main(
    cases: tuple[str, ...],
    trec_eval: str,
    directory: Path,
    repeats: int,
    seed: int,
    own: Path | None,
    released: Path | None,
) -> None:
    if not shutil.which(trec_eval):
        raise click.UsageError("trec_eval was not found. Install it from conda-forge, or name it with --trec-eval.")
    compileall.compile_dir(Path(rankeval.__file__).parent, quiet=1)
    bench = Bench(Workloads(directory, seed), trec_eval, repeats, released)
    click.echo(HEADING)
    extra = cases_commands.own(bench, Workload(own / "qrels.txt", own / "runs")) if own else ()
    for row in chain(extra, *(CASES[name](bench) for name in cases or CASES)):
        click.echo(line(row))


if __name__ == "__main__":
    main()
