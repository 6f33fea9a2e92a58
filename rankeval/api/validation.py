"""Every problem of every submission, in one pass."""

from typing import Unpack

import pandas as pd

from rankeval.api.evaluation import Evaluator
from rankeval.api.output import Output
from rankeval.api.signatures import public
from rankeval.evaluation.inspection import Inspector, all_problems
from rankeval.evaluation.scores import problem_table
from rankeval.options.commands import EvaluatorOptions, ValidateOptions
from rankeval.options.declaration import among, with_defaults
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.reports.report import Report


class _ThoroughEvaluator(Evaluator):
    mode = "thorough"


@public
def validate(
    qrels: QrelsLike, runs: RunsLike, measures: MeasuresLike | None = None, **options: Unpack[ValidateOptions]
) -> pd.DataFrame:
    """A row for each run and kind of problem: run, severity, code, line, query_id, count and message.

    Args:
        qrels: As for `evaluate`.
        runs: As for `evaluate`.
        measures: They give the cutoffs that ties and short lists are held against.

    Example:
        >>> import rankeval
        >>> rankeval.validate({"q": {"a": 1}}, {"q": {"a": float("nan")}})["code"].tolist()
        ['bad-score']
    """
    output = Output(options, qrels, runs)
    given = with_defaults(ValidateOptions, options)
    evaluator = _ThoroughEvaluator(qrels, measures, **among(EvaluatorOptions, options) | {"errors": "collect"})
    inspector = Inspector.of(evaluator.job, given["max_depth"], given["min_judged"])
    result = evaluator.score(evaluator.find(runs), inspector)
    table = problem_table(all_problems(result.reported, result.runs))
    facts = {"table": "problems", "limits": {"max_depth": given["max_depth"], "min_judged": given["min_judged"]}}
    return output.table(Report(table, result.provenance | facts, result.inputs))
