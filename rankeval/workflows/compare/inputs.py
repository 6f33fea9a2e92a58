"""Gathers what a comparison is given: runs to score, earlier scores, and baselines that are not among the runs."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rankeval.errors import InputError, Problem, UsageError, counted
from rankeval.evaluation.job import Collector, ScoredRun
from rankeval.evaluation.saved import read_if_saved
from rankeval.evaluation.scores import MeasureInfo
from rankeval.io.sources import Source, is_path, source_of
from rankeval.measures.names import parse
from rankeval.readers.discovery.finding import RunList, find_runs, named_apart
from rankeval.saved.scores import StandIn, named_apart_from
from rankeval.workflows.call import Call
from rankeval.workflows.result import Result, result_from
from rankeval.workflows.run_names import ambiguous, as_path, is_unlisted, place_of, places_at, places_named
from rankeval.workflows.scorer import Scorer


@dataclass(frozen=True)
class _Entry:
    """A source, the object that the user `given` for it, and its `earlier` scores if it is no run."""

    source: Source
    given: Any
    earlier: Result | None

    @classmethod
    def of(cls, source: Source, given: Any) -> _Entry:
        if isinstance(source.data, Result):
            return cls(source, given, source.data)
        if source.discovered or (saved := read_if_saved(source)) is None:
            return cls(source, given, None)
        if not saved[1].table.startswith("per_query"):
            message = "this report has no per-query values. Write it with rankeval eval -q."
            raise InputError(Problem("error", "saved-report", message, source.name, source.label))
        return cls(source, given, result_from(*saved, source.paths))


class Lineup:
    """Runs to score, and earlier scores that stand in for theirs. Baselines that are not among them come first."""

    def __init__(self, qrels: Any, runs: Any, call: Call[Any], baselines: Sequence[Any] = ()) -> None:
        self._is_gate = call.stated.get("max_drop") is not None
        find = partial(find_runs, options=call.scoring, qrels=source_of(qrels, "qrels"))
        listed = find(runs)
        self._entries = [_Entry.of(source, source.data) for source in listed.sources]
        self._problems = list(listed.problems)
        for baseline in reversed(baselines):
            if not self._has(baseline):
                self._add(baseline, find(baseline))
        sources = named_apart([entry.source for entry in self._entries])
        self._entries = [replace(entry, source=source) for entry, source in zip(self._entries, sources)]
        self._runs_of: list[list[ScoredRun]] = []

    @property
    def to_score(self) -> RunList:
        return RunList([entry.source for entry in self._entries if entry.earlier is None], self._problems)

    @property
    def stand_ins(self) -> list[StandIn]:
        return [
            StandIn(entry.source.name, entry.source.label, entry.earlier, entry.earlier.facts)
            for entry in self._entries
            if entry.earlier is not None
        ]

    def measures(self, given: Any) -> Any:
        """By default, those of the first earlier scores."""
        if given is not None or not self.stand_ins:
            return given
        # A definition keeps its meaning from release to release, and a name may not.
        return [replace(parse(each.definition)[0], label=each.name) for each in self.stand_ins[0].scores.measures]

    def score(self, scorer: Scorer, call: Call[Any], *collectors: Collector[Any, Any]) -> Result:
        """Earlier scores are checked before any run is read."""
        wanted = list(map(MeasureInfo.of, scorer.job.columns))
        earlier = {each.name: each.runs_for(scorer.job.queries, wanted, scorer.setting) for each in self.stand_ins}
        self._problems += [each for stand_in in self.stand_ins for each in stand_in.unused_columns(scorer.job.queries)]
        result = call.score(scorer.plan(self.to_score, call.running, collectors))
        by_source = {run.name: [run] for run in result.runs}
        taken = set(by_source)
        named = {entry.source.name for entry in self._entries if entry.source.is_named}
        for source, runs in earlier.items():
            if source in named and len(runs) == 1:
                runs = [replace(runs[0], name=source)]
            by_source[source] = named_apart_from(runs, source, taken)
            taken |= {run.name for run in by_source[source]}
        self._runs_of = [by_source.get(entry.source.name, []) for entry in self._entries]
        read = [path for entry in self._entries if entry.earlier is not None for path in entry.earlier.inputs]
        return replace(result, runs=[run for runs in self._runs_of for run in runs], inputs=[*result.inputs, *read])

    def place_of(self, baseline: Any, result: Result) -> int:
        """Among the runs of what `score` returned."""
        runs = [run for entry, its in zip(self._entries, self._runs_of) if entry.given is baseline for run in its]
        if len(runs) == 1:
            return place_of(runs[0].name, result)
        if not is_path(baseline):
            raise UsageError(f"A baseline is one run, and this holds {counted(len(runs), 'run')}.")
        return place_of(baseline, result, self._is_gate)

    def _has(self, baseline: Any) -> bool:
        if not is_path(baseline):
            return any(entry.given is baseline for entry in self._entries)
        names = [entry.source.name for entry in self._entries]
        paths = [entry.source.label for entry in self._entries]
        return not is_unlisted(baseline, names, paths, self._is_gate) or self._has_saved(os.fspath(baseline))

    def _has_saved(self, typed: str) -> bool:
        """A saved run and the file that it was scored from are one thing. Any other file of its name is not."""
        for stand_in in self.stand_ins:
            runs = stand_in.scores.runs
            for place in places_named(typed, [run.name for run in runs]):
                if self._is_gate and os.path.isfile(typed) and not places_at(typed, [runs[place].file]):
                    raise ambiguous(typed, [as_path(typed), f"{stand_in.label}/{typed}"])
                return True
        return False

    def _add(self, baseline: Any, found: RunList) -> None:
        sources = found.sources
        if not is_path(baseline) and len(sources) == 1:
            sources = [replace(sources[0], name="baseline", label="baseline")]
        self._entries[:0] = [_Entry.of(source, baseline) for source in sources]
        self._problems += found.problems
