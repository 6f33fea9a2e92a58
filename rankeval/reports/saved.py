"""Opens the Parquet and JSON reports that rankeval has written."""

import json

import pandas as pd

from rankeval.errors import InputError
from rankeval.options import Options
from rankeval.provenance import FORMAT_VERSION, Provenance
from rankeval.readers.reading import Reading
from rankeval.readers.sources import Source
from rankeval.readers.streams import opened
from rankeval.reports.formats import METADATA_KEY

NOT_A_REPORT = "not-a-report"


def read_saved(source: Source) -> tuple[pd.DataFrame, Provenance]:
    reading = Reading(source, "run", Options())
    not_ours = reading.fatal(NOT_A_REPORT, "this is not a Parquet or JSON report from rankeval.")
    with opened(reading) as content:
        if content.head.startswith(b"PAR1"):
            import pyarrow.parquet as pq

            file = pq.ParquetFile(content.seekable(), pre_buffer=False)
            if METADATA_KEY not in (file.schema_arrow.metadata or {}):
                raise not_ours
            provenance = json.loads(file.schema_arrow.metadata[METADATA_KEY])
            table = file.read(use_threads=False).to_pandas(use_threads=False)
        elif content.head.startswith(b'{\n"provenance": '):
            try:
                document = json.load(content.seekable())
            except ValueError:
                raise reading.fatal("damaged", "the report is cut off or damaged.") from None
            provenance, table = document["provenance"], pd.DataFrame(document["rows"], columns=document["columns"])
        else:
            raise not_ours
    if provenance.get("format_version", 0) > FORMAT_VERSION:
        raise reading.fatal("newer-format", f"rankeval {provenance['rankeval']} wrote this report. Upgrade to open it.")
    return table, provenance


def read_if_saved(source: Source) -> tuple[pd.DataFrame, Provenance] | None:
    """None for anything else. If it is a broken run, reading it as one will name the fault."""
    try:
        return read_saved(source) if source.open else None
    except InputError as error:
        if error.problem.code == "newer-format":
            raise
        return None
