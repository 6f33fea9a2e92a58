"""Recognises a format from its content, and reads any source as blocks."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from rankeval.errors import SOMETHING_ELSE, InputError, UsageError, quoted
from rankeval.ids import TEXT
from rankeval.options import Options
from rankeval.readers import binary, jsons, memory, text, trec
from rankeval.readers.reading import LazyFrame, Reading
from rankeval.readers.sources import is_path, source_of
from rankeval.readers.streams import Content, as_utf8, opened, whole_lines

PICTURES_AND_DOCUMENTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF-", b"<!", b"<?xml", b"<svg", b"<html")


@dataclass(frozen=True)
class Format:
    recognises: Callable[[bytes], object]
    blocks: Callable[[Content, Reading], Iterator[LazyFrame]]


# The first that recognises a file reads it. Text formats get their content in UTF-8.
BINARY_FORMATS = {
    "parquet": Format(lambda head: head.startswith(b"PAR1\x15"), binary.parquet_blocks),
    "xlsx": Format(lambda head: head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")), binary.workbook_blocks),
}
TEXT_FORMATS = {
    "jsonl": Format(lambda head: jsons.STARTS_AS_JSON.match(head) and jsons.is_lines(head), jsons.line_blocks),
    "json": Format(jsons.STARTS_AS_JSON.match, jsons.nested_blocks),
}


@contextmanager
def read_blocks(reading: Reading) -> Iterator[Iterator[LazyFrame]]:
    """Blocks that each end with a query. Checks on the file as a whole follow when the context ends."""
    reading.found.clear()
    if reading.source.open is None:
        yield memory.blocks(reading.source.data, reading)
        return
    with opened(reading) as content:
        yield _file_blocks(content, reading)
    trec.settle_tags(reading, lambda: _parse_all(reading))


def _parse_all(reading: Reading) -> None:
    with opened(reading) as content:
        for parse in _file_blocks(content, reading):
            parse()


def _file_blocks(content: Content, reading: Reading) -> Iterator[LazyFrame]:
    if found := _format_among(BINARY_FORMATS, content, reading):
        return found.blocks(content, reading)
    if content.head.startswith(b"version https://git-lfs"):
        raise reading.fatal("lfs-pointer", "this is a Git LFS pointer. Fetch the real file with git lfs pull.")
    if content.head and not content.head.strip(b"\0"):
        raise reading.fatal("binary", "the file holds only NUL bytes: it was never written out.")
    if content.head.startswith(PICTURES_AND_DOCUMENTS) or b"\0\0\0\0" in content.head[:16]:
        raise reading.fatal(SOMETHING_ELSE, f"this is not a {reading.kind} file, but a picture, page or program.")
    content = as_utf8(content, reading)
    found = _format_among(TEXT_FORMATS, content, reading)
    return found.blocks(content, reading) if found else text.blocks(content, reading)


def _format_among(formats: Mapping[str, Format], content: Content, reading: Reading) -> Format | None:
    if reading.format != "auto":
        return formats.get(reading.format)
    return next((format for format in formats.values() if format.recognises(content.head)), None)


def is_something_else(reading: Reading) -> bool:
    """Whether a file will be skipped, judged by its start alone."""
    try:
        with opened(reading) as content:
            _file_blocks(content, reading)
    except InputError as error:
        return reading.source.found and error.problem.code == SOMETHING_ELSE
    return False


def read_text(reading: Reading) -> bytes:
    """A whole file, decompressed and in UTF-8."""
    with opened(reading) as content:
        return b"".join(as_utf8(content, reading).chunks)


def read_lines(path: object, name: str, options: Options) -> list[str]:
    """Every line of a small text file, such as a list of ids."""
    reading = Reading(source_of(path, name), "qrels", options)
    with opened(reading) as content:
        chunks = whole_lines(as_utf8(content, reading).chunks, reading)
        return [line.decode() for chunk, _ in chunks for line in chunk.splitlines()]


def read_ids(given: object, name: str, options: Options) -> pa.Array:
    """Distinct ids: the first field of each line of a file, or the members of a collection."""
    reading = Reading(source_of(given, name), "qrels", options)
    if not is_path(given):
        if not isinstance(given, Iterable):
            raise UsageError(f"{name} must be a file or a collection of ids, not {quoted(given)}.")
        return memory.as_arrow(list(given), "doc_id", reading).unique()
    with opened(reading) as content:
        parts = [trec.first_fields(chunk) for chunk, _ in whole_lines(as_utf8(content, reading).chunks, reading)]
    return pa.chunked_array(parts, TEXT).unique()
