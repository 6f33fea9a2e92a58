"""What people are shown of a campaign's report, and what a team may see of it."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from rankeval.errors import counted, some
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.survey import JUDGED
from rankeval.reports.papers import paper
from rankeval.reports.report import CHOSEN_SHEET, Report
from rankeval.reports.sheets import PER_QUERY, PROBLEMS, Description, Heading, Sheet, named_after
from rankeval.statistics.overview import CampaignInfo
from rankeval.statistics.pairs import BETTER, WORSE
from rankeval.workflows.campaign import leaderboard
from rankeval.workflows.compare.sheets import TESTS
from rankeval.workflows.sheets import ROW_MARKS

# What changes places, and what changes its sign, when a pair is seen from the other side.
SIDES = [
    ("run", "baseline"),
    ("mean", "baseline_mean"),
    ("judged", "baseline_judged"),
    ("wins", "losses"),
    ("ci_low", "ci_high"),
]
SIGNED = ["delta", "ci_low", "ci_high", "effect_size", "delta_condensed"]

TEAM = {"team": Heading("Team", "The team that sent the run.")}
LEADERBOARD = TEAM | {
    "rank": Heading("Rank", "The run's place by the first measure. Equal scores share a place."),
    "ci_low": Heading("Interval from", "The lower end of the confidence interval of the first measure's mean."),
    "ci_high": Heading("Interval to", "The upper end of the confidence interval of the first measure's mean."),
    "depends_on_unjudged": Heading(
        "Depends on unjudged",
        "The run's verdict against the best one changes once unjudged documents are removed.",
        {True: "doubt"},
    ),
}
STANDING = {
    "score": Heading("Score", "The run's mean."),
    "rank": Heading("Rank", "The run's place among all runs by this measure."),
    "min": Heading("Lowest", "The lowest mean of any run."),
    "median": Heading("Median", "The median of all runs' means."),
    "max": Heading("Highest", "The highest mean of any run."),
    "better_than": Heading("Better than", "How many of all runs it is significantly better than."),
    "worse_than": Heading("Worse than", "How many of all runs it is significantly worse than."),
    "not_significant": Heading("Not told apart from", "How many of all runs the test cannot tell it from."),
    "depends_on_unjudged": Heading("Depend on unjudged", "How many of these verdicts depend on unjudged documents."),
}
QUERIES = {
    "relevant": Heading("Relevant", "How many documents are judged relevant."),
    "no_answer": Heading("No answer", "The query has no relevant document."),
}
COVERAGE = TEAM | {
    JUDGED: Heading(JUDGED, "The share of the top 10 documents that is judged."),
    "tie_range": Heading(
        "Range of ties", "How far the order of documents with equal scores can move the first measure."
    ),
    "relevant_in_pool": Heading("Relevant found", "How many relevant documents the run has within the pool's depth."),
    "unique_relevant": Heading("By this run alone", "How many of those no other run has within that depth."),
    "unique_to_team": Heading("By its team alone", "How many of those no other team has within that depth."),
}
REUSABILITY = TEAM | {
    "unique_judged": Heading(
        "Pooled by its team alone", "How many judged documents only this run's team brought to the pool."
    ),
    "unique_relevant": Heading("Of those, relevant", "How many of those are relevant."),
    "score": Heading("Score", "The run's score by the first measure."),
    "left_out": Heading("Left out", "The same, without the judgments that only its team brought to the pool."),
    "change": Heading("Change", "The score when left out, minus the score."),
    "ranks_lost": Heading("Ranks lost", "How many places the run then falls among the other runs' original scores."),
}


def describe(report: Report) -> Description:
    provenance = report.provenance
    info = provenance.part("report", CampaignInfo)
    sheets = _sheets(provenance, info)
    for name, notice in info.notices.items():
        sheets[name] = replace(sheets[name], notice=notice)
    name = provenance.table.removeprefix(CHOSEN_SHEET)
    if name == "report":
        name = "leaderboard" if "tied_with_best" in report.table else "groups"
    if not report.sheets:  # A saved report's one sheet is named after its kind. Only a leaderboard can be drawn alone.
        charts = sheets[name].charts if name == "leaderboard" else ()
        sheets[provenance.table] = replace(sheets[name], charts=charts, on_page=None, is_on_page=True)
    board = report.all_sheets.get("leaderboard", report.table if name == "leaderboard" else None)
    description = Description(
        f"{info.title}: {info.team}" if info.team else info.title,
        sheets,
        "" if board is None else leaderboard.finding(board, report, info),
        _notes(report, info),
    )
    if name == "leaderboard":
        return replace(description, view=leaderboard.view, latex=leaderboard.latex, markdown=leaderboard.markdown)
    if name == "groups":  # They are laid out for a paper as those of `eval` are.
        summary = replace(report, provenance=provenance.for_table("summary"), sheets=None)
        return replace(
            description,
            view=leaderboard.view if provenance.table == "report" and report.sheets else None,
            latex=lambda _: paper.latex(summary),
            markdown=lambda _: paper.markdown(summary),
        )
    return description


def _notes(report: Report, info: CampaignInfo) -> list[str]:
    provenance = report.provenance
    extent = counted(info.runs, "run")
    if "queries" in report.all_sheets:
        extent += f" on {counted(len(report.all_sheets['queries']), 'judged query' if provenance.qrels else 'query')}"
    notes = [f"{extent} from {provenance.qrels.name}." if provenance.qrels else f"{extent}, from their scores."]
    if info.rejected and not info.team:
        notes.append(f"Another {counted(len(info.rejected), 'run')} could not be scored: {some(info.rejected)}.")
    if info.chosen_from:
        notes.append(f"Each is its team's best, out of {info.chosen_from:,} runs in all.")
    if "relevant" in provenance.rules:
        notes.append(f"Relevant means {provenance.rules['relevant']}.")
    if info.team:
        notes.append("The other teams' runs appear only in counts, and in the minimum, median and maximum.")
    return notes


def _sheets(provenance: Provenance, info: CampaignInfo) -> dict[str, Sheet]:
    measures = provenance.measures
    first = measures[0].name
    tied = Heading(
        "Tied with the best",
        f"The test cannot tell the run from the best one. {info.tied_with_best or ''}".strip(),
        {True: "better"},
    )
    level = f"A verdict needs an adjusted p below {info.alpha:g}."
    tests = replace(TESTS, charts=("significance",), on_page=_both_ways, for_team="own runs")
    return {
        "leaderboard": Sheet(
            "Leaderboard",
            f"Runs are ranked by {first}. {info.legend} Choose a run to see it against the others.",
            LEADERBOARD | {"tied_with_best": tied},
            keys=("rank", "run"),
            deciding=(first, "tied_with_best", "depends_on_unjudged", "ci_low", "ci_high"),
            endings=partial(leaderboard.marks_of, info=info, measures=measures),
            charts=("leaderboard", "curves"),
            for_team="own runs",
        ),
        "groups": Sheet(
            "Groups",
            "Each run's means within each group of queries.",
            sort=first,
            charts=("groups",),
            for_team="own runs",
        ),
        "per_query": replace(PER_QUERY, headings=ROW_MARKS, charts=("changes",), for_team="own runs"),
        # A page works these out for the runs that its reader chooses. To a team they would give away the baseline.
        "differences": Sheet(
            "Differences",
            headings=named_after(measures, "from baseline", "The run's {} minus the baseline's.", is_change=True)
            | named_after(measures, "from median", "The run's {} minus the median of all runs.", is_change=True),
            is_on_page=False,
        ),
        "significance": replace(tests, text=f"{TESTS.text} {level} {info.methods['significance']}"),
        "significance_overall": replace(
            tests,
            title="Significance overall",
            text=f"The same tests on all queries together. {level} {info.methods.get('significance_overall')}",
        ),
        "queries": Sheet(
            "Queries",
            "Each query's lowest, median and highest score over all runs.",
            QUERIES
            | named_after(measures, "min", "The lowest {} of any run.")
            | named_after(measures, "median", "The median {} over all runs.")
            | named_after(measures, "max", "The highest {} of any run."),
            keys=("query_id",),
            deciding=(f"{first} median", f"{first} min", f"{first} max", "relevant"),
            charts=("queries",),
            charts_first=True,
            for_team="everything",
        ),
        "coverage": Sheet(
            "Coverage",
            "How much of each run is judged, what its ties could change, and what it alone found. "
            f"The pool's depth is {info.pool_depth:,}.",
            COVERAGE
            | named_after(measures[:1], "as scored", "The run's {}, as on the leaderboard.")
            | named_after(measures[:1], "worst ties", "The run's {} if equal scores come in the worst order.")
            | named_after(measures[:1], "best ties", "The run's {} if equal scores come in the best order."),
            deciding=(JUDGED, "tie_range"),
            for_team="own runs",
        ),
        "reusability": Sheet(
            "Reusability",
            f"How each run would score if its team had not fed the pool. {info.reusability}",
            REUSABILITY,
            deciding=("change", "ranks_lost", "score", "left_out"),
            charts=("reusability",),
            charts_first=True,
            for_team="own runs",
        ),
        "correlation": Sheet(
            "Measures",
            "Do the measures order the runs alike? 1 is the same order, and -1 the reverse.",
            {
                each.name: Heading(
                    each.name,
                    f"Kendall's tau-b between the orders in which {each.name} and the row's measure put the runs.",
                )
                for each in measures
            },
            has_scores=False,
            for_team="everything",
        ),
        "problems": PROBLEMS,
        "standing": Sheet("Standing", headings=STANDING, for_team="own runs"),
        "curves": Sheet("Curves", for_team="own runs"),
        "curve_ranges": Sheet("Range of the curves", for_team="everything"),
    }


def _both_ways(tests: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Each pair from either side, so that a filter by run finds all of its tests. Runs follow the leaderboard."""
    if tests.empty:
        return tests
    swapped = dict(SIDES) | {second: first for first, second in SIDES}
    mirrored = tests.rename(columns=swapped)
    for name in mirrored.columns.intersection(SIGNED):
        mirrored[name] = 0.0 - mirrored[name]
    if "verdict" in mirrored:
        mirrored["verdict"] = mirrored["verdict"].replace({BETTER: WORSE, WORSE: BETTER})
    both = pd.concat([tests, mirrored], ignore_index=True)
    runs = pd.Index(report.all_sheets["leaderboard"]["run"])
    block = tests.groupby([name for name in ("measure", "by", "group") if name in tests], sort=False).ngroup()
    order = np.lexsort((runs.get_indexer(both["baseline"]), runs.get_indexer(both["run"]), np.tile(block, 2)))
    return both.take(order).reset_index(drop=True)
