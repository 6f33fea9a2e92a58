"""Rankings against preference judgments: pairs of documents, of which one should come first."""

from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Mask, Segments, changes, packed, ratio, remembered, spans, unpacked
from rankeval.errors import InputError
from rankeval.ranking.grades import Groups
from rankeval.ranking.groups import Grouped
from rankeval.ranking.judged import JudgedRanking

PAIR_LIMIT = 200_000_000


@dataclass(frozen=True)
class Graph:
    """A member is a document within a group. Each preference runs from a `better` member to a `worse`."""

    members: Segments  # by group
    document: Ints
    is_positive: Mask
    has_subgroups: Mask
    pairs: Segments  # by group
    better: Ints
    worse: Ints


@remembered
def graph_of(groups: Groups) -> Graph:
    group, level = groups.grades.query, groups.grades.grade
    keys, member = np.unique(packed(group, groups.documents.owner), return_inverse=True)
    owner, document = unpacked(keys)
    members = Segments(owner, groups.grades.size)
    is_positive = np.bincount(member, level > 0) > 0
    _refuse(groups, is_positive[member] & (level <= 0), "a document is at level 0 and above it in one group")

    order = np.lexsort((-level, groups.subgroup, group))
    new_subgroup = changes(group[order]) | changes(groups.subgroup[order])
    first_worse, end = _ends(new_subgroup | changes(level[order])), _ends(new_subgroup)
    if (end - first_worse).sum() > PAIR_LIMIT:
        _refuse(groups, level == level, f"these judgments imply more than the limit of {PAIR_LIMIT:,} preferences")
    better, worse = member[order].repeat(end - first_worse), member[order][spans(first_worse, end - first_worse)]
    has_subgroups = np.bincount(group[order][new_subgroup], minlength=members.size) > 1
    if has_subgroups.any():
        better, worse = _closure(better, worse, len(members))
    _refuse(groups, np.isin(member, better[better == worse]), "a document is preferred to itself, perhaps by a cycle")
    pairs = Segments(members.owner[better], members.size)
    return Graph(members, document, is_positive, has_subgroups, pairs, better, worse)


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


@remembered
def opinions(groups: Groups) -> Floats:
    """For each preference, how many groups have one on the same two documents."""
    graph = graph_of(groups)
    one, other = graph.document[graph.better], graph.document[graph.worse]
    pair = np.unique(packed(np.minimum(one, other), np.maximum(one, other)), return_inverse=True)[1]
    return np.bincount(pair).astype(np.float64)[pair]


class Preferences(Grouped):
    """Documents that were not retrieved follow the others, by ascending id."""

    def __init__(self, ranking: JudgedRanking) -> None:
        super().__init__(ranking)
        self.graph = graph_of(self.groups)
        longest = int(ranking.length.max(initial=0))
        place = longest + 1 + self.groups.id_order
        place[self.hits.row] = self.hits.rank
        self.place = place[self.graph.document]
        self.is_retrieved = self.place <= longest
        better, worse = map(self.place.astype(np.int32).take, (self.graph.better, self.graph.worse))
        self._has_better, self._has_worse, self._in_order = better <= longest, worse <= longest, better < worse

    @remembered
    def considered(self, scope: str) -> Mask:
        """The preferences with both documents retrieved ("ret"), at least one ("imp"), or any ("all")."""
        if scope == "all":
            return np.ones_like(self._in_order)
        return self._has_better & self._has_worse if scope == "ret" else self._has_better | self._has_worse

    @remembered
    def met(self, scope: str) -> Mask:
        return self._in_order & self._has_better & self.considered(scope)

    @remembered
    def counts(self, scope: str) -> tuple[Floats, Floats]:
        """For each group, the preferences met and those considered."""
        return self.per_group(self.met(scope)), self.per_group(self.considered(scope))

    def per_group(self, values: Mask | Floats) -> Floats:
        pairs = self.graph.pairs
        filled, total = pairs.count() > 0, np.zeros(pairs.size)
        total[filled] = np.add.reduceat(
            values, pairs.starts()[filled], dtype=np.int32 if values.dtype == bool else None
        )
        return total

    def per_query(self, per_group: Mask | Floats) -> Floats:
        return self.groups.queries.sum(per_group)

    def mean_share(self, met: Floats, considered: Floats) -> Floats:
        """For each query, the mean over its groups of the share that was met."""
        return ratio(self.per_query(ratio(met, considered)), self.groups.queries.count())
