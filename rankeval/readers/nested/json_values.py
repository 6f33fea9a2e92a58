"""JSON as Python's objects, with nothing lost and every fault named."""

import json
from typing import Any

import msgspec

from rankeval.readers.delimited_text.lines import decode
from rankeval.readers.nested.objects import Entries
from rankeval.readers.reading import Reading

NESTED_TOO_DEEP = "the JSON is nested deeper than a run or qrels can be."


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any] | Entries:
    merged = dict(pairs)
    if len(merged) == len(pairs):
        return merged
    return Entries([key for key, _ in pairs], [value for _, value in pairs])


# Unlike faster decoders, this one shows repeated keys, and reads the NaN and Infinity that Python writes.
_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def load(text: bytes, reading: Reading, line: int = 1, column: int = 1) -> Any:
    """The text starts at this line and column of its file."""
    characters = decode(text, reading, line)
    try:
        return _DECODER.decode(characters)
    except json.JSONDecodeError as error:
        place = error.colno + (column - 1 if error.lineno == 1 else 0)
        message = f"the JSON is broken or cut off: {error.msg.lower().removesuffix(' at')}, at column {place}."
        raise reading.fatal("json", message, line + error.lineno - 1) from None
    except RecursionError:
        raise reading.fatal("too-deep", NESTED_TOO_DEEP) from None
    except ValueError:
        raise reading.fatal("json", "a number in the JSON has thousands of digits.") from None


def require_valid(text: bytes, reading: Reading, line: int, column: int) -> None:
    """msgspec checks the syntax without making any object."""
    try:
        msgspec.json.decode(text if text.isascii() else decode(text, reading, line), type=msgspec.Raw)
    except msgspec.DecodeError, RecursionError:
        load(text, reading, line, column)
