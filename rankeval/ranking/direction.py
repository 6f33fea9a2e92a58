"""Which way a run is ordered: by `--order`, or else by score, unless the run itself shows that to be wrong."""

from dataclasses import dataclass, replace

import numpy as np

from rankeval.arrays.ids import take
from rankeval.arrays.sampling import evenly
from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.errors import quoted
from rankeval.ranking.blocks import Block
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Reading

# Parsing every rank would cost a tenth of the time, so each block is judged on a sample.
QUERIES_SAMPLED = 64
ROWS_SAMPLED = 16

NEARLY_ALL = 0.9
CHANCE_WITH_RANKS = 0.01
CHANCE_WITHOUT_RANKS = 1e-6  # Lines can be written in any order, so theirs says less than ranks do.
CHANCE_IN_SHORT_LISTS = 1e-12  # Such lists are often typed, in rising order and on purpose.
SHORT_LIST = 3
LONG_LIST = 5
PLAIN_RISES = 8  # So many rises with hardly a fall need no other query to confirm them.
TIES_BEYOND_CHANCE = 5
NO_DISTANCES = "only its ranks were read. Leave out --order distance, or name a column with --run-columns score=NAME."
AGAINST_ORDER = "against-order"


def in_stated_order(block: Block, reading: Reading) -> Block:
    """From here on the highest score is the best."""
    order = reading.options["order"]
    if order == "distance" and not reading.has_scores:
        raise reading.fatal("no-scores", NO_DISTANCES)
    if order == "distance":
        return replace(block, score=0.0 - block.score)
    if order != "rank" or not reading.has_scores:
        return block
    if block.stated_rank is None:
        raise reading.fatal("no-ranks", "it has no ranks to order it by. Use --order score or --order distance.")
    rank = numbers_or_nan(block.stated_rank)
    if not np.isfinite(rank).all():
        row = block.first_in_file((~np.isfinite(rank)).nonzero()[0])
        raise reading.fatal("bad-rank", f"the rank is not a number: {quoted(block.stated_rank[row])}.", block.line[row])
    return replace(block, score=0.0 - rank)


@dataclass(frozen=True)
class Evidence:
    """Counts of a block's sampled queries that have several documents."""

    varied: int = 0  # Their scores are not all equal.
    opposed: int = 0  # Their scores rise with their ranks, or with their lines if they have no ranks.
    plainly_opposed: int = 0
    swapped: int = 0  # Their scores count up, as ranks do.
    stale: int = 0  # Some of their ranks contradict their scores.
    surprise: float = 0  # The logarithm of the odds against the opposed ones, in units of what chance may explain.
    tied_ranks: int = 0  # Documents with the score of the one before, but another rank.


def evidence_in(block: Block, reading: Reading) -> Evidence:
    if not reading.has_scores or reading.options["order"] in ("score", "rank"):
        return Evidence()
    length = block.rows.count()
    queries = evenly((length > 1).nonzero()[0], QUERIES_SAMPLED)
    # Each query's sample is a row of a matrix. Short queries repeat some documents, which adds no step.
    rows = block.rows.starts()[queries, None] + (length[queries, None] - 1) * np.arange(ROWS_SAMPLED) // (
        ROWS_SAMPLED - 1
    )
    score = block.score[rows]
    rank: np.ndarray = np.zeros(rows.shape)
    if block.stated_rank is not None:
        rank = numbers_or_nan(take(block.stated_rank, rows.ravel())).reshape(rows.shape)
        rank = rank if np.isfinite(rank).all() else np.nan_to_num(rank)
    if reading.options["order"] == "distance":
        # A run whose columns have changed places is rightly ordered by its lowest score.
        return Evidence() if _look_swapped(score, rank, rows).any() else _weighed(-score, rank, rows)
    if not ((score[:, 1:] > score[:, :-1]) | (rank[:, 1:] < rank[:, :-1])).any() and (score[:, 0] > score[:, -1]).any():
        return Evidence(varied=int((score[:, 0] > score[:, -1]).sum()))
    return _weighed(score, rank, rows)


def _weighed(score: Floats, rank: Floats, rows: Ints) -> Evidence:
    has_ranks = (rank != rank[:, :1]).any(axis=1)
    is_swapped = _look_swapped(score, rank, rows)
    by_rank = np.where(is_swapped[:, None], rows, rank).argsort(axis=1, kind="stable")
    score = np.take_along_axis(score, by_rank, axis=1)
    rises = (score[:, 1:] > score[:, :-1]).sum(axis=1)
    falls = (score[:, 1:] < score[:, :-1]).sum(axis=1)
    is_varied = rises + falls > 0
    is_opposed = is_varied & (rises >= NEARLY_ALL * (rises + falls))

    # By chance, n values are in rising order once in n! times.
    log_factorial = np.log(np.arange(1, ROWS_SAMPLED + 1)).cumsum()
    odds = log_factorial[rises - falls] * is_opposed
    chance = np.select(
        [has_ranks, rises + 1 >= LONG_LIST], [CHANCE_WITH_RANKS, CHANCE_WITHOUT_RANKS], CHANCE_IN_SHORT_LISTS
    )
    return Evidence(
        varied=int(is_varied.sum()),
        opposed=int(is_opposed.sum()),
        plainly_opposed=int((is_opposed & (rises >= PLAIN_RISES)).sum()),
        swapped=int((is_opposed & is_swapped).sum()),
        stale=int((has_ranks & (rises > 0)).sum()),
        surprise=(odds / -np.log(chance))[has_ranks | (rises + 1 >= SHORT_LIST)].sum(),
        tied_ranks=int((rank[:, 1:] != rank[:, :-1])[~is_varied].sum()),
    )


def _look_swapped(score: Floats, rank: Floats, rows: Ints) -> Mask:
    """The scores count the lines and the ranks fall. If those count down, the run may just be written in reverse."""
    lines = rows - rows[:, :1]
    counts_up = (score == score[:, :1] + lines).all(axis=1) & np.isin(score[:, 0], (0, 1))
    counts_down = (rank == rank[:, :1] - lines).all(axis=1) & np.isin(rank[:, -1], (0, 1))
    return counts_up & ~counts_down & (rank[:, -1] < rank[:, 0])


def require_sound_order(blocks: list[Evidence], reading: Reading) -> None:
    """A contradiction that chance cannot explain is refused. A lesser one gets a warning or a note."""
    total = Evidence(*(sum(counts) for counts in zip(*(vars(block).values() for block in blocks))))
    is_contradicted = total.opposed >= NEARLY_ALL * total.varied and total.surprise > 1
    if reading.options["order"] == "distance":
        if is_contradicted:
            reading.report(
                "warning", AGAINST_ORDER, "its scores fall with rank, so --order distance turns it upside down."
            )
        return None
    if reading.options["order"] is None and "dist" in reading.column_names.get("score", "").lower():
        message = "its scores are named like distances. Say which end is best, with --order distance or score."
        return refuse_unless_lenient(reading, "swapped", message)
    if not total.varied and total.tied_ranks >= TIES_BEYOND_CHANCE and reading.options["ties"] == "doc-id":
        message = "all scores are equal, but the ranks differ. Say which counts: --order rank or --order score."
        return refuse_unless_lenient(reading, "constant-run", message)
    if total.swapped > total.opposed / 2:
        cause = "scores rise with rank: rank and score look swapped."
        advice = "--order distance takes the lowest score first, and --order score the highest."
    elif total.stale:
        cause = "scores rise with rank: they may be distances, or rank and score look swapped."
        advice = "Say what orders the run, with --order rank, --order distance or --order score."
    else:
        cause = "the lists are written with their scores rising, so the scores may be distances."
        advice = "--order distance takes the lowest score first, and --order score the highest."
    if is_contradicted:
        refuse_unless_lenient(reading, "swapped", f"{cause} {advice}")
    elif total.plainly_opposed > total.varied / 10 or (
        total.opposed > total.varied / 2 and (total.stale or total.surprise > 1)
    ):
        reading.report("warning", "swapped", f"in many queries, {cause} The highest score is ranked first. {advice}")
    elif total.stale:
        reading.report("note", "stale-ranks", "some ranks contradict the scores. Only the scores count; see --order.")


def refuse_unless_lenient(reading: Reading, code: str, message: str, line: int | None = None) -> None:
    if reading.mode == "lenient":
        reading.report("warning", code, message, line)
    else:
        reading.refuse(code, message, line)
