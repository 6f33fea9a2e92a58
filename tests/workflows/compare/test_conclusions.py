"""Whether a verdict depends on unjudged documents, and whether a run is as good within a margin."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy import stats
from support import BM25, DENSE, QRELS, cli, qrels_text, random_inputs, run_of, run_text, saved

import rankeval

QUERIES = [f"q{number}" for number in range(12)]
# The old system fed the pool. The new one is better, but its first documents were never judged.
TRUTH = {query: {"new": 1, "old": number % 2, "both": 1, "bad": 0} for number, query in enumerate(QUERIES)}
POOLED = {query: {doc: grade for doc, grade in docs.items() if doc != "new"} for query, docs in TRUTH.items()}
NEW_AGAINST_OLD = ("compare", "qrels", "new", "--baseline", "old", "-m", "P@1")
RUNS = {
    "old": run_of(**dict.fromkeys(QUERIES, "old bad both")),
    "new": run_of(**dict.fromkeys(QUERIES, "new both bad")),
}


@pytest.fixture
def files():
    saved("qrels", qrels_text(POOLED))
    for name, run in RUNS.items():
        saved(name, run_text(run))


def test_condensed_lists_are_those_of_trec_eval():
    qrels, run = random_inputs(1, missing=False)
    other = random_inputs(2, missing=False)[1]
    row = rankeval.compare(qrels, {"a": run, "b": other}, "nDCG@5", baseline="a").iloc[0]
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"ndcg_cut.5"}, judged_docs_only_flag=True)
    a, b = (np.array([evaluator.evaluate(each)[query]["ndcg_cut_5"] for query in qrels]) for each in (run, other))
    assert [row["delta_condensed"], row["p_condensed"]] == pytest.approx([(b - a).mean(), stats.ttest_rel(b, a).pvalue])


def test_judging_what_the_message_lists_removes_the_mark(files):
    done = cli(*NEW_AGAINST_OLD, "-o", "before.csv")
    row = pd.read_csv("before.csv").iloc[0]
    assert row[["verdict", "judged", "baseline_judged", "depends_on_unjudged"]].tolist() == ["worse", 0, 1, True]
    assert "12 documents are still to judge" in done.stderr

    cli(*shlex.split(re.search(r"`rankeval (pool .*)`", done.stderr)[1]))
    sheet = pd.read_csv("pool.csv")
    assert len(sheet) == 12
    sheet["relevance"] = [TRUTH[query][doc] for query, doc in zip(sheet["query_id"], sheet["doc_id"])]
    sheet.to_csv("pool.csv", index=False)
    cli("merge", "qrels", "pool.csv", "-o", "merged.qrels")

    done = cli("compare", "merged.qrels", "new", "--baseline", "old", "-m", "P@1", "-o", "after.csv")
    assert pd.read_csv("after.csv").iloc[0][["verdict", "depends_on_unjudged"]].tolist() == ["better", False]
    assert "still to judge" not in done.stderr


def test_a_depth_does_not_hide_the_dependence():
    assert rankeval.compare(POOLED, RUNS, "P@1", depth=1)["depends_on_unjudged"].item()
    short = {name: rankeval.read_run(run, depth=1) for name, run in RUNS.items()}
    assert "can show little" in rankeval.compare(POOLED, short, "P@1").attrs["provenance"]["comparison"]["unjudged"]


def test_the_pool_command_lists_what_was_counted(files):
    saved("new", run_text(RUNS["new"] | run_of(unjudged_query="a b")))
    done = cli(*NEW_AGAINST_OLD, "--ties", "worst")
    cli(*shlex.split(re.search(r"`rankeval (pool .*)`", done.stderr)[1]))
    assert len(pd.read_csv("pool.csv")) == 12


def test_the_gate_marks_its_verdict(files):
    done = cli(
        *NEW_AGAINST_OLD,
        "--max-drop",
        "2%",
        "--format",
        "markdown",
        status=1,
    )
    assert "**REGRESSION**?" in done.stdout and "rankeval pool" in done.stdout and "REGRESSION?" in done.stderr


def test_qrels_of_only_relevant_documents_mark_nothing():
    relevant = {query: {doc: grade for doc, grade in docs.items() if grade} for query, docs in POOLED.items()}
    table = rankeval.compare(relevant, RUNS, "P@1")
    assert table[["verdict", "depends_on_unjudged"]].to_numpy().tolist() == [["worse", False]]
    assert "only relevant" in table.attrs["provenance"]["comparison"]["unjudged"]


def test_junk_is_a_judgment():
    junk = {query: docs | {"new": -2} for query, docs in POOLED.items()}
    assert rankeval.compare(junk, RUNS, "P@1")[["judged", "depends_on_unjudged"]].to_numpy().tolist() == [[1, False]]


def test_coverage_gets_no_verdict():
    table = rankeval.compare(POOLED, RUNS, "Judged@1")
    assert table["verdict"].isna().all() and not table["depends_on_unjudged"].any()


def test_a_margin_is_tested_on_each_side():
    table = rankeval.compare(QRELS, [BM25, DENSE], ["AP", "nDCG@10"], margin="AP=0.1")
    values = rankeval.evaluate(QRELS, [BM25, DENSE], "AP").per_query["AP"].to_numpy().reshape(2, -1)
    change = values[1] - values[0]
    expected = [
        stats.ttest_1samp(change, mean, alternative=side).pvalue for mean, side in ((-0.1, "greater"), (0.1, "less"))
    ]
    assert table.loc[0, ["p_lower", "p_upper"]].tolist() == pytest.approx(expected)
    assert table["margin_verdict"].fillna("").tolist() == ["non_inferior", ""]


def test_a_workbook_shows_all_queries_and_what_moved(files):
    saved("info.csv", "query_id,half\n" + "".join(f"{query},{number // 6}\n" for number, query in enumerate(QUERIES)))
    cli(
        *NEW_AGAINST_OLD,
        "--query-info",
        "info.csv",
        "--by",
        "half",
        "-o",
        "c.xlsx",
    )
    sheets = pd.read_excel("c.xlsx", sheet_name=None)
    assert sheets["overall"][["queries", "delta"]].to_numpy().tolist() == [[12, -0.5]]
    first = sheets["moved"].head(3)
    assert first[["baseline_doc_id", "doc_id"]].to_numpy().tolist() == [
        ["old", "new"],
        ["bad", "both"],
        ["both", "bad"],
    ]
    assert first["grade"].isna().tolist() == [True, False, False] and set(first["change"]) == {-1}


@pytest.fixture
def dl19(shared):
    return shared / "data" / "dl19-assessors"


def test_bm25_beats_bert_only_on_its_own_pool(dl19):
    table = rankeval.compare(dl19 / "bm25-pool.qrels", dl19 / "runs", "nDCG@10", correction="none")
    row = table.query("run == 'idst_bert_p1' and baseline == 'bm25tuned_ax_p'").iloc[0]
    expected = [-0.183762, 0.002625, 0.136208, 0.010407, 0.418605, 1]
    columns = ["delta", "p", "delta_condensed", "p_condensed", "judged", "baseline_judged"]
    assert row[columns].tolist() == pytest.approx(expected, abs=1e-6)

    truth = rankeval.compare(dl19 / "nist.qrels", dl19 / "runs", "nDCG@10")
    is_significant = table["p"] < 0.05
    is_wrong = is_significant & (table["delta"] * truth["delta"] < 0)
    marked = table["depends_on_unjudged"]
    counts = [each.sum() for each in (is_significant, is_wrong, is_wrong & marked, is_significant & ~is_wrong & marked)]
    assert counts == [333, 228, 225, 61] and not truth["depends_on_unjudged"].any()


@pytest.mark.parametrize(
    "run, baseline, expected",
    [
        ("bm25tuned_p", "bm25base_p", [0.002685, 0.000002, "equivalent", 23]),
        ("bm25base_rm3_p", "bm25base_p", [0.009595, 0.155210, "non_inferior", 115]),
        ("p_exp_rm3_bert", "idst_bert_p1", [0.272730, 0.000093, "inconclusive", 63]),
        ("bm25base_p", "idst_bert_p1", [1, 0, "inferior", 496]),
    ],
)
def test_margins_on_real_runs(dl19, run, baseline, expected):
    runs = [dl19 / "runs" / f"{name}.gz" for name in (baseline, run)]
    row = rankeval.compare(dl19 / "nist.qrels", runs, "nDCG@10", margin=0.03).iloc[0]
    assert row[["p_lower", "p_upper", "margin_verdict", "queries_needed"]].tolist() == pytest.approx(expected, abs=1e-6)
