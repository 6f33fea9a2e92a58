"""What a gate checks before it decides, and what it records for its verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankeval.errors import NOT_A_RUN, InputError, Problem, UsageError, counted, first_error, quoted
from rankeval.evaluation.queries import ALL
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.readers.discovery.finding import BY_ITS_NAME
from rankeval.reports import files
from rankeval.reports.terminal.comparison import is_overall
from rankeval.statistics.gate import Allowance, gated_values, largest_falls, require_decidable, with_verdicts
from rankeval.statistics.method import Method
from rankeval.statistics.table import Family
from rankeval.workflows.compare.allowances import bounds_of

FALLS_LISTED = 10
LISTS_OF_FALLS = 5


def require_every_candidate(problems: Sequence[Problem], own_files: Sequence[str]) -> None:
    """A run that failed or was skipped would pass unseen. `own_files` are known to be something else."""
    if error := first_error(problems):
        raise InputError(replace(error, message=f"the gate cannot be decided, since {error.message}"))
    known = set(map(files.identity, own_files))
    for problem in problems:
        if problem.code == NOT_A_RUN and problem.message != BY_ITS_NAME and files.identity(problem.file) not in known:
            message = (
                f"the gate cannot be decided, since this could be a candidate, and was skipped: {problem.message} "
                "Mend or move it, or name the candidates one by one."
            )
            raise InputError(replace(problem, severity="error", message=message))


@dataclass(frozen=True)
class Gate:
    """`allowances` are those of the measures that are gated, and `asked_for` is what the user wrote."""

    scores: Scores
    baselines: list[int]
    allowances: dict[str, Allowance]
    asked_for: str

    def family(self) -> Family:
        """Each candidate against each baseline, on all queries and then on each group."""
        names = [run.name for run in self.scores.runs]
        candidates = np.delete(np.arange(len(names)), self.baselines)
        if not len(candidates):
            raise UsageError("Every run is a baseline, so there is no candidate to gate.")
        runs = np.tile(candidates, len(self.baselines))
        against = np.repeat(self.baselines, len(candidates))
        queries = self.scores.queries
        if ALL in queries.by:
            raise UsageError(f"A gate keeps by={quoted(ALL)} for all queries. Rename that column of --query-info.")
        return Family(names, runs, against, queries, [queries.whole, *queries.groupings])

    def table(self, place: int, family: Family, method: Method) -> pd.DataFrame:
        if method.test == "tukey" and len(self.baselines) > 1:
            raise UsageError("Tukey's test cannot keep to each baseline's own queries. Choose another --test.")
        measure = self.scores.measures[place]
        values = gated_values(self.scores, place, self.baselines)
        if measure.name in self.allowances:
            require_decidable(self.scores, measure, values, family.runs, family.against)
        table = family.table(measure.name, values, method)
        return with_verdicts(table, self.allowances.get(measure.name), measure.lower_is_better)

    def warnings(self, table: pd.DataFrame) -> list[Problem]:
        """Where the gate guards less than it seems to."""
        problems = []
        for baseline in (self.scores.runs[place] for place in self.baselines):
            if lacking := int(np.count_nonzero(baseline.missing & ~self.scores.queries.set_aside)):
                message = f"the gate leaves out {counted(lacking, 'judged query')} that this baseline lacks."
                problems.append(Problem("warning", "not-gated", message, baseline.name, baseline.file, count=lacking))
        overall = table[is_overall(table)]
        if unfailing := [measure.name for measure in self.scores.measures if _cannot_fail(measure, overall)]:
            message = f"{', '.join(unfailing)} cannot fail this gate: the baseline has no more to lose than is allowed."
            problems.append(Problem("warning", "cannot-fail", message))
        return problems

    def facts(self, table: pd.DataFrame) -> dict[str, Any]:
        """Queries are listed for each regression, or if there is none for the first gated measure."""
        regressed = table[table["regressed"]]
        shown = regressed if len(regressed) else table[table["measure"] == next(iter(self.allowances))]
        pairs = shown[["measure", "run", "baseline"]].drop_duplicates().head(LISTS_OF_FALLS)
        return {
            "allowances": {name: str(allowance) for name, allowance in self.allowances.items()},
            "falls": [self._falls(*pair) for pair in pairs.itertuples(index=False)],
        }

    def _falls(self, measure: str, run: str, baseline: str) -> dict[str, Any]:
        queries = self.scores.queries
        names = [each.name for each in self.scores.runs]
        place = [each.name for each in self.scores.measures].index(measure)
        values = gated_values(self.scores, place, self.baselines)
        after = values[names.index(run)]
        before = values[names.index(baseline)]
        fallen = largest_falls(after, before, self.scores.measures[place].lower_is_better, queries.weights)
        worst = fallen[:FALLS_LISTED]
        labels = {"query_id": queries.ids} | queries.info
        return {
            "measure": measure,
            "run": run,
            "baseline": baseline,
            "fallen": len(fallen),
            "queries": {name: column.take(worst).to_pylist() for name, column in labels.items()},
            "before": before[worst].tolist(),
            "after": after[worst].tolist(),
        }


def _cannot_fail(measure: MeasureInfo, table: pd.DataFrame) -> bool:
    rows = table[table["measure"] == measure.name]
    lowest, highest = bounds_of(measure)
    room = highest - rows["baseline_mean"] if measure.lower_is_better else rows["baseline_mean"] - lowest
    return bool((rows["allowed_drop"] >= room).any())
