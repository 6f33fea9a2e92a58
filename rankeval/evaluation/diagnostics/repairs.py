"""Finds whether ids that do not match would match after a repair, such as ignoring letter case."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import bytes_of, equal, offsets_of
from rankeval.arrays.segments import Bytes, Ints, packed
from rankeval.errors import quoted

GOOD_SHARE = 0.25
SHARE_IF_NONE_MATCHES = 0.05
BEYOND_CHANCE = 5
SEPARATORS = "#-_:./%|@"
UNICODE_FORM = "but for their Unicode form"

Change = Callable[[pa.Array], pa.Array]


@dataclass(frozen=True)
class Repair:
    """`words` complete "They would match". None leaves that side as it is."""

    words: str
    of_run: Change | None
    of_qrels: Change | None
    separator: str = ""


@dataclass(frozen=True)
class Side:
    """Ids, each within an `owner` such as a query. Only the `unmatched` ones need a repair."""

    ids: pa.Array
    owner: Ints
    unmatched: Ints


@dataclass(frozen=True)
class Trial:
    """How many unmatched ids a repair `mends`, of those that it `changes` and of all, on the side that has fewer."""

    words: str
    separator: str
    example: tuple[str, str]
    mends: int
    changes: int
    unmatched: int

    def holds(self, is_any_matched: bool) -> bool:
        if self.words == UNICODE_FORM or self.mends >= GOOD_SHARE * self.unmatched:
            return True
        share_of_changed = GOOD_SHARE if is_any_matched else SHARE_IF_NONE_MATCHES
        return self.mends >= BEYOND_CHANCE and self.mends >= share_of_changed * self.changes

    def __str__(self) -> str:
        ours, theirs = (ascii(each)[1:-1] if self.words == UNICODE_FORM else each for each in self.example)
        return f"would match {self.words}: the run has {quoted(ours)} where the qrels have {quoted(theirs)}"


def best_of(trials: list[Trial], is_any_matched: bool) -> Trial | None:
    """The repair that mends most, among those that hold once their trials are added up."""
    totals: dict[str, Trial] = {}
    for trial in trials:
        if earlier := totals.get(trial.words):
            counts = (earlier.mends + trial.mends, earlier.changes + trial.changes, earlier.unmatched + trial.unmatched)
            trial = Trial(trial.words, trial.separator, earlier.example if earlier.mends else trial.example, *counts)
        totals[trial.words] = trial
    holding = [trial for trial in totals.values() if trial.mends and trial.holds(is_any_matched)]
    return max(holding, key=lambda trial: trial.mends, default=None)


def try_repairs(run: Side, qrels: Side, with_suffixes: bool) -> list[Trial]:
    if not len(run.unmatched) or not len(qrels.unmatched):
        return []
    repairs = _repairs(run.ids.take(run.unmatched), qrels.ids.take(qrels.unmatched), with_suffixes)
    return [trial for repair in repairs if (trial := try_repair(repair, run, qrels))]


def try_repair(repair: Repair, run: Side, qrels: Side) -> Trial | None:
    ours = repair.of_run(run.ids) if repair.of_run else run.ids
    theirs = repair.of_qrels(qrels.ids) if repair.of_qrels else qrels.ids
    changed: list[Any] = [
        np.count_nonzero(~equal(ours, run.ids)[run.unmatched]),
        np.count_nonzero(~equal(theirs, qrels.ids)[qrels.unmatched]),
    ]
    if not any(changed):
        return None
    codes = pa.concat_arrays([ours, theirs]).dictionary_encode().indices.to_numpy()
    our_pairs = packed(run.owner, codes[: len(ours)])
    their_pairs = packed(qrels.owner, codes[len(ours) :])
    # If one list holds both spellings, they are different things. Chunks of one document are expected.
    if not repair.separator and any(len(np.unique(pairs)) < len(pairs) for pairs in (our_pairs, their_pairs)):
        return None
    our_pairs = our_pairs[run.unmatched]
    their_pairs = their_pairs[qrels.unmatched]
    mended, in_run, in_qrels = np.intersect1d(our_pairs, their_pairs, return_indices=True)
    example = ("", "")
    if len(mended):
        example = run.ids[run.unmatched[in_run[0]]].as_py(), qrels.ids[qrels.unmatched[in_qrels[0]]].as_py()
    unmatched = min(len(np.unique(our_pairs)), len(np.unique(their_pairs)))
    separator = repair.separator if repair.of_run else ""
    return Trial(repair.words, separator, example, len(mended), min(unmatched, *filter(None, changed)), unmatched)


def _without(pattern: str) -> Change:
    return partial(pc.replace_substring_regex, pattern=pattern, replacement="")


def _on_both(words: str, change: Change) -> Repair:
    return Repair(words, change, change)


UNICODE_REPAIR = _on_both(UNICODE_FORM, partial(pc.utf8_normalize, form="NFD"))


def _repairs(ours: pa.Array, theirs: pa.Array, with_suffixes: bool) -> Iterator[Repair]:
    yield UNICODE_REPAIR
    yield _on_both("but for letter case", pc.utf8_lower)
    yield _on_both(
        "but for leading zeros", partial(pc.replace_substring_regex, pattern=r"^(\D*)0+(\d)", replacement=r"\1\2")
    )
    yield _on_both('without ".0"', _without(r"\.0$"))
    yield _on_both("without quotation marks or spaces", partial(pc.utf8_trim, characters="\"' \u00a0"))
    yield _on_both("but for no-break spaces", partial(pc.replace_substring, pattern="\u00a0", replacement=" "))
    yield Repair("if the qrels had one id in each cell", None, _without(r" *[,;].*"))
    for prefix in _extra_prefixes(ours, theirs):
        yield Repair(f"without the run's prefix {quoted(prefix)}", _without(f"^{re.escape(prefix)}"), None)
    for prefix in _extra_prefixes(theirs, ours):
        yield Repair(f"without the qrels' prefix {quoted(prefix)}", None, _without(f"^{re.escape(prefix)}"))
    for separator in SEPARATORS if with_suffixes else ():
        cut = _without(rf"\{separator}[^\{separator}]*$")
        if separator.encode() in bytes(bytes_of(ours)):
            yield Repair(f"without what follows their last {quoted(separator)}", cut, None, separator)
        if separator.encode() in bytes(bytes_of(theirs)):
            yield Repair(f"if the qrels' ids ended at their last {quoted(separator)}", None, cut, separator)


def _extra_prefixes(ids: pa.Array, others: pa.Array) -> list[str]:
    """What the ids start with and the others do not, up to a separator or a number."""
    extremes = pc.min_max(ids).as_py().values()  # What these two start with, all do.
    first = ids[0].as_py()
    ends = [found.end() for found in re.finditer(r"[\W_]+|\D(?=\d)", first)]
    # The first is tried even if only some ids have it.
    ends = ends[:1] + [end for end in ends[1:] if all(each.startswith(first[:end]) for each in extremes)]
    ends = [end for end in ends if end < len(first)]
    return [first[:end] for end in ends[:8] if not pc.all(pc.starts_with(others, first[:end])).as_py()]


_KIND_OF_BYTE = np.minimum(np.arange(256), 128)
for _first, _last in ("09", "AZ", "az"):
    _KIND_OF_BYTE[ord(_first) : ord(_last) + 1] = ord(_first)


def _has_leading_zeros(text: Bytes, offsets: Ints) -> bool:
    """Whether the first number in any id starts with 0 and goes on."""
    digits = np.append((text - ord("0") < 10).nonzero()[0], [len(text) + 1] * 2)
    first = digits.searchsorted(offsets[:-1])
    goes_on = (digits[first + 1] == digits[first] + 1) & (digits[first] + 1 < offsets[1:])
    return bool((text[digits[first[goes_on]]] == ord("0")).any())


def style_of(ids: pa.Array) -> object:
    """The kinds of character that ids hold and start with, and whether any is padded. A repair would change it."""
    text = np.frombuffer(bytes_of(ids), np.uint8)
    offsets = offsets_of(ids)
    kinds = np.zeros((2, 129), bool)
    kinds[0, _KIND_OF_BYTE[np.bincount(text, minlength=256) > 0]] = True
    kinds[1, _KIND_OF_BYTE[text.take(offsets[:-1] - offsets[0], mode="clip")]] = True
    has_leading_zeros = _has_leading_zeros(text, offsets - offsets[0])
    return kinds.tobytes(), has_leading_zeros
