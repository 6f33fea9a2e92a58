"""One pool of threads, shared between runs and between the blocks of a run."""

import itertools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Self

from rankeval.allocator import keep_freed_memory

_drawing = threading.local()


def after_drawing(task: Callable[[], None]) -> None:
    """Do a task at once; or, on a thread that is drawing an item for `share`, as soon as others can draw again."""
    tasks = getattr(_drawing, "tasks", None)
    if tasks is None:
        task()
    else:
        tasks.append(task)


@contextmanager
def _turn_to_draw(lock: threading.Lock) -> Iterator[None]:
    tasks: list[Callable[[], None]] = []
    _drawing.tasks = tasks
    try:
        with lock:
            yield
    finally:
        _drawing.tasks = None
    for task in tasks:
        task()


def available_cores() -> int:
    return os.process_cpu_count() or 1


class Threads:
    """At most `size` threads at work. They start only when there is something to share."""

    def __init__(self, size: int | None = None, on_step: Callable[[], None] = lambda: None) -> None:
        self.on_step = on_step
        self.size = size or available_cores()
        self.is_closed = False
        keep_freed_memory()

    @cached_property
    def pool(self) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(self.size, thread_name_prefix="rankeval")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self.is_closed = True
        if "pool" in vars(self):
            self.pool.shutdown(cancel_futures=True)

    def each[Item, Outcome](self, work: Callable[[Item], Outcome], items: list[Item]) -> Iterator[Outcome]:
        """Outcomes in order, as they become ready. `work` may call `share`."""
        return self.pool.map(work, items) if len(items) > 1 and self.size > 1 else map(work, items)

    def share[Item, Outcome](self, work: Callable[[Item], Outcome], items: Iterable[Item]) -> list[Outcome]:
        """Work through the items on this thread, joined by any thread that falls idle.

        An item is drawn only when a thread is free for it, which keeps memory flat. Of several
        failures the earliest item's is raised, so errors do not depend on timing.
        """
        return _Sharing(self, work, iter(items)).outcomes()


def _failing(failure: Exception) -> Iterator[Any]:
    yield from ()
    raise failure


class _Sharing[Item, Outcome]:
    def __init__(self, threads: Threads, work: Callable[[Item], Outcome], items: Iterator[Item]) -> None:
        self._threads = threads
        self._work = work
        self._items = items
        self._lock = threading.Lock()
        self._numbers = itertools.count()
        self._outcomes: dict[int, Outcome] = {}
        self._failures: dict[int, BaseException] = {}
        self._helpers: list[Future[None]] = []

    def outcomes(self) -> list[Outcome]:
        self._drain()
        for helper in self._helpers:
            # A helper that is still queued behind other runs is no longer needed.
            if not helper.cancel():
                helper.result()
        # Such a helper keeps this object until its turn comes, so nothing large may stay here.
        outcomes = self._outcomes
        self._outcomes = {}
        self._items = iter(())
        if self._failures:
            raise self._first_failure()
        return [outcomes[number] for number in sorted(outcomes)]

    def _has_more(self) -> bool:
        """Looks one item ahead, so that no thread is started in vain. A failure to draw it waits for its turn."""
        try:
            self._items = itertools.chain(iter([next(self._items)]), self._items)
        except StopIteration:
            return False
        except Exception as failure:
            self._items = _failing(failure)
        return True

    def _first_failure(self) -> BaseException:
        """The failures are forgotten, since their tracebacks lead back here and would keep the items in memory."""
        failures = self._failures
        self._failures = {}
        interrupts = [failure for failure in failures.values() if not isinstance(failure, Exception)]
        return interrupts[0] if interrupts else failures[min(failures)]

    def _drain(self) -> None:
        threads = self._threads
        number = 0
        try:
            while not self._failures:
                with _turn_to_draw(self._lock):
                    number = next(self._numbers)
                    if threads.is_closed:
                        raise CancelledError
                    item = next(self._items)
                    if number + 1 < threads.size and self._has_more():
                        self._helpers.append(threads.pool.submit(self._drain))
                self._outcomes[number] = self._work(item)
                threads.on_step()
        except StopIteration:
            pass
        except BaseException as failure:
            self._failures[number] = failure
