import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import BM25, DENSE, QRELS, RUNS, cli, saved

import rankeval


def update(*options, qrels=QRELS):
    """The message, once the report has been found equal to a fresh one."""
    done = cli("eval", qrels, "runs", "-q", "--update", "-o", "scores.parquet", *options)
    cli("eval", qrels, "runs", "-q", "-o", "fresh.parquet", *options)
    pd.testing.assert_frame_equal(*map(pd.read_parquet, ("scores.parquet", "fresh.parquet")), check_exact=True)
    updated, fresh = map(rankeval.read_report, ("scores.parquet", "fresh.parquet"))
    assert updated.provenance["runs"] == fresh.provenance["runs"]
    assert updated.problems.query("code != 'not-reused'").to_dict("list") == fresh.problems.to_dict("list")
    return done.stderr


@pytest.fixture(autouse=True)
def first_report(in_empty_directory):
    shutil.copytree(RUNS, "runs")
    saved("runs/partial", "".join(BM25.read_text().splitlines(True)[:100]))
    assert "Scored 7 runs, and reused 0" in update()


def test_only_new_and_changed_runs_are_scored():
    saved("runs/new", DENSE.read_text().replace("dense", "new"))
    os.remove("runs/hybrid.txt")
    os.rename("runs/partial", "runs/renamed")
    assert "Scored 1 run, and reused 6" in update()


def test_content_decides_and_never_the_timestamp():
    changed, before = Path("runs/bm25.txt"), os.stat("runs/bm25.txt")
    changed.write_text(changed.read_text().replace("Q0 D", "Q0 E", 5))
    os.utime(changed, ns=(before.st_atime_ns, before.st_mtime_ns))
    os.utime("runs/dense.txt", (0, 0))
    assert "Scored 1 run, and reused 6" in update()


@pytest.mark.parametrize("options", [["-l", 2], ["-m", "AP"], ["--missing", "skip"], ["--ties", "best"], ["--check"]])
def test_other_options_score_everything_again(options):
    assert "reused 0" in update(*options)
    assert "reused 7" in update(*options)


def test_other_qrels_score_everything_again():
    assert "other judgments" in update(qrels=saved("qrels", QRELS.read_text() + "101 0 new 1\n"))


def test_another_version_scores_everything_again(monkeypatch):
    monkeypatch.setattr("rankeval.evaluation.provenance.__version__", "999")
    assert "reused 0" in update()


def test_a_file_that_is_no_report_is_left_alone():
    other = saved("other.parquet", pd.DataFrame({"a": [1]}).to_parquet())
    cli("eval", QRELS, "runs", "--update", "-o", other, status=2)
    assert list(pd.read_parquet(other)) == ["a"]
