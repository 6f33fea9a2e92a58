"""glibc's allocator."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

TRIM_THRESHOLD = -1
MMAP_THRESHOLD = -3
ARENA_MAX = -8

RESERVE = 40 << 20
PIECE = 120 << 10  # glibc maps anything from 128 KiB on by itself, outside its heap.


def keep_freed_memory() -> None:
    """Otherwise each block gets its temporary arrays from the kernel anew, which can double the time.

    The settings hold for the whole process, so only a process of our own may call this.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(TRIM_THRESHOLD, 512 << 20)
        mallopt(MMAP_THRESHOLD, 32 << 20)
        mallopt(ARENA_MAX, 1)  # What one thread frees, another can use.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # And so can Arrow, if it is yet to be imported.


@contextmanager
def reusing_memory() -> Iterator[None]:
    """For a process that is not ours and gives freed memory back at once, as Dask's workers are set to.

    A heap shrinks only from its end. While one piece there is held, the free room below it serves array after
    array. No setting is changed, and the room is given back afterwards.
    """
    import numpy as np

    pieces = [np.empty(PIECE, np.uint8) for _ in range(RESERVE // PIECE)]
    del pieces[:-1]
    yield
