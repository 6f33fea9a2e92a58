"""The regression gate, its saved baselines and its comment."""

import gzip
import json
import os
from pathlib import Path

import pandas as pd
import pytest
from support import BM25, DENSE, QRELS, ROOT, cli, qrels_text, run_of, run_text, saved

import rankeval

JUDGMENTS = {"q1": {"a": 1, "x": 0}, "q2": {"b": 1}, "q3": {"c": 1}, "q4": {"d": 1}}
PERFECT = run_of(q1="a x", q2="b", q3="c", q4="d")
WORSE_ON_Q1 = PERFECT | run_of(q1="x a")
INFO = "query_id,text,kind,traffic\nq1,red | shoes @anna <b>,head,1\nq2,two,tail,9\nq3,three,tail,9\nq4,four,tail,9\n"


@pytest.fixture(autouse=True)
def files(in_empty_directory):
    saved("qrels", qrels_text(JUDGMENTS))
    saved("old", run_text(PERFECT))
    saved("new", run_text(WORSE_ON_Q1))
    saved("info.csv", INFO)


def gate(*arguments, status, run="new", baseline="old"):
    """What it says, on one line."""
    done = cli("compare", "qrels", run, "--baseline", baseline, *arguments, status=status)
    return " ".join(done.stderr.split())


@pytest.mark.parametrize("limit, status", [("0.125", 0), ("0.12", 1), ("12.5%", 0), ("12%", 1), ("0", 1)])
def test_a_drop_beyond_the_allowance_fails(limit, status):
    assert "could detect" in gate("-m", "RR", "--max-drop", limit, status=status)


def test_the_gate_knows_when_lower_is_better():
    runs = {"old": PERFECT, "new": PERFECT | run_of(q2="b y z")}
    table = rankeval.evaluate(JUDGMENTS, runs, ["RR", "Hole@5"]).compare("old", max_drop=0.05)
    assert table[["delta", "regressed"]].to_numpy().tolist() == [[0, False], [0.1, True]]


@pytest.mark.parametrize("baseline", ["old", "old.parquet"])
def test_added_queries_do_not_hide_a_regression(baseline):
    saved("old", run_text(run_of(q1="a x")))
    cli("eval", "qrels", "old", "-m", "RR", "-q", "-o", "old.parquet")
    said = gate("-m", "RR", "--max-drop", "2%", baseline=baseline, status=1)
    assert "changed by -0.5000" in said and "leaves out 3 judged queries" in said


def test_a_candidate_gains_nothing_by_dropping_its_hard_queries():
    saved("new", run_text(run_of(q2="b", q3="c", q4="d")))
    gate("-m", "RR", "--max-drop", 0.1, status=1)
    assert '"q1"' in gate("-m", "RR", "--max-drop", 0.1, "--missing", "skip", status=2)
    assert '"q1"' in gate("-m", "Hole@5", "--max-drop", 0.1, status=2)


def test_a_null_value_hides_no_regression():
    saved("new", run_text(PERFECT | run_of(q1="x y", q2="b y")))
    saved("old", run_text(PERFECT | run_of(q2="b y")))
    assert "undefined for 1 query" in gate("-m", "PairAccuracy", "--max-drop", 0.1, status=2)


def test_a_name_that_could_mean_a_candidate_is_refused():
    saved("runs/old", run_text(WORSE_ON_Q1))
    saved("runs/other", run_text(WORSE_ON_Q1))
    assert f'"./old", "./runs{os.sep}old"' in gate("--max-drop", 0.01, run="runs", status=2)
    gate("--max-drop", 0.01, run="runs", baseline="./old", status=1)
    gate("--max-drop", 0.01, run="runs", baseline="./runs/old", status=0)


def test_the_only_run_is_never_taken_for_the_baseline():
    saved("runs/old", run_text(WORSE_ON_Q1))
    gate("--max-drop", 0.01, run="runs/old", status=1)


def test_a_baseline_can_be_given_a_name():
    assert "against main" in cli("compare", "qrels", "new", "--baseline", "main=old").stdout


def test_a_saved_candidate_is_not_taken_for_the_baseline():
    saved("runs/old", run_text(WORSE_ON_Q1))
    cli("eval", "qrels", "runs/old", "new", "-q", "-o", "candidates.json")
    assert "ambiguous" in gate("--max-drop", 0.01, run="candidates.json", status=2)
    cli("eval", "qrels", "old", "new", "-q", "-o", "both.json")
    gate("--max-drop", 0.01, run="both.json", status=1)


def test_a_saved_run_and_its_namesake_are_told_apart():
    cli("eval", "qrels", "old", "-q", "-o", "saved.json")
    saved("old", run_text(WORSE_ON_Q1))
    assert "ambiguous" in gate("saved.json", "--max-drop", 0.01, run="old", status=2)
    gate("--max-drop", 0.01, run="old", baseline="saved.json", status=1)


@pytest.mark.parametrize("content", ["Traceback (most recent call last):\nout of memory\n", "", "<html>502</html>\n"])
def test_a_candidate_that_was_not_scored_is_no_pass(content):
    saved("runs/good", run_text(PERFECT))
    saved("runs/README.md", "These are the candidates.\n")
    for _ in range(2):  # The second time, its own report is in the directory.
        gate("--max-drop", 0.01, "-o", "runs/gate.json", run="runs", status=0)
    saved("runs/crashed", content)
    assert "crashed" in gate("--max-drop", 0.01, run="runs", status=2)
    with pytest.raises(rankeval.InputError, match="cannot be decided"):
        rankeval.evaluate("qrels", ["old", "runs"], errors="collect").compare("old", max_drop=0.01)


def test_coverage_is_gated_only_when_named():
    saved("new", run_text(PERFECT | run_of(q1="a y")))
    cli("eval", "qrels", "old", "-q", "-o", "old.parquet")
    for baseline in ("old", "old.parquet"):
        assert "Not gated: Judged@10" in gate("--max-drop", "2%", baseline=baseline, status=0)
    gate("--max-drop", "2%", "-m", "AP", "-m", "Judged@10", status=1)
    gate("--max-drop", "2%", "--max-drop", "Judged@10=2%", status=1)
    assert not rankeval.evaluate("qrels", ["old", "new"]).compare("old", max_drop="2%")["regressed"].any()


@pytest.mark.parametrize("measure, limit", [("AP", "2"), ("AP", "1"), ("AP", "100%"), ("DCG@5", "150%")])
def test_an_allowance_that_can_never_be_exceeded_is_refused(measure, limit):
    assert "could never fail" in gate("-m", measure, "--max-drop", limit, status=2)


def test_a_baseline_that_cannot_fail_decides_nothing():
    assert "would pass" in gate("-m", "DCG@5", "--max-drop", 2, status=2)
    saved("old", run_text(run_of(q1="x", q2="z", q3="z", q4="z")))
    for allowance in ("0", "2%", "0.01"):
        assert "has RR 0," in gate("-m", "RR", "--max-drop", allowance, status=2)


def test_an_error_replaces_an_earlier_comment():
    saved("broken", "q1 Q0 a 1\nq1 Q0\n")
    for arguments, run in ((["-m", "RR"], "broken"), (["-m", "RR@1O"], "old"), (["--seed", "2"], "old")):
        saved("comment.md", "## Gate passed\n")
        gate(*arguments, "--max-drop", "2%", "-o", "comment.md", run=run, status=2)
        assert Path("comment.md").read_text().startswith("## Gate not decided")


def test_an_input_is_not_replaced_by_that_comment():
    saved("run.md", run_text(PERFECT))
    gate("--max-drop", "2%", "-o", "run.md", "--force", run="run.md", status=2)
    assert Path("run.md").read_text() == run_text(PERFECT)


def test_a_report_that_was_written_despite_errors_is_no_list_of_candidates():
    saved("broken", "q1 Q0 a 1\nq1 Q0\n")
    cli("eval", "qrels", "old", "broken", "-q", "-o", "candidates.json", status=2)
    saved("older", run_text(PERFECT))
    assert "broken" in gate("--max-drop", "2%", run="candidates.json", baseline="older", status=2)


def test_the_comment_fits_on_github():
    names = [f"{'😀' * 200}{number}" for number in range(300)]
    table = rankeval.compare(
        JUDGMENTS, dict.fromkeys(names, WORSE_ON_Q1) | {"old": PERFECT}, baseline="old", max_drop=0
    )
    comment = rankeval.render(table, "markdown").decode()
    assert len(comment.encode("utf-16-le")) // 2 <= 65_536 and "paired t-test" in comment


@pytest.mark.parametrize(
    "falls, statuses",
    [(0, (0, 0, 0)), (3, (0, 0, 1)), (5, (1, 0, 1)), (20, (1, 1, 1))],
)
def test_what_fails_a_gate(falls, statuses):
    """Of 40 queries, some fall from 1 to 0. The allowance is four of them."""
    queries = [f"q{number}" for number in range(40)]
    saved("qrels", qrels_text(dict.fromkeys(queries, {"a": 1})))  # noqa: RUF024
    saved("old", run_text(run_of(**dict.fromkeys(queries, "a x"))))
    saved("new", run_text(run_of(**dict.fromkeys(queries, "a x") | dict.fromkeys(queries[:falls], "x a"))))
    for rule, status in zip(("drop", "significant", "unproven"), statuses):
        gate("-m", "P@1", "--max-drop", 0.1, "--fail-on", rule, status=status)


def test_a_rule_needs_a_gate_and_enough_queries():
    assert "--max-drop" in gate("--fail-on", "unproven", status=2)
    saved("chosen", "q1\n")
    one_query = ("-m", "RR", "--max-drop", 0.1, "--queries", "chosen")
    assert "would pass" in gate(*one_query, "--fail-on", "significant", status=2)
    gate(*one_query, "--fail-on", "unproven", status=1)


@pytest.mark.parametrize(
    "max_drop, allowed",
    [
        (["map=0.2", 0.01], [0.2, 0.01]),
        ({"AP": 0.2, "P(rel=1)@1": "50%"}, [0.2, 0.5]),
        ("P(rel=1)@1=0.3", [float("nan"), 0.3]),
    ],
)
def test_each_measure_can_have_its_own_allowance(max_drop, allowed):
    table = rankeval.compare("qrels", "new", ["AP", "P(rel=1)@1"], baseline="old", max_drop=max_drop)
    assert table["allowed_drop"].tolist() == pytest.approx(allowed, nan_ok=True)
    assert table["regressed"].tolist() == [False, allowed[1] < 0.25]


def test_an_allowance_names_its_measure_if_nothing_else_does():
    assert "REGRESSION: P@1 of new" in gate("--max-drop", "P@1=0.2", status=1)


@pytest.mark.parametrize(
    "limits, words",
    [(["0.1", "0.2"], "more than once"), (["AP=0.1", "map=0.2"], "two allowances"), (["P@5=0.1"], "with -m")],
)
def test_no_allowance_is_replaced_or_ignored(limits, words):
    assert words in gate("-m", "AP", *(f"--max-drop={limit}" for limit in limits), status=2)


def test_every_baseline_is_gated_against():
    saved("older", run_text(WORSE_ON_Q1))
    said = gate("--baseline", "old", "-m", "RR", "--max-drop", 0.1, baseline="older", status=1)
    assert "Pass: RR of new against older" in said and "REGRESSION: RR of new against old " in said


def test_each_group_is_gated_too():
    options = {"baseline": "old", "max_drop": 0.2, "query_info": "info.csv", "by": "kind"}
    table = rankeval.compare("qrels", "new", "RR", **options)
    assert table[["by", "group", "delta", "regressed"]].to_numpy().tolist() == [
        ["all", "all", -0.125, False],
        ["kind", "head", -0.5, True],
        ["kind", "tail", 0, False],
    ]
    saved("old", run_text(run_of(q2="b")))
    table = rankeval.compare("qrels", "new", "RR", **options)
    assert table["queries"].tolist() == [1, 0, 1] and table["allowed_drop"].isna().tolist() == [False, True, False]


def test_weights_decide_the_gate():
    gate("-m", "RR", "--max-drop", 0.02, "--query-info", "info.csv", "--weights", "traffic", status=0)
    gate("-m", "RR", "--max-drop", 0.017, "--query-info", "info.csv", "--weights", "traffic", status=1)


def test_markdown_is_a_comment_for_a_pull_request():
    saved("new", run_text(WORSE_ON_Q1 | run_of(q9="z")).replace("q4 ", "q5 "))
    gate("-m", "RR", "--max-drop", "2%", "--query-info", "info.csv", "-o", "comment.md", status=1)
    comment = Path("comment.md").read_text(encoding="utf-8")
    assert comment.startswith("## Gate failed")
    assert r"| **REGRESSION** | RR | 4 | 1.0000 | 0.6250 | -0.3750 |" in comment
    assert "### Messages" in comment and "paired t-test on 4 queries" in comment
    fallen = [line for line in comment.splitlines() if line.startswith(("| q4", "| q1", "| q2"))]
    assert fallen == [
        "| q4 | four | 1.0000 | 0.0000 | -1.0000 |",
        r"| q1 | red \| shoes @&#8203;anna &lt;b&gt; | 1.0000 | 0.5000 | -0.5000 |",
    ]
    table = rankeval.compare("qrels", "new", "RR", baseline="old", max_drop="2%", query_info="info.csv")
    rankeval.write(table, "again.md")
    assert Path("again.md").read_text(encoding="utf-8") == comment


def test_a_saved_report_stands_in_for_its_run():
    cli("eval", QRELS, BM25, "-q", "-o", "baseline.parquet")
    expected = rankeval.compare(QRELS, [BM25, DENSE], "map", baseline="bm25.txt")
    table = rankeval.compare(QRELS, [DENSE], "map", baseline="baseline.parquet")
    pd.testing.assert_frame_equal(table.loc[:, :"judged"], expected.loc[:, :"judged"])
    assert (
        table["depends_on_unjudged"].isna().all()
        and "not checked" in table.attrs["provenance"]["comparison"]["unjudged"]
    )
    for options, words in ((["-l", 2], "rel="), (["-m", "P@5"], "lacks")):
        assert words in cli("compare", QRELS, "baseline.parquet", DENSE, *options, status=2).stderr


@pytest.fixture
def report():
    cli("eval", "qrels", "old", "-q", "-o", "old.parquet")
    return "old.parquet"


@pytest.mark.parametrize(
    "qrels",
    [
        "".join(reversed(qrels_text(JUDGMENTS).replace("\n", "\r\n").splitlines(keepends=True))),
        gzip.compress(json.dumps(JUDGMENTS).encode(), mtime=0),
        qrels_text({"q0": {"e": 2}} | JUDGMENTS),
    ],
    ids=["order and line ends", "format", "added query"],
)
def test_a_saved_baseline_needs_only_the_same_judgments(report, qrels):
    saved("qrels", qrels)
    assert "RR of new changed by -0.1250" in gate("--max-drop", "2%", baseline=report, status=1)


@pytest.mark.parametrize(
    "judgments, words",
    [
        (JUDGMENTS | {"q2": {"b": 2}}, 'other judgments for 1 query ("q2")'),
        (JUDGMENTS | {"q2": {"b": 1, "y": 0}}, 'other judgments for 1 query ("q2")'),
        ({query: docs for query, docs in JUDGMENTS.items() if query != "q2"}, '1 query that the qrels now lack ("q2")'),
    ],
)
def test_a_saved_baseline_says_which_judgments_differ(report, judgments, words):
    saved("qrels", qrels_text(judgments))
    assert words in gate("--max-drop", "2%", baseline=report, status=2)
    saved("chosen", "q1\nq3\n")
    assert "-0.2500" in gate("-m", "RR", "--max-drop", "2%", "--queries", "chosen", baseline=report, status=1)


def test_a_new_top_grade_matters_to_the_measures_that_use_it(report):
    saved("qrels", qrels_text(JUDGMENTS | {"q5": {"e": 5}}))
    assert 'rescales "ERR@10"' in gate("--max-drop", "2%", baseline=report, status=2)
    gate("-m", "nDCG@10", "--max-drop", "2%", baseline=report, status=1)


def test_baselines_and_runs_may_be_in_memory(report):
    old = rankeval.evaluate(JUDGMENTS, PERFECT, "RR")
    new = rankeval.evaluate(JUDGMENTS, WORSE_ON_Q1, "RR")
    tables = [
        *(
            rankeval.compare(JUDGMENTS, WORSE_ON_Q1, "RR", baseline=each, max_drop=0.1)
            for each in (report, old, PERFECT)
        ),
        rankeval.compare(JUDGMENTS, new, baseline=old, max_drop=0.1),
        rankeval.compare(JUDGMENTS, [new, old], baseline=old, max_drop=0.1),
        rankeval.compare(JUDGMENTS, {"was": old, "is": WORSE_ON_Q1}, baseline="was", max_drop=0.1),
        new.compare(old, max_drop=0.1),
    ]
    assert [table[["delta", "regressed"]].to_numpy().tolist() for table in tables] == [[[-0.125, True]]] * len(tables)


def test_a_saved_baseline_gets_groups(report):
    said = gate("-m", "RR", "--max-drop", 0.2, "--query-info", "info.csv", "--by", "kind", baseline=report, status=1)
    assert "REGRESSION: RR of new, where kind is head, changed by -0.5000" in said


@pytest.mark.parametrize("name", ["format-2.parquet", "format-2.json"])
def test_a_released_report_still_knows_the_judgments_of_its_queries(name):
    examples = ROOT / "data" / "worked-examples"
    grown = saved("grown", (examples / "qrels.txt").read_bytes() + b"q9 0 z 1\n")
    runs = [ROOT / "tests" / "saved" / name, saved("copy", (examples / "runs" / "A.txt").read_bytes())]
    table = rankeval.compare(grown, runs, baseline="A.txt", no_relevant="skip", max_drop=0)
    assert table.query("run == 'copy'")[["delta", "queries"]].to_numpy().tolist() == [[0, 2], [0, 2]]


@pytest.mark.parametrize("name", ["format-1.parquet", "format-1.json"])
def test_reports_of_the_first_release_are_still_baselines(name):
    examples = ROOT / "data" / "worked-examples"
    runs = [ROOT / "tests" / "saved" / name, saved("copy", (examples / "runs" / "A.txt").read_bytes())]
    options = {"baseline": "A.txt", "no_relevant": "skip", "max_drop": 0}
    table = rankeval.compare(examples / "qrels.txt", runs, **options)
    assert table.query("run == 'copy'")["delta"].tolist() == [0, 0]
    with pytest.raises(rankeval.InputError, match="too old"):
        rankeval.compare(saved("other", (examples / "qrels.txt").read_bytes() + b"q9 0 z 1\n"), runs, **options)
