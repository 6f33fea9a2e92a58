"""Prediction-powered means: many queries with a model's labels, corrected by a few with the reference's too."""

import numpy as np

from rankeval.arrays.segments import Floats
from rankeval.statistics.agreement import share
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import Columns, compare_pairs, mean_intervals
from rankeval.statistics.sample import reach, t_quantile, variance_of_mean

FEWEST_SHARED = 5
FEWEST_FURTHER = 20
TOO_FEW = f"An interval needs {FEWEST_SHARED} queries that both sets judge, and {FEWEST_FURTHER} further ones."


def prediction_powered(true: Floats, predicted: Floats, further: Floats, confidence: float) -> Columns:
    """For each row, the mean of the `further` queries' predictions, plus the mean error of those that can be checked.

    Each of the two has an interval that holds on its own, and their arms add up as standard errors do.
    """
    rows = np.arange(len(true))
    errors = compare_pairs(np.vstack([true, predicted]), rows, rows + len(true), Method.of({}))
    error, checked = errors["delta"], errors["queries"]
    quantile = t_quantile(errors["freedom"], (1 + confidence) / 2)
    # The fewer errors were seen, the less they say of their size: one may be as large as the values are far apart.
    extent = np.fmax.reduce(further, axis=1) - np.fmin.reduce(further, axis=1)
    jump = np.maximum(errors["jump"], extent * share(errors["ties"], checked))
    error_below = np.maximum(quantile * errors["error"], reach(-error, jump, checked, quantile) + error)
    error_above = np.maximum(quantile * errors["error"], reach(error, jump, checked, quantile) - error)

    mean = mean_of_rows(further)
    count = np.count_nonzero(~np.isnan(further), axis=1)
    low, high = mean_intervals(further, confidence)
    shortest_arm = quantile * np.sqrt(variance_of_mean(further)[0])
    has_interval = (checked >= FEWEST_SHARED) & (count >= FEWEST_FURTHER)
    below = np.where(has_interval, np.hypot(np.maximum(mean - low, shortest_arm), error_below), np.nan)
    above = np.where(has_interval, np.hypot(np.maximum(high - mean, shortest_arm), error_above), np.nan)
    estimate = mean + error
    return {
        "queries": checked,
        "other_queries": count,
        "estimate": estimate,
        "ci_low": estimate - below,
        "ci_high": estimate + above,
    }


def mean_of_rows(values: Floats) -> Floats:
    """Of each row, without its nulls."""
    return share(np.nansum(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1).astype(np.float64))
