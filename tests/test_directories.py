import gzip
import io
import os
import shlex
import shutil
import subprocess

import pandas as pd
import pytest
from support import BM25, PROGRAM, QRELS, RUNS, cli, needs, saved

import rankeval

RUN = BM25.read_bytes()


def names(*arguments, status=0):
    return pd.read_csv(io.StringIO(cli("eval", QRELS, *arguments, "--format", "csv", status=status).stdout))[
        "run"
    ].tolist()


def test_runs_are_named_by_their_path_in_the_directory():
    saved("my [runs]/a/run.txt", RUN)
    saved("my [runs]/b/run.txt.gz", gzip.compress(RUN))
    saved("my [runs]/系统 1", RUN)
    assert names("my [runs]") == ["a/run.txt", "b/run.txt", "系统 1"]


def test_names_that_would_collide_keep_enough_to_differ():
    one, other = saved("x/a/run", RUN), saved("x/b/run", RUN)
    assert names(one, other) == ["a/run", "b/run"]
    assert names(one, saved("x/a/run.gz", gzip.compress(RUN))) == ["run", "run.gz"]
    assert names(one, one) == ["run", "run (2)"]


def test_stray_files_are_skipped_and_named():
    saved("runs/run", RUN)
    saved("runs/notes.txt", "These were made last week.\nAsk about the second one.\n")
    saved("runs/README.md", "# Runs\n")
    saved("runs/.DS_Store", b"\0\0\0\1Bud1")
    saved("runs/plot.png", b"\x89PNG\r\n\x1a\n")
    saved("runs/config.json", '{"learning_rate": 0.1, "model": "big"}')
    saved("runs/run.eval", cli("trec-eval", QRELS, BM25).stdout)
    shutil.copy(QRELS, "runs")
    for suffix in ("parquet", "csv", "tsv", "json", "jsonl", "xlsx", "txt", "md", "tex"):
        cli("eval", QRELS, BM25, "-o", f"runs/summary.{suffix}")
        cli("eval", QRELS, BM25, "-q", "-o", f"runs/each.{suffix}")
    cli("report", QRELS, BM25, "-o", "runs/report.xlsx")

    result = rankeval.evaluate(QRELS, "runs")
    assert result.summary["run"].tolist() == ["run"]
    assert len(result.problems.query("severity == 'note'")) == len(os.listdir("runs")) - 1
    assert "README.md" in cli("eval", QRELS, "runs").stderr


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", RUN[:-20], b"oops\n" + RUN])
def test_a_broken_run_is_no_stray_and_costs_the_others_nothing(content):
    saved("runs/bad", content)
    saved("runs/good", RUN)
    assert names("runs", status=2) == ["good"]


def test_links_and_pipes_in_a_directory():
    saved("runs/run", RUN)
    os.symlink(".", "runs/loop")
    os.symlink(BM25, "runs/linked")
    os.mkfifo("runs/pipe")
    assert names("runs") == ["linked", "run"]
    os.symlink("gone", "runs/dangling")
    assert names("runs", status=2) == ["linked", "run"]


@pytest.mark.skipif(os.geteuid() == 0, reason="root can read any file")
def test_an_unreadable_file_is_an_error():
    saved("runs/good", RUN)
    saved("runs/secret", RUN).chmod(0)
    assert names("runs", status=2) == ["good"]


def test_a_directory_without_runs_is_an_error():
    saved("runs/README", "Nothing yet.\n")
    assert "no run" in cli("eval", QRELS, "runs", status=2).stderr


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_is_like_its_directory(kind):
    archive = shutil.make_archive("runs", kind, RUNS)
    assert cli("eval", QRELS, archive, "-q").stdout == cli("eval", QRELS, RUNS, "-q").stdout


def test_an_archive_that_is_cut_off_is_an_error():
    with open(shutil.make_archive("runs", "tar", RUNS), "r+b") as archive:
        archive.truncate(50_176)
    assert "cut off" in cli("eval", QRELS, "runs.tar", status=2).stderr


@needs("bash")
def test_named_pipes_even_with_scattered_queries():
    command = f"{shlex.join(PROGRAM)} eval <(cat {QRELS}) <(sort -k3 {BM25} | gzip) --format csv"
    printed = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True).stdout
    assert (
        printed.split()[1].split(",")[1:]
        == cli("eval", QRELS, BM25, "--format", "csv").stdout.split()[1].split(",")[1:]
    )
