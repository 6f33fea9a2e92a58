"""The options of a suite of collections, and of scores that come without their runs."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Annotated, Any, Literal

from rankeval.options.comparing import MarginOption, SignificanceOptions
from rankeval.options.declaration import TEXT, Option, declared
from rankeval.options.output import OutputOptions
from rankeval.options.reading import ReadingOptions
from rankeval.options.running import ListenerOption, RunningOptions
from rankeval.options.scoring import QueryInfoOption, QueryOptions, ScoringOptions
from rankeval.options.types import IdsLike, PathLike

_suite = partial(Option, "The suite")


class CollectionOptions(ScoringOptions, QueryInfoOption, total=False):
    """What each collection can have its own of."""

    weights: Annotated[str | None, declared(QueryOptions)["weights"]]


class SuiteTestOptions(SignificanceOptions, MarginOption, total=False):
    fixed_seeds: Annotated[
        bool, Option("Significance", "Test just these checkpoints, without the variance between seeds", False)
    ]


class SuiteOptions(CollectionOptions, RunningOptions, OutputOptions, SuiteTestOptions, total=False):
    settings: Annotated[
        PathLike | Mapping[str, Any] | None,
        _suite("A TOML file with labels, groups, and each collection's options", metavar="FILE", is_common=True),
    ]
    baseline: Annotated[
        str | Sequence[str],
        Option(
            "Significance", "Test each run against this one", (), TEXT, metavar="NAME", repeatable=True, is_common=True
        ),
    ]
    per_query: Annotated[bool, Option("Output", "Write a row for each run, collection and query", False, short="-q")]
    update: Annotated[PathLike | None, _suite("Reuse unchanged runs from this per-query report", has_flag=False)]


class ReadScoresOptions(QueryOptions, ListenerOption, total=False):
    missing: Annotated[
        Literal["error", "zero", "skip"],
        Option("What counts", "Queries that only some of the runs have", "error", metavar="NAME"),
    ]
    queries: Annotated[IdsLike | None, declared(ScoringOptions)["queries"]]
    encoding: Annotated[str | None, declared(ReadingOptions)["encoding"]]
    subset: Annotated[str | None, declared(ReadingOptions)["subset"]]
    list_separator: Annotated[str | None, declared(ReadingOptions)["list_separator"]]
