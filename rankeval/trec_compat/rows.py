"""The values that trec_eval prints, with its ways of treating missing queries."""

from dataclasses import replace

import numpy as np

from rankeval.arrays.segments import Floats, Ints
from rankeval.evaluation.job import Job
from rankeval.evaluation.queries import summary_of
from rankeval.measures.column import Column
from rankeval.ranking.join import RankedRun
from rankeval.ranking.judged import JudgedRanking
from rankeval.trec_compat.versions import VERSIONS

# trec_eval 10 resets these for a missing query, going by the printed name.
RESET_IF_MISSING = ("num_ret", "utility", "rbp_resid", "relstring")


class TrecRows:
    """`-c` is `missing="zero"`. `depth` may be 0, as trec_eval allows."""

    def __init__(self, job: Job, run: RankedRun, depth: int | None) -> None:
        self.job = job
        self.is_missing = run.length == 0
        self.is_complete = job.options["missing"] == "zero"
        version = VERSIONS.get(job.options["convention"], VERSIONS["trec_eval-9"])
        self.scores_missing = version.scores_missing_queries
        self.counted: Ints = job.listed(run).nonzero()[0]
        self.printed: Ints = self.counted if self.scores_missing else (~self.is_missing).nonzero()[0]
        length = np.maximum(run.length, 1) if self.scores_missing else run.length
        self._rankings = {order: replace(each, length=length).cut(depth) for order, each in run.rankings.items()}

    def ranking(self, column: Column) -> JudgedRanking:
        return self._rankings[column.order]

    def values(self, column: Column) -> Floats:
        values, name = self.job.column_values(column, self.ranking(column)), column.request.printed
        is_reset = name in RESET_IF_MISSING or name.startswith("unj_") or not (self.scores_missing or name == "num_q")
        return np.where(self.is_missing, 0, values) if is_reset else values

    def summary(self, column: Column, values: Floats) -> float:
        if column.request.printed == "num_rel" and self.is_complete:
            return float(self.job.judgments.num_relevant(None).sum())  # Whatever the threshold is.
        return summary_of(values[self.counted], column.measure.aggregate)
