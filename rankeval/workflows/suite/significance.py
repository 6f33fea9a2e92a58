"""Tests runs on each collection of a suite, and on its averages with the queries paired within collections."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import UsageError
from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.progress import tracked
from rankeval.reports import marks
from rankeval.reports.terminal import listed
from rankeval.statistics.method import SEEDS_IN_WORDS, Method
from rankeval.statistics.pairs import COUNTS, Columns, compare_pairs, concluded, pairs_of, untested
from rankeval.workflows.compare import unjudged
from rankeval.workflows.compare.allowances import NO_ALLOWANCE, Allowance, Allowances
from rankeval.workflows.compare.table import names_not_tested, without_verdicts_on_coverage
from rankeval.workflows.suite.averages import Averages, Outline

PAIRED_WITHIN = "An average is tested likewise, with the queries paired within its collections."
NO_WILCOXON = "Averages of collections are not tested, since this test has no form for them."
FIXED_SEEDS = "The tests hold for these checkpoints only, and do not allow for the variance between seeds."
UNEVEN_SEEDS = "An average is not tested where a run's seeds differ between its collections."
TYPES = dict.fromkeys(("run", "collection", "baseline", "measure", "verdict", "margin_verdict"), "str")
TYPES |= dict.fromkeys(COUNTS, "int64") | {"queries_needed": "Int64", "depends_on_unjudged": "boolean"}


def with_tests(facts: Provenance, averages: Averages, baselines: list[str], options: Mapping[str, Any]) -> Provenance:
    """Provenance holds the method and the whole table of tests, so that a saved summary has them too."""
    means = [measure for measure in averages.measures if measure.aggregate == "mean"]
    not_means = names_not_tested(averages.measures)
    runs, against = pairs_of(len(averages.runs), list(map(averages.runs.index, baselines)))
    method = Method.of(options).for_family(len(runs))
    margin = Allowances.of(options.get("margin"), "--margin")
    margins = margin.by_measure(means, with_defaults(ScoringOptions, facts.conventions)) if margin else None
    tests = _Tests(averages, runs, against, method, margins, allows_for_seeds(options, averages.outline.has_seeds))
    columns = [
        (measure, column, shares)
        for measure in means
        for column, shares in averages.shares(measure.name).items()
        if method.test != "wilcoxon" or len(shares) == 1
    ]
    table = _typed(pd.concat([tests.table(*each) for each in tracked(columns, "Testing")], ignore_index=True))
    comparison = ComparisonInfo(
        **method.facts(),
        baselines=baselines,
        description=tests.in_words(table),
        intervals=method.interval_in_words(),
        not_tested=not_means,
        margin=None if margin is None else str(margin),
        margin_test="" if margin is None else method.margin_in_words(),
        unjudged=_unjudged_in_words(averages),
    )
    for_json = table.astype(object).where(table.notna(), None).to_dict("list")
    return replace(facts, comparison=comparison).for_table(facts.table, significance=for_json)


def allows_for_seeds(options: Mapping[str, Any], has_seeds: bool) -> bool:
    if options.get("fixed_seeds") and not has_seeds:
        raise UsageError("--fixed-seeds is for runs with several seeds, and there are none. Name them with {seed}.")
    allows = has_seeds and not options.get("fixed_seeds")
    if allows and Method.of(options).test != "t":
        raise UsageError(
            "Only the t-test can allow for the variance between seeds. "
            "Use --test t, or test just these checkpoints with --fixed-seeds."
        )
    return allows


def tests_in(facts: Provenance) -> pd.DataFrame:
    return _typed(pd.DataFrame(facts.parts["significance"]))


def shown_tests(facts: Provenance) -> pd.DataFrame:
    """Those of the columns that people are shown."""
    tests = marks.with_verdicts(tests_in(facts), facts)
    outline = facts.part("suite", Outline)
    shown = {(measure, column) for measure in outline.measured for column in outline.shown_for(measure)}
    return tests[[place in shown for place in zip(tests["measure"], tests["collection"])]]


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype({name: TYPES.get(name, float) for name in table})


def with_outcomes(summary: pd.DataFrame, tests: pd.DataFrame, baselines: Sequence[str]) -> pd.DataFrame:
    """Columns for each measure and baseline, for the formats that hold one table."""
    rows = pd.MultiIndex.from_frame(summary[["run", "collection"]])
    between_baselines = tests[tests["run"].isin(baselines)].rename(columns={"run": "baseline", "baseline": "run"})
    # Two baselines share their p, but a margin's verdict holds only one way.
    outcomes = {"p_adjusted": pd.concat([tests, between_baselines]), "margin_verdict": tests}
    columns = {
        f"{measure} {name} vs {baseline}": pairs.set_index(["run", "collection"])[name].reindex(rows).array
        for name, table in outcomes.items()
        if name in table
        for (measure, baseline), pairs in table.groupby(["measure", "baseline"], sort=False)
    }
    return pd.concat([summary, pd.DataFrame(columns)], axis=1)


@dataclass(frozen=True)
class _Tests:
    """The family that is corrected for is all comparisons in one column of one measure, as in `compare`."""

    averages: Averages
    runs: Ints
    against: Ints
    method: Method
    margins: dict[str, Allowance] | None
    seeds_vary: bool

    @cached_property
    def condensed(self) -> Averages:
        return self.averages.of_other_values(unjudged.on_condensed_lists)

    @cached_property
    def judged(self) -> Averages:
        return self.averages.of_other_values(unjudged.shares_judged)

    def table(self, measure: MeasureInfo, column: str, shares: dict[str, float]) -> pd.DataFrame:
        averages = self.averages
        plain = again = self._concluded(averages, measure, shares)
        files = [file for name in shares for file in averages.collections[name].scores.runs]
        if not measure.is_coverage and any(file.has(unjudged.Condensed) for file in files):
            again = self._concluded(self.condensed, measure, shares)
        names = np.array(averages.runs, object)
        judged = self.judged.means(measure.name, shares)
        columns = {"run": names[self.runs], "collection": column, "baseline": names[self.against]}
        columns |= {"measure": measure.name} | plain
        columns |= {"judged": judged[self.runs], "baseline_judged": judged[self.against]}
        if files:  # Either all of a collection's files are condensed, or none.
            typical = max(files, key=lambda file: file.has(unjudged.Condensed))
            columns |= unjudged.against_condensed(plain, again, [typical] * len(names), (self.runs, self.against))
        return without_verdicts_on_coverage(pd.DataFrame(columns), measure)

    def in_words(self, table: pd.DataFrame) -> str:
        averages = self.averages
        families = table[table["p"].notna()].groupby(["measure", "collection"]).size()
        on_one = table["queries"][table["collection"].isin(averages.collections) & (table["queries"] > 0)]
        span = (int(on_one.min()), int(on_one.max())) if len(on_one) else (0, 0)
        sentences = [self.method.in_words(max(families, default=0), span, "within each measure and collection")]
        if families.nunique() > 1:
            sentences.append("Where a run has no score, there are fewer.")
        if len(averages.collections) > 1:
            sentences.append(NO_WILCOXON if self.method.test == "wilcoxon" else PAIRED_WITHIN)
        if averages.outline.has_seeds:
            sentences.append(SEEDS_IN_WORDS if self.seeds_vary else FIXED_SEEDS)
        if self.seeds_vary and (table["queries"] == 0).any():
            sentences.append(UNEVEN_SEEDS)
        return " ".join(sentences)

    def _concluded(self, averages: Averages, measure: MeasureInfo, shares: dict[str, float]) -> Columns:
        found = self._found(averages, measure.name, shares)
        margin = None
        if self.margins is not None:
            margin = self.margins.get(measure.name, NO_ALLOWANCE).beside(found["baseline_mean"])
        return concluded(found, self.method, measure.lower_is_better, margin)

    def _found(self, averages: Averages, measure: str, shares: dict[str, float]) -> Columns:
        """A run that lacks one of the collections is not tested, and costs the others no query."""
        matrices = [averages.matrix(name, measure) for name in shares]
        is_complete = np.logical_and.reduce([~np.isnan(matrix).all(axis=1) for matrix in matrices])
        seed_means = None
        if self.seeds_vary:
            by_seed = averages.by_seed(measure, shares).to_numpy()
            is_complete &= ~np.isnan(by_seed).all(axis=1)
            seed_means = by_seed[is_complete]
        is_tested = is_complete[self.runs] & is_complete[self.against]
        found = untested(len(self.runs))
        if is_tested.any():
            row = is_complete.cumsum() - 1
            values = np.hstack(matrices)[is_complete]
            pairs = row[self.runs[is_tested]], row[self.against[is_tested]]
            tested = compare_pairs(values, *pairs, self.method, *_design(averages, shares), seed_means)
            for name, column in tested.items():
                found[name][is_tested] = column
        return found


def _design(averages: Averages, shares: dict[str, float]) -> tuple[Floats | None, Ints | None]:
    """Each query's weight and stratum, such that a collection has its share however many queries it has."""
    sets = [averages.collections[name].scores.queries for name in shares]
    if len(sets) == 1:
        return sets[0].weights, None
    own = [np.ones(len(queries)) if queries.weights is None else queries.weights for queries in sets]
    weights = np.concatenate([share * each / each.sum() for share, each in zip(shares.values(), own)])
    return weights, np.arange(len(sets)).repeat(list(map(len, sets)))


def _unjudged_in_words(averages: Averages) -> str:
    holders = defaultdict(list)
    for name, collection in averages.collections.items():
        if sentence := unjudged.method_in_words(collection.scores.runs):
            holders[sentence].append(averages.outline.collections[name])
    if len(holders) == 1:
        return next(iter(holders))
    return " ".join(f"On {listed(names)}, {text[0].lower()}{text[1:]}" for text, names in holders.items())
