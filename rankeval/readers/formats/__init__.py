"""Recognises a format from its content, and reads any source as blocks or as a plain table.

A format is a module of this package that is a `Format`, with its name in `TableFormat`. All of them are
loaded to recognise a file, so each imports its library where it is used.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib import import_module
from typing import Protocol, cast, get_args

from rankeval.errors import NOT_A_RUN, InputError
from rankeval.io.sources import START_SIZE
from rankeval.options.reading import TableFormat
from rankeval.readers import tables
from rankeval.readers.delimited_text import trec
from rankeval.readers.discovery import strays
from rankeval.readers.impostors import unless_impostor
from rankeval.readers.layouts import LIKE_QRELS, UNKNOWN
from rankeval.readers.nested import memory
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.streams import Content, as_utf8, digest_of, opened

PICTURES_AND_DOCUMENTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF-", b"<!", b"<?xml", b"<svg", b"<html")


class Format(Protocol):
    IS_TEXT: bool  # If so, it gets its content in UTF-8.

    def recognises(self, head: bytes) -> bool: ...

    def blocks(self, content: Content, reading: Reading) -> Iterator[LazyFrame]:
        """The content as a run or qrels."""

    def table(self, content: Content, reading: Reading, is_header: tables.IsHeader) -> tables.Table:
        """The content as a table of anything else."""


@cache
def _formats() -> dict[str, Format]:
    return {name: cast(Format, import_module(f"{__name__}.{name}")) for name in get_args(TableFormat)}


@contextmanager
def read_blocks(reading: Reading) -> Iterator[Iterator[LazyFrame]]:
    """Blocks that each end with a query. Checks on the file as a whole follow when the context ends."""
    reading.reported.clear()
    reading.empty_queries.clear()
    source = reading.source
    if source.rows:
        reading.digest = digest_of(reading) if source.open else reading.digest
        yield source.rows(reading)
    elif source.open is None:
        with _judging_unknown(reading, b""):
            yield unless_impostor(memory.blocks(source.data, reading), reading)
    else:
        with opened(reading) as content, _judging_unknown(reading, content.head):
            yield unless_impostor(_file_blocks(content, reading), reading)
        trec.check_tags_of_file(reading, lambda: _parse_all(reading))


@contextmanager
def _judging_unknown(reading: Reading, head: bytes) -> Iterator[None]:
    """A file in no known format is a stray, unless it may be a run."""
    try:
        yield
    except InputError as error:
        start = head[:START_SIZE]
        is_stray = error.problem.code == UNKNOWN and not strays.may_be_a_run(reading.source.label, start)
        if is_stray or (error.problem.code == LIKE_QRELS and not strays.has_scores(start)):
            raise InputError(replace(error.problem, code=NOT_A_RUN)) from None
        raise


@contextmanager
def open_table(reading: Reading, is_header: tables.IsHeader) -> Iterator[tables.Table]:
    if reading.source.open is None:
        yield tables.of_data(reading.source.data, is_header, reading)
        return
    with opened(reading) as stored:
        found, content = _recognise(stored, reading)
        yield found.table(content, reading, is_header)


def _parse_all(reading: Reading) -> None:
    with opened(reading) as content:
        for parse in _file_blocks(content, reading):
            parse()


def _file_blocks(stored: Content, reading: Reading) -> Iterator[LazyFrame]:
    found, content = _recognise(stored, reading)
    return found.blocks(content, reading)


def _recognise(content: Content, reading: Reading) -> tuple[Format, Content]:
    """The format, and the content as it takes it."""
    if reading.source.parts:
        return _formats()["parquet"], content
    if found := _format_among(content, reading, is_text=False):
        return found, content
    if content.head.startswith(b"version https://git-lfs"):
        raise reading.fatal("lfs-pointer", "this is a Git LFS pointer. Fetch the real file with git lfs pull.")
    if content.head and not content.head.strip(b"\0"):
        raise reading.fatal("binary", "the file holds only NUL bytes: it was never written out.")
    if content.head.startswith(strays.OTHER_ARCHIVES):
        raise reading.fatal(UNKNOWN, "this kind of archive or compression cannot be read. Use zip, tar or gzip.")
    if content.head.startswith(PICTURES_AND_DOCUMENTS + strays.OTHER_TABLES) or b"\0\0\0\0" in content.head[:16]:
        raise reading.fatal(UNKNOWN, f"this is not a {reading.kind} file, but a picture, a page or other binary data.")
    content = as_utf8(content, reading)
    return _format_among(content, reading, is_text=True) or _formats()["csv"], content


def _format_among(content: Content, reading: Reading, is_text: bool) -> Format | None:
    for name, format in _formats().items():
        is_chosen = format.recognises(content.head) if reading.format == "auto" else name == reading.format
        if is_chosen and is_text == format.IS_TEXT:
            return format
    return None


def first_rows(reading: Reading) -> int:
    """Reads no further than the first block that has rows, and counts them."""
    with read_blocks(reading) as blocks:
        reading.tags_matter = True  # Spares a second pass.
        return next(filter(None, (len(parse()) for parse in blocks)), 0)


def will_be_skipped(reading: Reading) -> bool:
    """Whether a file will be skipped, judged by its start alone."""
    try:
        if reading.source.discovered:
            first_rows(reading)
    except InputError as error:
        return error.problem.code == NOT_A_RUN
    return False


def read_text(reading: Reading) -> bytes:
    """A whole file, decompressed and in UTF-8."""
    with opened(reading) as content:
        return b"".join(as_utf8(content, reading).chunks)
