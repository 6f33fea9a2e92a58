"""What spreadsheets do to cells: decimal commas, damaged ids, and the apostrophe that keeps a cell as it is."""

import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import mask_of
from rankeval.arrays.segments import Ints
from rankeval.errors import quoted
from rankeval.readers.reading import Reading
from rankeval.readers.values import NUMBER, contiguous

FORMULA = r"\s*[=+\-@]|[\t\r]"
MONTH = (
    "jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|"
    "nov(ember)?|dec(ember)?"
)
# What a spreadsheet takes for a number, a date, a time or a truth value, and then saves in its own way.
CONVERTED = (
    r"[$€£(.,]*\d[\d .,:/%$€£)+\-et]*( ?[ap]m| [ap])?|"
    rf"\d+[-/ ]?({MONTH})[-/ ]?\d*|({MONTH})[-/ ]?\d[\d ,\-/]*|true|false"
)
ROUNDED = r"\d[.,]\d+E\+\d+"
ERROR_VALUE = r"#(N/A|(REF|VALUE|DIV/0|NUM|NULL)!|NAME\?)"
THOUSANDS = r"[1-9]\d{0,2}\.\d{3}"
AT_RISK = rf"(?i)^'*({FORMULA}|({CONVERTED}|{ERROR_VALUE})$)"
# Excel shortens a number of twelve digits or more.
KEPT_AS_IT_IS = r"^'*(0|-?[1-9]\d{0,10})$"


def protected(cells: pa.Array, is_edited: bool = False) -> pa.Array:
    """Formulas always get an apostrophe. Ids such as 007 and 1e5 get one if the file `is_edited` in a spreadsheet.

    So does what a reader would take for a spreadsheet's damage. Text that looks protected already gets another,
    so that a reader can always take one off.
    """
    is_suspect = pc.match_substring_regex(cells, AT_RISK if is_edited else f"^('|{FORMULA}|({ERROR_VALUE}|{ROUNDED})$)")
    if not pc.any(is_suspect).as_py():
        return cells
    is_wanted = pc.and_(is_suspect, _is_at_risk(cells))
    if not is_edited:
        is_signed_number = pc.match_substring_regex(
            cells, f"^{NUMBER.replace('inf|infinity', '0').replace('[+-]?', '[+-]', 1)}$"
        )
        is_wanted = pc.and_not(is_wanted, is_signed_number)
    return pc.if_else(is_wanted, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def unprotected(cells: pa.Array) -> pa.Array:
    is_protected = pc.and_(pc.starts_with(cells, "'"), _is_at_risk(cells))
    return pc.if_else(is_protected, pc.utf8_slice_codeunits(cells, 1), cells)


def _is_at_risk(cells: pa.Array) -> pa.Array:
    return pc.and_not(pc.match_substring_regex(cells, AT_RISK), pc.match_substring_regex(cells, KEPT_AS_IT_IS))


def refuse_damaged_ids(ids: pa.Array, lines: Ints, reading: Reading) -> None:
    for pattern, cause in (
        (f"^{ROUNDED}$", "was rounded by a spreadsheet. Format the column as text, and enter the ids again"),
        (f"^{ERROR_VALUE}$", "is a spreadsheet's error value. Mend its formula"),
        (r"[\r\n]", "runs over several lines. Look for a quotation mark that is not closed"),
    ):
        if (wrong := mask_of(pc.match_substring_regex(ids, pattern))).any():
            first = int(wrong.argmax())
            reading.refuse("damaged-id", f"the id {quoted(ids[first])} {cause}.", lines[first], count=wrong.sum())


def with_decimal_points(cells: pa.Array, are_commas_usual: bool) -> pa.Array:
    """Read commas as decimal marks, unless they could be separating thousands."""
    numbers = contiguous(cells)
    with_comma = numbers.filter(pc.match_substring(numbers, ","))
    if not len(with_comma) or pc.any(pc.match_substring(numbers, ".")).as_py():
        return numbers
    if not are_commas_usual and pc.all(pc.match_substring_regex(with_comma, r"^[+-]?[1-9]\d{0,2}(,\d{3})+$")).as_py():
        return numbers
    return pc.replace_substring(numbers, ",", ".")


def refuse_points_in_thousands(numbers: pa.Array, name: str, reading: Reading) -> None:
    """Where decimal commas are usual, 1.500 beside 900 is more than it."""
    with_point = numbers.filter(pc.match_substring(numbers, "."))
    if len(with_point) < len(numbers) and pc.all(pc.match_substring_regex(with_point, f"^{THOUSANDS}$")).as_py():
        message = (
            f"the point in {quoted(with_point[0])}, in the column {quoted(name)}, could separate thousands or "
            "decimals. Write numbers with no thousands separator, or with decimal commas."
        )
        raise reading.fatal("ambiguous-number", message)
