"""Every problem of every submission, in one pass."""

from typing import Any, Unpack

import pandas as pd

from rankeval.arrays.ids import Ids, IdSet
from rankeval.errors import Severity, UsageError
from rankeval.evaluation.diagnostics.inspection import Inspector, Topics, all_problems
from rankeval.evaluation.job import Collector
from rankeval.evaluation.scores import problem_table
from rankeval.options.commands import ValidateOptions
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.readers.side_tables import read_ids
from rankeval.reports.report import Report
from rankeval.workflows.call import Call
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public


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
    call = Call(ValidateOptions, {**options, "errors": "collect"}, qrels, runs, options.get("topics"))
    given = call.options
    has_qrels = qrels is not None
    if given["topics"] is not None:
        topics = read_ids(given["topics"], "topics", call.scoring)
        qrels = dict.fromkeys(topics.to_pylist(), ()) if qrels is None else qrels
    elif qrels is None:
        raise UsageError("validate needs qrels, or the list of --topics.")
    scorer = Scorer(qrels, measures, call.scoring, call.grouping, "thorough")
    collectors: list[Collector[Any, Any]] = [Inspector.of(scorer.job, given["max_depth"], given["min_judged"])]
    if given["topics"] is not None:
        if_missing: Severity = "error" if options.get("missing", "error") == "error" else "warning"
        collectors.append(Topics(IdSet(Ids(topics)), if_missing, "error"))
    elif scorer.sides.queries is not None:
        if_missing = "error" if given["missing"] == "error" else "warning"
        collectors.append(Topics(IdSet(Ids(scorer.sides.queries)), if_missing, "warning"))
    result = call.score(scorer.plan(scorer.find(runs), call.running, collectors))
    beside_the_point = ["missing-queries", "unjudged-queries"] if len(collectors) > 1 else []
    if not has_qrels:
        beside_the_point += ["excluded-judgments", "nothing-excluded"]
    problems = [problem for problem in result.reported if problem.code not in beside_the_point]
    table = problem_table(all_problems(problems, result.runs))
    limits = {"max_depth": given["max_depth"], "min_judged": given["min_judged"]}
    return call.output.table(Report(table, result.facts.for_table("problems", limits=limits), result.inputs))
