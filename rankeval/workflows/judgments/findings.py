"""What `agree` has found, in a few plain lines, and its tables for a terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rankeval.errors import counted, quoted
from rankeval.evaluation.provenance import InputInfo
from rankeval.reports.report import Report
from rankeval.reports.terminal import tables as terminal
from rankeval.workflows.judgments.label_tables import OVER_ALL_SETS
from rankeval.workflows.judgments.system_tables import DECISIONS

# With more sets than this, one sentence sums them up.
FEW_SETS = 3


@dataclass(frozen=True)
class AgreementInfo:
    findings: list[str]
    method: list[str]
    other_rel: float | None
    others: list[InputInfo]


def on_labels(labels: pd.DataFrame, reference: str, is_binary: bool) -> list[str]:
    lines = _on_kappa(labels, reference, "kappa_binary" if is_binary else "kappa")
    if "alpha_all" in labels:
        alpha, fleiss = map(_number, labels.iloc[0][list(OVER_ALL_SETS)])
        lines.append(f"Over all {len(labels) + 1} sets, ordinal alpha is {alpha} and Fleiss' kappa is {fleiss}.")
    return lines


def on_runs(systems: pd.DataFrame, estimates: pd.DataFrame | None) -> list[str]:
    """By the first measure."""
    lines = _on_systems(_of_first_measure(systems))
    return lines if estimates is None else lines + _on_estimates(_of_first_measure(estimates))


def _number(value: float) -> str:
    return "undefined" if np.isnan(value) else f"{value:.2f}"


def _span(values: pd.Series, form: str = ".2f") -> str:
    lowest = format(values.min(), form)
    highest = format(values.max(), form)
    return lowest if lowest == highest else f"{lowest} to {highest}"


def _of_first_measure(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["measure"] == table["measure"].iloc[0]]


def _on_kappa(labels: pd.DataFrame, reference: str, column: str) -> list[str]:
    start = f"{'Kappa' if column == 'kappa' else 'Binary kappa'} against {quoted(reference)} is"
    kappa = labels[column]
    if kappa.count() > FEW_SETS:
        return [f"{start} {_span(kappa)}. The closest set is {quoted(labels['qrels'][kappa.idxmax()])}."]
    return [
        f"{start} {_number(value)} for {quoted(name)}, on the {counted(pairs, 'pair')} that both judge."
        for name, pairs, value in zip(labels["qrels"], labels["pairs"], kappa)
        if pairs
    ]


def _on_systems(systems: pd.DataFrame) -> list[str]:
    measure = systems["measure"].iloc[0]
    tested = systems[systems["both"].notna()]
    tested = tested.assign(
        total=tested[list(DECISIONS)].sum(axis=1),
        changed=tested[["opposite", "reference_only", "other_only"]].sum(axis=1),
    )
    if len(tested) <= FEW_SETS:
        return [_on_one_set(row) for row in tested.to_dict("records")]
    new_best = (tested["reference_best"] != tested["other_best"]).sum()
    return [
        f"By {measure}, {_span(tested['changed'], ',')} of {tested['total'].max():,} significance decisions change, "
        f"depending on the set. The best run changes under {new_best or 'none'} of the {len(tested)} sets."
    ]


def _on_one_set(row: Mapping[Any, Any]) -> str:
    before = quoted(row["reference_best"])
    after = quoted(row["other_best"])
    best = f"stays {before}" if row["reference_best"] == row["other_best"] else f"changes from {before} to {after}"
    verb = "changes" if row["changed"] == 1 else "change"
    reversals = f", {row['opposite'] or 'none'} of them to the opposite" if row["changed"] else ""
    return (
        f"Under {quoted(row['qrels'])}, by {row['measure']}, {row['changed']:,} of "
        f"{counted(row['total'], 'significance decision')} {verb}{reversals}. "
        f"The best run {best}. Kendall's tau is {_number(row['tau'])}."
    )


def _on_estimates(estimates: pd.DataFrame) -> list[str]:
    ratio = (estimates["ci_high"] - estimates["ci_low"]) / (
        estimates["reference_ci_high"] - estimates["reference_ci_low"]
    )
    of_set = ratio.groupby(estimates["qrels"]).median().dropna()
    if of_set.empty:
        return []
    return [
        f"With the queries that the reference lacks, the median run's interval is {_span(of_set, '.0%')} as wide as "
        "from the reference alone. The table estimates has each run's."
    ]


def render(report: Report, width: int | None) -> str:
    """Reasons and the values over all sets would repeat in each row, so they follow the table."""
    table = report.table
    texts = table["why_null"].dropna().unique() if "why_null" in table else []
    sentences = dict.fromkeys(sentence for text in texts for sentence in text.removesuffix(".").split(". "))
    reasons = [f"Why a value is undefined: {sentence}." for sentence in sentences]
    repeating = ["why_null", *(() if "query_id" in table else OVER_ALL_SETS)]
    shown = terminal.render(table.drop(columns=repeating, errors="ignore"), width, style=report.numbers)
    lines = [*report.provenance.part("agreement", AgreementInfo).findings, *reasons]
    return shown + "\n" + "".join(terminal.wrapped(line, width, hanging="  ") for line in lines)
