"""The user's table of queries: their text, groups and weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, Ids, IdSet
from rankeval.errors import Problem, UsageError, counted, quoted, some
from rankeval.evaluation.queries import NO_GROUP, QuerySet, as_cell
from rankeval.evaluation.scores import ROW_MARKS
from rankeval.measures.registry import RESERVED
from rankeval.options.declaration import as_tuple
from rankeval.options.scoring import QueryOptions, ScoringOptions
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.side_tables import SideTable, read_table


def with_query_info(
    queries: QuerySet, measures: Sequence[str], options: QueryOptions, scoring: ScoringOptions, reported: list[Problem]
) -> QuerySet:
    """A note on queries that the table lacks is added to `reported`."""
    by = tuple(dict.fromkeys(as_tuple(options["by"])))
    weights = options["weights"]
    if options["query_info"] is None:
        if by or weights:
            raise UsageError("--by and --weights name columns of a table of queries. Give it with --query-info.")
        return queries
    table = read_table(options["query_info"], "query_info", "query_id", scoring, queries.ids)
    row = IdSet(Ids(table.keys)).find(Ids(queries.ids))
    _report_absent(queries.ids.filter(row < 0), table, queries, bool(by), reported)

    def of_each_query(column: pa.Array) -> pa.Array:
        values = column.take(pa.array(row, mask=row < 0))
        return pc.if_else(pc.equal(values, ""), None, values)

    # A column that is named like one of ours gets a longer name in our tables.
    taken = {*RESERVED, *ROW_MARKS, *measures} - {"text"}
    name_of = {name: f"query {name}" if name in taken else name for name in (*by, *filter(None, [weights]))}
    info = {"text": of_each_query(table.column("text"))} if table.has("text") else {}
    info |= {name_of[name]: of_each_query(_tags(table, name)) for name in by}
    if weights:
        info[name_of[weights]] = _weights(of_each_query(table.numeric(weights)), weights, table, queries)
    return replace(queries, info=info, by=tuple(map(name_of.__getitem__, by)), weighted_by=name_of.get(weights or ""))


def _tags(table: SideTable, name: str) -> pa.Array:
    """One spelling for a cell's tags, however the table wrote them."""
    coded = table.column(name).dictionary_encode()
    first_rows = np.unique(coded.indices.to_numpy(), return_index=True)[1]
    return pa.array(list(map(as_cell, table.lists(name).take(first_rows).to_pylist())), TEXT).take(coded.indices)


def _report_absent(
    absent: pa.Array, table: SideTable, queries: QuerySet, has_groups: bool, reported: list[Problem]
) -> None:
    if len(absent) == len(queries):
        message = f"none of its queries is judged. It has {some(table.keys)}; the qrels have {some(absent)}."
        raise table.reading.fatal("no-common-query", message)
    if len(absent) and has_groups:
        message = f"{counted(len(absent), 'judged query')} not in it, grouped as {NO_GROUP}: {some(absent)}."
        reported.append(table.reading.problem("note", "no-query-info", message, count=len(absent)))


def _weights(texts: pa.Array, name: str, table: SideTable, queries: QuerySet) -> pa.Array:
    weights = numbers_or_nan(texts)
    wrong = ~((weights >= 0) & np.isfinite(weights)) & ~queries.set_aside
    if wrong.any():
        first = int(wrong.argmax())
        found = "no weight" if texts[first].as_py() is None else f"the weight {quoted(texts[first])}"
        message = (
            f"query {quoted(queries.ids[first])} has {found} in the column {quoted(name)}. Give each judged "
            "query a number, 0 or more, or choose the queries with --queries."
        )
        raise table.reading.fatal("bad-weight", message, count=wrong.sum())
    if not (weights[~queries.set_aside] > 0).any():
        raise table.reading.fatal("bad-weight", f"every weight in the column {quoted(name)} is 0.")
    return pa.array(np.nan_to_num(weights))
