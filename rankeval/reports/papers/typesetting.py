"""A grid of cells for a paper, and its form in Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rankeval.errors import printable

UP = "▲"
DOWN = "▼"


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
