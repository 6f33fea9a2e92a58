"""Prediction-powered means: many queries with a model's labels, corrected by a few with the reference's too."""

from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo
from rankeval.statistics.label_tables import why_null
from rankeval.statistics.labels import share
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import Columns, compare_pairs, mean_intervals
from rankeval.statistics.sample import reach, t_quantile, variance_of_mean
from rankeval.statistics.system_tables import ScoredSet, places_in

FEWEST_SHARED = 5
FEWEST_FURTHER = 10
TOO_FEW = f"An interval needs {FEWEST_SHARED} queries that both sets judge, and {FEWEST_FURTHER} further ones."


def can_estimate(reference: QuerySet, other: QuerySet) -> bool:
    """Whether the reference judges some of the other set's queries, but not all."""
    is_shared = places_in(reference, other) >= 0
    return bool(is_shared.any() and not is_shared.all())


def estimates_table(
    sets: list[ScoredSet], names: list[str], measures: list[MeasureInfo], confidence: float
) -> pd.DataFrame | None:
    reference, *others = sets
    tables = [
        pd.DataFrame(
            {"qrels": other.name, "measure": measure.name, "run": names}
            | _estimates(reference, other, place, confidence)
        )
        for other in others
        if can_estimate(reference.queries, other.queries)
        for place, measure in enumerate(measures)
    ]
    return pd.concat(tables, ignore_index=True) if tables else None


def _estimates(reference: ScoredSet, other: ScoredSet, measure: int, confidence: float) -> dict[str, Any]:
    place = places_in(reference.queries, other.queries)
    is_shared = place >= 0
    true = np.where(reference.queries.set_aside, np.nan, reference.values[measure])[:, place[is_shared]]
    predicted = np.where(other.queries.set_aside, np.nan, other.values[measure])
    found = prediction_powered(true, predicted[:, is_shared], predicted[:, ~is_shared], confidence)

    # The correction would then be of other queries than those that it corrects.
    is_biased = (np.isnan(true) != np.isnan(predicted[:, is_shared])).any(axis=1)
    lacks_further = other.is_missing[:, ~is_shared].all(axis=1)
    for name in ("estimate", "ci_low", "ci_high"):
        found[name][is_biased | lacks_further] = np.nan
    low, high = mean_intervals(true, confidence)
    reasons = {
        "Some query has a value under only one of the sets.": is_biased,
        "The run has none of the queries that only the other set judges.": lacks_further,
        TOO_FEW: np.isnan(found["ci_low"]) & ~is_biased & ~lacks_further,
    }
    return found | {
        "reference_mean": _mean_of(true),
        "reference_ci_low": low,
        "reference_ci_high": high,
        "other_mean": _mean_of(predicted),
        "why_null": why_null(reasons),
    }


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

    mean = _mean_of(further)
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


def _mean_of(values: Floats) -> Floats:
    """Of each row, without its nulls."""
    return share(np.nansum(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1).astype(np.float64))
