"""Per-query scores from any source, and the one rule for whether two sets of them mean the same."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from rankeval.arrays.ids import Ids, IdSet
from rankeval.errors import InputError, Problem, counted, some
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.measures.names import parse
from rankeval.measures.registry import measure_of
from rankeval.options.declaration import declared
from rankeval.options.reading import ReadingOptions
from rankeval.options.scoring import ScoringOptions
from rankeval.ranking.grades import USUAL_MAX_GRADE

# These say how a run was to be read, and not what its scores mean.
OF_EACH_RUN = ("order", "doc_separator", "doc_map", "doc_ids", "exact_ids", "duplicates", "sort_ties")
# One file can hold several sets of judgments.
OF_THE_QRELS = ("subset", "qrels_format", "qrels_columns", "grades", "list_separator")
SAVED_WITH_ERRORS = "saved-with-errors"
KEEP_THE_RUN = (
    "Score its runs again. A baseline that is kept as a run, cut to the depth that matters, outlives any change of "
    "the judgments: see docs/gate.md."
)


@dataclass(frozen=True)
class SavedScores:
    """`name`, `label` and `paths` are those of the source. Only our own reports have qrels in their `provenance`."""

    name: str
    label: str
    scores: Scores
    provenance: Provenance = field(default_factory=Provenance)
    paths: Sequence[str] = ()

    def differences(
        self, other: Provenance, queries: QuerySet, measures: Sequence[MeasureInfo], *, for_same_run: bool = False
    ) -> list[str]:
        """Why a query's value here need not be what it would be under the `other` setting, which has these `queries`.

        Queries that only one side has are no difference. `for_same_run` also asks how each run was read.
        """
        mine = self.provenance
        if mine.qrels is None or other.qrels is None:
            return []
        free = () if for_same_run else ("queries", *OF_EACH_RUN, *declared(ReadingOptions))
        found = _other_options(mine, other, [name for name in declared(ScoringOptions) if name not in free])
        if mine.qrels.digest != other.qrels.digest or _other_options(mine, other, OF_THE_QRELS):
            found += self._other_judgments(queries, mine.qrels.name)
        tops = mine.qrels.top_grade, other.qrels.top_grade
        if rescaled := [each.name for each in measures if _is_rescaled(each, *tops)]:
            found.append(f"the highest grade {tops[0]:g} and not {tops[1]:g}, which rescales {some(rescaled)}")
        return found

    def _other_judgments(self, queries: QuerySet, qrels: str) -> list[str]:
        own = self.scores.queries
        if own.fingerprints is None or queries.fingerprints is None:
            return [f"other qrels ({qrels}), and a report is too old to say which judgments differ"]
        place = IdSet(Ids(queries.ids)).find(Ids(own.ids))
        changed = own.ids.filter(self._is_answered() & (place >= 0) & (own.fingerprints != queries.fingerprints[place]))
        return [f"other judgments for {counted(len(changed), 'query')} ({some(changed)})"] if len(changed) else []

    def _is_answered(self) -> np.ndarray:
        """A query that every run lacks has the same value under any judgments."""
        return np.asarray(np.any([~run.missing for run in self.scores.runs], axis=0))

    def runs_for(self, queries: QuerySet, measures: Sequence[MeasureInfo], now: Provenance) -> list[ScoredRun]:
        """Its runs as if they had just been scored. It is refused if their values could then be different."""
        if self.provenance.qrels is None or now.qrels is None:
            raise self.refusal("scores that come without their qrels can be compared only through --scores.")
        differences = self.differences(now, queries, measures)
        own = self.scores.queries.ids
        is_gone = self._is_answered() & (IdSet(Ids(queries.ids)).find(Ids(own)) < 0)
        if is_gone.any() and now.conventions["queries"] is None:
            differences.append(
                f"{counted(int(is_gone.sum()), 'query')} that the qrels now lack ({some(own.filter(is_gone))})"
            )
        if differences:
            raise self.refusal(f"it was made with {'; '.join(differences)}. {KEEP_THE_RUN}")
        held = [measure.definition for measure in self.scores.measures]
        if absent := [measure.name for measure in measures if measure.definition not in held]:
            names = some([measure.name for measure in self.scores.measures], limit=10)
            raise self.refusal(f"it lacks {some(absent)}. It has {names}.")
        rows = [held.index(measure.definition) for measure in measures]
        return [replace(run, values=run.values[rows]) for run in self.scores.runs_on(queries)]

    def problems(self, queries: QuerySet | None = None) -> list[Problem]:
        """What a user of these scores should know. `queries` are those that they will be compared on."""
        problems = []
        if failed := [each.run or each.file for each in self.provenance.problems if each.severity == "error"]:
            message = f"it was written in spite of errors, and may lack {some(list(dict.fromkeys(failed)))}."
            problems.append(Problem("warning", SAVED_WITH_ERRORS, message, self.name, self.label))
        earlier = self.scores.queries
        flags = [f"--by {column}" for column in earlier.by if queries is not None and not queries.by]
        if earlier.weighted_by and queries is not None and not queries.weighted_by:
            flags.append(f"--weights {earlier.weighted_by}")
        if flags:
            message = f"it was saved with {' '.join(flags)}, but is compared without. To keep that, give --query-info."
            problems.append(Problem("warning", "saved-options", message, self.name, self.label))
        return problems

    def refusal(self, message: str) -> InputError:
        return InputError(Problem("error", "saved-report", message, self.name, self.label))


def named_apart_from(runs: list[ScoredRun], source: str, taken: set[str]) -> list[ScoredRun]:
    """A run whose name is taken becomes SOURCE/NAME."""
    return [replace(run, name=f"{source}/{run.name}") if run.name in taken else run for run in runs]


def require_comparable(sets: Sequence[SavedScores], measures: Sequence[MeasureInfo]) -> None:
    """Reports of one setting are held against the others only once."""
    of_setting: dict[str, SavedScores] = {}
    for each in sets:
        for earlier in of_setting.values():
            if found := each.differences(earlier.provenance, earlier.scores.queries, measures):
                raise each.refusal(f"it is not comparable with {earlier.label}: it was made with {'; '.join(found)}.")
        if qrels := each.provenance.qrels:
            of_setting.setdefault(f"{qrels.digest} {each.provenance.conventions}", each)


def _other_options(saved: Provenance, now: Provenance, names: Sequence[str]) -> list[str]:
    """An option that a report does not state had its default."""
    defaults = {name: option.default for name, option in declared(ScoringOptions).items()}
    before = defaults | dict(saved.conventions)
    after = defaults | dict(now.conventions)
    return [f"{name}={before[name]} instead of {after[name]}" for name in names if before.get(name) != after.get(name)]


def _is_rescaled(measure: MeasureInfo, top: float | None, other_top: float | None) -> bool:
    """The highest grade of any query rescales some measures on every query."""
    if top is None or other_top is None or top == other_top or measure_of(measure.definition) is None:
        return False
    (request,) = parse(measure.definition)
    if not any(name in request.measure.parameters and name not in request.given for name in ("max_grade", "max_rel")):
        return False
    return request.measure.name != "ERR" or max(top, other_top) > USUAL_MAX_GRADE
