"""The settings that every command and the Python API share."""

import math
import os
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from rankeval.errors import UsageError, without_credentials

DEFAULT_MEASURES = ("nDCG@10", "ERR@10", "AP", "RR", "P@10", "R@100", "Judged@10")

TABLE_FORMATS = ("csv", "json", "jsonl", "parquet", "xlsx")

# The first value of each is the default.
CHOICES: dict[str, tuple[str, ...]] = {
    "convention": ("trec_eval-10", "trec_eval-9", "ir-measures"),
    "ties": ("doc-id", "file", "best", "worst"),
    "missing": ("zero", "skip", "error"),
    "no_relevant": ("zero", "skip"),
    "duplicates": ("error", "best"),
    "run_format": ("auto", "trec", "msmarco", "scores", "colbert", *TABLE_FORMATS),
    "qrels_format": ("auto", "trec", "beir", "ntcir", "prels", "prefs", *TABLE_FORMATS),
    "errors": ("raise", "collect"),
    "test": ("t", "permutation", "bootstrap", "wilcoxon", "tukey"),
    "correction": ("holm", "bonferroni", "bh", "none"),
    "format": ("table", "csv", "tsv", "json", "jsonl", "parquet", "xlsx", "markdown", "latex"),
}
EXTENSIONS = {"txt": "table", "ndjson": "jsonl", "pq": "parquet", "md": "markdown", "tex": "latex"}


@dataclass(frozen=True)
class Options:
    """How inputs are read and scored. The names are those of the command line's flags."""

    rel: float | None = None
    depth: int | None = None
    judged_only: bool = False
    missing: str = "zero"
    no_relevant: str = "zero"
    queries: Any = None
    convention: str = "trec_eval-10"
    ties: str = "doc-id"
    duplicates: str = "error"
    doc_ids: Any = None
    drop_self_hits: bool = False
    run_format: str = "auto"
    qrels_format: str = "auto"
    encoding: str | None = None
    subset: str | None = None
    workers: int | None = None
    block_size: int = 2 << 20

    def __post_init__(self) -> None:
        for name in CHOICES.keys() & vars(self).keys():
            require_choice(name, getattr(self, name))
        for name in ("depth", "workers", "block_size"):
            require_count(name, getattr(self, name))
        if self.rel is not None and not (isinstance(self.rel, Real) and 0 <= self.rel < math.inf):
            raise UsageError(f"rel must be a number, 0 or more, not {self.rel!r}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise UsageError(f"{self.encoding!r} is not a known encoding; try cp1252 or utf-16.") from None

    @classmethod
    def of(cls, given: dict[str, Any]) -> "Options":
        known = [field.name for field in fields(cls)]
        for name in given.keys() - known:
            raise UsageError(f"There is no option {name!r}. The options are {', '.join(known)}.")
        return cls(**given)


def format_for(path: str, format: str | None) -> str:
    """The format that was asked for, or else that of the path's extension."""
    extension = _extension(path)
    chosen = format or EXTENSIONS.get(extension, extension)
    if format is None and chosen not in CHOICES["format"]:
        formats = ", ".join(CHOICES["format"])
        raise UsageError(f"The extension of {without_credentials(path)} names no format. Give --format: {formats}.")
    require_choice("format", chosen)
    return chosen


def report_format(path: Any) -> str:
    extension = _extension(os.fspath(path))
    if extension not in ("xlsx", "html", "htm"):
        raise UsageError("A report is a workbook or a web page: end its name with .xlsx or .html.")
    return "xlsx" if extension == "xlsx" else "html"


def _extension(path: str) -> str:
    return os.path.splitext(path.partition("?")[0] if "://" in path else path)[1][1:].lower()


def require_choice(name: str, value: str) -> None:
    if value not in CHOICES[name]:
        raise UsageError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r}.")


def require_count(name: str, value: Any) -> None:
    if value is not None and not (isinstance(value, Integral) and 1 <= int(value) <= 10**18):
        raise UsageError(f"{name} must be a whole number, 1 or more, not {value!r}.")
