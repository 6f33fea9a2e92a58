"""Which order, which queries, and which threshold."""

import pytest
from support import by_query, graded, refusal, run_of, saved, value

import rankeval

TIED = {"q": {"b": 1.0, "c": 1.0, "a": 1.0, "d": 1.0}}


@pytest.mark.parametrize("ties, rank", [("doc-id", 3), ("file", 1), ("best", 1), ("worst", 4)])
def test_tie_orders(ties, rank):
    assert value({"q": {"b": 1}}, TIED, "RR", ties=ties) == 1 / rank


def test_ties_fall_to_the_greater_id_by_bytes():
    docs = ["é", "z", "a" * 40 + "b", "a" * 40, "Z", "9", "10"]
    for rank, doc in enumerate(docs, 1):
        assert value({"q": {doc: 1}}, {"q": dict.fromkeys(sorted(docs), 0.0)}, "RR") == 1 / rank


def test_ir_measures_orders_ties_by_provider():
    assert value({"q": {"a": 1}}, TIED, "RR", convention="ir-measures") == 1 / 4
    assert value({"q": {"a": 1}}, TIED, "RR@10", convention="ir-measures") == 1
    assert value({"q": {"a": 1}}, TIED, "RR@10") == 1 / 4


def test_trec_eval_9_compares_scores_as_float32():
    run = {"q": {"a": 1.00000001, "b": 1.0}}
    assert value({"q": {"a": 1}}, run, "RR") == 1
    assert value({"q": {"a": 1}}, run, "RR", convention="trec_eval-9") == 1 / 2


def test_the_rank_column_never_matters():
    assert value({"q": {"a": 1}}, saved("run", "q Q0 b 1 -inf x\nq Q0 a 2 -5 x\n"), "RR") == 1


def test_depth_applies_after_sorting_and_before_judged_only():
    qrels, run = {"q": {"a": 1, "b": 1}}, {"q": {"b": 1.0, "x": 3.0, "a": 2.0}}
    assert value(qrels, run, "AP", depth=2) == (1 / 2) / 2
    assert value(qrels, run, "AP", depth=2, judged_only=True) == 1 / 2


def test_a_measures_own_threshold_wins():
    assert value(*graded(1, 2, 3), "RR", rel=2) == 1 / 2
    assert value(*graded(1, 2, 3), "RR(rel=3)", rel=2) == 1 / 3


def test_a_negative_grade_is_pooled_but_not_judged():
    assert value(*graded(-1, 1), "Judged@2") == 1
    assert value(*graded(-1, 1), "RR", judged_only=True) == 1
    assert value(*graded(-2, 1), "DCG@1") == 0


def test_missing_queries():
    qrels, run = {"q1": {"a": 1}, "q2": {"a": 1}}, run_of(q1="a", unjudged="a")
    with pytest.warns(rankeval.RankevalWarning, match='1 judged query missing, scored as 0: "q2"'):
        result = rankeval.evaluate(qrels, run, ["AP", "NumRel"])
    assert result.summary.iloc[0].tolist() == ["run", 0.5, 2, 2, 1]
    assert rankeval.evaluate(qrels, run, ["AP", "NumRel"], missing="skip").summary.iloc[0, 1:].tolist() == [1, 1, 1, 1]
    assert refusal(qrels, run, missing="error").code == "missing-queries"
    assert result.problems.set_index("code")["count"]["unjudged-queries"] == 1


def test_only_the_chosen_queries():
    qrels, run = {"007": {"a": 1}, "7": {"b": 1}}, {"007": {"a": 1}, "7": {"a": 1}}
    assert by_query(qrels, run, "AP", queries=saved("queries.txt", "007\tsome text\n\n")) == {"007": 1}
    assert refusal(qrels, run, queries=["8"]).code == "no-common-query"


def test_means_are_summed_from_left_to_right_in_byte_order():
    run = {str(query): {"a": 1.0, **dict.fromkeys(map(str, range(query % 7)), 2.0)} for query in range(300)}
    total = 0.0
    for query in sorted(run):
        total += 1 / (int(query) % 7 + 1)
    assert value({query: {"a": 1} for query in run}, run, "RR", order="score") == total / 300


def test_duplicates_best_keeps_the_highest_score():
    run = [("q", "a", 1.0), ("q", "b", 2.0), ("q", "a", 3.0)]
    result = rankeval.evaluate({"q": {"a": 1}}, run, ["RR", "NumRet"], duplicates="best")
    assert result.summary.iloc[0, 1:3].tolist() == [1, 2]
    assert result.provenance["conventions"]["duplicates"] == "best"


def test_self_hits_are_dropped_only_when_asked():
    assert value({"q": {"a": 1}}, run_of(q="q a"), "RR") == 1 / 2
    assert value({"q": {"a": 1}}, run_of(q="q a"), "RR", drop_self_hits=True) == 1


@pytest.mark.parametrize("options", [{"depth": 0}, {"missing": "never"}, {"rel": -1}, {"colour": "red"}])
def test_wrong_options_are_refused(options):
    with pytest.raises(rankeval.UsageError):
        value(*graded(1), "AP", **options)


def test_a_query_with_no_relevant_document_can_score_1_where_a_measure_divides_by_0():
    qrels = {"found": {"a": 1}, "none": {"a": 0}, "none and missing": {"a": 0}}
    run = run_of(found="x a", none="a")
    table = rankeval.evaluate(qrels, run, ["AP", "nDCG@1", "P@2"], no_relevant="one", errors="collect", check=True)
    assert table.per_query.iloc[:, 2:].to_numpy().tolist() == [[0.5, 0, 0.5], [1, 1, 0], [0, 0, 0]]
