"""The headings and sentences of a page."""

from dataclasses import replace

import pandas as pd

from rankeval.errors import counted
from rankeval.reports.report import Report

TITLES = {
    "comparison": "Comparison of runs",
    "problems": "Problems in the runs",
    "explanation": "Rankings explained",
    "suite": "Runs across collections",
    "agreement": "Agreement of judgments",
    "pool": "Documents to judge",
    "qrels": "Judgments",
    "data": "Table",
}

# Each sheet's heading, and what it holds.
SHEETS = {
    "leaderboard": ("Leaderboard", "Choose a run to see it against the others. Click a heading to sort."),
    "groups": ("Groups", "Each run's means within each group of queries."),
    "summary": ("Summary", "Each run's means."),
    "per_query": ("Per-query scores", "Every run's value for every query."),
    "significance": ("Significance", "Delta is the run minus the baseline."),
    "significance_overall": ("Significance overall", "The same tests on all queries together."),
    "comparison": ("Comparison", "Delta is the run minus the baseline."),
    "queries": ("Queries", "Each query's lowest, median and highest score over all runs."),
    "coverage": ("Coverage", "How much of each run is judged, what its ties could change, and what it alone found."),
    "reusability": ("Reusability", "How each run would score if its team had not fed the pool."),
    "correlation": ("Measures", "Do the measures order the runs alike? 1 is the same order, and -1 the reverse."),
    "problems": ("Problems", "A run with an error has no scores."),
    "provenance": ("Provenance", "The versions, conventions and inputs behind these numbers."),
    "labels": ("Labels", "How far each set's grades agree with the reference's, on the pairs that both judge."),
    "confusion": ("Confusion", "How often each grade of the reference meets each grade of the other set."),
    "disagreements": ("Disagreements", "Each pair on which the sets differ, with the widest differences first."),
    "systems": ("Systems", "Whether the sets order the runs alike, and find the same differences significant."),
    "runs": ("Runs", "Each run's score and rank under each set."),
    "estimates": ("Estimates", "Means over all queries, with the other set's bias corrected by the reference."),
}


def title(report: Report) -> str:
    facts = report.provenance.parts.get("report")
    if facts:
        return f"{facts['title']}: {facts['team']}" if "team" in facts else facts["title"]
    return TITLES.get(report.provenance.table.partition("_")[0], "Scores")


def introduction(report: Report) -> list[str]:
    provenance = report.provenance
    sentences = []
    if report.figures:
        facts = provenance.parts["report"]
        queries = counted(len(report.all_sheets["queries"]), "judged query")
        sentences.append(
            f"{counted(facts['runs'], 'run')} on {queries} from {provenance.qrels and provenance.qrels.name}."
        )
        sentences.append(f"Relevant means {provenance.rules['relevant']}.")
        if "team" in facts:
            sentences.append("The other teams' runs appear only in the minimum, median and maximum.")
    if provenance.weights:
        sentences.append(f"Means, intervals and tests are weighted by {provenance.weights}.")
    if provenance.check:
        sentences.append(f"Checked against {provenance.check.against}.")
    if report.style["percent"]:
        sentences.append("Scores are shown times 100.")
    return [*filter(None, [" ".join(sentences)]), *provenance.parts.get("agreement", {}).get("findings", ())]


def about_sheet(name: str, report: Report) -> tuple[str, str]:
    """Its heading, and a paragraph that includes its method."""
    provenance = report.provenance
    if measure := provenance.parts.get("suite", {}).get("sheets", {}).get(name):
        return measure, "Each run's mean on each collection."
    heading, text = SHEETS.get(name, (name.replace("_", " ").capitalize(), ""))
    return heading, f"{text} {_method(name, report)}".strip()


def _method(sheet: str, report: Report) -> str:
    provenance = report.provenance
    if facts := provenance.parts.get("report"):
        return {
            "leaderboard": f"Runs are ranked by {provenance.measures[0].name}.",
            "coverage": f"The pool's depth is {facts['pool_depth']:,}.",
            "reusability": facts.get("reusability", ""),
            **facts["methods"],
        }.get(sheet, "")
    if sheet in ("comparison", "significance") and (method := provenance.comparison):
        return method.in_words
    return " ".join(provenance.parts.get("agreement", {}).get("method", ())) if sheet == "provenance" else ""


def with_verdicts(report: Report) -> Report:
    """Tests get a verdict, and a campaign's get each pair in both directions."""
    lower_is_better = [measure.name for measure in report.provenance.measures if measure.lower_is_better]
    sheets = dict(report.all_sheets)
    for name, tests in report.all_sheets.items():
        if "p_adjusted" not in tests or "delta" not in tests:
            continue
        if "verdict" not in tests:
            alpha = (report.provenance.parts.get("report") or vars(report.method))["alpha"]
            is_better = (tests["delta"] > 0) != tests["measure"].isin(lower_is_better)
            verdict = is_better.map({True: "better", False: "worse"})
            tests = tests.assign(verdict=verdict.where(tests["p_adjusted"] < alpha, "not significant"))
        if (
            report.figures
            and not (
                (tests["run"] == tests["baseline"][:1].sum()) & (tests["baseline"] == tests["run"][:1].sum())
            ).any()
        ):
            swapped = {"run": "baseline", "mean": "baseline_mean", "ci_low": "ci_high", "wins": "losses"}
            turned = tests.rename(columns=swapped | {other: one for one, other in swapped.items()})
            turned[["delta", "ci_low", "ci_high", "effect_size"]] *= -1
            turned["verdict"] = turned["verdict"].replace({"better": "worse", "worse": "better"})
            tests = pd.concat([tests, turned], ignore_index=True)
        sheets[name] = tests
    return replace(report, sheets=sheets)
