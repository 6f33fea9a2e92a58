import numpy as np
import pytest
from support import ROOT, graded, refusal, run_of, value

import rankeval

EXAMPLE = ROOT / "data" / "worked-examples"
EXPONENTIAL = "(dcg='exp-log2')@3"


@pytest.mark.parametrize(
    "grades, measure, expected",
    [
        ([0, 1], "RR", 0.5),
        ([1, 0, 1, 0, 1], "AP", 0.755556),
        ([1], "AP", 1),
        ([0, 0, 1], "AP", 0.333333),
        ([0] * 29 + [1], "AP", 0.033333),
        ([2, 3, 0], "RR", 1),
        ([2, 3, 0], "ERR(max_grade=3)", 0.648438),
        ([8, 4, 4, 4, 4], "ERR(max_grade=8)", 0.996369),
        ([4, 4, 4, 4, 8], "ERR(max_grade=8)", 0.272178),
        ([3, 2, 1], f"DCG{EXPONENTIAL}", 9.392789),
        ([3, 2, 1], f"nDCG{EXPONENTIAL}", 1),
        ([2, 3, 1], f"DCG{EXPONENTIAL}", 7.916508),
        ([2, 3, 1], f"nDCG{EXPONENTIAL}", 0.842828),
        ([2, 1, 3], f"DCG{EXPONENTIAL}", 7.130930),
        ([2, 1, 3], f"nDCG{EXPONENTIAL}", 0.759192),
    ],
)
def test_value(grades, measure, expected):
    assert value(*graded(*grades), measure) == pytest.approx(expected, abs=6e-7)


@pytest.mark.parametrize(
    "grades, measure, rank, expected",
    [
        ([8, 4, 4, 4, 4], "ERR(max_grade=8)", 1, 0.996094),
        ([4, 4, 4, 4, 8], "ERR(max_grade=8)", 5, 0.156473),
        ([3, 2, 1], f"DCG{EXPONENTIAL}", 2, 1.892789),
    ],
)
def test_contribution(grades, measure, rank, expected):
    table = rankeval.explain(*graded(*grades), measure, query="q").set_index("rank")
    assert table["contribution"][rank] == pytest.approx(expected, abs=6e-7)


def test_a_query_with_no_answer_is_listed_but_in_no_mean():
    measures = ["P@3", "R@3", "nDCG@3"]
    result = rankeval.evaluate(EXAMPLE / "qrels.txt", EXAMPLE / "runs", measures, no_relevant="skip")

    no_answer = [0, np.nan, np.nan]
    a = [[2 / 3, 1, 0.58688267143572], [1 / 3, 0.5, 0.35195904451706733], no_answer]
    b = [[2 / 3, 1, 1], [2 / 3, 1, 0.9134015924715543], no_answer]
    np.testing.assert_allclose(result.per_query[measures], a + b, rtol=1e-13)
    means = [[0.5, 0.75, 0.46942085797639366], [2 / 3, 1, 0.9567007962357772]]
    np.testing.assert_allclose(result.summary[measures], means, rtol=1e-13)
    counts = result.summary[["queries", "missing", "no_relevant", "no_relevant_returned"]]
    assert counts.to_numpy().tolist() == [[2, 0, 1, 2], [2, 0, 1, 0]]


def test_precision_divides_by_k_however_short_the_list():
    assert value(EXAMPLE / "qrels.txt", run_of(q1="d1"), "P@3", missing="skip") == 1 / 3


def test_what_is_refused():
    qrels, run = graded(1, 0)
    assert refusal(qrels, [("q", "d1", 2.0), ("q", "d1", 1.0)]).code == "duplicate"
    assert refusal({"q": {"d1": float("inf")}}, run).code == "bad-grade"
    assert refusal(qrels, run, doc_ids=["d1"]).code == "unknown-document"
    with pytest.raises(rankeval.MeasureError, match="1 or more"):
        value(qrels, run, "P@0")
