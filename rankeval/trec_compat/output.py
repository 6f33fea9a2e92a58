"""The values that trec_eval prints, with its ways of treating missing queries, and its lines."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rankeval.arrays.segments import Floats, Ints, ratio
from rankeval.errors import InputError, Problem
from rankeval.evaluation.job import Job
from rankeval.evaluation.preparation import prepare
from rankeval.evaluation.queries import GEOMETRIC_FLOOR, summary_of
from rankeval.measures.column import Column
from rankeval.options.scoring import ScoringOptions
from rankeval.parallel.threads import Threads
from rankeval.ranking.join import RankedRun
from rankeval.ranking.judged import JudgedRanking
from rankeval.readers.discovery.finding import reading_of
from rankeval.readers.side_tables import read_lines
from rankeval.trec_compat.flags import VERSIONS, Flags, TextRow, TrecEvalExit

# trec_eval 10 resets these for a missing query, going by the printed name.
RESET_IF_MISSING = ("num_ret", "utility", "rbp_resid", "relstring")
NO_Z_SCORE = -1_000_000.0
SUMMARY_ONLY = ("num_q", "gm_map", "gm_bpref")
STATUSES = {"duplicate": 4, "conflict": 4, "preferences": 4, "missing-queries": 4}

Row = tuple[str, list[Any] | None, Any]  # a template, each printed query's value, and the summary


class TrecRows:
    """`-c` is `missing="zero"`. `depth` may be 0, as trec_eval allows."""

    def __init__(self, job: Job, run: RankedRun, depth: int | None) -> None:
        self.job = job
        self.is_missing = run.length == 0
        self.is_complete = job.options["missing"] == "zero"
        version = VERSIONS.get(job.options["convention"], VERSIONS["trec_eval-9"])
        self.scores_missing = version.scores_missing_queries
        self.counted: Ints = job.listed(run).nonzero()[0]
        self.printed: Ints = self.counted if self.scores_missing else (~self.is_missing).nonzero()[0]
        length = np.maximum(run.length, 1) if self.scores_missing else run.length
        self._rankings = {order: replace(each, length=length).cut(depth) for order, each in run.rankings.items()}

    def ranking(self, column: Column) -> JudgedRanking:
        return self._rankings[column.order]

    def values(self, column: Column) -> Floats:
        values, name = self.job.column_values(column, self.ranking(column)), column.request.printed
        is_reset = name in RESET_IF_MISSING or name.startswith("unj_") or not (self.scores_missing or name == "num_q")
        return np.where(self.is_missing, 0, values) if is_reset else values

    def summary(self, column: Column, values: Floats) -> float:
        if column.request.printed == "num_rel" and self.is_complete:
            return float(self.job.judgments.num_relevant(None).sum())  # Whatever the threshold is.
        return summary_of(values[self.counted], column.measure.aggregate)


def trec_eval_lines(flags: Flags) -> tuple[Iterator[str], list[Problem]]:
    last_tags: dict[int, str] = {}
    try:
        qrels = reading_of(flags.qrels, "qrels", flags.options, "lenient")
        job, _ = prepare(qrels, flags.requests)
        reading = reading_of(flags.run, "run", job.options, "lenient")
        reading.on_tag = last_tags.__setitem__
        with Threads() as threads:
            scored = TrecRows(job, job.rank(reading, threads)[0], flags.depth)
        rows = _rows(flags, scored, last_tags[max(last_tags)] if last_tags else reading.source.name)
    except InputError as error:
        statuses = STATUSES | {"no-common-query": VERSIONS[flags.options["convention"]].status_without_common_query}
        problem = replace(error.problem, message=error.problem.message.replace("--missing zero or skip", "-c"))
        raise TrecEvalExit(str(problem), statuses.get(problem.code, 2)) from None
    problems = [each for each in qrels.problems() + reading.problems() if each.severity == "warning"]
    return _lines(rows, job.queries.ids.take(scored.printed).to_pylist(), flags), problems


def _rows(flags: Flags, scored: TrecRows, tag: str) -> list[Row]:
    job = scored.job
    query_ids = job.queries.ids.to_pylist()
    z_scores = None if flags.z_file is None else _read_z_scores(flags.z_file, job.options)
    columns = {column.label: column for column in job.columns}
    rows: list[Row] = []
    for row in flags.rows:
        if not isinstance(row, TextRow):
            rows.append(_number_row(columns[row.label], scored, query_ids, z_scores))
        elif row.printed == "runid":
            rows.append((_template("runid", "%s"), None, tag))
        else:
            rows.append((_template(row.printed, "'%s'"), _relstrings(row, scored, job.columns[0]), None))
    return rows


def _template(name: str, value: str, prefix: str = "") -> str:
    return f"{prefix}{name:<22}".replace("%", "%%") + f"\t%s\t{value}\n"


def _lines(rows: list[Row], query_ids: list[str], flags: Flags) -> Iterator[str]:
    per_query = [(template, values) for template, values, _ in rows if values is not None]
    if flags.per_query and per_query:
        page = "".join(template for template, _ in per_query)
        for fields in zip(*(column for _, values in per_query for column in (query_ids, values))):
            yield page % fields
    if flags.summary:
        yield from (template % ("all", summary) for template, _, summary in rows if summary is not None)


def _number_row(column: Column, scored: TrecRows, query_ids: list[str], z_scores: dict[Any, Any] | None) -> Row:
    name, aggregate, values = column.request.printed, column.measure.aggregate, scored.values(column)
    template, summary = _template(name, "%d" if aggregate == "sum" else "%6.4f"), scored.summary(column, values)
    if z_scores is not None:
        template = _template(name, "%6.4f", "Z")
    if z_scores is not None and name != "num_q":
        is_geometric = aggregate == "geometric"
        values = np.log(np.maximum(values, GEOMETRIC_FLOOR)) if is_geometric else values
        values = _standardised(values, [z_scores.get((query_id, name), (np.nan, 0)) for query_id in query_ids])
        summary = summary_of(values[scored.counted], "mean" if is_geometric else aggregate)
        summary = float(np.exp(min(summary, 700))) if is_geometric else summary
    return template, None if name in SUMMARY_ONLY else values[scored.printed].tolist(), summary


def _standardised(values: Floats, norms: list[tuple[float, float]]) -> Floats:
    mean, deviation = np.array(norms).T
    return np.where(deviation != 0, ratio(values - mean, deviation), np.where(values == mean, 0, NO_Z_SCORE))


def _read_z_scores(path: str, options: ScoringOptions) -> dict[Any, Any]:
    try:
        rows = [line.split() for line in read_lines(path, "z-scores", options) if line.strip()]
        return {(query_id, name): (float(mean), float(deviation)) for query_id, name, mean, deviation in rows}
    except InputError as error:
        raise TrecEvalExit(str(error), 255) from None
    except ValueError:
        raise TrecEvalExit(f"{path}: each line must be: query measure mean deviation.", 255) from None


def _relstrings(row: TextRow, scored: TrecRows, column: Column) -> list[str]:
    ranking = scored.ranking(column)
    ranking = ranking.condensed() if scored.job.options["judged_only"] else ranking
    length = np.where(scored.is_missing & (row.printed == "relstring"), 0, ranking.length_within(row.length))
    hits, starts = ranking.top(row.length), length.cumsum() - length
    labels = np.full(length.sum(), ord("-"), np.uint8)
    symbols = np.frombuffer(b".0123456789>", np.uint8)
    labels[starts[hits.owner] + hits.rank - 1] = symbols[np.clip(np.floor(hits.grade), -1, 10).astype(int) + 1]
    text = labels.tobytes().decode()
    return [text[start : start + size] for start, size in zip(starts[scored.printed], length[scored.printed])]
