"""How far two orders of the same runs agree. Each order is given as ranks, in which ties are equal."""

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Mask
from rankeval.evaluation.reusability import PLACES


def ranks_of(means: Floats, lower_is_better: bool) -> Floats:
    """From 1 for the best. Tied runs share the best of their ranks, and a run without a mean has none."""
    return pd.Series(means.round(PLACES)).rank(method="min", ascending=lower_is_better).to_numpy()


def correlations(one: Floats, other: Floats) -> dict[str, float]:
    """All three are undefined unless each order tells some runs apart."""
    above_in_one = one < one[:, None]
    above_in_other = other < other[:, None]
    if not (above_in_one.any() and above_in_other.any()):
        return dict.fromkeys(("tau", "tau_ap", "spearman"), np.nan)
    above_in_both = above_in_one & above_in_other
    discordant = (above_in_one & above_in_other.T).sum()
    return {
        "tau": (above_in_both.sum() - discordant) / np.sqrt(above_in_one.sum() * above_in_other.sum()),
        "tau_ap": (_walk(above_in_one, above_in_both) + _walk(above_in_other, above_in_both)) / 2,
        "spearman": np.corrcoef(pd.Series(one).rank(), pd.Series(other).rank())[0, 1],
    }


def _walk(above: Mask, above_in_both: Mask) -> float:
    """One direction of tau_AP-b: of the runs above each run, the share that the other order has above it too."""
    has_above = above.any(axis=1)
    return 2 * (above_in_both.sum(axis=1)[has_above] / above.sum(axis=1)[has_above]).mean() - 1
