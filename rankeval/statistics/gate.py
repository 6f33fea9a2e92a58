"""The regression gate: how far each measure may fall, and whether it fell further."""

import math
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankeval.errors import UsageError
from rankeval.statistics.resampling import ROUNDING


@dataclass(frozen=True)
class Allowance:
    """An amount in the measure's own units, or a share of the baseline's mean."""

    amount: float
    is_share: bool

    @classmethod
    def parse(cls, given: object) -> "Allowance":
        found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?) *(%?)", str(given).strip())
        if not found or not math.isfinite(float(found[1])):
            raise UsageError(f"--max-drop must be like 0.01, 2% or nDCG@10=0.01, not {given!r}.")
        return cls(float(found[1]) / 100, True) if found[2] else cls(float(found[1]), False)

    def __str__(self) -> str:
        return f"{self.amount * 100:g}%" if self.is_share else f"{self.amount:g}"


def with_verdicts(table: pd.DataFrame, allowance: Allowance | None, lower_is_better: bool) -> pd.DataFrame:
    """One measure's comparisons with the columns of a gate. Without an allowance, none is a regression."""
    allowed = np.full(len(table), np.nan if allowance is None else allowance.amount)
    if allowance is not None and allowance.is_share:
        allowed *= table["baseline_mean"].abs().to_numpy()
    drop = table["delta"] if lower_is_better else -table["delta"]
    return table.drop(columns="detectable").assign(
        allowed_drop=allowed, detectable=table["detectable"], regressed=drop > allowed + ROUNDING
    )
