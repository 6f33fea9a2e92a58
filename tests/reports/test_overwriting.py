"""No run, qrels or earlier row is lost to a report."""

import gzip
import shutil
from pathlib import Path

import pytest
from support import BM25, DENSE, QRELS, RUNS, cli, posix_only, process, saved

import rankeval


@pytest.mark.parametrize(
    "name, content",
    [
        ("run.txt", BM25.read_bytes()),
        ("qrels.txt", QRELS.read_bytes()),
        ("packed.txt", gzip.compress(BM25.read_bytes())),
        ("run.json", b'{"101": {"D1": 2.5}}'),
        ("qrels.csv", b"query_id,doc_id,relevance\n101,D1,1\n"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_run_or_qrels_is_replaced_only_by_force(name, content):
    path = saved(name, content)
    assert "--force" in cli("eval", QRELS, DENSE, "-o", path, status=2).stderr
    with pytest.raises(rankeval.UsageError, match="force"):
        rankeval.evaluate(QRELS, DENSE).write(path)
    assert path.read_bytes() == content
    cli("eval", QRELS, DENSE, "-o", path, "--force")
    assert b"dense.txt" in path.read_bytes()


@pytest.mark.parametrize("suffix", ["txt", "csv", "json", "jsonl", "parquet", "xlsx", "md"])
@pytest.mark.parametrize("command", [["eval", "-q"], ["compare"], ["explain", "--worst", 1], ["validate"]], ids=str)
def test_our_own_reports_are_replaced(command, suffix):
    runs = [BM25] if command[0] == "explain" else [BM25, RUNS / "coordination.txt"]
    for _ in range(2):
        cli(*command, QRELS, *runs, "-m", "P@10", "-o", f"report.{suffix}")
    assert Path(f"report.{suffix}").stat().st_size


def test_not_even_force_replaces_an_input():
    run = shutil.copy(BM25, "run.txt")
    with open(run) as file:
        assert "one of the inputs" in process("eval", QRELS, "-", "-o", run, "--force", stdin=file, status=2).stderr
    queries = saved("queries.txt", "101\n")
    assert "one of the inputs" in cli("eval", QRELS, BM25, "--queries", queries, "-o", queries, status=2).stderr
    assert "one of the inputs" in cli("eval", QRELS, run, "-o", Path(run).absolute().as_uri(), status=2).stderr
    assert Path(run).read_bytes() == BM25.read_bytes()


@posix_only("/dev/stdout")
def test_standard_output_is_written_through():
    log = saved("log", "earlier\n")
    with log.open("a") as file:
        process("eval", QRELS, BM25, "-m", "AP", "--format", "csv", "-o", "/dev/stdout", stdout=file)
    assert [line.split(",")[0] for line in log.read_text().splitlines()] == ["earlier", "run", "bm25.txt"]


def test_an_update_with_an_error_keeps_its_rows():
    update = ["--update", "-o", "scores.parquet"]
    cli("eval", QRELS, RUNS, *update)
    before = rankeval.read_report("scores.parquet").summary
    assert "are kept" in cli("eval", QRELS, "mistyped", BM25, *update, status=2).stderr
    assert "unchanged" in cli("eval", QRELS, "mistyped", BM25, "-l", 2, *update, status=2).stderr
    assert rankeval.read_report("scores.parquet").summary.sort_values("run", ignore_index=True).equals(before)
