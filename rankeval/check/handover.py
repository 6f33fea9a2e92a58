"""Gives the referee its inputs."""

import copy
import io
import itertools
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from rankeval.check.process import NoAnswer, RefereeProcess
from rankeval.readers.formats import read_blocks, read_text
from rankeval.readers.reading import Reading


def _again(reading: Reading) -> Reading:
    """A second pass, which fails if the file has changed since the first."""
    again = Reading(reading.source, reading.kind, reading.options, groups=reading.groups)
    again.digest = reading.digest
    return again


def in_memory(reading: Reading) -> Reading:
    """A copy that holds the file's bytes, since a cluster's workers need not see the qrels."""
    if reading.source.open is None:
        return reading
    held = copy.copy(reading)
    with reading.source.open() as file:
        held.source = replace(reading.source, open=partial(io.BytesIO, file.read()))
    return held


def hand_over(referee: RefereeProcess, method: str, reading: Reading, *more: Any) -> None:
    """The original text where ir-measures can read it, so that our readers are checked too."""
    if reading.is_plain_trec:
        with suppress(NoAnswer):
            return referee.load(method, read_text(_again(reading)), *more)
    referee.load(method, _rows(reading), *more)


def _rows(reading: Reading) -> list[tuple[Any, ...]]:
    rows: list[tuple[Any, ...]] = []
    with read_blocks(_again(reading)) as frames:
        for parse in frames:
            frame = parse()
            columns = [frame[name].tolist() for name in ("query_id", "doc_id", reading.value)]
            groups = [frame["iteration"].tolist() if "iteration" in frame else itertools.repeat("0")]
            rows += zip(*columns, *(groups if reading.kind == "qrels" else ()))
    return rows
