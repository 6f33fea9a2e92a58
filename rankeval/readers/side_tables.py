"""The inputs beside qrels and runs: lists of ids, and tables about queries, documents or runs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, Ids, equal, first_occurrences, take
from rankeval.errors import quoted, some
from rankeval.io.sources import is_path, source_of
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.delimited_text.delimited import refuse_points_in_thousands, with_decimal_points
from rankeval.readers.discovery.finding import find_one
from rankeval.readers.formats import open_table
from rankeval.readers.frames import contiguous
from rankeval.readers.layouts import DOC_NAMES, QUERY_NAMES, RUN_NAMES, Tiers, chosen_columns, places_named, plain
from rankeval.readers.reading import Reading
from rankeval.readers.streams import as_utf8, opened, whole_lines
from rankeval.readers.tables import Table


@dataclass(frozen=True)
class _Subject:
    """What a table is about: the names of its key, and the `value` column that a table with no header has."""

    key_names: Tiers
    value: str
    value_names: Tiers


SUBJECTS = {
    "query_id": _Subject(
        [("queryid", "qid", "topicid"), ("questionid",), ("id",), ("topic", "number"), *QUERY_NAMES[2:], ("question",)],
        "text",
        [("text",), ("querytext",), ("query",), ("question",), ("title",)],
    ),
    "doc_id": _Subject(
        [*DOC_NAMES[:2], ("id",), *DOC_NAMES[2:]], "text", [("text",), ("contents", "content", "body", "passage")]
    ),
    "chunk_id": _Subject(
        [("chunkid",), ("passageid", "pid", "segmentid", "nodeid"), ("id",), ("chunk", "passage")],
        "doc_id",
        [*DOC_NAMES, ("parentid", "parent", "sourceid", "source")],
    ),
    "run": _Subject(
        [RUN_NAMES, ("runid", "runtag", "tag", "file", "filename")],
        "team",
        [("team",), ("teamid", "teamname"), ("group", "participant", "organisation", "organization")],
    ),
}


@dataclass(frozen=True)
class SideTable:
    """`columns` hold the other cells of each key's row as text, "" where empty.

    `aliases` give the column that stands for a name, such as `query` for `text`.
    """

    keys: pa.Array
    columns: dict[str, pa.Array]
    reading: Reading
    aliases: dict[str, str]
    has_header: bool = True
    has_decimal_commas: bool = False

    def has(self, name: str) -> bool:
        return bool(self._named(name))

    def column(self, name: str) -> pa.Array:
        """Letter case, spaces and punctuation in the name are ignored."""
        found = self._named(name)
        if len(found) > 1:
            raise self.reading.fatal("columns", f"the columns {some(found)} could each be {quoted(name)}.")
        if not found:
            cause = f"found {some(list(self.columns), limit=12) or 'none'}"
            if not self.has_header:
                cause = f"there is no header that names the column of ids, as {self.reading.column_names['key']} would"
            raise self.reading.fatal("columns", f"no column is named {quoted(name)}; {cause}.")
        return self.columns[found[0]]

    def numeric(self, name: str) -> pa.Array:
        """A column of numbers, still as text, with points for any decimal commas."""
        numbers = self.column(name)
        if self.has_decimal_commas:
            refuse_points_in_thousands(numbers, name, self.reading)
        return with_decimal_points(numbers, certain=self.has_decimal_commas)

    def _named(self, name: str) -> list[str]:
        names = list(self.columns)
        return [names[place] for place in places_named(names, self.aliases.get(name, name))]


def read_table(given: object, name: str, key: str, options: ScoringOptions, known: pa.Array | None = None) -> SideTable:
    """A table with one row for each `key`: "query_id", "doc_id", "chunk_id" or "run". `name` is its option.

    Ids that are `known` settle where an id ends, and which column holds them.
    """
    table, lines = _whole(side_reading(given, name, options, known), key)
    repeats, firsts = first_occurrences(Ids(table.keys).keys(), np.zeros(len(lines), np.int64), table.keys)
    if not len(repeats):
        return table
    for column_name, column in table.columns.items():
        differs = ~equal(take(column, repeats), take(column, firsts))
        if differs.any():
            rows = [int(firsts[differs.argmax()]), int(repeats[differs.argmax()])]
            message = (
                f"{quoted(table.keys[rows[0]])} comes twice, in {table.reading.units} {lines[rows[0]]} and "
                f"{lines[rows[1]]}, with {quoted(column[rows[0]])} and {quoted(column[rows[1]])} as its {column_name}."
            )
            raise table.reading.fatal("duplicate", message, lines[rows[1]])
    kept = np.delete(np.arange(len(lines)), repeats)
    columns = {each: take(column, kept) for each, column in table.columns.items()}
    return replace(table, keys=take(table.keys, kept), columns=columns)


def stream_table(given: object, name: str, key: str, options: ScoringOptions) -> Iterator[SideTable]:
    """The same table in parts, for one too large to hold. Keys that repeat are not looked for."""
    return (part for part, _ in _parts(side_reading(given, name, options), key))


def read_columns(reading: Reading, key: str) -> dict[str, pa.Array]:
    """Every column of a table whose `key` may repeat. Any of numbers has decimal points."""
    table = _whole(reading, key)[0]
    columns = {key: table.keys}
    for name, column in table.columns.items():
        is_numeric = name != "run" and pc.all(pc.match_substring_regex(column, r"^[-+\d,eE]*$")).as_py()
        columns[name] = with_decimal_points(column, certain=True) if is_numeric else column
    return columns


def read_ids(given: Any, name: str, options: ScoringOptions, known: pa.Array | None = None) -> pa.Array:
    """Distinct ids: of documents if the option's `name` says so, and else of queries.

    A line such as `phone case` is one id if that is `known`, and otherwise an id and its text.
    """
    key = "doc_id" if name.startswith("doc") else "query_id"
    is_by_id = isinstance(given, Mapping) and not _candidates(list(given), SUBJECTS[key].key_names)
    if is_by_id or isinstance(given, pd.Series):
        given = list(given)
    parts = _parts(side_reading(given, name, options, known), key, only_keys=True)
    return pa.chunked_array([part.keys for part, _ in parts], TEXT).unique()


def read_lines(path: object, name: str, options: ScoringOptions) -> list[str]:
    """Every line of a small text file."""
    reading = side_reading(path, name, options)
    with opened(reading) as content:
        chunks = whole_lines(as_utf8(content, reading).chunks, reading)
        return [line.decode() for chunk, _ in chunks for line in chunk.splitlines()]


def side_reading(given: object, name: str, options: ScoringOptions, known: pa.Array | None = None) -> Reading:
    reading = Reading(find_one(given, name) if is_path(given) else source_of(given, name), "qrels", options)
    reading.known_ids = known
    return reading


def _whole(reading: Reading, key: str) -> tuple[SideTable, np.ndarray]:
    """With each row's line."""
    parts, lines = zip(*_parts(reading, key))
    columns = {name: pa.concat_arrays([part.columns[name] for part in parts]) for name in parts[0].columns}
    keys = pa.concat_arrays([part.keys for part in parts])
    return replace(parts[0], keys=keys, columns=columns), np.concatenate(lines)


def _parts(reading: Reading, key: str, only_keys: bool = False) -> Iterator[tuple[SideTable, np.ndarray]]:
    subject = SUBJECTS[key]
    chosen = chosen_columns("qrels", reading.options).get(key)
    key_names = [(plain(chosen),), *subject.key_names] if chosen else subject.key_names
    reading.format = "auto"
    reading.has_names = key == "run"
    reading.column_names = {"key": key}
    is_empty = True
    with open_table(reading, lambda names: bool(_candidates(names, key_names))) as table:
        candidates = _key_places(table, key_names, key, reading)
        names = _names(table, subject)
        places = candidates if only_keys else [*candidates, *(each for each in names if each not in candidates)]
        key_place = None
        for part in table.parts({str(place): place for place in places}):
            if not len(part):
                continue
            cells = {place: contiguous(part[str(place)]) for place in places}
            key_place = _best_known(candidates, cells, reading) if key_place is None else key_place
            keys = cells.pop(key_place)
            lines = part["line"].to_numpy()
            if (is_blank := equal(keys, "")).any():
                raise reading.fatal("no-id", f"the {key} is empty.", lines[is_blank.argmax()], count=is_blank.sum())
            columns = {names[place]: column for place, column in cells.items() if place in names}
            aliases = _aliases(list(columns), subject)
            is_empty = False
            yield SideTable(keys, columns, reading, aliases, table.has_header, table.has_decimal_commas), lines
    if is_empty:
        raise reading.no_rows()


def _candidates(names: Sequence[Any], tiers: Tiers) -> list[int]:
    """The places of the columns with one of these names, best first."""
    by_name = {plain(name): place for place, name in reversed(list(enumerate(names)))}
    # PyTerrier's docid is an internal number beside the real id, docno.
    in_order = [name for tier in tiers for name in sorted(tier, key="docno".__ne__)]
    return list(dict.fromkeys(by_name[name] for name in in_order if name in by_name))


def _key_places(table: Table, key_names: Tiers, key: str, reading: Reading) -> list[int]:
    if not table.has_header:
        return [0]
    places = _candidates(table.names, key_names)
    if reading.source.open is None and table.names[:1] == [""]:
        return [0, *places]
    if not places and table.names[:1] != [""]:
        message = f"no column is named {key}; found {some(table.names, limit=12) or 'none'}."
        raise reading.fatal("columns", message)
    return places or [0]


def _best_known(candidates: list[int], cells: dict[int, pa.Array], reading: Reading) -> int:
    """The first that holds a known id. A table may have both ids and text, and the qrels use either."""
    if reading.known_ids is None or len(candidates) == 1:
        return candidates[0]
    return max(candidates, key=lambda place: pc.any(pc.is_in(cells[place], reading.known_ids)).as_py())


def _names(table: Table, subject: _Subject) -> dict[int, str]:
    """The name of each column that has one, by its place. Of namesakes, the later ones get a trailing space."""
    if not table.has_header:
        return {1: subject.value} if len(table.names) > 1 else {}
    names: dict[int, str] = {}
    for place, name in enumerate(table.names):
        if name:
            names[place] = name + " " * table.names[:place].count(name)
    return names


def _aliases(names: list[str], subject: _Subject) -> dict[str, str]:
    places = _candidates(names, subject.value_names)
    if not places and len(names) == 1 and subject.value != "text":
        places = [0]
    return {subject.value: names[places[0]]} if places else {}
