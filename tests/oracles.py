"""For each measure, where its expected values come from. None of them comes from rankeval."""

from math import log, log2

IR_MEASURES = [
    *("P@5", "P(rel=2)@10", "P(judged_only=True)@5", "R@10", "R(rel=2)@1000", "AP", "AP@10", "AP(rel=2)"),
    *("AP(judged_only=True)", "RR", "RR@3", "RR(rel=2)@10", "Success@3", "Rprec", "Rprec(rel=2)", "IPrec@0.3"),
    *("nDCG", "nDCG@10", "nDCG(judged_only=True)@10", "nDCG(dcg='exp-log2')@10", "nDCG(gains={0:0,1:1,2:5,3:9})@10"),
    *("ERR@10", "Compat", "Compat(p=0.8,normalize=False)", "Judged@10", "Judged@1000", "Bpref", "Bpref(rel=2)"),
    *("infAP", "SetP", "SetRelP", "SetR", "SetAP", "SetF", "SetF(beta=0.5)", "NumQ", "NumRet", "NumRel"),
    *("NumRelRet", "NumRet(rel=2)", "RBP(rel=1)", "RBP(p=0.95,rel=2)", "INST(max_rel=3)", "INSQ(T=2.0,max_rel=3)"),
    *("BPM(T=2.0,max_rel=3)@20", "SDCG(max_rel=3)@10", "NERR8(max_rel=3)@10", "NERR9(max_rel=3)@10"),
    *("NERR10(max_rel=3)", "NERR11(max_rel=3)", "Accuracy@20"),
]

DIVERSITY = [
    *("alpha_nDCG@10", "alpha_nDCG(alpha=0.8)@20", "alpha_DCG@10", "alpha_DCG@1", "ERR_IA@20", "nERR_IA@5"),
    *("NRBP", "NRBP(beta=0.8)", "nNRBP", "P_IA@5", "AP_IA", "StRecall@5"),
]

# trec_eval 9's own C code computes these.
PYTREC_EVAL = [
    *("G", "binG", "ndcg_rel", "Rndcg", "relative_P.5", "Rprec_mult.0.4", "11pt_avg", "utility"),
    *("num_nonrel_judged_ret", "gm_map", "gm_bpref", "iprec_at_recall.0.3", "map_cut.5", "success.5"),
]

RANX = [
    *("hits", "hits@5", "hit_rate@5", "precision", "precision@5", "recall@5", "f1", "f1@5", "r-precision"),
    *("mrr", "mrr@3", "map", "map@5", "map-l2", "dcg", "dcg@5", "dcg_burges@5", "ndcg", "ndcg@5", "ndcg@5-l2"),
    *("ndcg_burges@5", "rbp.80"),
]

NTCIR = ["Q", "Q@5", "Q(beta=0.5)", "nERR(gains={1:1,2:2,3:3})@10"]

# Worked from the definitions. The run is a, unjudged, b, c, d; and e is relevant but missed.
BY_HAND_QRELS = {"q": {"a": 2, "b": 0, "c": 1, "d": -1, "e": 1}}
BY_HAND_RUN = "a unjudged b c d"
BY_HAND = {
    "IDCG": 2 + 1 / log2(3) + 1 / log2(4),
    "Hole@10": 1 / 10,
    "unj@5": 2 / 5,
    "R_cap@2": 1 / 2,
    "AP_cap@2": 1 / 2,
    "AP_cap@4": (1 + 2 / 4) / 3,
    "nDCG_upper@3": (2 + 1 / log2(3)) / (2 + 1 / log2(3) + 1 / log2(4)),
    "nDCG_upper@5": (2 + 1 / log2(3) + 1 / log2(5)) / (2 + 1 / log2(3) + 1 / log2(4)),
    "yaap": log((1 + 1 + 2 / 4) / (1 + 3 - 1 - 2 / 4)),
    "rbp": 0.1 * (2 / 2 + 1 / 2 * 0.9**3),
    "rbp_resid": 0.1 * (0.9 + 0.9**4) + 0.9**5,
    "nERR@4": (3 / 4 + 1 / 4 * 1 / 4 / 4) / (3 / 4 + 1 / 4 * 1 / 4 / 2 + 1 / 4 * 3 / 4 * 1 / 4 / 3),
}

# These need other inputs than plain qrels, and are held against plain loops in tests of their own.
SAMPLED = ["xinfAP@10", "infNDCG@10"]
TWO_RUNS = ["Overlap@10", "RBO@10"]

# Two assessors, and the run b, a, x. One holds a > b > c, d; the other b > c, a at level 0.
GROUPED_QRELS = "q one a 2\nq one b 1\nq one c 0\nq one d 0\nq two b 1\nq two a 0\nq two c 0\n"
GROUPED_RUN = "b a x"
GROUPED = {
    "map_avgjg": (1 + 1) / 2,
    "P_avgjg@2": (2 / 2 + 1 / 2) / 2,
    "Rprec_mult_avgjg@2": (2 / 4 + 1 / 2) / 2,
}

# The same run. Group one holds a > b > c > d, group two b > a; so b > a is met and a > b is not.
PREFERENCE_QRELS = "q one a 3\nq one b 2\nq one c 1\nq one d 0\nq two b 1\nq two a 0\n"
PREFERENCES = {
    "prefs_num_prefs_poss": 6 + 1,
    "prefs_num_prefs_ful": 4 + 1,
    "prefs_num_prefs_ful_ret": 0 + 1,
    "prefs_simp": 5 / 7,
    "prefs_simp_imp": 5 / 6,
    "prefs_simp_ret": 1 / 2,
    "prefs_pair": (1 / 2 + 4) / 6,
    "prefs_pair_imp": (1 / 2 + 4) / 5,
    "prefs_pair_ret": 1 / 2,
    "prefs_avgjg": (4 / 6 + 1) / 2,
    "prefs_avgjg_imp": (4 / 5 + 1) / 2,
    "prefs_avgjg_ret": (0 + 1) / 2,
    # Group one gets two more documents at level 0, each below its three others.
    "prefs_avgjg_Rnonrel": ((4 + 2 * 2) / (6 + 3 * 2) + 1) / 2,
    "prefs_avgjg_Rnonrel_ret": ((0 + 2 * 2) / (1 + 3 * 2) + 1) / 2,
}
