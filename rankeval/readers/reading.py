"""One pass over one input: what is being read, and what has been found wrong with it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import pandas as pd
import pyarrow as pa

from rankeval.errors import InputError, Problem, Severity, plural
from rankeval.io.sources import Source
from rankeval.options.scoring import ScoringOptions

Kind = Literal["run", "qrels"]

# A block is parsed when it is called, so that whichever thread is free can do it.
LazyFrame = Callable[[], pd.DataFrame]

# "strict" stops at the first error. "thorough" goes on, to find every problem. "lenient" refuses nothing that
# another tool would score, since `trec-eval` and `verify` exist to give that tool's number.
Mode = Literal["strict", "thorough", "lenient"]


class Reading:
    """Collects problems from any thread. With `groups`, the second column of the qrels is read too."""

    def __init__(
        self, source: Source, kind: Kind, options: ScoringOptions, mode: Mode = "strict", *, groups: bool = False
    ) -> None:
        self.source = source
        self.kind = kind
        self.options = options
        self.mode = mode
        self.groups = groups
        self.format: str = options["run_format"] if kind == "run" else options["qrels_format"]
        self.value = "score" if kind == "run" else "relevance"
        self.tags_matter = mode == "thorough"
        self.splits_runs = False  # Whether a column that names each row's run is read, as `system`.
        self.only_ids_matter = False  # If so, nobody asks whether its values are scores, ranks or grades.
        self.known_ids: pa.Array | None = None  # In a list with no header, they show where an id ends.
        self.has_names = False  # Whether such a list starts its lines with names, which often hold spaces.
        self.on_tag: Callable[[int, str], None] | None = None  # Hears each block's first line, and its last tag.

        # What the reader learns on the way.
        self.unit = "line"
        self.digest = ""
        self.is_plain_trec = False
        self.column_names: dict[str, str] = {}  # What the input calls each column that was found by its name.
        self.is_changed = False  # By a step, before ranking.
        self.has_scores = True  # Otherwise ranks or the order of a list stand in for them, negated.
        self.empty_queries: list[pa.Array] = []  # Ids of queries that are named, but have no row.
        self.reported: list[Problem] = []

    def again(self) -> Reading:
        """A second pass, which fails if the file has changed since the first."""
        again = Reading(self.source, self.kind, self.options, self.mode, groups=self.groups)
        again.digest = self.digest
        return again

    @property
    def units(self) -> str:
        return plural(self.unit)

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
