"""Views over all runs of a campaign."""

import warnings

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Ints
from rankeval.evaluation.scores import Scores
from rankeval.statistics.method import Method
from rankeval.statistics.tests import t_quantile


def leaderboard(scores: Scores, pairs: pd.DataFrame, method: Method) -> pd.DataFrame:
    """Ordered by the first measure, with its interval, and the runs that the test cannot tell from the best."""
    first, board = scores.measures[0], scores.overall.copy()
    values = pd.DataFrame(scores.matrix(0).T)
    margin = (t_quantile(values.count().to_numpy(float), (1 + method.confidence) / 2) * values.sem()).to_numpy()
    board.insert(
        1, "rank", board[first.name].rank(method="min", ascending=first.lower_is_better, na_option="bottom").astype(int)
    )
    board.insert(3, "ci_low", board[first.name] - margin)
    board.insert(4, "ci_high", board[first.name] + margin)
    board = board.sort_values("rank", kind="stable", ignore_index=True)
    best = board["run"][0]
    apart = pairs[(pairs["measure"] == first.name) & (pairs["p_adjusted"] < method.alpha)]
    worse = {*apart["run"][apart["baseline"] == best], *apart["baseline"][apart["run"] == best]}
    board.insert(5, "tied_with_best", ~board["run"].isin(worse))
    return board


def queries(scores: Scores, relevant: Ints) -> pd.DataFrame:
    table = {"query_id": scores.queries.ids.to_pandas(), "relevant": relevant, "no_answer": relevant == 0}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # A query may have no value at all.
        for place, measure in enumerate(scores.measures):
            values = scores.matrix(place)
            for name, summarise in (("min", np.nanmin), ("median", np.nanmedian), ("max", np.nanmax)):
                table[f"{measure.name} {name}"] = summarise(values, axis=0)
    return pd.DataFrame(table)


def rank_correlation(scores: Scores) -> pd.DataFrame:
    """Kendall's tau-b between the orders in which two measures put the runs."""
    names = [measure.name for measure in scores.measures]
    # Rounding keeps the order of a sum from breaking a tie.
    with warnings.catch_warnings(action="ignore"):
        tau = scores.overall[names].astype(float).round(12).corr("kendall", min_periods=2)
    return tau.rename_axis("measure").reset_index()


def found_by_one(pools: list[Ints], owners: list[str]) -> list[int]:
    """For each pool, how many of its documents are in no other owner's."""
    owner = pd.factorize(np.array(owners, object))[0].repeat(list(map(len, pools)))
    documents = np.unique(np.concatenate(pools) * len(pools) + owner) // len(pools)
    finders = np.bincount(documents)
    return [int(np.count_nonzero(finders[pool] == 1)) for pool in pools]
