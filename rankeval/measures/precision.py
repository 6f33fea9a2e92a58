"""Precision and recall at ranks"""

from typing import Annotated

import numpy as np

from rankeval.arrays.segments import Floats, ratio
from rankeval.measures.conventions import CONVENTIONS
from rankeval.measures.parameters import Cutoff, Following, Level, RequiredCutoff, listed_as, number, numbers
from rankeval.measures.registry import ACCURACY, ANY_NUMBER, MSMARCO, NOT_NEGATIVE, PYTREC, TREC_CUTOFFS, measure
from rankeval.ranking.groups import Assessors
from rankeval.ranking.hits import PerQuery, totals
from rankeval.ranking.judged import JudgedRanking

RECALL_LEVELS = tuple(tenths / 10 for tenths in range(11))
MULTIPLIERS = tuple(fifths / 5 for fifths in range(1, 11))

Recall = Annotated[float, number("The recall level", 0, 1, at=True)]
Multiplier = Annotated[float, number("The cutoff, as a multiple of the relevant documents", 0, 1e9, at=True)]


@measure("P", aliases=["Precision"], trec={"P": TREC_CUTOFFS}, ranx=["precision"], provider=PYTREC)
def precision(ranking: JudgedRanking, *, cutoff: RequiredCutoff, rel: Level = None) -> PerQuery:
    """The share of the top k that is relevant.

    It divides by k however short the list is.
    """
    return ranking.top(cutoff).relevant(rel).shares(1, over=cutoff)


@measure("R", aliases=["Recall"], trec={"recall": TREC_CUTOFFS}, ranx=["recall"], provider=PYTREC)
def recall(ranking: JudgedRanking, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """The share of the relevant documents that is in the top k."""
    return ranking.top(cutoff).relevant(rel).shares(1, over=ranking.num_relevant(rel))


@measure("AP", aliases=["MAP"], trec={"map": None, "map_cut": TREC_CUTOFFS}, ranx=["map"], provider=PYTREC)
def average_precision(ranking: JudgedRanking, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """Precision at each relevant document, averaged over all relevant documents.

    One that is missed, or ranked below the cutoff, contributes 0.
    """
    hits = ranking.top(cutoff).relevant(rel)
    precision = hits.running_count() / hits.rank
    return hits.shares(precision, over=ranking.num_relevant(rel), precision=precision)


@measure("AP_cap")
def capped_average_precision(ranking: JudgedRanking, *, cutoff: RequiredCutoff, rel: Level = None) -> PerQuery:
    """AP@k, divided by min(k, R) and not by R, as in recommender libraries."""
    hits = ranking.top(cutoff).relevant(rel)
    precision = hits.running_count() / hits.rank
    return hits.shares(precision, over=np.minimum(ranking.num_relevant(rel), cutoff), precision=precision)


@measure(
    "RR",
    aliases=["MRR"],
    trec={"recip_rank": None},
    ranx=["mrr"],
    provider=lambda given: MSMARCO if given["cutoff"] else PYTREC,
)
def reciprocal_rank(ranking: JudgedRanking, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """One over the rank of the first relevant document, or 0 if there is none."""
    first = ranking.top(cutoff).relevant(rel).first()
    return first.shares(1 / first.rank)


@measure("Success", aliases=["top_k_accuracy"], trec={"success": (1, 5, 10)}, ranx=["hit_rate"], provider=PYTREC)
def success(ranking: JudgedRanking, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """1 if a relevant document is in the top k, else 0."""
    return ranking.top(cutoff).relevant(rel).first().shares(1)


@measure("Rprec", aliases=["RPrec"], trec={"Rprec": None}, ranx=["r-precision", "r_precision"], provider=PYTREC)
def r_precision(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """Precision at rank R, where R is the number of relevant documents."""
    return multiple_r_precision(ranking, multiplier=1, rel=rel)


@measure("Rprec_mult", trec={"Rprec_mult": MULTIPLIERS})
def multiple_r_precision(ranking: JudgedRanking, *, multiplier: Multiplier, rel: Level = None) -> PerQuery:
    """Precision at rank floor(multiplier * R + 0.9)."""
    cutoffs = np.floor(multiplier * ranking.num_relevant(rel) + 0.9)
    return ranking.hits.relevant(rel).within(cutoffs).shares(1, over=cutoffs)


@measure("R_cap", aliases=["recall_cap", "relative_P"], trec={"relative_P": TREC_CUTOFFS})
def capped_recall(ranking: JudgedRanking, *, cutoff: RequiredCutoff, rel: Level = None) -> PerQuery:
    """Relevant documents in the top k, over the most there could be: min(k, R).

    This is BEIR's capped recall and trec_eval's relative precision.
    """
    return ranking.top(cutoff).relevant(rel).shares(1, over=np.minimum(ranking.num_relevant(rel), cutoff))


@measure("Hits", ranx=["hits"], bounds=NOT_NEGATIVE)
def hit_count(ranking: JudgedRanking, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """The number of relevant documents in the top k, averaged over queries."""
    return ranking.top(cutoff).relevant(rel).shares(1)


@measure("F1", ranx=["f1"])
def f1(ranking: JudgedRanking, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """The harmonic mean of precision and recall at k, or over the whole list."""
    retrieved = ranking.length if cutoff is None else cutoff
    return ranking.top(cutoff).relevant(rel).shares(2, over=retrieved + ranking.num_relevant(rel))


@measure("IPrec", trec={"iprec_at_recall": RECALL_LEVELS}, provider=PYTREC)
def interpolated_precision(
    ranking: JudgedRanking, *, recall: Recall, rel: Level = None, convention: Following = "trec_eval-10"
) -> PerQuery:
    """The highest precision at or beyond a recall level.

    The level needs level * R relevant documents. trec_eval 10 rounds that to the nearest whole
    number. trec_eval 9 takes floor(level * R + 0.9); so does ir-measures, with the level rounded to
    two decimals.
    """
    rules = CONVENTIONS[convention]
    exact = (round(recall, 2) if rules.follows_providers else recall) * ranking.num_relevant(rel)
    needed = np.floor(exact) + (exact % 1 >= 0.5) if rules.rounds_recall_to_nearest else np.floor(exact + 0.9)
    hits = ranking.hits.relevant(rel)
    found = hits.running_count()
    return hits.max(np.where(found >= needed[hits.owner], found / hits.rank, 0))


@measure("IPrecAvg", trec={"11pt_avg": listed_as("levels")})
def average_interpolated_precision(
    ranking: JudgedRanking,
    *,
    levels: Annotated[tuple[float, ...], numbers("The recall levels")] = RECALL_LEVELS,
    rel: Level = None,
    convention: Following = "trec_eval-10",
) -> PerQuery:
    """Interpolated precision, averaged over eleven recall levels or those given."""
    curve = [
        totals(interpolated_precision(ranking, recall=level, rel=rel, convention=convention))
        for level in sorted(levels, reverse=True)
    ]
    return sum(curve[1:], curve[0]) / len(levels)


@measure("GMAP", trec={"gm_map": None}, aggregate="geometric")
def geometric_average_precision(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """AP, summarised by its geometric mean, which stresses the hardest queries.

    A value below 0.00001 counts as 0.00001.
    """
    return average_precision(ranking, rel=rel)


@measure("yaap", trec={"yaap": None}, bounds=ANY_NUMBER)
def yet_another_average_precision(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """The smoothed log-odds of AP.

    With S the sum of the precisions at relevant documents, it is ln((1 + S) / (1 + R - S)).
    """
    hits = ranking.hits.relevant(rel)
    total = hits.sum(hits.running_count() / hits.rank)
    return np.log((1 + total) / (1 + ranking.num_relevant(rel) - total))


@measure("PairAccuracy", aliases=["Accuracy"], provider=ACCURACY)
def pair_accuracy(ranking: JudgedRanking, *, cutoff: Cutoff = None, rel: Level = None) -> PerQuery:
    """The chance that a relevant document in the top k is above a document that is not relevant.

    A query with no relevant document there has no value, and stays out of the mean. One with
    nothing else there scores 1. The name `Accuracy@k` is refused except under the ir-measures
    convention, since other tools mean `Success@k` by it.
    """
    hits = ranking.top(cutoff).relevant(rel)
    others = ranking.length_within(cutoff) - hits.count()
    misordered = ratio(hits.sum(hits.rank - hits.running_count()), hits.count() * others)
    return np.where(hits.count() > 0, 1 - misordered, np.nan)


@measure("map_avgjg", trec={"map_avgjg": None})
def assessors_average_precision(assessors: Assessors, *, rel: Level = None) -> Floats:
    """AP against each assessor's judgments, averaged. The second qrels column names the assessor."""
    return assessors.mean(average_precision(assessors.each, rel=rel))


@measure("P_avgjg", trec={"P_avgjg": TREC_CUTOFFS})
def assessors_precision(assessors: Assessors, *, cutoff: RequiredCutoff, rel: Level = None) -> Floats:
    """P against each assessor's judgments, averaged."""
    return assessors.mean(precision(assessors.each, cutoff=cutoff, rel=rel))


@measure("Rprec_mult_avgjg", trec={"Rprec_mult_avgjg": MULTIPLIERS})
def assessors_multiple_r_precision(assessors: Assessors, *, multiplier: Multiplier, rel: Level = None) -> Floats:
    """Rprec_mult against each assessor's judgments, averaged."""
    return assessors.mean(multiple_r_precision(assessors.each, multiplier=multiplier, rel=rel))
