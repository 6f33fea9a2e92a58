"""Tables for papers, in Markdown and LaTeX: the best value in bold, and marks for significance."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

import pandas as pd

from rankeval.errors import printable
from rankeval.evaluation.provenance import Provenance
from rankeval.reports.terminal import PLAIN, Style, cells, is_numeric, panels

ROWS_ON_A_PAGE = 40
CHARACTERS_IN_A_LINE = 76
COMPACT = "\\small\\setlength{\\tabcolsep}{2.5pt}\n"
UP, DOWN = "▲", "▼"
LATEX_WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "`": "{`}",
    "α": r"$\alpha$",
    UP: r"$\uparrow$",
    DOWN: r"$\downarrow$",
} | {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass(frozen=True)
class Cell:
    text: str
    is_best: bool = False
    mark: str = ""


@dataclass(frozen=True)
class PaperTable:
    """Each column starts with its heading. The first `keys` columns name the row."""

    columns: list[list[Cell]]
    is_numeric: list[bool]
    keys: int
    caption: str = ""


def _layout(table: pd.DataFrame, provenance: Provenance, style: Style) -> PaperTable:
    lower_is_better = {measure["name"]: measure["lower_is_better"] for measure in provenance.get("measures", ())}
    if provenance.get("table") == "comparison":
        return _comparison(table, provenance, lower_is_better, style)
    is_summary = provenance.get("table") == "summary"
    caption = f"Scores over the queries counted in each row. {_conventions(provenance)}" if is_summary else ""
    if is_summary and table["queries"].nunique() == 1:
        caption = f"Scores over {table['queries'].iloc[0]:,} queries. {_conventions(provenance)}"
        table = table if table["missing"].any() else table.drop(columns=["queries", "missing"])
    columns = [
        _column(column, lower_is_better.get(name) if is_summary else None, style) for name, column in table.items()
    ]
    numeric = [is_numeric(column) for _, column in table.items()]
    return PaperTable(columns, numeric, max(1, [*numeric, True].index(True)), caption)


def _conventions(provenance: Provenance) -> str:
    convention, relevant = provenance["conventions"]["convention"], provenance["rules"]["relevant"]
    return f"The best value is in bold. Convention: {convention}; relevant means {relevant}."


def _column(
    values: pd.Series, lower_is_better: bool | None, style: Style = PLAIN, marks: list[str] | None = None
) -> list[Cell]:
    """Values that print the same as the best are bold too. With no direction, none is."""
    texts, best = cells(values, style), None
    if lower_is_better is not None and len(values) > 1 and pd.api.types.is_float_dtype(values) and values.notna().any():
        best = texts[int(values.argmin() if lower_is_better else values.argmax())]
    body = [Cell(text, text == best, mark) for text, mark in zip(texts, marks or [""] * len(texts))]
    return [Cell(printable(str(values.name))), *body]


def _comparison(
    table: pd.DataFrame, provenance: Provenance, lower_is_better: dict[str, bool], style: Style
) -> PaperTable:
    method = provenance["comparison"]
    runs = list(dict.fromkeys([*table["baseline"], *table["run"]]))
    number = {run: place for place, run in enumerate(runs, 1)}
    columns = [_column(pd.Series(runs, name="run"), None)]
    for measure, pairs in table.groupby("measure", sort=False):
        significant = pairs[pairs["p_adjusted"] < method["alpha"]]
        is_better = (significant["delta"] > 0) != lower_is_better[measure]
        beaten: dict[str, list[int]] = {run: [] for run in runs}
        for run, baseline, wins in zip(significant["run"], significant["baseline"], is_better):
            beaten[run if wins else baseline].append(number[baseline if wins else run])
        arrows = dict(zip(significant["run"], significant["delta"].gt(0).map({True: UP, False: DOWN})))
        marks = [arrows.get(run, "") if method["baseline"] else _ranges(beaten[run]) for run in runs]
        means = pd.Series([method["means"][measure][run] for run in runs], name=measure, dtype=float)
        columns.append(_column(means, lower_is_better[measure], style, marks))
    level = f"adjusted p < {method['alpha']:g}"
    if method["baseline"]:
        legend = f"{UP} and {DOWN} mark a significant rise or fall from {method['baseline']} ({level})."
    else:
        legend = f"Superscripts give the rows that a run is significantly better than ({level})."
        columns.insert(0, _column(pd.Series(list(number.values()), name="#"), None))
    keys = 1 if method["baseline"] else 2
    numeric = [place >= keys for place in range(len(columns))]
    return PaperTable(columns, numeric, keys, f"{method['description']} {legend} {_conventions(provenance)}")


def _ranges(numbers: list[int]) -> str:
    stretches = [
        [each for _, each in run] for _, run in groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    ]
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in stretches)


def _rows(columns: list[list[Cell]], show: Callable[[Cell], str]) -> list[list[str]]:
    return [list(map(show, row)) for row in zip(*columns)]


def _for_markdown(text: str) -> str:
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|~$!]", r"\\\g<0>", text)


def markdown(table: pd.DataFrame, provenance: Provenance, style: Style = PLAIN) -> str:
    def show(cell: Cell) -> str:
        text = _for_markdown(cell.text)
        return (f"**{text}**" if cell.is_best else text) + (f"<sup>{cell.mark}</sup>" if cell.mark else "")

    layout = _layout(table, provenance, style)
    heading, *body = _rows(layout.columns, show)
    rule = ["---:" if numeric else ":---" for numeric in layout.is_numeric]
    lines = [f"| {' | '.join(row)} |\n" for row in (heading, rule, *body)]
    return "".join(lines) + (f"\n{_for_markdown(layout.caption)}\n" if layout.caption else "")


def _for_latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(LATEX_WORDS.get(character, character) for character in printable(text)))


def latex(table: pd.DataFrame, provenance: Provenance, style: Style = PLAIN) -> str:
    """Columns that would leave the page go into further tables, and many rows into a longtable."""
    layout = _layout(table, provenance, style)
    widths = [max(len(cell.text) + 2 * len(cell.mark) // 3 for cell in column) + 2 for column in layout.columns]
    groups = panels(widths, layout.keys, CHARACTERS_IN_A_LINE)
    rows = len(layout.columns[0]) - 1
    is_long = (rows + 2) * len(groups) > ROWS_ON_A_PAGE
    caption = f"\\caption{{{_for_latex(layout.caption)}}}" if layout.caption else ""
    parts = [_tabular(layout, group, is_long, caption if is_long and group is groups[0] else "") for group in groups]
    if is_long:
        return "% Needs \\usepackage{booktabs,longtable}\n{" + COMPACT + "\n".join(parts) + "}\n"
    body = "\n\\medskip\n".join(parts)
    table_start = "% Needs \\usepackage{booktabs}\n\\begin{table}\n\\centering" + COMPACT
    return f"{table_start}{caption}\n\\smallskip\n{body}\\end{{table}}\n"


def _tabular(layout: PaperTable, group: list[int], is_long: bool, caption: str) -> str:
    def show(cell: Cell) -> str:
        text = _for_latex(cell.text)
        mark = f"\\textsuperscript{{{_for_latex(cell.mark)}}}" if cell.mark else ""
        return (f"\\textbf{{{text}}}" if cell.is_best else text) + mark

    heading, *body = (" & ".join(row) + " \\\\\n" for row in _rows([layout.columns[place] for place in group], show))
    # Marks hang to the right, so digits line up only if such a column is set from the left.
    has_marks = [any(cell.mark for cell in layout.columns[place]) for place in group]
    alignment = "".join(
        "r" if layout.is_numeric[place] and not marked else "l" for place, marked in zip(group, has_marks)
    )
    kind, top = "longtable" if is_long else "tabular", f"\\toprule\n{heading}\\midrule\n"
    if is_long:
        top = (f"{caption} \\\\\n" if caption else "") + f"{top}\\endfirsthead\n{top}\\endhead\n"
    return f"\\begin{{{kind}}}{{{alignment}}}\n{top}{''.join(body)}\\bottomrule\n\\end{{{kind}}}\n"
