"""Paths with {collection}, {run} and {seed} in them: the files that they match, and what each file is."""

import glob
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rankeval.errors import InputError, Listener, Problem, UsageError, counted
from rankeval.io.sources import cause_of, identity, is_url, label_of, paths_among
from rankeval.options.declaration import suggestion
from rankeval.readers.discovery.naming import COMPRESSION_SUFFIX
from rankeval.readers.discovery.strays import is_never_a_run
from rankeval.workflows.suite.averages import Member
from rankeval.workflows.suite.settings import naturally

FIELD = re.compile(r"(\{[^{}/]*\}|\*)")
NAMES_SHOWN = 30
# In folders, as in beir/cqadupstack/android. Without a limit, whole corpora would be listed.
DEEPEST_COLLECTION = 3
# The tasks of MTEB whose names differ from BEIR's by more than their spelling.
BEIR_NAME_OF = {"FiQA2018": "fiqa", "Touche2020": "webis-touche2020", "DBPedia": "dbpedia-entity"}

# What each field stands for in one path.
Fields = dict[str, str]


@dataclass(frozen=True)
class Match:
    """`readings` are all the ways in which the path fits its pattern."""

    path: str
    readings: list[Fields]


class Pattern:
    """A field, like *, stands for part of one name in the path. Only a collection may be nested in folders.

    A field that comes twice is the same both times.
    """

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
        files = _files_at_url if is_url(self._root) else _files_in
        try:
            names = [name for depth in range(DEEPEST_COLLECTION) for name in files(self._root, self._glob(depth))]
        except Exception as error:  # Each storage library has its own kinds.
            raise InputError(
                Problem("error", "unreadable", f"cannot be listed: {cause_of(error)}.", file=self.label)
            ) from None
        found = [Match(self._root + name, _distinct(_readings(self._parts, name, {}))) for name in sorted(names)]
        return [match for match in found if match.readings]

    def _glob(self, depth: int) -> str:
        """For collections that lie so many folders down."""
        wildcards = {"{collection}": "*" + "/*" * depth}
        parts = (wildcards.get(part, "*") if FIELD.fullmatch(part) else glob.escape(part) for part in self._parts)
        return re.sub(r"\*+", "*", "".join(parts))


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
    longest = text if name == "collection" else text.partition("/")[0]
    for end in range(1, len(longest) + 1):
        if all(text[:end].split("/")):
            yield from _readings(rest, text[end:], known if part == "*" else known | {name: label_of(text[:end])})


def _distinct(readings: Iterator[Fields]) -> list[Fields]:
    return list({tuple(fields.items()): fields for fields in readings}.values())


def _only_reading(path: str, readings: list[Fields]) -> Fields:
    if len(readings) > 1:
        first, second = (", ".join(f"{name} {value}" for name, value in fields.items()) for fields in readings[:2])
        raise UsageError(
            f"{label_of(path)} could be read two ways: as {first}; or as {second}. "
            "Spell out more of the pattern, or give each run a pattern of its own, as NAME=PATTERN."
        )
    return readings[0]


@dataclass(frozen=True)
class RunFile:
    """Where a pattern leaves the run's name open, it can also match a file that is no run."""

    path: str
    collection: str
    member: Member
    may_be_stray: bool


def qrels_matching(text: str, listener: Listener) -> dict[str, str]:
    pattern = Pattern(text, ["collection"])
    _require_collection(pattern, "Each collection needs qrels of its own: joined ones would count the others' queries")
    found: dict[str, str] = {}
    for match in pattern.matches():
        name = _only_reading(match.path, match.readings)["collection"]
        if found.setdefault(name, match.path) != match.path:
            raise UsageError(f"Both {label_of(found[name])} and {label_of(match.path)} would be the qrels of {name}.")
    if not found:
        raise UsageError(f"No file matches {pattern.label}.")
    names = naturally(found)
    listener.status(f"{pattern.label} matches {_with_names(names, 'collection')}.")
    return {name: found[name] for name in names}


def runs_matching(
    text: str, name: str, qrels: Mapping[str, Any], listener: Listener
) -> tuple[list[RunFile], list[Match]]:
    """The files in the order of their runs, and the matches that have no qrels. `name` may be empty."""
    pattern = Pattern(text, ["collection", "run", "seed"])
    _require_collection(pattern, "Otherwise nothing says which collection a run was made for")
    collection_of = {identity(path): each for each in qrels for path in paths_among(qrels[each])}
    matches = [match for match in pattern.matches() if not _is_aside(match, qrels, collection_of)]
    if not matches and not name and (named := re.fullmatch(r"([^{}=]+)=(.+)", text)):
        return runs_matching(named[2], named[1], qrels, listener)
    if not matches:
        raise UsageError(f"{pattern.label} matches no file.")
    files = []
    without_qrels = []
    for match in matches:
        if fields := _fields_of(match, qrels):
            run = "/".join(filter(None, [name, COMPRESSION_SUFFIX.sub("", fields.get("run", ""))]))
            member = Member(run or pattern.label, fields.get("seed"))
            files.append(RunFile(match.path, fields["collection"], member, "run" in fields))
        else:
            without_qrels.append(match)
    runs = naturally(file.member.run for file in files)
    listener.status(f"{pattern.label} matches {_in_words(files, runs)}.")
    return sorted(files, key=lambda file: runs.index(file.member.run)), without_qrels


def _is_aside(match: Match, qrels: Mapping[str, Any], collection_of: dict[str, str]) -> bool:
    """Whether it is qrels, a system's file, or lies in a folder such as old/dl19 or dl19/old."""
    names = [fields["collection"] for fields in match.readings]
    # A nested collection's qrels may be a run that the pattern of the qrels happens to match.
    if (owner := collection_of.get(identity(match.path))) and ("/" not in owner or owner in names):
        return True
    is_beside = all("/" in name and name not in qrels and qrels.keys() & name.split("/") for name in names)
    return is_beside or is_never_a_run(os.path.basename(match.path))


def _require_collection(pattern: Pattern, reason: str) -> None:
    if "collection" not in pattern.fields:
        raise UsageError(f"{pattern.label} needs {{collection}} in it. {reason}.")


def _fields_of(match: Match, qrels: Mapping[str, Any]) -> Fields | None:
    """Only a collection with qrels counts, and a seed is a number if it can be."""
    known = [
        fields | {"collection": name}
        for fields in match.readings
        for name in _collections_called(fields["collection"], qrels)
    ]
    numbered = [fields for fields in known if fields.get("seed", "").isdigit()]
    return _only_reading(match.path, numbered or known) if known else None


def _collections_called(text: str, qrels: Mapping[str, Any]) -> list[str]:
    return [text] if text in qrels else [name for name in qrels if _loosely(name) == _loosely(text)]


def _loosely(name: str) -> str:
    """BEIR's trec-covid is MTEB's TRECCOVID, and its cqadupstack/tex is CQADupstackTexRetrieval."""
    name = BEIR_NAME_OF.get(name, name).removesuffix("Retrieval")
    return re.sub(r"(?<=[^\W_])[-_ /](?=[^\W_])", "", name).casefold()


def _in_words(files: list[RunFile], runs: list[str]) -> str:
    collections = counted(len({file.collection for file in files}), "collection")
    seeds = naturally(file.member.seed for file in files if file.member.seed)
    with_seeds = f", with {_with_names(seeds, 'seed')}" if seeds else ""
    return f"{counted(len(files), 'file')}: {_with_names(runs, 'run')} on {collections}{with_seeds}"


def _with_names(names: list[str], noun: str) -> str:
    more = ", ..." * (len(names) > NAMES_SHOWN)
    return f"{counted(len(names), noun)} ({', '.join(names[:NAMES_SHOWN])}{more})"
