"""Gives the referee its inputs: as the original text where it can, so that our readers are checked too."""

import itertools
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from rankeval.arrays.ids import take
from rankeval.crosscheck.process import NoAnswer, RefereeProcess
from rankeval.parallel.threads import Threads
from rankeval.ranking.blocks import Block
from rankeval.ranking.judgments import Lines
from rankeval.ranking.steps import Step, scan_after
from rankeval.readers.formats import read_text
from rankeval.readers.reading import Reading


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
