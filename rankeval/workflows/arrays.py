"""The output of a vector search as a run."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from rankeval.errors import Listener, Problem, UsageError, quoted


def run_from_arrays(query_ids: Iterable[Any], doc_ids: ArrayLike, scores: ArrayLike | None = None) -> pd.DataFrame:
    """A run with the columns query_id, doc_id and rank, from a row of neighbours for each query.

    The given order is the ranking, so ties stay as they are, and distances work as similarities do.

    Args:
        query_ids: The id of each row's query.
        doc_ids: Integers or text in two dimensions, best first. -1 is padding, and is left out.
        scores: Similarities or distances of the same shape. They are kept as the column search_score.

    Example:
        >>> import rankeval
        >>> run = rankeval.run_from_arrays(["q1", "q2"], [[7, 3], [5, -1]])
        >>> rankeval.evaluate({"q1": [3], "q2": [5]}, run, "RR").summary["RR"].item()
        0.75
    """
    documents = _matrix(doc_ids, "doc_ids")
    if documents.size and documents.dtype.kind not in "iuUTSO":
        raise UsageError(f"doc_ids must be integers or text, not {documents.dtype}. The ids go before the scores.")
    queries = _distinct_queries(query_ids, len(documents))
    is_found = ~_is_padding(documents)
    lengths = np.count_nonzero(is_found, axis=1)
    places = np.arange(1, documents.shape[1] + 1, dtype=np.int32)
    columns: dict[str, Any] = {
        "query_id": pd.Categorical(queries, queries).repeat(lengths),
        "doc_id": documents[is_found],
        "rank": np.tile(places, (len(queries), 1))[is_found],
    }
    if scores is not None:
        values = _matrix(scores, "scores")
        if values.shape != documents.shape or values.dtype.kind not in "iuf":
            raise UsageError(
                f"scores must be numbers of shape {documents.shape}, not {values.dtype} of {values.shape}."
            )
        _warn_if_unsorted(values, is_found)
        columns["search_score"] = values[is_found]
    if len(queries) and not lengths.any():
        # With no rows, nothing would show that these queries were asked.
        return pd.DataFrame({"query_id": queries, "doc_id": [[] for _ in queries]})
    return pd.DataFrame(columns, copy=False)


def _matrix(given: ArrayLike, name: str) -> NDArray[Any]:
    try:
        matrix = np.asarray(given)
    except ValueError:
        raise UsageError(
            f"The rows of {name} differ in length. Pad them with -1, or give {{query: [doc, ...]}}."
        ) from None
    if matrix.ndim != 2:
        raise UsageError(f"{name} must have two dimensions, with a row for each query, not shape {matrix.shape}.")
    return matrix


def _distinct_queries(query_ids: Any, rows: int) -> pd.Index:
    if isinstance(query_ids, str | set | frozenset) or not isinstance(query_ids, Iterable):
        raise UsageError(
            f"query_ids must list the queries in the order of the rows, not be a {type(query_ids).__name__}."
        )
    ids = query_ids.tolist() if hasattr(query_ids, "tolist") else list(query_ids)
    if len(ids) != rows:
        raise UsageError(f"There are {len(ids):,} query_ids for {rows:,} rows of doc_ids.")
    if not all(issubclass(kind, str | int | np.integer) and kind is not bool for kind in set(map(type, ids))):
        raise UsageError("Each of query_ids must be text or an integer.")
    queries = pd.Index(list(map(str, ids)))
    if not queries.is_unique:
        raise UsageError(f"query {quoted(queries[queries.duplicated()][0])} comes twice in query_ids.")
    return queries


def _is_padding(documents: NDArray[Any]) -> NDArray[np.bool_]:
    """Putting -1 in an array may have turned it into text, or into the largest unsigned number."""
    if documents.dtype.kind in "UTS":
        return documents == np.array("-1").astype(documents.dtype.kind)
    if documents.dtype.kind == "O":
        return (documents == -1) | (documents == "-1") | pd.isna(documents)
    if documents.dtype.kind == "u" and documents.dtype.itemsize < 4:
        return np.zeros(documents.shape, bool)
    return documents == np.array(-1).astype(documents.dtype)


def _warn_if_unsorted(scores: NDArray[Any], is_found: NDArray[np.bool_]) -> None:
    are_neighbours = is_found[:, 1:] & is_found[:, :-1]
    rises = (scores[:, 1:] > scores[:, :-1]) & are_neighbours
    falls = (scores[:, 1:] < scores[:, :-1]) & are_neighbours
    if rises.any() and falls.any():
        message = "the scores neither fall nor rise along the rows. The given order of doc_ids is the ranking."
        Listener().problems([Problem("warning", "unsorted-scores", message, "run", "run_from_arrays")])
