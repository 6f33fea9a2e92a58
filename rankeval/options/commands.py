"""The options that the basic commands take."""

from functools import partial
from typing import Annotated

from rankeval.options.declaration import COUNT, Option, number, without
from rankeval.options.output import OutputOptions
from rankeval.options.running import BatchOptions, ListenerOption, RunningOptions
from rankeval.options.scoring import QueryOptions, RankingOptions, ScoringOptions, SelectingOptions
from rankeval.options.types import IdsLike, PathLike

FRACTION = number("from 0 to 1", lambda value: 0 <= value <= 1)

_output = partial(Option, "Output")
_validating = partial(Option, "Limits")


class ReadQrelsOptions(SelectingOptions, ListenerOption, total=False):
    pass


class ReadRunOptions(RankingOptions, ListenerOption, total=False):
    pass


class EvaluatorOptions(ScoringOptions, QueryOptions, RunningOptions, total=False):
    pass


class ScoreManyOptions(EvaluatorOptions, OutputOptions, total=False):
    """What every command takes that scores a batch and writes tables."""


class EvaluateRunsOptions(RunningOptions, OutputOptions, total=False):
    per_query: Annotated[bool, _output("Write a row for each run and query", False, short="-q")]
    long: Annotated[bool, _output("Write the columns run, query_id, measure and value", False)]
    update: Annotated[PathLike | None, _output("Reuse unchanged runs from this per-query report", has_flag=False)]


class EvaluateOptions(EvaluatorOptions, EvaluateRunsOptions, total=False):
    pass


@without("sort", "percent", "digits", "judged_only", "no_relevant")
class ValidateOptions(ScoringOptions, BatchOptions, OutputOptions, total=False):
    topics: Annotated[
        IdsLike | None,
        _validating("The queries that each run must have. It needs no qrels", metavar="FILE", is_common=True),
    ]
    max_depth: Annotated[
        int | None, _validating("The most documents that a query may have", rule=COUNT, is_common=True)
    ]
    min_judged: Annotated[float, _validating("Warn if less of the top 10 is judged", 0.5, FRACTION)]


class VerifyOptions(ScoringOptions, ListenerOption, total=False):
    pass
