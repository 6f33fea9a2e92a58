"""One pool of threads, shared between runs and between the blocks of a run."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads:
    """At most `size` threads at work. They start only when there is something to share."""

    def __init__(self, size: int | None = None, on_step: Callable[[], None] = lambda: None) -> None:
        self._on_step = on_step
        self.size = size or available_cores()
        self._pool = ThreadPoolExecutor(self.size, thread_name_prefix="rankeval")
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._closed = True
        self._pool.shutdown(cancel_futures=True)

    def each(self, work: Callable[[Item], Outcome], items: list[Item]) -> Iterator[Outcome]:
        """Outcomes in order, as they become ready. `work` may call `share`."""
        return self._pool.map(work, items) if len(items) > 1 and self.size > 1 else map(work, items)

    def share(self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        """Work through the items on this thread, joined by any thread that falls idle.

        An item is drawn only when a thread is free for it, which keeps memory flat. Of several
        failures the earliest item's is raised, so errors do not depend on timing.
        """
        source, lock = iter(items), threading.Lock()
        outcomes: dict[int, Outcome] = {}
        failures: dict[int, BaseException] = {}
        helpers: list[Future[None]] = []
        drawn = 0

        def drain() -> None:
            nonlocal drawn
            number = 0
            try:
                while not failures:
                    with lock:
                        number, drawn = drawn, drawn + 1
                        if self._closed:
                            raise CancelledError
                        item = next(source)
                        if 0 < number < self.size:
                            helpers.append(self._pool.submit(drain))
                    outcomes[number] = work(item)
                    self._on_step()
            except StopIteration:
                pass
            except BaseException as failure:
                failures[number] = failure

        drain()
        for helper in helpers:
            # A helper that is still queued behind other runs is no longer needed.
            if not helper.cancel():
                helper.result()
        if failures:
            interrupts = [failure for failure in failures.values() if not isinstance(failure, Exception)]
            raise interrupts[0] if interrupts else failures[min(failures)]
        return [outcomes[number] for number in sorted(outcomes)]
