"""For the queries that moved most, the two runs' top lists side by side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.evaluation.documents import TopDocuments
from rankeval.evaluation.job import Collector, Job, ScoredRun
from rankeval.evaluation.scores import Scores
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.readers.reading import Reading
from rankeval.workflows.compare.gate import largest_first

DEPTH = 10
QUERIES_OF_A_PAIR = 5
PAIRS_SHOWN = 50


@dataclass(frozen=True)
class Top:
    """The columns query, rank, doc_id and grade."""

    table: pd.DataFrame


class TopLists(Collector[pa.Table, Top]):
    reads_hits = False

    def __init__(self, job: Job) -> None:
        self._documents = TopDocuments(
            job.columns[0].order, job.judgments.grade, min(DEPTH, job.options["depth"] or DEPTH)
        )

    def from_block(self, joined: JoinedBlock, reading: Reading) -> pa.Table | None:
        return self._documents.from_block(joined, reading)

    def from_run(self, job: Job, run: RankedRun, parts: list[pa.Table], reading: Reading) -> Top:
        table = self._documents.from_run(job, run, parts, reading).table
        grade = np.append(job.judgments.grade, np.nan)[table["judgment"].to_numpy()]
        return Top(table.select(["query", "rank", "doc_id"]).to_pandas(use_threads=False).assign(grade=grade))


def side_by_side(comparison: pd.DataFrame, scores: Scores) -> pd.DataFrame | None:
    """By the first measure, for the pairs that differ most. A pair with a saved run has no lists."""
    places = {run.name: place for place, run in enumerate(scores.runs) if run.has(Top)}
    measure = comparison["measure"].iloc[0]
    pairs = comparison[
        (comparison["measure"] == measure) & comparison["run"].isin(places) & comparison["baseline"].isin(places)
    ]
    pairs = pairs.sort_values("delta", key=abs, ascending=False).drop_duplicates(["run", "baseline"]).head(PAIRS_SHOWN)
    values = scores.matrix([each.name for each in scores.measures].index(measure))
    texts = {"query_id": scores.queries.ids} | {
        name: text for name, text in scores.queries.info.items() if name == "text"
    }
    tables = []
    for run, baseline in zip(pairs["run"], pairs["baseline"]):
        change = values[places[run]] - values[places[baseline]]
        queries = largest_first(np.abs(change), scores.queries.weights)[:QUERIES_OF_A_PAIR]
        labels = {"run": run, "baseline": baseline} | {
            name: column.take(queries).to_pandas() for name, column in texts.items()
        }
        rows = pd.DataFrame(labels | {"change": change[queries], "query": queries})
        before, after = (_lists(scores.runs[places[name]], queries) for name in (baseline, run))
        lists = before.add_prefix("baseline_").join(after, how="outer").reset_index()
        tables.append(rows.merge(lists, on="query", how="left").drop(columns="query"))
    return pd.concat(tables, ignore_index=True) if any(map(len, tables)) else None


def _lists(run: ScoredRun, queries: np.ndarray) -> pd.DataFrame:
    table = run.collected(Top).table
    return table[table["query"].isin(queries)].set_index(["query", "rank"])
