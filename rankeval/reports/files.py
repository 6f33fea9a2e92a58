"""Files are written whole or not at all, and never over an input."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from rankeval.errors import OutputError, UsageError
from rankeval.io.sources import absolute_path, cause_of, exists, is_url, label_of, without_file_scheme
from rankeval.readers.discovery.overwriting import reads_as_input

STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2, "/dev/fd/1": 1, "/dev/fd/2": 2, "/proc/self/fd/1": 1}
SAME_PROTOCOL = {"s3a": "s3", "gcs": "gs", "az": "abfs"}
# An upload to these appears whole or not at all. They have no cheap renaming.
OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "abfs", "az")


def absolute(path: Any) -> str:
    """A spelling that stays right when the working directory changes, without credentials."""
    path = os.fspath(path)
    if path == "-" or path in STREAMS:
        return path
    path = without_file_scheme(path)
    return label_of(path).rstrip("/") if is_url(path) else absolute_path(path)


def identity(path: Any) -> str:
    """One spelling for a place, whatever links or aliases of a protocol lead there."""
    place = absolute(path).rpartition("::")[2]  # The last of a chain of URLs is the file itself.
    if not is_url(place):
        return os.path.realpath(place)
    protocol, _, rest = place.partition("://")
    return f"{SAME_PROTOCOL.get(protocol, protocol)}://{rest}"


def _is_stream(path: str) -> bool:
    return path in STREAMS or (os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path))


def require_writable(path: Any, inputs: Iterable[str], force: bool) -> None:
    path = os.fspath(path)
    if _is_stream(path):
        return
    target = identity(path)
    shown = label_of(path)
    if any(_is_same(target, source) for source in inputs):
        raise UsageError(f"{shown} is one of the inputs, and will not be overwritten. Choose another name.")
    if not is_url(target) and (os.path.isdir(target) or not os.path.isdir(os.path.dirname(target))):
        raise OutputError(
            f"{shown} cannot be written: {'it is a' if os.path.isdir(target) else 'there is no such'} directory."
        )
    if not force and exists(path) and reads_as_input(path):
        raise UsageError(f"{shown} holds a run or qrels. Choose another name, or replace it with --force.")
    if not force and _is_latex_document(target):
        raise UsageError(f"{shown} is a whole LaTeX document. Choose another name, or replace it with --force.")


def _is_latex_document(path: str) -> bool:
    """A table is meant to be input into the paper, which often has much the same name."""
    with suppress(OSError), open(path, "rb") as file:
        return path.endswith(".tex") and b"\n\\documentclass" in b"\n" + file.read(1 << 16)
    return False


def _is_same(target: str, source: str) -> bool:
    if is_url(target) or is_url(source):
        return identity(source) == target
    try:
        return os.path.samestat(os.stat(target), os.fstat(0) if source == "-" else os.stat(absolute(source)))
    except OSError:
        return False


@contextmanager
def replacing(path: Any, inputs: Iterable[str], force: bool = False) -> Iterator[IO[bytes]]:
    """A file to write to, which takes the place of `path` once it is complete."""
    path = os.fspath(path)
    require_writable(path, inputs, force)
    try:
        if _is_stream(path):
            # Opening /dev/stdout anew would empty the file that the shell appends it to.
            with open(STREAMS.get(path, path), "wb", closefd=path not in STREAMS) as stream:
                yield stream
        else:
            with _uploading(path) if is_url(identity(path)) else _renaming(identity(path)) as file:
                yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{label_of(path)} cannot be written: {cause_of(error)}.") from None


def _draft_name() -> str:
    return f".rankeval-{secrets.token_hex(6)}.tmp"


@contextmanager
def _renaming(target: str) -> Iterator[IO[bytes]]:
    draft = os.path.join(os.path.dirname(target), _draft_name())
    try:
        with open(draft, "xb") as file:
            with suppress(OSError):
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    finally:
        with suppress(OSError):
            os.unlink(draft)


@contextmanager
def _uploading(url: str) -> Iterator[IO[bytes]]:
    import fsspec

    with tempfile.TemporaryDirectory() as directory:
        draft = os.path.join(directory, _draft_name())
        with open(draft, "wb") as file:
            yield file
        try:
            filesystem, target = fsspec.url_to_fs(url)
            if url.partition("://")[0] in OBJECT_STORES:
                filesystem.put_file(draft, target)
            else:
                remote_draft = f"{target.rpartition('/')[0]}/{_draft_name()}"
                filesystem.put_file(draft, remote_draft)
                filesystem.mv(remote_draft, target)
        except Exception as error:  # Each storage library has its own kinds.
            raise OSError(cause_of(error)) from None
