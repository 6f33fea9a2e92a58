"""Runs against a reference run."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import BM25, DENSE, QRELS, RUNS, SAMPLE, cli, codes, run_of, run_text, saved

import rankeval

lists = st.lists(st.sampled_from("abcdefghij"), min_size=1, unique=True)


def by_definition(reference, run, cutoff, p):
    reference, run = reference[:cutoff], run[:cutoff]
    depths = range(1, max(len(reference), len(run)) + 1)
    agreement = [len({*reference[:depth]} & {*run[:depth]}) / depth for depth in depths]
    overlap = len({*reference} & {*run}) / len(reference)
    return [overlap, np.average(agreement, weights=[p ** (depth - 1) for depth in depths])]


@given(st.lists(st.tuples(lists, lists), min_size=1, max_size=4), st.integers(1, 9), st.integers(1, 12))
def test_values_follow_their_definitions(queries, cutoff, depth):
    reference, run = ({f"q{number}": pair[side] for number, pair in enumerate(queries)} for side in (0, 1))
    measures = [f"Overlap@{cutoff}", f"RBO(p=0.7)@{cutoff}", "RBO@10"]
    found = rankeval.diff(reference, run, measures, depth=depth, errors="collect").per_query[measures[:2]]
    np.testing.assert_allclose(found, [by_definition(*pair, min(cutoff, depth), 0.7) for pair in queries])


def test_equal_rankings_score_exactly_1_whatever_their_scores_and_the_order_of_lines():
    table = rankeval.read_run(RUNS / "coordination.txt")
    shuffled = table.assign(score=table["score"] * 3 - 7).sample(frac=1, random_state=0)
    result = rankeval.diff(RUNS / "coordination.txt", shuffled, ["Overlap@10", "RBO@10", "RBO@1000"], block_size=500)
    assert (result.per_query.iloc[:, 2:] == 1).all(axis=None)


def test_the_queries_are_the_references():
    result = rankeval.diff(run_of(one="a b", two="a b"), run_of(one="a b", three="a b"), errors="collect")
    assert result.summary.iloc[0, 1:].tolist() == [0.5, 0.5, 2, 1]
    assert codes(result.problems) == {"missing-queries", "unjudged-queries"}


def test_two_empty_lists_are_equal():
    result = rankeval.diff({"1": [], "2": [], "3": ["a"]}, {"1": [], "2": ["a"], "3": ["a"]}, errors="collect")
    assert result.per_query["RBO@10"].tolist() == result.per_query["Overlap@10"].tolist() == [1, 0, 1]


def test_ranking_options_apply_to_both_sides():
    reference, run = run_of(q="a#1 a#2 x#1 b#1"), run_of(q="x#2 a#3 b#2 c#1")
    result = rankeval.diff(reference, run, "RBO@2", doc_separator="#", exclude={"q": {"x": 1}})
    assert result.summary["RBO@2"].item() == 1


def test_an_index_against_exact_search():
    exact = rankeval.run_from_arrays(["q1", "q2"], np.array([[1, 2, 3, 4], [5, 6, 7, 8]]))
    approximate = rankeval.run_from_arrays(["q1", "q2"], np.array([[1, 3, 4, 9], [5, 6, 7, 8]]))
    assert rankeval.diff(exact, approximate, "Overlap@4").summary["Overlap@4"].item() == 7 / 8


def test_the_command_takes_groups_and_writes_files():
    cli("diff", BM25, RUNS, "-q", "--query-info", SAMPLE / "queries.tsv", "--by", "intent", "-o", "diff.parquet")
    summary = rankeval.read_report("diff.parquet").summary
    assert len(summary) == 6 * 3
    assert (summary["RBO@10"] == 1).tolist() == (summary["run"] == "bm25.txt").tolist()
    assert set(pd.read_parquet("diff.parquet")) >= {"Overlap@10", "RBO@10", "query_id"}


def test_the_reference_is_never_replaced():
    reference = saved("reference.csv", "query_id,doc_id,score\nq,a,1\n")
    cli("diff", reference, saved("run", run_text(run_of(q="a"))), "-o", reference, status=2)
    assert reference.read_text().startswith("query_id,doc_id")


@pytest.mark.parametrize(
    "arguments, advice",
    [
        (["diff", BM25, DENSE, "-m", "nDCG@10"], "Overlap@k"),
        (["diff", BM25, DENSE, "--ties", "best"], "need qrels"),
        (["diff", BM25, DENSE, "-l", 2], "No such option"),
        (["eval", QRELS, DENSE, "-m", "RBO@10"], "rankeval diff"),
    ],
)
def test_what_needs_the_other_kind_of_input_is_refused(arguments, advice):
    assert advice in cli(*arguments, status=2).stderr


def test_real_runs(shared):
    runs = shared / "data" / "dl19-assessors" / "runs"
    summary = rankeval.diff(
        runs / "bm25base_p.gz", runs / "bm25base_rm3_p.gz", ["Overlap@10,100", "RBO@10,100"]
    ).summary
    assert summary.iloc[0, 1:5].tolist() == pytest.approx([0.760465, 0.714884, 0.636362, 0.668646], abs=1e-6)
