"""The first step: an input's format, by its content and never by its name. Each format gives a `Table`."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module

from rankeval.readers import names
from rankeval.readers.delimited_text.lines import decode
from rankeval.readers.formats import objects, text
from rankeval.readers.names import UNKNOWN
from rankeval.readers.reading import Reading
from rankeval.readers.streams import HEAD_SIZE, Content, as_utf8, held_whole, opened
from rankeval.readers.tables import IsHeader, Table, batch_of, held_table

OTHER_ARCHIVES = (b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\x1f\x9d", b"\x5d\x00\x00", b"LZIP", b"PK\x05\x06")
OTHER_TABLES = (b"ARROW1", b"\xff\xff\xff\xff", b"\x80\x04\x95", b"\x80\x05\x95")
PICTURES_AND_DOCUMENTS = (b"\x89PNG", b"\xff\xd8\xff", b"GIF8", b"%PDF-", b"<!", b"<?xml", b"<svg", b"<html")
WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # Older and locked ones too, so that the message can say what to do.
STARTS_AS_JSON = re.compile(rb"""\s*(\{\s*("|\}\s*$)|\[\s*([{\[]|\]\s*$|("[^"]*"|\d+)\s*(,|\]\s*$)))""")
TOPIC_MARKUP = re.compile(rb"(?is)(\xef\xbb\xbf)?\s*(?=<).*?<top(ic)?[\s>]")
FIRST_ENTRY = re.compile(rb'\s*\{\s*"([^"]*)"\s*:\s*(.)')
FIRST_LINE = re.compile(rb"\s*([^\r\n]*)\s*")

# These are imported when they are needed, since some are slow to load.
MODULES = {"parquet": "parquet", "xlsx": "xlsx", "json": "json", "jsonl": "json_records"}


@contextmanager
def open_table(reading: Reading, is_header: IsHeader) -> Iterator[Table]:
    if reading.source.open is None:
        yield objects.table(reading.source.data, reading, is_header)
        return
    with opened(reading) as content:
        reading.head = content.head
        if reading.kind == "table" and TOPIC_MARKUP.match(content.head):
            yield _topics(as_utf8(content, reading), reading)
            return
        format = _binary_format(content.head, reading)
        if format is None:
            content = as_utf8(content, reading)
            format = _text_format(content.head, reading)
        yield _reader(format)(content, reading, is_header)


def _topics(content: Content, reading: Reading) -> Table:
    from rankeval.readers import topics

    text = decode(held_whole(replace(content, file=None), reading).read(), reading)
    table = topics.topic_table(text, reading)
    columns = [(name, table[name]) for name in table.column_names if name != "line"]
    return held_table(batch_of(columns, table["line"].to_numpy()))


def _reader(format: str) -> Callable[[Content, Reading, IsHeader], Table]:
    if format in MODULES:
        return import_module(f"rankeval.readers.formats.{MODULES[format]}").table
    return objects.cbor_table if format == "cbor" else text.table


def _binary_format(head: bytes, reading: Reading) -> str | None:
    """None for text. Other binary data is refused."""
    is_open = reading.format == "auto"
    if reading.source.parts or (is_open and head.startswith(b"PAR1\x15")):
        return "parquet"
    if reading.format in ("parquet", "xlsx", "cbor"):
        return reading.format
    if is_open and head.startswith(WORKBOOKS):
        return "xlsx"
    if is_open and objects.is_cbor(head):
        return "cbor"
    if head.startswith(b"version https://git-lfs"):
        raise reading.fatal("lfs-pointer", "this is a Git LFS pointer. Fetch the real file with git lfs pull.")
    if head.startswith(b"\0") and not head.strip(b"\0"):
        raise reading.fatal("binary", "the file holds only NUL bytes: it was never written out.")
    if head.startswith(OTHER_ARCHIVES):
        raise reading.fatal(UNKNOWN, "this kind of archive or compression cannot be read. Use zip, tar or gzip.")
    if head.startswith(PICTURES_AND_DOCUMENTS + OTHER_TABLES) or b"\0\0\0\0" in head[:16]:
        raise reading.fatal(UNKNOWN, f"this is not a {reading.kind} file, but a picture, a page or other binary data.")
    return None


def _text_format(head: bytes, reading: Reading) -> str:
    if reading.format != "auto":
        return reading.format
    if not STARTS_AS_JSON.match(head):
        return "csv"
    return "jsonl" if _has_lines(head, reading) else "json"


def _has_lines(head: bytes, reading: Reading) -> bool:
    """Whether the first line is a whole object, and more follows it."""
    first = FIRST_LINE.match(head)
    entry = FIRST_ENTRY.match(head)
    if not first or not entry:
        return False
    if first.end() < len(head):
        try:
            return isinstance(json.loads(first[1]), dict)
        except ValueError, RecursionError:
            return False
    # The first line may go on out of sight. A dict by query starts with neither a single value nor such a name.
    names_a_query = names.has_role([entry[1].decode(errors="replace")], "query_id", reading, names.RECORD_QUERY_NAMES)
    return len(head) == HEAD_SIZE and (names_a_query or entry[2] not in b"[{n")
