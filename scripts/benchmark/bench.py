"""What the cases share: commands for each tool, the check that their numbers agree, and a row of results."""

import shlex
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
from timing import Contender, Timing, side_by_side
from workloads import Workload, Workloads

from rankeval.parallel.threads import available_cores

TREC_NAMES = ("map", "ndcg_cut.10", "P.10", "recall.1000", "recip_rank")
NAMES = ("AP", "nDCG@10", "P@10", "R@1000", "RR")
# trec_eval prints four decimals. The peers compare scores as float32, which moves a mean a little.
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Row:
    """`target` is the least that the peer's time over ours should be."""

    case: str
    peer: str
    ours: Timing
    theirs: Timing
    target: float | None = None
    is_cost: ClassVar[bool] = False

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.ours.seconds

    @property
    def is_met(self) -> bool:
        return self.target is None or self.ratio >= self.target


class Cost(Row):
    """More work beside less. `target` is the most that our time over the other's should be."""

    is_cost = True

    @property
    def ratio(self) -> float:
        return self.ours.seconds / self.theirs.seconds

    @property
    def is_met(self) -> bool:
        return self.target is None or self.ratio <= self.target


def quote(*words: object) -> str:
    return shlex.join(map(str, words))


def flags(names: Sequence[str]) -> list[str]:
    return [word for name in names for word in ("-m", name)]


def require_close(ours: object, theirs: object, what: str, tolerance: float = TOLERANCE) -> None:
    if np.shape(ours) != np.shape(theirs) or not np.allclose(ours, theirs, rtol=0, atol=tolerance):
        raise SystemExit(f"The numbers differ for {what}: {ours} against {theirs}")


@dataclass(frozen=True)
class Bench:
    """`released` is a checkout of an earlier rankeval."""

    workloads: Workloads
    trec_eval: str
    repeats: int
    released: Path | None = None

    @property
    def report(self) -> Path:
        return self.workloads.directory / "scores.parquet"

    def time(self, contenders: dict[str, Contender]) -> dict[str, Timing]:
        return side_by_side(contenders, self.repeats)

    def program(self, name: str, *arguments: object) -> str:
        return quote(Path(sys.executable).with_name(name), *arguments)

    def eval(self, work: Workload, *more: str, names: Sequence[str] = NAMES) -> str:
        return self.program("rankeval", "eval", work.qrels, work.folder, "-q", "-o", self.report, *flags(names), *more)

    def trec(self, work: Workload, names: Sequence[str] = TREC_NAMES, *more: str) -> str:
        """On every core. It prints only the means, which is less than rankeval has to write."""
        command, runs = quote(self.trec_eval, *flags(names), *more, work.qrels), work.runs
        if runs[0].suffix == ".gz":
            # trec_eval 9 cannot read a pipe.
            plain = f"{quote(self.workloads.directory)}/plain$$"
            command = quote("sh", "-c", f'zcat "$0" > {plain} && {command} {plain} && rm {plain}')
        if len(runs) == 1:
            return f"{command} {quote(runs[0])}"
        return f"find {quote(work.folder)} -type f | xargs -P{available_cores()} -n1 {command}"

    def loop(self, peer: str, work: Workload, names: Sequence[str] | None = None) -> str:
        names = names or (TREC_NAMES if peer == "pytrec_eval" else NAMES)
        return quote(
            sys.executable, Path(__file__).with_name("peers.py"), peer, " ".join(names), work.qrels, *work.runs
        )

    def race(self, case: str, ours: str, peers: dict[str, tuple[str, float | None]]) -> Iterator[Row]:
        """`ours` writes the report. Each peer prints means, which must be the report's."""
        timings = self.time({name: command for name, (command, _) in peers.items()} | {"rankeval": ours})
        means = pd.read_parquet(self.report).drop(columns="query_id").groupby("run").mean()
        for peer, (_, target) in peers.items():
            printed = _printed_means(timings[peer].output)
            shared = [name for name in printed if name in means and not name.startswith(("num_", "gm_", "prefs_num_"))]
            if not shared:
                raise SystemExit(f"{peer} printed none of the measures in {case}.")
            for name in shared:
                # Under xargs the runs end in any order.
                require_close(np.sort(means[name]), np.sort(printed[name]), f"{name} of {peer} in {case}")
            yield Row(case, peer, timings["rankeval"], timings[peer], target)


def _printed_means(output: str) -> dict[str, list[float]]:
    ours = {trec.replace(".", "_"): name for trec, name in zip(TREC_NAMES, NAMES)}
    means = defaultdict(list)
    for name, *_, value in map(str.split, output.splitlines()):
        for spelling in {name, ours.get(name, name)} - {"runid"}:
            means[spelling].append(float(value))
    return means


Case = Callable[[Bench], Iterator[Row]]
