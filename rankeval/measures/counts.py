"""Counts, which are summed over queries"""

from typing import Annotated

import numpy as np

from rankeval.measures.parameters import Level, number
from rankeval.measures.registry import PYTREC, measure
from rankeval.ranking.hits import PerQuery
from rankeval.ranking.judged import JudgedRanking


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
