"""Recognises a format from its content, and reads any source as blocks."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice

from rankeval.errors import NOT_A_RUN, InputError
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers import jsons, memory, parquet, text, trec, workbooks
from rankeval.readers.reading import Kind, LazyFrame, Reading
from rankeval.readers.sources import source_of
from rankeval.readers.streams import Content, as_utf8, opened

PICTURES_AND_DOCUMENTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF-", b"<!", b"<?xml", b"<svg", b"<html")


@dataclass(frozen=True)
class Format:
    recognises: Callable[[bytes], object]
    blocks: Callable[[Content, Reading], Iterator[LazyFrame]]


# The first that recognises a file reads it. Text formats get their content in UTF-8.
BINARY_FORMATS = {
    "parquet": Format(lambda head: head.startswith(b"PAR1\x15"), parquet.parquet_blocks),
    "xlsx": Format(lambda head: head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")), workbooks.workbook_blocks),
}
TEXT_FORMATS = {
    "jsonl": Format(lambda head: jsons.STARTS_AS_JSON.match(head) and jsons.is_lines(head), jsons.line_blocks),
    "json": Format(jsons.STARTS_AS_JSON.match, jsons.nested_blocks),
}


@contextmanager
def read_blocks(reading: Reading) -> Iterator[Iterator[LazyFrame]]:
    """Blocks that each end with a query. Checks on the file as a whole follow when the context ends."""
    reading.reported.clear()
    reading.empty_queries.clear()
    if reading.source.open is None:
        yield memory.blocks(reading.source.data, reading)
        return
    with opened(reading) as content:
        yield _file_blocks(content, reading)
    trec.check_tags_of_file(reading, lambda: _parse_all(reading))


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
        raise reading.fatal(NOT_A_RUN, f"this is not a {reading.kind} file, but a picture, page or program.")
    content = as_utf8(content, reading)
    found = _format_among(TEXT_FORMATS, content, reading)
    return found.blocks(content, reading) if found else text.blocks(content, reading)


def _format_among(formats: Mapping[str, Format], content: Content, reading: Reading) -> Format | None:
    if reading.format != "auto":
        return formats.get(reading.format)
    return next((format for format in formats.values() if format.recognises(content.head)), None)


def will_be_skipped(reading: Reading) -> bool:
    """Whether a file will be skipped, judged by its start alone."""
    try:
        with opened(reading) as content:
            _file_blocks(content, reading)
    except InputError as error:
        return reading.source.discovered and error.problem.code == NOT_A_RUN
    return False


def reads_as_input(path: str) -> bool:
    """Whether a file that exists starts as a run or as qrels would. rankeval's own reports do not."""
    kinds: tuple[Kind, ...] = ("run", "qrels")
    for kind in kinds:
        reading = Reading(source_of(path, "output"), kind, with_defaults(ScoringOptions, {}))
        with suppress(InputError), opened(reading) as content:
            if any(len(parse()) for parse in islice(_file_blocks(content, reading), 1)):
                return True
    return False


def read_text(reading: Reading) -> bytes:
    """A whole file, decompressed and in UTF-8."""
    with opened(reading) as content:
        return b"".join(as_utf8(content, reading).chunks)
