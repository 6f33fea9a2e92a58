"""The options that the basic commands take."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from rankeval.options.declaration import COUNT, Option, number
from rankeval.options.output import OutputOptions
from rankeval.options.running import BatchOptions, ListenerOption, RunningOptions
from rankeval.options.scoring import QueryInfoOption, QueryOptions, RankingOptions, ScoringOptions, SelectingOptions
from rankeval.options.types import IdsLike, PathLike

FRACTION = number("from 0 to 1", lambda value: 0 <= value <= 1)

_output = partial(Option, "Output")
_validating = partial(Option, "Limits")
_explaining = partial(Option, "Queries to explain")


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


class ValidateOptions(ScoringOptions, BatchOptions, OutputOptions, total=False):
    topics: Annotated[
        IdsLike | None, _validating("The queries that each run must have. It needs no qrels", metavar="FILE")
    ]
    max_depth: Annotated[int | None, _validating("The most documents that a query may have", rule=COUNT)]
    min_judged: Annotated[float, _validating("Warn if less of the top 10 is judged", 0.5, FRACTION)]


class ExplainOptions(ScoringOptions, QueryInfoOption, ListenerOption, OutputOptions, total=False):
    query: Annotated[
        str | int | Sequence[str | int], _explaining("The query to explain", (), metavar="ID", repeatable=True)
    ]
    worst: Annotated[
        int | None, _explaining("Explain the N lowest queries; with two runs, the N largest falls", rule=COUNT)
    ]
    top: Annotated[int, _output("Rows to show for a query on the terminal", 20, COUNT)]


class VerifyOptions(ScoringOptions, ListenerOption, total=False):
    pass
