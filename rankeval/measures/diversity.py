"""Diversity, on qrels whose second column names a subtopic"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from rankeval.arrays.segments import Floats
from rankeval.errors import MeasureError
from rankeval.measures.parameters import Cutoff, Level, Persistence, RequiredCutoff, number
from rankeval.measures.registry import NDEVAL, measure
from rankeval.ranking.groups import Subtopics
from rankeval.ranking.hits import Hits, PerQuery

DEEPEST_SUM = 1_000_000

Alpha = Annotated[float, number("The share of a subtopic's worth that each covering document uses up", 0, 1)]
Discount = Callable[[Any], Floats]


def _logarithmic(rank: Any) -> Floats:
    return 1 / np.log2(rank + 1)


def _reciprocal(rank: Any) -> Floats:
    return 1 / rank


def _weighted(hits: Hits, discount: Discount, over: Any) -> PerQuery:
    return hits.shares(hits.grade * discount(hits.rank), over, gain=hits.grade, discount=discount(hits.rank))


def _fades_out(factor: float) -> int | None:
    """The rank from which powers of the factor add nothing to a float64 sum."""
    return None if factor == 1 else int(50 / (1 - factor))


def _over_perfect(
    subtopics: Subtopics, cutoff: int | None, rel: float | None, alpha: float, discount: Discount
) -> PerQuery:
    depth = min(cutoff or np.inf, _fades_out(1 - alpha) or np.inf)
    if depth > DEEPEST_SUM:
        raise MeasureError(f"With alpha={alpha:g}, give a cutoff of at most {DEEPEST_SUM:,}.")
    ranks = np.arange(1.0, depth + 1)
    perfect = subtopics.count(rel) * np.sum((1 - alpha) ** (ranks - 1) * discount(ranks))
    return _weighted(subtopics.novelty(rel, alpha).top(cutoff), discount, over=1 if cutoff == 1 else perfect)


def _over_ideal(
    subtopics: Subtopics, hits: Hits, depth: int | None, rel: float | None, alpha: float, discount: Discount
) -> PerQuery:
    ideal = subtopics.ideal(rel, alpha, depth)
    return _weighted(hits, discount, over=ideal.sum(ideal.grade * discount(ideal.rank)))


@measure("alpha_nDCG", aliases=["α_nDCG"], provider=NDEVAL)
def alpha_ndcg(subtopics: Subtopics, *, cutoff: Cutoff = None, alpha: Alpha = 0.5, rel: Level = None) -> PerQuery:
    """nDCG in which a document gains (1 - alpha)^n for each subtopic that n documents covered before it.

    The ideal ranking is built greedily.
    """
    return _over_ideal(subtopics, subtopics.novelty(rel, alpha).top(cutoff), cutoff, rel, alpha, _logarithmic)


@measure("alpha_DCG", aliases=["α_DCG"], provider=NDEVAL)
def alpha_dcg(subtopics: Subtopics, *, cutoff: Cutoff = None, alpha: Alpha = 0.5, rel: Level = None) -> PerQuery:
    """As alpha_nDCG, but over a ranking in which every document covers every subtopic.

    As in ndeval, the value at k = 1 is not divided at all.
    """
    return _over_perfect(subtopics, cutoff, rel, alpha, _logarithmic)


@measure("ERR_IA", provider=NDEVAL)
def intent_aware_err(subtopics: Subtopics, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """Intent-aware ERR: alpha_DCG with alpha = 0.5 and a discount of 1 / rank."""
    return _over_perfect(subtopics, cutoff, rel, 0.5, _reciprocal)


@measure("nERR_IA", provider=NDEVAL)
def normalised_intent_aware_err(subtopics: Subtopics, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """alpha_nDCG with alpha = 0.5 and a discount of 1 / rank."""
    return _over_ideal(subtopics, subtopics.novelty(rel, 0.5).top(cutoff), cutoff, rel, 0.5, _reciprocal)


@measure("NRBP", provider=NDEVAL)
def novelty_rbp(subtopics: Subtopics, *, alpha: Alpha = 0.5, beta: Persistence = 0.5, rel: Level = None) -> PerQuery:
    """Novelty- and rank-biased precision: alpha_DCG with a discount of beta^(rank - 1)."""
    scale, hits = 1 - (1 - alpha) * beta, subtopics.novelty(rel, alpha)
    return _weighted(hits, lambda rank: scale * beta ** (rank - 1.0), over=subtopics.count(rel))


@measure("nNRBP", provider=NDEVAL)
def normalised_novelty_rbp(
    subtopics: Subtopics, *, alpha: Alpha = 0.5, beta: Persistence = 0.5, rel: Level = None
) -> PerQuery:
    """NRBP, over that of the ideal ranking. With no subtopic covered it is 0, where ndeval gives NaN."""
    hits = subtopics.novelty(rel, alpha)
    return _over_ideal(subtopics, hits, _fades_out(beta), rel, alpha, lambda rank: beta ** (rank - 1.0))


@measure("P_IA", provider=NDEVAL)
def intent_aware_precision(subtopics: Subtopics, *, cutoff: RequiredCutoff, rel: Level = None) -> PerQuery:
    """P for each subtopic, averaged."""
    hits = subtopics.novelty(rel, 0).top(cutoff)
    return hits.shares(hits.grade, over=subtopics.count(rel) * cutoff)


@measure("AP_IA", aliases=["MAP_IA"], provider=NDEVAL)
def intent_aware_average_precision(subtopics: Subtopics, *, rel: Level = None) -> PerQuery:
    """AP for each subtopic, averaged."""
    covering = subtopics.each.hits.relevant(rel)
    precision = covering.running_count() / covering.rank
    hits = subtopics.per_document(covering, precision / subtopics.each.num_relevant(rel)[covering.owner])
    return hits.shares(hits.grade, over=subtopics.count(rel))


@measure("StRecall", provider=NDEVAL)
def subtopic_recall(subtopics: Subtopics, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """The share of the subtopics that the top k covers."""
    hits = subtopics.novelty(rel, 1).top(cutoff)
    return hits.shares(hits.grade, over=subtopics.count(rel))
