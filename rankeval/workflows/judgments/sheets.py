"""What people are shown of `agree`, `pool` and `merge`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from rankeval.evaluation.provenance import InputInfo, if_stated
from rankeval.reports import terminal
from rankeval.reports.report import Report
from rankeval.reports.sheets import PROVENANCE, Description, Heading, Sheet
from rankeval.workflows.judgments.label_tables import OVER_ALL_SETS

OF_ANY = {
    "qrels": Heading("Judgments", "The set of judgments that is held against the reference."),
    "why_null": Heading("Why undefined", "Why a value in this row is undefined."),
}
LABELS = {
    "pairs": Heading("Pairs", "How many pairs of a query and a document both sets judge."),
    "only_reference": Heading("Only in the reference", "How many pairs only the reference judges."),
    "only_other": Heading("Only in this set", "How many pairs only the other set judges."),
    "agreement": Heading("Same grade", "The share of the common pairs that get the same grade."),
    "kappa": Heading("Kappa", "Cohen's kappa: agreement beyond chance, where 1 is perfect and 0 is chance."),
    "kappa_linear": Heading(
        "Linear kappa", "Kappa, with each disagreement weighted by the distance between the grades."
    ),
    "kappa_quadratic": Heading(
        "Quadratic kappa", "Kappa, with each disagreement weighted by the square of that distance."
    ),
    "kappa_binary": Heading("Binary kappa", "Kappa on whether a document is relevant or not."),
    "alpha": Heading("Alpha", "Krippendorff's alpha for ordinal grades."),
    "overlap": Heading("Overlap", "The pairs that both sets call relevant, as a share of those that either does."),
    "alpha_all": Heading("Alpha of all sets", "Krippendorff's alpha over all sets."),
    "kappa_fleiss": Heading("Fleiss' kappa", "Fleiss' kappa over all sets."),
}
CONFUSION = {
    "reference_grade": Heading("Reference's grade", "The grade in the reference."),
    "other_grade": Heading("This set's grade", "The grade in the other set."),
    "pairs": Heading("Pairs", "How many pairs of a query and a document have these two grades."),
}
SYSTEMS = {
    "tau": Heading("Tau", "Kendall's tau-b between the orders in which the two sets put the runs."),
    "tau_ap": Heading("AP correlation", "The AP rank correlation, in which the top of the order counts most."),
    "spearman": Heading("Spearman", "Spearman's correlation between the two orders."),
    "both": Heading(
        "Significant under both", "How many pairs of runs differ significantly under both sets, in the same direction."
    ),
    "opposite": Heading("Opposite", "How many differ significantly under both, in opposite directions."),
    "reference_only": Heading("Only under the reference", "How many differ significantly only under the reference."),
    "other_only": Heading("Only under this set", "How many differ significantly only under the other set."),
    "neither": Heading("Under neither", "How many differ significantly under neither."),
    "reference_best": Heading("Reference's best", "The best run under the reference."),
    "other_best": Heading("This set's best", "The best run under the other set."),
}
RUNS = {
    "reference_score": Heading(
        "Reference's score", "The run's mean under the reference, on the queries that both sets judge."
    ),
    "reference_rank": Heading("Reference's rank", "Its place under the reference."),
    "other_score": Heading("This set's score", "The run's mean under the other set, on the same queries."),
    "other_rank": Heading("This set's rank", "Its place under the other set."),
}
ESTIMATES = {
    "queries": Heading("Shared queries", "How many queries both sets judge."),
    "other_queries": Heading("Further queries", "How many queries only the other set judges."),
    "estimate": Heading("Estimate", "The prediction-powered mean over all those queries."),
    "ci_low": Heading("Interval from", "The lower end of the estimate's confidence interval."),
    "ci_high": Heading("Interval to", "The upper end of the estimate's confidence interval."),
    "reference_mean": Heading("Reference's mean", "The mean from the reference alone."),
    "reference_ci_low": Heading("Its interval from", "The lower end of that mean's confidence interval."),
    "reference_ci_high": Heading("Its interval to", "The upper end of that mean's confidence interval."),
    "other_mean": Heading("This set's mean", "The mean if the other set's grades are taken as true."),
}
AGREEMENT = {
    "labels": Sheet(
        "Labels",
        "How far each set's grades agree with the reference's, on the pairs that both judge.",
        OF_ANY | LABELS,
        deciding=("kappa", "agreement", "pairs"),
        sort="kappa",
    ),
    "confusion": Sheet(
        "Confusion",
        "How often each grade of the reference meets each grade of the other set.",
        OF_ANY | CONFUSION,
        charts=("confusions",),
        charts_first=True,
    ),
    "disagreements": Sheet(
        "Disagreements",
        "Each pair on which the sets differ, with the widest differences first.",
        {"spread": Heading("Spread", "The highest grade that the pair gets, minus the lowest.")},
    ),
    "systems": Sheet(
        "Systems",
        "Whether the sets order the runs alike, and find the same differences significant.",
        OF_ANY | SYSTEMS,
        deciding=("tau", "opposite", "reference_only", "other_only"),
        sort="tau",
    ),
    "runs": Sheet(
        "Runs",
        "Each run's score and rank under each set.",
        OF_ANY | RUNS,
        deciding=("reference_rank", "other_rank"),
        sort="reference_rank",
        charts=("scores_under_both",),
        charts_first=True,
    ),
    "estimates": Sheet(
        "Estimates",
        "Means over all queries, with the other set's bias corrected by the reference.",
        OF_ANY | ESTIMATES,
        deciding=("estimate", "ci_low", "ci_high"),
        charts=("estimates",),
    ),
}
POOL = Sheet(
    "Pool",
    headings={
        "relevance": Heading("Grade", "For the assessor's grade. An empty cell is not judged yet."),
        "best_rank": Heading("Best rank", "The highest place that any run gives the document."),
        "runs": Heading("Runs", "How many runs have the document within the pool's depth."),
        "weight": Heading("Weight", "The sum of the RBP weights of its places in those runs."),
    },
)


@dataclass(frozen=True)
class AgreementInfo:
    """What `agree` adds to provenance. The reference is there as the qrels."""

    findings: list[str]
    method: list[str]
    other_rel: float | None
    others: list[InputInfo]
    details: Sequence[str] = ()


@dataclass(frozen=True)
class MergeInfo:
    rule: str
    method: str
    conflicts: int
    sets: list[InputInfo]
    second_column: str | None = if_stated()


@dataclass(frozen=True)
class PoolInfo:
    method: str
    budget: int | None
    per_team: int | None
    shuffled_with_seed: int | None
    qrels: list[InputInfo]


def describe(report: Report) -> Description:
    kind = report.provenance.table
    if kind == "pool":
        return Description("Documents to judge", {kind: POOL}, notes=[report.provenance.part("pool", PoolInfo).method])
    if kind == "qrels":
        return Description("Judgments", notes=[report.provenance.part("merge", MergeInfo).method])
    facts = report.provenance.part("agreement", AgreementInfo)
    sheets = AGREEMENT | {
        kind: AGREEMENT[kind.removeprefix("agreement_")],  # A saved report's only sheet is named after its kind.
        "provenance": replace(PROVENANCE, text=" ".join([PROVENANCE.text, *facts.method])),
    }
    return Description("Agreement of judgments", sheets, " ".join(facts.findings), facts.details, _for_terminal)


def _for_terminal(report: Report, width: int | None) -> str:
    """Reasons and the values over all sets would repeat in each row, so they are said in words."""
    table = report.table
    texts = table["why_null"].dropna().unique() if "why_null" in table else []
    sentences = dict.fromkeys(sentence for text in texts for sentence in text.removesuffix(".").split(". "))
    reasons = [f"Why a value is undefined: {sentence}." for sentence in sentences]
    repeating = ["why_null", *(() if "query_id" in table else OVER_ALL_SETS)]
    shown = terminal.render(table.drop(columns=repeating, errors="ignore"), width, style=report.numbers)

    def wrapped(lines: list[str]) -> str:
        return "".join(terminal.wrapped(line, width, hanging="  ") for line in lines)

    facts = report.provenance.part("agreement", AgreementInfo)
    return "\n".join(filter(None, [wrapped([*facts.findings, *facts.details]), shown, wrapped(reasons)]))
