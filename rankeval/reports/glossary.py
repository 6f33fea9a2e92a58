"""What each sheet and column means, for the page and the workbook."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.registry import REGISTRY

# Provenance that only repeats a table, for programs that read the report back.
DETAIL = ("per_query", "problems", "counts", "means", "tallies", "significance", "members", "measured")

COLUMNS = {
    "run": "The run's name.",
    "team": "The team that sent the run.",
    "query_id": "The query's id.",
    "doc_id": "The document's id.",
    "text": "The query's text.",
    "measure": "The measure.",
    "by": "The column of the table of queries that makes the groups.",
    "group": "The value that the group's queries have in that column.",
    "queries": "How many queries are in the mean.",
    "missing": "How many judged queries the run has no documents for.",
    "no_relevant": "How many queries are left out of the means because they have no relevant document.",
    "no_relevant_returned": "How many documents the run returned for the queries that have no relevant one.",
    "baseline": "The run that it is compared with.",
    "mean": "The run's mean, over the queries that both runs have.",
    "baseline_mean": "The baseline's mean, over the same queries.",
    "delta": "The run's mean minus the baseline's.",
    "ci_low": "The lower end of the confidence interval of delta.",
    "ci_high": "The upper end of the confidence interval of delta.",
    "effect_size": "Delta divided by the standard deviation of the per-query differences.",
    "p": "The two-sided p-value of this one test.",
    "p_adjusted": "The p-value, corrected for the number of comparisons. It decides what is significant.",
    "wins": "On how many queries the run has a higher value than the baseline.",
    "ties": "On how many queries the two runs have the same value.",
    "losses": "On how many queries the run has a lower value than the baseline.",
    "allowed_drop": "How far the gate lets the measure fall.",
    "detectable": "The smallest difference that the test would usually find.",
    "regressed": "Whether the measure fell further than the gate allows.",
    "severity": "A run with an error has no scores. A warning or a note leaves it scored.",
    "code": "A fixed name for the kind of problem.",
    "collection": "The test collection. The average is the plain mean of the collections' means.",
    "seed": "Which repeat of the run this is.",
    "seeds": "How many repeats of the run are averaged.",
    "qrels": "The set of judgments that is held against the reference.",
    "why_null": "Why a value in this row is undefined.",
    "query_text": "The query's text.",
    "doc_text": "The document's text.",
}

COLUMNS_OF_SHEET = {
    "leaderboard": {
        "rank": "The run's place by the first measure. Equal scores share a place.",
        "ci_low": "The lower end of the confidence interval of the first measure's mean.",
        "ci_high": "The upper end of the confidence interval of the first measure's mean.",
    },
    "queries": {
        "relevant": "How many documents are judged relevant.",
        "no_answer": "The query has no relevant document.",
    },
    "coverage": {
        "Judged@10": "The share of the top 10 documents that is judged.",
        "tie_range": "How far the order of documents with equal scores can move the first measure.",
        "relevant_in_pool": "How many relevant documents the run has within the pool's depth.",
        "unique_relevant": "How many of those no other run has within that depth.",
        "unique_to_team": "How many of those no other team has within that depth.",
    },
    "standing": {
        "score": "The run's mean.",
        "rank": "The run's place among all runs by this measure.",
        "min": "The lowest mean of any run.",
        "median": "The median of all runs' means.",
        "max": "The highest mean of any run.",
    },
    "reusability": {
        "unique_judged": "How many judged documents only this run's team brought to the pool.",
        "unique_relevant": "How many of those are relevant.",
        "score": "The run's score by the first measure.",
        "left_out": "The same, without the judgments that only its team brought to the pool.",
        "change": "The score when left out, minus the score.",
        "ranks_lost": "How many places the run then falls among the other runs' original scores.",
    },
    "labels": {
        "pairs": "How many pairs of a query and a document both sets judge.",
        "only_reference": "How many pairs only the reference judges.",
        "only_other": "How many pairs only the other set judges.",
        "agreement": "The share of the common pairs that get the same grade.",
        "kappa": "Cohen's kappa: agreement beyond chance, where 1 is perfect and 0 is chance.",
        "kappa_linear": "Kappa, with each disagreement weighted by the distance between the grades.",
        "kappa_quadratic": "Kappa, with each disagreement weighted by the square of that distance.",
        "kappa_binary": "Kappa on whether a document is relevant or not.",
        "alpha": "Krippendorff's alpha for ordinal grades.",
        "overlap": "The pairs that both sets call relevant, as a share of those that either does.",
        "alpha_all": "Krippendorff's alpha over all sets.",
        "kappa_fleiss": "Fleiss' kappa over all sets.",
    },
    "confusion": {
        "reference_grade": "The grade in the reference.",
        "other_grade": "The grade in the other set.",
        "pairs": "How many pairs of a query and a document have these two grades.",
    },
    "disagreements": {"spread": "The highest grade that the pair gets, minus the lowest."},
    "systems": {
        "tau": "Kendall's tau-b between the orders in which the two sets put the runs.",
        "tau_ap": "The AP rank correlation, in which the top of the order counts most.",
        "spearman": "Spearman's correlation between the two orders.",
        "both": "How many pairs of runs differ significantly under both sets, in the same direction.",
        "opposite": "How many differ significantly under both, in opposite directions.",
        "reference_only": "How many differ significantly only under the reference.",
        "other_only": "How many differ significantly only under the other set.",
        "neither": "How many differ significantly under neither.",
        "reference_best": "The best run under the reference.",
        "other_best": "The best run under the other set.",
    },
    "runs": {
        "reference_score": "The run's mean under the reference, on the queries that both sets judge.",
        "reference_rank": "Its place under the reference.",
        "other_score": "The run's mean under the other set, on the same queries.",
        "other_rank": "Its place under the other set.",
    },
    "estimates": {
        "queries": "How many queries both sets judge.",
        "other_queries": "How many queries only the other set judges.",
        "estimate": "The prediction-powered mean over all those queries.",
        "ci_low": "The lower end of the estimate's confidence interval.",
        "ci_high": "The upper end of the estimate's confidence interval.",
        "reference_mean": "The mean from the reference alone.",
        "reference_ci_low": "The lower end of that mean's confidence interval.",
        "reference_ci_high": "The upper end of that mean's confidence interval.",
        "other_mean": "The mean if the other set's grades are taken as true.",
    },
    "pool": {
        "relevance": "For the assessor's grade. An empty cell is not judged yet.",
        "best_rank": "The highest place that any run gives the document.",
        "runs": "How many runs have the document within the pool's depth.",
        "weight": "The sum of the RBP weights of its places in those runs.",
    },
    "problems": {
        "line": "The line, row or record where it first occurs.",
        "query_id": "The query where it first occurs.",
        "count": "How often it occurs.",
        "message": "What was found.",
    },
}

# For a column that is named by a measure and then one of these.
ENDINGS = {
    "min": "The lowest {} of any run.",
    "median": "The median {} over all runs.",
    "max": "The highest {} of any run.",
    "null": "How many queries have no value of {}, and are left out of its mean.",
    "sd": "The standard deviation of the seeds' means of {}.",
    "as scored": "The run's {}, as on the leaderboard.",
    "worst ties": "The run's {} if documents with equal scores come in the worst order.",
    "best ties": "The run's {} if documents with equal scores come in the best order.",
    "from baseline": "The run's {} minus the baseline's.",
    "from median": "The run's {} minus the median of all runs.",
}
CHANGES = ("from baseline", "from median")


class Glossary:
    """The meanings of the columns of one report, some of which are named after its measures."""

    def __init__(self, provenance: Provenance) -> None:
        self.measures = {measure.name: measure for measure in provenance.measures}
        self.measure_of_sheet = provenance.parts.get("suite", {}).get("sheets", {})
        self.alpha = provenance.comparison.alpha if provenance.comparison else None
        self.weights = provenance.weights
        self.test_with_best = provenance.parts.get("report", {}).get("tied_with_best") or ""

    def meaning(self, column: str, sheet: str) -> str:
        """Empty for a column of the user's own."""
        if sheet == "correlation" and column in self.measures:
            return f"Kendall's tau-b between the orders in which {column} and the row's measure put the runs."
        if column in self.measures:
            return _definition(self.measures[column])
        if column == "tied_with_best":
            return f"The test cannot tell the run from the best one. {self.test_with_best}".strip()
        if column == self.weights:
            return "The query's weight in every mean, interval and test."
        if sheet in self.measure_of_sheet and column != "run":
            scope = "averaged over the collections" if column == "average" else f"on {column}"
            return f"The run's {self.measure_of_sheet[sheet]}, {scope}."
        measure, _, baseline = column.partition(" p_adjusted vs ")
        if baseline:
            return f"The corrected p-value of the run's difference from {baseline} in {measure}."
        if parts := self._split(column):
            return ENDINGS[parts[1]].format(parts[0])
        return COLUMNS_OF_SHEET.get(sheet, {}).get(column) or COLUMNS.get(column, "")

    def measure_in(self, column: str, sheet: str) -> MeasureInfo | None:
        """The measure whose values, or changes, the column holds."""
        if sheet in self.measure_of_sheet:
            return self.measures.get(self.measure_of_sheet[sheet])
        name, ending = self._split(column) or (column, "")
        return None if ending == "sd" or sheet == "correlation" else self.measures.get(name)

    def is_change(self, column: str) -> bool:
        return column.endswith(CHANGES)

    def table(self, sheets: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
        rows = [(name, column, self.meaning(column, name)) for name, sheet in sheets.items() for column in sheet]
        return pd.DataFrame([row for row in rows if row[2]], columns=["sheet", "column", "meaning"])

    def _split(self, column: str) -> tuple[str, str] | None:
        found = ((column.removesuffix(f" {ending}"), ending) for ending in ENDINGS if column.endswith(f" {ending}"))
        return next((parts for parts in found if parts[0] in self.measures), None)


def _definition(measure: MeasureInfo) -> str:
    known = REGISTRY.get(re.split("[(@]", measure.definition)[0])
    summary = " ".join(known.definition.split("\n\n")[0].split()) if known else ""
    spelled_out = "" if measure.definition == measure.name and summary else f"{measure.definition}."
    return " ".join(filter(None, [spelled_out, summary, "Lower is better." * measure.lower_is_better]))


def provenance_table(provenance: Provenance) -> pd.DataFrame:
    def flattened(name: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for key, inner in value.items():
                if key not in DETAIL or isinstance(inner, str):
                    yield from flattened(f"{name} / {key}" if name else key, inner)
        elif isinstance(value, list):
            for number, inner in enumerate(value, 1):
                yield from flattened(f"{name} {number}", inner)
        else:
            yield name, "none" if value is None else str(value)

    return pd.DataFrame(list(flattened("", provenance.as_dict())), columns=["item", "value"])
