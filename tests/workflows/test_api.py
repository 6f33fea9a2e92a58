"""The public functions explain themselves, and refuse what they cannot follow."""

import doctest
import inspect
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from support import BM25, QRELS, ROOT, RUNS, cli, saved

import rankeval
from rankeval.cli.main import main

PUBLIC = {name: getattr(rankeval, name) for name in rankeval.__all__}
FUNCTIONS = {
    name: each for name, each in PUBLIC.items() if inspect.isfunction(each) and name not in ("measure", "ratio")
}
FUNCTIONS |= {
    method.__qualname__: method
    for method in (
        rankeval.Evaluator.__init__,
        rankeval.Evaluator.evaluate,
        rankeval.Result.write,
        rankeval.Result.compare,
    )
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_help_names_every_parameter_and_has_an_example_that_runs(name):
    function = FUNCTIONS[name]
    for parameter in inspect.signature(function).parameters.keys() - {"self"}:
        assert re.search(rf"^\s+{parameter}: \S", function.__doc__, re.MULTILINE), parameter
    shutil.copytree(ROOT / "data", "data")
    outcome = doctest.DocTestRunner().run(doctest.DocTestParser().get_doctest(function.__doc__, {}, name, None, 0))
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("name", sorted(set(main.list_commands(None)) - {"measures", "trec-eval"}))
def test_every_flag_is_a_keyword_of_the_function_of_that_name(name):
    keywords = inspect.signature(getattr(rankeval, "evaluate" if name == "eval" else name)).parameters
    flags = {each.name for each in main.get_command(None, name).params if each.param_type_name == "option"}
    assert flags - {"h", "plugin", "complete", "strict", "measures"} <= set(keywords)


SCRIPT = """
import pathlib
import pandas as pd
import rankeval

qrels = rankeval.read_qrels("qrels.txt", subtopics=True)
run = rankeval.read_run(pathlib.Path("run.txt"), depth=10, order="distance")
result: rankeval.Result = rankeval.evaluate(qrels, {"a": run, "b": "b.txt"}, ["nDCG@10"], rel=2, missing="skip")
result.write("scores.parquet", per_query=True)
table: pd.DataFrame = result.compare("a", test="permutation", max_drop="2%")
rankeval.write(table, "table.tex", digits=3)
rankeval.Evaluator({"q": ["a"]}, "RR", by="intent", query_info="info.csv").evaluate({"q": ["a"]}, errors="collect")
rankeval.compare(qrels, "runs", baseline="a", correction="bh")
rankeval.validate(qrels, ["a", "b"], max_depth=10)
rankeval.explain(qrels, run, "AP", worst=3)
rankeval.report(qrels, "runs", teams={"a": "x"}, output="report.html").leaderboard
rankeval.verify(qrels, run, "saved.txt").matches
rankeval.evalute(qrels, run)  # wrong
rankeval.evaluate(qrels, run, dept=10)  # wrong
rankeval.evaluate(qrels, run, depth="ten")  # wrong
rankeval.evaluate(qrels, run, missing="skp")  # wrong
rankeval.evaluate(3, 4.5)  # wrong
result.compare(test="anova")  # wrong
"""


def test_mypy_passes_the_documented_calls_and_no_misspelled_one(monkeypatch):
    pytest.importorskip("mypy")
    monkeypatch.setenv("MYPYPATH", str(ROOT))
    options = ["--ignore-missing-imports", "--follow-imports=silent", "--no-site-packages"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", *options, saved("script.py", SCRIPT)], capture_output=True, text=True
    )
    wrong = {number for number, line in enumerate(SCRIPT.split("\n"), 1) if line.endswith("# wrong")}
    assert set(map(int, re.findall(r"^script.py:(\d+): error", done.stdout, re.MULTILINE))) == wrong, done.stdout


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: rankeval.evaluate(QRELS, BM25, dept=10), "Did you mean 'depth'"),
        (lambda: rankeval.evaluate(QRELS, BM25, measure="AP"), "Did you mean 'measures'"),
        (lambda: rankeval.evaluate(QRELS, BM25, missing="skp"), "Did you mean 'skip'"),
        (lambda: rankeval.evaluate(QRELS, BM25, judged_only="no"), "True or False"),
        (lambda: rankeval.evaluate(QRELS), "runs"),
        (lambda: rankeval.evaluate(QRELS, BM25, format="csv"), "needs one"),
        (lambda: rankeval.evaluate(3, 4.5), "is no qrels"),
        (lambda: rankeval.evaluate(QRELS, RUNS).compare(tset="t"), "Did you mean 'test'"),
        (lambda: rankeval.Evaluator(QRELS).evaluate(BM25, rel=2), "no option 'rel'"),
        (lambda: rankeval.read_run(BM25, rel=2), "no option 'rel'"),
        (lambda: rankeval.write([1], "a.csv"), "no table"),
    ],
)
def test_a_wrong_call_gets_our_own_error(call, words):
    with pytest.raises(rankeval.RankevalError, match=words):
        call()


def test_a_flag_is_not_replaced_by_its_repeat():
    assert "more than once" in cli("eval", QRELS, BM25, "-l", 1, "-l", 2, status=2).stderr
    assert "one measure" in cli("explain", QRELS, BM25, "--worst", 1, "-m", "AP", "-m", "RR", status=2).stderr


def test_the_readers_follow_their_options():
    run = rankeval.read_run(RUNS / "coordination.txt")
    first = run.sort_values(["score", "doc_id"], ascending=False).groupby("query_id").head(3).sort_index()
    chosen = rankeval.read_run(RUNS / "coordination.txt", depth=3, queries=["101", "120"])
    pd.testing.assert_frame_equal(chosen, first.query("query_id in ('101', '120')").reset_index(drop=True))
    qrels = rankeval.read_qrels(QRELS).query("query_id == '120'").reset_index(drop=True)
    pd.testing.assert_frame_equal(rankeval.read_qrels(QRELS, queries=["120"]), qrels)


CHANGES = {
    "columns": lambda table: table[["run", "baseline", "delta"]],
    "rows": lambda table: table[table["run"] == "dense.txt"],
    "values": lambda table: table.assign(delta=table["delta"] * 100),
    "names": lambda table: table.replace("dense.txt", "ours"),
    "index": lambda table: table.groupby("run")[["delta"]].mean(),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_changed_table_is_written_as_plain_data(change):
    table = change(rankeval.compare(QRELS, RUNS, "AP"))
    for name in ("table.parquet", "table.tex", "table.md", "table.xlsx", "table.txt"):
        rankeval.write(table, name)
    again = rankeval.read_report("table.parquet")
    assert again.attrs["provenance"]["table"] == "data"
    assert again.to_dict("list") == table.reset_index(drop=table.index.name is None).to_dict("list")


def test_a_filtered_table_of_scores_reads_back_as_it_was_written():
    table = rankeval.evaluate(QRELS, RUNS).table(per_query=True)
    rankeval.write(table, "all.parquet")
    rankeval.write(table[table["run"] == "dense.txt"], "one.parquet")
    assert len(rankeval.read_report("all.parquet").summary) == 6
    assert set(rankeval.read_report("one.parquet")["run"]) == {"dense.txt"}


def test_changing_a_results_table_does_not_change_its_report():
    result = rankeval.evaluate(QRELS, RUNS, "AP")
    table = result.per_query
    table.drop(index=range(30, 180), inplace=True)
    result.write("scores.parquet", per_query=True)
    assert rankeval.read_report("scores.parquet").summary["AP"].notna().sum() == 6


def test_a_result_shows_in_a_notebook():
    assert "<td>bm25.txt</td>" in rankeval.evaluate(QRELS, BM25)._repr_html_()


HOST = """
import ctypes, sys, warnings
from concurrent.futures import ThreadPoolExecutor
import pandas, pyarrow, scipy.stats, rankeval

calls = []
sys.addaudithook(lambda event, details: event == "ctypes.dlsym" and calls.append(details[1]))
warnings.simplefilter("error", DeprecationWarning)
def report(name):
    rankeval.report(*sys.argv[1:], "AP", output=name)
report("first.html")
before = list(warnings.filters)
with ThreadPoolExecutor(4) as pool:
    list(pool.map(report, ["a.html", "b.html", "c.xlsx", "d.html"]))
assert warnings.filters == before
assert "mallopt" not in calls
"""


def test_a_call_leaves_its_host_alone():
    done = subprocess.run([sys.executable, "-c", HOST, QRELS, RUNS], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
