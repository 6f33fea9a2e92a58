"""What is at a path: one file, or those in a directory or an archive that may be runs."""

import hashlib
import io
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import IO

from rankeval.errors import NOT_A_RUN, InputError, Problem
from rankeval.parallel.threads import Threads
from rankeval.readers import strays
from rankeval.readers.archives import Archive, is_archive, open_archive
from rankeval.readers.naming import run_name
from rankeval.readers.sources import Source, cause_of, is_url, label_of, source_of, start_of, without_file_scheme
from rankeval.readers.urls import list_url

BY_ITS_NAME = "not a run, by its name."
REQUESTS_AT_ONCE = 16
# As Spark, Hive, Dask, Arrow, DuckDB and Hugging Face name the files of one table.
PART = re.compile(
    r"part[-.](r-|m-)?\d+\b.*|data_\d+\.parquet|"
    r"[0-9a-f]{32}-\d+\.parquet|\d{6}_\d+|.*-\d{5}-of-\d{5}\b.*"
)


@dataclass(frozen=True)
class File:
    """A source, with its first bytes."""

    source: Source
    start: bytes


Entry = File | Problem


def skipped(label: str, reason: str) -> Problem:
    return Problem("note", NOT_A_RUN, reason, label, label)


def entries_at(path: str, as_one_table: bool = False) -> list[Entry]:
    """With `as_one_table`, Parquet files in a directory are its parts whatever their names."""
    path = without_file_scheme(path)
    last_part = re.split(r"[/\\]", label_of(path).partition("::")[0].rstrip("/\\"))[-1]
    top = source_of(path, "stdin" if path == "-" else run_name(last_part))
    try:
        listed = _list_url(path) if is_url(path) else _list_directory(path)
    except OSError as error:
        return [Problem("error", "unreadable", f"cannot be read: {cause_of(error)}.", top.label, top.label)]
    if listed is None:
        return _unpacked(File(top, start_of(top)), None, as_one_table)
    return _sorted_out(listed, top, None, as_one_table)


def _list_url(url: str) -> list[Source | Problem] | None:
    urls = list_url(url)
    return None if urls is None else [source_of(each, path, discovered=True) for path, each in urls.items()]


def _list_directory(top: str) -> list[Source | Problem] | None:
    top = os.path.expanduser(top)
    return list(_walk(top, "", frozenset())) if top != "-" and os.path.isdir(top) else None


def _walk(directory: str, relative: str, ancestors: frozenset[str]) -> Iterator[Source | Problem]:
    """Files, named by their paths from the top."""
    real = os.path.realpath(directory)
    if real in ancestors:
        yield skipped(label_of(directory), "a link to a directory that contains it.")
        return
    for entry in sorted(os.scandir(directory), key=lambda entry: entry.name):
        name = relative + entry.name
        label = label_of(entry.path)
        try:
            if strays.NEVER_A_RUN.fullmatch(entry.name) and entry.name != "_SUCCESS":
                yield skipped(label, BY_ITS_NAME)
            elif entry.is_dir():
                yield from _walk(entry.path, f"{name}/", ancestors | {real})
            elif entry.is_file() or not os.path.exists(entry.path):
                yield source_of(entry.path, name, discovered=True)
            else:
                yield skipped(label, "a pipe or device, which is read only when named.")
        except OSError as error:
            yield Problem("error", "unreadable", f"cannot be read: {cause_of(error)}.", run_name(name), label)


def _unpacked(file: File, within: Archive | None, as_one_table: bool = False) -> list[Entry]:
    if not is_archive(file.source, file.start):
        return [file]
    try:
        archive = open_archive(file.source, within)
    except InputError as error:
        return [error.problem]
    return _sorted_out(list(archive.files), file.source, archive, as_one_table)


def _sorted_out(listed: list[Source | Problem], top: Source, within: Archive | None, as_one_table: bool) -> list[Entry]:
    """Joins the parts of tables, skips files by their names, and unpacks archives."""
    entries: list[Entry] = [entry for entry in listed if isinstance(entry, Problem)]
    sources = [entry for entry in listed if isinstance(entry, Source)]
    finished = {source.name.rpartition("/")[0] for source in sources if source.name.split("/")[-1] == "_SUCCESS"}
    entries += [skipped(source.label, BY_ITS_NAME) for source in sources if strays.is_never_a_run(source.name)]
    sources = [source for source in sources if not strays.is_never_a_run(source.name)]
    with Threads(REQUESTS_AT_ONCE if is_url(top.label) else 1) as threads:
        starts = list(threads.each(start_of, sources))
    by_directory = defaultdict(list)
    for source, start in zip(sources, starts):
        if strays.is_stray_by_name(source.name, start):
            entries.append(skipped(source.label, BY_ITS_NAME))
        else:
            by_directory[_table_directory(source.name)].append(File(source, start))

    prefix = f"{top.name}/" if top.discovered else ""
    found: list[tuple[str, list[Entry]]] = []
    for directory, files in by_directory.items():
        is_marked = directory in finished or (directory or top.name).lower().endswith(".parquet")
        if _are_parts(files, is_marked or as_one_table):
            found.append((directory, [_joined(files, directory, prefix, top)]))
            continue
        for file in files:
            renamed = replace(file.source, name=prefix + run_name(file.source.name))
            found.append((file.source.name, _unpacked(File(renamed, file.start), within)))
    found.sort(key=lambda each: each[0].split("/"))
    if len(found) == 1 and isinstance(only := found[0][1][0], File) and only.source.parts and not found[0][0]:
        return [only, *(entry for entry in entries if isinstance(entry, Problem) and entry.severity == "error")]
    return [*entries, *(entry for _, each in found for entry in each)]


def _table_directory(path: str) -> str:
    """A part's directory, or the one above the `column=value` directories that Hive sorts parts into."""
    *directories, name = path.split("/")
    while PART.fullmatch(name) and directories and re.fullmatch(r"\w+=.*", directories[-1]):
        directories.pop()
    return "/".join(directories)


def _are_parts(files: list[File], is_marked: bool) -> bool:
    names = [file.source.name.split("/")[-1] for file in files]
    # The shards of several of Hugging Face's splits share a directory.
    splits = {found[1] for name in names if (found := re.match(r"(.*)-\d{5}-of-\d{5}", name))}
    if len(splits) > 1:
        return False
    is_parquet = all(file.start.startswith(b"PAR1") for file in files)
    return (is_marked and is_parquet) or (all(map(PART.fullmatch, names)) and (is_parquet or len(files) > 1))


def _joined(files: list[File], directory: str, prefix: str, top: Source) -> Entry:
    label = f"{top.label.rstrip('/')}/{label_of(directory)}" if directory else top.label
    name = prefix + run_name(directory) if directory else top.name
    if others := [file.source for file in files if not file.start.startswith(b"PAR1")]:
        message = f"it holds the parts of one table, and {others[0].label} is not Parquet. Join them into one file."
        return Problem("error", "parts", message, name, label)
    parts = tuple(replace(file.source, name=file.source.name.removeprefix(f"{directory}/")) for file in files)
    is_anywhere = all(part.location for part in parts)
    source = Source(
        name,
        label,
        partial(_digests_of, parts),
        parts[0].location if is_anywhere else None,
        discovered=top.discovered or bool(directory),
        parts=parts,
    )
    return File(source, b"PAR1")


def _digests_of(parts: tuple[Source, ...]) -> IO[bytes]:
    lines = []
    for part in parts:
        assert part.open is not None
        digest = hashlib.sha256()
        with part.open() as file:
            while data := file.read(1 << 20):
                digest.update(data)
        lines.append(f"{digest.hexdigest()} {label_of(part.name.rpartition('/')[0])}\n")
    return io.BytesIO("".join(lines).encode())
