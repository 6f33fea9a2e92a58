"""Any command's workbook."""

import json
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from support import BM25, QRELS, RUNS, SAMPLE, cli, posix_only, process, run_of, saved

import rankeval


def provenance_in(path):
    sheet = openpyxl.load_workbook(path)["provenance_json"]
    assert sheet.sheet_state == "hidden"
    return json.loads("".join(cell.value.strip() for cell in sheet["A"][1:]))


def test_a_workbook_holds_all_its_provenance_however_long():
    ids = [f"/data/query  {number} _x0041_ é😀" for number in range(3000)]
    qrels = {"q": {"a": 1}} | {each: {"a": 0} for each in ids}
    result = rankeval.evaluate(qrels, {"q": {"a": 1.0}}, "RR", no_relevant="skip")
    result.write("scores.xlsx", per_query=True)
    result.write("scores.json", per_query=True)
    assert provenance_in("scores.xlsx") == json.loads(Path("scores.json").read_bytes())["provenance"]
    assert openpyxl.load_workbook("scores.xlsx")["provenance_json"].max_row > 2


@pytest.mark.parametrize("command", ["eval", "compare", "validate", "report", "agree", "suite"])
def test_a_workbook_has_names_and_digests_and_no_absolute_path(command):
    folder = Path("private/sample").absolute()
    shutil.copytree(SAMPLE, folder)
    saved("private/sample/runs/notes.txt", "Not a run.\n")
    qrels, runs = folder / "qrels.txt", folder / "runs"
    arguments = {
        "agree": [qrels, shutil.copy(qrels, folder / "other.txt"), "--runs", runs],
        "suite": [
            folder.parent / "{collection}/qrels.txt",
            folder.parent / "{collection}/runs/b{run}.txt",
        ],
        "report": [
            qrels,
            runs,
            "--teams",
            folder / "teams.txt",
            "--pooled",
            saved("pooled.txt", f"{runs / 'bm25.txt'}\n"),
        ],
    }
    cli(command, *arguments.get(command, [qrels, runs]), "-o", "out.xlsx")
    cells = [str(cell) for sheet in openpyxl.load_workbook("out.xlsx") for row in sheet.values for cell in row]
    assert not [cell for cell in cells if "private" in cell]
    assert rankeval.evaluate(QRELS, BM25, "AP").provenance["qrels"]["digest"] in cells


def test_an_id_that_looks_like_an_inputs_path_stays_as_it_is():
    query = os.path.abspath("q")
    qrels = os.path.abspath(saved("qrels.json", json.dumps({"q": {"a": 1}, query: {"a": 0}})))
    rankeval.evaluate(qrels, run_of(q="a"), "RR", no_relevant="skip", output="scores.xlsx")
    provenance = provenance_in("scores.xlsx")
    assert (provenance["set_aside"], provenance["qrels"]["file"]) == ([query], "qrels.json")


def test_the_limit_of_a_cell_counts_utf16_units():
    fits = "😀" * 16_383 + "x"
    rankeval.write(pd.DataFrame({"text": [fits]}), "fits.xlsx")
    assert openpyxl.load_workbook("fits.xlsx").active["A2"].value == fits
    with pytest.raises(rankeval.OutputError, match="32,768 UTF-16 units"):
        rankeval.write(pd.DataFrame({"text": [fits + "x"]}), "long.xlsx")


def test_a_workbook_holds_any_heading_and_an_infinity():
    rankeval.write(pd.DataFrame({"<r>a</r>": [0.1 + 0.2, np.inf], "*": ["007", None]}), "table.xlsx")
    rows = list(openpyxl.load_workbook("table.xlsx").active.values)
    assert rows == [("<r>a</r>", "*"), (0.1 + 0.2, "007"), ("inf", None)]


def test_a_workbook_that_is_streamed_has_every_row():
    pytest.importorskip("python_calamine")
    table = pd.DataFrame(np.arange(100_003 * 20).reshape(-1, 20)).add_prefix("c")
    rankeval.write(table, "large.xlsx")
    assert pd.read_excel("large.xlsx", engine="calamine").equals(table)


def test_no_temporary_file_stays_behind():
    os.mkdir("temporary")
    process("report", QRELS, RUNS, "-o", "report.xlsx", env=os.environ | {"TMPDIR": os.path.abspath("temporary")})
    with pytest.raises(rankeval.OutputError, match="does not fit"):
        rankeval.write(pd.DataFrame({"text": ["x" * 40_000]}), "long.xlsx")
    assert sorted(str(path) for path in Path().rglob("*")) == ["report.xlsx", "temporary"]


@posix_only("timer signals")
@pytest.mark.parametrize("seconds", [0.03, 0.06, 0.1, 0.15])
def test_a_signal_while_a_workbook_is_written_is_never_lost(seconds):
    table = pd.DataFrame({f"text {number}": np.arange(20_000).astype(str) for number in range(10)})
    signals = []

    def interrupt(number, frame):
        signals.append(number)
        raise KeyboardInterrupt

    earlier = signal.signal(signal.SIGPROF, interrupt)
    with suppress(KeyboardInterrupt):
        signal.setitimer(signal.ITIMER_PROF, seconds)
        rankeval.write(table, "table.xlsx")
        signal.setitimer(signal.ITIMER_PROF, 0)
        assert not signals
    signal.signal(signal.SIGPROF, earlier)
    assert set(os.listdir()) <= {"table.xlsx"}
