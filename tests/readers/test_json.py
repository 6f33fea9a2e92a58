"""JSON is read in pieces. Python's own parser, which reads it whole, is the oracle."""

import gzip
import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, refusal, saved, value

import rankeval

QRELS = {"q": {"a": 1}}
IDS = st.text('ab"\\{}[]:, \né\U0001f600/', min_size=1, max_size=5)
SCORES = st.floats(allow_nan=False) | st.integers(-9, 9)
STYLES = [{}, {"separators": (",", ":")}, {"indent": 2, "ensure_ascii": False}, {"separators": (" , ", " : ")}]
SMALL_BLOCKS = {"block_size": 20_000}


def rows(path, **options):
    return rankeval.read_run(path, order="score", **options).to_numpy().tolist()


def rows_of(run):
    return [[query, doc, score] for query, docs in run.items() for doc, score in docs.items()]


def large_run():
    """About 400 KB as nested JSON, with everything in its ids that could mislead a cut."""
    chance = random.Random(0)

    def id_of(number):
        return "".join(chance.choices(['"', "\\", "},", '":{', "]", "é", "x"], k=2)) + str(number)

    return {id_of(query): {id_of(doc): chance.random() for doc in range(query % 60)} for query in range(400)}


def records(run):
    return [{"query_id": query, "doc_id": doc, "score": score} for query, doc, score in rows_of(run)]


def nested_records(run):
    return [{"qid": query, "hits": [{"id": doc, "score": docs[doc]} for doc in docs]} for query, docs in run.items()]


FORMS = {
    "nested": json.dumps,
    "indented": lambda run: json.dumps(run, indent=1, ensure_ascii=False),
    "text scores": lambda run: json.dumps(
        {query: {doc: repr(docs[doc]) for doc in docs} for query, docs in run.items()}
    ),
    "pairs": lambda run: json.dumps({query: list(docs.items()) for query, docs in run.items()}),
    "MTEB": lambda run: json.dumps({"mteb_model_meta": {"name": "m"}, "en": {"dev": {"q": {"a": 1}}, "test": run}}),
    "records": lambda run: json.dumps(records(run)),
    "nested records": lambda run: json.dumps(nested_records(run)),
    "lines": lambda run: "\n".join(map(json.dumps, records(run))),
    "blank lines": lambda run: "\r\n\r\n".join(map(json.dumps, records(run))),
    "nested lines": lambda run: "\n".join(map(json.dumps, nested_records(run))),
}


@given(st.dictionaries(IDS, st.dictionaries(IDS, SCORES, max_size=4), min_size=1, max_size=4), st.sampled_from(STYLES))
def test_any_ids_and_scores(run, style):
    assert rows(saved("run.json", json.dumps(run, **style))) == rows_of(run)


@pytest.mark.parametrize("form", FORMS, ids=FORMS)
def test_a_large_file_loses_nothing_at_its_cuts(form):
    run = large_run()
    subset = {"subset": "test"} if form == "MTEB" else {}
    assert rows(saved("run.json", FORMS[form](run)), **SMALL_BLOCKS, **subset) == rows_of(run)


@pytest.mark.parametrize("form", ["nested", "indented", "pairs", "MTEB", "records", "lines"])
def test_damage_is_refused_at_the_place_that_python_names(form):
    text = FORMS[form](large_run())
    text = text.replace('"dev": {"q": {"a": 1}}, ', "")
    for start in (len(text) // 2, len(text) - 200):
        place = text.index("0.", start)
        for damaged in (text[:place] + "@" + text[place:], text[:place]):
            line = damaged[:place].count("\n") + 1
            column = len(damaged[:place].rpartition("\n")[2].encode()) + 1
            problem = refusal(QRELS, saved("run.json", damaged), order="score", **SMALL_BLOCKS)
            assert (problem.code, problem.unit, problem.line) == ("json", "line", line)
            assert form == "indented" or f"column {column}." in problem.message


@pytest.mark.parametrize(
    "text, code",
    [
        ('{"q": {"a": 1}} {"r": {"a": 1}}', "json"),
        ('{"q": {"a": 1}}]', "json"),
        ('{"q": {"a": 1}]', "json"),
        ('{"q": {"a": 1 "b": 2}}', "json"),
        ('{"q": {"a": 1}, "r', "json"),
        ('[{"qid": "q", "docid": "a", "score": 1}] x', "json"),
        ('{"mteb_model_meta": {}, "en": {"test": {"q": {"a": 1}}}', "json"),
        ('{"q": {"a": 1, "b": 2, "a": 3}}', "duplicate"),
        ('{"q": {"a": 1, "\\u0061": 3}}', "duplicate"),
        ('{"q": {"a": 1}, "q": {"b": 1}}', "duplicate"),
        ('{"q": ["a"], "q": ["b"]}', "duplicate"),
        ('{"qid": "q", "docid": "a", "score": 1}\n{"qid": "q", "docid": "b", "score": null, "score": 2}', "duplicate"),
        ('[{"qid": "q", "docid": "a", "score": 1}, {"qid": "q", "docid": "b", "docid": "c", "score": 2}]', "duplicate"),
        ('{"qid": "q", "hits": [{"id": "a"}, {"id": "b", "id": "c"}]}', "duplicate"),
        ('{"qid": "q", "docid": "a", "score": 1}\n{"qid": "q", "docid": 1.0, "score": 1}', "id-type"),
        ('{"qid": "q", "docid": "a", "score": 1}\n{"qid": "q", "docid": "\\udc00", "score": 1}', "id-type"),
        ('{"qid": "q", "docid": "a", "score": 1}\n[1]', "shape"),
        ('{"q": {"a": 1, "\\ud800": 2}}', "id-type"),
        ('{"q": {"a": NaN}}', "bad-score"),
        ('{"q": {"a": 1, "b": null}}', "bad-score"),
        ('{"q": {"a": 1, "b": [1]}}', "bad-score"),
        ('{"q": {"a": 1}, "r": {"a": 1}, "name": "bm25"}', "shape"),
        ('{"bm25": {"q": {"a": 1}}}', "too-deep"),
        ('{"q": ' + "[" * 5000, "too-deep"),
        ('{"query_id": {"0": "q"}, "doc_id": {"0": "a"}, "score": {"0": 1}}', "shape"),
        ('{"qid": "q", "hits": ["a"]}\n{"seconds": 3}', "no-id"),
        ('[{"qid": "q", "docid": "a", "score": 1}, null]', "shape"),
        ('{"qid": "q", "hits": [{"id": ["a"]}, {"id": null}]}', "columns"),
        ("{}", "empty"),
        ("[]", "empty"),
        (b'{"q": {"a": 1, "\xe9": 2}}', "encoding"),
    ],
    ids=lambda given: str(given)[:60],
)
def test_bad_json_is_refused(text, code):
    assert refusal(QRELS, saved("run.json", text)).code == code


def test_a_query_that_comes_again_much_later_is_refused_or_merged():
    run = {f"q{number}": {"a": 1.5} for number in range(20_000)}
    path = saved("run.json", json.dumps(run)[:-1] + ', "q0": {"b": 2}}')
    assert "comes twice" in refusal({"q0": ["a"]}, path, **SMALL_BLOCKS).message
    assert value({"q0": ["a"]}, path, "RR", duplicates="best", **SMALL_BLOCKS) == 0.5


def test_a_query_of_many_megabytes():
    docs = {f"{number:0500}": -number for number in range(24_000)}
    path = saved("run.json", json.dumps({"p": {"a": 1}, "q": docs, "r": {"a": 1}}))
    assert value({"q": [f"{23_999:0500}"]}, path, "RR") == 1 / 24_000


def test_records_may_change_their_types_and_be_long():
    first = {"qid": 1, "hits": [{"id": 7, "score": 2, "text": "x" * 200_000}]}
    second = {"qid": "q", "hits": [{"id": "x", "score": "2.5"}, {"id": "a", "score": 1}]}
    path = saved("run.jsonl", f"{json.dumps(first)}\n{json.dumps(second)}")
    assert value({1: [7], "q": ["a"]}, path, "RR") == 0.75


def test_a_response_of_parallel_lists_is_refused_with_an_option_that_reads_it():
    qrels = saved("qrels", "q1 0 a 1\nq2 0 b 1\n")
    responses = {"q1": {"ids": [["a", "b"]], "distances": [[1, 5]]}, "q2": {"ids": [["c", "b"]], "distances": [[1, 5]]}}
    run = saved("run.json", json.dumps(responses))
    assert "--run-columns doc_id=ids." in cli("eval", qrels, run, status=2).stderr
    assert "0.7500" in cli("eval", qrels, run, "-m", "RR", "--run-columns", "doc_id=ids").stdout


def test_true_and_false_are_grades():
    assert value(saved("qrels.json", '{"q": {"true": false, "a": true}}'), {"q": ["true", "a"]}, "RR") == 0.5


@pytest.mark.parametrize(
    "start, repeated, words",
    [
        ('{"q": {', '"a": 1.5, ', "twice"),
        ("{", '"q": {"a": 1}, ', "twice"),
        ('{"q": [', "1,", "limit"),
        ('{"q": {"', "a", "limit"),
        ('{"qid": "q", "hits": [', "1,", "limit"),
    ],
)
def test_an_endless_file_is_refused_long_before_its_end(start, repeated, words):
    member = gzip.compress(repeated.encode() * (2**20 // len(repeated)))
    path = saved("run.json.gz", gzip.compress(start.encode()) + member * 4000)
    assert words in cli("eval", saved("qrels", "q 0 a 1\n"), path, status=2).stderr
