"""Sentences that say how a table's numbers were made, so that a reader can cite them."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

import pandas as pd

from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.registry import measure_of
from rankeval.options.declaration import declared
from rankeval.options.scoring import ScoringOptions
from rankeval.reports import marks
from rankeval.reports.terminal import PLAIN, Style, listed

IN_WORDS = {
    "depth": "rankings are cut at {} documents",
    "judged_only": "unjudged documents are dropped",
    "drop_self_hits": "a document with its query's id is dropped",
    "ties": "ties are in the {} order",
    "order": "documents are ordered by {}",
    "duplicates": "a repeated document keeps its best place",
    "queries": "only chosen queries count",
    "exclude": "excluded documents are removed",
    "doc_separator": "a document counts as its best chunk",
    "doc_map": "a document counts as its best chunk",
    "chunk_depth": "rankings are cut at {} chunks",
}
NO_RELEVANT = {
    "skip": "queries with no relevant document are left out",
    "one": "a measure that divides by 0 scores 1 on a query with no relevant document",
}
OTHER_QUERIES = (
    "The runs differ in their queries. Each test is on those that both runs have, so a mark can disagree with the "
    "means that are shown."
)


def sentences(parts: Iterable[str]) -> str:
    return " ".join(filter(None, parts))


def scale(style: Style, measures: Collection[str] = ("",)) -> str:
    is_scaled = [style.scale(measure) == 100 for measure in measures]
    return f"Scores{'' if all(is_scaled) else ' other than counts'} are multiplied by 100." if any(is_scaled) else ""


def tests(pairs: pd.DataFrame, facts: ComparisonInfo, baselines: str | None, style: Style = PLAIN) -> str:
    """For a table with marks and no intervals."""
    if pairs["verdict"].isna().all():
        return ""
    return sentences(
        [marks.legend(pairs, facts, baselines, style.percent), facts.description, facts.margin_test, facts.unjudged]
    )


def method(provenances: dict[str, Provenance], measures: Collection[str], nulls: Collection[str] = ()) -> str:
    """For these measures, on each named collection. `nulls` are the measures that some query has no value of."""
    holders: dict[str, list[str]] = defaultdict(list)
    for name, provenance in provenances.items():
        for fact in _facts(provenance, measures):
            holders[fact].append(name)
    together: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for fact, names in holders.items():
        together[() if len(names) == len(provenances) else tuple(names)].append(fact)
    texts = [f"{fact[0].upper()}{fact[1:]}." for fact in together.pop((), [])]
    texts += [f"On {listed(names)}, {'; '.join(facts)}." for names, facts in together.items()]
    if nulls:
        texts.append(f"Queries with no value of {listed(list(nulls))} are left out of that mean.")
    return sentences(texts)


def _facts(provenance: Provenance, measures: Collection[str]) -> list[str]:
    conventions = provenance.conventions
    if provenance.scores:
        facts = ["the per-query scores are taken as they were given"]
    else:
        shown = [measure for measure in provenance.measures if measure.name in measures]
        facts = [f"the convention is {conventions['convention']}", *_thresholds(shown)]
    for name, option in declared(ScoringOptions).items():
        value = conventions.get(name, option.default)
        if name in IN_WORDS and value != option.default:
            facts.append(IN_WORDS[name].format(value))
    if conventions.get("no_relevant") in NO_RELEVANT:
        facts.append(NO_RELEVANT[conventions["no_relevant"]])
    if any(run.counts["missing"] for run in provenance.runs if run.counts):
        facts.append(f"queries that a run lacks {'are left out' if conventions['missing'] == 'skip' else 'score 0'}")
    if provenance.weights:
        facts.append(f"queries are weighted by {provenance.weights}")
    return list(dict.fromkeys(facts))


def _thresholds(measures: list[MeasureInfo]) -> list[str]:
    """A definition holds the threshold that was used, whether the name or -l gave it."""
    names_with: dict[str, list[str]] = defaultdict(list)
    for measure in measures:
        definition = measure.definition
        entry = measure_of(definition)
        if level := re.search(r"\brel=([\d.e+-]+)", definition):
            names_with[f"relevant means a grade of {float(level[1]):g} or more"].append(measure.name)
        elif level := re.search(r"\bmin_grade=([\d.e+-]+)", definition):
            names_with[f"grades below {float(level[1]):g} have no gain"].append(measure.name)
        elif entry and "rel" in entry.parameters:
            names_with["relevant means a grade above 0"].append(measure.name)
        elif entry and "min_grade" in entry.parameters:
            names_with["every grade above 0 has a gain"].append(measure.name)
    return [f"{rule} for {listed(names)}" for rule, names in names_with.items()]
