"""A table that we wrote gives the same means and verdicts when it is read back, or is refused."""

import tempfile
from contextlib import chdir

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from support import BM25, DENSE, QRELS, cli, codes, random_inputs, saved

import rankeval

EXACT = ("parquet", "json", "xlsx", "csv", "tsv", "jsonl")
MEASURES = ["AP", "P@5", "PairAccuracy", "NumRet", "gm_map"]


@settings(max_examples=120)
@given(
    seed=st.integers(0, 99),
    format=st.sampled_from([*EXACT, "frame", "txt", "md", "tex", "html"]),
    per_query=st.sampled_from([True, True, True, False]),
    long=st.booleans(),
    missing=st.sampled_from(["zero", "skip"]),
    no_relevant=st.sampled_from(["zero", "skip"]),
    described=st.sampled_from([{}, {"weights": "traffic"}, {"by": "year"}, {"by": "year", "weights": "traffic"}]),
)
def test_every_table_in_every_format(seed, format, per_query, long, missing, no_relevant, described):
    qrels, run = random_inputs(seed)
    runs = {"old": run, "new": random_inputs(seed + 1)[1]}
    info = pd.DataFrame({"query_id": list(qrels), "traffic": range(1, 26), "year": [2020, 2021, 2022, 2023, 2024] * 5})
    options = {"rel": 3, "missing": missing, "no_relevant": no_relevant, "query_info": info}
    result = rankeval.evaluate(qrels, runs, MEASURES, **options, **described)
    expected = rankeval.evaluate(qrels, runs, MEASURES, **options, weights=described.get("weights"))
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        source = result.table(per_query=per_query, long=long)
        if format != "frame":
            rankeval.write(source, source := f"scores.{format}")
        if not per_query or format not in (*EXACT, "frame"):
            with pytest.raises(rankeval.InputError):
                rankeval.read_scores(source)
            return
        read = rankeval.read_scores(source, missing=missing)
    columns = ["run", *MEASURES, "queries", "missing"]
    assert_frame_equal(read.summary[columns[:-1]], expected.summary[columns[:-1]], check_dtype=False)
    gate = {"max_drop": {"AP": "1%"}} if missing == "zero" else {}
    assert_frame_equal(read.compare("old", **gate), expected.compare("old", **gate))


def test_the_table_in_memory_shows_what_is_set_aside():
    result = rankeval.evaluate({"1": {"a": 1}, "2": {"a": 0}}, {"1": ["a"], "2": ["a"]}, "P@1", no_relevant="skip")
    assert rankeval.read_scores(result.per_query).summary["P@1"].item() == 1


@pytest.mark.parametrize("format", ["parquet", "json", "xlsx"])
def test_scores_under_other_judgments_are_refused(format):
    saved("j.csv", "query_id,doc_id,human,model\n1,a,0,1\n1,b,1,0\n2,a,0,1\n2,b,1,0\n")
    for judge in ("human", "model"):
        options = {"qrels_columns": f"relevance={judge}", "per_query": True, "output": f"{judge}.{format}"}
        rankeval.evaluate("j.csv", {"1": ["a", "b"], "2": ["a", "b"]}, "RR", **options)
    assert "other judgments" in cli("compare", "--scores", f"human.{format}", f"model.{format}", status=2).stderr


def test_reports_that_differ_only_by_added_queries_are_compared():
    qrels = {"1": {"a": 1}, "2": {"a": 1}}
    rankeval.evaluate(qrels, {"old": {"1": ["a"], "2": ["a"]}}, "RR", per_query=True, output="old.json")
    grown = {"new": {"1": ["x", "a"], "2": ["a"], "3": ["a"]}}
    rankeval.evaluate(qrels | {"3": {"a": 1}}, grown, "RR", per_query=True, output="new.json")
    table = rankeval.compare(scores="new.json", baseline="old.json", max_drop=0.1)
    assert table[["queries", "delta", "regressed"]].to_numpy().tolist() == [[2, -0.25, True]]
    with pytest.raises(rankeval.UsageError, match="lacks 1 query"):
        rankeval.compare(scores="old.json", baseline="new.json", max_drop=0.1)


@pytest.mark.parametrize(
    "edit", [lambda sheet: sheet.delete_rows(3), lambda sheet: sheet.append(["bm25.txt", "101", 1])]
)
def test_a_workbook_with_other_rows_is_refused(edit):
    rankeval.evaluate(QRELS, [BM25, DENSE], "AP", per_query=True, output="s.xlsx")
    book = openpyxl.load_workbook("s.xlsx")
    edit(book["per_query"])
    book.save("s.xlsx")
    with pytest.raises(rankeval.InputError) as caught:
        rankeval.read_scores("s.xlsx")
    assert caught.value.problem.code == "changed-report"


@pytest.mark.parametrize(
    "content, queries",
    [
        ("run,query_id,RR\nr,avg,0\nr,b,1\nr,c,1\n", 3),
        ("run,query_id,RR\nr,avg,1\nr,b,1\nr,c,1\n", 3),
        ("runid,topic,RR\nr,1,1\nr,2,0\nr,3,0\nr,amean,0.33333\n", 3),
        ("topic,RR\n1,1\n2,0.5\nAverage,0.75\n", 2),
        ("topic,RR\n1,1\n2,0.5\nMittelwert,0.75\n", 2),
    ],
)
def test_a_row_holds_the_means_only_if_its_values_are_the_means(content, queries):
    assert rankeval.read_scores(saved("s.csv", content)).summary["queries"].item() == queries


def test_a_row_that_could_be_either_is_asked_about():
    path = saved("s.csv", "topic,RR\n1,1\n2,0.5\nmean,0.25\n")
    with pytest.raises(rankeval.InputError) as caught:
        rankeval.read_scores(path)
    assert caught.value.problem.code == "mean-or-query"
    assert rankeval.read_scores(path, queries=["1", "2"]).summary["RR"].item() == 0.75


def test_a_column_for_each_run():
    path = saved("ap.csv", "topic,old,new\n1,0.1,0.3\n2,0.4,0.5\n3,0.2,0.5\n")
    row = rankeval.compare(scores=path, measures="AP").iloc[0]
    assert row[["baseline_mean", "mean", "p"]].tolist() == pytest.approx([0.2333, 0.4333, 0.0742], abs=1e-4)
    assert "columns-are-runs" in codes(rankeval.read_scores(path, "AP").problems)
    with pytest.raises(rankeval.InputError, match="measures or runs"):
        rankeval.read_scores(path)


def test_a_blank_cell_is_a_query_that_the_run_lacks():
    path = saved("ap.csv", "topic,old,new\n1,0.1,0.3\n2,0.4,\n3,0.2,0.6\n")
    with pytest.raises(rankeval.InputError, match="lacks 1 query"):
        rankeval.read_scores(path, "AP")
    assert rankeval.read_scores(path, "AP", missing="zero").summary["AP"].tolist() == pytest.approx([0.7 / 3, 0.3])


def test_what_sample_eval_calls_infap_is_xinfap():
    path = saved("a.eval", "infAP\t1\t0.1\ninum_rel\t1\t20\ninfAP\tall\t0.1\ninum_rel\tall\t20\n")
    assert list(rankeval.read_scores(path).summary)[1] == "xinfAP"


def test_the_names_of_trec_eval_8():
    path = saved("a.eval", "P10\t1\t0.1\nR-prec\t1\t0.2\nP10\t2\t0.3\nR-prec\t2\t0.4\n")
    assert rankeval.read_scores(path, ["P@10", "Rprec"]).summary.iloc[0, 1:3].tolist() == pytest.approx([0.2, 0.3])


def test_a_table_that_names_its_runs_may_have_any_measures():
    table = pd.DataFrame({"run_id": ["a", "a", "b", "b"], "topic_id": [1, 2, 1, 2], "vital nuggets": [1, 0.5, 0, 0.5]})
    table.to_csv("rag.csv", index=False)
    for source in ("rag.csv", table):
        assert rankeval.read_scores(source).summary["vital nuggets"].tolist() == [0.75, 0.25]
