"""The choice of test, and how it is put into words."""

import math
import re
from dataclasses import dataclass

from rankeval.errors import UsageError

TEST_NAMES = {
    "t": "paired t-test",
    "permutation": "paired permutation test",
    "bootstrap": "paired studentised bootstrap test",
    "wilcoxon": "Wilcoxon signed-rank test",
    "tukey": "paired randomised Tukey HSD test",
}
CORRECTION_NAMES = {"holm": "Holm", "bonferroni": "Bonferroni", "bh": "Benjamini-Hochberg"}


@dataclass(frozen=True)
class Method:
    """The options of `MethodOptions`."""

    test: str
    correction: str
    confidence: float
    alpha: float
    resamples: int
    seed: int
    max_drop: str | float | None

    def __post_init__(self) -> None:
        self.allowed_drop()

    def allowed_drop(self) -> tuple[float, bool] | None:
        """The gate's limit, and whether it is a share of the baseline."""
        if self.max_drop is None:
            return None
        found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?) *(%?)", str(self.max_drop).strip())
        if not found or not math.isfinite(float(found[1])):
            raise UsageError(f"max_drop must be like 0.01 or 2%, not {self.max_drop!r}.")
        return (float(found[1]) / 100, True) if found[2] else (float(found[1]), False)

    def in_words(self, comparisons: int, queries: tuple[int, int]) -> str:
        span = f"{queries[0]:,}" + ("" if queries[0] == queries[1] else f" to {queries[1]:,}")
        text = f"Two-sided {TEST_NAMES[self.test]} on {span} {'query' if queries[1] == 1 else 'queries'}"
        if self.test in ("permutation", "bootstrap", "tukey"):
            text += f" ({self.resamples:,} resamples, seed {self.seed})"
        family = f"{comparisons:,} comparison{'s' * (comparisons != 1)} within each measure"
        if self.test == "tukey":
            return f"{text}, which allows for all pairs of runs within each measure."
        if self.correction == "none":
            return f"{text}, not corrected for the {family}."
        return f"{text}, with the {CORRECTION_NAMES[self.correction]} correction over the {family}."

    def interval_in_words(self) -> str:
        kind = "bootstrap percentile" if self.test == "bootstrap" else "Student's t"
        return f"Intervals are {self.confidence * 100:g}% ({kind}), and not corrected."
