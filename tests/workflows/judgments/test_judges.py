"""Several judges in one file, and sheets that come back with grades in a column of their own."""

from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, nested, run_text, saved

import rankeval

pytestmark = pytest.mark.filterwarnings("ignore::rankeval.RankevalWarning")

LONG = "query,doc_id,assessor,rating\nq,a,A,1\nq,a,B,1\nq,b,A,0\nq,b,B,0\nq,c,A,1\nq,c,B,0\n"
WIDE = "query,doc_id,A,B\nq,a,1,1\nq,b,0,0\nq,c,1,0\n"
GRADES = st.sampled_from([-2, 0, 1, 2])


@pytest.mark.parametrize(("text", "flags"), [(LONG, []), (WIDE, ["--judges", "A,B"])])
def test_two_judges_in_one_file(text, flags):
    path = saved("judged.csv", text)

    # They agree on 2 of 3, and would on 4 of 9 by chance.
    assert '"B" agrees with "A" on 67% of the grades, and kappa is 0.40.' in cli("agree", path, *flags).stdout
    assert 'from "B", but 1 from "A"' in cli("merge", path, *flags, status=2).stderr
    assert cli("merge", path, *flags, "--rule", "mean", "--format", "trec").stdout == "q 0 a 1\nq 0 b 0\nq 0 c 0.5\n"
    assert "one of the inputs" in cli("merge", path, *flags, "--rule", "max", "-o", path, "--force", status=2).stderr


@settings(max_examples=25)
@given(
    st.lists(st.dictionaries(st.sampled_from("abcd"), GRADES), min_size=3, max_size=3),
    st.permutations(["ann", "bob", "eve"]),
    st.sampled_from(["first", "last", "majority", "mean"]),
    st.booleans(),
)
def test_judges_in_one_table_count_as_they_would_in_a_file_each(grades, judges, rule, is_wide):
    sets = {judge: {"q": docs | {"z": 1}} for judge, docs in zip(judges, grades)}
    rows = [("q", doc, judge, grade) for judge in sorted(sets) for doc, grade in sets[judge]["q"].items()]
    table = pd.DataFrame(rows, columns=["query_id", "doc_id", "assessor", "relevance"])
    if is_wide:
        table = table.pivot(index=["query_id", "doc_id"], columns="assessor", values="relevance").reset_index()

    assert nested(rankeval.merge(table, judges=judges, rule=rule)) == nested(rankeval.merge(sets, rule=rule))
    pd.testing.assert_frame_equal(rankeval.agree(table, judges=judges).labels, rankeval.agree(sets).labels)


def test_judges_may_stand_beside_a_reference_of_its_own():
    people, wide = saved("people.qrels", "q 0 a 1\nq 0 b 0\nq 0 c 1\n"), saved("wide.csv", WIDE)

    assert rankeval.agree(people, wide, judges="A,B").labels["kappa"].tolist() == pytest.approx([1, 0.4])
    assert '"C"' in cli("agree", people, wide, "--judges", "A,C", status=2).stderr


def test_the_last_line_of_a_log_is_the_last_word():
    log = saved("log.csv", "query_id,doc_id,assessor,relevance\nq,a,zoe,0\nq,a,ann,1\nq,b,ann,2\nq,b,zoe,3\n")

    assert nested(rankeval.merge(log, rule="last")) == {"q": {"a": 1, "b": 3}}


def test_assessors_who_shared_the_work_are_one_set():
    people = saved("people.csv", "query_id,doc_id,assessor,relevance\n1,a,ann,1\n2,a,bob,0\n")
    model = {"1": {"a": 1}, "2": {"a": 1}}

    assert rankeval.agree(people, model).labels["pairs"].tolist() == [2]
    assert cli("merge", people, "--format", "trec").stdout == "1 0 a 1\n2 0 a 0\n"


def test_a_file_of_judges_that_is_also_in_a_named_directory_counts_once():
    assert len(rankeval.agree(saved("sets/judged.csv", LONG), "sets").labels) == 1


def test_judges_of_subtopics_are_merged_within_each():
    rows = "q,1,a,ann,1\nq,2,a,ann,0\nq,1,a,bob,2\nq,2,a,bob,0\n"
    path = saved("nuggets.csv", f"query_id,subtopic,doc_id,assessor,relevance\n{rows}")

    assert cli("merge", path, "--rule", "max", "--format", "trec").stdout == "q 1 a 2\nq 2 a 0\n"


def test_strata_are_kept():
    sample = saved("sample.qrels", "q 0 a 1 2\nq 0 b 2 -1\nq 0 c 2 0\n")
    sheet = saved("sheet.csv", "query_id,doc_id,relevance\nq,b,1\nq,d,1\n")

    assert cli("merge", sample, sheet, "--format", "trec").stdout == "q 0 a 1 2\nq 0 b 2 1\nq 0 c 2 0\nq 0 d none 1\n"


def test_an_option_for_columns_that_no_set_has_is_refused():
    plain = saved("plain.qrels", "q 0 a 1\n")
    run = saved("run.txt", run_text({"q": {"a": 1.0}}))

    for command in (["merge", plain], ["agree", plain, plain], ["pool", run, "--depth", 1, "--qrels", plain]):
        assert "--qrels-columns" in cli(*command, "--qrels-columns", "relevance=vote", status=2).stderr


@settings(max_examples=25)
@given(
    st.sampled_from(["grade", "label", "Anna", "my verdict"]),
    st.lists(st.none() | GRADES, min_size=3, max_size=3).filter(lambda typed: typed != [None] * 3),
    st.sampled_from(["pool", "disagreements"]),
    st.booleans(),
)
def test_grades_in_an_added_column_are_neither_ignored_nor_replaced(column, typed, kind, has_a_usual_grade):
    def write_sheet():
        if kind == "pool":
            return rankeval.pool({"q": list("abc")}, depth=3, output="sheet.csv")
        rankeval.agree(*({"q": dict.fromkeys("abc", grade)} for grade in (0, 1)), table=kind, output="sheet.csv")

    Path("sheet.csv").unlink(missing_ok=True)
    write_sheet()
    sheet = pd.read_csv("sheet.csv").assign(**{column: pd.array(typed, "Int64")})
    if has_a_usual_grade and None in typed and kind == "pool":
        sheet.loc[typed.index(None), "relevance"] = 1
    sheet.to_csv("sheet.csv", index=False)

    with pytest.raises(rankeval.UsageError, match="force"):
        write_sheet()
    try:
        merged = rankeval.merge("sheet.csv")
    except rankeval.InputError:
        merged = rankeval.merge("sheet.csv", qrels_columns={"relevance": column})
    assert {doc: grade for doc, grade in zip("abc", typed) if grade is not None}.items() <= nested(merged)["q"].items()


def test_a_workbook_of_agree_is_replaced_only_while_nothing_is_added_to_it():
    sets = {"q": {"a": 0}}, {"q": {"a": 1}}
    for _ in range(2):
        rankeval.agree(*sets, output="all.xlsx")
    book = openpyxl.load_workbook("all.xlsx")
    book["disagreements"]["F1"], book["disagreements"]["F2"] = "Anna", 1
    book.save("all.xlsx")

    with pytest.raises(rankeval.UsageError, match="Anna"):
        rankeval.agree(*sets, output="all.xlsx")
