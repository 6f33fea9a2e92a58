"""How an option is declared: as a key of a `TypedDict`, annotated with an `Option`."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, cast, get_args, get_origin, get_type_hints

from rankeval.errors import KEYWORDS, Keyword, UsageError


@dataclass(frozen=True)
class Rule:
    """What a value must be, in words and as a test. `from_text` converts what follows a flag."""

    words: str
    allows: Callable[[Any], bool]
    from_text: Callable[[str], Any] = str


def whole_number(lowest: int, highest: int = 10**18) -> Rule:
    def allows(value: Any) -> bool:
        return isinstance(value, Integral) and not isinstance(value, bool) and lowest <= int(value) <= highest

    limits = f"{lowest} or more" if highest == 10**18 else f"from {lowest} to {highest:,}"
    return Rule(f"a whole number, {limits}", allows, int)


def number(words: str, allows: Callable[[float], bool]) -> Rule:
    return Rule(
        words, lambda value: isinstance(value, Real) and not isinstance(value, bool) and allows(float(value)), float
    )


COUNT = whole_number(1)
GRADE = number("a number, 0 or more", lambda value: 0 <= value < math.inf)
SHARE = number("between 0 and 1", lambda value: 0 < value < 1)
TEXT = Rule("some text", lambda value: isinstance(value, str) and value != "")
SWITCH = Rule("True or False", lambda value: value in (True, False))


@dataclass(frozen=True)
class Option:
    """`section` is its heading in --help, and -h lists it if it `is_common` or has a `short` flag.

    Provenance holds it if it `is_recorded`. A `repeatable` flag gives a tuple; in Python it takes one value or a list.
    """

    section: str
    help: str
    default: Any = None
    rule: Rule | None = None
    short: str = ""
    metavar: str = "N"
    repeatable: bool = False
    has_flag: bool = True
    is_recorded: bool = True
    is_common: bool = False
    implied_by: tuple[str, ...] = ()  # A switch is on if any of these options is given.
    type: Any = None  # `declared` fills in this and the choices, from the annotation.
    choices: tuple[str, ...] = ()

    def described(self) -> str:
        if self.choices:
            listed = ", ".join(each + " (default)" * (each == self.default) for each in self.choices)
            return f"{self.help}: {listed}."
        has_default = self.default is not None and self.default is not False and self.default != ()
        return f"{self.help}." + (f" Default: {self.default}." if has_default else "")

    def require(self, name: str, given: Any) -> None:
        if given is None and self.default is None:
            return
        for value in as_tuple(given) if self.repeatable else [given]:
            if self.choices and not (isinstance(value, str) and value in self.choices):
                advice = suggestion(str(value), self.choices)
                raise UsageError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}.{advice}")
            if self.rule and not self.rule.allows(value):
                raise UsageError(f"{name} must be {self.rule.words}, not {value!r}.")


def flags_for(name: str, option: Option) -> list[str]:
    return [*filter(None, [option.short]), flag_of(name)]


def flag_of(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def without[Kind](*names: str) -> Callable[[Kind], Kind]:
    """For a kind that inherits options which do not apply to it. They are then neither listed nor accepted."""

    def mark(kind: Any) -> Any:
        kind.left_out = names
        return kind

    return mark


def _left_out(kind: Any) -> set[str]:
    return set(getattr(kind, "left_out", ())).union(*map(_left_out, getattr(kind, "__orig_bases__", ())))


def declared(kind: Any) -> dict[str, Option]:
    return _declared(kind)


@cache
def _declared(kind: Any) -> dict[str, Option]:
    options = {}
    for name, hint in get_type_hints(kind, include_extras=True).items():
        annotation, option = get_args(hint)
        literals = [each for each in (annotation, *get_args(annotation)) if get_origin(each) is Literal]
        choices = get_args(literals[0]) if literals else ()
        options[name] = replace(
            option, type=annotation, choices=choices, rule=SWITCH if annotation is bool else option.rule
        )
        KEYWORDS.update(dict.fromkeys(flags_for(name, option), Keyword(name, annotation is bool, choices)))
    for name in _left_out(kind):
        del options[name]
    return options


def require_valid(kind: Any, given: Mapping[str, Any], taker: str, others: Iterable[str] = ()) -> None:
    """`taker` names who takes these options, and the `others` besides."""
    options = declared(kind)
    for name, value in given.items():
        if name not in options:
            known = [*others, *options]
            advice = suggestion(name, known) or f" It takes {', '.join(known)}."
            raise UsageError(f"{taker} has no option {name!r}.{advice}")
        options[name].require(name, value)


def among[Options](kind: type[Options], given: Mapping[str, Any]) -> Options:
    """Those of the given options that are of this kind."""
    chosen: Any = {name: value for name, value in given.items() if name in declared(kind)}
    return chosen


def with_defaults[Options](kind: type[Options], given: Mapping[str, Any]) -> Options:
    """Every option of this kind: as given, or else its default."""
    defaults, implications = _defaults(cast(Any, kind))
    implied = {name: True for cause, name in implications if cause in given}
    complete: Any = defaults | implied | {name: value for name, value in given.items() if name in defaults}
    return complete


@cache
def _defaults(kind: Any) -> tuple[dict[str, Any], list[tuple[str, str]]]:
    """Each option's default, and the pairs in which one option implies another."""
    options = declared(kind).items()
    implications = [(cause, name) for name, option in options for cause in option.implied_by]
    return {name: option.default for name, option in options}, implications


def as_tuple(given: Any) -> tuple[Any, ...]:
    """The values of a repeatable option."""
    return () if given is None else tuple(given) if isinstance(given, list | tuple) else (given,)


def suggestion(wrong: str, known: Iterable[str]) -> str:
    import difflib

    close = difflib.get_close_matches(wrong, list(known), 1)
    return f" Did you mean {close[0]!r}?" if close else ""
