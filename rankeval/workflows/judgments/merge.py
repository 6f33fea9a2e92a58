"""Several sets of judgments as one."""

from typing import Unpack

import pandas as pd
import pyarrow as pa

from rankeval.arrays.ids import Ids, IdSet
from rankeval.arrays.segments import stable_order
from rankeval.errors import UsageError, counted, some
from rankeval.options.judgments import ManyQrelsLike, MergeOptions
from rankeval.options.output import format_for
from rankeval.reports.report import Report
from rankeval.statistics.label_tables import as_whole
from rankeval.workflows.call import Call
from rankeval.workflows.judgments.inputs import provenance_of, read_sets
from rankeval.workflows.judgments.merge_rules import RULES_IN_WORDS, Votes, conflict_error
from rankeval.workflows.judgments.sets import JudgmentSets, report_scales
from rankeval.workflows.signatures import public


@public
def merge(qrels: ManyQrelsLike, **options: Unpack[MergeOptions]) -> pd.DataFrame:
    """One grade for each pair that any set judges: query_id, doc_id and relevance.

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
    sets = read_sets(qrels, call.scoring)
    if sets.sides.queries is not None and not len(sets.pairs):
        raise UsageError("No set judges any of the --queries.")
    _refuse_unanswered(sets)
    votes = Votes.of(sets, rule)
    conflicts = votes.conflicts()
    if conflicts and rule == "error":
        raise conflict_error(votes, sets)
    report_scales(sets.sets, "warning" if conflicts else "note", "Grades are merged as they stand.")

    pairs = sets.pairs
    order = stable_order(pairs.query, len(pairs.queries))
    columns = {name: ids.to_pandas() for name, ids in pairs.ids(order).items()}
    table = pd.DataFrame(columns | {"relevance": as_whole(votes.decided(rule)[order])})
    facts = {"rule": rule, "method": RULES_IN_WORDS[rule], "conflicts": conflicts, "sets": sets.described()}
    about = provenance_of(MergeOptions, sets.sides.options).for_table("qrels", merge=facts)

    listener = call.listener
    listener.problems(sets.problems())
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
