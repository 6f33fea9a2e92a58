"""The measures: as a table, in words, and by name. Only the table needs pandas."""

from typing import TYPE_CHECKING

from rankeval.measures import catalog
from rankeval.measures.names import Request, measures_named, parse_all, spellings_of
from rankeval.measures.registry import REGISTRY
from rankeval.options.scoring import ConventionName
from rankeval.options.types import MeasuresLike

if TYPE_CHECKING:
    import pandas as pd


def list_measures(name: str | None = None) -> "pd.DataFrame":  # noqa: UP037 (help() would look pandas up)
    """What can be computed, with spellings, parameters and definitions.

    Args:
        name: List only what this refers to.

    Example:
        >>> import rankeval
        >>> rankeval.list_measures("recip_rank")["measure"].tolist()
        ['RR']
    """
    import pandas as pd

    rows = [
        (each.name, catalog.family_of(each), spellings_of(each), list(each.parameters), each.aggregate, each.definition)
        for each in (REGISTRY.values() if name is None else measures_named(name))
    ]
    return pd.DataFrame(rows, columns=["measure", "family", "spellings", "parameters", "aggregate", "definition"])


def describe_measures(name: str | None = None, width: int = 100) -> str:
    """What `rankeval measures` prints.

    Args:
        name: Define what this refers to, in full.
        width: The longest line.

    Example:
        >>> import rankeval
        >>> rankeval.describe_measures("mrr").split()[0]
        'RR[@k]'
    """
    if name is None:
        return catalog.overview(width)
    return "\n".join(catalog.describe(measure, width) for measure in measures_named(name))


def parse_measures(measures: MeasuresLike, convention: ConventionName = "trec_eval-10") -> list[Request]:
    """Check names before any file is read. Every function takes the result in place of the names.

    Args:
        measures: As for `evaluate`.
        convention: It decides what is in a set such as all_trec.

    Example:
        >>> import rankeval
        >>> [measure.label for measure in rankeval.parse_measures("nDCG@5,10")]
        ['nDCG@5', 'nDCG@10']
    """
    return parse_all(measures, convention)
