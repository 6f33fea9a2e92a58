"""What the referee is given and asked.

It gets the original text where it can, so that our readers are checked too.
"""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rankeval.arrays.ids import take
from rankeval.crosscheck.process import NoAnswer, RefereeProcess
from rankeval.measures.column import Column
from rankeval.measures.registry import NDEVAL
from rankeval.parallel.threads import Threads
from rankeval.ranking.blocks import Block
from rankeval.ranking.grades import USUAL_MAX_GRADE
from rankeval.ranking.judgments import Lines
from rankeval.ranking.steps import Step, scan_after
from rankeval.readers.reading import Reading
from rankeval.readers.streams import read_text

LARGEST_CUTOFF = 2**31 - 1
LARGEST_GAIN = 100_000
LARGEST_DIVERSITY_CUTOFF = 20

Question = tuple[str, dict[str, Any]]


class Qrels:
    """It holds their content, since a cluster's workers need not see the file."""

    def __init__(self, reading: Reading, lines: Lines) -> None:
        is_as_written = reading.is_plain_trec and reading.options["exclude"] is None
        self._text = read_text(reading.again()) if is_as_written else None
        self._lines = lines

    def hand_over(self, referee: RefereeProcess, *more: Any) -> None:
        if self._text is not None:
            with suppress(NoAnswer):
                return referee.load("load_qrels", self._text, *more)
        lines = self._lines
        groups = lines["iteration"].to_pylist() if "iteration" in lines else itertools.repeat("0")
        rows = zip(lines["query_id"].to_pylist(), lines["doc_id"].to_pylist(), lines["relevance"].tolist(), groups)
        referee.load("load_qrels", list(rows), *more)


class Run:
    """A run that a step has changed is given as it stands after the steps."""

    def __init__(self, reading: Reading, steps: Sequence[Step]) -> None:
        self._reading = reading
        self._steps = steps
        self.text = read_text(reading.again()) if reading.is_plain_trec and not reading.is_changed else None

    def hand_over(self, referee: RefereeProcess, wanted: list[int]) -> None:
        if self.text is not None:
            with suppress(NoAnswer):
                return referee.load("load_run", self.text, wanted)
        with Threads(1) as threads:
            blocks = scan_after(self._steps, self._reading.again(), _rows, threads)
        referee.load("load_run", list(itertools.chain.from_iterable(blocks)), wanted)


def _rows(block: Block) -> list[tuple[str, str, float]]:
    query_ids = take(block.query_ids.array, block.rows.owner)
    return list(zip(query_ids.to_pylist(), block.doc_ids.array.to_pylist(), block.score.tolist()))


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
