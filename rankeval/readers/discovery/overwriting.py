"""Whether a file is one that no report should replace."""

from rankeval.errors import NOT_A_RUN, InputError
from rankeval.io.sources import File
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.discovery.listing import entries_at
from rankeval.readers.discovery.strays import NESTED_JSON, may_be_a_run
from rankeval.readers.formats import first_rows
from rankeval.readers.reading import Kind, Reading

KINDS: tuple[Kind, ...] = ("run", "qrels")
# Any file at all may fail in these ways.
SAY_NOTHING = ("binary", "damaged", "encoding", "json", "long-line", "shape", "too-deep", "unreadable")


def reads_as_input(path: str) -> bool:
    """Whether a file holds a run or qrels, sound or broken. rankeval's reports and a blank judging sheet do not."""
    entries = entries_at(path)
    return any(_is_input(entry) if isinstance(entry, File) else entry.code == "damaged" for entry in entries)


def _is_input(file: File) -> bool:
    for kind in KINDS:
        reading = Reading(file.source, kind, with_defaults(ScoringOptions, {}), "thorough")
        try:
            if first_rows(reading):
                return True
        except InputError as error:
            reading.reported.append(error.problem)
        for problem in reading.problems():
            if problem.code in SAY_NOTHING:
                return may_be_a_run("", file.start) or bool(NESTED_JSON.match(file.start.decode(errors="replace")))
            is_blank_sheet = problem.message.endswith('"-".')  # As a table for the terminal shows a blank grade.
            if problem.severity == "error" and problem.code not in (NOT_A_RUN, "empty") and not is_blank_sheet:
                return True
    return False
