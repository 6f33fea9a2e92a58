"""Comparing runs, some of which may come from saved reports."""

import os
from dataclasses import replace
from typing import Any, Unpack

import pandas as pd

from rankeval.api.evaluation import Evaluator
from rankeval.api.output import Output
from rankeval.api.pairs import comparison_report
from rankeval.api.plan import listener_for
from rankeval.api.result import Result, result_from
from rankeval.api.run_names import places_at, places_named
from rankeval.api.signatures import public
from rankeval.errors import InputError, Problem, RankevalError, UsageError, first_error, some
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.provenance import other_conventions
from rankeval.evaluation.saved import read_if_saved
from rankeval.evaluation.scores import MeasureInfo
from rankeval.options.commands import EvaluatorOptions
from rankeval.options.comparing import CompareOptions
from rankeval.options.declaration import among, as_tuple, declared, with_defaults
from rankeval.options.reading import ReadingOptions
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.readers.finding import RunList, find_runs
from rankeval.readers.sources import Source, is_path
from rankeval.reports import comparison_text, terminal


@public
def compare(
    qrels: QrelsLike, runs: RunsLike, measures: MeasuresLike | None = None, **options: Unpack[CompareOptions]
) -> pd.DataFrame:
    """Test each run against the baseline, or all pairs without one.

    Args:
        qrels: As for `evaluate`.
        runs: As for `evaluate`. A saved per-query report can stand in for its runs.
        measures: As for `evaluate`.

    Example:
        >>> import rankeval
        >>> len(rankeval.compare("data/sample/qrels.txt", "data/sample/runs", "AP", baseline="bm25.txt"))
        5
    """
    baseline = options.get("baseline")
    is_gate = options.get("max_drop") is not None
    if is_gate and baseline is None:
        raise UsageError("--max-drop needs to know which run is the baseline: name it with --baseline.")
    output = Output(options, qrels, runs, baseline)
    result = _scores(qrels, runs, measures, baseline, options)
    if first_error(result.reported) and (is_gate or len(result.runs) < 2):
        raise RankevalError("Nothing was compared.")
    report = comparison_report(result, result.provenance, result.inputs, baseline, options)
    if is_gate:
        verdicts = (terminal.wrapped(line, None, hanging="  ") for line in comparison_text.verdicts(report.table))
        listener_for(options).status("".join(verdicts).rstrip())
    return output.table(report)


def _scores(qrels: Any, runs: Any, measures: Any, baseline: Any, options: CompareOptions) -> Result:
    listed = _with_baselines(runs, as_tuple(baseline), with_defaults(ScoringOptions, options))
    reports = {source.name: _report_in(source) for source in listed.sources if not source.discovered}
    saved = {name: report for name, report in reports.items() if report is not None}
    if measures is None and saved:
        measures = [measure.name for measure in next(iter(saved.values())).measures]
    evaluator = Evaluator(qrels, measures, **among(EvaluatorOptions, options))
    fresh = [source for source in listed.sources if source.name not in saved]
    stand_ins = {
        each.name: _runs_of(saved[each.name], each, evaluator) for each in listed.sources if each.name in saved
    }
    result = evaluator.score(RunList(fresh, listed.problems))

    scored = {run.name: [run] for run in result.runs}
    taken = set(scored)
    for report, old_runs in stand_ins.items():
        scored[report] = [replace(run, name=f"{report}/{run.name}") if run.name in taken else run for run in old_runs]
        taken |= {run.name for run in scored[report]}
    in_order = [run for source in listed.sources for run in scored.get(source.name, ())]
    return replace(
        result, runs=in_order, inputs=[*result.inputs, *(path for each in saved.values() for path in each.inputs)]
    )


def _with_baselines(runs: Any, baselines: Any, options: ScoringOptions) -> RunList:
    """A baseline that is a file need not be listed among the runs too."""
    listed = find_runs(runs, options)
    names = [each.name for each in listed.sources]
    paths = [each.label for each in listed.sources]
    files = [os.fspath(each) for each in baselines if is_path(each) and os.path.isfile(each)]
    unlisted = [each for each in files if not places_named(each, names) and not places_at(each, paths)]
    if not unlisted or not (is_path(runs) or isinstance(runs, list | tuple)):
        return listed
    return find_runs([*unlisted, *([runs] if is_path(runs) else runs)], options)


def _report_in(source: Source) -> Result | None:
    if (saved := read_if_saved(source)) is None:
        return None
    if not str(saved[1].get("table")).startswith("per_query"):
        raise _refusal(source, "this report has no per-query values. Write it with rankeval eval -q.")
    return result_from(*saved, source.paths)


def _runs_of(report: Result, source: Source, evaluator: Evaluator) -> list[ScoredRun]:
    differences = other_conventions(report.provenance, evaluator.setting, declared(ReadingOptions))
    if report.provenance["qrels"]["digest"] != evaluator.setting["qrels"]["digest"]:
        differences.append(f"other qrels ({report.provenance['qrels']['name']})")
    if differences:
        raise _refusal(source, f"its scores are not comparable: it was made with {', '.join(differences)}.")
    held = [measure.definition for measure in report.measures]
    wanted = list(map(MeasureInfo.of, evaluator.job.columns))
    if absent := [measure.name for measure in wanted if measure.definition not in held]:
        names = some([measure.name for measure in report.measures], limit=10)
        raise _refusal(source, f"this report lacks {some(absent)}. It has {names}.")
    rows = [held.index(measure.definition) for measure in wanted]
    runs = report.runs_on(evaluator.job.queries)
    return [replace(run, file=source.label, values=run.values[rows], outcomes=()) for run in runs]


def _refusal(source: Source, message: str) -> InputError:
    return InputError(Problem("error", "saved-report", message, source.name, source.label))
