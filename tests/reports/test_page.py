"""The page, in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pypdf
import pytest
from support import BM25, DENSE, QRELS, RUNS, SAMPLE, needs, run_of

import rankeval

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = needs("chromium")

MARKUP = "<img src=x onerror=alert(1)></script>"
AWKWARD = [MARKUP, "=1+1", "007", "constructor", 'a,"b"&c=d#e']
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        expect.set_options(timeout=30_000)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Any message on the console, error, dialog or request fails the test."""
    page = browser.new_page()
    events = []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or events.append(request))
    yield page
    page.close()
    assert events == []


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """A campaign whose leaderboard is too long and too wide for one sheet of paper, and its page."""
    random = np.random.default_rng(0)
    qrels = {str(query): {f"d{doc}": int(doc < 5) for doc in range(12)} for query in range(1, 13)}

    def run(skill):
        return {
            query: {doc: skill * grade + random.normal() for doc, grade in docs.items()}
            for query, docs in qrels.items()
        }

    runs = {f"run{number}": run(number / 30) for number in range(1, 91)}
    measures = ["nDCG@10", "AP", "RR", "Bpref", "Rprec", "P@1,2,3,5", "R@1,2,3,5"]
    path = tmp_path_factory.mktemp("crowd") / "report.html"
    return rankeval.report(qrels, runs, measures, output=path), path


def visit(page, path, view=""):
    page.goto(f"{Path(path).absolute().as_uri()}#{view}")
    settle(page)


def settle(page):
    page.wait_for_selector("main[aria-busy=false]")


def cells(page, table, column=1):
    return page.locator(f"#{table}-table tbody td:nth-child({column})")


def downloaded(page, table, **how):
    with page.expect_download() as download:
        page.locator(f"#{table}-table").get_by_text("Download CSV").click()
    return pd.read_csv(download.value.path(), dtype={"run": str, "query_id": str}, **how)


def test_it_opens_on_the_leaderboard_and_sorts_it_from_the_keyboard(page, crowd):
    campaign, path = crowd
    visit(page, path)
    assert cells(page, "leaderboard").first.bounding_box()["y"] < 400
    expect(cells(page, "leaderboard", 3)).to_have_text([f"{value:.4f}" for value in campaign.leaderboard["nDCG@10"]])
    cells(page, "leaderboard").last.scroll_into_view_if_needed()
    page.locator("#leaderboard-table th").first.get_by_role("button").press("Enter")
    expect(cells(page, "leaderboard")).to_have_text([f"run{number}" for number in range(1, 91)])
    expect(cells(page, "leaderboard").first).to_be_in_viewport()
    page.locator("#leaderboard-table th", has_text="AP").click()
    by_ap = campaign.leaderboard.sort_values("AP", ascending=False, kind="stable")
    expect(cells(page, "leaderboard")).to_have_text(by_ap["run"].tolist())


def test_filters_apply_to_their_column_and_come_back_with_the_view(page, crowd):
    campaign, path = crowd
    visit(page, path, "view=per_query")
    page.get_by_label("Filter by run", exact=True).fill("run1")
    expect(cells(page, "per_query", 2)).to_have_text([str(query) for query in range(1, 13)])
    page.get_by_label("Filter by AP", exact=True).fill(">0.55")
    expected = campaign.per_query.query("run == 'run1' and AP > 0.55")["query_id"].tolist()
    assert 0 < len(expected) < 12
    page.get_by_role("link", name="Coverage").click()
    expect(cells(page, "coverage")).to_have_count(90)
    page.go_back()
    expect(page.get_by_label("Filter by run", exact=True)).to_have_value("run1")
    expect(cells(page, "per_query", 2)).to_have_text(expected)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert [line.split("\t")[1] for line in copied] == ["query_id", *expected]
    pd.testing.assert_frame_equal(downloaded(page, "per_query"), campaign.per_query, check_dtype=False, rtol=1e-14)


def test_a_large_table_shows_what_the_terminal_would(page, crowd):
    campaign, path = crowd
    visit(page, path, "view=significance")
    table = downloaded(page, "significance")
    for name in ("delta", "ci_low", "p_adjusted"):
        assert table[name].map("{:.4f}".format).equals(campaign.significance[name].map("{:.4f}".format))
    assert (table["p_adjusted"] < 0.05).equals(campaign.significance["p_adjusted"] < 0.05)


def test_choosing_one_run_and_then_another(page, crowd):
    campaign, path = crowd
    visit(page, path)
    page.get_by_role("link", name="run30", exact=True).click()
    differences = campaign.differences.query("run == 'run30'")["nDCG@10 from median"]
    expect(cells(page, "run-queries", 3)).to_have_text([f"{value:.4f}" for value in differences])
    apart = campaign.significance.query("measure == 'nDCG@10' and p_adjusted < 0.05")
    beaten = apart.query("(run == 'run30' and delta > 0) or (baseline == 'run30' and delta < 0)")
    expect(page.locator("main")).to_contain_text(f"it is better than {len(beaten)} run")
    settle(page)
    assert page.locator("figure svg").count() == 3

    page.locator("select[name=other]").select_option("run90")
    expect(page.locator(".finding")).to_contain_text("run30")
    page.reload()
    settle(page)
    # The table has this pair the other way round.
    turned = campaign.significance.query("run == 'run90' and baseline == 'run30'")
    shown = downloaded(page, "pair-tests")
    assert shown[["delta", "ci_low"]].to_numpy() == pytest.approx(-turned[["delta", "ci_high"]].to_numpy(), abs=1e-6)
    assert shown["wins"].tolist() == turned["losses"].tolist()
    assert downloaded(page, "pair-queries")["change"].mean() == pytest.approx(-turned["delta"].iloc[0])


def test_a_printed_leaderboard_has_every_row_and_column(page, crowd):
    campaign, path = crowd
    visit(page, path)
    page.pdf(path="report.pdf", format="A4")
    printed = {run: [] for run in campaign.leaderboard["run"]}
    for sheet in pypdf.PdfReader("report.pdf").pages:
        for words in map(str.split, sheet.extract_text().splitlines()):
            if len(words) > 1 and words[0] in printed and words[1][0].isdigit():
                printed[words[0]] += words[1:]
    for run, *values in campaign.leaderboard.itertuples(index=False):
        assert printed[run] == [f"{value:.4f}" if isinstance(value, float) else str(value) for value in values]


def test_on_a_dark_phone_the_name_stays_in_view_and_labels_can_be_read(page, crowd):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    visit(page, crowd[1])
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")
    page.locator("#leaderboard-table tbody tr:first-child td").last.scroll_into_view_if_needed()
    expect(cells(page, "leaderboard").first).to_be_in_viewport(ratio=0.9)
    assert page.locator("#leaderboard-chart").get_by_text("run90").bounding_box()["height"] >= 10


def test_markup_and_formulas_stay_text(page):
    runs = {name: run_of(**dict.fromkeys(AWKWARD, "x " * bool(place) + "a")) for place, name in enumerate(AWKWARD)}
    texts = pd.DataFrame({"query_id": AWKWARD, "text": MARKUP})
    qrels = {query: {"a": 1} for query in AWKWARD}
    rankeval.report(qrels, runs, "RR", query_info=texts, title=MARKUP, output="report.html", decimal_comma=True)
    visit(page, "report.html", "view=all")
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(cells(page, "leaderboard")).to_have_text(AWKWARD)
    board = downloaded(page, "leaderboard", sep=";", decimal=",")
    assert board["run"].tolist() == [MARKUP, "'=1+1", *AWKWARD[2:]]
    assert board["RR"].tolist() == [1, 0.5, 0.5, 0.5, 0.5]
    for chart in ("leaderboard", "query-difficulty"):
        page.locator(f"#{chart}-chart .mark-symbol.role-mark path").first.hover()
        expect(page.locator("#vg-tooltip-element")).to_contain_text(MARKUP)
    page.get_by_role("link", name=AWKWARD[-1]).first.click()
    expect(page.locator("h2")).to_have_text(AWKWARD[-1])
    settle(page)
    assert page.locator("img").count() == 0


@pytest.mark.parametrize(("style", "expected"), [({}, "0.0312"), ({"percent": True}, "3.12"), ({"digits": 2}, "0.03")])
def test_numbers_are_rounded_as_on_the_terminal(page, style, expected):
    result = rankeval.evaluate({"q": {"a": 1}}, run_of(q="a"), "P@32")
    result.write("scores.html", **style)
    visit(page, "scores.html")
    expect(cells(page, "summary", 2)).to_have_text(expected)
    assert expected in rankeval.render(result, **style).decode().split()


def test_a_team_sees_its_run_against_the_field(page):
    rankeval.report(QRELS, RUNS, "AP", teams=SAMPLE / "teams.txt", per_team="pages")
    visit(page, "pages/sparse.html", "view=all")
    page.get_by_role("link", name="bm25.txt").first.click()
    expect(page.locator("main")).to_contain_text("Rank 5 of 6 by AP")
    expect(cells(page, "run-tests")).to_have_count(2)
    page.get_by_role("link", name="Significance").click()
    page.locator("#significance-chart .mark-rect.role-mark path").first.click()
    expect(page.locator("h2")).to_contain_text("bm25-rm3.txt against ")
    settle(page)


def test_a_pair_with_the_best_run_has_the_verdicts_of_both_corrections(page):
    rankeval.report(QRELS, RUNS, "nDCG@10", output="report.html")
    visit(page, "report.html", "run=hybrid.txt&other=reranked.txt")
    expect(page.locator(".finding")).to_contain_text("hybrid.txt cannot be told from reranked.txt")
    expect(page.locator("main")).to_contain_text("leaderboard, hybrid.txt is significantly worse than reranked.txt")


def other_labels():
    qrels = rankeval.read_qrels(QRELS)
    return qrels.assign(relevance=qrels["relevance"].clip(upper=2))


@pytest.mark.parametrize(
    ("result", "chart"),
    [
        (lambda: rankeval.compare(QRELS, RUNS, "AP", baseline="bm25.txt"), "delta-1"),
        (lambda: rankeval.agree(QRELS, other_labels(), runs=RUNS, measures="AP"), "runs-1"),
        (lambda: rankeval.suite({"one": QRELS}, {"a": {"one": BM25}, "b": {"one": DENSE}}, "AP"), "measure-1"),
    ],
    ids=["compare", "agree", "suite"],
)
def test_other_commands_get_pages_with_charts(page, result, chart):
    rankeval.write(result(), "other.html")
    visit(page, "other.html", "view=all")
    assert page.locator(f"#{chart}-chart .role-mark path").count() >= 2
