"""Two sets of pairs whose ids would match after a repair would pass for sets about different documents."""

import numpy as np

from rankeval.arrays.ids import take
from rankeval.arrays.pairs import Pairs
from rankeval.arrays.sampling import evenly
from rankeval.arrays.segments import Ints
from rankeval.errors import quoted
from rankeval.evaluation.diagnostics.repairs import Side, Trial, best_of, style_of, try_repairs
from rankeval.evaluation.diagnostics.symptoms import IDS_SAMPLED, ROWS_REPAIRED
from rankeval.readers.reading import Reading


def refuse_near_ids(pairs: Pairs, ours: Ints, theirs: Ints, reading: Reading, their_name: str) -> None:
    """`ours` are the numbers of the pairs that `reading` has read, and `theirs` those of the other side."""
    if reading.options["exact_ids"]:
        return
    our_queries = np.bincount(pairs.query[ours], minlength=len(pairs.queries)).nonzero()[0]
    their_queries = np.bincount(pairs.query[theirs], minlength=len(pairs.queries)).nonzero()[0]
    shared = np.intersect1d(our_queries, their_queries, assume_unique=True)
    trials = {
        "query": _repair_of_queries(pairs, our_queries, their_queries),
        "document": _repair_of_documents(pairs, ours, theirs, shared),
    }
    for noun, trial in trials.items():
        if trial:
            words = trial.words.replace("the run's", "the").replace("the qrels'", "the")
            message = (
                f"{noun} ids would match those of {their_name} {words}: {quoted(trial.example[0])} and "
                f"{quoted(trial.example[1])}. Make them agree, or take them as they stand with --exact-ids."
            )
            raise reading.fatal("near-ids", message)


def _repair_of_queries(pairs: Pairs, ours: Ints, theirs: Ints) -> Trial | None:
    def side(these: Ints, those: Ints) -> Side:
        return Side(take(pairs.queries, these), np.zeros_like(these), _absent(these, those))

    return _best(side(ours, theirs), side(theirs, ours), with_suffixes=False)


def _repair_of_documents(pairs: Pairs, ours: Ints, theirs: Ints, queries: Ints) -> Trial | None:
    """Repairs are slow, so they are tried on some of the shared `queries`."""
    is_sampled = np.zeros(len(pairs.queries), bool)
    is_sampled[evenly(queries, max(1, ROWS_REPAIRED * len(pairs.queries) // max(len(pairs), 1)))] = True
    ours = np.unique(ours[is_sampled[pairs.query[ours]]])
    theirs = np.unique(theirs[is_sampled[pairs.query[theirs]]])

    def side(these: Ints, those: Ints) -> Side:
        return Side(take(pairs.doc_ids, these), pairs.query[these], _absent(these, those))

    return _best(side(ours, theirs), side(theirs, ours), with_suffixes=True)


def _absent(these: Ints, those: Ints) -> Ints:
    return np.isin(these, those, invert=True).nonzero()[0]


def _best(ours: Side, theirs: Side, with_suffixes: bool) -> Trial | None:
    if not len(ours.unmatched) or not len(theirs.unmatched):
        return None
    is_any_matched = len(ours.unmatched) < len(ours.ids)
    styles = [style_of(take(side.ids, evenly(side.unmatched, IDS_SAMPLED))) for side in (ours, theirs)]
    if is_any_matched and styles[0] == styles[1]:
        return None
    return best_of(try_repairs(ours, theirs, with_suffixes), is_any_matched)
