"""Comparing runs with a reference run."""

from rankeval.options.commands import EvaluateOptions
from rankeval.options.declaration import without

DEFAULT_MEASURES = ("Overlap@10", "RBO@10")


@without(
    "qrels_format", "qrels_columns", "grades", "rel", "judged_only", "no_relevant", "check", "check_sample", "update"
)
class DiffOptions(EvaluateOptions, total=False):
    pass
