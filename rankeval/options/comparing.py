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
_AMOUNTS: dict[str, Any] = {"metavar": "AMOUNT", "repeatable": True, "is_common": True}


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
    seed: Annotated[int | None, _testing("For the random tests. By default 0", None, whole_number(0))]


class MarginOption(TypedDict, total=False):
    margin: Annotated[
        AllowanceLike | Sequence[AllowanceLike] | None,
        _testing("Test whether a run is as good, to within 0.01, 2% or nDCG@10=0.01", **_AMOUNTS),
    ]


class MethodOptions(SignificanceOptions, MarginOption, total=False):
    max_drop: Annotated[
        AllowanceLike | Sequence[AllowanceLike] | None,
        Option("The gate", "Fail if a mean falls by more than 0.01, 2% or nDCG@10=0.01", **_AMOUNTS),
    ]
    fail_on: Annotated[
        Literal["drop", "significant", "unproven"] | None,
        Option("The gate", "What fails, if not the mean's drop itself", metavar="RULE"),
    ]


class CompareOptions(ScoreManyOptions, MethodOptions, total=False):
    baseline: Annotated[
        RunLike | HasScores | None,
        _testing("Compare each run with this one, and not all pairs", metavar="NAME", repeatable=True, is_common=True),
    ]
