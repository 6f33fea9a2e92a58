"""Preferences between documents"""

from collections.abc import Callable

import numpy as np

from rankeval.arrays.segments import Floats, ratio
from rankeval.measures.registry import measure
from rankeval.ranking.preferences import Preferences, opinions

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
    return preferences.per_query(preferences.counts(scope)[1])


@scoped("prefs_num_prefs_ful", "all", "ret", aggregate="sum")
def fulfilled(preferences: Preferences, scope: str) -> Floats:
    """The number of preferences met: the better document is retrieved, and comes first."""
    return preferences.per_query(preferences.counts(scope)[0])


@scoped("prefs_simp", *SCOPES)
def simple(preferences: Preferences, scope: str) -> Floats:
    """The share of preferences met, with all groups pooled."""
    return ratio(fulfilled(preferences, scope), possible(preferences, scope))


@scoped("prefs_pair", *SCOPES)
def by_pair(preferences: Preferences, scope: str) -> Floats:
    """The share of preferences met for each pair of documents, averaged over pairs."""
    if preferences.groups.queries.count().max() == 1:  # Then each pair has one preference.
        return simple(preferences, scope)
    met, pairs = (
        preferences.per_query(preferences.per_group(marked / opinions(preferences.groups)))
        for marked in (preferences.met(scope), preferences.considered(scope))
    )
    return ratio(met, np.round(pairs))


@scoped("prefs_avgjg", *SCOPES)
def by_group(preferences: Preferences, scope: str) -> Floats:
    """The share of preferences met in each group, averaged over groups."""
    return preferences.mean_share(*preferences.counts(scope))


@scoped("prefs_avgjg_Rnonrel", "all", "ret")
def by_balanced_group(preferences: Preferences, scope: str) -> Floats:
    """As prefs_avgjg, with level 0 cut or padded to as many documents as are above it.

    As in trec_eval, a group with one subgroup also pairs its level-0 documents with each other, so
    a perfect ranking can score below 1; and a group with nothing to count makes the query score 0.
    """
    graph, members = preferences.graph, preferences.graph.members
    in_scope = preferences.is_retrieved | (scope == "all")
    positive, positive_retrieved = map(members.sum, (graph.is_positive, graph.is_positive & preferences.is_retrieved))
    wanted = members.sum(graph.is_positive & in_scope)
    padding = wanted - members.sum(~graph.is_positive & in_scope)

    # Too many at level 0: only the first few stay.
    order = np.lexsort((preferences.place, members.owner))
    is_zero, is_cut = ~graph.is_positive[order], padding < 0
    is_early = members.running_total(is_zero) <= np.where(graph.has_subgroups, positive, wanted)[members.owner]
    stays = np.empty_like(is_zero)
    stays[order] = ~is_zero | ~is_cut[members.owner] | (is_early & graph.has_subgroups[members.owner])
    kept = stays.take(graph.better) & stays.take(graph.worse)
    met = preferences.per_group(preferences.met(scope) & kept)
    considered = preferences.per_group(preferences.considered(scope) & kept)

    # Without subgroups, those that stay are paired with every document of the group.
    paired = is_zero & is_early & (is_cut & ~graph.has_subgroups)[members.owner]
    retrieved = members.sum(preferences.is_retrieved)[members.owner]
    met += members.sum(paired * np.minimum(members.running_count() - 1, retrieved))
    considered += members.sum(paired) * members.sum(in_scope)

    met += positive_retrieved * np.maximum(padding, 0)
    considered += positive * np.maximum(padding, 0)
    return np.where(preferences.per_query(considered == 0) > 0, 0, preferences.mean_share(met, considered))
