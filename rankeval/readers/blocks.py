"""A run, qrels or exclusions, taken through all three steps."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from rankeval.errors import NOT_A_RUN, InputError, Problem, quoted, some
from rankeval.options.declaration import flag_of
from rankeval.options.reading import option_pairs
from rankeval.readers import lookalikes, names
from rankeval.readers.flatten import Flattener, Paths
from rankeval.readers.formats.trec import check_tags_of_file
from rankeval.readers.frames import columns_of, concatenated, numbers_or_nan, rows_where
from rankeval.readers.identify import open_table
from rankeval.readers.mapping import Mapping, mapping_of
from rankeval.readers.paths import Field
from rankeval.readers.reading import Frame, LazyFrame, Reading
from rankeval.readers.streams import digest_of
from rankeval.readers.survey import Survey
from rankeval.readers.tables import Batch, Table, Wanted

UNUSED = "unused-"  # The start of the code of a note that an option, whose name follows, did not apply to an input.


@contextmanager
def read_blocks(reading: Reading) -> Iterator[Iterator[LazyFrame]]:
    """Blocks that each end with a query. Checks on the input as a whole follow when the context ends."""
    reading.reported.clear()
    reading.empty_queries.clear()
    if reading.source.rows:
        reading.digest = digest_of(reading) if reading.source.open else reading.digest
        yield reading.source.rows(reading)
        return
    try:
        with _open(reading) as table:
            roles = _Roles(table, reading)
            blocks = Flattener(table, roles.paths, roles.paths_for, reading).blocks()
            resemblance = lookalikes.resemblance_for(reading)
            yield blocks if resemblance is None else (partial(resemblance.watched, parse) for parse in blocks)
    except InputError as error:
        if lookalikes.is_stray(error.problem, reading):
            raise InputError(replace(error.problem, code=NOT_A_RUN)) from None
        raise
    if resemblance is not None:
        resemblance.judge()
    if reading.reported and check_tags_of_file(reading) and not table.has_header:
        _refuse_joined_runs(reading)
    _note_unused_options(reading)


def _open(reading: Reading) -> AbstractContextManager[Table]:
    return open_table(reading, partial(names.is_header, reading=reading))


def field_names(reading: Reading) -> list[str]:
    """The names of the fields in an input's first rows. It has none if its format says which is which."""
    with _open(reading.again()) as table:
        return [] if table.roles else [field.name for field in table.sample.fields(reading)]


class _Roles:
    """The path of each role that is read. In a table that may grow, every new field could change them."""

    def __init__(self, table: Table, reading: Reading) -> None:
        self._reading = reading
        self._may_grow = table.may_grow
        if table.roles is not None:
            self.paths = self._wanted(table.roles)
            reading.has_scores = "score" in self.paths or reading.kind != "run"
            return
        self._lock = threading.Lock()
        self._survey = Survey(partial(_batches_again, table, reading), reading)
        self._fields = {field: field for field in table.sample.fields(reading)}
        mapping = self._mapped()
        if table.may_grow and self._may_change(mapping):
            self._add(self._survey.fields(table.sample.columns))
            mapping = self._mapped()
        self._first = self._adopted(mapping)
        reading.applied.update([f"{reading.kind}_columns"] if reading.stated else [])
        if self._first.inferred and reading.mode != "lenient":
            reading.report("note", f"{reading.kind}-mapping", f"its fields are read as with {self._first.inferred}.")

    def paths_for(self, batch: Batch) -> Paths:
        if self._may_grow and not self._fields.keys() >= set(fields := batch.fields(self._reading)):
            with self._lock:
                self._add(fields)
                self._require_same(self._adopted(self._mapped()))
        return self.paths

    def _add(self, fields: Sequence[Field]) -> None:
        known = {field: field for field in self._fields.values() if field.example is not None}
        self._fields = self._fields | {field: field for field in fields} | known

    def _mapped(self) -> Mapping | Problem:
        return mapping_of(list(self._fields.values()), self._survey, self._reading)

    def _may_change(self, mapping: Mapping | Problem) -> bool:
        """Whether later records could fill a role that the first leave open, which must be known in advance."""
        if isinstance(mapping, Problem):
            return mapping.code not in (NOT_A_RUN, names.UNKNOWN) or bool(self._reading.stated)
        has_documents = "doc_id" not in mapping.roles or mapping.roles["doc_id"].example is not None
        return not has_documents or (self._reading.kind == "qrels" and "relevance" not in mapping.roles)

    def _adopted(self, mapping: Mapping | Problem) -> Mapping:
        if isinstance(mapping, Problem):
            raise InputError(mapping)
        reading = self._reading
        self.paths = paths = self._wanted({role: field.path for role, field in mapping.roles.items()})
        reading.column_names = {role: str(mapping.roles[role]) for role in paths if mapping.roles[role].name}
        reading.is_inferred = bool(mapping.inferred)
        reading.guessed = mapping.guessed
        if reading.kind == "run":
            reading.is_listed = len({Field(paths[role]).scope for role in paths.keys() - {"run"}}) > 1
            reading.has_scores = "score" in paths
        return mapping

    def _wanted(self, paths: Paths) -> Paths:
        values = {"run": ("score", "rank"), "qrels": ("relevance",)}.get(self._reading.kind, ())
        return {role: paths[role] for role in ("query_id", "doc_id", *values, *self._reading.labels) if role in paths}

    def _require_same(self, mapping: Mapping) -> None:
        """Had the later records come first, the earlier ones would be refused for lacking the field.

        Only a list may do without its scores, and any run without its ranks.
        """
        optional = {"rank", "score"} if self._reading.is_listed else {"rank"}
        for role in sorted(mapping.roles.keys() - (optional - self._first.roles.keys())):
            if (field := mapping.roles[role]) != self._first.roles.get(role):
                message = f"only later records have {quoted(field)}, which would be the {role}. Give it to all."
                raise self._reading.fatal("late-field", message)


def _batches_again(table: Table, reading: Reading, wanted: Wanted) -> Iterator[Batch]:
    if reading.source.open is None:
        yield from table.each_batch(wanted)
        return
    again = reading.again()
    with _open(again) as reopened:
        for batch in reopened.each_batch(wanted):
            reading.stored_size = max(reading.stored_size, again.stored_size)
            yield batch


def _refuse_joined_runs(reading: Reading) -> None:
    """A tag may differ from line to line. But where two tags of a query each start its ranks, there are two runs."""
    if reading.kind != "run" or reading.mode == "lenient" or "run" in reading.stated:
        return
    tagged = reading.again()
    tagged.stated = {"run": "tag"}
    tagged.splits = True
    tags: dict[str, set[str]] = defaultdict(set)
    with read_blocks(tagged) as blocks:
        for frame in (columns_of(parse()) for parse in blocks):
            starts = rows_where(frame, numbers_or_nan(frame["rank"]) == 1)
            for query_id, tag in zip(starts["query_id"].to_pylist(), starts["run"].to_pylist()):
                tags[query_id].add(tag)
    if joined := sorted(query_id for query_id in tags if len(tags[query_id]) > 1):
        message = (
            f"query {quoted(joined[0])} has the tags {some(sorted(tags[joined[0]]))}, each with its own ranks from 1, "
            f"so several runs seem to be joined. Say which is meant: {reading.option(run='tag')} (score each), "
            f"or {reading.option(run='')} (it is one run)."
        )
        reading.refuse("joined-runs", message, query_id=joined[0])


def _note_unused_options(reading: Reading) -> None:
    """Such an option may be meant for another input, which only the whole batch can show."""
    options: Any = reading.options
    for name in {f"{reading.kind}_columns", *["grades"] * (reading.kind == "qrels")} - reading.applied:
        if options[name] and option_pairs(options[name]) != [("run", "")]:
            cause = f"it has no such {'grades' if name == 'grades' else 'fields'}"
            reading.report("note", UNUSED + name, f"{cause}, so {flag_of(name)} does not apply.")


def require_options_used(inputs: Sequence[Sequence[Problem]]) -> None:
    """Given the problems of each run, or of each set of qrels, this refuses an option that applied to none."""
    for problem in inputs[0] if inputs else ():
        if problem.code.startswith(UNUSED) and all(any(each.code == problem.code for each in its) for its in inputs):
            raise InputError(replace(problem, severity="error", message=f"{problem.message} Leave it out."))


def whole_frame(reading: Reading) -> Frame:
    """Every row at once. It has no columns if there is none."""
    frames = []
    held = 0
    with read_blocks(reading) as blocks:
        for parse in blocks:
            frames.append(columns_of(parse()))
            held += sum(column.nbytes for column in frames[-1].values())
            reading.require_room(held)
    return concatenated(frames) if frames else {}


def first_rows(reading: Reading) -> int:
    """Reads no further than the first block that has rows, and counts them."""
    with read_blocks(reading) as blocks:
        return next(filter(None, (len(parse()["line"]) for parse in blocks)), 0)


def will_be_skipped(reading: Reading) -> bool:
    """Whether a file will be skipped, judged by its start alone."""
    try:
        if reading.source.discovered:
            first_rows(reading)
    except InputError as error:
        return error.problem.code == NOT_A_RUN
    return False
