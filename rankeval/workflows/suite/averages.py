"""What a suite is made of, and its means over seeds, groups and collections."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from operator import add

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.scores import MeasureInfo, Scores

AVERAGE = "average"
COUNTS = ("queries", "missing")


@dataclass(frozen=True)
class Member:
    """What a scored file is in a suite: one run, and perhaps one of its seeds."""

    run: str
    seed: str | None = None

    def name_on(self, collection: str) -> str:
        return f"{collection}/{self.run}" + (f" (seed {self.seed})" if self.seed else "")


@dataclass(frozen=True)
class RunStyle:
    """The `group` is a block of rows. `latex` replaces the label there, and `columns` are the user's own."""

    group: str = ""
    latex: str | None = None
    columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Outline:
    """A suite's part of provenance. `collections` and `runs` give the labels, in the table's order.

    `members` has each collection's files, and `measured` the columns that have each measure.
    """

    collections: dict[str, str]
    groups: dict[str, list[str]]
    runs: dict[str, str]
    members: dict[str, dict[str, Member]]
    styles: dict[str, RunStyle] = field(default_factory=dict)
    measured: dict[str, list[str]] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """Each group follows its last collection, and the average comes last."""
        closed_by = {members[-1]: [group] for group, members in self.groups.items()}
        return [*(each for name in self.collections for each in (name, *closed_by.get(name, ()))), AVERAGE]

    @property
    def has_seeds(self) -> bool:
        """Whether some run has several on one collection."""
        return any(len({member.run for member in its.values()}) < len(its) for its in self.members.values())

    def shown_for(self, measure: str) -> list[str]:
        """People are not shown an average of one collection, or of one group."""
        columns = self.measured[measure]
        in_groups = {name for members in self.groups.values() for name in members}
        averaged = [name for name in columns if name != AVERAGE and name not in in_groups]
        return [name for name in columns if name != AVERAGE or len(averaged) > 1]

    def in_blocks(self, runs: Iterable[str]) -> list[str]:
        """Each group's runs together, where the first of them stands in the outline."""
        group_of = {run: self.styles.get(run, RunStyle()).group for run in self.runs}
        groups = list(group_of.values())
        return sorted(runs, key=lambda run: groups.index(group_of[run]))

    def of_scored(self, files: set[str]) -> Outline:
        """Without the files that turned out to be bad, or no runs."""
        members = {name: {file: its[file] for file in its if file in files} for name, its in self.members.items()}
        scored = {member.run for its in members.values() for member in its.values()}
        runs = {run: self.runs[run] for run in self.in_blocks(self.runs) if run in scored}
        return replace(self, runs=runs, members=members)


@dataclass(frozen=True)
class Collection:
    """`scores` has a run for each file, and `members` says under that run's name what it is."""

    scores: Scores
    members: dict[str, Member]

    @cached_property
    def measure_names(self) -> list[str]:
        return [measure.name for measure in self.scores.measures]

    @cached_property
    def averaged(self) -> Scores:
        """A run for each system, whose value for a query is the mean over the seeds that have one."""
        seeds_of: dict[str, list[ScoredRun]] = {}
        for run in self.scores.runs:
            seeds_of.setdefault(self.members[run.name].run, []).append(run)
        scores = self.scores
        runs = [_mean_of_seeds(name, seeds) for name, seeds in seeds_of.items()]
        return Scores(scores.measures, scores.queries, runs, scores.reported, scores.counts_no_relevant)

    @cached_property
    def seed_means(self) -> pd.DataFrame:
        """Each measure by run and seed, which is "" for a run that has none."""
        members = [self.members[run.name] for run in self.scores.runs]
        labels = [[member.run for member in members], [member.seed or "" for member in members]]
        means = self.scores.overall[self.measure_names].astype(float)
        return means.set_axis(pd.MultiIndex.from_arrays(labels, names=["run", "seed"]))


def _mean_of_seeds(name: str, seeds: list[ScoredRun]) -> ScoredRun:
    if len(seeds) == 1:
        return replace(seeds[0], name=name)
    values = np.array([np.where(seed.listed, seed.values, np.nan) for seed in seeds])
    present = (~np.isnan(values)).sum(axis=0)
    return replace(
        seeds[0],
        name=name,
        problems=[problem for seed in seeds for problem in seed.problems],
        values=np.divide(np.nansum(values, axis=0), present, out=np.full(present.shape, np.nan), where=present > 0),
        listed=np.any([seed.listed for seed in seeds], axis=0),
        missing=np.any([seed.missing for seed in seeds], axis=0),
        returned=np.max([seed.returned for seed in seeds], axis=0),
        outcomes=(),
    )


@dataclass(frozen=True)
class Averages:
    collections: dict[str, Collection]
    outline: Outline

    @classmethod
    def of(cls, files: Mapping[str, Scores], outline: Outline) -> Averages:
        return cls({name: Collection(scores, outline.members[name]) for name, scores in files.items()}, outline)

    def of_other_values(self, other: Callable[[Scores], Scores]) -> Averages:
        return Averages.of({name: other(each.scores) for name, each in self.collections.items()}, self.outline)

    @cached_property
    def runs(self) -> list[str]:
        return list(self.outline.runs)

    @cached_property
    def measures(self) -> list[MeasureInfo]:
        """Columns of one name are one measure. If their thresholds differ, only the name holds for all."""
        first: dict[str, MeasureInfo] = {}
        for collection in self.collections.values():
            for measure in collection.scores.measures:
                if first.setdefault(measure.name, measure) != measure:
                    first[measure.name] = replace(measure, definition=measure.name)
        return list(first.values())

    def shares(self, measure: str) -> dict[str, dict[str, float]]:
        """For each column that has the measure, each collection's share in its value."""
        groups = self.outline.groups
        having = [name for name, each in self.collections.items() if measure in each.measure_names]
        shares = {name: {name: 1.0} for name in having}
        units = {name: shares[name] for name in having if not any(name in each for each in groups.values())}
        for group, members in groups.items():
            if present := [name for name in members if name in having]:
                units[group] = dict.fromkeys(present, 1 / len(present))
        shares |= units
        if len(having) > 1 or len(self.collections) == 1:
            shares[AVERAGE] = {name: part / len(units) for unit in units.values() for name, part in unit.items()}
        return {column: shares[column] for column in self.outline.columns if column in shares}

    def matrix(self, collection: str, measure: str) -> Floats:
        """All runs by this collection's queries, with NaN where there is no value."""
        scores = self.collections[collection].averaged
        values = np.full((len(self.runs), len(scores.queries)), np.nan)
        place = self.collections[collection].measure_names.index(measure)
        values[[self.runs.index(run.name) for run in scores.runs]] = scores.matrix(place)
        return values

    def means(self, measure: str, parts: dict[str, float]) -> Floats:
        """Of all runs."""
        means = [self.collections[name].scores.queries.summarise(self.matrix(name, measure))[:, 0] for name in parts]
        return np.array(list(parts.values())) @ means

    def summary(self) -> pd.DataFrame:
        """A row for each run and column. A null in a collection makes its group and the average null."""
        overall = {
            name: each.averaged.overall.set_index("run").reindex(self.runs) for name, each in self.collections.items()
        }
        shares = {measure.name: self.shares(measure.name) for measure in self.measures}
        has_seeds = any(member.seed for each in self.collections.values() for member in each.members.values())
        tables = []
        for column in self.outline.columns:
            measured = {measure: its[column] for measure, its in shares.items() if column in its}
            names = list(self.collections) if column == AVERAGE else self.outline.groups.get(column, [column])
            table = {measure: _mix(overall, measure, parts) for measure, parts in measured.items()}
            table |= _totals([overall[name].drop(columns=list(shares), errors="ignore") for name in names])
            if has_seeds:
                table |= {
                    f"{measure} sd": self.by_seed(measure, parts).std(axis=1) for measure, parts in measured.items()
                }
                table["seeds"] = self._seeds(names)
            tables.append(pd.DataFrame(table, index=self.runs).assign(collection=column))
        by_run = np.arange(len(self.runs) * len(tables)).reshape(len(tables), -1).T.ravel()
        summary = pd.concat(tables).iloc[by_run].rename_axis("run").reset_index()
        return with_types(summary, list(shares))

    def by_seed(self, measure: str, parts: dict[str, float]) -> pd.DataFrame:
        """Each seed's own mean, as runs by seeds. A run has none unless it has the same seeds on each collection."""
        means = _mix({name: self.collections[name].seed_means for name in parts}, measure, parts)
        return means.where(means.notna().groupby("run").transform("all")).unstack().reindex(self.runs)

    def _seeds(self, names: list[str]) -> pd.Series:
        """The fewest in any of these collections."""
        counts = [self.collections[name].seed_means.groupby("run").size().reindex(self.runs) for name in names]
        return pd.concat(counts, axis=1).min(axis=1, skipna=False)

    def per_query(self, marks: Sequence[str] = ()) -> pd.DataFrame:
        """A row for each run, collection, seed and query. It ends in those of the `marks` that apply to some row."""
        tables = []
        for name, collection in self.collections.items():
            table = collection.scores.per_query_table(marks)
            runs = table["run"].map({file: member.run for file, member in collection.members.items()})
            seeds = table["run"].map({file: member.seed for file, member in collection.members.items()})
            tables.append(table.assign(run=runs, collection=name, seed=seeds))
        table = pd.concat([each for each in tables if len(each)], ignore_index=True)
        first = ["run", "collection", *["seed"] * bool(table["seed"].notna().any()), "query_id"]
        measures = [measure.name for measure in self.measures]
        info = table.columns.drop([*first, "seed", *measures, *marks], errors="ignore")
        last = [name for name in marks if name in table]
        table = table.assign(**{name: table[name].eq(True) for name in last if name != "weighted_by"})
        order = table["run"].map({run: place for place, run in enumerate(self.runs)}).argsort(kind="stable")
        return table.reindex(columns=[*first, *info, *measures, *last]).take(order).reset_index(drop=True)


def _mix(tables: dict[str, pd.DataFrame], column: str, parts: dict[str, float]) -> pd.Series:
    """Null for a row that any of the parts lacks."""
    return reduce(add, (tables[name][column] * share for name, share in parts.items()))


def _totals(counts: list[pd.DataFrame]) -> dict[str, pd.Series]:
    """A count that only some collections have is 0 in the others."""
    totals = pd.concat(counts).groupby(level=0).sum()
    is_complete = pd.concat([each["queries"] for each in counts], axis=1).notna().all(axis=1)
    return {name: total.where(is_complete) for name, total in totals.items()}


def with_types(summary: pd.DataFrame, measures: list[str]) -> pd.DataFrame:
    """The columns in their order. Counts stay whole numbers, also beside a null."""
    spreads = [f"{name} sd" for name in measures if f"{name} sd" in summary]
    tests = [name for name in summary if " p_adjusted vs " in name]
    verdicts = [name for name in summary if " margin_verdict vs " in name]
    decimals = [*measures, *spreads, *tests]
    counts = [*COUNTS, *summary.columns.drop(["run", "collection", *decimals, *verdicts, *COUNTS])]
    types = dict.fromkeys(decimals, "float64") | dict.fromkeys(verdicts, "str")
    types |= {name: "Int64" if summary[name].isna().any() else "int64" for name in counts}
    return summary[["run", "collection", *measures, *spreads, *counts, *tests, *verdicts]].astype(types)
