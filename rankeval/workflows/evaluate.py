"""Scoring runs: `evaluate`, and the `Evaluator` that keeps its qrels prepared."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Unpack

from rankeval.errors import UsageError
from rankeval.evaluation import provenance
from rankeval.evaluation.job import Collector
from rankeval.evaluation.preparation import prepare, tried_out
from rankeval.evaluation.query_info import with_query_info
from rankeval.evaluation.updating import EarlierReport
from rankeval.io.sources import paths_among
from rankeval.measures.names import parse_all
from rankeval.options.commands import EvaluateOptions, EvaluateRunsOptions, EvaluatorOptions
from rankeval.options.declaration import among, with_defaults
from rankeval.options.running import RunningOptions
from rankeval.options.scoring import DEFAULT_MEASURES, QueryOptions, ScoringOptions
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.readers.discovery.finding import RunList, find_runs, reading_of
from rankeval.readers.formats import will_be_skipped
from rankeval.readers.reading import Mode, Reading
from rankeval.reports import workbook
from rankeval.workflows.output import Output
from rankeval.workflows.plan import Plan, carry_out, listener_for, update_in_words
from rankeval.workflows.result import Result
from rankeval.workflows.signatures import public


class Evaluator:
    """Reads the qrels once, and then scores any number of runs."""

    mode: ClassVar[Mode] = "strict"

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
        self.running = with_defaults(RunningOptions, options)
        given = with_defaults(ScoringOptions, options)
        requests = parse_all(DEFAULT_MEASURES if measures is None else measures, given["convention"])
        self.qrels = reading_of(qrels, "qrels", given, self.mode)
        job, self.sides = prepare(self.qrels, requests)
        job = tried_out(job, measures is None, self.qrels)
        scoring = job.options
        labels = [column.label for column in job.columns]
        queries = with_query_info(
            job.queries, labels, with_defaults(QueryOptions, options), scoring, self.qrels.reported
        )
        self.job = replace(job, queries=queries)

        source = self.qrels.source
        about_qrels = {"name": source.name, "file": source.label, "digest": self.qrels.digest}
        self.setting = provenance.of_options(scoring) | {"qrels": about_qrels | {"top_grade": job.judgments.scale.top}}
        self._inputs = [*source.paths, *self.sides.paths, *paths_among(options.get("query_info"))]

    def __repr__(self) -> str:
        measures = ", ".join(column.label for column in self.job.columns)
        return f"<Evaluator of {measures} on {len(self.job.queries):,} queries>"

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
        output = Output(options, self._inputs, runs)
        per_query = options.get("per_query", False)
        long = options.get("long", False)
        if (per_query or long) and output.path is None:
            raise UsageError("per_query and long choose the table for `output`. The result has both tables.")
        running = self.running | among(RunningOptions, options)
        plan = self.plan(self.find(runs), running=running)
        if output.format == "xlsx":
            rows = (self.rows_of_a_run() if per_query else 1) * (len(self.job.columns) if long else 1)
            self.require_sheet(plan, lambda runs: runs * rows, "per-query" if per_query else "summary")
        if (update := options.get("update")) is not None:
            plan = replace(plan, earlier=EarlierReport.read(update, plan.job, plan.setting))
        (result,) = carry_out([plan], running)
        if update is not None:
            listener_for(running).status(update_in_words(result.runs))
        if result.runs and output.path is not None:
            output.write(result.as_report(per_query, long))
        return result

    def find(self, runs: RunsLike) -> RunList:
        """The runs behind paths, lists and dicts."""
        return find_runs(runs, self.job.options, self.qrels.source)

    def plan(
        self, runs: RunList, collectors: Sequence[Collector[Any, Any]] = (), running: RunningOptions | None = None
    ) -> Plan:
        """For commands that collect more than scores, or that share their workers among several qrels."""
        running = running or self.running
        setting = self.setting
        if running["check"] or running["check_sample"]:
            from rankeval.crosscheck import handover
            from rankeval.crosscheck.checker import Checker

            qrels = handover.Qrels(self.qrels, self.sides.judgments(self.qrels.again()))
            checker = Checker(self.job, qrels, running["check_sample"])
            collectors = [*collectors, checker]
            setting = setting | {
                "check": {"against": f"ir-measures {checker.version}", "sample": running["check_sample"]}
            }
        job = replace(self.job, collectors=(*self.job.collectors, *collectors)) if collectors else self.job
        return Plan(job, runs.sources, self.qrels.problems() + runs.problems, setting, self._inputs)

    def score(self, runs: RunList, *collectors: Collector[Any, Any]) -> Result:
        return carry_out([self.plan(runs, collectors)], self.running)[0]

    def require_sheet(self, runs: RunList | Plan, rows_for: Callable[[int], int], what: str) -> None:
        """Refuse a table that is too long for xlsx before the work is done. Stray files do not count."""
        if rows_for(len(runs.sources)) > workbook.MOST_ROWS:
            strays = sum(will_be_skipped(Reading(source, "run", self.job.options)) for source in runs.sources)
            workbook.require_room(rows_for(len(runs.sources) - strays), what)

    def rows_of_a_run(self) -> int:
        """How many per-query rows each run has at least."""
        queries = self.job.queries
        return len(queries) if self.job.options["missing"] != "skip" else int(queries.set_aside.sum()) or 1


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
