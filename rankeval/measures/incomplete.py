"""Incomplete judgments"""

from typing import Any

import numpy as np

from rankeval.arrays.segments import Floats, Ints, Segments, changes, ratio, remembered
from rankeval.errors import MeasureError
from rankeval.measures.parameters import Cutoff, Level, Persistence, RequiredCutoff, assignments
from rankeval.measures.registry import JUDGED, NOT_NEGATIVE, PYTREC, measure
from rankeval.ranking.grades import Grades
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


def _ignores_strata(qrels: Grades, given: dict[str, Any]) -> str | None:
    if qrels.stratum is None:
        return None
    return "infAP ignores the strata of this sample. What NIST's sample_eval prints as infAP is xinfAP@100, or @1000."


@measure("infAP", trec={"infAP": None}, provider=PYTREC, caution=_ignores_strata)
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


@remembered
def _sample(qrels: Grades) -> tuple[Ints, Floats]:
    """Each pooled document's stratum, and how many documents of it a sampled one stands for."""
    if qrels.stratum is None:
        raise MeasureError("xinfAP and infNDCG need qrels with strata: query, iteration, document, stratum and grade.")
    weight = ratio(np.bincount(qrels.stratum), np.bincount(qrels.stratum, qrels.grade >= 0))
    return qrels.stratum, weight[qrels.stratum]


@measure("xinfAP")
def stratified_inferred_ap(ranking: JudgedRanking, *, cutoff: RequiredCutoff, rel: Level = None) -> PerQuery:
    """infAP for a pool that is sampled in strata. NIST's sample_eval prints it as infAP.

    It needs five-column qrels. The medical tracks use k = 100.
    """
    qrels, hits = ranking.qrels, ranking.top(cutoff)
    stratum, weight = _sample(qrels)
    is_found = is_relevant(hits.grade, rel)

    # A document changes only its own stratum's estimate of the relevant documents so far.
    order = stratum[hits.row].argsort(kind="stable")
    strata = Segments(stratum[hits.row][order], len(stratum))
    relevant = strata.running_total(is_found[order])
    sampled = strata.running_total(hits.grade[order] >= 0)
    estimate = strata.running_count() * (relevant + SMOOTHING) / (sampled + 3 * SMOOTHING)
    change = np.empty(len(hits))
    change[order] = estimate - strata.previous(estimate, first=0)

    precision = ((1 + hits.previous(hits.running(np.add, change), first=0)) / hits.rank)[is_found]
    found = hits.where(is_found)
    all_relevant = np.bincount(qrels.query, weight * is_relevant(qrels.grade, rel), qrels.size)
    return found.shares(weight[found.row] * precision, over=all_relevant, precision=precision)


@measure("infNDCG", bounds=NOT_NEGATIVE)
def inferred_ndcg(ranking: JudgedRanking, *, cutoff: RequiredCutoff) -> PerQuery:
    """An estimate of nDCG for a pool that is sampled in strata, as in NIST's sample_eval.

    As there, a grade that starts below rank k in the ideal ranking still adds its first document.
    """
    hits = ranking.top(cutoff)
    stratum = np.unique(_sample(ranking.qrels)[0][hits.row], return_inverse=True)[1]
    weight = ratio(np.bincount(stratum), np.bincount(stratum, hits.grade >= 0))[stratum][hits.grade > 0]
    found = hits.relevant(None)
    discount = 1 / np.log2(found.rank + 1)
    ideal = _inferred_ideal_dcg(ranking.qrels, cutoff)
    return found.shares(weight * found.grade * discount, over=ideal, gain=found.grade, discount=discount)


@remembered
def _inferred_ideal_dcg(qrels: Grades, cutoff: int) -> Floats:
    rows = np.flatnonzero(qrels.grade > 0)
    rows = rows[np.lexsort((-qrels.grade[rows], qrels.query[rows]))]
    is_first = changes(qrels.query[rows]) | changes(qrels.grade[rows])
    grades = Segments(qrels.query[rows][is_first], qrels.size)
    # Halves go up, also those that a sum of fractions leaves just short.
    count = np.floor(np.bincount(is_first.cumsum() - 1, _sample(qrels)[1][rows]) + 0.5 + 1e-9)
    end = grades.running(np.add, count).astype(np.int64)
    start = end - count.astype(np.int64)
    end = np.minimum(end, np.maximum(cutoff, start + 1))
    discounts_so_far = np.append(0, np.cumsum(1 / np.log2(np.arange(end.max(initial=0)) + 2)))
    return grades.sum(qrels.grade[rows][is_first] * (discounts_so_far[end] - discounts_so_far[start]))


@measure("rbp_resid", trec={"rbp_resid": assignments}, lower_is_better=True, is_coverage=True)
def rbp_residual(ranking: JudgedRanking, *, p: Persistence = 0.9) -> PerQuery:
    """How much rbp would rise if every unjudged document, and all below the run, were relevant.

    As in trec_eval, it is 0 when every retrieved document is judged.
    """
    hits = ranking.hits.judged()
    known = (1 - p) * hits.sum(p ** (hits.rank - 1.0))
    return np.where(hits.count() < ranking.length, np.maximum(1 - known, 0), 0)
