"""Every problem of every submission, in one pass."""

from dataclasses import replace
from typing import Any, Unpack

import pandas as pd

from rankeval.arrays.ids import Ids, IdSet
from rankeval.errors import Severity, UsageError
from rankeval.evaluation.diagnostics.inspection import Inspector, Topics, all_problems
from rankeval.evaluation.job import Collector
from rankeval.evaluation.scores import problem_table
from rankeval.options.commands import EvaluatorOptions, ValidateOptions
from rankeval.options.declaration import among, with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.readers.side_tables import read_ids
from rankeval.reports.report import Report
from rankeval.workflows.evaluate import Evaluator
from rankeval.workflows.output import Output
from rankeval.workflows.signatures import public


class _ThoroughEvaluator(Evaluator):
    mode = "thorough"


@public
def validate(
    qrels: QrelsLike | None, runs: RunsLike, measures: MeasuresLike | None = None, **options: Unpack[ValidateOptions]
) -> pd.DataFrame:
    """A row for each run and kind of problem: run, severity, code, line, query_id, count and message.

    Args:
        qrels: As for `evaluate`, or None with `topics`.
        runs: As for `evaluate`.
        measures: They give the cutoffs that ties and short lists are held against.

    Example:
        >>> import rankeval
        >>> rankeval.validate({"q": {"a": 1}}, {"q": {"a": float("nan")}})["code"].tolist()
        ['bad-score']
    """
    output = Output(options, qrels, runs, options.get("topics"))
    given = with_defaults(ValidateOptions, options)
    has_qrels = qrels is not None
    scoring = among(EvaluatorOptions, options) | {"errors": "collect"}
    if given["topics"] is not None:
        topics = read_ids(given["topics"], "topics", with_defaults(ScoringOptions, options))
        qrels = dict.fromkeys(topics.to_pylist(), ()) if qrels is None else qrels
    elif qrels is None:
        raise UsageError("validate needs qrels, or the list of --topics.")
    evaluator = _ThoroughEvaluator(qrels, measures, **scoring)
    collectors: list[Collector[Any, Any]] = [Inspector.of(evaluator.job, given["max_depth"], given["min_judged"])]
    if given["topics"] is not None:
        if_missing: Severity = "error" if options.get("missing", "error") == "error" else "warning"
        collectors.append(Topics(IdSet(Ids(topics)), if_missing, "error"))
    elif evaluator.sides.queries is not None:
        if_missing = "error" if given["missing"] == "error" else "warning"
        collectors.append(Topics(IdSet(Ids(evaluator.sides.queries)), if_missing, "warning"))
    result = evaluator.score(evaluator.find(runs), *collectors)
    said_of_topics = ("missing-queries", "unjudged-queries") if len(collectors) > 1 else ()
    problems = [problem for problem in result.reported if problem.code not in said_of_topics]
    if not has_qrels:
        problems = [replace(each, message=each.message.replace("the qrels", "the topics")) for each in problems]
    table = problem_table(all_problems(problems, result.runs))
    facts = {"table": "problems", "limits": {"max_depth": given["max_depth"], "min_judged": given["min_judged"]}}
    return output.table(Report(table, result.provenance | facts, result.inputs))
