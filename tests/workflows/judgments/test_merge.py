"""Merging and converting judgments."""

import random
import statistics
from pathlib import Path

import pytest
from support import QRELS, cli, nested, qrels_text, saved

import rankeval

RULES = {
    "first": lambda grades: grades[0],
    "last": lambda grades: grades[-1],
    "majority": lambda grades: min(statistics.multimode(grades)),
    "median": statistics.median_low,
    "min": min,
    "max": max,
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule(rule):
    chance = random.Random(0)
    sets = [
        {
            query: {f"d{doc}": chance.choice([-1, 0, 1, 2, 2.5]) for doc in chance.sample(range(40), 25)}
            for query in "ab"
        }
        for _ in range(5)
    ]

    def expected(query, doc):
        grades = [one[query][doc] for one in sets if doc in one[query]]
        return RULES[rule]([grade for grade in grades if grade >= 0] or grades)

    assert nested(rankeval.merge(sets, rule=rule)) == {
        query: {doc: expected(query, doc) for one in sets for doc in one[query]} for query in "ab"
    }


def test_a_conflict_is_refused_with_both_places():
    sets = saved("one.qrels", "q 0 a 1\nq 0 b 2\n"), saved("two.qrels", "q 0 c 0\nq 0 a 1\nq 0 b 3\n")

    message = cli("merge", *sets, "-o", "all.qrels", status=2).stderr

    assert "two.qrels:3" in message and "one.qrels, line 2" in message and "--rule" in message
    assert not Path("all.qrels").exists()


def test_a_file_of_several_assessors_has_a_vote_on_each_line():
    crowd = saved("crowd.qrels", "q ann a 0\nq bob a 1\nq eve a 1\n")
    repeated = saved("repeated.qrels", "q 0 a 1\nq 0 a 1\n")

    assert rankeval.merge(crowd, rule="majority")["relevance"].item() == 1
    assert rankeval.merge([repeated, {"q": {"a": 0}}], rule="majority")["relevance"].item() == 0


def test_subtopics_are_not_flattened_unasked():
    subtopics = saved("subtopics.qrels", "q 1 a 1\nq 2 a 1\n")

    assert "subtopic" in cli("merge", subtopics, status=2).stderr
    assert rankeval.merge([subtopics, {"q": {"a": 0}}], rule="majority")["relevance"].item() == 1


@pytest.mark.parametrize("extension", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "qrels", "txt"])
def test_it_converts_without_loss(extension):
    cli("merge", QRELS, "-o", f"converted.{extension}")

    assert cli("merge", f"converted.{extension}", "--format", "trec").stdout == QRELS.read_text(encoding="utf-8")
    assert "--force" in cli("merge", QRELS, "-o", f"converted.{extension}", status=2).stderr


def test_trec_qrels_hold_any_grade():
    qrels = {"q": {"a": -2, "b": 0.1 + 0.2, "é": 3}}

    rankeval.merge(qrels, output="qrels.txt")

    assert Path("qrels.txt").read_text(encoding="utf-8") == qrels_text(qrels)


@pytest.mark.parametrize(
    ("query", "doc", "extension"),
    [
        ("q", "a b", "qrels"),
        ("q", "a\u00a0b", "qrels"),
        ("q\t1", "a", "qrels"),
        ("#q", "a", "qrels"),
        ("q", " a", "xlsx"),
        ("q", "a ", "csv"),
        ("# q", "a", "tsv"),
    ],
)
def test_an_id_that_the_format_cannot_hold_is_refused(query, doc, extension):
    with pytest.raises(rankeval.OutputError, match="parquet"):
        rankeval.merge({query: {doc: 1}}, output=f"out.{extension}")

    assert not list(Path().iterdir())
    rankeval.merge({query: {doc: 1}}, output="out.parquet")
    assert nested(rankeval.read_qrels("out.parquet")) == {query: {doc: 1}}


def test_a_query_with_no_answer_is_not_lost():
    qrels = {"answered": ["a"], "unanswered": []}

    with pytest.raises(rankeval.InputError, match="unanswered"):
        rankeval.merge(qrels)
    assert len(rankeval.merge(qrels, queries=["answered"])) == 1


def test_ids_that_a_spreadsheet_has_changed_are_not_taken_for_new_documents():
    with pytest.raises(rankeval.InputError, match="leading zeros"):
        rankeval.merge([{"q": {"007": 1, "012": 0}}, {"q": {"7": 1, "12": 1}}])


def test_public_counts(shared):
    names = ("willia-umbrela1", "Olz-gpt4o", "h2oloo-fewself")
    sets = [shared / "data" / "llmjudge-dl23" / "judges" / f"{name}.txt.gz" for name in names]
    expected = {
        "majority": [2398, 1142, 504, 379],
        "median": [2371, 1104, 569, 379],
        "min": [2614, 1083, 526, 200],
        "max": [2078, 1050, 574, 721],
    }

    for rule, counts in expected.items():
        assert rankeval.merge(sets, rule=rule)["relevance"].value_counts().sort_index().tolist() == counts
