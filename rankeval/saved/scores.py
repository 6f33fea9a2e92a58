"""Earlier scores that stand in for their runs: a saved per-query report, or a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.ids import Ids, IdSet
from rankeval.errors import InputError, Problem, counted, some
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.provenance import Provenance, other_conventions
from rankeval.evaluation.queries import QuerySet
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.measures.names import parse
from rankeval.options.declaration import declared
from rankeval.options.reading import ReadingOptions
from rankeval.ranking.grades import USUAL_MAX_GRADE

# These say how a run was to be read, and not what its scores mean.
OF_EACH_RUN = ("order", "doc_separator", "doc_map", "doc_ids", "exact_ids", "duplicates")
SCORE_AGAIN = "score its runs again with rankeval eval -q"


@dataclass(frozen=True)
class StandIn:
    """`name` and `label` are those of where the scores came from."""

    name: str
    label: str
    scores: Scores
    provenance: Provenance

    def runs_for(self, queries: QuerySet, measures: Sequence[MeasureInfo], now: Provenance) -> list[ScoredRun]:
        """Its runs as if they had just been scored. It is refused if their values could then be different."""
        if not self.provenance.qrels or not now.qrels:
            raise self._refusal("scores that come without their qrels can be compared only through --scores.")
        if differences := other_conventions(self.provenance, now, ["queries", *OF_EACH_RUN, *declared(ReadingOptions)]):
            made_with = ", ".join(differences)
            raise self._refusal(f"it was made with {made_with}. Give the same options, or {SCORE_AGAIN}.")
        self._require_same_judgments(queries, now)
        self._require_same_scale(measures, now)
        rows = self._rows_of(measures)
        runs = self.scores.runs_on(queries)
        return [replace(run, file=self.label, values=run.values[rows], outcomes=()) for run in runs]

    def unused_columns(self, queries: QuerySet) -> list[Problem]:
        """A warning if it was saved with weights or groups that the comparison will not have."""
        earlier = self.scores.queries
        flags = [f"--by {column}" for column in earlier.by if not queries.by]
        if earlier.weighted_by and not queries.weighted_by:
            flags.append(f"--weights {earlier.weighted_by}")
        message = (
            f"it was saved with {' '.join(flags)}, but is compared without. To keep that, give it with --query-info."
        )
        return [Problem("warning", "saved-options", message, self.name, self.label)] if flags else []

    def _require_same_judgments(self, queries: QuerySet, now: Provenance) -> None:
        """Only those of its own queries count, and of these only the ones that are chosen now."""
        if _are_the_same_qrels(self.provenance, now):
            return
        other_qrels = f"it was made with other qrels ({self.provenance.qrels.name})"
        earlier = self.scores.queries
        if earlier.fingerprints is None or queries.fingerprints is None:
            raise self._refusal(
                f"{other_qrels}, and is too old to say which judgments its queries had. Give those very qrels, "
                f"or {SCORE_AGAIN}."
            )
        is_its_own = np.any([~run.missing for run in self.scores.runs], axis=0)
        place = IdSet(Ids(queries.ids)).find(Ids(earlier.ids))
        changed = is_its_own & (place >= 0) & (earlier.fingerprints != queries.fingerprints[place])
        gone = is_its_own & (place < 0) & (now.conventions["queries"] is None)
        differences = [
            f"{counted(len(ids), 'query')} with {what} ({some(ids)})"
            for what, which in (("other judgments now", changed), ("no judgments now", gone))
            if len(ids := earlier.ids.filter(which))
        ]
        if differences:
            advice = f"Choose the other queries with --queries, or {SCORE_AGAIN}."
            raise self._refusal(f"{other_qrels}. It has {' and '.join(differences)}. {advice}")

    def _require_same_scale(self, measures: Sequence[MeasureInfo], now: Provenance) -> None:
        """The highest grade of any query rescales some measures on every query."""
        top = now.qrels.top_grade
        earlier_top = self.provenance.qrels.top_grade
        if top is None or earlier_top is None or top == earlier_top:
            return
        if rescaled := [each.name for each in measures if _scale_of(each, top) != _scale_of(each, earlier_top)]:
            raise self._refusal(
                f"the highest grade was {earlier_top:g} and is now {top:g}, which rescales {some(rescaled)}. "
                f"Choose other measures with -m, or {SCORE_AGAIN}."
            )

    def _rows_of(self, measures: Sequence[MeasureInfo]) -> list[int]:
        held = [measure.definition for measure in self.scores.measures]
        if absent := [measure.name for measure in measures if measure.definition not in held]:
            names = some([measure.name for measure in self.scores.measures], limit=10)
            raise self._refusal(f"it lacks {some(absent)}. It has {names}.")
        return [held.index(measure.definition) for measure in measures]

    def _refusal(self, message: str) -> InputError:
        return InputError(Problem("error", "saved-report", message, self.name, self.label))


def _are_the_same_qrels(earlier: Provenance, now: Provenance) -> bool:
    """One file can hold several sets of judgments."""
    return earlier.qrels.digest == now.qrels.digest and all(
        earlier.conventions.get(name) == now.conventions.get(name) for name in ("subset", "qrels_columns")
    )


def _scale_of(measure: MeasureInfo, top_grade: float) -> float | None:
    """The highest grade as the measure sees it, if it takes that from the qrels."""
    (request,) = parse(measure.definition)
    if not any(name in request.measure.parameters and name not in request.given for name in ("max_grade", "max_rel")):
        return None
    return max(top_grade, USUAL_MAX_GRADE) if request.measure.name == "ERR" else top_grade


def named_apart_from(runs: list[ScoredRun], source: str, taken: set[str]) -> list[ScoredRun]:
    """A run whose name is taken becomes SOURCE/NAME."""
    return [replace(run, name=f"{source}/{run.name}") if run.name in taken else run for run in runs]
