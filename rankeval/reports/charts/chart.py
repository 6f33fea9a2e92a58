"""A chart is a plot with its rows and caption. This is what the charts of all reports share."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rankeval.errors import printable
from rankeval.reports.charts.plots import Plot, Plots
from rankeval.reports.terminal.tables import Style

MOST_RUNS = 150
LONGEST_LABEL = 30


@dataclass(frozen=True)
class Chart:
    """`name` is fit for a file. A chart without `rows` gets them from the page."""

    name: str
    caption: str
    plot: Plot
    rows: pd.DataFrame = field(default_factory=pd.DataFrame)


def _shared_start(texts: list[str]) -> int:
    """How many characters all the texts start with."""
    differing = (place for place, characters in enumerate(zip(*texts)) if len(set(characters)) > 1)
    return next(differing, min(map(len, texts)))


def labels_for(names: list[str]) -> dict[str, str]:
    """Short enough for an axis, and all different. Long names lose what they share before they lose the middle."""
    texts = {name: printable(name) for name in names}
    long = [text for text in texts.values() if len(text) > LONGEST_LABEL]
    start = _shared_start(long) if len(long) > 1 else 0
    end = _shared_start([text[start:][::-1] for text in long]) if len(long) > 1 else 0
    margin = LONGEST_LABEL // 5

    def shortened(text: str) -> str:
        if len(text) <= LONGEST_LABEL:
            return text
        if end > margin:
            text = text[: margin - end] + "…"
        if start > margin and len(text) > LONGEST_LABEL:
            text = "…" + text[min(start - margin, len(text) - LONGEST_LABEL + 1) :]
        half = LONGEST_LABEL // 2
        return text if len(text) <= LONGEST_LABEL else f"{text[: half - 1]}…{text[-half:]}"

    labels = {name: shortened(text) for name, text in texts.items()}
    uses = Counter(labels.values())
    return {name: label if uses[label] == 1 else texts[name] for name, label in labels.items()}


def labelled(rows: pd.DataFrame, by: str = "run") -> pd.DataFrame:
    return rows.assign(label=rows[by].map(labels_for(rows[by].unique().tolist())))


def fields(table: pd.DataFrame, **columns: str) -> pd.DataFrame:
    """Those of the columns that the table has, under the names that a plot reads."""
    return pd.DataFrame({name: table[column] for name, column in columns.items() if column in table})


def of_the_first(plot: Plot, shown: int, total: int) -> Plot:
    """The plot itself says what it leaves out, since a file has no caption."""
    return plot if shown == total else plot.properties(title=f"The first {shown:,} of {total:,}")


def heat_map(style: Style, name: str, caption: str, table: pd.DataFrame, title: str, across: str = "") -> Chart:
    """Of a table whose first column names its rows."""
    down = table.columns[0]
    shown = table.head(MOST_RUNS)
    scores = shown.iloc[:, 1:].to_numpy(float, na_value=np.nan)
    columns = labels_for(list(map(str, table.columns[1:])))
    cells = {
        "row": shown[down].astype(str).to_numpy().repeat(len(columns)),
        "column": list(columns.values()) * len(shown),
        "score": scores.ravel(),
    }
    is_count = all(dtype.kind == "i" for dtype in table.dtypes.iloc[1:])
    plot = Plots(style).heat_map(down, across, title, is_count)
    return Chart(name, caption, of_the_first(plot, len(shown), len(table)), labelled(pd.DataFrame(cells), "row"))
