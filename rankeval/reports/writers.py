"""The output formats for a table. Each is the function of its name in `OutputFormat`."""

import codecs
import io
from collections.abc import Callable
from contextlib import suppress
from csv import writer as csv_writer
from dataclasses import replace
from json import JSONEncoder, dumps
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, decoded
from rankeval.errors import OutputError
from rankeval.evaluation.provenance import METADATA_KEY
from rankeval.readers.delimited_text.cells import protected
from rankeval.reports.report import Report

ROWS_AT_ONCE = 50_000


def _is_cell(kind: pa.DataType) -> bool:
    """What every format holds: numbers, truth values and text."""
    return pa.types.is_integer(kind) or kind in (pa.float32(), pa.float64(), pa.bool_(), pa.string(), TEXT, pa.null())


def _is_json(kind: pa.DataType) -> bool:
    return _is_cell(kind) or pa.types.is_nested(kind)


def _is_parquet(kind: pa.DataType) -> bool:
    """It has no place for an empty dict, or for categories that are intervals or periods."""
    return "struct<>" not in str(kind) and "values=extension" not in str(kind)


def _arrow(table: pd.DataFrame, holds: Callable[[pa.DataType], bool] = _is_cell) -> pa.Table:
    """A column of a type that the format does not hold, or of several types, becomes text."""

    def converted(column: pd.Series) -> pa.Array:
        if isinstance(column.dtype, pd.SparseDtype):
            column = column.sparse.to_dense()
        with suppress(pa.ArrowException, OverflowError):
            array = pa.array(column, from_pandas=True)
            if holds(array.type):
                return array
            array = array.cast(pa.float64()) if pa.types.is_floating(array.type) else decoded(array)
            if holds(array.type):
                return array
        return pa.array(column.astype(object).map(str).mask(column.isna()), TEXT, from_pandas=True)

    return pa.table({name: converted(column) for name, column in table.items()})


def _in_plain_cells(report: Report) -> Report:
    """A user's own table may hold any objects."""
    if report.provenance.table != "data":
        return report
    others = report.table.select_dtypes(exclude=["floating", "integer", "bool", "datetime"])
    cells = {name: column.to_numpy() for name, column in zip(others, _arrow(others).columns)}
    return replace(report, table=report.table.assign(**cells))


def parquet(report: Report, file: IO[bytes]) -> None:
    import pyarrow.parquet as pq

    arrow = _arrow(report.table, _is_parquet).replace_schema_metadata(
        {METADATA_KEY: dumps(report.provenance.as_dict())}
    )
    pq.write_table(arrow, file, use_dictionary=["run", "measure"], write_statistics=False)


def _with_decimal_comma(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring(column.cast(pa.string()), ".", ",") if pa.types.is_floating(column.type) else column


def _delimited(delimiter: str, report: Report, file: IO[bytes]) -> None:
    from pyarrow.csv import WriteOptions, write_csv

    from rankeval.reports import qrels_files

    qrels_files.require_ids_return(report, "CSV")
    arrow = _arrow(report.table)
    columns = [
        protected(column, qrels_files.is_edited_id(report, name)) if "string" in str(column.type) else column
        for name, column in zip(arrow.column_names, arrow.columns)
    ]
    header = protected(pa.array(arrow.column_names))
    texts = [column for column in columns if "string" in str(column.type)]
    if not all(pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in (header, *texts)):
        file.write(codecs.BOM_UTF8)  # Without it, Excel reads another encoding.
    line = io.StringIO()
    csv_writer(line, delimiter=delimiter, lineterminator="\n").writerow(header.to_pylist())
    file.write(line.getvalue().encode())
    # Arrow quotes all text or none. Excel splits on semicolons in much of the world.
    needs_quotes = any(pc.any(pc.match_substring_regex(text, f'["\r\n;,{delimiter}]')).as_py() for text in texts)
    options = WriteOptions(
        include_header=False, delimiter=delimiter, quoting_style="needed" if needs_quotes else "none"
    )
    if report.style["decimal_comma"]:
        columns = list(map(_with_decimal_comma, columns))
    # For an empty chunk at the start, Arrow would write a buffer that it has not filled.
    write_csv(pa.table(columns, names=arrow.column_names).combine_chunks(), file, options)


def csv(report: Report, file: IO[bytes]) -> None:
    _delimited(";" if report.style["decimal_comma"] else ",", report, file)


def tsv(report: Report, file: IO[bytes]) -> None:
    _delimited("\t", report, file)


def _records(table: pd.DataFrame, separator: str, file: IO[bytes]) -> None:
    """JSON has no infinity, so that becomes null."""
    encode = JSONEncoder(ensure_ascii=False, allow_nan=False, default=str).encode
    arrow = _arrow(table, _is_json)
    columns = [
        pc.if_else(pc.is_inf(each), None, each) if pa.types.is_floating(each.type) else each for each in arrow.columns
    ]
    batches = pa.table(columns, names=arrow.column_names).to_batches(ROWS_AT_ONCE)
    for number, batch in enumerate(batch for batch in batches if len(batch)):
        try:
            records = separator.join(map(encode, batch.to_pylist()))
        except ValueError:
            raise OutputError("JSON cannot hold an infinity inside a list or dict. Write .parquet or .csv.") from None
        file.write(((separator if number else "") + records).encode())


def jsonl(report: Report, file: IO[bytes]) -> None:
    _records(report.table, "\n", file)
    file.write(b"\n" if len(report.table) else b"")


def json(report: Report, file: IO[bytes]) -> None:
    provenance = dumps(report.provenance.as_dict())
    file.write(f'{{\n"provenance": {provenance},\n"columns": {dumps(list(report.table))},\n"rows": [\n'.encode())
    _records(report.table, ",\n", file)
    file.write(b"\n]\n}\n")


def table(report: Report, file: IO[bytes]) -> None:
    file.write(report.as_text().encode())


def xlsx(report: Report, file: IO[bytes]) -> None:
    from rankeval.reports import qrels_files, workbook

    workbook.write(qrels_files.for_workbook(_in_plain_cells(report)), file)


def html(report: Report, file: IO[bytes]) -> None:
    from rankeval.reports.html.page import write_page

    write_page(_in_plain_cells(report), file)


def markdown(report: Report, file: IO[bytes]) -> None:
    from rankeval.reports.papers import paper

    file.write(paper.markdown(report).encode())


def latex(report: Report, file: IO[bytes]) -> None:
    from rankeval.reports.papers import paper

    file.write(paper.latex(report).encode())


def trec(report: Report, file: IO[bytes]) -> None:
    from rankeval.reports import qrels_files

    qrels_files.write_trec(report.table, file)
