"""Opens URLs. Whatever a library raises becomes an `OSError` whose text holds no credentials."""

import errno
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO, Any

from rankeval.errors import without_credentials
from rankeval.io.compression import decompressed
from rankeval.io.spool import Spool

SECONDS_TO_WAIT = 60
RETRIES = 3
BUSY = (429, 502, 503, 504)
OBJECT_STORES = ("s3://", "s3a://", "gs://", "gcs://", "abfs://", "az://")


def is_url(path: str) -> bool:
    return "://" in path


def is_on_the_web(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def cause_of(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or directory"
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return re.sub(r"\?\S+", "", without_credentials(text)).rstrip(".")


def unchained(url: str) -> list[str]:
    """The links of a chain such as zip://a.txt::s3://bucket/runs.zip. In a path or a store's key, :: is only text."""
    first, chain, rest = url.partition("::")
    if not chain or not is_url(url) or url.startswith(OBJECT_STORES) or is_on_the_web(url):
        return [url]
    return [first, *unchained(rest)]


def filesystem_of(url: str) -> tuple[Any, str]:
    """And the path in it."""
    import fsspec

    if len(unchained(url)) > 1:
        return fsspec.url_to_fs(url)
    filesystem, _ = fsspec.url_to_fs(url.partition("::")[0])
    return filesystem, filesystem._strip_protocol(url)


def open_url(url: str, **how: Any) -> IO[bytes]:
    with _as_os_error():
        filesystem, path = filesystem_of(url)
        filesystem.invalidate_cache(path)
        return io.BufferedReader(_Guarded(filesystem.open(path, "rb", **how), filesystem))


def list_url(url: str) -> dict[str, str] | None:
    """The URL of each file below a directory, by its path from there. None if it is a file."""
    if is_on_the_web(url):
        return None
    with _as_os_error():
        filesystem, top = filesystem_of(url)
        filesystem.invalidate_cache()
        if filesystem.info(top)["type"] != "directory":
            return None
        paths = [path.removeprefix(top).lstrip("/") for path in sorted(filesystem.find(top)) if not path.endswith("/")]
    inner, *outer = unchained(url)
    directory = inner if inner.endswith("/") else f"{inner}/"
    return {path: "::".join([directory + path, *outer]) for path in paths}


class Download(Spool):
    """A web server's file, which is requested once however often it is read."""

    def __init__(self, url: str) -> None:
        super().__init__(partial(_response_to, url))
        self._url = url

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Download, (self._url,)  # A cluster's worker cannot see the copy.

    def whole(self) -> IO[bytes]:
        """No server would keep the connection open while other runs are scored."""
        self.size()
        return self.open()


def _response_to(url: str) -> IO[bytes]:
    """One plain request suits every server, and few can serve a range of bytes."""
    import requests
    from requests.adapters import HTTPAdapter, Retry

    waiting: dict[str, Any] = {"backoff_factor": 0.5, "retry_after_max": SECONDS_TO_WAIT}
    retry = Retry(RETRIES, connect=0, read=False, status_forcelist=BUSY, raise_on_status=False, **waiting)
    session = requests.Session()
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(max_retries=retry))
    with _as_os_error(), session:
        response = session.get(url, stream=True, timeout=SECONDS_TO_WAIT, headers={"Accept-Encoding": "identity"})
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
