"""The regression gate: how far each measure may fall, on which queries, and whether it fell further."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.errors import UsageError, counted, quoted, some
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.statistics.resampling import ROUNDING


@dataclass(frozen=True)
class Allowance:
    """An amount in the measure's own units, or a share of the baseline's mean."""

    amount: float
    is_share: bool

    @classmethod
    def parse(cls, given: object) -> Allowance:
        found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?) *(%?)", str(given).strip())
        if not found or not math.isfinite(float(found[1])):
            raise UsageError(f"--max-drop must be like 0.01, 2% or nDCG@10=0.01, not {given!r}.")
        return cls(float(found[1]) / 100, True) if found[2] else cls(float(found[1]), False)

    def __str__(self) -> str:
        return f"{self.amount * 100:g}%" if self.is_share else f"{self.amount:g}"

    def require_exceedable(self, measure: MeasureInfo, bounds: tuple[float, float]) -> None:
        lowest, highest = bounds
        cannot = f"{measure.name} cannot drop by more than {self}, so this gate could never fail."
        if not self.is_share and self.amount >= highest - lowest:
            advice = f"For a share of the baseline write {self}%, and for points {self.amount / 100:g}."
            raise UsageError(f"{cannot} It runs from {lowest:g} to {highest:g}. {advice}")
        if self.is_share and self.amount >= 1 and lowest >= 0 and not measure.lower_is_better:
            raise UsageError(f"{cannot} Give a smaller --max-drop.")


def gated_values(scores: Scores, place: int, baselines: Sequence[int]) -> Floats:
    """A measure's matrix, in which a baseline has no value for the queries that it lacks.

    As zeros, they would make any candidate look better.
    """
    values = scores.matrix(place)
    if scores.queries.weights is not None:
        values[:, scores.queries.weights == 0] = np.nan
    for baseline in baselines:
        values[baseline, scores.runs[baseline].missing] = np.nan
    return values


def require_decidable(scores: Scores, measure: MeasureInfo, values: Floats, runs: Ints, against: Ints) -> None:
    """A candidate must not gain by leaving out a query that the baseline has."""

    def listed(queries: Mask) -> str:
        ids = scores.queries.ids.filter(queries)
        return f"{counted(len(ids), 'query')} that the baseline has: {some(ids)}"

    undecided = "The gate cannot be decided:"
    for run, baseline in zip(runs, against):
        candidate = scores.runs[run]
        name = quoted(candidate.name)
        wanted = ~np.isnan(values[baseline])
        if not wanted.any():
            raise UsageError(f"{undecided} {quoted(scores.runs[baseline].name)} has {measure.name} for no query.")
        if (skipped := wanted & ~candidate.listed).any():
            advice = "Score it on all of them with --missing zero, or choose the queries with --queries."
            raise UsageError(f"{undecided} {name} lacks {listed(skipped)}. Skipping them could hide a drop. {advice}")
        advice = "Gate another measure, or choose the queries with --queries."
        if (null := wanted & np.isnan(values[run])).any():
            raise UsageError(f"{undecided} {measure.name} of {name} is undefined for {listed(null)}. {advice}")
        if measure.lower_is_better and (absent := wanted & candidate.missing & (values[run] == 0)).any():
            raise UsageError(f"{undecided} {name} lacks {listed(absent)}. That is the best {measure.name}. {advice}")


def with_verdicts(table: pd.DataFrame, allowance: Allowance | None, lower_is_better: bool) -> pd.DataFrame:
    """One measure's comparisons with the columns of a gate. Without an allowance or a query, nothing is gated."""
    allowed = np.full(len(table), np.nan if allowance is None else allowance.amount)
    if allowance is not None and allowance.is_share:
        allowed *= table["baseline_mean"].abs().to_numpy()
    is_gated = (table["queries"] > 0) & (allowance is not None)
    drop = table["delta"] if lower_is_better else -table["delta"]
    passes = drop <= allowed + ROUNDING  # A drop that is not a number does not.
    return table.drop(columns="detectable").assign(
        allowed_drop=np.where(is_gated, allowed, np.nan), detectable=table["detectable"], regressed=is_gated & ~passes
    )


def largest_falls(run: Floats, baseline: Floats, lower_is_better: bool, weights: Floats | None) -> Ints:
    """The queries that got worse, starting with the one that costs the mean most."""
    drop = run - baseline if lower_is_better else baseline - run
    fallen = np.flatnonzero(drop > ROUNDING)
    cost = drop[fallen] if weights is None else drop[fallen] * weights[fallen]
    return fallen[np.argsort(-cost, kind="stable")]
