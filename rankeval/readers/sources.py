"""Where an input's bytes come from: a file, a URL, a pipe or a member of an archive."""

import io
import os
import stat
import sys
import tempfile
import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from rankeval.errors import without_credentials

STANDARD_INPUT = "standard input"


@dataclass(frozen=True)
class Source:
    """One qrels or run, not yet read.

    `location` is set when another process could open it too, and `data` when it is already in memory.
    One that was `discovered` in a directory or an archive may turn out to be something else.
    """

    name: str
    label: str
    open: Callable[[], IO[bytes]] | None = None
    location: str | None = None
    data: Any = None
    discovered: bool = False
    archive: str | None = None

    @property
    def paths(self) -> list[str]:
        """The files that it is read from, which no report may replace. "-" is standard input."""
        return ["-"] if self.label == STANDARD_INPUT else [path for path in (self.location, self.archive) if path]


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def paths_among(*given: Any) -> list[str]:
    return [os.fspath(each) for each in given if is_path(each)]


def is_url(path: str) -> bool:
    return "://" in path


def label_of(path: str) -> str:
    """A path as it is shown: without credentials, and as valid text whatever its bytes."""
    shown = without_credentials(path) if is_url(path) else path
    return os.fsencode(shown).decode("utf-8", "backslashreplace")


def absolute_path(path: str) -> str:
    return os.path.join(os.getcwd(), os.path.expanduser(path))


def source_of(given: Any, name: str, discovered: bool = False) -> Source:
    if not is_path(given):
        return Source(name, name, data=given)
    path = os.fspath(given)
    if path == "-":
        return Source(name, STANDARD_INPUT, Spool(lambda: sys.stdin.buffer).open)
    if is_url(path):
        return Source(name, label_of(path), partial(_open_url, path), path, discovered=discovered)
    absolute = absolute_path(path)
    opener = partial(_open_file, absolute)
    if not discovered and _is_pipe(absolute):
        return Source(name, label_of(path), Spool(opener).open)
    return Source(name, label_of(path), opener, absolute, discovered=discovered)


def exists(given: Any) -> bool:
    """False only if it is known to be absent. Reading it will name any other fault."""
    opener = source_of(given, "").open
    assert opener is not None
    try:
        opener().close()
    except Exception as error:  # Each storage library has its own kinds.
        return not isinstance(error, FileNotFoundError)
    return True


def cause_of(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or directory"
    return without_credentials(getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")


def _open_file(path: str) -> IO[bytes]:
    return open(path, "rb")


def _open_url(url: str) -> IO[bytes]:
    import fsspec

    filesystem, path = fsspec.url_to_fs(url, skip_instance_cache=url.startswith("http"))
    filesystem.invalidate_cache(path)
    return filesystem.open(path, "rb")


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not stat.S_ISREG(os.stat(path).st_mode) and not os.path.isdir(path)


class Spool:
    """Makes a stream readable again, by copying it to a temporary file as far as it has been read.

    A run whose queries turn out to be scattered needs a second pass, and memory must stay flat.
    """

    def __init__(self, open_stream: Callable[[], IO[bytes]]) -> None:
        self._open_stream = open_stream
        self._stream: IO[bytes] | None = None
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        self._copied = 0
        self._ended = False
        self._lock = threading.Lock()
        weakref.finalize(self, self._copy.close)

    def open(self, start: int = 0, size: int | None = None) -> IO[bytes]:
        return io.BufferedReader(_Window(self, start, size))

    def read(self, position: int, size: int) -> bytes:
        with self._lock:
            self._copy_to(position + size)
            self._copy.seek(position)
            return self._copy.read(size)

    def size(self) -> int:
        with self._lock:
            self._copy_to(sys.maxsize)
            return self._copied

    def _copy_to(self, end: int) -> None:
        self._stream = self._stream or self._open_stream()
        self._copy.seek(self._copied)
        while self._copied < end and not self._ended:
            data = self._stream.read(1 << 20)
            self._copied += self._copy.write(data)
            self._ended = not data


class _Window(io.RawIOBase):
    """One reader's view of a part of a spool."""

    def __init__(self, spool: Spool, start: int, size: int | None) -> None:
        self._spool, self._start, self._size, self._position = spool, start, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END:
            offset += self._spool.size() if self._size is None else self._size
        self._position = offset + (self._position if whence == os.SEEK_CUR else 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        size = len(buffer) if self._size is None else max(0, min(len(buffer), self._size - self._position))
        data = self._spool.read(self._start + self._position, size)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
