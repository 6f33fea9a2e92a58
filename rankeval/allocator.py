"""glibc's allocator."""

import ctypes
import sys


def keep_freed_memory() -> None:
    """Otherwise each block gets its temporary arrays from the kernel anew, which can double the time.

    These are the limits that glibc itself arrives at once a large array has been freed. They hold for the whole
    process, so only a process of our own may call this.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold = -1, -3
        mallopt(trim_threshold, 64 << 20)
        mallopt(mmap_threshold, 32 << 20)
