"""Turns what the user gave into a list of named runs: paths, patterns, lists and dicts."""

import glob
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from rankeval.errors import NOT_A_RUN, InputError, Problem, UsageError, some
from rankeval.io.sources import File, Source, is_path, is_url, label_of, source_of, start_of
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.blocks import first_rows, will_be_skipped
from rankeval.readers.discovery.in_memory import is_one_input
from rankeval.readers.discovery.listing import Entry, entries_at, skipped
from rankeval.readers.discovery.naming import named_apart as named_apart
from rankeval.readers.discovery.splitting import judges_in, runs_in
from rankeval.readers.formats.objects import repeatable
from rankeval.readers.reading import Kind, Mode, Reading


@dataclass(frozen=True)
class RunList:
    """The runs in the order given, and what was passed over or could not be listed."""

    sources: list[Source]
    problems: list[Problem]


def find_runs(given: Any, options: ScoringOptions, qrels: Source | None = None) -> RunList:
    entries = _entries(given, "run", "run", options)
    return _listed((found for entry in entries for found in _as_runs(entry, options, qrels)), "run")


def find_qrels(
    given: Any, options: ScoringOptions, name: str = "qrels", judges: Sequence[str] = (), others: Any = None
) -> RunList:
    """Several sets of judgments, and then any `others`. A table may hold several.

    Those in memory are called `name` or "other", with a number.
    """
    entries = list(_entries(given, name, "qrels", options))
    entries += [] if others is None else _entries(others, "other", "qrels", options)
    found: list[Source | Problem] = []
    absent = set(judges)
    for entry in entries:
        if isinstance(entry, Problem):
            found.append(entry)
            continue
        sets = judges_in(entry.source, options, judges)
        absent -= sets.keys()
        whole = replace(entry.source, is_named=True) if sets and len(entries) > 1 else entry.source
        found += [replace(each, discovered=whole.discovered) for each in _named_as_parts(sets, whole)]
    if absent and not any(isinstance(each, Problem) and each.severity == "error" for each in found):
        raise UsageError(f"--judges names {some(sorted(absent))}, but no input has such a column or assessor.")
    return _listed(found, "qrels")


def find_one(given: Any, name: str) -> Source:
    """A single input. An archive will do if it holds one file, and a directory if it holds one Parquet table."""
    if not is_path(given):
        return source_of(repeatable(given), name)
    entries = entries_at(os.fspath(given), as_one_table=True)
    files = [entry.source for entry in entries if isinstance(entry, File)]
    if failures := [entry for entry in entries if isinstance(entry, Problem) and entry.severity == "error"]:
        raise InputError(failures[0])
    if len(files) != 1:
        names = some([file.name for file in files])
        message = f"it holds {names or 'no file'}, and one file is needed here."
        raise InputError(Problem("error", "archive", message, name, label_of(os.fspath(given))))
    return replace(files[0], name=name, discovered=False)


def reading_of(given: Any, kind: Kind, options: ScoringOptions, mode: Mode = "strict", groups: bool = False) -> Reading:
    """A single input, named after its file. Of a table's several runs, the `subset` option chooses one."""
    name = os.path.basename(label_of(os.fspath(given)).rstrip("/")) if is_path(given) else kind
    reading = Reading(find_one(given, name or kind), kind, options, mode, groups=groups)
    if kind == "run" and mode != "lenient" and (runs := runs_in(reading.source, start_of(reading.source), options)):
        reading.source = reading.chosen_part(list(runs.items()), "runs in it")
    return reading


def _listed(found: Iterable[Source | Problem], kind: Kind) -> RunList:
    entries = list(found)
    if not entries:
        raise UsageError("No run was given." if kind == "run" else "No qrels were given.")
    sources = [entry for entry in entries if isinstance(entry, Source)]
    return RunList(named_apart(sources), [entry for entry in entries if isinstance(entry, Problem)])


def _entries(given: Any, name: str, kind: Kind, options: ScoringOptions) -> Iterator[Entry]:
    given = repeatable(given)
    if is_path(given):
        own_name, path = _name_and_path(given)
        entries = (entry for each in _expanded(path) for entry in _at_path(each, kind))
        yield from _called(own_name, entries) if own_name else entries
    elif is_one_input(given, Reading(source_of(given, name), kind, options)):
        yield File(source_of(given, name), b"")
    elif isinstance(given, Mapping):
        for key, each in given.items():
            yield from _called(str(key), _entries(each, str(key), kind, options))
    else:
        if sum(is_path(each) and _name_and_path(each)[1] == "-" for each in given) > 1:
            raise UsageError("Standard input can be read only once.")
        for number, each in enumerate(given, 1):
            yield from _entries(each, f"{name}{number}", kind, options)


def _name_and_path(given: Any) -> tuple[str, str]:
    """NAME=PATH, unless a file is called all that. Both the name and the path may hold a = of their own."""
    text = os.fspath(given)
    if isinstance(given, str) and not os.path.lexists(os.path.expanduser(text)):
        for place in (place for place, character in enumerate(text) if character == "=" and place):
            name = text[:place]
            path = text[place + 1 :]
            is_somewhere = path == "-" or is_url(path.partition("=")[0]) or os.path.lexists(_expanded(path)[0])
            if is_somewhere and not is_url(name):
                return name, path
    return "", text


def _expanded(path: str) -> list[str]:
    """Windows' shells leave a pattern such as runs/*.txt to the program."""
    if is_url(path):
        return [path]
    at_home = os.path.expanduser(path)
    return [at_home] if os.path.lexists(at_home) else sorted(glob.glob(at_home, recursive=True)) or [path]


def _at_path(path: str, kind: Kind) -> Iterator[Entry]:
    entries = entries_at(path)
    yield from entries
    if not any(isinstance(entry, File) or entry.severity == "error" for entry in entries):
        message = "there is no run in it." if kind == "run" else "there are no qrels in it."
        yield Problem("error", "no-runs", message, label_of(path), label_of(path))


def _called(name: str, entries: Iterable[Entry]) -> list[Entry]:
    """Where the name stands for several files, it is put before theirs."""
    entries = list(entries)

    def renamed(source: Source) -> Source:
        is_one_of_many = source.discovered or len(entries) > 1
        return replace(source, name=f"{name}/{source.name}" if is_one_of_many else name, is_named=True)

    return [replace(entry, source=renamed(entry.source)) if isinstance(entry, File) else entry for entry in entries]


def _as_runs(entry: Entry, options: ScoringOptions, qrels: Source | None) -> list[Source] | list[Problem]:
    if isinstance(entry, Problem):
        return [entry]
    source = entry.source
    is_meant = not source.discovered and (options["order"] == "score" or (source.is_named and source.open is None))
    if qrels and not is_meant and _is_same(source, qrels) and not _has_other_columns(source, options):
        message = "these are the qrels, not a run."
        advice = "To score them as one, say --order score."
        error = Problem("error", NOT_A_RUN, f"{message} {advice}", source.name, source.label)
        return [skipped(source.label, message) if source.discovered else error]
    if options["run_format"] != "auto" and will_be_skipped(Reading(source, "run", options | {"run_format": "auto"})):
        return [skipped(source.label, "not a run in any format.")]
    try:
        runs = runs_in(source, entry.start, options)
    except InputError as error:
        is_stray = source.discovered and error.problem.code == NOT_A_RUN
        return [skipped(source.label, error.problem.message) if is_stray else error.problem]
    if options["subset"] in runs:
        runs = {name: run for name, run in runs.items() if name == options["subset"]}
    return _named_as_parts(runs, source)


def _named_as_parts(runs: dict[str, Source], source: Source) -> list[Source]:
    """The source itself, if it has no parts."""
    prefix = f"{source.name}/" if source.discovered or source.is_named else ""
    return [replace(run, name=prefix + name, is_named=True) for name, run in runs.items()] or [source]


def _is_same(source: Source, qrels: Source) -> bool:
    if source.open is None or qrels.open is None:
        return source.data is qrels.data
    with suppress(OSError):
        return os.path.samefile(source.location or "", qrels.location or "")
    return source.label == qrels.label and source.location == qrels.location


def _has_other_columns(source: Source, options: ScoringOptions) -> bool:
    """One table may hold both a ranking and its judgments."""
    as_run = Reading(source, "run", options, "lenient")
    as_qrels = Reading(source, "qrels", options, "lenient")
    try:
        first_rows(as_run)
        first_rows(as_qrels)
    except InputError as error:
        return error.problem.code != NOT_A_RUN and bool(options["run_columns"])
    return not set(as_run.column_names.values()) <= set(as_qrels.column_names.values())
