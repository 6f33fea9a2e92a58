"""Merging and converting judgments."""

import random
import statistics
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import QRELS, cli, nested, qrels_text, run_of, saved, value

import rankeval

RULES = {
    "first": lambda grades: grades[0],
    "last": lambda grades: grades[-1],
    "majority": lambda grades: min(statistics.multimode(grades)),
    "median": statistics.median_low,
    "mean": lambda grades: max(grades) if max(grades) < 0 else statistics.fmean(max(grade, 0) for grade in grades),
    "min": min,
    "max": max,
}


@pytest.mark.parametrize("rule", RULES)
def test_each_rule(rule):
    chance = random.Random(0)
    sets = [
        {
            query: {f"d{doc}": chance.choice([-2, -1, 0, 1, 2, 2.5]) for doc in chance.sample(range(40), 25)}
            for query in "ab"
        }
        for _ in range(5)
    ]

    def expected(query, doc):
        grades = [one[query][doc] for one in sets if doc in one[query]]
        return RULES[rule]([grade for grade in grades if grade != -1] or grades)

    assert nested(rankeval.merge(sets, rule=rule)) == {
        query: {doc: expected(query, doc) for one in sets for doc in one[query]} for query in "ab"
    }


def test_a_conflict_is_refused_with_both_places():
    sets = saved("one.qrels", "q 0 a 1\nq 0 b 2\n"), saved("two.qrels", "q 0 c 0\nq 0 a 1\nq 0 b 3\n")

    message = cli("merge", *sets, "-o", "all.qrels", status=2).stderr

    assert "two.qrels:3" in message and "one.qrels, line 2" in message and "--rule" in message
    assert not Path("all.qrels").exists()


def test_a_file_of_several_assessors_has_a_vote_on_each_line():
    crowd = saved("crowd.qrels", "q ann a 0\nq bob a 1\nq eve a 1\n")
    anonymous = saved("anonymous.qrels", "q 0 a 0\nq 0 a 1\nq 0 a 1\n")
    repeated = saved("repeated.qrels", "q 0 a 1\nq 0 a 1\n")

    assert rankeval.merge(crowd, rule="majority", second_column="drop").to_numpy().tolist() == [["q", "a", 1]]
    assert rankeval.merge(anonymous, rule="majority")["relevance"].item() == 1
    assert rankeval.merge([repeated, {"q": {"a": 0}}], rule="majority")["relevance"].item() == 0


def test_nuggets_score_the_same_after_a_merge():
    sets = [saved(f"{query}.qrels", "".join(f"{query} n{doc} {doc} 1\n" for doc in "abcd")) for query in "12"]

    cli("merge", *sets, "-o", "merged.qrels")

    assert value("merged.qrels", run_of(**dict.fromkeys("12", "a x")), "StRecall@10") == 1 / 4


def test_junk_is_a_judgment():
    people, model = {"q": {"spam": -2, "open": -1}}, {"q": {"spam": 2, "open": 2}}

    assert nested(rankeval.merge([people, model], rule="first")) == {"q": {"spam": -2, "open": 2}}
    with pytest.raises(rankeval.InputError) as caught:
        rankeval.merge([people, model])
    assert (caught.value.problem.code, caught.value.problem.count) == ("conflict", 1)


def test_a_plain_sheet_corrects_and_extends_qrels_of_several_rounds():
    rounds = saved("rounds.qrels", "q 0.5 a 0\nq 1 b 1\n")
    sheet = saved("sheet.csv", "query_id,doc_id,relevance\nq,a,2\nq,c,1\n")
    other_tool = saved("other.qrels", "q Q0 b 1\n")

    merged = cli("merge", rounds, sheet, other_tool, "--rule", "last", "--format", "trec").stdout

    assert merged == "q 0.5 a 2\nq 1 b 1\nq 0 c 1\n"


@st.composite
def sets_with_a_second_column(draw):
    """Each set is a dict from a query, a second column and a document to a grade."""
    keys = st.tuples(st.sampled_from("12"), st.sampled_from(["n1", "n2", "n3"]), st.sampled_from("abcd"))
    one_set = st.dictionaries(keys, st.sampled_from([-2, -1, 0, 1, 3]), min_size=1, max_size=6)
    return draw(st.lists(one_set, min_size=1, max_size=3))


@given(sets_with_a_second_column(), st.sampled_from([None, *RULES]), st.sampled_from([None, "keep", "drop"]))
def test_every_judgment_is_kept_or_outvoted_or_the_merge_is_refused(tmp_path_factory, sets, rule, second_column):
    folder = tmp_path_factory.mktemp("sets")
    votes = {}
    for number, one in enumerate(sets):
        saved(folder / f"{number}.qrels", "".join(f"{' '.join(key)} {grade}\n" for key, grade in one.items()))
        for (query, second, doc), grade in one.items():
            votes.setdefault((query, doc) if second_column == "drop" else (query, doc, second), []).append(grade)
    votes = {key: [grade for grade in grades if grade != -1] or [-1] for key, grades in votes.items()}
    options = {"rule": rule or "error", "second_column": second_column, "qrels_format": "trec"}

    try:
        merged = rankeval.merge(sorted(folder.iterdir()), listener=rankeval.Listener(), **options)
    except rankeval.InputError as error:
        if error.problem.code == "second-column":
            assert second_column is None and len({key[:2] for key in votes}) < len(votes)
        else:
            assert error.problem.code == "conflict" and not rule
            assert any(len(set(grades)) > 1 for grades in votes.values())
        return

    found = dict(zip(map(tuple, merged.drop(columns="relevance").to_numpy()), merged["relevance"]))
    assert len(found) == len(merged)
    assert found == pytest.approx({key: RULES[rule or "first"](grades) for key, grades in votes.items()})
    assert rule or all(len(set(grades)) == 1 for grades in votes.values())


@pytest.mark.parametrize(
    ("texts", "flags"),
    [
        (["q 1 a 1\nq 2 a 0\n"], ["--rule", "max"]),
        (["q ann a 1\n", "q bob a 0\n"], []),
        (["q 1 a 1\nq 2 a 0\n", "q 0 a 1\n"], []),
    ],
)
def test_a_second_column_that_could_name_subtopics_or_assessors_is_asked_about(texts, flags):
    sets = [saved(f"{number}.qrels", text) for number, text in enumerate(texts)]

    assert "--second-column drop" in cli("merge", *sets, *flags, status=2).stderr
    assert cli("merge", *sets, *flags, "--second-column", "keep", "--format", "trec").stdout == "".join(texts)


@pytest.mark.parametrize("extension", ["qrels", "csv", "jsonl", "parquet", "xlsx"])
def test_subtopics_survive_every_format(extension):
    text = "q 0 a 0\nq 01 a 1\nq 2 a 2\nq 2 b 1\n"
    cli("merge", saved("subtopics.txt", text), "-o", f"converted.{extension}")

    assert cli("merge", f"converted.{extension}", "--format", "trec").stdout == text


@pytest.mark.parametrize("extension", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx", "qrels", "txt"])
def test_it_converts_without_loss(extension):
    cli("merge", QRELS, "-o", f"converted.{extension}")

    assert cli("merge", f"converted.{extension}", "--format", "trec").stdout == QRELS.read_text(encoding="utf-8")
    assert "--force" in cli("merge", QRELS, "-o", f"converted.{extension}", status=2).stderr


def test_trec_qrels_hold_any_grade():
    qrels = {"q": {"a": -2, "b": 0.1 + 0.2, "é": 3}}

    rankeval.merge(qrels, output="qrels.txt")

    assert Path("qrels.txt").read_text(encoding="utf-8") == qrels_text(qrels)


@pytest.mark.parametrize(
    ("query", "doc", "extension"),
    [
        ("q", "a b", "qrels"),
        ("q", "a\u00a0b", "qrels"),
        ("q\t1", "a", "qrels"),
        ("#q", "a", "qrels"),
        ("q", " a", "xlsx"),
        ("q", "a ", "csv"),
        ("# q", "a", "tsv"),
    ],
)
def test_an_id_that_the_format_cannot_hold_is_refused(query, doc, extension):
    with pytest.raises(rankeval.OutputError, match="parquet"):
        rankeval.merge({query: {doc: 1}}, output=f"out.{extension}")

    assert not list(Path().iterdir())
    rankeval.merge({query: {doc: 1}}, output="out.parquet")
    assert nested(rankeval.read_qrels("out.parquet")) == {query: {doc: 1}}


def test_a_query_with_no_answer_is_not_lost():
    qrels = {"answered": ["a"], "unanswered": []}

    with pytest.raises(rankeval.InputError, match="unanswered"):
        rankeval.merge(qrels)
    assert len(rankeval.merge(qrels, queries=["answered"])) == 1


def test_ids_that_a_spreadsheet_has_changed_are_not_taken_for_new_documents():
    with pytest.raises(rankeval.InputError, match="leading zeros"):
        rankeval.merge([{"q": {"007": 1, "012": 0}}, {"q": {"7": 1, "12": 1}}])


def test_public_counts(shared):
    names = ("willia-umbrela1", "Olz-gpt4o", "h2oloo-fewself")
    sets = [shared / "data" / "llmjudge-dl23" / "judges" / f"{name}.txt.gz" for name in names]
    expected = {
        "majority": [2398, 1142, 504, 379],
        "median": [2371, 1104, 569, 379],
        "min": [2614, 1083, 526, 200],
        "max": [2078, 1050, 574, 721],
    }

    for rule, counts in expected.items():
        assert rankeval.merge(sets, rule=rule)["relevance"].value_counts().sort_index().tolist() == counts


def test_one_judge_in_two_tables_gets_no_second_vote():
    header = "query_id,doc_id,assessor,relevance\n"
    first = saved("first.csv", header + "1,a,ann,2\n1,a,bob,0\n")
    assert len(rankeval.merge([first, saved("later.csv", header + "1,b,ann,2\n1,b,bob,0\n")], rule="max")) == 2
    again = saved("again.csv", header + "1,a,Ann,2\n1,a,cy,0\n")
    for command in (lambda: rankeval.merge([first, again], rule="mean"), lambda: rankeval.agree(first, "later.csv")):
        with pytest.raises(rankeval.InputError) as caught:
            command()
        assert caught.value.problem.code == "split-judge"
