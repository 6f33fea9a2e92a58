"""Leaving one team out: would its runs have been scored fairly, had they not fed the pool?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.measures.column import order_for
from rankeval.ranking.grades import Grades
from rankeval.ranking.hits import Hits, is_relevant
from rankeval.ranking.join import RankedRun
from rankeval.ranking.judged import JudgedRanking
from rankeval.ranking.regrading import TIES_BY_GRADE, Regrading
from rankeval.readers.reading import Reading

# Means are rounded to these places before they are ranked, so that the order of a sum cannot break a tie.
PLACES = 12


@dataclass(frozen=True)
class KeptRanking:
    """A run's judged documents in few bytes, and the rows of the judgments that it would bring to the `pool`."""

    rank: np.ndarray
    row: np.ndarray
    score: Floats
    length: Ints
    pool: Ints

    def against(self, qrels: Grades) -> JudgedRanking:
        row = self.row.astype(np.int64)
        hits = Hits(qrels.query[row], qrels.size, self.rank.astype(np.int64), qrels.grade[row], row)
        return JudgedRanking(qrels, hits, self.length, (row, self.score))


class RankingKeeper(Collector[None, KeptRanking]):
    """What a team alone has pooled is known only after the last run, so each ranking is kept until then."""

    def __init__(self, job: Job, pool_depth: int) -> None:
        self.pool_depth = pool_depth
        self.orders = {order_for(job.options)}

    def from_run(self, job: Job, run: RankedRun, parts: list[None], reading: Reading) -> KeptRanking:
        ranking = run.rankings[job.columns[0].order]
        hits = ranking.hits
        pool = run.rankings[order_for(job.options)].top(self.pool_depth).row
        score = ranking.score_of_judgments()[hits.row]
        return KeptRanking(_narrow(hits.rank), _narrow(hits.row), score, ranking.length, _narrow(pool))


def _narrow(numbers: Ints) -> np.ndarray:
    return numbers.astype(np.min_scalar_type(numbers.max(initial=0)))


def why_untestable(job: Job) -> str | None:
    if job.options["ties"] in TIES_BY_GRADE:
        return f"no pool can be drawn in the {job.options['ties']} order of ties, which depends on the judgments"
    return None


def reusability(job: Job, runs: Sequence[ScoredRun], teams: Sequence[str], is_pooled: Mask) -> pd.DataFrame:
    """A row for each run, by the first measure. The counts of unique pairs are those of the run's team."""
    column = job.columns[0]
    grade = job.judgments.grade
    relevant = is_relevant(grade, column.parameters.get("rel", job.options["rel"]))
    team_of_run = pd.factorize(np.array(teams, object))[0]
    finder = _only_finder(len(grade), [run.collected(KeptRanking).pool for run in runs], team_of_run, is_pooled)

    unique_judged = np.zeros(len(runs), np.int64)
    unique_relevant = np.zeros(len(runs), np.int64)
    values = np.empty((len(runs), len(job.queries)))
    for team in np.unique(team_of_run):
        is_unique = finder == team
        members = (team_of_run == team).nonzero()[0]
        unique_judged[members] = np.count_nonzero(is_unique & (grade >= 0))
        unique_relevant[members] = np.count_nonzero(is_unique & relevant)
        without_team = Regrading.keeping(job.judgments, ~is_unique)
        for place in members:
            ranking = runs[place].collected(KeptRanking).against(job.judgments)
            ranked = RankedRun({column.order: ranking}, ranking.length)
            values[place] = job.values(without_team.apply(ranked), [column])[0]

    listed = np.array([run.listed for run in runs])
    score = job.queries.summarise(np.where(listed, [run.values[0] for run in runs], np.nan))[:, 0]
    left_out = job.queries.summarise(np.where(listed, values, np.nan))[:, 0]
    sign = -1 if column.measure.lower_is_better else 1
    columns = {
        "run": [run.name for run in runs],
        "team": list(teams),
        "unique_judged": unique_judged,
        "unique_relevant": unique_relevant,
        "score": score,
        "left_out": left_out,
        "change": left_out - score,
        "ranks_lost": _ranks_lost(sign * score.round(PLACES), sign * left_out.round(PLACES)),
    }
    return pd.DataFrame(columns)


def _only_finder(judgments: int, pools: list[Ints], team_of_run: Ints, is_pooled: Mask) -> Ints:
    """For each judgment, the one team whose pooled runs have it; or -1, if none or several have."""
    finder = np.full(judgments, -1)
    is_shared = np.zeros(judgments, bool)
    for place in is_pooled.nonzero()[0]:
        pool = pools[place]
        is_shared[pool] |= (finder[pool] >= 0) & (finder[pool] != team_of_run[place])
        finder[pool] = team_of_run[place]
    return np.where(is_shared, -1, finder)


def _ranks_lost(score: Floats, left_out: Floats) -> pd.api.extensions.ExtensionArray:
    """Each new score is ranked among the other runs' original scores. Higher is better."""
    is_other = ~np.eye(len(score), dtype=bool)
    above_before = (score > score[:, None]).sum(axis=1)
    above_after = ((score > left_out[:, None]) & is_other).sum(axis=1)
    return pd.arrays.IntegerArray(above_after - above_before, np.isnan(score) | np.isnan(left_out))
