"""The job for one run: from its source to a value for each query and measure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask, remembered
from rankeval.errors import NOT_A_RUN, InputError, MeasureError, Problem
from rankeval.evaluation.queries import QuerySet
from rankeval.io.sources import Source
from rankeval.measures.column import Column
from rankeval.options.scoring import ScoringOptions
from rankeval.parallel.threads import Threads
from rankeval.ranking.hits import Shares, totals
from rankeval.ranking.join import JoinedBlock, RankedRun, empty_ranking, rank_run
from rankeval.ranking.judged import JudgedRanking, Order
from rankeval.ranking.judgments import Judgments
from rankeval.ranking.shallow import depth_needed
from rankeval.ranking.steps import Step
from rankeval.readers.reading import Mode, Reading


class Collector[Part, Collected]:
    """Takes more from a run than its scores, in the same reading. `orders` are those that it needs ranked.

    It is sent to other processes and called on any thread, so it keeps nothing of a run itself.
    """

    orders: Collection[Order] = ()
    reads_hits = True  # Whether `from_run` may look at the hits of the rankings.

    def from_block(self, joined: JoinedBlock, reading: Reading) -> Part | None:
        """What to keep of a block, if anything. It may be pickled."""
        return None

    def from_run(self, job: Job, run: RankedRun, parts: list[Part], reading: Reading) -> Collected:
        """The outcome, which `ScoredRun.collected` finds by its type."""
        raise NotImplementedError


@dataclass(frozen=True)
class ScoredRun:
    """`values` has a row for each column, over all queries. Only the `listed` ones are reported.

    `returned` counts the documents for each query that is set aside. `fields` are those that were read for each
    role, where that was inferred.
    """

    name: str
    file: str
    digest: str
    problems: list[Problem]
    values: Floats
    listed: Mask
    missing: Mask
    returned: Ints
    outcomes: tuple[object, ...] = ()
    is_reused: bool = False
    fields: Mapping[str, str] | None = None

    def has(self, kind: type) -> bool:
        return any(isinstance(outcome, kind) for outcome in self.outcomes)

    def collected[Collected](self, kind: type[Collected]) -> Collected:
        return next(outcome for outcome in self.outcomes if isinstance(outcome, kind))


@dataclass(frozen=True)
class UnscoredRun:
    """A run with an error, or a file that was skipped."""

    problems: list[Problem]


Outcome = ScoredRun | UnscoredRun


@dataclass(frozen=True)
class Job:
    """Everything that scoring a run needs. It can be sent to another process."""

    judgments: Judgments
    queries: QuerySet
    columns: list[Column]
    options: ScoringOptions
    steps: Sequence[Step]
    collectors: tuple[Collector[Any, Any], ...] = ()
    mode: Mode = "strict"

    def __call__(self, source: Source, threads: Threads) -> Outcome:
        """A fault in the run is an outcome, so that it costs the other runs nothing."""
        reading = Reading(source, "run", self.options, self.mode)
        try:
            return self._scored(*self.rank(reading, threads, self._shallow_depth()), reading)
        except InputError as error:
            problem = error.problem
        except MemoryError:
            problem = reading.problem("error", "memory", "there is not enough memory. Try fewer workers, with -j.")
        if problem.code == NOT_A_RUN and source.discovered:
            return UnscoredRun([reading.problem("note", NOT_A_RUN, problem.message)])
        earlier = [each for each in reading.problems() if each != problem] if self.mode == "thorough" else []
        return UnscoredRun([*earlier, problem])

    @remembered
    def _shallow_depth(self) -> int | None:
        """A user's measure may ask other things of a run than it asks of an empty one, so it gets every hit."""
        are_ours = all(column.measure.is_built_in for column in self.columns)
        if not are_ours or any(collector.reads_hits for collector in self.collectors):
            return None
        nothing = empty_ranking(self.judgments)
        return depth_needed(nothing, lambda ranking: [self.column_values(column, ranking) for column in self.columns])

    def rank(
        self, reading: Reading, threads: Threads, shallow: int | None = None
    ) -> tuple[RankedRun, tuple[object, ...]]:
        """The run, cut at the depth, and each collector's outcome."""

        def collect(joined: JoinedBlock) -> list[Any]:
            return [collector.from_block(joined, reading) for collector in self.collectors]

        orders = {column.order for column in self.columns}.union(*(each.orders for each in self.collectors))
        run, blocks = rank_run(reading, self.steps, self.judgments, orders, threads, collect, shallow)
        run = run.cut(self.options["depth"])
        outcomes = tuple(
            collector.from_run(self, run, [parts[place] for parts in blocks if parts[place] is not None], reading)
            for place, collector in enumerate(self.collectors)
        )
        return run, tuple(outcome for outcome in outcomes if outcome is not None)

    def values(self, run: RankedRun, columns: Sequence[Column]) -> Floats:
        """A row for each column, over all judged queries."""
        values = np.empty((len(columns), len(self.queries)))
        for row, column in zip(values, columns):
            row[:] = self.column_values(column, run.rankings[column.order])
            if column.zero_if_missing:
                row[(run.length == 0) & ~np.isnan(row)] = 0
        return values

    def column_values(self, column: Column, ranking: JudgedRanking) -> Floats:
        result = column.compute(ranking)
        values = totals(result)
        if values.shape != (len(self.queries),):
            raise MeasureError(f"{column.label} must give one value for each query, not shape {values.shape}.")
        if self.options["no_relevant"] == "skip" and isinstance(result, Shares):
            return np.where(self.queries.set_aside & (result.over == 0), np.nan, values)
        if self.options["no_relevant"] == "one":
            return np.where(column.is_unanswerable(result, ranking), 1, values)
        return values

    def listed(self, run: RankedRun) -> Mask:
        return (run.length > 0) | self.queries.set_aside | (self.options["missing"] != "skip")

    def _scored(self, run: RankedRun, outcomes: tuple[object, ...], reading: Reading) -> ScoredRun:
        return ScoredRun(
            reading.source.name,
            reading.source.label,
            reading.digest,
            reading.problems(),
            self.values(run, self.columns),
            self.listed(run),
            run.length == 0,
            next(iter(run.rankings.values())).length[self.queries.set_aside],
            outcomes,
            fields=reading.column_names if reading.is_inferred else None,
        )
