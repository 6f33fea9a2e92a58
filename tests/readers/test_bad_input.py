"""Each kind of fault gets its file, line and cause; each suspicious run a warning."""

import datetime
import gzip
import sys
import zlib

import openpyxl
import pytest
from support import cli, codes, posix_only, process, refusal, saved

import rankeval

QRELS = "1 0 a 1\n1 0 b 0\n2 0 a 1\n"
RUN = "1 Q0 a 1 3.5 sys\n1 Q0 b 2 2.5 sys\n2 Q0 a 1 3.5 sys\n2 Q0 b 2 1.5 sys\n"


@pytest.mark.parametrize(
    "run, line, words",
    [
        (RUN + "1 Q0 a 3 0.5 sys\n", 5, 'lists document "a" twice, lines 1 and 5'),
        (RUN + "2 Q0 c 3 nan sys\n", 5, "not a number"),
        (RUN + "2 Q0 c 3 1,5 sys\n", 5, "decimal point"),
        (RUN + "2 Q0 c 3 0x10 sys\n", 5, "not a number"),
        (RUN + "2 Q0 c 3 1.5\n", 5, "too few fields"),
        (RUN + "2 Q0 c 12 3 1.5 sys\n", 5, '"c 12" is one document id'),
        ("2 Q0 c 12 3 1.5 sys\n" + RUN, 1, '"c 12" is one document id'),
        (RUN.replace("sys\n", "sys ", 1), 1, "joined"),
        (RUN.replace("sys\n", "sys", 1), 1, "joined"),
        ("#metoo Q0 a 1 2.5 sys\n" + RUN, 1, "ambiguous"),
        ("1 Q0 z 1 high sys\n" + RUN, 1, "not a number"),
        (RUN + "\0\0\0", 5, "NUL"),
        (RUN + f"2 Q0 {'x' * 5000} 3 1 sys\n", 5, "4 KiB"),
        (RUN + "x" * 70_000, 5, "64 KiB"),
        ("", None, "empty"),
        ("# nothing\n\n", None, "empty"),
        ("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", None, "git lfs pull"),
        (gzip.compress(RUN.encode())[:-12], None, "cut off"),
        ("x Q0 a 1 1 sys\n", None, 'The run has "x"; the qrels have "1", "2"'),
        (QRELS, 1, "wrong order"),
        ('{"1": {"a": 1, "a": 2}}', 2, "twice"),
        ('{"1": {"a:b": 1, "c": 1, "c": 2}}', 3, "twice"),
        ('{"1": {"a\\u003ab": 1, "c": 1, "c": 2}}', 3, "twice"),
        ('{"1": {"a": 1}, "1": {"b": 2}}', None, "twice"),
        ('{"1": {"a": 1, "b": null}}', 2, "not a number"),
        ('{"1": {"a": 1', 1, "cut off"),
        ("[" * 100_000, None, "nested deeper"),
        ("query_id,doc_id,weight\n1,a,1\n", None, "no column is named score"),
        ("query_id,score\n1,1\n", None, "no column is named doc_id"),
        ("query_id,doc_id,score\n1,,1\n", 2, "empty"),
        ("query_id,doc_id,score\n1,a,1,2\n", 2, "too many fields"),
        ("query_id,doc_id,score\n1,1.23457E+18,1\n", 2, "rounded by a spreadsheet"),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 30 else "",
)
def test_a_bad_run(run, line, words):
    files = saved("qrels", QRELS), saved("bad-run", run)
    problem = refusal(*files)
    assert (problem.file, problem.line) == ("bad-run", line)
    assert words in problem.message
    assert words in cli("eval", *files, status=2).stderr


@pytest.mark.parametrize(
    "qrels, words",
    [
        (QRELS + "1 0 a 2\n", "1 and 2, lines 1 and 4"),
        (QRELS + "1 5 a 2\n", "subtopics"),
        (QRELS + "2 0 c inf\n", "qrels:4: the grade is not finite"),
        (QRELS + "2 0 c yes\n", "qrels:4: the grade is not a number"),
        (QRELS + "2 0 c d 1\n", "qrels:4: too many fields"),
        (RUN, "wrong order"),
        ("", "empty"),
    ],
)
def test_bad_qrels(qrels, words):
    assert words in cli("eval", saved("qrels", qrels), saved("run", RUN), status=2).stderr


@pytest.mark.parametrize(
    "run, code",
    [
        (RUN.replace("Q0 a", "Q0 x").replace("Q0 b", "Q0 y"), "no-common-document"),
        (RUN[: len(RUN) // 2], "missing-queries"),
    ],
)
def test_a_suspicious_run_is_scored_with_one_warning(run, code):
    files = saved("qrels", QRELS), saved("run", run), saved("again", run)
    assert codes(rankeval.evaluate(files[0], files[1]).problems) == {code}
    assert cli("eval", *files).stderr.count("Warning:") == 1


@pytest.mark.parametrize("block_size", [50, 1 << 20])
@pytest.mark.parametrize("extra, other", [(0, 90), (90, 40), (40, 90)])
def test_several_tags_and_extra_fields_are_refused_only_together(block_size, extra, other):
    def run(changed):
        return saved("run", "".join(f"{line} Q0 a 1 1 {changed.get(line, 'sys')}\n" for line in range(100)))

    for alone in ({extra: "sys more"}, {other: "other"}):
        assert len(rankeval.read_run(run(alone), block_size=block_size)) == 100
    problem = refusal(saved("qrels", QRELS), run({extra: "sys more", other: "other"}), block_size=block_size)
    assert (problem.code, problem.line) == ("shifted-fields", other + 1)


def test_a_threshold_above_every_grade_gets_a_warning():
    assert "highest grade is 1. Check -l" in cli("eval", saved("qrels", QRELS), saved("run", RUN), "-l", 2).stderr


def test_a_clean_run_gets_no_message():
    assert cli("eval", saved("qrels", QRELS), saved("run", RUN)).stderr == ""


@pytest.mark.parametrize("cell", [datetime.date(2020, 3, 4), 1.2345678901234568e18, 1.5])
def test_an_id_that_a_spreadsheet_has_changed_is_refused(cell):
    book = openpyxl.Workbook()
    book.active.append(["query_id", "doc_id", "relevance"])
    book.active.append([1, cell, 1])
    book.save("qrels.xlsx")
    assert refusal("qrels.xlsx", saved("run", RUN)).code == "damaged-id"


@posix_only("control characters in file names")
def test_control_characters_never_reach_the_terminal():
    printed = cli("eval", saved("qrels", QRELS), saved("\x1b[2Jrun", RUN + "2 Q0 c 3 \x1b[31m sys\n"), status=2).output
    assert "\x1b" not in printed
    assert r"\x1b[31m" in printed


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.parametrize("start", [b"", RUN.encode(), b'{"1": {"', b"query_id,doc_id,score\n"])
def test_a_small_gzip_file_with_one_endless_line_is_refused_quickly(start):
    import resource

    packer = zlib.compressobj(wbits=31)
    member = packer.compress(b"a" * (64 << 20)) + packer.flush()
    files = saved("qrels", QRELS), saved("run.gz", gzip.compress(start) + member * 160)  # 10 GB

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    assert "longer than the limit" in process("eval", *files, status=2, preexec_fn=cap).stderr
