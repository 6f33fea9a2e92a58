"""Pairs of a query and a document: from qrels, a run, or a table of just those two columns."""

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from rankeval.errors import InputError
from rankeval.io.sources import Source
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.discovery.finding import find_one
from rankeval.readers.formats import open_table, read_blocks
from rankeval.readers.frames import columns_of, contiguous
from rankeval.readers.layouts import matching_columns
from rankeval.readers.reading import Kind, Reading

IDS = ("query_id", "doc_id")
KINDS: tuple[Kind, ...] = ("run", "qrels")


def read_pairs(given: object, name: str, options: ScoringOptions) -> tuple[pa.Array, pa.Array]:
    """Query ids and document ids, which may repeat. A row with a blank grade counts too."""
    source = find_one(given, name)
    errors = []
    for reading in _readings(source, options):
        for read in (_from_blocks, _from_table):
            try:
                if parts := read(reading):
                    pairs = pa.concat_tables(parts)
                    return contiguous(pairs["query_id"]), contiguous(pairs["doc_id"])
            except InputError as error:
                errors.append(error)
    raise max(errors, key=lambda error: error.problem.line or 0) if errors else reading.no_rows()


def _readings(source: Source, options: ScoringOptions) -> Iterator[Reading]:
    """The options about the runs and the qrels count only if the input cannot be read without them."""
    by_content = options | {"run_format": "auto", "qrels_format": "auto", "run_columns": None, "qrels_columns": None}
    for chosen in (by_content, options):
        for kind in KINDS:
            yield Reading(source, kind, chosen)


def _from_blocks(reading: Reading) -> list[pa.Table]:
    """None, if rows with a blank grade were left out."""
    reading.only_ids_matter = True
    with read_blocks(reading) as blocks:
        parts = [
            pa.table({name: columns[name] for name in IDS}) for columns in (columns_of(parse()) for parse in blocks)
        ]
    return [] if any(problem.code == "not-judged-yet" for problem in reading.reported) else parts


def _from_table(reading: Reading) -> list[pa.Table]:
    def places_in(names: Sequence[Any]) -> dict[str, int]:
        matches = matching_columns(names, reading.kind, reading.options)
        return {role: matches[role][0] for role in IDS if len(matches.get(role, ())) == 1}

    if reading.kind == "run":  # The qrels have their turn first, since they may hold lists.
        return []
    with open_table(reading, lambda names: len(places_in(names)) == len(IDS)) as table:
        places = places_in(table.names) if table.has_header else dict(zip(IDS, range(len(table.names))))
        if len(places) < len(IDS) or not (table.has_header or len(table.names) == len(IDS)):
            return []
        parts = [part.select(IDS) for part in table.parts(places)]
    is_cut_short = any(pc.any(pc.match_substring_regex(part["doc_id"], r"^$|\s")).as_py() for part in parts)
    return [] if is_cut_short and not table.has_header else parts
