"""The tables on labels: how far each set agrees with the reference, on which grades, and where not."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, natural_order, take
from rankeval.arrays.pairs import Pairs
from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.parallel.threads import Threads
from rankeval.ranking.hits import is_relevant
from rankeval.statistics.agreement import ManyLabels, TwoLabels

OVER_ALL_SETS = {"alpha_all": "The ordinal alpha", "kappa_fleiss": "Fleiss' kappa"}


@dataclass(frozen=True)
class Labels:
    """The pairs that one set judges, with their grades. `rel` is its lowest relevant grade."""

    name: str
    pair: Ints
    grade: Floats
    rel: float | None

    def of_every_pair(self, pairs: Pairs) -> Floats:
        """NaN where the set has no grade."""
        grade = np.full(len(pairs), np.nan)
        grade[self.pair] = self.grade
        return grade


def why_null(reasons: dict[str, Mask]) -> pd.Series:
    """For each row, the reasons that apply to it as one text, or null."""
    applies = np.array(list(reasons.values())).T
    kind, kinds = pd.factorize(applies @ (1 << np.arange(len(reasons))))
    texts = [" ".join(reason for bit, reason in enumerate(reasons) if each >> bit & 1) or None for each in kinds]
    return take(pa.array(texts, TEXT), kind).to_pandas()


def labels_table(sets: list[Labels], pairs: Pairs, per_query: bool, threads: Threads) -> pd.DataFrame:
    """A row for each other set; or for each of the queries that it or the reference judges."""
    group = pairs.query_places() if per_query else np.zeros(len(pairs), np.int64)
    groups = len(pairs.queries) if per_query else 1
    query_ids = {"query_id": take(pairs.queries, natural_order(pairs.queries)).to_pandas()} if per_query else {}
    reference, *others = sets
    measured = threads.each(lambda other: _against_reference(reference, other, pairs, group, groups), others)
    over_all, reasons_over_all = _over_all_sets(sets, group, groups) if len(sets) > 2 else ({}, {})
    tables = []
    for other, columns in zip(others, measured):
        reasons = why_null(_reasons(columns) | reasons_over_all)
        table = pd.DataFrame({"qrels": other.name} | query_ids | columns | over_all | {"why_null": reasons})
        is_judged = table[["pairs", "only_reference", "only_other"]].any(axis=1)
        tables.append(table[is_judged] if per_query else table)
    return pd.concat(tables, ignore_index=True)


def _against_reference(reference: Labels, other: Labels, pairs: Pairs, group: Ints, groups: int) -> dict[str, Any]:
    grade = reference.of_every_pair(pairs)[other.pair]
    is_shared = ~np.isnan(grade)
    shared = TwoLabels(grade[is_shared], other.grade[is_shared], group[other.pair[is_shared]], groups)
    relevant = is_relevant(shared.one, reference.rel), is_relevant(shared.other, other.rel)
    count = shared.total().astype(np.int64)
    kappa, linear, quadratic = shared.kappas()
    return {
        "pairs": count,
        "only_reference": np.bincount(group[reference.pair], minlength=groups) - count,
        "only_other": np.bincount(group[other.pair], minlength=groups) - count,
        "agreement": shared.agreement(),
        "kappa": kappa,
        "kappa_linear": linear,
        "kappa_quadratic": quadratic,
        "kappa_binary": shared.binary_kappa(*relevant),
        "alpha": shared.alpha(),
        "overlap": shared.overlap(*relevant),
    }


def _reasons(columns: dict[str, Any]) -> dict[str, Mask]:
    has_pairs = columns["pairs"] > 0
    none_relevant = has_pairs & np.isnan(columns["overlap"])
    return {
        "No pair is judged by both sets.": ~has_pairs,
        "Both sets give one and the same grade throughout.": has_pairs & np.isnan(columns["kappa"]),
        "Neither set finds any shared pair relevant.": none_relevant,
        "Both sets find every shared pair relevant.": has_pairs & ~none_relevant & np.isnan(columns["kappa_binary"]),
    }


def _over_all_sets(sets: list[Labels], group: Ints, groups: int) -> tuple[dict[str, Floats], dict[str, Mask]]:
    labels = ManyLabels.of([(each.pair, each.grade) for each in sets], group, groups)
    alpha = labels.alpha()
    has_couples = np.bincount(group, labels.labels_of_unit() > 1, groups) > 0
    reasons = {
        "No pair is judged by any two sets.": ~has_couples,
        "The pairs that several sets judge all have one grade.": has_couples & np.isnan(alpha),
        "Fleiss' kappa needs every pair to be judged by equally many sets.": has_couples & ~labels.is_even(),
    }
    return dict(zip(OVER_ALL_SETS, (alpha, labels.fleiss_kappa()))), reasons


def confusion_table(sets: list[Labels], pairs: Pairs, threads: Threads) -> pd.DataFrame:
    """For each other set, how many pairs have each combination of grades that occurs."""
    reference = sets[0].of_every_pair(pairs)

    def counts(other: Labels) -> pd.DataFrame:
        grades = pd.DataFrame({"reference_grade": reference[other.pair], "other_grade": other.grade})
        table = grades.groupby(list(grades)).size().reset_index(name="pairs")
        table.insert(0, "qrels", other.name)
        return table

    table = pd.concat(threads.each(counts, sets[1:]), ignore_index=True)
    return table.assign(**{name: as_whole(table[name].to_numpy()) for name in ("reference_grade", "other_grade")})


def disagreements_table(sets: list[Labels], pairs: Pairs) -> pd.DataFrame:
    """The pairs on which any two sets differ, widest first and then by query."""
    highest = np.full(len(pairs), -np.inf)
    lowest = np.full(len(pairs), np.inf)
    for each in sets:
        np.maximum.at(highest, each.pair, each.grade)
        np.minimum.at(lowest, each.pair, each.grade)
    spread = highest - lowest
    differing = (spread > 0).nonzero()[0]
    differing = differing[np.lexsort((pairs.query_places()[differing], -spread[differing]))]
    columns = {name: ids.to_pandas() for name, ids in pairs.ids(differing).items()}
    columns["spread"] = as_whole(spread[differing])
    for each in sets:
        name = f"{each.name} grade" if each.name in columns else each.name
        columns[name] = as_whole(each.of_every_pair(pairs)[differing])
    return pd.DataFrame(columns)


def as_whole(numbers: Floats) -> Any:
    """Whole numbers as integers, so that they show without decimals. NaN is null."""
    is_null = np.isnan(numbers)
    known = np.where(is_null, 0, numbers)
    if (known != known.round()).any() or np.abs(known).max(initial=0) >= 2**53:
        return numbers
    whole = known.astype(np.int64)
    return pd.arrays.IntegerArray(whole, is_null) if is_null.any() else whole
