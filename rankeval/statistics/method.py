"""The choice of test, and how it is put into words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from rankeval.errors import UsageError, counted
from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import among, with_defaults

TEST_NAMES = {
    "t": "paired t-test",
    "permutation": "paired permutation test",
    "bootstrap": "paired studentised bootstrap test",
    "wilcoxon": "Wilcoxon signed-rank test",
    "tukey": "paired randomised Tukey HSD test",
}
CORRECTION_NAMES = {"holm": "Holm", "bonferroni": "Bonferroni", "bh": "Benjamini-Hochberg"}
SEEDS_IN_WORDS = "The variance between seeds is added to that between queries."
USUAL_RESAMPLES = 10_000
AMPLE_RESAMPLES = 200_000
MOST_CHOSEN_RESAMPLES = 2_000_000


@dataclass(frozen=True)
class Method:
    """The options of `SignificanceOptions`, and the size of the family that is corrected for.

    The family's `comparisons` are made on `parts` sets of queries, such as groups or collections.
    """

    test: str
    correction: str
    confidence: float
    alpha: float
    resamples: int | None
    seed: int
    comparisons: int = 1
    parts: int = 1

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Method:
        """From any call's options."""
        given: dict[str, Any] = dict(with_defaults(SignificanceOptions, options))
        method = replace(cls(**given), seed=given["seed"] or 0)
        for name in () if method.is_random else ("seed", "resamples"):
            if given[name] is not None:
                raise UsageError(
                    f"The {TEST_NAMES[method.test]} draws nothing at random, so it has no use for --{name}. "
                    "Leave that out, or choose --test permutation, bootstrap or tukey."
                )
        return method

    def for_family(self, comparisons: int, parts: int = 1) -> Method:
        """With enough resamples for so many comparisons. A stated number that could find nothing is refused."""
        method = replace(self, comparisons=comparisons, parts=parts)
        if not self.is_random:
            return method
        family = counted(comparisons, "comparison")
        if self.resamples is None and method.most_resamples > MOST_CHOSEN_RESAMPLES:
            raise UsageError(
                f"A random test of {family} needs {method.most_resamples:,} resamples, which would take very long. "
                "Compare with one --baseline, use --test t or --test tukey, or ask for that many with --resamples."
            )
        # Benjamini-Hochberg leaves the smallest p as it is, if all comparisons have it.
        factor = 1 if self.correction == "bh" and self.test != "tukey" else method.largest_factor
        if factor / (method.most_resamples + 1) >= self.alpha:
            raise UsageError(
                f"With {counted(method.most_resamples, 'resample')} and {family}, no adjusted p can be below "
                f"{self.alpha:g}. Leave out --resamples, or give {math.ceil(factor / self.alpha):,} or more."
            )
        return method

    def require_weighted_form(self) -> None:
        """For weights that differ from query to query."""
        reasons = {
            "wilcoxon": "it ranks the differences, and tests no mean",
            "bootstrap": "it finds too many differences when a few queries have much of the weight",
        }
        if self.test in reasons:
            raise UsageError(
                f"The {TEST_NAMES[self.test]} has no sound weighted form: {reasons[self.test]}. "
                "Use --test t, permutation or tukey."
            )

    @property
    def is_random(self) -> bool:
        return self.test in ("permutation", "bootstrap", "tukey")

    @property
    def largest_factor(self) -> int:
        """The most that the correction multiplies a p by. Tukey's test itself allows for the pairs within a part."""
        if self.correction == "none":
            return 1
        return max(1, self.parts if self.test == "tukey" else self.comparisons)

    @property
    def most_resamples(self) -> int:
        """By default ten times what a significant result needs, or twice where ten times would be slow."""
        if self.resamples is not None:
            return self.resamples
        needed = self.largest_factor / self.alpha
        wanted = max(min(10 * needed, AMPLE_RESAMPLES), 2 * needed)
        return math.ceil(wanted / USUAL_RESAMPLES) * USUAL_RESAMPLES

    @property
    def first_resamples(self) -> int:
        """How many every comparison gets."""
        return USUAL_RESAMPLES if self.resamples is None and self.test != "tukey" else self.most_resamples

    def facts(self) -> dict[str, Any]:
        """For provenance."""
        return {**among(SignificanceOptions, vars(self)), "resamples": self.most_resamples}

    def in_words(
        self,
        comparisons: int,
        queries: tuple[int, int],
        within: str = "within each measure",
        weights: str | None = None,
    ) -> str:
        """`queries` are the fewest and the most in a comparison, and `weights` is the name of their column."""
        span = counted(queries[1], "query")
        if queries[0] != queries[1]:
            span = f"{queries[0]:,} to {span}"
        text = f"Two-sided {TEST_NAMES[self.test]} on {span}"
        if weights is not None:
            text += f" weighted by {weights}"
        if self.is_random:
            more = f", or up to {self.most_resamples:,} for a small p" * (self.most_resamples > self.first_resamples)
            text += f" ({self.first_resamples:,} resamples{more}, seed {self.seed})"
        if self.test == "tukey":
            text += f", which allows for all pairs of runs {within}"
            if self.parts == 1:
                return f"{text}."
            correction = "not corrected for" if self.correction == "none" else "with the Bonferroni correction over"
            return f"{text}, {correction} the {self.parts:,} sets of queries."
        if comparisons <= 1:
            return f"{text}."
        family = f"{counted(comparisons, 'comparison')} {within}"
        if self.correction == "none":
            return f"{text}, not corrected for the {family}."
        return f"{text}, with the {CORRECTION_NAMES[self.correction]} correction over the {family}."

    def margin_in_words(self) -> str:
        tests = "two one-sided paired t-tests, with a larger error if few queries differ"
        return f"The margin is tested by {tests}, and corrected in the same way."

    def interval_in_words(self) -> str:
        kind = "studentised bootstrap" if self.test == "bootstrap" else "Student's t"
        return f"Intervals are {self.confidence * 100:g}% ({kind}, widened if few queries differ), and not corrected."
