"""Which team each run belongs to, and which runs fed the pool."""

import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Mask
from rankeval.errors import NOT_A_RUN, Listener, Problem, UsageError, some
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.evaluation.reusability import RankingKeeper, reusability, why_untestable
from rankeval.evaluation.scores import Scores
from rankeval.evaluation.survey import Survey
from rankeval.io.sources import Source
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import IdsLike, TableLike
from rankeval.readers.blocks import will_be_skipped
from rankeval.readers.reading import Reading
from rankeval.readers.side_tables import read_table
from rankeval.workflows.run_names import finder

LEAST_JUDGED_IN_A_POOL = 0.9


def rows_naming(runs: Sequence[tuple[str, str]], listed: Sequence[str]) -> list[int | None]:
    """For each run's name and file, its row in a list. The list may have its path, or omit its extension."""
    find = finder(listed)

    def row(name: str, file: str) -> int | None:
        spellings = (name, file, name + file.rpartition(name)[2], name.rpartition(".")[0])
        return next((rows[0] for rows in map(find, spellings) if rows), None)

    return [row(name, file) for name, file in runs]


class Teams:
    """The table of `--teams`."""

    def __init__(self, given: TableLike, options: ScoringOptions) -> None:
        table = read_table(given, "teams", "run", options)
        self._options = options
        self._runs = table.keys.to_pylist()
        teams = table.column("team")
        self._teams = teams.to_pylist()
        self.names = set(self._teams) - {""}
        self._columns = {"team": teams} | {name: cells for name, cells in table.columns.items() if cells is not teams}

    def of(self, runs: Sequence[ScoredRun]) -> list[str]:
        return [self._teams[row] for row in self._rows([(run.name, run.file) for run in runs])]

    def columns(self, runs: Sequence[ScoredRun]) -> dict[str, pd.Series]:
        """The team, and whatever else the table says of these runs."""
        rows = self._rows([(run.name, run.file) for run in runs])
        return {name: cells.take(rows).to_pandas() for name, cells in self._columns.items()}

    def rejections(self, problems: Sequence[Problem]) -> dict[Problem, Problem]:
        """A file that is no run is skipped with a note. If the table lists it, that becomes an error."""
        skipped = [each for each in problems if (each.code, each.severity) == (NOT_A_RUN, "note")]
        listed = self.known([(each.run, each.file) for each in skipped])
        return {each: replace(each, severity="error") for each in skipped if each.run in listed}

    def known(self, runs: Sequence[tuple[str, str]]) -> dict[str, str]:
        """The team of each run, given as its name and file, that the table lists."""
        rows = rows_naming(runs, self._runs)
        return {name: self._teams[row] for (name, _), row in zip(runs, rows) if row is not None and self._teams[row]}

    def absent_from(self, runs: Sequence[tuple[str, str]]) -> list[Problem]:
        """A warning on the listed runs that are not among these, which are given as their names and files."""
        rows = set(rows_naming(runs, self._runs))
        absent = [name for row, name in enumerate(self._runs) if row not in rows]
        message = f"--teams lists {some(absent)}, which is not among the runs."
        return [Problem("warning", "absent-runs", message)] if absent else []

    def first_of_each(self, sources: Sequence[Source], count: int) -> list[Source]:
        """The order of the table is that of each team's priorities."""
        runs = [source for source in sources if not will_be_skipped(Reading(source, "run", self._options))]
        rows = self._rows([(source.name, source.label) for source in runs])
        seen: Counter[str] = Counter()
        passed_over = set()
        for place in np.argsort(rows, kind="stable"):
            team = self._teams[rows[place]]
            seen[team] += 1
            if seen[team] > count:
                passed_over.add(runs[place].name)
        return [source for source in sources if source.name not in passed_over]

    def _rows(self, runs: Sequence[tuple[str, str]]) -> list[int]:
        rows = rows_naming(runs, self._runs)
        if unlisted := [name for (name, _), row in zip(runs, rows) if row is None or not self._teams[row]]:
            raise UsageError(
                f"No team is given for {some(unlisted)}. Each line of --teams is a run's name, then its team."
            )
        return [row for row in rows if row is not None]


class TeamsLeftOut:
    """A report's sheet on reusability. The runs must be scored with the `collectors`."""

    def __init__(self, job: Job, teams: Teams | None, pooled: IdsLike | None, pool_depth: int) -> None:
        self._obstacle = "there are no --teams" if teams is None else why_untestable(job)
        if pooled is not None and self._obstacle:
            raise UsageError(f"--pooled is for leaving one team out, but {self._obstacle}.")
        self._job = job
        self._pool_depth = pool_depth
        self._teams = teams
        self._pooled = None if pooled is None else read_table(pooled, "pooled", "run", job.options).keys.to_pylist()
        self.collectors: list[Collector[Any, Any]] = [] if self._obstacle else [RankingKeeper(job, pool_depth)]
        method = (
            f"The judgments that only one team's pooled runs have within depth {pool_depth} are removed, and its "
            f"runs are scored again by {job.columns[0].label}, on the same queries."
        )
        self.facts = {} if self._obstacle else {"reusability": method, "pooled": self._pooled or "all runs"}

    def sheet(self, scores: Scores, listener: Listener) -> pd.DataFrame | None:
        if self._teams is None:
            return None
        if self._obstacle:
            listener.problems([Problem("note", "no-reusability", f"No team is left out, since {self._obstacle}.")])
            return None
        return reusability(self._job, scores.runs, self._teams.of(scores.runs), self._is_pooled(scores.runs))

    def notice(self, runs: Sequence[ScoredRun]) -> str:
        """If the pool seems shallower than was said. Qrels that list only relevant documents cannot show that."""
        if self._obstacle or self._job.judgments.lists_only_relevant:
            return ""
        pooled = [run for run, is_pooled in zip(runs, self._is_pooled(runs)) if is_pooled]
        share = statistics.median(run.collected(Survey).judged_in_pool for run in pooled)
        if share >= LEAST_JUDGED_IN_A_POOL:
            return ""
        return (
            f"A typical pooled run has only {share:.0%} of its top {self._pool_depth:,} judged, so leaving "
            "a team out may seem to cost too little. Describe the real pool with --pool-depth and --pooled."
        )

    def _is_pooled(self, runs: Sequence[ScoredRun]) -> Mask:
        """Without one of the pooled runs, its documents would pass for another team's own."""
        if self._pooled is None:
            return np.ones(len(runs), bool)
        rows = rows_naming([(run.name, run.file) for run in runs], self._pooled)
        if absent := [name for row, name in enumerate(self._pooled) if row not in rows]:
            raise UsageError(f"--pooled names {some(absent)}, which is not among the runs that were scored.")
        return np.array([row is not None for row in rows])
