"""Which way a run is ordered: by `--order`, as its lists stand, or by score unless the run shows that to be wrong."""

from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.ids import take
from rankeval.arrays.segments import Floats, Ints, Keys, Mask, Segments, changes, spans
from rankeval.errors import quoted
from rankeval.ranking.blocks import Block
from rankeval.ranking.judged import Order
from rankeval.ranking.ordering import by_score, in_rank_order
from rankeval.ranking.sampling import candidates, lowest_keys
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Reading

# Parsing every rank would cost a tenth of the time, so a run is judged on a sample.
QUERIES_SAMPLED = 100
ROWS_SAMPLED = 16

NEARLY_ALL = 0.9
CHANCE_WITH_RANKS = 0.01
CHANCE_WITHOUT_RANKS = 1e-6  # Lines can be written in any order, so theirs says less than ranks do.
PLAIN_RISES = 8  # So many rises with hardly a fall need no other query to confirm them.
TIES_BEYOND_CHANCE = 5
NO_DISTANCES = "only its ranks were read. Leave out --order distance, or name a column with --run-columns score=NAME."
WHICH_END = "--order distance takes the lowest score first, and --order score the highest."
AGAINST_ORDER = "against-order"


def in_stated_order(block: Block, reading: Reading) -> Block:
    """From here on the highest score is the best."""
    order = reading.options["order"]
    if order == "distance" and not reading.has_scores:
        raise reading.fatal("no-scores", NO_DISTANCES)
    if not reading.has_scores:
        return block
    if order == "rank":
        return replace(block, score=0.0 - _ranks(block, reading))
    if order == "distance":
        block = replace(block, score=0.0 - block.score)
    if not reading.is_listed:
        return block
    if order is None:
        block = _as_listed(block, reading)
    elif np.isnan(block.score).any():
        row = block.first_in_file(np.isnan(block.score).nonzero()[0])
        message = f"document {quoted(block.doc_of(row))} has no score. To follow the list, leave out --order."
        raise reading.fatal("bad-score", message, block.line[row], query_id=block.query_of(row))
    return block if reading.options["sort_ties"] else _with_ties_as_listed(block)


def _has_named_distances(reading: Reading) -> bool:
    return "dist" in reading.column_names.get("score", "").lower()


def _ranks(block: Block, reading: Reading) -> Floats:
    if block.stated_rank is None and reading.is_listed:
        return block.rows.running_count().astype(np.float64)
    if block.stated_rank is None:
        raise reading.fatal("no-ranks", "it has no ranks to order it by. Use --order score or --order distance.")
    rank = numbers_or_nan(block.stated_rank)
    if not np.isfinite(rank).all():
        row = block.first_in_file((~np.isfinite(rank)).nonzero()[0])
        raise reading.fatal("bad-rank", f"the rank is not a number: {quoted(block.stated_rank[row])}.", block.line[row])
    return rank


def _as_listed(block: Block, reading: Reading) -> Block:
    """A list is what the system served, so its scores must agree with it. Where some are null, the ranks stand in."""
    owner = block.rows.owner
    is_null = np.isnan(block.score)
    scored = Segments(owner[~is_null], block.rows.size)
    rises, falls = _rises_and_falls(block.score[~is_null], scored)
    if not rises.any() and not is_null.any():
        return block
    are_distances = (rises > 0) & (falls == 0) & _has_named_distances(reading)
    contradicted = block.rows.starts()[(rises > 0) & ~are_distances]
    if len(contradicted):
        row = block.first_in_file(contradicted)
        query_id = block.query_of(row)
        advice = f"--order rank follows the list, {WHICH_END}"
        message = f"the scores of query {quoted(query_id)} contradict the order of its list. {advice}"
        refuse_unless_lenient(reading, "list-order", message, block.line[row], query_id, len(contradicted))
    score = np.where(are_distances[owner], 0.0 - block.score, block.score)
    has_null = scored.count() < block.rows.count()
    return replace(block, score=np.where(has_null[owner], 0.0 - block.rows.running_count(), score))


def _with_ties_as_listed(block: Block) -> Block:
    """In a query with equal scores the ranks stand in for them, so that no later step can reorder it."""
    owner = block.rows.owner
    is_untied = by_score(block, False)[1]
    if is_untied.all():
        return block
    rank = np.empty(len(owner))
    rank[in_rank_order(block, Order(ties="file"), np.ones(len(owner), bool))] = block.rows.running_count()
    has_ties = block.rows.sum(~is_untied) > 0
    return replace(block, score=np.where(has_ties[owner], 0.0 - rank, block.score))


def _rises_and_falls(values: Floats, rows: Segments) -> tuple[Ints, Ints]:
    """How often each query's values go up, and down, from one row to the next."""
    owner = rows.owner[1:]
    goes_on = owner == rows.owner[:-1]
    rises = np.bincount(owner[goes_on & (values[1:] > values[:-1])], minlength=rows.size)
    falls = np.bincount(owner[goes_on & (values[1:] < values[:-1])], minlength=rows.size)
    return rises, falls


@dataclass(frozen=True)
class Sample:
    """Rows in the order of the file, each with its query's key and number of documents. An absent rank is 0."""

    query_key: Keys
    length: Ints
    score: Floats
    rank: Floats


def sample_of(block: Block, reading: Reading) -> Sample | None:
    """None if the run's order is settled."""
    order = reading.options["order"]
    if not reading.has_scores or order in ("score", "rank") or (reading.is_listed and order is None):
        return None
    several = (block.rows.count() > 1).nonzero()[0]
    queries = several[candidates(block.query_ids.keys()[several], QUERIES_SAMPLED, reading, "order")]
    length = block.rows.count()[queries]
    rows = spans(block.rows.starts()[queries], length)
    if length.max(initial=0) > ROWS_SAMPLED:
        highest_key = (2**64 - 1) // length.astype(np.uint64) * np.minimum(length, ROWS_SAMPLED).astype(np.uint64)
        rows = rows[block.keys()[rows] <= highest_key.repeat(length)]
    rank = np.zeros(len(rows)) if block.stated_rank is None else numbers_or_nan(take(block.stated_rank, rows))
    owner = block.rows.owner[rows]
    rank = np.where(np.isfinite(rank), rank, 0)
    return Sample(block.query_ids.keys()[owner], block.rows.count()[owner], block.score[rows], rank)


def require_sound_order(samples: list[Sample], reading: Reading) -> None:
    """A contradiction that chance cannot explain is refused. A lesser one gets a warning or a note."""
    if not samples:
        return None
    is_reversed = reading.options["order"] == "distance"
    if not is_reversed and _has_named_distances(reading):
        return refuse_unless_lenient(reading, "swapped", f"its scores are named like distances. {WHICH_END}")
    query_key, length, score, rank = map(np.concatenate, zip(*(vars(sample).values() for sample in samples)))
    if not is_reversed and _is_plainly_sound(query_key, length, score, rank):
        return None
    chosen = lowest_keys(query_key, QUERIES_SAMPLED)
    found = _evidence(Sample(query_key[chosen], length[chosen], score[chosen], rank[chosen]), is_reversed)
    is_contradicted = found.opposed >= NEARLY_ALL * found.varied and found.surprise > 1
    if is_reversed:
        if is_contradicted:
            message = "its scores fall with rank, so --order distance turns it upside down."
            reading.report("warning", AGAINST_ORDER, message)
        return None
    if not found.varied and found.tied_ranks >= TIES_BEYOND_CHANCE and reading.options["ties"] == "doc-id":
        message = "all scores are equal, but the ranks differ. Say which counts: --order rank or --order score."
        return refuse_unless_lenient(reading, "constant-run", message)
    advice = WHICH_END
    if found.swapped > found.opposed / 2:
        cause = "scores rise with rank: rank and score look swapped."
    elif found.stale:
        cause = "scores rise with rank: they may be distances, or rank and score look swapped."
        advice = "Say what orders the run, with --order rank, --order distance or --order score."
    else:
        cause = "the lists are written with their scores rising, so the scores may be distances."
    is_mostly_opposed = found.opposed > found.varied / 2 and (found.stale or found.surprise > 1)
    if is_contradicted:
        refuse_unless_lenient(reading, "swapped", f"{cause} {advice}")
    elif is_mostly_opposed or found.plainly_opposed > found.varied / 10:
        reading.report("warning", "swapped", f"in many queries, {cause} The highest score is ranked first. {advice}")
    elif found.stale:
        reading.report("note", "stale-ranks", "some ranks contradict the scores. Only the scores count; see --order.")


def _is_plainly_sound(query_key: Keys, length: Ints, score: Floats, rank: Floats) -> bool:
    """As in most runs, scores fall from line to line, and any ranks count up. That spares weighing the evidence."""
    is_falling = (score[1:] < score[:-1]) & (rank[1:] >= rank[:-1])
    return bool((is_falling | (query_key[1:] != query_key[:-1])).all() and _is_rank(rank, length).all())


@dataclass(frozen=True)
class _Evidence:
    """Counts of the sampled queries."""

    varied: int  # Their scores are not all equal.
    opposed: int  # Their scores rise with their ranks, or with their lines if they have no ranks.
    plainly_opposed: int
    swapped: int  # Their scores are what ranks would be, and their ranks are not.
    stale: int  # Some of their ranks contradict their scores.
    surprise: float  # The logarithm of the odds against the opposed ones, in units of what chance may explain.
    tied_ranks: int  # Documents with the score of the one before, but another rank.


def _evidence(sample: Sample, is_reversed: bool) -> _Evidence:
    is_first = changes(sample.query_key)
    rows = Segments(is_first.cumsum() - 1, int(is_first.sum()))
    has_ranks = rows.sum(sample.rank != sample.rank[is_first][rows.owner]) > 0
    by_rank = np.lexsort((np.where(has_ranks[rows.owner], -sample.score, 0), sample.rank, rows.owner))
    rank_steps, _ = _rises_and_falls(sample.rank[by_rank], rows)
    rises, falls = _rises_and_falls(sample.score[by_rank], rows)
    are_distinct = rises + falls == rows.count() - 1
    are_scores_ranks = are_distinct & (rows.sum(~_is_rank(sample.score, sample.length)) == 0)
    is_swapped = are_scores_ranks & has_ranks & (falls > rises) & (rows.sum(~_is_rank(sample.rank, sample.length)) > 0)
    # A query whose columns have changed places is rightly ordered by its lowest score.
    rises, falls = np.where(is_swapped != is_reversed, (falls, rises), (rises, falls))
    is_varied = rises + falls > 0
    is_opposed = is_varied & (rises >= NEARLY_ALL * (rises + falls))

    # By chance, n values are in rising order once in n! times.
    log_factorial = np.log(np.arange(1, rises.max(initial=0) + 2)).cumsum()
    chance = np.where(has_ranks, CHANCE_WITH_RANKS, CHANCE_WITHOUT_RANKS)
    return _Evidence(
        varied=int(is_varied.sum()),
        opposed=int(is_opposed.sum()),
        plainly_opposed=int((is_opposed & (rises >= PLAIN_RISES)).sum()),
        swapped=int((is_opposed & is_swapped).sum()),
        stale=int((has_ranks & (rises > 0)).sum()),
        surprise=(log_factorial[(rises - falls)[is_opposed]] / -np.log(chance[is_opposed])).sum(),
        tied_ranks=int(rank_steps[~is_varied].sum()),
    )


def _is_rank(values: Floats, length: Ints) -> Mask:
    return values == np.clip(values.round(), 0, length)


def refuse_unless_lenient(
    reading: Reading, code: str, message: str, line: int | None = None, query_id: str | None = None, count: int = 1
) -> None:
    if reading.mode == "lenient":
        reading.report("warning", code, message, line, query_id=query_id, count=count)
    else:
        reading.refuse(code, message, line, query_id=query_id, count=count)
