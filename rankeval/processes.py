"""Scores many small runs in forked processes.

A small run spends most of its time in Python, where threads can only take turns.
"""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator

from rankeval.errors import RankevalError
from rankeval.readers.sources import Source
from rankeval.scoring import RunScores, Work
from rankeval.threads import Threads

MANY_RUNS, SMALL_RUN_BYTES, RUNS_AT_ONCE = 128, 1 << 20, 8

_inherited: tuple[Work, list[Source]]


def suits_processes(sources: list[Source], workers: int) -> bool:
    """Forking is safe only on Linux, and only if no other thread could be holding a lock."""
    if workers == 1 or len(sources) < MANY_RUNS or sys.platform != "linux" or threading.active_count() > 1:
        return False
    from multiprocessing import current_process

    try:
        total = sum(os.path.getsize(source.location or "") for source in sources)
    except OSError:  # Not all of them are local files.
        return False
    return total < SMALL_RUN_BYTES * len(sources) and not current_process().daemon


def map_in_processes(work: Work, sources: list[Source], workers: int) -> Iterator[RunScores]:
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(workers, get_context("fork"), _start, (work, sources))
    try:
        # Python warns of the idle threads of numpy and Arrow, which both are prepared for a fork.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            outcomes = pool.map(_score, range(len(sources)), chunksize=RUNS_AT_ONCE)
        yield from outcomes
    except BrokenProcessPool:
        raise RankevalError("A worker was killed, perhaps for lack of memory. Try fewer, with -j.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(work: Work, sources: list[Source]) -> None:
    global _inherited
    _inherited = work, sources
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _score(number: int) -> RunScores:
    work, sources = _inherited
    with Threads(1) as threads:
        return work(sources[number], threads)
