"""Comparisons within groups of queries, and with weights."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from support import BM25, DENSE, QRELS, RUNS, SAMPLE, cli

import rankeval

INFO = SAMPLE / "queries.tsv"


def test_each_group_is_tested_alone_and_all_are_corrected_together():
    table = rankeval.compare(QRELS, RUNS, "AP", baseline=BM25, query_info=INFO, by="intent")
    assert list(table.columns[:4]) == ["run", "by", "group", "baseline"]
    values = rankeval.evaluate(QRELS, RUNS, "AP", query_info=INFO, by="intent").per_query.groupby(["run", "intent"])
    assert len(table) == 5 * table["group"].nunique() == values.ngroups * 5 / 6
    for row in table.itertuples():
        run, baseline = (values.get_group((name, row.group))["AP"] for name in (row.run, row.baseline))
        assert [row.queries, row.mean, row.p] == pytest.approx(
            [len(run), run.mean(), stats.ttest_rel(run, baseline)[1]]
        )
    np.testing.assert_allclose(table["p_adjusted"], multipletests(table["p"], method="holm")[1])


def test_tukey_is_corrected_for_the_number_of_groups():
    table = rankeval.compare(QRELS, RUNS, "AP", test="tukey", query_info=INFO, by="intent")
    np.testing.assert_allclose(table["p_adjusted"], np.minimum(table["p"] * table["group"].nunique(), 1))


def test_the_output_states_groups_and_weights():
    shown = cli("compare", QRELS, BM25, DENSE, "--query-info", INFO, "--by", "intent", "--weights", "traffic").stdout
    words = " ".join(shown.split())
    assert "by intent" in words and "weighted by traffic" in words and "in all groups together" in words


def weighted(values, weights):
    """A run for each row of per-query values."""
    ids = [f"{query:04}" for query in range(len(weights))]
    info = pd.DataFrame({"query_id": ids, "traffic": weights})
    runs = {f"run{number}": {query: {"a": 1.0} for query in ids} for number in range(len(values))}
    result = rankeval.evaluate({query: {"a": 1} for query in ids}, runs, "AP", query_info=info, weights="traffic")
    return with_other_values(result, values)


def with_other_values(result, values):
    return replace(result, runs=[replace(run, values=np.array([row])) for run, row in zip(result.runs, values)])


def test_weighted_means_are_those_of_eval():
    options = {"query_info": INFO, "weights": "traffic"}
    row = rankeval.compare(QRELS, [BM25, DENSE], "AP", **options).iloc[0]
    result = rankeval.evaluate(QRELS, [BM25, DENSE], "AP", **options)
    assert [row["baseline_mean"], row["mean"]] == result.summary["AP"].tolist()
    dense = result.per_query.query("run == 'dense.txt'")
    assert row["mean"] == pytest.approx(np.average(dense["AP"], weights=dense["traffic"]))


def test_equal_weights_change_nothing_and_a_weight_of_0_leaves_a_query_out():
    values = np.random.default_rng(0).random((2, 12))
    row = weighted(values, [0, 0] + [7] * 10).compare().iloc[0]
    theirs = stats.ttest_rel(values[1, 2:], values[0, 2:])
    assert row[["queries", "p", "ci_low", "ci_high"]].tolist() == pytest.approx(
        [10, theirs.pvalue, *theirs.confidence_interval()]
    )


def test_the_weighted_interval_is_the_one_in_the_manual():
    values = np.random.default_rng(2).random((2, 20))
    shares = np.arange(1, 21) / 210
    change = values[1] - values[0]
    mean = shares @ change
    error = np.sqrt(np.sum(shares**2 * (change - mean) ** 2 / (1 - 2 * shares + shares @ shares)))
    freedom = np.sqrt(np.sum(shares**2) / np.sum(shares**4)) * 19 / 20
    row = weighted(values, shares * 1000).compare().iloc[0]
    assert [row["ci_low"], row["ci_high"]] == pytest.approx(stats.t.interval(0.95, freedom, mean, error))


def test_the_weighted_permutation_test_agrees_with_enumeration():
    values = np.random.default_rng(1).random((2, 10))
    terms = (values[1] - values[0]) * np.arange(1, 11)
    signs = np.array(list(itertools.product((1, -1), repeat=10)))
    exact = np.mean(np.abs(signs @ terms) >= abs(terms.sum()) - 1e-12)
    result = weighted(values, np.arange(1, 11))
    assert result.compare(test="permutation")["p"].item() == exact
    assert result.compare(test="tukey")["p"].item() == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("test", ["wilcoxon", "bootstrap"])
def test_a_test_with_no_sound_weighted_form_is_refused(test):
    arguments = ["--query-info", INFO, "--weights", "traffic", "--test", test]
    assert "no sound weighted form" in cli("compare", QRELS, RUNS, *arguments, status=2).stderr
    with pytest.raises(rankeval.UsageError, match="no sound weighted form"):
        weighted(np.eye(2), [1, 2]).compare(test=test)


TRAFFIC = {"Zipf": 1 / np.arange(1, 61), "log-normal": np.random.default_rng(0).lognormal(0, 1, 60)}
