"""Files are written whole or not at all, and never over an input."""

import io
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import pandas as pd

from rankeval.errors import OutputError, UsageError
from rankeval.options import format_for
from rankeval.provenance import Provenance
from rankeval.readers.sources import absolute_path, is_url, label_of
from rankeval.readers.streams import cause_of
from rankeval.reports.formats import WRITERS

# An upload to these appears whole or not at all. They have no cheap renaming.
OBJECT_STORES = ("s3", "s3a", "gs", "gcs", "abfs", "az")


def described(table: pd.DataFrame, provenance: Provenance, inputs: Iterable[str]) -> pd.DataFrame:
    """The table, carrying what `write` needs to know."""
    table.attrs = {"provenance": provenance, "inputs": list(map(_absolute, inputs))}
    return table


def write(table: pd.DataFrame, path: Any, format: str | None = None) -> None:
    """Write a table from `compare`, `validate` or `explain`, in the format of the path's extension."""
    chosen = format_for(os.fspath(path), format)
    with replacing(path, table.attrs.get("inputs", ())) as file:
        WRITERS[chosen](bare(table), table.attrs.get("provenance", {}), file)


def rendered(table: pd.DataFrame, format: str) -> bytes:
    file = io.BytesIO()
    WRITERS[format](bare(table), table.attrs.get("provenance", {}), file)
    return file.getvalue()


def bare(table: pd.DataFrame) -> pd.DataFrame:
    """Without `attrs`, which pandas would copy in every operation."""
    return pd.DataFrame(table, copy=False)


def _absolute(path: Any) -> str:
    path = os.fspath(path).removeprefix("file://")
    return label_of(path).rstrip("/") if is_url(path) else absolute_path(path)


def identity(path: Any) -> str:
    """One spelling for a place, without credentials."""
    return place if is_url(place := _absolute(path)) else os.path.realpath(place)


def _is_device(path: Any) -> bool:
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def require_writable(path: Any, inputs: Iterable[str]) -> None:
    if _is_device(path):
        return
    target, shown = identity(path), label_of(os.fspath(path))
    exists = os.path.exists(target)
    for source in map(_absolute, inputs):
        if source == target or (exists and _is_same(target, source)):
            raise UsageError(f"{shown} is one of the inputs, and will not be overwritten. Choose another name.")
    if not is_url(target) and (os.path.isdir(target) or not os.path.isdir(os.path.dirname(target))):
        raise OutputError(f"{shown} cannot be written: {'it is a' if exists else 'there is no such'} directory.")


def _is_same(one: str, other: str) -> bool:
    return os.path.exists(other) and os.path.samefile(one, other)


@contextmanager
def replacing(path: Any, inputs: Iterable[str]) -> Iterator[IO[bytes]]:
    """A file to write to, which takes the place of `path` once it is complete."""
    path = os.fspath(path)
    require_writable(path, inputs)
    try:
        if _is_device(path):
            with open(path, "wb") as device:
                yield device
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

    with tempfile.NamedTemporaryFile() as draft:
        yield draft
        draft.flush()
        try:
            filesystem, target = fsspec.url_to_fs(url)
            if url.partition("://")[0] in OBJECT_STORES:
                filesystem.put_file(draft.name, target)
            else:
                remote_draft = f"{target.rpartition('/')[0]}/{_draft_name()}"
                filesystem.put_file(draft.name, remote_draft)
                filesystem.mv(remote_draft, target)
        except Exception as error:  # Each storage library has its own kinds.
            raise OSError(cause_of(error)) from None
