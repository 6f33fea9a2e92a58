import io
import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats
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


def pairs(result, table):
    for row in table.itertuples():
        yield row, *(result.per_query.query("run == @name")[row.measure].to_numpy() for name in (row.run, row.baseline))


def test_the_t_test_and_its_interval_are_scipys(result):
    table = result.compare(confidence=0.9)
    assert len(table) == 2 * 15
    for row, run, baseline in pairs(result, table):
        theirs, change = stats.ttest_rel(run, baseline), run - baseline
        assert [row.p, row.ci_low, row.ci_high] == pytest.approx([theirs.pvalue, *theirs.confidence_interval(0.9)])
        assert [row.delta, row.effect_size] == pytest.approx([change.mean(), change.mean() / change.std(ddof=1)])
        assert [row.wins, row.ties, row.losses] == [sum(change > 0), sum(change == 0), sum(change < 0)]


def test_wilcoxon_is_scipys(result):
    for row, run, baseline in pairs(result, result.compare(test="wilcoxon")):
        assert row.p == pytest.approx(stats.wilcoxon(run, baseline).pvalue)


def test_the_bootstrap_interval_is_close_to_scipys(result):
    for row, run, baseline in pairs(result, result.compare("bm25.txt", test="bootstrap").query("measure == 'AP'")):
        theirs = stats.bootstrap([run - baseline], np.mean, method="percentile", random_state=0).confidence_interval
        assert [row.ci_low, row.ci_high] == pytest.approx(list(theirs), abs=0.004)


@pytest.mark.parametrize("ours, theirs", [("holm", "holm"), ("bonferroni", "bonferroni"), ("bh", "fdr_bh")])
@pytest.mark.parametrize("baseline", [None, "dense.txt"])
def test_corrections_are_those_of_statsmodels_within_each_measure(result, ours, theirs, baseline):
    for _, family in result.compare(baseline, correction=ours).groupby("measure"):
        assert len(family) == (5 if baseline else 15)
        np.testing.assert_allclose(family["p_adjusted"], multipletests(family["p"], method=theirs)[1])


@pytest.mark.parametrize(
    "test, resamples, margin", [("permutation", 5000, 0), ("permutation", 4000, 0.03), ("tukey", 9000, 0.02)]
)
def test_random_tests_agree_with_exact_enumeration(test, resamples, margin):
    ranks = np.random.default_rng(1).integers(1, 5, (2, 12))
    change = 12 // ranks[1] - 12 // ranks[0]
    exact = np.mean([abs(change @ signs) >= abs(change.sum()) for signs in itertools.product((1, -1), repeat=12)])
    assert with_ranks(ranks).compare(test=test, resamples=resamples)["p"].item() == pytest.approx(exact, abs=margin)


def test_tukey_shuffles_within_each_query():
    ranks = np.array([[1, 1, 2, 1], [2, 3, 1, 4], [4, 3, 4, 2]])
    values = 12 // ranks
    ranges = [np.ptp(np.sum(each, axis=0)) for each in itertools.product(*map(itertools.permutations, values.T))]
    exact = [np.mean(ranges >= abs(one.sum() - other.sum())) for one, other in itertools.combinations(values, 2)]
    assert with_ranks(ranks).compare(test="tukey")["p"].tolist() == pytest.approx(exact, abs=0.02)


@pytest.fixture(scope="module")
def null_experiments():
    """Three systems of equal skill, on queries of unequal difficulty."""
    chance = np.random.default_rng(0)
    return [with_ranks(chance.integers(1, chance.integers(3, 9, 30), (3, 30))) for _ in range(300)]


@pytest.mark.parametrize("test", TESTS)
def test_each_test_holds_its_error_rate(null_experiments, test):
    tables = (each.compare(test=test, resamples=500, seed=seed) for seed, each in enumerate(null_experiments))
    false_alarms = sum((table["p_adjusted"] < 0.05).any() for table in tables)
    assert stats.binom.ppf(0.005, 300, 0.04) <= false_alarms <= stats.binom.ppf(0.99, 300, 0.05)


def test_random_tests_are_seeded(result):
    one, same, other = (result.compare(test="permutation", seed=seed)["p"].tolist() for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize("test", TESTS)
def test_degenerate_cases(test):
    identical = with_ranks([[1, 2, 3], [1, 2, 3]]).compare(test=test).iloc[0]
    assert identical[["delta", "ci_low", "ci_high", "p", "ties"]].tolist() == [0, 0, 0, 1, 3]
    one_query = with_ranks([[2], [1]]).compare(test=test).iloc[0]
    assert one_query["delta"] == 0.5 and np.isnan(one_query["p"])
    constant = with_ranks([[2] * 12, [1] * 12]).compare(test=test).iloc[0]
    assert constant[["ci_low", "ci_high"]].tolist() == [0.5, 0.5] and constant["p"] < 0.01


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
    assert shown.stdout.splitlines()[2].split()[:3] == ["reranked.txt", "66.5", "+33.1"]


@pytest.fixture(scope="module")
def forty_runs():
    """The first is far better than the others."""
    ranks = np.random.default_rng(0).integers(3, 9, (40, 40))
    ranks[0] = 1
    return with_ranks(ranks)


@pytest.mark.parametrize("test", ["permutation", "bootstrap"])
def test_there_are_enough_resamples_for_many_runs(forty_runs, test):
    table = forty_runs.compare(test=test)
    assert (table.query("baseline == 'run0'")["p_adjusted"] < 0.01).all()
    assert "up to 160,000" in table.attrs["provenance"]["comparison"]["description"]
    with pytest.raises(rankeval.UsageError, match="15,600 or more"):
        forty_runs.compare(test=test, resamples=15_599)
    assert (forty_runs.compare(test=test, resamples=15_600)["p_adjusted"] < 0.05).any()


def test_the_worst_run_of_a_real_campaign_differs_from_the_best(shared):
    data = shared / "data" / "dl19-assessors"
    qrels = data / "nist.qrels"
    table = rankeval.compare(qrels, data / "runs", "nDCG@10", test="permutation")
    assert table["p_adjusted"][table["delta"].abs().idxmax()] < 0.01


@pytest.mark.parametrize("test", ["permutation", "bootstrap", "tukey"])
def test_random_tests_on_many_queries_agree_with_the_t_test(test):
    chance = np.random.default_rng(3)
    for shift in (0.002, 0.008):
        noise = 0.9 * (chance.random(5000) - 0.5)
        result = with_values([np.full(5000, 0.5), 0.5 + noise - noise.mean() + shift])
        ours, theirs = result.compare(test=test).iloc[0], result.compare().iloc[0]
        assert ours["p"] == pytest.approx(theirs["p"], abs=4 * np.sqrt(theirs["p"] * (1 - theirs["p"]) / 10_000))
        assert [ours["ci_low"], ours["ci_high"]] == pytest.approx([theirs["ci_low"], theirs["ci_high"]], abs=0.0005)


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
