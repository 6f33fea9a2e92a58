"""Records that hold several lists, of which the wrong one must never be scored."""

import json

import pandas as pd
import pytest
from support import refusal, saved, value

import rankeval

GOLD = {"q1": ["a"], "q2": ["b"]}
FORMS = {
    "records": list,
    "DataFrame": pd.DataFrame,
    "JSON Lines": lambda records: saved("file", "\n".join(map(json.dumps, records))),
    "Parquet": lambda records: saved("file", pd.DataFrame(records).to_parquet()),
}
each_form = pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)


@each_form
@pytest.mark.parametrize("options", [{}, {"run_columns": "doc_id=retrieved"}])
def test_a_search_that_always_failed_scores_0(form, options):
    records = [{"query": query, "sources": docs, "retrieved": None} for query, docs in GOLD.items()]
    summary = rankeval.evaluate(GOLD, form(records), "RR", **options).summary
    assert summary[["RR", "missing"]].to_numpy().tolist() == [[0, 2]]


@each_form
def test_scores_that_fit_the_expected_documents_may_be_their_grades(form):
    records = [{"query": "q1", "expected": ["x", "a"], "scores": [0, 2], "retrieved": ["x", "a", "y"]}]
    assert "relevance=scores" in refusal(form(records), {"q1": ["x", "a"]}).message
    assert value(form(records), {"q1": ["x", "a"]}, "RR", qrels_columns="relevance=scores") == 1 / 2
    assert value(form([records[0] | {"scores": [3, 2, 1]}]), {"q1": ["x", "a"]}, "RR") == 1


@pytest.mark.parametrize("field", ["relevancy", "clicked", "stars"])
def test_a_field_that_may_grade_a_hit(field):
    assert f"relevance={field}" in refusal({"q1": [{"id": "a", field: 0}]}, GOLD).message


def test_several_ids_in_one_cell():
    assert "one id in each cell" in refusal({"q1": ["a, x"], "q2": ["b"]}, GOLD).message


def test_a_baseline_outlives_new_chunks():
    baseline = rankeval.evaluate(GOLD, {"q1": ["c1"], "q2": ["c2"]}, "RR", doc_map={"c1": "a", "c2": "b"})
    table = rankeval.compare(GOLD, {"q1": ["b#1", "a#0"], "q2": ["b#0"]}, baseline=baseline, doc_separator="#")
    assert table["delta"].item() == -1 / 4


def test_a_baseline_that_was_weighted_says_so():
    baseline = rankeval.evaluate(GOLD, GOLD.copy(), "RR", query_info={"query_id": list(GOLD), "n": [1, 9]}, weights="n")
    with pytest.warns(rankeval.RankevalWarning, match="weights.* n, but"):
        rankeval.compare(GOLD, {"q1": ["a"], "q2": ["x", "b"]}, baseline=baseline)


def test_a_run_whose_scores_are_called_relevance_is_not_skipped_as_qrels():
    saved("runs/good", "q1 Q0 a 1 1 x\n")
    saved("runs/odd.csv", "qid,docno,relevance\n" + "".join(f"q1,d{rank},{3 - rank / 7}\n" for rank in range(20)))
    assert refusal(GOLD, "runs").run == "odd.csv"
