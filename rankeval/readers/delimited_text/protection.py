"""Only until its importers have moved."""

from rankeval.readers.delimited_text.cells import FORMULA as FORMULA
from rankeval.readers.delimited_text.cells import protected as protected
