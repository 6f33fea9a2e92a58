"""What `suite` returns, and a saved suite opened as the same thing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, Unpack

import numpy as np
import pandas as pd

from rankeval.errors import Problem, UsageError, quoted, some
from rankeval.evaluation.provenance import Provenance, QueryDetails
from rankeval.evaluation.scores import ROW_MARKS, problem_table
from rankeval.options.declaration import as_tuple, suggestion
from rankeval.options.output import FileOptions, OutputFormat
from rankeval.options.suite import SuiteTestOptions
from rankeval.options.types import PathLike
from rankeval.reports.report import Report
from rankeval.workflows.compare import unjudged
from rankeval.workflows.output import write_report
from rankeval.workflows.reported import Reported
from rankeval.workflows.result import Result, result_from
from rankeval.workflows.run_names import ambiguous, places_named
from rankeval.workflows.signatures import public
from rankeval.workflows.suite.averages import Averages, Member, Outline, with_types
from rankeval.workflows.suite.sheets import measure_sheets
from rankeval.workflows.suite.significance import tests_in, with_outcomes, with_tests


@dataclass(repr=False, eq=False)
class Suite(Reported):
    """Many runs on many collections. `summary`, `per_query`, `significance` and `problems` are plain DataFrames.

    `files` has each collection's result, with a run for each file.
    """

    files: dict[str, Result]
    facts: Provenance
    inputs: Sequence[str] = ()

    @classmethod
    def of(cls, files: dict[str, Result], outline: Outline, problems: list[Problem], inputs: Sequence[str]) -> Self:
        """`problems` are those of the whole, which are no collection's."""
        averages = Averages.of(files, outline)
        collections = {name: result.facts for name, result in files.items()}
        measured = {measure.name: list(averages.shares(measure.name)) for measure in averages.measures}
        facts = Provenance(
            measures=averages.measures,
            conventions=_in_common([each.conventions for each in collections.values()]),
            rules=_in_common([each.rules for each in collections.values()]),
            weights=next(filter(None, (each.weights for each in collections.values())), None),
            collections=collections,
            problems=[*problems, *(problem for result in files.values() for problem in result.reported)],
            parts={"suite": replace(outline, measured=measured)},
        )
        return cls(files, facts, inputs)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """One row for each run and collection, and for each run's groups and average."""
        return self._summary.copy()

    @cached_property
    def per_query(self) -> pd.DataFrame:
        """One row for each run, collection, seed and query."""
        return self._averages.per_query()

    @cached_property
    def significance(self) -> pd.DataFrame | None:
        """The columns of `compare` and the collection, if there is a baseline."""
        return tests_in(self.facts) if self.facts.comparison else None

    @cached_property
    def collections(self) -> dict[str, Result]:
        """Each collection as `evaluate` would give it, with the seeds averaged."""
        return {
            name: replace(self.files[name], runs=collection.averaged.runs)
            for name, collection in self._averages.collections.items()
        }

    @public
    def with_tests(self, baseline: str | Sequence[str], **options: Unpack[SuiteTestOptions]) -> Self:
        """The same suite, with each run tested against a baseline on each collection and on the average.

        Args:
            baseline: A run's name or label, or a list of them.

        Example:
            >>> import rankeval
            >>> runs = {name: {"sample": f"data/sample/runs/{name}.txt"} for name in ("bm25", "dense")}
            >>> suite = rankeval.suite({"sample": "data/sample/qrels.txt"}, runs, "AP")
            >>> suite.with_tests("bm25").significance["collection"].tolist()
            ['sample', 'average']
        """
        averages = self._averages
        baselines = baselines_among(averages.outline.runs, baseline)
        # What earlier tests said of unjudged documents does not hold for these.
        problems = [problem for problem in self.facts.problems if problem.code != unjudged.DEPENDS]
        facts = with_tests(replace(self.facts, problems=problems), averages, baselines, options)
        return replace(self, facts=facts)

    def as_report(self, per_query: bool = False) -> Report:
        summary = self._summary.copy()
        facts = self.facts.for_table("suite")
        sheets = measure_sheets(summary, facts) | {"summary": summary}
        if per_query:
            sheets["per_query"] = self._averages.per_query(ROW_MARKS)
        if facts.comparison:
            sheets["significance"] = tests_in(facts)
        sheets["problems"] = problem_table(list(facts.problems))
        inputs = [*self.inputs, *(path for result in self.files.values() for path in result.inputs)]
        if not per_query:
            return Report(summary, facts, inputs, sheets)
        collections = {
            name: replace(result.facts, table="per_query", per_query=QueryDetails.of(result))
            for name, result in self.files.items()
        }
        facts = replace(facts, table="suite_per_query", collections=collections)
        return Report(sheets["per_query"], facts, inputs, sheets)

    def table(self, *, per_query: bool = False) -> SuiteTable:
        """What `write` would write, for `rankeval.write` or `rankeval.render`."""
        return SuiteTable(self, per_query)

    @public
    def write(
        self,
        path: PathLike,
        *,
        per_query: bool = False,
        format: OutputFormat | None = None,
        **options: Unpack[FileOptions],
    ) -> None:
        """Write the summary, or the per-query table.

        Args:
            path: A file or URL.
            per_query: Write a row for each run, collection and query.
            format: By default, that of the path's extension.

        Example:
            >>> import rankeval
            >>> rankeval.suite("data/{collection}/qrels.txt", "data/{collection}/runs/{run}.txt").write("table.tex")
        """
        write_report(self.as_report(per_query), path, format, options)

    @cached_property
    def _averages(self) -> Averages:
        return Averages.of(self.files, self.facts.part("suite", Outline))

    @cached_property
    def _summary(self) -> pd.DataFrame:
        """`summary` is the user's to change, and reports are made from this one."""
        summary = self._averages.summary()
        if not self.facts.comparison:
            return summary
        return with_outcomes(summary, tests_in(self.facts), self.facts.comparison.baselines)


@dataclass(frozen=True)
class SuiteTable:
    suite: Suite
    per_query: bool

    def as_report(self) -> Report:
        return self.suite.as_report(self.per_query)


def _in_common(facts: list[Mapping[str, Any]]) -> dict[str, Any]:
    """What differs between the collections stands only in their own provenance."""
    return {name: value for name, value in facts[0].items() if all(each.get(name) == value for each in facts)}


def baselines_among(labels: Mapping[str, str], given: str | Sequence[str]) -> list[str]:
    """A baseline is known by its name, or else by its label."""
    names = list(labels)
    baselines = []
    for typed in map(str, as_tuple(given)):
        places = places_named(typed, names) or places_named(typed, list(labels.values()))
        if not places:
            advice = suggestion(typed, [*names, *labels.values()])
            raise UsageError(f"The baseline {quoted(typed)} is not one of the runs: {some(names, limit=10)}.{advice}")
        if len(places) > 1:
            raise ambiguous(typed, [names[place] for place in places])
        baselines.append(names[places[0]])
    if len(names) < 2 or not baselines:
        raise UsageError("A comparison needs a baseline, and another run.")
    return list(dict.fromkeys(baselines))


class _SavedSummary(Suite):
    """A report that holds means and tests, and no query's values."""

    def __init__(self, table: pd.DataFrame, facts: Provenance) -> None:
        super().__init__({}, facts)
        self._summary = with_types(table, [measure.name for measure in facts.measures])

    @property
    def _averages(self) -> Averages:
        raise UsageError("This report holds only the summary. Write it with -q to keep each query's values.")


def collection_tables(table: pd.DataFrame, facts: Provenance) -> dict[str, tuple[pd.DataFrame, Provenance]]:
    """A suite's per-query report as one of `evaluate` for each collection."""
    seeds = table["seed"].fillna("") if "seed" in table else ""
    table = table.assign(seed=seeds)
    tables = {}
    for name, its in facts.collections.items():
        rows = table[table["collection"] == name].reset_index(drop=True)
        file = np.empty(len(rows), object)
        for (run, seed), places in rows.groupby(["run", "seed"]).indices.items():
            file[places] = Member(run, seed or None).name_on(name)
        tables[name] = (rows.assign(run=file), its)
    return tables


def suite_from(table: pd.DataFrame, facts: Provenance) -> Suite:
    """What the report states stands, and is not worked out again."""
    if facts.table == "suite":
        return _SavedSummary(table, facts)
    files = {name: result_from(*saved_table) for name, saved_table in collection_tables(table, facts).items()}
    return Suite(files, replace(facts, collections={name: result.facts for name, result in files.items()}))
