"""glibc's allocator."""

import ctypes
import os
import sys

TRIM_THRESHOLD = -1
MMAP_THRESHOLD = -3
ARENA_MAX = -8


def keep_freed_memory() -> None:
    """Otherwise each block gets its temporary arrays from the kernel anew, which can double the time.

    The settings hold for the whole process, so only a process of our own may call this.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(TRIM_THRESHOLD, 512 << 20)
        mallopt(MMAP_THRESHOLD, 32 << 20)
        mallopt(ARENA_MAX, 1)  # What one thread frees, another can use.
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # And so can Arrow, if it is yet to be imported.
