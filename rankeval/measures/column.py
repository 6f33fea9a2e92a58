"""A column of scores: a measure with all its parameters, and the order of documents that it sees."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankeval.arrays.segments import Mask
from rankeval.errors import some
from rankeval.measures.conventions import CONVENTIONS
from rankeval.measures.names import Request
from rankeval.measures.registry import PYTREC, Measure, Provider
from rankeval.options.scoring import ScoringOptions
from rankeval.ranking.groups import Subtopics
from rankeval.ranking.hits import PerQuery, Shares
from rankeval.ranking.judged import JudgedRanking, Order
from rankeval.ranking.judgments import Judgments
from rankeval.ranking.preferences import Preferences


@dataclass(frozen=True)
class Column:
    request: Request
    parameters: dict[str, Any]
    provider: Provider | None
    order: Order
    zero_if_missing: bool

    @property
    def label(self) -> str:
        return self.request.label

    @property
    def measure(self) -> Measure:
        return self.request.measure

    @property
    def meaning(self) -> str:
        """The same text for any two spellings of one thing, and a name that can be parsed again."""
        measure, at = self.measure, self.parameters.get(self.measure.at or "")
        shown = [
            f"{name}={dict(value) if name == 'gains' else value!r}"
            for name, value in self.parameters.items()
            if name != measure.at and (name not in measure.defaults or value != measure.defaults[name])
        ]
        return measure.name + (f"({','.join(shown)})" if shown else "") + ("" if at is None else f"@{at}")

    @property
    def is_condensed(self) -> bool:
        return self.parameters["judged_only"] and self.measure.structure is not Preferences

    def condensed(self) -> Column:
        """The same on condensed lists, as with -J."""
        return replace(self, parameters=self.parameters | {"judged_only": True})

    def compute(self, ranking: JudgedRanking) -> PerQuery:
        parameters = {name: value for name, value in self.parameters.items() if name != "judged_only"}
        ranking, structure = ranking.condensed() if self.is_condensed else ranking, self.measure.structure
        return self.measure.formula(ranking if structure is JudgedRanking else ranking.seen_as(structure), **parameters)

    def is_unanswerable(self, result: PerQuery, ranking: JudgedRanking) -> Mask:
        """The run's queries that have no relevant document, if the measure then divides by 0."""
        if not isinstance(result, Shares) or (self.measure.is_coverage and self.is_condensed):
            return np.zeros(len(ranking.length), bool)
        return (ranking.num_relevant(self.parameters.get("rel")) == 0) & (result.over == 0) & (ranking.length > 0)


def need_one_grade(columns: Sequence[Column]) -> bool:
    """A document is as relevant as it is to its best subtopic. Among assessors, no grade is the obvious one."""
    structures = {column.measure.structure for column in columns}
    if not any(column.measure.is_grouped for column in columns):
        return True
    return Subtopics not in structures and any(column.measure.uses_grades for column in columns)


def notes_on(columns: Sequence[Column], judgments: Judgments) -> dict[str, str]:
    """What should be known about these measures on these qrels, by the code of each note."""
    notes = {}
    if judgments.has_several_grades and (plain := [each.label for each in columns if each.measure.uses_grades]):
        notes["highest-grade"] = f"for {some(plain)}, a document has the highest of its subtopics' grades."
    for column in columns:
        if column.measure.caution and (message := column.measure.caution(judgments, column.parameters)):
            notes[f"about-{column.measure.name}"] = message
    return notes


def order_for(options: ScoringOptions, provider: Provider | None = None) -> Order:
    convention = CONVENTIONS[options["convention"]]
    order = (provider or PYTREC).order if convention.follows_providers else Order(float32=convention.float32)
    return order if options["ties"] == "doc-id" else replace(order, ties=options["ties"])


def column_for(request: Request, options: ScoringOptions) -> Column:
    """The name selects the formula. The options fill in what it leaves out, and select the order."""
    measure = request.measure
    parameters = {}
    for name, parameter in measure.parameters.items():
        setting = options.get(parameter.setting) if parameter.setting else None
        fallback = measure.defaults.get(name) if setting is None else parameter.convert(setting)
        parameters[name] = request.given.get(name, fallback)
    provider = measure.provider(parameters) if callable(measure.provider) else measure.provider

    convention = CONVENTIONS[options["convention"]]
    order = order_for(options, provider)
    if measure.structure is Preferences and options["ties"] == "doc-id":
        order = replace(order, ties="ascending")
    is_count = measure.aggregate == "sum"
    zero_if_missing = convention.zeroes_missing_counts if is_count else convention.zeroes_missing_means
    return Column(request, parameters, provider, order, zero_if_missing)
