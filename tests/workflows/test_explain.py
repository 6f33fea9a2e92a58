import pytest
from support import BM25, DENSE, QRELS, RUNS, by_query, cli, run_of

import rankeval

TIED = RUNS / "coordination.txt"


@pytest.mark.parametrize("measure", ["nDCG@10", "ERR", "AP", "RR", "P@5", "R@20", "Bpref", "infAP", "Q", "INST", "rbp"])
@pytest.mark.parametrize("options", [{}, {"judged_only": True, "depth": 9}, {"ties": "worst", "rel": 2}])
def test_contributions_add_up_to_the_value(measure, options):
    table = rankeval.explain(QRELS, TIED, measure, worst=30, **options)
    totals = table.groupby("query_id")["contribution"].sum().to_dict()
    assert totals == pytest.approx(by_query(QRELS, TIED, measure, **options))


def test_the_ranking_with_its_marks_and_what_was_missed():
    qrels = {"q": {"a": 2, "b": 0, "late": 1, "absent": 3}}
    run = {"q": {"x": 3.0, "a": 2.0, "b": 2.0, "late": 1.0, "y": 0.0}}
    table = rankeval.explain(qrels, run, "DCG@3", query="q")
    assert table[["doc_id", "status", "tied", "contribution"]].to_numpy().tolist() == [
        ["x", "unjudged", False, 0],
        ["b", "not relevant", True, 0],
        ["a", "relevant", True, 1],
        ["late", "missed", False, 0],
        ["absent", "missed", False, 0],
    ]
    assert table.loc[2, ["gain", "discount"]].tolist() == [2, 0.5]


def test_two_runs_show_the_largest_change_first():
    runs = {"before": run_of(q="a b c"), "after": run_of(q="c x a")}
    table = rankeval.explain({"q": {"a": 1, "c": 3}}, runs, "DCG", query="q")
    rows = table[["doc_id", "rank_before", "rank_after", "change"]].head(2)
    assert rows.to_numpy().tolist() == [["c", 3, 1, 1.5], ["a", 1, 3, -0.5]]


def test_the_worst_queries_are_the_largest_falls():
    before, after = by_query(QRELS, DENSE, "AP"), by_query(QRELS, BM25, "AP")
    falls = sorted(before, key=lambda query: after[query] - before[query])
    assert rankeval.explain(QRELS, [DENSE, BM25], "AP", worst=3)["query_id"].unique().tolist() == falls[:3]


@pytest.mark.parametrize("runs", [[BM25], [BM25, DENSE]])
def test_it_fits_in_eighty_columns(runs):
    assert max(map(len, cli("explain", QRELS, *runs, "--worst", 2).stdout.splitlines())) <= 80


def test_an_unknown_query_is_named():
    assert '"999" is not judged' in cli("explain", QRELS, BM25, "--query", 999, status=2).stderr


@pytest.mark.parametrize("runs", [["before"], ["before", "after"]])
def test_documents_come_with_their_text(runs):
    lists = {"before": run_of(q="a b"), "after": run_of(q="b a")}
    corpus = {"a": "About \x1b[31m ants.", "b": "Bees " * 100, "missed": "Moths."}
    qrels = {"q": {"a": 1, "missed": 1}}
    table = rankeval.explain(qrels, {name: lists[name] for name in runs}, "RR", query="q", doc_info=corpus)
    assert dict(zip(table["doc_id"], table["doc_text"].str.strip())) == {
        doc: text.strip() for doc, text in corpus.items()
    }
    text = rankeval.render(table, width=60).decode()
    assert "ants." in text and "Moths." in text and "Bees ..." in text and "\x1b" not in text


def test_the_terminal_follows_digits_and_percent():
    table = rankeval.explain({"q": {"a": 1}}, run_of(q="x y a"), "RR", query="q")
    assert rankeval.render(table, percent=True, digits=1).decode().count("33.3") == 2
