"""Lists, pairs, records and arrays give the scores of the same data as TREC text."""

import dataclasses
import json
from collections import namedtuple
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import cli, codes, qrels_text, random_inputs, refusal, run_text, saved, value

import rankeval

MEASURES = ["AP", "nDCG@10", "RR", "NumRet"]
GRADES, UNSORTED = random_inputs(0, ties=False, grades=(0, 1, 1, 2, 3))
RUN = {query: dict(sorted(docs.items(), key=lambda pair: -pair[1])) for query, docs in UNSORTED.items()}
RELEVANT = {query: [doc for doc in docs if docs[doc]] for query, docs in GRADES.items() if any(docs.values())}
BINARY = {query: dict.fromkeys(docs, 1) for query, docs in RELEVANT.items()}
GOLD = {"q1": ["a"], "q2": ["b"]}

Hit = namedtuple("Hit", "docid score")


@dataclasses.dataclass
class Point:
    id: str
    score: float
    payload: dict


def hits(docs, id="doc_id", value="score"):
    return [{id: doc, value: number, "text": 'a "quoted" {text}, \\'} for doc, number in docs.items()]


def lines(records):
    return saved("file.jsonl", "".join(json.dumps(record) + "\n" for record in records))


def parquet(records):
    pq.write_table(pa.Table.from_pylist(records), "file.parquet", row_group_size=7)
    return "file.parquet"


def dataset(records):
    """Its stored table has a row that it does not show."""
    return pytest.importorskip("datasets").Dataset.from_list([records[0], *records]).select(range(len(records), 0, -1))


CONTAINERS = {
    "dicts": list,
    "generator": iter,
    "DataFrame": pd.DataFrame,
    "DataFrame of arrays": lambda records: pa.Table.from_pylist(records).to_pandas(),
    "DataFrame of Arrow": lambda records: pa.Table.from_pylist(records).to_pandas(types_mapper=pd.ArrowDtype),
    "columns": lambda records: pa.Table.from_pylist(records).to_pydict(),
    "Arrow": pa.Table.from_pylist,
    "Polars": lambda records: pytest.importorskip("polars").DataFrame(records),
    "dataset": dataset,
    "JSON Lines": lines,
    "JSON": lambda records: saved("file.json", json.dumps(records, indent=1)),
    "Parquet": parquet,
}
RUN_RECORDS = {
    "ids": lambda docs: {"retrieved": list(docs)},
    "hits": lambda docs: {"hits": hits(docs, "_id", "_score"), "tags": ["x"], "score": 0.5},
    "two lists": lambda docs: {"doc_ids": list(docs), "scores": list(docs.values())},
}
RUN_LISTS = {
    "lists": list,
    "tuples": tuple,
    "arrays": lambda docs: np.array(list(docs)),
    "iterators": iter,
    "pairs": lambda docs: list(docs.items()),
    "hits": hits,
    "named tuples": lambda docs: [Hit(*pair) for pair in docs.items()],
    "objects": lambda docs: [Point(*pair, {}) for pair in docs.items()],
}


def require_same(qrels, run, grades=GRADES, **options):
    texts = saved("qrels.txt", qrels_text(grades)), saved("run.txt", run_text(RUN))
    expected = rankeval.evaluate(*texts, MEASURES).per_query.drop(columns="run")
    result = rankeval.evaluate(qrels, run, MEASURES, block_size=2000, **options)
    pd.testing.assert_frame_equal(result.per_query.drop(columns="run"), expected, check_exact=True)


def each(form, data):
    return {query: form(docs) for query, docs in data.items()}


@pytest.mark.parametrize("form", RUN_LISTS.values(), ids=RUN_LISTS)
def test_a_list_is_a_ranking(form):
    require_same(GRADES, each(form, RUN))
    require_same(GRADES, {"name": each(form, RUN)})


@pytest.mark.parametrize("form", ["lists", "pairs", "hits"])
def test_lists_in_json(form):
    require_same(GRADES, saved("run.json", json.dumps(each(RUN_LISTS[form], RUN))))


@pytest.mark.parametrize("form", [list, set, frozenset, np.array])
def test_a_list_or_set_holds_the_relevant_documents(form):
    require_same(each(form, RELEVANT), RUN, BINARY)


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("fields", RUN_RECORDS.values(), ids=RUN_RECORDS)
def test_a_record_for_each_query_of_a_run(container, fields):
    records = [{"query_id": query, **fields(docs)} for query, docs in RUN.items()]
    require_same(GRADES, container([*records, {**records[0], "query_id": "none", **fields({})}]))


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
def test_a_record_for_each_query_of_the_qrels(container):
    graded = [{"qid": query, "judgments": hits(docs, "docid", "rating")} for query, docs in GRADES.items()]
    require_same(container(graded), RUN)
    require_same(container([{"question_id": query, "sources": docs} for query, docs in RELEVANT.items()]), RUN, BINARY)


def test_a_field_may_map_documents_to_values():
    records = [{"query_id": query, "docs": docs} for query, docs in GRADES.items()]
    as_map = pa.schema({"query_id": pa.string(), "docs": pa.map_(pa.string(), pa.int8())})
    for qrels in (records, lines(records), pa.Table.from_pylist(records, as_map)):
        require_same(qrels, RUN)


def test_other_containers():
    require_same(GRADES, rankeval.read_run(RUN).groupby("query_id").agg(list))
    require_same(GRADES, [{"id": query, "hits": list(docs)} for query, docs in RUN.items()])
    require_same(GRADES, pd.Series(each(list, RUN)))
    require_same(GRADES, list(each(list, RUN).items()))
    structs = [{"qid": query, "hits": {"id": list(docs), "score": list(docs.values())}} for query, docs in RUN.items()]
    require_same(GRADES, pa.Table.from_pylist(structs))
    require_same(GRADES, pa.Table.from_pylist(structs).to_reader())


def test_the_check_covers_lists_and_records():
    gold = lines({"query_id": query, "expected": docs} for query, docs in RELEVANT.items())
    runs = {"lists": each(list, RUN), "hits": [{"qid": query, "hits": hits(docs)} for query, docs in RUN.items()]}
    assert rankeval.evaluate(gold, runs, MEASURES, check=True).check.passed


def test_one_file_holds_both_qrels_and_run():
    gold = lines(
        [
            {"question": "Who won?", "mine": ["a"], "theirs": ["x", "a"], "scores": [9, 0]},
            {"question": "When was it?", "mine": ["b"], "theirs": ["b", "y"], "scores": [2, 1]},
        ]
    )
    named = ["--qrels-columns", "query_id=question,doc_id=mine", "--run-columns", "query_id=question,doc_id=theirs"]
    assert "0.7500" in cli("eval", gold, gold, "-m", "AP", *named).stdout
    assert "--qrels-columns doc_id=mine" in cli("eval", gold, gold, status=2).stderr


def test_one_table_holds_both_qrels_and_run():
    table = pd.DataFrame({"question": ["q1"], "expected": [["a"]], "answer_id": ["x"], "found": [["x", "a"]]})
    assert value(table, table, "RR") == 0.5
    assert value(table, table, "RR", qrels_columns="query_id=question,doc_id=answer_id,relevance=") == 1


def test_a_field_within_hits_can_be_named():
    run = [{"qid": "q1", "hits": [{"id": 1, "url": "x", "new": 1}, {"id": 2, "url": "a", "new": 2}]}]
    assert value({"q1": ["a"]}, run, "RR", run_columns={"doc_id": "url"}) == 0.5
    assert value({"q1": ["a"]}, run, "RR", run_columns={"doc_id": "url", "score": "new"}, order="score") == 1
    assert value({"q1": [2]}, run, "RR", run_columns={"doc_id": "hits"}) == 0.5
    for wrong in ({"doc_id": "uri"}, {"score": "old"}):
        assert refusal(GOLD, run, run_columns=wrong).code == "columns"
        assert refusal(GOLD, [{"qid": "q1", "hits": ["a"]}], run_columns=wrong).code == "columns"


def test_an_empty_list_is_a_query_with_no_answer():
    run = {"q1": ["a"], "q2": ["x"]}
    for qrels in ({"q1": ["a"], "q2": []}, saved("qrels.json", '{"q1": {"a": 1}, "q2": {}}')):
        for choice in ("zero", "skip"):
            assert value(qrels, run, "AP", no_relevant=choice) == {"zero": 0.5, "skip": 1}[choice]


@pytest.mark.parametrize("text", ['{"q1": {}, "q2": {}}', '{"q1": [], "q2": []}', '{"qid": "q1", "hits": []}'])
def test_a_run_of_empty_lists_scores_zero_with_a_warning(text):
    with pytest.warns(rankeval.RankevalWarning):
        assert value(GOLD, saved("run.json", text), "AP") == 0


@pytest.mark.parametrize(
    "run, words",
    [
        ({"q1": {"a", "b"}}, "set, which has no order"),
        ([{"qid": "q1", "hits": {"a", "b"}}], "set, which has no order"),
        ({"q1": ["a", "a"]}, "twice"),
        ({1: ["a"], "1": ["b"]}, "comes twice"),
        ([{"qid": "q1", "hits": ["a"]}, {"qid": "q1", "hits": ["b"]}], "comes twice"),
        (pd.Series([["a"], ["b"]], ["q1", "q1"]), "comes twice"),
        ({"q1": ["a"], "q2": {"b": 1.0}}, "another form"),
        ({"q1": [("a", 1.0)], "q2": ["bc"]}, "document id is empty"),
        ({"q1": [(1.0, "a")]}, "is a float"),
        ({"q1": [1, 2.0]}, "is a float"),
        ({"q1": [{"id": "a"}, "b"]}, "document id is empty"),
        ({"q1": [{"id": "a", "score": 1}, {"id": "b", "score": "low"}]}, "not a number"),
        ({"q1": [{"title": "a"}]}, "--run-columns doc_id=title"),
        ({"q1": ["a"], "q2": "b"}, "expected a list"),
        ({"q1": pd.Series([5, 6])}, "expected a list"),
        ([{"qid": "q1", "doc_ids": ["a", "b"], "scores": [1.0]}], "one score for each document"),
        ([{"qid": "q1", "first": ["a"], "second": ["b"]}], "--run-columns doc_id=first"),
        ([{"qid": "q1", "expected": ["a"]}], "The qrels go before the runs"),
        ([["a", "b"], ["c"]], "run_from_arrays"),
        (np.array([[1, 2]]), "run_from_arrays"),
    ],
)
def test_a_run_that_is_unclear_is_refused(run, words):
    assert words in refusal(GOLD, run).message


@pytest.mark.parametrize(
    "record, words",
    [
        ({"expected": None}, "no answer"),
        ({"doc_ids": ["a", "b"], "is_selected": [0, 1]}, "relevance=is_selected"),
        ({"doc_ids": ["a", "b"], "relevant": [0, 1]}, "doc_id=doc_ids"),
        ({"expected": [{"id": "a"}, {"id": "b", "is_supporting": False}]}, "relevance=expected.is_supporting"),
        ({"expected": ["a"], "found": ["b"], "relevance_scores": [2]}, "relevance=relevance_scores"),
        ({"negatives": ["a"]}, "doc_id=negatives"),
        ({"retrieved": ["a"]}, "The qrels go before the runs"),
        ({"expected": ["a"], "rating": 0}, "relevance=rating"),
    ],
)
def test_qrels_that_are_unclear_are_refused(record, words):
    qrels = [{"qid": "q1", **record}, {"qid": "q2", **{name: each or ["b"] for name, each in record.items()}}]
    assert words in refusal(qrels, GOLD).message


def test_a_hit_with_no_grade_among_graded_ones_is_not_judged_yet():
    qrels = [{"qid": "q1", "judgments": [{"id": "x"}, {"id": "y", "grade": 0}, {"id": "a", "grade": 1}]}]
    for given in (qrels, lines(qrels)):
        assert value(given, {"q1": ["x", "y", "a"]}, "RR") == 1 / 3


def test_a_failed_search_is_a_missing_query():
    result = rankeval.evaluate(GOLD, lines([{"qid": "q1", "error": "timeout"}, {"qid": "q2", "hits": ["b"]}]), "RR")
    assert result.summary[["RR", "missing"]].to_numpy().tolist() == [[0.5, 1]]


def test_records_that_are_no_run_are_skipped_in_a_directory():
    saved("runs/run.json", '{"q1": ["a"]}')
    saved("runs/topics.jsonl", '{"_id": "q1", "text": "Who won?", "metadata": {}}')
    saved("runs/questions.jsonl", '{"id": "q1", "question": "Who won?", "answers": ["Ada"]}')
    saved("runs/golden.jsonl", '{"qid": "q1", "expected": ["a"]}')
    assert rankeval.evaluate(GOLD, "runs", "RR").summary["RR"].tolist() == [0.5]


def test_a_column_may_name_the_run_of_each_record():
    records = [{"system": "A", "qid": "q1", "hits": ["a", "x"]}, {"system": "B", "qid": "q1", "hits": ["x", "a"]}]
    for runs in (records, pd.DataFrame(records), lines(records), parquet(records)):
        summary = rankeval.evaluate({"q1": ["a"]}, runs, "RR").summary
        assert summary[["run", "RR"]].to_numpy().tolist() == [["A", 1], ["B", 0.5]]
    assert "comes twice" in refusal(GOLD, [*records, {"system": "B", "qid": "q1", "hits": ["y"]}]).message


def test_scores_that_contradict_a_list_need_an_order():
    qrels = {query: ["d0"] for query in range(20)}
    run = {query: [(f"d{place}", place / 10) for place in range(5)] for query in qrels}
    assert "--order" in refusal(qrels, run).message
    assert [value(qrels, run, "RR", order=order) for order in ("rank", "distance")] == [1, 1]


def test_qrels_can_be_said_to_have_no_grades():
    qrels = [{"qid": "q1", "expected": [{"id": "a", "is_new": False}], "rating": 0}]
    assert value(qrels, {"q1": ["a"]}, "RR", qrels_columns="relevance=") == 1


def test_document_ids_are_never_opened():
    path = str(saved("doc.txt", "q1 Q0 a 1 1 tag\n"))
    for form in (list, tuple, iter, np.array, pa.array, lambda ids: pa.chunked_array([ids])):
        assert value({"q1": [path]}, {"q0": [], "q1": form(["x", path])}, "RR") == 0.5
    assert refusal(GOLD, [[path]]).code == "shape"
    assert value(GOLD, {"name": [Path(path)]}, "RR") == 0.5


def test_several_runs_of_lists_and_records():
    records = [{"id": "q1", "hits": ["x", "a"]}]
    runs = {"lists": {"q1": ["a"]}, "records": records, "tuples": [("q1", "a", 1.0)], "table": pd.DataFrame(records)}
    for given in (runs, list(runs.values())):
        assert rankeval.evaluate(GOLD, given, "RR").summary["RR"].tolist() == [0.5, 0.25, 0.5, 0.25]
    assert value(GOLD, {query: [{"qid": query, "docid": "a"}] for query in GOLD}, "RR") == 0.5


@pytest.mark.parametrize("kind", [np.int64, np.int32, np.uint64, str, object])
@pytest.mark.parametrize("scores", [None, "distances", "similarities", "ties"])
def test_arrays_rank_in_the_given_order(kind, scores):
    doc_ids = np.array([[7, 3, 9], [1, 5, -1], [-1, -1, -1]]).astype(kind)
    rising = np.tile([0.1, 0.2, 0.3], (3, 1))
    values = {None: None, "distances": rising, "similarities": -rising, "ties": 0 * rising}[scores]
    run = rankeval.run_from_arrays(np.array([10, 20, 30]), doc_ids, values)
    result = rankeval.evaluate({10: [9], 20: [1], 30: [4]}, run, ["RR", "NumRet"])
    assert result.per_query[["RR", "NumRet"]].to_numpy().tolist() == [[1 / 3, 3], [1, 2], [0, 0]]
    assert codes(result.problems) == {"missing-queries"}


def test_arrays_of_nothing_but_padding_score_zero():
    assert value(GOLD, rankeval.run_from_arrays(["q1"], [[-1, -1]]), "RR") == 0


def test_scores_that_are_in_no_order_get_a_warning():
    with pytest.warns(rankeval.RankevalWarning, match="given order"):
        run = rankeval.run_from_arrays(["q1"], [["x", "a", "y"]], [[1, 3, 2]])
    assert value({"q1": ["a"]}, run, "RR") == 0.5


@pytest.mark.parametrize(
    "arguments, words",
    [
        ((["q"], [[0.5]], [[1]]), "ids go before the scores"),
        ((["q"], [1, 2]), "two dimensions"),
        ((["q", "r"], [[1, 2], [3]]), "differ in length"),
        ((["q", "r"], [[1]]), "2 query_ids for 1 row"),
        (([1, "1"], [[1], [2]]), "comes twice"),
        (({"q", "r"}, [[1], [2]]), "order of the rows"),
        (([1.0], [[1]]), "text or an integer"),
        ((["q"], [[1]], [[1, 2]]), "shape"),
    ],
)
def test_bad_arrays_are_refused(arguments, words):
    with pytest.raises(rankeval.UsageError, match=words):
        rankeval.run_from_arrays(*arguments)
