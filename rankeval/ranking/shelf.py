"""Keeps the little that is left of each block of a long run, in one piece of memory.

Thousands of small arrays would lie scattered between the blocks' large temporary ones. The room between them could not
be reused, and memory would grow with the file.
"""

import pickle
import threading
from collections.abc import Callable

FEW_ENOUGH = 32


class Shelf:
    def __init__(self) -> None:
        self._count = 0
        self._packed = bytearray()
        self._lock = threading.Lock()

    def put[Kept](self, kept: Kept) -> Callable[[], Kept]:
        """A function that gives it back. Any thread may call this."""
        with self._lock:
            self._count += 1
            if self._count <= FEW_ENOUGH:
                return lambda: kept
            start = len(self._packed)
            self._packed += pickle.dumps(kept, pickle.HIGHEST_PROTOCOL)
            place = slice(start, len(self._packed))
        return lambda: pickle.loads(self._packed[place])
