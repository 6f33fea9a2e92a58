"""The registry as a table."""

import pandas as pd

from rankeval.measures import catalog
from rankeval.measures.names import measures_named, spellings_of
from rankeval.measures.registry import REGISTRY


def list_measures(name: str | None = None) -> pd.DataFrame:
    """What can be computed, or what one name refers to."""
    rows = [
        (each.name, catalog.family_of(each), spellings_of(each), list(each.parameters), each.aggregate, each.definition)
        for each in (REGISTRY.values() if name is None else measures_named(name))
    ]
    return pd.DataFrame(rows, columns=["measure", "family", "spellings", "parameters", "aggregate", "definition"])
