"""Compares runs two by two, on the queries that both have a value for."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import UsageError, quoted, some
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.statistics import tests
from rankeval.statistics.method import Method

COLUMNS = (
    *("run", "baseline", "measure", "queries", "mean", "baseline_mean", "delta", "ci_low", "ci_high"),
    *("effect_size", "p", "p_adjusted", "wins", "ties", "losses"),
)
GATE_COLUMNS = ("allowed_drop", "detectable", "regressed")


def comparison_table(scores: Scores, baseline: int | None, method: Method) -> pd.DataFrame:
    names = np.array([run.name for run in scores.runs], object)
    if len(names) < 2:
        raise UsageError(f"A comparison needs two runs or more, and there is {'one' if len(names) else 'none'}.")
    if method.max_drop is not None and baseline is None:
        raise UsageError("A gate needs to know which run is the baseline: name it with --baseline.")
    not_means = [measure.name for measure in scores.measures if measure.aggregate != "mean"]
    if not_means and (len(not_means) == len(scores.measures) or method.max_drop is not None):
        raise UsageError(f"Only means of per-query values can be tested, which leaves out {some(not_means)}.")

    if baseline is None:
        against, runs = np.triu_indices(len(names), 1)
    else:
        runs = np.delete(np.arange(len(names)), baseline)
        against = np.full(len(runs), baseline)
    tables = []
    for place, measure in enumerate(scores.measures):
        if measure.aggregate == "mean":
            columns = _compare(scores.matrix(place), runs, against, method)
            if method.max_drop is not None:
                columns |= _gate(columns, measure, method)
            tables.append(
                pd.DataFrame({"run": names[runs], "baseline": names[against], "measure": measure.name} | columns)
            )
    table = pd.concat(tables, ignore_index=True)[[*COLUMNS, *(GATE_COLUMNS if method.max_drop is not None else ())]]
    return table.astype(dict.fromkeys(("queries", "wins", "ties", "losses"), np.int64))


def _compare(values: Floats, runs: Ints, against: Ints, method: Method) -> dict[str, Any]:
    has_value = ~np.isnan(values)
    if method.test == "tukey":
        has_value = np.broadcast_to(has_value.all(axis=0), values.shape)
    shared = values[:, has_value[0]]
    test = tests.TESTS.get(method.test) or tests.tukey(shared if shared.size else np.zeros((1, 1)), method)

    # Pairs whose runs have the same queries are tested together. Usually that is all of them.
    kind = pd.factorize(np.array([row.tobytes() for row in has_value], object))[0]
    kinds = np.minimum(kind[runs], kind[against]) * len(values) + np.maximum(kind[runs], kind[against])
    size = max(1, tests.CELLS_AT_ONCE // max(values.shape[1], method.resamples if method.test == "bootstrap" else 1))
    columns = {name: np.full(len(runs), np.nan) for name in (*COLUMNS[3:], "detectable")}
    for alike in pd.Series(kinds).groupby(kinds).indices.values():
        common = values[:, has_value[runs[alike[0]]] & has_value[against[alike[0]]]]
        for pairs in np.split(alike, range(size, len(alike), size)):
            for name, found in _statistics(common[runs[pairs]], common[against[pairs]], test, method).items():
                columns[name][pairs] = found
    columns["p_adjusted"] = tests.corrected(columns["p"], "none" if method.test == "tukey" else method.correction)
    return columns


def _statistics(
    run: Floats, baseline: Floats, test: Callable[[Floats, Method], tests.Outcome], method: Method
) -> dict[str, Any]:
    differences, queries = run - baseline, run.shape[1]
    wins, losses = (differences > tests.ROUNDING).sum(axis=1), (differences < -tests.ROUNDING).sum(axis=1)
    found: dict[str, Any] = {"queries": queries, "wins": wins, "ties": queries - wins - losses, "losses": losses}
    if queries == 0:
        return found
    mean, baseline_mean = run.cumsum(axis=1)[:, -1] / queries, baseline.cumsum(axis=1)[:, -1] / queries
    delta = mean - baseline_mean
    found |= {"mean": mean, "baseline_mean": baseline_mean, "delta": delta}
    if queries == 1:
        return found
    is_same, spread = wins + losses == 0, differences.std(axis=1, ddof=1)
    margin = tests.t_quantile(queries, (1 + method.confidence) / 2) * tests.standard_error(differences)
    with np.errstate(divide="ignore", invalid="ignore"):
        p, interval = test(differences, method)
        effect_size = np.where(spread > tests.ROUNDING, delta / spread, np.nan)
    low, high = interval or (delta - margin, delta + margin)
    return found | {
        "ci_low": low,
        "ci_high": high,
        "effect_size": np.where(is_same, 0, effect_size),
        "p": np.where(is_same, 1, p),
        "detectable": tests.detectable(differences, method),
    }


def _gate(columns: dict[str, Any], measure: MeasureInfo, method: Method) -> dict[str, Any]:
    if (columns["queries"] == 0).any():
        raise UsageError(f"The gate cannot be decided: no query has a value of {quoted(measure.name)} in both runs.")
    limit, is_share = method.allowed_drop() or (0, False)
    allowed = limit * (np.abs(columns["baseline_mean"]) if is_share else np.ones(len(columns["delta"])))
    drop = columns["delta"] if measure.lower_is_better else -columns["delta"]
    return {"allowed_drop": allowed, "regressed": drop > allowed + tests.ROUNDING}
