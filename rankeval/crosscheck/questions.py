"""How to ask ir-measures for a column, and which columns can be asked for together."""

from collections import defaultdict
from typing import Any

from rankeval.measures.column import Column
from rankeval.measures.registry import NDEVAL
from rankeval.ranking.grades import USUAL_MAX_GRADE

LARGEST_CUTOFF = 2**31 - 1
LARGEST_GAIN = 100_000
LARGEST_DIVERSITY_CUTOFF = 20

Question = tuple[str, dict[str, Any]]


def question_for(column: Column, top_grade: float) -> Question | None:
    """ir-measures' name and parameters, or None if it would answer a different question."""
    measure, given = column.measure, dict(column.parameters)
    if column.provider is None:
        return None
    given.pop("convention", None)
    if given.get("max_grade") == USUAL_MAX_GRADE:
        del given["max_grade"]
    if given.get("rel", 1) is None and measure.parameters["rel"].setting:
        given["rel"] = 1
    if given.get("max_rel", 1) is None:
        given["max_rel"] = max(top_grade, 1)
    if "recall" in given:
        given["recall"] = round(given["recall"], 2)
    gains = given.pop("gains", ())
    if any(isinstance(grade, str) or grade % 1 or gain % 1 or not 0 <= gain <= LARGEST_GAIN for grade, gain in gains):
        return None
    if gains:
        given["gains"] = {int(grade): int(gain) for grade, gain in gains}
    if given.get("rel") == 0 or (given.get("cutoff") or 0) > LARGEST_CUTOFF:
        return None
    if column.provider == NDEVAL and not _suits_ndeval(given):
        return None
    if not given["judged_only"]:
        del given["judged_only"]
    return column.provider.measure or measure.name, {name: value for name, value in given.items() if value is not None}


def _suits_ndeval(given: dict[str, Any]) -> bool:
    """ir-measures accepts the other parameters, and then fails."""
    cutoff = given.get("cutoff", 1)
    return cutoff is not None and cutoff <= LARGEST_DIVERSITY_CUTOFF and not given["judged_only"]


def safe_together(columns: list[Column], questions: list[Question | None]) -> list[list[int]]:
    """Measures that differ in these parameters corrupt each other in one call."""
    groups = defaultdict(list)
    for place, (column, question) in enumerate(zip(columns, questions)):
        if question is not None and column.provider is not None:
            name, given = question
            shared = [given.get(key) for key in ("judged_only", "gains", "alpha", "beta")]
            alone = place if name == "Accuracy" else None
            groups[repr([column.provider.name, given.get("rel", 1), *shared, alone])].append(place)
    return list(groups.values())
