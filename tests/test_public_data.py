"""Known answers on data that others judged and ran. It is read in place."""

import csv
import random

import ir_measures
import pandas as pd
import pytest
from mended_ir_measures import parse_measure
from oracles import DIVERSITY, IR_MEASURES
from support import cli, flags, needs, saved, value

import rankeval
from rankeval.options.scoring import DEFAULT_MEASURES

ROBUST, DL19 = "robust03/qrels.txt", "dl19-passage/qrels.dl19-passage.txt"
INEXP = {"AP": 0.2249, "nDCG@10": 0.3807, "P@10": 0.3700, "R@1000": 0.6865, "RR": 0.6647}
DL19_BM25 = "dl19-passage/run.msmarco-v1-passage.bm25-default.dl19.txt"
DL19_PRF = "dl19-passage/prf_rank_beta1.2019.res.gz"
WEB = "web2012/qrels.web.151-200.txt", "web2012/results-cata-filtered.txt"
DL_HARD = "dl-hard/dl_hard-passage.qrels", "dl-hard/bm25.run", "dl-hard/bm25.run.eval"


@pytest.fixture
def data(shared):
    return shared / "data"


@pytest.mark.parametrize(
    "qrels, run, options, expected",
    [
        (ROBUST, "robust03/runs/input.InexpC2.gz", {}, INEXP),
        (ROBUST, "robust03/runs/input.rutcor03100.gz", {}, {"nDCG@10": 0.1531}),
        (ROBUST, "robust03/runs/input.rutcor03100.gz", {"ties": "worst"}, {"nDCG@10": 0.0742}),
        (ROBUST, "robust03/runs/input.rutcor03100.gz", {"ties": "best"}, {"nDCG@10": 0.2693}),
        (DL19, DL19_BM25, {"rel": 2}, {"nDCG@10": 0.5058, "R@1000": 0.7501, "AP@100": 0.2476}),
        (DL19, DL19_PRF, {"rel": 2}, {"nDCG@10": 0.7352, "RR": 0.8858, "R@1000": 0.8706}),
        ("clef-tar2017/qrel_abs_test.txt", "clef-tar2017/run2.res.txt", {}, {"AP": 0.1598}),
        (*WEB, {}, {"AP": 0.1137, "P@20": 0.2460, "nDCG@20": 0.1567}),
    ],
)
def test_known_answers(data, qrels, run, options, expected):
    summary = rankeval.evaluate(data / qrels, data / run, list(expected), **options).summary
    assert summary.iloc[0][list(expected)].to_dict() == pytest.approx(expected, abs=5e-5)


def test_a_submission_with_duplicates_is_refused(data):
    folder = data / "clef-tar2017"
    assert "twice" in cli("eval", folder / "qrel_abs_test.txt", folder / "sis.TMAL30Q_BM25.res", status=2).stderr


@needs("perl")
@pytest.mark.parametrize("convention, has_explained", [("trec_eval-10", True), ("ir-measures", False)])
def test_the_check_passes_on_a_whole_track(data, convention, has_explained):
    options = ["-q", "--check", "-o", "scores.parquet", "--convention", convention]
    cli("eval", data / ROBUST, data / "robust03/runs", *flags(*DEFAULT_MEASURES, "RR@10"), *options)

    counts = rankeval.read_report("scores.parquet").check.counts
    assert counts["agrees"] + counts["explained"] == 17 * 100 * 8
    assert bool(counts["explained"]) == has_explained
    assert len(pd.read_parquet("scores.parquet")) == 17 * 100


@needs("perl")
@pytest.mark.parametrize("qrels, run", [WEB, (DL19, DL19_PRF)])
def test_every_measure_of_ir_measures_agrees(data, qrels, run):
    check = rankeval.evaluate(data / qrels, data / run, IR_MEASURES, convention="ir-measures", check=True).check
    assert set(check.table.query("outcome == 'agrees'")["measure"]) == set(IR_MEASURES)
    assert check.counts["explained"] == 0


def test_diversity_agrees_with_ndeval(data):
    path, chance = data / "web2013-diversity/qrels.web.201-250.ndeval.txt", random.Random(0)
    qrels, run = list(ir_measures.read_trec_qrels(str(path))), {}
    for row in qrels:
        run.setdefault(row.query_id, {})[row.doc_id] = chance.random()
    for name in DIVERSITY:
        (theirs,) = ir_measures.calc_aggregate([parse_measure(name)], qrels, run).values()
        assert value(path, run, name) == pytest.approx(theirs, abs=1e-9), name


def test_the_cases_of_trec_eval_10_match_byte_for_byte(data, monkeypatch):
    monkeypatch.chdir(folder := data / "trec_eval-10-tests")
    cases = list(csv.DictReader((folder / "cases.tsv").read_text().splitlines(), delimiter="\t"))
    assert len(cases) == 15
    for case in cases:
        printed = cli("trec-eval", *case["arguments"].split()).stdout_bytes
        assert printed == (folder / case["expected"]).read_bytes(), case


def test_published_output_of_trec_eval_9_matches_byte_for_byte(data):
    qrels, run, output = (data / name for name in DL_HARD)
    options = ["--convention", "trec_eval-9", "-c", "-l2", "-M1000", "-q", "-m", "all_trec"]
    assert cli("trec-eval", *options, qrels, run).stdout_bytes == output.read_bytes()


def test_verify_finds_the_options_of_published_output(data):
    files = [data / name for name in DL_HARD]
    found = rankeval.verify(*files)
    assert not found.matches
    assert found.reproduced_by == {"convention": "trec_eval-9", "rel": 2}
    assert rankeval.verify(*files, **found.reproduced_by).matches


def test_no_real_run_is_refused_for_its_order_or_ids(data):
    folders = [(ROBUST, "robust03/runs"), ("dl19-assessors/nist.qrels", "dl19-assessors/runs"), DL_HARD[:2]]
    folders += [(folder / "qrels.gz", folder) for folder in (data / "many-collections").iterdir()]
    for qrels, runs in folders:
        assert len(rankeval.evaluate(data / qrels, data / runs, "RR").summary)


def test_compat_is_its_authors_and_the_check_explains_the_difference(data):
    files = data / "dl19-assessors/nist.qrels", data / "dl19-assessors/runs/ICT-CKNRM_B.gz"
    assert value(*files, "Compat(p=0.9)", check=True) == pytest.approx(0.4875, abs=5e-5)
    assert value(*files, "Compat(p=0.9)", convention="ir-measures") == pytest.approx(0.1538, abs=5e-5)


def awkward(shared, folder):
    """Each file of a folder, with the clean other half of its pair."""
    clean = shared / "inputs"
    paths = sorted((clean / folder).iterdir())
    assert paths
    for path in paths:
        yield path.name, (path, clean / "run.txt") if path.name.startswith("qrels") else (clean / "qrels.txt", path)


def test_ordinary_files_give_the_clean_result(shared):
    for name, pair in awkward(shared, "same"):
        table = pd.read_csv(saved("out.csv", cli("eval", *pair, "--format", "csv").stdout))
        assert [table["AP"][0], table["nDCG@10"][0]] == pytest.approx([0.472222, 0.626326], abs=1e-6), name


MESSAGES = {
    "run-duplicate.txt": 'query "007" lists document "12" twice, lines 1 and 10',
    "run-nan.txt": ":3: the score is not a number",
    "run-short-line.txt": ":5: too few fields",
    "run-space-in-id.txt": "Ids cannot contain spaces",
    "run-other-queries.txt": "no query in common",
    "run-empty.txt": "the file is empty",
    "run-lfs-pointer.txt": "Git LFS pointer",
    "run-cut-off.txt.gz": "cut off",
    "qrels-conflict.txt": "lines 1 and 9",
    "qrels-infinite.txt": ":4: the grade is not finite",
    "run-swapped.txt": "look swapped",
    "run-constant.txt": "all scores are equal, but the ranks differ",
    "run-prefixed-docs.txt": 'without the prefix "doc_"',
    "run-missing-query.txt": 'scored as 0: "q3"',
}


@pytest.mark.parametrize("folder, status", [("refused", 2), ("warned", 0)])
def test_faulty_files_get_their_message(shared, folder, status):
    for name, pair in awkward(shared, folder):
        assert MESSAGES[name] in cli("eval", *pair, status=status).stderr
