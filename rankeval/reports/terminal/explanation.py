"""An explanation, for people at a terminal."""

from typing import Any

import pandas as pd

from rankeval.errors import counted, printable
from rankeval.reports.report import Report
from rankeval.reports.sheets import Description
from rankeval.reports.terminal import tables as terminal

SHORT_NAMES = {
    "rank_before": "rank A",
    "rank_after": "rank B",
    "contribution_before": "adds A",
    "contribution_after": "adds B",
    "contribution": "adds",
    "stop_chance": "stops here",
    "view_chance": "viewed",
}


def describe(report: Report) -> Description:
    return Description("Rankings explained", view=render)


def render(report: Report, width: int | None) -> str:
    table = report.table
    provenance = report.provenance
    top = provenance.parts.get("top", 20)
    parts = []
    measure, runs = provenance.measures[0].name, [run.name for run in provenance.runs]
    for query_id, values in provenance.parts["values"].items():
        rows = table[table["query_id"] == query_id].drop(columns="query_id")
        if text := provenance.parts.get("texts", {}).get(query_id):
            query_id = f"{query_id} ({text})"
        scores = [f"{'no value' if value is None else f'{value:.4f}'} in {run}" for value, run in zip(values, runs)]
        if len(runs) == 1:
            parts.append(printable(f"Query {query_id}: {measure} is {scores[0]}") + "\n" + _one_run(rows, top, width))
        else:
            heading = [f"Query {query_id}: {measure}", f"  A: {scores[0]}", f"  B: {scores[1]}", ""]
            parts.append("\n".join(map(printable, heading)) + _first(rows, top, "change", width))
    if table.iloc[:, -1].isna().all() and len(table):
        parts.append(f"{measure} is not a sum over documents, so they have no shares of it.\n")
    return "\n".join(parts)


def _one_run(rows: pd.DataFrame, top: int, width: int | None) -> str:
    missed, ranked = rows[rows["status"] == "missed"], rows[rows["status"] != "missed"]
    marks = [
        " ".join(["unjudged"] * (status == "unjudged") + ["tied"] * tied)
        for status, tied in zip(ranked["status"], ranked["tied"])
    ]
    ranked = ranked.drop(columns=["status", "tied"]).assign(
        score=[f"{score:.6g}" for score in ranked["score"]], notes=marks
    )
    text = _first(ranked, top, "contribution", width) if len(ranked) else "The run has no document for it.\n"
    if len(missed):
        text += f"\nMissed: {counted(len(missed), 'relevant document')} (a dash means not retrieved)\n"
        missed = missed.sort_values("grade", ascending=False, kind="stable")[["rank", "doc_id", "grade"]]
        text += _first(missed, max(1, top // 2), None, width)
    return text


def _first(rows: pd.DataFrame, top: int, summed: str | None, width: int | None) -> str:
    """The first rows, and a line for the rest so that the column still adds up."""
    grades: Any = ["-" if pd.isna(grade) else f"{grade:g}" for grade in rows["grade"][:top]]
    shown = rows.head(top).assign(grade=grades).rename(columns=SHORT_NAMES)
    text, rest = terminal.render(shown, width, right=("grade", "score")), rows[top:]
    if len(rest):
        total = f", which add {rest[summed].sum():.4f}" if summed and rest[summed].notna().any() else ""
        text += f"... and {len(rest):,} more{total}\n"
    return text
