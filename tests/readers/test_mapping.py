"""Which field plays which role: by a path, by a name if there is one answer, and otherwise by asking."""

import dataclasses
import gzip
import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import cli, codes, refusal, saved, value

import rankeval

GOLD = {"q1": ["a"], "q2": ["b"]}
RUN = {"q1": ["x", "a"], "q2": ["b", "y"]}
TREC_RUN = "q1 Q0 x 1 2 t\nq1 Q0 a 2 1 t\nq2 Q0 b 1 1 t\n"


def lines(records, name="file"):
    return saved(name, "".join(json.dumps(record) + "\n" for record in records))


def offered(problem):
    return [shlex.split(option)[0] for option in re.findall(r"--\w+-columns ('[^']*'|\S+)", problem.message)]


@dataclasses.dataclass
class Document:
    metadata: dict
    id: None = None


class Node:
    def __init__(self, source):
        self._source = source

    @property
    def source(self):
        return self._source

    @property
    def costly(self):
        raise AssertionError("A property that no path names is never run.")


@pytest.mark.parametrize(
    "hit, path",
    [
        (lambda doc: {"_id": 1, "_source": {"url": doc}}, "_source.url"),
        (lambda doc: {"_id": 1, "_source": {"url": doc}}, "url"),
        (lambda doc: {"a.b": doc, "a": {"b": "wrong"}}, "a.b"),
        (lambda doc: Document({"source": doc}), "metadata.source"),
        (lambda doc: (Document({"source": doc}), 0.5), "0.metadata.source"),
        (lambda doc: (7, "text", doc), "2"),
        (lambda doc: {"node": Node(doc)}, "node.source"),
    ],
)
def test_a_path_leads_to_the_document(hit, path):
    run = {query: list(map(hit, docs)) for query, docs in RUN.items()}
    assert value(GOLD, run, "RR", run_columns={"doc_id": path}) == 0.75


def test_a_tail_that_two_paths_share_is_asked_about():
    run = {query: [{"old": {"url": "z" + doc}, "new": {"url": doc}} for doc in docs] for query, docs in RUN.items()}
    assert offered(refusal(GOLD, run, run_columns="doc_id=url")) == ["doc_id=old.url", "doc_id=new.url"]


def test_a_response_whose_ids_match_nothing_is_refused_until_they_are_stated():
    def response(docs):
        hits = [{"_id": place, "_score": -place, "_source": {"url": doc}} for place, doc in enumerate(docs)]
        return {"took": 3, "_shards": {"total": 1}, "hits": {"total": {"value": 2}, "hits": hits}}

    records = [{"query_id": query, **response(docs)} for query, docs in RUN.items()]
    for run in (lines(records), {query: response(docs) for query, docs in RUN.items()}):
        assert "doc_id=hits.hits._source.url" in offered(refusal(GOLD, run))
        assert value(GOLD, run, "RR", run_columns="doc_id=_source.url") == 0.75
        assert value(GOLD, run, "RR", run_columns="doc_id=_id") == 0


@pytest.mark.parametrize(
    "response, path",
    [
        (lambda docs: {"matches": [{"id": doc, "values": []} for doc in docs], "namespace": ""}, None),
        (lambda docs: {"ids": [docs], "embeddings": None, "documents": [["text"] * len(docs)]}, "doc_id=ids"),
    ],
)
def test_a_dict_of_responses_is_one_run(response, path):
    assert value(GOLD, {query: response(docs) for query, docs in RUN.items()}, "RR", run_columns=path) == 0.75


@pytest.mark.parametrize("more", [{}, {"name": "mine"}, {"metric": {"precision": {"k": 5}}}])
def test_records_under_a_key_are_not_one_query(more):
    def wrapped(name, data):
        records = [{"id": query, "documents": docs} for query, docs in data.items()]
        return saved(name, json.dumps({"questions": records} | more))

    assert value(wrapped("gold", GOLD), wrapped("run", RUN), "AP") == 0.75


def test_the_keys_of_a_dict_under_a_wrapper_can_be_the_queries():
    run = saved("run", json.dumps({"bm25": RUN}))
    (option,) = offered(refusal(GOLD, run))
    assert value(GOLD, run, "RR", run_columns=option, check=True) == 0.75


def test_one_key_with_hits_can_be_a_query():
    run = saved("run", json.dumps({"q1": [{"id": "x", "text": "no"}, {"id": "a", "text": "yes"}]}))
    assert "query_id=*" in offered(refusal({"q1": ["a"]}, run))
    assert value({"q1": ["a"]}, run, "RR", run_columns="query_id=*") == 0.5


def test_fields_that_agree_need_no_question_but_get_a_note():
    table = pd.DataFrame({"query": ["why", "how"], "topic": ["q1", "q2"], "pid": ["a", "b"], "rating": 1, "grade": 1.0})
    result = rankeval.evaluate(table, RUN, "RR")
    assert result.summary["RR"].item() == 0.75
    assert "query_id=topic,doc_id=pid,relevance=grade" in result.problems["message"].item()


@pytest.mark.parametrize("last", [False, True])
def test_one_row_anywhere_shows_that_a_topic_spans_queries(last):
    rows = [f"t{number},query {number},a,1\n" for number in range(3000)]
    rows.insert(len(rows) * last, "t7,another,b,1\n")
    qrels = saved("qrels", "topic,query,doc_id,relevance\n" + "".join(rows))
    assert offered(refusal(qrels, RUN, block_size=5000)) == ["query_id=topic", "query_id=query"]


@pytest.mark.parametrize(
    "record, options",
    [
        (
            {"expected_source": "a", "expected_keywords": ["price"]},
            ["doc_id=expected_source", "doc_id=expected_keywords"],
        ),
        ({"retrieval_gt": [["101", "102"]]}, ["doc_id=retrieval_gt"]),
    ],
)
def test_what_could_be_the_documents_is_asked_about(record, options):
    assert offered(refusal([{"id": "q1", **record}], RUN)) == options


def test_answers_are_not_documents():
    assert value([{"id": "q1", "expected_answers": ["Paris"], "doc_ids": ["a"]}], {"q1": ["x", "a"]}, "RR") == 0.5


@pytest.mark.parametrize("other", [["no", "yes", "no"], [0, 1, 0], [False, True, False]])
def test_a_score_beside_a_possible_grade_is_asked_about(other):
    table = pd.DataFrame({"query_id": "q1", "doc_id": list("xay"), "score": [2, 1, 1], "verdict": other})
    for qrels in (table, saved("qrels", table.to_csv())):
        assert offered(refusal(qrels, RUN))[:2] == ["relevance=score", "relevance=verdict"]
        assert value(qrels, {"q1": ["x", "a"]}, "RR", qrels_columns="relevance=verdict") == 0.5


def test_a_second_score_matters_only_if_it_orders_the_run_otherwise():
    run = pd.DataFrame({"query_id": "q1", "doc_id": ["x", "a"], "score": [2.5, 1.5]})
    assert value({"q1": ["a"]}, run.assign(distance=[0.1, 0.2], bm25_score=[9, 3]), "RR") == 0.5
    assert offered(refusal(GOLD, run.assign(distance=[0.2, 0.1]))) == ["score=score", "score=distance"]
    assert value({"q1": ["a"]}, run.assign(distance=[0.2, 0.1], rank=[1, 2]), "RR") == 0.5


@pytest.mark.parametrize("block_size", [30, 1 << 20])
def test_rows_without_ids_are_numbered_within_their_query(block_size):
    table = saved("scored", "qid,click,score\n1,0,0.9\n2,1,0.8\n1,1,0.5\n2,0,0.1\n1,,0.7\n")
    options = {"qrels_columns": "doc_id=,relevance=click", "run_columns": "doc_id=", "block_size": block_size}
    assert value(table, table, "RR", **options) == (1 / 3 + 1) / 2


LATE = {
    "grades of a list": ("qrels", {"expected": ["a", "b"]}, {"labels": [0, 3]}),
    "grade of a hit": ("qrels", {"expected": [{"id": "a"}]}, {"expected": [{"id": "a", "grade": 2}]}),
    "another list": ("qrels", {"expected": ["a"]}, {"gold": ["b"]}),
    "run": ("run", {"doc_id": "a", "score": 1.5}, {"run": "dense"}),
    "second score": ("run", {"doc_id": "a", "score": 1.5}, {"other_score": 1}),
    "first hits": ("run", {"hits": []}, {"hits": [{"id": "x", "score": 2}, {"id": "a", "score": 1}]}),
    "score of a hit": ("run", {"hits": [{"id": "a"}]}, {"hits": [{"id": "x", "score": 1}, {"id": "a", "score": 2}]}),
    "harmless": ("run", {"hits": ["x", "a"]}, {"error": {"code": 7}}),
}


@pytest.mark.parametrize("case", LATE)
@pytest.mark.parametrize("write", [lines, lambda records: saved("file", json.dumps(records))], ids=["lines", "list"])
def test_a_field_counts_wherever_it_first_appears(case, write):
    kind, usual, late = LATE[case]
    records = [{"query_id": f"q{number}", "padding": "x" * 500, **usual} for number in range(600)]
    records[-1] |= late
    other = {record["query_id"]: ["a"] for record in records}

    def outcome(given):
        try:
            return value(*((given, other) if kind == "qrels" else (other, given)), "nDCG", block_size=20_000)
        except rankeval.InputError:
            return "refused"

    assert outcome(write(records)) == outcome(write(records[::-1])) == outcome(records)


def test_a_system_with_only_empty_lists_is_a_run():
    records = [{"system": "old", "qid": "q1", "hits": ["a"]}, {"system": "crashed", "qid": "q1", "hits": []}]
    for order in (records, records[::-1]):
        summary = rankeval.evaluate({"q1": ["a"]}, lines(order), "RR").summary
        assert dict(zip(summary["run"], summary["RR"])) == {"old": 1, "crashed": 0}


@pytest.mark.parametrize("name", ["with_metadata.json", "config.json", "best.log"])
@pytest.mark.parametrize("run", [RUN, {"q1": {"d-1": 2.5, "a": 1.5}, "q2": {"b": 1.5}}])
def test_nothing_that_reads_as_a_run_is_skipped_for_its_name(name, run):
    saved(f"runs/{name}", json.dumps(run))
    assert value(GOLD, "runs", "RR") == 0.75


@pytest.mark.parametrize("block_size", [30, 1 << 20])
def test_runs_that_were_joined(block_size):
    joined = saved("joined", TREC_RUN + "q1 Q0 z 1 9 other\n")
    assert offered(refusal(GOLD, joined, block_size=block_size)) == ["run=tag", "run="]
    assert rankeval.evaluate(GOLD, joined, "RR", run_columns="run=tag").summary["RR"].tolist() == [0.75, 0]
    assert value(GOLD, joined, "RR", run_columns="run=") == (1 / 3 + 1) / 2
    assert value(GOLD, saved("stages", TREC_RUN + "q1 Q0 z 3 0 other\n"), "RR") == 0.75


def test_exclusions_have_fields_of_their_own():
    records = [{"id": "q1", "gold_ids": ["a"], "excluded_ids": ["x"], "clicked": ["a", "x"]}]
    assert value(GOLD, RUN, "RR", exclude=lines(records)) == 1
    assert value(GOLD, RUN, "NumRet", exclude=records, exclude_columns="doc_id=clicked") == 2
    with pytest.raises(rankeval.UsageError):
        rankeval.evaluate(GOLD, RUN, exclude_columns="doc_id=clicked")


@pytest.mark.parametrize(
    "options", [{"run_columns": "doc_id=url"}, {"qrels_columns": "relevance=v"}, {"grades": "E=1"}]
)
def test_an_option_that_applies_to_no_input_is_refused(options):
    assert refusal(saved("qrels", "q1 0 a 1\n"), saved("run", TREC_RUN), **options).code.startswith("unused-")


def test_an_option_may_apply_to_only_some_runs():
    runs = [saved("run", TREC_RUN), {query: [{"url": doc} for doc in docs] for query, docs in RUN.items()}]
    assert rankeval.evaluate(GOLD, runs, "RR", run_columns="doc_id=url").summary["RR"].tolist() == [0.75, 0.75]


IDS = st.lists(st.text("ab1 ,'\"\\[]é", min_size=1, max_size=4), min_size=1, max_size=4, unique=True)


@given(IDS, st.sampled_from([repr, json.dumps, lambda ids: str(np.array(ids))]))
def test_a_cell_may_spell_a_list(ids, spell):
    table = pd.DataFrame({"query_id": ["q1"], "retrieved_ids": [spell(ids)]})
    for run in (table, saved("run", table.to_csv(index=False))):
        assert rankeval.read_run(run)["doc_id"].tolist() == ids


@pytest.mark.parametrize("rows", [["a", "['b']"], ["['b']", "a"]])
def test_lists_and_single_ids_do_not_mix(rows):
    assert refusal(pd.DataFrame({"query_id": list(GOLD), "gold_ids": rows}), RUN).code == "shape"


def test_a_separator_splits_cells():
    qrels = saved("qrels", "query_id,gold_ids,labels\nq1,a,1\nq2,b | y,0|1\n")
    assert "--list-separator '|'" in refusal(saved("bare", "query_id,gold_ids\nq1,a\nq2,b|y\n"), RUN).message
    for run in (saved("lists", "qid,results\nq1,x|a\nq2,b|y\n"), rankeval.read_run(RUN)):
        assert value(qrels, run, "RR", list_separator="|") == 0.5


@pytest.mark.parametrize(
    "text", ["query_id,doc_id,label\nq1,a,Exact\nq1,x,other\nq1,y,1\n", "q1 0 a Exact\nq1 0 x other\nq1 0 y 1\n"]
)
def test_words_and_numbers_are_mapped_to_grades(text):
    qrels = saved("qrels", text)
    assert rankeval.read_qrels(qrels, grades="exact=2,Other=0,1.0=3")["relevance"].tolist() == [2, 0, 3]
    assert refusal(qrels, RUN, grades={"Exact": 2}).code == "bad-grade"


@pytest.mark.parametrize("column, cells, asks", [("grade", "1,0", False), ("mine", "1,1", True), ("mine", "ok,", True)])
def test_grades_in_a_column_that_was_added_to_a_sheet(column, cells, asks):
    first, second = cells.split(",")
    sheet = saved("sheet.csv", f"query_id,doc_id,relevance,best_rank,{column}\nq1,a,,1,{first}\nq1,x,,2,{second}\n")
    if asks:
        assert f"relevance={column}" in offered(refusal(sheet, RUN))
    else:
        assert rankeval.read_qrels(sheet)["relevance"].tolist() == [1, 0]
    assert "--force" in cli("pool", saved("run", TREC_RUN), "--depth", 1, "-o", sheet, status=2).stderr


def test_sampled_qrels_keep_their_strata():
    qrels = rankeval.read_qrels(saved("qrels", "1 0 a 2 -1\n1 0 b 1 1\n"))
    assert qrels[["doc_id", "relevance", "stratum"]].to_numpy().tolist() == [["a", -1, "2"], ["b", 1, "1"]]


@pytest.mark.parametrize("doc", ["#N/A", "#REF!", "1.23457E+18"])
def test_an_id_that_looks_damaged_comes_back_from_our_own_csv(doc):
    rankeval.merge([{"q": {doc: 1}}], output="merged.csv")
    assert rankeval.read_qrels("merged.csv")["doc_id"].tolist() == [doc]


@pytest.mark.parametrize("option", ["queries", "query_info", "exclude"])
def test_a_side_table_that_only_repeats_itself_is_refused(option):
    packed = gzip.compress(b"query_id,doc_id\n") + gzip.compress(b"q1,a\n" * 1_000_000) * 1000
    assert refusal(GOLD, RUN, **{option: saved("table", packed)}).code == "too-large"


def test_a_column_that_only_the_last_record_of_a_side_table_has():
    records = [{"qid": f"other{number}"} for number in range(9000)] + [{"qid": "q1", "kind": "late"}]
    result = rankeval.evaluate(GOLD, RUN, "RR", query_info=lines(records), by="kind", block_size=1000)
    assert "late" in result.summary["group"].tolist()
    assert "no-query-info" in codes(result.problems)


def test_a_stated_field_that_one_run_lacks_is_refused():
    renamed = saved("new.csv", "query_id,doc_id,score,ce_v2\nq1,a,2,0\nq1,x,1,1\n")
    usual = saved("old.csv", "query_id,doc_id,score,ce\nq1,a,2,1\nq1,x,1,0\n")
    assert refusal(GOLD, [usual, renamed], run_columns="score=ce").file == "new.csv"


@pytest.mark.parametrize(
    "qrels, run, option, rr",
    [
        (
            [{"id": "q", "expected": ["a"]}],
            {"doc_ids": ["a"], "output": ["x", "a"]},
            {"run_columns": "doc_id=output"},
            0.5,
        ),
        ([{"id": "q", "sources": ["a"]}], {"sources": ["a"], "error": "timeout"}, {"run_columns": "doc_id=sources"}, 1),
        ({"q": ["a"]}, {"hits": [{"id": "x", "rank": 2}, {"id": "a", "rank": 1}]}, {"run_columns": "rank="}, 0.5),
        ({"q": ["a"]}, {"hits": [{"id": "x", "rank": 2}, {"id": "a", "rank": 1}]}, {"run_columns": "rank=rank"}, 1),
        (
            [{"id": "q", "expected_ids": ["x", "a"], "expected_scores": [0, 1]}],
            {"hits": ["x", "a"]},
            {"qrels_columns": "relevance=expected_scores"},
            0.5,
        ),
        (
            [{"id": "q", "judgments": [{"doc_id": "x", "match": False}, {"doc_id": "a", "match": True}]}],
            {"hits": ["x", "a"]},
            {"qrels_columns": "relevance=match"},
            0.5,
        ),
    ],
)
def test_what_could_be_read_in_two_ways_is_asked_about(qrels, run, option, rr):
    records = [{"id": "q"} | run]
    assert "-columns" in refusal(qrels, records).message
    assert rankeval.evaluate(qrels, records, "RR", **option).summary["RR"].item() == rr


def test_the_second_of_a_pair_is_no_grade_once_the_first_is_picked_out():
    facts = [{"id": "q", "supporting_facts": [["a", 0], ["b", 2]]}]
    assert refusal(facts, {"q": ["a"]}, qrels_columns="doc_id=supporting_facts.0").code == "columns"
    settled = "doc_id=supporting_facts.0,relevance="
    assert rankeval.evaluate(facts, {"q": ["a"]}, "RR", qrels_columns=settled).summary["RR"].item() == 1


@pytest.mark.parametrize("row, rr", [("x|a,0|1", 0.5), ("x|a,0", 0)])
def test_grades_beside_a_cell_of_ids_count(row, rr):
    qrels = saved("gold.csv", f"query_id,doc_ids,relevance\nq,{row}\n")
    assert rankeval.evaluate(qrels, {"q": ["x", "a"]}, "RR", list_separator="|").summary["RR"].item() == rr


def test_a_list_of_numpys_scalars_in_a_cell():
    run = saved("run.csv", "query_id,retrieved\nq,\"[np.str_('x'), np.str_('a')]\"\n")
    assert rankeval.evaluate({"q": ["a"]}, run, "RR").summary["RR"].item() == 0.5


@pytest.mark.parametrize("content", ["", '{"q1": ["a"], "q2": ["', "Traceback (most recent call last):\n"])
def test_a_crashed_run_that_is_named_like_settings_fails_the_gate(content):
    saved("new/good.json", json.dumps(RUN))
    saved("new/with_metadata.json", content)
    files = saved("qrels", json.dumps(GOLD)), "new", "--baseline", saved("old", json.dumps(RUN))
    assert "with_metadata" in cli("compare", *files, "-m", "RR", "--max-drop", "2%", status=2).stderr


def test_hits_in_cells_count_after_many_empty_lists():
    table = pd.DataFrame({"qid": [f"none{number}" for number in range(50)] + ["q1"], "hits": ["[]"] * 51})
    table.loc[50, "hits"] = "[{'id': 'x'}, {'id': 'a'}]"
    assert value({"q1": ["a"]}, saved("run", table.to_csv(index=False)), "RR") == 0.5


def test_runs_that_were_joined_can_be_excluded():
    assert value(GOLD, RUN, "RR", exclude=saved("seen", "q1 Q0 x 1 2 t\nq1 Q0 z 1 9 other\n")) == 1


def test_a_list_of_tags_in_any_form():
    for tags, separator in ((["a", "b"], None), ("['a', 'b']", None), ("a;b", ";")):
        info = pd.DataFrame({"qid": ["q1"], "tags": [tags]})
        result = rankeval.evaluate({"q1": ["a"]}, RUN, "RR", query_info=info, by="tags", list_separator=separator)
        assert result.summary["group"].tolist() == ["a", "b"]


def test_grades_that_fill_the_gaps_of_a_sheet_are_asked_about():
    sheet = pd.DataFrame({"query_id": "q1", "doc_id": ["a", "x"], "relevance": [1, None], "rank": [2, 1]})
    assert len(rankeval.read_qrels(sheet)) == 1
    assert "relevance=Anna" in offered(refusal(sheet.assign(Anna=[None, 2]), RUN))


def test_a_truth_value_is_a_word_like_any_other_once_grades_are_given():
    qrels = saved("qrels", "query_id,doc_id,label\nq1,a,yes\nq1,x,3\n")
    assert refusal(qrels, RUN, grades="3=1,1=0").code == "bad-grade"
    assert rankeval.read_qrels(qrels, grades="3=1,1=0,yes=2")["relevance"].tolist() == [2, 1]
