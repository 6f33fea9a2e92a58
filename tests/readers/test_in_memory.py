import copy

import ir_measures
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from support import BM25, DENSE, QRELS, nested, refusal, saved, value

import rankeval


def as_tuples(table):
    kind = ir_measures.ScoredDoc if "score" in table else ir_measures.Qrel
    return (kind(*row) for row in table.to_numpy().tolist())


FORMS = {
    "DataFrame": lambda table: table,
    "objects": lambda table: table.astype(object),
    "categories": lambda table: table.astype({"query_id": "category", "doc_id": "category"}),
    "integer query ids": lambda table: table.astype({"query_id": int}),
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "PyTerrier": lambda table: table.rename(
        columns={"query_id": "qid", "doc_id": "docno", "relevance": "label"}
    ).assign(docid=1, query="some text"),
    "ranx's columns": lambda table: table.rename(columns={"query_id": "q_id", "relevance": "score"}),
    "Arrow": pa.table,
    "Polars": lambda table: pytest.importorskip("polars").from_pandas(table),
    "dicts": nested,
    "tuples": as_tuples,
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_scores_of_the_file(form):
    qrels, run = form(rankeval.read_qrels(QRELS)), form(rankeval.read_run(BM25))
    expected = rankeval.evaluate(QRELS, {"run": BM25}).per_query
    pd.testing.assert_frame_equal(rankeval.evaluate(qrels, run).per_query, expected, check_exact=True)


def test_the_digest_of_rows_depends_on_their_content_alone():
    def digest(run, **options):
        return rankeval.evaluate(QRELS, run, **options).provenance["runs"][0]["digest"]

    run = rankeval.read_run(BM25)
    assert digest(run) == digest(nested(run)) == digest(run, block_size=1000)
    assert len({digest(run), digest(run.assign(score=run["score"] + 1)), digest(run.replace("D68392", "D6839"))}) == 3


def test_inputs_are_never_changed():
    frames = rankeval.read_qrels(QRELS), rankeval.read_run(BM25).sample(frac=1, random_state=0)
    given = (*frames, *map(nested, frames))
    before = copy.deepcopy(given)
    rankeval.evaluate(*given[:2], depth=5, judged_only=True)
    rankeval.evaluate(*given[2:], depth=5, judged_only=True)
    assert given[0].equals(before[0]) and given[1].equals(before[1]) and given[2:] == before[2:]


def test_integer_ids_match_the_same_ids_in_a_file():
    qrels = saved("qrels", "1 0 1234567890123456789 1\n")
    assert value(qrels, {1: {1234567890123456789: np.float32(0.5), "x": 0}}, "RR") == 1


@pytest.mark.parametrize(
    "doc_ids, scores, code",
    [
        ([1.0, 2.0], [1, 2], "id-type"),
        (["a", 2.0], [1, 2], "id-type"),
        ([True, False], [1, 2], "id-type"),
        (["a", None], [1, 2], "no-id"),
        (pd.array([1, None], "Int64"), [1, 2], "no-id"),
        (["a", "b"], [1, np.nan], "bad-score"),
        ([1, "1"], [1, 2], "duplicate"),
    ],
)
def test_bad_columns_are_refused(doc_ids, scores, code):
    run = pd.DataFrame({"query_id": "q", "doc_id": doc_ids, "score": scores})
    assert refusal({"q": {"a": 1}}, run).code == code


def test_runs_are_named_by_their_keys():
    runs = {"one": rankeval.read_run(BM25), "two": DENSE, "three": nested(rankeval.read_run(BM25))}
    assert rankeval.evaluate(QRELS, runs).summary["run"].tolist() == list(runs)


def test_a_bad_run_raises_unless_problems_are_collected():
    runs = {"bad": saved("bad", "101 Q0 a 1 nan x\n"), "good": BM25}
    assert refusal(QRELS, runs).run == "bad"
    result = rankeval.evaluate(QRELS, runs, errors="collect")
    assert result.summary["run"].tolist() == ["good"]
    assert result.problems[["run", "severity", "line"]].to_numpy().tolist() == [["bad", "error", 1]]


def test_an_evaluator_keeps_nothing_from_earlier_runs():
    evaluator = rankeval.Evaluator(QRELS)
    for run in (BM25, DENSE, BM25):
        pd.testing.assert_frame_equal(evaluator.evaluate(run).per_query, rankeval.evaluate(QRELS, run).per_query)


def test_text_may_be_stored_as_views():
    def views(*texts):
        return pa.array(texts, pa.string_view())

    ids = views("x", "an id of more than twelve bytes")
    flat = pa.table({"query_id": views("q", "q"), "doc_id": ids, "rank": views("1", "2"), "score": views("2", "1")})
    coded = flat.set_column(1, "doc_id", pa.DictionaryArray.from_arrays([0, 1], ids))
    listed = pa.table({"query_id": views("q"), "hits": pa.ListArray.from_arrays([0, 2], ids)})
    for run in (flat, coded, listed):
        assert value({"q": [ids[1].as_py()]}, run, "RR", block_size=32) == 0.5
