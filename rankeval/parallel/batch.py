"""Maps one piece of work over many items, on threads, processes or a cluster."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from rankeval.parallel.processes import items_at_once, map_in_processes
from rankeval.parallel.threads import Threads
from rankeval.progress import stage


@dataclass(frozen=True)
class Batch:
    """`progress(done, total)` is called after each item, and during one.

    `cluster` is a Dask client or a scheduler's address. `label` names the work for whoever watches it.
    """

    workers: int | None = None
    cluster: Any = None
    progress: Callable[[int, int], None] | None = None
    label: str = "Scoring runs"

    def map[Item, Outcome](
        self,
        work: Callable[[Item, Threads], Outcome],
        items: list[Item],
        locations: Sequence[str | None],
        if_killed: Callable[[Item], Outcome],
    ) -> Generator[Outcome]:
        """The outcomes in order. An item's location is the file that it reads, if another process can open that.

        `if_killed` gives the outcome of an item that kills each worker of the cluster that tries it.
        """
        done = 0

        def show(steps: int = 0) -> None:
            advance(steps)
            if self.progress:
                self.progress(done, len(items))

        with stage(self.label, len(items)) as advance, Threads(self.workers, show) as threads:
            if self.cluster is not None:
                from rankeval.parallel.cluster import map_on_cluster

                outcomes = map_on_cluster(work, items, locations, if_killed, self.cluster, threads)
            elif at_once := items_at_once(locations, threads.size):
                outcomes = map_in_processes(work, items, threads.size, at_once)
            else:
                outcomes = threads.each(lambda item: work(item, threads), items)
            for outcome in outcomes:
                done += 1
                show(1)
                yield outcome
