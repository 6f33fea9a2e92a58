"""Gathers what a comparison is given: runs to score, earlier scores, and baselines that are not among the runs."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from rankeval.errors import UsageError, counted
from rankeval.evaluation.job import Collector, ScoredRun
from rankeval.evaluation.scores import MeasureInfo
from rankeval.io.sources import Source, is_path, source_of
from rankeval.measures.names import parse
from rankeval.readers.discovery.finding import RunList, find_runs, named_apart
from rankeval.saved.opening import open_report
from rankeval.saved.scores import SavedScores, named_apart_from
from rankeval.workflows.call import Call
from rankeval.workflows.result import Result
from rankeval.workflows.run_names import ambiguous, as_path, is_unlisted, place_of, places_at, places_named
from rankeval.workflows.scorer import Scorer


@dataclass(frozen=True)
class _Entry:
    """A source, the object that the user `given` for it, and its `saved` scores if it is no run."""

    source: Source
    given: Any
    saved: SavedScores | None


def _report_if_named(source: Source) -> SavedScores | None:
    """Among a directory's runs, a report is only a stray."""
    return None if source.discovered else open_report(source)


class RunsAndScores:
    """Runs to score, and saved scores that take the place of theirs. Baselines that are not among them come first."""

    def __init__(
        self,
        qrels: Any,
        runs: Any,
        call: Call[Any],
        baselines: Sequence[Any] = (),
        open_saved: Callable[[Source], SavedScores | None] = _report_if_named,
    ) -> None:
        self._is_gate = call.stated.get("max_drop") is not None
        self._open = open_saved
        find = partial(find_runs, options=call.scoring, qrels=None if qrels is None else source_of(qrels, "qrels"))
        listed = find(runs)
        self._entries = [_Entry(source, source.data, open_saved(source)) for source in listed.sources]
        self.problems = list(listed.problems)
        for baseline in reversed(baselines):
            if not self._has(baseline):
                self._add(baseline, find(baseline))
        sources = named_apart([entry.source for entry in self._entries])
        self._entries = [replace(entry, source=source) for entry, source in zip(self._entries, sources)]
        self._runs_of: list[list[ScoredRun]] = []

    @property
    def to_score(self) -> RunList:
        return RunList([entry.source for entry in self._entries if entry.saved is None], self.problems)

    @property
    def saved(self) -> list[SavedScores]:
        return [replace(entry.saved, name=entry.source.name) for entry in self._entries if entry.saved is not None]

    def measures(self, given: Any) -> Any:
        """By default, those of the first earlier scores."""
        if given is not None or not self.saved:
            return given
        # A definition keeps its meaning from release to release, and a name may not.
        return [replace(parse(each.definition)[0], label=each.name) for each in self.saved[0].scores.measures]

    def score(self, scorer: Scorer, call: Call[Any], *collectors: Collector[Any, Any]) -> Result:
        """Earlier scores are checked before any run is read."""
        wanted = list(map(MeasureInfo.of, scorer.job.columns))
        earlier = {each.name: each.runs_for(scorer.job.queries, wanted, scorer.setting) for each in self.saved}
        self.problems += [each for saved in self.saved for each in saved.problems(scorer.job.queries)]
        result = call.score(scorer.plan(self.to_score, call.running, collectors))
        by_source = {run.name: [run] for run in result.runs}
        taken = set(by_source)
        for source, runs in earlier.items():
            by_source[source] = named_apart_from(runs, source, taken)
            taken |= {run.name for run in by_source[source]}
        self._runs_of = [by_source.get(entry.source.name, []) for entry in self._entries]
        read = [path for each in self.saved for path in each.paths]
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
        for saved in self.saved:
            for place in places_named(typed, [run.name for run in saved.scores.runs]):
                scored_from = [run.file for run in saved.provenance.runs[place : place + 1]]
                if self._is_gate and os.path.isfile(typed) and not places_at(typed, scored_from):
                    raise ambiguous(typed, [as_path(typed), f"{saved.label}/{typed}"])
                return True
        return False

    def _add(self, baseline: Any, found: RunList) -> None:
        sources = found.sources
        if not is_path(baseline) and len(sources) == 1:
            sources = [replace(sources[0], name="baseline", label="baseline")]
        self._entries[:0] = [_Entry(source, baseline, self._open(source)) for source in sources]
        self.problems += found.problems
