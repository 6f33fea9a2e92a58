import pandas as pd
import pytest
from support import cli, codes, saved

import rankeval

QRELS = "".join(f"{query} 0 {doc} 1\n" for query in "12" for doc in "abc")
RUN = "".join(f"{query} Q0 {doc} {rank} {9 - rank}.0 sys\n" for query in "12" for rank, doc in enumerate("abc", 1))


def found(run, measures="P@2", **options):
    return rankeval.validate(saved("qrels", QRELS), saved("run", run), measures, **options)


def test_a_clean_run_has_no_problem():
    table = found(RUN)
    assert table.empty
    assert list(table) == ["run", "severity", "code", "line", "query_id", "count", "message"]


@pytest.mark.parametrize(
    "run, options, code, line",
    [
        (RUN.replace("2 Q0 b 2", "2 Q0 b 7"), {}, "rank-order", 6),
        (RUN[:-4] + "other\n", {}, "several-tags", 6),
        (RUN, {"max_depth": 2}, "too-deep", 3),
        (RUN[:-34], {}, "short-lists", None),
        (RUN + RUN[:51].replace("1 Q0", "3 Q0"), {}, "unjudged-queries", None),
        (RUN, {"doc_ids": ["a", "b"]}, "unknown-document", 3),
        (RUN.replace("6.0", "7.0"), {}, "tie-at-cutoff", 3),
        (RUN.replace("8.0", "7.00000001"), {}, "float32-ties", 2),
    ],
)
def test_each_kind_of_problem(run, options, code, line):
    (row,) = found(run, **options).query("run == 'run'").to_dict("records")
    assert (row["code"], row["line"]) == (code, line)


def test_every_problem_is_found_in_one_pass():
    table = found(RUN + "2 Q0 a 4 1 sys\n2 Q0 d 5 nan sys\n2 Q0 e 6 nan sys\n2 Q0 f\n").query("severity == 'error'")
    rows = table[["code", "line", "count"]].to_numpy().tolist()
    assert rows == [["duplicate", 7, 1], ["bad-score", 8, 2], ["too-few-fields", 10, 1]]


def test_identical_runs_whatever_their_tags_and_line_order():
    saved("runs/one", RUN)
    saved("runs/two", "".join(reversed(RUN.replace("sys", "copy").splitlines(True))))
    saved("runs/three", RUN.replace("8.0", "8.5"))
    table = rankeval.validate(saved("qrels", QRELS), "runs")
    assert table[["run", "code"]].to_numpy().tolist() == [["two", "identical"]]


@pytest.mark.parametrize(
    "run, cause",
    [
        (RUN.upper(), "letter case"),
        (RUN.replace("Q0 ", "Q0 doc_"), 'prefix "doc_"'),
        (RUN.replace("1 Q0", "01 Q0").replace("2 Q0", "02 Q0"), "leading zeros"),
    ],
)
def test_the_likely_cause_is_named(run, cause):
    assert found(run)["message"].str.contains(cause).any()


def test_qrels_and_run_in_the_wrong_order():
    assert "wrong order" in cli("validate", saved("run", RUN), saved("qrels", QRELS), status=2).stderr


def test_statuses_and_a_written_table():
    qrels, warned = saved("qrels", QRELS), saved("warned", RUN[:51])
    cli("validate", qrels, warned)
    cli("validate", qrels, warned, "--strict", status=1)
    cli("validate", qrels, warned, saved("empty", ""), "-o", "problems.csv", status=1)
    assert codes(pd.read_csv("problems.csv")) == {"missing-queries", "empty"}


def test_missing_and_invented_topics_with_and_without_qrels():
    run, topics = saved("run", RUN + "9 Q0 a 1 1 sys\n"), saved("topics", "1\n2\n3\n")
    for arguments in (["--topics", topics], [saved("qrels", QRELS), "--queries", topics, "--missing", "error"]):
        cli("validate", *arguments, run, "-o", "problems.csv", status=1)
        table = pd.read_csv("problems.csv").query("run == 'run' and severity != 'note'")
        assert dict(zip(table["code"], table["query_id"])) == {"missing-topics": 3, "unknown-topic": 9}


def test_a_good_submission_passes_before_there_are_qrels():
    assert rankeval.validate(None, saved("run", RUN), topics=["1", "2"]).empty
    assert codes(rankeval.validate(None, saved("run", RUN + RUN[:17]), "P@2", topics=["1", "2"])) == {"duplicate"}


def test_exclusions_need_no_qrels():
    arguments = ["--topics", saved("topics", "1\n2\n"), saved("run", RUN), "--exclude", saved("round1", "1 0 a 1\n")]
    assert "[excluded," in cli("validate", *arguments, "-m", "P@2", "--strict").stdout


def test_only_qrels_that_list_other_than_relevant_documents_show_low_coverage():
    run = saved("run", RUN.replace(" b ", " x ").replace(" c ", " y "))
    assert codes(rankeval.validate(saved("qrels", QRELS), run)) == set()
    assert codes(rankeval.validate(saved("qrels", QRELS + "1 0 z 0\n"), run)) == {"low-coverage"}
