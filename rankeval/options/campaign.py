"""The options of a campaign's report."""

from functools import partial
from typing import Annotated, Literal

from rankeval.options.commands import ScoreManyOptions
from rankeval.options.comparing import SignificanceOptions
from rankeval.options.declaration import COUNT, Option
from rankeval.options.types import IdsLike, PathLike, TableLike

CampaignTable = Literal[
    "leaderboard",
    "groups",
    "per_query",
    "differences",
    "significance",
    "significance_overall",
    "queries",
    "coverage",
    "reusability",
    "correlation",
    "problems",
]

_report = partial(Option, "The report")


class ReportOptions(ScoreManyOptions, SignificanceOptions, total=False):
    title: Annotated[str, _report("The page's heading", "Evaluation report", metavar="TEXT")]
    baseline: Annotated[
        PathLike | None, _report("The run that changes are shown against, if not the middle one", metavar="NAME")
    ]
    teams: Annotated[TableLike | None, _report("A table of runs and their teams", metavar="FILE", is_common=True)]
    best_per_team: Annotated[bool, _report("Show only each team's best run", False)]
    table: Annotated[CampaignTable | None, _report("The sheet to write, or a workbook's first", metavar="NAME")]
    pool_depth: Annotated[int, _report("How many documents of each run are in the pool", 100, COUNT)]
    pooled: Annotated[IdsLike | None, _report("A list of the runs that fed the pool, if not all", metavar="FILE")]
    figures: Annotated[PathLike | None, _report("Write the charts there, as PDF, SVG and PNG", metavar="DIR")]
    per_team: Annotated[
        PathLike | None,
        _report("Write a page for each team there, with only its own runs", metavar="DIR", is_common=True),
    ]
