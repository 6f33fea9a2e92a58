"""Per-query scores that come without their runs, as campaigns often publish them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Unpack

import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT
from rankeval.errors import InputError, Listener, Problem, UnknownMeasureError, UsageError, first_error
from rankeval.evaluation import provenance, saved
from rankeval.evaluation.provenance import MISSING_IN_WORDS, Provenance
from rankeval.evaluation.query_info import with_query_info
from rankeval.evaluation.scores import Scores
from rankeval.io.sources import Source, paths_among
from rankeval.measures.names import parse_all
from rankeval.options.declaration import declared, with_defaults
from rankeval.options.reading import ReadingOptions
from rankeval.options.scoring import QueryOptions, ScoringOptions
from rankeval.options.suite import ReadScoresOptions
from rankeval.options.types import MeasuresLike, RunsLike
from rankeval.readers import side_tables
from rankeval.readers.discovery.finding import find_runs
from rankeval.readers.reading import Reading
from rankeval.saved.joining import joined
from rankeval.saved.tables import long_rows, scores_in
from rankeval.trec_compat.saved_output import is_printed, printed_rows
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
    given = with_defaults(ReadScoresOptions, options)
    scoring = with_defaults(ScoringOptions, given)
    listed = find_runs(sources, scoring)
    if error := first_error(listed.problems):
        raise InputError(error)
    reports = {source.name: report for source in listed.sources if (report := _saved(source))}
    _require_comparable([(source, reports[source.name][1]) for source in listed.sources if source.name in reports])
    wanted = None if measures is None else _names(measures)
    parts = {
        source.name: _in_report(source, *reports[source.name])
        if source.name in reports
        else _read(source, wanted or [], scoring)
        for source in listed.sources
    }
    chosen = None if given["queries"] is None else side_tables.read_ids(given["queries"], "queries", scoring)
    scores = joined(parts, wanted, chosen, given["missing"])
    problems = [*listed.problems, *scores.reported]
    names = [measure.name for measure in scores.measures]
    queries = with_query_info(scores.queries, names, _with_saved_weights(given, parts), scoring, problems)
    (given["listener"] or Listener()).problems(problems)

    setting = Provenance(
        scores=True,
        conventions={"missing": given["missing"], "no_relevant": "skip" if scores.counts_no_relevant else "zero"},
        rules={"missing_queries": MISSING_IN_WORDS[given["missing"]]},
    )
    inputs = [path for source in listed.sources for path in source.paths]
    inputs += paths_among(given["queries"], given["query_info"])
    return Result(scores.measures, queries, scores.runs, problems, scores.counts_no_relevant, setting, inputs)


def _saved(source: Source) -> tuple[pd.DataFrame, Provenance] | None:
    if isinstance(source.data, Result):
        report = source.data.as_report(per_query=True)
        return report.table, report.provenance
    return saved.read_if_saved(source)


def _with_saved_weights(given: ReadScoresOptions, parts: dict[str, Scores]) -> QueryOptions:
    """A report's means stay weighted, unless the caller brings a table of queries."""
    options = with_defaults(QueryOptions, given)
    weighted = [part.queries for part in parts.values() if part.queries.weighted_by]
    if not weighted or options["query_info"] is not None:
        return options
    tables = [pa.table({"query_id": queries.ids, **queries.info}) for queries in weighted]
    if not all(table.equals(tables[0]) for table in tables):
        raise UsageError("The reports weight their queries differently. Choose with --query-info and --weights.")
    return {
        "query_info": tables[0].to_pandas(),
        "by": options["by"],
        "weights": options["weights"] or weighted[0].weighted_by,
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


def _read(source: Source, wanted: list[str], options: ScoringOptions) -> Scores:
    reading = Reading(source, "qrels", options)
    if source.label.lower().endswith((".md", ".tex", ".html")):
        raise _refusal(source, "a table for people holds rounded values. Write it as CSV, JSON, Parquet or xlsx.")
    if isinstance(source.data, Mapping):
        columns = _as_text(pd.DataFrame.from_dict(dict(source.data), orient="index").rename_axis("query_id"))
    elif isinstance(source.data, pd.DataFrame):
        columns = _as_text(source.data)
    elif source.open and is_printed(reading):
        rows = printed_rows(reading).rename(columns={"saved": "value"})
        return scores_in(rows.assign(run=source.name), wanted, reading)
    else:
        columns = side_tables.read_columns(reading, "query_id")
    return scores_in(long_rows(columns, wanted, reading), wanted, reading)


def _as_text(table: pd.DataFrame) -> dict[str, pa.Array]:
    table = table.reset_index(drop=not any(table.index.names))
    return {str(name): pa.array(column, from_pandas=True).cast(TEXT).fill_null("") for name, column in table.items()}


def _in_report(source: Source, table: pd.DataFrame, facts: Provenance) -> Scores:
    if not facts.table.startswith("per_query"):
        raise _refusal(source, "this report has no per-query values of one collection. Write it with rankeval eval -q.")
    scores = saved.scores_from(table, facts)
    return replace(scores, runs=[replace(run, file=source.label, outcomes=()) for run in scores.runs], reported=[])


def _require_comparable(reports: list[tuple[Source, Provenance]]) -> None:
    """Only our own reports say how they were made."""
    made = [(source, facts) for source, facts in reports if facts.qrels]
    for source, facts in made[1:]:
        first_source, first = made[0]
        differences = provenance.other_conventions(facts, first, declared(ReadingOptions))
        if facts.qrels and first.qrels and facts.qrels.digest != first.qrels.digest:
            differences.append(f"other qrels ({facts.qrels.name})")
        if differences:
            made_with = ", ".join(differences)
            raise _refusal(source, f"it is not comparable with {first_source.label}: it was made with {made_with}.")


def _refusal(source: Source, message: str) -> InputError:
    return InputError(Problem("error", "saved-report", message, source.name, source.label))
