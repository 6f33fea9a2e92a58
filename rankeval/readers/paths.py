"""Paths to the fields of an input, and how a path that the user states, or a known name, finds its field."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from rankeval.readers.names import plain

# A step is a field's name, or one of these: into the items of a list or dict, to a dict's key, and to its value.
Path = tuple[str, ...]
ITEMS, KEY, VALUE = "[]", "*", "[value]"


@dataclass(frozen=True)
class Field:
    """Single values, and the path to them. The `example` is None if the rows that were seen have none."""

    path: Path
    example: Any = field(default=None, compare=False)

    def __str__(self) -> str:
        """As the options spell it."""
        return ".".join(self.steps) or KEY

    @property
    def steps(self) -> list[str]:
        return [step for step in self.path if step not in (ITEMS, VALUE)]

    @property
    def name(self) -> str:
        return self.steps[-1] if self.steps else ""

    @property
    def scope(self) -> Path:
        """The path to the items of the innermost list that it is in."""
        return self.path[: len(self.path) - self.path[::-1].index(ITEMS)] if ITEMS in self.path else ()

    @property
    def is_direct(self) -> bool:
        """Whether it is a field of its record or hit, and not of an object in that."""
        return len(self.path) == len(self.scope) + 1

    @property
    def is_plain_list(self) -> bool:
        return self.path[-1] == ITEMS

    @property
    def is_number(self) -> bool:
        return isinstance(self.example, Real | np.bool_)

    def is_within(self, path: Path) -> bool:
        return self.path[: len(path)] == path


def fields_at(path: str, fields: Sequence[Field]) -> list[Field]:
    """What a path names: the field that is spelled so, or else whatever its case; or else all that end so."""
    if spelled := [field for field in fields if str(field) == path]:
        return [min(spelled, key=lambda field: len(field.steps))]  # A name with a dot goes before a path.
    tail = [step if step == KEY else plain(step) for step in path.split(".")]

    def ends_so(field: Field) -> bool:
        return (
            field.name == path or [step if step == KEY else plain(step) for step in field.steps[-len(tail) :]] == tail
        )

    whole = [field for field in fields if plain(field) == plain(path) != "" and field.name != KEY]
    return whole or list(filter(ends_so, fields))


def fields_within(path: str, fields: Sequence[Field]) -> list[Field]:
    """Those in the list or object that a path names."""
    holders = fields_at(path, [Field(field.path[:end]) for field in fields for end in range(1, len(field.path))])
    return [field for field in fields if any(field.is_within(holder.path) for holder in holders)]


def named(fields: Iterable[Field], listed: Sequence[str]) -> list[Field]:
    """The fields with one of these names, in that order. A list's name may be a plural, and query.id is query_id."""
    places = {}
    for each in fields:
        word = plain(each.name)
        spellings = [plain("".join(each.steps[-2:])), word, word.removesuffix("s" * each.is_plain_list)]
        if spelling := next((spelling for spelling in spellings if spelling in listed), None):
            places[each] = listed.index(spelling)
    return sorted(places, key=lambda each: (len(each.path), places[each]))
