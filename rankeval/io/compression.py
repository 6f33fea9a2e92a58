"""Decompression that accounts for every byte of a file."""

import bz2
import errno
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from compression import zstd
from dataclasses import dataclass
from typing import IO, Any

import pyarrow as pa

_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, zstd.ZstdError)  # zipfile passes on each method's own.
READ_ERRORS = (OSError, EOFError, UnicodeDecodeError, pa.ArrowInvalid, *_ZIP_ERRORS)
MAGIC_SIZE = 10
INPUT_SIZE = 1 << 19
MAX_LAYERS = 3


def _gzip() -> Any:
    from isal import igzip_lib

    return igzip_lib.IgzipDecompressor(igzip_lib.DECOMP_GZIP)


def _zstd() -> Any:
    window = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={window: window.bounds()[1]})  # As `zstd --long=31` needs.


def _lz4() -> Any:
    from lz4.frame import LZ4FrameDecompressor

    return LZ4FrameDecompressor()


@dataclass(frozen=True)
class Compression:
    """`decompressor` makes an object like `bz2.BZ2Decompressor`, which reads one stream."""

    magic: bytes
    suffix: str
    decompressor: Callable[[], Any]


COMPRESSIONS = {
    "gzip": Compression(rb"\x1f\x8b", "gz", _gzip),
    "bz2": Compression(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)", "bz2", bz2.BZ2Decompressor),
    "xz": Compression(rb"\xfd7zXZ\x00", "xz", lambda: lzma.LZMADecompressor(lzma.FORMAT_XZ)),
    "zstd": Compression(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", "zst", _zstd),  # pzstd starts with the latter.
    "lz4": Compression(rb"\x04\x22\x4d\x18", "lz4", _lz4),
}


def _named_by(start: bytes) -> str | None:
    return next((name for name, each in COMPRESSIONS.items() if re.match(each.magic, start)), None)


def compression_of(file: IO[bytes]) -> str | None:
    start = file.read(MAGIC_SIZE)
    file.seek(0)
    return _named_by(start)


def decompressed(file: Any, compression: str | None) -> Any:
    """What `file.read` gives, decompressed. ranx and some web servers compress twice."""
    for _ in range(MAX_LAYERS):
        if compression is None:
            return file
        file = _Streams(file, COMPRESSIONS[compression].decompressor)
        compression = _named_by(file.peek(MAGIC_SIZE))
    if compression:
        raise OSError(errno.EFBIG, f"it is compressed more than {MAX_LAYERS} times over")
    return file


class _Streams(io.BufferedIOBase):
    """Streams that follow one another, with perhaps zeros between them.

    The libraries' own readers either refuse such padding, or drop in silence whatever follows a damaged header.
    """

    def __init__(self, file: IO[bytes], new_decompressor: Callable[[], Any]) -> None:
        self._file = file
        self._new_decompressor = new_decompressor
        self._decompressor = new_decompressor()
        self._peeked = b""

    def readable(self) -> bool:
        return True

    def peek(self, size: int) -> bytes:
        self._peeked = self.read(size)
        return self._peeked

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            return b"".join(iter(lambda: self.read(INPUT_SIZE), b""))
        parts = [self._peeked[:size]] if self._peeked else []
        self._peeked = self._peeked[size:]
        size -= sum(map(len, parts))
        while size and (part := self._next(size)) is not None:
            parts.append(part)
            size -= len(part)
        return b"".join(parts)

    def _next(self, size: int) -> bytes | None:
        """At most `size` bytes, or None at the end."""
        data = b""
        if self._decompressor.eof:
            data = (self._decompressor.unused_data or b"").lstrip(b"\0")
            while not data:
                if not (data := self._file.read(INPUT_SIZE)):
                    return None
                data = data.lstrip(b"\0")
            self._decompressor = self._new_decompressor()
        elif self._decompressor.needs_input:
            data = self._file.read(INPUT_SIZE)
        may_be_cut = self._decompressor.needs_input and not data
        try:
            part = self._decompressor.decompress(data, size)
        except MemoryError:
            raise
        except Exception as error:  # Each library has its own kind.
            raise OSError(str(error)) from None
        if may_be_cut and not part and not self._decompressor.eof:
            raise EOFError("it ends in the middle of a stream")
        return part
