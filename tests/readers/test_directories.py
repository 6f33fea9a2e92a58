import gzip
import io
import os
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from support import BM25, DENSE, PROGRAM, QRELS, RUNS, cli, needs, posix_only, process, saved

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


@posix_only("named pipes")
def test_links_and_pipes_in_a_directory():
    saved("runs/run", RUN)
    os.symlink(".", "runs/loop")
    os.symlink(BM25, "runs/linked")
    os.mkfifo("runs/pipe")
    assert names("runs") == ["linked", "run"]
    os.symlink("gone", "runs/dangling")
    assert names("runs", status=2) == ["linked", "run"]


@posix_only("file modes")
@pytest.mark.skipif(os.name == "posix" and os.geteuid() == 0, reason="root can read any file")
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


@posix_only("process substitution")
@needs("bash")
def test_named_pipes_even_with_scattered_queries():
    command = f"{shlex.join(PROGRAM)} eval <(cat {QRELS}) <(sort -k3 {BM25} | gzip) --format csv"
    printed = subprocess.run(["bash", "-c", command], capture_output=True, text=True, check=True).stdout
    assert (
        printed.split()[1].split(",")[1:]
        == cli("eval", QRELS, BM25, "--format", "csv").stdout.split()[1].split(",")[1:]
    )


REPORTS = {
    "summary": ["eval", QRELS, RUNS],
    "per-query": ["eval", QRELS, BM25, DENSE, "-q"],
    "long": ["eval", QRELS, BM25, DENSE, "-q", "--long"],
    "groups": ["eval", QRELS, BM25, DENSE, "--query-info", "info.csv", "--by", "kind"],
    "comparison": ["compare", QRELS, BM25, DENSE],
    "problems": ["validate", QRELS, RUNS],
    "explanation": ["explain", QRELS, BM25, "--worst", 3],
    "changes": ["explain", QRELS, BM25, DENSE, "--worst", 3],
    "suite": ["suite", "sets/{collection}.txt", "by/{collection}/{run}.txt", "-m", "AP"],
    "agreement": ["agree", QRELS, "second.txt"],
    "blank sheet": ["pool", BM25, "--depth", 3],
}


@pytest.mark.parametrize("report", REPORTS)
def test_our_own_tables_are_neither_runs_nor_protected(report):
    saved("info.csv", "qid,kind\n101,a\n102,a\n103,b\n")
    saved("second.txt", QRELS.read_bytes().replace(b" 2\n", b" 0\n"))
    for collection in ("2019", "web"):
        saved(f"sets/{collection}.txt", QRELS.read_bytes())
        saved(f"by/{collection}/bm25.txt", RUN)
    saved("runs/run", RUN)
    for suffix in ("parquet", "csv", "tsv", "json", "jsonl", "xlsx", "txt", "md", "tex"):
        cli(*REPORTS[report], "-o", f"runs/report.{suffix}")
    assert names("runs") == ["run"]
    for name in set(os.listdir("runs")) - {"run"}:
        cli("eval", QRELS, BM25, "-m", "P@1", "-o", f"runs/{name}")


def zipped(content):
    with zipfile.ZipFile("packed", "w") as archive:
        archive.writestr("in/run", content)
    return Path("packed").read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        lambda: RUN[:-20],
        lambda: b"oops\n" * 40 + RUN,
        lambda: RUN[:500] + b"\xff\0" + RUN,
        lambda: gzip.compress(RUN)[:-30],
        lambda: zipped(RUN),
        lambda: "q d 1 9.5\nq e 2 8.5\n",
        lambda: "q d 9.5\nq e 8.5\n",
        lambda: '{"q": {"d": 9.5, "e"',
        lambda: '{"q": ["d", "e"]}',
        lambda: "run,query_id,doc_id,score\nA,q,d,1\nB,q,d,2\n",
        lambda: "query_id,doc_id,relevance,best_rank\n" + "q,d,,1\n" * 400_000 + "q,e,1,2\n",
        lambda: "search,hit,vote\nq,a,1\nq,b,0\nq,c,1\nr,d,1\n",
    ],
)
def test_a_run_or_qrels_in_any_state_is_protected(content):
    path = saved("target.csv", content())
    before = path.read_bytes()
    assert "--force" in cli("eval", QRELS, BM25, "-o", path, status=2).stderr
    assert path.read_bytes() == before


COMPANIONS = {
    "run.scores": "101\tap\t0.5\n102\tap\t1.0\nALL\tap\t0.75\n",
    "run.params.json": '{"101": {"k1": 1.1, "b": 0.4}, "102": {"k1": 0.9, "b": 0.6}}',
    "metrics.json": '{"ndcg": {"NDCG@10": 0.81}, "map": {"MAP@10": 0.75}}',
    "each.json": '{"101": {"map": 0.5, "ndcg_cut_10": 0.25, "P_10": 0.1}}',
    "test.tsv": "query-id\tcorpus-id\tscore\n101\tD1\t1\n",
    "qrels.json": '{"101": {"D1": 1}}',
    "about.txt": "We ran three systems.\nThe second is new, and was tuned on last year's topics.\n",
    "train.log": "2024-01-01 12:00:01 loss 1 0.5\n" * 9,
    "team_$folder$": "",
}


@pytest.mark.parametrize("form, line", [("auto", "101 Q0 D02124 1 9.5 s\n"), ("scores", "101 D02124 9.5\n")])
@pytest.mark.parametrize("more", [[], ["--order", "score"], ["--run-columns", "run="]])
def test_companions_are_skipped(form, line, more):
    saved("runs/run", line)
    for name, content in COMPANIONS.items():
        saved(f"runs/{name}", content)
    assert names("runs", "--run-format", form, *more) == ["run"]


@pytest.mark.parametrize(
    "name, content",
    [
        ("late", b"Dear organisers,\n" * 40 + RUN),
        ("zeroed", bytes(512) + RUN),
        ("two", b"101 D1\n101 D2\n102 D3\n102 D4\n"),
        ("odd.csv", b"search,hit,sim\n101,D1,0.5\n101,D2,0.4\n101,D3,0.3\n"),
        ("page.run", b"<!DOCTYPE html><title>Sign in</title>"),
        ("old.xls", b"\xd0\xcf\x11\xe0" + bytes(600)),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_may_be_a_submission_is_never_skipped(name, content):
    saved("runs/good", RUN)
    saved(f"runs/{name}", content)
    assert names("runs", status=2) == ["good"]


def test_a_run_may_have_the_name_of_something_else():
    for name in ("license", "team.md", "input.sh"):
        saved(f"runs/{name}", RUN)
    assert names("runs") == ["input.sh", "license", "team.md"]


def test_the_parts_of_a_parquet_directory_are_one_table():
    for folder, table in (("runs/bm25", rankeval.read_run(BM25)), ("qrels", rankeval.read_qrels(QRELS))):
        saved(f"{folder}/_SUCCESS", "")
        for number in range(3):
            table[number::3].to_parquet(f"{folder}/part-{number:05}.snappy.parquet", index=False)
    rankeval.read_run(DENSE).to_parquet("runs/dense.parquet")
    rankeval.read_run(DENSE).to_parquet("runs/other.parquet")
    expected = rankeval.evaluate(QRELS, {"bm25": BM25, "dense.parquet": DENSE, "other.parquet": DENSE}).per_query
    for runs in ("runs", shutil.make_archive("packed", "zip", "runs")):
        pd.testing.assert_frame_equal(rankeval.evaluate("qrels", runs).per_query, expected)
    cli("eval", QRELS, "runs", "--force", "-o", "runs/bm25/part-00001.snappy.parquet", status=2)
    saved("runs/bm25/part-00003.snappy.parquet", "")
    assert names("runs", status=2) == ["dense.parquet", "other.parquet"]


def test_a_run_can_be_named():
    saved("k1=0.9", RUN)
    saved("0.9", b"never read")
    saved("more/a", RUN)
    assert names("k1=0.9", f"ours={BM25}", "b=1=k1=0.9", "team=more") == ["k1=0.9", "ours", "b=1", "team/a"]
    assert "x=absent: cannot be read" in cli("eval", QRELS, "x=absent", status=2).stderr


def test_patterns_and_file_urls():
    for name in ("my runs/a.txt", "my runs/b.txt", "my runs/[a].txt", "my runs/c.res"):
        saved(name, RUN)
    assert names("my runs/?.txt") == ["a.txt", "b.txt"]
    assert names("my runs/[a].txt") == ["[a].txt"]
    assert names(Path("my runs/c.res").absolute().as_uri()) == ["c.res"]


def test_a_document_id_is_never_opened():
    saved("a", RUN)
    assert rankeval.evaluate({"q": {"a": 1}}, {"q": ["x", "a"]}, "RR").summary["RR"].tolist() == [0.5]


@posix_only("limit on the size of files")
def test_a_full_disk_is_not_a_damaged_archive():
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    for number in range(40):  # A small archive is unpacked in memory.
        saved(f"many/{number}", RUN)
    archive = shutil.make_archive("runs", "gztar", "many")
    assert "TMPDIR" in process("eval", QRELS, archive, status=2, preexec_fn=little_room).stderr
