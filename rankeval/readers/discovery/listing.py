"""What is at a path: one file, or those in a directory or an archive that may be runs."""

import hashlib
import io
import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import IO

from rankeval.errors import NOT_A_RUN, InputError, Problem
from rankeval.io.archives import Archive, is_archive, open_archive
from rankeval.io.sources import File, Source, cause_of, is_url, label_of, source_of, start_of, without_file_scheme
from rankeval.io.urls import list_url, unchained
from rankeval.parallel.threads import Threads
from rankeval.readers.discovery import strays
from rankeval.readers.discovery.naming import run_name
from rankeval.readers.formats.parquet import PARTITION, partition_of

REQUESTS_AT_ONCE = 16
# The files that hold one table between them, as Spark, Hive, Dask, Arrow, DuckDB and Hugging Face name them.
PART = re.compile(
    r"part-([rm]-)?\d{5}\b.*|(part[-.]|data_|[0-9a-f]{32}-)\d+\.parquet|\d{6}_\d|(?P<split>.+)-\d{5}-of-\d{5}\b.*"
)

Entry = File | Problem


class Companion(Problem):
    """The note on a file whose name and content both show that nobody meant it as a run, such as a README."""


def _companion(label: str) -> Problem:
    return Companion("note", NOT_A_RUN, "not a run, by its name.", label, label)


def skipped(label: str, reason: str) -> Problem:
    return Problem("note", NOT_A_RUN, reason, label, label)


def entries_at(path: str, as_one_table: bool = False) -> list[Entry]:
    """With `as_one_table`, Parquet files in a directory are its parts whatever their names."""
    path = without_file_scheme(path)
    last_part = re.split(r"[/\\]", unchained(label_of(path))[0].rstrip("/\\"))[-1]
    top = source_of(path, "stdin" if path == "-" else run_name(last_part))
    try:
        listed = _list_url(path) if is_url(path) else _list_directory(path)
    except OSError as error:
        return [Problem("error", "unreadable", f"cannot be read: {cause_of(error)}.", top.label, top.label)]
    if listed is None:
        return _unpacked(File(top, start_of(top)), None, as_one_table)
    return _sorted_out(listed, top, None, as_one_table)


def reads_as_input(path: str) -> bool:
    """Whether there is a run or qrels at this path, sound or broken, which no report should replace."""
    entries = entries_at(path)
    return any(strays.is_input(entry) if isinstance(entry, File) else entry.code == "damaged" for entry in entries)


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
                yield _companion(label)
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
    entries += [_companion(source.label) for source in sources if strays.is_never_a_run(source.name)]
    sources = [source for source in sources if not strays.is_never_a_run(source.name)]
    with Threads(REQUESTS_AT_ONCE if is_url(top.label) else 1) as threads:
        starts = list(threads.each(start_of, sources))
    files = []
    for source, start in zip(sources, starts):
        if strays.is_companion(File(source, start)):
            entries.append(_companion(source.label))
        else:
            files.append(File(source, start))

    prefix = f"{top.name}/" if top.discovered else ""
    is_marked = as_one_table or top.name.lower().endswith(".parquet")
    tables, others = _sorted_into_tables(files, finished | {""} if is_marked else finished)
    if not others and list(tables) == [""]:
        return [_joined(tables[""], top), *(entry for entry in entries if _is_error(entry))]
    found: list[tuple[str, list[Entry]]] = []
    for path, its in tables.items():
        whole = Source(prefix + run_name(path or top.name), f"{top.label}/{label_of(path)}", discovered=True)
        found.append((path, [_joined(its, whole)]))
    for file in others:
        renamed = replace(file.source, name=prefix + run_name(file.source.name))
        found.append((file.source.name, _unpacked(File(renamed, file.start), within)))
    found.sort(key=lambda each: each[0].split("/"))
    return [*entries, *(entry for _, each in found for entry in each)]


def _is_error(entry: Entry) -> bool:
    return isinstance(entry, Problem) and entry.severity == "error"


def _sorted_into_tables(files: list[File], finished: set[str]) -> tuple[dict[str, list[File]], list[File]]:
    """The parts of each table by its path, and the other files. A `finished` directory is known to be a table."""
    with_other_formats = {posixpath.dirname(file.source.name) for file in files if not _is_parquet(file)}
    tables = defaultdict(list)
    others = []
    for file in files:
        directory, name = posixpath.split(file.source.name)
        is_table = directory in finished or directory.lower().endswith(".parquet")
        if part := PART.fullmatch(name):
            while PARTITION.fullmatch(posixpath.basename(directory)):
                directory = posixpath.dirname(directory)
            tables[posixpath.join(directory, part["split"]) if part["split"] else directory].append(file)
        elif is_table and directory not in with_other_formats:
            tables[directory].append(file)
        else:
            others.append(file)
    alone = [path for path, parts in tables.items() if len(parts) == 1 and not _is_parquet(parts[0])]
    others += [tables.pop(path)[0] for path in alone]
    return dict(tables), others


def _joined(files: list[File], whole: Source) -> File | Problem:
    """`whole` gives the table's name and label."""
    if others := [file.source.label for file in files if not _is_parquet(file)]:
        message = f"it holds the parts of one table, and {others[0]} is not Parquet. Join them into one file."
        return Problem("error", "parts", message, whole.name, whole.label)
    parts = tuple(file.source for file in files)
    location = parts[0].location
    return File(replace(whole, open=partial(_digests_of, parts), location=location, parts=parts), b"PAR1")


def _is_parquet(file: File) -> bool:
    return file.start.startswith(b"PAR1")


def _digests_of(parts: tuple[Source, ...]) -> IO[bytes]:
    lines = []
    for part in parts:
        assert part.open is not None
        digest = hashlib.sha256()
        with part.open() as file:
            while data := file.read(1 << 20):
                digest.update(data)
        lines.append(f"{digest.hexdigest()} {label_of('/'.join(partition_of(part)))}\n")
    return io.BytesIO("".join(lines).encode())
