"""The `@measure` decorator, and the record that parsing, help, docs and tests all read."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from rankeval.errors import MeasureError
from rankeval.measures.parameters import JUDGED_ONLY, Parameter
from rankeval.ranking.grades import Grades
from rankeval.ranking.groups import Grouped
from rankeval.ranking.hits import PerQuery
from rankeval.ranking.judged import JudgedRanking, Order

# After the dot, a trec_eval name takes nothing; or values for `@`, a column each, which default to
# this tuple; or text that this function turns into parameters.
TrecParameters = tuple[float, ...] | Callable[[str], dict[str, Any]] | None
# Given the qrels and a column's parameters, what its user may have taken it for, if anything.
Caution = Callable[[Grades, dict[str, Any]], str | None]
TREC_CUTOFFS = (5, 10, 15, 20, 30, 100, 200, 500, 1000)
NOT_NEGATIVE = (0, math.inf)
ANY_NUMBER = (-math.inf, math.inf)
RESERVED = (
    *("run", "collection", "seed", "seeds", "by", "group", "query_id", "text", "measure", "value"),
    *("queries", "missing", "no_relevant", "no_relevant_returned"),
)


@dataclass(frozen=True)
class Provider:
    """The part of ir-measures that computes a measure: how it orders documents, and how it rounds."""

    name: str
    order: Order
    tolerance: float = 1e-9
    measure: str | None = None  # Its name for the measure, where that is not ours.


PYTREC = Provider("pytrec_eval", Order("descending", float32=True))
GDEVAL = Provider("gdeval", Order("descending"), tolerance=0.5e-5 + 1e-9)
MSMARCO = Provider("msmarco", Order("ascending"))
JUDGED = Provider("judged", Order("ascending"))
COMPAT = Provider("compat", Order("ascending"))
NDEVAL = Provider("pyndeval", Order("ascending"))
CWL = Provider("cwl_eval", Order("file"))
ACCURACY = Provider("accuracy", Order("file"), measure="Accuracy")


@dataclass(frozen=True, eq=False)
class Measure:
    name: str
    formula: Callable[..., PerQuery]
    structure: type
    parameters: dict[str, Parameter]
    defaults: dict[str, Any]
    aliases: tuple[str, ...]
    trec: Mapping[str, TrecParameters]
    ranx: Mapping[str, Mapping[str, Any]]
    provider: Provider | Callable[[dict[str, Any]], Provider] | None
    aggregate: str
    uses_grades: bool
    lower_is_better: bool
    is_coverage: bool
    stated_bounds: tuple[float, float] | None
    caution: Caution | None

    @property
    def at(self) -> str | None:
        """The parameter that is written after `@`."""
        return next((name for name, parameter in self.parameters.items() if parameter.at), None)

    @property
    def is_grouped(self) -> bool:
        return issubclass(self.structure, Grouped)

    @property
    def is_built_in(self) -> bool:
        return self.formula.__module__.startswith(f"{__package__}.")

    @property
    def bounds(self) -> tuple[float, float]:
        """No query's value lies outside them. Unless they are stated, a built-in mean is a share."""
        is_share = self.is_built_in and self.aggregate != "sum"
        return self.stated_bounds or ((0, 1) if is_share else ANY_NUMBER)

    @property
    def definition(self) -> str:
        return inspect.getdoc(self.formula) or ""


REGISTRY: dict[str, Measure] = {}


def measure_of(definition: str) -> Measure | None:
    """The measure behind a column's definition, such as `P(rel=2.0)@10`. Saved scores may hold an unknown one."""
    return REGISTRY.get(re.split(r"[(@]", definition)[0])


def measure[Formula: Callable[..., PerQuery]](
    name: str,
    *,
    aliases: Iterable[str] = (),
    trec: Mapping[str, TrecParameters] | None = None,
    ranx: Iterable[str] | Mapping[str, Mapping[str, Any]] = (),
    provider: Provider | Callable[[dict[str, Any]], Provider] | None = None,
    aggregate: str = "mean",
    uses_grades: bool = True,
    lower_is_better: bool = False,
    is_coverage: bool = False,
    bounds: tuple[float, float] | None = None,
    caution: Caution | None = None,
) -> Callable[[Formula], Formula]:
    """Register a function from a `JudgedRanking` to one value per query.

    Its keyword parameters become the measure's, and its docstring the definition. `aggregate` is
    "mean", "sum" or "geometric". `trec` and `ranx` hold those tools' spellings, and `provider` says
    that ir-measures has the measure under this `name`. A measure that `is_coverage` says how much of
    a run is judged, and not how good it is. `bounds` are the lowest and the highest possible value.
    A `caution` is shown as a note.
    """

    def register(formula: Formula) -> Formula:
        first, *rest = inspect.signature(formula, eval_str=True).parameters.values()
        structure = JudgedRanking if first.annotation is first.empty else first.annotation
        entry = Measure(
            name,
            formula,
            structure,
            {each.name: _declared(each.annotation) for each in rest} | {"judged_only": JUDGED_ONLY},
            {each.name: each.default for each in rest if each.default is not each.empty} | {"judged_only": False},
            tuple(aliases),
            trec or {},
            ranx if isinstance(ranx, Mapping) else {spelling: {} for spelling in ranx},
            provider,
            aggregate,
            uses_grades and not issubclass(structure, Grouped),
            lower_is_better,
            is_coverage,
            bounds,
            caution,
        )
        if not entry.is_built_in:
            _require_usable(entry)
        REGISTRY[name] = entry
        return formula

    return register


def _declared(annotation: Any) -> Parameter:
    return next((rule for rule in getattr(annotation, "__metadata__", ()) if isinstance(rule, Parameter)), Parameter())


def _require_usable(entry: Measure) -> None:
    """A user's measure may replace their own earlier one, as in a notebook, but none of ours."""
    ours = [known for known in REGISTRY.values() if known.is_built_in]
    taken = {name for known in ours for name in (known.name, *known.aliases, *known.trec, *known.ranx)}
    for name in (entry.name, *entry.aliases):
        if name in taken or name in RESERVED or not name.isidentifier():
            raise MeasureError(f"A measure cannot be named {name!r}: use a new name of letters, digits and _.")
    if entry.aggregate not in ("mean", "sum", "geometric"):
        raise MeasureError(f"aggregate must be mean, sum or geometric, not {entry.aggregate!r}.")
