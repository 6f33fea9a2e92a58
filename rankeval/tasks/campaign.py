"""A campaign's tables, from one reading of each run."""

import csv
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from rankeval.engine.runs import RankedRun
from rankeval.errors import InputError, UsageError, quoted, some
from rankeval.measures.columns import Column, settle
from rankeval.measures.names import parse
from rankeval.measures.registry import summarised
from rankeval.options import Options, report_format, require_count
from rankeval.provenance import Provenance
from rankeval.readers.finding import find_runs
from rankeval.readers.formats import read_lines
from rankeval.readers.reading import Reading
from rankeval.readers.sources import is_path
from rankeval.reports import files, workbook
from rankeval.reports.page import Figures, write_page
from rankeval.scoring import Job
from rankeval.segments import Floats, Ints
from rankeval.statistics import overview
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import COLUMNS
from rankeval.tasks.comparison import split_method
from rankeval.tasks.evaluation import prepare, split_options
from rankeval.tasks.result import Result

SHEETS = ("leaderboard", "per_query", "significance", "queries", "coverage", "correlation", "problems")
JUDGED_DEPTH = 10


@dataclass(frozen=True, repr=False)
class Campaign:
    """Each sheet of the report as a DataFrame. The first measure orders the leaderboard."""

    leaderboard: pd.DataFrame
    per_query: pd.DataFrame
    significance: pd.DataFrame
    queries: pd.DataFrame
    coverage: pd.DataFrame
    correlation: pd.DataFrame
    problems: pd.DataFrame
    provenance: Provenance
    result: Result
    figures: Figures

    @property
    def sheets(self) -> dict[str, pd.DataFrame]:
        return {name: getattr(self, name) for name in SHEETS}

    def write(self, path: Any) -> None:
        """Write a workbook (.xlsx) or a web page (.html)."""
        is_page = report_format(path) == "html"
        with files.replacing(path, self.result.inputs) as file:
            if is_page:
                write_page(self.sheets, self.figures, self.provenance, file)
            else:
                workbook.write(self.sheets, self.provenance, file)


def report(
    qrels: Any,
    runs: Any,
    measures: Any = None,
    *,
    output: Any = None,
    baseline: Any = None,
    teams: Any = None,
    pool_depth: int = 100,
    title: str = "Evaluation report",
    **options: Any,
) -> Campaign:
    """A campaign's tables, written to `output` if that is given.

    `teams` maps runs to teams, as a dict or a file with a run and its team on each line. The
    options are those of `compare`.
    """
    require_count("pool_depth", pool_depth)
    method, options = split_method(options)
    scoring, running = split_options(options)
    team_of, found, prepared = _read_teams(teams), find_runs(runs), prepare(qrels, measures, scoring)
    job = prepared.job
    if job.columns[0].measure.aggregate != "mean":
        raise UsageError(
            f"The first measure orders the leaderboard, and must be a mean. {job.columns[0].label} is not."
        )
    if output is not None and report_format(output) == "xlsx":
        prepared.require_sheet(found, lambda runs: runs * prepared.sure_rows(), "per-query")
        means = sum(column.measure.aggregate == "mean" for column in job.columns)
        prepared.require_sheet(found, lambda runs: runs * (runs - 1) // 2 * means, "significance")

    survey = _Survey(job, _survey_columns(job), pool_depth)
    job = replace(job, also=list(survey.columns.values()), extras={"survey": survey})
    result = prepared.run(found, job, **running)
    if not result.runs:
        raise InputError(next(problem for problem in result.found if problem.severity == "error"))
    result = replace(result, inputs=[*result.inputs, *filter(is_path, [teams])])
    campaign = _tables(result, job, Method(**method), baseline, team_of, {"title": title, "pool_depth": pool_depth})
    if output is not None:
        campaign.write(output)
    return campaign


def _survey_columns(job: Job) -> dict[str, Column]:
    first, judged = job.columns[0], f"Judged@{JUDGED_DEPTH}"
    options = replace(job.options, rel=first.parameters.get("rel", job.options.rel))
    ties = {
        f"{first.label} {ties} ties": settle(first.request, replace(job.options, ties=ties))
        for ties in ("worst", "best")
    }
    curve = {request.label: settle(request, options) for request in parse("iprec_at_recall")}
    return {judged: settle(parse(judged)[0], replace(options, judged_only=False))} | ties | curve


@dataclass(frozen=True)
class _Survey:
    """What the report needs beyond the measures: some more means, and the relevant documents in the pool."""

    job: Job
    columns: dict[str, Column]
    pool_depth: int

    def __call__(self, run: RankedRun, reading: Reading, values: Floats) -> tuple[dict[str, float], Ints]:
        job = self.job
        counted = np.setdiff1d(job.listed(run), job.set_aside().nonzero()[0])
        means = [summarised(row, "mean") for row in job.values(run, list(self.columns.values()))[:, counted]]
        ranking = run.rankings[job.columns[0].order].cut(job.options.depth)
        return dict(zip(self.columns, means)), ranking.top(self.pool_depth).relevant(job.options.rel).row


def _tables(
    result: Result, job: Job, method: Method, baseline: Any, team_of: dict[str, str] | None, facts: dict[str, Any]
) -> Campaign:
    names, first = [run.name for run in result.runs], result.measures[0]
    teams = None if team_of is None else _teams_for(names, team_of)
    pairs = result.compare(**vars(method)) if len(names) > 1 else pd.DataFrame(columns=COLUMNS)
    provenance = pairs.attrs.get("provenance", result.provenance) | {
        "table": "report",
        "report": facts | {"confidence": method.confidence},
    }
    pairs.attrs = {}
    board = overview.leaderboard(result, pairs, method)
    surveys = pd.DataFrame([run.extras["survey"][0] for run in result.runs], index=names)
    pools = [run.extras["survey"][1] for run in result.runs]
    coverage = surveys.iloc[:, :3].copy()
    coverage.insert(
        1,
        first.name if first.name not in coverage else f"{first.name} as scored",
        result.summary[first.name].to_numpy(),
    )
    coverage["tie_range"] = (coverage.iloc[:, 3] - coverage.iloc[:, 2]).abs()
    coverage["relevant_in_pool"] = list(map(len, pools))
    coverage["unique_relevant"] = overview.found_by_one(pools, names)
    if teams is not None:
        coverage["unique_to_team"] = overview.found_by_one(pools, teams)
        coverage.insert(0, "team", teams)
        board.insert(1, "team", board["run"].map(dict(zip(names, teams))))
    order = [names.index(name) for name in board["run"]]
    against = order[len(order) // 2] if baseline is None else result.place_of(baseline)
    figures = Figures(
        first.name,
        pd.DataFrame(result.matrix(0), index=names, columns=result.query_ids.to_pylist()).iloc[order],
        surveys.iloc[order, 3:],
        names[against],
        method.alpha,
        first.lower_is_better,
    )
    return Campaign(
        board,
        result.per_query,
        pairs,
        overview.queries(result, job.judgments.num_relevant(job.options.rel)),
        coverage.iloc[order].rename_axis("run").reset_index(),
        overview.rank_correlation(result),
        result.problems,
        provenance,
        result,
        figures,
    )


def _read_teams(teams: Any) -> dict[str, str] | None:
    if teams is None or isinstance(teams, Mapping):
        return None if teams is None else {str(run): str(team) for run, team in teams.items()}
    team_of: dict[str, str] = {}
    for number, line in enumerate(read_lines(teams, "teams", Options()), 1):
        delimiter = next((each for each in "\t;," if each in line), " ")
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter), []) if cell.strip()]
        if len(cells) < 2 or line.startswith("#"):
            continue
        if team_of.setdefault(cells[0], team := " ".join(cells[1:])) != team:
            raise UsageError(f"{os.fspath(teams)}:{number}: run {quoted(cells[0])} is in two teams.")
    return team_of


def _teams_for(names: list[str], team_of: dict[str, str]) -> list[str]:
    teams = [
        team_of.get(name) or team_of.get(f"{name}.gz") or team_of.get(name.rpartition(".")[0]) or "" for name in names
    ]
    if unlisted := [name for name, team in zip(names, teams) if not team]:
        raise UsageError(f"No team is given for {some(unlisted)}. Each line of --teams is a run's name, then its team.")
    return teams
