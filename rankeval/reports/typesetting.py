"""Sets a grid of cells in Markdown or LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from rankeval.errors import printable
from rankeval.reports.terminal import panels

LINES_ON_A_PAGE = 48
CHARACTERS_IN_A_LINE = 76
COMPACT = "\\small\\setlength{\\tabcolsep}{2.5pt}\n"
UP = "▲"
DOWN = "▼"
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
    "±": r"$\pm$",
    UP: r"$\uparrow$",
    DOWN: r"$\downarrow$",
} | {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass(frozen=True)
class Cell:
    """`spread` follows the value, as in "±0.01", and `mark` is set above the line."""

    text: str
    is_best: bool = False
    mark: str = ""
    spread: str = ""


@dataclass(frozen=True)
class Grid:
    """Each column starts with its heading. The first `keys` columns name the row.

    A rule stands above each row in `breaks`. Neighbours with the same text in `above` share it as a top heading.
    """

    columns: list[list[Cell]]
    is_numeric: list[bool]
    keys: int
    caption: str = ""
    breaks: Sequence[int] = ()
    above: Sequence[str] = ()

    @property
    def widths(self) -> list[int]:
        """Roughly, in characters of LaTeX's type, with the gap."""
        widths = [_longest(column) + 2 * _longest_mark(column) // 3 + 2 for column in self.columns]
        for text, places in _spans(self.above, range(len(self.above))):
            widths[places[-1]] += max(0, len(text) + 2 - sum(widths[place] for place in places))
        return widths

    @property
    def fits_a_line(self) -> bool:
        return sum(self.widths) <= CHARACTERS_IN_A_LINE


def _longest(column: list[Cell]) -> int:
    return max(len(cell.text + cell.spread) for cell in column)


def _longest_mark(column: list[Cell]) -> int:
    return max(len(cell.mark) for cell in column)


def _spans(above: Sequence[str], places: Sequence[int]) -> list[tuple[str, list[int]]]:
    return [(text, list(under)) for text, under in groupby(places, above.__getitem__)]


def for_markdown(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return re.sub(r"[\\`*_\[\]|~$!]", r"\\\g<0>", text)


def markdown_table(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    """The first row is the heading. The cells are Markdown already."""
    rule = ["---:" if numeric else ":---" for numeric in is_numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (rows[0], rule, *rows[1:]))


def markdown(grid: Grid) -> str:
    def show(cell: Cell) -> str:
        text = for_markdown(cell.text)
        return (
            (f"**{text}**" if cell.is_best else text) + cell.spread + (f"<sup>{cell.mark}</sup>" if cell.mark else "")
        )

    table = markdown_table([list(map(show, row)) for row in zip(*grid.columns)], grid.is_numeric)
    return table + (f"\n{for_markdown(grid.caption)}\n" if grid.caption else "")


def _for_latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(LATEX_WORDS.get(character, character) for character in printable(text)))


def latex(grid: Grid) -> str:
    """Columns that would leave the page go into further parts, and many rows into a longtable."""
    parts = _even_parts(grid)
    lines = (len(grid.columns[0]) + 1) * len(parts) + len(grid.caption) // CHARACTERS_IN_A_LINE
    caption = f"\\caption{{{_for_latex(grid.caption)}}}" if grid.caption else ""
    if lines > LINES_ON_A_PAGE:
        tables = [_longtable(grid, part, caption if part is parts[0] else "") for part in parts]
        return "% Needs \\usepackage{booktabs,longtable}\n{" + COMPACT + "\n".join(tables) + "}\n"
    body = "\n\\medskip\n".join(_environment("tabular", grid, part, _heading(grid, part)) for part in parts)
    # The starred form spans both columns of a two-column paper, and is the usual one otherwise.
    kind = "table*" if sum(grid.widths) > CHARACTERS_IN_A_LINE * 2 // 3 else "table"
    start = f"% Needs \\usepackage{{booktabs}}\n\\begin{{{kind}}}\n\\centering{COMPACT}"
    return f"{start}{caption}\n\\smallskip\n{body}\\end{{{kind}}}\n"


def _even_parts(grid: Grid) -> list[list[int]]:
    """As few as possible, and of much the same width."""
    widths = grid.widths
    fewest = len(panels(widths, grid.keys, CHARACTERS_IN_A_LINE))
    tries = (panels(widths, grid.keys, limit) for limit in range(CHARACTERS_IN_A_LINE + 1))
    return next(parts for parts in tries if len(parts) == fewest)


def _longtable(grid: Grid, part: list[int], caption: str) -> str:
    heading = _heading(grid, part)
    first_page = (f"{caption} \\\\\n" if caption else "") + heading
    # A longtable that follows one with a caption must not take a number of its own.
    step_back = "" if caption else "\\addtocounter{table}{-1}\n"
    return _environment("longtable", grid, part, f"{first_page}\\endfirsthead\n{heading}\\endhead\n") + step_back


def _heading(grid: Grid, part: list[int]) -> str:
    names = " & ".join(_latex_cell(grid.columns[place][0], grid.is_numeric[place]) for place in part)
    if not grid.above:
        return f"\\toprule\n{names} \\\\\n\\midrule\n"
    spans = _spans(grid.above, part)
    tops = " & ".join(f"\\multicolumn{{{len(under)}}}{{c}}{{{_for_latex(text)}}}" for text, under in spans)
    rules = "".join(
        f"\\cmidrule(lr){{{part.index(under[0]) + 1}-{part.index(under[-1]) + 1}}}" for text, under in spans if text
    )
    return f"\\toprule\n{tops} \\\\\n{rules}\n{names} \\\\\n\\midrule\n"


def _environment(kind: str, grid: Grid, part: list[int], heading: str) -> str:
    columns = [_latex_column(grid.columns[place][1:], grid.is_numeric[place]) for place in part]
    body = "".join(
        "\\midrule\n" * (number in grid.breaks) + " & ".join(row) + " \\\\\n"
        for number, row in enumerate(zip(*columns))
    )
    alignment = "".join(_alignment(grid.columns[place], grid.is_numeric[place]) for place in part)
    return f"\\begin{{{kind}}}{{{alignment}}}\n{heading}{body}\\bottomrule\n\\end{{{kind}}}\n"


def _alignment(column: list[Cell], is_numeric: bool) -> str:
    """Marks hang into a wider gap, so that the digits line up."""
    if not is_numeric:
        return "l"
    marks = _longest_mark(column)
    return f"r@{{\\hspace{{{0.4 * marks + 0.6:.1f}em}}}}" if marks else "r"


def _latex_column(cells: list[Cell], is_numeric: bool) -> list[str]:
    widest_spread = max((cell.spread for cell in cells), key=len, default="")
    return [_latex_cell(cell, is_numeric, widest_spread) for cell in cells]


def _latex_cell(cell: Cell, is_numeric: bool, widest_spread: str = "") -> str:
    text = _for_latex(cell.text)
    if cell.is_best:
        text = f"\\textbf{{{text}}}"
    text += _for_latex(cell.spread)
    if cell.mark:
        mark = f"\\textsuperscript{{{_for_latex(cell.mark)}}}"
        text += f"\\rlap{{{mark}}}" if is_numeric else mark
    if widest_spread and not cell.spread:
        text += f"\\phantom{{{_for_latex(widest_spread)}}}"
    return text
