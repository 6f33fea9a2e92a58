import html
import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import BM25, DENSE, QRELS, RUNS, cli, flags, needs, run_of, saved

import rankeval

NAMES = ["a_b&c", "50%#1", r"\input{x}", "[x]~^$", "<b>|*x*", "é--ü"]


def test_markdown_has_the_best_in_bold_marks_and_the_method():
    printed = cli("compare", QRELS, BM25, DENSE, "-m", "AP", "--baseline", BM25, "--format", "markdown").stdout
    bm25, dense = rankeval.evaluate(QRELS, [BM25, DENSE], "AP").summary["AP"]
    assert f"| bm25.txt | {bm25:.4f} |\n| dense.txt | **{dense:.4f}**<sup>▲</sup> |" in printed
    assert "paired t-test on 30 queries" in printed


def test_all_pairs_mark_the_rows_that_a_run_beats():
    printed = cli("compare", QRELS, BM25, DENSE, "-m", "AP", "--format", "latex").stdout
    assert printed.count(r"\textsuperscript{1}") == 1
    assert r"\textsuperscript{2}" not in printed


def test_markdown_escapes_names():
    rankeval.evaluate(QRELS, {"<b>|*x*": BM25}).write("table.md")
    assert r"| &lt;b&gt;\|\*x\* |" in Path("table.md").read_text()


@pytest.mark.parametrize("name", ["#12", "@name", ":smile:", "GH-12", "me/repo#3", "https://example.org"])
def test_markdown_starts_no_reference(name):
    text = rankeval.render(pd.DataFrame({"run": [name]}), "markdown").decode()
    assert name not in html.unescape(text)
    assert name in html.unescape(text).replace("\u200b", "")


def test_coverage_is_never_bold_or_marked():
    result = rankeval.evaluate(QRELS, RUNS, "Judged@100")
    suite = rankeval.suite({"c": QRELS}, {run.name: {"c": run} for run in RUNS.iterdir()}, "Judged@100")
    assert result.compare(correction="none")["p_adjusted"].min() < 0.05
    for table in (result, result.compare(correction="none"), suite.with_tests("bm25.txt", correction="none")):
        assert not re.search(r"\*\*|<sup>|bold|Superscripts|▲", rankeval.render(table, "markdown").decode())


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ({"baseline": "dense.txt"}, "hybrid.txt and reranked.txt are significantly better than dense.txt; "),
        ({}, "reranked.txt has the best mean, and differs significantly from every other run."),
        ({"measures": "nDCG@10"}, "reranked.txt has the best mean, and hybrid.txt cannot be told from it."),
    ],
)
def test_a_comparison_starts_with_its_finding(options, finding):
    text = " ".join(rankeval.render(rankeval.compare(QRELS, RUNS, **{"measures": "AP"} | options)).decode().split())
    assert text.partition(", ")[2].startswith(finding)


def test_a_comparison_saved_without_verdicts_still_has_its_marks():
    rankeval.compare(QRELS, [BM25, DENSE], "AP", baseline=DENSE, output="old.json")
    report = json.loads(Path("old.json").read_text())
    report["columns"] = report["columns"][: report["columns"].index("losses") + 1]
    old = rankeval.read_report(saved("old.json", json.dumps(report)))
    assert "verdict" not in old
    assert "0.3344<sup>▼</sup>" in rankeval.render(old, "markdown").decode()
    assert "▼" in rankeval.render(old).decode().partition("Two-sided")[0]


def test_a_mark_follows_the_verdict_and_not_the_mean():
    """The run is a little better on most queries, and far worse on a few."""
    before = {f"q{query}": {"AP": 0.5} for query in range(40)}
    after = {f"q{query}": {"AP": 0 if query < 4 else 0.501 + query / 1e4} for query in range(40)}
    table = rankeval.compare(scores={"before": before, "after": after}, baseline="before", test="wilcoxon")
    assert table["delta"].item() < 0
    assert "<sup>▲</sup>" in rankeval.render(table, "markdown").decode()


@pytest.mark.parametrize(("baseline", "mark"), [("old", "0.5000<sup>▼?</sup>"), (None, "**1.0000**<sup>(2)?</sup>")])
def test_a_verdict_that_depends_on_unjudged_documents_has_its_own_mark(baseline, mark):
    qrels = {query: {"good": 1, "bad": 0} for query in "12345678"}
    runs = {"old": run_of(**dict.fromkeys(qrels, "good bad")), "new": run_of(**dict.fromkeys(qrels, "unseen good"))}
    table = rankeval.compare(qrels, runs, "RR", baseline=baseline)
    text = rankeval.render(table, "markdown").decode()
    assert mark in text and "A ? marks" in text
    assert "▼?" in rankeval.render(table).decode()


@needs("pdflatex")
@pytest.mark.parametrize("collections", [2, 14])
def test_a_suite_is_one_labelled_table_with_blocks_and_free_columns(collections):
    qrels = {f"set{number}": QRELS for number in range(collections)}
    runs = {path.stem: dict.fromkeys(qrels, path) for path in (BM25, DENSE, RUNS / "bm25-rm3.txt")}
    styles = {"bm25": {"group": "Sparse"}, "dense": {"group": "Neural", "size": "110M"}}
    styles["bm25-rm3"] = {"group": "Sparse", "latex": r"BM25$_{\mathrm{RM3}}$"}
    settings = {"collections": {"set0": {"measures": ["RR@10"]}}, "runs": styles}
    rankeval.suite(qrels, runs, "AP", settings=settings, baseline="bm25", margin=0.1, sort="AP", output="main.tex")
    text = Path("main.tex").read_text(encoding="utf-8")
    assert "bm25-rm3" not in text
    assert (text.count(r"\begin{tabular}"), text.count(r"\caption"), text.count(r"\label{tab:main}")) == (1, 1, 1)
    text = text.partition(r"\toprule")[2]
    assert text.index("Sparse") < text.index("Neural")
    assert text.index(r"BM25$_{\mathrm{RM3}}$") < text.index("bm25") < text.index("dense") < text.index("110M")
    assert b"Overfull" not in compiled("main")


@needs("pdflatex")
@pytest.mark.parametrize("copies", [1, 10])
def test_latex_compiles_within_the_page(copies):
    runs = {f"{name}{copy}": path for copy in range(copies) for name, path in zip(NAMES, sorted(RUNS.iterdir()))}
    result = rankeval.evaluate(QRELS, runs)
    result.write("summary.tex")
    rankeval.write(result.compare(), "pairs.tex")
    rankeval.write(result.compare("a_b&c0"), "baseline.tex")
    cli("eval", QRELS, BM25, *flags("nDCG(dcg='exp-log2')@10", "P_5"), "-q", "-o", "queries.tex")
    assert b"Overfull" not in compiled("summary", "pairs", "baseline", "queries")


@needs("pdflatex")
def test_a_table_that_is_a_little_too_wide_is_scaled_and_not_split():
    rankeval.evaluate(QRELS, RUNS, [f"nDCG@{cutoff}" for cutoff in range(10, 100, 10)]).write("wide.tex")
    text = Path("wide.tex").read_text(encoding="utf-8")
    assert text.count(r"\begin{tabular}") == 1 and "graphicx" in text.splitlines()[0]
    assert b"Overfull" not in compiled("wide")


def compiled(*names):
    body = r"\clearpage".join(rf"\input{{{name}}}" for name in names)
    preamble = r"\documentclass{article}\usepackage{booktabs,longtable,graphicx}"
    saved("paper.tex", rf"{preamble}\begin{{document}}{body}\end{{document}}")
    for _ in range(2):  # A longtable learns its widths in the first pass.
        log = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, check=True).stdout
    return log


@needs("pdflatex")
@pytest.mark.parametrize(("runs", "collections", "measures"), [(3, 5, ["AP"]), (12, 18, ["AP"]), (3, 2, ["AP", "RR"])])
def test_a_suite_stands_on_one_page(runs, collections, measures):
    chance = np.random.default_rng(0)
    qrels = {f"trec_set-{name}": {f"q{query}": {"d0": 1} for query in range(9)} for name in range(collections)}

    def run(skill):
        return {f"q{query}": {"d0": skill * chance.random(), "d1": chance.random()} for query in range(9)}

    given = {f"model-{skill}": {name: run(skill) for name in qrels} for skill in range(runs)}
    rankeval.suite(qrels, given, measures, baseline="model-0", output="suite.tex")
    log = compiled("suite")
    assert b"(1 page" in log
    assert b"Overfull" not in log
    assert b"too large" not in log
    assert Path("suite.tex").read_text(encoding="utf-8").count(r"\caption") == 1


def test_each_of_several_baselines_has_its_letter():
    table = rankeval.evaluate(QRELS, RUNS, "AP").compare(["bm25.txt", "reranked.txt"])
    text = rankeval.render(table, "markdown").decode()
    assert "| bm25.txt<sup>a</sup> | 0.3344<sup>▼b</sup> |" in text
    assert "| dense.txt | 0.4873<sup>▲a▼b</sup> |" in text
    assert "than bm25.txt (a) or reranked.txt (b)" in text


def test_groups_have_their_own_best_and_the_caption_names_the_weights():
    qrels = {query: {"a": 1} for query in "1234"}
    first, second = {"a": 2.0, "b": 1.0}, {"a": 1.0, "b": 2.0}
    runs = {
        "x": dict(zip("1234", [first, first, second, second])),
        "y": dict(zip("1234", [second, second, first, first])),
    }
    info = pd.DataFrame({"query_id": list("1234"), "kind": ["head", "head", "tail", "tail"], "clicks": [1, 2, 3, 4]})
    result = rankeval.evaluate(qrels, runs, "RR", query_info=info, by="kind", weights="clicks")
    for table in (result, result.compare("x")):
        text = re.sub("<sup>.*?</sup>", "", rankeval.render(table, "markdown", digits=1).decode())
        assert "| head | x | **1.0** |\n|  | y | 0.5 |\n| tail | x | 0.5 |\n|  | y | **1.0** |" in text
        assert "weighted by clicks" in text


def test_a_caption_states_each_threshold_and_what_is_left_out():
    result = rankeval.evaluate(
        QRELS, [BM25, DENSE], ["AP", "P(rel=3)@10", "nDCG@10", "PairAccuracy@2"], rel=2, depth=50
    )
    for table in (result, result.compare()):
        caption = rankeval.render(table, "markdown").decode().splitlines()[-1]
        assert "a grade of 2 or more for AP and PairAccuracy@2." in caption
        assert "a grade of 3 or more for P(rel=3)@&#8203;10." in caption
        assert "Every grade above 0 has a gain for nDCG@10." in caption
        assert "cut at 50 documents" in caption
        assert "no value of PairAccuracy@2 are left out" in caption


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
@pytest.mark.parametrize("command", [["eval"], ["compare"], ["compare", "--baseline", "bm25.txt"]])
def test_digits_percent_and_sort_reach_every_table(command, format):
    style = "--percent", "--digits", 1, "--sort", "ap"
    text = cli(*command, QRELS, RUNS, "-m", "AP", "--format", format, *style).stdout
    assert text.index("66.5") < text.index("56.3") < text.index("48.7")


def test_percent_leaves_counts_and_p_values_alone():
    table = pd.DataFrame({"run": ["a"], "AP": [0.12345678], "p": [0.0123], "queries": [3]})
    assert rankeval.render(table, percent=True).split()[-4:] == [b"a", b"12.35", b"0.0123", b"3"]
    assert rankeval.render(table, digits=0).split()[-4:] == [b"a", b"0", b"0.0123", b"3"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--digits", 0, "--format", "csv"], "exact values"),
        (["--percent", "-o", "scores.parquet"], "exact values"),
        (["--sort", "nDCG@20"], "nDCG@10"),
        (["--sort", "AP", "--long"], "--long"),
    ],
)
def test_a_style_that_cannot_be_followed_is_refused(arguments, message):
    assert message in cli("eval", QRELS, BM25, *arguments, status=2).stderr


def test_a_sorted_report_opens_again():
    result = rankeval.evaluate(QRELS, RUNS, "AP")
    result.write("scores.parquet", per_query=True, sort="AP")
    assert pd.read_parquet("scores.parquet")["AP"][:30].is_monotonic_decreasing
    assert rankeval.read_report("scores.parquet").summary.equals(result.summary)


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_people_see_numeric_ids_in_the_order_of_numbers(format):
    qrels = {query: {"a": 1} for query in ("q10", "q9", "q100")}
    result = rankeval.evaluate(qrels, {query: {"a": 1.0} for query in qrels}, "RR")
    assert re.findall(r"q\d+", rankeval.render(result.table(per_query=True), format).decode()) == ["q9", "q10", "q100"]
