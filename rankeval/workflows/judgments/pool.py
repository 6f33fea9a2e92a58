"""The documents to judge next."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from rankeval.arrays.segments import Ints
from rankeval.errors import RankevalError, UsageError, counted
from rankeval.evaluation.provenance import InputInfo, Provenance
from rankeval.evaluation.side_inputs import SideInputs
from rankeval.io.sources import paths_among
from rankeval.options.declaration import as_tuple
from rankeval.options.judgments import PoolOptions
from rankeval.options.types import RunsLike
from rankeval.ranking.regrading import TIES_BY_GRADE
from rankeval.readers.discovery.finding import find_runs
from rankeval.reports.report import Report
from rankeval.workflows.batch import Plan
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.assessor_text import with_text
from rankeval.workflows.judgments.inputs import provenance_of, read_sets
from rankeval.workflows.judgments.pools import PERSISTENCE, Pool, pooling_job
from rankeval.workflows.signatures import public
from rankeval.workflows.teams import Teams


@public
def pool(runs: RunsLike, **options: Unpack[PoolOptions]) -> pd.DataFrame:
    """The documents that any run has within `depth`, with an empty column for their grades.

    The columns are query_id, doc_id, relevance, best_rank, runs and weight, and then any text.

    Args:
        runs: As for `evaluate`.

    Example:
        >>> import rankeval
        >>> rankeval.pool([{"q": {"a": 2, "b": 1}}, {"q": {"b": 2, "c": 1}}], depth=2)
          query_id doc_id  relevance  best_rank  runs  weight
        0        q      b        NaN          1     2    0.36
        1        q      a        NaN          1     1    0.20
        2        q      c        NaN          2     1    0.16
    """
    _require_consistent(options)
    tables = paths_among(options.get("teams"), options.get("query_info"), options.get("doc_info"))
    call = Call(PoolOptions, options, runs, options.get("qrels"), tables)
    given = call.options
    scoring = call.scoring
    sets = read_sets(given["qrels"], scoring) if as_tuple(given["qrels"]) else None
    sides = sets.sides if sets else SideInputs(scoring)
    found = find_runs(runs, sides.options)
    inputs = [*tables, *(sets.paths() if sets else sides.paths)]
    sources = found.sources
    problems = found.problems + (sets.problems() if sets else [])
    if given["teams"] is not None and given["per_team"]:
        teams = Teams(given["teams"], sides.options)
        problems += teams.absent_from(sources)
        sources = teams.first_of_each(sources, given["per_team"])

    result = call.score(Plan(pooling_job(sides), sources, problems, Provenance(), inputs))
    if not result.runs:
        raise RankevalError("No run could be pooled.")
    whole = Pool.of(result.runs, sides.options)
    is_judged = whole.is_judged(sets) if sets else np.zeros(len(whole.pairs), bool)
    chosen = whole.heaviest_first(~is_judged, given["budget"])
    table, text_problems = with_text(_sheet(whole, chosen, given), given, sides.options)

    listener = call.listener
    listener.problems(text_problems)
    facts = _facts(given) | {"qrels": sets.described() if sets else []}
    about = replace(
        provenance_of(PoolOptions, sides.options).for_table("pool", pool=facts),
        runs=list(map(InputInfo.of_run, result.runs)),
        problems=[*result.reported, *text_problems],
    )
    sheet = call.output.table(Report(table, about, result.inputs))
    listener.status(_in_words(len(result.runs), len(whole.pairs), int(is_judged.sum()) if sets else None, table))
    return sheet


def _require_consistent(options: PoolOptions) -> None:
    if options.get("depth") is None:
        raise UsageError("A pool needs a depth: say with --depth how many of each run's first documents it takes.")
    if (options.get("teams") is None) != (options.get("per_team") is None):
        raise UsageError("--teams and --per-team go together: the pool takes each team's first N runs.")
    if "seed" in options and not options.get("blind"):
        raise UsageError("--seed is for the shuffle of --blind. Without that, nothing is random.")
    if options.get("ties") in TIES_BY_GRADE:
        raise UsageError("The best and worst orders of ties depend on the judgments, so no pool can be drawn in them.")


def _sheet(whole: Pool, chosen: Ints, given: PoolOptions) -> pd.DataFrame:
    if given["blind"]:
        chosen = whole.shuffled(chosen, given["seed"])
    columns = {name: ids.to_pandas() for name, ids in whole.pairs.ids(chosen).items()}
    columns["relevance"] = np.full(len(chosen), np.nan)
    if not given["blind"]:
        columns |= {"best_rank": whole.best_rank[chosen], "runs": whole.runs[chosen], "weight": whole.weight[chosen]}
    return pd.DataFrame(columns)


def _facts(given: Any) -> dict[str, Any]:
    method = (
        f"The union of each run's first {given['depth']:,} documents, in the order in which they are scored. "
        f"A document's weight is the sum over the runs of (1 - p) p^(rank - 1), with p = {PERSISTENCE}."
    )
    numbers = {name: None if given[name] is None else int(given[name]) for name in ("budget", "per_team")}
    return {"method": method} | numbers | {"shuffled_with_seed": int(given["seed"]) if given["blind"] else None}


def _in_words(runs: int, pooled: int, judged: int | None, table: pd.DataFrame) -> str:
    known = "" if judged is None else f", of which {judged:,} {'is' if judged == 1 else 'are'} judged"
    to_judge = f"{len(table):,} to judge, for {counted(table['query_id'].nunique(), 'query')}"
    return f"The pool of {counted(runs, 'run')} has {counted(pooled, 'document')}{known}. The sheet lists {to_judge}."
