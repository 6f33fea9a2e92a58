"""Prediction-powered means: many queries with a model's labels, corrected by a few with the reference's too."""

from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo
from rankeval.statistics.label_tables import why_null
from rankeval.statistics.labels import share
from rankeval.statistics.pairs import mean_intervals
from rankeval.statistics.system_tables import ScoredSet, places_in
from rankeval.statistics.tests import t_quantile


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
    shared, error, error_variance = _mean_of(true - predicted[:, is_shared])
    further, mean, variance = _mean_of(predicted[:, ~is_shared])

    # The correction would then be of other queries than those that it corrects.
    is_biased = (np.isnan(true) != np.isnan(predicted[:, is_shared])).any(axis=1)
    lacks_further = other.is_missing[:, ~is_shared].all(axis=1)
    estimate = np.where(is_biased | lacks_further, np.nan, mean + error)
    margin = t_quantile(shared, (1 + confidence) / 2) * np.sqrt(variance + error_variance)
    low, high = mean_intervals(true, confidence)
    reasons = {
        "Some query has a value under only one of the sets.": is_biased,
        "The run has none of the queries that only the other set judges.": lacks_further,
        "An interval needs two queries of each kind.": ~lacks_further & (np.minimum(shared, further) < 2),
    }
    return {
        "queries": shared.astype(np.int64),
        "other_queries": further.astype(np.int64),
        "estimate": estimate,
        "ci_low": estimate - margin,
        "ci_high": estimate + margin,
        "reference_mean": _mean_of(true)[1],
        "reference_ci_low": low,
        "reference_ci_high": high,
        "other_mean": _mean_of(predicted)[1],
        "why_null": why_null(reasons),
    }


def _mean_of(values: Floats) -> tuple[Floats, Floats, Floats]:
    """For each row, without its nulls: the count, the mean, and the variance of that mean."""
    count = (~np.isnan(values)).sum(axis=1).astype(np.float64)
    mean = share(np.nansum(values, axis=1), count)
    return count, mean, share(np.nansum((values - mean[:, None]) ** 2, axis=1), count * (count - 1))
