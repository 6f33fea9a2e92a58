"""A grid of cells for a paper, and its form in Markdown."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import pandas as pd

from rankeval.errors import printable
from rankeval.reports.terminal import Style, cells

# GitHub finds mentions, issues, emoji and links in the rendered text, where a backslash is gone.
STARTS_A_REFERENCE = re.compile(r"(?<!\w)@|(#|\bGH-)(?=\d)|:(?=[\w+-]+:|//)|\bwww(?=\.)", re.IGNORECASE)
ZERO_WIDTH_SPACE = "&#8203;"


@dataclass(frozen=True)
class Cell:
    """`spread` follows the value, as in "±0.01", and `mark` is set above the line. `latex` is set as it is."""

    text: str
    is_best: bool = False
    mark: str = ""
    spread: str = ""
    latex: str | None = None


@dataclass(frozen=True)
class Grid:
    """Each column starts with its heading. The first `keys` columns name the row.

    `blocks` has the number of each row that starts one, and its title, which may be empty. Neighbours with the same
    text in `above` share it as a top heading. `label` is the name by which LaTeX refers to the table.
    """

    columns: list[list[Cell]]
    is_numeric: list[bool]
    keys: int
    caption: str = ""
    blocks: Mapping[int, str] = field(default_factory=dict)
    above: Sequence[str] = ()
    label: str = ""


def heading(name: str) -> Cell:
    """For one of our own columns, which has a capital in a paper."""
    return Cell(name, latex=name.capitalize() if name.isalpha() and name.islower() else None)


def with_best(values: pd.Series, lower_is_better: bool | None, style: Style) -> list[Cell]:
    """Values that print the same as the best are bold too. With no direction, none is."""
    texts = cells(values, style)
    if lower_is_better is None or len(values) < 2 or not pd.api.types.is_float_dtype(values) or values.isna().all():
        return list(map(Cell, texts))
    best = texts[int(values.argmin() if lower_is_better else values.argmax())]
    return [Cell(text, text == best) for text in texts]


def for_markdown(text: str) -> str:
    """Text that Markdown shows as it is."""
    text = printable(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    text = STARTS_A_REFERENCE.sub(rf"\g<0>{ZERO_WIDTH_SPACE}", text)
    return re.sub(r"[\\`*_\[\]|~$!]", r"\\\g<0>", text)


def markdown_table(rows: Sequence[Sequence[str]], is_numeric: Sequence[bool]) -> str:
    """The first row is the heading. The cells are Markdown already."""
    rule = ["---:" if numeric else ":---" for numeric in is_numeric]
    return "".join(f"| {' | '.join(row)} |\n" for row in (rows[0], rule, *rows[1:]))


def markdown(grid: Grid) -> str:
    rows = [list(map(_in_markdown, row)) for row in zip(*grid.columns)]
    for number in sorted(grid.blocks, reverse=True):
        if title := grid.blocks[number]:
            rows.insert(number + 1, [f"*{for_markdown(title)}*", *[""] * (len(grid.columns) - 1)])
    return markdown_table(rows, grid.is_numeric) + (f"\n{for_markdown(grid.caption)}\n" if grid.caption else "")


def _in_markdown(cell: Cell) -> str:
    text = for_markdown(cell.text)
    return (f"**{text}**" if cell.is_best else text) + cell.spread + (f"<sup>{cell.mark}</sup>" if cell.mark else "")
