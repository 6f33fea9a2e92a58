"""Scoring runs: `evaluate`, and the `Evaluator` that keeps its qrels prepared."""

import pickle
from dataclasses import replace
from typing import Unpack

from rankeval.errors import UsageError
from rankeval.options.commands import EvaluateOptions, EvaluateRunsOptions, EvaluatorOptions
from rankeval.options.declaration import among, with_defaults
from rankeval.options.running import RunningOptions
from rankeval.options.scoring import QueryOptions, ScoringOptions
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.saved.updating import EarlierReport
from rankeval.workflows.batch import update_in_words
from rankeval.workflows.call import Call
from rankeval.workflows.result import Result
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public


class Evaluator:
    """Reads the qrels once, and then scores any number of runs. It can be pickled, to go to a pool of processes."""

    @public
    def __init__(
        self, qrels: QrelsLike, measures: MeasuresLike | None = None, **options: Unpack[EvaluatorOptions]
    ) -> None:
        """Read and index the qrels.

        Args:
            qrels: As for `evaluate`.
            measures: As for `evaluate`.

        Example:
            >>> import rankeval
            >>> evaluator = rankeval.Evaluator({"q": {"a": 1}}, "RR")
            >>> evaluator.evaluate({"q": {"b": 2.0, "a": 1.0}}).summary["RR"].item()
            0.5
        """
        self._running = among(RunningOptions, options)
        scoring = with_defaults(ScoringOptions, options)
        self._scorer = Scorer(qrels, measures, scoring, with_defaults(QueryOptions, options))

    def __getstate__(self) -> bytes:
        """Measures hold functions that `pickle` cannot name, as a notebook's are."""
        import cloudpickle

        return cloudpickle.dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def __repr__(self) -> str:
        job = self._scorer.job
        measures = ", ".join(column.label for column in job.columns)
        return f"<Evaluator of {measures} on {len(job.queries):,} queries>"

    @public
    def evaluate(self, runs: RunsLike, **options: Unpack[EvaluateRunsOptions]) -> Result:
        """Score one run or many.

        Args:
            runs: As for `rankeval.evaluate`.

        Example:
            >>> import rankeval
            >>> len(rankeval.Evaluator("data/sample/qrels.txt").evaluate("data/sample/runs").summary)
            6
        """
        scorer = self._scorer
        call = Call(EvaluateRunsOptions, {**self._running, **options}, scorer.inputs, runs)
        per_query = call.options["per_query"]
        long = call.options["long"]
        if (per_query or long) and call.output.path is None:
            raise UsageError("per_query and long choose the table for `output`. The result has both tables.")
        found = scorer.find(runs)
        plan = scorer.plan(found, call.running)
        if call.output.format == "xlsx":
            rows = (scorer.rows_of_a_run() if per_query else 1) * (len(scorer.job.columns) if long else 1)
            scorer.require_sheet(found, lambda runs: runs * rows, "per-query" if per_query else "summary")
        if (update := call.options["update"]) is not None:
            plan = replace(plan, earlier=EarlierReport.read(update, plan.job, plan.setting))
        result = call.score(plan)
        if update is not None:
            call.listener.status(update_in_words(result.runs))
        if result.runs and call.output.path is not None:
            call.output.write(result.as_report(per_query, long))
        return result


@public
def evaluate(
    qrels: QrelsLike, runs: RunsLike, measures: MeasuresLike | None = None, **options: Unpack[EvaluateOptions]
) -> Result:
    """Score runs against qrels. A bad run raises `InputError`, unless `errors="collect"`.

    Args:
        qrels: A path, URL, table, `{query: {doc: grade}}` or `{query: [relevant doc, ...]}`.
        runs: One run in any such form, a directory, a list of runs, or a dict from names to runs.
        measures: Names in any tool's spelling, or ir-measures' objects. `list_measures` has them all.

    Example:
        >>> import rankeval
        >>> rankeval.evaluate({"q1": {"a": 1}}, {"q1": {"b": 2.0, "a": 1.5}}, ["RR"]).summary
           run   RR  queries  missing
        0  run  0.5        1        0
    """
    evaluator = Evaluator(qrels, measures, **among(EvaluatorOptions, options))
    return evaluator.evaluate(runs, **among(EvaluateRunsOptions, options))
