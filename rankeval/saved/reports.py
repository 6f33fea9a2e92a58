"""Opens the Parquet and JSON reports that any release has written, and our workbooks, and rebuilds their scores."""

import base64
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, Ids, IdSet, take
from rankeval.errors import InputError, Problem
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.provenance import FOR_PROGRAMS, FORMAT_VERSION, METADATA_KEY, Provenance, QueryDetails
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.io.sources import Source
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.reading import Reading
from rankeval.readers.streams import held_whole, opened
from rankeval.readers.values import contiguous

NOT_A_REPORT = "not-a-report"
UNREADABLE = "changed-report"
CHANGED = "this report has been changed since it was written. Write it again, or save its table as CSV."


def read_saved(source: Source) -> tuple[pd.DataFrame, Provenance]:
    reading = Reading(source, "run", with_defaults(ScoringOptions, {}))
    not_ours = reading.fatal(NOT_A_REPORT, "this is not a Parquet or JSON report from rankeval.")
    with opened(reading) as content:
        if content.head.startswith(b"PAR1"):
            import pyarrow.parquet as pq

            file = pq.ParquetFile(held_whole(content, reading), pre_buffer=False)
            if METADATA_KEY not in (file.schema_arrow.metadata or {}):
                raise not_ours
            provenance = json.loads(file.schema_arrow.metadata[METADATA_KEY])
            table = file.read(use_threads=False).to_pandas(use_threads=False)
        elif re.match(rb'\{\s*"provenance": ', content.head):
            try:
                document = json.load(held_whole(content, reading))
            except ValueError:
                raise reading.fatal("damaged", "the report is cut off or damaged.") from None
            provenance = document["provenance"]
            table = pd.DataFrame(document["rows"], columns=document["columns"])
        elif content.head.startswith(b"PK") and (in_workbook := _in_workbook(held_whole(content, reading), reading)):
            table, provenance = in_workbook
        else:
            raise not_ours
    if provenance.get("format_version", 0) > FORMAT_VERSION:
        raise reading.fatal("newer-format", f"rankeval {provenance['rankeval']} wrote this report. Upgrade to open it.")
    return table, Provenance.from_dict(provenance)


def _in_workbook(file: IO[bytes], reading: Reading) -> tuple[pd.DataFrame, dict[str, Any]] | None:
    """Only per-query scores are read back from a workbook."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
    except CalamineError:
        return None

    def rows_of(sheet: str) -> list[list[Any]]:
        return book.get_sheet_by_name(sheet, load_merged_cells=False).to_python()

    sheet = next((name for name in ("per_query", "per_query_long") if name in book.sheet_names), None)
    if sheet is None or "provenance" not in book.sheet_names:
        return None
    if FOR_PROGRAMS not in book.sheet_names:
        # Release 0.2.0 kept too little of it to read back, but enough to tell that the rows would mislead.
        items = {row[0]: row[-1] for row in rows_of("provenance")}
        if "set_aside 1" in items or items.get("weights", "none") != "none":
            raise reading.fatal(UNREADABLE, "this workbook does not say how its queries count. Score the runs again.")
        return None
    try:
        provenance = json.loads("".join(row[0] for row in rows_of(FOR_PROGRAMS)[1:]))
    except ValueError, TypeError:
        raise reading.fatal(UNREADABLE, CHANGED) from None
    if "per_query" not in provenance:
        return None
    header, *rows = rows_of(sheet)
    table = pd.DataFrame(rows, columns=header, dtype=object)
    return table.mask(table == ""), provenance | {"table": sheet}


def read_if_saved(source: Source) -> tuple[pd.DataFrame, Provenance] | None:
    """None for anything else. If it is a broken run, reading it as one will name the fault."""
    try:
        return read_saved(source) if source.open else None
    except InputError as error:
        if error.problem.code in ("newer-format", UNREADABLE):
            raise
        return None


def measures_from(saved: Provenance) -> list[MeasureInfo]:
    measures = list(saved.measures)
    if saved.format_version == 1:
        return [replace(each, definition=_definition_in_format_1(each.definition)) for each in measures]
    return measures


def wide(table: pd.DataFrame, saved: Provenance) -> pd.DataFrame:
    """A column for each measure. The rows of a long table are in order of run, then query, then measure."""
    names = [measure.name for measure in saved.measures]
    if not saved.table.endswith("_long"):
        return table.astype({name: np.float64 for name in names if table[name].dtype == object})
    values = table["value"].to_numpy(np.float64).reshape(-1, len(names))
    labels = table[:: len(names)].drop(columns=["measure", "value"]).reset_index(drop=True)
    return pd.concat([labels, pd.DataFrame(values, columns=names)], axis=1)


def summary_from(table: pd.DataFrame, saved: Provenance) -> pd.DataFrame:
    if saved.table == "summary":
        return wide(table, saved)
    counts = pd.DataFrame(saved.parts.get("counts") or [run.counts for run in saved.runs])
    return pd.concat([wide(table, saved).drop(columns="query_id"), counts], axis=1)


def scores_from(table: pd.DataFrame, saved: Provenance, file: str = "") -> Scores:
    """Those of a per-query report. A workbook invites edits, so its rows must be those that provenance counts."""
    changed = InputError(Problem("error", UNREADABLE, CHANGED, file=file))
    if saved.table.endswith("_long") and table["measure"].tolist() != [each.name for each in saved.measures] * (
        len(table) // len(saved.measures)
    ):
        raise changed
    try:
        scores = _scores_from(table, saved)
    except KeyError, ValueError, TypeError, IndexError, pa.ArrowException:
        raise changed from None
    stated = [(run.counts or {}).get("queries") for run in saved.runs]
    rows = sum(run.listed.sum() for run in scores.runs) * (len(saved.measures) if saved.table.endswith("_long") else 1)
    if scores.counted.sum(axis=1).tolist() != stated or rows != len(table):
        raise changed
    return scores


def _scores_from(table: pd.DataFrame, saved: Provenance) -> Scores:
    table = wide(table, saved)
    measures = measures_from(saved)
    details = saved.per_query
    queries, query_of_row = _queries_from(table, saved)
    values_of_row = table[[measure.name for measure in measures]].to_numpy(np.float64).T
    rows_of = table.groupby("run", sort=False).indices
    reported = list(saved.problems)
    problems_of: dict[tuple[str, str], list[Problem]] = defaultdict(list)
    for problem in reported:
        problems_of[problem.run, problem.file].append(problem)

    runs = []
    for place, run in enumerate(saved.runs):
        rows = rows_of.get(run.name, query_of_row[:0])
        values = np.full((len(measures), len(queries)), np.nan)
        values[:, query_of_row[rows]] = values_of_row[:, rows]
        listed = np.isin(np.arange(len(queries)), query_of_row[rows])
        if details:
            missing = np.isin(np.arange(len(queries)), details.missing[place])
            returned = np.array(details.returned[place], np.int64)
        else:
            missing, returned = _details_in_format_1(run.counts or {}, values, measures, listed, queries)
        problems = problems_of[run.name, run.file]
        runs.append(
            ScoredRun(
                run.name,
                run.file,
                run.digest,
                problems,
                values,
                listed,
                missing,
                returned,
                run.findings,
                fields=run.fields,
            )
        )
    return Scores(measures, queries, runs, reported, saved.conventions["no_relevant"] == "skip")


def _queries_from(table: pd.DataFrame, saved: Provenance) -> tuple[QuerySet, np.ndarray]:
    """The set of queries, and each row's number in it."""
    details = saved.per_query or QueryDetails({"query_id": []}, [], [], None)
    columns = {}
    for name, unlisted in details.unlisted.items():
        kind = pa.float64() if name == saved.weights else TEXT
        listed = contiguous(pa.array(table[name], kind, from_pandas=True))
        columns[name] = pa.concat_arrays([listed, pa.array(unlisted, kind)])
    every_id = columns.pop("query_id")
    ids = every_id.unique()
    ids = take(ids, Ids(ids).order())
    known = IdSet(Ids(ids))
    query = known.find(Ids(every_id))
    first_row = np.unique(query, return_index=True)[1]
    queries = QuerySet(
        ids,
        np.isin(np.arange(len(ids)), known.find(Ids(pa.array(saved.set_aside, TEXT)))),
        np.frombuffer(base64.b64decode(details.fingerprints), "<u4") if details.fingerprints else None,
        {name: take(column, first_row) for name, column in columns.items()},
        tuple(saved.by),
        saved.weights,
    )
    return queries, query[: len(table)]


def _definition_in_format_1(definition: str) -> str:
    """Accuracy has a new name, and Compat then always had ir-measures' form."""
    if compat := re.fullmatch(r"Compat(?:\((.*)\))?", definition):
        own = [each for each in (compat[1] or "").split(",") if each]
        judged_only = [each for each in own if each.startswith("judged_only")]
        parameters = [each for each in own if each not in judged_only] + ["convention='ir-measures'", *judged_only]
        return f"Compat({','.join(parameters)})"
    return re.sub(r"^Accuracy\b", "PairAccuracy", definition)


def _details_in_format_1(
    counts: Mapping[str, int], values: np.ndarray, measures: list[MeasureInfo], listed: np.ndarray, queries: QuerySet
) -> tuple[np.ndarray, np.ndarray]:
    """It holds only totals. If any query was missing, each that has nothing but zeros may be one."""
    is_mean = [measure.aggregate != "sum" for measure in measures]
    may_be_missing = ~(np.nan_to_num(values[is_mean]) > 0).any(axis=0)
    returned = np.zeros(queries.set_aside.sum(), np.int64)
    returned[:1] = counts.get("no_relevant_returned", 0)
    return ~listed if counts["missing"] <= (~listed).sum() else may_be_missing, returned
