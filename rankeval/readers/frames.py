"""The checks that every format ends in: ids are text and values are numbers.

A frame's `line` is each row's line in its file. Runs have query_id, doc_id, score and perhaps rank.
Qrels have query_id, doc_id, relevance and perhaps stratum, and iteration and subgroup where those are wanted.
"""

import bisect
import hashlib
import shlex
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, decoded, mask_of, offsets_of, stretches
from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.arrays.spans import are_spans, bounds_of, spans_as_numbers
from rankeval.errors import printable, quoted
from rankeval.options.reading import option_pairs
from rankeval.parallel.threads import Threads
from rankeval.readers.reading import Frame, Reading
from rankeval.readers.values import NUMBER, WORDS, contiguous

ID_LIMIT = 4096
ID_COLUMNS = ("query_id", "doc_id", "iteration", "subgroup", "stratum", "run", "assessor")
BLANKS = ["", "-"]  # The second is how a table for the terminal shows one.
MAX_WORDS_SHOWN = 8
TYPICAL_ROW_BYTES = 24
# A query of more bytes is cut, and gathered again like a scattered one. Its faults then show before it ends.
LONGEST_BLOCK = 16 << 20
LOWEST_RANK_AFTER_A_CUT = LONGEST_BLOCK // (4 * ID_LIMIT)


def checked_frame(rows: Frame, reading: Reading, counts_up: bool = False) -> Frame:
    """Ranks stand in for the scores of a run that has none. With `counts_up`, they must count up in each query."""
    lines = rows["line"]
    frame: Frame = {"line": lines}
    bad = np.zeros(len(lines), bool)
    for name in ID_COLUMNS:
        if name in rows:
            frame[name] = checked_ids(rows[name], name, lines, bad, reading)
    if reading.value in rows:
        frame[reading.value] = _numbers(contiguous(rows[reading.value]), reading.value, lines, bad, reading)
        if "rank" in rows:
            frame["rank"] = contiguous(rows["rank"])
    elif "rank" in rows:
        ranks = _numbers(contiguous(rows["rank"]), "rank", lines, bad, reading)
        if counts_up:
            _require_counting_up(frame["query_id"], ranks, lines, bad, reading)
        frame["score"] = 0.0 - ranks
    return rows_where(frame, ~bad) if bad.any() else frame


def rows_where(frame: Frame, kept: Mask) -> Frame:
    return {
        name: values[kept] if isinstance(values, np.ndarray) else values.filter(kept) for name, values in frame.items()
    }


def columns_of(frame: Frame, keep_spans: bool = False) -> Frame:
    """A frame whose text no longer points into its file's, unless the spans are kept."""
    return frame if keep_spans else {name: decoded(values) for name, values in frame.items()}


def _refuse(wrong: Mask, bad: Mask, lines: Ints, reading: Reading, code: str, message: str) -> None:
    reading.refuse(code, message, lines[wrong.argmax()], count=wrong.sum())
    bad |= wrong


def checked_ids(column: Any, name: str, lines: Ints, bad: Mask, reading: Reading) -> pa.Array:
    """The ids as text. Those that are refused are marked as `bad`."""
    word = WORDS.get(name, name)
    values = contiguous(column)
    if values.type != TEXT:
        is_only_compared = name == "doc_id" and reading.kind == "run"  # As most of a run's documents are.
        if is_only_compared and are_spans(values) and bounds_of(values)[1].max(initial=0) <= ID_LIMIT:
            return values
        values = _as_text(values, word, reading)
    if values.null_count:
        values = values.fill_null("")
    offsets = offsets_of(values)
    lengths = offsets[1:] - offsets[:-1]
    if lengths.min(initial=1) == 0 and (name in ("query_id", "doc_id") or not reading.every_role):
        _refuse(lengths == 0, bad, lines, reading, "no-id", f"the {word} is empty or null.")
    if lengths.max(initial=0) > ID_LIMIT:
        _refuse(lengths > ID_LIMIT, bad, lines, reading, "long-id", f"the {word} is over the limit of 4 KiB.")
    return values


def _as_text(values: pa.Array, word: str, reading: Reading) -> pa.Array:
    if are_spans(values):
        return decoded(values)
    if pa.types.is_dictionary(values.type):
        values = _decoded_ids(values)
    is_text = any(kind in str(values.type) for kind in ("string", "binary", "null"))
    if not (is_text or pa.types.is_integer(values.type)) and values.null_count == 0:
        message = f"the {word}s are of type {values.type}, which may have changed them. Use text or integers."
        raise reading.fatal("id-type", message)
    return values.cast(TEXT)


def _decoded_ids(values: pa.DictionaryArray) -> pa.Array:
    """Ids over the limit are refused anyway, so they are not copied whole into each of their rows."""
    words = values.dictionary
    is_text = "string" in str(words.type) or "binary" in str(words.type)
    if is_text and words.nbytes > ID_LIMIT:
        words = words.cast(TEXT)
        if np.diff(offsets_of(words)).max(initial=0) > ID_LIMIT:
            words = pc.utf8_slice_codeunits(words, 0, ID_LIMIT + 1)
    return words.take(values.indices)


def numbers_or_nan(values: pa.Array) -> Floats:
    try:
        if values.type != pa.float64():
            values = spans_as_numbers(values) if are_spans(values) else decoded(values).cast(pa.float64(), safe=False)
    except pa.ArrowInvalid:
        text = decoded(values).cast(TEXT)
        values = pc.if_else(pc.match_substring_regex(text, f"^{NUMBER}$"), text, None).cast(pa.float64())
    except pa.ArrowNotImplementedError:
        return np.full(len(values), np.nan)
    return values.to_numpy(zero_copy_only=False)


def is_blank(values: pa.Array) -> Mask:
    values = decoded(contiguous(values))
    blank = pc.is_null(values, nan_is_null=True)
    if "string" in str(values.type):
        blank = pc.or_kleene(blank, pc.is_in(values, pa.array(BLANKS, values.type)))
    return mask_of(blank)


def _numbers(values: pa.Array, name: str, lines: Ints, bad: Mask, reading: Reading) -> Floats:
    word = WORDS.get(name, name)
    numbers = _grades(values, reading) if name == "relevance" else numbers_or_nan(values)
    wrong = np.isnan(numbers) if name == "score" else ~np.isfinite(numbers)
    if name == "score" and reading.is_listed and wrong.any():  # A list has its order, with scores or without.
        wrong &= ~is_blank(values)
    if wrong.any():
        first = int(wrong.argmax())
        text = values[first].as_py()
        if text in (None, ""):
            message = f"the {word} is not a number: it is empty, null or NaN."
        else:
            message = f"the {word} is not {'finite' if np.isinf(numbers[first]) else 'a number'}: {quoted(text)}."
        if isinstance(text, str) and "," in text:
            message += " Write numbers with a decimal point and no thousands separator."
        elif isinstance(text, str) and name == "relevance" and text and np.isnan(numbers[first]):
            words = decoded(values).filter(wrong).unique()[:MAX_WORDS_SHOWN].to_pylist()
            template = shlex.quote(",".join(f"{printable(each[:30])}=N" for each in filter(None, words)))
            message += f" If such words are grades, give a number for each with --grades {template} in place of N."
        _refuse(wrong, bad, lines, reading, f"bad-{word}", message)
    return numbers


def _grades(values: pa.Array, reading: Reading) -> Floats:
    """NTCIR's L2 is 2. Words are what --grades says; without it, truth values are 1 and 0."""
    numbers = numbers_or_nan(values)
    given = dict(option_pairs(reading.options["grades"] or {}))
    if not given and not np.isnan(numbers).any():
        return numbers
    encoded = pc.dictionary_encode(decoded(values).cast(TEXT).fill_null(""))
    words = pc.utf8_lower(pc.utf8_trim_whitespace(encoded.dictionary))
    known = pc.replace_substring_regex(words, r"^l(\d+)$", r"\1")
    if not given and not reading.is_plain_trec:
        known = pc.replace_substring_regex(pc.replace_substring_regex(known, "^(true|yes)$", "1"), "^(false|no)$", "0")
    usual = numbers_or_nan(known)
    grades = usual.copy()
    for word, grade in given.items():
        is_word = mask_of(pc.equal(words, str(word).lower())) | (usual == numbers_or_nan(pa.array([str(word)]))[0])
        grades[is_word] = float(grade)
        reading.applied.update(["grades"] if is_word.any() else [])
    return grades[encoded.indices.to_numpy()]


def _require_counting_up(queries: pa.Array, ranks: Floats, lines: Ints, bad: Mask, reading: Reading) -> None:
    starts = stretches(queries)[:-1]
    follows = np.diff(ranks, prepend=0) == 1
    follows[starts] = np.isin(ranks[starts], (0, 1))
    follows[:1] |= (ranks[:1] >= LOWEST_RANK_AFTER_A_CUT) & (lines[:1] >= LOWEST_RANK_AFTER_A_CUT)
    if not (follows | bad).all():
        message = (
            "the third of three columns does not count up from 0 or 1, so it could be a rank or a score. "
            "Say which with --run-format msmarco (ranks) or --run-format scores."
        )
        raise reading.fatal("ambiguous-format", message, lines[(follows | bad).argmin()])


def rows_per_block(reading: Reading) -> int:
    return max(1, reading.options["block_size"] // TYPICAL_ROW_BYTES)


def in_blocks(frames: Iterable[Frame], reading: Reading) -> Iterator[list[Frame]]:
    """The same rows, as the parts of blocks that end with a query, unless it is too long."""
    size = rows_per_block(reading)
    held: list[Frame] = []
    for frame in frames:
        for start in range(0, len(frame["line"]), size):
            part = _sliced(frame, start, start + size) if len(frame["line"]) > size else frame
            cut = _last_query_start(part["query_id"]) if held else 0
            if cut:
                yield [*held, _sliced(part, 0, cut)]
                held = []
                part = _sliced(part, cut, size)
            elif sum(len(each["line"]) for each in held) * TYPICAL_ROW_BYTES >= LONGEST_BLOCK:
                yield held
                held = []
            held.append(part)
    if held:
        yield held


def _sliced(frame: Frame, start: int, stop: int) -> Frame:
    return {name: values[start:stop] for name, values in frame.items()}


def _last_query_start(ids: pa.Array) -> int:
    last = ids[-1].as_py()
    return bisect.bisect_left(range(len(ids)), True, key=lambda row: ids[row].as_py() == last)


def concatenated(frames: Sequence[Frame]) -> Frame:
    """Checked frames as one. Only a rank that the scores leave unread can differ in type between them."""

    def whole(parts: list[Any]) -> Any:
        if isinstance(parts[0], np.ndarray):
            return np.concatenate(parts)
        is_mixed = len({part.type for part in parts}) > 1
        return pa.concat_arrays([decoded(part).cast(TEXT) if is_mixed else decoded(part) for part in parts])

    return frames[0] if len(frames) == 1 else {name: whole([frame[name] for frame in frames]) for name in frames[0]}


def note_digest(blocks: Sequence[Frame], reading: Reading, threads: Threads) -> None:
    """Rows in memory have no file to digest. Theirs does not depend on where blocks were cut."""

    def digests(name: str) -> bytes:
        contents, lengths = hashlib.sha256(), hashlib.sha256()
        for column in (columns[name] for columns in blocks):
            if name == reading.value:
                contents.update(np.ascontiguousarray(column, "<f8").data)
            else:
                offsets = offsets_of(column)
                contents.update(memoryview(column.buffers()[2] or b"")[offsets[0] : offsets[-1]])
                lengths.update((offsets[1:] - offsets[:-1]).astype("<u2").data)
        return contents.digest() + lengths.digest()

    if reading.source.open is None and blocks:
        names = [name for name in (reading.value, *ID_COLUMNS) if name in blocks[0]]
        # Starting threads would take longer than digesting one block.
        parts = threads.share(digests, names) if len(blocks) > 1 else map(digests, names)
        reading.digest = "rows-sha256:" + hashlib.sha256(b"".join(parts)).hexdigest()
