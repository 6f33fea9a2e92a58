"""Models of a user who stops reading"""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from rankeval.arrays.segments import Floats, changes
from rankeval.errors import MeasureError
from rankeval.measures.parameters import Cutoff, GainMap, Level, Persistence, choice, number
from rankeval.measures.registry import CWL, GDEVAL, measure
from rankeval.ranking.grades import USUAL_MAX_GRADE, Gain, Grades
from rankeval.ranking.hits import Hits, PerQuery, Shares
from rankeval.ranking.judged import JudgedRanking

CWL_DEPTH = 1000
QUERIES_AT_ONCE = 128

MaxGrade = Annotated[float | None, number("The highest possible grade", above=True)]
MinRel = Annotated[float, number("The grade that has gain 0")]
MaxRel = Annotated[float | None, number("The grade that has gain 1; else the highest in the qrels", above=True)]
Target = Annotated[float, number("The gain that the user hopes for", above=True)]


def _cascade(hits: Hits, stop: Floats, over: Any = 1) -> Shares:
    stops_here = stop * hits.previous(hits.running(np.multiply, 1 - stop), first=1)
    return hits.shares(stops_here / hits.rank, over, stop_chance=stops_here)


def _satisfaction(grade: Floats, max_grade: float) -> Floats:
    """(2^grade - 1) / 2^max_grade, in a form that cannot overflow."""
    return np.exp2(np.minimum(grade - max_grade, 0)) - np.exp2(-max_grade)


def _highest_grade(ranking: JudgedRanking, given: float | None, at_least: float) -> float:
    scale = ranking.qrels.scale
    if given is None:
        return max(scale.certain_top("max_grade"), at_least)
    if given < scale.usual_top:
        raise MeasureError(f"max_grade is {given:g}, but the qrels hold a grade of {scale.usual_top:g}.")
    return given


@measure("ERR", provider=GDEVAL)
def expected_reciprocal_rank(ranking: JudgedRanking, *, cutoff: Cutoff = None, max_grade: MaxGrade = None) -> PerQuery:
    """The expected value of one over the rank where the user stops, satisfied.

    A document satisfies with chance (2^grade - 1) / 2^max_grade. `max_grade` is 4, as in
    ir-measures, or the highest grade in the qrels if that is more. If grades above 4 are under 1% of
    the relevant ones, it must be given, and those above it count as `max_grade`.
    """
    hits = ranking.top(cutoff).relevant(None)
    return _cascade(hits, _satisfaction(hits.grade, _highest_grade(ranking, max_grade, USUAL_MAX_GRADE)))


@measure("nERR")
def normalised_err(
    ranking: JudgedRanking, *, cutoff: Cutoff = None, max_grade: MaxGrade = None, gains: GainMap = ()
) -> PerQuery:
    """NTCIR's nERR: ERR, over the ERR of the ideal ranking.

    `max_grade` is the highest grade in the qrels. With `gains`, such as NTCIR's linear
    {1: 1, 2: 2}, a document satisfies with chance gain / (highest gain + 1).
    """
    gain, top = Gain(gains), _highest_grade(ranking, max_grade, 0)
    hits, ideal = ranking.gains(gain).top(cutoff).relevant(None), ranking.ideal(gain).top(cutoff)
    top_gain = max([*gain.of(np.array([top])), *dict(gains).values(), ideal.grade.max(initial=0)])

    def stop(documents: Hits) -> Floats:
        return documents.grade / (top_gain + 1) if gains else _satisfaction(documents.grade, top)

    return _cascade(hits, stop(hits), over=_cascade(ideal, stop(ideal)).total())


def _gain_per_document(hits: Hits, cutoff: int | None, goes_on: Callable[[Floats, Floats], Any]) -> PerQuery:
    """C/W/L: the expected gain per document viewed, among exactly 1,000 ranks as in cwl-eval.

    `goes_on(rank, gain)` is the chance of reading on from each rank, with a row of gains per query.
    """
    ranks = np.arange(1.0, min(cutoff or CWL_DEPTH, CWL_DEPTH) + 1)
    hits = hits.top(len(ranks))
    viewed, all_viewed = np.zeros(len(hits)), np.ones(hits.size)
    row = changes(hits.owner).cumsum() - 1
    edges = np.append(changes(row // QUERIES_AT_ONCE).nonzero()[0], len(hits))
    for part in map(slice, edges[:-1], edges[1:], strict=False):
        places = row[part] % QUERIES_AT_ONCE, hits.rank[part] - 1
        gains = np.zeros((places[0][-1] + 1, len(ranks)))
        gains[places] = hits.grade[part]
        reaches = np.ones_like(gains)
        reaches[:, 1:] = np.cumprod(goes_on(ranks, gains), axis=-1)[..., :-1]
        viewed[part], all_viewed[hits.owner[part]] = reaches[places], reaches.sum(axis=1)[places[0]]
    return hits.shares(viewed * hits.grade, over=all_viewed, gain=hits.grade, view_chance=viewed)


def _scaled(ranking: JudgedRanking, min_rel: float, max_rel: float | None) -> Hits:
    top = max(ranking.qrels.scale.certain_top("max_rel"), 1) if max_rel is None else max_rel
    if top <= min_rel:
        raise MeasureError(f"max_rel ({top:g}) must be above min_rel ({min_rel:g}).")
    hits = ranking.hits.where(ranking.hits.grade > min_rel)
    return hits.with_grades((np.minimum(hits.grade, top) - min_rel) / (top - min_rel))


def _patience(effort: Floats) -> Floats:
    return ((effort - 1) / effort) ** 2


def _binary_on_graded_qrels(qrels: Grades, given: dict[str, Any]) -> str | None:
    if given["rel"] is not None or qrels.scale.usual_top <= 1:
        return None
    return f"RBP counts every relevant grade as 1. NIST's reports use the grades, as rbp(p={given['p']:g}) does."


@measure("RBP", provider=CWL, caution=_binary_on_graded_qrels)
def rank_biased_precision(
    ranking: JudgedRanking, *, cutoff: Cutoff = None, p: Persistence = 0.8, rel: Level = None
) -> PerQuery:
    """Rank-biased precision on binary relevance: the user reads on with chance p.

    This and the other C/W/L measures are the expected gain per document viewed. As in cwl-eval,
    the ranking is cut or padded to 1,000 documents. The cutoff only drops documents.
    NIST's reports use the graded `rbp`.
    """
    hits = ranking.top(cutoff).relevant(rel)
    return _gain_per_document(hits.with_grades(np.ones(len(hits))), None, lambda rank, _: np.full(len(rank), p))


@measure("INSQ", provider=CWL)
def insq(ranking: JudgedRanking, *, T: Target = 1.0, min_rel: MinRel = 0, max_rel: MaxRel = None) -> PerQuery:
    """C/W/L: the user reads on from rank i with chance ((i + 2T - 1) / (i + 2T))^2."""
    return _gain_per_document(_scaled(ranking, min_rel, max_rel), None, lambda rank, _: _patience(rank + 2 * T))


@measure("INST", provider=CWL)
def inst(ranking: JudgedRanking, *, T: Target = 1.0, min_rel: MinRel = 0, max_rel: MaxRel = None) -> PerQuery:
    """C/W/L: as INSQ, with the gain found so far taken off i + 2T."""
    hits = _scaled(ranking, min_rel, max_rel)
    return _gain_per_document(hits, None, lambda rank, gain: _patience(rank + 2 * T - gain.cumsum(axis=1)))


@measure("BPM", provider=CWL)
def bejeweled_player(
    ranking: JudgedRanking, *, cutoff: Cutoff = None, T: Target = 1.0, min_rel: MinRel = 0, max_rel: MaxRel = None
) -> PerQuery:
    """C/W/L: the user reads until the gain reaches T, or until rank k."""
    return _gain_per_document(_scaled(ranking, min_rel, max_rel), cutoff, lambda _, gain: gain.cumsum(axis=1) < T)


@measure("SDCG", provider=CWL)
def scaled_dcg(
    ranking: JudgedRanking,
    *,
    cutoff: Cutoff = None,
    dcg: Annotated[str, choice("The discount", "log2")] = "log2",
    min_rel: MinRel = 0,
    max_rel: MaxRel = None,
) -> PerQuery:
    """C/W/L: DCG, over the DCG of k documents with gain 1."""
    hits = _scaled(ranking, min_rel, max_rel)
    return _gain_per_document(hits, cutoff, lambda rank, _: np.log2(rank + 1) / np.log2(rank + 2))


@measure("NERR8", provider=CWL)
def nerr8(ranking: JudgedRanking, *, cutoff: Cutoff = None, min_rel: MinRel = 0, max_rel: MaxRel = None) -> PerQuery:
    """C/W/L: the user reads on with chance 1 - gain, until rank k."""
    return _gain_per_document(_scaled(ranking, min_rel, max_rel), cutoff, lambda _, gain: 1 - gain)


@measure("NERR9", provider=CWL)
def nerr9(ranking: JudgedRanking, *, cutoff: Cutoff = None, min_rel: MinRel = 0, max_rel: MaxRel = None) -> PerQuery:
    """C/W/L: the user reads on from rank i with chance (1 - gain) * i / (i + 1), until rank k."""
    hits = _scaled(ranking, min_rel, max_rel)
    return _gain_per_document(hits, cutoff, lambda rank, gain: (1 - gain) * rank / (rank + 1))


@measure("NERR10", provider=CWL)
def nerr10(ranking: JudgedRanking, *, p: Persistence = 0.9, min_rel: MinRel = 0, max_rel: MaxRel = None) -> PerQuery:
    """C/W/L: the user reads on with chance (1 - gain) * p."""
    return _gain_per_document(_scaled(ranking, min_rel, max_rel), None, lambda _, gain: (1 - gain) * p)


@measure("NERR11", provider=CWL)
def nerr11(ranking: JudgedRanking, *, T: Target = 1.0, min_rel: MinRel = 0, max_rel: MaxRel = None) -> PerQuery:
    """C/W/L: the user reads on with 1 - gain times INSQ's chance."""
    hits = _scaled(ranking, min_rel, max_rel)
    return _gain_per_document(hits, None, lambda rank, gain: (1 - gain) * _patience(rank + 2 * T))
