"""Scores from a table of per-query values, for runs that are not at hand."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import TEXT, Ids, IdSet, take
from rankeval.arrays.segments import Floats, Ints
from rankeval.errors import InputError, MeasureError, quoted, some
from rankeval.evaluation.job import ScoredRun
from rankeval.evaluation.queries import ALL, QuerySet
from rankeval.evaluation.scores import ROW_MARKS, MeasureInfo, Scores
from rankeval.measures.column import column_for
from rankeval.measures.names import parse
from rankeval.measures.registry import RESERVED
from rankeval.options.declaration import with_defaults
from rankeval.options.scoring import ScoringOptions
from rankeval.readers.frames import numbers_or_nan
from rankeval.readers.reading import Reading
from rankeval.trec_compat.saved_output import todays_name

NULLS = ("", "nan", "-nan", "null", "none", "na", "<na>")
SUMMARY_IDS = (ALL, "mean", "amean", "average", "avg", "overall", "total", "grand total")
SUMMARY_ROWS = 3
FOREIGN = "foreign:"
# A run or qrels of three columns would pass for scores with a "measure" for each document.
SPARSEST = 100
NAMES_TRIED = 50
OTHER_NAMES = {
    "query_id": ("queryid", "qid", "topicid", "topic"),
    "run": ("runid", "runtag", "runname", "system"),
    "measure": ("metric",),
    "value": ("score",),
}


@dataclass(frozen=True)
class Choice:
    """The names of the measures and the ids of the queries that the user has chosen, if any."""

    measures: Sequence[str] = ()
    queries: pa.Array | None = None


def measure_named(name: str) -> MeasureInfo:
    """A name that is not ours is taken for a mean, of which more is better."""
    try:
        (request,) = parse(todays_name(name))
    except MeasureError, ValueError:
        return MeasureInfo(name, FOREIGN + name, "mean", False)
    return replace(MeasureInfo.of(column_for(request, with_defaults(ScoringOptions, {}))), name=name)


def queries_of(ids: pa.Array) -> QuerySet:
    distinct = ids.unique()
    return QuerySet(take(distinct, Ids(distinct).order()), np.zeros(len(distinct), bool))


def _is_measure(name: str, choice: Choice) -> bool:
    return name in choice.measures or not measure_named(name).definition.startswith(FOREIGN)


def _no_scores(found: str, reading: Reading) -> InputError:
    message = (
        f"it has no per-query scores: found {found}. They are what `trec_eval -q` or `ir_measures -q` prints, or what "
        "`rankeval eval -q` writes as CSV, JSON, Parquet or xlsx. Name a measure that rankeval lacks with -m."
    )
    return reading.fatal("no-scores", message)


def scores_in_printed(printed: pd.DataFrame, choice: Choice, reading: Reading) -> Scores:
    """From the rows that trec_eval or ir_measures print. Both keep the query "all" for their means."""
    rows = printed.rename(columns={"saved": "value"}).assign(run=reading.source.name)
    if (rows["measure"] == "inum_rel").any():  # NIST's sample_eval, whose infAP is another measure than trec_eval's.
        rows = rows.replace({"measure": {"infAP": "xinfAP"}})
    is_mean = rows["query_id"] == ALL
    names = rows["measure"].unique()
    if not is_mean.any() and not any(_is_measure(name, choice) for name in names[:NAMES_TRIED]):
        raise _no_scores(f"{some(names)} in the place of measures", reading)
    is_known = rows["measure"].isin([name for name in rows["measure"][is_mean].unique() if _is_measure(name, Choice())])
    if other := _other_mean(rows[is_mean & is_known], rows[~is_mean]):
        reading.report(
            "warning", "other-mean", f"{other} That mean was taken over other queries, as `trec_eval -c` does."
        )
    return _scores(_without_means(rows[~is_mean], False, choice, reading), reading)


def scores_in_table(columns: dict[str, pa.Array], choice: Choice, reading: Reading) -> Scores:
    """From the cells of a table with a column for each measure, a row for each value, or a column for each run."""
    columns = _with_our_names(columns)
    if "query_id" not in columns:
        raise _no_scores(f"no column query_id among {some(list(columns), limit=8)}", reading)
    for name in ("collection", "seed"):
        if name in columns and len(columns[name].unique()) > 1:
            message = f"it holds the scores of more than one {name}. Use rankeval suite on the runs."
            raise reading.fatal("columns", message)
    labels = pd.DataFrame({"query_id": columns["query_id"].to_pandas()})
    labels["run"] = columns["run"].to_pandas() if "run" in columns else reading.source.name
    if (is_blank := (labels == "").any(axis=1)).any():
        raise reading.fatal("empty-id", f"row {is_blank.argmax() + 1:,} has no run or no query. Are cells merged?")
    marks = {name: _is_true(columns, name, reading) for name in ROW_MARKS[:2] if name in columns}
    weights = columns["weighted_by"][0].as_py() if "weighted_by" in columns else None
    if weights is not None:
        if weights not in columns:
            raise reading.fatal("columns", f"it is weighted by {quoted(weights)}, but lacks that column.")
        marks["weight"] = _values(columns, weights, reading)
    labels = labels.assign(**marks)

    names = [name for name in columns if name not in (*RESERVED, *ROW_MARKS, weights)]
    if "measure" in columns and "value" in columns:
        parts = [labels.assign(measure=columns["measure"].to_pandas(), value=_values(columns, "value", reading))]
    else:
        held = _what_columns_hold(names, columns, choice, reading)
        parts = [labels.assign(**its, value=_values(columns, name, reading)) for name, its in held.items()]
    rows = pd.concat(parts, ignore_index=True)
    # A query with no value at all is one that the run lacks.
    rows = rows[rows.groupby(["run", "query_id"])["value"].transform("count").gt(0) | rows.get("set_aside", False)]
    rows = _without_means(rows, "run" in columns, choice, reading)
    return _scores(rows, reading, weights)


def _with_our_names(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    """A column `score` holds the values only beside one of measures."""
    for ours, others in OTHER_NAMES.items():
        found = [name for name in columns if re.sub(r"[\W_]", "", name.lower()) in (ours, *others)]
        if ours not in columns and len(found) == 1 and (ours != "value" or "measure" in columns):
            columns = {ours if name == found[0] else name: column for name, column in columns.items()}
    return columns


def _what_columns_hold(
    names: list[str], columns: dict[str, pa.Array], choice: Choice, reading: Reading
) -> dict[str, dict[str, str]]:
    """For each column of values, its measure, and its run if it has one of its own."""
    known = [name for name in names if _is_measure(name, choice)]
    # In our own tables, whatever stands before the first measure describes the query.
    candidates = names[names.index(known[0]) :] if known else names
    numeric = [name for name in candidates if name in known or not np.isnan(numbers_or_nan(columns[name])).all()]
    if not numeric or {"doc_id", "docno", "corpus-id"} & set(names):
        raise _no_scores("no column that is named after a measure", reading)
    if others := [name for name in names if name not in numeric]:
        message = f"the columns {some(others)} are left out. Groups and weights come from --query-info."
        reading.report("warning", "not-scores", message)
    if known or "run" in columns:
        return {name: {"measure": name} for name in numeric}
    if len(choice.measures) != 1:
        raise reading.fatal(
            "no-scores",
            f"its columns {some(numeric)} could be measures or runs. If they are measures, name them with -m. "
            "If they are runs, give -m with the one measure that they hold.",
        )
    reading.report("note", "columns-are-runs", f"the columns {some(numeric)} are read as runs.")
    return {name: {"run": name, "measure": choice.measures[0]} for name in numeric}


def _is_true(columns: dict[str, pa.Array], name: str, reading: Reading) -> np.ndarray:
    texts = columns[name].to_pandas().str.lower()
    if len(wrong := texts[~texts.isin(["true", "1", "false", "0", ""])]):
        raise reading.fatal("bad-score", f"{quoted(wrong.iloc[0])} in the column {name} is neither true nor false.")
    return texts.isin(["true", "1"]).to_numpy()


def _values(columns: dict[str, pa.Array], name: str, reading: Reading) -> Floats:
    values = numbers_or_nan(columns[name])
    for text in columns[name].filter(~np.isfinite(values)).unique().to_pylist():
        if text.lower() not in NULLS:
            raise reading.fatal("bad-score", f"{quoted(text)} in the column {quoted(name)} is not a finite number.")
    return values


def _without_means(rows: pd.DataFrame, names_runs: bool, choice: Choice, reading: Reading) -> pd.DataFrame:
    """A row such as "average" holds the means if its values are those of the other rows. It may also be a query."""
    ids = pd.Series(rows["query_id"].unique())
    is_word = ~ids.str.contains(r"\d")  # Among numbered queries, a few rows of any name are suspect.
    is_odd = is_word & (is_word.sum() <= min(SUMMARY_ROWS, len(ids) // 3))
    could_be_mean = rows["query_id"].isin(ids[is_odd | ids.str.lower().isin(SUMMARY_IDS)])
    queries = rows[~could_be_mean]
    if choice.queries is not None or queries.empty:
        return rows if choice.queries is not None else queries
    for name, stated in rows[could_be_mean].groupby("query_id"):
        other = _other_mean(stated, queries)
        has_spread = (queries.groupby(["run", "measure"])["value"].nunique() > 1).any()
        # Our own tables name their runs, and have no such rows. Equal values have their mean whatever they are.
        if names_runs and name != ALL and (other or not has_spread):
            continue
        if other:
            raise reading.fatal(
                "mean-or-query",
                f"{quoted(name)} could be a query or a row of means: {other} List the queries with --queries.",
            )
        reading.report("note", "row-of-means", f"the row {quoted(name)} holds the means, and is left out.")
        rows = rows[rows["query_id"] != name]
    return rows


def _other_mean(stated: pd.DataFrame, rows: pd.DataFrame) -> str:
    """A sentence on a stated mean that the rows do not give, as far as its decimals tell."""
    means = rows.groupby(["run", "measure"])["value"].mean().rename("mean")
    both = stated.join(means, on=["run", "measure"]).dropna(subset=["value", "mean"])
    both = both[
        both["measure"].isin([name for name in both["measure"].unique() if measure_named(name).aggregate == "mean"])
    ]
    places = next((each for each in range(2, 6) if (both["value"].round(each) == both["value"]).all()), 6)
    for row in both[(both["value"] - both["mean"]).abs() > 10.0**-places + 5e-5].head(1).itertuples():
        return f"it states {row.value:g} for {row.measure}, but its other queries give {row.mean:.4f}."
    return ""


def _scores(rows: pd.DataFrame, reading: Reading, weights: str | None = None) -> Scores:
    """`rows` has run, query_id, measure and value, and perhaps missing, set_aside and weight."""
    if rows.empty:
        raise _no_scores("only means", reading)
    if np.isinf(rows["value"]).any():
        raise reading.fatal("bad-score", "a score is not a finite number.")
    _refuse_repeats(rows, reading)
    run, run_names = pd.factorize(rows["run"])
    measure, measure_names = pd.factorize(rows["measure"])
    queries, query = _numbered(rows["query_id"])
    if len(run_names) * len(measure_names) * len(queries) > SPARSEST * len(rows):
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

    missing = ~listed
    missing[run, query] = rows.get("missing", False)
    queries.set_aside[query] = rows.get("set_aside", False)
    if weights is not None:
        weight = np.zeros(len(queries))
        weight[query] = rows["weight"]
        queries = replace(queries, info={weights: pa.array(weight)}, weighted_by=weights)
    returned = np.zeros(queries.set_aside.sum(), np.int64)
    runs = [
        ScoredRun(
            name, reading.source.label, reading.digest, [], values[place], listed[place], missing[place], returned
        )
        for place, name in enumerate(run_names)
    ]
    return Scores(measures, queries, runs, reading.problems(), bool(queries.set_aside.any()))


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
