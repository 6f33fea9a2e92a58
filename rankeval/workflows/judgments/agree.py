"""Whether other sets of judgments agree with a reference, in their labels and in their conclusions."""

import math
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack, get_args

import pandas as pd

from rankeval.errors import InputError, UsageError, quoted, some
from rankeval.evaluation.job import Job
from rankeval.evaluation.provenance import InputInfo, Provenance
from rankeval.evaluation.queries import QuerySet
from rankeval.io.sources import paths_among
from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import among, declared, flag_of, with_defaults
from rankeval.options.judgments import AgreementTable, AgreeOnLabelsOptions, AgreeOptions, ManyQrelsLike, judges_named
from rankeval.options.output import FileOptions, OutputFormat, OutputOptions
from rankeval.options.scoring import ScoringOptions
from rankeval.options.suite import ReadScoresOptions
from rankeval.options.types import MeasuresLike, PathLike, RunsLike
from rankeval.parallel.threads import Threads
from rankeval.ranking.grades import NOT_JUDGED
from rankeval.readers.blocks import field_names
from rankeval.readers.discovery.finding import find_qrels, reading_of
from rankeval.reports.report import Report
from rankeval.statistics.method import Method
from rankeval.workflows.call import Call
from rankeval.workflows.judgments import findings
from rankeval.workflows.judgments.assessor_text import with_text
from rankeval.workflows.judgments.from_scores import read_sets, side_by_side
from rankeval.workflows.judgments.label_tables import Labels, confusion_table, disagreements_table, labels_table
from rankeval.workflows.judgments.sets import JudgmentSet, JudgmentSets, report_scales
from rankeval.workflows.judgments.sheets import AgreementInfo
from rankeval.workflows.judgments.system_tables import ScoredSets, can_estimate, estimates_table, system_tables
from rankeval.workflows.judgments.under_sets import jobs_of, requests_for, score_under_sets
from rankeval.workflows.output import write_report
from rankeval.workflows.reported import Reported
from rankeval.workflows.signatures import public

TABLES_ON_RUNS = ("systems", "runs", "estimates")
SPREADSHEETS = ("csv", "tsv", "xlsx")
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

    `systems` and `runs` are None without runs, the tables on labels are None with scores alone, and `estimates` is
    None unless the reference lacks some of a set's queries.
    """

    facts: Provenance
    inputs: Sequence[str]
    chosen: AgreementTable
    labels: pd.DataFrame | None = None
    confusion: pd.DataFrame | None = None
    disagreements: pd.DataFrame | None = None
    systems: pd.DataFrame | None = None
    runs: pd.DataFrame | None = None
    estimates: pd.DataFrame | None = None

    @property
    def findings(self) -> list[str]:
        info = self.facts.part("agreement", AgreementInfo)
        return [*info.findings, *info.details]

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
    reference: ManyQrelsLike | None = None,
    others: ManyQrelsLike | None = None,
    runs: RunsLike | None = None,
    measures: MeasuresLike | None = None,
    *,
    scores: Sequence[RunsLike] | Mapping[str, RunsLike] | None = None,
    **options: Unpack[AgreeOptions],
) -> Agreement:
    """Hold other sets of judgments against a reference: their labels, and with runs their conclusions.

    Args:
        reference: Qrels in any form that `evaluate` takes. Of several, the first is the reference.
        others: Qrels, a directory of them, a list, or a dict from names to qrels.
        runs: As for `evaluate`. Each is read once, and scored under every set.
        measures: As for `evaluate`. The findings speak of the first.
        scores: In the place of qrels and runs, the runs' per-query scores under each set, each as for `read_scores`.
            The first is the reference.

    Example:
        >>> import rankeval
        >>> people = {"q": {"a": 1, "b": 1, "c": 0, "d": 0}}
        >>> model = {"q": {"a": 1, "b": 0, "c": 0, "d": 0}}
        >>> rankeval.agree(people, model).labels[["pairs", "agreement", "kappa"]]
           pairs  agreement  kappa
        0      4       0.75    0.5
    """
    if (reference is None) == (scores is None) or (scores is not None and (others is not None or runs is not None)):
        raise UsageError("agree takes either sets of judgments and any --runs, or --scores.")
    texts = paths_among(options.get("query_info"), options.get("doc_info"))
    call = Call(AgreeOptions, options, reference, others, runs, scores, texts)
    if scores is None:
        agreement = _of_judgments(reference, others, runs, measures, call)
    else:
        agreement = _of_scores(scores, measures, call)
    agreement = replace(agreement, inputs=[*agreement.inputs, *texts])
    _require_no_added_column(agreement, call)
    call.output.write(agreement.as_report())
    return agreement


def _of_judgments(
    reference: Any, others: Any, runs: RunsLike | None, measures: MeasuresLike | None, call: Call[AgreeOptions]
) -> Agreement:
    given = call.options
    table = given["table"] or "labels"
    if given["per_query"] and table != "labels" and call.output.format not in ("xlsx", "html"):
        raise UsageError(f"-q is for the table of labels, so it cannot go with --table {table}.")
    if runs is None:
        unused = _flags_beyond(call, *declared(AgreeOnLabelsOptions), "rel", "exact_ids", "doc_ids")
        unused += ["A measure"] * (measures is not None) + [f"The table {table}"] * (table in TABLES_ON_RUNS)
        if unused:
            raise UsageError(f"{unused[0]} is about runs, and there are none. Name them with --runs.")
    requests = [] if runs is None else requests_for(measures, given)
    sets = _read(reference, others, call)
    jobs = jobs_of(sets, requests, measures is None, given["other_rel"])
    _require_estimable([job.queries for job in jobs], given)
    tables, info = _on_labels(sets, jobs, given)
    tables["disagreements"], text_problems = with_text(tables["disagreements"], given, sets.sides.options)

    problems = sets.problems() + text_problems
    facts = replace(Provenance.of_options(sets.sides.options), qrels=sets.described()[0], problems=problems)
    if runs is None:
        call.listener.problems(problems)
        return Agreement(facts.for_table("", agreement=info), sets.paths(), table, **tables)
    scored, result = score_under_sets(runs, sets, jobs, problems, call)
    facts = replace(facts, runs=list(map(InputInfo.of_run, result.runs)), problems=result.reported)
    on_runs, facts = _on_runs(scored, facts, info, given)
    return Agreement(facts, [*sets.paths(), *result.inputs], table, **tables, **on_runs)


def _of_scores(scores: Any, measures: MeasuresLike | None, call: Call[AgreeOptions]) -> Agreement:
    reading = among(ReadScoresOptions, call.stated)
    applicable = {*reading, *declared(SignificanceOptions), *declared(OutputOptions), "table", "workers"}
    if unused := _flags_beyond(call, *applicable - {"query_info"}):
        raise UsageError(f"{unused[0]} is about qrels or runs, so it cannot go with --scores.")
    sets = read_sets(scores, measures, reading | {"listener": call.listener})
    _require_estimable([each.queries for each in sets.values()], call.options)
    scored, problems = side_by_side(sets)
    call.listener.problems(problems)

    results = list(sets.values())
    runs = [replace(InputInfo.of_run(run), name=f"{name}/{run.name}") for name in sets for run in sets[name].runs]
    problems += [problem for each in results for problem in each.reported]
    facts = Provenance(scores=True, runs=runs, problems=problems)
    method = f"The per-query scores were read, and the reference's are those of {quoted(scored.sets[0].name)}."
    tables, facts = _on_runs(scored, facts, AgreementInfo([], [method], None, []), call.options)
    inputs = [path for each in results for path in each.inputs]
    return Agreement(facts, inputs, call.options["table"] or "systems", **tables)


def _flags_beyond(call: Call[AgreeOptions], *applicable: str) -> list[str]:
    is_set = [name for name, value in call.stated.items() if value is not None and value is not False]
    unused = [name for name in is_set if name not in (*applicable, "listener", "progress", "errors")]
    return [flag_of(name) for name in unused]


def _require_no_added_column(agreement: Agreement, call: Call[AgreeOptions]) -> None:
    """Only here is it known which columns of an earlier table of disagreements are the sets' own."""
    path = call.output.path
    if path is None or call.options["force"] or call.output.format not in SPREADSHEETS or not os.path.isfile(path):
        return
    sheet = "disagreements" if call.output.format == "xlsx" else None
    names = []
    with suppress(InputError):
        names = field_names(reading_of(path, "table", with_defaults(ScoringOptions, {"subset": sheet})))
    ours = agreement.sheets.get("disagreements", ())
    if "spread" in names and (added := [name for name in names if name not in ours]):
        raise UsageError(
            f"{path} may hold grades, under {some(added)}. Choose another name, or replace it with --force."
        )


def _require_estimable(queries: list[QuerySet], given: AgreeOptions) -> None:
    is_wanted = given["table"] == "estimates" or given["confidence"] != declared(AgreeOptions)["confidence"].default
    if is_wanted and not any(can_estimate(queries[0], each) for each in queries):
        raise UsageError(
            "Estimates and their intervals need a reference that judges some of another set's queries, but not all."
        )


def _on_runs(
    scored: ScoredSets, facts: Provenance, info: AgreementInfo, given: AgreeOptions
) -> tuple[dict[str, pd.DataFrame], Provenance]:
    """The tables, and the `facts` with the `info` on labels and that on runs."""
    comparisons = math.comb(len(scored.runs), 2)
    method = Method.of(given).for_family(comparisons)
    with Threads(given["workers"]) as threads:
        tables = system_tables(scored, method, threads)
    queries = tables["systems"]["queries"]
    tests = method.in_words(comparisons, (queries.min(), queries.max()))
    words = [*info.method, ORDERS, f"{tests} A difference is significant below {method.alpha:g}."]
    if (estimates := estimates_table(scored, method.confidence)) is not None:
        tables["estimates"] = estimates
        words.append(ESTIMATES.format(method.confidence * 100))
    main, details = findings.on_runs(tables, scored.tau_on_shared_pairs)
    info = replace(info, findings=info.findings + main, details=[*info.details, *details], method=words)
    facts = facts.for_table("", significance=method.facts(), agreement=info)
    return tables, replace(facts, measures=scored.measures)


def _read(reference: ManyQrelsLike, others: ManyQrelsLike | None, call: Call[AgreeOptions]) -> JudgmentSets:
    found = find_qrels(reference, call.scoring, "reference", judges_named(call.options), others)
    try:
        sets = JudgmentSets.read(found, call.scoring)
    except InputError as error:
        if error.problem.code != "wrong-order":
            raise
        message = "this is a run, not qrels. Give each run its own --runs, or name their directory with it."
        raise InputError(replace(error.problem, message=message)) from None
    if len(sets.sets) < 2:
        raise UsageError(
            "agree needs a reference and another set of judgments. For columns of one file, give --judges."
        )
    return sets


def _on_labels(
    sets: JudgmentSets, jobs: list[Job], given: AgreeOptions
) -> tuple[dict[str, pd.DataFrame], AgreementInfo]:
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
    main, details = findings.on_labels(pooled, labels[0].name, has_two_scales)
    return tables, AgreementInfo(main, [METHOD], jobs[1].options["rel"], sets.described()[1:], details)


def _labels_of(one: JudgmentSet, job: Job) -> Labels:
    judgments = job.judgments
    is_judged = judgments.grade != NOT_JUDGED
    return Labels(one.name, one.pair[judgments.first_lines][is_judged], judgments.grade[is_judged], job.options["rel"])
