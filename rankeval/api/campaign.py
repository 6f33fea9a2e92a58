"""A campaign's tables, from one reading of each run."""

import csv
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rankeval.api.evaluation import Evaluator
from rankeval.api.output import Output, write_report
from rankeval.api.pairs import place_of
from rankeval.api.result import Result
from rankeval.api.signatures import public
from rankeval.arrays.segments import Ints
from rankeval.errors import RankevalError, UsageError, quoted, some
from rankeval.evaluation.job import Collector, Job
from rankeval.evaluation.provenance import Provenance
from rankeval.measures.column import Column, column_for
from rankeval.measures.names import parse
from rankeval.options.campaign import ReportOptions
from rankeval.options.commands import EvaluatorOptions
from rankeval.options.comparing import MethodOptions
from rankeval.options.declaration import among, with_defaults
from rankeval.options.output import FileOptions
from rankeval.options.scoring import ScoringOptions
from rankeval.options.types import MeasuresLike, PathLike, QrelsLike, RunsLike
from rankeval.ranking.join import RankedRun
from rankeval.readers.reading import Reading
from rankeval.readers.side_tables import read_lines
from rankeval.readers.sources import paths_among
from rankeval.reports import terminal
from rankeval.reports.page import Figures
from rankeval.reports.report import Report
from rankeval.statistics import overview
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import COLUMNS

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

    def as_report(self) -> Report:
        def view(report: Report, width: int | None) -> str:
            return terminal.render(report.table.loc[:, :"tied_with_best"], width)

        return Report(self.leaderboard, self.provenance, self.result.inputs, self.sheets, self.figures, view)

    @public
    def write(self, path: PathLike, **options: Unpack[FileOptions]) -> None:
        """Write a workbook (.xlsx) or a web page (.html)."""
        write_report(self.as_report(), path, None, options)


@public
def report(
    qrels: QrelsLike, runs: RunsLike, measures: MeasuresLike | None = None, **options: Unpack[ReportOptions]
) -> Campaign:
    """A campaign's tables, written to `output` if that is given.

    Args:
        qrels: As for `evaluate`.
        runs: As for `evaluate`.
        measures: As for `evaluate`. The first orders the leaderboard.

    Example:
        >>> import rankeval
        >>> rankeval.report("data/sample/qrels.txt", "data/sample/runs", "AP").leaderboard["run"][0]
        'reranked.txt'
    """
    given = with_defaults(ReportOptions, options)
    output = Output(options, qrels, runs, given["teams"])
    team_of = _read_teams(given["teams"])
    evaluator = Evaluator(qrels, measures, **among(EvaluatorOptions, options))
    run_list = evaluator.find(runs)
    job = evaluator.job
    if job.columns[0].measure.aggregate != "mean":
        raise UsageError(
            f"The first measure orders the leaderboard, and must be a mean. {job.columns[0].label} is not."
        )
    if output.format == "xlsx":
        evaluator.require_sheet(run_list, lambda runs: runs * evaluator.rows_of_a_run(), "per-query")
        means = sum(column.measure.aggregate == "mean" for column in job.columns)
        evaluator.require_sheet(run_list, lambda runs: runs * (runs - 1) // 2 * means, "significance")

    result = evaluator.score(run_list, _Surveyor(_survey_columns(job), given["pool_depth"]))
    if not result.runs:
        raise RankevalError("No run could be scored.")
    result = replace(result, inputs=[*result.inputs, *paths_among(given["teams"])])
    facts = {"title": given["title"], "pool_depth": given["pool_depth"]}
    campaign = _tables(result, job, Method(**with_defaults(MethodOptions, options)), given["baseline"], team_of, facts)
    output.write(campaign.as_report())
    return campaign


def _survey_columns(job: Job) -> dict[str, Column]:
    first, judged = job.columns[0], f"Judged@{JUDGED_DEPTH}"
    options = job.options | {"rel": first.parameters.get("rel", job.options["rel"])}
    ties = {
        f"{first.label} {ties} ties": column_for(first.request, job.options | {"ties": ties})
        for ties in ("worst", "best")
    }
    curve = {request.label: column_for(request, options) for request in parse("iprec_at_recall")}
    return {judged: column_for(parse(judged)[0], options | {"judged_only": False})} | ties | curve


@dataclass(frozen=True)
class _Survey:
    """What the report needs beyond the measures: some more means, and the relevant documents in the pool."""

    means: dict[str, float]
    pool: Ints


class _Surveyor(Collector[None, _Survey]):
    def __init__(self, columns: dict[str, Column], pool_depth: int) -> None:
        self.columns = columns
        self.pool_depth = pool_depth
        self.orders = {column.order for column in columns.values()}

    def from_run(self, job: Job, run: RankedRun, parts: list[None], reading: Reading) -> _Survey:
        values = np.where(job.listed(run), job.values(run, list(self.columns.values())), np.nan)
        pool = run.rankings[job.columns[0].order].top(self.pool_depth).relevant(job.options["rel"]).row
        return _Survey(dict(zip(self.columns, job.queries.summarise(values)[:, 0])), pool)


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
    surveys = pd.DataFrame([run.collected(_Survey).means for run in result.runs], index=names)
    pools = [run.collected(_Survey).pool for run in result.runs]
    coverage = surveys.iloc[:, :3].copy()
    coverage.insert(
        1,
        first.name if first.name not in coverage else f"{first.name} as scored",
        result.overall[first.name].to_numpy(),
    )
    coverage["tie_range"] = (coverage.iloc[:, 3] - coverage.iloc[:, 2]).abs()
    coverage["relevant_in_pool"] = list(map(len, pools))
    coverage["unique_relevant"] = overview.found_by_one(pools, names)
    if teams is not None:
        coverage["unique_to_team"] = overview.found_by_one(pools, teams)
        coverage.insert(0, "team", teams)
        board.insert(1, "team", board["run"].map(dict(zip(names, teams))))
    order = [names.index(name) for name in board["run"]]
    against = order[len(order) // 2] if baseline is None else place_of(baseline, result)
    figures = Figures(
        first.name,
        pd.DataFrame(result.matrix(0), index=names, columns=result.queries.ids.to_pylist()).iloc[order],
        surveys.iloc[order, 3:],
        names[against],
        method.alpha,
        first.lower_is_better,
    )
    return Campaign(
        board,
        result.per_query,
        pairs,
        overview.queries(result, job.judgments.num_relevant(job.options["rel"])),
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
    for number, line in enumerate(read_lines(teams, "teams", with_defaults(ScoringOptions, {})), 1):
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
