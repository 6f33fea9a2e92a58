"""Finds a suite's qrels and runs, behind patterns or in dicts, and says what was found."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.arrays.natural import natural_order
from rankeval.errors import InputError, Listener, Problem, UsageError, counted, quoted, some
from rankeval.evaluation.averages import Member
from rankeval.evaluation.suite_settings import Sections
from rankeval.options.declaration import as_tuple, suggestion, with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.finding import COMPRESSION_SUFFIX, NEVER_A_RUN, RunList, find_one, find_runs
from rankeval.readers.patterns import Fields, Pattern, only_reading
from rankeval.readers.sources import Source, is_path, label_of, paths_among
from rankeval.reports.files import identity

NAMES_SHOWN = 30


def find_qrels(given: Any, sections: Sections, listener: Listener) -> dict[str, Any]:
    """Each collection's qrels. The settings can name some that lie elsewhere."""
    if isinstance(given, Mapping):
        found = {str(name): qrels for name, qrels in given.items()}
    elif is_path(given):
        found = _qrels_matching(Pattern(os.fspath(given), ["collection"]), listener)
    else:
        raise UsageError("The qrels of a suite are a pattern with {collection}, or a dict from collections to qrels.")
    for name in [*found, *(name for name in sections.tables if not re.search(r"[*?\[]", name))]:
        if "qrels" in (settings := sections.of(name)):
            found[name] = for_collection(settings["qrels"], name)
    return found


def for_collection(value: Any, name: str) -> Any:
    """An option such as --queries can name a file for each collection."""
    return os.fspath(value).replace("{collection}", name) if is_path(value) else value


def _qrels_matching(pattern: Pattern, listener: Listener) -> dict[str, str]:
    _require_collection(pattern, "Each collection needs qrels of its own: joined ones would count the others' queries")
    found: dict[str, str] = {}
    for match in pattern.matches():
        name = only_reading(match.path, match.readings)["collection"]
        if found.setdefault(name, match.path) != match.path:
            raise UsageError(f"Both {label_of(found[name])} and {label_of(match.path)} would be the qrels of {name}.")
    if not found:
        raise UsageError(f"No file matches {pattern.label}.")
    names = _naturally(list(found))
    listener.status(f"{pattern.label} matches {_with_names(names, 'collection')}.")
    return {name: found[name] for name in names}


def _require_collection(pattern: Pattern, reason: str) -> None:
    if "collection" not in pattern.fields:
        raise UsageError(f"{pattern.label} needs {{collection}} in it. {reason}.")


def _naturally(names: list[str]) -> list[str]:
    distinct = list(dict.fromkeys(names))
    return [distinct[place] for place in natural_order(pa.array(distinct, TEXT))]


def _with_names(names: list[str], noun: str) -> str:
    more = ", ..." * (len(names) > NAMES_SHOWN)
    return f"{counted(len(names), noun)} ({', '.join(names[:NAMES_SHOWN])}{more})"


def _loosely(name: str) -> str:
    """BEIR's trec-covid is MTEB's TRECCOVID."""
    return re.sub(r"[\W_]", "", name).casefold()


@dataclass
class RunFinder:
    """Gathers the runs for these `qrels`. A file's source is named collection/run, with its seed if it has one."""

    qrels: dict[str, Any]
    listener: Listener
    lists: dict[str, RunList] = field(default_factory=dict)
    members: dict[str, dict[str, Member]] = field(default_factory=dict)
    runs: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _read_as: dict[str, str] = field(default_factory=dict)
    _files: dict[tuple[str, str], dict[str | None, str]] = field(default_factory=dict)

    def add(self, given: Any) -> None:
        if not isinstance(given, Mapping):
            for pattern in as_tuple(given):
                self._add_pattern(pattern)
            return
        for run, on_collections in given.items():
            if not isinstance(on_collections, Mapping):
                self._add_pattern(on_collections, str(run))
                continue
            for collection, given_run in on_collections.items():
                self._add_given(str(run), str(collection), given_run)

    def _add_given(self, run: str, collection: str, given: Any) -> None:
        """A list or a dict of runs holds seeds."""
        if collection not in self.qrels:
            advice = suggestion(collection, self.qrels) or " The runs are given as {run: {collection: ...}}."
            raise UsageError(f"There are no qrels for {quoted(collection)}, a collection of {quoted(run)}.{advice}")
        found = find_runs(given, with_defaults(ScoringOptions, {}))
        if len(found.sources) > 1 and any(source.discovered for source in found.sources):
            raise UsageError(
                f"{run} has a folder or an archive of runs for {collection}. Give one, or a list of seeds."
            )
        self._list(collection).problems.extend(found.problems)
        for number, source in enumerate(found.sources, 1):
            seed = source.name if isinstance(given, Mapping) else str(number)
            self._keep(collection, Member(run, seed if len(found.sources) > 1 else None), source)

    def _add_pattern(self, given: Any, name: str | None = None) -> None:
        if not is_path(given):
            raise UsageError("The runs of a suite are patterns with {collection}, or {run: {collection: ...}}.")
        pattern = Pattern(os.fspath(given), ["collection", "run", "seed"])
        _require_collection(pattern, "Otherwise nothing says which collection a run was made for")
        qrels = set(map(identity, paths_among(*self.qrels.values())))
        matches = [match for match in pattern.matches() if identity(match.path) not in qrels]
        matches = [match for match in matches if not NEVER_A_RUN.fullmatch(os.path.basename(match.path))]
        if not matches and name is None and (named := re.fullmatch(r"([^{}=]+)=(.+)", os.fspath(given))):
            return self._add_pattern(named[2], named[1])
        found = {match.path: fields for match in matches if (fields := self._read(match.path, match.readings))}
        strays = [label_of(match.path) for match in matches if match.path not in found]
        known = f"The collections are {some(list(self.qrels), limit=NAMES_SHOWN)}."
        if not found:
            cause = f"only files of other collections: {some(strays)}. {known}" if strays else "no file."
            raise UsageError(f"{pattern.label} matches {cause}")
        if strays:
            message = f"{counted(len(strays), 'file')} left out, for want of qrels: {some(strays)}. {known}"
            self.problems.append(Problem("warning", "no-qrels", message, file=pattern.label))
        for fields in found.values():
            fields["run"] = (
                "/".join(filter(None, [name, COMPRESSION_SUFFIX.sub("", fields.get("run", ""))])) or pattern.label
            )
        self._show(pattern, list(found.values()))
        for path, fields in found.items():
            self._add_file(path, fields, may_be_stray="run" in pattern.fields)

    def _read(self, path: str, readings: list[Fields]) -> Fields | None:
        """Only a collection with qrels counts, and a seed is a number if it can be."""
        known = [fields for fields in readings if fields["collection"] in self.qrels] or [
            fields | {"collection": name}
            for fields in readings
            for name in self.qrels
            if _loosely(name) == _loosely(fields["collection"])
        ]
        numbered = [fields for fields in known if fields.get("seed", "").isdigit()]
        return only_reading(path, numbered or known) if known else None

    def _show(self, pattern: Pattern, found: list[Fields]) -> None:
        runs = _naturally([fields["run"] for fields in found])
        self.runs += [run for run in runs if run not in self.runs]
        collections = counted(len({fields["collection"] for fields in found}), "collection")
        seeds = _naturally([fields["seed"] for fields in found if "seed" in fields])
        with_seeds = f", with {_with_names(seeds, 'seed')}" if seeds else ""
        files = counted(len(found), "file")
        self.listener.status(
            f"{pattern.label} matches {files}: {_with_names(runs, 'run')} on {collections}{with_seeds}."
        )

    def _add_file(self, path: str, fields: Fields, may_be_stray: bool) -> None:
        collection = fields["collection"]
        member = Member(fields["run"], fields.get("seed"))
        name = member.name_on(collection)
        if (earlier := self._read_as.get(os.path.normpath(path))) == name:
            return
        if earlier:
            raise UsageError(
                f"{label_of(path)} could be read two ways: one pattern makes it {earlier}, another {name}."
            )
        self._read_as[os.path.normpath(path)] = name
        try:
            self._keep(collection, member, replace(find_one(path, name), discovered=may_be_stray))
        except InputError as error:
            self._list(collection).problems.append(error.problem)

    def _list(self, collection: str) -> RunList:
        self.members.setdefault(collection, {})
        return self.lists.setdefault(collection, RunList([], []))

    def _keep(self, collection: str, member: Member, source: Source) -> None:
        name = member.name_on(collection)
        seeds = self._files.setdefault((collection, member.run), {})
        if rivals := [file for seed, file in seeds.items() if seed == member.seed or None in (seed, member.seed)]:
            raise UsageError(
                f"Both {rivals[0]} and {source.label} would be {member.run} on {collection}. "
                "Tell them apart with {run} or {seed}, or name a pattern as NAME=PATTERN."
            )
        seeds[member.seed] = source.label
        self._list(collection).sources.append(replace(source, name=name, label=source.label if source.open else name))
        self.members[collection][name] = member
        if member.run not in self.runs:
            self.runs.append(member.run)
