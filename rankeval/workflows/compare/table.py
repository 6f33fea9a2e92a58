"""The table of a comparison, with its method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats
from rankeval.errors import Listener, UsageError, some
from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.io.sources import is_path, paths_among, source_of
from rankeval.options.declaration import as_tuple, with_defaults
from rankeval.options.scoring import DEFAULT_MEASURES, ScoringOptions
from rankeval.progress import tracked
from rankeval.reports.report import Report
from rankeval.saved.opening import open_report
from rankeval.saved.scores import named_apart_from
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import Columns, concluded, pairs_of
from rankeval.workflows.compare import unjudged
from rankeval.workflows.compare.allowances import NO_ALLOWANCE, Allowance, Allowances
from rankeval.workflows.compare.family import Family
from rankeval.workflows.compare.gate import Gate, require_every_candidate
from rankeval.workflows.run_names import place_of


def comparison_report(
    scores: Scores, provenance: Provenance, inputs: Sequence[str], baseline: Any, options: Any
) -> Report:
    """For a result. A baseline is one of its runs, or another result."""
    is_gate = options.get("max_drop") is not None
    places = []
    for each in as_tuple(baseline):
        if is_path(each):
            places.append(place_of(each, scores, is_gate))
        else:
            places.append(len(scores.runs))
            scores = _with_result(scores, provenance, each)
            provenance = provenance.with_scores(scores)
    # The default measures lack ERR where the qrels do not suit it.
    are_defaults = {measure.name for measure in scores.measures} | {"ERR@10"} == set(DEFAULT_MEASURES)
    return compared(scores, provenance, inputs, places, options, are_named=not are_defaults)


def _with_result(scores: Scores, provenance: Provenance, result: Any) -> Scores:
    if not isinstance(result, Scores) or len(result.runs) != 1:
        raise UsageError("A baseline is the name or path of one of the runs, or a result that holds one run.")
    saved = open_report(source_of(result, "baseline"))
    assert saved is not None
    runs = saved.runs_for(scores.queries, scores.measures, provenance)
    return replace(scores, runs=scores.runs + named_apart_from(runs, "baseline", {run.name for run in scores.runs}))


def compared(
    scores: Scores, provenance: Provenance, inputs: Sequence[str], baselines: list[int], options: Any, are_named: bool
) -> Report:
    """`baselines` are places among the runs. `are_named` says whether the user chose the measures."""
    names = [run.name for run in scores.runs]
    baselines = list(dict.fromkeys(baselines))
    scoring = with_defaults(ScoringOptions, provenance.conventions)
    max_drop, margin = allowances_in(options, bool(baselines))
    gate = None
    if max_drop is not None:
        require_every_candidate(scores.reported, [*inputs, *paths_among(options.get("output"))])
        allowances = max_drop.by_measure(scores.measures, scoring, with_coverage=are_named)
        gate = Gate(scores, baselines, allowances, options.get("fail_on") or "drop")
    if len(names) < 2:
        raise UsageError(f"A comparison needs two runs or more, and there is {'one' if names else 'none'}.")
    means = {place: measure for place, measure in enumerate(scores.measures) if measure.aggregate == "mean"}
    not_means = names_not_tested(scores.measures)

    queries = scores.queries
    family = (
        gate.family()
        if gate
        else Family(*pairs_of(len(names), baselines), queries, queries.groupings or [queries.whole])
    )
    method = Method.of(options).for_family(len(family), family.groups)
    warnings = gate.require_decidable(family, method) if gate else []
    margins = margin.by_measure(list(means.values()), scoring) if margin else None
    tests = _Tests(scores, family, method, gate, margins)
    table = pd.concat([tests.table(place) for place in tracked(list(means), "Testing")], ignore_index=True)

    within = "within each measure" + ", in all groups together" * (method.parts > 1 and method.test != "tukey")
    span = (table["queries"].min(), table["queries"].max())
    facts = ComparisonInfo(
        **method.facts(),
        description=method.in_words(
            int(table.groupby("measure")["p"].count().max()), span, within, queries.weighted_by
        ),
        intervals=method.interval_in_words(),
        not_tested=not_means,
        baseline=names[baselines[0]] if len(baselines) == 1 else None,
        baselines=[names[place] for place in baselines],
        means={measure.name: tests.means(place, baselines) for place, measure in means.items()},
        max_drop=None if max_drop is None else str(max_drop),
        margin=None if margin is None else str(margin),
        margin_test="" if margin is None else method.margin_in_words(),
        unjudged=unjudged.method_in_words(scores.runs),
    )
    provenance = replace(provenance, table="comparison", comparison=facts, problems=[*warnings, *provenance.problems])
    (options.get("listener") or Listener()).problems(warnings)
    return Report(table, provenance.for_table("comparison", gate=gate.info(table)) if gate else provenance, inputs)


def names_not_tested(measures: Sequence[MeasureInfo]) -> list[str]:
    """The measures that are no means. If that is all of them, there is nothing to compare."""
    names = [measure.name for measure in measures if measure.aggregate != "mean"]
    if len(names) == len(measures):
        raise UsageError(f"Only means of per-query values can be tested, which leaves out {some(names)}.")
    return names


def without_verdicts_on_coverage(table: pd.DataFrame, measure: MeasureInfo) -> pd.DataFrame:
    """Coverage is a diagnostic, and no run is better or worse by it."""
    return table.assign(verdict=None, delta_condensed=np.nan, p_condensed=np.nan) if measure.is_coverage else table


def allowances_in(options: Any, has_baseline: bool) -> tuple[Allowances | None, Allowances | None]:
    """Those of --max-drop and of --margin."""
    max_drop = Allowances.of(options.get("max_drop"), "--max-drop")
    if max_drop is not None and not has_baseline:
        raise UsageError("--max-drop needs to know which run is the baseline: name it with --baseline.")
    if max_drop is None and options.get("fail_on") is not None:
        raise UsageError("--fail-on is for a gate. Say with --max-drop how far a measure may fall.")
    return max_drop, Allowances.of(options.get("margin"), "--margin")


@dataclass(frozen=True)
class _Tests:
    scores: Scores
    family: Family
    method: Method
    gate: Gate | None
    margins: dict[str, Allowance] | None

    @cached_property
    def condensed(self) -> Scores:
        return unjudged.on_condensed_lists(self.scores)

    @cached_property
    def judged(self) -> Scores:
        return unjudged.shares_judged(self.scores)

    def table(self, place: int) -> pd.DataFrame:
        """The rows of one measure."""
        scores = self.scores
        family = self.family
        measure = scores.measures[place]
        values = self._values(scores, place)
        condensed = self._values(self.condensed, place)
        plain = again = self._concluded(values, measure)
        if not measure.is_coverage and not np.array_equal(values, condensed, equal_nan=True):
            again = self._concluded(condensed, measure)
        judged, baseline_judged = family.means(self.judged.matrix(place))
        columns = family.labels([run.name for run in scores.runs]) | {"measure": measure.name} | plain
        columns |= {"judged": judged, "baseline_judged": baseline_judged}
        columns |= unjudged.against_condensed(plain, again, scores.runs, (family.run_of_row, family.baseline_of_row))
        table = without_verdicts_on_coverage(pd.DataFrame(columns, copy=False), measure)
        types = {"verdict": "str", "margin_verdict": "str", "queries_needed": "Int64"}
        return table.astype({name: kind for name, kind in types.items() if name in table})

    def means(self, place: int, baselines: list[int]) -> dict[str, float | None]:
        """Over the queries that the baselines have, or that both of two runs have, as in the tests."""
        values = self._values(self.scores, place)
        values[:, np.isnan(values if len(values) == 2 else values[baselines]).any(axis=0)] = np.nan
        return dict(zip((run.name for run in self.scores.runs), self.scores.queries.summarise(values)[:, 0].tolist()))

    def _values(self, scores: Scores, place: int) -> Floats:
        return self.gate.values(scores, place) if self.gate else scores.matrix(place)

    def _concluded(self, values: Floats, measure: MeasureInfo) -> Columns:
        found = self.family.test(values, self.method)
        margin = None
        if self.margins is not None:
            margin = self.margins.get(measure.name, NO_ALLOWANCE).beside(found["baseline_mean"])
        columns = concluded(found, self.method, measure.lower_is_better, margin)
        return columns | self.gate.decided(found, measure, self.method) if self.gate else columns
