"""Why a query scored as it did, or changed between two runs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.engine.judgments import Judgments
from rankeval.engine.ordering import by_score, grades_for, in_rank_order
from rankeval.engine.runs import Joined, RankedRun
from rankeval.errors import UsageError, quoted, some
from rankeval.ids import TEXT, Ids, take
from rankeval.measures.columns import Column
from rankeval.options import DEFAULT_MEASURES, require_count
from rankeval.ranking.hits import Shares, is_relevant
from rankeval.readers.finding import find_runs
from rankeval.readers.reading import Reading
from rankeval.reports.files import described
from rankeval.segments import Floats, Ints, Segments
from rankeval.tasks.evaluation import Prepared, prepare
from rankeval.tasks.result import Result

MISSED = "missed"
NO_DOCUMENTS = pd.DataFrame({"query": [0], "doc_id": [""], "score": [0.0], "tied": [False], "judgment": [0]})[:0]


def explain(
    qrels: Any,
    runs: Any,
    measure: Any = DEFAULT_MEASURES[0],
    *,
    query: Any = None,
    worst: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """The ranking of a `query`, or of the `worst` few, with each document's share of the measure.

    With two runs, it has each document's rank and share before and after, largest changes first.
    `attrs["provenance"]["values"]` holds each query's value in each run.
    """
    require_count("worst", worst)
    if (query is None) == (worst is None):
        raise UsageError("Name a query with --query, or ask for the --worst few, but not both.")
    prepared, found = prepare(qrels, measure, options), find_runs(runs)
    if len(prepared.job.columns) != 1 or len(found.sources) > 2:
        raise UsageError("explain takes one measure, and one run or two.")
    column, judgments = prepared.job.columns[0], prepared.job.judgments
    queries = (
        _named(query, judgments) if worst is None else _worst(prepared.run(found, errors="collect"), worst, prepared)
    )
    explainer = _Explainer(column, judgments, queries, prepared.options.depth)
    result = prepared.run(found, replace(prepared.job, inspect=explainer.documents, extras={"table": explainer.table}))

    tables = [run.extras["table"] for run in result.runs]
    table = tables[0][tables[0]["is_shown"]] if len(tables) == 1 else _changes(*tables)
    query_ids = take(judgments.query_ids.array, queries).to_pylist()
    table = table.drop(columns=["is_shown", "judgment"], errors="ignore").reset_index(drop=True)
    table.insert(0, "query_id", pd.Series(query_ids).take(table.pop("query")).to_numpy())
    values = {
        query_id: [None if np.isnan(value) else value for value in each.tolist()]
        for query_id, each in zip(query_ids, _all_values(result)[:, queries].T)
    }
    return described(table, result.provenance | {"table": "explanation", "values": values}, result.inputs)


def _all_values(result: Result) -> Floats:
    return replace(result, set_aside=np.zeros_like(result.set_aside)).matrix(0)


def _named(query: Any, judgments: Judgments) -> Ints:
    ids = list(dict.fromkeys(map(str, query if isinstance(query, list | tuple) else [query])))
    queries = judgments.query_ids.find(Ids(pa.array(ids, TEXT)))
    if (queries < 0).any():
        judged = some(judgments.query_ids.array)
        raise UsageError(f"Query {quoted(ids[queries.argmin()])} is not judged. The qrels have {judged}.")
    return queries


def _worst(result: Result, count: int, prepared: Prepared) -> Ints:
    """The lowest values, or the largest falls. A query with nothing relevant comes last."""
    if not result.runs:
        return np.empty(0, np.int64)
    values = result.matrix(0) * (-1 if result.measures[0].lower_is_better else 1)
    has_nothing = prepared.job.judgments.num_relevant(prepared.job.columns[0].parameters.get("rel")) == 0
    return np.lexsort((values[-1] - (values[0] if len(values) > 1 else 0), has_nothing))[:count]


@dataclass(frozen=True)
class _Explainer:
    """In its tables, `query` is a place in `queries`."""

    column: Column
    judgments: Judgments
    queries: Ints
    depth: int | None

    def _place_of(self, query: Ints) -> Ints:
        return pd.Index(self.queries).get_indexer(query)

    def documents(self, joined: Joined, reading: Reading) -> pd.DataFrame | None:
        block, order = joined.block, self.column.order
        if not np.isin(joined.query, self.queries).any():
            return None
        place = self._place_of(joined.query)[block.rows.owner]
        rows = in_rank_order(block, order, place >= 0, grades_for(order, joined.judgment, self.judgments.grade))
        starts, kept = by_score(block, order.float32)[1], (place >= 0).nonzero()[0]
        rows = rows[kept]
        return pd.DataFrame(
            {
                "query": place[kept],
                "doc_id": take(block.doc_ids.array, rows).to_pandas(),
                "score": block.score[rows],
                "tied": ~(starts & np.append(starts[1:], True))[kept],
                "judgment": joined.judgment[rows],
            }
        )

    def table(self, run: RankedRun, reading: Reading, values: Floats) -> pd.DataFrame:
        ranked = self._ranked(pd.concat([NO_DOCUMENTS, *run.inspected]).sort_values("query", kind="stable"))
        ranked = ranked.merge(self._shares(run), on=["query", "rank"], how="left")
        relevant = is_relevant(self.judgments.grade, self.column.parameters.get("rel"))
        unseen = np.setdiff1d((relevant & (self._place_of(self.judgments.query) >= 0)).nonzero()[0], ranked["judgment"])
        not_retrieved = pd.DataFrame(
            {
                "query": self._place_of(self.judgments.query[unseen]),
                "doc_id": take(self.judgments.doc_ids, unseen).to_pandas(),
                "tied": False,
                "judgment": unseen,
                "grade": self.judgments.grade[unseen],
            }
        ).sort_values("grade", ascending=False, kind="stable")
        table = pd.concat([ranked, not_retrieved], ignore_index=True).sort_values("query", kind="stable")
        counts = (table["rank"] <= (self.column.parameters.get("cutoff") or np.inf)).to_numpy()
        is_wanted = np.append(relevant, False)[table["judgment"]]
        status = np.select(
            [~counts & is_wanted, is_wanted, table["grade"] >= 0], [MISSED, "relevant", "not relevant"], "unjudged"
        )
        if "contribution" in table:
            table["contribution"] = table["contribution"].fillna(0.0)
        else:
            table["contribution"] = np.nan
        table = table.assign(status=status, is_shown=counts | is_wanted, rank=table["rank"].astype("Int64"))
        first = ["query", "rank", "doc_id", "score", "grade", "status", "tied"]
        return table[[*first, *table.columns.drop([*first, "contribution"]), "contribution"]]

    def _ranked(self, table: pd.DataFrame) -> pd.DataFrame:
        """The documents that the measure sees, with the ranks that it gives them."""
        table = table.assign(grade=np.append(self.judgments.grade, np.nan)[table["judgment"]])
        table = table[table.groupby("query").cumcount().to_numpy() < (self.depth or np.inf)]
        table = table[table["grade"] >= 0] if self.column.is_condensed else table
        return table.assign(rank=Segments(table["query"].to_numpy(), len(self.queries)).running_count())

    def _shares(self, run: RankedRun) -> pd.DataFrame:
        shares = self.column.compute(run.rankings[self.column.order].cut(self.depth))
        if not isinstance(shares, Shares):
            return pd.DataFrame({"query": self.queries[:0], "rank": self.queries[:0]})
        place = {"query": self._place_of(shares.hits.owner), "rank": shares.hits.rank}
        return pd.DataFrame(place | shares.details | {"contribution": shares.of_each_hit()})


def _changes(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    keys, compared = ["query", "doc_id"], ["rank", "contribution", "grade", "is_shown"]
    both = before[keys + compared].merge(after[keys + compared], on=keys, how="outer", suffixes=("_before", "_after"))
    both = both[both["is_shown_before"].eq(True) | both["is_shown_after"].eq(True)]
    shares = both[["contribution_before", "contribution_after"]]
    shares = shares.fillna(0.0) if shares.notna().any(axis=None) else shares
    table = pd.concat(
        [
            both[keys],
            both["grade_before"].fillna(both["grade_after"]).rename("grade"),
            both[["rank_before", "rank_after"]],
            shares,
        ],
        axis=1,
    ).assign(change=shares["contribution_after"] - shares["contribution_before"])
    best_rank = table[["rank_before", "rank_after"]].astype(float).min(axis=1)
    return table.iloc[np.lexsort((best_rank, -table["change"].abs(), table["query"]))]
