"""A large batch goes to forked processes."""

import os
import shutil
import signal
import subprocess
import sys

import pandas as pd
import pytest
from support import PROGRAM, QRELS, RUNS, process, saved

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems use threads")

PLUGIN = """
import os, time, rankeval

MAIN = os.getpid()

@rankeval.measure("Process")
def process(ranking, *, waits=False):
    if waits and os.getpid() != MAIN:
        os.write(1, b"%d\\n" % os.getpid())
        time.sleep(1)
    return ranking.length * 0 + os.getpid() - MAIN
"""


@pytest.fixture(autouse=True)
def many_runs(in_empty_directory):
    saved("plugin.py", PLUGIN)
    for copy in range(8):
        shutil.copytree(RUNS, f"runs/{copy}")


def test_processes_give_the_table_and_messages_of_one_thread():
    saved("runs/broken", "101 Q0 a\n")
    one, two = (process("eval", QRELS, "runs", "-q", "--check", "--format", "csv", "-j", j, status=2) for j in (1, 2))
    assert (one.stdout, one.stderr) == (two.stdout, two.stderr)


def test_workers_bound_the_processes():
    process("eval", QRELS, "runs", "--plugin", "plugin.py", "-m", "Process", "-j", 2, "-o", "scores.csv")
    workers = set(pd.read_csv("scores.csv")["Process"])
    assert len(workers) <= 2 and 0 not in workers


@pytest.mark.parametrize(
    "stop, status, message",
    [
        (lambda main, worker: os.killpg(main, signal.SIGINT), 130, ""),
        (lambda main, worker: os.kill(main, signal.SIGKILL), -9, ""),
        (lambda main, worker: os.kill(worker, signal.SIGKILL), 2, "Error: A worker was killed"),
    ],
    ids=["Ctrl-C", "killed program", "killed worker"],
)
def test_nothing_is_left_running(stop, status, message):
    command = [*PROGRAM, "eval", QRELS, "runs", "--plugin", "plugin.py", "-m", "Process(waits=True)", "-j", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, start_new_session=True, **pipes) as child:
        worker, _ = (int(child.stdout.readline()) for _ in range(2))
        stop(child.pid, worker)
        _, errors = child.communicate(timeout=30)  # The pipes close only when every process has ended.
    assert (child.returncode, errors.partition(",")[0]) == (status, message)
