"""The inputs beside qrels and runs: lists of ids, and tables about queries, documents or runs."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, Ids, equal, first_occurrences, take
from rankeval.arrays.segments import Ints
from rankeval.errors import quoted, some
from rankeval.io.sources import source_of
from rankeval.options.reading import option_pairs
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.blocks import require_options_used, whole_frame
from rankeval.readers.delimited_text.cells import refuse_points_in_thousands, with_decimal_points
from rankeval.readers.discovery.finding import find_one
from rankeval.readers.identify import open_table
from rankeval.readers.names import NAMES, RUN_NAMES, places_named, plain
from rankeval.readers.paths import KEY, VALUE
from rankeval.readers.reading import Reading
from rankeval.readers.streams import as_utf8, opened, whole_lines
from rankeval.readers.tables import Batch, Table
from rankeval.readers.values import as_text, contiguous, is_collection, split_cell

DOC_IDS = NAMES["doc_id"][:-2]
LINE = "[line]"


@dataclass(frozen=True)
class _Subject:
    """What a table is about: the names of its key, and the `value` column that a table with no header has."""

    key_names: tuple[str, ...]
    value: str
    value_names: tuple[str, ...]


SUBJECTS = {
    "query_id": _Subject(
        ("queryid", "qid", "topicid", "questionid", "id", "topic", "number", "query", "userid", "question"),
        "text",
        ("text", "querytext", "query", "question", "title"),
    ),
    "doc_id": _Subject((*DOC_IDS, "id", "doc", "document"), "text", ("text", "contents", "content", "body", "passage")),
    "chunk_id": _Subject(
        ("chunkid", "passageid", "pid", "segmentid", "nodeid", "id", "chunk", "passage"),
        "doc_id",
        (*NAMES["doc_id"], "parentid", "parent", "sourceid", "source"),
    ),
    "run": _Subject(
        (*RUN_NAMES, "runid", "runtag", "tag", "file", "filename"),
        "team",
        ("team", "teamid", "teamname", "group", "participant", "organisation", "organization"),
    ),
}


@dataclass(frozen=True)
class SideTable:
    """`columns` hold the other cells of each key's row as text, "" where empty.

    `aliases` give the column that stands for a name, such as `query` for `text`.
    """

    key: str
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
                cause = f"there is no header that names the column of ids, as {self.key} would"
            raise self.reading.fatal("columns", f"no column is named {quoted(name)}; {cause}.")
        return self.columns[found[0]]

    def numeric(self, name: str) -> pa.Array:
        """A column of numbers, still as text, with points for any decimal commas."""
        numbers = self.column(name)
        if self.has_decimal_commas:
            refuse_points_in_thousands(numbers, name, self.reading)
        return with_decimal_points(numbers, self.has_decimal_commas)

    def lists(self, name: str) -> pa.ListArray:
        """A column whose cells may be lists, as of tags. Any other cell is a list of one, and a blank one of none."""
        cells = self.column(name).dictionary_encode()
        lists = [split_cell(cell, self.reading.options["list_separator"]) for cell in cells.dictionary.to_pylist()]
        lists = [each if is_collection(each) else [each] if each else [] for each in lists]
        return pa.array([list(dict.fromkeys(map(str, each))) for each in lists], pa.list_(TEXT)).take(cells.indices)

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
    reading = side_reading(given, name, options)
    with _open(reading, key) as table:
        wanted = _wanted(table, key, reading)
        for batch in table.each_batch(wanted):
            yield _keyed(_as_text(batch, wanted), np.asarray(batch.lines), table, key, reading)


def read_columns(reading: Reading, key: str) -> dict[str, pa.Array]:
    """Every column of a table whose `key` may repeat. Any of numbers has decimal points."""
    table = _whole(reading, key)[0]
    columns = {key: table.keys}
    for name, cells in table.columns.items():
        is_numeric = name != "run" and pc.all(pc.match_substring_regex(cells, r"^[-+\d,eE]*$")).as_py()
        columns[name] = with_decimal_points(cells, are_commas_usual=True) if is_numeric else cells
    return columns


def read_ids(given: Any, name: str, options: ScoringOptions, known: pa.Array | None = None) -> pa.Array:
    """Distinct ids: of documents if the option's `name` says so, and else of queries.

    A line such as `phone case` is one id if that is `known`, and otherwise an id and its text.
    """
    key = "doc_id" if name.startswith("doc") else "query_id"
    is_by_id = isinstance(given, Mapping) and not _named_among(given, SUBJECTS[key].key_names)
    if is_by_id or isinstance(given, pd.Series):
        given = list(given)
    return _whole(side_reading(given, name, options, known), key, only_keys=True)[0].keys.unique()


def read_pairs(given: object, options: ScoringOptions) -> tuple[pa.Array, pa.Array, Reading]:
    """The query ids and document ids of --exclude, which may repeat. A row with a blank grade counts too."""
    reading = Reading(find_one(given, "exclude"), "exclude", options)
    pairs = whole_frame(reading) or dict.fromkeys(("query_id", "doc_id"), pa.array([], TEXT))
    if not len(pairs["doc_id"]) and not reading.empty_queries:
        raise reading.no_rows()
    require_options_used([reading.reported])
    return pairs["query_id"], pairs["doc_id"], reading


def read_lines(path: object, name: str, options: ScoringOptions) -> list[str]:
    """Every line of a small text file."""
    reading = side_reading(path, name, options)
    with opened(reading) as content:
        chunks = whole_lines(as_utf8(content, reading).chunks, reading)
        return [line.decode() for chunk, _ in chunks for line in chunk.splitlines()]


def side_reading(given: object, name: str, options: ScoringOptions, known: pa.Array | None = None) -> Reading:
    if isinstance(given, pd.Series):  # It is by id.
        given = given.to_frame() if given.name else dict(given.items())
    elif isinstance(given, pa.Array | pa.ChunkedArray):
        given = given.to_pylist()
    source = source_of(given, name) if isinstance(given, pd.DataFrame) else find_one(given, name)
    reading = Reading(source, "table", options)
    reading.known_ids = known
    return reading


def _key_names(key: str, reading: Reading) -> tuple[str, ...]:
    """A table about queries often has the same name for them as the qrels have."""
    stated = dict(option_pairs(reading.options["qrels_columns"] or {})).get(key)
    return (*([plain(stated)] if stated else []), *SUBJECTS[key].key_names)


def _open(reading: Reading, key: str) -> AbstractContextManager[Table]:
    reading.kind = "table"
    reading.format = "auto"
    reading.stated = {}
    reading.has_names = key == "run"
    return open_table(reading, lambda names: bool(_named_among(names, _key_names(key, reading))))


def _named_among(names: Iterable[Any], listed: Sequence[str]) -> list[Any]:
    """Those of the names that are listed, in the order of that list."""
    return sorted((name for name in names if plain(name) in listed), key=lambda name: listed.index(plain(name)))


def _possible_keys(names: Sequence[str], key: str, reading: Reading) -> list[str]:
    """A dict's keys and a DataFrame's index come first. A file's first column counts if it has no name."""
    found = [name for name in names if name == KEY] + _named_among(names, _key_names(key, reading))
    if not found and list(names[:1]) != [""]:
        raise reading.fatal("columns", f"no column is named {key}; found {some(names, limit=12) or 'none'}.")
    return found or [""]


def _wanted(table: Table, key: str, reading: Reading, only_keys: bool = False) -> dict[str, str]:
    first, *keys = _possible_keys(list(table.sample.columns), key, reading)
    others = [name for name in table.sample.columns if name.strip() and (table.has_header or name == VALUE)]
    return {first: "id"} | {name: "" for name in (keys if only_keys else keys + others) if name != first}


def _as_text(batch: Batch, names: Iterable[str]) -> dict[str, pa.Array]:
    """A column that these rows lack is blank."""
    blank = pa.nulls(np.size(batch.lines))
    return {name: as_text(batch.columns[name].values if name in batch.columns else blank) for name in names}


def _whole(reading: Reading, key: str, only_keys: bool = False) -> tuple[SideTable, Ints]:
    """The table, with any columns that only later records have; and each row's line."""
    parts = []
    held = 0
    with _open(reading, key) as table:
        wanted = _wanted(table, key, reading, only_keys)
        for batch in table.each_batch(wanted):
            columns = _as_text(batch, wanted if only_keys else dict.fromkeys([*wanted, *batch.columns]))
            parts.append(pa.table({**columns, LINE: batch.lines}))
            held += parts[-1].nbytes
            reading.require_room(held)
    if not sum(map(len, parts)):
        raise reading.no_rows()
    whole = pa.concat_tables(parts, promote_options="default")
    columns = {name: contiguous(whole[name]).fill_null("") for name in whole.column_names if name != LINE}
    lines = whole[LINE].to_numpy()
    return _keyed(columns, lines, table, key, reading), lines


def _keyed(columns: dict[str, pa.Array], lines: Ints, table: Table, key: str, reading: Reading) -> SideTable:
    """The key is the first column that holds a known id, since the qrels may use a query's id or its text."""
    subject = SUBJECTS[key]
    possible = _possible_keys(list(columns), key, reading)
    if reading.known_ids is not None and len(possible) > 1:
        possible.sort(key=lambda name: not pc.any(pc.is_in(columns[name], reading.known_ids)).as_py())
    keys = columns[possible[0]]
    if (is_blank := equal(keys, "")).any():
        raise reading.fatal("no-id", f"the {key} is empty.", lines[is_blank.argmax()], count=is_blank.sum())
    unread = (possible[0], KEY, "")
    others = {subject.value if name == VALUE else name: columns[name] for name in columns if name not in unread}
    values = _named_among(others, subject.value_names) or list(others) * (len(others) == 1 and subject.value != "text")
    aliases = {subject.value: values[0]} if values else {}
    return SideTable(key, keys, others, reading, aliases, table.has_header, table.has_decimal_commas)
