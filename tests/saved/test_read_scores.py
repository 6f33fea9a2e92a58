import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from support import BM25, DENSE, IR_MEASURES, QRELS, RUNS, cli, codes, saved

import rankeval


def printed(run, *flags):
    return saved(run.name, cli("trec-eval", "-q", *flags, QRELS, run).stdout)


def test_the_output_of_trec_eval_and_ir_measures_meets_in_one_table():
    command = [*IR_MEASURES, QRELS, DENSE, "AP P@10 Judged@10", "-q"]
    theirs = saved("dense.txt", subprocess.run(command, capture_output=True, check=True).stdout)
    result = rankeval.read_scores([printed(BM25, "-m", "all_trec"), theirs])
    expected = rankeval.evaluate(QRELS, [BM25, DENSE], ["map", "P_10"])
    assert_frame_equal(result.per_query, expected.per_query, atol=5e-5, rtol=0)
    assert result.compare()["p"].tolist() == pytest.approx(expected.compare()["p"].tolist(), rel=0.01)
    assert "taken as they were given" in rankeval.render(result.compare(), "latex").decode()


def test_published_scores_give_their_own_mean(shared):
    path = shared / "data" / "dl-hard" / "bm25.run.eval"
    stated = next(
        line.split() for line in path.read_text(encoding="utf-8").splitlines() if line.split()[:2] == ["map", "all"]
    )
    assert rankeval.read_scores(path, "AP").summary["AP"].item() == pytest.approx(float(stated[2]), abs=1e-4)


@pytest.mark.parametrize("long", [False, True])
@pytest.mark.parametrize("name", ["s.csv", "comma.csv", "s.tsv", "s.json", "s.jsonl", "s.parquet", "s.xlsx", "frame"])
def test_our_own_tables_are_read_back_exactly(name, long):
    qrels = {query: {"a": 1, "b": 2} for query in ("007", "=1+1", "é, x", "1,5")}
    runs = {"+a": dict.fromkeys(qrels, {"c": 3.0, "d": 2.0, "a": 1.0}), "2.0": {"007": {"b": 1.0}}}  # noqa: RUF024
    result = rankeval.evaluate(qrels, runs, ["nDCG@10", "P(rel=2)@3", "NumRet"])
    if name != "frame":
        result.write(name, per_query=True, long=long, decimal_comma=name == "comma.csv")
    source = result.table(per_query=True, long=long) if name == "frame" else name
    table = rankeval.read_scores(source).per_query
    assert_frame_equal(table, result.per_query, check_exact=True)


def test_differing_queries_are_refused_unless_missing_says_what_to_do():
    tables = {"a": {"1": {"map": 0.5}, "2": {"map": 1.0}}, "b": {"1": {"map": 0.25}}}
    with pytest.raises(rankeval.InputError, match=r'lacks 1 query that other runs have: "2".*missing='):
        rankeval.read_scores(tables)
    assert rankeval.read_scores(tables, missing="zero").summary["map"].tolist() == [0.75, 0.125]
    assert rankeval.read_scores(tables, missing="skip").summary["map"].tolist() == [0.75, 0.25]
    assert rankeval.read_scores(tables, queries=["1"]).summary["map"].tolist() == [0.5, 0.25]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("map\tall\t0.5\n", "only means"),
        ("map\t1\t0.5\nmap\t1\t0.6\n", "more than one value"),
        ("map\t1\t0.5\nP_5\t1\t0.2\nmap\t2\t0.6\n", "has no value of P_5"),
        ("map\t1\t0.5\nmap\t2\tinf\n", "not a finite number"),
        ("query_id,AP\n1,0.5\n2,high\n", "not a finite number"),
        ("run,collection,query_id,AP\nx,a,1,0.5\nx,b,2,0.5\n", "more than one collection"),
        ("run,AP,queries,missing\nx,0.5,30,0\n", "-q"),
        ("1 Q0 d1 1 2.5 tag\n2 Q0 d2 1 1.5 tag\n", "no per-query scores"),
        ("1 0 d1 1\n2 0 d2 1\n", "no per-query scores"),
        ("query-id\tcorpus-id\tscore\n1\td1\t1\n2\td2\t1\n", "no per-query scores"),
    ],
)
def test_what_holds_no_sound_scores_is_refused(content, message):
    with pytest.raises(rankeval.InputError, match=message):
        rankeval.read_scores(saved("scores.txt", content))


@pytest.mark.parametrize("name", ["s.txt", "s.md", "s.tex"])
def test_a_table_for_people_is_refused_since_it_may_be_in_percent(name):
    rankeval.evaluate(QRELS, BM25, "AP").write(name, per_query=True, percent=True)
    with pytest.raises(rankeval.InputError, match="CSV"):
        rankeval.read_scores(name)


def test_a_stated_mean_over_other_queries_is_pointed_out():
    assert "other-mean" in codes(rankeval.read_scores(saved("a", "map\t1\t0.5000\nmap\tall\t0.2500\n")).problems)
    assert rankeval.read_scores(printed(BM25), "AP").problems.empty


def test_a_measure_that_rankeval_lacks_is_a_mean():
    result = rankeval.read_scores(
        saved("a", "Q-measure\t1\t0.5\nQ-measure\t2\t0.7\nQ-measure\tall\t0.6\n"), "Q-measure"
    )
    assert result.summary["Q-measure"].item() == pytest.approx(0.6)


def test_reports_of_other_conventions_are_refused():
    rankeval.evaluate(QRELS, BM25, "AP").write("a.json", per_query=True)
    rankeval.evaluate(QRELS, DENSE, "AP", depth=5).write("b.json", per_query=True)
    with pytest.raises(rankeval.InputError, match="depth=5"):
        rankeval.read_scores(["a.json", "b.json"])


def test_weights_and_queries_set_aside_survive():
    info = pd.DataFrame({"query_id": np.arange(101, 131).astype(str), "w": np.arange(30.0)})
    options = {"query_info": info, "weights": "w"}
    result = rankeval.evaluate(QRELS, RUNS, "AP", rel=3, no_relevant="skip", **options)
    result.write("a.parquet", per_query=True)
    assert_frame_equal(rankeval.read_scores("a.parquet").summary, result.summary)
    result = rankeval.evaluate(QRELS, RUNS, "AP", **options)
    result.write("a.csv", per_query=True)
    assert_frame_equal(rankeval.read_scores(Path("a.csv"), **options).summary, result.summary)


def test_a_directory_named_files_and_results_are_sources_too():
    expected = rankeval.evaluate(QRELS, {"bm25": BM25, "dense": DENSE}, "map")
    saved("scores/README.md", "# Scores\nThose of the first round.\n")
    saved("scores/bm25", printed(BM25).read_bytes())
    rankeval.evaluate(QRELS, {"dense": DENSE}, "AP").write("scores/dense.csv", per_query=True)
    for sources in ("scores", ["bm25=bm25.txt", "dense=scores/dense.csv"], expected):
        assert_frame_equal(rankeval.read_scores(sources).summary, expected.summary, atol=5e-5)
