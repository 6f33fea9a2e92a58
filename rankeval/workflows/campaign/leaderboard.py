"""The leaderboard for people: what it shows in words, on a terminal, and as a table for a paper."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from rankeval.errors import counted
from rankeval.evaluation.scores import MeasureInfo
from rankeval.reports import marks, terminal
from rankeval.reports.papers import captions, paper, typesetting
from rankeval.reports.papers.latex import best_setting
from rankeval.reports.papers.typesetting import Cell, Grid, with_best
from rankeval.reports.report import Report
from rankeval.statistics.overview import CampaignInfo


def finding(board: pd.DataFrame, report: Report, info: CampaignInfo) -> str:
    causes = {each.run: each.message for each in report.provenance.problems[::-1] if each.severity == "error"}
    rejections = [f"{run} could not be scored: {causes[run]}" for run in info.rejected if info.team]
    if board.empty:
        return " ".join(rejections)
    measure = report.provenance.measures[0].name
    top = board.iloc[board["rank"].argmin()]
    score = report.numbers.number(top[measure], measure)
    if info.team:
        place = f"ranks {top['rank']:,} of {info.runs:,} by {measure}, with {score}"
        return " ".join(
            [f"The team's best run, {top['run']}, {place}.", *_its_verdicts(top["run"], report), *rejections]
        )
    if len(board) == 1:
        return f"{top['run']} has {score} by {measure}."
    equals = (board["rank"] == top["rank"]).sum() - 1
    best = f"{top['run']} and {counted(equals, 'other run')} are" if equals else f"{top['run']} is"
    return f"{best} best by {measure}, with {score}. {_ties(board, top['run'] if equals else 'it', info)}"


def _ties(board: pd.DataFrame, best: str, info: CampaignInfo) -> str:
    if board["ci_low"].isna().all():
        return "There are too few queries for a test."
    tied = board["tied_with_best"].sum() - 1
    others = "the other run" if len(board) == 2 else f"{tied:,} of the other {len(board) - 1:,} runs"
    if tied:
        ties = f"The test cannot tell {others} from {best} at the level {info.alpha:g}"
    else:
        ties = f"Every other run differs from it at the level {info.alpha:g}"
    return ties + _doubts(board["depends_on_unjudged"].sum() if "depends_on_unjudged" in board else 0)


def _its_verdicts(run: str, report: Report) -> list[str]:
    standing = report.figures["standing"]
    own = standing[standing["run"] == run].iloc[0]
    if pd.isna(own["better_than"]):
        return []
    counts = (
        f"It is significantly better than {counted(own['better_than'], 'run')} and worse than {own['worse_than']:,}"
    )
    return [counts + _doubts(own["depends_on_unjudged"])]


def _doubts(count: int) -> str:
    return (
        f", but {counted(count, 'verdict')} {'depends' if count == 1 else 'depend'} on unjudged documents."
        if count
        else "."
    )


def marks_of(board: pd.DataFrame, info: CampaignInfo, measures: Sequence[MeasureInfo]) -> dict[str, list[str]]:
    by_run = [info.marks.get(run, {}) for run in board["run"].tolist()]
    return {measure.name: [its.get(measure.name, "") for its in by_run] for measure in measures}


def view(report: Report, width: int | None) -> str:
    """The first measure alone."""
    board = report.all_sheets.get("leaderboard", report.table)
    tied = board["tied_with_best"].map({True: "yes", False: "no"})
    is_doubtful = board.get("depends_on_unjudged", pd.Series(False, board.index)).fillna(False)
    tables = [board.loc[:, :"ci_high"].assign(tied_with_best=tied.mask(is_doubtful, tied + marks.DOUBT))]
    if report.provenance.table == "report" and "groups" in report.all_sheets:
        tables.append(report.table[["run", "by", "group", report.provenance.measures[0].name, "queries"]])
    parts = [terminal.wrapped(report.description.finding, width)]
    parts += [terminal.render(table, width, style=report.numbers) for table in tables]
    if is_doubtful.any():
        legend = f"{marks.DOUBT} marks a verdict that changes once unjudged documents are removed."
        parts.append(terminal.wrapped(legend, width))
    return "\n".join(parts)


def latex(report: Report) -> str:
    return best_setting(_grid(report)).source()


def markdown(report: Report) -> str:
    return typesetting.markdown(_grid(report))


def _grid(report: Report) -> Grid:
    """What the table of teams says of each run, and its means. A count that is the same for all is in the caption."""
    board = report.table
    provenance = report.provenance
    style = report.numbers
    info = provenance.part("report", CampaignInfo)
    labels = ["rank", *board.loc[:, :"rank"].columns[:-1]]
    headings = report.headings("leaderboard", board)
    columns = [[Cell(headings[name].label), *map(Cell, terminal.cells(board[name]))] for name in labels]
    marks_by_measure = marks_of(board, info, provenance.measures)
    for measure in provenance.measures:
        cells = zip(with_best(board[measure.name], marks.direction(measure), style), marks_by_measure[measure.name])
        columns.append([Cell(measure.name), *(replace(cell, mark=mark) for cell, mark in cells)])
    extent = counted(board["queries"].iloc[0], "query")
    if board["queries"].nunique() > 1:
        extent = "the queries counted in each row"
        columns.append([Cell("Queries"), *map(Cell, terminal.cells(board["queries"]))])
    names = [measure.name for measure in provenance.measures]
    caption = [
        f"{'The best run of each team' if info.chosen_from else 'Runs'} ranked by {names[0]}, over {extent}.",
        captions.scale(style, names),
        "The best value is in bold." * (len(board) > 1),
        info.legend,
        info.tied_with_best or "",
        captions.method({"": provenance}, names, [name for name in names if f"{name} null" in board]),
    ]
    is_numeric = [name == "rank" for name in labels] + [True] * (len(columns) - len(labels))
    return Grid(columns, is_numeric, 2, captions.sentences(caption), label=paper.label_of(report))
