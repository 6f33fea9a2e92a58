"""What can go wrong, and how it is put to the user."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

Severity = Literal["error", "warning", "note"]

# In a directory, a file that fails with this code is skipped instead.
SOMETHING_ELSE = "not-a-run"


@dataclass(frozen=True)
class Problem:
    """One kind of finding in one input: its first occurrence, and how often it occurs."""

    severity: Severity
    code: str
    message: str
    run: str = ""
    file: str = ""
    line: int | None = None
    query_id: str | None = None
    count: int = 1
    unit: str = "line"

    def __str__(self) -> str:
        place = self.file
        if self.line is not None:
            place += f":{self.line}" if self.unit == "line" else f", {self.unit} {self.line}"
        return printable(f"{place}: {self.message}" if place else self.message)


class RankevalError(Exception):
    """The base of every error that rankeval raises on purpose."""


class UsageError(RankevalError, ValueError):
    """Options or arguments that cannot be followed."""


class MeasureError(UsageError):
    """A measure's name or parameters are wrong, or do not suit the qrels."""


class UnknownMeasureError(MeasureError):
    """No measure has this name."""


class InputError(RankevalError, ValueError):
    """A file or table that cannot be scored. `problem` says where and why."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.problem = problem


class OutputError(RankevalError):
    """A report could not be written. Any earlier file of that name is unchanged."""


class ClusterError(RankevalError):
    """The Dask cluster cannot be reached, or has stopped working."""


class CheckError(RankevalError):
    """The comparison with ir-measures failed. `check` holds its findings."""

    def __init__(self, message: str, check: Any = None, problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.check, self.problems = check, problems


class RankevalWarning(UserWarning):
    """The input was scored, but is probably not what was meant."""


def quoted(text: object, limit: int = 60) -> str:
    """Users' text as it appears in a message."""
    text = printable(str(text))
    return f'"{text[:limit]}..."' if len(text) > limit else f'"{text}"'


def printable(text: str) -> str:
    """Control characters are spelled out, so that none reaches a terminal."""
    return text if text.isprintable() else "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def some(items: Any, total: int | None = None, limit: int = 3) -> str:
    """The first few of many."""
    rest = (len(items) if total is None else total) - limit
    return ", ".join(quoted(item) for item in items[:limit]) + (f" and {rest:,} more" if rest > 0 else "")


def plural(noun: str) -> str:
    return noun[:-1] + "ies" if noun.endswith("y") else noun + "s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def in_brief(problems: Iterable[Problem]) -> list[tuple[str, str]]:
    """Severities and messages: every error, and one line for each kind of warning or note."""
    kinds: dict[Any, list[Problem]] = defaultdict(list)
    for number, problem in enumerate(problems):
        kinds[number if problem.severity == "error" else (problem.severity, problem.code)].append(problem)
    lines: list[tuple[str, str]] = []
    for first, *others in kinds.values():
        text = str(first)
        if first.count > 1 and f"{first.count:,} " not in first.message:
            text += f" ({first.count:,} such cases.)"
        if first.code == SOMETHING_ELSE and first.severity == "note":
            names = some([each.run for each in (first, *others)], limit=20)
            text = f"skipped {counted(len(others) + 1, 'file')}, not runs: {names}." if others else f"skipped {first}"
        elif others:
            text += f" Likewise {counted(len(others), 'other run')}: {some([each.run for each in others])}."
        lines.append((first.severity, text))
    return lines


def without_credentials(text: str) -> str:
    """Drop the user, password and query string from every URL in the text."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", re.sub(r"://[^\s/]*@|://[^\s/@]*:[^\s@]*@", "://", text))
