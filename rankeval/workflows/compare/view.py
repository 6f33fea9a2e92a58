"""A comparison for people: its finding, its method, and its table on a terminal."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from rankeval.errors import counted, printable
from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.evaluation.queries import ALL
from rankeval.reports import marks, terminal
from rankeval.reports.report import Report
from rankeval.reports.terminal import PLAIN, Style, listed
from rankeval.statistics.pairs import BETTER, NOT_SIGNIFICANT, WORSE

RUNS_NAMED = 3
SIZES = ("queries", "baseline")
ALWAYS_SHOWN = ("mean", "delta", "interval", "p_adjusted", "W/T/L")
BEHIND_A_DOUBT = ("judged", "delta_condensed")
BEHIND_A_MARGIN = ("margin_verdict", "detectable", "queries_needed")
VERDICTS = {
    BETTER: "{are} significantly better than {baseline}",
    WORSE: "{are} significantly worse than {baseline}",
    NOT_SIGNIFICANT: "cannot be told from {baseline}",
}
MARGIN_VERDICTS = {
    "equivalent": "{are} equivalent to {baseline}",
    "non_inferior": "{are} not inferior to {baseline}",
    "inferior": "{are} inferior to {baseline}",
    "inconclusive": "may or may not be as good as {baseline}",
}


def signed(value: float, style: Style = PLAIN) -> str:
    return style.number(value, sign="+")


def interval(low: float, high: float, style: Style = PLAIN) -> str:
    return "-" if pd.isna(low) else f"[{signed(low, style)},{signed(high, style)}]"


def is_overall(table: pd.DataFrame) -> pd.Series:
    """Which rows are about all queries."""
    return table["by"] == ALL if "by" in table else pd.Series(True, table.index)


def finding(table: pd.DataFrame, provenance: Provenance, style: Style = PLAIN) -> str:
    """By the first measure that has verdicts."""
    table = marks.with_verdicts(table, provenance)
    tested = table[table["verdict"].notna()]
    if tested.empty or provenance.comparison is None:
        return ""
    measure = tested["measure"].iloc[0]
    pairs = tested[tested["measure"] == measure]
    overall = pairs[is_overall(pairs)]
    if overall.empty:
        significant = (pairs["verdict"] != NOT_SIGNIFICANT).sum()
        text = f"the difference is significant in {significant:,} of {counted(len(pairs), 'comparison')} within groups."
    elif marks.Marks.of([], provenance.comparison).baselines or len(overall) == 1:
        text = against_baselines(overall, provenance.comparison, style)
    else:
        lower_is_better = any(each.lower_is_better for each in provenance.measures if each.name == measure)
        text = _against_the_best(overall, pd.Series(provenance.comparison.means[measure], dtype=float), lower_is_better)
    return f"By {measure}, {text} {doubts_in_words(tested)}".rstrip()


def against_baselines(pairs: pd.DataFrame, method: ComparisonInfo, style: Style = PLAIN) -> str:
    """The verdicts of one measure on one set of queries."""
    clauses = []
    margin_clauses = []
    for baseline, rows in pairs.groupby("baseline", sort=False):
        clauses += _clauses(rows["run"], rows["verdict"], VERDICTS, baseline)
        if "detectable" in rows and (unclear := rows["detectable"][rows["verdict"] == NOT_SIGNIFICANT].max()) > 0:
            clauses[-1] += f" (the smallest detectable difference is {style.number(unclear)})"
        if method.margin:
            margin_clauses += _clauses(rows["run"], rows["margin_verdict"], MARGIN_VERDICTS, baseline)
    margin = f" With {marks.margin_in_words(method, style.percent)}, {'; '.join(margin_clauses)}."
    return f"{'; '.join(clauses)}." + margin * bool(margin_clauses)


def _clauses(runs: pd.Series, verdicts: pd.Series, phrases: Mapping[str, str], baseline: str) -> list[str]:
    clauses = []
    for verdict, phrase in phrases.items():
        if names := runs[verdicts == verdict].tolist():
            predicate = phrase.format(are="is" if len(names) == 1 else "are", baseline=baseline)
            clauses.append(f"{runs_in_words(names)} {predicate}")
    return clauses


def _against_the_best(pairs: pd.DataFrame, means: pd.Series, lower_is_better: bool) -> str:
    best = means.idxmin() if lower_is_better else means.idxmax()
    unclear = pairs[pairs["verdict"] == NOT_SIGNIFICANT]
    tied = [*unclear["run"][unclear["baseline"] == best], *unclear["baseline"][unclear["run"] == best]]
    rest = f"{runs_in_words(tied)} cannot be told from it" if tied else "differs significantly from every other run"
    return f"{best} has the best mean, and {rest}."


def runs_in_words(names: Sequence[str]) -> str:
    return listed(names) if len(names) <= RUNS_NAMED else counted(len(names), "run")


def doubts_in_words(pairs: pd.DataFrame) -> str:
    doubts = marks.count_in_doubt(pairs)
    verdicts = pairs["verdict"].count()
    subject = "This verdict" if verdicts == 1 else f"Of the {verdicts:,} verdicts, {doubts:,}"
    return f"{subject} {'depends' if doubts == 1 else 'depend'} on unjudged documents." if doubts else ""


def notes(table: pd.DataFrame, method: ComparisonInfo, style: Style = PLAIN) -> list[str]:
    lines = [f"{method.in_words} {marks.legend(table, method, percent=style.percent)}"]
    if (table["queries"] < 2).any():
        lines.append("A test or an interval needs two queries or more, so some have none.")
    if method.not_tested:
        lines.append(f"Not tested, since they are not means of per-query values: {', '.join(method.not_tested)}.")
    return lines


def render(report: Report, width: int | None) -> str:
    """A small table for each measure and baseline, and for each column that makes groups."""
    style = report.numbers
    table = marks.with_verdicts(report.table, report.provenance)
    parts = [terminal.wrapped(report.description.finding, width)] if report.description.finding else []
    # A campaign has hundreds of small tables, so what needs pandas is done once for all of them.
    texts = _texts(table, style)
    signs = marks.of_pairs(table).tolist()
    means = table["baseline_mean"].to_numpy(float)
    optional = table.reindex(columns=["by", "depends_on_unjudged", "margin_verdict"]).astype(object)
    in_doubt = optional["depends_on_unjudged"].isin([True]).to_numpy()
    has_margin = optional["margin_verdict"].notna().to_numpy()
    tables = table.groupby(["measure", "baseline", optional["by"].fillna(ALL)]).indices
    for (measure, baseline, by), rows in sorted(tables.items(), key=lambda item: item[1][0]):
        heading = f"{measure}, against {baseline}"
        if by != ALL:
            heading += f", by {by}"
            names = ["group", "run", *SIZES, *ALWAYS_SHOWN]
        elif len(np.unique(means[rows])) > 1:  # The runs have different queries.
            names = ["run", *SIZES, *ALWAYS_SHOWN]
        else:
            heading += f" ({texts['baseline'][rows[0]]})"
            names = ["run", *ALWAYS_SHOWN]
        if in_doubt[rows].any():
            names += BEHIND_A_DOUBT
        if has_margin[rows].any():
            names += BEHIND_A_MARGIN
        shown = {name: [texts[name][row] for row in rows] for name in names}
        marked = terminal.aligned([signs[row] or " " for row in rows], right=False)
        shown["p_adjusted"] = [p + sign for p, sign in zip(shown["p_adjusted"], marked)]
        is_right = [name not in ("group", "run") for name in shown]
        small_table = terminal.laid_out([[name, *cells] for name, cells in shown.items()], is_right, width)
        parts.append(f"{printable(heading)}\n{small_table}")
    return "\n".join([*parts, "".join(terminal.wrapped(note, width) for note in notes(table, report.method, style))])


def _texts(pairs: pd.DataFrame, style: Style) -> dict[str, list[str]]:
    """Each column that a small table may show."""
    plain = ["group", "run", "queries", "mean", "p_adjusted", *BEHIND_A_MARGIN]
    texts = {name: terminal.cells(pairs[name], style) for name in plain if name in pairs}
    texts["baseline"] = terminal.cells(pairs["baseline_mean"], style)
    texts["delta"] = [signed(delta, style) for delta in pairs["delta"]]
    texts["interval"] = [interval(low, high, style) for low, high in zip(pairs["ci_low"], pairs["ci_high"])]
    texts["W/T/L"] = list(map("{}/{}/{}".format, pairs["wins"], pairs["ties"], pairs["losses"], strict=False))
    if marks.count_in_doubt(pairs):
        shares = zip(pairs["judged"], pairs["baseline_judged"])
        texts["judged"] = [f"{run:.0%} vs {other:.0%}" for run, other in shares]
        texts["delta_condensed"] = [signed(delta, style) for delta in pairs["delta_condensed"]]
    return texts
