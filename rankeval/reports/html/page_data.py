"""Packs tables and libraries into text that the page's scripts unpack."""

import base64
import gzip
import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import orjson
import pandas as pd

from rankeval.arrays.segments import Floats
from rankeval.reports.terminal.tables import Style, is_numeric, is_p_value

MOST_EXACT_CELLS = 200_000
SPARE_PLACES = 2


def packed(pieces: Iterable[bytes]) -> str:
    """One piece at a time, so that the whole text of a large table is never in memory."""
    compressed = io.BytesIO()
    with gzip.GzipFile(fileobj=compressed, mode="wb", compresslevel=4, mtime=0) as file:
        file.writelines(pieces)
    return base64.b64encode(compressed.getbuffer()).decode()


def as_json(table: pd.DataFrame, style: Style, meaning_of: Callable[[str], str]) -> Iterator[bytes]:
    """A list of columns. Those of text hold each distinct value once, as `labels`."""
    is_exact = table.size <= MOST_EXACT_CELLS
    yield b"["
    for place, (name, column) in enumerate(table.items()):
        described = {"name": str(name), "meaning": meaning_of(str(name))} | _content(column, style, is_exact)
        yield b"," * (place > 0)
        yield orjson.dumps(described, option=orjson.OPT_SERIALIZE_NUMPY)
    yield b"]"


def _content(column: pd.Series, style: Style, is_exact: bool) -> dict[str, Any]:
    if not is_numeric(column) or column.dtype.kind == "b":
        codes, labels = pd.factorize(column)
        return {"kind": "text", "labels": list(map(str, labels)), "values": codes}
    values = np.ascontiguousarray(column.to_numpy(np.float64, na_value=np.nan))
    if column.dtype.kind != "f":
        return {"kind": "whole", "values": values}
    places = style.places(column.name)
    scale = style.scale(column.name)
    return {
        "kind": "p" if is_p_value(column.name) else "decimal",
        "places": places,
        "scale": scale,
        "values": values if is_exact else _shortened(values, places + 2 * (scale > 1)),
    }


def _shortened(values: Floats, places: int) -> Floats:
    """With two more places than are shown, which makes a table less than half the size.

    A value stays exact if it is tiny, or if rounding brings it onto an edge that matters: halfway between two shown
    values, where it would be rounded twice, or on one, which may be the level of significance.
    """
    short = values.round(places + SPARE_PLACES)
    with np.errstate(invalid="ignore"):
        is_on_edge = np.rint(short * 10 ** (places + SPARE_PLACES)) % (10**SPARE_PLACES // 2) == 0
    return np.where(is_on_edge | (np.abs(values) < 10.0**-places), values, short)
