"""The files of --figures and --per-team."""

import base64
import gzip
import json
import re
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pypdf
import pytest
from support import BM25, QRELS, RUNS, SAMPLE, cli, process, run_of, saved

import rankeval


def parts_in(page):
    """All the data of a page, whether it is shown or only feeds a chart."""
    parts = re.findall(r'data-name="(.*?)">(.*?)<', Path(page).read_text(encoding="utf-8"))
    return {name: json.loads(gzip.decompress(base64.b64decode(content))) for name, content in parts}


def tables_in(page):
    return {name.removeprefix("table "): part for name, part in parts_in(page).items() if name.startswith("table ")}


def column_of(table, name):
    (column,) = [each for each in table if each["name"] == name]
    return [column["labels"][code] for code in column["values"]] if "labels" in column else column["values"]


def test_figures_name_their_runs_and_axes():
    cli("report", QRELS, RUNS, "-m", "nDCG@10", "--figures", "new/figures", "--percent")
    for name, axis in (("leaderboard", "nDCG@10"), ("precision-recall", "recall"), ("measure-by-cutoff", "nDCG@k")):
        (page,) = pypdf.PdfReader(f"new/figures/{name}.pdf").pages
        assert axis in page.extract_text() and "reranked.txt" in page.extract_text()
        assert "60" in texts_in(f"new/figures/{name}.svg")
        assert Path(f"new/figures/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_the_curves_are_the_measures_means():
    rankeval.report(QRELS, BM25, "AP(rel=2)", output="report.html")
    curves = tables_in("report.html")["curves"]
    score_at = dict(zip(zip(column_of(curves, "curve"), column_of(curves, "x")), column_of(curves, "score")))
    means = rankeval.evaluate(QRELS, BM25, ["AP(rel=2)@20", "IPrec(rel=2)@0.3"]).summary
    assert [score_at["cutoff", 20], score_at["recall", 0.3]] == means.iloc[0, 1:3].tolist()


def texts_in(figure):
    return [text.text for text in ElementTree.parse(figure).iterfind("{*}text")]


def test_long_names_that_differ_anywhere_get_different_labels():
    names = [f"{'a' * 40}{middle}{'z' * 40}" for middle in ("-left-", "-right-")] + ["a" * 50, "a" * 51]
    rankeval.report({"q": {"a": 1}}, {name: run_of(q="a") for name in names}, "RR", figures="figures")
    assert len({text for text in texts_in("figures/leaderboard.svg") if "…" in text}) == len(names)


def test_figures_fit_a_column_and_come_in_parts_that_have_every_run():
    runs = {f"<run&{number}>": run_of(q="x " * (number % 2) + "a", r="a") for number in range(60)}
    rankeval.report({"q": {"a": 1}, "r": {"a": 1}}, runs | {"bell\a": run_of(q="a")}, "RR", figures="figures")
    for figure in Path("figures").glob("*.pdf"):
        (page,) = pypdf.PdfReader(figure).pages
        assert page.mediabox.width <= 240 and page.mediabox.height < 620
    parts = [texts_in(f"figures/{name}.svg") for name in ("leaderboard", "leaderboard-part-2")]
    assert all("RR" in part for part in parts)
    assert set(runs) < {*parts[0], *parts[1]}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on the address space")
def test_pages_and_figures_are_written_under_a_limit_on_the_address_space():
    def limit():
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (16_000_000 * 1024,) * 2)

    process("report", QRELS, RUNS, "-m", "AP", "-o", "report.html", "--figures", "figures", preexec_fn=limit)
    assert "leaderboard" in tables_in("report.html")
    assert "reranked.txt" in texts_in("figures/leaderboard.svg")


def test_a_figure_that_cannot_be_written_gives_a_message_and_leaves_no_draft():
    Path("figures/leaderboard.pdf").mkdir(parents=True)
    assert "leaderboard.pdf" in cli("report", QRELS, RUNS, "-m", "AP", "--figures", "figures", status=2).stderr
    assert not list(Path("figures").glob(".*"))


def test_a_teams_page_does_not_replace_an_earlier_full_report():
    campaign = rankeval.report(QRELS, RUNS, "AP", teams=SAMPLE / "teams.txt", per_team="pages")
    campaign.write_team_pages("pages")
    campaign.write("pages/sparse.html")
    with pytest.raises(rankeval.UsageError, match="full report"):
        campaign.write_team_pages("pages")
    assert len(column_of(tables_in("pages/sparse.html")["leaderboard"], "run")) == 6
    campaign.write_team_pages("pages", force=True)
    assert len(column_of(tables_in("pages/sparse.html")["leaderboard"], "run")) == 3


def test_a_team_gets_its_own_runs_and_nothing_of_any_other():
    shutil.copytree(RUNS, "runs")
    shutil.copy(RUNS / "dense.txt", "runs/twin.txt")
    saved("runs/unreadable.txt", "101 Q0 a 1 nan tag\n")
    listed = (SAMPLE / "teams.txt").read_text(encoding="utf-8") + "twin.txt sparse\nunreadable.txt unlucky\n"
    options = ["--teams", saved("teams.txt", listed), "--baseline", "hybrid.txt", "--per-team", "pages"]
    cli("report", QRELS, "runs", *options, "-o", "whole.html", status=2)

    tables = tables_in("pages/sparse.html")
    everything = json.dumps(parts_in("pages/sparse.html")) + Path("pages/sparse.html").read_text(encoding="utf-8")
    assert not [
        word for word in ("dense.txt", "hybrid.txt", "reranked.txt", "unreadable", "neural") if word in everything
    ]
    assert set(column_of(tables["per_query"], "run")) == {"bm25.txt", "bm25-rm3.txt", "coordination.txt", "twin.txt"}
    assert "the same documents and scores as another team's run." in column_of(tables["problems"], "message")
    whole = tables_in("whole.html")
    assert (tables["queries"], tables["curve_ranges"]) == (whole["queries"], whole["curve_ranges"])
    # The second best run's mean is neither the minimum, the median nor the maximum.
    hidden = dict(zip(*(column_of(whole["leaderboard"], name) for name in ("run", "nDCG@10"))))["hybrid.txt"]
    assert repr(hidden) not in everything
    assert column_of(tables_in("pages/unlucky.html")["problems"], "severity") == ["error"]


def test_any_team_gets_a_file_of_its_own_inside_the_folder():
    teams = ["../up", "a/b", "A B", "a b", "NUL", "...", "é" * 300, "<b>"]
    runs = {f"run{number}": run_of(q="a") for number in range(len(teams))}
    rankeval.report({"q": {"a": 1}}, runs, "RR", teams=dict(zip(runs, teams)), per_team="pages")
    names = {path.stem for path in Path().rglob("*.html") if path.parent.name == "pages"}
    assert names == {"up", "A-B", "a-b-2", "a-b-3", "team-NUL", "team", "é" * 60, "b"}


def test_folders_are_refused_before_any_run_is_read():
    assert "--teams" in cli("report", QRELS, "absent", "--per-team", "pages", status=2).stderr
    assert "not a directory" in cli("report", QRELS, "absent", "--figures", saved("file", "x"), status=2).stderr


def test_a_page_never_replaces_an_input():
    run = saved("pages/north.html", BM25.read_bytes())
    with pytest.raises(rankeval.UsageError, match="one of the inputs"):
        rankeval.report(QRELS, {"mine": run}, "AP", teams={"mine": "north"}, per_team="pages")
    assert run.read_bytes() == BM25.read_bytes()
