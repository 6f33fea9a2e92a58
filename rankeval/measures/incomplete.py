"""Incomplete judgments"""

import numpy as np

from rankeval.arrays.segments import Ints, ratio, remembered
from rankeval.measures.parameters import Cutoff, Level, Persistence, RequiredCutoff, assignments
from rankeval.measures.registry import JUDGED, PYTREC, measure
from rankeval.ranking.hits import Hits, PerQuery, is_relevant
from rankeval.ranking.judged import JudgedRanking

SMOOTHING = 0.00001


@remembered
def _above_each_relevant(hits: Hits, rel: float | None) -> tuple[Ints, Ints]:
    """The documents above it that are judged not relevant, and those that are in the qrels at all."""
    relevant = is_relevant(hits.grade, rel)
    places = relevant.nonzero()[0]
    return hits.running_total((hits.grade >= 0) & ~relevant)[places], hits.running_count()[places] - 1


@measure("Judged", provider=JUDGED, is_coverage=True)
def judged(ranking: JudgedRanking, *, cutoff: Cutoff = None) -> PerQuery:
    """The share of the top k that is in the qrels.

    It divides by the documents that are there, if they are fewer than k. As in ir-measures, a
    negative grade counts as judged.
    """
    return ranking.top(cutoff).shares(1, over=ranking.length_within(cutoff))


@measure("Hole", aliases=["hole_rate"], lower_is_better=True, is_coverage=True)
def hole_rate(ranking: JudgedRanking, *, cutoff: RequiredCutoff) -> PerQuery:
    """BEIR's hole rate: the documents in the top k that are not in the query's qrels, over k.

    BEIR's own code also counts a document as seen if it was judged for some other query. That
    leak between queries is not reproduced, so its figure can be lower.
    """
    return (ranking.length_within(cutoff) - ranking.top(cutoff).count()) / cutoff


@measure("unj", trec={"unj": (5, 10, 20)}, lower_is_better=True, is_coverage=True)
def unjudged(ranking: JudgedRanking, *, cutoff: RequiredCutoff) -> PerQuery:
    """The documents in the top k that are unjudged or have a negative grade, over k."""
    return (ranking.length_within(cutoff) - ranking.top(cutoff).judged().count()) / cutoff


@measure("Bpref", aliases=["BPref"], trec={"bpref": None}, ranx=["bpref"], provider=PYTREC)
def binary_preference(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """How rarely relevant documents come after documents that are judged not relevant.

    With N of those in all and a of them above it, a relevant document adds 1 - min(a, R) / min(N, R).
    The sum is divided by R. Unjudged documents play no part.
    """
    hits, relevant = ranking.hits.relevant(rel), ranking.num_relevant(rel)
    most = np.minimum(ranking.num_relevant(0) - relevant, relevant)[hits.owner]
    above, _ = _above_each_relevant(ranking.hits, rel)
    return hits.shares(1 - ratio(np.minimum(above, most), most), over=relevant)


@measure("gm_bpref", trec={"gm_bpref": None}, aggregate="geometric")
def geometric_binary_preference(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """Bpref, summarised by its geometric mean. A value below 0.00001 counts as 0.00001."""
    return binary_preference(ranking, rel=rel)


@measure("infAP", trec={"infAP": None}, provider=PYTREC)
def inferred_average_precision(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """An estimate of AP when only a sample of the pool is judged.

    A negative grade marks a pooled document that was not judged. Such documents are taken to be
    relevant as often as the judged ones above the same rank.
    """
    hits = ranking.hits.relevant(rel)
    nonrelevant, pooled = _above_each_relevant(ranking.hits, rel)
    relevant, above = hits.running_count() - 1, hits.rank - 1
    precision = (relevant + SMOOTHING) / (relevant + nonrelevant + 2 * SMOOTHING)
    expected = 1 / hits.rank + above / hits.rank * ratio(pooled, above) * precision
    return hits.shares(expected, over=ranking.num_relevant(rel))


@measure("rbp_resid", trec={"rbp_resid": assignments}, lower_is_better=True, is_coverage=True)
def rbp_residual(ranking: JudgedRanking, *, p: Persistence = 0.9) -> PerQuery:
    """How much rbp would rise if every unjudged document, and all below the run, were relevant.

    As in trec_eval, it is 0 when every retrieved document is judged.
    """
    hits = ranking.hits.judged()
    known = (1 - p) * hits.sum(p ** (hits.rank - 1.0))
    return np.where(hits.count() < ranking.length, np.maximum(1 - known, 0), 0)
