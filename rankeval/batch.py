"""Maps one job over many runs."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Any

from rankeval.processes import map_in_processes, runs_at_once
from rankeval.readers.sources import Source
from rankeval.scoring import RunScores, Work
from rankeval.threads import Threads

Progress = Callable[[int, int], None]


@dataclass(frozen=True)
class Batch:
    """Where runs are scored. `progress(done, total)` is called after each run, and while one is read.

    `cluster` is a Dask client or a scheduler's address.
    """

    workers: int | None = None
    cluster: Any = None
    progress: Progress | None = None

    def map(self, work: Work, sources: list[Source]) -> Generator[RunScores, None, None]:
        """The outcomes in the order of the sources."""
        done = 0

        def show() -> None:
            if self.progress:
                self.progress(done, len(sources))

        with Threads(self.workers, show) as threads:
            if self.cluster is not None:
                from rankeval.cluster import map_on_cluster

                outcomes = map_on_cluster(work, sources, self.cluster, threads)
            elif at_once := runs_at_once(sources, threads.size):
                outcomes = map_in_processes(work, sources, threads.size, at_once)
            else:
                outcomes = threads.each(lambda source: work(source, threads), sources)
            for outcome in outcomes:
                done += 1
                show()
                yield outcome
