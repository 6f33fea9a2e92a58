"""A source's bytes, digested, decompressed and decoded, in chunks."""

import codecs
import hashlib
import io
import json
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow as pa

from rankeval.errors import without_credentials
from rankeval.readers.fields import line_breaks
from rankeval.readers.reading import Reading

LINE_LIMIT = 64 * 1024
HEAD_SIZE = 2 * LINE_LIMIT
COMPRESSIONS = {b"\x1f\x8b": "gzip", b"BZh91AY&SY": "bz2", b"\xfd7zXZ\x00": "xz", b"\x28\xb5\x2f\xfd": "zstd"}
COMPRESSIONS |= {b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 9)}
READ_ERRORS = (OSError, EOFError, UnicodeDecodeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile, pa.ArrowInvalid)


@dataclass
class Content:
    """`head` is the start of `chunks`. `file` is set where the content can be read in any order."""

    head: bytes
    chunks: Iterator[bytes]
    file: IO[bytes] | None = None

    def seekable(self) -> IO[bytes]:
        if self.file is None:
            return io.BytesIO(b"".join(self.chunks))
        for _ in self.chunks:  # The digest covers the whole file.
            pass
        self.file.seek(0)
        return self.file


class _Digesting(io.RawIOBase):
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self.digest = file, hashlib.sha256()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self._file.read(size)
        self.digest.update(data)
        return data


def compression_of(file: IO[bytes]) -> str | None:
    start = file.read(10)
    file.seek(0)
    return next((name for magic, name in COMPRESSIONS.items() if start.startswith(magic)), None)


def decompressed(file: Any, compression: str | None) -> Any:
    if compression is None:
        return file
    return lzma.open(file) if compression == "xz" else pa.CompressedInputStream(file, compression)


@contextmanager
def opened(reading: Reading) -> Iterator[Content]:
    """The decompressed content. When it has been read, `reading.digest` is that of the stored bytes."""
    compression = None
    with _open(reading) as file:
        try:
            before, compression, raw = _version(file), compression_of(file), _Digesting(file)
            stream = decompressed(raw, compression)
            chunks = iter(lambda: stream.read(max(reading.options["block_size"], HEAD_SIZE)), b"")
            yield _peeked(chunks, None if compression else file)
        except READ_ERRORS as error:
            if compression and not getattr(error, "errno", None):
                message = f"the compressed file is cut off or damaged ({error}). Copy or download it again."
                raise reading.fatal("damaged", message) from None
            raise unreadable(reading, error) from None
        digest = f"sha256:{raw.digest.hexdigest()}"
        if before != _version(file) or reading.digest not in ("", digest):
            raise reading.fatal("changed", "the file changed while it was read. Try again when it is complete.")
        reading.digest = digest


def digest_of(reading: Reading) -> str:
    with _open(reading) as file:
        raw = _Digesting(file)
        try:
            while raw.read(1 << 20):
                pass
        except READ_ERRORS as error:
            raise unreadable(reading, error) from None
    return f"sha256:{raw.digest.hexdigest()}"


def _open(reading: Reading) -> IO[bytes]:
    assert reading.source.open is not None
    try:
        return reading.source.open()
    except Exception as error:  # Each storage library has its own kinds.
        raise unreadable(reading, error) from None


def unreadable(reading: Reading, error: Exception) -> Exception:
    return reading.fatal("unreadable", f"cannot be read: {cause_of(error)}.")


def cause_of(error: BaseException) -> str:
    if isinstance(error, FileNotFoundError):
        return "no such file or directory"
    return without_credentials(getattr(error, "strerror", None) or str(error) or type(error).__name__).rstrip(".")


def _version(file: IO[bytes]) -> tuple[int, int] | None:
    if not isinstance(getattr(file, "raw", None), io.FileIO):
        return None
    status = os.fstat(file.fileno())
    return status.st_size, status.st_mtime_ns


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


def whole_lines(chunks: Iterable[bytes], reading: Reading) -> Iterator[tuple[bytes, int]]:
    """Chunks that end with a line, each with the number of its first line."""
    size, held, line = reading.options["block_size"], b"", 1
    for chunk in chain(chunks, [b""]):
        for start in range(0, len(chunk) or 1, size):
            text = held + chunk[start : start + size]
            if not chunk and text and not text.endswith(b"\n"):
                text += b"\n"
            # A carriage return at the very end may be the first half of CRLF.
            end = text.rfind(b"\n") + 1
            end = max(end, text.rfind(b"\r", end, len(text) - 1) + 1)
            _refuse_long_lines(text, line, reading)
            text, held = text[:end], text[end:]
            if text:
                yield _checked_text(text, line, reading), line
                line += count_lines(text)


def count_lines(text: bytes) -> int:
    return int(np.count_nonzero(line_breaks(text)))


def _refuse_long_lines(text: bytes, line: int, reading: Reading) -> None:
    start = 0
    while start + LINE_LIMIT < len(text):
        stop = start + LINE_LIMIT + 1
        end = text.rfind(b"\n", start, stop)
        end = max(end, text.rfind(b"\r", max(start, end), stop))
        if end < 0:
            message = f"the line is longer than the limit of 64 KiB. Is this really a {reading.kind} file?"
            raise reading.fatal("long-line", message, line + count_lines(text[:start]))
        start = end + 1


def _checked_text(text: bytes, line: int, reading: Reading) -> bytes:
    if b"\0" in text:
        message = "a NUL byte: the file is damaged, or is not text."
        raise reading.fatal("binary", message, line + count_lines(text[: text.index(b"\0")]))
    if text.isascii():
        return text
    decode(text, reading, line)
    # Files that were joined keep their byte order marks, which are no part of an id.
    return text.replace(codecs.BOM_UTF8, b"")


def decode(text: bytes, reading: Reading, line: int = 1) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        message = (
            f"this is not {reading.options['encoding'] or 'UTF-8'} text. Name its encoding, as in --encoding cp1252."
        )
        raise reading.fatal("encoding", message, line + count_lines(text[: error.start])) from None
