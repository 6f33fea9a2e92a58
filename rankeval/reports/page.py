"""A campaign as one web page that needs no network."""

import base64
import gzip
import json
import math
from functools import partial
from typing import IO, Any

import pandas as pd

from rankeval.errors import printable
from rankeval.evaluation.provenance import Provenance
from rankeval.reports import plots
from rankeval.reports.glossary import provenance_table
from rankeval.reports.plots import Figures
from rankeval.reports.terminal import cells, is_numeric

ROWS_SHOWN = {"leaderboard": 200, "coverage": 200, "correlation": 200}
USUAL_ROWS_SHOWN = 25
MOST_CELLS = 3_000_000


def write_page(sheets: dict[str, pd.DataFrame], figures: Figures, provenance: Provenance, file: IO[bytes]) -> None:
    import jinja2

    drawings = {
        "leaderboard": partial(plots.leaderboard, sheets["leaderboard"], figures),
        "precision_recall": partial(plots.precision_recall, figures),
        "query_difficulty": partial(plots.query_difficulty, figures),
    }
    if len(figures.values) > 1:
        drawings |= {
            "change_by_query": partial(plots.change_by_query, figures),
            "change_by_run": partial(plots.change_by_run, figures),
            "significance": partial(plots.significance, sheets["significance"], figures),
        }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    tables = sheets | {"provenance": provenance_table(provenance)}
    page = templates.get_template("page.html.jinja").render(
        tables={name: _table(table, ROWS_SHOWN.get(name, USUAL_ROWS_SHOWN)) for name, table in tables.items()},
        plots={name: base64.b64encode(plots.svg(draw)).decode() for name, draw in drawings.items()},
        figures=figures,
        provenance=provenance,
    )
    file.write(page.encode())


def _table(table: pd.DataFrame, shown: int) -> dict[str, Any]:
    """The first rows as text, and all rows packed for the page's script to sort and search."""
    kept = table.head(MOST_CELLS // len(table.columns))
    data = json.dumps([_plain(column) for _, column in kept.items()], separators=(",", ":"))
    return {
        "columns": [
            {"name": printable(str(name)), "kind": column.dtype.kind if is_numeric(column) else "t"}
            for name, column in table.items()
        ],
        "rows": list(zip(*(cells(column) for _, column in table.head(shown).items()))),
        "shown": shown,
        "total": len(table),
        "kept": len(kept),
        "data": base64.b64encode(gzip.compress(data.encode(), 4, mtime=0)).decode(),
    }


def _plain(column: pd.Series) -> list[Any]:
    if column.dtype.kind == "f":
        # In ten-thousandths, rounded just as the first rows were.
        is_p = column.name in ("p", "p_adjusted")
        return [
            None if not math.isfinite(value) else 0 if is_p and value < 1e-4 else int(f"{value:.4f}".replace(".", ""))
            for value in column.tolist()
        ]
    return column.astype(object).where(column.notna(), None).tolist() if column.dtype.kind == "i" else cells(column)
