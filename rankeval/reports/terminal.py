"""Aligned tables for people to read."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import pandas as pd

from rankeval.errors import printable
from rankeval.evaluation.provenance import Provenance

GAP = "  "
WIDEST_PARAGRAPH = 100
FEW_ROWS = 4
USUAL_DIGITS = 4
SMALLEST_P = 0.0001
P_VALUES = ("p", "p_adjusted", "p_condensed", "p_lower", "p_upper")
NOT_SCORES = ("effect_size", "relevance", "weight", "rank", "grade", "baseline_grade", "reference_grade", "other_grade")


def is_p_value(column: object) -> bool:
    return column in P_VALUES or " p_adjusted vs " in str(column)


@dataclass(frozen=True)
class Style:
    """How decimals are shown, and what the rows are sorted by. The `not_scores` are never shown in percent."""

    digits: int | None = None
    percent: bool = False
    not_scores: tuple[str, ...] = NOT_SCORES
    sort: str | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any], provenance: Provenance) -> Style:
        counts = [measure.name for measure in provenance.measures if measure.aggregate == "sum"]
        weights = [provenance.weights] if provenance.weights else []
        not_scores = (*NOT_SCORES, *counts, *(f"{name} sd" for name in counts), *weights)
        return cls(options.get("digits"), options.get("percent", False), not_scores, options.get("sort"))

    def scale(self, column: object = None) -> int:
        return 100 if self.percent and column not in self.not_scores and not is_p_value(column) else 1

    def places(self, column: object = None) -> int:
        """A p-value keeps its places, since it would say nothing with fewer."""
        if is_p_value(column):
            return USUAL_DIGITS
        if self.digits is not None:
            return self.digits
        return USUAL_DIGITS - 2 if self.scale(column) == 100 else USUAL_DIGITS

    def number(self, value: float, column: object = None, sign: str = "") -> str:
        """A null is a dash. With the `sign` "+", a rise shows it."""
        if value != value:
            return "-"
        if is_p_value(column) and value < SMALLEST_P:
            return f"<{SMALLEST_P}"
        if self.scale(column) == 1:
            return f"{value:{sign}.{self.places(column)}f}"
        # Multiplying a float could round it otherwise than the plain table does.
        return f"{Decimal(value).scaleb(2):{sign}.{self.places(column)}f}"

    def cell_format(self, column: object = None) -> str:
        """For a spreadsheet, whose cell keeps the exact value."""
        return f"{0:.{self.places(column)}f}" + ("%" if self.scale(column) == 100 else "")


PLAIN: Style = Style()


def cells(column: pd.Series, style: Style = PLAIN) -> list[str]:
    """The values as text, with a dash for a null."""
    if pd.api.types.is_float_dtype(column):
        return [style.number(value, column.name) for value in column.astype(float).tolist()]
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


def render(table: pd.DataFrame, width: int | None = None, right: Iterable[str] = (), style: Style = PLAIN) -> str:
    is_right = [is_numeric(column) or name in right for name, column in table.items()]
    return laid_out([[printable(str(name)), *cells(column, style)] for name, column in table.items()], is_right, width)


def laid_out(texts: list[list[str]], is_right: list[bool], width: int | None) -> str:
    """Columns of text, each under its heading.

    A table that is too wide is turned on its side if it has few rows, and otherwise shown in parts.
    """
    columns = list(map(aligned, texts, is_right, strict=False))
    keys, limit = max(1, [*is_right, True].index(True)), float("inf") if width is None else width + len(GAP)
    widths = [width_of(column[0]) + len(GAP) for column in columns]
    if sum(widths) > limit and len(texts[0]) - 1 <= FEW_ROWS < len(columns) // 3:
        columns = [aligned(list(row), right=place > 0) for place, row in enumerate(zip(*texts))]
        keys, widths = 1, [width_of(column[0]) + len(GAP) for column in columns]
    return "\n".join(
        "".join(GAP.join(row).rstrip() + "\n" for row in zip(*(columns[place] for place in group)))
        for group in panels(widths, keys, limit)
    )


def listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def wrapped(text: str, width: int | None, indent: str = "", hanging: str = "") -> str:
    """A paragraph, with its line break."""
    limit = min(width or WIDEST_PARAGRAPH, WIDEST_PARAGRAPH)
    wrapper = textwrap.TextWrapper(limit, indent, hanging or indent, break_on_hyphens=False)
    return wrapper.fill(printable(text)) + "\n"
