"""One grade for each pair, from several sets of judgments."""

from dataclasses import dataclass

import numpy as np

from rankeval.arrays.ids import equal, take
from rankeval.arrays.segments import Floats, Ints, Mask, Segments, changes
from rankeval.errors import InputError, counted, quoted
from rankeval.evaluation.side_inputs import judgments_in
from rankeval.options.judgments import MergeRule
from rankeval.workflows.judgments.sets import JudgmentSet, JudgmentSets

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


def conflict_error(votes: Votes, sets: JudgmentSets) -> InputError:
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
