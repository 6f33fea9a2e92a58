"""Tables for papers, in Markdown and LaTeX: the best value in bold, and marks for significance."""

from collections.abc import Iterable
from dataclasses import replace

import pandas as pd

from rankeval.errors import counted, printable
from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.reports import marks
from rankeval.reports.papers import captions, typesetting
from rankeval.reports.papers.latex import best_setting
from rankeval.reports.papers.typesetting import Cell, Grid, heading, with_best
from rankeval.reports.report import CHOSEN_SHEET, Report
from rankeval.reports.terminal import Style, cells, is_numeric


def markdown(report: Report) -> str:
    own = report.description.markdown
    return own(report) if own else typesetting.markdown(_grid(report))


def latex(report: Report) -> str:
    own = report.description.latex
    return own(report) if own else best_setting(replace(_grid(report), label=label_of(report))).source()


def label_of(report: Report) -> str:
    """The file's name tells the tables of one paper apart."""
    return report.name or report.provenance.table


def _grid(report: Report) -> Grid:
    table = report.table
    provenance = report.provenance
    style = report.numbers
    if provenance.table == "comparison":
        return _comparison(marks.with_verdicts(table, provenance), provenance, report.method, style)
    if provenance.table == "summary":
        return _summary(table, provenance, style)
    labels = table.columns.tolist()
    caption = [captions.scale(style)]
    if provenance.table.startswith(CHOSEN_SHEET):
        name = provenance.table.removeprefix(CHOSEN_SHEET)
        headings = report.headings(name, table)
        labels = [headings[column].label for column in table]
        caption.insert(0, report.sheet(name).text)
    columns = [
        [Cell(printable(str(label))), *map(Cell, cells(column, style))]
        for label, (_, column) in zip(labels, table.items())
    ]
    numeric = [is_numeric(column) for _, column in table.items()]
    return Grid(columns, numeric, max(1, [*numeric, True].index(True)), captions.sentences(caption))


def _directions(provenance: Provenance) -> dict[str, bool | None]:
    return {measure.name: marks.direction(measure) for measure in provenance.measures}


def _groups(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [rows for _, rows in table.groupby(["by", "group"], sort=False)] if "group" in table else [table]


def _group_column(groups: list[pd.DataFrame], size: int) -> list[Cell]:
    """Each group is named in its first row."""
    kinds = list(dict.fromkeys(rows["by"].iloc[0] for rows in groups))
    column = [heading(kinds[0] if len(kinds) == 1 else "group")]
    for rows in groups:
        by, group = rows.iloc[0][["by", "group"]]
        column += [Cell(group if len(kinds) == 1 or by == group else f"{by}: {group}"), *[Cell("")] * (size - 1)]
    return column


def _in_groups(keys: list[list[Cell]], values: list[list[Cell]], groups: list[pd.DataFrame], caption: str) -> Grid:
    """The groups are equally long, and stand one below the other."""
    size = (len(keys[0]) - 1) // len(groups)
    if "group" in groups[0]:
        keys = [_group_column(groups, size), *keys]
    blocks = dict.fromkeys(range(size, size * len(groups), size), "") if size > 1 else {}
    return Grid([*keys, *values], [False] * len(keys) + [True] * len(values), len(keys), caption, blocks)


def _bold_in_words(table: pd.DataFrame, columns: Iterable[list[Cell]]) -> str:
    has_bold = any(cell.is_best for column in columns for cell in column)
    return f"The best value{' in each group' * ('group' in table)} is in bold." * has_bold


def _summary(table: pd.DataFrame, provenance: Provenance, style: Style) -> Grid:
    lower_is_better = _directions(provenance)
    extent = "the queries counted in each row"
    if table["queries"].nunique() == 1:
        extent = counted(table["queries"].iloc[0], "query") + " in each group" * ("group" in table)
        table = table if table["missing"].any() else table.drop(columns="queries")
    table = table if table["missing"].any() else table.drop(columns="missing")
    groups = _groups(table)
    runs, *values = (
        [
            Cell(name) if name in lower_is_better else heading(name),
            *(cell for rows in groups for cell in with_best(rows[name], lower_is_better.get(name), style)),
        ]
        for name in table.columns.drop(["by", "group"], errors="ignore")
    )
    nulls = [name for name in lower_is_better if f"{name} null" in table]
    method = captions.method({"": provenance}, lower_is_better, nulls)
    caption = captions.sentences(
        [f"Scores over {extent}.", captions.scale(style), _bold_in_words(table, values), method]
    )
    return _in_groups([runs], values, groups, caption)


def _comparison(table: pd.DataFrame, provenance: Provenance, facts: ComparisonInfo, style: Style) -> Grid:
    lower_is_better = _directions(provenance)
    runs = list(dict.fromkeys([*table["baseline"], *table["run"]]))
    if style.sort and style.sort in facts.means:
        overall = pd.Series(facts.means[style.sort], dtype=float)[runs]
        runs = list(overall.sort_values(ascending=bool(lower_is_better[style.sort]), kind="stable").index)
    signs = marks.Marks.of(runs, facts)
    groups = _groups(table)
    values = {measure: [Cell(measure)] for measure in table["measure"].unique()}
    for rows in groups:
        for measure, pairs in rows.groupby("measure", sort=False):
            means = _group_means(pairs) if "group" in pairs else pd.Series(facts.means[measure], dtype=float)
            column = with_best(means.reindex(runs).rename(measure), lower_is_better[measure], style)
            marked = zip(column, signs.for_pairs(pairs))
            values[measure] += [replace(cell, mark=mark) for cell, mark in marked]
    keys = [[heading("run"), *[Cell(run, mark=signs.letter(run)) for run in runs] * len(groups)]]
    if not signs.baselines:
        keys.insert(0, [Cell("#"), *[Cell(str(number + 1)) for number in range(len(runs))] * len(groups)])
    method = captions.method({"": provenance}, values, _measures_with_nulls(table, provenance))
    caveat = captions.OTHER_QUERIES * _has_other_means(table, facts.means)
    opening = f"Scores{' in each group' * ('group' in table)}, with tests of the runs' differences."
    tests = captions.tests(table, facts, signs.baselines_in_words(), style)
    caption = [opening, captions.scale(style), _bold_in_words(table, values.values()), tests, caveat, method]
    return _in_groups(keys, list(values.values()), groups, captions.sentences(caption))


def _has_other_means(table: pd.DataFrame, shown: dict[str, dict[str, float | None]]) -> bool:
    """Whether some test was on other queries than a mean in the table."""
    if "group" in table:
        return bool((table.groupby(["measure", "by", "group"])["queries"].nunique() > 1).any())
    return any(
        abs((shown[measure][run] or 0) - mean) > 1e-9
        for name, tested in (("run", "mean"), ("baseline", "baseline_mean"))
        for measure, run, mean in zip(table["measure"], table[name], table[tested])
    )


def _group_means(pairs: pd.DataFrame) -> pd.Series:
    """Each run's mean in the comparison that has most of its queries."""
    as_baseline = pairs[["baseline", "baseline_mean", "queries"]].set_axis(["run", "mean", "queries"], axis=1)
    both = pd.concat([pairs[["run", "mean", "queries"]], as_baseline])
    return both.sort_values("queries", ascending=False).drop_duplicates("run").set_index("run")["mean"].astype(float)


def _measures_with_nulls(table: pd.DataFrame, provenance: Provenance) -> list[str]:
    """Those whose pairs have fewer queries than missing queries can explain."""
    counts = [run.counts for run in provenance.runs if run.counts]
    skipped = max(each["missing"] for each in counts) if provenance.conventions["missing"] == "skip" else 0
    paired = table.groupby([name for name in ("measure", "by", "run", "baseline") if name in table])["queries"].sum()
    fewest = paired.groupby("measure").min()
    return [
        name for name in table["measure"].unique() if fewest[name] < min(each["queries"] for each in counts) - skipped
    ]
