"""trec_eval's sets of measures, and the order of its rows."""

from rankeval.errors import MeasureError
from rankeval.measures.conventions import CONVENTIONS, NEW_IN_10
from rankeval.options.scoring import ConventionName


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


OFFICIAL = _names("runid num_q num_ret num_rel num_rel_ret map gm_map Rprec bpref recip_rank iprec_at_recall P")
_SET = _names("set_P set_relative_P set_recall set_map set_F")
_ORDINARY = (
    *OFFICIAL,
    *_names("relstring recall infAP gm_bpref Rprec_mult utility 11pt_avg binG G dcg ideal_dcg ndcg ndcg_rel"),
    *_names("Rndcg ndcg_cut map_cut relative_P success"),
    *_SET,
    "num_nonrel_judged_ret",
)
_PREFERENCES = tuple(
    f"prefs_{name}"
    for name in _names(
        "num_prefs_poss num_prefs_ful num_prefs_ful_ret simp pair avgjg avgjg_Rnonrel "
        "simp_ret pair_ret avgjg_ret avgjg_Rnonrel_ret simp_imp pair_imp avgjg_imp"
    )
)
_ASSESSORS = _names("map_avgjg P_avgjg Rprec_mult_avgjg")

ROW_ORDER = (*_ORDINARY, *_PREFERENCES, *_ASSESSORS, "yaap", *NEW_IN_10)
TEXT_ROWS = ("runid", "relstring")
SETS = {
    "official": OFFICIAL,
    "all_trec": (*(name for name in _ORDINARY if name not in ("dcg", "ideal_dcg")), *NEW_IN_10),
    "set": (*OFFICIAL[:5], "utility", *_SET),
    "prefs": (*OFFICIAL[:2], *_PREFERENCES[:6]),
    "all_prefs": (*OFFICIAL[:2], *_PREFERENCES),
    "qrels_jg": (*OFFICIAL[:2], *_ASSESSORS),
}


def members(name: str, convention: ConventionName) -> list[str]:
    """The measures of a set, or the name itself if it is no set."""
    absent = CONVENTIONS[convention].absent_from_sets
    return [member for member in SETS[name] if member not in absent] if name in SETS else [name]


def require_number(name: str) -> None:
    if name.partition(".")[0] in TEXT_ROWS:
        raise MeasureError(f"{name} is text, not a score. Only rankeval trec-eval prints it.")
