"""Starts on the inputs' SHA-256 while the libraries load, when the second core has nothing else to do."""

import hashlib
import io
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, Any

CHUNK_SIZE = 4 << 20  # After each chunk the thread must wait for its turn at Python.
MIN_SIZE = 256 << 10
MAX_FILES = 500

type Version = tuple[int, ...]

_head_starts: dict[Version | None, tuple[Any, int]] = {}
_threads: list[threading.Thread] = []
_is_needed = threading.Event()


def version_of(file: IO[bytes]) -> Version | None:
    """It changes when a local file does. Other files have none."""
    if not isinstance(getattr(file, "raw", None), io.FileIO):
        return None
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def digest_ahead(paths: Iterable[str]) -> None:
    """It goes on until the first input is read."""
    _is_needed.clear()
    _threads.append(threading.Thread(target=_digest, args=[paths], daemon=True))
    _threads[-1].start()


def head_start(file: IO[bytes]) -> tuple[Any, int]:
    """A SHA-256 of the file's first bytes, and how many those are."""
    _is_needed.set()
    for thread in _threads:
        thread.join()
    sha256, size = _head_starts.get(version_of(file), (hashlib.sha256(), 0))
    return sha256.copy(), size


def _digest(paths: Iterable[str]) -> None:
    chunk = memoryview(bytearray(CHUNK_SIZE))
    with suppress(OSError):  # The reader will meet the same fault, and name it.
        for path in islice(_files(paths), MAX_FILES):
            if _is_needed.is_set():
                return
            if os.path.isfile(path) and os.path.getsize(path) >= MIN_SIZE:
                with open(path, "rb") as file:
                    version, sha256 = version_of(file), hashlib.sha256()
                    while not _is_needed.is_set() and (size := file.readinto(chunk)):
                        sha256.update(chunk[:size])
                    _head_starts[version] = sha256, file.tell()


def _files(paths: Iterable[str]) -> Iterator[str]:
    for path in paths:
        yield from (os.path.join(path, name) for name in os.listdir(path)) if os.path.isdir(path) else [path]
