import subprocess
from pathlib import Path

import pytest
from support import BM25, DENSE, QRELS, RUNS, cli, flags, needs, saved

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


@needs("pdflatex")
@pytest.mark.parametrize("copies", [1, 10])
def test_latex_compiles_within_the_page(copies):
    runs = {f"{name}{copy}": path for copy in range(copies) for name, path in zip(NAMES, sorted(RUNS.iterdir()))}
    result = rankeval.evaluate(QRELS, runs)
    result.write("summary.tex")
    rankeval.write(result.compare(), "pairs.tex")
    rankeval.write(result.compare("a_b&c0"), "baseline.tex")
    cli("eval", QRELS, BM25, *flags("nDCG(dcg='exp-log2')@10", "P_5"), "-q", "-o", "queries.tex")
    body = r"\input{summary}\clearpage\input{pairs}\clearpage\input{baseline}\clearpage\input{queries}"
    saved(
        "paper.tex",
        rf"\documentclass{{article}}\usepackage{{booktabs,longtable}}\begin{{document}}{body}\end{{document}}",
    )
    for _ in range(2):  # A longtable learns its widths in the first pass.
        log = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True, check=True).stdout
    assert b"Overfull" not in log
