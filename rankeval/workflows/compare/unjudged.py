"""Whether a verdict depends on unjudged documents: it does if condensed lists, which lack them, give another."""

import math
import os
import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.errors import Problem, counted, some
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.evaluation.scores import Scores
from rankeval.io.sources import paths_among
from rankeval.measures.column import Column
from rankeval.options.declaration import as_tuple, declared, flag_of
from rankeval.options.scoring import RankingOptions
from rankeval.ranking.grades import NOT_JUDGED
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judged import JudgedRanking
from rankeval.ranking.ordering import grades_for, top_places
from rankeval.ranking.regrading import TIES_BY_GRADE
from rankeval.readers.reading import Reading
from rankeval.statistics.pairs import Columns

USUAL_DEPTH = 10
DEEPEST_COUNTED = 100
FILES_NAMED = 4
DECISIONS = ("verdict", "margin_verdict", "regressed")
DEPENDS = "depends-on-unjudged"
CHECKED = "Each test was repeated on condensed lists, which lack the unjudged documents."
ONLY_RELEVANT = "The qrels list only relevant documents, so no verdict was checked for unjudged ones."
TOO_SHORT = "Some lists have unjudged documents and end at the cutoff, where that can show little."
NO_RUNS = "Scores without their runs were not checked for unjudged documents."


@dataclass(frozen=True)
class Condensed:
    """`values` and the shares that are `judged` are columns by queries. `cutoffs` are the columns'.

    `keys` stand for the unjudged documents near the top, which are at the `ranks`. `length` is the longest list's.
    """

    values: Floats
    judged: Floats
    cutoffs: list[int | None]
    keys: np.ndarray
    ranks: np.ndarray
    length: int
    ends_at_cutoff: bool


class NothingToCheck:
    """Qrels that list only relevant documents say nothing of what was judged."""


class Condenser(Collector[tuple[np.ndarray, np.ndarray], Condensed | NothingToCheck]):
    def __init__(self, job: Job) -> None:
        self.reads_hits = not job.judgments.lists_only_relevant
        self._order = job.columns[0].order
        self._cutoffs = [column.parameters.get("cutoff") for column in job.columns]
        deepest = max(cutoff or DEEPEST_COUNTED for cutoff in self._cutoffs)
        self._depth = min(deepest, DEEPEST_COUNTED, job.options["depth"] or DEEPEST_COUNTED)

    def from_block(self, joined: JoinedBlock, reading: Reading) -> tuple[np.ndarray, np.ndarray] | None:
        if not self.reads_hits:
            return None
        block = joined.block
        grades = joined.judgments.grade
        tie_grades = grades_for(self._order, joined.judgment, grades)
        places, rows = top_places(block, self._order, self._depth, joined.query >= 0, tie_grades)
        judgment = joined.judgment[rows]
        is_unjudged = (judgment < 0) | (grades[judgment] == NOT_JUDGED)
        return block.keys()[rows[is_unjudged]], block.rows.running_count()[places[is_unjudged]].astype(np.uint8)

    def from_run(
        self, job: Job, run: RankedRun, parts: list[tuple[np.ndarray, np.ndarray]], reading: Reading
    ) -> Condensed | NothingToCheck:
        if not self.reads_hits:
            return NothingToCheck()
        # Lists are condensed before they are cut at the depth, or no judged document could move up into it.
        whole = _each_ranking(run.uncut or run, _junk_as_zero)
        condensed = _each_ranking(whole, JudgedRanking.condensed).cut(job.options["depth"])
        values = [
            job.values(run if column.is_condensed else condensed, [column.condensed()])[0] for column in job.columns
        ]
        run = whole.cut(job.options["depth"])
        keys, ranks = map(np.concatenate, zip((np.empty(0, np.uint64), np.empty(0, np.uint8)), *parts))
        return Condensed(
            np.array(values),
            np.array([_share_judged(column, run) for column in job.columns], np.float64),
            self._cutoffs,
            keys,
            ranks,
            int(run.rankings[self._order].length.max()),
            int(run.length.max()) <= min(cutoff or math.inf for cutoff in self._cutoffs) < math.inf,
        )


def _each_ranking(run: RankedRun, change: Callable[[JudgedRanking], JudgedRanking]) -> RankedRun:
    return RankedRun({order: change(ranking) for order, ranking in run.rankings.items()}, run.length)


def _junk_as_zero(ranking: JudgedRanking) -> JudgedRanking:
    """So that it keeps its place in a condensed list."""
    is_junk = ranking.hits.grade < NOT_JUDGED
    if not is_junk.any():
        return ranking
    return replace(ranking, hits=ranking.hits.with_grades(np.where(is_junk, 0, ranking.hits.grade)))


def _share_judged(column: Column, run: RankedRun) -> Floats:
    ranking = run.rankings[column.order]
    depth = column.parameters.get("cutoff") or USUAL_DEPTH
    length = ranking.length_within(depth)
    return np.divide(ranking.top(depth).judged().count(), length, out=np.full(len(length), np.nan), where=length > 0)


def on_condensed_lists(scores: Scores) -> Scores:
    """A run that was not condensed keeps its values, so that the correction is over as many comparisons."""
    runs = [replace(run, values=run.collected(Condensed).values) if run.has(Condensed) else run for run in scores.runs]
    return Scores(scores.measures, scores.queries, runs, [], scores.counts_no_relevant)


def shares_judged(scores: Scores) -> Scores:
    """For each measure, the share of the documents within its cutoff that is judged."""
    runs = [
        replace(run, values=run.collected(Condensed).judged if run.has(Condensed) else run.values * np.nan)
        for run in scores.runs
    ]
    return Scores(scores.measures, scores.queries, runs, [], scores.counts_no_relevant)


def against_condensed(
    plain: Columns, condensed: Columns, runs: Sequence[ScoredRun], pairs: tuple[Ints, Ints]
) -> dict[str, Any]:
    """Three columns, from what was concluded of the same `pairs` of `runs` on plain and on condensed lists."""

    def both_have(kind: type) -> Mask:
        has = np.array([run.has(kind) for run in runs])
        return has[pairs[0]] & has[pairs[1]]

    is_checked = both_have(Condensed)
    differs = np.any([plain[name] != condensed[name] for name in DECISIONS if name in plain], axis=0)
    return {
        "delta_condensed": np.where(is_checked, condensed["delta"], np.nan),
        "p_condensed": np.where(is_checked, condensed["p_adjusted"], np.nan),
        "depends_on_unjudged": pd.arrays.BooleanArray(differs & is_checked, ~is_checked & ~both_have(NothingToCheck)),
    }


def method_in_words(runs: Sequence[ScoredRun]) -> str:
    if any(run.has(NothingToCheck) for run in runs):
        return ONLY_RELEVANT
    condensed = [run.collected(Condensed) for run in runs if run.has(Condensed)]
    if len(condensed) < 2:
        return NO_RUNS
    sentences = [CHECKED]
    if saved := [run.name for run in runs if not run.has(Condensed)]:
        sentences.append(f"The exceptions are those of {some(saved)}, of which there are only scores.")
    if any(each.ends_at_cutoff and len(each.keys) for each in condensed):
        sentences.append(TOO_SHORT)
    return " ".join(sentences)


def warning(
    table: pd.DataFrame, scores: Scores, qrels: Any, runs: Any, options: Mapping[str, Any], output: str = "pool.csv"
) -> list[Problem]:
    """How many verdicts are marked, and what to judge. `qrels`, `runs` and `options` are as the user gave them."""
    marked = table[table["depends_on_unjudged"].fillna(False)]
    if marked.empty:
        return []
    verdicts = f"{counted(len(marked), 'verdict')} {'depends' if len(marked) == 1 else 'depend'} on unjudged documents"
    left = still_to_judge(
        scores, {*marked["run"], *marked["baseline"]}, set(marked["measure"]), qrels, runs, options, output
    )
    return [Problem("warning", DEPENDS, f"{verdicts}: without those, the same test gives another. {left}")]


def still_to_judge(
    scores: Scores,
    names: Collection[str],
    measures: Collection[str],
    qrels: Any,
    runs: Any,
    options: Mapping[str, Any],
    output: str,
) -> str:
    """How many documents the runs of these `names` have unjudged, and the command that lists them."""
    files = list(dict.fromkeys(run.file for run in scores.runs if run.name in names))
    pooled = [run.collected(Condensed) for run in scores.runs if run.has(Condensed) and run.file in files]
    if len(files) > FILES_NAMED or not all(map(os.path.isfile, files)):
        files = paths_among(*as_tuple(runs), *filter(_is_file, as_tuple(options.get("baseline"))))
        pooled = [run.collected(Condensed) for run in scores.runs if run.has(Condensed)]
    cutoffs = [cutoff for measure, cutoff in zip(scores.measures, pooled[0].cutoffs) if measure.name in measures]
    depth, count = _to_judge(pooled, cutoffs)
    left = f"Within the top {depth:,}, {counted(count, 'document')} {'is' if count == 1 else 'are'} still to judge"
    if not count:
        left = f"The top {DEEPEST_COUNTED} is judged, and the documents still to judge lie below it"
    if options.get("queries") is None and any(each.code == "unjudged-queries" for each in scores.reported):
        options = {**options, "queries": qrels}  # The runs' other queries are in no test.
    if options.get("ties") in TIES_BY_GRADE:  # No pool can be drawn in those orders.
        options = {**options, "ties": None}
    return f"{left}. To list them: {_pool_command(files, qrels, depth, options, output)}"


def _is_file(given: Any) -> bool:
    return any(map(os.path.isfile, paths_among(given)))


def _to_judge(runs: list[Condensed], cutoffs: list[int | None]) -> tuple[int, int]:
    """A depth, and the unjudged documents within it. It is the measures' cutoff, or deeper if that is all judged."""
    keys = np.concatenate([run.keys for run in runs])
    ranks = np.concatenate([run.ranks for run in runs])
    longest = max(run.length for run in runs)
    for depth in (max(cutoff or USUAL_DEPTH for cutoff in cutoffs), DEEPEST_COUNTED):
        depth = min(depth, DEEPEST_COUNTED, longest)
        if count := len(pd.unique(keys[ranks <= depth])):
            return depth, count
    return min(longest, max(cutoff or longest for cutoff in cutoffs)), 0


def _pool_command(runs: list[str], qrels: Any, depth: int, options: Mapping[str, Any], output: str) -> str:
    """With every stated option that decides which documents a run has at the top."""
    if not runs or not paths_among(qrels):
        return f"rankeval.pool(runs, qrels=qrels, depth={depth})"
    words = ["rankeval", "pool", *runs, "--qrels", *paths_among(qrels), "--depth", str(depth)]
    for name, option in declared(RankingOptions).items():
        value = options.get(name)
        if name != "depth" and option.has_flag and option.is_recorded and value is not None and value is not False:
            stated = (
                ",".join(map("=".join, value.items()))
                if name.endswith("_columns") and isinstance(value, Mapping)
                else value
            )
            words += [flag_of(name), *[str(stated)] * (value is not True)]
    return f"`{shlex.join([*words, '-o', output])}`"
