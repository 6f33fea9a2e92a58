"""Qrels that have been read and indexed, from which every command plans its batch of runs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from rankeval.evaluation.job import Collector
from rankeval.evaluation.preparation import prepare, with_suitable_columns
from rankeval.evaluation.provenance import CheckInfo, InputInfo, Provenance
from rankeval.evaluation.query_info import with_query_info
from rankeval.evaluation.reference import Reference, prepare_reference
from rankeval.io.sources import paths_among
from rankeval.measures.names import parse_all
from rankeval.options.running import RunningOptions
from rankeval.options.scoring import DEFAULT_MEASURES, QueryOptions, ScoringOptions
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.readers.blocks import will_be_skipped
from rankeval.readers.discovery.finding import RunList, find_runs, reading_of
from rankeval.readers.reading import Mode, Reading
from rankeval.reports import workbook
from rankeval.workflows.batch import Plan


class Scorer:
    """`setting` is the provenance that does not depend on the runs, and `inputs` the files that were read."""

    def __init__(
        self,
        qrels: QrelsLike | Reference,
        measures: MeasuresLike | None,
        scoring: ScoringOptions,
        grouping: QueryOptions,
        mode: Mode = "strict",
    ) -> None:
        requests = parse_all(DEFAULT_MEASURES if measures is None else measures, scoring["convention"])
        if isinstance(qrels, Reference):
            self.qrels = reading_of(qrels.run, "run", scoring, mode)
            job, self.sides = prepare_reference(self.qrels, requests)
        else:
            self.qrels = reading_of(qrels, "qrels", scoring, mode)
            job, self.sides = prepare(self.qrels, requests)
        job = with_suitable_columns(job, measures is None, self.qrels)
        labels = [column.label for column in job.columns]
        queries = with_query_info(job.queries, labels, grouping, job.options, self.qrels.reported)
        self.job = replace(job, queries=queries)

        source = self.qrels.source
        about_qrels = InputInfo(
            source.name,
            source.label,
            self.qrels.digest,
            job.judgments.scale.top,
            fields=self.qrels.column_names if self.qrels.is_inferred else None,
        )
        self.setting = replace(Provenance.of_options(job.options), qrels=about_qrels)
        self.inputs = [*source.paths, *self.sides.paths, *paths_among(grouping["query_info"])]

    def find(self, runs: RunsLike) -> RunList:
        """The runs behind paths, lists and dicts."""
        return find_runs(runs, self.job.options, self.qrels.source if self.qrels.kind == "qrels" else None)

    def plan(self, runs: RunList, running: RunningOptions, collectors: Sequence[Collector[Any, Any]] = ()) -> Plan:
        setting = self.setting
        if running["check"] or running["check_sample"]:
            from rankeval.crosscheck.checker import Checker

            checker = Checker(self.job, self.qrels, self.sides.judgments(self.qrels.again()), running["check_sample"])
            collectors = [*collectors, checker]
            setting = replace(setting, check=CheckInfo(f"ir-measures {checker.version}", running["check_sample"]))
        job = replace(self.job, collectors=(*self.job.collectors, *collectors)) if collectors else self.job
        return Plan(job, runs.sources, self.qrels.problems() + runs.problems, setting, self.inputs)

    def require_sheet(self, runs: RunList, rows_for: Callable[[int], int], what: str) -> None:
        """Refuse a table that is too long for xlsx before the work is done. Stray files do not count."""
        if rows_for(len(runs.sources)) > workbook.ROW_LIMIT:
            strays = sum(will_be_skipped(Reading(source, "run", self.job.options)) for source in runs.sources)
            workbook.require_room(rows_for(len(runs.sources) - strays), what)

    def rows_of_a_run(self) -> int:
        """How many per-query rows each run has at least."""
        queries = self.job.queries
        return len(queries) if self.job.options["missing"] != "skip" else int(queries.set_aside.sum()) or 1
