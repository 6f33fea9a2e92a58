"""Reads --max-drop, and decides which measures it gates."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from rankeval.errors import UnknownMeasureError, UsageError, quoted, some
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.column import column_for
from rankeval.measures.names import parse_all
from rankeval.measures.registry import ANY_NUMBER, REGISTRY, Measure
from rankeval.options.declaration import as_tuple
from rankeval.options.scoring import ScoringOptions
from rankeval.statistics.gate import Allowance


@dataclass(frozen=True)
class Allowances:
    """The `general` one holds for each measure that has none of its `own`."""

    general: Allowance | None
    own: list[tuple[Any, Allowance]]

    @classmethod
    def of(cls, max_drop: Any) -> Allowances | None:
        """From an amount, MEASURE=AMOUNT, a dict from measures to amounts, or a list of these."""
        if max_drop is None:
            return None
        given = [entry for each in as_tuple(max_drop) for entry in _entries(each)]
        if not given:
            raise UsageError("max_drop is empty, so nothing would be gated. Give an allowance, or None for no gate.")
        general = list(dict.fromkeys(allowance for measure, allowance in given if measure is None))
        if len(general) > 1:
            raise UsageError(
                f"--max-drop is given more than once for all measures: {general[0]} and {general[1]}. "
                f"Name the measure that each is for, as in nDCG@10={general[0]}."
            )
        return cls(general[0] if general else None, [entry for entry in given if entry[0] is not None])

    def in_words(self) -> str:
        general = [] if self.general is None else [str(self.general)]
        return ", ".join([*general, *(f"{measure}={allowance}" for measure, allowance in self.own)])

    def by_measure(
        self, measures: Sequence[MeasureInfo], options: ScoringOptions, are_named: bool
    ) -> dict[str, Allowance]:
        """Those of the gated measures. A better ranking often has fewer judged documents, so coverage is named."""
        allowances: dict[str, Allowance] = {}
        for typed, allowance in self.own:
            for name in _meant(typed, measures, options):
                if allowances.setdefault(name, allowance) != allowance:
                    raise UsageError(f"--max-drop gives {name} two allowances: {allowances[name]} and {allowance}.")
        if self.general is not None:
            of_quality = [measure for measure in measures if not _is_coverage(measure)]
            for measure in measures if are_named or not of_quality else of_quality:
                allowances.setdefault(measure.name, self.general)
        gated = [measure for measure in measures if measure.name in allowances]
        if not_means := [measure.name for measure in gated if measure.aggregate != "mean"]:
            advice = "Choose the measures with -m, or name each in --max-drop."
            raise UsageError(f"Only means of per-query values can be gated, and not {some(not_means)}. {advice}")
        for measure in gated:
            allowances[measure.name].require_exceedable(measure, bounds_of(measure))
        return {measure.name: allowances[measure.name] for measure in gated}


def _entries(given: Any) -> list[tuple[Any, Allowance]]:
    if isinstance(given, Mapping):
        return [(measure, Allowance.parse(amount)) for measure, amount in given.items()]
    measure, _, amount = str(given).rpartition("=")  # A measure's parameters have this sign too.
    return [(measure.strip() or None, Allowance.parse(amount))]


def _meant(typed: Any, measures: Sequence[MeasureInfo], options: ScoringOptions) -> list[str]:
    """The names in the table for what was typed, in any spelling."""
    wanted = {str(typed): str(typed)}
    with suppress(UnknownMeasureError):  # Saved scores may hold a measure that is unknown here.
        wanted = {each.label: column_for(each, options).meaning for each in parse_all(typed, options["convention"])}
    names = []
    for label, definition in wanted.items():
        same = [measure.name for measure in measures if measure.name == label or measure.definition == definition]
        if not same:
            held = some([measure.name for measure in measures], limit=10)
            raise UsageError(f"--max-drop names {quoted(label)}, but the measures are {held}. Name it with -m too.")
        names += same
    return names


def _registered(measure: MeasureInfo) -> Measure | None:
    return REGISTRY.get(re.split(r"[(@]", measure.definition)[0])


def _is_coverage(measure: MeasureInfo) -> bool:
    known = _registered(measure)
    return known is not None and known.is_coverage


def bounds_of(measure: MeasureInfo) -> tuple[float, float]:
    known = _registered(measure)
    return ANY_NUMBER if known is None else known.bounds
