"""A campaign's report, from one reading of each run."""

from dataclasses import replace
from functools import cached_property
from typing import Unpack

import pandas as pd

from rankeval.errors import Problem, RankevalError, UsageError
from rankeval.evaluation.diagnostics.inspection import Inspector, all_problems
from rankeval.evaluation.survey import Survey, Surveyor
from rankeval.io.sources import paths_among
from rankeval.options.campaign import ReportOptions
from rankeval.options.commands import ValidateOptions
from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import among, with_defaults
from rankeval.options.output import FileOptions
from rankeval.options.types import MeasuresLike, PathLike, QrelsLike, RunsLike
from rankeval.reports import folders
from rankeval.reports.arranging import arranged
from rankeval.reports.report import Report
from rankeval.workflows.call import Call
from rankeval.workflows.campaign.tables import campaign_report
from rankeval.workflows.compare.inputs import Lineup
from rankeval.workflows.output import ONE_AT_A_TIME
from rankeval.workflows.reported import Reported
from rankeval.workflows.result import Result
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public
from rankeval.workflows.teams import Teams, TeamsLeftOut

NEEDS_TEAMS = "A page for each team needs the table of --teams."


class Campaign(Reported):
    """Each sheet of the report as a DataFrame. One that does not apply is None, and is not among the `sheets`."""

    def __init__(self, report: Report, result: Result, team_of: dict[str, str] | None, method: SignificanceOptions):
        self.result = result
        self.facts = report.provenance
        self.sheets = report.all_sheets
        self.leaderboard = self.sheets["leaderboard"]
        self.per_query = self.sheets["per_query"]
        self.differences = self.sheets["differences"]
        self.queries = self.sheets["queries"]
        self.correlation = self.sheets["correlation"]
        self.groups = self.sheets.get("groups")
        self.coverage = self.sheets.get("coverage")
        self.reusability = self.sheets.get("reusability")
        self._report = report
        self._team_of = team_of
        self._method = method

    def __repr__(self) -> str:
        return f"{self._report.as_text()}Sheets: {', '.join(self.sheets)}"

    @cached_property
    def significance(self) -> pd.DataFrame:
        """All pairs of runs, even where they are too many for the sheet."""
        is_whole = "significance" not in self.facts.parts["report"]["notices"]
        return self.sheets["significance"] if is_whole else self.result.compare(**self._method)

    def as_report(self) -> Report:
        return self._report

    @public
    def write_figures(self, folder: PathLike, **options: Unpack[FileOptions]) -> None:
        """Write each chart into the folder, as PDF, SVG and PNG."""
        with ONE_AT_A_TIME:
            folders.write_figures(arranged(self._report, "html", options), folder)

    @public
    def write_team_pages(self, folder: PathLike, **options: Unpack[FileOptions]) -> None:
        """Write a page for each team into the folder. It has other teams' runs only as minimum, median and maximum."""
        if self._team_of is None:
            raise UsageError(NEEDS_TEAMS)
        with ONE_AT_A_TIME:
            folders.write_team_pages(
                folders.team_reports(arranged(self._report, "html", options), self._team_of), folder
            )


@public
def report(
    qrels: QrelsLike, runs: RunsLike, measures: MeasuresLike | None = None, **options: Unpack[ReportOptions]
) -> Campaign:
    """A campaign's tables, written to `output` if that is given.

    Args:
        qrels: As for `evaluate`.
        runs: As for `evaluate`. A saved per-query report can stand in for its runs.
        measures: As for `evaluate`. The first orders the leaderboard.

    Example:
        >>> import rankeval
        >>> rankeval.report("data/sample/qrels.txt", "data/sample/runs", "AP").leaderboard["run"][0]
        'reranked.txt'
    """
    call = _call(qrels, runs, options)
    given = call.options
    style = among(FileOptions, options)
    campaign = _campaign(qrels, runs, measures, call)
    call.output.write(campaign.as_report())
    if given["figures"] is not None:
        campaign.write_figures(given["figures"], **style)
    if given["per_team"] is not None:
        campaign.write_team_pages(given["per_team"], **style)
    return campaign


def _call(qrels: QrelsLike, runs: RunsLike, options: ReportOptions) -> Call[ReportOptions]:
    """Every destination is checked before the work is done."""
    if options.get("per_team") is not None and options.get("teams") is None:
        raise UsageError(NEEDS_TEAMS)
    named = [folder for folder in (options.get("figures"), options.get("per_team")) if folder is not None]
    for folder in named:
        folders.require_folder(folder)
    is_for_folders = among(FileOptions, options) if named and options.get("output") is None else {}
    for_file = {name: value for name, value in options.items() if name not in is_for_folders}
    return Call(ReportOptions, for_file, qrels, runs, options.get("teams"), options.get("pooled"))


def _campaign(qrels: QrelsLike, runs: RunsLike, measures: MeasuresLike | None, call: Call[ReportOptions]) -> Campaign:
    given = call.options
    lineup = Lineup(qrels, runs, call)
    if lineup.stand_ins and (given["pooled"] is not None or "pool_depth" in call.stated):
        raise UsageError("--pooled and --pool-depth need the runs themselves, and a saved report has only scores.")
    scorer = Scorer(qrels, lineup.measures(measures), call.scoring, call.grouping)
    # Runs are read as `validate` reads them.
    job = scorer.job = replace(scorer.job, mode="thorough")
    if job.columns[0].measure.aggregate != "mean":
        first = job.columns[0].label
        raise UsageError(f"The first measure orders the leaderboard, and must be a mean. {first} is not.")
    if call.output.format == "xlsx":
        scorer.require_sheet(lineup.to_score, lambda runs: runs * scorer.rows_of_a_run(), "per-query")
    teams = None if given["teams"] is None else Teams(given["teams"], job.options)
    left_out = TeamsLeftOut(job, None if lineup.stand_ins else teams, given["pooled"], given["pool_depth"])
    surveyor = Surveyor(job, given["pool_depth"])
    inspector = Inspector.of(job, None, with_defaults(ValidateOptions, {})["min_judged"])

    result = lineup.score(scorer, call, surveyor, inspector, *left_out.collectors)
    if not result.runs:
        raise RankevalError("No run could be scored.")
    inputs = [*result.inputs, *paths_among(given["teams"], given["pooled"])]
    result = replace(result, reported=_problems(result), inputs=inputs)
    listener = call.listener
    with ONE_AT_A_TIME:
        tables = campaign_report(
            result,
            job.judgments.num_relevant(job.options["rel"]),
            teams.of(result.runs) if teams else None,
            left_out.sheet(result, listener),
            left_out.facts | {"cutoff_measure": surveyor.cutoff_measure},
            given,
        )
    listener.problems(_unheard(result, tables))
    submitted = [(run.name, run.file) for run in result.runs] + [(each.run, each.file) for each in result.reported]
    return Campaign(tables, result, teams.known(submitted) if teams else None, among(SignificanceOptions, call.stated))


def _problems(result: Result) -> list[Problem]:
    """What `validate` finds in the runs that were read, and what was saved with the others."""
    read = [run for run in result.runs if run.has(Survey)]
    saved = [replace(each, run=run.name) for run in result.runs if not run.has(Survey) for each in run.problems]
    return all_problems(result.reported, read) + saved


def _unheard(result: Result, tables: Report) -> list[Problem]:
    """What is known only once all runs are scored."""
    twins = [problem for problem in result.reported if problem.code == "identical"]
    notices = tables.provenance.parts["report"]["notices"]
    return twins + [
        Problem("note" if sheet == "problems" else "warning", sheet, text) for sheet, text in notices.items()
    ]
