"""Opens URLs. Whatever a library raises becomes an `OSError` whose text holds no credentials."""

import errno
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from rankeval.errors import without_credentials
from rankeval.io.compression import decompressed
from rankeval.io.spool import Spool

SECONDS_TO_WAIT = 60


def is_url(path: str) -> bool:
    return "://" in path


def is_on_the_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def cause_of(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or directory"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return re.sub(r"\?\S+", "", without_credentials(text)).rstrip(".")


def open_url(url: str, **how: Any) -> IO[bytes]:
    if is_on_the_web(url):  # One plain request suits every server, and few can serve a range of bytes.
        return Spool(lambda: _download(url)).open()
    import fsspec

    with _as_os_error():
        filesystem, path = fsspec.url_to_fs(url)
        filesystem.invalidate_cache(path)
        return io.BufferedReader(_Guarded(filesystem.open(path, "rb", **how), filesystem))


def list_url(url: str) -> dict[str, str] | None:
    """The URL of each file below a directory, by its path from there. None if it is a file."""
    if is_on_the_web(url):
        return None
    import fsspec

    with _as_os_error():
        filesystem, top = fsspec.url_to_fs(url)
        filesystem.invalidate_cache()
        if filesystem.info(top)["type"] != "directory":
            return None
        paths = [path.removeprefix(top).lstrip("/") for path in sorted(filesystem.find(top)) if not path.endswith("/")]
    inner, chain, outer = url.partition("::")
    directory = inner if inner.endswith("/") else f"{inner}/"
    return {path: f"{directory}{path}{chain}{outer}" for path in paths}


def _download(url: str) -> IO[bytes]:
    import requests

    with _as_os_error():
        response = requests.get(url, stream=True, timeout=SECONDS_TO_WAIT, headers={"Accept-Encoding": "identity"})
    if response.status_code != requests.codes.ok:
        response.close()
        raise OSError(errno.EIO, f"the server answered {response.status_code} {response.reason}")
    body = io.BufferedReader(_Guarded(response.raw, response))
    return decompressed(body, "gzip" if "gzip" in response.headers.get("Content-Encoding", "") else None)


@contextmanager
def _as_os_error() -> Iterator[None]:
    """With an error number, so that it is not taken for damage to the file."""
    try:
        yield
    except FileNotFoundError, MemoryError:
        raise
    except Exception as error:
        first: BaseException = error
        while earlier := first.__cause__ or first.__context__:
            first = earlier
        raise OSError(errno.EIO, cause_of(first if getattr(first, "strerror", None) else error)) from None


class _Guarded(io.RawIOBase):
    """Keeps the file's `owner` alive, since that would close the file when it is collected."""

    def __init__(self, file: Any, owner: object) -> None:
        self._file = file
        self._owner = owner

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._file.seekable()

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        with _as_os_error():
            return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        with _as_os_error():
            data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
