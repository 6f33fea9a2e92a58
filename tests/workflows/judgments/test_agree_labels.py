"""Agreement between labels, against scikit-learn, statsmodels and krippendorff."""

import random
import shutil

import krippendorff
import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa
from support import BM25, DENSE, QRELS, cli, codes, nested, qrels_text, saved

import rankeval

STATISTICS = ["agreement", "kappa", "kappa_linear", "kappa_quadratic", "kappa_binary", "alpha", "overlap"]


def random_sets(count, absent=0.2, grades=(-2, 0, 0, 1, 2, 5)):
    """Sets that mostly follow one truth. The scale has gaps and a grade for junk, and some labels are absent or -1."""
    chance = random.Random(count)
    truth = {query: {f"d{doc}": chance.choice(grades) for doc in range(60)} for query in ("2", "10", "1")}

    def label(grade):
        return -1 if chance.random() < absent / 4 else grade if chance.random() < 0.6 else chance.choice(grades)

    def one_set():
        return {
            query: {doc: label(grade) for doc, grade in docs.items() if chance.random() >= absent}
            for query, docs in truth.items()
        }

    return [one_set() for _ in range(count)]


def side_by_side(sets):
    """A row for each pair and a column for each set, with NaN for what is not judged."""
    columns = [{(query, doc): grade for query, docs in one.items() for doc, grade in docs.items()} for one in sets]
    table = pd.DataFrame(dict(enumerate(map(pd.Series, columns))))
    return table.where(table != -1).dropna(how="all")


def ordinal_alpha(table):
    return krippendorff.alpha(table.to_numpy().T, level_of_measurement="ordinal")


def expected_row(table, rel, other_rel):
    ours, theirs = table.dropna().astype(int).to_numpy().T
    return {
        "pairs": len(ours),
        "only_reference": table[0].count() - len(ours),
        "only_other": table[1].count() - len(ours),
        "agreement": np.mean(ours == theirs),
        "kappa": cohen_kappa_score(ours, theirs),
        "kappa_linear": cohen_kappa_score(ours, theirs, labels=range(-2, 6), weights="linear"),
        "kappa_quadratic": cohen_kappa_score(ours, theirs, labels=range(-2, 6), weights="quadratic"),
        "kappa_binary": cohen_kappa_score(ours >= rel, theirs >= other_rel),
        "alpha": ordinal_alpha(table),
        "overlap": np.sum((ours >= rel) & (theirs >= other_rel)) / np.sum((ours >= rel) | (theirs >= other_rel)),
    }


@pytest.mark.parametrize(
    ("options", "thresholds"), [({}, (1, 1)), ({"rel": 2}, (2, 2)), ({"rel": 2, "other_rel": 5}, (2, 5))]
)
def test_two_sets(options, thresholds):
    sets = random_sets(2)
    expected = expected_row(side_by_side(sets), *thresholds)

    labels = rankeval.agree(*sets, **options).labels

    assert list(labels) == ["qrels", *expected, "why_null"]
    assert labels.iloc[0][list(expected)].to_dict() == pytest.approx(expected, abs=1e-12)


def test_by_query():
    sets = random_sets(2)

    labels = rankeval.agree(*sets, per_query=True).labels

    assert labels["query_id"].tolist() == ["1", "2", "10"]
    for row in labels.to_dict("records"):
        expected = expected_row(side_by_side(sets).loc[row["query_id"]], 1, 1)
        assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("per_query", [False, True])
def test_over_all_sets(per_query):
    sets = random_sets(5, absent=0)
    table = side_by_side(sets).loc["1"] if per_query else side_by_side(sets)

    row = rankeval.agree(sets[0], sets[1:], per_query=per_query).labels.iloc[0]

    assert row["alpha_all"] == pytest.approx(ordinal_alpha(table))
    assert row["kappa_fleiss"] == pytest.approx(fleiss_kappa(aggregate_raters(table.to_numpy())[0]))


def test_absent_labels_suit_alpha_but_not_fleiss():
    sets = random_sets(4, absent=0.4)

    row = rankeval.agree(sets[0], sets[1:]).labels.iloc[0]

    assert row["alpha_all"] == pytest.approx(ordinal_alpha(side_by_side(sets)))
    assert np.isnan(row["kappa_fleiss"])
    assert "equally many" in row["why_null"]


@pytest.mark.parametrize(
    ("ours", "theirs", "defined", "reason"),
    [
        ({"a": 1}, {"b": 1}, [], "No pair"),
        ({"a": 1}, {"a": -1}, [], "No pair"),
        ({"a": 0.1, "b": 0.1, "c": 0.1}, {"a": 0.1, "b": 0.1, "c": 0.1}, ["agreement", "overlap"], "same grade"),
        ({"a": 0, "b": 0}, {"a": 0, "b": 0}, ["agreement"], "Neither set"),
        ({"a": 1, "b": 2}, {"a": 2, "b": 1}, [name for name in STATISTICS if name != "kappa_binary"], "every shared"),
    ],
)
def test_an_undefined_statistic_is_null_with_its_reason(ours, theirs, defined, reason):
    agreement = rankeval.agree({"q": ours}, {"q": theirs})

    assert list(agreement.labels[STATISTICS].dropna(axis=1)) == defined
    assert reason in agreement.labels["why_null"].item()
    assert reason in rankeval.render(agreement).decode()


def test_confusion_and_disagreements():
    reference = {"10": {"a": 0, "b": 1}, "9": {"a": 3, "b": 1, "c": 2}}
    others = {"x": {"10": {"a": 1, "b": 1}, "9": {"a": 0, "b": 2, "d": 0}}, "spread": {"9": {"d": 2, "c": -1}}}

    agreement = rankeval.agree(reference, others)

    assert agreement.confusion.to_numpy().tolist() == [["x", 0, 1, 1], ["x", 1, 1, 1], ["x", 1, 2, 1], ["x", 3, 0, 1]]
    assert agreement.disagreements.to_csv(index=False).splitlines() == [
        "query_id,doc_id,spread,reference,x,spread grade",
        "9,a,3,3,0,",
        "9,d,2,,0,2",
        "9,b,1,1,2,",
        "10,a,1,0,1,",
    ]


def test_a_stray_grade_is_not_taken_for_another_scale():
    reference = {"q": {f"d{doc}": doc % 4 for doc in range(400)}}
    slipped = {"q": reference["q"] | {"d7": 4}}
    binary = {"q": {doc: grade // 2 for doc, grade in reference["q"].items()}}

    assert codes(rankeval.agree(reference, slipped).problems) == {"stray-grade"}
    assert codes(rankeval.agree(slipped, reference).problems) == {"stray-grade"}
    assert codes(rankeval.agree(reference, binary).problems) == {"other-scale"}
    assert rankeval.agree(reference, binary, rel=2, other_rel=1).labels["kappa_binary"].item() == 1


@pytest.mark.parametrize("strays", [[4], [10], [5, 5]])
def test_stray_grades_are_counted_once(strays):
    reference = {"q": {f"d{doc}": doc % 4 for doc in range(400)}}
    slipped = {"q": reference["q"] | {f"d{doc}": grade for doc, grade in enumerate(strays)}}

    assert rankeval.agree(reference, slipped).problems[["code", "count"]].to_numpy().tolist() == [
        ["stray-grade", len(strays)]
    ]


@pytest.mark.parametrize("theirs", [(1, 1, 1), (0, 0, 0), (1, 1, -2)])
def test_a_judge_who_never_gave_some_grade_has_no_other_scale(theirs):
    agreement = rankeval.agree({"q": {"a": 1, "b": 1, "c": 0}}, {"q": dict(zip("abc", theirs))})

    assert "other-scale" not in codes(agreement.problems)


def test_the_finding_comes_first_and_rounds_no_disagreement_away():
    reference = {"q": {f"d{doc}": doc % 2 for doc in range(1000)}}

    text = rankeval.render(rankeval.agree(reference, {"q": reference["q"] | {"d0": 1}})).decode()

    assert text.startswith('On the 1,000 pairs that both judge, "other" agrees with "reference" on 99% of the grades,')


@pytest.mark.parametrize(("query", "prefix"), [("q1", "d00"), ("Q1", "d")])
def test_ids_that_nearly_match_are_refused(query, prefix):
    reference = {"q1": {f"d{doc}": doc % 2 for doc in range(1, 9)}}
    other = {query: {f"{prefix}{doc}": doc % 2 for doc in range(1, 9)}}

    with pytest.raises(rankeval.InputError, match="exact_ids"):
        rankeval.agree(reference, other)
    assert rankeval.agree(reference, other, exact_ids=True).labels["pairs"].item() == 0


def test_a_reference_inside_the_directory_of_others_counts_once():
    for name, one in zip("abc", random_sets(3)):
        saved(f"sets/{name}.qrels", qrels_text(one))
    saved("sets/README.md", "Three sets.")

    by_name = rankeval.agree("sets/a.qrels", "sets").labels

    assert by_name["qrels"].tolist() == ["b.qrels", "c.qrels"]
    pd.testing.assert_frame_equal(rankeval.agree("sets").labels, by_name)


def test_sets_with_one_file_name_are_told_apart():
    for folder in ("people", "model"):
        shutil.copy(QRELS, saved(f"{folder}/qrels.txt", ""))

    table = rankeval.agree("people/qrels.txt", "model/qrels.txt").disagreements

    assert list(table)[3:] == ["people/qrels.txt", "model/qrels.txt"]


@pytest.mark.parametrize("flags", [["-m", "AP"], ["--test", "wilcoxon"], ["-J"], ["--table", "systems"]])
def test_what_is_about_runs_needs_runs(flags):
    assert "--runs" in cli("agree", QRELS, QRELS, *flags, status=2).stderr


def test_runs_that_a_shell_has_listed_after_one_flag_are_named():
    assert "its own --runs" in cli("agree", QRELS, QRELS, "--runs", BM25, DENSE, status=2).stderr


@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_disagreements_come_back_as_qrels(extension):
    reference = {"q": {"007": 0, "b": 1, "c": 3}}
    path = f"differ.{extension}"
    rankeval.agree(reference, {"q": {"007": 2, "b": 1, "c": 2}}, table="disagreements", output=path)
    if extension == "csv":
        pd.read_csv(path, dtype=str).assign(relevance=["1", ""]).to_csv(path, index=False)
    else:
        book = openpyxl.load_workbook(path)
        book["disagreements"]["F1"] = "relevance"
        book["disagreements"]["F2"] = 1
        book.save(path)

    assert nested(rankeval.merge([reference, path], rule="last")) == {"q": {"007": 1, "b": 1, "c": 3}}
    with pytest.raises(rankeval.UsageError, match="force="):
        rankeval.agree(reference, reference, output=path)


def test_public_labels(shared):
    data = shared / "data"
    dl19 = data / "dl19-assessors"
    llmjudge = data / "llmjudge-dl23"
    expected = {
        (llmjudge / "human.qrels", llmjudge / "judges/willia-umbrela1.txt.gz"): (
            [4423, 0.533801, 0.286272, 0.396269, 0.504356, 0.398530, 0.491793, 0.364061]
        ),
        (dl19 / "assessors/1a.qrels", dl19 / "assessors/1b.qrels"): (
            [1127, 0.301686, 0.084023, 0.185019, 0.274149, 0.218206, 0.078390, 0.232479]
        ),
        (dl19 / "nist.qrels", dl19 / "llm/gpt4o-umbrela.qrels"): (
            [9260, 0.579050, 0.362568, 0.486454, 0.595063, 0.524406, 0.596728, 0.468586]
        ),
    }
    for sets, values in expected.items():
        assert rankeval.agree(*sets, rel=2).labels.iloc[0][["pairs", *STATISTICS]].tolist() == close(values)

    by_query = rankeval.agree(dl19 / "assessors/1a.qrels", dl19 / "assessors/1b.qrels", rel=2, per_query=True).labels
    assert by_query.query("query_id != '168216'")["kappa_binary"].mean() == close(0.369349)
    all_eight = rankeval.agree(dl19 / "all-eight").labels.iloc[0]
    assert [all_eight["kappa_fleiss"], all_eight["alpha_all"]] == close([0.227901, 0.453384])
    assert rankeval.agree(dl19 / "assessors").labels["alpha_all"][0] == close(0.420731)
    binary = rankeval.agree(dl19 / "nist.qrels", dl19 / "llm/gpt4o-binary.qrels", rel=2, other_rel=1)
    assert binary.labels["kappa_binary"].item() == close(0.479453)
    assert "two grades" in cli("agree", dl19 / "nist.qrels", dl19 / "llm", status=2).stderr


def close(values):
    return pytest.approx(values, abs=5.1e-7)


def test_the_published_figures_of_llmjudge(shared):
    folder = shared / "data" / "llmjudge-dl23"
    published = pd.read_csv(folder / "published.tsv", sep="\t", index_col="judge")
    ours = pd.DataFrame()
    for rel in (1, 2, 3):
        agreement = rankeval.agree(folder / "human.qrels", folder / "judges", rel=rel)
        labels = agreement.labels.set_index(agreement.labels["qrels"].str.removesuffix(".txt"))
        ours = ours.assign(kappa=labels["kappa"], alpha=labels["alpha"], **{f"kappa_ge{rel}": labels["kappa_binary"]})

    is_off = ~((ours - published).abs() <= 0.000051)

    # The paper clipped this judge's two grades of 5.
    assert is_off.sum(axis=1)[is_off.any(axis=1)].to_dict() == {"RMITIR-llama70B": 2}
    strays = agreement.problems.query("code == 'stray-grade'")["run"]
    assert strays.tolist() == ["RMITIR-llama70B.txt", "h2oloo-zeroshot2.txt"]
