"""Holds saved trec_eval or ir_measures output against ours, and looks for the options that made it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Floats
from rankeval.errors import Listener, counted
from rankeval.evaluation.job import Job
from rankeval.evaluation.preparation import prepare
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.queries import summary_of
from rankeval.measures.column import Column, column_for
from rankeval.measures.conventions import CONVENTIONS
from rankeval.options.commands import VerifyOptions
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import PathLike, QrelsLike, RunLike
from rankeval.parallel.threads import Threads
from rankeval.ranking.join import RankedRun
from rankeval.readers.discovery.finding import reading_of
from rankeval.reports.report import Report
from rankeval.trec_compat.flags import VERSIONS
from rankeval.trec_compat.output import TrecRows
from rankeval.trec_compat.saved_output import SavedOutput, read_saved_output
from rankeval.workflows.signatures import public

USUAL_DEPTHS = (1000, 100, 10, 20, 50, 200, 500, 5)
LEVELS_TRIED = 5
FLAG_OF = {"convention": "--convention", "rel": "-l", "depth": "-M", "judged_only": "-J", "missing": "--missing"}


@dataclass(frozen=True)
class Verification:
    """`differences` holds the saved values that ours do not match under the options given.

    `reproduced_by` is the fewest changes of option under which all match, or None if there are none.
    """

    compared: int
    differences: pd.DataFrame
    reproduced_by: dict[str, Any] | None
    not_compared: list[str]

    @property
    def matches(self) -> bool:
        return self.differences.empty

    def as_report(self) -> Report:
        return Report(self.differences, Provenance("differences", parts={"finding": str(self)}))

    def __bool__(self) -> bool:
        return self.matches

    def __str__(self) -> str:
        skipped = f" Text is not compared: {', '.join(self.not_compared)}." if self.not_compared else ""
        if self.matches:
            return f"Match: {counted(self.compared, 'saved value')}, at their printed precision.{skipped}"
        found = f"No match: {len(self.differences):,} of {counted(self.compared, 'saved value')} differ."
        if self.reproduced_by is None:
            return f"{found}\nNo convention, -l, -M, -J or --missing reproduces them. Are these the same qrels and run?"
        flags = [
            f"no {FLAG_OF[name]}" if value in (None, False) else FLAG_OF[name] + ("" if value is True else f" {value}")
            for name, value in self.reproduced_by.items()
        ]
        return f"{found}\nThey are all reproduced with: {' '.join(flags)}"


@public
def verify(qrels: QrelsLike, run: RunLike, saved: PathLike, **options: Unpack[VerifyOptions]) -> Verification:
    """Recompute what a file of saved output names, and compare at its printed precision.

    Args:
        qrels: As for `evaluate`.
        run: One run.
        saved: What trec_eval or ir_measures printed.

    Example:
        >>> import pathlib, rankeval
        >>> _ = pathlib.Path("saved.txt").write_text("map all 0.3344")
        >>> rankeval.verify("data/sample/qrels.txt", "data/sample/runs/bm25.txt", "saved.txt").matches
        True
    """
    given = with_defaults(ScoringOptions, options)
    output = read_saved_output(saved, given)
    judged = reading_of(qrels, "qrels", given, "lenient")
    job, _ = prepare(judged, output.requests)
    reading = reading_of(run, "run", job.options, "lenient")
    # One reading serves every trial, so it is ranked in each convention's order, and not cut.
    columns = [column_for(each, job.options | {"convention": name}) for each in output.requests for name in CONVENTIONS]
    with Threads(job.options["workers"]) as threads:
        ranked, _ = replace(job, columns=columns, options=job.options | {"depth": None}).rank(reading, threads)
    (options.get("listener") or Listener()).problems(judged.problems() + reading.problems())

    rows = output.rows.assign(query=pd.Index(job.queries.ids.to_pylist()).get_indexer(output.rows["query_id"]))
    groups = [group for _, group in rows.groupby("measure", sort=False)]

    def differing(changes: Any) -> Iterator[pd.DataFrame]:
        trial = replace(job, options=job.options | changes)
        for group, (column, values, summaries) in zip(groups, _recomputed(trial, ranked, output)):
            summary = min(summaries, key=lambda each: abs(each - group["saved"].iloc[-1]))
            ours = np.where(group["is_summary"], summary, np.append(values, np.nan)[group["query"]])
            slack = group["half_unit"].to_numpy() + (
                1e-9 if output.is_trec or not column.provider else column.provider.tolerance
            )
            # Both tools print NaN for some divisions by zero that we score as 0.
            wrong = ~(np.abs(ours - np.nan_to_num(group["saved"].to_numpy())) <= slack)
            wrong &= ~(np.isnan(ours) & group["saved"].isna().to_numpy())
            if wrong.any():
                yield group.assign(rankeval=ours).loc[wrong, ["line", "measure", "query_id", "saved", "rankeval"]]

    found = list(differing({}))
    candidates = _changes_to_try(job, ranked, output) if found else [{}]
    reproduced_by = next((changes for changes in candidates if next(differing(changes), None) is None), None)
    differences = (
        pd.concat(found) if found else pd.DataFrame(columns=["line", "measure", "query_id", "saved", "rankeval"])
    )
    return Verification(len(rows), differences.sort_values("line", ignore_index=True), reproduced_by, output.text_rows)


def _recomputed(job: Job, run: RankedRun, output: SavedOutput) -> Iterator[tuple[Column, Floats, list[float]]]:
    """Each measure's values over all judged queries, and its summary, as the saving tool would have them.

    trec_eval's total of num_rel depends on -c even when no query is missing, so it has two summaries.
    """
    as_trec, listed = TrecRows(job, run, job.options["depth"]), job.listed(run)
    for request in output.requests:
        column = column_for(request, job.options)
        values = as_trec.values(column) if output.is_trec else job.values(run.cut(job.options["depth"]), [column])[0]
        summaries = [summary_of(values[listed], column.measure.aggregate)]
        summaries += [as_trec.summary(column, values)] if output.is_trec else []
        shown = np.full(len(values), np.nan)
        shown[listed] = values[listed]
        yield column, shown, summaries


def _changes_to_try(job: Job, run: RankedRun, output: SavedOutput) -> list[dict[str, Any]]:
    grades = np.unique(job.judgments.grade[job.judgments.grade > 0])[1:LEVELS_TRIED]
    depths = [*output.likely_depths(run.length), *USUAL_DEPTHS]
    conventions = tuple(VERSIONS) if output.is_trec else ("ir-measures",)
    choices = {
        "convention": conventions,
        "rel": [None, *(int(grade) if grade % 1 == 0 else float(grade) for grade in grades)],
        "depth": [None, *(depth for depth in depths if 0 < depth < run.length.max())],
        "judged_only": [False, True],
        "missing": ["zero", "skip"] if (run.length == 0).any() else [],
    }
    given = dict(job.options)
    combinations = product(*(dict.fromkeys([given[name], *values]) for name, values in choices.items()))
    changes = [{name: value for name, value in zip(choices, each) if value != given[name]} for each in combinations]
    return sorted(filter(None, changes), key=len)
