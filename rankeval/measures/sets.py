"""The retrieved documents as a set, and counts"""

from typing import Annotated

import numpy as np

from rankeval.arrays.segments import ratio
from rankeval.measures.parameters import Level, choice, listed_as, number, numbers
from rankeval.measures.registry import ANY_NUMBER, PYTREC, measure
from rankeval.ranking.hits import PerQuery
from rankeval.ranking.judged import JudgedRanking


@measure("SetP", trec={"set_P": None}, ranx=["precision"], provider=PYTREC)
def set_precision(
    ranking: JudgedRanking,
    *,
    relative: Annotated[bool, choice("Compute SetRelP", False, True)] = False,
    rel: Level = None,
) -> PerQuery:
    """The share of the retrieved documents that is relevant."""
    if relative:
        return set_relative_precision(ranking, rel=rel)
    return ranking.hits.relevant(rel).shares(1, over=ranking.length)


@measure("SetRelP", trec={"set_relative_P": None}, provider=PYTREC)
def set_relative_precision(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """Relevant documents retrieved, over the most there could be in a list of this length."""
    return ranking.hits.relevant(rel).shares(1, over=np.minimum(ranking.length, ranking.num_relevant(rel)))


@measure("SetR", trec={"set_recall": None}, provider=PYTREC)
def set_recall(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """The share of the relevant documents that is retrieved."""
    return ranking.hits.relevant(rel).shares(1, over=ranking.num_relevant(rel))


@measure("SetAP", trec={"set_map": None}, provider=PYTREC)
def set_average_precision(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """SetP times SetR."""
    hits = ranking.hits.relevant(rel)
    return hits.shares(hits.count()[hits.owner], over=ranking.length * ranking.num_relevant(rel))


@measure("SetF", trec={"set_F": lambda text: {"beta": float(text)}}, provider=PYTREC)
def set_f(
    ranking: JudgedRanking, *, beta: Annotated[float, number("The weight of recall")] = 1.0, rel: Level = None
) -> PerQuery:
    """The weighted harmonic mean of SetP and SetR: (beta + 1) * P * R / (beta * P + R).

    As in trec_eval and ir-measures, beta is not squared: the textbook F2 is beta=4.
    """
    found = ranking.hits.relevant(rel).count()
    precision, recall = ratio(found, ranking.length), ratio(found, ranking.num_relevant(rel))
    return ratio((beta + 1) * precision * recall, beta * precision + recall)


@measure("utility", trec={"utility": listed_as("weights")}, bounds=ANY_NUMBER)
def utility(
    ranking: JudgedRanking,
    *,
    weights: Annotated[tuple[float, ...], numbers("The weight of each of the four counts", 4)] = (1, -1, 0, 0),
    collection_size: Annotated[float, number("The documents in the collection")] = 0,
    rel: Level = None,
) -> PerQuery:
    """A weighted sum of four counts of documents.

    They are: relevant and retrieved, other retrieved, relevant and missed, and all the rest.
    """
    found = ranking.hits.relevant(rel).count()
    others, missed = ranking.length - found, ranking.num_relevant(rel) - found
    counts = (found, others, missed, collection_size - found - others - missed)
    return np.array([weight * count for weight, count in zip(weights, counts)], np.float64).sum(axis=0)


@measure("NumQ", trec={"num_q": None}, provider=PYTREC, aggregate="sum", uses_grades=False)
def queries(ranking: JudgedRanking) -> PerQuery:
    """The number of queries."""
    return np.ones_like(ranking.length)


@measure("NumRet", trec={"num_ret": None}, provider=PYTREC, aggregate="sum")
def retrieved(
    ranking: JudgedRanking, *, rel: Annotated[float | None, number("Count only from this grade up")] = None
) -> PerQuery:
    """The number of documents retrieved."""
    return ranking.length if rel is None else relevant_retrieved(ranking, rel=rel)


@measure("NumRel", trec={"num_rel": None}, provider=PYTREC, aggregate="sum")
def relevant(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """The number of relevant documents, called R in other definitions."""
    return ranking.num_relevant(rel)


@measure("NumRelRet", trec={"num_rel_ret": None}, provider=PYTREC, aggregate="sum")
def relevant_retrieved(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """The number of relevant documents retrieved."""
    return ranking.hits.relevant(rel).shares(1)


@measure("num_nonrel_judged_ret", trec={"num_nonrel_judged_ret": None}, aggregate="sum", lower_is_better=True)
def nonrelevant_retrieved(ranking: JudgedRanking, *, rel: Level = None) -> PerQuery:
    """The number of documents retrieved that are judged not relevant."""
    return ranking.hits.judged().count() - ranking.hits.relevant(rel).count()
