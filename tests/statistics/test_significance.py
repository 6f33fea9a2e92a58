"""Tests, intervals and corrections, against scipy, statsmodels and enumeration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint
from support import QRELS, RUNS, cli

import rankeval

TESTS = ["t", "permutation", "bootstrap", "wilcoxon", "tukey"]


def with_values(values):
    """A run for each row of per-query values."""
    rows = [(f"run{run}", str(query), each) for run, row in enumerate(values) for query, each in enumerate(row)]
    return rankeval.read_scores(pd.DataFrame(rows, columns=["run", "query_id", "AP"]).astype({"AP": float}))


def compared(baseline, run, **options):
    return with_values([baseline, run]).compare(**options).iloc[0]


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


@pytest.mark.parametrize("losses", [0, 1, 3])
def test_when_few_queries_differ_the_far_end_is_wilsons(losses):
    run = [0] * losses + [1] * (40 - losses)
    level = 2 * stats.norm.sf(stats.t.ppf(0.975, 39))
    assert -compared([1] * 40, run)["ci_low"] == pytest.approx(proportion_confint(losses, 40, level, "wilson")[1])


def test_wilcoxon_is_scipys_without_the_noise(result):
    for row, run, baseline in pairs(result, result.compare(test="wilcoxon")):
        assert row.p == pytest.approx(stats.wilcoxon(np.round(run - baseline, 10)).pvalue)


@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 10)), min_size=14, max_size=40), st.integers(10, 1000))
def test_wilcoxon_does_not_depend_on_the_unit(hits, unit):
    counts = np.transpose(hits)
    assert compared(*counts / unit, test="wilcoxon")["p"] == compared(*counts / 16, test="wilcoxon")["p"]


def test_the_bootstrap_interval_is_that_of_a_plain_studentised_bootstrap(result):
    chance = np.random.default_rng(1)
    for row, run, baseline in pairs(result, result.compare("bm25.txt", test="bootstrap").query("measure == 'AP'")):
        change = run - baseline
        t = stats.ttest_1samp(chance.choice(change, (20_000, len(change))), change.mean(), axis=1).statistic
        arm = np.quantile(np.abs(t), 0.95) * stats.sem(change)
        assert [row.ci_low, row.ci_high] == pytest.approx([row.delta - arm, row.delta + arm], abs=0.003)


@pytest.mark.parametrize("test", ["t", "bootstrap"])
@pytest.mark.parametrize("levels", [1, 10, 1000])
def test_an_interval_leaves_out_0_exactly_if_p_is_small(test, levels):
    chance = np.random.default_rng(levels)
    values = np.round(chance.beta(np.linspace(0.5, 2, 25)[:, None], 2, (25, 20)) * levels) / levels
    table = with_values(values).compare(test=test, correction="none")
    assert table["p"].between(0.03, 0.07).sum() > 10
    assert ((table["ci_low"] > 0) | (table["ci_high"] < 0)).tolist() == (table["p"] < 0.05).tolist()


def test_the_bootstrap_has_no_interval_if_many_resamples_have_no_spread():
    row = compared([0] * 30, [1] * 2 + [0] * 28, test="bootstrap")
    assert row[["ci_low", "ci_high"]].isna().all()
    assert row["p"] > (28 / 30) ** 30 - 0.01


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
    assert compared(*1 / ranks, test=test, resamples=resamples)["p"] == pytest.approx(exact, abs=margin)


def test_tukey_shuffles_within_each_query():
    values = 12 // np.array([[1, 1, 2, 1], [2, 3, 1, 4], [4, 3, 4, 2]])
    ranges = [np.ptp(np.sum(each, axis=0)) for each in itertools.product(*map(itertools.permutations, values.T))]
    exact = [np.mean(ranges >= abs(one.sum() - other.sum())) for one, other in itertools.combinations(values, 2)]
    assert with_values(values / 12).compare(test="tukey")["p"].tolist() == pytest.approx(exact, abs=0.02)


def test_random_tests_are_seeded(result):
    one, same, other = (result.compare(test="permutation", seed=seed)["p"].tolist() for seed in (1, 1, 2))
    assert one == same != other


@pytest.mark.parametrize("command", ["compare", "report"])
@pytest.mark.parametrize("flags", [["--seed", 0], ["--resamples", 5000], ["--test", "wilcoxon", "--seed", 3]])
def test_a_test_that_draws_nothing_refuses_a_seed_and_resamples(command, flags):
    assert flags[-2] in cli(command, QRELS, RUNS, "-m", "AP", *flags, "-o", "out.xlsx", status=2).stderr


@pytest.mark.parametrize("test", TESTS)
def test_degenerate_cases(test):
    identical = compared([1, 0.5, 0.25], [1, 0.5, 0.25], test=test)
    assert identical[["delta", "p", "ties"]].tolist() == [0, 1, 3]
    assert -identical["ci_low"] == identical["ci_high"] < 0.25
    one_query = compared([0.5], [1], test=test)
    assert one_query["delta"] == 0.5 and np.isnan(one_query["p"])
    constant = compared([0.5] * 12, [1] * 12, test=test)
    assert constant[["ci_low", "ci_high"]].tolist() == pytest.approx([0.5, 0.5])
    assert constant["p"] < 0.01


@pytest.mark.parametrize("test", ["permutation", "bootstrap"])
def test_there_are_enough_resamples_for_many_runs(test):
    ranks = np.random.default_rng(0).integers(3, 9, (40, 40))
    ranks[0] = 1
    forty_runs = with_values(1 / ranks)
    table = forty_runs.compare(test=test)
    assert (table.query("baseline == 'run0'")["p_adjusted"] < 0.01).all()
    assert "up to 160,000" in table.attrs["provenance"]["comparison"]["description"]
    with pytest.raises(rankeval.UsageError, match="15,600 or more"):
        forty_runs.compare(test=test, resamples=15_599)
    assert (forty_runs.compare(test=test, resamples=15_600)["p_adjusted"] < 0.05).any()


@pytest.mark.parametrize("test", ["permutation", "bootstrap", "tukey"])
def test_random_tests_on_many_queries_agree_with_the_t_test(test):
    chance = np.random.default_rng(3)
    for shift in (0.002, 0.008):
        noise = 0.9 * (chance.random(5000) - 0.5)
        result = with_values([np.full(5000, 0.5), 0.5 + noise - noise.mean() + shift])
        ours, theirs = result.compare(test=test).iloc[0], result.compare().iloc[0]
        assert ours["p"] == pytest.approx(theirs["p"], abs=4 * np.sqrt(theirs["p"] * (1 - theirs["p"]) / 10_000))
        assert [ours["ci_low"], ours["ci_high"]] == pytest.approx([theirs["ci_low"], theirs["ci_high"]], abs=0.0005)


@pytest.fixture
def dl19(shared):
    return shared / "data" / "dl19-assessors"


def test_the_worst_run_of_a_real_campaign_differs_from_the_best(dl19):
    table = rankeval.compare(dl19 / "nist.qrels", dl19 / "runs", "nDCG@10", test="permutation")
    assert table["p_adjusted"][table["delta"].abs().idxmax()] < 0.01


def real_pair(dl19, run, baseline, measures, **options):
    paths = [next((dl19 / "runs").glob(f"{name}.*")) for name in (baseline, run)]
    return rankeval.compare(dl19 / "nist.qrels", paths, measures, **options)


def test_wilcoxon_on_a_real_pair(dl19):
    table = real_pair(dl19, "bm25tuned_rm3_p", "bm25tuned_prf_p", ["P@10", "Hits@10"], rel=2, test="wilcoxon")
    assert table["p"].tolist() == pytest.approx([0.053937] * 2, abs=1e-6)


@pytest.mark.parametrize("changes", [[1] * 4, [1, 1, -1, 2, 3, 3, -4, 5, 5, 6]])
def test_wilcoxon_is_exact_if_few_queries_differ(changes):
    run = np.append(np.divide(changes, 20), np.zeros(40)) + 0.5
    assert compared([0.5] * len(run), run, test="wilcoxon")["p"] == pytest.approx(stats.wilcoxon(changes).pvalue)


def test_wilcoxons_verdict_follows_the_ranks_against_the_mean():
    row = compared([0.5] * 18 + [1] * 2, [0.51] * 18 + [0] * 2, test="wilcoxon")
    assert row["delta"] < 0
    assert row["verdict"] == "better"


@pytest.mark.parametrize("further, has_interval", [(3, False), (20, True)])
def test_an_estimate_allows_for_errors_that_were_not_seen_or_has_no_interval(further, has_interval):
    labels = {f"q{query}": {"a": int(query % 10 > 0), "b": 1} for query in range(30 + further)}
    run = {query: ["a"] for query in labels}
    row = rankeval.agree(dict(list(labels.items())[:30]), labels, run, "Success@1").estimates.iloc[0]
    assert np.isnan(row["ci_low"]) == isinstance(row["why_null"], str) != has_interval
    if has_interval:
        # No error in 30 queries leaves room for errors on a tenth of all.
        assert row["ci_high"] - row["estimate"] > np.hypot(stats.t.ppf(0.975, 19) * stats.sem([0] * 2 + [1] * 18), 0.1)
