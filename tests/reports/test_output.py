"""Tables as files."""

import codecs
import hashlib
import json
import os
import shutil

import openpyxl
import pandas as pd
import pytest
from pyarrow import csv
from support import BM25, QRELS, ROOT, RUNS, cli, run_of, saved

import rankeval

AWKWARD = ["=1+1", "007", "129608e4", "1234567890123456789", "<script>", "@x", "é", "http://example.org", "<r>x</r>"]
AS_TEXT = csv.ConvertOptions(column_types={"query_id": "string"})
READERS = {
    "csv": lambda path: csv.read_csv(path, convert_options=AS_TEXT).to_pandas(),
    "tsv": lambda path: csv.read_csv(path, None, csv.ParseOptions(delimiter="\t"), AS_TEXT).to_pandas(),
    "jsonl": lambda path: pd.DataFrame(map(json.loads, path.read_text().splitlines())),
    "json": lambda path: pd.DataFrame(json.loads(path.read_text())["rows"]),
    "parquet": pd.read_parquet,
    "xlsx": lambda path: pd.read_excel(path, dtype={"query_id": str}, engine="openpyxl"),
}


def awkward_result():
    return rankeval.evaluate({query: {"a": 1} for query in AWKWARD}, {"=run": run_of(**dict.fromkeys(AWKWARD, "a"))})


@pytest.mark.parametrize("suffix", READERS)
@pytest.mark.parametrize("per_query", [False, True])
def test_files_hold_full_precision(tmp_path, suffix, per_query):
    cli("eval", QRELS, RUNS, *["-q"] * per_query, "-o", path := tmp_path / f"scores.{suffix}")
    result = rankeval.evaluate(QRELS, RUNS)
    expected = result.per_query if per_query else result.summary
    pd.testing.assert_frame_equal(READERS[suffix](path), expected, check_dtype=False, check_exact=True)


def test_the_long_table_has_one_value_in_a_row():
    cli("eval", QRELS, RUNS, "-q", "--long", "-o", "long.parquet")
    long, wide = pd.read_parquet("long.parquet"), rankeval.evaluate(QRELS, RUNS).per_query
    assert list(long) == ["run", "query_id", "measure", "value"]
    assert long.query("measure == 'AP'")["value"].tolist() == wide["AP"].tolist()


@pytest.mark.parametrize("suffix", ["parquet", "json"])
@pytest.mark.parametrize("options", [[], ["-q"], ["--long"], ["-q", "--long"]])
def test_a_report_opens_again_with_its_provenance(suffix, options):
    cli("eval", QRELS, RUNS, "-l", 2, *options, "-o", f"scores.{suffix}")
    report = rankeval.read_report(f"scores.{suffix}")
    pd.testing.assert_frame_equal(report.summary, rankeval.evaluate(QRELS, RUNS, rel=2).summary, check_exact=True)
    provenance = report.provenance
    assert (provenance["rankeval"], provenance["conventions"]["rel"]) == (rankeval.__version__, 2)
    assert provenance["qrels"]["digest"] == f"sha256:{hashlib.sha256(QRELS.read_bytes()).hexdigest()}"
    digests = {run["name"]: run["digest"] for run in provenance["runs"]}
    assert digests["bm25.txt"] == f"sha256:{hashlib.sha256(BM25.read_bytes()).hexdigest()}"


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "tests" / "saved").glob("format-*")))
def test_reports_of_released_formats_still_open(name):
    report = rankeval.read_report(ROOT / "tests" / "saved" / name)
    assert report.summary["P@3"].tolist() == pytest.approx([0.5, 2 / 3])
    assert report.per_query["R@3"].fillna(-1).tolist() == [1, 0.5, -1, 1, 1, -1]
    assert report.check.passed
    assert report.compare("A.txt")["delta"].tolist() == pytest.approx([1 / 6, 0.25])


def test_a_report_of_a_later_format_is_refused():
    text = (ROOT / "tests" / "saved" / "format-1.json").read_text()
    with pytest.raises(rankeval.InputError, match="Upgrade"):
        rankeval.read_report(saved("later.json", text.replace('"format_version": 1', '"format_version": 99')))


def test_csv_keeps_formulas_from_running_and_opens_in_excel(tmp_path):
    awkward_result().write(path := tmp_path / "scores.csv", per_query=True)
    table = pd.read_csv(path, dtype=str)
    assert path.read_bytes().startswith(codecs.BOM_UTF8)
    assert set(table["run"]) == {"'=run"}
    assert set(table["query_id"]) == {f"'{each}" if each[0] in "=@" else each for each in AWKWARD}


def test_in_a_workbook_ids_are_text_and_scores_are_numbers():
    awkward_result().write("scores.xlsx", per_query=True)
    book = openpyxl.load_workbook("scores.xlsx")
    sheet = book["per_query"]
    ids, scores = sheet["B"][1:], sheet["C"][1:]
    assert {(cell.value, cell.data_type, cell.hyperlink) for cell in ids} == {(each, "s", None) for each in AWKWARD}
    assert {(cell.value, cell.number_format) for cell in scores} == {(1, "0.0000")}
    assert sheet.freeze_panes and sheet.auto_filter.ref
    assert ("rankeval", rankeval.__version__) in list(book["provenance"].values)


def test_a_table_too_long_for_a_sheet_is_refused_before_any_run_is_read():
    qrels = saved("qrels", "".join(f"{query} 0 a 1\n" for query in range(150_000)))
    done = cli("eval", qrels, saved("broken", ""), "-q", "--long", "-o", "scores.xlsx", status=2)
    assert "1,050,000 rows" in done.stderr
    assert not os.path.exists("scores.xlsx")


def test_an_input_is_never_overwritten():
    os.mkdir("runs")
    run, qrels = shutil.copy(BM25, "runs/run.txt"), shutil.copy(QRELS, "qrels.txt")
    link = os.link if os.name == "nt" else os.symlink  # There a symbolic link needs privileges.
    link(run, "link.txt")
    for output in (run, qrels, "link.txt", "runs/../runs/run.txt"):
        assert "one of the inputs" in cli("eval", qrels, "runs", "-o", output, "--force", status=2).stderr
    with pytest.raises(rankeval.UsageError):
        rankeval.evaluate(qrels, "runs").write(run)
    assert rankeval.read_run(run).equals(rankeval.read_run(BM25))


@pytest.mark.parametrize("output, words", [("scores.xyz", "--format"), ("absent/scores.csv", "no such directory")])
def test_an_impossible_output_is_refused(output, words):
    assert words in cli("eval", QRELS, BM25, "-o", output, status=2).stderr


def test_a_table_that_starts_with_an_empty_chunk_is_written_whole():
    run = rankeval.read_run(BM25, depth=2)
    rankeval.write(run, "run.csv")
    assert pd.read_csv("run.csv")["doc_id"].tolist() == run["doc_id"].tolist()
