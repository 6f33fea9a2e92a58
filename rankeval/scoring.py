"""The job for one run: from its source to a value for each query and measure."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rankeval.engine.judgments import Judgments
from rankeval.engine.runs import Inspect, RankedRun, rank_run
from rankeval.errors import SOMETHING_ELSE, InputError, MeasureError, Problem
from rankeval.ids import IdSet
from rankeval.measures.columns import Column
from rankeval.options import Options
from rankeval.ranking.hits import Shares, totals
from rankeval.ranking.judged import JudgedRanking
from rankeval.readers.reading import Reading
from rankeval.readers.sources import Source
from rankeval.segments import Floats, Ints, Mask
from rankeval.threads import Threads


@dataclass(frozen=True)
class RunScores:
    """`values` has a row for each column, over the queries that `listed` numbers.

    A run that could not be scored has no values, and `problems` says why.
    """

    name: str
    file: str
    problems: list[Problem]
    digest: str = ""
    listed: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    values: Floats | None = None
    counts: dict[str, int] = field(default_factory=dict)
    extras: dict[str, Any] = field(default_factory=dict)

    @property
    def was_skipped(self) -> bool:
        return self.values is None and not any(problem.severity == "error" for problem in self.problems)


Work = Callable[[Source, Threads], RunScores]

# More work on a run while its ranking and values are at hand. What it returns is kept in `extras`.
Extra = Callable[[RankedRun, Reading, Floats], Any]


@dataclass(frozen=True)
class Job:
    """Everything that scoring a run needs. It can be sent to another process.

    `also` holds columns that are not reported, but whose orders the `extras` need.
    """

    judgments: Judgments
    columns: list[Column]
    options: Options
    collection: IdSet | None = None
    thorough: bool = False
    inspect: Inspect | None = None
    also: list[Column] = field(default_factory=list)
    extras: dict[str, Extra] = field(default_factory=dict)

    def __call__(self, source: Source, threads: Threads) -> RunScores:
        """A fault in the run is a result, so that it costs the other runs nothing."""
        reading = Reading(source, "run", self.options, thorough=self.thorough)
        try:
            return self._scores(self.rank(reading, threads), reading)
        except InputError as error:
            problem = error.problem
        except MemoryError:
            problem = reading.problem("error", "memory", "there is not enough memory. Try fewer workers, with -j.")
        if problem.code == SOMETHING_ELSE and source.found:
            return RunScores(source.name, source.label, [reading.problem("note", SOMETHING_ELSE, problem.message)])
        earlier = [found for found in reading.problems() if found != problem] if self.thorough else []
        return RunScores(source.name, source.label, [*earlier, problem])

    def rank(self, reading: Reading, threads: Threads) -> RankedRun:
        orders = {column.order for column in (*self.columns, *self.also)}
        return rank_run(reading, self.judgments, orders, threads, self.collection, self.inspect)

    def set_aside(self) -> Mask:
        """The queries that are listed, but stay out of every mean."""
        return (self.judgments.num_relevant(self.options.rel) == 0) & (self.options.no_relevant == "skip")

    def values(self, run: RankedRun, columns: list[Column]) -> Floats:
        """A row for each column, over all judged queries."""
        rankings = {order: ranking.cut(self.options.depth) for order, ranking in run.rankings.items()}
        values = np.empty((len(columns), self.judgments.size))
        for row, column in zip(values, columns):
            row[:] = self.column_values(column, rankings[column.order])
            if column.zero_if_missing:
                row[(run.length == 0) & ~np.isnan(row)] = 0
        return values

    def column_values(self, column: Column, ranking: JudgedRanking) -> Floats:
        result = column.compute(ranking)
        values = totals(result)
        if values.shape != (self.judgments.size,):
            raise MeasureError(f"{column.label} must give one value for each query, not shape {values.shape}.")
        if self.options.no_relevant == "skip" and isinstance(result, Shares):
            return np.where(self.set_aside() & (result.over == 0), np.nan, values)
        return values

    def listed(self, run: RankedRun) -> Ints:
        return ((run.length > 0) | self.set_aside() | (self.options.missing != "skip")).nonzero()[0]

    def _scores(self, run: RankedRun, reading: Reading) -> RunScores:
        listed, aside = self.listed(run), self.set_aside()
        counts = {
            "queries": len(listed) - np.count_nonzero(aside),
            "missing": np.count_nonzero((run.length == 0) & ~aside),
        }
        if self.options.no_relevant == "skip":
            returned = np.minimum(run.length[aside], self.options.depth or run.length.max()).sum()
            counts |= {"no_relevant": np.count_nonzero(aside), "no_relevant_returned": returned}
        values = self.values(run, self.columns)
        extras = {name: extra(run, reading, values) for name, extra in self.extras.items()}
        return RunScores(
            reading.source.name,
            reading.source.label,
            reading.problems(),
            reading.digest,
            listed,
            values if len(listed) == self.judgments.size else values[:, listed],
            {name: int(count) for name, count in counts.items()},
            extras,
        )
