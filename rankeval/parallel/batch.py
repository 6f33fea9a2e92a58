"""Maps one piece of work over many items, on threads, processes or a cluster."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from rankeval.errors import RankevalError
from rankeval.parallel.threads import Threads
from rankeval.progress import stage

MANY_RUNS = 32
TURNS = 4
BYTES_AT_ONCE = 2 << 20

_inherited: tuple[Callable[[Any, Threads], Any], list[Any], Threads]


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
            elif at_once := _items_at_once(locations, threads.size):
                outcomes = _map_in_processes(work, items, threads.size, at_once)
            else:
                outcomes = threads.each(lambda item: work(item, threads), items)
            for outcome in outcomes:
                done += 1
                show(1)
                yield outcome


def _is_only_thread() -> bool:
    """`threading` does not know the threads that other modules have started."""
    return len(sys._current_frames()) == 1


def _items_at_once(locations: Sequence[str | None], workers: int) -> int:
    """How many runs to hand a process at a time, or 0 if threads should do the work.

    Between array operations, threads take turns at Python. That costs ordinary runs a fifth more time, and small
    ones twice the time. But forking is safe only on Linux, and only if no other thread could be holding a lock.
    """
    if workers == 1 or len(locations) < MANY_RUNS or sys.platform != "linux" or not _is_only_thread():
        return 0
    from multiprocessing import current_process

    try:
        sizes = [os.path.getsize(location or "") for location in locations]
    except OSError:  # Not all of them are local files.
        return 0
    # Only threads can share one run, so none may be a large part of a worker's load.
    turn, largest = sum(sizes) // (TURNS * workers), max(*sizes, 1)
    return 0 if largest > turn or current_process().daemon else max(1, min(turn, BYTES_AT_ONCE) // largest)


def _map_in_processes[Item, Outcome](
    work: Callable[[Item, Threads], Outcome], items: list[Item], workers: int, at_once: int
) -> Iterator[Outcome]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (work, items))
    try:
        # Python warns of the idle threads of numpy and Arrow, which both are prepared for a fork.
        # The filters are back in place before the caller goes on, and it has no other thread that could see them.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            outcomes = pool.map(_work_on, range(len(items)), chunksize=at_once)
        yield from outcomes
    except BrokenProcessPool:
        raise RankevalError("A worker was killed, perhaps for lack of memory. Try fewer, with -j.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start[Item, Outcome](work: Callable[[Item, Threads], Outcome], items: list[Item]) -> None:
    global _inherited
    threads = Threads(1)
    _inherited = work, items, threads
    signal.signal(signal.SIGINT, lambda *_: threads.close())  # Ctrl-C ends the work at its next block.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _work_on(number: int) -> Any:
    work, items, threads = _inherited
    return work(items[number], threads)
