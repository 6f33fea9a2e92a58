"""Significance tests on very many queries and very many runs, beside scipy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from bench import Bench, Row, require_close
from scipy import stats

import rankeval

RESAMPLES = 500


def _scores(values: np.ndarray) -> Any:
    runs, queries = np.indices(values.shape).reshape(2, -1)
    return rankeval.read_scores(pd.DataFrame({"run": runs, "query_id": queries, "AP": values.ravel()}))


def _p(result: Any, **options: Any) -> np.ndarray:
    return result.compare(**options)["p"].to_numpy()


def many_queries(bench: Bench) -> Iterator[Row]:
    """scipy is slow here, so it makes a twentieth as many as rankeval does."""
    values = np.random.default_rng(0).random((2, 200_000))
    result = _scores(values)
    differences = [values[1] - values[0]]
    how = {"statistic": np.mean, "n_resamples": RESAMPLES, "batch": 10, "random_state": 0}

    def interval() -> np.ndarray:
        return result.compare(test="bootstrap")[["ci_low", "ci_high"]].to_numpy()[0]

    timed = bench.time(
        {
            "permutation": partial(_p, result, test="permutation"),
            "tukey": partial(_p, result, test="tukey"),
            "bootstrap": interval,
            "their p": lambda: [stats.permutation_test(differences, permutation_type="samples", **how).pvalue],
            "their interval": lambda: stats.bootstrap(differences, method="percentile", **how).confidence_interval,
        }
    )
    # The tolerances are four standard errors of scipy's estimates.
    for test, theirs, tolerance in (
        ("permutation", "their p", 0.18),
        ("tukey", "their p", 0.18),
        ("bootstrap", "their interval", 0.0005),
    ):
        case = f"{test} test, 200,000 queries, 10,000 resamples"
        require_close(timed[test].output, timed[theirs].output, case, tolerance)
        yield Row(case, f"scipy, {RESAMPLES} resamples", timed[test], timed[theirs])
    require_close(timed["permutation"].output, [stats.ttest_1samp(differences[0], 0).pvalue], "the t-test", 0.02)


def many_runs(bench: Bench) -> Iterator[Row]:
    values = np.random.default_rng(0).random((1000, 50))
    result = _scores(values)
    earlier, later = np.triu_indices(len(values), 1)
    timed = bench.time(
        {"ours": partial(_p, result), "theirs": lambda: stats.ttest_rel(values[later], values[earlier], axis=1).pvalue}
    )
    case = "t-test, all pairs of 1,000 runs"
    require_close(np.sort(timed["ours"].output), np.sort(timed["theirs"].output), case, 1e-9)
    yield Row(case, "scipy, only p", timed["ours"], timed["theirs"])


CASES = (many_queries, many_runs)
