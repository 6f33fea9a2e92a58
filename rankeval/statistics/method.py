"""The choice of test, and how it is put into words."""

import math
import re
from dataclasses import dataclass
from numbers import Integral, Real

from rankeval.errors import UsageError
from rankeval.options import require_choice, require_count

MOST_RESAMPLES = 10_000_000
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
    test: str = "t"
    correction: str = "holm"
    confidence: float = 0.95
    alpha: float = 0.05
    resamples: int = 10_000
    seed: int = 0
    max_drop: str | float | None = None

    def __post_init__(self) -> None:
        require_choice("test", self.test)
        require_choice("correction", self.correction)
        require_count("resamples", self.resamples)
        if self.resamples > MOST_RESAMPLES:
            raise UsageError(f"resamples can be at most {MOST_RESAMPLES:,}.")
        for name in ("confidence", "alpha"):
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < 1):
                raise UsageError(f"{name} must be between 0 and 1, not {value!r}.")
        if not isinstance(self.seed, Integral) or self.seed < 0:
            raise UsageError(f"seed must be a whole number, 0 or more, not {self.seed!r}.")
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
