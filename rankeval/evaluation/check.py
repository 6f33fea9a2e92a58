"""What became of each value, for one run and for all."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from rankeval.errors import counted

OUTCOMES = ("agrees", "explained", "unchecked", "mismatch")
WORST_SHOWN = 10


class Tally(NamedTuple):
    measure: str
    outcome: str
    cause: str
    values: int
    largest_difference: float


class Mismatch(NamedTuple):
    run: str
    query_id: str
    measure: str
    rankeval: float
    ir_measures: float


@dataclass(frozen=True)
class Findings:
    tallies: list[Tally]
    worst: list[Mismatch] = field(default_factory=list)


class Check:
    """`table` counts the values of each measure by outcome and cause. `mismatches` has the worst."""

    def __init__(self, findings: list[Findings]) -> None:
        tallies = pd.DataFrame([tally for found in findings for tally in found.tallies], columns=Tally._fields)
        by_cause = tallies.groupby(["measure", "outcome", "cause"], sort=False, as_index=False)
        self.table: pd.DataFrame = by_cause.agg({"values": "sum", "largest_difference": "max"})
        worst = [mismatch for found in findings for mismatch in found.worst]
        worst.sort(key=lambda mismatch: -abs(mismatch.rankeval - mismatch.ir_measures))
        self.mismatches = pd.DataFrame(worst[:WORST_SHOWN], columns=Mismatch._fields)
        self.counts = {outcome: int(self._with(outcome)["values"].sum()) for outcome in OUTCOMES}
        self.passed = not self.counts["mismatch"] and self.counts["agrees"] + self.counts["explained"] > 0

    def _with(self, outcome: str) -> Any:
        return self.table[self.table["outcome"] == outcome]

    def __str__(self) -> str:
        verdict = "passed" if self.passed else "FAILED"
        totals = "{agrees:,} agree, {explained:,} explained, {unchecked:,} unchecked, {mismatch:,} mismatch"
        lines = [f"Check against ir-measures {verdict}: {totals.format(**self.counts)}."]
        for row in self._with("explained").to_dict("records"):
            effect = f"{counted(row['values'], 'value')}, by up to {row['largest_difference']:.2g}"
            lines.append(f"  explained: {row['measure']}, {row['cause']}: {effect}")
        for cause, rows in self._with("unchecked").groupby("cause", sort=False):
            measures = ", ".join(f"{name} ({count:,})" for name, count in zip(rows["measure"], rows["values"]))
            lines.append(f"  unchecked, as {cause}: {measures}")
        for run, query_id, measure, ours, theirs in self.mismatches.itertuples(index=False):
            lines.append(f"  mismatch: {run}, query {query_id}, {measure}: {ours!r}, but ir-measures has {theirs!r}")
        if not self.passed and not self.counts["mismatch"]:
            lines.append("  Nothing could be checked. Add a measure that ir-measures has.")
        return "\n".join(lines)
