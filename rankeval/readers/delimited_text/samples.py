"""The first lines of a text file, split into cells."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from rankeval.readers.frames import NUMBER

DELIMITERS = ("\t", ";", ",", "|")
LINE = re.compile(rb"([^\r\n]*)(?:\r\n|\r|\n|$)")
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?\W*', re.IGNORECASE)
IS_NUMBER = re.compile(rf"{NUMBER}|[+-]?\d+,\d+|[Ll]\d+|(?i:nan)").fullmatch
DESCRIPTION = re.compile(r"\s*<SYSDESC>.*</SYSDESC>\s*", re.IGNORECASE)  # The first line of a run for NTCIR.

Line = tuple[int, str]


def first_lines(head: bytes, count: int) -> tuple[list[Line], list[str | None], int]:
    """The first lines that hold something, the delimiters that they may have, and how many lines declare that."""
    sample = list(islice(_data_lines(head), count))
    if sample and (declared := SEPARATOR_LINE.fullmatch(sample[0][1])) and declared[1].isascii():
        return sample[1:], [declared[1]], sample[0][0]
    if sample and DESCRIPTION.fullmatch(sample[0][1]):
        return sample[1:], [*DELIMITERS, None], sample[0][0]
    return sample, [*DELIMITERS, None], 0


def _data_lines(head: bytes) -> Iterator[Line]:
    for number, found in enumerate(LINE.finditer(head.rstrip()), 1):
        line = found[1].decode(errors="replace").replace("\ufeff", "")
        if line.strip(" \t,;|") and not line.lstrip().startswith("#"):
            yield number, line


def split(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None:
        return list(filter(None, line.replace("\t", " ").split(" ")))
    if delimiter not in line:
        return [line]
    return [cell.strip() for cell in next(csv.reader([line[:100_000].replace("\0", "")], delimiter=delimiter))]
