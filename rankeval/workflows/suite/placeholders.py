"""Paths with {collection}, {run} and {seed} in them: the files that they match, and what each file is."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rankeval.errors import InputError, Problem, UsageError
from rankeval.io.sources import cause_of, is_url, label_of
from rankeval.options.declaration import suggestion

FIELD = re.compile(r"(\{[^{}/]*\}|\*)")

# What each field stands for in one path.
Fields = dict[str, str]


@dataclass(frozen=True)
class Match:
    """`readings` are all the ways in which the path fits its pattern."""

    path: str
    readings: list[Fields]


class Pattern:
    """A field, like *, stands for part of one name in the path. A field that comes twice is the same both times."""

    def __init__(self, text: str, allowed: Sequence[str]) -> None:
        self.label = label_of(text)
        text = text.replace(os.sep, "/")
        self._root = text[: FIELD.split(text)[0].rfind("/") + 1]
        self._parts = [part for part in FIELD.split(re.sub("/+", "/", text.removeprefix(self._root))) if part]
        self.fields = [part[1:-1] for part in self._parts if FIELD.fullmatch(part) and part != "*"]
        for field in self.fields:
            if field not in allowed:
                takes = ", ".join(f"{{{name}}}" for name in allowed)
                raise UsageError(
                    f"{self.label} has {{{field}}}, but can have only {takes}.{suggestion(field, allowed)}"
                )

    def matches(self) -> list[Match]:
        wildcards = re.sub(
            r"\*+", "*", "".join("*" if FIELD.fullmatch(part) else glob.escape(part) for part in self._parts)
        )
        try:
            names = _files_at_url(self._root, wildcards) if is_url(self._root) else _files_in(self._root, wildcards)
        except Exception as error:  # Each storage library has its own kinds.
            raise InputError(
                Problem("error", "unreadable", f"cannot be listed: {cause_of(error)}.", file=self.label)
            ) from None
        found = [Match(self._root + name, _distinct(_readings(self._parts, name, {}))) for name in sorted(names)]
        return [match for match in found if match.readings]


def _files_in(root: str, wildcards: str) -> list[str]:
    root = os.path.expanduser(root) or "."
    names = glob.glob(wildcards, root_dir=root)
    return [name.replace(os.sep, "/") for name in names if not os.path.isdir(os.path.join(root, name))]


def _files_at_url(root: str, wildcards: str) -> list[str]:
    import fsspec

    filesystem, top = fsspec.url_to_fs(root)
    filesystem.invalidate_cache()
    top = top.rstrip("/") + "/"
    found = filesystem.glob(top + wildcards, detail=True)
    return [path.removeprefix(top) for path, facts in found.items() if facts["type"] != "directory"]


def _readings(parts: list[str], text: str, known: Fields) -> Iterator[Fields]:
    if not parts:
        yield from [] if text else [known]
        return
    part, *rest = parts
    name = part[1:-1]
    if not FIELD.fullmatch(part) or name in known:
        expected = known[name] if FIELD.fullmatch(part) else part
        if text.startswith(expected):
            yield from _readings(rest, text[len(expected) :], known)
        return
    if part == "*":
        yield from _readings(rest, text, known)
    for end in range(1, len(text.partition("/")[0]) + 1):
        yield from _readings(rest, text[end:], known if part == "*" else known | {name: label_of(text[:end])})


def _distinct(readings: Iterator[Fields]) -> list[Fields]:
    return list({tuple(fields.items()): fields for fields in readings}.values())


def only_reading(path: str, readings: list[Fields]) -> Fields:
    if len(readings) > 1:
        first, second = (", ".join(f"{name} {value}" for name, value in fields.items()) for fields in readings[:2])
        raise UsageError(
            f"{label_of(path)} could be read two ways: as {first}; or as {second}. "
            "Spell out more of the pattern, or give each run a pattern of its own, as NAME=PATTERN."
        )
    return readings[0]
