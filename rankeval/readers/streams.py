"""A source's bytes, digested, decompressed and decoded, in chunks."""

import codecs
import io
import json
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO

from rankeval.digests import head_start, version_of
from rankeval.io.compression import READ_ERRORS, compression_of, decompressed
from rankeval.io.sources import cause_of as cause_of
from rankeval.parallel.threads import after_drawing
from rankeval.readers.delimited_text.lines import LINE_LIMIT, passages
from rankeval.readers.reading import Reading

HEAD_SIZE = 2 * LINE_LIMIT
MAX_UNDIGESTED = 8
WHOLE_LIMIT = 256 << 20


@dataclass
class Content:
    """`head` is the start of `chunks`. `file` is set where the content can be read in any order."""

    head: bytes
    chunks: Iterator[bytes]
    file: IO[bytes] | None = None


class _Digesting(io.RawIOBase):
    """Digesting takes five times as long as reading, so other threads may read on while one of them digests."""

    def __init__(self, file: IO[bytes], reading: Reading) -> None:
        self._file = file
        self._reading = reading
        self._sha256, self._ahead = head_start(file)
        self._undigested: deque[bytes] = deque()
        self._lock = threading.Lock()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if len(self._undigested) >= MAX_UNDIGESTED:
            self._catch_up(wait=True)
        data = self._file.read(size)
        self._reading.stored_size += len(data)
        self._undigested.append(data[self._ahead :])
        self._ahead = max(0, self._ahead - len(data))
        after_drawing(self._catch_up)
        return data

    def digest(self) -> str:
        self._catch_up(wait=True)
        return f"sha256:{self._sha256.hexdigest()}"

    def _catch_up(self, wait: bool = False) -> None:
        if self._lock.acquire(blocking=wait):
            try:
                for _ in range(len(self._undigested)):
                    self._sha256.update(self._undigested.popleft())
            finally:
                self._lock.release()


@contextmanager
def opened(reading: Reading) -> Iterator[Content]:
    """The decompressed content. When it has been read, `reading.digest` is that of the stored bytes."""
    compression = None
    with _open(reading) as file:
        try:
            before = version_of(file)
            compression = compression_of(file)
            raw = _Digesting(file, reading)
            stream = decompressed(raw, compression)
            chunks = iter(lambda: stream.read(max(reading.options["block_size"], HEAD_SIZE)), b"")
            yield _peeked(chunks, None if compression else file)
        except READ_ERRORS as error:
            if compression and not getattr(error, "errno", None):
                message = f"the compressed file is cut off or damaged ({error}). Copy or download it again."
                raise reading.fatal("damaged", message) from None
            raise unreadable(reading, error) from None
        digest = raw.digest()
        if before != version_of(file) or reading.digest not in ("", digest):
            raise reading.fatal("changed", "the file changed while it was read. Try again when it is complete.")
        reading.digest = digest


def digest_of(reading: Reading) -> str:
    with _open(reading) as file:
        raw = _Digesting(file, reading)
        try:
            while raw.read(1 << 20):
                pass
        except READ_ERRORS as error:
            raise unreadable(reading, error) from None
    return raw.digest()


def _open(reading: Reading) -> IO[bytes]:
    assert reading.source.open is not None
    try:
        return reading.source.open()
    except Exception as error:  # Each storage library has its own kinds.
        raise unreadable(reading, error) from None


def unreadable(reading: Reading, error: Exception) -> Exception:
    return reading.fatal("unreadable", f"cannot be read: {cause_of(error)}.")


def _peeked(chunks: Iterator[bytes], file: IO[bytes] | None = None) -> Content:
    first = next(chunks, b"")
    return Content(first[:HEAD_SIZE], chain([first], chunks), file)


def as_utf8(content: Content, reading: Reading) -> Content:
    """The content in UTF-8. A byte order mark declares the encoding; otherwise the option names it."""
    declared = json.detect_encoding(content.head)
    encoding = declared if declared != "utf-8" else reading.options["encoding"]
    if encoding is None:
        return content
    # Bytes that are not text in this encoding are refused later, with their line.
    texts = codecs.iterdecode(content.chunks, encoding, "surrogateescape")
    return _peeked(_encoded(texts, encoding, reading))


def _encoded(texts: Iterator[str], encoding: str, reading: Reading) -> Iterator[bytes]:
    try:
        for text in texts:
            yield text.encode("utf-8", "surrogatepass")
    except UnicodeError:
        raise reading.fatal("encoding", f"this is not {encoding} text. Name its encoding with --encoding.") from None


def whole_lines(chunks: Iterable[bytes], reading: Reading, limit: int = LINE_LIMIT) -> Iterator[tuple[bytes, int]]:
    """Checked chunks that end with a line, each with the number of its first line."""
    for passage in passages(chunks, reading, limit):
        yield passage.text(reading).tobytes(), passage.first_line()


def held_whole(content: Content, reading: Reading) -> IO[bytes]:
    """For a format that cannot be read from start to end. A compressed file is unpacked in memory."""
    unpacked = io.BytesIO()
    for chunk in content.chunks:  # The digest covers the whole file.
        if content.file is None and unpacked.tell() + unpacked.write(chunk) > WHOLE_LIMIT:
            message = "this format is unpacked in memory, up to a limit of 256 MiB. Give the file uncompressed."
            raise reading.fatal("too-large", message)
    file = content.file or unpacked
    file.seek(0)
    return file


def read_text(reading: Reading) -> bytes:
    """A whole file, decompressed and in UTF-8."""
    with opened(reading) as content:
        return b"".join(as_utf8(content, reading).chunks)
