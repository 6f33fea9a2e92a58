"""A measure with everything settled: its parameters, and the order of documents that it sees."""

from dataclasses import dataclass, replace
from typing import Any

from rankeval.measures.names import Request
from rankeval.measures.registry import PYTREC, Measure, Provider
from rankeval.options import Options
from rankeval.ranking.hits import PerQuery
from rankeval.ranking.judged import JudgedRanking, Order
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

    def compute(self, ranking: JudgedRanking) -> PerQuery:
        parameters = {name: value for name, value in self.parameters.items() if name != "judged_only"}
        ranking, structure = ranking.condensed() if self.is_condensed else ranking, self.measure.structure
        return self.measure.formula(ranking if structure is JudgedRanking else ranking.seen_as(structure), **parameters)


def settle(request: Request, options: Options) -> Column:
    """The name selects the formula. The options fill in what it leaves out, and select the order."""
    measure = request.measure
    parameters = {}
    for name, parameter in measure.parameters.items():
        setting = getattr(options, parameter.setting) if parameter.setting else None
        fallback = measure.defaults.get(name) if setting is None else parameter.convert(setting)
        parameters[name] = request.given.get(name, fallback)
    provider = measure.provider(parameters) if callable(measure.provider) else measure.provider

    order = Order(float32=options.convention == "trec_eval-9")
    if options.convention == "ir-measures":
        order = (provider or PYTREC).order
    if measure.structure is Preferences:
        order = replace(order, ties="ascending")
    if options.ties != "doc-id":
        order = replace(order, ties=options.ties)
    # trec_eval 10 scores a missing query as an empty ranking; 9 does so only for counts.
    zero_if_missing = options.convention == "ir-measures" or (
        options.convention == "trec_eval-9" and measure.aggregate != "sum"
    )
    return Column(request, parameters, provider, order, zero_if_missing)
