"""Amounts by which a measure may differ, as --max-drop and --margin state them."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rankeval.arrays.segments import Floats
from rankeval.errors import UnknownMeasureError, UsageError, quoted, some
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.column import column_for
from rankeval.measures.names import parse_all
from rankeval.options.declaration import as_tuple
from rankeval.options.scoring import ScoringOptions


@dataclass(frozen=True)
class Allowance:
    """An amount in the measure's own units, or a share of the baseline's mean."""

    amount: float
    is_share: bool

    @classmethod
    def parse(cls, given: object, flag: str) -> Self:
        found = re.fullmatch(r"((?:\d+\.?\d*|\.\d+)(?:e-?\d+)?) *(%?)", str(given).strip())
        if not found or not math.isfinite(float(found[1])):
            raise UsageError(f"{flag} must be like 0.01, 2% or nDCG@10=0.01, not {given!r}.")
        return cls(float(found[1]) / 100, True) if found[2] else cls(float(found[1]), False)

    def __str__(self) -> str:
        return f"{self.amount * 100:g}%" if self.is_share else f"{self.amount:g}"

    def beside(self, baseline_means: Floats) -> Floats:
        """In the measure's units, for each comparison."""
        return self.amount * (np.abs(baseline_means) if self.is_share else np.ones(len(baseline_means)))

    def require_exceedable(self, measure: MeasureInfo, flag: str) -> None:
        lowest, highest = measure.bounds
        cannot = f"{measure.name} cannot drop by more than {self}, so a run could never fail this {flag}."
        if not self.is_share and self.amount >= highest - lowest:
            advice = f"For a share of the baseline write {self}%, and for points {self.amount / 100:g}."
            raise UsageError(f"{cannot} It runs from {lowest:g} to {highest:g}. {advice}")
        if self.is_share and self.amount >= 1 and lowest >= 0 and not measure.lower_is_better:
            raise UsageError(f"{cannot} Give a smaller one.")


NO_ALLOWANCE = Allowance(math.nan, False)


@dataclass(frozen=True)
class Allowances:
    """The `general` one holds for each measure that has none of its `own`. `flag` is the option that gave them."""

    flag: str
    general: Allowance | None
    own: list[tuple[Any, Allowance]]

    @classmethod
    def of(cls, stated: Any, flag: str) -> Self | None:
        """From an amount, MEASURE=AMOUNT, a dict from measures to amounts, or a list of these."""
        if stated is None:
            return None
        given = [entry for each in as_tuple(stated) for entry in _entries(each, flag)]
        if not given:
            raise UsageError(f"{flag} is empty. Give an amount, or leave it out.")
        general = list(dict.fromkeys(allowance for measure, allowance in given if measure is None))
        if len(general) > 1:
            raise UsageError(
                f"{flag} is given more than once for all measures: {general[0]} and {general[1]}. "
                f"Name the measure that each is for, as in nDCG@10={general[0]}."
            )
        return cls(flag, general[0] if general else None, [entry for entry in given if entry[0] is not None])

    def __str__(self) -> str:
        general = [] if self.general is None else [str(self.general)]
        return ", ".join([*general, *(f"{measure}={allowance}" for measure, allowance in self.own)])

    def by_measure(
        self, measures: Sequence[MeasureInfo], options: ScoringOptions, with_coverage: bool = False
    ) -> dict[str, Allowance]:
        """A better ranking often has fewer judged documents, so the general one is not for coverage, unless asked."""
        allowances: dict[str, Allowance] = {}
        for typed, allowance in self.own:
            for name in self._meant(typed, measures, options):
                if allowances.setdefault(name, allowance) != allowance:
                    raise UsageError(f"{self.flag} gives {name} two allowances: {allowances[name]} and {allowance}.")
        if self.general is not None:
            of_quality = [measure for measure in measures if not measure.is_coverage]
            for measure in measures if with_coverage or not of_quality else of_quality:
                allowances.setdefault(measure.name, self.general)
        chosen = [measure for measure in measures if measure.name in allowances]
        if not_means := [measure.name for measure in chosen if measure.aggregate != "mean"]:
            advice = f"Choose the measures with -m, or name each in {self.flag}."
            raise UsageError(f"{self.flag} is only for means of per-query values, and not {some(not_means)}. {advice}")
        for measure in chosen:
            allowances[measure.name].require_exceedable(measure, self.flag)
        return {measure.name: allowances[measure.name] for measure in chosen}

    def _meant(self, typed: Any, measures: Sequence[MeasureInfo], options: ScoringOptions) -> list[str]:
        """The names in the table for what was typed, in any spelling."""
        wanted = {str(typed): str(typed)}
        with suppress(UnknownMeasureError):  # Saved scores may hold a measure that is unknown here.
            wanted = {each.label: column_for(each, options).meaning for each in parse_all(typed, options["convention"])}
        names = []
        for label, definition in wanted.items():
            same = [measure.name for measure in measures if measure.name == label or measure.definition == definition]
            if not same:
                held = some([measure.name for measure in measures], limit=10)
                raise UsageError(
                    f"{self.flag} names {quoted(label)}, but the measures are {held}. Name it with -m too."
                )
            names += same
        return names


def _entries(given: Any, flag: str) -> list[tuple[Any, Allowance]]:
    if isinstance(given, Mapping):
        return [(measure, Allowance.parse(amount, flag)) for measure, amount in given.items()]
    measure, _, amount = str(given).rpartition("=")  # A measure's parameters have this sign too.
    return [(measure.strip() or None, Allowance.parse(amount, flag))]
