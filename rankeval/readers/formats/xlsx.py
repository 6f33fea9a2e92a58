"""Excel workbooks: within limits, and with the error values that the library reads as blanks."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT
from rankeval.arrays.segments import remembered
from rankeval.errors import NOT_A_RUN, InputError, quoted
from rankeval.readers.delimited_text.cells import THOUSANDS, with_decimal_points
from rankeval.readers.formats.text import are_titles
from rankeval.readers.names import is_report
from rankeval.readers.paths import KEY, VALUE
from rankeval.readers.reading import Reading
from rankeval.readers.streams import Content, held_whole
from rankeval.readers.tables import (
    SAMPLE_ROWS,
    Batch,
    IsHeader,
    Table,
    Wanted,
    batch_of,
    distinct_names,
    without_empty_rows,
)
from rankeval.readers.values import NUMERIC_ROLES, WORDS, cell_as_text

# The library holds every cell of the rectangle around a sheet's values, in 32 bytes each.
MAX_CELLS = 16 << 20
MAX_EXPANSION = 200
ALWAYS_FINE = 32 << 20

TOP_SIZE = 4 << 20
BROKEN_PACKAGE = (zipfile.BadZipFile, SyntaxError, KeyError, RuntimeError, ValueError)
OTHER_DOCUMENT = re.compile(r"\.(docx?|pptx?|od[tpg]|epub|db)$", re.IGNORECASE)

ROW = re.compile(rb'<((?:\w+:)?)row\b(?:[^>]*? r="(\d+)")?')
CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>'
FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>]*(?<!/)>')
FILLED_CELL = re.compile(CELL + rb"(.*?)</(?:\w+:)?c>", re.DOTALL)
PLACE = re.compile(rb' r="[A-Z]*(\d+)"')
STORED_VALUE = re.compile(rb"<(?:\w+:)?v>([^<]+)")
MAY_LACK_A_VALUE = re.compile(rb' t="e"|</f>(?!<v>[^<])')

# A spreadsheet keeps 15 digits of a number.
EXACT_IN_A_SHEET = 10**15
SHEETS_ABOUT_THE_DATA = ("columns", "provenance", "provenance_json")  # In rankeval's own workbooks.


def table(content: Content, reading: Reading, is_header: IsHeader) -> Table:
    reading.unit = "row"
    book = Workbook(held_whole(content, reading), reading)
    sheet, start = _find_table(book, is_header, reading)
    top = book.tops[sheet]
    width = len(top[0])
    names = distinct_names([str(cell).strip() for cell in top[start - 1]] if start else [KEY, *[VALUE] * (width - 1)])

    def batches(wanted: Wanted) -> Iterator[Batch]:
        rows = book.rows(sheet)
        columns = {}
        for name, role in wanted.items():
            cells = _cells(rows, start, names.index(name), reading)
            if role in ("query_id", "doc_id", "id"):
                _check_ids(cells, role, start + 1, reading)
            columns[name] = with_decimal_points(_as_text(cells), False) if role in NUMERIC_ROLES else _as_text(cells)
        yield without_empty_rows(columns, np.arange(start, len(rows)) + 1)

    sample = batch_of(
        (name, _as_text([row[place] for row in top[start:] if place < len(row)])) for place, name in enumerate(names)
    )
    # Text such as 12.345 has come from a place with decimal commas, or else it would be a number.
    every_cell = (cell for row in book.rows(sheet) for cell in row) if reading.kind == "table" else ()
    is_foreign = any(isinstance(cell, str) and re.fullmatch(THOUSANDS, cell) for cell in every_cell)
    return Table(sample, batches, has_header=bool(start), has_decimal_commas=is_foreign)


def _find_table(book: Workbook, is_header: IsHeader, reading: Reading) -> tuple[str, int]:
    """The sheet, and how many rows stand above its data, of which the last is the header."""
    headed = []
    is_ours = "provenance" in book.tops
    for name, top in book.tops.items():
        is_aside = name in SHEETS_ABOUT_THE_DATA or (reading.kind != "table" and any(map(is_report, top[:1])))
        if not (is_ours and is_aside) and (places := [place for place, row in enumerate(top) if is_header(row)]):
            headed.append((name, (name, places[0])))
    if not reading.options["subset"] and is_ours:
        headed = [each for each in headed if each[0].startswith("per_query")] or headed
    filled = [(name, name) for name, top in book.tops.items() if top]
    if not filled:
        raise reading.no_rows()
    if not headed and reading.kind == "table":
        return reading.chosen_part(filled, "sheets with data"), 0
    if not headed:  # The mapping will ask about a report's header, or else about the first of the fullest rows.
        rows = [(name, place + 1) for name, top in book.tops.items() for place in range(len(top))]
        return max(rows, key=lambda found: _likeness_to_a_header(book.tops[found[0]][found[1] - 1]))
    sheet, place = reading.chosen_part(headed, "sheets with data")
    above = [(number, _as_text(row).to_pylist()) for number, row in enumerate(book.tops[sheet][:place], 1) if any(row)]
    if not are_titles(above, len(book.tops[sheet][place]), reading):
        raise reading.fatal("columns", "there is data above this header. Move the header to the top.", place + 1)
    return sheet, place + 1


def _likeness_to_a_header(row: list[Any]) -> tuple[bool, int]:
    return is_report(row), sum(isinstance(cell, str) and cell != "" for cell in row)


def _cells(rows: Rows, start: int, place: int, reading: Reading) -> list[Any]:
    cells = [row[place] if place < len(row) else "" for row in rows[start:]]
    if Fault in set(map(type, cells)):
        faults = [(row, cell) for row, cell in enumerate(cells, start + 1) if isinstance(cell, Fault)]
        raise reading.fatal("error-cell", f"a cell holds {faults[0][1].words}.", faults[0][0], count=len(faults))
    return cells


def _as_text(cells: list[Any]) -> pa.Array:
    return pc.utf8_trim_whitespace(pa.array(map(cell_as_text, cells), TEXT))


def _check_ids(cells: list[Any], name: str, first_row: int, reading: Reading) -> None:
    numbers = [(row, cell) for row, cell in enumerate(cells, first_row) if not isinstance(cell, str)]
    for row, cell in numbers:
        if type(cell) not in (int, float) or cell % 1 or abs(cell) >= EXACT_IN_A_SHEET:
            message = (
                f"the spreadsheet has made the {WORDS.get(name, name)} a date or a rounded number: {quoted(cell)}. "
                "Format the column as text, and enter the ids again."
            )
            raise reading.fatal("damaged-id", message, row)
    if numbers:
        message = "ids are stored as numbers, so any leading zeros are gone. Format ids as text to keep them."
        reading.report("note", "numeric-ids", message, numbers[0][0], count=len(numbers))


@dataclass(frozen=True)
class Fault:
    """Stands for a cell that holds an error, or a formula that was never computed."""

    words: str


Rows = list[list[Any]]


class Workbook:
    """`tops` has the first rows of each sheet, so that only the sheet with the table need be read whole."""

    def __init__(self, file: IO[bytes], reading: Reading) -> None:
        self._file = file
        self._reading = reading
        with self._naming_faults():
            self._package = zipfile.ZipFile(file)
            _require_fair_size(self._package, reading)
            self._paths = dict(_sheet_paths(self._package))
            shortened = self._shortened()
            self.tops = self._read(shortened, zipfile.ZipFile(shortened), list(self._paths))

    @remembered
    def rows(self, name: str) -> Rows:
        with self._naming_faults():
            return self._read(self._file, self._package, [name])[name]

    def _read(self, file: IO[bytes], package: zipfile.ZipFile, names: list[str]) -> dict[str, Rows]:
        from python_calamine import CalamineWorkbook

        faults = {name: _faults(package.open(self._paths[name]), name, self._reading) for name in names}
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = {}
        for name in names:
            rows: Rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
            for (row, column), fault in faults[name].items():
                rows.extend([] for _ in range(row + 1 - len(rows)))
                rows[row].extend([""] * (column + 1 - len(rows[row])))
                rows[row][column] = fault
            sheets[name] = rows
        return sheets

    def _shortened(self) -> IO[bytes]:
        """A copy whose sheets end after their first rows. The library itself can only read a sheet whole."""
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as package:
            for path in dict.fromkeys(self._package.namelist()):
                if path in self._paths.values():
                    package.writestr(path, _top_of(self._package.open(path)))
                elif re.fullmatch(r"xl/(_rels/)?[^/]+|_rels/.*|\[Content_Types\].xml", path):
                    package.writestr(path, self._package.read(path))
        return copy

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        from python_calamine import CalamineError

        try:
            yield
        except InputError:
            raise
        except (CalamineError, *BROKEN_PACKAGE) as error:
            is_other_document = OTHER_DOCUMENT.search(self._reading.source.label)
            message = f"not a readable xlsx workbook ({error}). Save it as xlsx with no password, or as CSV."
            raise self._reading.fatal(NOT_A_RUN if is_other_document else "damaged", message) from None


def _top_of(sheet: IO[bytes]) -> bytes:
    text = b""
    while more := sheet.read(max(len(text), 1 << 16)):
        text += more
        rows = list(islice(ROW.finditer(text), SAMPLE_ROWS + 1))
        beyond = [row for number, row in enumerate(rows, 1) if int(row[2] or number) > SAMPLE_ROWS]
        if beyond or (rows and len(text) >= TOP_SIZE):
            end = (beyond or rows[-1:])[0]
            return text[: end.start()] + b"</%bsheetData></%bworksheet>" % (end[1], end[1])
    return text


def _require_fair_size(package: zipfile.ZipFile, reading: Reading) -> None:
    size = sum(part.file_size for part in package.infolist())
    if size > max(ALWAYS_FINE, MAX_EXPANSION * sum(part.compress_size for part in package.infolist())):
        message = f"the workbook unpacks to over {MAX_EXPANSION} times its size, which is the limit. Save it as CSV."
        raise reading.fatal("too-large", message)


def _sheet_paths(package: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    from xml.etree import ElementTree

    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links if link.attrib["Type"].endswith("/worksheet")}
    for sheet in ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if target := targets.get(link):
            yield sheet.attrib["name"], target[1:] if target.startswith("/") else f"xl/{target}"


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _whole_rows(part: IO[bytes]) -> Iterator[bytes]:
    held: list[bytes] = []
    while chunk := part.read(1 << 20):
        end = chunk.rfind(b"row>") + len(b"row>")
        if end >= len(b"row>"):
            yield b"".join([*held, chunk[:end]])
            held = []
            chunk = chunk[end:]
        held.append(chunk)
    yield b"".join(held)


def _faults(part: IO[bytes], name: str, reading: Reading) -> dict[tuple[int, int], Fault]:
    """By row and column, counted from 0. On the way, a sheet that is too large is refused."""
    faults = {}
    height = 0
    width = 1
    for text in _whole_rows(part):
        width = max(width, *map(_column_number, {b"A", *FAR_COLUMN.findall(text)}))
        last_filled = max(text.rfind(b"v>"), text.rfind(b"is>"), 0)
        if last := PLACE.match(text, max(0, text.rfind(b' r="', 0, last_filled))):
            height = max(height, int(last[1]))
        if height * width > MAX_CELLS:
            message = (
                f"the sheet {quoted(name)} reaches over {height:,} rows and {width:,} columns, and the limit is "
                f"{MAX_CELLS:,} cells. Delete any stray cell far from the table, or save it as CSV."
            )
            raise reading.fatal("too-large", message)
        for cell in FILLED_CELL.finditer(text) if MAY_LACK_A_VALUE.search(text) else ():
            if fault := _fault_in(cell[0]):
                faults[int(cell[2]) - 1, _column_number(cell[1]) - 1] = fault
    return faults


def _fault_in(cell: bytes) -> Fault | None:
    value = STORED_VALUE.search(cell)
    if b' t="e"' in cell:
        return Fault(f"the error {value[1].decode(errors='replace') if value else 'value'}. Mend its formula")
    if b"</f>" in cell and not value and b' t="str"' not in cell:
        return Fault("a formula with no saved result. Open the workbook in a spreadsheet, and save it again")
    return None
