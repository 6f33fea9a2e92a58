"""The regression gate. It passes only if every candidate was compared with a baseline that could have failed it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.errors import NOT_A_RUN, InputError, Problem, UsageError, counted, first_error, quoted, some
from rankeval.evaluation.queries import ALL
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.io.sources import identity
from rankeval.readers.discovery.listing import Companion
from rankeval.saved.scores import SAVED_WITH_ERRORS
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import Columns, against_margin
from rankeval.statistics.sample import ROUNDING
from rankeval.workflows.compare.allowances import NO_ALLOWANCE, Allowance
from rankeval.workflows.compare.family import Family

FALLS_LISTED = 10
LISTS_OF_FALLS = 5
UNDECIDED = "The gate cannot be decided:"


@dataclass(frozen=True)
class Falls:
    """How many queries of one comparison have `fallen`, and the worst of them."""

    measure: str
    run: str
    baseline: str
    fallen: int
    queries: dict[str, list[Any]]
    before: list[float]
    after: list[float]


@dataclass(frozen=True)
class GateInfo:
    allowances: dict[str, str]
    falls: list[Falls]
    fail_on: str = "drop"


def require_every_candidate(problems: Sequence[Problem], own_files: Sequence[str]) -> None:
    """A run that failed or was skipped would pass unseen. `own_files` are known to be something else."""
    if error := first_error(problems):
        raise InputError(replace(error, message=f"the gate cannot be decided, since {error.message}"))
    known = set(map(identity, own_files))
    for problem in problems:
        if problem.code == SAVED_WITH_ERRORS:
            message = f"the gate cannot be decided, since {problem.message}"
            raise InputError(replace(problem, severity="error", message=message))
        if problem.code == NOT_A_RUN and not isinstance(problem, Companion) and identity(problem.file) not in known:
            message = (
                f"the gate cannot be decided, since this could be a candidate, and was skipped: {problem.message} "
                "Mend or move it, or name the candidates one by one."
            )
            raise InputError(replace(problem, severity="error", message=message))


@dataclass(frozen=True)
class Gate:
    """`allowances` are those of the measures that are gated."""

    scores: Scores
    baselines: list[int]
    allowances: dict[str, Allowance]
    fail_on: str

    def family(self) -> Family:
        """Each candidate against each baseline, on all queries and then on each group."""
        candidates = np.delete(np.arange(len(self.scores.runs)), self.baselines)
        if not len(candidates):
            raise UsageError("Every run is a baseline, so there is no candidate to gate.")
        runs = np.tile(candidates, len(self.baselines))
        against = np.repeat(self.baselines, len(candidates))
        queries = self.scores.queries
        if ALL in queries.by:
            raise UsageError(f"A gate keeps by={quoted(ALL)} for all queries. Rename that column of --query-info.")
        return Family(runs, against, queries, [queries.whole, *queries.groupings])

    def values(self, scores: Scores, place: int) -> Floats:
        """A baseline has no value for queries that it lacks. As zeros, they would flatter any candidate."""
        values = scores.matrix(place)
        if scores.queries.weights is not None:
            values[:, scores.queries.weights == 0] = np.nan
        for baseline in self.baselines:
            values[baseline, scores.runs[baseline].missing] = np.nan
        return values

    def decided(self, found: Columns, measure: MeasureInfo, method: Method) -> Columns:
        """The columns allowed_drop and regressed. Without an allowance or a query, nothing is gated."""
        allowance = self.allowances.get(measure.name, NO_ALLOWANCE)
        allowed = np.where(found["queries"] > 0, allowance.beside(found["baseline_mean"]), np.nan)
        # Each rule says what passes, so that a value that is not a number does not.
        if self.fail_on == "drop":
            passes = (found["delta"] if measure.lower_is_better else -found["delta"]) <= allowed + ROUNDING
        else:
            verdict = against_margin(found, method, measure.lower_is_better, allowed)["margin_verdict"]
            is_proven = (verdict == "equivalent") | (verdict == "non_inferior")
            passes = is_proven if self.fail_on == "unproven" else verdict != "inferior"
        return {"allowed_drop": allowed, "regressed": ~np.isnan(allowed) & ~passes}

    def require_decidable(self, family: Family, method: Method) -> list[Problem]:
        """What makes a verdict on all queries worthless is refused. The warnings say where the gate guards less."""
        if method.test == "tukey" and len(self.baselines) > 1:
            raise UsageError("Tukey's test cannot keep to each baseline's own queries. Choose another --test.")
        problems = []
        for baseline in (self.scores.runs[place] for place in self.baselines):
            if lacking := int(np.count_nonzero(baseline.missing & ~self.scores.queries.set_aside)):
                message = f"the gate leaves out {counted(lacking, 'judged query')} that this baseline lacks."
                problems.append(Problem("warning", "not-gated", message, baseline.name, baseline.file, count=lacking))
        for place, measure in enumerate(self.scores.measures):
            if measure.name in self.allowances:
                values = self.values(self.scores, place)
                for run, baseline in zip(family.runs, family.against):
                    self._require_same_queries(measure, values, run, baseline)
                problems += self._require_could_fail(measure, values, family, method)
        return problems

    def _require_same_queries(self, measure: MeasureInfo, values: Floats, run: int, baseline: int) -> None:
        """A candidate must not gain by leaving out a query that the baseline has."""

        def listed(queries: Mask) -> str:
            ids = self.scores.queries.ids.filter(queries)
            return f"{counted(len(ids), 'query')} that the baseline has: {some(ids)}"

        candidate = self.scores.runs[run]
        name = quoted(candidate.name)
        wanted = ~np.isnan(values[baseline])
        if not wanted.any():
            raise UsageError(f"{UNDECIDED} {quoted(self.scores.runs[baseline].name)} has {measure.name} for no query.")
        if (skipped := wanted & ~candidate.listed).any():
            advice = "Score it on all of them with --missing zero, or choose the queries with --queries."
            raise UsageError(f"{UNDECIDED} {name} lacks {listed(skipped)}. Skipping them could hide a drop. {advice}")
        advice = "Gate another measure, or choose the queries with --queries."
        if (null := wanted & np.isnan(values[run])).any():
            raise UsageError(f"{UNDECIDED} {measure.name} of {name} is undefined for {listed(null)}. {advice}")
        if measure.lower_is_better and (absent := wanted & candidate.missing & (values[run] == 0)).any():
            raise UsageError(f"{UNDECIDED} {name} lacks {listed(absent)}. That is the best {measure.name}. {advice}")

    def _require_could_fail(
        self, measure: MeasureInfo, values: Floats, family: Family, method: Method
    ) -> list[Problem]:
        """Tries the gate on candidates that have the measure's worst value for every query."""
        worst = measure.bounds[1] if measure.lower_is_better else measure.bounds[0]
        if not np.isfinite(worst):
            # A measure that is unknown here has no bounds, but a baseline of zeros still shows nothing.
            if measure.lower_is_better or np.nanmin(values) < 0:
                return []
            worst = 0
        at_worst = values.copy()
        at_worst[family.runs] = worst
        method = replace(method, test="t")
        tried = self.decided(family.test(at_worst, method), measure, method)
        cannot_fail = ~tried["regressed"] & ~np.isnan(tried["allowed_drop"])
        labels = family.labels([run.name for run in self.scores.runs])
        if cannot_fail[: len(family.runs)].any():
            row = cannot_fail.argmax()
            mean = family.means(values)[1][row]
            advice = "Check the baseline, or " + (
                "gate with --fail-on drop" if self.fail_on != "drop" else "allow less"
            )
            raise UsageError(
                f"{UNDECIDED} the baseline {quoted(labels['baseline'][row])} has {measure.name} {mean:.4g}, so even a "
                f"candidate with {worst:g} on every query would pass. {advice}."
            )
        if not cannot_fail.any():
            return []
        groups = list(dict.fromkeys(labels["group"][cannot_fail]))
        message = f"{measure.name} cannot fail the gate in {counted(len(groups), 'group')}: {some(groups)}."
        return [Problem("warning", "cannot-fail", message)]

    def info(self, table: pd.DataFrame) -> GateInfo:
        """Queries are listed for each regression, or if there is none for the first gated measure."""
        regressed = table[table["regressed"]]
        shown = regressed if len(regressed) else table[table["measure"] == next(iter(self.allowances))]
        pairs = shown[["measure", "run", "baseline"]].drop_duplicates().head(LISTS_OF_FALLS)
        allowances = {name: str(allowance) for name, allowance in self.allowances.items()}
        return GateInfo(allowances, [self._falls(*pair) for pair in pairs.itertuples(index=False)], self.fail_on)

    def _falls(self, measure: str, run: str, baseline: str) -> Falls:
        queries = self.scores.queries
        names = [each.name for each in self.scores.runs]
        place = [each.name for each in self.scores.measures].index(measure)
        values = self.values(self.scores, place)
        after = values[names.index(run)]
        before = values[names.index(baseline)]
        drop = after - before if self.scores.measures[place].lower_is_better else before - after
        fallen = largest_first(drop, queries.weights)
        worst = fallen[:FALLS_LISTED]
        labels = {
            name: column.take(worst).to_pylist() for name, column in ({"query_id": queries.ids} | queries.info).items()
        }
        return Falls(measure, run, baseline, len(fallen), labels, before[worst].tolist(), after[worst].tolist())


def largest_first(change: Floats, weights: Floats | None) -> Ints:
    """The queries whose change is above 0, starting with the one that moves the mean most."""
    changed = np.flatnonzero(change > ROUNDING)
    effect = change[changed] if weights is None else change[changed] * weights[changed]
    return changed[np.argsort(-effect, kind="stable")]
