"""What stands out in a paper's table: the best value, and significant differences."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby
from string import ascii_lowercase

import pandas as pd

from rankeval.evaluation.provenance import ComparisonInfo
from rankeval.reports.papers.typesetting import DOWN, UP, Cell
from rankeval.reports.terminal.tables import Style, cells


def with_best(values: pd.Series, lower_is_better: bool | None, style: Style) -> list[Cell]:
    """Values that print the same as the best are bold too. With no direction, none is."""
    texts = cells(values, style)
    if lower_is_better is None or len(values) < 2 or not pd.api.types.is_float_dtype(values) or values.isna().all():
        return list(map(Cell, texts))
    best = texts[int(values.argmin() if lower_is_better else values.argmax())]
    return [Cell(text, text == best) for text in texts]


@dataclass(frozen=True)
class Marks:
    """Arrows against `baselines`, with a letter for each of several. Without any, the rows that a run beats."""

    runs: list[str]
    baselines: list[str]
    alpha: float

    @classmethod
    def of(cls, runs: list[str], comparison: ComparisonInfo) -> Marks:
        """A report of release 0.1.0 names one baseline at most."""
        baselines = list(comparison.baselines or filter(None, [comparison.baseline]))
        return cls(runs, baselines, comparison.alpha)

    def letter(self, run: str) -> str:
        """What tells this baseline from the others."""
        if run not in self.baselines or len(self.baselines) == 1:
            return ""
        rounds, place = divmod(self.baselines.index(run), len(ascii_lowercase))
        return ascii_lowercase[place] + "'" * rounds

    def for_pairs(self, pairs: pd.DataFrame, lower_is_better: bool) -> list[str]:
        """Each run's mark, from the comparisons of one column."""
        significant = pairs[pairs["p_adjusted"] < self.alpha]
        above: dict[str, set[str]] = defaultdict(set)
        below: dict[str, set[str]] = defaultdict(set)
        for run, baseline, delta in zip(significant["run"], significant["baseline"], significant["delta"]):
            higher, lower = (run, baseline) if delta > 0 else (baseline, run)
            above[higher].add(lower)
            below[lower].add(higher)
        if self.baselines:
            return [self._arrow(UP, above[run]) + self._arrow(DOWN, below[run]) for run in self.runs]
        beaten = below if lower_is_better else above
        number = {run: place for place, run in enumerate(self.runs, 1)}
        return [_ranges(sorted(number[other] for other in beaten[run])) for run in self.runs]

    def _arrow(self, arrow: str, others: set[str]) -> str:
        letters = [self.letter(baseline) for baseline in self.baselines if baseline in others]
        return arrow + "".join(letters) if letters else ""

    def legend(self, labels: dict[str, str] | None = None) -> str:
        level = f"adjusted p < {self.alpha:g}"
        if not self.baselines:
            return f"Superscripts give the rows that a run is significantly better than ({level})."
        names = [
            (labels or {}).get(run, run) + f" ({self.letter(run)})" * (len(self.baselines) > 1)
            for run in self.baselines
        ]
        return f"{UP} and {DOWN} mark a significant rise or fall from {' or '.join(names)} ({level})."


def _ranges(numbers: list[int]) -> str:
    """1, 2, 3 and 5 become "1-3,5"."""
    texts = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        stretch = [str(number) for _, number in pairs]
        texts += [f"{stretch[0]}-{stretch[-1]}"] if len(stretch) > 2 else stretch
    return ",".join(texts)
