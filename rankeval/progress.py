"""Long work says how far it has come. Whether anyone sees that is up to the caller's `DISPLAY`."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from operator import length_hint

# Adds so many steps to those done. With 0 it shows that a long step is still at work.
type Advance = Callable[[int], None]
type Display = Callable[[str, int], AbstractContextManager[Advance]]

DISPLAY: ContextVar[Display | None] = ContextVar("display", default=None)


def stage(label: str, total: int) -> AbstractContextManager[Advance]:
    """Work of `total` steps. Enter it on the caller's thread; any thread may then advance it."""
    display = DISPLAY.get()
    return display(label, total) if display else nullcontext(lambda steps: None)


def tracked[Item](items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    """The items, as a stage with a step for each."""
    with stage(label, length_hint(items) if total is None else total) as advance:
        for item in items:
            yield item
            advance(1)
