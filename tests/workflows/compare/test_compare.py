import io

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests
from support import BM25, DENSE, QRELS, RUNS, cli, saved, value

import rankeval

TESTS = ["t", "permutation", "bootstrap", "wilcoxon", "tukey"]


def with_ranks(ranks, measure="RR", **options):
    """A run for each row, with each query's relevant document at that rank. Rank 0 leaves the query out."""
    runs = {
        f"run{number}": {
            f"{query:03}": {"a": 0.0} | dict.fromkeys(map(str, range(rank - 1)), 1.0)
            for query, rank in enumerate(row)
            if rank
        }
        for number, row in enumerate(ranks)
    }
    return rankeval.evaluate({f"{query:03}": {"a": 1} for query in range(len(ranks[0]))}, runs, measure, **options)


def with_values(values):
    """A run for each row of per-query values."""
    rows = [(f"run{run}", str(query), each) for run, row in enumerate(values) for query, each in enumerate(row)]
    return rankeval.read_scores(pd.DataFrame(rows, columns=["run", "query_id", "AP"]))


@pytest.fixture(scope="module")
def result():
    return rankeval.evaluate(QRELS, RUNS, ["AP", "P@10"])


def test_runs_are_paired_by_query_id():
    row = with_ranks([[0, 1, 2, 4], [1, 0, 1, 1]], missing="skip").compare().iloc[0]
    assert row[["queries", "mean", "baseline_mean"]].tolist() == [2, 1, (1 / 2 + 1 / 4) / 2]


def test_what_is_not_a_mean_is_not_tested():
    assert "Only means" in cli("compare", QRELS, RUNS, "-m", "gm_map", status=2).stderr
    assert "Not tested" in cli("compare", QRELS, RUNS, "-m", "gm_map", "-m", "AP").stdout


def test_the_output_states_its_method():
    words = " ".join(cli("compare", QRELS, RUNS, "--baseline", "bm25.txt").stdout.split())
    assert "paired t-test on 30 queries, with the Holm correction over the 5 comparisons" in words


def test_each_run_is_compared_with_each_baseline():
    table = rankeval.compare(QRELS, RUNS, "AP", baseline=["bm25.txt", DENSE])
    assert table["baseline"].value_counts().to_dict() == {"bm25.txt": 5, "dense.txt": 4}
    assert table.attrs["provenance"]["comparison"]["baselines"] == ["bm25.txt", "dense.txt"]
    np.testing.assert_allclose(table["p_adjusted"], multipletests(table["p"], method="holm")[1])
    shown = cli("compare", QRELS, RUNS, "-m", "AP", "--baseline", "bm25.txt", "--baseline", "dense.txt").stdout
    assert "against bm25.txt" in shown and "against dense.txt" in shown


@pytest.mark.parametrize("typed", ["team\\caf\u00e9.txt", "team/cafe\u0301.txt", "runs\\team\\cafe\u0301.txt"])
@pytest.mark.parametrize("stored", ["caf\u00e9.txt", "cafe\u0301.txt"])
def test_a_baseline_is_found_in_any_spelling(typed, stored):
    saved(f"runs/team/{stored}", BM25.read_bytes())
    saved("runs/dense.txt", DENSE.read_bytes())
    assert rankeval.compare(QRELS, "runs", "AP", baseline=typed)["run"].tolist() == ["dense.txt"]


def test_a_run_on_standard_input_is_read_whole_beside_an_unlisted_baseline():
    done = cli("compare", QRELS, "-", "--baseline", BM25, "-m", "AP", "--format", "csv", input=DENSE.read_bytes())
    assert pd.read_csv(io.StringIO(done.stdout))["mean"].item() == pytest.approx(value(QRELS, DENSE, "AP"))


def test_the_view_follows_the_style():
    shown = cli("compare", QRELS, RUNS, "-m", "AP", "--baseline", BM25, "--percent", "--digits", 1, "--sort", "AP")
    assert "against bm25.txt (33.4)" in shown.stdout
    assert shown.stdout.partition("(33.4)\n")[2].splitlines()[1].split()[:3] == ["reranked.txt", "66.5", "+33.1"]


def test_scores_are_compared_without_their_runs():
    for run in (BM25, DENSE):
        saved(run.stem, cli("trec-eval", "-q", "-m", "map", QRELS, run).stdout)
    done = cli("compare", "--scores", "dense", "--baseline", "bm25", "--format", "csv")
    expected = rankeval.compare(QRELS, [BM25, DENSE], "AP")["delta"].item()
    assert pd.read_csv(io.StringIO(done.stdout))["delta"].item() == pytest.approx(expected, abs=1e-4)
    cli("compare", "--scores", "bm25", "dense", "--baseline", "dense", "--max-drop", "AP=2%", status=1)
    assert "--rel is for scoring runs" in cli("compare", "--scores", "bm25", "dense", "-l", 2, status=2).stderr
    assert rankeval.compare(scores=rankeval.read_scores(["bm25", "dense"]))["run"].tolist() == ["dense"]
    with pytest.raises(rankeval.UsageError, match="either"):
        rankeval.compare(QRELS, scores=["bm25", "dense"])
