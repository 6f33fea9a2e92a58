"""The table of a comparison, with its method."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from rankeval.api.run_names import place_of
from rankeval.errors import UsageError, some
from rankeval.evaluation.provenance import Provenance
from rankeval.evaluation.scores import Scores
from rankeval.options.declaration import as_tuple
from rankeval.reports.report import Report
from rankeval.statistics.gate import Allowance, with_verdicts
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import pairs_of
from rankeval.statistics.table import Family


def comparison_report(
    scores: Scores, provenance: Provenance, inputs: Sequence[str], baseline: Any, options: Any
) -> Report:
    names = [run.name for run in scores.runs]
    if len(names) < 2:
        raise UsageError(f"A comparison needs two runs or more, and there is {'one' if names else 'none'}.")
    baselines = list(dict.fromkeys(place_of(each, scores) for each in as_tuple(baseline)))
    max_drop = options.get("max_drop")
    if max_drop is not None and not baselines:
        raise UsageError("A gate needs to know which run is the baseline: name it with --baseline.")
    not_means = [measure.name for measure in scores.measures if measure.aggregate != "mean"]
    if not_means and (len(not_means) == len(scores.measures) or max_drop is not None):
        raise UsageError(f"Only means of per-query values can be tested, which leaves out {some(not_means)}.")
    queries = scores.queries
    family = Family(names, *pairs_of(len(names), baselines), queries, queries.groupings or [queries.whole])
    method = Method.of(options).for_family(len(family), family.groups)
    tables = []
    for place, measure in enumerate(scores.measures):
        if measure.aggregate == "mean":
            table = family.table(measure.name, scores.matrix(place), method)
            if max_drop is None:
                tables.append(table.drop(columns="detectable"))
            else:
                tables.append(with_verdicts(table, Allowance.parse(max_drop), measure.lower_is_better))
    table = pd.concat(tables, ignore_index=True)
    tested = int(table.groupby("measure")["p"].count().max())
    span = (table["queries"].min(), table["queries"].max())
    facts = method.facts() | {
        "max_drop": max_drop,
        "baseline": names[baselines[0]] if len(baselines) == 1 else None,
        "baselines": [names[place] for place in baselines],
        "description": method.in_words(tested, span, weights=queries.weighted_by),
        "intervals": method.interval_in_words(),
        "not_tested": not_means,
        "means": scores.overall.set_index("run")[table["measure"].unique()].to_dict(),
    }
    return Report(table, provenance | {"table": "comparison", "comparison": facts}, inputs)
