"""What `agree` has found, in a few plain sentences. Those on runs speak of the first measure."""

from collections.abc import Mapping

import pandas as pd

from rankeval.errors import counted, quoted, some
from rankeval.workflows.judgments.label_tables import OVER_ALL_SETS

NAMED_RUNS = 3
DECISION = "A decision says which of two runs, if either, is significantly better."


def on_labels(labels: pd.DataFrame, reference: str, has_two_scales: bool) -> tuple[list[str], list[str]]:
    """The finding and its details."""
    compared = labels[labels["pairs"] > 0]
    if compared.empty:
        return [f"No other set judges a pair that {quoted(reference)} judges."], []
    kappa = compared["kappa_binary" if has_two_scales else "kappa"]
    if kappa.count():  # Sets without one would be counted beside the kappa of the others.
        compared = compared[kappa.notna()]
    finding = (
        f"On the {_span(compared['pairs'], ',')} pair{'s' if compared['pairs'].max() > 1 else ''} that both judge, "
    )
    if has_two_scales:
        finding += f"the binary kappa of {_named(compared)} against {quoted(reference)} is {_span(kappa)}."
    else:
        same = compared["agreement"]
        share = _span(same.where(same == 1, same.clip(upper=0.99)), ".0%")  # 100% must mean all.
        finding += f"{_named(compared)} {'agrees' if len(compared) == 1 else 'agree'} with {quoted(reference)} "
        finding += f"on {share} of the grades, and kappa is {_span(kappa)}."

    details = "Kappa is 1 for full agreement and 0 for chance."
    if kappa.count() > 1:
        details += f" The closest set is {quoted(compared['qrels'][kappa.idxmax()])}."
    for column, name in OVER_ALL_SETS.items():
        if column in labels and labels[column].count():
            details += f" {name} of all {len(labels) + 1} sets is {_span(labels[column])}."
    return [finding], [details]


def on_runs(
    tables: Mapping[str, pd.DataFrame], tau_on_shared_pairs: Mapping[str, float]
) -> tuple[list[str], list[str]]:
    """The findings and their details."""
    systems = _of_first_measure(tables["systems"])
    decisions = _on_decisions(systems)
    details = [DECISION] if decisions else []
    details += _on_order(systems, _of_first_measure(tables["runs"]))
    if "estimates" in tables:
        details += _on_estimates(_of_first_measure(tables["estimates"]))
    return decisions + _on_coverage(systems, tau_on_shared_pairs), details


def _on_decisions(systems: pd.DataFrame) -> list[str]:
    tested = systems[systems["both"].notna()]
    if tested.empty:
        return []
    changed = tested["opposite"] + tested["reference_only"] + tested["other_only"]
    decisions = counted(int((changed + tested["both"] + tested["neither"]).max()), "significance decision")
    text = f"Under {_named(tested)}, by {tested['measure'].iloc[0]}, {_span(changed, ',')} of {decisions} "
    text += "changes" if (changed == 1).all() else "change"
    if changed.any():
        text += f", {_span(tested['opposite'], ',') if tested['opposite'].any() else 'none'} of them to the opposite"
    return [f"{text}."]


def _on_coverage(systems: pd.DataFrame, tau_on_shared_pairs: Mapping[str, float]) -> list[str]:
    """Coverage is the cause if most of the difference between the orders goes with the pairs that one set lacks."""
    systems = systems.assign(shared=systems["qrels"].map(tau_on_shared_pairs).astype(float)).round(2)
    caused = systems[1 - systems["shared"] < (1 - systems["tau"]) / 2]
    if caused.empty:
        return []
    where = f" under {some(caused['qrels'].tolist())}" * (len(systems) > 1)
    return [
        f"It is coverage, more than the labels, that changes the order{where}: with only the pairs that both sets "
        f"judge, tau is {_span(caused['shared'])} and not {_span(caused['tau'])}."
    ]


def _on_order(systems: pd.DataFrame, runs: pd.DataFrame) -> list[str]:
    ordered = systems[systems["tau"].notna()]
    if ordered.empty:
        return []
    new_best = ordered[ordered["reference_best"] != ordered["other_best"]]
    if len(systems) > 1:
        best = f"changes under {len(new_best) or 'none'} of the {len(ordered)} sets that order the runs"
    else:
        before, after = map(quoted, ordered.iloc[0][["reference_best", "other_best"]])
        best = f"changes from {before} to {after}" if len(new_best) else f"stays {before}"
    text = f"Kendall's tau between the orders of the runs is {_span(ordered['tau'])}. The best run {best}."

    runs = runs[runs["qrels"].isin(ordered["qrels"])]
    runs = runs.assign(moved=(runs["other_rank"] - runs["reference_rank"]).abs().astype(float))
    moved = runs[runs["moved"] > 0].sort_values("moved", ascending=False, kind="stable").drop_duplicates("run")
    moves = [
        f"{quoted(row['run'])} from rank {row['reference_rank']} to {row['other_rank']}"
        + f" under {quoted(row['qrels'])}" * (len(systems) > 1)
        for row in moved.head(NAMED_RUNS).to_dict("records")
    ]
    return [f"{text} The largest moves: {'; '.join(moves)}." if moves else text]


def _on_estimates(estimates: pd.DataFrame) -> list[str]:
    width = estimates["ci_high"] - estimates["ci_low"]
    ratio = width / (estimates["reference_ci_high"] - estimates["reference_ci_low"])
    of_set = ratio.groupby(estimates["qrels"]).median().dropna()
    if of_set.empty:
        return []
    return [
        f"With the queries that the reference lacks, the median run's interval is {_span(of_set, '.0%')} as wide as "
        "from the reference alone. The table estimates has each run's."
    ]


def _named(sets: pd.DataFrame) -> str:
    return quoted(sets["qrels"].iloc[0]) if len(sets) == 1 else f"{len(sets)} sets"


def _span(values: pd.Series, form: str = ".2f") -> str:
    if not values.count():
        return "undefined"
    lowest = format(values.min(), form)
    highest = format(values.max(), form)
    return lowest if lowest == highest else f"{lowest} to {highest}"


def _of_first_measure(table: pd.DataFrame) -> pd.DataFrame:
    return table[table["measure"] == table["measure"].iloc[0]]
