"""Takes the scores of unchanged runs from an earlier report."""

from dataclasses import dataclass, replace

from rankeval.errors import InputError, OutputError, Problem, some
from rankeval.evaluation.job import Job, Outcome, ScoredRun
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.io.sources import Source, exists, source_of
from rankeval.options.types import PathLike
from rankeval.parallel.threads import Threads
from rankeval.readers.reading import Reading
from rankeval.readers.streams import digest_of
from rankeval.saved.reports import read_saved, scores_from
from rankeval.saved.scores import SavedScores


@dataclass(frozen=True)
class Reusing:
    """A job that scores a run only if no earlier one had the same bytes."""

    job: Job
    by_digest: dict[str, ScoredRun]

    def __call__(self, source: Source, threads: Threads) -> Outcome:
        try:
            known = self.by_digest.get(digest_of(Reading(source, "run", self.job.options))) if source.open else None
        except InputError:
            known = None
        if known is None:
            return self.job(source, threads)
        problems = [replace(problem, run=source.name, file=source.label) for problem in known.problems]
        return replace(known, name=source.name, file=source.label, problems=problems)


@dataclass(frozen=True)
class EarlierReport:
    """`runs` can be reused. If there are `obstacles`, none can."""

    file: str
    runs: list[ScoredRun]
    obstacles: list[str]

    @classmethod
    def read(cls, path: PathLike, job: Job, now: Provenance) -> EarlierReport | None:
        if not exists(path):
            return None
        source = source_of(path, "report")
        table, saved = read_saved(source)
        if not saved.table.startswith("per_query"):
            message = "only a per-query report can be updated. Write a new one, without --update."
            raise InputError(Problem("error", "not-per-query", message, file=source.label))
        return cls.of(source.label, scores_from(table, saved), saved, job, now)

    @classmethod
    def of(cls, file: str, scores: Scores, saved: Provenance, job: Job, now: Provenance) -> EarlierReport:
        measures = list(map(MeasureInfo.of, job.columns))
        obstacles = SavedScores(file, file, scores, saved).differences(now, job.queries, measures, for_same_run=True)
        if not obstacles and not scores.queries.ids.equals(job.queries.ids):
            obstacles.append("other queries")
        if saved.rankeval != now.rankeval:
            obstacles.append(f"rankeval {saved.rankeval}")
        if scores.measures != measures:
            obstacles.append("other measures")
        if not all(column.measure.is_built_in for column in job.columns):
            obstacles.append("a measure of your own, whose code may have changed")
        if now.check and saved.check != now.check:
            obstacles.append("no such check")
        runs = [
            replace(run, is_reused=True, outcomes=run.outcomes if now.check else ())
            for run in ([] if obstacles else scores.runs_on(job.queries))
        ]
        return cls(file, runs, obstacles)

    def notes(self) -> list[Problem]:
        message = f"all runs are scored again, since this report was made with {', '.join(self.obstacles)}."
        return [Problem("note", "not-reused", message, file=self.file)] if self.obstacles else []

    def kept_despite_errors(self, scored: list[ScoredRun]) -> tuple[list[ScoredRun], list[Problem]]:
        """After an error, a run that seems to be gone may only be mistyped or unreadable."""
        if self.obstacles:
            raise OutputError(f"{self.file} is unchanged, since it would lose rows. Mend the errors, and try again.")
        names = {run.name for run in scored}
        kept = [run for run in self.runs if run.name not in names]
        message = f"because of the errors, the earlier rows of {some([run.name for run in kept])} are kept."
        return kept, [Problem("warning", "rows-kept", message, file=self.file)] if kept else []
