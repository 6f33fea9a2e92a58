"""Several sets of judgments as one, with a rule for the pairs that have several grades."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rankeval.arrays.ids import TEXT, Ids, IdSet, take
from rankeval.arrays.segments import Floats, Ints, Mask, Segments, changes, packed, stable_order
from rankeval.errors import InputError, Problem, UsageError, counted, quoted, some
from rankeval.options.judgments import ManyQrelsLike, MergeOptions, MergeRule, judges_named
from rankeval.options.output import format_for
from rankeval.ranking.grades import NOT_JUDGED
from rankeval.readers.discovery.finding import find_qrels
from rankeval.readers.reading import Reading
from rankeval.reports.report import Report
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.label_tables import as_whole
from rankeval.workflows.judgments.sets import JudgmentSet, JudgmentSets, provenance_of, report_scales
from rankeval.workflows.judgments.sheets import MergeInfo
from rankeval.workflows.signatures import public

RULES_IN_WORDS = {
    "error": "No pair has two grades.",
    "first": "A pair gets its first grade, in the order of the sets and then of their lines.",
    "last": "A pair gets its last grade, in the order of the sets and then of their lines.",
    "majority": "A pair gets its most common grade, and the lowest of those that are equally common.",
    "median": "A pair gets its middle grade, and the lower of two middle ones.",
    "mean": "A pair gets the mean of its grades, in which a negative one counts as 0 unless all are negative.",
    "min": "A pair gets its lowest grade.",
    "max": "A pair gets its highest grade.",
}
# The columns that qrels may have beside a pair and its grade, and what stands there for a line that has none.
FURTHER_COLUMNS = {"iteration": "0", "subgroup": "0", "stratum": "none"}


@public
def merge(qrels: ManyQrelsLike, **options: Unpack[MergeOptions]) -> pd.DataFrame:
    """One grade for each pair that any set judges: query_id, doc_id and relevance.

    A second column of the qrels is kept as iteration, and so is a subgroup or a stratum.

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
    second_column = call.options["second_column"]
    judges = judges_named(call.options)
    sets = JudgmentSets.read(find_qrels(qrels, call.scoring, judges=judges), call.scoring, every_role=True)
    if sets.sides.queries is not None and not len(sets.pairs):
        raise UsageError("No set judges any of the --queries.")
    _refuse_unanswered(sets)
    lines = AllLines.of(sets)
    if second_column is None and not any(map(_names_subtopics, sets.sets)):
        _require_one_meaning(lines, rule)
    judgment = lines.pair if second_column == "drop" else lines.judgment
    votes = Votes.of(lines, judgment, np.arange(len(judgment)) if judges else lines.in_order_of_files())
    conflicts = votes.conflicts()
    if conflicts and rule == "error":
        raise _conflict_error(votes, lines)
    report_scales(sets.sets, "warning" if conflicts else "note", "Grades are merged as they stand.")

    first_rows = votes.row[votes.of_judgment.starts()]
    order = stable_order(sets.pairs.query[lines.pair[first_rows]], len(sets.pairs.queries))
    rows = first_rows[order]
    columns = {name: ids.to_pandas() for name, ids in sets.pairs.ids(lines.pair[rows]).items()}
    columns["relevance"] = as_whole(votes.decided(rule)[order])
    if second_column != "drop":
        columns |= {name: take(values, rows).to_pandas() for name, values in lines.further.items()}
    table = pd.DataFrame(columns)
    facts = MergeInfo(rule, RULES_IN_WORDS[rule], conflicts, sets.described(), second_column)
    about = provenance_of(MergeOptions, sets.sides.options).for_table("qrels", merge=facts)

    listener = call.listener
    listener.problems(sets.problems())
    if rule == "mean" and (table["relevance"] % 1).any():
        message = "some means are fractions, which trec_eval cuts to whole grades. It will give other scores."
        listener.problems([Problem("warning", "fractional-grades", message)])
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
class AllLines:
    """The lines of all sets, one after another. Each is from the set numbered `origin`.

    Lines have the same number in `judgment` if they have the same pair, and the same values in the `further` columns.
    """

    sets: JudgmentSets
    origin: Ints
    pair: Ints
    further: dict[str, pa.Array]
    judgment: Ints

    @classmethod
    def of(cls, sets: JudgmentSets) -> AllLines:
        origin = np.arange(len(sets.sets)).repeat([len(each.pair) for each in sets.sets])
        pair = np.concatenate([each.pair for each in sets.sets])
        further = {}
        judgment = pair
        for name, filler in FURTHER_COLUMNS.items():
            values = pa.concat_arrays([_stated(each, name) for each in sets.sets])
            if values.null_count < len(values):
                further[name] = _shared_within_pairs(values, pair).fill_null(filler)
                judgment = pd.factorize(packed(judgment, further[name].dictionary_encode().indices.to_numpy()))[0]
        return cls(sets, origin, pair, further, judgment)

    def in_order_of_files(self) -> Ints:
        """One file may be split into a set for each assessor, and its last line is still its last word."""
        sets = self.sets.sets
        file = changes(np.array([each.reading.source.label for each in sets])).cumsum()
        return np.lexsort((np.concatenate([each.lines["line"] for each in sets]), file[self.origin]))

    def place_of(self, row: int) -> tuple[Reading, int]:
        one = self.sets.sets[self.origin[row]]
        return one.reading, one.lines["line"][row - self.origin.searchsorted(self.origin[row])]

    def pair_in_words(self, row: int) -> str:
        ids = self.sets.pairs.ids(self.pair[[row]])
        return f"document {quoted(ids['doc_id'][0])} of query {quoted(ids['query_id'][0])}"


def _stated(one: JudgmentSet, name: str) -> pa.Array:
    """A set's column, or nulls. A second column that is 0 or Q0 throughout only fills its place."""
    values = one.lines.get(name)
    if values is None or (name == "iteration" and set(values.unique().to_pylist()) <= {"0", "Q0", ""}):
        return pa.nulls(len(one.pair), TEXT)
    return pc.if_else(pc.equal(values, ""), None, values)


def _names_subtopics(one: JudgmentSet) -> bool:
    return "subtopic" in one.reading.column_names.get("subtopic", "").lower()


def _shared_within_pairs(values: pa.Array, pair: Ints) -> pa.Array:
    """A line without a value takes that of its pair, if the pair has just one. So a plain sheet can correct a grade."""
    encoded = values.dictionary_encode()
    code = pd.Series(encoded.indices.to_numpy(zero_copy_only=False)).groupby(pair)
    only = code.transform("min").where(code.transform("min") == code.transform("max"))
    return pc.coalesce(values, encoded.dictionary.take(pa.array(only, pa.int32())))


def _first_rows(number: Ints) -> Ints:
    """For each row, the first that has the same number."""
    first = np.full(number.max(initial=0) + 1, len(number))
    np.minimum.at(first, number, np.arange(len(number)))
    return first[number]


def _require_one_meaning(lines: AllLines, rule: MergeRule) -> None:
    """A pair's lines for two subtopics are two judgments, and those of two assessors are votes on one.

    If only one set has the pair and no rule is given, its lines come out as they went in, whichever they are.
    """
    first = _first_rows(lines.pair)
    is_unclear = lines.judgment != lines.judgment[first]
    if rule == "error":
        is_unclear &= np.isin(lines.pair, lines.pair[lines.origin != lines.origin[first]])
    if is_unclear.any():
        row = int(is_unclear.argmax())
        values = [" ".join(each[place].as_py() for each in lines.further.values()) for place in (first[row], row)]
        message = (
            f"{lines.pair_in_words(row)} is judged under both {quoted(values[0])} and {quoted(values[1])}. If those "
            "are subtopics, merge each on its own with --second-column keep. If they are assessors or rounds, give "
            "the pair one grade with --second-column drop."
        )
        reading, line = lines.place_of(row)
        raise reading.fatal("second-column", message, line)


@dataclass(frozen=True)
class Votes:
    """The grades that count, by judgment and then in the order given. Each is at `row` among all lines."""

    of_judgment: Segments
    grade: Floats
    row: Ints

    @classmethod
    def of(cls, lines: AllLines, judgment: Ints, order: Ints) -> Votes:
        sets = lines.sets.sets
        grade = np.concatenate([each.grade for each in sets])
        is_vote = np.concatenate(
            [_is_vote(each, lines.judgment[lines.origin == place]) for place, each in enumerate(sets)]
        )
        # "Not judged" stands only where no set has a grade.
        is_graded = np.bincount(judgment, grade != NOT_JUDGED) > 0
        is_vote &= (grade != NOT_JUDGED) | ~is_graded[judgment]
        rows = order[is_vote[order]]
        rows = rows[judgment[rows].argsort(kind="stable")]
        return cls(Segments(judgment[rows], len(is_graded)), grade[rows], rows)

    def dissents(self) -> Mask:
        """The votes that differ from their judgment's first."""
        return self.grade != self.grade[self.of_judgment.starts()][self.of_judgment.owner]

    def conflicts(self) -> int:
        return int(np.count_nonzero(self.of_judgment.sum(self.dissents())))

    def decided(self, rule: MergeRule) -> Floats:
        votes = self.of_judgment
        first = votes.starts()
        last = first + votes.count() - 1
        if rule in ("error", "first", "last"):
            return self.grade[last if rule == "last" else first]
        rising = self.grade[np.lexsort((self.grade, votes.owner))]
        if rule == "majority":
            return _most_common(votes, rising)
        if rule == "mean":
            # Otherwise junk (-2) and 0 would give -1, which is no judgment.
            return np.minimum(votes.sum(rising.clip(0)) / votes.count(), rising[last])
        return rising[{"min": first, "median": (first + last) // 2, "max": last}[rule]]


def _is_vote(one: JudgmentSet, judgment: Ints) -> Mask:
    """In a set that holds several opinions, each line is a vote. In any other, a repeated line counts once."""
    first = _first_rows(judgment)
    is_repeat = first != np.arange(len(first))
    if not is_repeat.any():
        return ~is_repeat
    where = {"line": one.lines["line"][is_repeat.argmax()], "count": is_repeat.sum()}
    start = f"a pair is judged again in {counted(int(is_repeat.sum()), one.reading.unit)}"
    if (one.grade == one.grade[first]).all():
        one.reading.report("note", "repeated", f"{start}. Repeats count once.", **where)
        return ~is_repeat
    one.reading.report("note", "several-opinions", f"{start}. Each is a vote.", **where)
    return np.ones_like(is_repeat)


def _most_common(votes: Segments, rising: Floats) -> Floats:
    starts = (changes(votes.owner) | changes(rising)).nonzero()[0]
    counts = np.diff(starts, append=len(rising))
    grades = Segments(votes.owner[starts], votes.size)
    winners = (counts == grades.max(counts)[grades.owner]).nonzero()[0]
    lowest = winners[changes(grades.owner[winners])]
    return rising[starts[lowest]]


def _conflict_error(votes: Votes, lines: AllLines) -> InputError:
    """Names both places of the first conflict."""
    dissent = votes.dissents().argmax()
    first = votes.of_judgment.starts()[votes.of_judgment.owner[dissent]]
    row = votes.row[dissent]
    reading, line = lines.place_of(row)
    other, other_line = lines.place_of(votes.row[first])
    here, there = "here", f"in {other.source.label}"
    if other is not reading and other.source.label == reading.source.label:
        here, there = f"from {quoted(reading.source.name)}", f"from {quoted(other.source.name)}"
    message = (
        f"{lines.pair_in_words(row)} has the grade {votes.grade[dissent]:g} {here}, but {votes.grade[first]:g} "
        f"{there}, {other.unit} {other_line}. Choose a --rule for the "
        f"{counted(votes.conflicts(), 'pair')} in conflict: first, last, majority, median, mean, min or max."
    )
    query_id = lines.sets.pairs.ids(lines.pair[[row]])["query_id"][0].as_py()
    return reading.fatal("conflict", message, line, query_id=query_id, count=votes.conflicts())
