"""Ids that do not match, but would after a repair such as ignoring letter case.

`near_match` is the one rule for that, between a run and qrels or between two sets of judgments.
"""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import or_

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import Ids, bytes_of, equal, mask_of, offsets_of, take
from rankeval.arrays.pairs import Pairs
from rankeval.arrays.segments import Bytes, Ints, Mask, packed
from rankeval.errors import quoted
from rankeval.ranking.sampling import lowest_keys
from rankeval.readers.reading import Reading

# Repairs cost more than scoring, so they are tried on some queries, and only if the ids' styles hint at one.
QUERIES_SAMPLED = 250
PAIRS_SAMPLED = 20_000
PREFIXES_SAMPLED = 50
BEYOND_CHANCE = 5
SEPARATORS = "#-_:./%|@"
OR_EXACT = "or take them as they stand with --exact-ids"

type Change = Callable[[pa.Array], pa.Array]


@dataclass(frozen=True)
class Side:
    """Ids, each within an `owner` such as a query."""

    ids: pa.Array
    owner: Ints


@dataclass(frozen=True)
class Repair:
    """`words` complete "They would match". None leaves that side as it is."""

    words: str
    of_ours: Change | None
    of_theirs: Change | None
    separator: str = ""


def _on_both(words: str, change: Change) -> Repair:
    return Repair(words, change, change)


UNICODE_FORM = _on_both("but for their Unicode form", partial(pc.utf8_normalize, form="NFD"))


@dataclass(frozen=True)
class NearMatch:
    """A repair, and how many ids it `mends`. The examples are one of them, as each side spells it."""

    repair: Repair
    mends: int
    our_example: str
    their_example: str

    def described(self, we_have: str, they_have: str) -> str:
        ours, theirs = self.our_example, self.their_example
        if self.repair is UNICODE_FORM:
            ours, theirs = ascii(ours)[1:-1], ascii(theirs)[1:-1]
        return f"would match {self.repair.words}: {we_have} {quoted(ours)} where {they_have} {quoted(theirs)}"


def near_match(ours: Side, theirs: Side, are_documents: bool, only: Repair | None = None) -> NearMatch | None:
    """The repair that mends most, among those that mend more than chance would."""
    our_pairs, their_pairs = _numbered(ours, theirs)
    our_unmatched = np.isin(our_pairs, their_pairs, invert=True)
    their_unmatched = np.isin(their_pairs, our_pairs, invert=True)
    if not our_unmatched.any() or not (their_unmatched.any() or are_documents):
        return None
    unmatched_ids = ours.ids.filter(our_unmatched), theirs.ids.filter(their_unmatched)
    repairs = [only] if only else _repairs(*unmatched_ids, are_documents)
    found = (_tried(repair, ours, theirs, our_unmatched, their_unmatched) for repair in repairs)
    return max(filter(None, found), key=lambda match: match.mends, default=None)


def _numbered(ours: Side, theirs: Side) -> tuple[Ints, Ints]:
    """Equal numbers for equal ids of one owner."""
    codes = pa.concat_arrays([ours.ids, theirs.ids]).dictionary_encode().indices.to_numpy()
    return packed(ours.owner, codes[: len(ours.ids)]), packed(theirs.owner, codes[len(ours.ids) :])


def _tried(repair: Repair, ours: Side, theirs: Side, our_unmatched: Mask, their_unmatched: Mask) -> NearMatch | None:
    our_ids = repair.of_ours(ours.ids) if repair.of_ours else ours.ids
    their_ids = repair.of_theirs(theirs.ids) if repair.of_theirs else theirs.ids
    changed = [
        int((our_unmatched & ~equal(our_ids, ours.ids)).sum()),
        int((their_unmatched & ~equal(their_ids, theirs.ids)).sum()),
    ]
    if not any(changed):
        return None
    our_pairs, their_pairs = _numbered(Side(our_ids, ours.owner), Side(their_ids, theirs.owner))
    is_mended = our_unmatched & np.isin(our_pairs, their_pairs[their_unmatched])
    if not repair.separator:  # If one list holds both spellings, they are different things.
        is_mended &= ~np.isin(our_pairs, np.append(_repeated(our_pairs), _repeated(their_pairs)))
    elif repair.of_ours:  # A numbered chunk is one even if its document is listed beside it.
        is_numbered = mask_of(pc.match_substring_regex(ours.ids, r"\d$"))
        is_mended |= our_unmatched & is_numbered & np.isin(our_pairs, their_pairs)
    mends = len(np.unique(our_pairs[is_mended]))
    unmatched = max(mends, min(len(np.unique(our_pairs[our_unmatched])), int(their_unmatched.sum())))
    is_evident = _is_beyond_chance(repair, mends, int((~our_unmatched).sum()), unmatched, min(filter(None, changed)))
    if not mends or not is_evident:
        return None
    row = is_mended.nonzero()[0][Ids(ours.ids.filter(is_mended)).order()[0]]
    their_example = pc.min(theirs.ids.filter(their_pairs == our_pairs[row]))
    return NearMatch(repair, mends, ours.ids[row].as_py(), their_example.as_py())


def _is_beyond_chance(repair: Repair, mends: int, matched: int, unmatched: int, changed: int) -> bool:
    if repair is UNICODE_FORM:  # Two forms of one accent never match by chance.
        return True
    if mends < BEYOND_CHANCE:  # A few ids are evidence only in a small input.
        return mends >= unmatched / 4 and mends >= matched / 50
    # Cutting off a suffix does match by chance, as where one page lies below another.
    return mends >= min(unmatched, changed) / 4 or mends >= matched / (10 if repair.separator else 100)


def _repeated(numbers: Ints) -> Ints:
    distinct, counts = np.unique(numbers, return_counts=True)
    return distinct[counts > 1]


def _without(pattern: str) -> Change:
    return partial(pc.replace_substring_regex, pattern=pattern, replacement="")


def _repairs(ours: pa.Array, theirs: pa.Array, with_suffixes: bool) -> Iterator[Repair]:
    yield UNICODE_FORM
    yield _on_both("but for letter case", pc.utf8_lower)
    unpadded = partial(pc.replace_substring_regex, pattern=r"^(\D*)0+(\d)", replacement=r"\1\2")
    yield _on_both("but for leading zeros", unpadded)
    yield _on_both('without ".0"', _without(r"\.0$"))
    yield _on_both("without quotation marks or spaces", partial(pc.utf8_trim, characters="\"' \u00a0"))
    yield _on_both("but for no-break spaces", partial(pc.replace_substring, pattern="\u00a0", replacement=" "))
    yield Repair("if there were one id in each cell", None, _without(r" *[,;].*"))
    for prefix in _extra_prefixes(ours, theirs):
        yield Repair(f"without the prefix {quoted(prefix)}", _without(f"^{re.escape(prefix)}"), None)
    for prefix in _extra_prefixes(theirs, ours):
        yield Repair(f"without the prefix {quoted(prefix)}", None, _without(f"^{re.escape(prefix)}"))
    for separator in SEPARATORS if with_suffixes else ():
        words = f"without what follows their last {quoted(separator)}"
        cut = _without(rf"\{separator}[^\{separator}]*$")
        if separator.encode() in bytes(bytes_of(ours)):
            yield Repair(words, cut, None, separator)
        if separator.encode() in bytes(bytes_of(theirs)):
            yield Repair(words, None, cut, separator)


def _extra_prefixes(ids: pa.Array, others: pa.Array) -> list[str]:
    """What many ids start with, up to a separator or a number, and not all of the others."""
    sample = ids.filter(lowest_keys(Ids(ids).keys(), PREFIXES_SAMPLED)).unique().to_pylist()
    counts = Counter(each[: found.end()] for each in sample for found in re.finditer(r"[\W_]+(?=.)|\D(?=\d)", each))
    common = sorted((prefix for prefix in counts if counts[prefix] >= len(sample) / 10), key=lambda p: (-counts[p], p))
    return [prefix for prefix in common if pc.starts_with(others, prefix).false_count][:8]


# An id's style has a bit for each kind of byte in it, for the kind that it starts with, and for a leading zero.
_KINDS = (string.digits, string.ascii_uppercase, string.ascii_lowercase, "\"'", *SEPARATORS, *" ,;")
_KIND_OF_BYTE = np.repeat([1 << len(_KINDS), 2 << len(_KINDS)], 128)  # Any other ASCII, and what is not ASCII.
for _bit, _kind in enumerate(_KINDS):
    _KIND_OF_BYTE[list(_kind.encode())] = 1 << _bit
_KIND_BITS = len(_KINDS) + 2
_DIGIT, _LEADING_ZERO = 1, 1 << 2 * _KIND_BITS


def styles_of(ids: pa.Array) -> set[int]:
    """Every repair changes the style of an id."""
    text = np.frombuffer(bytes_of(ids), np.uint8)
    if not len(text):
        return set()
    offsets = offsets_of(ids)
    starts = np.minimum(offsets[:-1] - offsets[0], len(text) - 1)
    kinds = _KIND_OF_BYTE.take(text)
    first_kinds = kinds[starts] << _KIND_BITS
    kinds[_leading_zeros(text, starts, (kinds == _DIGIT).nonzero()[0])] |= _LEADING_ZERO
    return set((np.bitwise_or.reduceat(kinds, starts) | first_kinds).tolist())


def _leading_zeros(text: Bytes, starts: Ints, digits: Ints) -> Ints:
    """The places where an id's first number starts with 0 and goes on."""
    first = digits.searchsorted(starts)
    first = first[first < len(digits) - 1]
    place = digits[first]
    ends = np.append(starts[1:], len(text))[: len(first)]
    return place[(text[place] == ord("0")) & (digits[first + 1] == place + 1) & (place + 1 < ends)]


def differ_in_style(ours: set[int], theirs: set[int]) -> bool:
    """Some of our ids look like none of theirs, or theirs have a trait that all of ours have lost."""
    return not ours <= theirs or reduce(or_, ours, 0) != reduce(or_, theirs, 0)


def queries_to_sample(queries: int, pairs: int) -> int:
    return max(1, min(queries, QUERIES_SAMPLED, PAIRS_SAMPLED * queries // max(pairs, 1)))


def refuse_near_ids(pairs: Pairs, ours: Ints, theirs: Ints, reading: Reading, their_name: str) -> None:
    """`ours` are the numbers of the pairs that `reading` has read, and `theirs` those of the other side."""
    if reading.options["exact_ids"]:
        return
    queries = [np.unique(pairs.query[each]) for each in (ours, theirs)]
    sides = [Side(take(pairs.queries, each), np.zeros_like(each)) for each in queries]
    noun, match = "query", near_match(sides[0], sides[1], are_documents=False)
    if not match:
        shared = np.intersect1d(queries[0], queries[1])
        size = queries_to_sample(len(pairs.queries), len(pairs))
        is_sampled = np.isin(pairs.query, shared[lowest_keys(Ids(pairs.queries).keys()[shared], size)])
        rows = [np.unique(each[is_sampled[each]]) for each in (ours, theirs)]
        sides = [Side(take(pairs.doc_ids, each), pairs.query[each]) for each in rows]
        is_any_matched = np.isin(rows[0], rows[1]).any()
        if not is_any_matched or styles_of(sides[0].ids) != styles_of(sides[1].ids):
            noun, match = "document", near_match(sides[0], sides[1], are_documents=True)
    if match:
        evidence = match.described("it has", "they have")
        raise reading.fatal(
            "near-ids", f"its {noun} ids and those of {their_name} {evidence}. Make them agree, {OR_EXACT}."
        )
