"""Any other text: CSV, TSV and lines of fields. `text` reads it as a run or qrels."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, mask_of
from rankeval.readers.delimited_text import delimited, text
from rankeval.readers.delimited_text.samples import Line, first_lines, split
from rankeval.readers.frames import without_empty_rows
from rankeval.readers.layouts import Layout
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, whole_lines
from rankeval.readers.tables import ROW_LIMIT, SAMPLE_ROWS, IsHeader, Places, Table

IS_TEXT = True
WHOLE_LINE = "\n"
LINES_AS_EVIDENCE = 2000
blocks = text.blocks


def recognises(head: bytes) -> bool:
    return True


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    if content.head.lstrip().startswith((b"<top>", b"<topics", b"<topic ", b"<webtrack")):
        raise reading.fatal("markup", "these are topics in markup. Give a table, or lines of an id and its text.")
    sample, delimiters, skip = first_lines(content.head, LINES_AS_EVIDENCE)
    lines = [line for _, line in sample]
    if header := _find_header(sample[:SAMPLE_ROWS], delimiters, is_header, reading):
        names, delimiter, skip = header
    else:
        delimiter = _delimiter(lines, delimiters, reading)
        names = [""] * max((len(split(line, delimiter)) for line in lines), default=1)
    widths = {len(split(line, delimiter)) for line in lines}
    is_csv = delimiter not in (None, WHOLE_LINE) and (header or (delimiter != "\t" and len(widths) == 1))

    def parts(places: Places) -> Iterator[pa.Table]:
        chunks = whole_lines(content.chunks, reading, ROW_LIMIT)
        if is_csv and delimiter:
            layout = Layout(dict(places), len(names), " ".join(names).strip() or "as in the first lines")
            return delimited.tables(chunks, layout, skip, delimiter, reading)
        return (_split_lines(*chunk, delimiter, places, len(names)) for chunk in delimited.after(skip, chunks))

    if not header and not is_csv:
        names = names[: 2 if delimiter is None else None]
    return Table(names, parts, bool(header), has_decimal_commas=delimiter == ";")


def _find_header(
    sample: list[Line], delimiters: list[str | None], is_header: IsHeader, reading: Reading
) -> tuple[list[str], str | None, int] | None:
    """The names, their delimiter and their line. Only titles, of one cell each, may stand above them."""
    if sample and is_header([only := sample[0][1].strip(' \t"')]) and not _are_known([only], reading):
        return [only], WHOLE_LINE, sample[0][0]
    for index, (number, line) in enumerate(sample):
        for delimiter in delimiters:
            names = split(line, delimiter)
            is_first = index == 0
            if not is_header(names) or len(names) == 1:
                continue
            if delimiter is None and is_first and is_header(names[:1]) and not _are_known([names[0], line], reading):
                return names, None, number
            if delimiter and all(sum(map(bool, split(title, delimiter))) == 1 for _, title in sample[:index]):
                return names, delimiter, number
    return None


def _are_known(ids: list[str], reading: Reading) -> int:
    """How many different ones."""
    if reading.known_ids is None:
        return 0
    return pc.sum(pc.is_in(pa.array(set(ids), TEXT), reading.known_ids), min_count=0).as_py()


def _delimiter(lines: list[str], delimiters: list[str | None], reading: Reading) -> str | None:
    """What ends the id, where there is no header. `phone case` is one id if that is known, or an id and its text."""

    def ids(delimiter: str | None) -> list[str]:
        return [split(line, delimiter)[0] for line in lines]

    def fits(delimiter: str | None) -> bool:
        if delimiter is None or delimiter == "\t":
            return delimiter is None or any("\t" in line.strip() for line in lines)
        return all(delimiter in line for line in lines) and (reading.has_names or " " not in "".join(ids(delimiter)))

    usual = next(filter(fits, delimiters), None)
    if len(delimiters) == 1:
        return delimiters[0]
    longer = [line.strip().strip('"') for line, first in zip(lines, ids(usual)) if line.strip().strip('"') != first]
    if _are_known(longer, reading):
        return WHOLE_LINE
    best = max([usual, *delimiters], key=lambda delimiter: _are_known(ids(delimiter), reading))
    if best is None and not _are_known(ids(None), reading) and len(set(ids(None))) < len(set(lines)):
        # A first word that repeats is no id, unless the lines are as regular as those of a run.
        return WHOLE_LINE if len({len(line.split()) for line in lines}) > 1 and not reading.has_names else None
    return best


def _split_lines(chunk: bytes, first_line: int, delimiter: str | None, places: Places, width: int) -> pa.Table:
    """The last of `width` cells takes the rest of the line."""
    breaks = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in chunk else chunk
    lines = pc.split_pattern(pa.array([breaks], TEXT), "\n").flatten()
    is_data = ~mask_of(pc.match_substring_regex(lines, r"^\s*(#(\s|$)|$)"))
    lines = lines.filter(is_data)
    if delimiter is None:
        padded = pc.binary_join_element_wise(pc.utf8_ltrim(lines, " \t"), *pa.array(["\0 " * width, " "], TEXT))
        cells = pc.ascii_split_whitespace(padded, max_splits=width - 1)
    else:
        padded = pc.binary_join_element_wise(lines, *pa.array([delimiter * width, ""], TEXT))
        cells = pc.split_pattern(padded, delimiter, max_splits=width - 1)
    columns = {
        name: delimited.unquoted(pc.utf8_trim(pc.list_element(cells, place), f" \t\0{delimiter or ''}"))
        for name, place in places.items()
    }
    return without_empty_rows(pa.table({**columns, "line": np.flatnonzero(is_data) + first_line}))
