"""Which documents the judgments prefer to which.

Documents that are judged alike form a class, and only classes are paired.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from rankeval.arrays.segments import Floats, Ints, Mask, Segments, changes, packed, remembered, spans, unpacked
from rankeval.arrays.spans import between
from rankeval.errors import InputError
from rankeval.ranking.grades import Groups

PAIR_LIMIT = 200_000_000


@dataclass(frozen=True)
class Members:
    """A member is a document within a group. `of_line` and `cell` have a value for each line of the qrels.

    A cell is one level of one subgroup. They are numbered by group, subgroup and falling level.
    """

    rows: Segments  # by group
    document: Ints
    is_positive: Mask
    has_subgroups: Mask  # for each group
    of_line: Ints
    cell: Ints
    subgroup_of_cell: Ints


@dataclass(frozen=True)
class Graph:
    """Each member of a `better` class is preferred to each member of the `worse` one. A pair counts by its `weight`."""

    class_of_member: Ints
    classes: Segments  # by group
    better: Ints
    worse: Ints
    weight: Floats


@remembered
def members_of(groups: Groups) -> Members:
    group = groups.grades.query
    level = groups.grades.grade
    keys, member = np.unique(packed(group, groups.documents.owner), return_inverse=True)
    owner, document = unpacked(keys)
    is_positive = np.bincount(member, level > 0) > 0
    _refuse(groups, is_positive[member] & (level <= 0), "a document is at level 0 and above it in one group")

    order = np.lexsort((-level, groups.subgroup, group))
    new_subgroup = changes(group[order]) | changes(groups.subgroup[order])
    new_cell = new_subgroup | changes(level[order])
    cell = np.empty_like(order)
    cell[order] = new_cell.cumsum() - 1
    has_subgroups = np.bincount(group[order][new_subgroup], minlength=groups.grades.size) > 1
    rows = Segments(owner, groups.grades.size)
    return Members(rows, document, is_positive, has_subgroups, member, cell, new_subgroup[new_cell].cumsum())


@remembered
def graph_of(groups: Groups) -> Graph:
    """Every preference counts once."""
    members = members_of(groups)
    return _graph(groups, _classes(members.of_line, len(members.rows), members.cell))


@remembered
def graph_of_document_pairs(groups: Groups) -> Graph:
    """The preferences of all groups on one pair of documents count once together.

    So documents share a class only if every group judges them alike.
    """
    members = members_of(groups)
    document_class = _classes(groups.documents.owner, groups.documents.size, members.cell)
    keys, class_of_member = np.unique(packed(members.rows.owner, document_class[members.document]), return_inverse=True)
    graph = _graph(groups, class_of_member)
    across_groups = unpacked(keys)[1]
    one = across_groups[graph.better]
    other = across_groups[graph.worse]
    pair = np.unique(packed(np.minimum(one, other), np.maximum(one, other)), return_inverse=True)[1]
    return replace(graph, weight=1 / np.bincount(pair)[pair])


def _classes(owner: Ints, size: int, cell: Ints) -> Ints:
    """The same number for owners whose lines are in the same cells."""
    cells = unpacked(np.sort(packed(owner, cell)))[1]
    offsets = np.append(0, np.bincount(owner, minlength=size).cumsum()) * cells.itemsize
    lists_of_cells = between(cells.view(np.uint8), offsets).view(pa.large_binary())
    return lists_of_cells.dictionary_encode().indices.to_numpy().astype(np.int64)


def _graph(groups: Groups, class_of_member: Ints) -> Graph:
    members = members_of(groups)
    class_of_line = class_of_member[members.of_line]
    group = np.zeros(class_of_member.max(initial=-1) + 1, np.int64)
    group[class_of_member] = members.rows.owner

    cell, class_in_cell = unpacked(np.unique(packed(members.cell, class_of_line)))
    first_worse = _ends(changes(cell))
    count = _ends(changes(members.subgroup_of_cell[cell])) - first_worse
    if count.sum() > PAIR_LIMIT:
        cause = f"these judgments imply more than the limit of {PAIR_LIMIT:,} distinct preferences"
        _refuse(groups, np.ones(len(class_of_line), bool), cause)
    better = class_in_cell.repeat(count)
    worse = class_in_cell[spans(first_worse, count)]
    if members.has_subgroups.any():
        better, worse = _closure(better, worse, len(group))
    in_cycle = np.isin(class_of_line, better[better == worse])
    _refuse(groups, in_cycle, "a document is preferred to itself, perhaps by a cycle")
    weight = np.broadcast_to(1.0, len(better))
    return Graph(class_of_member, Segments(group, groups.grades.size), better, worse, weight)


def _ends(starts: Mask) -> Ints:
    """For each row, the end of its stretch."""
    return np.append(starts.nonzero()[0], len(starts))[starts.cumsum()]


def _closure(better: Ints, worse: Ints, size: int) -> tuple[Ints, Ints]:
    from scipy.sparse import csr_array

    reach = csr_array((np.ones(len(better), bool), (better, worse)), shape=(size, size))
    reach.sum_duplicates()  # Not every version of scipy has done so by now.
    while (further := reach + reach @ reach).nnz > reach.nnz:
        reach = further
    rows, columns = reach.nonzero()
    return rows.astype(np.int64), columns.astype(np.int64)


def _refuse(groups: Groups, wrong: Mask, cause: str) -> None:
    if wrong.any():
        line = int(groups.line[wrong].min())
        raise InputError(replace(groups.source, code="preferences", message=f"{cause}.", line=line))
