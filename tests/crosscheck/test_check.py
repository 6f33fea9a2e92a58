"""Comparison mode."""

import os
from dataclasses import replace
from random import Random

import pytest
from support import BM25, QRELS, RUNS, SAMPLE, cli, flags, needs, qrels_text, random_inputs, run_text, saved

import rankeval
from rankeval.measures.registry import REGISTRY
from rankeval.readers import frames


def check(qrels, run, measures, **options):
    return rankeval.evaluate(qrels, run, measures, check=True, **options).check


def causes(found):
    return set(found.table.query("outcome == 'explained'")["cause"])


@needs("perl")
def test_every_value_of_the_sample_is_compared():
    found = check(QRELS, RUNS, None, convention="ir-measures")
    assert found.counts == {"agrees": 6 * 30 * 7, "explained": 0, "unchecked": 0, "mismatch": 0}


def test_a_wrong_value_fails_the_check_and_no_report_is_written(monkeypatch):
    right = REGISTRY["AP"]

    def slightly_wrong(ranking, **parameters):
        values = right.formula(ranking, **parameters).total()
        values[3] += 1e-8
        return values

    monkeypatch.setitem(REGISTRY, "AP", replace(right, formula=slightly_wrong))
    earlier = saved("earlier.csv", "an earlier report")
    for output in ("new.parquet", earlier):
        done = cli("eval", QRELS, BM25, "--check", "-o", output, status=1)
        assert "mismatch: bm25.txt, query 104, AP" in done.stderr
    cli("report", QRELS, BM25, "--check", "-o", "new.xlsx", status=1)
    assert os.listdir() == ["earlier.csv"]
    assert earlier.read_text(encoding="utf-8") == "an earlier report"


def test_a_fault_in_a_reader_fails_the_check(monkeypatch):
    parse = frames.numbers_or_nan
    monkeypatch.setattr(frames, "numbers_or_nan", lambda values: parse(values).round())
    with pytest.raises(rankeval.CheckError):
        check(QRELS, BM25, "AP")


@pytest.mark.parametrize(
    "run, measure, cause",
    [
        ({"q": {"a": 1.0, "b": 1.0}}, "RR@10", "tie order"),
        ({"q": {"a": 1.00000001, "b": 1.0}}, "AP", "float32 scores"),
        ({"q": {"a": 1.0}}, "IPrec@0.7", "recall rounding"),
        ({"q": {"a": 1.0}}, "NumRel", "counting of missing queries"),
    ],
)
def test_a_difference_of_convention_is_explained(run, measure, cause):
    assert causes(check({"q": {"a": 1, "c": 1}, "other": {"a": 1}}, run, measure)) == {cause}


def test_the_authors_form_of_compat_is_explained():
    """ir-measures gives the score 0 to a document that was not retrieved, which puts it ahead of negative scores."""
    qrels = {"q": {"a": 1, "missed": 1}}
    run = {"q": {"a": -1.0, "b": -2.0}}
    found = check(qrels, run, "Compat")
    assert causes(found) == {"ir-measures' form of the measure"}
    assert found.counts == {"agrees": 0, "explained": 1, "unchecked": 0, "mismatch": 0}
    assert check(qrels, run, "Compat", convention="ir-measures").counts["agrees"] == 1


def test_compat_is_never_a_mismatch_on_a_run_with_ties_and_gaps():
    counts = check(*random_inputs(7), "Compat").counts
    assert counts["explained"] > 0
    assert counts["agrees"] + counts["explained"] == 25


def test_referees_share_a_large_run_whatever_the_order_of_its_lines():
    qrels, run = random_inputs(8)
    lines = run_text(run).replace("tag", "t" * 60_000).splitlines(keepends=True)
    lines += [f"9999 Q0 d{number} 1 0 {'t' * 60_000}\n" for number in range(600 - len(lines))]
    files = saved("qrels", qrels_text(qrels)), saved("run", "# A comment\r" + "".join(lines[::2] + lines[1::2]))
    found = check(*files, ["AP", "nDCG@5"], convention="ir-measures", order="score", workers=2)
    assert found.counts == {"agrees": 50, "explained": 0, "unchecked": 0, "mismatch": 0}


def test_what_ir_measures_lacks_is_unchecked():
    assert check(QRELS, BM25, ["AP", "Q"]).counts == {"agrees": 30, "explained": 0, "unchecked": 30, "mismatch": 0}
    assert "Nothing could be checked" in cli("eval", QRELS, BM25, "-m", "Q", "--check", status=1).stderr


@needs("perl")
def test_the_faults_of_ir_measures_do_not_show():
    """Measures that corrupt each other, a word as ERR's query id, and a query that crashes pytrec_eval."""
    qrels, run = random_inputs(5)
    qrels |= {"topic-a": {"doc1": 2}, "negative": {"doc1": -2}}
    run |= {"topic-a": {"doc1": 1.0}, "negative": {"doc1": 1.0}}
    measures = ["nDCG@10", "nDCG(gains={1:7})@10", "P@5", "P(judged_only=True)@5", "NumRet", "ERR@10", "Bpref(rel=2)"]
    found = check(saved("qrels", qrels_text(qrels)), saved("run", run_text(run)), measures, convention="ir-measures")
    assert found.counts["agrees"] == len(qrels) * len(measures)


@pytest.mark.parametrize("options", [["-M", 5], ["-J"], ["-l", 2], ["--missing", "skip"], ["--ties", "best"]])
def test_options_are_checked_too(options):
    qrels, run = random_inputs(6)
    files = saved("qrels", qrels_text(qrels)), saved("run", run_text(run))
    assert "0 unchecked, 0 mismatch" in cli("eval", *files, *flags("AP", "P@5"), "--check", *options).stderr


def test_diversity_is_checked():
    assert check(SAMPLE / "subtopics.txt", BM25, ["alpha_nDCG@10", "NRBP"]).counts["agrees"] == 60


def test_diversity_that_ir_measures_cannot_compute_is_unchecked_for_that_reason():
    names = ["alpha_nDCG", "alpha_DCG", "ERR_IA", "nERR_IA", "StRecall", "P_IA@30", "AP_IA(judged_only=True)"]
    unchecked = check(SAMPLE / "subtopics.txt", BM25, ["NRBP", *names]).table.query("outcome == 'unchecked'")
    assert unchecked["measure"].tolist() == names
    assert set(unchecked["cause"]) == {"ir-measures lacks the measure or its parameters"}


@needs("perl")
@pytest.mark.parametrize("seed", range(3))
def test_ties_across_a_cutoff_are_left_for_ir_measures_to_order(seed):
    """The referee gives slow providers only the documents that can reach the top, so it must keep whole ties."""
    random = Random(seed)
    qrels = {query: {f"d{doc}": random.randrange(-1, 4) for doc in range(0, 40, 2)} for query in "abcdefgh"}
    run = {query: {f"d{doc}": random.randrange(6) for doc in random.sample(range(40), 30)} for query in qrels}
    measures = ["ERR@3", "ERR@7", "nDCG(dcg='exp-log2')@4", "Judged@6", "RR@2"]
    found = check(qrels, run, measures, convention="ir-measures", order="score")
    assert found.counts == {"agrees": 40, "explained": 0, "unchecked": 0, "mismatch": 0}


def test_user_models_are_checked():
    assert check(QRELS, BM25, ["INST", "RBP"]).counts["agrees"] == 60


def test_a_sample_of_queries():
    assert rankeval.evaluate(QRELS, RUNS, "AP", check_sample=4).check.counts["agrees"] == 6 * 4
