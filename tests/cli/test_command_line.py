"""The program as a process."""

import gzip
import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import BM25, PROGRAM, QRELS, RUNS, cli, process, saved

import rankeval
from rankeval.cli.main import main


@pytest.mark.parametrize("command", main.list_commands(None))
def test_every_command_has_help(command):
    assert f"{command} [OPTIONS]" in cli(command, "--help").stdout


@pytest.mark.parametrize("command", ["", *sorted(set(main.list_commands(None)) - {"trec-eval"})])
def test_the_short_help_fits_on_a_screen(command):
    lines = cli(*command.split(), "-h").stdout.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert lines[-1].endswith("--help")


def test_the_long_help_has_what_the_short_one_leaves_out():
    short, long = cli("eval", "-h").stdout, cli("eval", "--help").stdout
    assert "--check " in short and "--check " in long
    assert "--doc-map" not in short and "--doc-map" in long


def test_an_error_names_flags_on_the_command_line_and_keywords_in_python():
    run = saved("run.txt", "101 Q0 --depth 1 2 x\n101 Q0 --depth 2 1 x\n")
    assert "with --duplicates best." in cli("eval", QRELS, run, status=2).stderr
    with pytest.raises(rankeval.InputError) as refusal:
        rankeval.evaluate(QRELS, run)
    assert 'document "--depth" twice' in str(refusal.value)
    assert 'with duplicates="best".' in str(refusal.value)


def test_a_warning_in_python_names_keywords():
    with pytest.warns(rankeval.RankevalWarning, match="Check `rel`"):
        rankeval.evaluate(QRELS, BM25, "AP", rel=9)


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("Give --missing zero or skip.", 'Give missing="zero" or "skip".'),
        ("Use --order rank or --exact-ids.", 'Use order="rank" or exact_ids=True.'),
        ("--exclude removes nothing (see -M 10).", "`exclude` removes nothing (see depth=10)."),
        ("Say --run-columns doc_id=hits.id.", 'Say run_columns="doc_id=hits.id".'),
        ("Say --run-columns 'doc_id=it'\"'\"'s -l'.", 'Say run_columns="doc_id=it\'s -l".'),
        ("Write it with rankeval eval -q.", "Write it with rankeval eval -q."),
        ("The file a--b has AP-l2.", "The file a--b has AP-l2."),
    ],
)
def test_flags_are_put_as_keywords(message, in_python):
    assert rankeval.evaluate  # Its options are declared when it is imported.
    assert str(rankeval.UsageError(message)) == in_python


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["--version"],
        ["eval", "--help"],
        ["eval"],
        ["nonsense"],
        ["eval", "a", "b", "-m", "nDGC"],
        ["measures"],
    ],
)
def test_help_and_usage_errors_do_not_import_pandas(arguments):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert "pandas" not in imported


def test_data_goes_to_standard_output_and_messages_to_standard_error():
    done = process("eval", QRELS, BM25, "absent", "--format", "csv", status=2)
    assert [line.split(",")[0] for line in done.stdout.splitlines()] == ["run", "bm25.txt"]
    assert done.stderr == "Error: absent: cannot be read: no such file or directory.\n"


def test_the_terminal_still_shows_the_summary_with_an_output_file():
    assert cli("eval", QRELS, RUNS, "-q", "-o", "scores.csv").stdout == cli("eval", QRELS, RUNS).stdout


def test_row_order_does_not_depend_on_the_workers():
    assert len({cli("eval", QRELS, RUNS, "-q", "-j", workers).stdout for workers in (1, 2, 7)}) == 1


def test_a_digest_that_starts_during_the_imports_is_that_of_the_stored_bytes():
    lines = (f"101 Q0 {hashlib.md5(bytes(rank)).hexdigest() * 30} {rank} {-rank} x\n" for rank in range(1, 9000))
    text = "".join(lines).encode()
    files = {"long.txt": text, "packed.gz": gzip.compress(text, 0), "short.txt": BM25.read_bytes()}
    os.mkdir("runs")
    for name, content in files.items():
        Path("runs", name).write_bytes(content)
    process("eval", QRELS, "runs", "-m", "AP", "-o", "scores.json")
    found = {run["name"]: run["digest"] for run in rankeval.read_report("scores.json").provenance["runs"]}
    assert list(found.values()) == [f"sha256:{hashlib.sha256(content).hexdigest()}" for content in files.values()]


def test_a_closed_pipe_ends_quietly():
    command = [*PROGRAM, "eval", QRELS, RUNS, "-q", "--long", "-m", "all_trec"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.close()
        assert b"Error" not in child.stderr.read()
    assert child.returncode == 141


def test_a_fault_in_a_plugin_is_not_a_failed_gate():
    gate = ["compare", QRELS, RUNS, "--baseline", BM25, "--max-drop", "0", "--plugin", saved("plugin.py", "1 / 0")]
    done = subprocess.run([*PROGRAM, *gate], capture_output=True, text=True)
    assert (done.returncode, done.stderr.split(":")[-1]) == (2, " division by zero\n")


SLOW = """
import os, time, rankeval

@rankeval.measure("Threads")
def threads(ranking):
    time.sleep(0.15)
    return ranking.length * 0 + len(os.listdir("/proc/self/task"))
"""
SLOWLY = ["eval", QRELS, RUNS, "--plugin", "slow.py", "-m", "Threads"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


@on_linux
def test_a_progress_bar_shows_on_a_terminal_and_only_there():
    import pty

    saved("slow.py", SLOW)
    assert process(*SLOWLY, "-j", 1).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run([*PROGRAM, *SLOWLY, "-j", "1"], stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"Scoring" in os.read(screen, 10_000)


@on_linux
def test_workers_bound_the_threads():
    saved("slow.py", SLOW)

    def most_threads(workers):
        process(*SLOWLY, "-j", workers, "-o", "scores.parquet")
        return rankeval.read_report("scores.parquet").summary["Threads"].max()

    # Beside the workers there are the main thread, which only waits, and the allocator's.
    assert most_threads(1) <= 2
    assert most_threads(3) <= 3 + 2


def test_errors_of_one_kind_are_grouped():
    for number in range(40):
        saved(f"runs/{number:02}", "101 Q0 a 1 nan x\n")
    lines = cli("eval", QRELS, "runs", status=2).stderr.splitlines()
    assert len(lines) == 3 and "Likewise 37 other" in lines[-1]
