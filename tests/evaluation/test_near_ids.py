"""Ids that match only after a repair are refused, and no repair is claimed on thin evidence."""

import pytest
from support import cli, codes, qrels_text, refusal, run_text, saved, value

import rankeval

DOCS = [f"Café-{number:04}x" for number in range(300)]
QRELS = {f"Q{query:02}": {DOCS[query * 7]: 1} for query in range(1, 31)}


def run_with(doc=str, query=str):
    return {query(each): {doc(name): -float(rank) for rank, name in enumerate(DOCS)} for each in QRELS}


@pytest.mark.parametrize(
    "change, words",
    [
        (str.lower, "letter case"),
        (lambda doc: f"doc_{doc}", 'prefix "doc_"'),
        (lambda doc: doc.removeprefix("Café-"), 'prefix "Café-"'),
        (lambda doc: doc.replace("-0", "-"), "leading zeros"),
        (lambda doc: doc.replace("é", "e\u0301"), "Unicode form"),
        (lambda doc: f"{doc}-3", "--doc-separator '-'"),
        (lambda doc: f"{doc}#3", "--doc-separator '#'"),
        (lambda doc: f'"{doc}"', "quotation marks"),
    ],
)
def test_documents(change, words):
    assert words in refusal(QRELS, run_with(change)).message
    assert value(QRELS, run_with(change), "AP", exact_ids=True) == 0


@pytest.mark.parametrize("change, words", [(str.lower, "letter case"), (lambda query: query[1:], 'prefix "Q"')])
def test_queries(change, words):
    assert words in refusal(QRELS, run_with(query=change)).message


def test_only_some_queries_have_lost_their_zeros():
    run = run_with(query=lambda query: query.replace("Q0", "Q"))
    assert refusal(QRELS, run).code == "near-query-ids"


def test_only_some_documents_have_lost_their_zeros():
    docs = [f"{number:03}" for number in range(1000)]
    qrels = {query: dict.fromkeys(docs[query::20], 1) for query in range(20)}
    run = {query: {int(doc): -float(doc) for doc in docs[query::20][:20]} for query in range(20)}
    assert "leading zeros" in refusal(qrels, run).message


def test_one_accent_among_many_ids():
    qrels = {"q": {"caf\u00e9": 1} | {f"d{number}": 1 for number in range(900)}}
    run = {"q": {f"x{number}": 2.0 for number in range(900)} | {"d1": 3.0, "cafe\u0301": 1.0}}
    assert "Unicode form" in refusal(qrels, run).message


@pytest.mark.parametrize(
    "qrels, run",
    [
        ({"1": {"a": 1}, "2": {"b": 1}}, {"1": {"b": 1}, "2": {"a": 1}}),
        ({"1": {"a": 1}, "2": {"b": 1}}, {"1": {"B": 1}, "2": {"A": 1}}),
        ({"1": dict.fromkeys(range(100, 140), 1)}, {"1": {f"D{number}": -number for number in range(139, 180)}}),
    ],
)
def test_no_claim_without_evidence(qrels, run):
    problems = rankeval.evaluate(qrels, run).problems
    assert codes(problems) == {"no-common-document"}
    assert "would match" not in problems["message"].item()


def test_ids_that_one_list_tells_apart_are_different_ids():
    assert value({"q": {"007": 1, "7": 0}}, {"q": {"07": 2, "7": 1}}, "RR") == 0


def test_trec_eval_scores_them_with_a_warning():
    files = saved("qrels", qrels_text(QRELS)), saved("run", run_text(run_with(str.lower)))
    done = cli("trec-eval", "-m", "map", *files)
    assert done.stdout.split()[-1] == "0.0000" and "letter case" in done.stderr


def test_a_query_that_finds_itself_gets_a_note():
    problems = rankeval.evaluate({"d1": {"d8": 1}}, {"d1": {"d1": 9, "d8": 5}}).problems
    assert "--drop-self-hits" in problems["message"].item()
