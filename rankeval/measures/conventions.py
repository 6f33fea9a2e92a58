"""Where trec_eval's versions and ir-measures differ, as one record for each."""

from dataclasses import dataclass

from rankeval.options.scoring import ConventionName


@dataclass(frozen=True)
class Convention:
    order_in_words: str
    float32: bool = False  # Scores are compared at that precision.
    follows_providers: bool = False  # Each measure is as ir-measures computes it, in its provider's order.
    rounds_recall_to_nearest: bool = False
    zeroes_missing_means: bool = False  # A missing query is 0, and not scored as an empty ranking.
    zeroes_missing_counts: bool = False
    absent_from_sets: tuple[str, ...] = ()


NEW_IN_10 = ("rbp", "rbp_resid", "unj")

CONVENTIONS: dict[ConventionName, Convention] = {
    "trec_eval-10": Convention(
        "score descending as float64, then document id descending", rounds_recall_to_nearest=True
    ),
    "trec_eval-9": Convention(
        "score descending as float32, then document id descending",
        float32=True,
        zeroes_missing_means=True,
        absent_from_sets=NEW_IN_10,
    ),
    "ir-measures": Convention(
        "as ir-measures orders for each measure",
        follows_providers=True,
        zeroes_missing_means=True,
        zeroes_missing_counts=True,
        absent_from_sets=NEW_IN_10,
    ),
}
