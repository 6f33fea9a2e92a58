"""Scores from a table of per-query values, for runs that are not at hand."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, Ids, IdSet, take
from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import InputError, MeasureError, quoted, some
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.queries import ALL, QuerySet, summary_of
from rankeval.evaluation.scores import MeasureInfo, Scores
from rankeval.measures.column import column_for
from rankeval.measures.names import parse
from rankeval.measures.registry import RESERVED
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Reading

NULLS = ("", "nan", "-nan", "null", "none", "na", "<na>")
SUMMARY_IDS = (ALL, "mean", "amean", "average", "avg")
FOREIGN = "foreign:"
# A run or qrels of three columns would pass for scores with a "measure" for each document.
SPARSEST = 100
NAMES_TRIED = 50


def measure_named(name: str) -> MeasureInfo:
    """A name that is not ours is taken for a mean, of which more is better."""
    try:
        (request,) = parse(name)
    except MeasureError, ValueError:
        return MeasureInfo(name, FOREIGN + name, "mean", False)
    known = MeasureInfo.of(column_for(request, with_defaults(ScoringOptions, {})))
    return MeasureInfo(name, known.definition, known.aggregate, known.lower_is_better)


def queries_of(ids: pa.Array) -> QuerySet:
    distinct = ids.unique()
    return QuerySet(take(distinct, Ids(distinct).order()), np.zeros(len(distinct), bool))


def _is_measure(name: str, wanted: Collection[str]) -> bool:
    return name in wanted or not measure_named(name).definition.startswith(FOREIGN)


def _no_scores(found: str, reading: Reading) -> InputError:
    message = (
        f"it has no per-query scores: found {found}. They are what trec_eval or ir_measures print with -q, or what "
        "rankeval eval -q writes as CSV, JSON, Parquet or xlsx. Name a measure that rankeval lacks with -m."
    )
    return reading.fatal("no-scores", message)


def long_rows(columns: dict[str, pa.Array], wanted: Collection[str], reading: Reading) -> pd.DataFrame:
    """The columns run, query_id, measure and value, from the cells of a wide or a long table."""
    if "query_id" not in columns:
        raise _no_scores(f"no column query_id among {some(list(columns), limit=8)}", reading)
    for name in ("collection", "seed"):
        if name in columns and len(columns[name].unique()) > 1:
            raise reading.fatal(
                "columns", f"it holds the scores of more than one {name}. Use rankeval suite on the runs."
            )
    labels = pd.DataFrame({"query_id": columns["query_id"].to_pandas()})
    labels["run"] = columns["run"].to_pandas() if "run" in columns else reading.source.name
    if (is_blank := (labels == "").any(axis=1)).any():
        raise reading.fatal("empty-id", f"row {is_blank.argmax() + 1:,} has no run or no query.")
    if "measure" in columns and "value" in columns:
        return labels.assign(measure=columns["measure"].to_pandas(), value=_values(columns, "value", reading))
    parts = [
        labels.assign(measure=name, value=_values(columns, name, reading))
        for name in _measures(columns, wanted, reading)
    ]
    return pd.concat(parts, ignore_index=True)


def _measures(columns: dict[str, pa.Array], wanted: Collection[str], reading: Reading) -> list[str]:
    """In our own tables, whatever stands before the first measure describes the query."""
    names = [name for name in columns if name not in RESERVED]
    known = [name for name in names if _is_measure(name, wanted)]
    if not known:
        raise _no_scores("no column that is named after a measure", reading)
    candidates = names[names.index(known[0]) :]
    measures = [name for name in candidates if name in known or not np.isnan(numbers_or_nan(columns[name])).all()]
    if others := [name for name in names if name not in measures]:
        message = f"the columns {some(others)} are left out. Groups and weights come from --query-info."
        reading.report("warning", "not-scores", message)
    return measures


def _values(columns: dict[str, pa.Array], name: str, reading: Reading) -> Floats:
    values = numbers_or_nan(columns[name])
    for text in columns[name].filter(~np.isfinite(values)).unique().to_pylist():
        if text.lower() not in NULLS:
            raise reading.fatal("bad-score", f"{quoted(text)} in the column {quoted(name)} is not a finite number.")
    return values


def scores_in(rows: pd.DataFrame, wanted: Collection[str], reading: Reading) -> Scores:
    """`rows` has run, query_id, measure and value. Those of a query such as "all" are summaries."""
    is_summary = rows["query_id"].str.lower().isin(SUMMARY_IDS)
    stated = rows[is_summary]
    rows = rows[~is_summary]
    if rows.empty:
        raise _no_scores("only means", reading)
    if np.isinf(rows["value"]).any():
        raise reading.fatal("bad-score", "a score is not a finite number.")
    _refuse_repeats(rows, reading)
    run, run_names = pd.factorize(rows["run"])
    measure, measure_names = pd.factorize(rows["measure"])
    queries, query = _numbered(rows["query_id"])
    is_sparse = len(run_names) * len(measure_names) * len(queries) > SPARSEST * len(rows)
    if is_sparse or not (len(stated) or any(_is_measure(name, wanted) for name in measure_names[:NAMES_TRIED])):
        raise _no_scores(f"{some(measure_names)} in the place of measures", reading)
    values = np.full((len(run_names), len(measure_names), len(queries)), np.nan)
    values[run, measure, query] = rows["value"]
    is_given = np.zeros(values.shape, bool)
    is_given[run, measure, query] = True
    listed = np.asarray(is_given.any(axis=1))

    gaps = listed[:, None] & ~is_given
    if gaps.any() and reading.options["missing"] == "error":
        first = np.argwhere(gaps)[0]
        message = (
            f"query {quoted(queries.ids[first[2]])} of {quoted(run_names[first[0]])} has no value of "
            f"{measure_names[first[1]]}. Say what that means with --missing zero or skip."
        )
        raise reading.fatal("missing-values", message)
    if reading.options["missing"] == "zero":
        values[gaps] = 0
    measures = list(map(measure_named, measure_names))
    _refuse_impossible(values, measures, reading)
    _compare_summaries(stated, rows, measures, reading)
    nothing = np.zeros(0, np.int64)
    runs = [
        ScoredRun(name, reading.source.label, reading.digest, [], values[place], listed[place], ~listed[place], nothing)
        for place, name in enumerate(run_names)
    ]
    return Scores(measures, queries, runs, reading.problems(), False)


def _refuse_impossible(values: Floats, measures: list[MeasureInfo], reading: Reading) -> None:
    for place, measure in enumerate(measures):
        bounds = None if measure.definition.startswith(FOREIGN) else parse(measure.definition)[0].measure.bounds
        highest = np.nan_to_num(values[:, place]).max()
        if bounds and highest > bounds[1] * (1 + 1e-6):
            message = f"{measure.name} cannot be {highest:g}. If the scores are in percent, divide them by 100."
            raise reading.fatal("bad-score", message)


def _numbered(query_ids: pd.Series) -> tuple[QuerySet, Ints]:
    code, distinct = pd.factorize(query_ids)
    ids = pa.array(distinct.tolist(), TEXT)
    queries = queries_of(ids)
    return queries, IdSet(Ids(queries.ids)).find(Ids(ids))[code]


def _refuse_repeats(rows: pd.DataFrame, reading: Reading) -> None:
    repeats = rows[rows.duplicated(["run", "query_id", "measure"])]
    if len(repeats):
        first = repeats.iloc[0]
        message = (
            f"query {quoted(first['query_id'])} has more than one value of {first['measure']}. "
            "Give each run a file of its own, or name it in a column run."
        )
        raise reading.fatal("duplicate", message, count=len(repeats))


def _compare_summaries(stated: pd.DataFrame, rows: pd.DataFrame, measures: list[MeasureInfo], reading: Reading) -> None:
    """trec_eval -c can count queries that it does not list, and a file may have been cut."""
    if "half_unit" not in stated:
        return
    means = [measure.name for measure in measures if measure.aggregate == "mean"]
    for row in stated[stated["measure"].isin(means)].head(1).itertuples():
        own = rows[rows["measure"] == row.measure]
        mean = summary_of(own["value"].to_numpy())
        if abs(mean - row.value) > row.half_unit + own["half_unit"].max() + 1e-9:
            message = (
                f"it states {row.value:g} for {row.measure}, but its {len(own):,} queries give {mean:.4f}. "
                "That mean was taken over other queries, as trec_eval -c does."
            )
            reading.report("warning", "other-mean", message)
