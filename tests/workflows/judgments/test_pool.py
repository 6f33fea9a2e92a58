"""Pools, and the way of a sheet to the assessors and back."""

import csv
import json
import subprocess
from collections import defaultdict
from pathlib import Path

import openpyxl
import pytest
from support import BM25, QRELS, RUNS, SAMPLE, cli, needs, nested, random_inputs, run_of, saved

import rankeval

AWKWARD_IDS = [
    *("007", "1e5", "1E+5", "=x", "'=x", "'007", "''7", "-5", "+5", "-007", "'-5", "@x", "1.10", "1,5", ".5", "50%"),
    *("1234567890123456789", "123456789012", "1-2", "1/2", "2020-01-02", "12:30", "MAR1", "2-sep", "TRUE", "(5)"),
    *("5", "a b", "a,b", 'a"b', "é", "NA", "null"),
]


def pairs_of(table):
    return list(zip(table["query_id"], table["doc_id"]))


def test_the_pool_is_the_union_in_the_order_of_scoring():
    runs = [random_inputs(seed)[1] for seed in range(4)]
    ranks = defaultdict(list)
    for run in runs:
        for query, docs in run.items():
            for rank, (_, doc) in enumerate(sorted(zip(docs.values(), docs), reverse=True)[:5], 1):
                ranks[query, doc].append(rank)
    weight = {pair: sum(0.2 * 0.8 ** (rank - 1) for rank in its) for pair, its in ranks.items()}
    order = sorted(ranks, key=lambda pair: (int(pair[0]), -round(weight[pair], 12), min(ranks[pair]), pair[1]))

    table = rankeval.pool(runs, depth=5)

    assert list(table) == ["query_id", "doc_id", "relevance", "best_rank", "runs", "weight"]
    assert pairs_of(table) == order
    assert table["relevance"].isna().all()
    assert table["best_rank"].tolist() == [min(ranks[pair]) for pair in order]
    assert table["runs"].tolist() == [len(ranks[pair]) for pair in order]
    assert table["weight"].tolist() == pytest.approx([weight[pair] for pair in order])
    assert table.equals(rankeval.pool(runs[::-1], depth=5, workers=1, block_size=500))


def test_the_budget_is_spent_on_what_is_not_judged():
    run = run_of(q="a b c d e", r="a")

    table = rankeval.pool(run, depth=5, qrels=[{"q": {"a": 0, "b": -1}}, {"q": {"c": -2}}], budget=2)

    assert pairs_of(table) == [("q", "b"), ("q", "d"), ("r", "a")]


def test_runs_pass_the_steps_of_an_evaluation():
    run = run_of(q="a#1 a#2 b#1 c#1 d#1", r="a#1")

    table = rankeval.pool(run, depth=2, doc_separator="#", exclude={"q": {"b": 1}}, queries=["q"])

    assert pairs_of(table) == [("q", "a"), ("q", "c")]


def test_a_run_that_eval_refuses_is_refused():
    rows = [line.split() for line in BM25.read_text(encoding="utf-8").splitlines()]
    distances = saved("distances.txt", "".join(f"{row[0]} Q0 {row[2]} {row[3]} {row[3]}.5 t\n" for row in rows))

    assert "--order" in cli("pool", distances, "--depth", 3, status=2).stderr
    assert rankeval.pool(distances, depth=3, order="distance").equals(rankeval.pool(BM25, depth=3))


def test_each_teams_first_runs_are_those_of_its_list():
    teams = saved("teams.csv", "run,team\ndense,A\nbm25,B\nhybrid,A\nreranked,A\ncoordination,B\nbm25-rm3,B\n")

    table = rankeval.pool(RUNS, depth=10, teams=teams, per_team=1)

    assert table.equals(rankeval.pool([RUNS / "dense.txt", BM25], depth=10))


def test_a_blind_sheet_gives_away_no_order():
    seen = rankeval.pool(RUNS, depth=10, budget=20)

    blind = rankeval.pool(RUNS, depth=10, budget=20, blind=True)

    assert list(blind) == ["query_id", "doc_id", "relevance"]
    assert sorted(pairs_of(blind)) == sorted(pairs_of(seen))
    assert blind["query_id"].equals(seen["query_id"])
    assert (blind["doc_id"] == seen["doc_id"]).mean() < 0.1
    assert blind.equals(rankeval.pool(RUNS, depth=10, budget=20, blind=True))
    assert not blind.equals(rankeval.pool(RUNS, depth=10, budget=20, blind=True, seed=1))


def test_text_comes_from_a_corpus_of_many_blocks():
    records = [{"_id": f"d{number}", "title": f"T{number}", "text": "word " * number} for number in range(300)]
    records[7]["text"] = "long " * 10_000
    corpus = saved("corpus.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    options = {"query_info": saved("queries.tsv", "q\t=why\n"), "doc_info": corpus, "block_size": 4000}

    with pytest.warns(rankeval.RankevalWarning, match="no text for 1 of the 3 documents"):
        table = rankeval.pool(run_of(q="d299 gone d7"), depth=3, output="pool.xlsx", **options)

    assert table["query_text"].tolist() == ["=why"] * 3
    assert table["doc_title"].fillna("").tolist() == ["T299", "", "T7"]
    assert table["doc_text"][2] == records[7]["text"]
    assert openpyxl.load_workbook("pool.xlsx")["pool"]["I4"].value.endswith("[...]")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--depth"),
        (["--depth", 5, "--per-team", 1], "--teams"),
        (["--depth", 5, "--teams", SAMPLE / "teams.txt"], "--per-team"),
        (["--depth", 5, "--seed", 1], "--blind"),
        (["--depth", 5, "--ties", "best"], "judgments"),
        (["--depth", 5, "--format", "trec"], "grade"),
    ],
)
def test_what_cannot_be_done_is_refused(flags, cause):
    assert cause in cli("pool", RUNS, *flags, status=2).stderr


def fill_in(path, every=1):
    """As an assessor would, with a grade of 1 in every so many rows."""
    if path.endswith(".xlsx"):
        book = openpyxl.load_workbook(path)
        for row in list(book["pool"].iter_rows(min_row=2))[::every]:
            row[2].value = 1
        return book.save(path)
    with open(path, encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows[::every]:
        row[2] = "1"
    with open(path, "w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.mark.parametrize("extension", ["xlsx", "csv"])
def test_round_the_loop(extension):
    def least_judged(qrels):
        return rankeval.evaluate(qrels, RUNS, "Judged@30").per_query["Judged@30"].min()

    first, second = f"first.{extension}", f"second.{extension}"
    cli("pool", RUNS, "--depth", 30, "--qrels", QRELS, "-o", first)
    assert cli("merge", QRELS, first, "--format", "trec").stdout == QRELS.read_text(encoding="utf-8")

    fill_in(first, every=2)
    assert "--force" in cli("pool", RUNS, "--depth", 30, "-o", first, status=2).stderr
    assert 0 < rankeval.evaluate(first, BM25, "Judged@30").summary["Judged@30"].item() < 1
    cli("merge", QRELS, first, "-o", "half.qrels")
    assert least_judged("half.qrels") < 1

    cli("pool", RUNS, "--depth", 30, "--qrels", "half.qrels", "--blind", "-o", second)
    fill_in(second)
    cli("merge", "half.qrels", second, "-o", "all.qrels")
    assert least_judged("all.qrels") == 1
    assert (
        "lists 0 to judge" in cli("pool", RUNS, "--depth", 30, "--qrels", "all.qrels", "-o", f"no.{extension}").stderr
    )


@pytest.mark.parametrize("extension", ["jsonl", "parquet"])
def test_a_program_fills_in_a_pool_with_text(extension):
    path = f"pool.{extension}"
    rankeval.pool({"01": AWKWARD_IDS}, depth=99, query_info={"01": "why"}, doc_info={"007": "a\nb"}, output=path)
    if extension == "jsonl":
        saved(path, Path(path).read_text(encoding="utf-8").replace('"relevance": null', '"relevance": 2'))
    else:
        rankeval.read_report(path).assign(relevance=2).to_parquet(path)

    assert nested(rankeval.merge(path)) == {"01": dict.fromkeys(AWKWARD_IDS, 2)}


def awkward_pool(path):
    rankeval.pool({name: dict.fromkeys(AWKWARD_IDS, 1.0) for name in ("01", "=q")}, depth=99, output=path)
    fill_in(path)
    return {name: dict.fromkeys(AWKWARD_IDS, 1) for name in ("01", "=q")}


@pytest.mark.parametrize("extension", ["xlsx", "csv"])
def test_no_id_changes_on_the_way(extension):
    expected = awkward_pool(f"pool.{extension}")

    assert nested(rankeval.merge(f"pool.{extension}", output="merged.csv")) == expected
    assert nested(rankeval.read_qrels("merged.csv")) == expected


@needs("soffice")
@pytest.mark.parametrize("extension", ["xlsx", "csv"])
def test_no_id_changes_in_a_spreadsheet(extension):
    expected = awkward_pool(f"pool.{extension}")
    profile = f"-env:UserInstallation={Path('profile').absolute().as_uri()}"
    # Commas, quotation marks and UTF-8; and dates and the like are looked for, as Excel does.
    as_csv = "Text - txt - csv (StarCalc):44,34,76,1,,0,false,true"
    how = [f"--infilter={as_csv}", "--convert-to", f"csv:{as_csv}"] if extension == "csv" else ["--convert-to", "xlsx"]

    subprocess.run(["soffice", profile, "--headless", *how, "--outdir", "saved", f"pool.{extension}"], check=True)

    assert nested(rankeval.merge(f"saved/pool.{extension}")) == expected


@pytest.mark.parametrize("other", [{"01": ["D1", "D2"]}, {"1": ["d1", "d2"]}])
def test_runs_that_spell_their_ids_differently_are_not_pooled(other):
    with pytest.raises(rankeval.InputError, match="would match"):
        rankeval.pool({"one": {"1": ["D1", "D2"]}, "other": other}, depth=2)


def test_a_teams_absent_run_is_named():
    with pytest.warns(rankeval.RankevalWarning, match="ghost"):
        rankeval.pool({"mine": {"1": ["a"]}}, depth=1, teams={"ghost": "north", "mine": "north"}, per_team=1)


def test_a_second_tab_of_the_sheet_is_neither_ignored_nor_replaced():
    cli("pool", BM25, "--depth", 1, "-o", "pool.xlsx")
    book = openpyxl.load_workbook("pool.xlsx")
    book.copy_worksheet(book["pool"])["C2"] = 1
    book.save("pool.xlsx")
    assert "--subset" in cli("merge", "pool.xlsx", status=2).stderr
    assert "--force" in cli("pool", BM25, "--depth", 1, "-o", "pool.xlsx", status=2).stderr
