"""Graded relevance"""

from typing import Annotated, Any

import numpy as np

from rankeval.arrays.segments import Floats, Segments, changes, ratio, remembered
from rankeval.measures.conventions import CONVENTIONS
from rankeval.measures.parameters import (
    Cutoff,
    Following,
    GainMap,
    GainRule,
    Level,
    MinGrade,
    Persistence,
    RequiredCutoff,
    assignments,
    choice,
    number,
)
from rankeval.measures.registry import COMPAT, GDEVAL, NOT_NEGATIVE, PYTREC, TREC_CUTOFFS, measure
from rankeval.measures.similarity import overlap_from
from rankeval.ranking.grades import NOT_JUDGED, Gain
from rankeval.ranking.hits import Hits, PerQuery, every_rank
from rankeval.ranking.judged import JudgedRanking

COMPAT_DEPTH = 1000
BURGES: dict[str, Any] = {"dcg": "exp-log2"}


@remembered
def _discounted(hits: Hits) -> Floats:
    return hits.grade / np.log2(hits.rank + 1)


@remembered
def _dcg(hits: Hits) -> Floats:
    return hits.sum(_discounted(hits))


@remembered
def _dcg_so_far(hits: Hits) -> Floats:
    return hits.running(np.add, _discounted(hits))


@remembered
def _gain_so_far(hits: Hits, at_least: float = -np.inf) -> Floats:
    return hits.running(np.add, np.maximum(hits.grade, at_least))


def _dcg_shares(hits: Hits, over: Any = 1) -> PerQuery:
    return hits.shares(_discounted(hits), over, gain=hits.grade, discount=1 / np.log2(hits.rank + 1))


@measure(
    "nDCG",
    aliases=["NDCG"],
    trec={"ndcg": assignments, "ndcg_cut": TREC_CUTOFFS},
    ranx={"ndcg": {}, "ndcg_burges": BURGES},
    provider=lambda given: GDEVAL if given["dcg"] == "exp-log2" else PYTREC,
)
def normalised_dcg(
    ranking: JudgedRanking,
    *,
    cutoff: Cutoff = None,
    dcg: GainRule = "log2",
    gains: GainMap = (),
    min_grade: MinGrade = None,
) -> PerQuery:
    """DCG, over the DCG of the ideal ranking at the same cutoff.

    The ideal ranking holds every judged document with a positive gain, however short the run is.
    The relevance threshold plays no part.
    """
    gain = Gain(gains, dcg == "exp-log2", min_grade)
    return _dcg_shares(ranking.gains(gain).top(cutoff), over=_dcg(ranking.ideal(gain).top(cutoff)))


@measure("nDCG_upper", is_coverage=True)
def highest_possible_ndcg(ranking: JudgedRanking, *, cutoff: RequiredCutoff, dcg: GainRule = "log2") -> PerQuery:
    """The most that nDCG could be, with the same ideal ranking, if the top k were all judged.

    From the top down, each unjudged document takes the highest grade that is left outside the top k.
    Of the negative grades, only -1 counts as unjudged.
    """
    gain, qrels = Gain(exponential=dcg == "exp-log2"), ranking.qrels
    top = ranking.top(cutoff)
    judged = top.where(top.grade != NOT_JUDGED)
    is_outside = qrels.grade > 0
    is_outside[judged.row] = False
    left = qrels.keeping(is_outside).ideal(gain)

    ranks = every_rank(ranking.length_within(cutoff))
    is_hole = np.ones(len(ranks), bool)
    is_hole[ranks.starts()[judged.owner] + judged.rank - 1] = False
    hole = ranks.running_total(is_hole)
    is_filled = is_hole & (hole <= left.count()[ranks.owner])
    gains = np.zeros(len(ranks))
    gains[~is_hole] = gain.of(np.maximum(judged.grade, 0))
    gains[is_filled] = left.grade[(left.starts()[ranks.owner] + hole - 1)[is_filled]]
    filled = Hits(ranks.owner, ranks.size, ranks.running_count(), gains, np.full(len(ranks), -1))
    return _dcg_shares(filled, over=_dcg(ranking.ideal(gain).top(cutoff)))


@measure("DCG", trec={"dcg": assignments}, ranx={"dcg": {}, "dcg_burges": BURGES}, bounds=NOT_NEGATIVE)
def discounted_cumulative_gain(
    ranking: JudgedRanking,
    *,
    cutoff: Cutoff = None,
    dcg: GainRule = "log2",
    gains: GainMap = (),
    min_grade: MinGrade = None,
) -> PerQuery:
    """The sum of each document's gain, divided by log2(rank + 1)."""
    return _dcg_shares(ranking.gains(Gain(gains, dcg == "exp-log2", min_grade)).top(cutoff))


@measure("IDCG", trec={"ideal_dcg": assignments}, bounds=NOT_NEGATIVE)
def ideal_dcg(
    ranking: JudgedRanking, *, cutoff: Cutoff = None, dcg: GainRule = "log2", gains: GainMap = ()
) -> PerQuery:
    """The DCG of the ideal ranking. It does not depend on the run."""
    return _dcg(ranking.ideal(Gain(gains, dcg == "exp-log2")).top(cutoff))


@measure("ndcg_rel", trec={"ndcg_rel": assignments})
def ndcg_at_relevant(ranking: JudgedRanking, *, gains: GainMap = ()) -> PerQuery:
    """nDCG at each document with a positive gain, averaged.

    One that is missed contributes the nDCG of the whole ranking.
    """
    hits, ideal = ranking.gains(Gain(gains)), ranking.ideal(Gain(gains))
    is_positive = hits.grade > 0
    ndcg = ratio(_dcg_so_far(hits), ideal.value_at(_dcg_so_far(ideal), hits.owner, hits.rank))
    missed = ideal.count() - hits.sum(is_positive)
    total = hits.sum(ndcg * is_positive) + ratio(missed * _dcg(hits), _dcg(ideal))
    return ratio(np.maximum(total, 0), ideal.count())


@measure("Rndcg", trec={"Rndcg": assignments})
def ndcg_at_levels(ranking: JudgedRanking, *, gains: GainMap = (), rel: Level = None) -> PerQuery:
    """nDCG at each rank where the ideal ranking ends a gain level, averaged.

    As in trec_eval, the nDCG of the whole ranking is one more term only if the run is at least two
    documents longer than the ideal ranking.
    """
    hits, ideal = ranking.gains(Gain(gains)), ranking.ideal(Gain(gains))
    is_end = np.roll(changes(ideal.grade) | changes(ideal.owner), -1)
    ends = ideal.where(is_end)
    ndcg = hits.value_at(_dcg_so_far(hits), ends.owner, ends.rank) / _dcg_so_far(ideal)[is_end]
    goes_on = ranking.length >= ideal.count() + 2
    total = ends.sum(ndcg) + goes_on * ratio(_dcg(hits), _dcg(ideal))
    return np.where(ranking.num_relevant(rel) > 0, ratio(total, ends.count() + goes_on), 0)


@measure("G", trec={"G": assignments})
def normalised_gain(ranking: JudgedRanking, *, gains: GainMap = ()) -> PerQuery:
    """Each gain over log2(2 + the gain lost so far against the ideal ranking), over all gain.

    Every rank costs at least 1.
    """
    hits, ideal = ranking.gains(Gain(gains)), ranking.ideal(Gain(gains))
    cost = ideal.value_at(_gain_so_far(ideal, 1), hits.owner, hits.rank)
    cost += np.maximum(hits.rank - ideal.count()[hits.owner], 0)
    return hits.shares(hits.grade / np.log2(2 + cost - _gain_so_far(hits)), over=ideal.sum(ideal.grade))


@measure("binG", trec={"binG": None})
def binary_gain(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """G with a gain of 1 for every relevant document."""
    hits = ranking.hits.relevant(rel)
    return hits.shares(1 / np.log2(2 + hits.rank - hits.running_count()), over=ranking.num_relevant(rel))


@measure("Q", aliases=["Qmeasure", "Q_measure"], ranx=["Q-measure"])
def q_measure(
    ranking: JudgedRanking,
    *,
    cutoff: Cutoff = None,
    beta: Annotated[float, number("The weight of gain against rank; 0 gives AP")] = 1.0,
    gains: GainMap = (),
) -> PerQuery:
    """NTCIR's Q-measure: AP with cumulative gain blended into each precision.

    At each document with a gain it takes (such documents so far + beta * gain so far) /
    (rank + beta * ideal gain so far). The sum is divided by R, or by min(k, R) at a cutoff.
    """
    hits, ideal = ranking.gains(Gain(gains)).top(cutoff).relevant(None), ranking.ideal(Gain(gains))
    best = ideal.value_at(_gain_so_far(ideal), hits.owner, hits.rank)
    blended = (hits.running_count() + beta * _gain_so_far(hits)) / (hits.rank + beta * best)
    return hits.shares(blended, over=ideal.top(cutoff).count(), gain=hits.grade)


@measure("rbp", trec={"rbp": assignments})
def scaled_rbp(ranking: JudgedRanking, *, p: Persistence = 0.9, gains: GainMap = ()) -> PerQuery:
    """trec_eval's rank-biased precision: (1 - p) times the sum of gain * p^(rank - 1).

    Gains are scaled into [0, 1] by the top grade of each query, if they are not there already.
    """
    hits, mapped = ranking.labelled(Gain(gains)), dict(gains)
    ideal = ranking.ideal(Gain())
    top_unmapped = ideal.max(ideal.grade)
    for grade in sorted((key for key in mapped if not isinstance(key, str)), reverse=True):
        top_unmapped[top_unmapped == grade] -= 1
    low, high = min([0, *mapped.values()]), np.maximum(top_unmapped, max([0, *mapped.values()]))
    scaled = (hits.grade - low) / (high - low if low < 0 else np.maximum(high, 1))[hits.owner]
    return hits.shares((1 - p) * scaled * p ** (hits.rank - 1.0), gain=scaled)


@measure("GradedRBP", ranx=["rbp"], bounds=NOT_NEGATIVE)
def graded_rbp(ranking: JudgedRanking, *, p: Persistence, min_grade: MinGrade = None) -> PerQuery:
    """ranx's rank-biased precision: (1 - p) times the sum of grade * p^(rank - 1).

    ranx writes p = 0.8 as `rbp.80`. Grades are not scaled, so the value can exceed 1.
    """
    hits = ranking.gains(Gain(min_grade=min_grade))
    return hits.shares((1 - p) * hits.grade * p ** (hits.rank - 1.0), gain=hits.grade)


@measure("Compat", provider=COMPAT)
def compatibility(
    ranking: JudgedRanking,
    *,
    p: Persistence = 0.95,
    normalize: Annotated[bool, choice("Divide by the ideal ranking's own value", True, False)] = True,
    convention: Following = "trec_eval-10",
) -> PerQuery:
    """The rank-biased overlap, to depth 1,000, with the ideal ranking that is most like the run.

    As its authors define it, equal grades are in the run's order, and documents that were not retrieved
    come last. Under the ir-measures convention those get the score 0, so negative scores lower the
    value; and the depth is the length of the longer ranking.
    """
    qrels = ranking.qrels
    hits = ranking.hits.relevant(None)
    as_ir_measures = CONVENTIONS[convention].follows_providers
    if as_ir_measures:
        place_in_grade = -ranking.score_of_judgments()
    else:
        place_in_grade = np.full(len(qrels.grade), np.inf)
        place_in_grade[hits.row] = hits.rank
    rows = (qrels.grade > 0).nonzero()[0]
    rows = rows[np.lexsort((place_in_grade[rows], -qrels.grade[rows], qrels.query[rows]))]
    ideal = Segments(qrels.query[rows], qrels.size)
    ideal_rank = np.zeros(len(qrels.grade), np.int64)
    ideal_rank[rows] = ideal.running_count()

    last = np.maximum(ranking.length, ideal.count()) if as_ir_measures else np.full(qrels.size, COMPAT_DEPTH)
    overlap = overlap_from(np.maximum(hits.rank, ideal_rank[hits.row]), last[hits.owner], p)
    best = ideal.sum(overlap_from(ideal.running_count(), last[ideal.owner], p))
    weight_so_far = np.append(0, np.cumsum(p ** np.arange(float(last.max(initial=0)))))
    return hits.shares(overlap, over=best if normalize else weight_so_far[last])
