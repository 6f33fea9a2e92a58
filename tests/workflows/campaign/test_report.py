"""The campaign's tables, and its workbook."""

import shutil
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats
from support import BM25, DENSE, QRELS, RUNS, SAMPLE, cli, run_of, saved

import rankeval

AWKWARD = ["=1+1", "007", "129608e4", "1234567890123456789", "<script>alert(1)</script>", "<r>a</r>"]
FROM_RANKINGS = ["judged", "baseline_judged", "delta_condensed", "p_condensed", "depends_on_unjudged"]
TEAMS = SAMPLE / "teams.txt"


@pytest.fixture(scope="module")
def campaign():
    return rankeval.report(QRELS, RUNS, teams=TEAMS)


@pytest.fixture
def query_info():
    ids = sorted(rankeval.read_qrels(QRELS)["query_id"].unique())
    kinds = ["long" if number % 3 else "short" for number in range(len(ids))]
    return pd.DataFrame({"query_id": ids, "text": [f"about {each}" for each in ids], "kind": kinds}).assign(
        traffic=np.arange(len(ids)) % 5 + 1
    )


def test_the_leaderboard(campaign):
    assert campaign.leaderboard["nDCG@10"].is_monotonic_decreasing
    for row in campaign.leaderboard.to_dict("records"):
        values = campaign.per_query[campaign.per_query["run"] == row["run"]]["nDCG@10"]
        assert [row["ci_low"], row["ci_high"]] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


@pytest.mark.parametrize("test", ["t", "permutation", "bootstrap", "wilcoxon", "tukey"])
@pytest.mark.parametrize("alpha", [0.02, 0.05])
def test_tied_with_best_agrees_with_a_comparison_with_the_best(test, alpha):
    board = rankeval.report(QRELS, RUNS, "nDCG@10", test=test, alpha=alpha).leaderboard
    tests = rankeval.compare(QRELS, RUNS, "nDCG@10", baseline=board["run"][0], test=test, alpha=alpha)
    assert set(board["run"][~board["tied_with_best"]]) == set(tests["run"][tests["p_adjusted"] < alpha])


def test_a_random_test_tells_the_worst_of_many_runs_from_the_best(shared):
    folder = shared / "data" / "dl19-assessors"
    board = rankeval.report(folder / "nist.qrels", folder / "runs", "nDCG@10", test="permutation").leaderboard
    assert board["tied_with_best"].iloc[[0, 1, -1]].tolist() == [True, True, False]


def test_queries_and_correlation(campaign):
    by_query = campaign.per_query.groupby("query_id")["AP"].agg(["min", "median", "max"])
    assert campaign.queries[["AP min", "AP median", "AP max"]].to_numpy() == pytest.approx(by_query.to_numpy())
    for measure in ("RR", "P@10"):
        tau = stats.kendalltau(campaign.leaderboard["AP"], campaign.leaderboard[measure]).statistic
        assert campaign.correlation.set_index("measure").loc["AP", measure] == pytest.approx(tau)


def test_differences_are_from_the_baseline_and_the_median_with_ids_in_the_order_of_numbers():
    qrels = {query: {"a": 1} for query in ("10", "9")}
    lists = {"first": ("a", "x a"), "second": ("x a", "a"), "third": ("x y z a", "a")}
    runs = {name: run_of(**dict(zip(qrels, docs))) for name, docs in lists.items()}
    campaign = rankeval.report(qrels, runs, "RR", baseline="third")
    assert campaign.queries["query_id"].tolist() == ["9", "10"]
    assert campaign.differences.query("run == 'first'").to_dict("list") == {
        "run": ["first", "first"],
        "query_id": ["9", "10"],
        "RR from baseline": [1 / 2 - 1, 1 - 1 / 4],
        "RR from median": [1 / 2 - 1, 1 - 1 / 2],
    }


def test_coverage():
    qrels = {"q": {"a": 1, "b": 1, "c": 1, "d": 1}, "no answer": {"a": 0}}
    runs = {"one": run_of(q="a b d"), "two": run_of(q="b x"), "tied": {"q": {"c": 1.0, "x": 1.0}}}
    teams = {"one": "first", "two": "first", "tied": "second"}
    campaign = rankeval.report(qrels, runs, "RR", teams=teams, pool_depth=2, order="score")
    coverage = campaign.coverage.set_index("run").loc[list(runs)]
    assert coverage["unique_relevant"].tolist() == [1, 0, 1]
    assert coverage["unique_to_team"].tolist() == [2, 1, 1]
    assert coverage["tie_range"].tolist() == [0, 0, (1 - 1 / 2) / 2]
    assert campaign.queries["no_answer"].tolist() == [True, False]
    assert campaign.reusability["run"].tolist() == campaign.leaderboard["run"].tolist()


def test_a_pool_that_is_deeper_than_the_judgments_is_warned_of():
    qrels = {"q": {"a": 1, "b": 0}}
    runs = {"one": run_of(q="a x y z"), "two": run_of(q="b x y z")}
    teams = {"one": "first", "two": "second"}
    with pytest.warns(rankeval.RankevalWarning, match="only 25% of its top 100 judged"):
        rankeval.report(qrels, runs, "RR", teams=teams)
    assert rankeval.report(qrels, runs, "RR", teams=teams, pool_depth=1).provenance["report"]["notices"] == {}


def test_a_table_of_teams_may_have_more_columns():
    teams = saved("teams.csv", "run,team,contact\nbm25.txt,north,a\ndense.txt,north,b\n")
    assert rankeval.report(QRELS, [BM25, DENSE], "AP", teams=teams).leaderboard["team"].tolist() == ["north"] * 2


def test_the_problems_are_those_that_validate_finds_and_a_run_with_a_bad_row_is_not_scored():
    shutil.copytree(RUNS, "runs")
    shutil.copy(BM25, "runs/twin.txt")
    first, rest = DENSE.read_text(encoding="utf-8").split("\n", 1)
    saved("runs/repeats.txt", f"{first}\n{first}\n{rest}")
    campaign = rankeval.report(QRELS, "runs", errors="collect")
    assert {"identical", "tie-at-cutoff"} <= set(campaign.problems["code"])
    assert "repeats.txt" not in set(campaign.leaderboard["run"])
    expected = rankeval.validate(QRELS, "runs")
    for table in (campaign.problems, expected):
        assert "error" in set(table["severity"][table["run"] == "repeats.txt"])
    assert campaign.sheets["problems"].query("run not in ('repeats.txt', '')").to_csv(index=False) == expected.query(
        "run != 'repeats.txt'"
    ).to_csv(index=False)


def test_a_run_is_opened_no_more_often_than_for_its_scores_alone():
    run, opened = shutil.copy(BM25, "read-once"), []
    sys.addaudithook(lambda event, details: event == "open" and str(details[0]).endswith(run) and opened.append(run))
    rankeval.evaluate(QRELS, ".")
    for_scores = len(opened)
    rankeval.report(QRELS, ".", output="report.xlsx", teams={run: "a team"})
    assert len(opened) == 2 * for_scores > 0


def test_groups_are_those_of_eval_and_compare(query_info):
    options = {"query_info": query_info, "by": "kind"}
    campaign = rankeval.report(QRELS, RUNS, "AP", **options)
    assert campaign.groups.equals(rankeval.evaluate(QRELS, RUNS, "AP", **options).summary)
    assert campaign.significance.equals(rankeval.compare(QRELS, RUNS, "AP", **options))
    plain = rankeval.report(QRELS, RUNS, "AP")
    assert campaign.leaderboard.equals(plain.leaderboard)
    assert campaign.sheets["significance_overall"].equals(plain.significance)
    for table in (campaign.queries, campaign.per_query, campaign.differences):
        assert (table["text"] == "about " + table["query_id"]).all()


def test_weights_reach_the_means_intervals_and_tests(query_info):
    options = {"query_info": query_info, "weights": "traffic"}
    campaign = rankeval.report(QRELS, RUNS, "AP", **options)
    best = campaign.leaderboard.iloc[0]
    rows = campaign.per_query[campaign.per_query["run"] == best["run"]]
    mean = np.average(rows["AP"], weights=rows["traffic"])
    assert [best["AP"], (best["ci_low"] + best["ci_high"]) / 2, campaign.coverage["AP best ties"][0]] == pytest.approx(
        [mean] * 3
    )
    assert campaign.significance.equals(rankeval.compare(QRELS, RUNS, "AP", **options))


def test_a_saved_report_gives_the_sheets_that_need_only_scores(campaign):
    rankeval.evaluate(QRELS, RUNS, output="scores.parquet", per_query=True)
    again = rankeval.report(QRELS, "scores.parquet", teams=TEAMS, output="report.html")
    assert campaign.sheets.keys() - again.sheets.keys() == {"coverage", "reusability"}
    for name in again.sheets.keys() - {"problems"}:
        tables = (each.sheets[name].drop(columns=FROM_RANKINGS, errors="ignore") for each in (again, campaign))
        pd.testing.assert_frame_equal(*tables)
    assert again.significance["depends_on_unjudged"].isna().all()
    assert "need the runs" in cli("report", QRELS, "scores.parquet", "--pool-depth", 5, status=2).stderr


def test_too_many_pairs_for_a_sheet_leave_the_first_measure_and_say_so():
    runs = {str(number): run_of(q="x " * (number % 2) + "a", r="a") for number in range(160)}
    measures = [f"P@{cutoff}" for cutoff in range(1, 85)]
    with pytest.warns(rankeval.RankevalWarning, match="cannot hold 1,068,480 tests"):
        campaign = rankeval.report({"q": {"a": 1}, "r": {"a": 1}}, runs, measures)
    assert set(campaign.sheets["significance"]["measure"]) == {"P@1"}
    assert len(campaign.significance) == 160 * 159 // 2 * 84


def test_the_workbook_holds_every_table_and_explains_every_column(campaign):
    cli("report", QRELS, RUNS, saved("broken", ""), "--teams", TEAMS, "-o", "report.xlsx", status=2)
    sheets = pd.read_excel("report.xlsx", sheet_name=None, dtype={"query_id": str}, engine="openpyxl")
    assert list(sheets) == [*campaign.sheets, "columns", "provenance", "provenance_json"]
    assert sheets["problems"].query("severity == 'error'")["run"].tolist() == ["broken"]
    for name in campaign.sheets.keys() - {"problems"}:
        pd.testing.assert_frame_equal(sheets[name], campaign.sheets[name], check_dtype=False, check_exact=True)
    explained = set(zip(sheets["columns"]["sheet"], sheets["columns"]["column"]))
    assert explained == {(name, column) for name, sheet in campaign.sheets.items() for column in sheet}


def test_the_workbook_has_colours_and_shows_small_p_values(campaign):
    campaign.write("report.xlsx", percent=True, digits=1)
    book = openpyxl.load_workbook("report.xlsx")
    formats = {heading.value: cell.number_format for heading, cell in zip(*book["significance"][1:2])}
    assert (formats["p"], formats["delta"]) == ("[<0.0001]0.0E+00;0.0000", "0.0%")
    rules = {str(each.sqref): each.rules[0].type for each in book["leaderboard"].conditional_formatting}
    assert rules["D2:D7"] == "colorScale"


def test_ids_stay_text_in_the_workbook():
    runs = {name: run_of(**dict.fromkeys(AWKWARD, "x " * bool(place) + "a")) for place, name in enumerate(AWKWARD)}
    rankeval.report({query: {"a": 1} for query in AWKWARD}, runs, output="report.xlsx")
    book = openpyxl.load_workbook("report.xlsx")
    for cells in (book["leaderboard"]["A"], book["queries"]["A"], book["per_query"]["B"]):
        assert {(cell.value, cell.data_type) for cell in cells[1:]} == {(text, "s") for text in AWKWARD}


@pytest.mark.parametrize(("format", "delimiter"), [("csv", ";"), ("tsv", "\t")])
def test_decimal_commas_leave_text_alone(format, delimiter):
    table = pd.DataFrame({"run": ["v1.5"], "AP": [0.125], "queries": [1000]})
    lines = rankeval.render(table, format, decimal_comma=True).decode().splitlines()
    assert lines == [delimiter.join(table), delimiter.join(["v1.5", "0,125", "1000"])]


def test_other_formats_hold_the_leaderboard(campaign):
    cli("report", QRELS, RUNS, "--teams", TEAMS, "-o", "board.csv")
    pd.testing.assert_frame_equal(pd.read_csv("board.csv"), campaign.leaderboard, check_dtype=False)
    campaign.write("board.json")
    assert b"<title>Evaluation report" in rankeval.render(rankeval.read_report("board.json"), "html")
    assert "| reranked.txt |" in rankeval.render(campaign, "markdown").decode()
    assert "reranked.txt" in repr(campaign) and "<td>reranked.txt</td>" in campaign._repr_html_()


@pytest.mark.parametrize("output", ["report.xlsx", "report.html"])
def test_a_report_of_one_run(output):
    assert "bm25.txt" in cli("report", QRELS, BM25, "-o", output).stdout
    assert Path(output).stat().st_size


def test_reports_from_several_threads_leave_the_host_alone():
    def page(number):
        rankeval.report(QRELS, [BM25, DENSE], "AP", teams=TEAMS, output=f"{number}.html")
        return Path(f"{number}.html").read_bytes()

    alone = page("alone")
    filters = list(warnings.filters)
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(page, range(4))) == {alone}
    assert warnings.filters == filters
