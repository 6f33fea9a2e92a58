"""Holds one run's values against ir-measures', and finds the cause of each difference."""

import zlib
from dataclasses import replace
from typing import Any, Self

import numpy as np

from rankeval.arrays.segments import Floats, Ints
from rankeval.crosscheck.process import NoAnswer, RefereeProcess, Referees
from rankeval.crosscheck.questions import Qrels, Run, question_for, safe_together
from rankeval.evaluation.check import WORST_SHOWN, Findings, Mismatch, Tally
from rankeval.evaluation.job import Collector, Job
from rankeval.measures.column import Column, column_for
from rankeval.parallel.threads import Threads
from rankeval.ranking.join import RankedRun
from rankeval.ranking.judgments import Lines
from rankeval.readers.reading import Reading

CAUSES = ("counting of missing queries", "recall rounding", "tie order", "float32 scores")
OTHER_FORM = "ir-measures' form of the measure"
BYTES_WORTH_A_REFEREE = 16 << 20
MAX_REFEREES_FOR_A_RUN = 4  # Each of them holds the whole text.


def steps_toward_ir_measures(column: Column, job: Job) -> list[Column]:
    """The column with one more of ir-measures' conventions at each step, in the order of `CAUSES`."""
    theirs = column_for(column.request, job.options | {"convention": "ir-measures", "ties": "doc-id"})
    counting = replace(column, zero_if_missing=True)
    rounding = replace(counting, parameters=theirs.parameters)
    return [counting, rounding, replace(rounding, order=replace(column.order, ties=theirs.order.ties)), theirs]


def _together(answers: tuple[Floats | str, ...]) -> Floats | str:
    reasons = [answer for answer in answers if isinstance(answer, str)]
    return reasons[0] if reasons else np.concatenate(answers)


class Checker(Collector[None, Findings]):
    """Each thread that calls it gets a referee of its own. The queries of a large run are shared among several."""

    def __init__(self, job: Job, qrels: Reading, lines: Lines, sample: int | None) -> None:
        self._job = job
        self._qrels = Qrels(qrels, lines)
        self._sample = sample
        self._questions = [question_for(column, job.judgments.scale.top) for column in job.columns]
        self._steps = [steps_toward_ir_measures(column, job) if column.provider else [] for column in job.columns]
        self._referees = Referees(job.options["workers"])
        self.orders = {step.order for steps in self._steps for step in steps}

    @property
    def version(self) -> str:
        from importlib.metadata import version

        return version("ir-measures")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._referees.close()

    def from_run(self, job: Job, run: RankedRun, parts: list[None], reading: Reading) -> Findings:
        queries = job.listed(run).nonzero()[0]
        values = job.values(run, job.columns)
        if self._sample is not None and self._sample < len(queries):
            random = np.random.default_rng(zlib.crc32(reading.source.name.encode()))
            queries = np.sort(random.choice(queries, self._sample, replace=False))
        findings = Findings([])
        answers = self._shared_answers(reading, queries, findings)
        for place, answer in enumerate(answers):
            self._judge(place, values[place, queries], answer, run, queries, reading.source.name, findings)
        return findings

    def _shared_answers(self, reading: Reading, queries: Ints, findings: Findings) -> list[Floats | str]:
        run = Run(reading, self._job.steps)
        worth = len(run.text or b"") // BYTES_WORTH_A_REFEREE
        shares = max(1, min(worth, len(queries), self._referees.limit, MAX_REFEREES_FOR_A_RUN))
        unread: set[str] = set()

        def ask_for(share: Ints) -> list[Floats | str]:
            with self._referees.one() as referee:
                return self._answers(referee, run, share, unread)

        with Threads(shares) as threads:
            by_share = list(threads.each(ask_for, np.array_split(queries, shares)))
        for query_id in sorted(unread):
            findings.tallies.append(Tally("", "mismatch", "a judged query was not read", 1, np.nan))
            findings.worst.append(Mismatch(reading.source.name, query_id, "", np.nan, np.nan))
        return list(map(_together, zip(*by_share)))

    def _answers(self, referee: RefereeProcess, run: Run, queries: Ints, unread: set[str]) -> list[Floats | str]:
        """For each column, ir-measures' values or the reason why there are none.

        Judged queries that only ir-measures has read are added to `unread`.
        """
        job = self._job
        answers: list[Floats | str] = ["ir-measures lacks the measure or its parameters"] * len(job.columns)

        def ask(places: list[int]) -> None:
            provider = job.columns[places[0]].provider
            assert provider is not None
            cut = job.options["depth"], provider.order.ties, provider.order.float32
            try:
                found = referee.call("values", provider.name, [self._questions[place] for place in places], *cut)
            except NoAnswer as reason:
                answers[places[0]] = f"ir-measures gave no value ({reason})"
                for place in places if len(places) > 1 else ():
                    ask([place])
            else:
                for place, row in zip(places, found):
                    answers[place] = np.array(row, np.float64)

        try:
            if not referee.has_loaded("load_qrels"):
                self._qrels.hand_over(
                    referee, job.judgments.query_ids.array.to_pylist(), job.options["queries"] is not None
                )
            unread.update(referee.call("unknown"))
            run.hand_over(referee, queries.tolist())
        except NoAnswer as reason:
            return [f"ir-measures cannot take the input ({reason})"] * len(job.columns)
        for places in safe_together(job.columns, self._questions):
            ask(places)
        return answers

    def _judge(
        self,
        place: int,
        ours: Floats,
        theirs: Floats | str,
        run: RankedRun,
        queries: Ints,
        name: str,
        findings: Findings,
    ) -> None:
        column = self._job.columns[place]
        undecided = ~(np.isnan(ours) & self._job.queries.set_aside[queries])

        def decide(outcome: str, cause: str, applies: Any, difference: Floats) -> None:
            decided = undecided & applies
            if decided.any():
                largest = float(np.nan_to_num(difference[decided]).max())
                findings.tallies.append(Tally(column.label, outcome, cause, int(decided.sum()), largest))
                undecided[decided] = False

        if self._job.judgments.has_several_grades and column.measure.uses_grades:
            theirs = "ir-measures takes a document's last grade, and not its highest"
        if isinstance(theirs, str):
            return decide("unchecked", theirs, True, np.zeros(len(ours)))
        decide("unchecked", "ir-measures gives NaN or fails for the query", np.isnan(theirs), np.zeros(len(ours)))
        theirs = np.where(np.isinf(theirs), np.nan, theirs)
        difference = np.abs(ours - theirs)

        def agrees(values: Floats) -> Any:
            assert column.provider is not None
            return np.isclose(values, theirs, rtol=0, atol=column.provider.tolerance, equal_nan=True)

        decide("agrees", "", agrees(ours), difference)
        if self._job.options["no_relevant"] == "one":
            has_no_relevant = self._job.judgments.num_relevant(column.parameters.get("rel"))[queries] == 0
            decide("explained", "a query with no relevant document scores 1", has_no_relevant & (ours == 1), difference)
        if undecided.any():
            own, *steps = self._job.values(run, [column, *self._steps[place]])[:, queries]
            is_explained = agrees(steps[-1]) & ~agrees(own)
            for cause, values in zip(CAUSES, steps):
                if cause == "recall rounding" and "recall" not in column.parameters:
                    cause = OTHER_FORM
                decide("explained", cause, is_explained & agrees(values), difference)
        wrong = undecided.nonzero()[0]
        for row in wrong[np.argsort(-difference[wrong])][:WORST_SHOWN]:
            query_id = self._job.judgments.query_ids.array[queries[row]].as_py()
            findings.worst.append(Mismatch(name, query_id, column.label, float(ours[row]), float(theirs[row])))
        decide("mismatch", "", True, difference)
