"""Several sets of judgments as one, with a rule for the pairs that have several grades."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import Ids, IdSet, equal, take
from rankeval.arrays.segments import Floats, Ints, Mask, Segments, changes, stable_order
from rankeval.errors import InputError, UsageError, counted, quoted, some
from rankeval.evaluation.provenance import InputInfo
from rankeval.evaluation.side_inputs import judgments_in
from rankeval.options.judgments import ManyQrelsLike, MergeOptions, MergeRule
from rankeval.options.output import format_for
from rankeval.readers.discovery.finding import find_qrels
from rankeval.reports.report import Report
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.label_tables import as_whole
from rankeval.workflows.judgments.sets import JudgmentSet, JudgmentSets, provenance_of, report_scales
from rankeval.workflows.signatures import public

RULES_IN_WORDS = {
    "error": "No pair has two grades.",
    "first": "A pair gets its first grade, in the order of the sets and then of their lines.",
    "last": "A pair gets its last grade, in the order of the sets and then of their lines.",
    "majority": "A pair gets its most common grade, and the lowest of those that are equally common.",
    "median": "A pair gets its middle grade, and the lower of two middle ones.",
    "min": "A pair gets its lowest grade.",
    "max": "A pair gets its highest grade.",
}


@dataclass(frozen=True)
class MergeInfo:
    rule: str
    method: str
    conflicts: int
    sets: list[InputInfo]


@public
def merge(qrels: ManyQrelsLike, **options: Unpack[MergeOptions]) -> pd.DataFrame:
    """One grade for each pair that any set judges: query_id, doc_id and relevance.

    Args:
        qrels: Qrels in any form that `evaluate` takes, a directory of them, or a list of those.

    Example:
        >>> import rankeval
        >>> rankeval.merge([{"q": {"a": 0, "b": 1}}, {"q": {"a": 1, "c": 0}}], rule="max")
          query_id doc_id  relevance
        0        q      a          1
        1        q      b          1
        2        q      c          0
    """
    if (path := options.get("output")) and not options.get("format") and format_for(path, None) == "table":
        options["format"] = "trec"  # Qrels are often named .txt, and other tools cannot read an aligned table.
    call = Call(MergeOptions, options, qrels)
    rule = call.options["rule"]
    sets = JudgmentSets.read(find_qrels(qrels, call.scoring), call.scoring)
    if sets.sides.queries is not None and not len(sets.pairs):
        raise UsageError("No set judges any of the --queries.")
    _refuse_unanswered(sets)
    votes = Votes.of(sets, rule)
    conflicts = votes.conflicts()
    if conflicts and rule == "error":
        raise _conflict_error(votes, sets)
    report_scales(sets.sets, "warning" if conflicts else "note", "Grades are merged as they stand.")

    pairs = sets.pairs
    order = stable_order(pairs.query, len(pairs.queries))
    columns = {name: ids.to_pandas() for name, ids in pairs.ids(order).items()}
    table = pd.DataFrame(columns | {"relevance": as_whole(votes.decided(rule)[order])})
    facts = MergeInfo(rule, RULES_IN_WORDS[rule], conflicts, sets.described())
    about = provenance_of(MergeOptions, sets.sides.options).for_table("qrels", merge=facts)

    listener = call.listener
    listener.problems(sets.problems())
    merged = call.output.table(Report(table, about, sets.paths()))
    settled = f" The rule {rule} settled {counted(conflicts, 'conflict')}." * (rule != "error")
    listener.status(f"Merged {counted(len(table), 'judgment')} from {counted(len(sets.sets), 'set')}.{settled}")
    return merged


def _refuse_unanswered(sets: JudgmentSets) -> None:
    """A query with an empty list counts in a mean, but has no row. Dropping it would change every score."""
    judged = IdSet(Ids(sets.pairs.queries))
    for each in sets.sets:
        if each.reading.empty_queries:
            ids = pa.concat_arrays(each.reading.empty_queries)
            lost = ids.filter((judged.find(Ids(ids)) < 0) & sets.sides.is_chosen(ids))
            if len(lost):
                message = (
                    f"qrels in rows cannot hold a query without documents: {some(lost)}. Give each a document "
                    "with the grade 0, or leave them out with --queries."
                )
                raise each.reading.fatal("no-answer", message, count=len(lost))


@dataclass(frozen=True)
class Votes:
    """The grades that count, by pair and then in the order given. Each is at `row` in the set numbered `origin`."""

    of_pair: Segments
    grade: Floats
    origin: Ints
    row: Ints

    @classmethod
    def of(cls, sets: JudgmentSets, rule: MergeRule) -> Votes:
        rows = [_voting_rows(each, len(sets.pairs), rule) for each in sets.sets]
        origin = np.arange(len(rows)).repeat(list(map(len, rows)))
        pair = np.concatenate([each.pair[its] for each, its in zip(sets.sets, rows)])
        grade = np.concatenate([each.grade[its] for each, its in zip(sets.sets, rows)])
        # A negative grade means "not judged", so it stands only where no set has another.
        is_graded = np.bincount(pair[grade >= 0], minlength=len(sets.pairs)) > 0
        kept = ((grade >= 0) | ~is_graded[pair]).nonzero()[0]
        kept = kept[pair[kept].argsort(kind="stable")]
        return cls(Segments(pair[kept], len(sets.pairs)), grade[kept], origin[kept], np.concatenate(rows)[kept])

    def dissents(self) -> Mask:
        """The votes that differ from their pair's first."""
        return self.grade != self.grade[self.of_pair.starts()][self.of_pair.owner]

    def conflicts(self) -> int:
        return int(np.count_nonzero(self.of_pair.sum(self.dissents())))

    def decided(self, rule: MergeRule) -> Floats:
        first = self.of_pair.starts()
        last = first + self.of_pair.count() - 1
        if rule in ("error", "first", "last"):
            return self.grade[last if rule == "last" else first]
        rising = self.grade[np.lexsort((self.grade, self.of_pair.owner))]
        if rule == "majority":
            return _most_common(self.of_pair, rising)
        return rising[{"min": first, "median": (first + last) // 2, "max": last}[rule]]


def _voting_rows(one: JudgmentSet, pairs: int, rule: MergeRule) -> Ints:
    """In a set that holds several opinions, each line is a vote. In any other, a repeated line counts once."""
    rows = np.arange(len(one.pair))
    first_row = np.full(pairs, len(rows))
    np.minimum.at(first_row, one.pair, rows)
    first = first_row[one.pair]
    is_repeat = first != rows
    if not is_repeat.any():
        return rows
    where = {"line": one.lines["line"][is_repeat.argmax()], "count": is_repeat.sum()}
    start = f"a pair is judged again in {counted(is_repeat.sum(), one.reading.unit)}"
    if (one.grade == one.grade[first]).all():
        if not _differ_in_second_column(one, first):
            one.reading.report("note", "repeated", f"{start}. Repeats count once.", **where)
            return rows[~is_repeat]
        if rule == "error":
            message = (
                f"{start}, for another subtopic or assessor, and merged qrels have no place for that. "
                "To keep one grade for each pair, choose a --rule."
            )
            raise one.reading.fatal("several-opinions", message, **where)
    one.reading.report("note", "several-opinions", f"{start}. Each is a vote.", **where)
    return rows


def _differ_in_second_column(one: JudgmentSet, first: Ints) -> bool:
    """Whether any line has another subtopic or assessor than the `first` line of its pair. It reads the set again."""
    reading = one.reading.again()
    reading.groups = True
    try:
        lines = judgments_in(reading)
    except InputError as error:
        if error.problem.code == "no-groups":
            return False
        raise
    second = take(lines["iteration"], lines["line"].searchsorted(one.lines["line"]))
    return not equal(second, take(second, first)).all()


def _most_common(of_pair: Segments, rising: Floats) -> Floats:
    starts = (changes(of_pair.owner) | changes(rising)).nonzero()[0]
    votes = np.diff(starts, append=len(rising))
    grades = Segments(of_pair.owner[starts], of_pair.size)
    winners = (votes == grades.max(votes)[grades.owner]).nonzero()[0]
    lowest = winners[changes(grades.owner[winners])]
    return rising[starts[lowest]]


def _conflict_error(votes: Votes, sets: JudgmentSets) -> InputError:
    """Names both places of the first conflict."""
    dissent = votes.dissents().argmax()
    pair = votes.of_pair.owner[dissent]
    first = votes.of_pair.starts()[pair]
    one = sets.sets[votes.origin[dissent]]
    other = sets.sets[votes.origin[first]]
    query_id = sets.pairs.queries[sets.pairs.query[pair]].as_py()
    message = (
        f"document {quoted(sets.pairs.doc_ids[pair])} of query {quoted(query_id)} has the grade "
        f"{votes.grade[dissent]:g} here, but {votes.grade[first]:g} in {other.reading.source.label}, "
        f"{other.reading.unit} {other.lines['line'][votes.row[first]]}. "
        f"Choose a --rule for the {counted(votes.conflicts(), 'pair')} in conflict: "
        "first, last, majority, median, min or max."
    )
    line = one.lines["line"][votes.row[dissent]]
    return one.reading.fatal("conflict", message, line, query_id=query_id, count=votes.conflicts())
