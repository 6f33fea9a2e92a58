"""Gives a report its style and its order of rows, on the way to a writer."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, natural_order
from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import MeasureError, UsageError, quoted, some
from rankeval.evaluation.provenance import Provenance
from rankeval.measures.names import parse
from rankeval.options.declaration import suggestion, with_defaults
from rankeval.options.output import FileOptions
from rankeval.options.style import FORMATS_FOR_PEOPLE, require_style_fits
from rankeval.reports.report import Report
from rankeval.reports.terminal import is_numeric, is_p_value


def arranged(report: Report, format: str, options: FileOptions) -> Report:
    """People see numeric ids in the order of numbers. `sort` holds in every format, and a page has its own."""
    require_style_fits(options, format)
    style = with_defaults(FileOptions, options)
    provenance = report.provenance
    kind = provenance.table
    if style["percent"] and kind.endswith("_long") and any(each.aggregate == "sum" for each in provenance.measures):
        raise UsageError("--percent cannot go with --long here, since counts and scores share one column.")
    key = None if style["sort"] is None else _sort_key(style["sort"], report)
    style["sort"] = key

    def in_order(table: pd.DataFrame, name: str) -> pd.DataFrame:
        if format in FORMATS_FOR_PEOPLE and "per_query" in name and "query_id" in table:
            table = _sorted_within(table, ["run", "collection", "seed"], _natural_ranks(table["query_id"]))
        by = key or (report.sheet(name).sort if format == "html" else None)
        if by is None:
            return table
        if report.description.places and "query_id" not in table:
            return _runs_in_order(table, report.description.places(report, by))
        return best_first(table, by, provenance)

    has_sheets = report.sheets and format in ("xlsx", "html")
    sheets = {name: in_order(sheet, name) for name, sheet in report.all_sheets.items()} if has_sheets else report.sheets
    return replace(report, table=in_order(report.table, kind), sheets=sheets, style=style)


def _sort_key(given: str, report: Report) -> str:
    """The column or the compared measure that is meant, in any of its spellings."""
    table = report.table
    if report.provenance.table.endswith("_long"):
        raise UsageError("--sort needs a column for each measure, so it cannot go with --long.")
    known = list(table["measure"].unique() if _is_comparison(table) else ())
    known += [name for name, column in table.items() if is_numeric(column) or name == "run"]
    exact = [given] if given in known else [name for name in known if _meaning(name) == _meaning(given)]
    if found := exact or [name for name in known if name.casefold() == given.casefold()]:
        return found[0]
    advice = suggestion(given, known) or f" The table has {some(known, limit=12)}."
    raise UsageError(f"There is no {quoted(given)} to sort by.{advice}")


def _meaning(name: str) -> str:
    with suppress(MeasureError):
        return parse(name)[0].meaning
    return name


def _is_comparison(table: pd.DataFrame) -> bool:
    return {"run", "baseline", "measure", "mean"} <= set(table.columns)


def best_first(table: pd.DataFrame, key: str, provenance: Provenance) -> pd.DataFrame:
    """Rows move only within their block: queries within a run, and runs within a group or a comparison."""
    lower_is_better = [measure.name for measure in provenance.measures if measure.lower_is_better]
    sign = 1 if key in lower_is_better or key.endswith("rank") or is_p_value(key) else -1
    if key in table:
        column = table[key]
        values = sign * column.to_numpy(float, na_value=np.nan) if is_numeric(column) else _natural_ranks(column)
    elif _is_comparison(table):
        means = table[table["measure"] == key].groupby("run")["mean"].mean()
        values = sign * table["run"].map(means).to_numpy(float)
    else:
        return table
    blocks = ["run", "collection", "seed"] if "query_id" in table else ["measure", "baseline", "by", "group"]
    return _sorted_within(table, [name for name in blocks if name != key], values)


def _runs_in_order(table: pd.DataFrame, ranks: Mapping[str, int]) -> pd.DataFrame:
    if "run" not in table:
        return table
    blocks = ["measure", "collection", "baseline"] if "baseline" in table else []
    return _sorted_within(table, blocks, table["run"].map(ranks).to_numpy(float))


def _natural_ranks(ids: pd.Series) -> Ints:
    code, distinct = pd.factorize(ids, use_na_sentinel=False)
    return natural_order(pa.array(distinct.astype(str), TEXT)).argsort()[code]


def _sorted_within(table: pd.DataFrame, blocks: list[str], values: Floats | Ints) -> pd.DataFrame:
    """Blocks stay in the order in which they first appear, and nulls come last in each."""
    present = [name for name in blocks if name in table]
    block = table.groupby(present, sort=False, dropna=False).ngroup() if present else np.zeros(len(table))
    return table.take(np.lexsort((values, block))).reset_index(drop=True)
