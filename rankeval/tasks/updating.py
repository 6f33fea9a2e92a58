"""Takes the scores of unchanged runs from an earlier report."""

from dataclasses import dataclass, replace
from typing import Any

from rankeval import provenance
from rankeval.errors import InputError, Problem
from rankeval.ids import Ids
from rankeval.provenance import Provenance
from rankeval.readers.reading import Reading
from rankeval.readers.sources import Source, exists, source_of
from rankeval.readers.streams import digest_of
from rankeval.reports.saved import read_saved
from rankeval.scores import MeasureInfo
from rankeval.scoring import Job, RunScores
from rankeval.threads import Threads


@dataclass(frozen=True)
class Reusing:
    """A job that scores a run only if no earlier one had the same bytes."""

    job: Job
    earlier: dict[str, RunScores]

    def __call__(self, source: Source, threads: Threads) -> RunScores:
        try:
            known = self.earlier.get(digest_of(Reading(source, "run", self.job.options))) if source.open else None
        except InputError:
            known = None
        if known is None:
            return self.job(source, threads)
        problems = [replace(problem, run=source.name, file=source.label) for problem in known.problems]
        return replace(
            known, name=source.name, file=source.label, problems=problems, extras=known.extras | {"reused": 1}
        )


def earlier_scores(path: Any, job: Job, now: Provenance) -> tuple[dict[str, RunScores], list[Problem]]:
    """The runs that can be reused, by digest; or else a note on why none can."""
    if not exists(path):
        return {}, []
    source = source_of(path, "report")
    table, saved = read_saved(source)
    if not str(saved.get("table")).startswith("per_query"):
        message = "only a per-query report can be updated. Write a new one, without --update."
        raise InputError(Problem("error", "not-per-query", message, file=source.label))
    scores = provenance.scores_from(table, saved)
    reasons = provenance.differences(saved, now)
    if saved["rankeval"] != now["rankeval"]:
        reasons.append(f"rankeval {saved['rankeval']}")
    if scores.measures != list(map(MeasureInfo.of, job.columns)):
        reasons.append("other measures")
    if not all(column.measure.is_built_in for column in job.columns):
        reasons.append("a measure of your own, whose code may have changed")
    if "check" in now and saved.get("check") != now["check"]:
        reasons.append("no such check")
    if reasons:
        message = f"all runs are scored again, since this report was made with {', '.join(reasons)}."
        return {}, [Problem("note", "not-reused", message, file=source.label)]
    number = job.judgments.query_ids.find(Ids(scores.query_ids))
    kept = job.extras.keys()
    return {
        run.digest: replace(run, listed=number[run.listed], extras={name: run.extras[name] for name in kept})
        for run in scores.runs
    }, []
