"""Compressed files and archives: every byte is read, or the file is refused."""

import bz2
import gzip
import io
import lzma
import subprocess
import tarfile
import zipfile

import cbor2
import lz4.frame
import pyarrow as pa
import pytest
from support import cli, needs, refusal, saved, value

import rankeval

QRELS = {"q1": {"a": 1}, "q2": {"b": 1}}
FIRST = b"q1 Q0 x 1 2 s\nq1 Q0 a 2 1 s\n"
SECOND = b"q2 Q0 b 1 2 s\n"
RUN = FIRST + SECOND
COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lz4.frame.compress,
}


@pytest.mark.parametrize("compress", COMPRESSORS.values(), ids=COMPRESSORS)
def test_streams_may_be_padded_but_not_followed_by_anything_else(compress):
    first = compress(FIRST)
    second = compress(SECOND)
    assert value(QRELS, saved("run", first + bytes(8) + second + bytes(600_000)), "RR") == 0.75
    for damaged in (first + b"?" + second[1:], first + second[:-3], first + SECOND):
        assert refusal(QRELS, saved("run", damaged)).code == "damaged"


def test_a_skippable_frame_at_the_start():
    saved("runs/run.zst", b"\x50\x2a\x4d\x18\x04\0\0\0size" + COMPRESSORS["zstd"](RUN))
    assert value(QRELS, "runs", "RR") == 0.75


@needs("zstd")
def test_zstd_with_a_long_window():
    packed = subprocess.run(["zstd", "--long=28"], input=RUN, capture_output=True, check=True).stdout
    assert value(QRELS, saved("run", packed), "RR") == 0.75


def test_what_ranx_saves_as_lz4():
    """It is CBOR, compressed twice."""
    run = cbor2.dumps({"q1": {"x": 2.5, "a": 1.5}, "q2": {"b": 1.5}})
    saved("run.lz4", lz4.frame.compress(lz4.frame.compress(run)))
    assert value(QRELS, "run.lz4", "RR") == 0.75


def tar(files, links=()):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name, content in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(content)
            archive.addfile(info, io.BytesIO(content))
        for name, kind, target in links:
            info = tarfile.TarInfo(name)
            info.type = kind
            info.linkname = target
            archive.addfile(info)
    return packed.getvalue()


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


@pytest.mark.parametrize(
    "content, names",
    [
        (tar({"a": RUN}) + tar({"b": RUN}), ["a", "b"]),
        (gzip.compress(tar({"a": RUN})) + gzip.compress(tar({"b": RUN})), ["a", "b"]),
        (tar({"a": RUN, "team": zipped({"b.tgz": gzip.compress(tar({"c": RUN}))})}), ["a", "team/b.tgz/c"]),
        (gzip.compress(zipped({"a": RUN, "b.gz": gzip.compress(RUN)})), ["a", "b"]),
        (tar({"x/a": RUN}, [("b", tarfile.LNKTYPE, "x/a"), ("x/c", tarfile.SYMTYPE, "a")]), ["b", "x/a", "x/c"]),
    ],
    ids=["joined", "joined and compressed", "nested", "compressed zip", "links"],
)
def test_every_run_in_an_archive_is_found(content, names):
    table = rankeval.evaluate(QRELS, saved("runs", content), "RR").summary
    assert dict(zip(table["run"], table["RR"])) == dict.fromkeys(names, 0.75)


def newer_zip():
    content = bytearray(zipped({"a": RUN}))
    content[content.index(b"PK\x01\x02") + 6] = 99
    return bytes(content)


@pytest.mark.parametrize(
    "content, words",
    [
        (lambda: zipped({"a": RUN}) + zipped({"b": RUN}), "joined"),
        (lambda: tar({"a": RUN}) + RUN * 40, "damaged"),
        (lambda: tar({"a": RUN}, [("b", tarfile.SYMTYPE, "/elsewhere")]), "a link"),
        (lambda: zipped({"a": zipped({"b": zipped({"c": zipped({"d": RUN})})})}), "3 deep"),
        (lambda: gzip.compress(tar({"a": RUN})) + gzip.compress(bytes(16 << 20)) * 600, "200 times"),
        (lambda: b"7z\xbc\xaf\x27\x1c\0\4" + bytes(30), "cannot be read"),
        (newer_zip, "version"),
    ],
    ids=["joined zips", "more after the end", "dangling link", "too deep", "10 GB of zeros", "7z", "newer zip"],
)
def test_an_archive_that_cannot_be_read_whole_is_an_error_of_its_own(content, words):
    saved("runs/good", RUN)
    saved("runs/upload", content())
    done = cli("eval", saved("qrels", "q1 0 a 1\n"), "runs", status=2)
    assert words in done.stderr
    assert "good" in done.stdout


def test_a_url_into_an_archive():
    saved("runs.zip", zipped({"in/a.txt": RUN, "in/b.txt": RUN}))
    assert rankeval.evaluate(QRELS, "zip://in/a.txt::runs.zip").summary["run"].tolist() == ["a.txt"]
    assert rankeval.evaluate(QRELS, "zip://in::runs.zip").summary["run"].tolist() == ["a.txt", "b.txt"]
    assert "no such file" in refusal(QRELS, "zip://absent::runs.zip").message


@pytest.mark.parametrize("method", ["STORED", "DEFLATED", "BZIP2", "LZMA", "ZSTANDARD"])
def test_damage_anywhere_in_a_member_of_a_zip_is_refused_or_harmless(method):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", getattr(zipfile, f"ZIP_{method}")) as archive:
        archive.writestr("run.txt", RUN)
    whole = packed.getvalue()
    start = whole.index(b"run.txt") + len("run.txt")
    refused = 0
    for place in range(start, whole.index(b"PK\x01\x02"), 3):
        damaged = saved("runs.zip", whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            assert value(QRELS, damaged, "RR") == 0.75
        except rankeval.InputError:
            refused += 1
    assert refused > 5


def test_file_urls(tmp_path):
    url = saved(tmp_path / "my run::1", RUN).as_uri()
    assert value(QRELS, url, "RR") == value(QRELS, url.replace("file://", "file://localhost"), "RR") == 0.75
