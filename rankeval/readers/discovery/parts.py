"""The files that hold one table between them, as Spark, Hive, Dask, Arrow, DuckDB and Hugging Face write them."""

import hashlib
import io
import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import IO

from rankeval.errors import Problem
from rankeval.io.sources import File, Source, label_of
from rankeval.readers.formats.parquet import PARTITION, partition_of

PART = re.compile(
    r"part-([rm]-)?\d{5}\b.*|(part[-.]|data_|[0-9a-f]{32}-)\d+\.parquet|\d{6}_\d|(?P<split>.+)-\d{5}-of-\d{5}\b.*"
)


def sorted_into_tables(files: list[File], finished: set[str]) -> tuple[dict[str, list[File]], list[File]]:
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


def joined(files: list[File], whole: Source) -> File | Problem:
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
