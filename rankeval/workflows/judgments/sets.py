"""Several sets of judgments, side by side: each pair of a query and a document has one number in all of them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rankeval.arrays.pairs import Pairs, number_pairs
from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import InputError, Problem, Severity, first_error, quoted, some
from rankeval.evaluation.diagnostics.near_ids import refuse_near_ids
from rankeval.evaluation.provenance import InputInfo, Provenance
from rankeval.evaluation.side_inputs import SideInputs
from rankeval.io.sources import Source, identity
from rankeval.options.declaration import declared
from rankeval.options.scoring import ScoringOptions
from rankeval.parallel.threads import Threads
from rankeval.ranking.grades import USUAL_MAX_GRADE, Scale
from rankeval.ranking.judgments import Lines, no_judgments, read_judgments, select
from rankeval.readers.blocks import require_options_used
from rankeval.readers.discovery.finding import RunList, named_apart
from rankeval.readers.reading import Reading


@dataclass(frozen=True)
class JudgmentSet:
    """`lines` are those of the chosen queries, out of `every_line`. `pair` is the number of each one's pair."""

    reading: Reading
    every_line: Lines
    lines: Lines
    pair: Ints

    @property
    def name(self) -> str:
        return self.reading.source.name

    @property
    def grade(self) -> Floats:
        return self.lines["relevance"]


@dataclass(frozen=True)
class JudgmentSets:
    """`sides` are read with the sets, since judged ids tell how to read a list of ids."""

    sets: list[JudgmentSet]
    pairs: Pairs
    sides: SideInputs
    skipped: list[Problem]

    @classmethod
    def read(cls, found: RunList, options: ScoringOptions, every_role: bool = False) -> JudgmentSets:
        """A set that cannot be read is an error, since every result would change without it.

        With `every_role`, the lines keep their second column.
        """
        if error := first_error(found.problems):
            raise InputError(error)
        readings = [
            Reading(source, "qrels", options, every_role=every_role) for source in _without_repeats(found.sources)
        ]
        with Threads(options["workers"]) as threads:
            as_read = list(threads.each(lambda reading: _lines_of(reading, threads), readings))
        require_options_used([reading.reported for reading in readings])
        sides = SideInputs(options, _ids_of(as_read))
        whole = list(map(sides.without_excluded, as_read, readings, strict=False))
        chosen = [_of_chosen_queries(lines, sides) for lines in whole]
        pairs, number = number_pairs(*_ids_of(chosen).values())
        ends = np.cumsum([len(lines["line"]) for lines in chosen])
        sets = list(map(JudgmentSet, readings, whole, chosen, np.split(number, ends[:-1]), strict=False))
        _refuse_split_judges(sets, are_compared=not every_role)
        for place in range(1, len(sets)):
            earlier_pairs = np.arange(number[: ends[place - 1]].max(initial=-1) + 1)
            names = some([each.name for each in sets[:place]])
            refuse_near_ids(pairs, sets[place].pair, earlier_pairs, sets[place].reading, names)
        return cls(sets, pairs, sides, found.problems)

    def problems(self) -> list[Problem]:
        return self.skipped + [problem for each in self.sets for problem in each.reading.problems()]

    def paths(self) -> list[str]:
        return [*(path for each in self.sets for path in each.reading.source.paths), *self.sides.paths]

    def described(self) -> list[InputInfo]:
        return [InputInfo(each.name, each.reading.source.label, each.reading.digest) for each in self.sets]


def _refuse_split_judges(sets: list[JudgmentSet], are_compared: bool) -> None:
    """One judge in two tables, or under two spellings, would be compared in halves, or get two votes."""
    seen: dict[str, list[JudgmentSet]] = defaultdict(list)
    for one in (each for each in sets if each.reading.source.rows):
        judge = one.name.rpartition("/")[2]
        for earlier in seen[judge.casefold()]:
            if are_compared or np.isin(one.pair, earlier.pair).any():
                message = (
                    f"{quoted(one.name)} and {quoted(earlier.name)} seem to be one judge. Put each judge's rows in "
                    "one table under one name, or take each table as one set with --qrels-columns assessor=."
                )
                raise one.reading.fatal("split-judge", message)
        seen[judge.casefold()].append(one)


def _ids_of(sets: list[Lines]) -> Lines:
    return {name: pa.concat_arrays([lines[name] for lines in sets]) for name in ("query_id", "doc_id")}


def _lines_of(reading: Reading, threads: Threads) -> Lines:
    """A sheet that nobody has filled in yet is a set without judgments."""
    try:
        return read_judgments(reading, threads)
    except InputError as error:
        if error.problem.code == "empty" and any(each.code == "not-judged-yet" for each in reading.reported):
            return no_judgments()
        raise


def _of_chosen_queries(lines: Lines, sides: SideInputs) -> Lines:
    return lines if sides.queries is None else select(lines, sides.is_chosen(lines["query_id"]).nonzero()[0])


def report_scales(sets: Sequence[JudgmentSet], severity: Severity, advice: str) -> None:
    """Points out stray grades, and each set whose highest grade is not the first set's.

    The lowest grade says nothing of a scale, since many sets list only what is relevant.
    """
    graded = [each for each in sets if (each.grade > 0).any()]
    if not graded:
        return
    first, *others = graded
    their_tops = [_scale_of(each).usual_top for each in others] or [USUAL_MAX_GRADE]
    first_top = _top_without_strays(first, float(np.median(their_tops)))
    for other in others:
        if (top := _top_without_strays(other, first_top)) != first_top:
            message = f"its highest grade is {top:g}, and that of {quoted(first.name)} is {first_top:g}. {advice}"
            other.reading.report(severity, "other-scale", message)


def _scale_of(one: JudgmentSet, expected_top: float = USUAL_MAX_GRADE) -> Scale:
    return Scale.of(one.grade, one.lines["line"], one.reading.problem("warning", "", ""), expected_top)


def _top_without_strays(one: JudgmentSet, their_top: float) -> float:
    """Strays are reported in place of those found in the set alone, since the other side shows the scale better."""
    scale = _scale_of(one, their_top)
    if scale.stray:
        one.reading.reported = [*(each for each in one.reading.reported if each.code != scale.stray.code), scale.stray]
    return scale.usual_top


def _without_repeats(sources: list[Source]) -> list[Source]:
    """A file that is named, and also lies in a directory that is named, is one set and has one vote."""
    named = {identity(source.label) for source in sources if source.open and not source.discovered}
    return named_apart([source for source in sources if not (source.discovered and identity(source.label) in named)])


def provenance_of(kind: type, options: ScoringOptions) -> Provenance:
    """For a command that scores nothing, and so takes only some of the scoring options."""
    conventions = Provenance.of_options(options).conventions
    return Provenance(conventions={name: value for name, value in conventions.items() if name in declared(kind)})
