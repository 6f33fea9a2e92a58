"""One pass over one input: what is being read, and what has been found wrong with it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from rankeval.errors import InputError, Problem, Severity, plural
from rankeval.options import Options
from rankeval.readers.sources import Source

Kind = Literal["run", "qrels"]

# A block is parsed when it is called, so that whichever thread is free can do it.
LazyFrame = Callable[[], pd.DataFrame]


class Reading:
    """Collects findings from any thread. Unless it is `thorough`, the first error ends it."""

    def __init__(
        self,
        source: Source,
        kind: Kind,
        options: Options,
        *,
        thorough: bool = False,
        groups: bool = False,
        strict_comments: bool = True,
    ) -> None:
        self.source, self.kind, self.options = source, kind, options
        self.thorough, self.groups, self.strict_comments = thorough, groups, strict_comments
        self.format: str = options.run_format if kind == "run" else options.qrels_format
        self.value = "score" if kind == "run" else "relevance"
        self.unit = "line"
        self.digest = ""
        self.is_plain_trec = False
        self.tags_matter = thorough
        self.last_tags: dict[int, str] = {}
        self.found: list[Problem] = []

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
        return InputError(refusals[0]) if refusals else self.fatal("empty", f"{what}.")

    def refuse(self, code: str, message: str, line: Any = None, **more: Any) -> None:
        """An error in some rows. A thorough reading goes on without them."""
        if not self.thorough:
            raise self.fatal(code, message, line, **more)
        self.report("error", code, message, line, **more)

    def report(self, severity: Severity, code: str, message: str, line: Any = None, **more: Any) -> None:
        self.found.append(self.problem(severity, code, message, line, **more))

    def problems(self) -> list[Problem]:
        """One problem of each kind: the earliest, with the count of all."""
        merged: dict[str, Problem] = {}
        for problem in sorted(self.found, key=lambda found: (found.line is None, found.line or 0)):
            first = merged.get(problem.code)
            merged[problem.code] = replace(first, count=first.count + problem.count) if first else problem
        return list(merged.values())
