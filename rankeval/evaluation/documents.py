"""Each query's first documents, judged or not, from the same reading that scores the run."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rankeval.arrays.ids import TEXT, take
from rankeval.arrays.segments import Floats, Ints
from rankeval.evaluation.job import Collector, Job
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judged import Order
from rankeval.ranking.ordering import by_score, grades_for, top_places
from rankeval.readers.reading import Reading

SCHEMA = pa.schema(
    {"query": pa.int64(), "rank": pa.int64(), "doc_id": TEXT}
    | {"score": pa.float64(), "tied": pa.bool_(), "judgment": pa.int64()}
)


@dataclass(frozen=True)
class Documents:
    """`table` has the columns of `SCHEMA`, by query and rank. `judgment` is a row of the judgments, or -1."""

    table: pa.Table


@dataclass(frozen=True)
class TopDocuments(Collector[pa.Table, Documents]):
    """The first `depth` documents of the judged `queries`. None means all. `grades` are the judgments'."""

    order: Order
    grades: Floats
    depth: int | None = None
    queries: Ints | None = None

    def from_block(self, joined: JoinedBlock, reading: Reading) -> pa.Table | None:
        block = joined.block
        chosen = joined.query >= 0 if self.queries is None else np.isin(joined.query, self.queries)
        if not chosen.any():
            return None
        grade = grades_for(self.order, joined.judgment, self.grades)
        places, rows = top_places(block, self.order, self.depth, chosen, grade)
        starts = by_score(block, self.order.float32)[1]
        columns = [
            joined.query[block.rows.owner[places]],
            block.rows.running_count()[places],
            take(block.doc_ids.array, rows),
            block.score[rows],
            ~(starts & np.append(starts[1:], True))[places],
            joined.judgment[rows],
        ]
        return pa.table(columns, schema=SCHEMA)

    def from_run(self, job: Job, run: RankedRun, parts: list[pa.Table], reading: Reading) -> Documents:
        table = pa.concat_tables([SCHEMA.empty_table(), *parts])
        return Documents(table.take(table["query"].to_numpy().argsort(kind="stable")))
