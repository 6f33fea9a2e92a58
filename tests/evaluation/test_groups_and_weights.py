"""Means by group and by weight, held against pandas and numpy."""

import numpy as np
import pandas as pd
import pytest
from support import BM25, QRELS, RUNS, cli, refusal, saved

import rankeval

INFO = pd.DataFrame(
    {
        "query_id": [str(query) for query in range(101, 131)],
        "text": [f"words of {query}" for query in range(101, 131)],
        "size": [str(query % 3 * 5) for query in range(30)],
        "intent": ["buy", "learn"] * 14 + ["", ""],
        "traffic": np.arange(30.0) ** 2,
    }
)


@pytest.mark.parametrize("weights", [None, "traffic"])
def test_a_row_for_each_run_and_group(weights):
    info = saved("info.csv", INFO.to_csv(index=False))
    summary = rankeval.evaluate(QRELS, RUNS, "AP", query_info=info, by=["size", "intent"], weights=weights).summary
    assert list(summary) == ["run", "by", "group", "AP", "queries", "missing"]
    assert summary["group"][:6].tolist() == ["0", "5", "10", "(none)", "buy", "learn"]
    values = rankeval.evaluate(QRELS, RUNS, "AP").per_query.merge(INFO.replace("", "(none)"))
    for row in summary.itertuples():
        rows = values[(values["run"] == row.run) & (values[row.by] == row.group)]
        assert (row.AP, row.queries) == (pytest.approx(np.average(rows["AP"], weights=rows.get(weights))), len(rows))


def test_queries_that_the_table_lacks_form_a_group():
    summary = rankeval.evaluate(QRELS, BM25, "AP", query_info=INFO[:4], by="intent").summary
    assert dict(zip(summary["group"], summary["queries"])) == {"(none)": 26, "buy": 2, "learn": 2}


@pytest.mark.parametrize("info", [INFO[:29], INFO.assign(traffic=-1), INFO.assign(traffic=0), INFO.assign(traffic="x")])
def test_every_query_needs_a_weight(info):
    assert refusal(QRELS, BM25, query_info=info, weights="traffic").code == "bad-weight"


def test_a_column_needs_its_table_and_must_be_in_it():
    assert "--query-info" in cli("eval", QRELS, BM25, "--by", "intent", status=2).stderr
    assert "intent" in refusal(QRELS, BM25, query_info=INFO, by="intnet").message


@pytest.mark.parametrize("suffix", ["parquet", "json"])
@pytest.mark.parametrize("shape", [{}, {"long": True}, {"per_query": True}, {"per_query": True, "long": True}])
def test_a_saved_report_keeps_groups_weights_and_counts(suffix, shape):
    run = rankeval.read_run(BM25).query("query_id not in ('103', '104')")
    options = {"query_info": INFO, "by": "intent", "weights": "traffic", "missing": "skip", "no_relevant": "skip"}
    result = rankeval.evaluate(QRELS, {"short": run}, ["AP", "NumRet"], rel=3, **options)
    result.write(f"scores.{suffix}", **shape)
    pd.testing.assert_frame_equal(rankeval.read_report(f"scores.{suffix}").summary, result.summary, check_dtype=False)


def test_people_see_the_text_of_a_query():
    info = ["--query-info", saved("info.csv", INFO.to_csv(index=False))]
    assert "words of 101" in cli("eval", QRELS, BM25, "-q", *info).stdout
    assert "words of 101" in cli("explain", QRELS, BM25, "--query", 101, *info).stdout


def test_a_mean_says_how_many_nulls_it_leaves_out():
    run = {"1": {"a": 2, "x": 1}, "2": {"x": 1}}
    summary = rankeval.evaluate({"1": {"a": 1}, "2": {"a": 1}}, run, "PairAccuracy@2").summary
    assert summary.iloc[0, 1:].to_dict() == {"PairAccuracy@2": 1, "queries": 2, "missing": 0, "PairAccuracy@2 null": 1}


def test_the_intents_of_deep_learning_2019(shared):
    folder = shared / "data/many-collections/dl19"
    runs = [folder / "bm25.run.gz", folder / "splade-pp-ed.run.gz"]
    info = shared / "data/dl19-assessors/queries.tsv"
    summary = rankeval.evaluate(folder / "qrels.gz", runs, "nDCG@10", query_info=info, by="intent").summary
    rows = summary[summary["group"].isin(["description", "entity", "list"])]
    assert rows["queries"].tolist() == [22, 3, 7] * 2
    expected = [0.481114, 0.623482, 0.524315, 0.738907, 0.498826, 0.734096]
    assert rows["nDCG@10"].tolist() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "cells, options",
    [([["a", "b"], ["b"], []], {}), (["['a', 'b']", "b", ""], {}), (["a|b", "b", ""], {"list_separator": "|"})],
)
def test_a_query_is_in_the_group_of_each_of_its_tags(cells, options):
    qrels = {query: {"good": 1} for query in "123"}
    runs = {"old": {"1": ["good"], "2": ["x", "good"], "3": ["x"]}, "new": {query: ["good"] for query in "123"}}
    info = pd.DataFrame({"query_id": list("123"), "tags": cells})
    result = rankeval.evaluate(qrels, runs, "RR", query_info=info, by="tags", **options)
    expected = [["(none)", 0, 1], ["a", 1, 1], ["b", (1 + 1 / 2) / 2, 2]]
    result.write("scores.parquet", per_query=True)
    for summary in (result.summary, rankeval.read_report("scores.parquet").summary):
        assert summary.query("run == 'old'")[["group", "RR", "queries"]].to_numpy().tolist() == expected
    assert result.compare("old")[["group", "baseline_mean", "queries"]].to_numpy().tolist() == expected
