"""Evidence for the mapping that the first rows cannot give. It reads every row, so their order does not matter."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rankeval.arrays.ids import Ids, equal
from rankeval.arrays.segments import Floats, Keys, Mask, remembered
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.paths import KEY, Field
from rankeval.readers.reading import Reading
from rankeval.readers.tables import Batch, Wanted
from rankeval.readers.values import as_text

MAX_GRADE_WORDS = 8


@dataclass(frozen=True)
class _Values:
    """A field's values over all rows. The keys stand in for their text."""

    keys: Keys
    numbers: Floats
    is_blank: Mask


class Survey:
    """Each question costs a pass over the input, which `batches` starts anew. Most inputs raise none."""

    def __init__(self, batches: Callable[[Wanted], Iterable[Batch]], reading: Reading) -> None:
        self._batches = batches
        self._reading = reading

    def fields(self, columns: Iterable[str]) -> list[Field]:
        """Every field of any record. `columns` are those of the first."""
        found: dict[Field, Field] = {}
        for batch in self._batches(dict.fromkeys(columns, "")):
            for field in batch.fields(self._reading):
                if field not in found or found[field].example is None:
                    found[field] = field
        return list(found.values())

    def is_filled(self, field: Field) -> bool:
        return any(not values.is_blank.all() for values in self._side_by_side(field))

    def has_blanks(self, field: Field, query: Field) -> bool:
        """The query is read too, since a row with no cell filled is no row."""
        return any(values.is_blank.any() for values in self._side_by_side(field, query)[:1])

    def run_side_by_side(self, one: Field, other: Field) -> bool:
        return bool(self._side_by_side(one, other))

    def are_equal(self, one: Field, other: Field) -> bool:
        found = self._side_by_side(one, other)
        return bool(found) and bool(((found[0].keys == found[1].keys) | (found[0].numbers == found[1].numbers)).all())

    def are_one_to_one(self, one: Field, other: Field, within: Field | None = None) -> bool:
        """Whether two fields put the rows in the same groups, as a topic's number and its text do."""
        found = self._side_by_side(one, other, *filter(None, [within]))
        if not found:
            return False
        first, second, *outer = (values.keys for values in found)
        if found[1].is_blank.all():
            return True
        groups = _count_distinct(first, *outer)
        if one.path == (KEY,) and groups == 1:  # A dict's only key may be a wrapper's.
            return bool((first == second).all())
        return groups == _count_distinct(second, *outer) == _count_distinct(first, second, *outer)

    def ordering_otherwise(self, score: Field, others: Sequence[Field], query: Field) -> list[Field]:
        """Those of the others that put some query's documents in another order than the score does."""
        queries, scores, *rest = self._side_by_side(query, score, *others) or [_whole([])] * 2

        def differs(field: Field, values: _Values) -> bool:
            better = -values.numbers if "dist" in field.name.lower() else values.numbers
            order = np.lexsort((better, scores.numbers, queries.keys))
            is_same_query = queries.keys[order][1:] == queries.keys[order][:-1]
            return bool((is_same_query & (better[order][1:] < better[order][:-1])).any())

        return [field for field, values in zip(others, rest) if differs(field, values)]

    def possible_grades(self, fields: Sequence[Field], chosen: Field, where_blank: bool = False) -> list[Field]:
        """Those that hold numbers, truth values or a few words, and say something that the chosen one does not."""
        own, *rest = self._side_by_side(chosen, *fields) or [_whole([])]

        def could_be(values: _Values) -> bool:
            filled = values.keys[~values.is_blank]
            distinct = _count_distinct(filled)
            are_numbers = not np.isnan(values.numbers[~values.is_blank]).any()
            are_words = distinct <= MAX_GRADE_WORDS and (distinct < len(filled) or distinct == 2)
            if where_blank:  # Anything that was typed into a blank sheet counts.
                is_typed = are_numbers or distinct <= MAX_GRADE_WORDS or own.is_blank.all()
                return bool(is_typed and (own.is_blank & ~values.is_blank).any())
            is_copy = np.array_equal(values.numbers, own.numbers)
            return (are_numbers or are_words) and distinct + int(values.is_blank.any()) > 1 and not is_copy

        return [field for field, values in zip(fields, rest) if could_be(values)]

    @remembered
    def _side_by_side(self, *fields: Field) -> list[_Values]:
        """Each field's value for each value of the innermost one. Nothing if their lists differ in length."""
        parts: list[list[_Values]] = [[] for _ in fields]
        held = 0
        for batch in self._batches({field.path[0]: "" for field in fields}):
            reached = [batch.reach(field.path, self._reading) for field in fields]
            innermost = max(reached, key=lambda each: len(each.lists))
            if any(each.first_misfit(innermost) is not None for each in reached):
                return []
            for of_field, each in zip(parts, reached):
                rows = innermost.owners(len(each.lists))
                text = as_text(each.column.values)
                of_field.append(_Values(Ids(text).keys()[rows], numbers_or_nan(text)[rows], equal(text, "")[rows]))
                held += 17 * len(rows)
            self._reading.require_room(held)
        return list(map(_whole, parts))


def _whole(parts: list[_Values]) -> _Values:
    parts = parts or [_Values(np.empty(0, np.uint64), np.empty(0), np.empty(0, bool))]
    return _Values(*(np.concatenate(arrays) for arrays in zip(*(vars(part).values() for part in parts))))


def _count_distinct(*keys: Keys) -> int:
    return int((~pd.DataFrame(dict(enumerate(keys))).duplicated()).sum())
