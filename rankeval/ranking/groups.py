"""Rankings against judgments that are split into subtopics, or among assessors."""

import numpy as np

from rankeval.arrays.segments import Floats, Segments, changes, ratio, remembered
from rankeval.ranking.grades import Groups
from rankeval.ranking.hits import Hits, PerQuery, is_relevant, totals
from rankeval.ranking.judged import JudgedRanking


class Grouped:
    """A structure that needs the second column of the qrels."""

    def __init__(self, ranking: JudgedRanking) -> None:
        assert ranking.qrels.groups is not None
        self.groups: Groups = ranking.qrels.groups
        self.hits = ranking.hits


class Assessors(Grouped):
    """`each` has a ranking per query and assessor."""

    def __init__(self, ranking: JudgedRanking) -> None:
        super().__init__(ranking)
        self.each = ranking.by_group().condensed() if ranking.is_condensed else ranking.by_group()

    def mean(self, values: PerQuery) -> Floats:
        return ratio(self.groups.queries.sum(totals(values)), self.groups.queries.count())


class Subtopics(Grouped):
    """`each` has a ranking per query and subtopic."""

    def __init__(self, ranking: JudgedRanking) -> None:
        super().__init__(ranking)
        self.each = ranking.by_group()

    def count(self, rel: float | None) -> Floats:
        """The subtopics that some judged document covers."""
        return self.groups.queries.sum(self.each.num_relevant(rel) > 0)

    def per_document(self, covering: Hits, values: Floats) -> Hits:
        """The ranking, with each document's `values` added up over its subtopics as its grade."""
        documents = self.groups.documents
        total = np.bincount(documents.owner[covering.row], values, minlength=documents.size)[self.hits.row]
        return self.hits.with_grades(total.astype(np.float64)).relevant(None)

    @remembered
    def novelty(self, rel: float | None, alpha: float) -> Hits:
        """A subtopic is worth a factor of 1 - alpha less each time that it is covered again."""
        covering = self.each.hits.relevant(rel)
        return self.per_document(covering, (1 - alpha) ** (covering.running_count() - 1.0))

    def ideal(self, rel: float | None, alpha: float, depth: int | None) -> Hits:
        return _greedy_ranking(self.groups, rel, alpha, depth)


@remembered
def _greedy_ranking(groups: Groups, rel: float | None, alpha: float, depth: int | None) -> Hits:
    """All queries take their most novel document, then their next. The greatest id wins a tie."""
    lines = is_relevant(groups.grades.grade, rel).nonzero()[0]
    query = groups.queries.owner[groups.grades.query]
    lines = lines[np.lexsort((-groups.id_order[groups.documents.owner[lines]], query[lines]))]
    subtopic, document, query = groups.grades.query[lines], groups.documents.owner[lines], query[lines]
    worth = np.ones(groups.grades.size)
    owners, gains = [query[:0]], [worth[:0]]
    while len(document) and (depth is None or len(owners) <= depth):
        starts = changes(document)
        candidate = starts.cumsum() - 1
        candidates = Segments(query[starts], groups.queries.size)
        novelty = np.bincount(candidate, worth[subtopic])
        best = (novelty == candidates.max(novelty)[candidates.owner]).nonzero()[0]
        best = best[changes(candidates.owner[best])]
        owners.append(candidates.owner[best])
        gains.append(novelty[best])
        taken = np.isin(candidate, best, kind="table")
        worth[subtopic[taken]] *= 1 - alpha
        subtopic, document, query = subtopic[~taken], document[~taken], query[~taken]
    order = np.concatenate(owners).argsort(kind="stable")
    ranked = Segments(np.concatenate(owners)[order], groups.queries.size)
    return Hits(ranked.owner, ranked.size, ranked.running_count(), np.concatenate(gains)[order], order)
