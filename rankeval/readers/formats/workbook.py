"""The cells of a workbook's sheets, within limits, and with the error values that the library reads as blanks."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import IO, Any

from rankeval.arrays.segments import remembered
from rankeval.errors import NOT_A_RUN, InputError, quoted
from rankeval.readers.reading import Reading
from rankeval.readers.tables import SAMPLE_ROWS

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
VALUE = re.compile(rb"<(?:\w+:)?v>([^<]+)")
MAY_LACK_A_VALUE = re.compile(rb' t="e"|</f>(?!<v>[^<])')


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
    value = VALUE.search(cell)
    if b' t="e"' in cell:
        return Fault(f"the error {value[1].decode(errors='replace') if value else 'value'}. Mend its formula")
    if b"</f>" in cell and not value and b' t="str"' not in cell:
        return Fault("a formula with no saved result. Open the workbook in a spreadsheet, and save it again")
    return None
