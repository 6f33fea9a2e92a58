"""Held against pytrec_eval, on a run that plain Python has turned into documents."""

import random

import pandas as pd
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st
from support import by_query, cli, qrels_text, random_inputs, refusal, run_text, saved, value

import rankeval


def theirs(qrels, run):
    return {
        query: found["map"] for query, found in pytrec_eval.RelevanceEvaluator(qrels, {"map"}).evaluate(run).items()
    }


def chunked(seed):
    qrels, run = random_inputs(seed, missing=False, grades=(0, 1, 2))
    chance = random.Random(seed)
    qrels = {query: {f"a-{doc}": grade for doc, grade in docs.items()} for query, docs in qrels.items()}
    return qrels, {
        query: {f"a-{doc}-{part}": chance.randint(0, 30) / 2 for doc in docs for part in range(chance.randint(1, 4))}
        for query, docs in run.items()
    }


def documents(chunks, depth=None):
    scored = sorted(((score, chunk.rpartition("-")[0]) for chunk, score in chunks.items()), reverse=True)
    return {doc: score for score, doc in reversed(scored[:depth])}


@pytest.mark.parametrize("depth", [None, 7])
@pytest.mark.parametrize("how", ["separator", "map"])
def test_a_document_takes_the_place_of_its_best_chunk(how, depth):
    qrels, run = chunked(1)
    mapping = {chunk: chunk.rpartition("-")[0] for chunks in run.values() for chunk in chunks}
    table = saved("map.csv", pd.DataFrame(mapping.items(), columns=["chunk_id", "doc_id"]).to_csv(index=False))
    options = {"doc_separator": "-"} if how == "separator" else {"doc_map": table}
    path = saved("run", run_text(run))
    ours = by_query(qrels, path, "AP", chunk_depth=depth, check=True, block_size=2000, **options)
    assert ours == pytest.approx(theirs(qrels, {query: documents(chunks, depth) for query, chunks in run.items()}))


def test_cutoffs_count_documents_and_the_chunk_depth_counts_chunks():
    qrels, run = {"q": {"a": 1}}, {"q": {"x#0": 3, "x#1": 2, "a#0": 1}}
    assert value(qrels, run, "RR@2", doc_separator="#") == value(qrels, run, "RR", doc_separator="#", depth=2) == 1 / 2
    assert value(qrels, run, "RR", doc_separator="#", chunk_depth=2) == 0


def test_a_chunk_that_the_map_lacks_is_refused():
    assert refusal({"q": {"a": 1}}, {"q": {"c1": 2, "c2": 1}}, doc_map={"c1": "a"}).code == "unknown-chunk"


@pytest.mark.parametrize("options", [{"chunk_depth": 3}, {"doc_separator": "#", "doc_map": {"a": "b"}}])
def test_options_that_cannot_be_followed(options):
    with pytest.raises(rankeval.UsageError):
        value({"q": {"a": 1}}, {"q": {"a": 1}}, "RR", **options)


@pytest.mark.parametrize("text", [qrels_text, run_text])
def test_excluded_pairs_leave_both_the_run_and_the_qrels(text):
    qrels, run = random_inputs(2, missing=False, grades=(0, 1, 2))
    seen = {query: {f"doc{number}": 1 for number in range(int(query), int(query) + 8)} for query in qrels}

    def without(given):
        kept = {
            query: {doc: each for doc, each in docs.items() if doc not in seen[query]} for query, docs in given.items()
        }
        return {query: docs for query, docs in kept.items() if docs}

    files = saved("qrels", qrels_text(qrels)), saved("run", run_text(run))
    ours = by_query(*files, "AP", exclude=saved("seen", text(seen)), check=True, missing="skip")
    assert ours == pytest.approx(theirs(without(qrels), without(run)))


def test_an_update_notices_another_map_or_other_exclusions():
    files = saved("qrels", "q 0 a 1\nq 0 b 1\n"), saved("run", "q Q0 c1 1 2 x\nq Q0 c2 2 1 x\n")

    def reused(mapping, excluded):
        options = ["--doc-map", saved("map", mapping), "--exclude", saved("seen", excluded)]
        return "reused 1" in cli("eval", *files, *options, "--update", "-o", "scores.parquet").stderr

    assert not reused("c1 a\nc2 b\n", "q 0 a 1\n")
    assert reused("c2 b\nc1 a\n", "q Q0 a 1 1 x\n")
    assert not reused("c1 b\nc2 a\n", "q 0 a 1\n")
    assert not reused("c1 b\nc2 a\n", "q 0 b 1\n")


@pytest.mark.parametrize(
    "run, expected",
    [
        ("org_convdr", [0.361081, 0.372219, 0.207876, 0.683661]),
        ("org_manual_bm25", [0.406929, 0.400088, 0.222114, 0.725065]),
    ],
)
def test_passages_of_cast(shared, run, expected):
    files = shared / "data/cast21/docs.qrels", shared / f"data/cast21/{run}.gz"
    assert "--doc-separator '-'" in refusal(*files).message
    summary = rankeval.evaluate(*files, ["nDCG@3,500", "AP@500", "RR"], doc_separator="-").summary
    assert summary.iloc[0, 1:5].tolist() == pytest.approx(expected, abs=1e-6)


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=6), st.integers(1, 6))
def test_a_list_may_name_its_chunks_by_their_documents(sources, depth):
    seen = list(dict.fromkeys(sources[:depth]))
    found = value({"q": ["a"]}, {"q": sources}, "RR", duplicates="best", chunk_depth=depth)
    assert found == (1 / (seen.index("a") + 1) if "a" in seen else 0)
