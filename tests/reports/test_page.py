"""The page, in a real browser."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pypdf
import pytest
from support import BM25, DENSE, QRELS, RUNS, SAMPLE, cli, needs, run_of, saved

import rankeval

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect

MARKUP = "<img src=x onerror=alert(1)></script>"
AWKWARD = [MARKUP, "=1+1", "007", "constructor", 'a,"b"&c=d#e']
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def playwright():
    with sync_api.sync_playwright() as playwright:
        expect.set_options(timeout=15_000)
        yield playwright


@pytest.fixture(scope="module")
def browser(playwright):
    if not shutil.which("chromium"):
        pytest.skip("chromium is not installed")
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
    yield browser
    browser.close()


def watched(page):
    """Any message on the console, error, dialog or request fails the test."""
    events = []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: request.url.startswith(("file:", "data:", "blob:")) or events.append(request))
    yield page
    page.close()
    assert events == []


@pytest.fixture
def page(browser):
    yield from watched(browser.new_page())


@pytest.fixture
def phone(browser):
    screen = {"width": 390, "height": 800}
    yield from watched(browser.new_page(viewport=screen, has_touch=True, is_mobile=True, color_scheme="dark"))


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


def cells(page, table, column="run"):
    return page.locator(f'#{table}-table [data-column="{column}"]')


def filter_box(page, column):
    return page.locator(f'input[name="{column}"]')


def downloaded(page, table, button="download", **how):
    with page.expect_download() as download:
        page.locator(f"#{table}-table button[name={button}]").click()
    return pd.read_csv(download.value.path(), dtype={"run": str, "query_id": str}, **how)


def printed(page):
    """Each sheet of paper."""
    page.pdf(path="printed.pdf", format="A4")
    return pypdf.PdfReader("printed.pdf").pages


def is_uncovered(locator):
    """Whether it is what a finger would touch, at its left end and at its right."""
    return locator.evaluate(
        """element => {
            const {left, right, top, height} = element.getBoundingClientRect();
            return [left + 2, right - 2].every(x => element.contains(document.elementFromPoint(x, top + height / 2)));
        }"""
    )


def between_two_points(page, chart):
    """The middle of a stretch of the best run's curve, which is drawn last."""
    curve = page.locator(f'#{chart}-chart polyline[stroke-width="1.8"]').last
    curve.evaluate("line => line.scrollIntoView({block: 'center'})")
    return curve.evaluate(
        """line => {
            const {left, top} = line.ownerSVGElement.getBoundingClientRect();
            const [one, other] = [line.points[4], line.points[5]];
            return [left + (one.x + other.x) / 2, top + (one.y + other.y) / 2];
        }"""
    )


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    """The sample's page, with a page for each team beside it."""
    path = tmp_path_factory.mktemp("sample") / "report.html"
    rankeval.report(QRELS, RUNS, ["nDCG@10", "AP"], teams=SAMPLE / "teams.txt", output=path, per_team=path.parent)
    return path


# Tables


def test_it_opens_on_the_leaderboard_and_sorts_it_from_the_keyboard(page, crowd):
    campaign, path = crowd
    visit(page, path)
    assert cells(page, "leaderboard").first.bounding_box()["y"] < 520
    expect(cells(page, "leaderboard", "nDCG@10")).to_contain_text([f"{x:.4f}" for x in campaign.leaderboard["nDCG@10"]])
    cells(page, "leaderboard").last.scroll_into_view_if_needed()
    page.locator("th button[name=run]").press("Enter")
    expect(cells(page, "leaderboard")).to_have_text([f"run{number}" for number in range(1, 91)])
    expect(cells(page, "leaderboard").first).to_be_in_viewport()
    page.locator("th button[name=AP]").click()
    by_ap = campaign.leaderboard.sort_values("AP", ascending=False, kind="stable")
    expect(cells(page, "leaderboard")).to_have_text(by_ap["run"].tolist())


def test_filters_come_back_with_the_view_and_decide_what_is_taken_away(page, crowd):
    campaign, path = crowd
    visit(page, path, "view=per_query")
    filter_box(page, "run").fill("run1 ")
    expect(cells(page, "per_query", "query_id")).to_have_text([str(query) for query in range(1, 13)])
    filter_box(page, "AP").fill(">0.55")
    expected = campaign.per_query.query("run == 'run1' and AP > 0.55")["query_id"].tolist()
    assert 0 < len(expected) < 12
    page.get_by_role("link", name="Coverage").click()
    expect(cells(page, "coverage")).to_have_count(90)
    page.go_back()
    expect(cells(page, "per_query", "query_id")).to_have_text(expected)

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_text("Copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()").splitlines()
    assert [line.split("\t")[1] for line in copied] == ["query_id", *expected]
    assert downloaded(page, "per_query")["query_id"].tolist() == expected
    whole = downloaded(page, "per_query", "all")
    pd.testing.assert_frame_equal(whole, campaign.per_query, check_dtype=False, check_like=True, rtol=1e-14)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [(">=0.6667", "c"), (">0.6667", ""), ("<0.6667", "a b"), ("<=0.3333", "a b"), ("0.6667", "c"), (" 0,3 ", "b")],
)
def test_a_limit_applies_to_the_number_that_is_shown(page, typed, expected):
    runs = {"a": run_of(q="z"), "b": run_of(q="x"), "c": run_of(q="x y"), "d": run_of(q="z")}
    rankeval.evaluate({"q": {"x": 1, "y": 1, "z": 0}}, runs, "P@3").write("scores.html")
    visit(page, "scores.html")
    filter_box(page, "P@3").fill(typed)
    assert set(cells(page, "summary").all_inner_texts()) - {"d"} == set(expected.split())


def test_copy_says_so_when_it_cannot(page, sample):
    page.add_init_script("delete Navigator.prototype.clipboard")
    visit(page, sample)
    page.get_by_role("button", name="Copy").click()
    expect(page.get_by_role("status")).to_contain_text("Nothing was copied")


def test_a_large_table_shows_what_the_terminal_would_and_has_each_pair_both_ways(page, crowd):
    campaign, path = crowd
    visit(page, path, "view=significance")
    table = campaign.significance.merge(downloaded(page, "significance"), on=["run", "baseline", "measure"])
    assert len(table) == len(campaign.significance)
    for name in ("delta", "ci_low", "p_adjusted"):
        assert table[f"{name}_x"].map("{:.4f}".format).equals(table[f"{name}_y"].map("{:.4f}".format))
    assert (table["p_adjusted_x"] < 0.05).equals(table["p_adjusted_y"] < 0.05)
    filter_box(page, "measure").fill("AP")
    for run in ("run1", "run90"):
        filter_box(page, "run").fill(run)
        expect(cells(page, "significance")).to_have_text([run] * 89)


def test_pages_of_rows_follow_each_other(page, crowd):
    visit(page, crowd[1], "view=per_query")
    page.get_by_role("button", name="Next").press("Enter")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Rows 201 to 300 of 1,080")
    expect(cells(page, "per_query", "query_id")).to_have_text([str(row % 12 + 1) for row in range(200, 300)])


@pytest.mark.parametrize(("style", "expected"), [({}, "0.0312"), ({"percent": True}, "3.12"), ({"digits": 2}, "0.03")])
def test_numbers_are_rounded_as_on_the_terminal(page, style, expected):
    result = rankeval.evaluate({"q": {"a": 1}}, run_of(q="a"), "P@32")
    result.write("scores.html", **style)
    visit(page, "scores.html")
    expect(cells(page, "summary", "P@32")).to_have_text(expected)
    assert expected in rankeval.render(result, **style).decode().split()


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
    page.locator("#leaderboard-chart text", has_text="<img").hover()
    expect(page.locator("#leaderboard-chart .tip")).to_contain_text(MARKUP)
    page.locator("#query-difficulty-chart svg").hover(position={"x": 100, "y": 150})
    expect(page.locator("#query-difficulty-chart .tip")).to_contain_text(MARKUP)
    page.get_by_role("link", name=AWKWARD[-1]).first.click()
    expect(page.locator("h2")).to_have_text(AWKWARD[-1])
    settle(page)
    assert page.locator("img").count() == 0


# A campaign's runs


def test_choosing_one_run_and_then_another(page, crowd):
    campaign, path = crowd
    visit(page, path)
    page.get_by_role("link", name="run30", exact=True).click()
    differences = campaign.differences.query("run == 'run30'")["nDCG@10 from median"]
    expect(cells(page, "run-queries", "from_median")).to_have_text([f"{value:.4f}" for value in differences])
    settle(page)
    assert page.locator("figure svg").count() == 3

    page.locator("select[name=other]").select_option("run90")
    expect(page.locator("main .finding")).to_contain_text("run90")
    page.reload()
    settle(page)
    means = campaign.leaderboard.set_index("run")
    shown = downloaded(page, "pair-tests").set_index("measure")
    expected = means.loc["run30", shown.index] - means.loc["run90", shown.index]
    assert shown["delta"].tolist() == pytest.approx(expected.tolist(), abs=1e-6)
    assert (shown["ci_low"] <= shown["delta"]).all() and shown.loc["AP", "wins"] < shown.loc["AP", "losses"]
    assert downloaded(page, "pair-queries")["change"].mean() == pytest.approx(expected["nDCG@10"])


def test_a_team_is_told_how_many_of_all_runs_it_beats(page, sample):
    visit(page, sample.with_name("neural.html"), "run=dense.txt")
    tests = rankeval.compare(QRELS, RUNS, "nDCG@10").query("p_adjusted < 0.05")
    beaten = tests.query("(run == 'dense.txt' and delta > 0) or (baseline == 'dense.txt' and delta < 0)")
    assert len(beaten) > 1
    expect(page.locator("main .finding")).to_contain_text("Rank 3 of 6 by nDCG@10")
    expect(page.locator("main .finding")).to_contain_text(f"better than {len(beaten)} runs")
    expect(cells(page, "run-tests", "baseline")).to_have_text(["reranked.txt", "hybrid.txt"])


def test_a_rejected_run_is_counted_and_its_team_sees_an_error_but_nobody_a_path(page):
    broken = saved("broken.txt", "101 Q0 a 1 nan tag\n").absolute()
    teams = saved("teams.txt", "bm25.txt north\ndense.txt north\nbroken.txt south\n")
    cli("report", QRELS, BM25, DENSE, broken, "--teams", teams, "-o", "report.html", "--per-team", "pages", status=2)
    for path in ("report.html", "pages/south.html"):
        visit(page, path, "view=all")
        expect(page.locator("header")).to_contain_text("could not be scored")
        expect(page.locator(".warnings")).to_contain_text("Error: broken.txt")
        expect(cells(page, "problems", "severity").first).to_have_text("error")
        text = page.locator("body").text_content()
        assert "qrels.txt" in text and str(SAMPLE) not in text and str(broken.parent) not in text


def test_a_verdict_beside_another_run_says_whose_it_is(page, sample):
    visit(page, sample, "run=bm25.txt")
    verdicts = dict(zip(*(cells(page, "run-tests", name).all_inner_texts() for name in ("baseline", "verdict"))))
    expect(page.locator("#run-tests-table th button[name=verdict]")).to_have_text("bm25.txt is")
    assert (verdicts["reranked.txt"], verdicts["coordination.txt"]) == ("worse than it", "better than it")


def test_a_pair_with_the_best_run_has_the_verdicts_of_both_corrections(page):
    rankeval.report(QRELS, RUNS, "nDCG@10", output="report.html")
    visit(page, "report.html", "run=hybrid.txt&other=reranked.txt")
    expect(page.locator("main .finding")).to_contain_text("hybrid.txt cannot be told from reranked.txt")
    expect(page.locator("main")).to_contain_text("leaderboard, hybrid.txt is significantly worse than reranked.txt")


def test_typing_a_name_in_the_menu_opens_only_that_run(page, crowd):
    visit(page, crowd[1])
    entries = page.evaluate("history.length")
    page.locator("select[name=run]").press_sequentially("run47", delay=30)
    expect(page.locator("h2")).to_have_text("Leaderboard")
    page.keyboard.press("Enter")
    expect(page.locator("h2")).to_have_text("run47")
    assert page.evaluate("history.length") == entries + 1


def test_back_returns_to_the_place(page, crowd):
    visit(page, crowd[1])
    link = cells(page, "leaderboard").last
    link.evaluate("link => link.scrollIntoView({block: 'center'})")
    before = link.bounding_box()
    link.click()
    expect(page.locator("#run-scores-table")).to_be_visible()
    page.go_back()
    expect(page.locator("#leaderboard-table")).to_be_visible()
    settle(page)
    assert link.bounding_box() == before


def test_focus_is_never_under_the_fixed_column(page, crowd):
    page.set_viewport_size({"width": 600, "height": 800})
    visit(page, crowd[1])
    page.locator("#leaderboard-table input").last.focus()
    for _ in crowd[0].leaderboard.columns[1:]:
        page.keyboard.press("Shift+Tab")
        assert is_uncovered(page.locator("input:focus"))


# Charts


def test_a_curve_is_named_all_along_and_its_tip_leaves_with_the_view(page, sample):
    visit(page, sample)
    point = between_two_points(page, "precision-recall")
    page.mouse.move(*point)
    expect(page.get_by_role("tooltip")).to_contain_text("reranked.txt")
    page.mouse.click(*point)
    expect(page.locator("h2")).to_contain_text("reranked.txt")
    expect(page.get_by_role("tooltip")).to_have_count(0)


def test_a_tap_names_a_mark_and_offers_its_run(phone, sample):
    visit(phone, sample)
    phone.touchscreen.tap(*between_two_points(phone, "precision-recall"))
    expect(phone.get_by_role("tooltip")).to_contain_text("reranked.txt")
    expect(phone.get_by_role("tooltip")).to_be_in_viewport(ratio=1)
    phone.locator("#precision-recall-chart figcaption").tap()
    expect(phone.get_by_role("tooltip")).to_have_count(0)
    phone.locator("#leaderboard-chart text", has_text="dense.txt").tap()
    phone.get_by_role("link", name="Open").tap()
    expect(phone.locator("h2")).to_contain_text("dense.txt")


def test_a_cell_of_the_matrix_opens_its_pair(page, sample):
    visit(page, sample.with_name("sparse.html"), "view=significance")
    page.locator('#significance-chart rect[fill="#2f7ed8"]').last.click()
    expect(page.locator("main .finding")).to_contain_text("is significantly better than coordination.txt")


def test_an_axis_around_one_score_has_true_labels(page):
    qrels = {"q": {"a": 1, "b": 1, "c": 0}}
    runs = {"one": run_of(q="a b c"), "two": run_of(q="b a c")}
    rankeval.report(qrels, runs, "P@3", teams={"one": "north", "two": "south"}, per_team="pages")
    visit(page, "pages/north.html", "view=reusability")
    labels = [float(text) for text in page.locator('figure text[text-anchor="end"]').all_text_contents()]
    assert len(set(labels)) == len(labels) > 1
    assert 0.5 < min(labels) < 2 / 3 < max(labels) < 0.8


def other_labels():
    qrels = rankeval.read_qrels(QRELS)
    return qrels.assign(relevance=qrels["relevance"].clip(upper=2))


def test_every_set_has_its_confusion_matrix(page):
    others = {f"judge{number}": {"q": {"a": number % 2, "b": 1, "c": 0}} for number in range(33)}
    rankeval.write(rankeval.agree({"q": {"a": 1, "b": 1, "c": 0}}, others), "agreement.html")
    visit(page, "agreement.html", "view=confusion")
    expect(page.locator("figure:has(svg) figcaption")).to_contain_text(list(others))


def test_a_comparison_opens_with_its_finding_and_warnings_and_colours_each_verdict(page):
    short = saved("short.txt", "".join(line for line in BM25.read_text().splitlines(True) if line < "103"))
    cli(
        "compare", QRELS, BM25, short, RUNS / "reranked.txt", "--baseline", "bm25.txt", "-m", "AP", "-o", "compare.html"
    )
    visit(page, "compare.html")
    expect(page.locator("header .finding")).to_contain_text("reranked.txt")
    expect(page.get_by_text("28 judged queries missing")).to_be_visible()
    expect(cells(page, "comparison")).to_have_text(["reranked.txt", "short.txt"])
    better, worse = cells(page, "comparison", "verdict").all()
    expect(better).to_have_css("color", "rgb(26, 99, 184)")
    expect(worse).to_have_css("color", "rgb(176, 79, 0)")
    assert not [label for label in page.locator("th").all_inner_texts() if "_" in label]


OTHER_PAGES = {
    "compare": (lambda: rankeval.compare(QRELS, RUNS, "AP", baseline="bm25.txt"), "delta-1", "dense.txt"),
    "agree": (lambda: rankeval.agree(QRELS, other_labels(), runs=RUNS, measures="AP"), "runs-1", "AP under"),
    "suite": (
        lambda: rankeval.suite({"one": QRELS}, {"a": {"one": BM25}, "b": {"one": DENSE}}, "AP"),
        "AP",
        "one",
    ),
}


@pytest.mark.parametrize("command", OTHER_PAGES)
def test_other_commands_get_pages_with_charts(phone, command):
    result, chart, text = OTHER_PAGES[command]
    rankeval.write(result(), "other.html")
    visit(phone, "other.html", "view=all")
    expect(phone.locator(f"#{chart}-chart svg")).to_contain_text(text)
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390


# Small screens, paper and other programs


def test_on_a_dark_phone_the_name_stays_in_view_and_labels_can_be_read(phone, crowd):
    visit(phone, crowd[1])
    assert phone.evaluate("document.documentElement.scrollWidth") <= 390
    expect(phone.locator("body")).to_have_css("background-color", "rgb(20, 24, 30)")
    expect(phone.get_by_text("Scroll for more columns")).to_be_visible()
    cells(phone, "leaderboard", "R@5").first.scroll_into_view_if_needed()
    assert is_uncovered(cells(phone, "leaderboard").first)
    assert phone.locator("#leaderboard-chart .drawings").get_by_text("run90").bounding_box()["height"] >= 12


def test_the_deciding_columns_are_in_view(page, phone, sample):
    visit(phone, sample)
    cells(phone, "leaderboard").first.scroll_into_view_if_needed()
    assert all(is_uncovered(cells(phone, "leaderboard", column).first) for column in ("run", "nDCG@10"))
    for screen, deciding in ((phone, ["verdict"]), (page, ["verdict", "delta", "p_adjusted"])):
        visit(screen, sample, "view=significance")
        expect(cells(screen, "significance").first).to_be_visible()
        cells(screen, "significance").first.scroll_into_view_if_needed()
        assert all(is_uncovered(cells(screen, "significance", column).first) for column in ("run", *deciding))
    cells(phone, "significance", "losses").first.scroll_into_view_if_needed()
    assert all(is_uncovered(cells(phone, "significance", column).first) for column in ("run", "baseline", "measure"))


def test_a_printed_leaderboard_has_every_row_and_column(page, crowd):
    campaign, path = crowd
    visit(page, path)
    found = {run: [] for run in campaign.leaderboard["run"]}
    for sheet in printed(page):
        for words in map(str.split, sheet.extract_text().splitlines()):
            if len(words) > 2 and words[0].isdigit() and words[1] in found:
                found[words[1]] += re.findall(r"\d+\.\d+", " ".join(words[2:]))
    for run, *scores in campaign.leaderboard.set_index("run").select_dtypes(float).itertuples():
        assert sorted(found[run]) == sorted(f"{score:.4f}" for score in scores)


def test_in_print_each_part_of_a_chart_has_its_axis_and_nothing_is_tiny_or_endless(page, crowd):
    visit(page, crowd[1], "view=all")
    sizes = []

    def note_size(text, transform, text_transform, font, size):
        if text.strip():
            sizes.append(size * np.hypot(*text_transform[:2]) * np.hypot(*transform[:2]))

    texts = [sheet.extract_text(visitor_text=note_size) for sheet in printed(page)]
    assert min(sizes) > 7
    assert len(texts) < 45
    assert sum(text.count("change in nDCG@10 per query") == 1 for text in texts) == 2
    assert any("or download it" in text for text in texts)


# Playwright drives only its own build of Firefox, so a script in the page acts, and prints what it then finds.
READER = """<script type="module">
while (!document.querySelector("main[aria-busy=false]")) await new Promise((resume) => setTimeout(resume, 50));
const box = document.querySelector("input[name=run]");
box.value = "bm25";
box.dispatchEvent(new Event("input"));
const isDrawn = (element) => element.getBoundingClientRect().width > 0;
const texts = (selector) => [...document.querySelectorAll(selector)].filter(isDrawn).map((each) => each.textContent);
dump(`found ${JSON.stringify([texts('[data-column="nDCG@10"]'), texts("#leaderboard-chart text")])}\\n`);
</script>"""
FIREFOX_SETTINGS = ("browser.dom.window.dump.enabled", "network.dns.disabled")


@needs("firefox-esr")
def test_firefox_shows_tables_and_charts(sample):
    saved("profile/user.js", "".join(f'user_pref("{name}", true);\n' for name in FIREFOX_SETTINGS))
    page = saved("report.html", sample.read_bytes() + READER.encode())
    firefox = ["firefox-esr", "--headless", "--no-remote", "--profile", Path("profile").absolute(), page.absolute()]
    with open("output", "wb") as output, subprocess.Popen(firefox, stdout=output, stderr=subprocess.DEVNULL) as running:
        for _ in range(600):
            if found := re.search("found (.*)\n", Path("output").read_text("utf-8", "replace")):
                break
            time.sleep(0.2)
        running.terminate()
    scores, labels = json.loads(found[1])
    assert scores == ["0.4701▼", "0.4251▼"]
    assert "reranked.txt" in labels


@needs("soffice")
def test_libreoffice_reads_a_download_as_names_and_numbers(page, tmp_path):
    runs = {"=1+1": run_of(q="a"), 'naïve, "new"': run_of(q="x x2 a")}
    rankeval.report({"q": {"a": 1}}, runs, "RR", output="report.html")
    visit(page, "report.html")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    download.value.save_as("board.csv")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    commas_quotes_utf8 = "--infilter=CSV:44,34,76"  # There is no dialog to ask for them.
    conversion = ["soffice", profile, "--headless", commas_quotes_utf8, "--convert-to", "xlsx", "board.csv"]
    subprocess.run(conversion, check=True, timeout=180)
    names, *rows = openpyxl.load_workbook("board.xlsx").active.values
    assert [row[names.index("run")] for row in rows] == ["'=1+1", 'naïve, "new"']
    assert [row[names.index("RR")] for row in rows] == pytest.approx([1, 1 / 3])
