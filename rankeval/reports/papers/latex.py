"""Sets a grid in LaTeX so that it stays on the page. Sizes are in points, for the article class."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from rankeval.errors import printable
from rankeval.reports.marks import DOWN, EQUIVALENT, NON_INFERIOR, UP
from rankeval.reports.papers.typesetting import Cell, Grid
from rankeval.reports.terminal import panels

LINE_WIDTH = 345
HALF_PAGE_WIDTH = 215
# About the page of a two-column paper. Scaled to a narrower line, a wider table could hardly be read.
WIDEST_SCALED = 520
PAGE_HEIGHT = 545
RULES_HEIGHT = 18
CAPTION_HEIGHT_PER_CHARACTER = 0.19
# In \small type. Any other character is taken to be as wide as a capital.
CHARACTER_WIDTHS = {
    2.9: ".,:;'|![] ijlf",
    3.7: "-()rst",
    4.7: "0123456789_/?acegoz",
    5.2: f"bdhknpquvxy{UP}{DOWN}",
    8.6: "MW",
}
WIDTH_OF = {character: width for width, characters in CHARACTER_WIDTHS.items() for character in characters}
CAPITAL_WIDTH = 7.2
SUPERSCRIPT = 0.8
BOLD = 1.15
WORDS = {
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
    EQUIVALENT: r"$\approx$",
    NON_INFERIOR: r"$\geq$",
} | {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass(frozen=True)
class Type:
    """`gap` is the space on each side of a column. Long headings go on two lines if it `folds`."""

    size: str
    scale: float
    line_height: float
    gap: float
    folds: bool
    line_width: int = LINE_WIDTH


ROOMY = Type("small", 1, 11, 5, folds=False)
COMPACT = Type("small", 1, 11, 2.5, folds=True)
SMALLEST = Type("footnotesize", 0.93, 9.5, 2.5, folds=True)
SCALED = replace(SMALLEST, line_width=WIDEST_SCALED)


def escaped(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(WORDS.get(character, character) for character in printable(text)))


def _width(text: str) -> float:
    return sum(WIDTH_OF.get(character, CAPITAL_WIDTH) for character in text)


def _shown(cell: Cell) -> str:
    """For its width, users' LaTeX counts without its commands."""
    return cell.text if cell.latex is None else re.sub(r"\\[A-Za-z]+|[{}$_^\\]", "", cell.latex)


def _source(cell: Cell) -> str:
    return escaped(cell.text) if cell.latex is None else cell.latex


def _marks_width(column: list[Cell]) -> float:
    return SUPERSCRIPT * max(map(_width, {cell.mark for cell in column}))


def _body_width(column: list[Cell]) -> float:
    cells = set(column[1:])
    widths = (_width(_shown(cell)) * (BOLD if cell.is_best else 1) + _width(cell.spread) for cell in cells)
    return max(widths, default=0)


@dataclass(frozen=True)
class Setting:
    """A grid in one type."""

    grid: Grid
    type: Type

    @cached_property
    def headings(self) -> list[list[str]]:
        """Each column's lines. A heading that is wider than its numbers is folded after a hyphen or a space."""
        headings = []
        for column, is_numeric in zip(self.grid.columns, self.grid.is_numeric):
            text = _shown(column[0])
            folds = [
                [text[: gap.end()].rstrip(), text[gap.end() :]] for gap in re.finditer(r"(?<=\w)[-_ ](?=\w)", text)
            ]
            is_wide = is_numeric and column[0].latex is None and _width(text) > 1.5 * _body_width(column)
            choices = [[text], *folds] if self.type.folds and is_wide else [[text]]
            headings.append(min(choices, key=lambda lines: max(map(_width, lines))))
        return headings

    @cached_property
    def widths(self) -> list[int]:
        widths = [
            max(_body_width(column), *map(_width, lines)) + _marks_width(column)
            for column, lines in zip(self.grid.columns, self.headings)
        ]
        for text, places in self._spans(range(len(self.grid.above))):
            widths[places[-1]] += max(0, _width(text) - sum(widths[place] for place in places))
        return [round(width * self.type.scale + 2 * self.type.gap) for width in widths]

    @cached_property
    def parts(self) -> list[list[int]]:
        """The columns in as few tables as fit the line, and these of much the same width."""
        fewest = len(panels(self.widths, self.grid.keys, self.type.line_width))
        tries = (panels(self.widths, self.grid.keys, limit) for limit in range(0, self.type.line_width + 1, 5))
        return next(parts for parts in tries if len(parts) == fewest)

    @property
    def fits_a_page(self) -> bool:
        grid = self.grid
        between_blocks = sum(0.5 + bool(title) for title in grid.blocks.values())
        lines = len(grid.columns[0]) - 1 + max(map(len, self.headings)) + bool(grid.above) + between_blocks
        tables = len(self.parts) * (lines * self.type.line_height + RULES_HEIGHT)
        return tables + len(grid.caption) * CAPTION_HEIGHT_PER_CHARACTER <= PAGE_HEIGHT

    def source(self) -> str:
        type = f"\\{self.type.size}\\setlength{{\\tabcolsep}}{{{self.type.gap:g}pt}}\n"
        label = f"\\label{{tab:{re.sub('[^A-Za-z0-9_.]+', '-', self.grid.label)}}}" if self.grid.label else ""
        caption = f"\\caption{{{escaped(self.grid.caption)}}}{label}" if self.grid.caption else ""
        if not self.fits_a_page:
            tables = [self._longtable(part, caption if part is self.parts[0] else "") for part in self.parts]
            return "% Needs \\usepackage{booktabs,longtable}\n{" + type + "\n".join(tables) + "}\n"
        body = "\n\\medskip\n".join(self._environment("tabular", part, self._heading(part)) for part in self.parts)
        packages = "booktabs"
        if self.type is SCALED:
            packages += ",graphicx"
            body = f"\\resizebox{{\\ifdim\\width>\\linewidth\\linewidth\\else\\width\\fi}}{{!}}{{%\n{body.rstrip()}}}\n"
        # The starred form spans both columns of a two-column paper, and is the usual one otherwise.
        kind = "table*" if sum(self.widths) > HALF_PAGE_WIDTH else "table"
        start = f"% Needs \\usepackage{{{packages}}}\n\\begin{{{kind}}}\n\\centering{type}"
        return f"{start}{caption}\n\\medskip\n{body}\\end{{{kind}}}\n"

    def _spans(self, places: Sequence[int]) -> list[tuple[str, list[int]]]:
        return [(text, list(under)) for text, under in groupby(places, self.grid.above.__getitem__)]

    def _longtable(self, part: list[int], caption: str) -> str:
        heading = self._heading(part)
        first_page = (f"{caption} \\\\\n" if caption else "") + heading
        # Every longtable takes a number, which only one with a caption should keep.
        step_back = "" if caption else "\\addtocounter{table}{-1}\n"
        return self._environment("longtable", part, f"{first_page}\\endfirsthead\n{heading}\\endhead\n") + step_back

    def _heading(self, part: list[int]) -> str:
        names = []
        for place in part:
            cell = self.grid.columns[place][0]
            lines = "\\\\".join(map(escaped, self.headings[place]))
            name = _source(cell) if len(self.headings[place]) == 1 else f"\\shortstack[r]{{{lines}}}"
            names.append(name + _mark(cell, self.grid.is_numeric[place]))
        top = self._top_heading(part) if self.grid.above else ""
        return f"\\toprule\n{top}{' & '.join(names)} \\\\\n\\midrule\n"

    def _top_heading(self, part: list[int]) -> str:
        spans = self._spans(part)
        names = " & ".join(f"\\multicolumn{{{len(under)}}}{{c}}{{{escaped(text)}}}" for text, under in spans)
        ends = [(part.index(under[0]) + 1, part.index(under[-1]) + 1) for text, under in spans if text]
        rules = "".join(f"\\cmidrule(lr){{{first}-{last}}}" for first, last in ends)
        return f"{names} \\\\\n{rules}\n"

    def _environment(self, kind: str, part: list[int], heading: str) -> str:
        grid = self.grid
        rows = zip(*(_column(grid.columns[place][1:], grid.is_numeric[place]) for place in part))
        lines = [self._above_row(number, len(part)) + " & ".join(row) + " \\\\\n" for number, row in enumerate(rows)]
        alignment = "".join(self._alignment(place, place == part[-1]) for place in part)
        return f"\\begin{{{kind}}}{{{alignment}}}\n{heading}{''.join(lines)}\\bottomrule\n\\end{{{kind}}}\n"

    def _above_row(self, number: int, columns: int) -> str:
        title = self.grid.blocks.get(number)
        rule = "\\midrule\n" if title is not None and number > 0 else ""
        return rule + (f"\\multicolumn{{{columns}}}{{l}}{{\\textit{{{escaped(title)}}}}} \\\\\n" if title else "")

    def _alignment(self, place: int, is_last: bool) -> str:
        """Marks hang into a wider gap, so that the digits line up."""
        if not self.grid.is_numeric[place]:
            return "l"
        marks = _marks_width(self.grid.columns[place]) * self.type.scale
        return f"r@{{\\hspace{{{marks + self.type.gap * (1 if is_last else 2):.0f}pt}}}}" if marks else "r"


def _mark(cell: Cell, hangs: bool) -> str:
    mark = f"\\textsuperscript{{{escaped(cell.mark)}}}" if cell.mark else ""
    return f"\\rlap{{{mark}}}" if mark and hangs else mark


def _column(cells: list[Cell], is_numeric: bool) -> list[str]:
    widest_spread = escaped(max((cell.spread for cell in cells), key=len, default=""))
    texts = []
    for cell in cells:
        value = f"\\textbf{{{_source(cell)}}}" if cell.is_best else _source(cell)
        filler = f"\\phantom{{{widest_spread}}}" if widest_spread and not cell.spread else ""
        texts.append(value + escaped(cell.spread) + _mark(cell, is_numeric) + filler)
    return texts


def best_setting(*grids: Grid) -> Setting:
    """Of these forms of one table, the first that stands on a page in the fewest parts, in the largest type."""
    settings = [Setting(grid, type) for grid in grids for type in (ROOMY, COMPACT, SMALLEST)]
    settings += [scaled for grid in grids if len((scaled := Setting(grid, SCALED)).parts) == 1]
    on_a_page = [setting for setting in settings if setting.fits_a_page]
    return min(on_a_page, key=lambda setting: len(setting.parts), default=settings[1])
