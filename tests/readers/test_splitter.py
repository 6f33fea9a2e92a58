"""The field splitter against a plain line-by-line reference. For longer: --hypothesis-profile long."""

import gzip
import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import refusal, saved, value

import rankeval
from rankeval.readers.delimited_text.fields import split

PIECES = [
    b" ",
    b"  ",
    b"\t",
    b"\n",
    b"\r",
    b"\r\n",
    b"\x0b",
    b"\x1f",
    b"a",
    b"7",
    b"#",
    b'"',
    b",",
    "é".encode(),
    b"\xa0",
]
noise = st.lists(st.sampled_from(PIECES) | st.binary(max_size=3), max_size=40).map(b"".join)


def reference(text):
    return [re.findall(rb"[^ \t]+", line) for line in re.split(rb"\r\n|\r|\n", text)]


def fields_of(text):
    fields, line_count = split(np.frombuffer(text, np.uint8))
    slots = fields.slots.view("large_binary").to_pylist() if len(fields) else []
    lines = [[] for _ in range(line_count)]
    for line, first, count in zip(fields.line, fields.first, fields.count):
        lines[line] = slots[::2][first : first + count]
    return lines


@given(noise)
def test_fields_of_arbitrary_bytes(text):
    assert fields_of(text + b"\n") == reference(text + b"\n")[:-1]


@given(st.lists(st.lists(st.sampled_from([b"a", b"bc"]), max_size=3), min_size=1, max_size=4))
def test_lines_whose_fields_add_up_as_if_all_were_alike(lines):
    assert fields_of(b"".join(b" ".join(line) + b"\n" for line in lines)) == lines


word = st.text("ab7é\"',;\x0b\xa0\u2028", min_size=1, max_size=12)
gap = st.sampled_from([" ", "\t", "  ", " \t "])
margin = st.sampled_from(["", "", " ", "\t"])
ending = st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n# a comment\n", "\n \t\r\n"])


@st.composite
def run_files(draw):
    pairs = draw(st.lists(st.tuples(st.sampled_from(["1", "2", "007", "é"]), word), min_size=1, unique=True))
    text = ""
    for query, doc in sorted(pairs) if draw(st.booleans()) else pairs:
        fields = [query, "Q0", doc, "1", repr(draw(st.floats(allow_nan=False)))]
        text += draw(margin) + "".join(field + draw(gap) for field in fields) + "tag" + draw(margin) + draw(ending)
    return (text.rstrip("\r\n") if draw(st.booleans()) else text).encode()


def expected_rows(text):
    rows = [fields for fields in reference(text) if fields and not fields[0].startswith(b"#")]
    return [(fields[0].decode(), fields[2].decode(), float(fields[4])) for fields in rows]


def read(text, block_size):
    return list(rankeval.read_run(saved("run", text), block_size=block_size).itertuples(index=False, name=None))


@given(run_files(), st.integers(1, 200))
def test_runs_at_any_block_boundary(text, block_size):
    assert read(text, block_size) == expected_rows(text)


@given(run_files(), st.integers(1, 200), st.integers(0, 500), st.integers(0, 5), noise.map(lambda text: text[:6]))
def test_a_damaged_run_is_refused_or_read_as_it_stands(text, block_size, place, length, damage):
    head = b"0 Q0 first 1 1.0 tag\n"
    text = head + text[:place] + damage + text[place + length :]
    with suppress(rankeval.InputError):
        assert read(text, block_size) == expected_rows(text.replace("\ufeff".encode(), b""))


@given(noise)
def test_arbitrary_bytes_give_no_traceback(text):
    for reader in (rankeval.read_run, rankeval.read_qrels):
        with suppress(rankeval.InputError):
            assert len(reader(saved("file", text)))


@given(run_files(), st.integers(1, 200))
def test_errors_name_the_right_line(text, block_size):
    text += b"\n1 Q0 last 1 oops tag\n"
    with pytest.raises(rankeval.InputError) as caught:
        read(text, block_size)
    assert caught.value.problem.line == len(reference(text)) - 1


def endless(line, head=""):
    """Four gigabytes of one line, in a few megabytes."""
    return saved("run.gz", gzip.compress(head.encode()) + gzip.compress(line.encode() * (2**24 // len(line))) * 256)


@pytest.mark.parametrize("head, line", [("", "q Q0 a 1 1.0 tag\n"), ("query_id,doc_id,score\n", "q,a,1.5\n")])
def test_one_line_repeated_without_end_is_refused_at_its_first_repeat(head, line):
    problem = refusal({"q": {"a": 1}}, endless(line, head))
    assert (problem.code, problem.line) == ("duplicate", 2 + bool(head))


def test_a_query_goes_on_after_more_blank_lines_than_a_block_may_hold():
    run = saved("run.gz", gzip.compress(b"q Q0 b 1 2.0 tag\n" + b"\n" * 20_000_000 + b"q Q0 a 2 1.0 tag\n", 1))
    assert value({"q": {"a": 1}}, run, "RR") == 1 / 2


@pytest.mark.parametrize("line", ["q Q0 {0:0200} {0} -{0} tag\n", "q\t{0:0200}\t{0}\n"])
def test_a_query_longer_than_a_block_is_ranked_whole(line):
    run = saved("run", "".join(map(line.format, range(1, 100_001))))
    assert value({"q": {f"{99_999:0200}": 1}}, run, "RR") == 1 / 99_999


def test_judgments_repeated_without_end_count_once():
    qrels = saved("qrels", "q 0 a 1\nq 0 b 1\n" * 300_000)
    result = rankeval.evaluate(qrels, {"q": {"a": 1.0}}, "AP")
    assert result.summary["AP"].item() == 1 / 2
    assert result.problems.set_index("code").loc["repeated", ["line", "count"]].tolist() == [3, 599_998]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block_size", [1000, 2**21])
def test_a_line_may_have_64_kib_and_no_more(ending, block_size):
    def with_line_of(length):
        lines = ["q Q0 a 1 3 tag", "q Q0 b 2 2 tag".ljust(length), "q Q0 c 3 1 tag", ""]
        return ending.join(lines).encode()

    assert len(read(with_line_of(2**16), block_size)) == 3
    with pytest.raises(rankeval.InputError) as caught:
        read(with_line_of(2**16 + 1), block_size)
    assert (caught.value.problem.code, caught.value.problem.line) == ("long-line", 2)
