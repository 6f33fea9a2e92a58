"""Reads the qrels once, and makes the job that scores runs against them."""

from dataclasses import replace

from rankeval.errors import InputError
from rankeval.evaluation.diagnostics.symptoms import Diagnosis, report_on_qrels
from rankeval.evaluation.job import Job
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.side_inputs import SideInputs, judgments_in
from rankeval.measures.column import column_for, need_one_grade, notes_on
from rankeval.measures.names import Request
from rankeval.ranking.join import empty_ranking
from rankeval.ranking.judgments import Judgments, Lines
from rankeval.readers.reading import Reading


def prepare(qrels: Reading, requests: list[Request]) -> tuple[Job, SideInputs]:
    qrels.groups = any(request.measure.is_grouped for request in requests)
    lines = judgments_in(qrels)
    sides = SideInputs(qrels.options, lines)
    return prepare_job(qrels, requests, sides, sides.without_excluded(lines, qrels)), sides


def prepare_job(qrels: Reading, requests: list[Request], sides: SideInputs, lines: Lines) -> Job:
    options = sides.options
    columns = [column_for(request, options) for request in requests]
    judgments = Judgments(lines, qrels, need_one_grade(columns), sides.queries)
    for code, message in notes_on(columns, judgments).items():
        qrels.report("note", code, message)
    report_on_qrels(judgments, sides.collection, qrels)
    set_aside = (judgments.num_relevant(options["rel"]) == 0) & (options["no_relevant"] == "skip")
    queries = QuerySet(judgments.query_ids.array, set_aside, judgments.fingerprints)
    return Job(judgments, queries, columns, options, sides.steps, (Diagnosis.of(judgments, qrels),), qrels.mode)


def with_suitable_columns(job: Job, are_defaults: bool, qrels: Reading) -> Job:
    """Scoring an empty run finds parameters that do not suit the qrels, and prepares the ideal rankings."""
    nothing = empty_ranking(job.judgments)
    columns = []
    for column in job.columns:
        try:
            job.column_values(column, nothing)
            columns.append(column)
        except InputError as error:
            if not are_defaults:
                raise
            message = f"{column.label} is left out of the default measures, since that grade would rescale it."
            qrels.report("note", "left-out", message, error.problem.line)
    return replace(job, columns=columns)
