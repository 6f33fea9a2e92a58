"""Aligned tables for people to read."""

import textwrap
from collections.abc import Iterable

import pandas as pd

from rankeval.errors import printable

GAP = "  "
WIDEST_PARAGRAPH = 100
FEW_ROWS = 4
SMALLEST_SHOWN = 0.0001


def cells(column: pd.Series) -> list[str]:
    """Numbers get four places, and a null is a dash."""
    if pd.api.types.is_float_dtype(column):
        floor = SMALLEST_SHOWN if column.name in ("p", "p_adjusted") else -float("inf")
        return [
            "-" if value != value else f"<{floor}" if value < floor else f"{value:.4f}" for value in column.tolist()
        ]
    return ["-" if is_null else printable(str(value)) for value, is_null in zip(column.tolist(), column.isna())]


def is_numeric(column: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(column)


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def aligned(texts: list[str], right: bool) -> list[str]:
    widths = list(map(width_of, texts))
    widest = max(widths)
    padding = [" " * (widest - width) for width in widths]
    return [pad + text if right else text + pad for text, pad in zip(texts, padding)]


def panels(widths: list[int], keys: int, limit: float) -> list[list[int]]:
    """Columns in groups that fit the limit, each starting with the first `keys` columns."""
    groups = [list(range(keys))]
    for place in range(keys, len(widths)):
        if len(groups[-1]) > keys and sum(widths[each] for each in (*groups[-1], place)) > limit:
            groups.append(list(range(keys)))
        groups[-1].append(place)
    return groups


def render(table: pd.DataFrame, width: int | None = None, right: Iterable[str] = ()) -> str:
    """A table that is too wide is turned on its side if it has few rows, and otherwise shown in parts."""
    is_right = [is_numeric(column) or name in right for name, column in table.items()]
    texts = [[printable(str(name)), *cells(column)] for name, column in table.items()]
    columns = list(map(aligned, texts, is_right))
    keys, limit = max(1, [*is_right, True].index(True)), float("inf") if width is None else width + len(GAP)
    widths = [width_of(column[0]) + len(GAP) for column in columns]
    if sum(widths) > limit and len(table) <= FEW_ROWS < len(columns) // 3:
        columns = [aligned(list(row), right=place > 0) for place, row in enumerate(zip(*texts))]
        keys, widths = 1, [width_of(column[0]) + len(GAP) for column in columns]
    return "\n".join(
        "".join(GAP.join(row).rstrip() + "\n" for row in zip(*(columns[place] for place in group)))
        for group in panels(widths, keys, limit)
    )


def wrapped(text: str, width: int | None, indent: str = "", hanging: str = "") -> str:
    """A paragraph, with its line break."""
    limit = min(width or WIDEST_PARAGRAPH, WIDEST_PARAGRAPH)
    wrapper = textwrap.TextWrapper(limit, indent, hanging or indent, break_on_hyphens=False)
    return wrapper.fill(printable(text)) + "\n"
