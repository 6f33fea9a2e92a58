import ir_measures
import pytest
from support import BM25, QRELS, cli, value

import rankeval


@pytest.mark.parametrize(
    "spellings",
    [
        ["nDCG@10", "ndcg_cut.10", "ndcg_cut_10", "ndcg@10", "NDCG@10", "Ndcg@10", ir_measures.nDCG @ 10],
        ["AP", "map", "MAP", "ap", ir_measures.AP],
        ["AP(rel=2)", "map-l2", ir_measures.AP(rel=2)],
        ["RR@10", "mrr@10", "MRR@10"],
        ["P@5", "P.5", "P_5", "precision@5", "p@5"],
        ["nDCG(gains={1:3,2:9})", "ndcg.1=3,2=9", ir_measures.nDCG(gains={1: 3, 2: 9})],
    ],
)
def test_spellings_of_one_measure(spellings):
    assert len({value(QRELS, BM25, name) for name in spellings}) == 1


def test_columns_are_named_as_spelled():
    summary = rankeval.evaluate(QRELS, BM25, ["map", "P.5,10", "AP", "map", "ndcg_cut.10"]).summary
    assert list(summary) == ["run", "map", "P_5", "P_10", "AP", "ndcg_cut.10", "queries", "missing"]


def test_the_three_rbps_are_three_measures():
    assert len({value(QRELS, BM25, name) for name in ("rbp", "RBP", "rbp.80")}) == 3


def test_bare_recall_is_trec_evals():
    assert "recall_1000" in rankeval.evaluate(QRELS, BM25, "recall").summary


def test_a_set_gives_its_measures():
    assert {"map", "gm_map", "P_5", "iprec_at_recall_0.10"} < set(rankeval.evaluate(QRELS, BM25, "official").summary)


@pytest.mark.parametrize(
    "name, message",
    [
        ("nDGC@10", "Did you mean nDCG@10"),
        ("ndcg10", "Did you mean"),
        ("AP,RR", "-m AP -m RR"),
        ("Precision", "needs a cutoff"),
        ("P@-1", "1 or more"),
        ("P@1.5", "whole number"),
        ("AP(foo=1)", "no parameter foo"),
        ("AP(rel=__import__('os'))", "cannot be read"),
        ("Rprec@5", "takes no cutoff"),
        ("Rbp", "exact letter case"),
        ("runid", "text, not a score"),
    ],
)
def test_a_wrong_name_gets_advice(name, message):
    assert message in cli("eval", QRELS, BM25, "-m", name, status=2).stderr


def test_every_measure_is_listed_and_defined():
    listing = cli("measures").stdout
    for name, definition in rankeval.list_measures()[["measure", "definition"]].itertuples(index=False):
        assert f"  {name}" in listing
        assert definition.split()[0] in cli("measures", name).stdout


def test_accuracy_at_k_must_say_what_it_means():
    message = cli("eval", QRELS, BM25, "-m", "accuracy@5", status=2).stderr
    assert "Success@5" in message and "PairAccuracy@5" in message
    pairs = value(QRELS, BM25, "PairAccuracy@5")
    assert (
        value(QRELS, BM25, ir_measures.Accuracy @ 5)
        == value(QRELS, BM25, "Accuracy@5", convention="ir-measures")
        == pairs
    )
    hit = value(QRELS, BM25, "Success@5")
    assert value(QRELS, BM25, "top_k_accuracy@5") == value(QRELS, BM25, "top_5_accuracy") == hit != pairs


def test_several_cutoffs_are_several_measures():
    assert list(rankeval.evaluate(QRELS, BM25, "P(rel=2)@1,5").summary)[1:3] == ["P(rel=2)@1", "P(rel=2)@5"]
