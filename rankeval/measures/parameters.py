"""The types of measures' parameters. Each carries its rule and its help."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any

from rankeval.measures.conventions import CONVENTIONS
from rankeval.options.scoring import ConventionName


@dataclass(frozen=True)
class Parameter:
    """`convert` raises ValueError for a value that breaks the `rule`.

    A parameter is written after `@` if `at` is set. Left out, it takes the option named `setting`.
    """

    help: str = ""
    rule: str = "any value"
    convert: Callable[[Any], Any] = lambda value: value
    at: bool = False
    setting: str | None = None


def _number(value: Any, allowed: Callable[[float], bool] = math.isfinite) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not allowed(float(value)):
        raise ValueError
    return float(value)


def number(help: str, low: float = 0, high: float = math.inf, *, above: bool = False, **more: Any) -> Parameter:
    def allowed(value: float) -> bool:
        return math.isfinite(value) and (low < value if above else low <= value) and value <= high

    rule = f"a number above {low:g}" if above else f"a number from {low:g}"
    rule += "" if high == math.inf else f" up to {high:g}"
    return Parameter(help, rule, lambda value: _number(value, allowed), **more)


def choice(help: str, *allowed: Any, **more: Any) -> Parameter:
    return Parameter(help, " or ".join(map(repr, allowed)), lambda value: allowed[allowed.index(value)], **more)


def _cutoff(value: Any) -> int:
    _number(value, lambda cutoff: 1 <= cutoff <= 10**18 and cutoff % 1 == 0)
    return int(value)


def _gains(value: Any) -> tuple[tuple[float | str, float], ...]:
    if not isinstance(value, Mapping):
        raise ValueError
    pairs = ((key if key in ("pooled", "unjudged") else _number(key), _number(gain)) for key, gain in value.items())
    return tuple(sorted(pairs, key=str))


def numbers(help: str, count: int | None = None) -> Parameter:
    def convert(values: Any) -> tuple[float, ...]:
        if not isinstance(values, list | tuple) or not values or count not in (None, len(values)):
            raise ValueError
        return tuple(map(_number, values))

    return Parameter(help, f"a list of {count} numbers" if count else "a list of numbers", convert)


_CUTOFF = Parameter("Only this many documents count", "a whole number, 1 or more", _cutoff, at=True)
_GAINS = Parameter(
    "Replaces the grades that it lists. The keys 'pooled' and 'unjudged' give those documents a gain",
    "a map such as {1: 3, 2: 9}",
    _gains,
)

Cutoff = Annotated[int | None, _CUTOFF]
RequiredCutoff = Annotated[int, _CUTOFF]
Level = Annotated[float | None, number("The lowest relevant grade; else `-l`, else any above 0", setting="rel")]
GainMap = Annotated[tuple[tuple[float | str, float], ...], _GAINS]
GainRule = Annotated[str, choice("The gain is the grade, or 2^grade - 1", "log2", "exp-log2")]
MinGrade = Annotated[float | None, number("Lower grades have no gain")]
Persistence = Annotated[float, number("The chance of going on to the next document", 0, 1)]
Following = Annotated[ConventionName, choice("Whose form; else `--convention`", *CONVENTIONS, setting="convention")]
JUDGED_ONLY = choice("Drop unjudged documents from the ranking first; else `-J`", False, True, setting="judged_only")


def assignments(text: str) -> dict[str, Any]:
    """trec_eval's `p=0.8,1=3,2=9`. Its labels -1 and -2 are unjudged and pooled documents."""
    given: dict[str, Any] = {}
    for pair in text.split(","):
        key, value = pair.split("=")
        if key.isidentifier():
            given[key] = float(value)
        else:
            given.setdefault("gains", {})[{"-1": "unjudged", "-2": "pooled"}.get(key) or float(key)] = float(value)
    return given


def listed_as(name: str) -> Callable[[str], dict[str, Any]]:
    """trec_eval's `1,-1,0,0`, as the value of one parameter."""
    return lambda text: {name: [float(part) for part in text.split(",")]}
