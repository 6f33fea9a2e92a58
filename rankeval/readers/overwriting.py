"""Whether a file is one that no report should replace."""

from rankeval.errors import NOT_A_RUN, InputError
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.formats import first_rows
from rankeval.readers.listing import File, entries_at
from rankeval.readers.reading import Kind, Reading
from rankeval.readers.strays import NESTED_JSON, may_be_a_run

KINDS: tuple[Kind, ...] = ("run", "qrels")
# Any file at all may fail in these ways.
SAY_NOTHING = ("binary", "damaged", "encoding", "json", "long-line", "shape", "too-deep", "unreadable")


def reads_as_input(path: str) -> bool:
    """Whether a file holds a run or qrels, sound or broken. rankeval's reports and a blank judging sheet do not."""
    entries = entries_at(path)
    return any(_is_input(entry) if isinstance(entry, File) else entry.code == "damaged" for entry in entries)


def _is_input(file: File) -> bool:
    for kind in KINDS:
        try:
            if first_rows(Reading(file.source, kind, with_defaults(ScoringOptions, {}))):
                return True
        except InputError as error:
            if error.problem.code in SAY_NOTHING:
                return may_be_a_run("", file.start) or bool(NESTED_JSON.match(file.start.decode(errors="replace")))
            if error.problem.code not in (NOT_A_RUN, "empty"):
                return True
    return False
