"""The union of the runs' first documents, with how much each document matters to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, take
from rankeval.arrays.pairs import Pairs, number_pairs
from rankeval.arrays.segments import Floats, Ints, Mask, Segments, stable_order
from rankeval.errors import quoted
from rankeval.evaluation.diagnostics.near_sets import refuse_near_ids
from rankeval.evaluation.documents import top_places
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.side_inputs import SideInputs
from rankeval.io.sources import Source
from rankeval.measures.column import order_for
from rankeval.options.scoring import ScoringOptions
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments, no_judgments
from rankeval.readers.discovery.finding import reading_of
from rankeval.readers.reading import Reading
from rankeval.workflows.judgments.sets import JudgmentSets

PERSISTENCE = 0.8
SCHEMA = pa.schema({"query_id": TEXT, "doc_id": TEXT, "rank": pa.int32()})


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


def pooling_job(sides: SideInputs) -> Job:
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
        """A negative grade stands for a document that has yet to be judged."""
        ours = self.pairs.ids(np.arange(len(self.pairs)))
        theirs = sets.pairs.ids(np.arange(len(sets.pairs)))
        both, number = number_pairs(*(pa.concat_arrays([ours[name], theirs[name]]) for name in ours))
        pooled, of_sets = np.split(number, [len(self.pairs)])
        is_judged = np.zeros(len(both), bool)
        for each in sets.sets:
            refuse_near_ids(both, of_sets[each.pair], pooled, each.reading, "the runs")
            is_judged[of_sets[each.pair[each.grade >= 0]]] = True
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
