"""Gathers a suite's qrels and runs, from patterns or dicts."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby
from typing import Any

from rankeval.errors import InputError, Listener, Problem, UsageError, quoted, some
from rankeval.io.sources import File, Source, is_path, label_of, source_of, start_of
from rankeval.options.declaration import among, as_tuple, suggestion, with_defaults
from rankeval.options.reading import ReadingOptions
from rankeval.options.scoring import ScoringOptions
from rankeval.options.suite import CollectionOptions
from rankeval.readers.blocks import will_be_skipped
from rankeval.readers.discovery.finding import RunList, find_runs
from rankeval.readers.discovery.listing import skipped
from rankeval.readers.discovery.strays import is_companion
from rankeval.readers.reading import Reading
from rankeval.workflows.suite.averages import Member
from rankeval.workflows.suite.patterns import NAMES_SHOWN, Match, RunFile, qrels_matching, runs_matching
from rankeval.workflows.suite.settings import Sections


def for_collection(value: Any, name: str) -> Any:
    """An option such as --queries can name a file for each collection."""
    return os.fspath(value).replace("{collection}", name) if is_path(value) else value


def _find_qrels(given: Any, sections: Sections, listener: Listener) -> dict[str, Any]:
    """The settings can name qrels that lie elsewhere."""
    if isinstance(given, Mapping):
        found = {str(name): qrels for name, qrels in given.items()}
    elif is_path(given):
        found = qrels_matching(os.fspath(given), listener)
    else:
        raise UsageError("The qrels of a suite are a pattern with {collection}, or a dict from collections to qrels.")
    for name in [*found, *(name for name in sections.tables if not re.search(r"[*?\[]", name))]:
        if "qrels" in (settings := sections.of(name)):
            found[name] = for_collection(settings["qrels"], name)
    return found


class SuiteInputs:
    """`lists` and `members` have each collection's files. `runs` are in the order in which they were given.

    `folders` has the folder of each collection that a pattern found nested in one. The settings leave out the
    collections that are `skipped`.
    """

    def __init__(
        self, qrels: Any, runs: Any, sections: Sections, options: CollectionOptions, listener: Listener
    ) -> None:
        self.qrels = _find_qrels(qrels, sections, listener)
        self.lists: dict[str, RunList] = defaultdict(lambda: RunList([], []))
        self.members: dict[str, dict[str, Member]] = defaultdict(dict)
        self.runs: dict[str, None] = {}
        self.skipped = [name for name in self.qrels if sections.of(name).get("skip")]
        self.problems: list[Problem] = []
        self._sections = sections
        self._options = options
        self._listener = listener
        self._name_of_path: dict[str, str] = {}
        self._file_of_seed: dict[tuple[str, str], dict[str | None, str]] = defaultdict(dict)
        for name, given in runs.items() if isinstance(runs, Mapping) else [("", each) for each in as_tuple(runs)]:
            self._add(str(name), given)
        nested = [name for name in self.qrels if "/" in name and is_path(qrels)]
        self.folders = {name: name.rpartition("/")[0] for name in nested}
        for name in nested:
            if is_path(found := self.qrels[name]) and os.path.normpath(found) in self._name_of_path:  # It is a run.
                del self.qrels[name]

    def options_for(self, collection: str) -> Any:
        """A collection's own settings win over the options for all."""
        chosen = among(CollectionOptions, {**self._options, **self._sections.of(collection)})
        return {name: for_collection(value, collection) for name, value in chosen.items()}

    def _add(self, name: str, given: Any) -> None:
        if name and isinstance(given, Mapping):
            for collection, run in given.items():
                if not self._skips(str(collection)):
                    self._add_given(name, str(collection), run)
        elif is_path(given):
            files, without_qrels = runs_matching(os.fspath(given), name, self.qrels, self._listener)
            self._require_no_runs(without_qrels)
            files = [file for file in files if not self._skips(file.collection)]
            for _, of_one_run in groupby(files, lambda file: file.member.run):
                self._add_files(list(of_one_run))
        else:
            raise UsageError("The runs of a suite are patterns with {collection}, or {run: {collection: ...}}.")

    def _skips(self, collection: str) -> bool:
        if is_skipped := self._sections.of(collection).get("skip", False):
            self.skipped.append(collection)
        return is_skipped

    def _require_no_runs(self, without_qrels: list[Match]) -> None:
        """To leave a run's file out would change the average."""
        for match in without_qrels:
            names = [fields["collection"] for fields in match.readings]
            if any(map(self._skips, names)):
                continue
            if not self._is_stray(match.path, names[0]):
                message = (
                    f"there are no qrels for {some(names)}, only for {some(list(self.qrels), limit=NAMES_SHOWN)}. "
                    f'In --settings, under [collections.{quoted(names[-1])}], give qrels = "FILE" or skip = true.'
                )
                raise InputError(Problem("error", "no-qrels", message, file=label_of(match.path)))
            self.problems.append(skipped(label_of(match.path), "not a run in any format."))

    def _add_given(self, run: str, collection: str, given: Any) -> None:
        """A list or a dict of runs holds seeds. A folder or a table of several runs may hold anything."""
        if collection not in self.qrels:
            advice = suggestion(collection, self.qrels) or " The runs are given as {run: {collection: ...}}."
            raise UsageError(f"There are no qrels for {quoted(collection)}, a collection of {quoted(run)}.{advice}")
        found = self._find(given, run, collection)
        has_seeds = len(found.sources) > 1
        is_list = isinstance(given, list | tuple | Mapping) and len(given) >= len(found.sources)
        if has_seeds and not is_list:
            raise UsageError(f"{run} has {len(found.sources)} runs for {collection}. Give one, or a list of seeds.")
        self.lists[collection].problems.extend(found.problems)
        for number, source in enumerate(found.sources, 1):
            seed = source.name if isinstance(given, Mapping) else str(number)
            self._keep(collection, Member(run, seed if has_seeds else None), source)

    def _add_files(self, files: list[RunFile]) -> None:
        """Notes that lie beside the runs are skipped. If some of a name's files are runs, all of them must be."""
        if all(file.may_be_stray and self._is_stray(file.path, file.collection) for file in files):
            self.problems += [skipped(label_of(file.path), "not a run in any format.") for file in files]
            return
        for file in files:
            self._add_file(file)

    def _is_stray(self, path: str, collection: str) -> bool:
        source = source_of(path, label_of(path), discovered=True)
        reading = Reading(source, "run", self._reading_options(collection))
        return is_companion(File(source, start_of(source))) or will_be_skipped(reading)

    def _add_file(self, file: RunFile) -> None:
        name = file.member.name_on(file.collection)
        label = label_of(file.path)
        if earlier := self._name_of_path.get(os.path.normpath(file.path)):
            if earlier != name:
                raise UsageError(f"{label} could be read two ways: one pattern makes it {earlier}, another {name}.")
            return
        self._name_of_path[os.path.normpath(file.path)] = name
        found = self._find(file.path, file.member.run, file.collection)
        problems = self.lists[file.collection].problems
        problems += found.problems
        if len(found.sources) > 1:
            message = f"it holds several runs ({some([each.name for each in found.sources])}), and one is needed here."
            problems.append(Problem("error", "several-runs", message, name, label))
        elif found.sources:
            self._keep(file.collection, file.member, replace(found.sources[0], discovered=False))

    def _find(self, given: Any, run: str, collection: str) -> RunList:
        self.runs[run] = None
        return find_runs(given, self._reading_options(collection))

    def _reading_options(self, collection: str) -> ScoringOptions:
        return with_defaults(ScoringOptions, among(ReadingOptions, self.options_for(collection)))

    def _keep(self, collection: str, member: Member, source: Source) -> None:
        files = self._file_of_seed[collection, member.run]
        if rivals := [file for seed, file in files.items() if seed == member.seed or None in (seed, member.seed)]:
            raise UsageError(
                f"Both {rivals[0]} and {source.label} would be {member.run} on {collection}. "
                "Tell them apart with {run} or {seed}, or name a pattern as NAME=PATTERN."
            )
        files[member.seed] = source.label
        name = member.name_on(collection)
        self.lists[collection].sources.append(replace(source, name=name, label=source.label if source.open else name))
        self.members[collection][name] = member
