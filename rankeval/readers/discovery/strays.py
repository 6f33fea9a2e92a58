"""Tells what only lies among runs from what may be a submission, and what no report should replace."""

import re

from rankeval.errors import NOT_A_RUN, InputError, Problem
from rankeval.io.sources import File, Source
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.blocks import first_rows
from rankeval.readers.lookalikes import RUN_LINE, may_be_a_run, text_of
from rankeval.readers.reading import Kind, Reading

NEVER_A_RUN = re.compile(
    r"\..*|~\$.*|__MACOSX|__pycache__|Icon\r|.*_\$folder\$|_SUCCESS|_(common_)?metadata|_(started|committed)_\d+"
    r"|(?i:thumbs\.db|desktop\.ini)"
)
SELDOM_A_RUN = re.compile(
    r"(readme|license|licence)(\.\w+)?|.*\.(md|py|sh|tex|ipynb|ya?ml|toml|ini|cfg|log|sha\d*|md5)|\w+sums",
    re.IGNORECASE,
)
SETTINGS = re.compile(r"(.*[\W_])?(param(eter)?s|config|args|settings|meta(data)?|stats|timings?)\.json", re.IGNORECASE)
NESTED_JSON = re.compile(r'\s*\{\s*"(?!provenance")[^"]*"\s*:\s*\{\s*"[^"]*"\s*:\s*[-\d]')
KINDS: tuple[Kind, ...] = ("run", "qrels")
OTHER_JSON = (NOT_A_RUN, "shape", "too-deep", "id-type")
# Any file at all may fail in these ways.
SAY_NOTHING = ("binary", "damaged", "encoding", "json", "long-line", "shape", "too-deep", "unreadable")


def is_never_a_run(path: str) -> bool:
    return any(NEVER_A_RUN.fullmatch(part) for part in path.split("/") if part not in (".", ".."))


def is_companion(file: File) -> bool:
    """A run may have any name, so the name counts only if the content agrees."""
    name = file.source.label.replace("\\", "/").split("/")[-1]
    if not (SETTINGS.fullmatch(name) or SELDOM_A_RUN.fullmatch(name)):
        return False
    text = text_of(file.start)
    outcomes = (_first_problems(file.source, kind) for kind in KINDS)
    if SETTINGS.fullmatch(name):  # Only sound JSON counts, since anything else may be what a crash has left.
        is_other_json = text.lstrip()[:1] in ("{", "[") and all(
            each and each[0].code in OTHER_JSON for each in outcomes
        )
        return is_other_json or _holds_parameters(text)
    may_be_input = any(not each or each[0].code == "columns" for each in outcomes)
    return 2 * len(RUN_LINE.findall(text)) <= len(text.splitlines()) and not may_be_input


def _holds_parameters(text: str) -> bool:
    """Whether the same short names have a number each in every inner dict, as k1 and b have for each fold."""
    inner = {tuple(re.findall(r'"([^"]*)"\s*:', each)) for each in re.findall(r"\{([^{}]*)\}", text)}
    are_parameters = len(inner) == 1 and all(re.fullmatch(r"[a-z_]+\d?", name) for names in inner for name in names)
    return are_parameters and bool(NESTED_JSON.match(text))


def _first_problems(source: Source, kind: Kind) -> list[Problem]:
    """None if its start gives rows or empty lists."""
    reading = Reading(source, kind, with_defaults(ScoringOptions, {}), "thorough")
    try:
        if first_rows(reading) or reading.empty_queries:
            return []
        raise reading.no_rows()
    except InputError as error:
        return [error.problem, *(problem for problem in reading.problems() if problem.severity == "error")]


def is_input(file: File) -> bool:
    """Whether a file holds a run or qrels, sound or broken. rankeval's reports and a blank judging sheet do not."""
    for kind in KINDS:
        if not (problems := _first_problems(file.source, kind)):
            return True
        for problem in problems:
            if problem.code in SAY_NOTHING:
                return may_be_a_run("", file.start) or bool(NESTED_JSON.match(text_of(file.start)))
            if problem.code not in (NOT_A_RUN, "empty"):
                return True
    return False
