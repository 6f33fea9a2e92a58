"""What a suite's patterns match, and how that is put to the user."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from rankeval.errors import Listener, Problem, UsageError, counted, some
from rankeval.evaluation.averages import Member
from rankeval.io.sources import label_of, paths_among
from rankeval.readers.discovery.naming import COMPRESSION_SUFFIX
from rankeval.readers.discovery.strays import is_never_a_run
from rankeval.reports.files import identity
from rankeval.workflows.suite.placeholders import Fields, Match, Pattern, only_reading
from rankeval.workflows.suite.settings import naturally

NAMES_SHOWN = 30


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
        name = only_reading(match.path, match.readings)["collection"]
        if found.setdefault(name, match.path) != match.path:
            raise UsageError(f"Both {label_of(found[name])} and {label_of(match.path)} would be the qrels of {name}.")
    if not found:
        raise UsageError(f"No file matches {pattern.label}.")
    names = naturally(found)
    listener.status(f"{pattern.label} matches {_with_names(names, 'collection')}.")
    return {name: found[name] for name in names}


def runs_matching(
    text: str, name: str, qrels: Mapping[str, Any], listener: Listener
) -> tuple[list[RunFile], list[Problem]]:
    """The files in the order of their runs, and a warning of those that have no qrels. `name` may be empty."""
    pattern = Pattern(text, ["collection", "run", "seed"])
    _require_collection(pattern, "Otherwise nothing says which collection a run was made for")
    qrels_files = set(map(identity, paths_among(*qrels.values())))
    matches = [match for match in pattern.matches() if identity(match.path) not in qrels_files]
    matches = [match for match in matches if not is_never_a_run(os.path.basename(match.path))]
    if not matches and not name and (named := re.fullmatch(r"([^{}=]+)=(.+)", text)):
        return runs_matching(named[2], named[1], qrels, listener)
    files = []
    strays = []
    for match in matches:
        if fields := _fields_of(match, qrels):
            run = "/".join(filter(None, [name, COMPRESSION_SUFFIX.sub("", fields.get("run", ""))]))
            member = Member(run or pattern.label, fields.get("seed"))
            files.append(RunFile(match.path, fields["collection"], member, "run" in fields))
        else:
            strays.append(label_of(match.path))
    known = f"The collections are {some(list(qrels), limit=NAMES_SHOWN)}."
    if not files:
        cause = f"only files of other collections: {some(strays)}. {known}" if strays else "no file."
        raise UsageError(f"{pattern.label} matches {cause}")
    runs = naturally(file.member.run for file in files)
    listener.status(f"{pattern.label} matches {_in_words(files, runs)}.")
    message = f"{counted(len(strays), 'file')} left out, for want of qrels: {some(strays)}. {known}"
    warnings = [Problem("warning", "no-qrels", message, pattern.label, pattern.label)] if strays else []
    return sorted(files, key=lambda file: runs.index(file.member.run)), warnings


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
    return only_reading(match.path, numbered or known) if known else None


def _collections_called(text: str, qrels: Mapping[str, Any]) -> list[str]:
    """BEIR's trec-covid is MTEB's TRECCOVID. Only what stands between two letters or digits may differ."""

    def loosely(name: str) -> str:
        return re.sub(r"(?<=[^\W_])[-_ ](?=[^\W_])", "", name).casefold()

    return [text] if text in qrels else [name for name in qrels if loosely(name) == loosely(text)]


def _in_words(files: list[RunFile], runs: list[str]) -> str:
    collections = counted(len({file.collection for file in files}), "collection")
    seeds = naturally(file.member.seed for file in files if file.member.seed)
    with_seeds = f", with {_with_names(seeds, 'seed')}" if seeds else ""
    return f"{counted(len(files), 'file')}: {_with_names(runs, 'run')} on {collections}{with_seeds}"


def _with_names(names: list[str], noun: str) -> str:
    more = ", ..." * (len(names) > NAMES_SHOWN)
    return f"{counted(len(names), noun)} ({', '.join(names[:NAMES_SHOWN])}{more})"
