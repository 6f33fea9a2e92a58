"""Where an input's bytes come from: a file, a URL, a pipe or a member of an archive."""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from typing import IO, TYPE_CHECKING, Any

from rankeval.errors import UsageError, without_credentials
from rankeval.io.compression import compression_of, decompressed
from rankeval.io.spool import Spool
from rankeval.io.urls import Download, is_on_the_web, is_url, open_url, unchained
from rankeval.io.urls import cause_of as cause_of

if TYPE_CHECKING:
    from rankeval.readers.reading import LazyFrame, Reading

STANDARD_INPUT = "standard input"
START_SIZE = 8192
STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2, "/dev/fd/1": 1, "/dev/fd/2": 2, "/proc/self/fd/1": 1}
SAME_PROTOCOL = {"s3a": "s3", "gcs": "gs", "az": "abfs"}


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

    try:
        return url2pathname(path, require_scheme=True)
    except OSError:
        raise UsageError(f"{label_of(path)} names another host. A local file's URL starts with file:///.") from None


def label_of(path: str) -> str:
    """A path as it is shown: without credentials, and as valid text whatever its bytes."""
    shown = without_credentials(re.sub(r"(?i)(https?://[^?#]*)[?#].*", r"\1", path)) if is_url(path) else path
    return os.fsencode(shown).decode("utf-8", "backslashreplace")


def absolute_path(path: str) -> str:
    return os.path.join(os.getcwd(), os.path.expanduser(path))


def absolute(path: Any) -> str:
    """A spelling that stays right when the working directory changes, without credentials."""
    path = os.fspath(path)
    if path == "-" or path in STREAMS:
        return path
    path = without_file_scheme(path)
    return label_of(path).rstrip("/") if is_url(path) else absolute_path(path)


def identity(path: Any) -> str:
    """One spelling for a place, whatever links or aliases of a protocol lead there."""
    place = unchained(absolute(path))[-1]  # The last of a chain of URLs is the file itself.
    if not is_url(place):
        return os.path.realpath(place)
    protocol, _, rest = place.partition("://")
    return f"{SAME_PROTOCOL.get(protocol, protocol)}://{rest}"


def is_pipe(path: str) -> bool:
    """Or a device, or one of this process's streams: nothing that can be read twice, or be replaced."""
    return path in STREAMS or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def source_of(given: Any, name: str, discovered: bool = False) -> Source:
    if not is_path(given):
        return Source(name, name, data=given)
    path = without_file_scheme(os.fspath(given))
    if path == "-":
        return Source(name, STANDARD_INPUT, Spool(_standard_input).open)
    if is_url(path):
        fetch = Download(path).whole if is_on_the_web(path) else partial(open_url, path)
        return Source(name, label_of(path), fetch, path, discovered=discovered)
    location = absolute_path(path)
    opener = partial(_open_file, location)
    if not discovered and is_pipe(location):
        return Source(name, label_of(path), Spool(opener).open)
    return Source(name, label_of(path), opener, location, discovered=discovered)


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
    if source.location and is_url(source.location) and not is_on_the_web(source.location):
        opener = partial(open_url, source.location, block_size=1 << 16)  # It would fetch many megabytes ahead.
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
