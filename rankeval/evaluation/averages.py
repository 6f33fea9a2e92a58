"""Means over seeds, groups and collections."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any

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
class Outline:
    """`collections` and `runs` give the labels, in the table's order. `members` has each collection's files."""

    collections: dict[str, str]
    groups: dict[str, list[str]]
    runs: dict[str, str]
    members: dict[str, dict[str, Member]]

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Outline:
        members = {name: {file: Member(**each) for file, each in its.items()} for name, its in facts["members"].items()}
        return cls(facts["collections"], facts["groups"], facts["runs"], members)

    def of_scored(self, files: set[str]) -> Outline:
        """Without the files that turned out to be bad, or no runs."""
        members = {name: {file: its[file] for file in its if file in files} for name, its in self.members.items()}
        scored = {member.run for its in members.values() for member in its.values()}
        return replace(self, runs={run: label for run, label in self.runs.items() if run in scored}, members=members)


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
    """The collections and `runs` are in the table's order. `groups` gives each group's collections."""

    collections: dict[str, Collection]
    groups: dict[str, list[str]]
    runs: list[str]

    @cached_property
    def measures(self) -> list[MeasureInfo]:
        """Columns of one name are one measure. If their thresholds differ, only the name holds for all."""
        first: dict[str, MeasureInfo] = {}
        for collection in self.collections.values():
            for measure in collection.scores.measures:
                if first.setdefault(measure.name, measure) != measure:
                    first[measure.name] = replace(measure, definition=measure.name)
        return list(first.values())

    @cached_property
    def columns(self) -> list[str]:
        """Each group follows its last collection, and the average comes last."""
        closed_by = {members[-1]: [group] for group, members in self.groups.items()}
        return [*(each for name in self.collections for each in (name, *closed_by.get(name, ()))), AVERAGE]

    def shares(self, measure: str) -> dict[str, dict[str, float]]:
        """For each column that has the measure, each collection's share in its value."""
        having = [name for name, each in self.collections.items() if measure in each.measure_names]
        shares = {name: {name: 1.0} for name in having}
        units = {name: shares[name] for name in having if not any(name in each for each in self.groups.values())}
        for group, members in self.groups.items():
            if present := [name for name in members if name in having]:
                units[group] = dict.fromkeys(present, 1 / len(present))
        shares |= units
        if len(having) > 1 or len(self.collections) == 1:
            shares[AVERAGE] = {name: part / len(units) for unit in units.values() for name, part in unit.items()}
        return {column: shares[column] for column in self.columns if column in shares}

    def matrix(self, collection: str, measure: str) -> Floats:
        """All runs by this collection's queries, with NaN where there is no value."""
        scores = self.collections[collection].averaged
        values = np.full((len(self.runs), len(scores.queries)), np.nan)
        place = self.collections[collection].measure_names.index(measure)
        values[[self.runs.index(run.name) for run in scores.runs]] = scores.matrix(place)
        return values

    def summary(self) -> pd.DataFrame:
        """A row for each run and column. A null in a collection makes its group and the average null."""
        overall = {
            name: each.averaged.overall.set_index("run").reindex(self.runs) for name, each in self.collections.items()
        }
        shares = {measure.name: self.shares(measure.name) for measure in self.measures}
        has_seeds = any(member.seed for each in self.collections.values() for member in each.members.values())
        tables = []
        for column in self.columns:
            measured = {measure: its[column] for measure, its in shares.items() if column in its}
            names = list(self.collections) if column == AVERAGE else self.groups.get(column, [column])
            table = {measure: _mix(overall, measure, parts) for measure, parts in measured.items()}
            table |= _totals([overall[name].drop(columns=list(shares), errors="ignore") for name in names])
            if has_seeds:
                table |= {f"{measure} sd": self._spread(measure, parts) for measure, parts in measured.items()}
                table["seeds"] = self._seeds(names)
            tables.append(pd.DataFrame(table, index=self.runs).assign(collection=column))
        by_run = np.arange(len(self.runs) * len(tables)).reshape(len(tables), -1).T.ravel()
        summary = pd.concat(tables).iloc[by_run].rename_axis("run").reset_index()
        return with_types(summary, list(shares))

    def _spread(self, measure: str, parts: dict[str, float]) -> pd.Series:
        """Over several collections it needs the same seeds in each."""
        means = _mix({name: self.collections[name].seed_means for name in parts}, measure, parts)
        return means.groupby("run").std().where(means.notna().groupby("run").all())

    def _seeds(self, names: list[str]) -> pd.Series:
        """The fewest in any of these collections."""
        counts = [self.collections[name].seed_means.groupby("run").size().reindex(self.runs) for name in names]
        return pd.concat(counts, axis=1).min(axis=1, skipna=False)

    def per_query(self) -> pd.DataFrame:
        """A row for each run, collection, seed and query."""
        tables = []
        for name, collection in self.collections.items():
            table = collection.scores.per_query_table()
            runs = table["run"].map({file: member.run for file, member in collection.members.items()})
            seeds = table["run"].map({file: member.seed for file, member in collection.members.items()})
            tables.append(table.assign(run=runs, collection=name, seed=seeds))
        table = pd.concat([each for each in tables if len(each)], ignore_index=True)
        first = ["run", "collection", *["seed"] * bool(table["seed"].notna().any()), "query_id"]
        measures = [measure.name for measure in self.measures]
        info = table.columns.drop([*first, "seed", *measures], errors="ignore")
        order = table["run"].map({run: place for place, run in enumerate(self.runs)}).argsort(kind="stable")
        return table.reindex(columns=[*first, *info, *measures]).take(order).reset_index(drop=True)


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
    decimals = [*measures, *spreads, *tests]
    counts = [*COUNTS, *summary.columns.drop(["run", "collection", *decimals, *COUNTS])]
    types = dict.fromkeys(decimals, "float64") | {
        name: "Int64" if summary[name].isna().any() else "int64" for name in counts
    }
    return summary[["run", "collection", *measures, *spreads, *counts, *tests]].astype(types)
