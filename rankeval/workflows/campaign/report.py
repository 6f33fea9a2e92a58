"""A campaign's report, from one reading of each run."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

import pandas as pd

from rankeval.errors import InputError, Problem, RankevalError, UsageError
from rankeval.evaluation.diagnostics.inspection import Inspector, all_problems
from rankeval.evaluation.scores import MeasureInfo
from rankeval.evaluation.survey import Survey, Surveyor
from rankeval.io.sources import paths_among
from rankeval.options.campaign import CampaignTable, ReportOptions
from rankeval.options.commands import ValidateOptions
from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import among, with_defaults
from rankeval.options.output import FileOptions, OutputFormat
from rankeval.options.types import MeasuresLike, PathLike, QrelsLike, RunsLike
from rankeval.reports import folders
from rankeval.reports.arranging import arranged
from rankeval.reports.report import Report
from rankeval.statistics.overview import CampaignInfo
from rankeval.workflows.call import Call
from rankeval.workflows.campaign.tables import FromRankings, campaign_report, with_table
from rankeval.workflows.campaign.team_pages import team_reports
from rankeval.workflows.compare import unjudged
from rankeval.workflows.compare.inputs import RunsAndScores
from rankeval.workflows.output import ONE_AT_A_TIME, write_report
from rankeval.workflows.read_scores import ScoreFiles
from rankeval.workflows.reported import Reported
from rankeval.workflows.result import Result
from rankeval.workflows.scorer import Scorer
from rankeval.workflows.signatures import public
from rankeval.workflows.teams import Teams, TeamsLeftOut


class Campaign(Reported):
    """Each sheet of the report as a DataFrame. One that does not apply is None, and is not among the `sheets`."""

    def __init__(self, report: Report, result: Result, team_of: dict[str, str] | None, options: ReportOptions):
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
        self._method = among(SignificanceOptions, options)
        self._chosen = options.get("table")

    def __repr__(self) -> str:
        return f"{self._report.as_text()}Sheets: {', '.join(self.sheets)}"

    @cached_property
    def significance(self) -> pd.DataFrame:
        """All pairs of runs, even where they are too many for the sheet."""
        is_whole = "significance" not in self.facts.part("report", CampaignInfo).notices
        return self.sheets["significance"] if is_whole else self._shown.compare(**self._method)

    @property
    def _shown(self) -> Result:
        names = {run.name for run in self.facts.runs}
        return replace(self.result, runs=[run for run in self.result.runs if run.name in names])

    def as_report(self, table: CampaignTable | None = None) -> Report:
        return with_table(self._report, table or self._chosen)

    @public
    def write(
        self,
        path: PathLike,
        *,
        table: CampaignTable | None = None,
        format: OutputFormat | None = None,
        **options: Unpack[FileOptions],
    ) -> None:
        """Write every sheet as a workbook (.xlsx) or a web page (.html), or one table in any other format.

        Args:
            path: A file or URL.
            table: By default, the one that `report` was asked for.
            format: By default, that of the path's extension.
        """
        write_report(self.as_report(table), path, format, options)

    @public
    def write_figures(self, folder: PathLike, **options: Unpack[FileOptions]) -> None:
        """Write each chart into the folder, as PDF, SVG and PNG."""
        with ONE_AT_A_TIME:
            folders.write_figures(arranged(self._report, "html", options), folder)

    @public
    def write_team_pages(self, folder: PathLike, **options: Unpack[FileOptions]) -> None:
        """Write a page for each team into the folder. It has other teams' runs only as minimum, median and maximum."""
        if self._team_of is None:
            raise UsageError("A page for each team needs the table of --teams.")
        with ONE_AT_A_TIME:
            pages = team_reports(arranged(self._report, "html", options), self._team_of, self.result.runs)
            folders.write_team_pages(pages, folder)


@public
def report(
    qrels: QrelsLike | None = None,
    runs: RunsLike | None = None,
    measures: MeasuresLike | None = None,
    *,
    scores: RunsLike | None = None,
    **options: Unpack[ReportOptions],
) -> Campaign:
    """A campaign's tables, written to `output` if that is given.

    Args:
        qrels: As for `evaluate`.
        runs: As for `evaluate`. A saved per-query report can stand in for its runs.
        measures: As for `evaluate`. The first orders the leaderboard.
        scores: Per-query scores as for `read_scores`, in the place of qrels and runs.

    Example:
        >>> import rankeval
        >>> rankeval.report("data/sample/qrels.txt", "data/sample/runs", "AP").leaderboard["run"][0]
        'reranked.txt'
    """
    if (qrels is None, runs is None) != (scores is not None,) * 2:
        raise UsageError("report takes either qrels and runs, or scores.")
    call = _call(options, qrels, runs, scores)
    given = call.options
    teams = None if given["teams"] is None else Teams(given["teams"], call.scoring)
    if teams and given["per_team"] is not None:
        folders.require_apart(given["output"], given["per_team"], teams.names)
    if scores is None:
        result, more = _scored(qrels, runs, measures, teams, call)
    else:
        result, more = _read(scores, measures, call), FromRankings()
    result = replace(result, inputs=[*result.inputs, *paths_among(given["teams"], given["pooled"])])
    with ONE_AT_A_TIME:
        tables = campaign_report(result, teams, more, given)
    call.listener.problems(_unheard(tables))
    submitted = [(run.name, run.file) for run in result.runs]
    submitted += [(each.run, each.file) for each in result.reported if each.run]
    campaign = Campaign(tables, result, teams.known(submitted) if teams else None, options)

    call.output.write(campaign.as_report())
    if given["figures"] is not None:
        campaign.write_figures(given["figures"], **among(FileOptions, options))
    if given["per_team"] is not None:
        campaign.write_team_pages(given["per_team"], **among(FileOptions, options))
    return campaign


def _call(options: ReportOptions, *inputs: Any) -> Call[ReportOptions]:
    """Every destination is checked before the work is done."""
    for flag, value in (("--per-team", options.get("per_team")), ("--best-per-team", options.get("best_per_team"))):
        if value not in (None, False) and options.get("teams") is None:
            raise UsageError(f"{flag} needs the table of --teams.")
    named = [folder for folder in (options.get("figures"), options.get("per_team")) if folder is not None]
    for folder in named:
        folders.require_folder(folder)
    is_for_folders = among(FileOptions, options) if named and options.get("output") is None else {}
    for_file = {name: value for name, value in options.items() if name not in is_for_folders}
    return Call(ReportOptions, for_file, *inputs, options.get("teams"), options.get("pooled"))


def _refuse_pool(call: Call[ReportOptions]) -> None:
    if call.options["pooled"] is not None or "pool_depth" in call.stated:
        raise UsageError("--pooled and --pool-depth need the runs themselves, and not only their scores.")


def _require_mean(first: MeasureInfo) -> None:
    if first.aggregate != "mean":
        raise UsageError(f"The first measure orders the leaderboard, and must be a mean. {first.name} is not.")


def _read(scores: Any, measures: MeasuresLike | None, call: Call[ReportOptions]) -> Result:
    _refuse_pool(call)
    result = ScoreFiles(measures, call.stated).read(scores)
    _require_mean(result.measures[0])
    return result


def _scored(
    qrels: Any, runs: Any, measures: MeasuresLike | None, teams: Teams | None, call: Call[ReportOptions]
) -> tuple[Result, FromRankings]:
    given = call.options
    gathered = RunsAndScores(qrels, runs, call)
    if gathered.saved:
        _refuse_pool(call)
    scorer = Scorer(qrels, gathered.measures(measures), call.scoring, call.grouping)
    # Runs are read as `validate` reads them.
    job = scorer.job = replace(scorer.job, mode="thorough")
    _require_mean(MeasureInfo.of(job.columns[0]))
    if call.output.format == "xlsx":
        scorer.require_sheet(gathered.to_score, lambda runs: runs * scorer.rows_of_a_run(), "per-query")
    left_out = TeamsLeftOut(job, None if gathered.saved else teams, given["pooled"], given["pool_depth"])
    surveyor = Surveyor(job, given["pool_depth"])
    inspector = Inspector.of(job, None, with_defaults(ValidateOptions, {})["min_judged"])

    result = gathered.score(scorer, call, surveyor, inspector, unjudged.Condenser(job), *left_out.collectors)
    rejections = teams.rejections(result.reported) if teams else {}
    if rejections and given["errors"] == "raise":
        raise InputError(next(iter(rejections.values())))
    call.listener.problems(list(rejections.values()))
    if not result.runs:
        raise RankevalError("No run could be scored.")
    submitted = [(run.name, run.file) for run in result.runs] + [(each.run, each.file) for each in result.reported]
    absent = teams.absent_from(submitted) if teams else []
    call.listener.problems(absent)
    result = replace(result, reported=[*(rejections.get(each, each) for each in _problems(result)), *absent])
    return result, FromRankings(
        job.judgments.num_relevant(job.options["rel"]),
        left_out.sheet(result, call.listener),
        left_out.notice(result.runs),
        left_out.facts | {"cutoff_measure": surveyor.cutoff_measure},
        lambda tests: unjudged.warning(tests, result, qrels, runs, call.stated),
    )


def _problems(result: Result) -> list[Problem]:
    """What `validate` finds in the runs that were read, and what was saved with the others."""
    read = [run for run in result.runs if run.has(Survey)]
    saved = [replace(each, run=run.name) for run in result.runs if not run.has(Survey) for each in run.problems]
    return all_problems(result.reported, read) + saved


def _unheard(tables: Report) -> list[Problem]:
    """What is known only once all runs are scored."""
    late = [problem for problem in tables.provenance.problems if problem.code in ("identical", unjudged.DEPENDS)]
    notices = tables.provenance.part("report", CampaignInfo).notices
    return late + [
        Problem("note" if sheet == "problems" else "warning", sheet, text) for sheet, text in notices.items()
    ]
