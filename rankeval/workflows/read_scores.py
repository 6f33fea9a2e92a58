"""Per-query scores that come without their runs, as campaigns often publish them."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

import pyarrow as pa

from rankeval.errors import InputError, Listener, Problem, UnknownMeasureError, UsageError, first_error
from rankeval.evaluation.provenance import MISSING_IN_WORDS, Provenance
from rankeval.evaluation.query_info import with_query_info
from rankeval.io.sources import Source, paths_among
from rankeval.measures.names import parse_all
from rankeval.options.commands import EvaluatorOptions
from rankeval.options.declaration import among, declared, flag_of, with_defaults
from rankeval.options.scoring import QueryOptions, ScoringOptions
from rankeval.options.suite import ReadScoresOptions
from rankeval.options.types import MeasuresLike, RunsLike
from rankeval.readers import side_tables
from rankeval.readers.discovery.finding import find_runs
from rankeval.saved.joining import joined
from rankeval.saved.opening import open_scores
from rankeval.saved.scores import SavedScores
from rankeval.saved.tables import Choice
from rankeval.workflows.result import Result
from rankeval.workflows.signatures import public


@public
def read_scores(
    sources: RunsLike | Result, measures: MeasuresLike | None = None, **options: Unpack[ReadScoresOptions]
) -> Result:
    """Per-query scores as a `Result`, which can be compared and written like any other.

    Args:
        sources: What `trec_eval -q` or `ir_measures -q` printed, or one of rankeval's per-query tables as a file or
            a DataFrame, or a `Result`. Several come as a directory, a list, or a dict from names to any of these.
        measures: By default, those that all the sources have.

    Example:
        >>> import pandas, rankeval
        >>> table = pandas.DataFrame({"run": ["a", "a"], "query_id": ["1", "2"], "AP": [0.5, 1.0]})
        >>> rankeval.read_scores(table).summary
          run    AP  queries  missing
        0   a  0.75        2        0
    """
    return ScoreFiles(measures, options).read(sources)


class ScoreFiles:
    """Opens sources of scores under one call's options, and joins them."""

    def __init__(self, measures: MeasuresLike | None, options: Mapping[str, Any]) -> None:
        applicable = {*declared(ReadScoresOptions), "progress", "errors"}
        if unusable := [name for name in among(EvaluatorOptions, options) if name not in applicable]:
            raise UsageError(f"{flag_of(unusable[0])} is for scoring runs, so it cannot go with --scores.")
        self._given = given = with_defaults(ReadScoresOptions, options)
        self.scoring = with_defaults(ScoringOptions, given)
        queries = None if given["queries"] is None else side_tables.read_ids(given["queries"], "queries", self.scoring)
        self._choice = Choice(() if measures is None else _names(measures), queries)

    def read(self, sources: Any) -> Result:
        listed = find_runs(sources, self.scoring)
        return self.result(list(map(self.open, listed.sources)), listed.problems)

    def open(self, source: Source) -> SavedScores:
        return open_scores(source, self._choice, self.scoring)

    def result(self, sets: list[SavedScores], problems: list[Problem]) -> Result:
        """`problems` are those of finding the sources."""
        if error := first_error(problems):
            raise InputError(error)
        given = self._given
        scores = joined(sets, self._choice, given["missing"])
        problems = [*problems, *scores.reported]
        names = [measure.name for measure in scores.measures]
        queries = with_query_info(scores.queries, names, _with_saved_weights(given, sets), self.scoring, problems)
        (given["listener"] or Listener()).problems(problems)

        setting = Provenance(
            scores=True,
            conventions={"missing": given["missing"], "no_relevant": "skip" if scores.counts_no_relevant else "zero"},
            rules={"missing_queries": MISSING_IN_WORDS[given["missing"]]},
        )
        inputs = [*(path for each in sets for path in each.paths), *paths_among(given["queries"], given["query_info"])]
        return Result(scores.measures, queries, scores.runs, problems, scores.counts_no_relevant, setting, inputs)


def _with_saved_weights(given: ReadScoresOptions, sets: list[SavedScores]) -> QueryOptions:
    """A report's means stay weighted, unless the caller brings a table of queries."""
    options = with_defaults(QueryOptions, given)
    weighted = [each.scores.queries for each in sets if each.scores.queries.weighted_by]
    if not weighted or options["query_info"] is not None:
        return options
    column = weighted[0].weighted_by
    tables = [pa.table({"query_id": each.ids, "weight": each.info[each.weighted_by or ""]}) for each in weighted]
    weights = pa.concat_tables(tables).to_pandas().drop_duplicates()
    if weights["query_id"].duplicated().any():
        raise UsageError("The reports weight their queries differently. Choose with --query-info and --weights.")
    fullest = max(weighted, key=len)
    others = pa.table({"query_id": fullest.ids, **fullest.info}).to_pandas().drop(columns=fullest.weighted_by)
    return {
        "query_info": weights.rename(columns={"weight": column}).merge(others, how="left", on="query_id"),
        "by": options["by"],
        "weights": options["weights"] or column,
    }


def _names(measures: Any) -> list[str]:
    """A source may hold a measure that rankeval cannot compute, so a name that it does not know is kept."""
    names = []
    for measure in measures if isinstance(measures, Iterable) and not isinstance(measures, str) else [measures]:
        try:
            names += [request.label for request in parse_all(measure, "trec_eval-10")]
        except UnknownMeasureError:
            names.append(str(measure))
    return list(dict.fromkeys(names))
