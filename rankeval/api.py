"""The public names, which the package itself offers too."""

from rankeval.errors import (
    CheckError,
    ClusterError,
    InputError,
    MeasureError,
    OutputError,
    RankevalError,
    RankevalWarning,
    UsageError,
)
from rankeval.measures.parameters import Cutoff, Level, RequiredCutoff
from rankeval.measures.registry import measure
from rankeval.ranking.hits import PerQuery
from rankeval.ranking.judged import JudgedRanking
from rankeval.reports.files import write
from rankeval.segments import ratio
from rankeval.tasks.campaign import Campaign, report
from rankeval.tasks.comparison import compare
from rankeval.tasks.evaluation import Evaluator, evaluate
from rankeval.tasks.explanation import explain
from rankeval.tasks.inputs import read_qrels, read_run
from rankeval.tasks.listing import list_measures
from rankeval.tasks.result import Result, read_report
from rankeval.tasks.trec_eval import trec_eval
from rankeval.tasks.validation import validate
from rankeval.tasks.verification import Verification, verify

__all__ = [
    "Campaign",
    "CheckError",
    "ClusterError",
    "Cutoff",
    "Evaluator",
    "InputError",
    "JudgedRanking",
    "Level",
    "MeasureError",
    "OutputError",
    "PerQuery",
    "RankevalError",
    "RankevalWarning",
    "RequiredCutoff",
    "Result",
    "UsageError",
    "Verification",
    "compare",
    "evaluate",
    "explain",
    "list_measures",
    "measure",
    "ratio",
    "read_qrels",
    "read_report",
    "read_run",
    "report",
    "trec_eval",
    "validate",
    "verify",
    "write",
]
