"""Turns what the user gave into a list of named runs: directories, archives, lists and dicts."""

import os
import re
import tarfile
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import IO, Any

from rankeval.errors import NOT_A_RUN, InputError, Problem, UsageError
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.memory import is_table
from rankeval.readers.reading import Kind, Mode, Reading
from rankeval.readers.sources import Source, Spool, is_path, is_url, label_of, source_of
from rankeval.readers.streams import READ_ERRORS, cause_of, compression_of, decompressed

COMPRESSION_SUFFIX = re.compile(r"(?<=[^/])\.(gz|bz2|xz|zst)$", re.IGNORECASE)
ARCHIVE_SUFFIX = re.compile(r"\.(zip|tar|tgz|tbz2|txz|tar\.\w+)$", re.IGNORECASE)
NEVER_A_RUN = re.compile(r"(\..*|__MACOSX|__pycache__|~\$.*|(?i:readme|license)(\.\w+)?|.*\.(md|py|sh|tex|ipynb))")


@dataclass(frozen=True)
class RunList:
    """The runs in the order given, and what was passed over or could not be listed."""

    sources: list[Source]
    problems: list[Problem]


def find_runs(given: Any, options: ScoringOptions, qrels: Source | None = None) -> RunList:
    entries = list(_entries(given))
    if not entries:
        raise UsageError("No run was given.")
    sources = [entry for entry in entries if isinstance(entry, Source)]
    return RunList(_named_apart(sources), [entry for entry in entries if isinstance(entry, Problem)])


def find_one(given: Any, name: str) -> Source:
    """A single input. An archive will do if it holds one file."""
    source = source_of(_repeatable(given), name)
    if source.open is None or not _is_archive(source):
        return source
    members = list(_members(source))
    files = [member for member in members if isinstance(member, Source)]
    if len(files) != 1:
        failures = [member for member in members if isinstance(member, Problem) and member.severity == "error"]
        message = f"the archive holds {len(files)} files, and one is needed here."
        raise InputError(failures[0] if failures else Problem("error", "archive", message, name, source.label))
    return replace(files[0], name=name, discovered=False)


def reading_of(given: Any, kind: Kind, options: ScoringOptions, mode: Mode = "strict", groups: bool = False) -> Reading:
    """A single input, named after its file."""
    name = os.path.basename(label_of(os.fspath(given))) if is_path(given) else kind
    return Reading(find_one(given, name or kind), kind, options, mode, groups=groups)


def _repeatable(given: Any) -> Any:
    """Iterators become lists, since an input may be read twice; ranx's objects become dicts."""
    if is_path(given) or is_table(given) or isinstance(given, Mapping):
        return given
    if hasattr(given, "to_dict"):
        return given.to_dict()
    return list(given) if isinstance(given, Iterable) else given


def _is_one_run(given: Any) -> bool:
    if isinstance(given, Mapping):
        first = next((docs for docs in given.values() if not isinstance(docs, Mapping) or docs), {})
        return isinstance(first, Mapping) and not isinstance(next(iter(first.values()), None), Mapping)
    return not isinstance(given, list) or (bool(given) and isinstance(given[0], tuple))


def _entries(given: Any, name: str = "run") -> Iterator[Source | Problem]:
    given = _repeatable(given)
    if is_path(given):
        yield from _at_path(os.fspath(given))
    elif _is_one_run(given):
        yield source_of(given, name)
    elif isinstance(given, Mapping):
        for key, run in given.items():
            for entry in _entries(run, str(key)):
                if isinstance(entry, Source):
                    entry = replace(entry, name=f"{key}/{entry.name}" if entry.discovered else str(key))
                yield entry
    else:
        if sum(is_path(run) and run == "-" for run in given) > 1:
            raise UsageError("Standard input can be only one of the runs.")
        for number, run in enumerate(given, 1):
            yield from _entries(run, f"run{number}")


def _at_path(path: str) -> Iterator[Source | Problem]:
    label = label_of(path)
    try:
        listing = _list_url(path) if is_url(path) else _list_directory(path)
    except Exception as error:  # Each storage library has its own kinds.
        yield Problem("error", "unreadable", f"cannot be read: {cause_of(error)}.", label, label)
        return
    if listing is None:
        source = source_of(path, "stdin" if path == "-" else _run_name(re.split(r"[/\\]", label)[-1]))
        entries = list(_members(source)) if _is_archive(source) else [source]
    else:
        entries = list(chain.from_iterable(map(_unpacked, listing)))
    yield from entries
    if not any(isinstance(entry, Source) or entry.severity == "error" for entry in entries):
        yield Problem("error", "no-runs", "there is no run in it.", label, label)


def _run_name(relative: str) -> str:
    return COMPRESSION_SUFFIX.sub("", label_of(relative).replace(os.sep, "/"))


def _skipped(label: str, reason: str) -> Problem:
    return Problem("note", NOT_A_RUN, reason, label, label)


def _list_directory(top: str) -> list[Source | Problem] | None:
    if top == "-" or not os.path.isdir(top := os.path.expanduser(top)):
        return None
    entries: list[Source | Problem] = []

    def visit(directory: str, relative: str, ancestors: frozenset[str]) -> None:
        if (real := os.path.realpath(directory)) in ancestors:
            entries.append(_skipped(label_of(directory), "a link to a directory that contains it."))
            return
        for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
            name, label = relative + entry.name, label_of(entry.path)
            try:
                if NEVER_A_RUN.fullmatch(entry.name):
                    entries.append(_skipped(label, "not a run, by its name."))
                elif entry.is_dir():
                    visit(entry.path, f"{name}/", ancestors | {real})
                elif entry.is_file() or not os.path.exists(entry.path):
                    entries.append(source_of(entry.path, _run_name(name), discovered=True))
                else:
                    entries.append(_skipped(label, "a pipe or device, which is read only when named."))
            except OSError as error:
                message = f"cannot be read: {cause_of(error)}."
                entries.append(Problem("error", "unreadable", message, _run_name(name), label))

    visit(top, "", frozenset())
    return entries


def _list_url(url: str) -> list[Source | Problem] | None:
    import fsspec

    if url.startswith("http"):
        return None
    filesystem, top = fsspec.url_to_fs(url)
    filesystem.invalidate_cache()
    if filesystem.info(top)["type"] != "directory":
        return None
    names = [path.removeprefix(top).lstrip("/") for path in sorted(filesystem.find(top)) if not path.endswith("/")]
    return [
        _unless_stray(source_of(f"{url.rstrip('/')}/{name}", _run_name(name), discovered=True), name) for name in names
    ]


def _unless_stray(source: Source, path: str) -> Source | Problem:
    is_stray = any(NEVER_A_RUN.fullmatch(part) for part in path.split("/") if part not in (".", ".."))
    return _skipped(source.label, "not a run, by its name.") if is_stray else source


def _unpacked(entry: Source | Problem) -> Iterable[Source | Problem]:
    """In a directory only a file's name marks it as an archive, which spares opening each file twice."""
    if isinstance(entry, Problem) or not ARCHIVE_SUFFIX.search(entry.label) or not _is_archive(entry):
        return [entry]
    return _members(entry, f"{entry.name}/")


def _is_archive(source: Source) -> bool:
    assert source.open is not None
    try:
        with source.open() as file:
            head = decompressed(file, compression_of(file)).read(512)
        if not head.startswith(b"PK\x03\x04"):
            return head[257:262] == b"ustar" and b"\0" in head
        with source.open() as file:
            return not {"[Content_Types].xml", "mimetype"} & set(zipfile.ZipFile(file).namelist())
    except Exception:  # Reading it as a run will name the fault.
        return bool(ARCHIVE_SUFFIX.search(source.label)) and os.path.isfile(source.location or "")


def _members(archive: Source, prefix: str = "") -> Iterator[Source | Problem]:
    try:
        members = sorted(_list_archive(archive), key=lambda member: member[0])
    except (*READ_ERRORS, tarfile.TarError) as error:
        message = f"the archive is cut off or damaged ({cause_of(error)})."
        yield Problem("error", "damaged", message, archive.name, archive.label)
        return
    for path, opener in members:
        path = path.removeprefix("./")
        label = f"{archive.label}/{label_of(path)}"
        if opener is None:
            yield _skipped(label, "a link or device in an archive.")
        else:
            yield _unless_stray(
                Source(prefix + _run_name(path), label, opener, discovered=True, archive=archive.location), path
            )


def _list_archive(archive: Source) -> list[tuple[str, Any]]:
    """Each member's path, and a way to open it. No path in an archive is ever written to."""
    assert archive.open is not None
    file: IO[bytes] = archive.open()
    if file.read(2) == b"PK":
        zipped = zipfile.ZipFile(file)
        return [(info.filename, partial(zipped.open, info)) for info in zipped.infolist() if not info.is_dir()]
    file.seek(0)
    spool = Spool(lambda: decompressed(file, compression_of(file)))
    with tarfile.open(fileobj=spool.open(), mode="r:") as tar:
        members = [info for info in tar if not info.isdir()]
        # tarfile takes a missing header for the end, so a cut between members would lose runs in silence.
        if spool.size() < tar.offset + tarfile.BLOCKSIZE or any(spool.read(tar.offset, tarfile.BLOCKSIZE)):
            raise EOFError("it has no end marker")
    return [
        (info.name, partial(spool.open, info.offset_data, info.size) if info.isreg() and not info.issparse() else None)
        for info in members
    ]


def _named_apart(sources: list[Source]) -> list[Source]:
    """Names that would collide keep more of their path, then their compression suffix, then get a number."""
    names = [source.name for source in sources]

    def clashing() -> list[int]:
        counts = Counter(names)
        return [index for index, name in enumerate(names) if counts[name] > 1]

    paths = {index: sources[index].label.replace(os.sep, "/").strip("/").split("/") for index in clashing()}
    stems = {index: _run_name("/".join(parts)) for index, parts in paths.items()}
    uses = Counter(stems.values())
    shares_stem = {index for index, stem in stems.items() if uses[stem] > 1}
    for index in shares_stem:
        names[index] = "/".join(paths[index][-1 - names[index].count("/") :])
    for _ in range(max(map(len, paths.values()), default=0)):
        rivals = Counter(name for name, _ in {(names[index], tuple(parts)) for index, parts in paths.items()})
        for index in set(clashing()) & paths.keys():
            parts, kept = paths[index], names[index].count("/") + 1
            is_one_file_twice = index in shares_stem and rivals[names[index]] == 1
            if kept < len(parts) and not is_one_file_twice:
                names[index] = f"{parts[-kept - 1]}/{names[index]}"
    taken: set[str] = set()
    for index, name in enumerate(names):
        number = 1
        while names[index] in taken:
            number += 1
            names[index] = f"{name} ({number})"
        taken.add(names[index])
    return [source if source.name == name else replace(source, name=name) for source, name in zip(sources, names)]
