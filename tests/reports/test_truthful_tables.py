"""A table for a paper shows the numbers that were tested, and its caption says what they are."""

import pytest
from support import QRELS, cli, saved

import rankeval

JUDGED = {query: ["a"] for query in "1234"}
WHOLE = {"1": ["a"], "2": ["a"], "3": ["x", "y", "a"], "4": ["x", "y", "a"]}
PART = {"3": ["x", "a"], "4": ["x", "a"]}


def markdown(table):
    return rankeval.render(table, "markdown").decode()


def test_runs_with_different_queries():
    two = markdown(rankeval.compare(JUDGED, {"whole": WHOLE, "part": PART}, "RR", baseline="whole", missing="skip"))
    assert "| whole | 0.3333 |" in two and "differ in their queries" not in two
    three = rankeval.compare(JUDGED, {"whole": WHOLE, "part": PART, "same": WHOLE}, "RR", missing="skip")
    assert "differ in their queries" in markdown(three)


def test_two_spellings_are_one_column_of_a_suite():
    settings = saved("suite.toml", '[collections.b]\nmeasures = ["recip_rank"]\n')
    runs = {"mine": {"a": {"1": ["a"]}, "b": {"2": ["x", "b"]}}}
    summary = rankeval.suite({"a": {"1": ["a"]}, "b": {"2": ["b"]}}, runs, "RR", settings=settings).summary
    assert summary["RR"].tolist() == [0.5, 1, 0.75]  # The settings put b first.


def test_a_last_row_of_means_is_no_query():
    scores = rankeval.read_scores(saved("scores.csv", "query_id,AP\n1,0.2\n2,0.4\nmean,0.3\n"))
    assert scores.summary["queries"].item() == 2


def test_scores_in_percent_are_refused():
    with pytest.raises(rankeval.InputError, match="percent"):
        rankeval.read_scores(saved("scores.csv", "query_id,AP\n1,20\n2,40\n"))


def test_a_table_never_replaces_the_paper():
    paper = saved("main.tex", "% Draft\n\\documentclass{article}\n")
    assert "--force" in cli("eval", QRELS, QRELS.parent / "runs", "-o", paper, status=2).stderr
