"""How a command declares what its reports show to people. Writers only format it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import MeasureInfo
from rankeval.measures.registry import measure_of

type Tone = Literal["better", "worse", "doubt"]


@dataclass(frozen=True)
class Heading:
    """What people are told of a column. `tones` mark the values of a verdict.

    A column with a `measure` holds its values, or its changes.
    """

    label: str
    meaning: str = ""
    tones: Mapping[str | bool, Tone] = field(default_factory=dict)
    measure: MeasureInfo | None = None
    is_change: bool = False


@dataclass(frozen=True)
class Sheet:
    """One table of a workbook or a page. Files for programs keep the table's own names and order.

    Attributes:
        text: What it holds, with the method.
        headings: For the columns that are neither `COMMON` nor named after a measure.
        keys: The columns that name a row. They come first, and stay in view.
        deciding: The columns that come next. Here and in `keys`, those that the table lacks are passed over.
        sort: What puts the best rows first on a page that has no `--sort`: a column, or a compared measure.
        notice: What it leaves out, or why it may mislead.
        charts: Names of the makers in `reports/charts`.
        on_page: From the table and the report, the table that a page shows, if that is another.
        measure: The measure that all its numbers hold, if its columns are named after something else.
        endings: From the table as it is shown, the text that follows each number of some columns, such as a mark.
        has_scores: If not, it is never shown in percent.
        for_team: What a team's page has of it. By default nothing, so that no sheet gets there by accident.
    """

    title: str
    text: str = ""
    headings: Mapping[str, Heading] = field(default_factory=dict)
    keys: Sequence[str] = ("run", "by", "group", "collection", "seed", "qrels", "measure", "query_id", "doc_id")
    deciding: Sequence[str] = ()
    sort: str | None = None
    notice: str = ""
    charts: Sequence[str] = ()
    charts_first: bool = False
    is_on_page: bool = True
    on_page: Callable[[pd.DataFrame, Any], pd.DataFrame] | None = None
    measure: str | None = None
    endings: Callable[[pd.DataFrame], Mapping[str, Sequence[str]]] | None = None
    has_scores: bool = True
    for_team: Literal["nothing", "own runs", "everything"] = "nothing"


@dataclass(frozen=True)
class Description:
    """A whole report. Its `finding` is a sentence or two, and the `notes` say what it rests on.

    `view` takes the report and a terminal's width, and makes the text where that is not just the table.
    `latex` and `markdown` likewise take the report, where it has a layout of its own in that format.
    `places` takes it and the key of `--sort`, and ranks the runs where rows are not sorted by their own cells.
    """

    title: str
    sheets: Mapping[str, Sheet] = field(default_factory=dict)
    finding: str = ""
    notes: Sequence[str] = ()
    view: Callable[[Any, int | None], str] | None = None
    latex: Callable[[Any], str] | None = None
    markdown: Callable[[Any], str] | None = None
    places: Callable[[Any, str], Mapping[str, int]] | None = None


COMMON = {
    "run": Heading("Run", "The run's name."),
    "query_id": Heading("Query", "The query's id."),
    "doc_id": Heading("Document", "The document's id."),
    "text": Heading("Text", "The query's text."),
    "query_text": Heading("Query's text", "The query's text."),
    "doc_text": Heading("Document's text", "The document's text."),
    "measure": Heading("Measure", "The measure."),
    "value": Heading("Value", "The value of the row's measure."),
    "by": Heading("By", "The column of the table of queries that makes the groups."),
    "group": Heading("Group", "The value that the group's queries have in that column."),
    "collection": Heading("Collection", "The test collection. The average is the plain mean of their means."),
    "queries": Heading("Queries", "How many queries are in the mean."),
    "missing": Heading("Missing", "How many judged queries the run has no documents for."),
    "no_relevant": Heading("Set aside", "How many queries have no relevant document, and are left out of the means."),
    "no_relevant_returned": Heading(
        "Returned for those", "How many documents the run returned for the queries that have no relevant one."
    ),
}

PROBLEMS = Sheet(
    "Problems",
    "A run with an error has no scores.",
    {
        "severity": Heading(
            "Severity",
            "A run with an error has no scores. A warning or a note leaves it scored.",
            {"error": "worse", "warning": "doubt"},
        ),
        "code": Heading("Kind", "A fixed name for the kind of problem."),
        "line": Heading("Line", "The line, row or record where it first occurs."),
        "query_id": Heading("Query", "The query where it first occurs."),
        "count": Heading("Cases", "How often it occurs."),
        "message": Heading("Message", "What was found."),
    },
    keys=("run",),
    deciding=("severity", "message"),
    for_team="own runs",
)
PER_QUERY = Sheet("Per-query scores", "Every run's value for every query.")
PROVENANCE = Sheet(
    "Provenance",
    "The versions, conventions and inputs behind these numbers.",
    {"item": Heading("Item"), "value": Heading("Value")},
    keys=("item",),
)
IN_ANY_REPORT = {"problems": PROBLEMS, "per_query": PER_QUERY, "provenance": PROVENANCE}


def named_after(
    measures: Iterable[MeasureInfo], ending: str, meaning: str, is_change: bool = False
) -> dict[str, Heading]:
    """For the columns whose name is a measure's and then the `ending`. The `meaning` has a gap for the measure."""
    return {
        f"{each.name} {ending}": Heading(f"{each.name} {ending}", meaning.format(each.name), {}, each, is_change)
        for each in measures
    }


def shared_headings(provenance: Provenance) -> dict[str, Heading]:
    """Those of every sheet of a report."""
    headings = dict(COMMON)
    for measure in provenance.measures:
        name = measure.name
        headings[name] = Heading(name, _definition(measure), measure=measure)
        meaning = f"How many queries have no value of {name}, and are left out of its mean."
        headings[f"{name} null"] = Heading(f"Without {name}", meaning)
    if provenance.weights:
        headings[provenance.weights] = Heading(
            provenance.weights, "The query's weight in every mean, interval and test."
        )
    return headings


def _definition(measure: MeasureInfo) -> str:
    known = measure_of(measure.definition)
    summary = " ".join(known.definition.split("\n\n")[0].split()) if known else ""
    spelled_out = "" if measure.definition == measure.name and summary else f"{measure.definition}."
    return " ".join(filter(None, [spelled_out, summary, "Lower is better." * measure.lower_is_better]))
