"""Views over all runs of a campaign. Queries come in the order that people expect."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rankeval.arrays.ids import natural_order
from rankeval.arrays.segments import Floats, Ints, Mask
from rankeval.evaluation.provenance import if_stated
from rankeval.evaluation.scores import ROW_MARKS, MeasureInfo, Scores
from rankeval.evaluation.survey import CUTOFFS, JUDGED, Survey
from rankeval.statistics.method import Method
from rankeval.statistics.pairs import BETTER, NOT_SIGNIFICANT, WORSE, mean_intervals

SPREAD = ("min", "median", "max")
# Rounding to this many places keeps the order of a sum from breaking a tie.
TIE_PLACES = 12


@dataclass(frozen=True)
class CampaignInfo:
    """A campaign's part of provenance. `methods` and `notices` are by sheet, and `tied_with_best` is a method too.

    `marks` say, by run and measure, how a run stands to the `best`. `chosen_from` counts all runs, if only each team's
    best is shown.
    """

    title: str
    runs: int
    pool_depth: int
    confidence: float
    alpha: float
    methods: dict[str, str]
    notices: dict[str, str]
    tied_with_best: str | None
    best: str | None
    cutoff_measure: str = if_stated("")
    baseline: str | None = if_stated()
    reusability: str | None = if_stated()
    pooled: list[str] | str | None = if_stated()
    team: str | None = if_stated()
    rejected: list[str] = field(default_factory=list)
    chosen_from: int | None = if_stated()
    marks: dict[str, dict[str, str]] = if_stated({})
    legend: str = if_stated("")


def ranks(scores: Scores, measure: MeasureInfo) -> pd.Series:
    means = scores.overall[measure.name].round(TIE_PLACES)
    return means.rank(method="min", ascending=measure.lower_is_better, na_option="bottom").astype(int)


def best_first(scores: Scores) -> Ints:
    """The runs' places, in the order of the first measure."""
    return ranks(scores, scores.measures[0]).to_numpy().argsort(kind="stable")


def best_of_each(scores: Scores, teams: list[str]) -> Ints:
    """The place of each team's best run. Of equals it is the first."""
    order = best_first(scores)
    return np.sort(order[~pd.Index(teams)[order].duplicated()])


def leaderboard(scores: Scores, with_best: pd.DataFrame, method: Method) -> pd.DataFrame:
    """The means, with the first measure's rank, interval and test. `with_best` compares each run with the best."""
    first = scores.measures[0]
    tests = with_best[with_best["measure"] == first.name].set_index("run")
    low, high = mean_intervals(scores.matrix(0), method.confidence, scores.queries.weights)
    board = scores.overall.copy()
    board.insert(1, "rank", ranks(scores, first))
    board.insert(3, "ci_low", low)
    board.insert(4, "ci_high", high)
    board.insert(5, "tied_with_best", ~board["run"].isin(tests.index[tests["p_adjusted"] < method.alpha]))
    doubts = tests["depends_on_unjudged"].astype("boolean").reindex(board["run"], fill_value=False)
    board.insert(6, "depends_on_unjudged", doubts.array)
    return board


def spread(values: Floats) -> dict[str, Floats]:
    """The lowest, median and highest value in each column. One with no value has none."""
    has_value = ~np.isnan(values).all(axis=0)
    known = values[:, has_value]
    found = np.full((len(SPREAD), values.shape[1]), np.nan)
    if known.size:
        found[:, has_value] = np.nanmin(known, axis=0), np.nanmedian(known, axis=0), np.nanmax(known, axis=0)
    return dict(zip(SPREAD, found))


def standing(scores: Scores, tests: pd.DataFrame) -> pd.DataFrame:
    """Each run's score, rank and verdicts by each measure that is no count, beside the range of all runs."""
    overall = scores.overall
    runs = pd.Index(overall["run"])
    rows = tests.groupby("measure").indices
    tables = []
    for measure in (each for each in scores.measures if each.aggregate != "sum"):
        means = overall[measure.name].to_numpy(float)
        own = {"run": runs, "measure": measure.name, "score": means, "rank": ranks(scores, measure)}
        of_all = {name: value[0] for name, value in spread(means[:, None]).items()}
        tables.append(pd.DataFrame(own | _verdict_counts(tests.take(rows.get(measure.name, [])), runs) | of_all))
    return pd.concat(tables, ignore_index=True)


def _verdict_counts(tests: pd.DataFrame, runs: pd.Index) -> dict[str, pd.arrays.IntegerArray]:
    """The `tests` have a pair once. Counts would mislead unless they have every pair, and are then null."""
    run = runs.get_indexer(tests["run"])
    baseline = runs.get_indexer(tests["baseline"])
    better, worse, neither = (tests["verdict"].eq(each).to_numpy(bool) for each in (BETTER, WORSE, NOT_SIGNIFICANT))
    doubtful = tests["depends_on_unjudged"].to_numpy(bool, na_value=False)
    is_partial = len(tests) < len(runs) * (len(runs) - 1) // 2 or not (better | worse | neither).any()

    def count(as_run: Mask, as_baseline: Mask) -> pd.arrays.IntegerArray:
        counts = np.bincount(np.concatenate([run[as_run], baseline[as_baseline]]), minlength=len(runs))
        return pd.arrays.IntegerArray(counts, np.full(len(runs), is_partial))

    return {
        "better_than": count(better, worse),
        "worse_than": count(worse, better),
        "not_significant": count(neither, neither),
        "depends_on_unjudged": count(doubtful, doubtful),
    }


def queries(scores: Scores, relevant: Ints | None) -> pd.DataFrame:
    counts = {} if relevant is None else {"relevant": relevant, "no_answer": relevant == 0}
    table = {"query_id": scores.queries.ids.to_pandas()}
    for name, column in scores.queries.info.items():
        table[f"query {name}" if name in counts else name] = column.to_pandas()
    table |= counts
    for place, measure in enumerate(scores.measures):
        table |= {f"{measure.name} {name}": values for name, values in spread(scores.matrix(place)).items()}
    return pd.DataFrame(table).take(natural_order(scores.queries.ids)).reset_index(drop=True)


def per_query(scores: Scores, baseline: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Every value, and its differences from the baseline's and from the median."""
    run, query = np.array([each.listed for each in scores.runs]).nonzero()
    rows = np.lexsort((natural_order(scores.queries.ids).argsort()[query], run))
    table = scores.per_query_table(ROW_MARKS).take(rows).reset_index(drop=True)
    differences = {name: table[name] for name in ("run", "query_id", *scores.queries.info)}
    for place, measure in enumerate(scores.measures):
        values = scores.matrix(place)
        for name, others in (("baseline", values[baseline]), ("median", spread(values)["median"])):
            differences[f"{measure.name} from {name}"] = (values - others)[run[rows], query[rows]]
    return table, pd.DataFrame(differences, copy=False)


def rank_correlation(scores: Scores) -> pd.DataFrame:
    """Kendall's tau-b between the orders in which two measures put the runs."""
    names = [measure.name for measure in scores.measures]
    means = scores.overall[names].to_numpy(float).round(TIE_PLACES)
    agreement = np.zeros((len(names), len(names)))
    untied = np.zeros_like(agreement)
    for place, run in enumerate(means):
        signs = np.sign(means[:place] - run)
        is_known = ~np.isnan(signs)
        signs = np.where(is_known, signs, 0)
        agreement += signs.T @ signs
        untied += np.abs(signs).T @ is_known
    scale = np.sqrt(untied * untied.T)
    tau = np.divide(agreement, scale, out=np.full_like(scale, np.nan), where=scale > 0)
    return pd.DataFrame(tau, pd.Index(names, name="measure"), names).reset_index()


def coverage(scores: Scores, teams: list[str] | None) -> pd.DataFrame:
    """For runs that were surveyed."""
    surveys = [run.collected(Survey) for run in scores.runs]
    pools = [survey.pool for survey in surveys]
    names = [run.name for run in scores.runs]
    first = scores.measures[0].name
    worst = np.array([survey.worst_ties for survey in surveys])
    best = np.array([survey.best_ties for survey in surveys])
    table = {
        "run": names,
        "team": teams,
        JUDGED: [survey.judged for survey in surveys],
        f"{first} as scored" if first == JUDGED else first: scores.overall[first],
        f"{first} worst ties": worst,
        f"{first} best ties": best,
        "tie_range": np.abs(best - worst),
        "relevant_in_pool": list(map(len, pools)),
        "unique_relevant": found_by_one(pools, names),
        "unique_to_team": teams and found_by_one(pools, teams),
    }
    return pd.DataFrame({name: column for name, column in table.items() if column is not None})


def found_by_one(pools: list[Ints], owners: list[str]) -> list[int]:
    """For each pool, how many of its documents are in no other owner's."""
    owner = pd.factorize(np.array(owners, object))[0].repeat(list(map(len, pools)))
    documents = np.unique(np.concatenate(pools) * len(pools) + owner) // len(pools)
    finders = np.bincount(documents)
    return [int(np.count_nonzero(finders[pool] == 1)) for pool in pools]


def curves(scores: Scores) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The points of each surveyed run's curves, and the range of all runs at each point."""
    surveys = [run.collected(Survey) for run in scores.runs]
    # One cutoff past the longest list shows where the curves end.
    reached = np.searchsorted(CUTOFFS, max(survey.depth for survey in surveys)) + 1
    cutoffs = CUTOFFS[:reached]
    levels = np.linspace(0, 1, len(surveys[0].by_recall)).round(TIE_PLACES)
    values = np.array([[*survey.by_recall, *survey.by_cutoff[:reached]] for survey in surveys])
    points = pd.DataFrame({"curve": ["recall"] * len(levels) + ["cutoff"] * len(cutoffs), "x": [*levels, *cutoffs]})
    of_runs = scores.overall[["run"]].merge(points, how="cross").assign(score=values.ravel())
    return of_runs, points.assign(**spread(values))
