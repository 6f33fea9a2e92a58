"""Whatever goes wrong, an earlier report stays whole."""

import os
import signal
import subprocess
import sys
import threading

import pytest
from support import BM25, PROGRAM, QRELS, RUNS, cli, posix_only, process, refusal, saved

import rankeval

EARLIER = "an earlier report"


@pytest.mark.parametrize("name", ["scores.parquet", "scores.csv", "scores.xlsx"])
@posix_only("limit on the size of files")
def test_a_disk_that_fills_up(name):
    import resource

    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    report = saved(name, EARLIER)
    assert (
        "cannot be written" in process("eval", QRELS, RUNS, "-q", "-o", name, status=2, preexec_fn=little_room).stderr
    )
    assert (os.listdir(), report.read_text()) == ([name], EARLIER)


# The program gets the signal at the last moment: the new report is written, and about to take its place.
SIGNALLED = """
import os, sys, time
from rankeval.cli.main import run

def signal_before_renaming(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith("scores.csv"):
        os.kill(os.getpid(), {number})
        time.sleep(10)

sys.addaudithook(signal_before_renaming)
run()
"""


@posix_only("signals")
@pytest.mark.parametrize("name, status", [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_signal_in_the_middle_of_writing(name, status):
    number = getattr(signal, name)
    report = saved("scores.csv", EARLIER)
    command = [sys.executable, "-c", SIGNALLED.format(number=int(number)), "eval", QRELS, RUNS, "-o", report]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stderr, report.read_text()) == (status, b"", EARLIER)
    assert number == signal.SIGKILL or os.listdir() == ["scores.csv"]


@posix_only("named pipes in directories")
def test_ctrl_c_while_reading_ends_quietly():
    os.mkfifo("pipe")
    with subprocess.Popen([*PROGRAM, "eval", QRELS, "pipe"], stderr=subprocess.PIPE) as child, open("pipe", "w"):
        child.send_signal(signal.SIGINT)
        assert (child.wait(20), child.stderr.read()) == (130, b"")


def test_a_file_that_vanishes_after_it_was_listed():
    saved("runs/a", BM25.read_bytes())
    doomed = saved("runs/b", BM25.read_bytes())
    result = rankeval.evaluate(QRELS, "runs", workers=1, errors="collect", progress=lambda *_: doomed.unlink(True))
    assert result.summary["run"].tolist() == ["a"]
    assert result.problems[["run", "code"]].to_numpy().tolist() == [["b", "unreadable"]]


def test_a_file_that_changes_while_it_is_read():
    run, once = saved("run", BM25.read_bytes()), threading.Lock()

    def append(*_):
        if once.acquire(blocking=False):
            with run.open("a") as file:
                file.write("999 Q0 late 1 1 bm25\n")

    assert refusal(QRELS, run, block_size=1000, progress=append).code == "changed"


def test_a_device_is_written_to_and_not_replaced():
    if not os.path.exists("/dev/full"):
        pytest.skip("there is no /dev/full")
    assert "No space left" in cli("eval", QRELS, BM25, "-o", "/dev/full", "--format", "csv", status=2).stderr
