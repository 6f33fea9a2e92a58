"""The signs that people see for a verdict, in every format."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from string import ascii_lowercase

import pandas as pd

from rankeval.evaluation.provenance import ComparisonInfo, Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.statistics.pairs import BETTER, WORSE, verdicts

UP = "▲"
DOWN = "▼"
EQUIVALENT = "≈"
NON_INFERIOR = "≥"
DOUBT = "?"
SIGNS = {
    "verdict": {BETTER: UP, WORSE: DOWN},
    "margin_verdict": {"equivalent": EQUIVALENT, "non_inferior": NON_INFERIOR},
    "depends_on_unjudged": {True: DOUBT},
}
FROM_THE_BASELINE = str.maketrans({UP: DOWN, DOWN: UP, NON_INFERIOR: None})


def direction(measure: MeasureInfo) -> bool | None:
    """Whether lower is better. Coverage is a diagnostic, so no value of it is best."""
    return None if measure.is_coverage else measure.lower_is_better


def with_verdicts(pairs: pd.DataFrame, provenance: Provenance) -> pd.DataFrame:
    """A comparison that an earlier release saved has no such column."""
    if "verdict" in pairs or provenance.comparison is None:
        return pairs
    directions = pairs["measure"].map({measure.name: direction(measure) for measure in provenance.measures})
    gain = pairs["delta"].mask(directions.eq(True), -pairs["delta"]).to_numpy(float)
    p_adjusted = pairs["p_adjusted"].where(directions.notna()).to_numpy(float)
    return pairs.assign(verdict=verdicts(gain, p_adjusted, provenance.comparison.alpha, lower_is_better=False))


def of_pairs(pairs: pd.DataFrame) -> pd.Series:
    """The run's mark in each row of a comparison. A row without a verdict has none."""
    marks = pd.Series("", pairs.index)
    for column, signs in SIGNS.items():
        if column in pairs:
            marks += pairs[column].astype(object).map(signs).fillna("").astype(str)
    marks = marks.str.replace(UP + NON_INFERIOR, UP)  # That goes without saying.
    return marks.where(pairs["verdict"].notna(), "")


def count_in_doubt(pairs: pd.DataFrame) -> int:
    return int(pairs["depends_on_unjudged"].sum()) if "depends_on_unjudged" in pairs else 0


def margin_in_words(method: ComparisonInfo, percent: bool) -> str:
    return f"a margin of {method.margin}" + " before scaling" * percent


def legend(
    pairs: pd.DataFrame, method: ComparisonInfo, baseline: str | None = "the baseline", percent: bool = False
) -> str:
    """With no `baseline`, the marks are the numbers of rows."""
    level = f"(adjusted p < {method.alpha:g})"
    sentences = [f"{UP} and {DOWN} mark a run that is significantly better or worse than {baseline} {level}."]
    if baseline is None:
        sentences = [f"Superscripts give the rows that a run is significantly better than {level}."]
    if method.margin:
        signs = f"{EQUIVALENT} marks equivalence and {NON_INFERIOR} non-inferiority"
        sentences.append(f"{signs}, with {margin_in_words(method, percent)}.")
    if count_in_doubt(pairs):
        sentences.append(f"A {DOUBT} marks a verdict that depends on unjudged documents: it changes without them.")
        sentences += ["After = come rows that it cannot be told from."] * (baseline is None)
    return " ".join(sentences)


@dataclass(frozen=True)
class Marks:
    """For a table with a row for each of the `runs`.

    They are against `baselines`, with a letter for each of several. Without any, they are the rows that a run beats.
    """

    runs: list[str]
    baselines: list[str]

    @classmethod
    def of(cls, runs: list[str], comparison: ComparisonInfo) -> Marks:
        """A report of release 0.1.0 names one baseline at most."""
        return cls(runs, list(comparison.baselines or filter(None, [comparison.baseline])))

    def letter(self, run: str) -> str:
        """What tells this baseline from the others."""
        if run not in self.baselines or len(self.baselines) == 1:
            return ""
        rounds, place = divmod(self.baselines.index(run), len(ascii_lowercase))
        return ascii_lowercase[place] + "'" * rounds

    def for_pairs(self, pairs: pd.DataFrame) -> list[str]:
        """Each run's mark, from the comparisons of one column."""
        others: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for run, baseline, mark in zip(pairs["run"], pairs["baseline"], of_pairs(pairs)):
            others[run][mark].append(baseline)
            others[baseline][mark.translate(FROM_THE_BASELINE)].append(run)
        in_text = self._against_baselines if self.baselines else self._against_rows
        return [in_text(others[run]) for run in self.runs]

    def baselines_in_words(self, labels: Mapping[str, str] | None = None) -> str | None:
        is_lettered = len(self.baselines) > 1
        names = [(labels or {}).get(run, run) + f" ({self.letter(run)})" * is_lettered for run in self.baselines]
        return " or ".join(names) or None

    def _against_baselines(self, others: dict[str, list[str]]) -> str:
        letters = {mark: [self.letter(run) for run in self.baselines if run in runs] for mark, runs in others.items()}
        return "".join(mark + "".join(letters[mark]) for mark in sorted(letters) if mark and letters[mark])

    def _against_rows(self, others: dict[str, list[str]]) -> str:
        number = {run: place for place, run in enumerate(self.runs, 1)}
        texts = []
        for mark in sorted(each for each in others if each == DOUBT or each.strip(DOWN + DOUBT)):
            rows = _ranges(sorted(number[run] for run in others[mark]))
            # In small type, a sign right after a digit would be read as another digit.
            texts.append(
                {UP: rows, UP + DOUBT: f"({rows}){DOUBT}", DOUBT: f"(={rows}){DOUBT}"}.get(mark, f"({rows}){mark}")
            )
        return ",".join(texts)


def _ranges(numbers: list[int]) -> str:
    """1, 2, 3 and 5 become "1-3,5"."""
    texts = []
    for _, pairs in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        stretch = [str(number) for _, number in pairs]
        texts += [f"{stretch[0]}-{stretch[-1]}"] if len(stretch) > 2 else stretch
    return ",".join(texts)
