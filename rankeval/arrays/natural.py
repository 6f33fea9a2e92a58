"""The order in which people expect ids: 2 before 10, and q2 before q10."""

import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.segments import Ints

DIGITS = 20


def natural_order(ids: pa.Array) -> Ints:
    """Equal ids keep their order. Each number is padded with zeros to one length, and then sorts as text."""
    padded = pc.replace_substring_regex(ids, r"(\d+)", "0" * DIGITS + r"\1")
    keys = pc.replace_substring_regex(padded, rf"0*(\d{{{DIGITS},}})", r"\1")
    order = pc.sort_indices(pa.table({"key": keys, "id": ids}), [("key", "ascending"), ("id", "ascending")])
    return order.to_numpy().astype("int64")
