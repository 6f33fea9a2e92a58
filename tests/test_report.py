"""The campaign's tables, workbook and page."""

import shutil
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from scipy import stats
from support import BM25, QRELS, RUNS, SAMPLE, cli, needs, run_of, saved

import rankeval

AWKWARD = ["=1+1", "007", "129608e4", "1234567890123456789", "<script>alert(1)</script>"]
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def campaign():
    return rankeval.report(QRELS, RUNS, teams=SAMPLE / "teams.txt")


def awkward_report(output):
    runs = {name: run_of(**dict.fromkeys(AWKWARD, "x " * bool(place) + "a")) for place, name in enumerate(AWKWARD)}
    rankeval.report({query: {"a": 1} for query in AWKWARD}, runs, output=output, title=AWKWARD[-1])


def test_the_leaderboard(campaign):
    board, pairs = campaign.leaderboard, campaign.significance.query("measure == 'nDCG@10'")
    best = board["run"][0]
    assert board["nDCG@10"].is_monotonic_decreasing
    for row in board.to_dict("records"):
        values = campaign.per_query[campaign.per_query["run"] == row["run"]]["nDCG@10"]
        assert [row["ci_low"], row["ci_high"]] == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
        pair = pairs[pairs[["run", "baseline"]].isin([best, row["run"]]).all(axis=1)]
        assert row["tied_with_best"] == (pair["p_adjusted"] >= 0.05).all()


def test_queries_and_correlation(campaign):
    by_query = campaign.per_query.groupby("query_id")["AP"].agg(["min", "median", "max"])
    assert campaign.queries[["AP min", "AP median", "AP max"]].to_numpy() == pytest.approx(by_query.to_numpy())
    tau = stats.kendalltau(campaign.leaderboard["AP"], campaign.leaderboard["RR"]).statistic
    assert campaign.correlation.set_index("measure").loc["AP", "RR"] == pytest.approx(tau)


def test_coverage():
    qrels = {"q": {"a": 1, "b": 1, "c": 1, "d": 1}, "no answer": {"a": 0}}
    runs = {"one": run_of(q="a b d"), "two": run_of(q="b x"), "tied": {"q": {"c": 1.0, "x": 1.0}}}
    teams = {"one": "first", "two": "first", "tied": "second"}
    campaign = rankeval.report(qrels, runs, "RR", teams=teams, pool_depth=2)
    coverage = campaign.coverage.set_index("run").loc[list(runs)]
    assert coverage["unique_relevant"].tolist() == [1, 0, 1]
    assert coverage["unique_to_team"].tolist() == [2, 1, 1]
    assert coverage["tie_range"].tolist() == [0, 0, (1 - 1 / 2) / 2]
    assert campaign.queries["no_answer"].tolist() == [True, False]


def test_each_run_is_read_once():
    run, opened = shutil.copy(BM25, "read-once"), []
    sys.addaudithook(lambda event, details: event == "open" and str(details[0]).endswith(run) and opened.append(run))
    rankeval.report(QRELS, ".", output="report.xlsx")
    assert opened == [run]


def test_the_workbook_holds_every_table_and_the_problems(campaign):
    cli("report", QRELS, RUNS, saved("broken", ""), "--teams", SAMPLE / "teams.txt", "-o", "report.xlsx", status=2)
    sheets = pd.read_excel("report.xlsx", sheet_name=None, dtype={"query_id": str}, engine="openpyxl")
    assert list(sheets) == [*campaign.sheets, "columns", "provenance"]
    assert sheets["problems"]["run"].tolist() == ["broken"]
    for name in campaign.sheets.keys() - {"problems"}:
        pd.testing.assert_frame_equal(sheets[name], campaign.sheets[name], check_dtype=False, check_exact=True)


def test_ids_stay_text_in_the_workbook():
    awkward_report("report.xlsx")
    book = openpyxl.load_workbook("report.xlsx")
    for cells in (book["leaderboard"]["A"], book["queries"]["A"], book["per_query"]["B"]):
        assert {(cell.value, cell.data_type) for cell in cells[1:]} == {(text, "s") for text in AWKWARD}


@pytest.mark.parametrize("output", ["report.xlsx", "report.html"])
def test_a_report_of_one_run(output):
    assert "bm25.txt" in cli("report", QRELS, BM25, "-o", output).stdout
    assert Path(output).stat().st_size


@pytest.fixture
def page():
    """Any console error, dialog or request fails the test."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page, events = browser.new_page(), []
        for kind in ("console", "pageerror", "dialog"):
            page.on(kind, lambda event: events.append(event))
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or events.append(request)
        )
        yield page
        browser.close()
    assert events == []


def sorted_by(page, table, heading):
    page.locator(f"#{table}-table th", has_text=heading).first.click()
    page.wait_for_selector(f"#{table}-table th[aria-sort]")
    return page.locator(f"#{table}-table td:first-child").all_inner_texts()


@needs("chromium")
def test_the_page_shows_its_plots_and_sorts_a_table(page, campaign, tmp_path):
    campaign.write("report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.evaluate("[...document.images].filter(image => image.naturalWidth > 0).length") == 6
    assert sorted_by(page, "leaderboard", "AP") == campaign.leaderboard.sort_values("AP")["run"].tolist()
    page.fill("#per_query-table input", "hybrid 130")
    page.wait_for_selector("text=Rows 1 to 1 of 1")


@needs("chromium")
def test_ids_stay_text_in_the_page(page, tmp_path):
    awkward_report("report.html")
    page.goto((tmp_path / "report.html").as_uri())
    assert page.inner_text("h1") == AWKWARD[-1]
    assert set(page.locator("#queries-table td:first-child").all_inner_texts()) == set(AWKWARD)
    assert set(sorted_by(page, "leaderboard", "run")) == set(AWKWARD)
