"""Files are written whole or not at all."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

from rankeval.errors import OutputError
from rankeval.io.sources import STREAMS, identity, is_pipe, label_of
from rankeval.io.urls import OBJECT_STORES, cause_of, filesystem_of, is_url


@contextmanager
def written_whole(path: str) -> Iterator[IO[bytes]]:
    """A file to write to, which takes the place of `path` once it is complete."""
    try:
        if is_pipe(path):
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
    with tempfile.TemporaryDirectory() as directory:
        draft = os.path.join(directory, _draft_name())
        with open(draft, "wb") as file:
            yield file
        try:
            filesystem, target = filesystem_of(url)
            if url.startswith(OBJECT_STORES):  # An upload to these appears whole, and they have no cheap renaming.
                filesystem.put_file(draft, target)
            else:
                remote_draft = f"{target.rpartition('/')[0]}/{_draft_name()}"
                filesystem.put_file(draft, remote_draft)
                filesystem.mv(remote_draft, target)
        except Exception as error:  # Each storage library has its own kinds.
            raise OSError(cause_of(error)) from None
