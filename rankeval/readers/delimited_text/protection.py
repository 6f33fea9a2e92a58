"""The apostrophe that keeps a spreadsheet from running or changing a cell of CSV, put on and taken off."""

import pyarrow as pa
import pyarrow.compute as pc

from rankeval.readers.frames import NUMBER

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
AT_RISK = rf"(?i)^'*({FORMULA}|({CONVERTED})$)"
# Excel shortens a number of twelve digits or more.
KEPT_AS_IT_IS = r"^'*(0|-?[1-9]\d{0,10})$"


def protected(cells: pa.Array, is_edited: bool = False) -> pa.Array:
    """Formulas always get an apostrophe. Ids such as 007 and 1e5 get one if the file `is_edited` in a spreadsheet.

    Text that looks protected already gets another, so that a reader can always take one off.
    """
    is_suspect = pc.match_substring_regex(cells, AT_RISK if is_edited else f"^('|{FORMULA})")
    if not pc.any(is_suspect).as_py():
        return cells
    is_wanted = pc.and_(is_suspect, _is_at_risk(cells))
    if not is_edited:
        is_wanted = pc.and_not(is_wanted, pc.match_substring_regex(cells, f"^{NUMBER.replace('inf|infinity', '0')}$"))
    return pc.if_else(is_wanted, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def unprotected(cells: pa.Array) -> pa.Array:
    is_protected = pc.and_(pc.starts_with(cells, "'"), _is_at_risk(cells))
    return pc.if_else(is_protected, pc.utf8_slice_codeunits(cells, 1), cells)


def _is_at_risk(cells: pa.Array) -> pa.Array:
    return pc.and_not(pc.match_substring_regex(cells, AT_RISK), pc.match_substring_regex(cells, KEPT_AS_IT_IS))
