"""Whether other sets of judgments agree with a reference, in their labels and in their conclusions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack, get_args

import pandas as pd

from rankeval.errors import InputError, Problem, UsageError, quoted
from rankeval.evaluation.job import Job
from rankeval.evaluation.provenance import Provenance, as_plain
from rankeval.io.sources import paths_among
from rankeval.options.declaration import declared
from rankeval.options.judgments import AgreementTable, AgreeOnLabelsOptions, AgreeOptions, ManyQrelsLike
from rankeval.options.output import FileOptions, OutputFormat
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import MeasuresLike, PathLike, RunsLike
from rankeval.parallel.threads import Threads
from rankeval.readers.discovery.finding import RunList, find_qrels
from rankeval.reports.report import Report
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.assessor_text import with_text
from rankeval.workflows.judgments.findings import AgreementInfo, on_labels, on_runs, render
from rankeval.workflows.judgments.label_tables import Labels, confusion_table, disagreements_table, labels_table
from rankeval.workflows.judgments.sets import NOT_JUDGED, JudgmentSet, JudgmentSets, report_scales
from rankeval.workflows.judgments.under_sets import RunComparison, jobs_of, requests_for
from rankeval.workflows.output import write_report
from rankeval.workflows.reported import Reported
from rankeval.workflows.signatures import public

TABLES_ON_RUNS = ("systems", "runs", "estimates")
METHOD = (
    "Labels are compared on the pairs that both sets judge; a grade of -1 is not judged. Kappa is "
    "Cohen's, weighted by the distance between grades or by its square. Alpha is Krippendorff's, at the ordinal level."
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
        return Report(sheets[name], provenance, self.inputs, sheets, view=render)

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
    tables, findings = _on_labels(sets, jobs, given)
    tables["disagreements"], text_problems = with_text(tables["disagreements"], given, sets.sides.options)

    problems = sets.problems() + text_problems
    inputs = [*sets.paths(), *texts]
    provenance = Provenance.of_options(sets.sides.options)
    method = [METHOD]
    if runs is None:
        call.listener.problems(problems)
    else:
        comparison = RunComparison.of(runs, sets, jobs, problems, call)
        tables |= comparison.tables
        problems = comparison.result.reported
        inputs += comparison.result.inputs
        provenance = comparison.provenance
        method += comparison.method
        findings += on_runs(tables["systems"], tables.get("estimates"))

    described = sets.described()
    facts = AgreementInfo(findings, method, jobs[1].options["rel"], described[1:])
    provenance = replace(provenance.for_table("", agreement=as_plain(facts)), qrels=described[0], problems=problems)
    agreement = Agreement(
        **tables,
        findings=findings,
        facts=provenance,
        inputs=inputs,
        chosen=given["table"],
    )
    call.output.write(agreement.as_report())
    return agreement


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


def _on_labels(sets: JudgmentSets, jobs: list[Job], given: AgreeOptions) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The tables and the findings."""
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
    return tables, on_labels(pooled, labels[0].name, has_two_scales)


def _labels_of(one: JudgmentSet, job: Job) -> Labels:
    judgments = job.judgments
    is_judged = judgments.grade != NOT_JUDGED
    return Labels(one.name, one.pair[judgments.first_lines][is_judged], judgments.grade[is_judged], job.options["rel"])
