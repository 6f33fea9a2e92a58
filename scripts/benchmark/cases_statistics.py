"""Significance tests on very many queries and very many runs, checked against scipy."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from bench import Bench, Cost, Row, require_close
from scipy import stats

import rankeval


def _scores(values: np.ndarray) -> Any:
    runs, queries = np.indices(values.shape).reshape(2, -1)
    return rankeval.read_scores(pd.DataFrame({"run": runs, "query_id": queries, "AP": values.ravel()}))


def _p(result: Any) -> np.ndarray:
    return result.compare()["p"].to_numpy()


def many_queries(bench: Bench) -> Iterator[Row]:
    """scipy's random tests take minutes here. On so many queries, each must give what the t-test gives."""
    values = np.random.default_rng(0).random((2, 200_000))
    result = _scores(values)
    expected = stats.ttest_rel(values[1], values[0])
    random_tests = ("permutation", "bootstrap", "tukey")
    timed = bench.time({test: partial(result.compare, test=test) for test in ("t", *random_tests)})
    for test in random_tests:
        case = f"{test} test, 200,000 queries"
        row = timed[test].output.iloc[0]
        # Four standard errors of 10,000 resamples.
        require_close(row["p"], expected.pvalue, case, 0.02)
        require_close([row["ci_low"], row["ci_high"]], expected.confidence_interval(), case, 0.0001)
        yield Cost(case, "the t-test", timed[test], timed["t"])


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
