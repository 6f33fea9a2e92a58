"""A report never replaces an input, or other work that it could be mistaken for."""

import os
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from typing import IO, Any

from rankeval.errors import OutputError, UsageError
from rankeval.io.sources import absolute, exists, identity, is_pipe, is_url, label_of
from rankeval.io.writing import written_whole
from rankeval.readers.discovery.listing import reads_as_input


def replacing(path: Any, inputs: Iterable[str], force: bool = False) -> AbstractContextManager[IO[bytes]]:
    require_writable(path, inputs, force)
    return written_whole(os.fspath(path))


def require_writable(path: Any, inputs: Iterable[str], force: bool) -> None:
    path = os.fspath(path)
    if is_pipe(path):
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
