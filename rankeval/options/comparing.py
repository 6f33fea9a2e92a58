"""Significance tests and the gate."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, TypedDict

from rankeval.options.commands import ScoreManyOptions
from rankeval.options.declaration import SHARE, Option, whole_number
from rankeval.options.types import PathLike

RESAMPLES = whole_number(1, 100_000_000)

_testing = partial(Option, "Significance")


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
        str | float | None,
        _testing("Fail if a measure falls further than this, such as 0.01 or 2%", metavar="AMOUNT"),
    ]


class CompareOptions(ScoreManyOptions, MethodOptions, total=False):
    baseline: Annotated[
        PathLike | Sequence[PathLike] | None,
        _testing("Compare each run with this one, and not all pairs", metavar="NAME", repeatable=True),
    ]
