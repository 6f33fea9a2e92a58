"""What people are shown of a comparison. A suite and a campaign show their tests in the same way."""

from dataclasses import replace

from rankeval.reports import marks
from rankeval.reports.report import Report
from rankeval.reports.sheets import Description, Heading, Sheet
from rankeval.workflows.compare import comment, view

TESTS = Sheet(
    "Significance",
    "The difference is the run minus the baseline.",
    {
        "baseline": Heading("Baseline", "The run that it is compared with."),
        "verdict": Heading(
            "Verdict",
            "Whether the run is significantly better or worse than the baseline.",
            {"better": "better", "worse": "worse"},
        ),
        "mean": Heading("Mean", "The run's mean, over the queries that both runs have."),
        "baseline_mean": Heading("Baseline's mean", "The baseline's mean, over the same queries."),
        "delta": Heading("Difference", "The run's mean minus the baseline's."),
        "ci_low": Heading("Interval from", "The lower end of the confidence interval of the difference."),
        "ci_high": Heading("Interval to", "The upper end of the confidence interval of the difference."),
        "effect_size": Heading(
            "Effect size", "The difference divided by the standard deviation of the per-query differences."
        ),
        "p": Heading("Unadjusted p", "The two-sided p-value of this one test."),
        "p_adjusted": Heading(
            "Adjusted p", "The p-value, corrected for the number of comparisons. It decides what is significant."
        ),
        "wins": Heading("Higher on", "On how many queries the run has a higher value than the baseline."),
        "ties": Heading("Equal on", "On how many queries the two runs have the same value."),
        "losses": Heading("Lower on", "On how many queries the run has a lower value than the baseline."),
        "detectable": Heading(
            "Detectable", "The smallest true difference that a t-test on these queries finds four times in five."
        ),
        "judged": Heading("Judged", "The share of the run's documents that is judged, to the cutoff or to rank 10."),
        "baseline_judged": Heading("Baseline judged", "The same share for the baseline."),
        "delta_condensed": Heading("Condensed difference", "The difference once unjudged documents are removed."),
        "p_condensed": Heading("Condensed p", "The adjusted p-value once unjudged documents are removed."),
        "depends_on_unjudged": Heading(
            "Depends on unjudged", "The verdict changes once unjudged documents are removed.", {True: "doubt"}
        ),
        "p_lower": Heading("Lower p", "The adjusted p-value against the run being worse by the margin or more."),
        "p_upper": Heading("Upper p", "The adjusted p-value against the run being better by the margin or more."),
        "margin_verdict": Heading(
            "Against the margin",
            "Whether the run is equivalent, non-inferior or inferior to the baseline, or the test is inconclusive.",
            {"equivalent": "better", "non_inferior": "better", "inferior": "worse"},
        ),
        "queries_needed": Heading(
            "Queries needed", "On how many queries a t-test finds a difference of the margin four times in five."
        ),
        "allowed_drop": Heading("Allowed drop", "How far the gate lets the measure fall."),
        "regressed": Heading("Regressed", "Whether the measure fell further than the gate allows.", {True: "worse"}),
    },
    keys=("run", "baseline", "measure", "collection", "by", "group"),
    deciding=("regressed", "verdict", "margin_verdict", "delta", "allowed_drop", "p_adjusted", "mean", "baseline_mean"),
)


MOVED = Sheet(
    "What changed",
    "The two top lists side by side, for the queries where the first measure moved most. No grade means unjudged.",
    {
        "baseline": TESTS.headings["baseline"],
        "change": Heading("Change", "The run's value for the query, minus the baseline's."),
        "rank": Heading("Rank", "The place in both lists."),
        "baseline_doc_id": Heading("Baseline's document", "What the baseline has at this rank."),
        "baseline_grade": Heading("Baseline's grade", "The grade of the baseline's document."),
        "doc_id": Heading("Run's document", "What the run has at this rank."),
        "grade": Heading("Run's grade", "The grade of the run's document."),
    },
    keys=("run", "baseline", "query_id", "rank"),
    deciding=("baseline_doc_id", "baseline_grade", "doc_id", "grade", "change"),
)


def describe(report: Report) -> Description:
    table = marks.with_verdicts(report.table, report.provenance)
    tests = replace(
        TESTS,
        title="Comparison",
        text=f"{TESTS.text} {marks.legend(table, report.method)}",
        sort=next(iter(report.method.means), None),
        charts=("deltas",),
        on_page=lambda rows, _: marks.with_verdicts(rows, report.provenance),
        endings=lambda rows: {"verdict": " " + marks.of_pairs(rows)} if "verdict" in rows else {},
    )
    overall = replace(
        tests, title="All queries", text="The same tests on all queries together, corrected among themselves."
    )
    sheets = {"comparison": tests, "overall": overall, "moved": MOVED}
    description = Description("Comparison of runs", sheets, notes=[report.method.in_words], view=view.render)
    if "gate" not in report.provenance.parts:
        return replace(description, finding=view.finding(table, report.provenance, report.numbers))
    finding = f"{comment.outcome(report)}. {comment.finding(report)}"
    return replace(
        description, finding=finding, notes=[*comment.rule(report), *description.notes], markdown=comment.markdown
    )
