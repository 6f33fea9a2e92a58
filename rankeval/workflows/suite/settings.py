"""A suite's settings: labels, groups, and each collection's own measures and options."""

import os
import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any

import pyarrow as pa

from rankeval.arrays.ids import TEXT, natural_order
from rankeval.errors import UsageError, quoted, some
from rankeval.io.sources import is_path, is_url, label_of, source_of
from rankeval.options.declaration import declared, suggestion, with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.options.suite import CollectionOptions
from rankeval.readers.reading import Reading
from rankeval.readers.streams import read_text
from rankeval.workflows.suite.averages import RunStyle

OPTIONS = {
    name: option for name, option in declared(CollectionOptions).items() if name not in ("workers", "block_size")
}
FILE_KEYS = ("qrels", *(name for name, option in OPTIONS.items() if option.metavar == "FILE"))
KINDS = ("collections", "runs")
COLLECTION_KEYS = ("label", "group", "measures", "qrels", "skip", *OPTIONS)
RUN_KEYS = ("label", "group", "latex")


def naturally(names: Iterable[str]) -> list[str]:
    """The distinct names, with dl9 before dl10."""
    distinct = list(dict.fromkeys(names))
    return [distinct[place] for place in natural_order(pa.array(distinct, TEXT))]


@dataclass(frozen=True)
class Sections:
    """The tables of one `kind` in the `file`, under names that may be globs."""

    kind: str
    file: str
    tables: dict[str, dict[str, Any]] = field(default_factory=dict)

    def of(self, name: str) -> dict[str, Any]:
        """A name's own table wins over globs, and globs must agree with each other."""
        own = self.tables.get(name, {})
        merged: dict[str, Any] = {}
        for glob in (each for each in self.tables if each != name and fnmatchcase(name, each)):
            for key, value in self.tables[glob].items():
                if merged.setdefault(key, value) != value and key not in own:
                    raise UsageError(
                        f"{self.file}: two globs give {name} a different {key}. Set it in [{self.kind}.{name}]."
                    )
        return merged | own

    def in_order(self, names: Collection[str]) -> list[str]:
        """As in the file, and then the others as they came."""
        natural = naturally(names)
        ordered: list[str] = []
        for section in self.tables:
            matched = [name for name in natural if name == section or fnmatchcase(name, section)]
            if not matched:
                advice = suggestion(section, natural) or f" There are {some(natural, limit=20)}."
                raise UsageError(f"{self.file}: [{self.kind}.{section}] matches none of the {self.kind}.{advice}")
            ordered += [name for name in matched if name == section or name not in self.tables]
        return list(dict.fromkeys([*ordered, *names]))

    def labels(self, names: Sequence[str]) -> dict[str, str]:
        return {name: self.of(name).get("label", name) for name in names}


@dataclass(frozen=True)
class Settings:
    collections: Sections
    runs: Sections

    @classmethod
    def read(cls, given: Any) -> Settings:
        """From a TOML file, from a dict of the same shape, or from None."""
        file = label_of(os.fspath(given)) if is_path(given) else "settings"
        content = _toml(given) if is_path(given) else given or {}
        _require_keys(content, KINDS, file)
        folder = os.path.dirname(given) if is_path(given) else ""
        sections = {kind: Sections(kind, file) for kind in KINDS}
        for kind, tables in content.items():
            _require_keys(tables, None, f"{file}: {kind}")
            for name, table in tables.items():
                place = f"{file}: [{kind}.{name}]"
                _require_keys(table, None, place)
                sections[kind].tables[name] = (
                    _of_run(table, place) if kind == "runs" else _of_collection(table, place, folder)
                )
        return cls(**sections)

    def groups(self, collections: Sequence[str], folders: Mapping[str, str]) -> dict[str, list[str]]:
        """Collections in one folder are a group, as BEIR counts the forums of CQADupStack."""
        groups: dict[str, list[str]] = {}
        for name in collections:
            if group := self.collections.of(name).get("group", folders.get(name)):
                groups.setdefault(group, []).append(name)
        return groups

    def style_of(self, run: str) -> RunStyle:
        own = self.runs.of(run)
        columns = {key: text for key, text in own.items() if key not in RUN_KEYS}
        return RunStyle(own.get("group", ""), own.get("latex"), columns)


def _toml(path: Any) -> dict[str, Any]:
    reading = Reading(source_of(path, "settings"), "qrels", with_defaults(ScoringOptions, {}))
    try:
        return tomllib.loads(read_text(reading).decode())
    except tomllib.TOMLDecodeError as error:
        advice = 'A name with a dot, a space or a * needs quotation marks, as in [collections."dl*"].'
        raise reading.fatal("settings", f"this is not valid TOML: {error}. {advice}") from None


def _require_keys(table: Any, known: Collection[str] | None, place: str) -> None:
    if not isinstance(table, Mapping):
        raise UsageError(f"{place} must be a table of settings, not {table!r}.")
    for key, value in table.items():
        if known is not None and key not in known:
            advice = suggestion(str(key), known) or f" It takes {', '.join(known)}."
            if isinstance(value, Mapping) and known is not KINDS:
                advice = " A name with a dot needs quotation marks."
            raise UsageError(f"{place} has no key {quoted(key)}.{advice}")


def _require_text(settings: Mapping[str, Any], place: str) -> None:
    for key, value in settings.items():
        if key in RUN_KEYS and not (isinstance(value, str) and value.strip()):
            raise UsageError(f"{place} {key} must be some text, not {value!r}.")


def _of_run(table: Mapping[str, Any], place: str) -> dict[str, str]:
    """Any other key than ours is a column of the table."""
    _require_text(table, place)
    for key, value in table.items():
        if key in COLLECTION_KEYS and key not in RUN_KEYS:
            raise UsageError(
                f"{place} cannot have {quoted(key)}, which is for collections. For a column, write {key.capitalize()}."
            )
        if isinstance(value, Mapping | list):
            raise UsageError(f"{place} {key} must be some text or a number. A name with a dot needs quotation marks.")
    return {str(key): ("no", "yes")[value] if isinstance(value, bool) else str(value) for key, value in table.items()}


def _of_collection(table: Mapping[str, Any], place: str, folder: str) -> dict[str, Any]:
    """Keys may be spelled as flags are. Paths start from the settings' own folder."""
    settings = {str(key).replace("-", "_"): value for key, value in table.items()}
    if len(settings) < len(table):
        raise UsageError(f"{place} has one key in two spellings.")
    _require_keys(settings, COLLECTION_KEYS, place)
    _require_text(settings, place)
    for key, value in settings.items():
        if key in OPTIONS:
            OPTIONS[key].require(f"{place} {key}", value)
        if key == "skip" and not isinstance(value, bool):
            raise UsageError(f"{place} skip must be true or false, not {value!r}.")
        if key in FILE_KEYS and isinstance(value, str) and not is_url(value):
            settings[key] = os.path.join(folder, os.path.expanduser(value))
    return settings
