"""The files in zip and tar archives. No path in an archive is ever written to."""

import errno
import io
import posixpath
import re
import stat
import tarfile
import weakref
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO, Any

from rankeval.errors import InputError, Problem
from rankeval.io.compression import READ_ERRORS, compression_of, decompressed
from rankeval.io.sources import Source, cause_of, label_of
from rankeval.io.spool import Spool

ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.\w+)$", re.IGNORECASE)
MAX_DEPTH = 3
MAX_FILES = 100_000
MAX_EXPANSION = 200
SIZE_ALWAYS_ALLOWED = 256 << 20
DAMAGE = (*READ_ERRORS, tarfile.TarError, NotImplementedError, ValueError, RecursionError)

Opener = Callable[[], IO[bytes]]


@dataclass
class Allowance:
    """What an archive may still unpack to, together with those inside it."""

    size: int
    files: int = MAX_FILES

    def spend(self, size: int = 0, files: int = 0) -> None:
        self.size -= size
        self.files -= files
        if self.size < 0:
            raise OSError(errno.EFBIG, f"it unpacks to over {MAX_EXPANSION} times its size, which is the limit")
        if self.files < 0:
            raise OSError(errno.EFBIG, f"it holds more than the limit of {MAX_FILES:,} files")


@dataclass(frozen=True)
class Archive:
    """Its `files` are named by their paths in it."""

    files: list[Source]
    allowance: Allowance
    depth: int


def is_archive(source: Source, start: bytes) -> bool:
    """A workbook or document is a zip file too."""
    if not start.startswith(b"PK\x03\x04"):
        is_old_tar = bool(ARCHIVE_SUFFIX.search(source.label)) and start[148:154].strip().isdigit()
        return (start[257:262] == b"ustar" or is_old_tar) and b"\0" in start[:512]
    try:
        with _unwrapped(source, Allowance(SIZE_ALWAYS_ALLOWED)) as file:
            return not {"[Content_Types].xml", "mimetype"} & set(zipfile.ZipFile(file).namelist())
    except DAMAGE:
        return not source.label.lower().endswith(".xlsx")


def open_archive(source: Source, within: Archive | None) -> Archive:
    assert source.open is not None
    depth = within.depth + 1 if within else 1
    try:
        if depth > MAX_DEPTH:
            raise OSError(errno.EFBIG, f"archives are inside one another more than {MAX_DEPTH} deep, the limit")
        with source.open() as stored:
            fair_size = _fair_size(stored.seek(0, io.SEEK_END))
        allowance = within.allowance if within else Allowance(fair_size)
        file = _unwrapped(source, allowance)
        members = _zip_members(file, allowance) if file.read(2) == b"PK" else _tar_members(file, allowance)
    except DAMAGE as error:
        raise InputError(_problem(error, source)) from None
    members = sorted(((posixpath.normpath(path), opener) for path, opener in members), key=lambda member: member[0])
    opener_of = dict(members)
    outermost = source.archive or source.location
    files = [
        Source(
            path, f"{source.label}/{label_of(path)}", _followed(opener, opener_of), discovered=True, archive=outermost
        )
        for path, opener in members
    ]
    return Archive(files, allowance, depth)


def _fair_size(stored: int) -> int:
    return max(SIZE_ALWAYS_ALLOWED, MAX_EXPANSION * stored)


def _problem(error: Exception, source: Source) -> Problem:
    if getattr(error, "errno", None) not in (None, errno.EINVAL) or isinstance(error, NotImplementedError):
        return Problem("error", "unreadable", f"cannot be read: {cause_of(error)}.", source.name, source.label)
    message = f"the archive is cut off or damaged ({cause_of(error)})."
    return Problem("error", "damaged", message, source.name, source.label)


def _unwrapped(source: Source, allowance: Allowance) -> IO[bytes]:
    """Its content, decompressed, to be read in any order."""
    assert source.open is not None
    file = source.open()
    compression = compression_of(file)
    if compression is None and file.read(2) == b"PK":
        file.seek(0)
        return file
    file.seek(0)
    return Spool(partial(_Counted, file, compression, allowance)).open()  # type: ignore[arg-type]


class _Counted(io.BufferedIOBase):
    def __init__(self, file: IO[bytes], compression: str | None, allowance: Allowance) -> None:
        self._file = file
        self._stream = decompressed(file, compression)
        self._allowance = allowance
        self._unpacked = 0

    def read(self, size: int | None = -1) -> bytes:
        data = self._stream.read(size)
        self._allowance.spend(len(data))
        self._unpacked += len(data)
        Allowance(_fair_size(self._file.tell())).spend(self._unpacked)  # Refuses a large archive of zeros early.
        return data

    def close(self) -> None:
        self._file.close()


# A path, with a way to open it or the path that it is a link to.
Member = tuple[str, Opener | str]


def _zip_members(file: IO[bytes], allowance: Allowance) -> list[Member]:
    zipped = zipfile.ZipFile(file)
    weakref.finalize(zipped, file.close)
    infos = zipped.infolist()
    if min((info.header_offset for info in infos), default=1) > 0:  # zipfile sees only the last of several.
        raise zipfile.BadZipFile("several zip files seem to be joined; unpack each by itself")
    allowance.spend(sum(info.file_size for info in infos), len(infos))

    def opener(info: zipfile.ZipInfo) -> Opener | str:
        if stat.S_ISLNK(info.external_attr >> 16):
            return _beside(info.filename, zipped.open(info).read(4096).decode(errors="replace"))
        return partial(_open_zipped, zipped, info)

    return [(info.filename, opener(info)) for info in infos if not info.is_dir()]


def _open_zipped(zipped: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    if info.flag_bits & 1:
        raise OSError(errno.EACCES, "it is locked with a password")
    return zipped.open(info)


def _tar_members(file: Any, allowance: Allowance) -> list[Member]:
    """Of every archive in the file, since `cat` joins them."""
    spool: Spool = file.raw.spool
    members: list[Member] = []
    start: int | None = 0
    while start is not None:
        file.seek(start)
        with tarfile.open(fileobj=file, mode="r:") as tar:
            for info in tar:
                allowance.spend(files=1)
                if info.issym() or info.islnk():
                    members.append((info.name, _beside(info.name, info.linkname) if info.issym() else info.linkname))
                elif info.issparse():
                    members.append((info.name, partial(_fail, "it is stored as a sparse file; unpack the archive")))
                elif info.isreg():
                    members.append((info.name, partial(spool.open, info.offset_data, info.size)))
            # tarfile takes a missing header for the end, so a cut between members would lose runs in silence.
            if spool.read(tar.offset, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise EOFError("it has no end marker")
            start = _after_zeros(spool, tar.offset)
    return members


def _after_zeros(spool: Spool, position: int) -> int | None:
    while data := spool.read(position, 1 << 16):
        position += len(data)
        if rest := data.lstrip(b"\0"):
            return position - len(rest)
    return None


def _beside(path: str, link: str) -> str:
    return posixpath.join(posixpath.dirname(path), link)


def _followed(opener: Opener | str, opener_of: dict[str, Opener | str]) -> Opener:
    for _ in range(MAX_DEPTH):
        if isinstance(opener, str):
            opener = opener_of.get(posixpath.normpath(opener), opener)
    return (
        partial(_fail, "it is a link to something that is no file in the archive")
        if isinstance(opener, str)
        else opener
    )


def _fail(cause: str) -> IO[bytes]:
    raise OSError(errno.EIO, cause)
