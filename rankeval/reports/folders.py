"""The folders that a campaign's report can fill: its figures, and a page for each team."""

import os
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager
from typing import IO

import orjson

from rankeval.errors import OutputError, UsageError, quoted
from rankeval.io.sources import absolute, identity, is_url
from rankeval.options.types import PathLike
from rankeval.progress import tracked
from rankeval.readers.streams import cause_of
from rankeval.reports import files
from rankeval.reports.report import Report

PPI = 400
CHOOSE_ANOTHER = "Choose another name or folder."
LONGEST_FILE_NAME = 60
WINDOWS_DEVICE = r"(?i)con|prn|aux|nul|(com|lpt)\d"


def require_folder(folder: PathLike) -> None:
    if os.path.exists(folder) and not os.path.isdir(folder):
        raise OutputError(f"{os.fspath(folder)} cannot hold files: it is not a directory.")


def require_apart(output: PathLike | None, folder: PathLike, teams: Iterable[str]) -> None:
    """The full report and a team's page may not have the same name, even to a file system that ignores case."""
    for team, path in _team_paths(teams, folder).items():
        if output is not None and identity(path).casefold() == identity(output).casefold():
            raise UsageError(f"The page of the team {quoted(team)} would replace the full report. {CHOOSE_ANOTHER}")


def write_figures(report: Report, folder: PathLike) -> None:
    """Each chart as PDF, SVG and PNG. One that is too large for a column comes in numbered parts."""
    import quickjs
    import vl_convert

    from rankeval.reports.charts.charts import SCRIPTS, as_json, charts_of

    report = report.for_page()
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
    place = absolute(folder)
    if not is_url(place):
        try:
            os.makedirs(place, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{os.fspath(folder)} cannot be made: {cause_of(error)}.") from None
    return files.replacing(path, report.inputs, report.style["force"])
