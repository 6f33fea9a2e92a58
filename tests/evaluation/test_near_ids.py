"""Ids that match only after a repair are refused, and no repair is claimed on thin evidence."""

import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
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
    assert codes(problems) == {"self-hits"}


CHANGES = [
    str.lower,
    str.upper,
    lambda doc: f"doc_{doc}",
    lambda doc: f"{doc}.0",
    lambda doc: f"'{doc}'",
    lambda doc: f"{doc}#3",
    lambda doc: doc.replace("xD", "xD00"),
]


def collection(queries, depth):
    """Every third document is judged, and as many again were not retrieved."""
    run = {f"q{query}": [f"xD{query + 1}y{rank}" for rank in range(depth)] for query in range(queries)}
    qrels = {query: dict.fromkeys(docs[::3] + [f"{doc}9x" for doc in docs[::3]], 1) for query, docs in run.items()}
    return qrels, run


def outcome(qrels, run, seed=None, **options):
    rows = [f"{query} Q0 {doc} {rank} {-rank} s\n" for query, docs in run.items() for rank, doc in enumerate(docs, 1)]
    if seed is not None:
        random.Random(seed).shuffle(rows)
    problems = rankeval.evaluate(qrels, saved("run", "".join(rows)), "AP", errors="collect", **options).problems
    return list(zip(problems["code"], problems["message"]))


@settings(max_examples=20)
@given(
    st.sampled_from(CHANGES),
    st.sampled_from([(20, 10), (30, 300), (500, 10), (900, 4)]),
    st.sampled_from([2, 4, 5]),
    st.booleans(),
)
def test_a_part_of_a_run_is_enough_at_any_size_and_in_any_order(change, size, every, whole_queries):
    qrels, run = collection(*size)
    changed = {
        query: [
            change(doc) if (place if whole_queries else rank) % every == 0 else doc for rank, doc in enumerate(docs)
        ]
        for place, (query, docs) in enumerate(run.items())
    }
    found = outcome(qrels, changed)
    assert [code for code, _ in found] == ["near-ids"]
    assert outcome(qrels, changed, seed=every, block_size=20_000) == found


@settings(max_examples=20)
@given(st.sampled_from(CHANGES), st.integers(100, 600), st.data())
def test_one_id_in_a_large_run_is_no_evidence(change, queries, data):
    qrels = {f"q{query}": {f"xD{query + 1}": 1} for query in range(queries)}
    run = {query: [*docs, f"other{query}"] for query, docs in qrels.items()}
    odd = run[data.draw(st.sampled_from(list(run)))]
    odd[0] = change(odd[0])
    assert outcome(qrels, run) == []


@pytest.mark.parametrize("queries", [1, 6, 600])
@pytest.mark.parametrize("separator", ".#_")
def test_chunks_beside_their_documents(queries, separator):
    listed = "x.00001 x x.00002 y.00001 y a.00001 y.00002 a".replace(".", separator).split()
    qrels = {query: {"a": 1, "x": 0, "y": 0} for query in range(queries)}
    run = dict.fromkeys(qrels, listed)
    assert f"--doc-separator '{separator}'" in refusal(qrels, run).message
    assert value(qrels, run, "RR", doc_separator=separator) == pytest.approx(1 / 3)


def test_a_page_below_a_judged_page_is_no_chunk():
    qrels = {query: {f"/docs/{query}": 1} for query in range(50)}
    assert value(qrels, {query: [f"/docs/{query}/faq", f"/docs/{query}"] for query in qrels}, "RR") == 1 / 2


def test_two_retrievers_that_spell_one_document_differently_hide_nothing():
    qrels, run = collection(30, 12)
    run = {query: [*docs[:4], *map(str.lower, docs[3:])] for query, docs in run.items()}
    assert "letter case" in refusal(qrels, run).message


def test_a_run_on_a_few_of_many_judged_queries():
    qrels, run = collection(20_000, 1)
    few = {query: [doc.lower() for doc in run[query]] for query in list(run)[:20]}
    assert refusal(qrels, few, missing="skip").code == "near-ids"


def test_fields_that_were_guessed_and_share_no_document_must_be_named():
    qrels = {"q": ["https://example.org/a"]}
    run = {"q": [{"id": "k7", "url": "https://example.org/b"}, {"id": "k2", "url": "https://example.org/a"}]}
    assert refusal(qrels, run).code == "guessed-mapping"
    assert value(qrels, run, "RR", run_columns="doc_id=url") == 1 / 2
    assert value(qrels, run, "RR", run_columns="doc_id=id") == 0


def test_rows_without_ids_must_all_be_there():
    table = pd.DataFrame({"query_id": [0, 1, 1, 1], "relevance": [1, 0, 0, 1], "score": [0.5, 0.3, 0.1, 0.2]})
    numbered = {"run_columns": "doc_id=", "qrels_columns": "doc_id="}
    assert rankeval.evaluate(table, table, "RR", **numbered).problems.empty
    assert refusal(table, table.nlargest(3, "score"), **numbered).code == "other-rows"
