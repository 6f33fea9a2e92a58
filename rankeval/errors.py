"""What can go wrong, and how it is put to the user."""

import os
import re
import shlex
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Severity = Literal["error", "warning", "note"]

# In a directory, a file that fails with this code is skipped instead.
NOT_A_RUN = "not-a-run"
ERRORS_IN_FULL = 3


class Keyword(NamedTuple):
    """What Python takes in place of a flag."""

    name: str
    is_switch: bool = False
    choices: tuple[str, ...] = ()


ON_COMMAND_LINE = ContextVar("on_command_line", default=False)
KEYWORDS = {"-m": Keyword("measures")}  # Each option adds its flags when it is declared.
FLAG_IN_MESSAGE = r"""(?x)
    "[^"]*" | `[^`]*` | (?:rankeval\ [\w-]+|trec_eval|ir_measures)(?:\ -[\w-]+)+  # Users' text and whole commands stay.
    | (?<![^\s(]) (?P<flag>--[a-z]+(?:-[a-z]+)*|-[a-zA-Z]) (?![\w=-])
      (?:\ (?P<word>(?:'[^']*'|"'")+|[^\s"(-](?:\S*[^\s.,;:)])?) (?:\ or\ (?P<other>[a-z][\w-]*))?)?
"""


def spelled(message: str) -> str:
    """Messages are written with flags. In Python, `--order rank` is put as `order="rank"`."""
    return message if ON_COMMAND_LINE.get() else re.sub(FLAG_IN_MESSAGE, _as_keyword, message)


def _as_keyword(found: re.Match[str]) -> str:
    flag, word, other = found["flag"], found["word"], found["other"]
    if flag is None or not (flag in KEYWORDS or flag.startswith("--")):
        return found[0]
    name, is_switch, choices = KEYWORDS.get(flag, Keyword(flag[2:].replace("-", "_")))
    if is_switch:
        return f"{name}=True" + found[0].removeprefix(flag)
    # A plain word after a flag is more likely to go on with the sentence than to be its value.
    if not word or (word not in choices and re.fullmatch(r"[a-z-]+('s)?", word)):
        return f"`{name}`" + found[0].removeprefix(flag)
    alternative = f" or {_as_value(other) if other in choices else other}" if other else ""
    return f"{name}={_as_value(word)}{alternative}"


def _as_value(word: str) -> str:
    if re.fullmatch(r"[\d.]+|[A-Z]+", word):  # A number, or a placeholder.
        return word
    text = shlex.split(word)[0] if re.fullmatch(r"""('[^']*'|"'")+""", word) else word
    return repr(text) if '"' in text or "\\" in text else f'"{text}"'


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
        return printable(f"{place}: {spelled(self.message)}" if place else spelled(self.message))


class RankevalError(Exception):
    """The base of every error that rankeval raises on purpose."""

    status = 2  # The command line exits with it.

    def __str__(self) -> str:
        return spelled(super().__str__())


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

    def __str__(self) -> str:
        return str(self.problem)


class OutputError(RankevalError):
    """A report could not be written. Any earlier file of that name is unchanged."""


class ClusterError(RankevalError):
    """The Dask cluster cannot be reached, or has stopped working."""


class CheckError(RankevalError):
    """The comparison with ir-measures failed. `check` holds its findings."""

    status = 1

    def __init__(self, message: str, check: Any = None) -> None:
        super().__init__(message)
        self.check = check


class RankevalWarning(UserWarning):
    """The input was scored, but is probably not what was meant."""


class Listener:
    """Hears what a call has to say. This one issues Python warnings, and drops the rest."""

    def problems(self, problems: list[Problem]) -> None:
        """Errors that did not stop the call, warnings and notes."""
        for _, text in in_brief(problem for problem in problems if problem.severity == "warning"):
            warnings.warn(text, RankevalWarning, skip_file_prefixes=(os.path.dirname(__file__) + os.sep,))

    def status(self, text: str) -> None:
        """How the work went, such as the outcome of a check."""


def first_error(problems: Iterable[Problem]) -> Problem | None:
    return next((problem for problem in problems if problem.severity == "error"), None)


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
    """Severities and messages, with one line for each kind of warning or note, and for a common kind of error."""
    kinds: dict[tuple[str, str], list[Problem]] = defaultdict(list)
    for problem in problems:
        kinds[problem.severity, problem.code].append(problem)
    groups: list[list[Problem]] = []
    for (severity, _), alike in kinds.items():
        in_full = ERRORS_IN_FULL - 1 if severity == "error" else 0
        groups += [[problem] for problem in alike[:in_full]] + [alike[in_full:]]
    lines: list[tuple[str, str]] = []
    for first, *others in filter(None, groups):
        text = str(first)
        if first.count > 1 and f"{first.count:,} " not in first.message:
            text += f" ({first.count:,} such cases.)"
        if first.code == NOT_A_RUN and first.severity == "note":
            names = some([each.run for each in (first, *others)], limit=20)
            text = f"skipped {counted(len(others) + 1, 'file')}, not runs: {names}." if others else f"skipped {first}"
        elif others:
            text += (
                f" Likewise {counted(len(others), 'other input')}: {some([each.run or each.file for each in others])}."
            )
        lines.append((first.severity, text))
    return lines


def without_credentials(text: str) -> str:
    """Drop the user, password and query string from every URL in the text."""
    return re.sub(r"(://[^\s?]*)\?\S*", r"\1", re.sub(r"://[^\s/]*@|://[^\s/@]*:[^\s@]*@", "://", text))
