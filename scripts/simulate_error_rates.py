"""How often each test and interval errs at the 5% level. Prints the table in docs/statistics.md.

Every trial draws its queries from a population whose true means are known. The status is 1 if a rate is over 7%.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

from rankeval.statistics.estimates import prediction_powered
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import compare_pairs, concluded, mean_intervals

LIMIT = 0.07
HEADINGS = {10: "10, 20", 20: "10, 20", 30: "30, 50", 50: "30, 50", 100: "100, 200", 200: "100, 200"}
POPULATION = 400_000
RESAMPLES = 199

# From how well a system does on a query, on a scale of standard deviations, to the measure's value.
MEASURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "binary": lambda quality: (quality > -1).astype(float),
    "P@10": lambda quality: np.round(expit(1.2 * quality - 0.5), 1),
    "skewed": lambda quality: expit(1.5 * quality - 2),
}


@dataclass
class Setting:
    """Each method gives, for every trial, 1 if it erred and 0 if not; or NaN if it gave no answer."""

    measure: str
    queries: int
    trials: int

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng([list(MEASURES).index(self.measure), self.queries])

    def systems(self, size: tuple[int, ...], *skills: float | np.ndarray) -> np.ndarray:
        """Systems by `size`. They share each query's difficulty."""
        ease = self.random.normal(size=size)
        quality = [ease + skill + 0.6 * self.random.normal(size=size) for skill in skills]
        return MEASURES[self.measure](np.array(quality))

    def drawn(self, population: np.ndarray, queries: int | None = None) -> np.ndarray:
        """From systems by queries, to systems by trials by queries."""
        return population[:, self.random.integers(POPULATION, size=(self.trials, queries or self.queries))]

    def design(self, kind: str) -> dict[str, np.ndarray]:
        if kind == "weights":
            return {"weights": 1 / np.arange(1, self.queries + 1)}
        if kind == "collections":
            strata = (np.arange(self.queries) >= 0.3 * self.queries).astype(int)
            return {"strata": strata, "weights": 1 / np.bincount(strata)[strata]}
        return {}

    def compared(self, values: np.ndarray, test: str, **design: np.ndarray) -> tuple[dict[str, np.ndarray], Method]:
        """Each trial is a pair. Trials in one call share their random draws, so there are several calls."""
        parts = []
        for seed, trials in enumerate(np.array_split(np.arange(self.trials), 1 if test in ("t", "wilcoxon") else 50)):
            draws = {} if test in ("t", "wilcoxon") else {"seed": seed, "resamples": RESAMPLES}
            method = Method.of({"test": test, "correction": "none"} | draws)
            rows = np.arange(len(trials))
            parts.append(compare_pairs(np.vstack(values[:, trials]), rows, rows + len(trials), method, **design))
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}, method

    def false_difference(self, test: str, kind: str) -> np.ndarray:
        values = self.systems((self.trials, self.queries), 0, 0)
        return self.compared(values, test, **self.design(kind))[0]["p"] < 0.05

    def false_difference_among_three(self, kind: str) -> np.ndarray:
        """Tukey's test is slow, since each trial needs its own shuffles."""
        errors = []
        for seed in range(self.trials // 4):
            method = Method.of({"test": "tukey", "seed": seed, "resamples": RESAMPLES})
            values = self.systems((self.queries,), 0, 0, 0)
            errors.append(compare_pairs(values, *np.triu_indices(3, 1), method, **self.design(kind))["p"].min() < 0.05)
        return np.array(errors)

    def false_difference_with_seeds(self, seeds: tuple[int, int], spread: float) -> np.ndarray:
        """A system with one seed is not trained, and so does not vary."""
        luck = [self.random.normal(0, spread * (count > 1), (count, self.trials, 1)) for count in seeds]
        values = self.systems((self.trials, self.queries), *np.concatenate(luck))
        seed_means = np.full((2, self.trials, max(seeds)), np.nan)
        averages = []
        for means, of_system in zip(seed_means, np.split(values, [seeds[0]])):
            means[:, : len(of_system)] = of_system.mean(axis=2).T
            averages.append(of_system.mean(axis=0))
        # Averaging over seeds moves the mean of a skewed measure, so the truth is found likewise.
        truth = self.systems((POPULATION,), *(self.random.normal(0, spread * (n > 1), POPULATION) for n in seeds))
        found = self.compared(np.array(averages), "t", seed_means=np.vstack(seed_means))[0]
        return misses(found["ci_low"], found["ci_high"], np.mean(truth[0] - truth[1]))

    def worse_run(self, test: str, kind: str, drop: float) -> tuple[dict[str, np.ndarray], Method, float]:
        population = self.systems((POPULATION,), -drop, 0)
        found, method = self.compared(self.drawn(population), test, **self.design(kind))
        return found, method, np.mean(population[0] - population[1])

    def missed_delta(self, test: str, kind: str, drop: float) -> np.ndarray:
        found, _, delta = self.worse_run(test, kind, drop)
        return misses(found["ci_low"], found["ci_high"], delta)

    def false_margin_verdict(self, wrong: list[str], kind: str, drop: float) -> np.ndarray:
        """The true drop is exactly the margin, where the tests err most."""
        found, method, delta = self.worse_run("t", kind, drop)
        return np.isin(concluded(found, method, False, np.full(self.trials, -delta))["margin_verdict"], wrong)

    def missed_mean(self, kind: str) -> np.ndarray:
        population = self.systems((POPULATION,), 0)
        return misses(*mean_intervals(self.drawn(population)[0], 0.95, **self.design(kind)), population.mean())

    def missed_estimate(self, wrong_share: float, further: int) -> np.ndarray:
        """On a share of the queries, the model's labels make the run look far better than it is."""
        true, flattered = self.systems((POPULATION,), 0, 3)
        population = np.array([true, np.where(self.random.random(POPULATION) < wrong_share, flattered, true)])
        found = prediction_powered(*self.drawn(population), self.drawn(population, further)[1], 0.95)
        return misses(found["ci_low"], found["ci_high"], true.mean())


def misses(low: np.ndarray, high: np.ndarray, truth: float) -> np.ndarray:
    return np.where(np.isnan(low), np.nan, (truth < low) | (truth > high))


def variants(method: Callable[..., np.ndarray], *choices: tuple) -> list[Callable[[Setting], np.ndarray]]:
    return [partial(lambda chosen, setting: method(setting, *chosen), chosen) for chosen in product(*choices)]


DESIGNS = ("plain", "weights", "collections")
UNWEIGHTED = ("plain", "collections")
DROPS = (0.15, 0.6)
CLAIMS = {
    "`t`": variants(Setting.false_difference, ("t",), DESIGNS),
    "`permutation`": variants(Setting.false_difference, ("permutation",), DESIGNS),
    "`bootstrap`": variants(Setting.false_difference, ("bootstrap",), UNWEIGHTED),
    "`wilcoxon`": variants(Setting.false_difference, ("wilcoxon",), ("plain",)),
    "`tukey`": variants(Setting.false_difference_among_three, DESIGNS),
    "`t` with seeds": variants(Setting.false_difference_with_seeds, ((2, 1), (3, 1), (2, 2), (3, 3)), (0.05, 0.2, 0.5)),
    "Interval of `delta`": variants(Setting.missed_delta, ("t",), DESIGNS, DROPS),
    "Bootstrap interval": variants(Setting.missed_delta, ("bootstrap",), UNWEIGHTED, DROPS),
    "Interval of a mean": variants(Setting.missed_mean, ("plain", "weights")),
    "Prediction-powered interval": variants(Setting.missed_estimate, (0.05, 0.3, 1), (20, 300)),
    "`equivalent`, `non_inferior`": variants(
        Setting.false_margin_verdict, (["equivalent", "non_inferior"],), DESIGNS, DROPS
    ),
    "`inferior`": variants(Setting.false_margin_verdict, (["inferior"],), DESIGNS, DROPS),
}


def rates(claim: str, trials: int, sizes: tuple[int, ...] = tuple(HEADINGS)) -> Iterator[dict[str, object]]:
    """A row for each variant of a claim, measure and number of queries."""
    for measure, queries in product(MEASURES, sizes):
        for variant in CLAIMS[claim]:
            erred = variant(Setting(measure, queries, trials)).astype(float)
            labels = {"claim": claim, "variant": variant.args[0], "measure": measure, "queries": queries}
            yield labels | {
                "trials": len(erred),
                "rate": np.nansum(erred) / len(erred),
                "unanswered": np.isnan(erred).mean(),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--details", help="Write every setting's rate to this CSV file.")
    arguments = parser.parse_args()
    table = pd.DataFrame([row for claim in CLAIMS for row in rates(claim, arguments.trials)])
    if arguments.details:
        table.to_csv(arguments.details, index=False)
    worst = table.pivot_table("rate", "claim", table["queries"].map(HEADINGS), "max", sort=False)
    print("| Queries | " + " | ".join(worst.columns) + " |\n|:--|" + "--:|" * len(worst.columns))
    for claim, row in worst.iterrows():
        print(f"| {claim} | " + " | ".join(f"{rate:.1%}" for rate in row) + " |")
    sys.exit(int(table["rate"].max() > LIMIT))


if __name__ == "__main__":
    main()
