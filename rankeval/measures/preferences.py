"""Preferences between documents"""

from collections.abc import Callable

import numpy as np

from rankeval.arrays.segments import Floats, ratio
from rankeval.measures.registry import measure
from rankeval.ranking.preferences import Preferences

Scoped = Callable[[Preferences, str], Floats]

SCOPES = {
    "all": "All preferences count.",
    "imp": "Only those with at least one document retrieved count.",
    "ret": "Only those with both documents retrieved count.",
}


def scoped(name: str, *scopes: str, aggregate: str = "mean") -> Callable[[Scoped], Scoped]:
    """Register one formula for each scope, which trec_eval writes as a suffix."""

    def register_one(formula: Scoped, scope: str) -> None:
        def in_scope(preferences: Preferences) -> Floats:
            return formula(preferences, scope)

        in_scope.__doc__ = f"{formula.__doc__}\n\n    {SCOPES[scope]}"
        spelling = name if scope == "all" else f"{name}_{scope}"
        measure(spelling, trec={spelling: None}, aggregate=aggregate)(in_scope)

    def register(formula: Scoped) -> Scoped:
        for scope in scopes:
            register_one(formula, scope)
        return formula

    return register


@scoped("prefs_num_prefs_poss", "all", aggregate="sum")
def possible(preferences: Preferences, scope: str) -> Floats:
    """The number of preferences. Within a group, a higher level is preferred to a lower one."""
    return preferences.per_query(preferences.tally().considered(scope))


@scoped("prefs_num_prefs_ful", "all", "ret", aggregate="sum")
def fulfilled(preferences: Preferences, scope: str) -> Floats:
    """The number of preferences met: the better document is retrieved, and comes first."""
    return preferences.per_query(preferences.tally().met(scope))


@scoped("prefs_simp", *SCOPES)
def simple(preferences: Preferences, scope: str) -> Floats:
    """The share of preferences met, with all groups pooled."""
    return ratio(fulfilled(preferences, scope), possible(preferences, scope))


@scoped("prefs_pair", *SCOPES)
def by_pair(preferences: Preferences, scope: str) -> Floats:
    """The share of preferences met for each pair of documents, averaged over pairs."""
    tally = preferences.tally_of_document_pairs()
    return ratio(preferences.per_query(tally.met(scope)), np.round(preferences.per_query(tally.considered(scope))))


@scoped("prefs_avgjg", *SCOPES)
def by_group(preferences: Preferences, scope: str) -> Floats:
    """The share of preferences met in each group, averaged over groups."""
    return preferences.mean_share(preferences.tally().met(scope), preferences.tally().considered(scope))


@scoped("prefs_avgjg_Rnonrel", "all", "ret")
def by_balanced_group(preferences: Preferences, scope: str) -> Floats:
    """As prefs_avgjg, with level 0 cut or padded to as many documents as are above it.

    As in trec_eval, a group with one subgroup also pairs its level-0 documents with each other, so
    a perfect ranking can score below 1; and a group with nothing to count makes the query score 0.
    """
    members = preferences.members.rows
    is_positive = preferences.members.is_positive
    has_subgroups = preferences.members.has_subgroups
    in_scope = preferences.is_retrieved | (scope == "all")
    positive = members.sum(is_positive)
    wanted = members.sum(is_positive & in_scope)
    padding = wanted - members.sum(~is_positive & in_scope)

    # Too many at level 0: only the first few stay.
    order = preferences.in_order()
    is_zero = ~is_positive[order]
    is_cut = padding < 0
    is_early = members.running_total(is_zero) <= np.where(has_subgroups, positive, wanted)[members.owner]
    stays = np.empty_like(is_zero)
    stays[order] = ~is_zero | ~is_cut[members.owner] | (is_early & has_subgroups[members.owner])
    tally = preferences.tally_among(stays)
    met = tally.met(scope)
    considered = tally.considered(scope)

    # Without subgroups, those that stay are paired with every document of the group.
    paired = is_zero & is_early & (is_cut & ~has_subgroups)[members.owner]
    retrieved = members.sum(preferences.is_retrieved)[members.owner]
    met += members.sum(paired * np.minimum(members.running_count() - 1, retrieved))
    considered += members.sum(paired) * members.sum(in_scope)

    met += members.sum(is_positive & preferences.is_retrieved) * np.maximum(padding, 0)
    considered += positive * np.maximum(padding, 0)
    return np.where(preferences.per_query(considered == 0) > 0, 0, preferences.mean_share(met, considered))
