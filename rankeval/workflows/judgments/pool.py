"""The documents to judge next: the union of the runs' first documents, with how much each matters to them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, take
from rankeval.arrays.pairs import Pairs, number_pairs
from rankeval.arrays.segments import Floats, Ints, Mask, Segments, stable_order
from rankeval.errors import RankevalError, UsageError, counted, quoted
from rankeval.evaluation.diagnostics.near_ids import refuse_near_ids
from rankeval.evaluation.documents import top_places
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.evaluation.provenance import InputInfo, Provenance
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.side_inputs import SideInputs
from rankeval.io.sources import Source, paths_among
from rankeval.measures.column import order_for
from rankeval.options.declaration import as_tuple
from rankeval.options.judgments import PoolOptions
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import RunsLike
from rankeval.ranking.grades import NOT_JUDGED
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments, no_judgments
from rankeval.ranking.regrading import TIES_BY_GRADE
from rankeval.readers.discovery.finding import find_qrels, find_runs, reading_of
from rankeval.readers.reading import Reading
from rankeval.reports.report import Report
from rankeval.workflows.batch import Plan
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.assessor_text import with_text
from rankeval.workflows.judgments.sets import JudgmentSets, provenance_of
from rankeval.workflows.judgments.sheets import PoolInfo
from rankeval.workflows.signatures import public
from rankeval.workflows.teams import Teams

PERSISTENCE = 0.8
SCHEMA = pa.schema({"query_id": TEXT, "doc_id": TEXT, "rank": pa.int32()})


@public
def pool(runs: RunsLike, **options: Unpack[PoolOptions]) -> pd.DataFrame:
    """The documents that any run has within `depth`, with an empty column for their grades.

    The columns are query_id, doc_id, relevance, best_rank, runs and weight, and then any text.

    Args:
        runs: As for `evaluate`.

    Example:
        >>> import rankeval
        >>> rankeval.pool([{"q": {"a": 2, "b": 1}}, {"q": {"b": 2, "c": 1}}], depth=2)
          query_id doc_id  relevance  best_rank  runs  weight
        0        q      b        NaN          1     2    0.36
        1        q      a        NaN          1     1    0.20
        2        q      c        NaN          2     1    0.16
    """
    _require_consistent(options)
    tables = paths_among(options.get("teams"), options.get("query_info"), options.get("doc_info"))
    call = Call(PoolOptions, options, runs, options.get("qrels"), tables)
    given = call.options
    scoring = call.scoring
    sets = JudgmentSets.read(find_qrels(given["qrels"], scoring), scoring) if as_tuple(given["qrels"]) else None
    sides = sets.sides if sets else SideInputs(scoring)
    found = find_runs(runs, sides.options)
    inputs = [*tables, *(sets.paths() if sets else sides.paths)]
    sources = found.sources
    problems = found.problems + (sets.problems() if sets else [])
    if given["teams"] is not None and given["per_team"]:
        teams = Teams(given["teams"], sides.options)
        problems += teams.absent_from([(source.name, source.label) for source in sources])
        sources = teams.first_of_each(sources, given["per_team"])

    result = call.score(Plan(_pooling_job(sides), sources, problems, Provenance(), inputs))
    if not result.runs:
        raise RankevalError("No run could be pooled.")
    whole = Pool.of(result.runs, sides.options)
    is_judged = whole.is_judged(sets) if sets else np.zeros(len(whole.pairs), bool)
    chosen = whole.heaviest_first(~is_judged, given["budget"])
    table, text_problems = with_text(_sheet(whole, chosen, given), given, sides.options)

    listener = call.listener
    listener.problems(text_problems)
    facts = _facts(given, sets.described() if sets else [])
    about = replace(
        provenance_of(PoolOptions, sides.options).for_table("pool", pool=facts),
        runs=list(map(InputInfo.of_run, result.runs)),
        problems=[*result.reported, *text_problems],
    )
    sheet = call.output.table(Report(table, about, result.inputs))
    listener.status(_in_words(len(result.runs), len(whole.pairs), int(is_judged.sum()) if sets else None, table))
    return sheet


def _require_consistent(options: PoolOptions) -> None:
    if options.get("depth") is None:
        raise UsageError("A pool needs a depth: say with --depth how many of each run's first documents it takes.")
    if (options.get("teams") is None) != (options.get("per_team") is None):
        raise UsageError("--teams and --per-team go together: the pool takes each team's first N runs.")
    if "seed" in options and not options.get("blind"):
        raise UsageError("--seed is for the shuffle of --blind. Without that, nothing is random.")
    if options.get("ties") in TIES_BY_GRADE:
        raise UsageError("The best and worst orders of ties depend on the judgments, so no pool can be drawn in them.")


def _sheet(whole: Pool, chosen: Ints, given: PoolOptions) -> pd.DataFrame:
    if given["blind"]:
        chosen = whole.shuffled(chosen, given["seed"])
    columns = {name: ids.to_pandas() for name, ids in whole.pairs.ids(chosen).items()}
    columns["relevance"] = np.full(len(chosen), np.nan)
    if not given["blind"]:
        columns |= {"best_rank": whole.best_rank[chosen], "runs": whole.runs[chosen], "weight": whole.weight[chosen]}
    return pd.DataFrame(columns)


def _facts(given: PoolOptions, qrels: list[InputInfo]) -> PoolInfo:
    method = (
        f"The union of each run's first {given['depth']:,} documents, in the order in which they are scored. "
        f"A document's weight is the sum over the runs of (1 - p) p^(rank - 1), with p = {PERSISTENCE}."
    )
    return PoolInfo(method, given["budget"], given["per_team"], given["seed"] if given["blind"] else None, qrels)


def _in_words(runs: int, pooled: int, judged: int | None, table: pd.DataFrame) -> str:
    known = "" if judged is None else f", of which {judged:,} {'is' if judged == 1 else 'are'} judged"
    to_judge = f"{len(table):,} to judge, for {counted(table['query_id'].nunique(), 'query')}"
    return f"The pool of {counted(runs, 'run')} has {counted(pooled, 'document')}{known}. The sheet lists {to_judge}."


@dataclass(frozen=True)
class Contribution:
    """What one run brings to the pool, with the columns of `SCHEMA`."""

    table: pa.Table


class Contributor(Collector[pa.Table, Contribution]):
    """Takes each query's first documents, in the order in which they are scored."""

    def __init__(self, sides: SideInputs) -> None:
        self.sides = sides
        self.order = order_for(sides.options)
        self.orders = {self.order}

    def from_block(self, joined: JoinedBlock, reading: Reading) -> pa.Table:
        block = joined.block
        chosen = self.sides.is_chosen(block.query_ids.array)
        places, rows = top_places(block, self.order, self.sides.options["depth"], chosen)
        query_ids = take(block.query_ids.array, block.rows.owner[places])
        rank = block.rows.running_count()[places].astype(np.int32)
        return pa.table([query_ids, take(block.doc_ids.array, rows), rank], schema=SCHEMA)

    def from_run(self, job: Job, run: RankedRun, parts: list[pa.Table], reading: Reading) -> Contribution:
        table = pa.concat_tables([SCHEMA.empty_table(), *parts])
        if not len(table) and self.sides.queries is not None:
            raise reading.fatal("no-common-query", "it has none of the --queries.")
        return Contribution(table)


def _pooling_job(sides: SideInputs) -> Job:
    """A job without judgments or measures, so that runs are read and refused exactly as they are for scoring."""
    judgments = Judgments(no_judgments(), reading_of({}, "qrels", sides.options))
    queries = QuerySet(judgments.query_ids.array, np.zeros(0, bool))
    return Job(judgments, queries, [], sides.options, sides.steps, (Contributor(sides),))


@dataclass(frozen=True)
class Pool:
    """Each array has a row for each of the `pairs`."""

    pairs: Pairs
    best_rank: Ints
    runs: Ints
    weight: Floats

    @classmethod
    def of(cls, runs: Sequence[ScoredRun], options: ScoringOptions) -> Pool:
        """A run that spells its ids otherwise than the first is refused, since all would be judged twice."""
        tables = [run.collected(Contribution).table for run in runs]
        table = pa.concat_tables(tables)
        pairs, pair = number_pairs(table["query_id"].combine_chunks(), table["doc_id"].combine_chunks())
        first, *others = np.split(pair, np.cumsum(list(map(len, tables)))[:-1])
        for run, its in zip(runs[1:], others):
            reading = Reading(Source(run.name, run.file), "run", options)
            refuse_near_ids(pairs, its, first, reading, quoted(runs[0].name))
        rank = table["rank"].to_numpy().astype(np.int64)
        deepest = int(rank.max(initial=0))
        best_rank = np.full(len(pairs), deepest)
        np.minimum.at(best_rank, pair, rank)
        # Summed in order of rank, the same ranks give the very same weight, whatever the order of the runs.
        by_rank = stable_order(rank, deepest)
        weight_of_rank = (1 - PERSISTENCE) * PERSISTENCE ** np.arange(deepest)
        weight = np.bincount(pair[by_rank], weight_of_rank[rank[by_rank] - 1], len(pairs)).astype(np.float64)
        return cls(pairs, best_rank, np.bincount(pair, minlength=len(pairs)), weight)

    def is_judged(self, sets: JudgmentSets) -> Mask:
        ours = self.pairs.ids(np.arange(len(self.pairs)))
        theirs = sets.pairs.ids(np.arange(len(sets.pairs)))
        both, number = number_pairs(*(pa.concat_arrays([ours[name], theirs[name]]) for name in ours))
        pooled, of_sets = np.split(number, [len(self.pairs)])
        is_judged = np.zeros(len(both), bool)
        for each in sets.sets:
            refuse_near_ids(both, of_sets[each.pair], pooled, each.reading, "the runs")
            is_judged[of_sets[each.pair[each.grade != NOT_JUDGED]]] = True
        return is_judged[pooled]

    def heaviest_first(self, is_wanted: Mask, budget: int | None) -> Ints:
        """The wanted pairs by query, and at most `budget` of each. The best rank and then the id break a tie."""
        query = self.pairs.query_places()
        keys = {"query": query, "weight": -self.weight, "rank": self.best_rank, "doc_id": self.pairs.doc_ids}
        order = pc.sort_indices(pa.table(keys), [(name, "ascending") for name in keys]).to_numpy().astype(np.int64)
        order = order[is_wanted[order]]
        place = Segments(query[order], len(self.pairs.queries)).running_count()
        return order if budget is None else order[place <= budget]

    def shuffled(self, chosen: Ints, seed: int) -> Ints:
        """Each query's pairs stay together."""
        chosen = np.random.default_rng(seed).permutation(chosen)
        return chosen[stable_order(self.pairs.query_places()[chosen], len(self.pairs.queries))]
