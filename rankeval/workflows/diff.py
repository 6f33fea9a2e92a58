"""How alike two runs are, without judgments."""

from typing import Any, Unpack

from rankeval.evaluation.reference import Reference
from rankeval.options.diff import DEFAULT_MEASURES, DiffOptions
from rankeval.options.types import MeasuresLike, RunLike, RunsLike
from rankeval.workflows.evaluate import evaluate
from rankeval.workflows.result import Result
from rankeval.workflows.signatures import public


@public
def diff(
    reference: RunLike, runs: RunsLike, measures: MeasuresLike | None = None, **options: Unpack[DiffOptions]
) -> Result:
    """Measure how close each run's rankings are to the reference's. Equal rankings score 1.

    Args:
        reference: One run, in any form that `evaluate` takes.
        runs: As for `evaluate`.
        measures: Overlap@k and RBO@k. By default both, at 10.

    Example:
        >>> import rankeval
        >>> rankeval.diff({"q": ["a", "b"]}, {"q": ["b", "c"]}, "Overlap@2").summary["Overlap@2"].item()
        0.5
    """
    in_place_of_qrels: Any = Reference(reference)
    return evaluate(in_place_of_qrels, runs, DEFAULT_MEASURES if measures is None else measures, **options)
