"""How runs are ranked and scored."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, TypedDict

from rankeval.options.declaration import COUNT, GRADE, TEXT, Option
from rankeval.options.reading import ReadingOptions
from rankeval.options.types import IdsLike, QrelsLike, TableLike

DEFAULT_MEASURES = ("nDCG@10", "ERR@10", "AP", "RR", "P@10", "R@100", "Judged@10")

ConventionName = Literal["trec_eval-10", "trec_eval-9", "ir-measures"]

_ranking = partial(Option, "The ranking", metavar="NAME")
_scoring = partial(Option, "What counts", metavar="NAME")
_queries = partial(Option, "Groups and weights", metavar="COLUMN")


class SelectingOptions(ReadingOptions, total=False):
    """What applies to qrels as well as to runs."""

    queries: Annotated[IdsLike | None, _scoring("Use only the queries in this list", metavar="FILE")]
    exclude: Annotated[
        QrelsLike | None, _ranking("Remove the pairs in these qrels or this run from all inputs", metavar="FILE")
    ]
    workers: Annotated[
        int | None,
        Option("Running", "Threads or processes at work, if not every core", None, COUNT, "-j", is_recorded=False),
    ]


class RankingOptions(SelectingOptions, total=False):
    """What decides each query's list of documents."""

    order: Annotated[
        Literal["score", "distance", "rank"] | None,
        _ranking("What orders the documents. Without it scores do, unless the run contradicts them"),
    ]
    ties: Annotated[Literal["doc-id", "file", "best", "worst"], _ranking("The order of equal scores", "doc-id")]
    convention: Annotated[ConventionName, _ranking("Whose order and rounding to follow", "trec_eval-10")]
    sort_ties: Annotated[
        bool,
        _ranking("Order a list's equal scores as a table's", False, has_flag=False, implied_by=("ties", "convention")),
    ]
    depth: Annotated[
        int | None, _ranking("Keep the first N documents of each query", rule=COUNT, short="-M", metavar="N")
    ]
    duplicates: Annotated[Literal["error", "best"], _ranking("A document that is listed twice for a query", "error")]
    drop_self_hits: Annotated[bool, _ranking("Drop a document whose id is its query's, as BEIR does", False)]
    doc_separator: Annotated[
        str | None, _ranking("Ids name chunks: the document is what precedes the last SEP", rule=TEXT, metavar="SEP")
    ]
    doc_map: Annotated[
        TableLike | None, _ranking("Ids name chunks: this table has each one's document", metavar="FILE")
    ]
    chunk_depth: Annotated[
        int | None, _ranking("Keep the first N chunks, before they become documents", rule=COUNT, metavar="N")
    ]
    exact_ids: Annotated[
        bool, _ranking("Score ids as they stand, even if they nearly match, or fit another collection", False)
    ]
    doc_ids: Annotated[IdsLike | None, _ranking("Refuse documents that are not in this list", metavar="FILE")]


class ScoringOptions(RankingOptions, total=False):
    """Everything that can change a query's value."""

    rel: Annotated[
        float | None, _scoring("The lowest relevant grade, if not any above 0", rule=GRADE, short="-l", metavar="N")
    ]
    judged_only: Annotated[bool, _scoring("Drop unjudged documents from the ranking", False, short="-J")]
    missing: Annotated[Literal["zero", "skip", "error"], _scoring("Judged queries that a run lacks", "zero")]
    no_relevant: Annotated[Literal["zero", "skip", "one"], _scoring("Queries with no relevant document", "zero")]


class QueryInfoOption(TypedDict, total=False):
    query_info: Annotated[
        TableLike | None, _queries("A table of query ids and other columns, such as text", metavar="FILE")
    ]


class QueryOptions(QueryInfoOption, total=False):
    """How the queries' values become means."""

    by: Annotated[str | Sequence[str], _queries("Give means for each value of this column", (), TEXT, repeatable=True)]
    weights: Annotated[str | None, _queries("Weight each query by this column", rule=TEXT)]
