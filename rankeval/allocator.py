"""Has glibc reuse freed memory. Otherwise each block gets its arrays from the kernel anew, which can double the time.

No setting is changed, so this is safe in a process that is not ours. With other allocators it does nothing.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import numpy as np

RESERVE = 31 << 20  # Just under the most that glibc will take as a hint.
PIECE = 120 << 10  # glibc maps anything from 128 KiB on by itself, outside its heap.


@cache
def keep_freed_memory() -> None:
    """Once a large array has been freed, glibc serves smaller ones from its heap, and keeps twice as much free."""
    np.empty(RESERVE, np.uint8)


@contextmanager
def reusing_memory() -> Iterator[None]:
    """For a process that is set to ignore that hint and give freed memory back at once, as Dask's workers are.

    A heap shrinks only from its end. While one piece there is held, the free room below it serves array after array.
    """
    pieces = [np.empty(PIECE, np.uint8) for _ in range(RESERVE // PIECE)]
    del pieces[:-1]
    yield
