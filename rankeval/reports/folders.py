"""The folders that a campaign's report can fill: its figures, and a page for each team."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import IO

import orjson
import pandas as pd

from rankeval.errors import OutputError, UsageError, quoted
from rankeval.evaluation.provenance import Provenance
from rankeval.io.sources import is_url
from rankeval.options.types import PathLike
from rankeval.progress import tracked
from rankeval.readers.streams import cause_of
from rankeval.reports import files
from rankeval.reports.report import Report

PPI = 400
CHOOSE_ANOTHER = "Choose another name or folder."
LONGEST_FILE_NAME = 60
WINDOWS_DEVICE = r"(?i)con|prn|aux|nul|(com|lpt)\d"
SAME_AS_ANOTHER = "the same documents and scores as another team's run."

# A team's page holds only what is listed here, so that nothing added to a report later can reach it by accident.
SHEETS_OF_NO_RUN = ("queries", "correlation", "curve_ranges")
PROVENANCE_OF_NO_RUN = ("table", "conventions", "rules", "qrels", "measures", "by", "weights", "set_aside", "check")
FACTS_OF_NO_RUN = (
    *("title", "runs", "pool_depth", "confidence", "alpha", "cutoff_measure"),
    *("methods", "tied_with_best", "reusability", "notices"),
)


def require_folder(folder: PathLike) -> None:
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise OutputError(f"{os.fspath(folder)} cannot hold files: it is not a directory.")


def require_apart(output: PathLike | None, folder: PathLike, teams: Iterable[str]) -> None:
    """The full report and a team's page may not have the same name, even to a file system that ignores case."""
    for team, path in _team_paths(teams, folder).items():
        if output is not None and files.identity(path).casefold() == files.identity(output).casefold():
            raise UsageError(f"The page of the team {quoted(team)} would replace the full report. {CHOOSE_ANOTHER}")


def write_figures(report: Report, folder: PathLike) -> None:
    """Each chart as PDF, SVG and PNG. One that is too large for a column comes in numbered parts."""
    import quickjs
    import vl_convert

    from rankeval.reports.charts.charts import SCRIPTS, as_json, charts_of, with_verdicts

    report = with_verdicts(report.for_page())
    engine = quickjs.Context()
    engine.eval(SCRIPTS)
    charts = [chart for sheet in report.all_sheets for chart in charts_of(sheet, report)]
    for chart in tracked(charts, "Drawing figures"):
        parts = engine.get("figuresOf")(engine.parse_json(as_json(chart).decode()))
        for number, svg in enumerate(orjson.loads(parts.json()), 1):
            name = chart["name"] if number == 1 else f"{chart['name']}-part-{number}"
            contents = {
                "svg": svg.encode(),
                "pdf": vl_convert.svg_to_pdf(svg),
                "png": vl_convert.svg_to_png(svg, ppi=PPI),
            }
            for extension, content in contents.items():
                with _replacing(folder, _path_in(folder, f"{name}.{extension}"), report) as file:
                    file.write(content)


def write_team_pages(pages: Mapping[str, Report], folder: PathLike) -> None:
    """`pages` has each team's report."""
    from rankeval.reports.html.page import is_full_report, write_page

    paths = _team_paths(pages, folder)
    for team, path in paths.items():
        if not pages[team].style["force"] and is_full_report(path):
            raise UsageError(
                f"{path} is a full report, which a team's page replaces only with --force. {CHOOSE_ANOTHER}"
            )
    for team in tracked(paths, "Writing team pages"):
        with _replacing(folder, paths[team], pages[team]) as file:
            write_page(pages[team], file)


def team_reports(report: Report, team_of: Mapping[str, str]) -> dict[str, Report]:
    runs_of = {team: [run for run, its in team_of.items() if its == team] for team in team_of.values()}
    return {team: _for_team(report, team, runs) for team, runs in runs_of.items()}


def _path_in(folder: PathLike, name: str) -> str:
    return f"{os.fspath(folder).rstrip('/')}/{name}"


def _team_paths(teams: Iterable[str], folder: PathLike) -> dict[str, str]:
    """Names have letters, digits and hyphens. No two are the same, even to a file system that ignores case."""
    paths = {}
    taken = set()
    for team in sorted(set(teams)):
        stem = re.sub(r"\W+", "-", unicodedata.normalize("NFKC", team))[:LONGEST_FILE_NAME].strip("-") or "team"
        name = stem = f"team-{stem}" if re.fullmatch(WINDOWS_DEVICE, stem) else stem
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name.casefold())
        paths[team] = _path_in(folder, f"{name}.html")
    return paths


def _replacing(folder: PathLike, path: str, report: Report) -> AbstractContextManager[IO[bytes]]:
    """A local folder is made if it is missing."""
    place = files.absolute(folder)
    if not is_url(place):
        try:
            os.makedirs(place, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{os.fspath(folder)} cannot be made: {cause_of(error)}.") from None
    return files.replacing(path, report.inputs, report.style["force"])


def _for_team(report: Report, team: str, runs: list[str]) -> Report:
    def own_rows(tables: Mapping[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
        kept = {}
        for name, table in tables.items():
            if name in SHEETS_OF_NO_RUN:
                kept[name] = table
            elif "run" in table and name != "differences":  # Those would give away the baseline's scores.
                keys = ["run", "baseline"] if name.startswith("significance") else ["run"]
                kept[name] = table[table[keys].isin(runs).all(axis=1)].reset_index(drop=True)
        return kept

    sheets = own_rows(report.all_sheets)
    problems = sheets["problems"]
    names_own_run = problems["message"].str.endswith(tuple(f" {quoted(run)}." for run in runs))
    names_other_run = (problems["code"] == "identical") & ~names_own_run
    problems["message"] = problems["message"].mask(names_other_run, SAME_AS_ANOTHER)

    whole = report.provenance
    facts = {key: value for key, value in whole.parts["report"].items() if key in FACTS_OF_NO_RUN}
    best = whole.parts["report"]["best"]
    provenance = Provenance(
        **{name: getattr(whole, name) for name in PROVENANCE_OF_NO_RUN},
        runs=[run for run in whole.runs if run.name in runs],
        parts={"report": facts | {"team": team, "best": best if best in runs else None}},
    )
    figures = own_rows(report.figures)
    return replace(report, table=sheets["leaderboard"], provenance=provenance, sheets=sheets, figures=figures)
