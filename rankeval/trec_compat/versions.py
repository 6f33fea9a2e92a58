"""How the two versions of trec_eval differ as programs. How their scores differ is in measures/conventions.py."""

from dataclasses import dataclass

from rankeval.options.scoring import ConventionName


@dataclass(frozen=True)
class Version:
    number: str
    convention: ConventionName
    missing: str  # What becomes of a missing query without -c.
    scores_missing_queries: bool  # With -c, as a ranking of one unknown document. Otherwise they are just 0.
    status_without_common_query: int


VERSIONS = {
    "trec_eval-10": Version("10.0", "trec_eval-10", "error", True, 4),
    "trec_eval-9": Version("9.0.8", "trec_eval-9", "skip", False, 7),
}
