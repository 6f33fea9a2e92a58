"""Comparing runs, some of which may come from saved reports."""

import os
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from rankeval import provenance
from rankeval.errors import InputError, Problem, some
from rankeval.ids import Ids
from rankeval.readers.finding import Found, find_runs
from rankeval.readers.sources import Source, is_path
from rankeval.reports.files import identity
from rankeval.reports.saved import read_if_saved
from rankeval.scores import MeasureInfo
from rankeval.scoring import RunScores
from rankeval.statistics.method import Method
from rankeval.tasks.evaluation import Prepared, prepare, split_options
from rankeval.tasks.result import Result, result_from


def split_method(options: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options for the significance test, checked; and all the others."""
    names = {field.name for field in fields(Method)}
    method = {name: options[name] for name in options.keys() & names}
    Method(**method)
    return method, {name: options[name] for name in options.keys() - names}


def compare(qrels: Any, runs: Any, measures: Any = None, *, baseline: Any = None, **options: Any) -> pd.DataFrame:
    """Test each run against the baseline, or all pairs without one.

    A saved per-query report can stand in for its runs. Besides the options of `evaluate`, the
    keywords are test, correction, confidence, alpha, resamples, seed and max_drop.
    """
    method, options = split_method(options)
    return scores_to_compare(qrels, runs, measures, baseline, options).compare(baseline, **method)


def scores_to_compare(qrels: Any, runs: Any, measures: Any, baseline: Any, options: dict[str, Any]) -> Result:
    found = _with_baseline(runs, baseline)
    reports = {source.name: _report_in(source) for source in found.sources if not source.found}
    saved = {name: report for name, report in reports.items() if report is not None}
    scoring, running = split_options(options)
    if measures is None and saved:
        measures = [measure.name for measure in next(iter(saved.values())).measures]
    prepared = prepare(qrels, measures, scoring)
    fresh = [source for source in found.sources if source.name not in saved]
    stand_ins = {each.name: _runs_of(saved[each.name], each, prepared) for each in found.sources if each.name in saved}
    result = prepared.run(Found(fresh, found.problems), **running)

    scored, taken = {run.name: [run] for run in result.runs}, {run.name for run in result.runs}
    for report, old_runs in stand_ins.items():
        scored[report] = [replace(run, name=f"{report}/{run.name}") if run.name in taken else run for run in old_runs]
        taken |= {run.name for run in scored[report]}
    in_order = [run for source in found.sources for run in scored.get(source.name, ())]
    return replace(
        result, runs=in_order, inputs=result.inputs + [path for each in saved.values() for path in each.inputs]
    )


def _with_baseline(runs: Any, baseline: Any) -> Found:
    """A baseline that is a file need not be listed among the runs too."""
    found = find_runs(runs)
    if not is_path(baseline) or not os.path.isfile(baseline) or not (is_path(runs) or isinstance(runs, list | tuple)):
        return found
    if any(os.fspath(baseline) == each.name or identity(each.label) == identity(baseline) for each in found.sources):
        return found
    return find_runs([baseline, *([runs] if is_path(runs) else runs)])


def _report_in(source: Source) -> Result | None:
    if (saved := read_if_saved(source)) is None:
        return None
    if not str(saved[1].get("table")).startswith("per_query"):
        raise _refusal(source, "this report has no per-query values. Write it with rankeval eval -q.")
    return result_from(*saved, [source.location] if source.location else [])


def _runs_of(report: Result, source: Source, prepared: Prepared) -> list[RunScores]:
    if differences := provenance.differences(report.provenance, prepared.basis, provenance.READING):
        raise _refusal(source, f"its scores are not comparable: it was made with {', '.join(differences)}.")
    held = [measure.definition for measure in report.measures]
    wanted = list(map(MeasureInfo.of, prepared.job.columns))
    if absent := [measure.name for measure in wanted if measure.definition not in held]:
        names = some([measure.name for measure in report.measures], limit=10)
        raise _refusal(source, f"this report lacks {some(absent)}. It has {names}.")
    rows = [held.index(measure.definition) for measure in wanted]
    number = prepared.job.judgments.query_ids.find(Ids(report.query_ids))
    return [
        replace(run, file=source.label, listed=number[run.listed], values=run.values[rows], extras={})
        for run in report.runs
        if run.values is not None
    ]


def _refusal(source: Source, message: str) -> InputError:
    return InputError(Problem("error", "saved-report", message, source.name, source.label))
