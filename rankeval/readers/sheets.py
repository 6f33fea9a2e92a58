"""The cells of a workbook's sheets, within limits, and with the error values that the library reads as blanks."""

import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any
from xml.etree import ElementTree

from rankeval.errors import NOT_A_RUN, quoted
from rankeval.readers.reading import Reading

# The library holds every cell of the rectangle around a sheet's values, in 32 bytes each.
MOST_CELLS = 16 << 20
MOST_EXPANSION = 200
ALWAYS_FINE = 32 << 20

CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>'
FAR_COLUMN = re.compile(rb' r="([A-Z]{2,3})\d+"[^>]*(?<!/)>')
FILLED_CELL = re.compile(CELL + rb"(.*?)</(?:\w+:)?c>", re.DOTALL)
VALUE = re.compile(rb"<(?:\w+:)?v>([^<]+)")
MAY_LACK_A_VALUE = re.compile(rb' t="e"|</f>(?!<v>[^<])')


@dataclass(frozen=True)
class Fault:
    """Stands for a cell that holds an error, or a formula that was never computed."""

    words: str


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: list[list[Any]]


def read_sheets(file: IO[bytes], reading: Reading) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(file) as package:
            _require_fair_size(package, reading)
            faults = {name: _faults(package.open(path), name, reading) for name, path in _sheet_paths(package)}
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        sheets = [
            Sheet(name, book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False))
            for name in faults
        ]
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError, NotImplementedError) as error:
        is_other_document = re.search(r"\.(docx?|pptx?|od[tpg]|epub|db)$", reading.source.label, re.IGNORECASE)
        message = f"not a readable xlsx workbook ({error}). Save it as xlsx with no password, or as CSV."
        raise reading.fatal(NOT_A_RUN if is_other_document else "damaged", message) from None
    for sheet in sheets:
        for (row, column), fault in faults[sheet.name].items():
            sheet.rows.extend([] for _ in range(row + 1 - len(sheet.rows)))
            sheet.rows[row].extend([""] * (column + 1 - len(sheet.rows[row])))
            sheet.rows[row][column] = fault
    return sheets


def _require_fair_size(package: zipfile.ZipFile, reading: Reading) -> None:
    size = sum(part.file_size for part in package.infolist())
    if size > max(ALWAYS_FINE, MOST_EXPANSION * sum(part.compress_size for part in package.infolist())):
        message = f"the workbook unpacks to over {MOST_EXPANSION} times its size, which is the limit. Save it as CSV."
        raise reading.fatal("too-large", message)


def _sheet_paths(package: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    links = ElementTree.fromstring(package.read("xl/_rels/workbook.xml.rels"))
    targets = {link.get("Id"): link.attrib["Target"] for link in links if link.attrib["Type"].endswith("/worksheet")}
    for sheet in ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind("{*}sheets/{*}sheet"):
        link = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        if target := targets.get(link):
            yield sheet.attrib["name"], target[1:] if target.startswith("/") else f"xl/{target}"


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _whole_rows(part: IO[bytes]) -> Iterator[bytes]:
    held = b""
    while chunk := part.read(1 << 20):
        rows, end, held = (held + chunk).rpartition(b"row>")
        yield rows + end


def _faults(part: IO[bytes], name: str, reading: Reading) -> dict[tuple[int, int], Fault]:
    """By row and column, counted from 0. On the way, a sheet that is too large is refused."""
    faults = {}
    height = 0
    width = 1
    for text in _whole_rows(part):
        width = max(width, *map(_column_number, {b"A", *FAR_COLUMN.findall(text)}))
        last_filled = max(text.rfind(b"v>"), text.rfind(b"is>"), 0)
        if last := re.compile(rb' r="[A-Z]*(\d+)"').match(text, max(0, text.rfind(b' r="', 0, last_filled))):
            height = max(height, int(last[1]))
        if height * width > MOST_CELLS:
            message = (
                f"the sheet {quoted(name)} reaches over {height:,} rows and {width:,} columns, and the limit is "
                f"{MOST_CELLS:,} cells. Delete any stray cell far from the table, or save it as CSV."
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
