"""trec_eval's command line, in its two versions. How their scores differ is in measures/conventions.py."""

import getopt
import re
from dataclasses import dataclass, replace

from rankeval.errors import MeasureError, RankevalError, quoted
from rankeval.measures import catalog
from rankeval.measures.names import Request, measures_named, parse
from rankeval.measures.registry import REGISTRY
from rankeval.measures.trec_sets import ROW_ORDER, SETS, TEXT_ROWS, members
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ConventionName, ScoringOptions
from rankeval.ranking.groups import Assessors
from rankeval.ranking.judged import JudgedRanking
from rankeval.ranking.preferences import Preferences

# Short flag, long flag, the name of its value, and help.
FLAGS = (
    ("q", "query_eval_wanted", "", "Print each query's rows too"),
    ("m", "measure", "NAME[.PARAMS]", "A measure or a set; repeatable. Default: official"),
    ("c", "complete_rel_info_wanted", "", "Average over all judged queries"),
    ("l", "level_for_rel", "N", "The lowest relevant grade. Default: 1"),
    ("n", "nosummary", "", "Leave out the rows for all"),
    ("J", "Judged_docs_only", "", "Drop unjudged documents from the ranking"),
    ("M", "Max_retrieved_per_topic", "N", "Keep the first N documents of each query"),
    ("N", "Number_docs_in_coll", "N", "The size of the collection, for utility"),
    ("R", "Rel_info_format", "FORMAT", "qrels (default), qrels_jg, prefs or qrels_prefs"),
    ("T", "Results_format", "FORMAT", "trec_results"),
    ("Z", "Zscore", "FILE", "Print z-scores, from lines of: query measure mean deviation"),
    ("D", "Debug_level", "N[.QUERY]", "Evaluate only this query. No traces are printed"),
    ("o", "Output_old_results_format", "", "Accepted, with no effect"),
    ("", "convention", "NAME", "trec_eval-10 (default), or trec_eval-9 to behave as 9.0.8"),
    ("v", "version", "", "Print the version"),
    ("h", "help", "", "Print this, and the definition of each measure named by -m"),
)
STRUCTURES = {"qrels": JudgedRanking, "qrels_jg": Assessors, "prefs": Preferences, "qrels_prefs": Preferences}


@dataclass(frozen=True)
class Version:
    """How a version differs as a program."""

    number: str
    convention: ConventionName
    missing: str  # What becomes of a missing query without -c.
    scores_missing_queries: bool  # With -c, as a ranking of one unknown document. Otherwise they are just 0.
    status_without_common_query: int


VERSIONS = {
    "trec_eval-10": Version("10.0", "trec_eval-10", "error", True, 4),
    "trec_eval-9": Version("9.0.8", "trec_eval-9", "skip", False, 7),
}


class TrecEvalExit(RankevalError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status

    def __str__(self) -> str:
        return self.args[0]  # `trec_eval` takes flags in Python too.


@dataclass(frozen=True)
class TextRow:
    printed: str
    length: int = 10


@dataclass(frozen=True)
class Flags:
    qrels: str
    run: str
    options: ScoringOptions
    rows: list[Request | TextRow]
    depth: int | None
    per_query: bool
    summary: bool
    z_file: str | None

    @property
    def requests(self) -> list[Request]:
        """Text rows need a ranking too, so there is always one."""
        return [row for row in self.rows if isinstance(row, Request)] or parse("num_q")


def split_flags(arguments: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Each flag's values under its short name, and the files."""
    short = "".join(flag + ":" * bool(value) for flag, _, value, _ in FLAGS if flag)
    long = [name + "=" * bool(value or flag == "o") for flag, name, value, _ in FLAGS]
    known = {f"--{name}": flag or name for flag, name, _, _ in FLAGS}
    # trec_eval has no --convention, so there these are short for its only other flag that starts so.
    arguments = ["-c" if word in ("--c", "--co") else word for word in arguments]
    try:
        pairs, files = getopt.gnu_getopt(arguments, short, long)
    except getopt.GetoptError as error:
        raise TrecEvalExit(f"{error}. See: rankeval trec-eval -h", 1) from None
    given: dict[str, list[str]] = {}
    for flag, value in pairs:
        given.setdefault(known.get(flag, flag[1:]), []).append(value)
    return given, files


def version_for(given: dict[str, list[str]]) -> Version:
    convention = given.get("convention", ["trec_eval-10"])[-1]
    if convention not in VERSIONS:
        raise TrecEvalExit(f"--convention must be {' or '.join(VERSIONS)}.", 1)
    return VERSIONS[convention]


def parse_flags(arguments: list[str]) -> Flags:
    given, files = split_flags(arguments)
    last = {flag: values[-1] for flag, values in given.items()}
    version = version_for(given)
    kind = last.get("R", "qrels")
    rows = _rows(given.get("m", ["official"]), version.convention, _whole(last, "N", 0))
    if len(files) != 2:
        raise TrecEvalExit("Give two files: rankeval trec-eval [options] QRELS RUN", 1)
    if kind not in STRUCTURES or last.get("T", "trec_results") != "trec_results":
        raise TrecEvalExit(f"-R must be one of {', '.join(STRUCTURES)}, and -T must be trec_results.", 2)
    for row in rows:
        if isinstance(row, Request) and row.printed != "num_q" and row.measure.structure is not STRUCTURES[kind]:
            raise TrecEvalExit(f"{row.printed} cannot be computed from -R {kind}.", 4)
    query = last.get("D", "").partition(".")[2]
    settings = {
        "rel": _whole(last, "l", 1),
        "judged_only": "J" in given,
        "missing": "zero" if "c" in given else version.missing,
        "queries": [query] if query else None,
        "convention": version.convention,
        "qrels_format": "prefs" if kind == "prefs" else "auto",
    }
    options = with_defaults(ScoringOptions, settings)
    depth = _whole(last, "M", 0) if "M" in given else None
    return Flags(files[0], files[1], options, rows, depth, "q" in given, "n" not in given, last.get("Z"))


def _whole(values: dict[str, str], flag: str, default: int) -> int:
    """trec_eval reads the leading digits. With none it takes 0, which would be a silently wrong number."""
    found = re.match(r"\s*\+?(\d{1,18})(?!\d)", values.get(flag, str(default)))
    if not found:
        raise TrecEvalExit(f"-{flag} takes a whole number, 0 or more, not {quoted(values[flag])}.", 1)
    return int(found[1])


def _rows(names: list[str], convention: ConventionName, collection_size: int) -> list[Request | TextRow]:
    """A measure's own parameters replace those from a set. Several lists are merged."""
    asked: dict[str, list[str]] = {}
    for name in names:
        base, dot, text = name.partition(".")
        if base not in (*ROW_ORDER, *SETS) or (dot and not text):
            raise TrecEvalExit(f"trec_eval has no measure {quoted(name)}. rankeval eval takes other spellings.", 1)
        for member in members(base, convention):
            asked.setdefault(member, []).extend([] if base in SETS else [text])
    rows: list[Request | TextRow] = []
    for base in filter(asked.__contains__, ROW_ORDER):
        found = {
            row.printed if isinstance(row, TextRow) else row.label: row
            for text in asked[base] or [""]
            for row in _named(base, text)
        }
        rows += sorted(found.values(), key=_place_in_list)
    return [
        replace(row, given=row.given | {"collection_size": collection_size})
        if isinstance(row, Request) and "collection_size" in row.measure.parameters
        else row
        for row in rows
    ]


def _named(base: str, text: str) -> list[Request] | list[TextRow]:
    if base in TEXT_ROWS:
        return [
            TextRow(f"{base}_{text}", _whole({"m": text}, "m", 0)) if text and base == "relstring" else TextRow(base)
        ]
    takes_parameters = any(measure.trec.get(base) for measure in REGISTRY.values())
    try:
        requests = parse(f"{base}.{text}" if text and takes_parameters else base)
    except MeasureError as error:
        raise TrecEvalExit(str(error), 4 if base == "utility" else 2) from None
    return [replace(request, label=f"{request.printed} {request.given}") for request in requests]


def _place_in_list(row: Request | TextRow) -> float:
    return row.given.get(row.measure.at or "", 0) if isinstance(row, Request) else 0


def usage(names: list[str]) -> str:
    lines = [
        "Usage: rankeval trec-eval [OPTIONS] QRELS RUN",
        "",
        "  Behave as trec_eval 10.0, with its exit statuses.",
        "",
        "Options:",
    ]
    for short, long, value, text in FLAGS:
        lines += [f"  {f'-{short}, ' if short else ''}--{long} {value}".rstrip(), f"        {text}."]
    measures = [
        measure for name in names if name.partition(".")[0] not in TEXT_ROWS for measure in measures_named(name)
    ]
    return "\n".join([*lines, "", *(catalog.describe(measure, 80) for measure in measures)])
