"""Sampled pools, unjudged documents and subtopics, against plain loops and published values."""

from collections import Counter
from fractions import Fraction
from math import log2

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import by_query, codes, graded, refusal, run_of, saved, value

import rankeval

DOCS = "abcdefghijkl"
pools = st.dictionaries(st.sampled_from(DOCS), st.tuples(st.integers(1, 3), st.integers(-2, 3)), min_size=1)
lists = st.lists(st.sampled_from(DOCS), min_size=1, unique=True)
queries = st.lists(st.tuples(pools, lists), min_size=1, max_size=3)


def sampled(pool, ranked, cutoff):
    """xinfAP and infNDCG. The pool has each document's stratum and grade."""
    pooled = Counter(stratum for stratum, _ in pool.values())
    judged = Counter(stratum for stratum, grade in pool.values() if grade >= 0)
    estimated = Counter()
    for stratum, grade in pool.values():
        if grade > 0:
            estimated[grade] += Fraction(pooled[stratum], judged[stratum])

    seen, seen_judged, seen_relevant, gain, precisions = Counter(), Counter(), Counter(), Counter(), 0
    for rank, doc in enumerate(ranked[:cutoff], 1):
        if doc not in pool:
            continue
        stratum, grade = pool[doc]
        if grade > 0:
            above = sum(seen[each] * (seen_relevant[each] + 0.00001) / (seen_judged[each] + 0.00003) for each in seen)
            precisions += pooled[stratum] / judged[stratum] * (1 + above) / rank
            gain[stratum] += grade / log2(rank + 1)
        seen[stratum] += 1
        seen_judged[stratum] += grade >= 0
        seen_relevant[stratum] += grade > 0

    ideal, start = 0, 0
    for grade in sorted(estimated, reverse=True):
        count = int(estimated[grade] + Fraction(1, 2))
        ranks = [rank for rank in range(start + 1, start + count + 1) if rank <= cutoff or rank == start + 1]
        ideal += sum(grade / log2(rank + 1) for rank in ranks)
        start += count
    dcg = sum(gain[each] * seen[each] / seen_judged[each] for each in gain)
    return [precisions / estimated.total(), dcg / ideal] if estimated else [0, 0]


def scored(qrels, queries, measures):
    run = run_of(**{f"q{number}": " ".join(ranked) for number, (_, ranked) in enumerate(queries)})
    return rankeval.evaluate(qrels, run, measures, errors="collect", exact_ids=True).per_query[measures].to_numpy()


@given(queries, st.integers(1, 13))
def test_sampled_measures_follow_their_definitions(queries, cutoff):
    lines = [
        f"q{number} 0 {doc} {stratum} {grade}\n"
        for number, (pool, _) in enumerate(queries)
        for doc, (stratum, grade) in pool.items()
    ]
    found = scored(
        saved("qrels", "".join(["z 0 a 1 -1\n", *lines])), queries, [f"xinfAP@{cutoff}", f"infNDCG@{cutoff}"]
    )
    for row, query in zip(found, queries):
        assert row.tolist() == pytest.approx(sampled(*query, cutoff))


def test_sampled_measures_are_those_of_nist_topic_by_topic(shared):
    folder = shared / "data" / "pm2018-sampled"
    printed = pd.read_csv(folder / "NO_PRF.sample_eval", sep=r"\s+", names=["measure", "topic", "value"], dtype=str)
    for theirs, ours, mean in ("infAP", "xinfAP@100", 0.104764), ("infNDCG", "infNDCG@100", 0.300284):
        found = by_query(folder / "qrels.gz", folder / "NO_PRF.run.gz", ours)
        rows = printed[(printed["measure"] == theirs) & (printed["topic"] != "all")]
        expected = dict(zip(rows["topic"], rows["value"]))
        assert {topic: f"{each:.4f}" for topic, each in found.items()} == expected
        assert sum(found.values()) / len(found) == pytest.approx(mean, abs=1e-6)


def test_each_kind_of_sample_points_to_its_own_measure():
    stratified = saved("qrels", "q 0 a 1 1\nq 0 b 2 -1\nq 0 c 2 0\n")
    assert "about-infAP" in codes(rankeval.evaluate(stratified, run_of(q="a"), "infAP").problems)
    assert not codes(rankeval.evaluate(*graded(1, -1), "infAP").problems)
    with pytest.raises(rankeval.MeasureError, match="strata"):
        value(*graded(1, -1), "xinfAP@10")


@given(queries, st.integers(1, 13))
def test_the_upper_bound_of_ndcg_follows_its_definition(queries, cutoff):
    def dcg(grades):
        return sum(grade / log2(rank + 1) for rank, grade in enumerate(grades[:cutoff], 1))

    qrels = {f"q{number}": {doc: each[1] for doc, each in pool.items()} for number, (pool, _) in enumerate(queries)}
    found = scored(qrels, queries, [f"nDCG@{cutoff}", f"nDCG_upper@{cutoff}"])
    for (ndcg, upper), grades, (_, ranked) in zip(found, qrels.values(), queries):
        top = ranked[:cutoff]
        left = iter(sorted((grade for doc, grade in grades.items() if grade > 0 and doc not in top), reverse=True))
        filled = [max(grades[doc], 0) if grades.get(doc, -1) != -1 else next(left, 0) for doc in top]
        ideal = dcg(sorted((grade for grade in grades.values() if grade > 0), reverse=True))
        assert upper == pytest.approx(dcg(filled) / ideal if ideal else 0)
        assert ndcg - 1e-12 <= upper <= 1 + 1e-12


def test_the_upper_bound_of_ndcg_is_the_published_one(shared):
    folder = shared / "data" / "covid-holes"
    assert value(folder / "beir.qrels.gz", folder / "colbert.run.gz", "nDCG_upper@10") == pytest.approx(0.825884, 1e-6)


NUGGETS = "1 n1 a 1\n1 n2 a 0\n1 n1 b 0\n1 n2 b 1\n"


def test_plain_measures_beside_subtopic_ones_take_the_highest_grade():
    result = rankeval.evaluate(
        saved("qrels", NUGGETS), {"1": ["a", "c"]}, ["alpha_nDCG@10", "R@10", "Judged@10"], check=True
    )
    assert result.summary[["R@10", "Judged@10"]].iloc[0].tolist() == [0.5, 0.5]
    assert "highest-grade" in codes(result.problems)


@pytest.mark.parametrize("measures", [["R@10"], ["R@10", "map_avgjg"]])
def test_otherwise_two_grades_for_a_document_are_refused(measures):
    assert refusal(saved("qrels", NUGGETS), {"1": ["a"]}, measures).code == "conflict"


@pytest.mark.parametrize("grade, measure, is_noted", [(2, "RBP", True), (1, "RBP", False), (2, "RBP(rel=2)", False)])
def test_binary_rbp_on_graded_qrels_is_noted(grade, measure, is_noted):
    assert ("about-RBP" in codes(rankeval.evaluate(*graded(grade, 0), measure).problems)) == is_noted
