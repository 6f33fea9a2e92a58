"""The table of a comparison, with its method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rankeval.errors import Listener, UsageError, some
from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.evaluation.scores import Scores
from rankeval.io.sources import is_path, paths_among
from rankeval.options.declaration import as_tuple, with_defaults
from rankeval.options.scoring import DEFAULT_MEASURES, ScoringOptions
from rankeval.reports.report import Report
from rankeval.statistics.gate import gated_values
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import pairs_of
from rankeval.statistics.table import Family
from rankeval.workflows.compare.allowances import Allowances
from rankeval.workflows.compare.gate import Gate, require_every_candidate
from rankeval.workflows.compare.saved_baselines import StandIn, named_apart_from
from rankeval.workflows.run_names import place_of

NEEDS_BASELINE = "--max-drop needs to know which run is the baseline: name it with --baseline."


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
    stand_in = StandIn("baseline", "baseline", result, getattr(result, "facts", Provenance()))
    runs = stand_in.runs_for(scores.queries, scores.measures, provenance)
    return replace(scores, runs=scores.runs + named_apart_from(runs, "baseline", {run.name for run in scores.runs}))


def compared(
    scores: Scores, provenance: Provenance, inputs: Sequence[str], baselines: list[int], options: Any, are_named: bool
) -> Report:
    """`baselines` are places among the runs. `are_named` says whether the user chose the measures."""
    names = [run.name for run in scores.runs]
    baselines = list(dict.fromkeys(baselines))
    gate = _gate(scores, provenance, inputs, baselines, options, are_named)
    if len(names) < 2:
        raise UsageError(f"A comparison needs two runs or more, and there is {'one' if names else 'none'}.")
    means = {place: measure.name for place, measure in enumerate(scores.measures) if measure.aggregate == "mean"}
    not_means = [measure.name for measure in scores.measures if measure.aggregate != "mean"]
    if not means:
        raise UsageError(f"Only means of per-query values can be tested, which leaves out {some(not_means)}.")

    if gate is None:
        queries = scores.queries
        family = Family(names, *pairs_of(len(names), baselines), queries, queries.groupings or [queries.whole])
        method = Method.of(options).for_family(len(family), family.groups)
        tables = [family.table(name, scores.matrix(place), method) for place, name in means.items()]
        table = pd.concat(tables, ignore_index=True).drop(columns="detectable")
    else:
        family = gate.family()
        method = Method.of(options).for_family(len(family), family.groups)
        table = pd.concat([gate.table(place, family, method) for place in means], ignore_index=True)

    facts = replace(
        _method_facts(table, method, scores, not_means),
        baseline=names[baselines[0]] if len(baselines) == 1 else None,
        baselines=[names[place] for place in baselines],
        means={name: _means(scores, place, baselines, gate is not None) for place, name in means.items()},
        max_drop=None if gate is None else gate.asked_for,
    )
    provenance = replace(provenance, table="comparison", comparison=facts)
    if gate is not None:
        warnings = gate.warnings(table)
        (options.get("listener") or Listener()).problems(warnings)
        provenance = provenance.for_table("comparison", gate=gate.facts(table))
        provenance = replace(provenance, problems=[*warnings, *provenance.problems])
    return Report(table, provenance, inputs)


def _gate(
    scores: Scores, provenance: Provenance, inputs: Sequence[str], baselines: list[int], options: Any, are_named: bool
) -> Gate | None:
    if (allowances := Allowances.of(options.get("max_drop"))) is None:
        return None
    if not baselines:
        raise UsageError(NEEDS_BASELINE)
    require_every_candidate(scores.reported, [*inputs, *paths_among(options.get("output"))])
    scoring = with_defaults(ScoringOptions, provenance.conventions)
    return Gate(scores, baselines, allowances.by_measure(scores.measures, scoring, are_named), allowances.in_words())


def _method_facts(table: pd.DataFrame, method: Method, scores: Scores, not_tested: list[str]) -> ComparisonInfo:
    tested = int(table.groupby("measure")["p"].count().max())
    span = (table["queries"].min(), table["queries"].max())
    within = "within each measure" + ", in all groups together" * (method.parts > 1 and method.test != "tukey")
    description = method.in_words(tested, span, within, scores.queries.weighted_by)
    return ComparisonInfo(
        **method.facts(), description=description, intervals=method.interval_in_words(), not_tested=not_tested
    )


def _means(scores: Scores, place: int, baselines: list[int], is_gate: bool) -> dict[str, float | None]:
    """Over the queries that the baselines have, or that both of two runs have, as in the tests."""
    values = gated_values(scores, place, baselines) if is_gate else scores.matrix(place)
    values[:, np.isnan(values if len(values) == 2 else values[baselines]).any(axis=0)] = np.nan
    return dict(zip((run.name for run in scores.runs), scores.queries.summarise(values)[:, 0].tolist()))
