"""The values that trec_eval prints, with its ways of treating missing queries."""

from dataclasses import replace

import numpy as np

from rankeval.engine.runs import RankedRun
from rankeval.measures.columns import Column
from rankeval.measures.registry import summarised
from rankeval.ranking.judged import JudgedRanking
from rankeval.scoring import Job
from rankeval.segments import Floats, Ints

# trec_eval 10 resets these for a missing query, going by the printed name.
RESET_IF_MISSING = ("num_ret", "utility", "rbp_resid", "relstring")


class TrecRows:
    """`-c` is `missing="zero"`. `depth` may be 0, as trec_eval allows."""

    def __init__(self, job: Job, run: RankedRun, depth: int | None) -> None:
        self.job, self.is_missing = job, run.length == 0
        self.is_complete = job.options.missing == "zero"
        self.is_10 = job.options.convention == "trec_eval-10"
        self.counted: Ints = job.listed(run)
        self.printed: Ints = self.counted if self.is_10 else (~self.is_missing).nonzero()[0]
        # For a missing query, trec_eval 10 scores a ranking of one unknown document.
        length = np.maximum(run.length, 1) if self.is_10 else run.length
        self._rankings = {order: replace(each, length=length).cut(depth) for order, each in run.rankings.items()}

    def ranking(self, column: Column) -> JudgedRanking:
        return self._rankings[column.order]

    def values(self, column: Column) -> Floats:
        values, name = self.job.column_values(column, self.ranking(column)), column.request.printed
        is_reset = name in RESET_IF_MISSING or name.startswith("unj_") or not (self.is_10 or name == "num_q")
        return np.where(self.is_missing, 0, values) if is_reset else values

    def summary(self, column: Column, values: Floats) -> float:
        if column.request.printed == "num_rel" and self.is_complete:
            return float(self.job.judgments.num_relevant(None).sum())  # Whatever the threshold is.
        return summarised(values[self.counted], column.measure.aggregate)
