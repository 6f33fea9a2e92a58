"""What a team may see of a campaign's report. Only what is listed reaches it, so that nothing does by accident."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from rankeval.errors import Problem
from rankeval.evaluation.diagnostics.inspection import Content
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import problem_table
from rankeval.reports.publishing import published
from rankeval.reports.report import Report
from rankeval.statistics.overview import CampaignInfo

SAME_AS_ANOTHER = "the same documents and scores as another team's run."
PROVENANCE_OF_NO_RUN = ("scores", "conventions", "rules", "qrels", "measures", "by", "weights", "set_aside", "check")
INFO_OF_NO_RUN = (
    *("title", "runs", "pool_depth", "confidence", "alpha", "cutoff_measure", "methods", "notices", "tied_with_best"),
    *("reusability", "legend", "chosen_from"),
)


def team_reports(report: Report, team_of: Mapping[str, str], runs: Sequence[ScoredRun]) -> dict[str, Report]:
    """`team_of` has the runs that could not be scored too, since their teams need to see why."""
    report = published(report)
    whole = report.provenance
    info = whole.part("report", CampaignInfo)
    sheets = _by_team(report.all_sheets, report, team_of)
    figures = _by_team(report.figures, report, team_of)
    problems = _problems_by_team(whole.problems, team_of, runs)
    reports = {}
    for team in sheets:
        own = {run for run, its_team in team_of.items() if its_team == team}
        its_info = CampaignInfo(
            **{name: getattr(info, name) for name in INFO_OF_NO_RUN},
            team=team,
            best=info.best if info.best in own else None,
            rejected=[run for run in info.rejected if run in own],
            marks={run: marks for run, marks in info.marks.items() if run in own},
        )
        provenance = Provenance(
            **{name: getattr(whole, name) for name in PROVENANCE_OF_NO_RUN},
            runs=[run for run in whole.runs if run.name in own],
            problems=problems[team],
        ).for_table("report", report=its_info)
        its_sheets = sheets[team] | {"problems": problem_table(problems[team])}
        reports[team] = replace(
            report, table=its_sheets["leaderboard"], provenance=provenance, sheets=its_sheets, figures=figures[team]
        )
    return reports


def _by_team(
    tables: Mapping[str, pd.DataFrame], report: Report, team_of: Mapping[str, str]
) -> dict[str, dict[str, pd.DataFrame]]:
    """A test is a team's own if both of its runs are."""
    shares: dict[str, dict[str, pd.DataFrame]] = {team: {} for team in team_of.values()}
    for name, table in tables.items():
        sheet = report.sheet(name)
        if sheet.for_team == "everything":
            for share in shares.values():
                share[name] = table
        elif sheet.for_team == "own runs":
            owner = table["run"].map(team_of)
            if "baseline" in sheet.keys:
                owner = owner.where(owner == table["baseline"].map(team_of))
            rows = owner.groupby(owner).indices
            for team, share in shares.items():
                share[name] = table.take(rows.get(team, [])).reset_index(drop=True)
    return shares


def _problems_by_team(
    problems: Sequence[Problem], team_of: Mapping[str, str], runs: Sequence[ScoredRun]
) -> dict[str, list[Problem]]:
    """The warning of identical runs names the first of them, which may be another team's."""
    first_team: dict[Content, str] = {}
    copies = {
        run.name
        for run in runs
        if run.has(Content) and first_team.setdefault(run.collected(Content), team_of[run.name]) != team_of[run.name]
    }
    by_team = defaultdict(list)
    for problem in problems:
        if problem.run in team_of:
            names_another = problem.code == "identical" and problem.run in copies
            by_team[team_of[problem.run]].append(
                replace(problem, message=SAME_AS_ANOTHER) if names_another else problem
            )
    return by_team
