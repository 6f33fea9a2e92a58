"""One pass over one input: what is being read, and what has been found wrong with it."""

import shlex
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import pyarrow as pa

from rankeval.errors import InputError, Problem, Severity, plural, some
from rankeval.io.sources import Source
from rankeval.options.reading import option_pairs
from rankeval.options.scoring import ScoringOptions

# What an input is read as. "exclude" is pairs of a query and a document, and "table" is any other table.
Kind = Literal["run", "qrels", "exclude", "table"]

# Columns of one length, from NumPy or Arrow, by name.
Frame = dict[str, Any]

# A block is parsed when it is called, so that whichever thread is free can do it.
LazyFrame = Callable[[], Frame]

# "strict" stops at the first error. "thorough" goes on, to find every problem. "lenient" refuses nothing that
# another tool would score, since `trec-eval` and `verify` exist to give that tool's number.
Mode = Literal["strict", "thorough", "lenient"]

VALUES = {"run": "score", "qrels": "relevance"}
MAX_EXPANSION = 200
ALWAYS_HELD = 64 << 20


class Reading:
    """Collects problems from any thread.

    With `groups`, the second column of the qrels is read too. With `every_role`, so is the assessor, apart from it.
    """

    def __init__(
        self,
        source: Source,
        kind: Kind,
        options: ScoringOptions,
        mode: Mode = "strict",
        *,
        groups: bool = False,
        every_role: bool = False,
    ) -> None:
        self.source = source
        self.kind = kind
        self.options = options
        self.mode = mode
        self.groups = groups
        self.every_role = every_role
        given: Any = options
        self.format: str = given.get(f"{kind}_format", "auto")
        self.stated = dict(option_pairs(given.get(f"{kind}_columns") or {}))  # The user's path for each role.
        self.value = VALUES.get(kind, "")
        self.splits = False  # Whether the column that names each row's run is read.
        self.known_ids: pa.Array | None = None  # In a list with no header, they show where an id ends.
        self.has_names = False  # Whether such a list starts its lines with names, which often hold spaces.
        self.on_tag: Callable[[int, str], None] | None = None  # Hears each block's first line, and its last tag.

        # What the reader learns on the way.
        self.unit = "line"
        self.digest = ""
        self.head = b""  # The first bytes of a file, unpacked.
        self.stored_size = 0  # How many bytes of the file have been read.
        self.column_names: dict[str, str] = {}  # The path of each role, where the input names its fields.
        self.is_inferred = False  # Whether a role was filled by a name other than its own.
        self.guessed = ""  # If so, and another field could be the document, an option for each that could.
        self.applied: set[str] = set()  # Those of the options about fields and grades that had something to apply to.
        self.is_plain_trec = False
        self.is_listed = False  # Whether a run's documents come as lists, whose order is a ranking.
        self.is_changed = False  # By a step, before ranking.
        self.has_scores = True  # Otherwise ranks or the order of a list stand in for them, negated.
        self.empty_queries: list[pa.Array] = []  # Ids of queries that are named, but have no row.
        self.empty_runs: list[pa.Array] = []  # If it `splits`, the run of each of those.
        self.reported: list[Problem] = []

    def again(self) -> Reading:
        """A second pass, which fails if the file has changed since the first."""
        again = Reading(self.source, self.kind, self.options, self.mode, groups=self.groups, every_role=self.every_role)
        again.digest = self.digest
        again.stated = self.stated
        return again

    @property
    def units(self) -> str:
        return plural(self.unit)

    @property
    def asked(self) -> list[str]:
        """The names in the user's paths, which may be those of properties."""
        return [step for path in self.stated.values() for step in path.split(".") if step]

    @property
    def labels(self) -> tuple[str, ...]:
        """The roles that are read where the input has them, beside the query, the document and its values."""
        if self.kind != "qrels":
            return ("run",) if self.splits else ()
        return (
            ("assessor",) * self.every_role + ("subtopic", "subgroup") * (self.groups or self.every_role) + ("stratum",)
        )

    def option(self, **paths: str) -> str:
        """The option that states these paths beside those that the user has stated, ready to be pasted."""
        pairs = ",".join(f"{role}={path}" for role, path in (self.stated | paths).items())
        return f"--{self.kind}-columns {shlex.quote(pairs)}"

    def chosen_part[Part](self, parts: list[tuple[str, Part]], what: str) -> Part:
        """The only part of a file that holds data, or the one that the `subset` option names."""
        wanted = self.options["subset"]
        matching = [part for name, part in parts if len(parts) == 1 or wanted in (name, *name.split("/"))]
        if len(matching) != 1:
            names = some([name for name, _ in parts], limit=12) or "none"
            raise self.fatal("ambiguous-subset", f"the {what} are {names}. Choose one with --subset.")
        return matching[0]

    def require_room(self, held: int) -> None:
        """A small compressed file can repeat itself without end, so what is held of it has a limit."""
        if self.source.open and not self.source.parts and held > max(ALWAYS_HELD, MAX_EXPANSION * self.stored_size):
            message = f"it takes over {MAX_EXPANSION} times its size in memory, which is the limit. Unpack it first."
            raise self.fatal("too-large", message)

    def problem(self, severity: Severity, code: str, message: str, line: Any = None, **more: Any) -> Problem:
        place = None if line is None else int(line)
        more["count"] = int(more.get("count", 1))
        return Problem(severity, code, message, self.source.name, self.source.label, place, unit=self.unit, **more)

    def fatal(self, code: str, message: str, line: Any = None, **more: Any) -> InputError:
        """An error after which nothing more can be read."""
        return InputError(self.problem("error", code, message, line, **more))

    def no_rows(self) -> InputError:
        """The error for an input that gave no rows, perhaps because each was refused."""
        refusals = [problem for problem in self.problems() if problem.severity == "error"]
        what = "there are no rows" if self.source.open is None else "the file is empty: it holds no rows"
        if any(problem.code == "not-judged-yet" for problem in self.reported):
            what = "no grade has been filled in yet"
        return InputError(refusals[0]) if refusals else self.fatal("empty", f"{what}.")

    def refuse(self, code: str, message: str, line: Any = None, **more: Any) -> None:
        """An error in some rows. A thorough reading goes on without them."""
        if self.mode != "thorough":
            raise self.fatal(code, message, line, **more)
        self.report("error", code, message, line, **more)

    def report(self, severity: Severity, code: str, message: str, line: Any = None, **more: Any) -> None:
        self.reported.append(self.problem(severity, code, message, line, **more))

    def problems(self) -> list[Problem]:
        """One problem of each kind: the earliest, with the count of all."""
        merged: dict[str, Problem] = {}
        for problem in sorted(self.reported, key=lambda found: (found.line is None, found.line or 0)):
            first = merged.get(problem.code)
            merged[problem.code] = replace(first, count=first.count + problem.count) if first else problem
        return list(merged.values())
