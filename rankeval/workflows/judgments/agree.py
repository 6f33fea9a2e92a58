"""Whether other sets of judgments agree with a reference, in their labels and in their conclusions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack, get_args

import pandas as pd

from rankeval.errors import InputError, Problem, UsageError, quoted
from rankeval.evaluation.job import Job
from rankeval.evaluation.provenance import InputInfo, Provenance, as_plain
from rankeval.evaluation.queries import QuerySet
from rankeval.io.sources import paths_among
from rankeval.options.declaration import declared
from rankeval.options.judgments import AgreementTable, AgreeOnLabelsOptions, AgreeOptions, ManyQrelsLike
from rankeval.options.output import FileOptions, OutputFormat
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import MeasuresLike, PathLike, RunsLike
from rankeval.parallel.threads import Threads
from rankeval.readers.discovery.finding import RunList, find_qrels
from rankeval.reports.report import Report
from rankeval.statistics.method import Method
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.assessor_text import with_text
from rankeval.workflows.judgments.findings import on_labels, on_runs
from rankeval.workflows.judgments.label_tables import Labels, confusion_table, disagreements_table, labels_table
from rankeval.workflows.judgments.sets import NOT_JUDGED, JudgmentSet, JudgmentSets, report_scales
from rankeval.workflows.judgments.sheets import AgreementInfo
from rankeval.workflows.judgments.system_tables import ScoredSets, can_estimate, estimates_table, system_tables
from rankeval.workflows.judgments.under_sets import jobs_of, requests_for, score_under_sets
from rankeval.workflows.output import write_report
from rankeval.workflows.reported import Reported
from rankeval.workflows.signatures import public

TABLES_ON_RUNS = ("systems", "runs", "estimates")
METHOD = (
    "Labels are compared on the pairs that both sets judge; a grade of -1 is not judged. Kappa is "
    "Cohen's, weighted by the distance between grades or by its square. Alpha is Krippendorff's, at the ordinal level."
)
ORDERS = "Runs are scored on the queries that both sets have. Tau is Kendall's tau-b, and tau_ap is tau_AP-b."
ESTIMATES = (
    "An estimate is the mean under the other set on the queries that only it judges, plus the reference's mean "
    "difference from it on the shared queries, which must be a random sample. Intervals are {:g}%."
)
TWO_SCALES = "If these are two scales, only kappa_binary and overlap compare like with like."


@dataclass(frozen=True, repr=False)
class Agreement(Reported):
    """The tables of `agree`, and its `findings` in words.

    `systems` and `runs` are None without runs, and `estimates` unless the reference lacks some of a set's queries.
    """

    labels: pd.DataFrame
    confusion: pd.DataFrame
    disagreements: pd.DataFrame
    findings: list[str]
    facts: Provenance
    inputs: Sequence[str]
    chosen: AgreementTable
    systems: pd.DataFrame | None = None
    runs: pd.DataFrame | None = None
    estimates: pd.DataFrame | None = None

    @property
    def sheets(self) -> dict[str, pd.DataFrame]:
        return {name: table for name in get_args(AgreementTable) if (table := getattr(self, name)) is not None}

    def as_report(self, table: AgreementTable | None = None) -> Report:
        name = table or self.chosen
        if name not in self.sheets:
            raise UsageError(f"There is no table {quoted(name)} here, only {', '.join(self.sheets)}.")
        sheets = {name: self.sheets[name]} | self.sheets | ({"problems": self.problems} if len(self.problems) else {})
        provenance = self.facts.for_table(f"agreement_{name}")
        return Report(sheets[name], provenance, self.inputs, sheets)

    @public
    def write(
        self,
        path: PathLike,
        *,
        table: AgreementTable | None = None,
        format: OutputFormat | None = None,
        **options: Unpack[FileOptions],
    ) -> None:
        """Write all tables as a workbook (.xlsx) or a web page (.html), or one table in any other format.

        Args:
            path: A file or URL.
            table: By default, the one that `agree` was asked for.
            format: By default, that of the path's extension.

        Example:
            >>> import rankeval
            >>> rankeval.agree({"q": {"a": 1}}, {"q": {"a": 0}}).write("differ.csv", table="disagreements")
        """
        write_report(self.as_report(table), path, format, options)


@public
def agree(
    reference: ManyQrelsLike,
    others: ManyQrelsLike | None = None,
    runs: RunsLike | None = None,
    measures: MeasuresLike | None = None,
    **options: Unpack[AgreeOptions],
) -> Agreement:
    """Hold other sets of judgments against a reference: their labels, and with runs their conclusions.

    Args:
        reference: Qrels in any form that `evaluate` takes. Of several, the first is the reference.
        others: Qrels, a directory of them, a list, or a dict from names to qrels.
        runs: As for `evaluate`. Each is read once, and scored under every set.
        measures: As for `evaluate`. The findings speak of the first.

    Example:
        >>> import rankeval
        >>> people = {"q": {"a": 1, "b": 1, "c": 0, "d": 0}}
        >>> model = {"q": {"a": 1, "b": 0, "c": 0, "d": 0}}
        >>> rankeval.agree(people, model).labels[["pairs", "agreement", "kappa"]]
           pairs  agreement  kappa
        0      4       0.75    0.5
    """
    texts = paths_among(options.get("query_info"), options.get("doc_info"))
    call = Call(AgreeOptions, options, reference, others, runs, texts)
    given = call.options
    if given["per_query"] and given["table"] != "labels" and call.output.format not in ("xlsx", "html"):
        raise UsageError(f"-q is for the table of labels, so it cannot go with --table {given['table']}.")
    if runs is None:
        _refuse_options_for_runs(options, measures)
    requests = [] if runs is None else requests_for(measures, given)
    sets = _read(reference, others, call.scoring)
    jobs = jobs_of(sets, requests, measures is None, given["other_rel"])
    _require_estimable([job.queries for job in jobs], given)
    found = _on_labels(sets, jobs, given)
    found.tables["disagreements"], text_problems = with_text(found.tables["disagreements"], given, sets.sides.options)

    problems = sets.problems() + text_problems
    inputs = [*sets.paths(), *texts]
    provenance = Provenance.of_options(sets.sides.options)
    if runs is None:
        call.listener.problems(problems)
    else:
        scored, result = score_under_sets(runs, sets, jobs, problems, call)
        found += _on_runs(scored, given)
        problems = result.reported
        inputs += result.inputs
        provenance = replace(provenance, measures=scored.measures, runs=list(map(InputInfo.of_run, result.runs)))

    described = sets.described()
    facts = AgreementInfo(found.findings, found.method, jobs[1].options["rel"], described[1:])
    provenance = provenance.for_table("", **found.parts, agreement=as_plain(facts))
    provenance = replace(provenance, qrels=described[0], problems=problems)
    agreement = Agreement(
        **found.tables, findings=found.findings, facts=provenance, inputs=inputs, chosen=given["table"]
    )
    call.output.write(agreement.as_report())
    return agreement


@dataclass(frozen=True)
class _Found:
    """Tables, with their `findings` and `method` in words, and their `parts` of provenance."""

    tables: dict[str, pd.DataFrame]
    findings: list[str]
    method: list[str]
    parts: dict[str, Any]

    def __add__(self, more: _Found) -> _Found:
        return _Found(self.tables | more.tables, self.findings + more.findings, self.method + more.method, more.parts)


def _require_estimable(queries: list[QuerySet], given: AgreeOptions) -> None:
    is_wanted = given["table"] == "estimates" or given["confidence"] != declared(AgreeOptions)["confidence"].default
    if is_wanted and not any(can_estimate(queries[0], each) for each in queries):
        raise UsageError(
            "Estimates and their intervals need a reference that judges some of another set's queries, but not all."
        )


def _on_runs(scored: ScoredSets, given: AgreeOptions) -> _Found:
    comparisons = math.comb(len(scored.runs), 2)
    method = Method.of(given).for_family(comparisons)
    with Threads(given["workers"]) as threads:
        tables = system_tables(scored, method, threads)
    queries = tables["systems"]["queries"]
    tests = method.in_words(comparisons, (queries.min(), queries.max()))
    words = [ORDERS, f"{tests} A difference is significant below {method.alpha:g}."]
    if (estimates := estimates_table(scored, method.confidence)) is not None:
        tables["estimates"] = estimates
        words.append(ESTIMATES.format(method.confidence * 100))
    return _Found(tables, on_runs(tables, scored.tau_on_shared_pairs), words, {"significance": method.facts()})


def _refuse_options_for_runs(options: AgreeOptions, measures: MeasuresLike | None) -> None:
    used = (*declared(AgreeOnLabelsOptions), "rel", "exact_ids", "doc_ids", "listener", "progress", "errors")
    is_set = [name for name, value in options.items() if value is not None and value is not False]
    unused = [f"--{name.replace('_', '-')}" for name in is_set if name not in used]
    unused += ["A measure"] * (measures is not None)
    unused += [f"The table {name}" for name in TABLES_ON_RUNS if options.get("table") == name]
    if unused:
        raise UsageError(f"{unused[0]} is about runs, and there are none. Name them with --runs.")


def _read(reference: ManyQrelsLike, others: ManyQrelsLike | None, options: ScoringOptions) -> JudgmentSets:
    first = find_qrels(reference, options, "reference")
    rest = RunList([], []) if others is None else find_qrels(others, options, "other")
    try:
        sets = JudgmentSets.read(RunList(first.sources + rest.sources, first.problems + rest.problems), options)
    except InputError as error:
        if error.problem.code != "wrong-order":
            raise
        message = "this is a run, not qrels. Give each run its own --runs, or name their directory with it."
        raise InputError(replace(error.problem, message=message)) from None
    if len(sets.sets) < 2:
        raise UsageError("agree needs a reference and at least one other set of judgments.")
    if len(first.sources) > 1:
        message = f"the first set, {quoted(sets.sets[0].name)}, is the reference."
        sets.skipped.append(Problem("note", "reference", message))
    return sets


def _on_labels(sets: JudgmentSets, jobs: list[Job], given: AgreeOptions) -> _Found:
    has_two_scales = jobs[0].options["rel"] != jobs[1].options["rel"]
    if has_two_scales:
        report_scales(sets.sets, "note", TWO_SCALES)
    else:
        report_scales(sets.sets, "warning", f"{TWO_SCALES} Give each scale its threshold, with -l and --other-rel.")

    labels = list(map(_labels_of, sets.sets, jobs, strict=False))
    with Threads(given["workers"]) as threads:
        pooled = labels_table(labels, sets.pairs, False, threads)
        tables = {
            "labels": labels_table(labels, sets.pairs, True, threads) if given["per_query"] else pooled,
            "confusion": confusion_table(labels, sets.pairs, threads),
            "disagreements": disagreements_table(labels, sets.pairs),
        }
    for other, shared in zip(sets.sets[1:], pooled["pairs"]):
        if not shared:
            other.reading.report("warning", "no-common-pair", "it judges no pair that the reference judges.")
    return _Found(tables, [on_labels(pooled, labels[0].name, has_two_scales)], [METHOD], {})


def _labels_of(one: JudgmentSet, job: Job) -> Labels:
    judgments = job.judgments
    is_judged = judgments.grade != NOT_JUDGED
    return Labels(one.name, one.pair[judgments.first_lines][is_judged], judgments.grade[is_judged], job.options["rel"])
