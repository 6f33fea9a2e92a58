"""Where an input's bytes come from: a file, a URL, a pipe or a member of an archive."""

import io
import os
import re
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import IO, TYPE_CHECKING, Any

from rankeval.errors import without_credentials
from rankeval.io.compression import compression_of, decompressed
from rankeval.io.spool import Spool
from rankeval.io.urls import cause_of as cause_of
from rankeval.io.urls import is_url as is_url
from rankeval.io.urls import open_url

if TYPE_CHECKING:
    from rankeval.readers.reading import LazyFrame, Reading

STANDARD_INPUT = "standard input"
START_SIZE = 8192


@dataclass(frozen=True)
class Source:
    """One qrels or run, not yet read.

    `location` is set when another process could open it too, and `data` when it is already in memory.
    One that was `discovered` in a directory or an archive may turn out to be something else.
    One that `is_named` has its name from the user, and not from its path.

    Two kinds are not one file: a directory of Parquet `parts`, and one of a table's runs, whose `rows` have been
    set aside. For these, `open` gives a few bytes that change whenever the content does, to be digested.
    """

    name: str
    label: str
    open: Callable[[], IO[bytes]] | None = None
    location: str | None = None
    data: Any = None
    discovered: bool = False
    archive: str | None = None
    is_named: bool = False
    parts: tuple[Source, ...] = ()
    rows: Callable[[Reading], Iterator[LazyFrame]] | None = None

    @property
    def paths(self) -> list[str]:
        """The files that it is read from, which no report may replace. "-" is standard input."""
        if self.label == STANDARD_INPUT:
            return ["-"]
        own = [path for path in (self.location, self.archive) if path]
        return [*own, *(path for part in self.parts for path in part.paths)]


@dataclass(frozen=True)
class File:
    """A source, with its first bytes."""

    source: Source
    start: bytes


def is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def paths_among(*given: Any) -> list[str]:
    return [os.fspath(each) for each in given if is_path(each)]


def without_file_scheme(path: str) -> str:
    """A file:// URL as this system's path. Anything else is unchanged."""
    if not path.startswith("file://"):
        return path
    from urllib.request import url2pathname

    return url2pathname(re.sub(r"^file://(localhost(?=/))?", "", path))


def label_of(path: str) -> str:
    """A path as it is shown: without credentials, and as valid text whatever its bytes."""
    shown = without_credentials(re.sub(r"(?i)(https?://[^?#]*)[?#].*", r"\1", path)) if is_url(path) else path
    return os.fsencode(shown).decode("utf-8", "backslashreplace")


def absolute_path(path: str) -> str:
    return os.path.join(os.getcwd(), os.path.expanduser(path))


def source_of(given: Any, name: str, discovered: bool = False) -> Source:
    if not is_path(given):
        return Source(name, name, data=given)
    path = without_file_scheme(os.fspath(given))
    if path == "-":
        return Source(name, STANDARD_INPUT, Spool(_standard_input).open)
    if is_url(path):
        return Source(name, label_of(path), partial(open_url, path), path, discovered=discovered)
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
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return True


def start_of(source: Source) -> bytes:
    """Its first bytes, decompressed, or none if that fails. Reading it will then name the fault."""
    opener = source.open
    if source.location and is_url(source.location):  # A store's library would fetch many megabytes ahead.
        opener = partial(open_url, source.location, block_size=1 << 16)
    if opener is None or source.parts:
        return b""
    try:
        with opener() as file:
            return decompressed(file, compression_of(file)).read(START_SIZE)
    except Exception:  # Each library has its own kinds.
        return b""


def _standard_input() -> Any:
    """It stays open when its reader is closed."""
    return nullcontext(sys.stdin.buffer if sys.stdin else io.BytesIO())


def _open_file(path: str) -> IO[bytes]:
    return open(path, "rb")


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not stat.S_ISREG(os.stat(path).st_mode) and not os.path.isdir(path)
