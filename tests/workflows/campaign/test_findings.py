"""What a campaign's report concludes, and the tables for its overview paper."""

import shutil
import subprocess
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import BM25, DENSE, QRELS, RUNS, SAMPLE, cli, run_of, saved

import rankeval

TEAMS = SAMPLE / "teams.txt"
QUERIES = [str(number) for number in range(12)]


def finding(campaign):
    return " ".join(rankeval.render(campaign).decode().split("\n\n")[0].split())


def sparse_campaign(qrels):
    """Unjudged documents push the relevant one down in "new", and nothing else sets it apart from "old"."""
    runs = {
        "old": run_of(**dict.fromkeys(QUERIES, "a b")),
        "new": run_of(**{query: "x a b" if int(query) % 2 else "x y a b" for query in QUERIES}),
    }
    with warnings.catch_warnings(record=True):
        return rankeval.report(dict.fromkeys(QUERIES, qrels), runs, ["RR", "Judged@2"], teams={"old": "o", "new": "n"})


def test_the_finding_names_the_best_run_and_counts_those_tied_with_it():
    campaign = rankeval.report(QRELS, RUNS, "nDCG@10", alpha=0.001)
    tests = rankeval.compare(QRELS, RUNS, "nDCG@10", baseline="reranked.txt", alpha=0.001)
    tied = (tests["verdict"] == "not significant").sum()
    assert 0 < tied < 5
    assert finding(campaign).startswith("reranked.txt is best by nDCG@10, with 0.7152.")
    assert f"cannot tell {tied} of the other 5 runs from it at the level 0.001" in finding(campaign)


def test_one_query_gives_no_tie():
    campaign = rankeval.report({"q": {"a": 1}}, {"one": run_of(q="a"), "two": run_of(q="x a")}, "RR")
    assert "too few queries" in finding(campaign)


def test_a_verdict_that_depends_on_unjudged_documents_is_marked_everywhere():
    campaign = sparse_campaign({"a": 1, "b": 0})
    assert campaign.leaderboard["depends_on_unjudged"].tolist() == [False, True]
    assert "1 verdict depends on unjudged documents" in finding(campaign)
    assert "no?" in rankeval.render(campaign).decode()
    assert "depends-on-unjudged" in set(campaign.problems["code"])
    old, new = rankeval.render(campaign, "markdown").decode().splitlines()[2:4]
    assert old == "| 1 | old | o | **1.0000** | 1.0000 |"
    assert new == "| 2 | new | n | 0.4167<sup>▼?</sup> | 0.2500 |"


def test_qrels_of_only_relevant_documents_get_no_mark_and_no_warning_of_coverage():
    campaign = sparse_campaign({"a": 1})
    assert not campaign.leaderboard["depends_on_unjudged"].any()
    assert not {"low-coverage", "depends-on-unjudged"} & set(campaign.problems["code"])
    assert campaign.provenance["report"]["notices"] == {}
    assert "<sup>▼</sup>" in rankeval.render(campaign, "markdown").decode()


@pytest.mark.parametrize("test", ["t", "wilcoxon"])
def test_a_page_has_each_pair_from_both_sides_and_counts_its_verdicts(test):
    options = {"test": test, "correction": "none"}
    page = rankeval.report(QRELS, RUNS, ["AP", "P@10"], **options).as_report().for_page()
    keys = ["measure", "run", "baseline"]
    names = page.table["run"]
    expected = pd.concat(rankeval.compare(QRELS, RUNS, ["AP", "P@10"], baseline=name, **options) for name in names)
    pd.testing.assert_frame_equal(
        page.sheets["significance"].set_index(keys).sort_index(), expected.set_index(keys).sort_index()
    )
    counts = pd.crosstab([expected["measure"], expected["run"]], expected["verdict"])
    standing = page.figures["standing"].set_index(["measure", "run"]).sort_index()
    assert np.array_equal(
        standing[["better_than", "worse_than", "not_significant"]], counts[["better", "worse", "not significant"]]
    )


def test_a_teams_page_counts_wins_over_all_runs():
    campaign = rankeval.report(QRELS, RUNS, "AP", teams=TEAMS, per_team="pages")
    tests = campaign.significance
    beaten = ((tests["run"] == "reranked.txt") & (tests["verdict"] == "better")).sum()
    beaten += ((tests["baseline"] == "reranked.txt") & (tests["verdict"] == "worse")).sum()
    assert beaten > 2
    assert f"significantly better than {beaten} runs" in Path("pages/neural.html").read_text(encoding="utf-8")


def test_a_listed_file_that_is_no_run_is_rejected_and_counted():
    shutil.copytree(RUNS, "runs")
    saved("runs/essay.txt", "Dear organisers,\nour run will follow.\n")
    saved("runs/README", "Not listed, so it is no submission.\n")
    teams = saved("teams.txt", TEAMS.read_text(encoding="utf-8") + "essay.txt late\n")
    cli("report", QRELS, "runs", "-m", "AP", "--teams", teams, "--per-team", "pages", "-o", "all.html", status=2)
    assert "Another 1 run could not be scored" in Path("all.html").read_text(encoding="utf-8")
    assert "essay.txt could not be scored" in Path("pages/late.html").read_text(encoding="utf-8")
    problems = rankeval.report(QRELS, "runs", "AP", teams=teams, errors="collect").problems
    assert problems["run"][problems["severity"] == "error"].tolist() == ["essay.txt"]
    with pytest.raises(rankeval.InputError):
        rankeval.report(QRELS, "runs", "AP", teams=teams)


def test_other_columns_of_the_teams_reach_the_leaderboard_as_text():
    teams = saved("teams.csv", "type,run,group,rank\n007,bm25.txt,north,a\nneural,dense.txt,south,b\n")
    board = rankeval.report(QRELS, [BM25, DENSE], "AP", teams=teams).leaderboard
    assert board.iloc[:, :5].to_dict("list") == {
        "run": ["dense.txt", "bm25.txt"],
        "team": ["south", "north"],
        "type": ["neural", "007"],
        "run rank": ["b", "a"],
        "rank": [1, 2],
    }


def test_the_best_of_each_team_are_tested_among_themselves_and_keep_their_place_in_the_pool():
    whole = rankeval.report(QRELS, RUNS, "AP", teams=TEAMS, pool_depth=10)
    campaign = rankeval.report(QRELS, RUNS, "AP", teams=TEAMS, pool_depth=10, best_per_team=True)
    best = whole.leaderboard.drop_duplicates("team")["run"]
    assert campaign.leaderboard[["run", "rank"]].to_numpy().tolist() == [[best.iloc[0], 1], [best.iloc[1], 2]]
    assert campaign.significance.equals(rankeval.compare(QRELS, [RUNS / name for name in sorted(best)], "AP"))
    for name in ("coverage", "reusability"):
        assert campaign.sheets[name].equals(whole.sheets[name].loc[best.index].reset_index(drop=True))
    assert "--teams" in cli("report", QRELS, RUNS, "--best-per-team", status=2).stderr


def test_any_sheet_can_be_the_table():
    campaign = rankeval.report(QRELS, RUNS, "AP", teams=TEAMS, table="coverage", output="first.xlsx")
    assert pd.ExcelFile("first.xlsx", engine="openpyxl").sheet_names[:2] == ["coverage", "leaderboard"]
    for name, sheet in campaign.sheets.items():
        campaign.write(f"{name}.parquet", table=name)
        assert pd.read_parquet(f"{name}.parquet").shape == sheet.shape
        for format in ("table", "latex", "html"):
            assert rankeval.render(rankeval.read_report(f"{name}.parquet"), format)
    assert cli("report", QRELS, RUNS, "-m", "AP", "--table", "queries", "--format", "csv").stdout.startswith(
        "query_id,"
    )
    assert "no table" in cli("report", QRELS, RUNS, "-m", "AP", "--table", "groups", status=2).stderr


def test_a_chosen_sheet_has_a_caption_and_headings_in_words():
    latex = cli("report", QRELS, RUNS, "--teams", TEAMS, "--table", "reusability", "--format", "latex").stdout
    assert r"\caption{How each run would score if its team had not fed the pool." in latex
    assert "Left out" in latex and r"left\_out" not in latex


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_leaderboard_is_one_latex_table_also_from_a_saved_report():
    campaign = rankeval.report(QRELS, RUNS, teams=TEAMS, output="board.json")
    source = rankeval.render(campaign, "latex").decode()
    assert source.count(r"\begin{tabular}") == 1 and r"\textbf{0.7152}" in source
    assert rankeval.render(rankeval.read_report("board.json"), "latex").decode() == source
    saved(
        "paper.tex",
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{source}\end{{document}}",
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, capture_output=True)


def test_scores_alone_make_a_report_under_any_measures_name():
    values = np.random.default_rng(0).random((3, len(QUERIES))) + np.array([[0], [2], [0]])
    rows = [(run, query, value) for run, its in zip("abc", values) for query, value in zip(QUERIES, its)]
    pd.DataFrame(rows, columns=["run", "query_id", "nugget score"]).to_csv("scores.csv", index=False)
    teams = saved("teams.txt", "a north\nb south\nc north\n")
    options = ["--teams", teams, "--per-team", "pages", "--figures", "figures"]
    assert cli("report", "--scores", "scores.csv", *options, "-o", "r.html").stdout.startswith(
        "b is best by nugget score"
    )
    campaign = rankeval.report(scores="scores.csv", output="r.xlsx")
    assert campaign.leaderboard.set_index("run")["nugget score"][[*"abc"]].tolist() == pytest.approx(
        values.mean(axis=1)
    )
    assert campaign.significance.equals(rankeval.compare(scores="scores.csv"))
    for refused in (["--pool-depth", 5], ["-l", 2]):
        cli("report", "--scores", "scores.csv", *refused, status=2)


def test_a_teams_page_never_replaces_the_full_report():
    cli("report", QRELS, "absent", "--teams", TEAMS, "--per-team", "pages", "-o", "pages/neural.html", status=2)
    with pytest.raises(rankeval.UsageError):
        rankeval.report(QRELS, RUNS, "AP", teams=TEAMS, per_team=".", output="neural.html")
    assert not Path("neural.html").exists()


@pytest.mark.parametrize("file", ["all.xlsx", "table.xlsx", "table.parquet", "table.csv"])
def test_a_reports_values_give_the_same_leaderboard_when_read_back(file):
    qrels = {query: {"a": 1} for query in QUERIES} | {"no answer": {"a": 0}}
    runs = {
        name: run_of(**{query: "x " * (int(query) % 3 == gap) + "a" for query in QUERIES[gap:]})
        for gap, name in enumerate("cab")
    }
    table = "per_query" if file.startswith("table") else None
    with warnings.catch_warnings(record=True):
        campaign = rankeval.report(qrels, runs, "RR", no_relevant="skip", table=table, output=file)
        again = rankeval.report(scores=file)
    columns = ["run", "rank", "RR", "ci_low", "tied_with_best", "queries", "missing"]
    pd.testing.assert_frame_equal(again.leaderboard[columns], campaign.leaderboard[columns])


def test_groups_for_a_paper_are_those_of_eval():
    info = pd.DataFrame({"query_id": rankeval.read_qrels(QRELS)["query_id"].unique(), "kind": ["odd", "even"] * 15})
    options = {"query_info": info, "by": "kind"}
    tables = (command(QRELS, RUNS, "AP", **options) for command in (rankeval.report, rankeval.evaluate))
    assert len({rankeval.render(table, "markdown") for table in tables}) == 1
