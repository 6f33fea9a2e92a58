"""trec_eval's command line, and saved output."""

import random
import subprocess

import pytest
from support import BM25, DENSE, IR_MEASURES, QRELS, cli, needs, qrels_text, random_inputs, run_text, saved

import rankeval

AS_NINE = ["--convention", "trec_eval-9"]
SMALL_QRELS, SMALL_RUN = "1 0 a 1\n1 0 b 1\n2 0 a 1\n", "1 Q0 x 1 2 sys\n1 Q0 a 2 1 sys\n"


def real(*arguments):
    return subprocess.run(["trec_eval", *map(str, arguments)], capture_output=True, text=True, check=True).stdout


@needs("trec_eval")
@pytest.mark.parametrize(
    "options",
    [
        *("", "-q -m all_trec", "-q -c -l2 -M7 -m all_trec", "-J -q -m map -m ndcg_cut -m bpref", "--q --c --m set"),
        *("-m P.7,3 -m ndcg.1=5 -m yaap -m utility.2,-1,0,1 -N 500", "-q -R qrels_prefs -m all_prefs"),
    ],
)
def test_the_output_is_that_of_the_real_program(options):
    convention = AS_NINE if "9.0" in subprocess.getoutput("trec_eval -v") else []
    for seed in range(3):
        qrels, run = random_inputs(seed, missing=bool(convention), grades=(0, 0, 1, 1, 2, 3))
        files = saved("qrels", qrels_text(qrels)), saved("run", run_text(run))
        theirs = real(*options.split(), *files).replace("  -nan", "0.0000").replace("   nan", "0.0000")
        assert cli("trec-eval", *convention, *options.split(), *files).stdout == theirs


@needs("trec_eval")
def test_several_assessors_as_the_real_program():
    (qrels, run), chance = random_inputs(7, missing=False), random.Random(7)
    lines = [f"{q} {who} {doc} {chance.randint(0, 2)}\n" for q in qrels for who in "AB" for doc in qrels[q]]
    arguments = ["-q", "-R", "qrels_jg", "-m", "qrels_jg", saved("qrels", "".join(lines)), saved("run", run_text(run))]
    assert cli("trec-eval", *arguments).stdout == real(*arguments)


def test_layout_and_row_order():
    files = saved("qrels", SMALL_QRELS), saved("run", SMALL_RUN)
    assert rankeval.trec_eval(["-c", "-m", "P.5", "-m", "map", "-m", "P.2", "-m", "runid", "-m", "num_q", *files]) == (
        "runid                 \tall\tsys\n"
        "num_q                 \tall\t2\n"
        "map                   \tall\t0.1250\n"
        "P_2                   \tall\t0.2500\n"
        "P_5                   \tall\t0.1000\n"
    )


def test_a_missing_query_is_an_error_in_10_and_left_out_in_9():
    files = saved("qrels", SMALL_QRELS), saved("run", SMALL_RUN)
    assert "-c" in cli("trec-eval", *files, status=4).stderr
    assert cli("trec-eval", *AS_NINE, "-m", "map", *files).stdout.split() == ["map", "all", "0.2500"]


@pytest.mark.parametrize(
    "options, run, status",
    [
        (["-m", "nonsense"], SMALL_RUN, 1),
        (["-x"], SMALL_RUN, 1),
        (["-lx"], SMALL_RUN, 1),
        ([], "1 Q0 a\n", 2),
        (["-c"], SMALL_RUN * 2, 4),
        (["-c", "-m", "prefs_simp"], SMALL_RUN, 4),
    ],
)
def test_exit_statuses(options, run, status):
    assert cli("trec-eval", *options, saved("qrels", SMALL_QRELS), saved("run", run), status=status).stdout == ""


@pytest.mark.parametrize(
    "options, changes",
    [
        ([], {}),
        (["-l2"], {"rel": 2}),
        (["-M17"], {"depth": 17}),
        (["-J", "-l3"], {"rel": 3, "judged_only": True}),
        (AS_NINE, {"convention": "trec_eval-9"}),
    ],
)
def test_verify_finds_the_options_that_made_the_output(options, changes):
    output = saved("saved", cli("trec-eval", "-q", *options, QRELS, BM25).stdout)
    assert rankeval.verify(QRELS, BM25, output).reproduced_by == changes
    cli("verify", QRELS, BM25, output, status=1 if changes else 0)
    cli("verify", QRELS, BM25, output, *options)


@needs("perl")
@pytest.mark.parametrize("options", [[], ["-q"], ["-q", "-p", "8"], ["-o", "jsonl"]])
def test_verify_reads_the_output_of_ir_measures(options):
    command = [*IR_MEASURES, QRELS, BM25, "nDCG@10 AP(rel=2) ERR@10", *options]
    output = saved("saved", subprocess.run(command, capture_output=True, check=True).stdout)
    assert rankeval.verify(QRELS, BM25, output).matches
    assert rankeval.verify(QRELS, DENSE, output).reproduced_by is None


def test_verify_compares_at_the_printed_precision():
    files = {"1": {"a": 1}}, {"1": {"x": 3, "y": 2, "a": 1}}
    for printed, matches in (("0.33", True), ("0.3333", True), ("0.3334", False), ("0.3300", False)):
        assert rankeval.verify(*files, saved("saved", f"map\tall\t{printed}\n")).matches == matches


@pytest.mark.parametrize("content", ["", "runid\tall\tx\n", "map all 0.1\nmystery all 0.2\n", "map all high\n"])
def test_verify_never_passes_what_it_cannot_read(content):
    assert "saved" in cli("verify", QRELS, BM25, saved("saved", content), status=2).stderr
