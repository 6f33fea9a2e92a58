"""The distinct pairs of a query and a document, among rows that may repeat them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import encode, natural_order, take
from rankeval.arrays.segments import Ints, changes, packed


@dataclass(frozen=True)
class Pairs:
    """Pairs and `queries` are both numbered in order of appearance. `query` and `doc_ids` have a row for each pair."""

    queries: pa.Array
    query: Ints
    doc_ids: pa.Array

    def __len__(self) -> int:
        return len(self.query)

    def query_places(self) -> Ints:
        """For each pair, its query's place in the order that people expect."""
        return natural_order(self.queries).argsort()[self.query]

    def ids(self, pairs: Ints) -> dict[str, pa.Array]:
        return {"query_id": take(self.queries, self.query[pairs]), "doc_id": take(self.doc_ids, pairs)}


def number_pairs(query_ids: pa.Array, doc_ids: pa.Array) -> tuple[Pairs, Ints]:
    """The distinct pairs, and each row's number among them."""
    queries, query, _ = encode(query_ids)
    document = doc_ids.dictionary_encode().indices.to_numpy()
    number = pd.factorize(packed(query, document))[0]
    first_rows = changes(np.maximum.accumulate(number)).nonzero()[0]
    return Pairs(queries.array, query[first_rows], take(doc_ids, first_rows)), number
