"""What a report says about how it was made. Users and files get it as a dict, in `docs/saved-format.md`'s shape."""

import base64
import platform
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval import __version__
from rankeval.errors import Problem
from rankeval.evaluation.check import Findings, Tally
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.measures.conventions import CONVENTIONS
from rankeval.options.declaration import declared
from rankeval.options.scoring import ScoringOptions

FORMAT_VERSION = 2
# Where a Parquet file and a workbook hold it.
METADATA_KEY = b"rankeval"
FOR_PROGRAMS = "provenance_json"
LIBRARIES = {"python": platform.python_version()} | {each.__name__: each.__version__ for each in (np, pd, pa)}
ORDERS_IN_WORDS = {
    "distance": "The scores are distances, and are negated; ",
    "rank": "The ranks are negated, as scores; ",
}
NO_RELEVANT_IN_WORDS = {"zero": "scores 0", "skip": "listed, but left out of means", "one": "0 over 0 scores 1"}
MISSING_IN_WORDS = {"zero": "score 0", "skip": "left out", "error": "refused"}


def if_stated(default: Any = None, beside: tuple[str, ...] = ()) -> Any:
    """A field that the dict leaves out, unless it has been given a value, or a field `beside` it has."""
    if default == {}:
        return field(default_factory=dict, metadata={"beside": beside})
    return field(default=default, metadata={"beside": beside})


@dataclass(frozen=True)
class InputInfo:
    """Qrels may have a `top_grade`, and a run its `counts` of queries and the check's `tallies`.

    `fields` has the path that was read for each role, where that was inferred.
    """

    name: str
    file: str
    digest: str
    top_grade: float | None = if_stated()
    counts: Mapping[str, int] | None = if_stated()
    tallies: Sequence[Tally] | None = if_stated()
    fields: Mapping[str, str] | None = if_stated()

    @property
    def findings(self) -> tuple[Findings, ...]:
        return () if self.tallies is None else (Findings(list(self.tallies)),)

    @classmethod
    def of_run(cls, run: ScoredRun) -> Self:
        return cls(run.name, run.file, run.digest)


@dataclass(frozen=True)
class CheckInfo:
    against: str
    sample: int | None


@dataclass(frozen=True)
class QueryDetails:
    """What a per-query table lacks, and reading it back needs. Queries are numbered in the byte order of their ids."""

    unlisted: dict[str, list[Any]]
    missing: list[list[int]]
    returned: list[list[int]]
    fingerprints: str | None

    @classmethod
    def of(cls, scores: Scores) -> Self:
        queries = scores.queries
        unlisted = ~np.any([run.listed for run in scores.runs] or np.zeros((1, len(queries)), bool), axis=0)
        columns = {"query_id": queries.ids} | queries.info
        return cls(
            {name: column.filter(unlisted).to_pylist() for name, column in columns.items()},
            [run.missing.nonzero()[0].tolist() for run in scores.runs],
            [run.returned.tolist() for run in scores.runs],
            None if queries.fingerprints is None else base64.b64encode(queries.fingerprints.data).decode(),
        )


@dataclass(frozen=True)
class ComparisonInfo:
    """The method of the tests. `means` has each measure's mean for each run, over the queries that were compared.

    `unjudged` says whether the verdicts were checked on condensed lists.
    """

    test: str
    correction: str
    alpha: float
    confidence: float
    resamples: int | None
    seed: int
    description: str
    intervals: str
    not_tested: list[str]
    baselines: Sequence[str] = if_stated(())
    means: dict[str, dict[str, float | None]] = if_stated({})
    baseline: str | None = if_stated(beside=("means",))
    max_drop: str | None = if_stated(beside=("means",))
    margin: str | None = if_stated()
    margin_test: str = if_stated("")
    unjudged: str = if_stated("")

    @property
    def in_words(self) -> str:
        return " ".join(filter(None, [self.description, self.intervals, self.margin_test, self.unjudged]))


@dataclass(frozen=True)
class Provenance:
    """`table` names the kind of table. `scores` says that the values were read, and not computed from runs.

    `parts` holds what only one command has to say, each under its own key.
    """

    table: str = if_stated("")
    format_version: int = FORMAT_VERSION
    rankeval: str = field(default_factory=lambda: __version__)
    libraries: Mapping[str, str] = field(default_factory=LIBRARIES.copy)
    scores: bool = if_stated(False)
    conventions: Mapping[str, Any] = if_stated({})
    rules: Mapping[str, str] = if_stated({})
    qrels: InputInfo | None = if_stated()
    check: CheckInfo | None = if_stated()
    measures: Sequence[MeasureInfo] = if_stated(())
    by: Sequence[str] = if_stated(())
    weights: str | None = if_stated(beside=("by", "collections"))
    set_aside: Sequence[str] = if_stated(())
    runs: Sequence[InputInfo] = if_stated(())
    problems: Sequence[Problem] = if_stated(())
    per_query: QueryDetails | None = if_stated()
    comparison: ComparisonInfo | None = if_stated()
    collections: Mapping[str, Provenance] = if_stated({})
    parts: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of_options(cls, options: ScoringOptions) -> Self:
        """The part that is the same for all qrels and runs."""
        recorded = {name: value for name, value in options.items() if declared(ScoringOptions)[name].is_recorded}
        return cls(conventions=as_plain(recorded), rules=_rules(options))

    @classmethod
    def from_dict(cls, stated: Mapping[str, Any]) -> Provenance:
        shared = {each.name for each in fields(cls)} - {"parts", "collections"}
        record = _as_record({key: value for key, value in stated.items() if key in shared}, cls)
        collections = {name: cls.from_dict(its) for name, its in stated.get("collections", {}).items()}
        parts = {key: value for key, value in stated.items() if key not in (*shared, "collections")}
        return replace(record, collections=collections, parts=parts)

    def as_dict(self) -> dict[str, Any]:
        stated = _stated_fields(self)
        parts = stated.pop("parts")
        return stated | parts

    def with_scores(self, scores: Scores) -> Self:
        queries = scores.queries
        counts = {name: count[:, 0].tolist() for name, count in scores.counts(queries.whole).items()}
        runs = [
            InputInfo(
                run.name,
                run.file,
                run.digest,
                counts={name: count[place] for name, count in counts.items()},
                tallies=run.collected(Findings).tallies if run.has(Findings) else None,
                fields=run.fields,
            )
            for place, run in enumerate(scores.runs)
        ]
        return replace(
            self,
            measures=list(scores.measures),
            by=list(queries.by),
            weights=queries.weighted_by,
            set_aside=queries.ids.filter(queries.set_aside).to_pylist(),
            runs=runs,
            problems=list(scores.reported),
        )

    def for_table(self, table: str, **parts: Any) -> Self:
        """The same for another kind of table, with what its command adds: records, or plain values."""
        return replace(self, table=table, parts={**self.parts, **parts})

    def part[Record](self, key: str, kind: type[Record]) -> Record:
        """A command's own record, also when it has come from a file."""
        stated = self.parts[key]
        return stated if isinstance(stated, kind) else _as_record(stated, kind)


def as_plain(value: Any) -> Any:
    """Records as dicts, all the way down, so that JSON can hold them."""
    if isinstance(value, Provenance):
        return value.as_dict()
    if is_dataclass(value):
        return _stated_fields(value)
    if isinstance(value, Mapping):
        return {key: as_plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        is_plain = value and isinstance(value[0], str | int | float) and not isinstance(value, tuple)
        return list(value if is_plain else map(as_plain, value))  # Lists of queries can be long.
    return value.item() if isinstance(value, np.generic) else value


def _stated_fields(record: Any) -> dict[str, Any]:
    """An empty list is stated, and the empty tuple that is a field's default is not."""
    stated = {each.name for each in fields(record) if getattr(record, each.name) not in (each.default, {})}
    return {
        each.name: as_plain(getattr(record, each.name))
        for each in fields(record)
        if "beside" not in each.metadata or not stated.isdisjoint((each.name, *each.metadata["beside"]))
    }


def _as_record[Record](stated: Any, kind: type[Record]) -> Record:
    import msgspec

    return msgspec.convert(stated, kind)


def _rules(options: ScoringOptions) -> dict[str, str]:
    order = ORDERS_IN_WORDS.get(options["order"] or "", "") + CONVENTIONS[options["convention"]].order_in_words
    if not options["sort_ties"]:
        order += "; a list keeps its own order among equal scores"
    return {
        "order": order + ("" if options["ties"] == "doc-id" else f"; but ties in the {options['ties']} order"),
        "relevant": "a grade above 0" if options["rel"] is None else f"a grade of {options['rel']:g} or more",
        "gain": "the grade, unless the measure's definition says otherwise; 0 for negative grades",
        "short_lists": "P@k divides by k, however short the list",
        "missing_queries": MISSING_IN_WORDS[options["missing"]],
        "no_relevant_document": NO_RELEVANT_IN_WORDS[options["no_relevant"]],
    }
