"""The checks that only `validate` and `report` make of a run."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankeval.arrays.ids import IdSet, take, with_values
from rankeval.arrays.segments import Ints, changes, ratio
from rankeval.errors import Problem, Severity, counted, quoted, some
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.ranking.blocks import Block
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.ordering import by_score
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Reading

COVERAGE_DEPTH = 10
SEVERITIES = ("error", "warning", "note")


@dataclass(frozen=True)
class Content:
    """Equal for two runs with the same documents and scores, in any order."""

    fingerprint: int


@dataclass(frozen=True)
class Topics(Collector[Ints, None]):
    """Holds a run's queries against those that it should have, judged or not."""

    ids: IdSet
    if_missing: Severity
    if_unknown: Severity

    def from_block(self, joined: JoinedBlock, reading: Reading) -> Ints:
        block = joined.block
        topic = self.ids.find(block.query_ids)
        unknown = block.rows.starts()[(topic < 0) & (block.rows.count() > 0)]
        _report(block, unknown, self.if_unknown, "unknown-topic", "is not a topic.", reading)
        return topic[topic >= 0]

    def from_run(self, job: Job, run: RankedRun, parts: list[Ints], reading: Reading) -> None:
        missing = take(self.ids.array, np.setdiff1d(np.arange(len(self.ids)), np.concatenate([[-1], *parts])))
        if len(missing):
            message = f"{counted(len(missing), 'topic')} missing: {some(missing)}."
            reading.report(self.if_missing, "missing-topics", message, query_id=missing[0].as_py(), count=len(missing))


@dataclass(frozen=True)
class Inspector(Collector[int, Content]):
    cutoffs: list[int]
    max_depth: int | None
    min_judged: float

    @classmethod
    def of(cls, job: Job, max_depth: int | None, min_judged: float) -> Inspector:
        """The job's measures give the cutoffs that ties and short lists are held against."""
        cutoffs = {job.options["depth"], *(column.parameters.get("cutoff") for column in job.columns)}
        return cls(sorted(filter(None, cutoffs)), max_depth, min_judged)

    def from_block(self, joined: JoinedBlock, reading: Reading) -> int:
        """Reports what is wrong with a block, and returns a fingerprint of its rows in any order."""
        block = joined.block
        if len(block.score):
            rows, starts = by_score(block, False)
            _contradicting_ranks(block, rows, starts.nonzero()[0], reading)
            self._ties_across_cutoffs(block, rows, starts, reading)
            merged = rows[starts & ~by_score(block, True)[1]]
            message = "has scores that differ only beyond float32, so trec_eval 9 and ir-measures take them for ties."
            _report(block, merged, "warning", "float32-ties", message, reading)
        if self.max_depth is not None:
            too_long = (block.rows.count() > self.max_depth).nonzero()[0]
            message = f"has more than the {self.max_depth:,} documents of --max-depth."
            _report(block, block.rows.starts()[too_long] + self.max_depth, "error", "too-deep", message, reading)
        return int(with_values(block.keys(), block.score).sum())

    def _ties_across_cutoffs(self, block: Block, rows: Ints, starts: Any, reading: Reading) -> None:
        for cutoff in self.cutoffs:
            after = block.rows.starts()[block.rows.count() > cutoff] + cutoff
            message = f"has equal scores on both sides of rank {cutoff}, so ids decide what counts. See --ties."
            _report(block, rows[after[~starts[after]]], "warning", "tie-at-cutoff", message, reading)

    def from_run(self, job: Job, run: RankedRun, parts: list[int], reading: Reading) -> Content:
        ranking, answered = next(iter(run.rankings.values())), run.length > 0
        judged = ratio(ranking.top(COVERAGE_DEPTH).count(), ranking.length_within(COVERAGE_DEPTH))[answered]
        shows_coverage = len(ranking.hits) > 0 and not job.judgments.lists_only_relevant
        if len(judged) and shows_coverage and judged.mean() < self.min_judged:
            message = f"only {judged.mean():.0%} of the top {COVERAGE_DEPTH} is judged, so scores may be too low."
            reading.report("warning", "low-coverage", message)
        self._short_lists(job, run, reading)
        return Content(sum(parts) % 2**64)

    def _short_lists(self, job: Job, run: RankedRun, reading: Reading) -> None:
        """A warning if a list ends above a cutoff that the run's other lists reach."""
        usual = min(run.length.max(), self.max_depth or run.length.max())
        short = ((run.length > 0) & (run.length < usual)).nonzero()[0]
        if len(short):
            shortest = short[run.length[short].argmin()]
            query_id = job.queries.ids[shortest].as_py()
            message = (
                f"fewer than the {usual:,} documents of the longest list for {counted(len(short), 'query')}; "
                f"query {quoted(query_id)} has {run.length[shortest]:,}."
            )
            matters = any(run.length[shortest] < cutoff <= usual for cutoff in self.cutoffs)
            reading.report(
                "warning" if matters else "note", "short-lists", message, query_id=query_id, count=len(short)
            )


def _contradicting_ranks(block: Block, rows: Ints, starts: Ints, reading: Reading) -> None:
    if block.stated_rank is None or reading.options["order"] == "rank":
        return
    rank = numbers_or_nan(block.stated_rank)[rows]
    lowest, highest = (
        (rank, rank) if len(starts) == len(rank) else (each.reduceat(rank, starts) for each in (np.fmin, np.fmax))
    )
    contradicts = (lowest[1:] < highest[:-1]) & ~changes(block.rows.owner[starts])[1:]
    message = "has ranks that contradict its scores. Only the scores count."
    _report(block, rows[starts[1:][contradicts]], "warning", "rank-order", message, reading)


def _report(block: Block, rows: Ints, severity: Severity, code: str, message: str, reading: Reading) -> None:
    """The first of these rows, with the number of their queries."""
    if len(rows):
        row = block.first_in_file(rows)
        query_id, count = block.query_of(row), np.count_nonzero(changes(block.rows.owner[rows]))
        reading.report(
            severity, code, f"query {quoted(query_id)} {message}", block.line[row], query_id=query_id, count=count
        )


def _identical(runs: list[ScoredRun]) -> list[Problem]:
    first: dict[Any, ScoredRun] = {}
    return [
        Problem("warning", "identical", f"the same documents and scores as {quoted(twin.name)}.", run.name, run.file)
        for run in runs
        if (twin := first.setdefault(run.collected(Content), run)) is not run
    ]


def all_problems(reported: list[Problem], runs: list[ScoredRun]) -> list[Problem]:
    """Those of inspected runs, by run and then by severity."""
    # Where eval notes stale ranks from a sample, every row has been looked at.
    reported = [each for each in reported if each.code != "stale-ranks"]
    problems = [replace(each, severity="warning") if each.code == "unjudged-queries" else each for each in reported]
    problems += _identical(runs)
    place = {run: number for number, run in enumerate(dict.fromkeys(problem.run for problem in problems))}
    return sorted(problems, key=lambda problem: (place[problem.run], SEVERITIES.index(problem.severity)))
