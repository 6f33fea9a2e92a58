"""An explanation, for people at a terminal and on a page."""

import textwrap
from dataclasses import dataclass, field, fields, replace

import pandas as pd

from rankeval.errors import counted, printable
from rankeval.reports import terminal
from rankeval.reports.report import Report
from rankeval.reports.sheets import Description, Heading, Sheet

INDENT = " " * 6
QUERIES_IN_FINDING = 3
SHORT_NAMES = {
    "rank_before": "rank A",
    "rank_after": "rank B",
    "contribution_before": "adds A",
    "contribution_after": "adds B",
    "contribution": "adds",
    "stop_chance": "stops here",
    "view_chance": "viewed",
}
SHEET = Sheet(
    "Documents",
    "What each document adds to the measure.",
    {
        "rank": Heading("Rank", "Its place in the ranking that the measure sees. One that was not retrieved has none."),
        "score": Heading("Score", "The run's score for it."),
        "grade": Heading("Grade", "Its grade in the qrels."),
        "status": Heading(
            "Status",
            "A missed document is relevant, but below the cutoff or not retrieved.",
            {"relevant": "better", "missed": "worse", "unjudged": "doubt"},
        ),
        "tied": Heading("Tied", "Another document has the same score."),
        "contribution": Heading("Adds", "Its share of the query's value."),
        "rank_before": Heading("Rank before", "Its place in the first run."),
        "rank_after": Heading("Rank after", "Its place in the second run."),
        "contribution_before": Heading("Added before", "Its share of the query's value in the first run."),
        "contribution_after": Heading("Adds after", "Its share of the query's value in the second run."),
        "change": Heading("Change", "Its share in the second run, minus that in the first."),
    },
    keys=("query_id", "rank", "doc_id"),
    deciding=("status", "change", "contribution", "grade"),
)


@dataclass(frozen=True)
class ExplanationInfo:
    """Each field is a part of provenance. For each query, `values` has one for each run."""

    values: dict[str, list[float | None]]
    top: int = 20
    texts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, report: Report) -> ExplanationInfo:
        parts = report.provenance.parts
        return cls(**{each.name: parts[each.name] for each in fields(cls) if each.name in parts})


def describe(report: Report) -> Description:
    measure = report.provenance.measures[0].name
    sentences = [
        f"For query {query_id}, {measure} is {' and '.join(_in_each_run(values, report))}."
        for query_id, values in list(ExplanationInfo.of(report).values.items())[:QUERIES_IN_FINDING]
    ]
    return Description("Rankings explained", {"explanation": SHEET}, " ".join(sentences), view=render)


def _in_each_run(values: list[float | None], report: Report) -> list[str]:
    measure = report.provenance.measures[0].name
    return [
        f"{'no value' if value is None else report.numbers.number(value, measure)} in {run.name}"
        for value, run in zip(values, report.provenance.runs)
    ]


def render(report: Report, width: int | None) -> str:
    table = report.table
    info = ExplanationInfo.of(report)
    measure = report.provenance.measures[0].name
    style = report.numbers_of("explanation")
    style = replace(style, not_scores=(*style.not_scores, "gain", "discount"))
    parts = []
    for query_id, values in info.values.items():
        rows = table[table["query_id"] == query_id].drop(columns="query_id")
        text = info.texts.get(query_id)
        heading = f"Query {query_id} ({text}): {measure}" if text else f"Query {query_id}: {measure}"
        scores = _in_each_run(values, report)
        if len(scores) == 1:
            parts.append(printable(f"{heading} is {scores[0]}") + "\n" + _one_run(rows, info.top, width, style))
        else:
            lines = [heading, f"  A: {scores[0]}", f"  B: {scores[1]}", ""]
            parts.append("\n".join(map(printable, lines)) + _first(rows, info.top, "change", width, style))
    if len(table) and table["change" if "change" in table else "contribution"].isna().all():
        parts.append(f"{measure} is not a sum over documents, so they have no shares of it.\n")
    return "\n".join(parts)


def _one_run(rows: pd.DataFrame, top: int, width: int | None, style: terminal.Style) -> str:
    missed = rows[rows["status"] == "missed"]
    ranked = rows[rows["status"] != "missed"]
    marks = [
        " ".join(["unjudged"] * (status == "unjudged") + ["tied"] * tied)
        for status, tied in zip(ranked["status"], ranked["tied"])
    ]
    scores = [f"{score:.6g}" for score in ranked["score"]]
    ranked = ranked.drop(columns=["status", "tied"]).assign(score=scores, notes=marks)
    text = _first(ranked, top, "contribution", width, style) if len(ranked) else "The run has no document for it.\n"
    if len(missed):
        text += f"\nMissed: {counted(len(missed), 'relevant document')} (a dash means not retrieved)\n"
        missed = missed.sort_values("grade", ascending=False, kind="stable")
        text += _first(missed[["rank", "doc_id", "grade", *_of_documents(rows)]], max(1, top // 2), None, width, style)
    return text


def _of_documents(rows: pd.DataFrame) -> list[str]:
    """The columns of `--doc-info`."""
    return [name for name in rows.columns if name.startswith("doc_") and name != "doc_id"]


def _first(rows: pd.DataFrame, top: int, summed: str | None, width: int | None, style: terminal.Style) -> str:
    """The first rows, each with the start of its text below it, and a line for the rest so that the column adds up."""
    shown = rows.head(top)
    texts = shown[_of_documents(rows)].fillna("")
    grades = ["-" if pd.isna(grade) else f"{grade:g}" for grade in shown["grade"]]
    shown = shown.drop(columns=texts.columns).assign(grade=grades).rename(columns=SHORT_NAMES)
    if len(texts.columns):
        heading, *lines = terminal.render(shown, None, ("grade", "score"), style).splitlines(keepends=True)
        text = heading + "".join(line + _start_of(" ".join(its), width) for line, its in zip(lines, texts.to_numpy()))
    else:
        text = terminal.render(shown, width, ("grade", "score"), style)
    if len(rest := rows[top:]):
        total = f", which add {style.number(rest[summed].sum())}" if summed and rest[summed].notna().any() else ""
        text += f"... and {len(rest):,} more{total}\n"
    return text


def _start_of(text: str, width: int | None) -> str:
    line = printable(" ".join(text.split()))
    limit = min(width or terminal.WIDEST_PARAGRAPH, terminal.WIDEST_PARAGRAPH) - len(INDENT)
    return "".join(f"{INDENT}{each}\n" for each in textwrap.wrap(line, max(limit, 20), max_lines=2, placeholder=" ..."))
