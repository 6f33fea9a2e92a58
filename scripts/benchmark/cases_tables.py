"""One table that holds several runs."""

from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
from bench import NAMES, Bench, Row, require_close
from pyarrow import csv
from workloads import Workload, read_table


def several_runs_in_a_table(bench: Bench) -> Iterator[Row]:
    """Splitting it should cost at most as much again as reading the same rows from a file for each run."""
    work = bench.workloads["campaign-17"]
    layouts = {name: Workload(work.qrels, work.folder.with_name(name)) for name in ("together", "apart")}
    tables = {run.name: read_table(run).select(["query_id", "doc_id", "score"]) for run in work.runs}
    for layout in layouts.values():
        layout.folder.mkdir(exist_ok=True)
    plain = csv.WriteOptions(quoting_style="none")
    for name, table in tables.items():
        csv.write_csv(table, layouts["apart"].folder / name, plain)
    named = [table.append_column("system", pa.repeat(name, len(table))) for name, table in tables.items()]
    csv.write_csv(pa.concat_tables(named), layouts["together"].folder / "all.csv", plain)

    reports = {name: bench.report.with_stem(name) for name in layouts}
    timed = bench.time(
        {name: bench.eval(layout).replace(str(bench.report), str(reports[name])) for name, layout in layouts.items()}
    )
    require_close(*(pd.read_parquet(report)[list(NAMES)] for report in reports.values()), "a table of runs", 0)
    yield Row("17 runs in one CSV file", "rankeval on 17 files", timed["together"], timed["apart"], 0.5)


CASES = (several_runs_in_a_table,)
