"""Why a query scored as it did, or changed between two runs."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, Ids, take
from rankeval.arrays.segments import Ints, Segments
from rankeval.errors import UsageError, quoted, some
from rankeval.evaluation.documents import TopDocuments
from rankeval.evaluation.job import Collector, Job
from rankeval.io.sources import paths_among
from rankeval.measures.column import Column
from rankeval.options.declaration import as_tuple
from rankeval.options.explain import ExplainOptions
from rankeval.options.scoring import DEFAULT_MEASURES
from rankeval.options.types import MeasuresLike, QrelsLike, RunsLike
from rankeval.ranking.hits import Shares, is_relevant
from rankeval.ranking.join import JoinedBlock, RankedRun
from rankeval.ranking.judgments import Judgments
from rankeval.readers.reading import Reading
from rankeval.reports.report import Report
from rankeval.workflows.batch import score_plans
from rankeval.workflows.call import Call
from rankeval.workflows.explain.sheets import ExplanationInfo
from rankeval.workflows.judgments.assessor_text import with_text
from rankeval.workflows.result import Result
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public

MISSED = "missed"


@public
def explain(
    qrels: QrelsLike, runs: RunsLike, measure: MeasuresLike = DEFAULT_MEASURES[0], **options: Unpack[ExplainOptions]
) -> pd.DataFrame:
    """The ranking of a `query`, or of the `worst` few, with each document's share of the measure.

    With two runs, it has each document's rank and share before and after, largest changes first.
    `attrs["provenance"]["values"]` holds each query's value in each run.

    Args:
        qrels: As for `evaluate`.
        runs: One run or two.
        measure: One measure.

    Example:
        >>> import rankeval
        >>> rankeval.explain({"q": {"a": 1}}, {"q": {"b": 2.0, "a": 1.0}}, "RR", query="q")["contribution"].tolist()
        [0.0, 0.5]
    """
    call = Call(ExplainOptions, options, qrels, runs, options.get("doc_info"))
    given = call.options
    if bool(as_tuple(given["query"])) == (given["worst"] is not None):
        raise UsageError("Name a query with --query, or ask for the --worst few, but not both.")
    scorer = Scorer(qrels, measure, call.scoring, call.grouping)
    job = scorer.job
    run_list = scorer.find(runs)
    if len(job.columns) != 1 or len(run_list.sources) > 2:
        raise UsageError("explain takes one measure, and one run or two.")
    if given["worst"] is None:
        queries = _named(given["query"], job.judgments)
    else:
        (scores,) = score_plans(
            [scorer.plan(run_list, call.running)], call.running | {"errors": "collect", "listener": None}
        )
        queries = _worst(scores, given["worst"], job)
    documents = TopDocuments(job.columns[0].order, job.judgments.grade, job.options["depth"], queries)
    explainer = _Explainer(job.columns[0], job.judgments, queries, documents)
    result = call.score(scorer.plan(run_list, call.running, [explainer]))

    tables = [run.collected(pd.DataFrame) for run in result.runs]
    table = tables[0][tables[0]["is_shown"]] if len(tables) == 1 else _changes(*tables)
    query_ids = take(job.queries.ids, queries).to_pylist()
    table = table.drop(columns=["is_shown", "judgment"], errors="ignore").reset_index(drop=True)
    table.insert(0, "query_id", pd.Series(query_ids).take(table.pop("query")).to_numpy())
    values = np.array([np.where(run.listed, run.values[0], np.nan)[queries] for run in result.runs]).T
    texts = job.queries.info.get("text")
    info = ExplanationInfo(
        values=dict(zip(query_ids, np.where(np.isnan(values), np.array(None), values).tolist())),
        top=given["top"],
        texts={} if texts is None else dict(zip(query_ids, take(texts, queries).to_pylist())),
    )
    table, problems = with_text(table, {"query_info": None, "doc_info": given["doc_info"]}, call.scoring)
    call.listener.problems(problems)
    provenance = replace(result.facts, problems=[*result.reported, *problems]).for_table("explanation", **asdict(info))
    return call.output.table(Report(table, provenance, [*result.inputs, *paths_among(given["doc_info"])]))


def _named(query: Any, judgments: Judgments) -> Ints:
    ids = list(dict.fromkeys(map(str, as_tuple(query))))
    queries = judgments.query_ids.find(Ids(pa.array(ids, TEXT)))
    if (queries < 0).any():
        judged = some(judgments.query_ids.array)
        raise UsageError(f"Query {quoted(ids[queries.argmin()])} is not judged. The qrels have {judged}.")
    return queries


def _worst(result: Result, count: int, job: Job) -> Ints:
    """The lowest values, or the largest falls. A query with nothing relevant comes last."""
    if not result.runs:
        return np.empty(0, np.int64)
    values = result.matrix(0) * (-1 if result.measures[0].lower_is_better else 1)
    has_nothing = job.judgments.num_relevant(job.columns[0].parameters.get("rel")) == 0
    return np.lexsort((values[-1] - (values[0] if len(values) > 1 else 0), has_nothing))[:count]


@dataclass(frozen=True)
class _Explainer(Collector[pa.Table, pd.DataFrame]):
    """In its tables, `query` is a place in `queries`."""

    column: Column
    judgments: Judgments
    queries: Ints
    documents: TopDocuments

    def _place_of(self, query: Ints) -> Ints:
        return pd.Index(self.queries).get_indexer(query)

    def from_block(self, joined: JoinedBlock, reading: Reading) -> pa.Table | None:
        return self.documents.from_block(joined, reading)

    def from_run(self, job: Job, run: RankedRun, parts: list[pa.Table], reading: Reading) -> pd.DataFrame:
        ranked = self._ranked(self.documents.from_run(job, run, parts, reading).table.to_pandas(use_threads=False))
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
        table = table.assign(query=self._place_of(table["query"])).sort_values("query", kind="stable")
        table = table[table["grade"] >= 0] if self.column.is_condensed else table
        return table.assign(rank=Segments(table["query"].to_numpy(), len(self.queries)).running_count())

    def _shares(self, run: RankedRun) -> pd.DataFrame:
        shares = self.column.compute(run.rankings[self.column.order])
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
