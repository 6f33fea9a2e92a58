"""Significance tests and the gate."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal, Protocol, TypedDict

from rankeval.options.commands import ScoreManyOptions
from rankeval.options.declaration import SHARE, Option, whole_number
from rankeval.options.types import RunLike

RESAMPLES = whole_number(1, 100_000_000)

type AllowanceLike = str | float | Mapping[Any, str | float]

_testing = partial(Option, "Significance")
_gating = partial(Option, "The gate", metavar="AMOUNT", repeatable=True)


class HasScores(Protocol):
    """A `Result`."""

    runs: Any


class SignificanceOptions(TypedDict, total=False):
    test: Annotated[
        Literal["t", "permutation", "bootstrap", "wilcoxon", "tukey"],
        _testing("The paired, two-sided test", "t", metavar="NAME"),
    ]
    correction: Annotated[
        Literal["holm", "bonferroni", "bh", "none"],
        _testing("For many comparisons within a measure", "holm", metavar="NAME"),
    ]
    alpha: Annotated[float, _testing("The level at which a difference is marked", 0.05, SHARE)]
    confidence: Annotated[float, _testing("The level of the intervals", 0.95, SHARE)]
    resamples: Annotated[
        int | None,
        _testing("For the random tests. By default 10,000, or more if the correction needs it", None, RESAMPLES),
    ]
    seed: Annotated[int, _testing("For the random tests", 0, whole_number(0))]


class MethodOptions(SignificanceOptions, total=False):
    max_drop: Annotated[
        AllowanceLike | Sequence[AllowanceLike] | None,
        _gating("Fail if a mean falls further than this: 0.01 or 2% for all measures, nDCG@10=0.01 for one"),
    ]


class CompareOptions(ScoreManyOptions, MethodOptions, total=False):
    baseline: Annotated[
        RunLike | HasScores | None,
        _testing("Compare each run with this one, and not all pairs", metavar="NAME", repeatable=True),
    ]
