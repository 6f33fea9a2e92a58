"""Runs under several sets of judgments: their scores, orders, decisions and estimates."""

import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats
from support import QRELS, RUNS, cli, nested, qrels_text, random_inputs, run_of, saved, value

import rankeval

DECISIONS = ["both", "opposite", "reference_only", "other_only", "neither"]
MEASURES = ["nDCG@10", "AP", "Bpref", "ERR@5", "Judged@5", "infAP", "RBP", "Compat"]


def noisy(qrels, seed, changed=0.4):
    chance = random.Random(seed)
    return {
        query: {doc: chance.randrange(4) if chance.random() < changed else grade for doc, grade in docs.items()}
        for query, docs in qrels.items()
    }


@pytest.fixture(scope="module")
def sample():
    return nested(rankeval.read_qrels(QRELS))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"judged_only": True, "depth": 7},
        {"missing": "skip", "ties": "file"},
        {"rel": 2, "other_rel": 1},
        {"convention": "ir-measures"},
    ],
)
def test_scores_are_those_of_evaluate_on_the_shared_queries(options):
    reference = random_inputs(1)[0]
    other = random_inputs(2, grades=(-1, 0, 1, 2))[0]
    del reference["3"], other["7"]
    runs = {f"run{seed}": random_inputs(seed)[1] for seed in (3, 4, 5)}
    shared = list(reference.keys() & other.keys())
    own = {name: each for name, each in options.items() if name != "other_rel"}

    table = rankeval.agree(reference, other, runs, MEASURES, **options).runs

    for column, qrels, rel in (("reference_score", reference, "rel"), ("other_score", other, "other_rel")):
        summary = rankeval.evaluate(qrels, runs, MEASURES, queries=shared, **own | {"rel": options.get(rel)}).summary
        assert table[column].tolist() == summary.iloc[:, 1 : 1 + len(MEASURES)].to_numpy().T.ravel().tolist()


def test_a_measure_that_reads_scores_gets_those_of_each_sets_documents():
    sets = [random_inputs(seed)[0] for seed in (1, 2)]
    run = random_inputs(3)[1]
    measure = "Compat(convention='ir-measures')"

    row = rankeval.agree(*sets, run, measure).runs.iloc[0]

    assert [row["reference_score"], row["other_score"]] == [value(qrels, run, measure) for qrels in sets]


def test_a_query_without_relevant_documents_in_either_set_can_be_skipped():
    reference = {"1": {"a": 1}, "2": {"a": 0}, "3": {"a": 1}}
    other = {"1": {"a": 0, "b": 1}, "2": {"a": 1}, "3": {"a": 0}}
    run = run_of(**dict.fromkeys("123", "a b"))

    agreement = rankeval.agree(reference, other, run, "RR", no_relevant="skip")

    assert agreement.systems["queries"].item() == 1
    assert agreement.runs.iloc[0][["reference_score", "other_score"]].tolist() == [1, 0.5]
    assert "two runs" in agreement.systems["why_null"].item()


def ranked_by_rr(reference_ranks, other_ranks):
    """Each run finds each set's one relevant document at the given rank."""
    runs = {
        f"run{number}": {"q": {f"d{rank}": -rank for rank in range(1, 60)} | {"a": 0.2 - ours, "b": 0.1 - theirs}}
        for number, (ours, theirs) in enumerate(zip(reference_ranks, other_ranks))
    }
    return rankeval.agree({"q": {"a": 1}}, {"q": {"b": 1}}, runs, "RR")


def test_correlations_with_ties_are_scipys():
    agreement = ranked_by_rr(*np.random.default_rng(0).integers(1, 8, (2, 25)))
    scores = agreement.runs["reference_score"], agreement.runs["other_score"]

    assert agreement.systems["tau"].item() == pytest.approx(stats.kendalltau(*scores).statistic)
    assert agreement.systems["spearman"].item() == pytest.approx(stats.spearmanr(*scores).statistic)
    assert agreement.runs["other_rank"].tolist() == stats.rankdata(-scores[1], "min").tolist()
    assert agreement.systems[DECISIONS].isna().all(axis=None)
    assert "two queries" in agreement.systems["why_null"].item()


def test_tau_ap_is_trectools_in_both_directions():
    misc = pytest.importorskip("trectools.misc")
    agreement = ranked_by_rr(np.arange(12) * 4 + 1, np.random.default_rng(0).permutation(12) * 4 + 1)
    orders = [
        sorted(zip(agreement.runs[column], agreement.runs["run"]), reverse=True)
        for column in ("reference_score", "other_score")
    ]

    expected = [misc.get_correlation(*pair, correlation="tauap")[0] for pair in (orders, orders[::-1])]

    assert agreement.systems["tau_ap"].item() == pytest.approx(np.mean(expected))


def test_tau_ap_passes_over_the_top_tie_group():
    agreement = ranked_by_rr([1, 1, 5, 9], [21, 25, 29, 25])

    # In the reference's order, the third run keeps 2 of 2 above it and the fourth 1 of 3. In the other's, the
    # second and the fourth keep 0 of 1 and 1 of 1, and the third 2 of 3.
    assert agreement.systems["tau_ap"].item() == pytest.approx((2 / 2 + 1 / 3) / 2 + (0 + 1 + 2 / 3) / 3 - 1)


@pytest.mark.parametrize(
    "options", [{}, {"correction": "none", "alpha": 0.2}, {"test": "permutation", "seed": 4}, {"test": "tukey"}]
)
def test_decisions_are_those_of_compare(sample, options):
    inverted = {query: {doc: 3 - grade for doc, grade in docs.items()} for query, docs in sample.items()}
    others = {"noisy": noisy(sample, 0, 0.7), "inverted": inverted}

    def verdicts(qrels):
        table = rankeval.compare(qrels, RUNS, "nDCG@10", **options)
        return np.sign(table["delta"]) * (table["p_adjusted"] < options.get("alpha", 0.05))

    systems = rankeval.agree(sample, others, RUNS, "nDCG@10", **options).systems

    ours = verdicts(sample)
    for counts, theirs in zip(systems[DECISIONS].to_numpy().tolist(), map(verdicts, others.values())):
        pairs = list(zip(ours, theirs))
        kinds = [[(1, 1), (-1, -1)], [(1, -1), (-1, 1)], [(1, 0), (-1, 0)], [(0, 1), (0, -1)], [(0, 0)]]
        assert counts == [sum(map(pairs.count, kind)) for kind in kinds]
    assert systems["opposite"][1] > 0


def on_the_pool_of(qrels, run):
    pooled = rankeval.pool(run, depth=10).groupby("query_id")["doc_id"].agg(set)
    return {query: {doc: docs[doc] for doc in sorted(pooled[query] & docs.keys())} for query, docs in qrels.items()}


@pytest.mark.parametrize("pool_is_reference", [False, True])
def test_it_says_when_coverage_changes_the_order(sample, pool_is_reference):
    pool = on_the_pool_of(sample, RUNS / "coordination.txt")
    labels = noisy(pool, 0, 0.2)
    # With only the pairs that both judge, the two sets are `pool` and `labels`.
    means = [rankeval.evaluate(qrels, RUNS, "nDCG@10").summary["nDCG@10"] for qrels in (pool, labels)]

    agreement = rankeval.agree(*[sample, labels][:: -1 if pool_is_reference else 1], RUNS, "nDCG@10")

    taus = f"tau is {stats.kendalltau(*means).statistic:.2f} and not {agreement.systems['tau'].item():.2f}."
    assert "It is coverage" in agreement.findings[2] and agreement.findings[2].endswith(taus)


def test_coverage_is_not_blamed_for_what_the_labels_do(sample):
    inverted = {query: {doc: 3 - grade for doc, grade in list(docs.items())[1:]} for query, docs in sample.items()}

    agreement = rankeval.agree(sample, inverted, RUNS, "nDCG@10")

    assert agreement.systems["tau"].item() < 0
    assert "coverage" not in " ".join(agreement.findings)


def test_the_runs_that_move_most_are_named():
    agreement = ranked_by_rr([1, 5, 9, 13, 17], [37, 25, 21, 29, 33])

    assert 'moves: "run0" from rank 1 to 5; "run2" from rank 3 to 1; "run3" from rank 4 to 3.' in agreement.findings[-1]


def test_the_estimate_follows_its_formula(sample):
    model = noisy(sample, 1)
    reference = dict(list(sample.items())[:10])
    true = rankeval.evaluate(reference, RUNS / "bm25.txt", "nDCG@10").per_query["nDCG@10"]
    predicted = rankeval.evaluate(model, RUNS / "bm25.txt", "nDCG@10").per_query["nDCG@10"]
    error = true - predicted[:10]
    estimate = predicted[10:].mean() + error.mean()
    interval = stats.t.interval(0.9, 9, estimate, np.hypot(predicted[10:].sem(), error.sem()))
    alone = stats.t.interval(0.9, 9, true.mean(), true.sem())

    table = rankeval.agree(reference, model, RUNS / "bm25.txt", "nDCG@10", confidence=0.9).estimates

    row = table.iloc[0]
    means = [10, 20, estimate, true.mean(), predicted.mean()]
    assert row[["queries", "other_queries", "estimate", "reference_mean", "other_mean"]].tolist() == pytest.approx(
        means
    )
    # Few or skewed values widen the textbook's intervals.
    for (low, high), prefix in ((interval, "ci"), (alone, "reference_ci")):
        assert row[f"{prefix}_low"] <= low and high <= row[f"{prefix}_high"]
        assert row[f"{prefix}_high"] - row[f"{prefix}_low"] < 1.5 * (high - low)
    assert rankeval.agree(sample, model, RUNS, "AP").estimates is None


def test_the_interval_covers_the_true_mean_though_the_model_is_biased():
    """Each of 600 runs is an independent trial, since it retrieves documents of its own."""
    trials, shared, further, depth = 600, 15, 100, 4
    chance = np.random.default_rng(0)
    trial, query, rank = np.indices((trials, shared + further, depth)).reshape(3, -1)
    is_relevant = chance.random(len(rank)) < chance.beta(2, 3, len(rank) // depth).repeat(depth)
    says_relevant = chance.random(len(rank)) < np.where(is_relevant, 0.95, 0.15)
    pairs = pd.DataFrame({"query_id": query, "doc_id": trial * depth + rank})
    runs = {f"run{number}": rows for number, rows in pairs.assign(score=-rank).groupby(trial)}
    reference = pairs.assign(relevance=is_relevant.astype(int))[query < shared]

    model = pairs.assign(relevance=says_relevant.astype(int))
    table = rankeval.agree(reference, model, runs, f"P@{depth}", workers=1).estimates

    true_mean = 2 / (2 + 3)
    assert ((table["ci_low"] < true_mean) & (true_mean < table["ci_high"])).mean() > 0.93
    assert table["estimate"].mean() == pytest.approx(true_mean, abs=0.006)
    assert table["other_mean"].mean() > true_mean + 0.05
    assert (table["ci_high"] - table["ci_low"]).mean() < (table["reference_ci_high"] - table["reference_ci_low"]).mean()


def test_a_run_that_lacks_the_models_queries_gets_no_estimate():
    model = {query: {"a": 1} for query in "1234"}

    table = rankeval.agree({"1": {"a": 1}, "2": {"a": 0}}, model, run_of(**dict.fromkeys("12", "a")), "RR").estimates

    assert np.isnan(table["estimate"].item())
    assert "none of the queries" in table["why_null"].item()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--ties", "best"], "another ranking"),
        (["-m", "gm_map"], "Only means"),
        (["-m", "alpha_nDCG@10"], "subtopics"),
        (["-m", "P(rel=2)@5", "--other-rel", "1"], "one threshold"),
        (["--table", "estimates"], "but not all"),
        (["--table", "runs", "-q", "--format", "csv"], "-q"),
    ],
)
def test_what_cannot_be_done_is_refused(flags, cause):
    assert cause in cli("agree", QRELS, QRELS, "--runs", RUNS, *flags, status=2).stderr


def test_a_run_from_a_pipe_is_read_once_for_all_sets(sample):
    others = [saved(f"{seed}.qrels", qrels_text(noisy(sample, seed))) for seed in range(2)]
    flags = ["-m", "AP", "--table", "runs", "--format", "json"]

    printed = cli("agree", QRELS, *others, "--runs", "-", *flags, input=(RUNS / "dense.txt").read_bytes()).stdout

    expected = [rankeval.evaluate(other, RUNS / "dense.txt", "AP").summary["AP"].item() for other in others]
    assert [row["other_score"] for row in json.loads(printed)["rows"]] == expected


def test_a_bad_run_does_not_stop_the_others():
    done = cli("agree", QRELS, QRELS, "--runs", RUNS, "--runs", saved("bad.txt", "101 Q0 a 1 x t\n"), status=2)

    assert "bad.txt" in done.stderr
    assert "0 of 15 significance decisions" in done.stdout


def test_every_format_takes_every_table(sample):
    agreement = rankeval.agree(dict(list(sample.items())[:10]), noisy(sample, 2), RUNS, "AP", output="all.xlsx")
    agreement.write("all.html")

    assert openpyxl.load_workbook("all.xlsx").sheetnames[:6] == list(agreement.sheets)
    for name, table in agreement.sheets.items():
        for extension in ("csv", "md", "tex", "txt", "json", "parquet"):
            agreement.write(f"{name}.{extension}", table=name)
        assert len(pd.read_csv(f"{name}.csv")) == len(rankeval.read_report(f"{name}.json")) == len(table)
        pd.testing.assert_frame_equal(rankeval.read_report(f"{name}.parquet"), table, check_dtype=False)


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_scores_alone_give_the_tables_that_the_runs_give(sample, extension):
    sets = {"people": dict(list(sample.items())[:12]), "model": noisy(sample, 3)}
    paths = [f"{name}/scores.{extension}" for name in sets]
    for path, qrels, runs in zip(paths, sets.values(), [RUNS, sorted(RUNS.iterdir(), reverse=True)]):
        saved(path, "").unlink()
        rankeval.evaluate(qrels, runs, ["nDCG@10", "gm_map", "AP"], per_query=True, output=path)

    from_runs = rankeval.agree(sets["people"], {paths[1]: sets["model"]}, RUNS, ["nDCG@10", "AP"])
    from_scores = rankeval.agree(scores=paths, output="all.xlsx")

    assert list(from_scores.sheets) == ["systems", "runs", "estimates"]
    for name, table in from_scores.sheets.items():
        pd.testing.assert_frame_equal(table, from_runs.sheets[name])
    assert from_scores.findings == [each for each in from_runs.findings if "kappa" not in each.lower()]


def test_scores_may_have_any_name_and_need_not_be_of_all_the_same_runs():
    header = "run,query_id,vital nuggets\n"
    people = saved("people.csv", header + "a,1,0.9\na,2,0.8\nb,1,0.2\nb,2,0.3\n")
    model = saved("model.csv", header + "c,1,1\nc,2,1\nb,1,0.7\nb,2,0.9\na,1,0.4\na,2,0.2\n")

    done = cli("agree", "--scores", people, model, "--table", "runs", "--format", "csv")

    assert [line.split(",")[2::2] for line in done.stdout.splitlines()[1:]] == [["a", "1", "2"], ["b", "2", "1"]]
    assert 'left out: "c"' in done.stderr and 'The best run changes from "a" to "b"' in done.stderr
    for flags in (["-l", 2], ["--runs", RUNS], ["-q"], ["--table", "labels"], ["--query-info", people]):
        cli("agree", "--scores", people, model, *flags, status=2)
    assert "same name" in cli("agree", "--scores", people, saved("c.csv", header + "c,1,1\n"), status=2).stderr


@pytest.mark.parametrize(("correction", "counts"), [("none", [460, 0, 19, 31, 156]), ("holm", [236, 0, 33, 65, 332])])
def test_public_systems(shared, correction, counts):
    dl19 = shared / "data" / "dl19-assessors"
    sets = dl19 / "nist.qrels", dl19 / "llm/gpt4o-umbrela.qrels"

    agreement = rankeval.agree(*sets, dl19 / "runs", "nDCG@10", correction=correction)

    row = agreement.systems.iloc[0]
    assert row[["tau", "spearman", "tau_ap"]].tolist() == pytest.approx([0.915916, 0.984353, 0.889415], abs=1e-6)
    assert row[DECISIONS].tolist() == counts
    assert f"{sum(counts[1:4])} of 666 significance decisions change" in agreement.findings[1]


def test_a_public_pool_changes_the_order_by_its_coverage(shared):
    dl19 = shared / "data" / "dl19-assessors"

    findings = rankeval.agree(dl19 / "nist.qrels", dl19 / "bm25-pool.qrels", dl19 / "runs", "nDCG@10").findings

    assert "It is coverage" in findings[2] and "tau is 1.00 and not -0.30" in findings[2]
