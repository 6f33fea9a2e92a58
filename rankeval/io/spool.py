"""Streams that can be read only once, made readable again through a temporary file."""

import io
import os
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

CHUNK_SIZE = 1 << 20


@contextmanager
def in_temporary_file() -> Iterator[None]:
    """A failure here is no fault of the input."""
    try:
        yield
    except OSError as error:
        message = f"there is no room for a temporary copy ({error.strerror}). Set TMPDIR to a place with more"
        raise OSError(error.errno, message) from None


def close_quietly(files: ExitStack | IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries again to write what did not fit.
        files.close()


class Spool:
    """Copies a stream as far as it has been read.

    A run whose queries turn out to be scattered needs a second pass, and memory must stay flat.
    """

    def __init__(self, open_stream: Callable[[], IO[bytes]]) -> None:
        self._open_stream = open_stream
        self._files = ExitStack()
        self._opened: tuple[IO[bytes], IO[bytes]] | None = None
        self._copied = 0
        self._ended = False
        self._failure: Exception | None = None
        self._lock = threading.Lock()
        weakref.finalize(self, close_quietly, self._files)

    def open(self, start: int = 0, size: int | None = None) -> IO[bytes]:
        return io.BufferedReader(_Window(self, start, size))

    def read(self, position: int, size: int) -> bytes:
        with self._lock:
            copy = self._copy_to(position + size)
            copy.seek(position)
            return copy.read(size)

    def size(self) -> int:
        with self._lock:
            self._copy_to(sys.maxsize)
            return self._copied

    def _copy_to(self, end: int) -> IO[bytes]:
        if self._failure:  # A stream that has failed would now seem to have ended.
            raise self._failure
        try:
            stream, copy = self._opened = self._opened or self._open()
            while self._copied < end and not self._ended:
                data = stream.read(CHUNK_SIZE)
                with in_temporary_file():
                    copy.seek(self._copied)
                    self._copied += copy.write(data)
                    copy.flush()
                self._ended = not data
        except Exception as error:
            self._failure = error
            raise
        return copy

    def _open(self) -> tuple[IO[bytes], IO[bytes]]:
        stream = self._files.enter_context(self._open_stream())
        with in_temporary_file():
            return stream, self._files.enter_context(tempfile.SpooledTemporaryFile(CHUNK_SIZE))


class _Window(io.RawIOBase):
    """One reader's view of a part of a spool."""

    def __init__(self, spool: Spool, start: int, size: int | None) -> None:
        self.spool = spool
        self._start = start
        self._size = size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self.spool.size() if self._size is None else self._size
        self._position = offset + (self._position if whence == os.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        size = len(buffer) if self._size is None else max(0, min(len(buffer), self._size - self._position))
        data = self.spool.read(self._start + self._position, size)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
