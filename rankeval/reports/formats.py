"""The output formats for a table. A new one is a function here, and its entry in `WRITERS`."""

import codecs
import csv
import io
import json
from collections.abc import Callable
from functools import partial
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.provenance import Provenance
from rankeval.readers.frames import NUMBER
from rankeval.reports import paper, terminal, workbook

Writer = Callable[[pd.DataFrame, Provenance, IO[bytes]], None]

METADATA_KEY = b"rankeval"
FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
ROWS_AT_ONCE = 50_000


def _arrow(table: pd.DataFrame) -> pa.Table:
    return pa.table({name: pa.array(column, from_pandas=True) for name, column in table.items()})


def parquet(table: pd.DataFrame, provenance: Provenance, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    arrow = _arrow(table).replace_schema_metadata({METADATA_KEY: json.dumps(provenance)})
    pq.write_table(arrow, file, use_dictionary=["run", "measure"], write_statistics=False)


def _as_text(cells: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = pc.match_substring_regex(cells, FORMULA_START)
    if not pc.any(is_formula).as_py():
        return cells
    is_formula = pc.and_not(is_formula, pc.match_substring_regex(cells, f"^{NUMBER.replace('inf|infinity', '0')}$"))
    return pc.if_else(is_formula, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)


def delimited(delimiter: str, table: pd.DataFrame, provenance: Provenance, file: IO[bytes]) -> None:
    from pyarrow.csv import WriteOptions, write_csv

    arrow = _arrow(table)
    columns = [_as_text(column) if "string" in str(column.type) else column for column in arrow.columns]
    header = _as_text(pa.array(arrow.column_names))
    texts = [column for column in columns if "string" in str(column.type)]
    if not all(pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in (header, *texts)):
        file.write(codecs.BOM_UTF8)  # Without it, Excel reads another encoding.
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(header.to_pylist())
    file.write(line.getvalue().encode())
    # Arrow quotes all text or none. Excel splits on semicolons in much of the world.
    needs_quotes = any(pc.any(pc.match_substring_regex(text, f'["\r\n;,{delimiter}]')).as_py() for text in texts)
    options = WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if needs_quotes else "none"
    )
    write_csv(pa.table(columns, names=arrow.column_names), file, options)


def _records(table: pd.DataFrame, separator: str, file: IO[bytes]) -> None:
    """JSON has no infinity, so that becomes null."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
    batches = _arrow(table.replace([np.inf, -np.inf], np.nan)).to_batches(ROWS_AT_ONCE)
    for number, batch in enumerate(batch for batch in batches if len(batch)):
        file.write(((separator if number else "") + separator.join(map(encode, batch.to_pylist()))).encode())


def json_lines(table: pd.DataFrame, provenance: Provenance, file: IO[bytes]) -> None:
    _records(table, "\n", file)
    file.write(b"\n" if len(table) else b"")


def json_document(table: pd.DataFrame, provenance: Provenance, file: IO[bytes]) -> None:
    file.write(
        f'{{\n"provenance": {json.dumps(provenance)},\n"columns": {json.dumps(list(table))},\n"rows": [\n'.encode()
    )
    _records(table, ",\n", file)
    file.write(b"\n]\n}\n")


def _text(render: Callable[[pd.DataFrame, Provenance], str]) -> Writer:
    def write(table: pd.DataFrame, provenance: Provenance, file: IO[bytes]) -> None:
        file.write(render(table, provenance).encode())

    return write


WRITERS: dict[str, Writer] = {
    "table": _text(lambda table, _: terminal.render(table)),
    "csv": partial(delimited, ","),
    "tsv": partial(delimited, "\t"),
    "json": json_document,
    "jsonl": json_lines,
    "parquet": parquet,
    "xlsx": lambda table, provenance, file: workbook.write({provenance.get("table", "table"): table}, provenance, file),
    "markdown": _text(paper.markdown),
    "latex": _text(paper.latex),
}
