import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from pandas.testing import assert_frame_equal
from scipy import stats
from support import cli, qrels_text, random_inputs, run_of, run_text, saved, with_cluster

import rankeval

COLLECTIONS = ("news", "trec_covid", "web")
QRELS = "qrels/{collection}.txt"
RUNS = "runs/{run}/{collection}.txt"
SEEDED = "seeded/{run}-{seed}/{collection}.txt"


def qrels_of(collection):
    """The query ids recur in every collection, and their number differs."""
    place = COLLECTIONS.index(collection)
    qrels = list(random_inputs(place)[0].items())[: 25 - 5 * place]
    return {query: {f"{collection}{doc}": grade for doc, grade in docs.items()} for query, docs in qrels}


def run_on(collection, seed):
    run = random_inputs(100 + seed, ties=False, missing=False)[1]
    return {query: {f"{collection}{doc}": score for doc, score in run[query].items()} for query in qrels_of(collection)}


def oracle(collection, seed, level=1):
    values = pytrec_eval.RelevanceEvaluator(qrels_of(collection), {"map"}, level).evaluate(run_on(collection, seed))
    return np.array([values[query]["map"] for query in sorted(values)])


def means(suite, measure="AP"):
    return suite.summary.set_index(["run", "collection"])[measure]


@pytest.fixture(autouse=True)
def files(in_empty_directory):
    for name in COLLECTIONS:
        saved(f"qrels/{name}.txt", qrels_text(qrels_of(name)))
        for seed, run in enumerate(("bm25", "bm25_rm3", "dense")):
            saved(f"runs/{run}/{name}.txt", run_text(run_on(name, seed)))
            saved(f"seeded/my-model-{seed}/{name}.txt", run_text(run_on(name, 10 + seed)))


def test_public_collections_with_and_without_a_group(shared):
    folder = shared / "data" / "many-collections"
    patterns = f"{folder}/{{collection}}/qrels.gz", f"{folder}/{{collection}}/{{run}}.run.gz"
    table = means(rankeval.suite(*patterns, "nDCG@10"), "nDCG@10").unstack()
    expected = [
        [0.505831, 0.479637, 0.445831, 0.594692, 0.395225, 0.484243],
        [0.521581, 0.489569, 0.445517, 0.592693, 0.426185, 0.495109],
        [0.730807, 0.719669, 0.684608, 0.727443, 0.415200, 0.655545],
    ]
    assert table[["dl19", "dl20", "dl21", "covid", "news", "average"]].to_numpy() == pytest.approx(
        np.array(expected), abs=1e-6
    )
    grouped = rankeval.suite(*patterns, "nDCG@10", settings={"collections": {"dl*": {"group": "DL"}}})
    assert means(grouped, "nDCG@10")[:, "average"].tolist() == pytest.approx([0.489005, 0.501478, 0.618112], abs=1e-6)


def test_the_average_is_the_plain_mean_of_the_collections():
    done = cli("suite", QRELS, RUNS, "-m", "AP", "-o", "table.csv", "--check")
    table = pd.read_csv("table.csv")
    expected = [oracle(name, 0).mean() for name in COLLECTIONS]
    assert list(table) == ["run", "collection", "AP", "queries", "missing"]
    assert table["collection"][:4].tolist() == [*COLLECTIONS, "average"]
    assert table["AP"][:4].tolist() == pytest.approx([*expected, np.mean(expected)])
    assert table["queries"][:4].tolist() == [25, 20, 15, 60]
    assert "9 files: 3 runs (bm25, bm25_rm3, dense) on 3 collections" in done.stderr
    assert "ir-measures" in done.stderr


@pytest.mark.parametrize(
    "pattern",
    ["flat/{run}_{collection}.txt", "x/model={run}/{collection}/{collection}.run", "a [b]/{collection}.{run}"],
)
def test_any_layout_gives_the_same_table(pattern):
    for path in Path("runs").glob("*/*.txt"):
        saved(pattern.format(run=path.parent.name, collection=path.stem), path.read_bytes())
    assert_frame_equal(rankeval.suite(QRELS, pattern, "AP").summary, rankeval.suite(QRELS, RUNS, "AP").summary)


def test_dicts_urls_and_named_patterns_give_the_same_table():
    expected = rankeval.suite(QRELS, "bm25=runs/bm25/{collection}.txt", "AP").summary
    qrels = {name: qrels_of(name) for name in COLLECTIONS}
    for runs in (
        {name: run_on(name, 0) for name in COLLECTIONS},
        f"file://{Path.cwd().as_posix()}/runs/bm25/{{collection}}.txt",
    ):
        assert_frame_equal(rankeval.suite(qrels, {"bm25": runs}, "AP").summary, expected)


def test_mteb_names_and_files_meet_beir_qrels():
    for name, spelled in zip(COLLECTIONS, ("News", "TRECCOVID", "WebTrack")):
        content = {"mteb_model_meta": {"model_name": "e5"}, "default": {"test": run_on(name, 0)}}
        saved(f"e5/{spelled}_predictions.json", json.dumps(content))
    pattern = "{run}/{collection}_predictions.json"
    assert "1 file left out" in cli("suite", QRELS, pattern, "-m", "AP").stderr
    suite = rankeval.suite(QRELS, pattern, "AP", settings={"collections": {"WebTrack": {"qrels": "qrels/web.txt"}}})
    assert means(suite)["e5", "average"] == pytest.approx(np.mean([oracle(name, 0).mean() for name in COLLECTIONS]))


def test_qrels_and_notes_beside_the_runs_are_no_runs():
    saved("all/news/qrels.txt", Path("qrels/news.txt").read_bytes())
    saved("all/news/bm25.txt", Path("runs/bm25/news.txt").read_bytes())
    saved("all/news/notes.txt", "Tuned on Monday.\nTry again with more data.\n")
    assert set(rankeval.suite("all/{collection}/qrels.txt", "all/{collection}/{run}.txt").summary["run"]) == {"bm25"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["qrels/news.txt", RUNS], "needs {collection}"),
        ([QRELS, "runs/{run}/news.txt"], "which collection a run was made for"),
        ([QRELS, "runs/{runs}/{collection}.txt"], "Did you mean 'run'"),
        ([QRELS, "none/{run}/{collection}.txt"], "matches no file"),
        ([QRELS, "runs/*/{collection}.txt"], "Tell them apart"),
        ([QRELS, RUNS, "other=runs/dense/{collection}.txt"], "could be read two ways"),
        ([QRELS, RUNS, "--baseline", "bm26"], "Did you mean 'bm25'"),
        ([QRELS, RUNS, "--test", "permutation"], "Name one with --baseline"),
        ([QRELS, RUNS, "--baseline", "bm25", "-q"], "no place for tests"),
        ([QRELS, RUNS, "-o", "runs/bm25/web.txt"], "runs/bm25/web.txt"),
    ],
)
def test_what_cannot_be_followed_is_refused(arguments, message):
    assert message in cli("suite", *arguments, status=2).stderr


def test_a_path_with_two_readings_is_refused():
    shutil.copy("qrels/trec_covid.txt", "qrels/covid.txt")
    saved("flat/bm25_trec_covid.txt", Path("runs/bm25/trec_covid.txt").read_bytes())
    refusal = cli("suite", QRELS, "flat/{run}_{collection}.txt", status=2).stderr
    assert "as run bm25, collection trec_covid; or as run bm25_trec, collection covid" in refusal


@pytest.mark.parametrize("source", ["news", "trec_covid"])
def test_a_run_of_another_collection_is_refused(source):
    shutil.copy(f"runs/dense/{source}.txt", "runs/dense/web.txt")
    done = cli("suite", QRELS, RUNS, "-m", "AP", "-o", "table.csv", status=2)
    assert "runs/dense/web.txt" in done.stderr
    assert pd.read_csv("table.csv").query("run == 'dense'")["AP"].isna().tolist() == [False, False, True, True]


def test_joined_qrels_are_refused():
    qrels = {"q1": {"a": 1}, "q2": {"b": 1}}
    runs = {"x": {"dl19": run_of(q1="a"), "dl20": run_of(q2="b")}}
    with pytest.raises(rankeval.InputError, match="dl19 has the same qrels as dl20"):
        rankeval.suite({"dl19": qrels, "dl20": qrels}, runs, "RR")
    settings = {"collections": {"dl19": {"queries": ["q1"]}, "dl20": {"queries": ["q2"]}}}
    assert rankeval.suite({"dl19": qrels, "dl20": qrels}, runs, "RR", settings=settings).summary["RR"].eq(1).all()


@pytest.mark.parametrize("content", ["Out of memory\n", "run,query_id,doc_id,score\na,1,webdoc1,1\nb,2,webdoc1,1\n"])
def test_a_file_of_a_run_that_is_not_one_run_is_an_error(content):
    saved("runs/dense/web.txt", content)
    assert "Error: runs/dense/web.txt" in cli("suite", QRELS, RUNS, "-m", "AP", status=2).stderr


@pytest.mark.parametrize("name", ["table.tex", "table.md", "table.txt", "table.csv"])
def test_a_table_can_be_written_again(name):
    for measure in ("AP", "RR"):
        cli("suite", QRELS, RUNS, "-m", measure, "-o", name)
    assert "RR" in Path(name).read_text(encoding="utf-8")


def test_numeric_ids_that_meet_by_chance_do_not_hide_the_wrong_collection():
    qrels = {"a": {str(query): {str(query): 1} for query in range(20)}}
    qrels["b"] = {str(query): {str(query + 500 * (query > 0)): 1} for query in range(20)}
    run = {str(query): {"999": 2.0, str(query): 1.0} for query in range(20)}
    with pytest.raises(rankeval.InputError, match="It fits the qrels of a"):
        rankeval.suite(qrels, {"x": {"a": run, "b": run}}, "RR")
    assert means(rankeval.suite(qrels, {"x": {"a": run, "b": run}}, "RR", exact_ids=True), "RR")["x", "b"] == 0.5 / 20


def test_a_run_that_lacks_a_collection_has_a_blank_and_no_average():
    Path("runs/dense/web.txt").unlink()
    done = cli("suite", QRELS, RUNS, "-m", "AP", "--baseline", "bm25")
    assert next(line for line in done.stdout.splitlines() if line.startswith("dense")).split()[-2:] == ["-", "-"]
    assert "no average" in done.stderr
    tests = rankeval.suite(QRELS, RUNS, "AP", baseline="bm25", test="tukey").significance
    assert tests.query("collection == 'average'")["queries"].tolist() == [60, 0]


def test_settings_give_order_labels_groups_measures_and_options():
    saved("paper/chosen.txt", "1\n2\n3\n")
    saved(
        "paper/suite.toml",
        '\ufeff[collections.web]\nlabel = "Web 09"\nrel = 2\nmeasures = ["AP", "RR"]\n'
        '[collections."*e*"]\ngroup = "All"\n[collections.news]\ngroup = "Own"\nqueries = "chosen.txt"\n'
        '[runs.dense]\nlabel = "Ours"\n',
    )
    suite = rankeval.suite(QRELS, RUNS, "AP", settings="paper/suite.toml")
    dense = means(suite)["dense"]
    group = (oracle("web", 2, level=2).mean() + oracle("trec_covid", 2).mean()) / 2
    assert suite.summary["run"][0] == "dense"
    assert list(dense.index) == ["web", "trec_covid", "All", "news", "Own", "average"]
    assert dense["average"] == pytest.approx((group + dense["news"]) / 2)
    assert suite.summary["queries"][3] == 3
    assert np.isnan(means(suite, "RR")["dense", "average"])
    text = rankeval.render(suite, "markdown").decode()
    assert "| run | Web 09 | trec\\_covid | All | news | Own | average |" in text
    assert "| Ours |" in text
    assert "On Web 09, relevant means a grade of 2 or more for AP." in text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[collection.web]\nrel = 2", "Did you mean 'collections'"),
        ("[collections.web]\ndrop_selfhits = true", "Did you mean 'drop_self_hits'"),
        ("[collections.wep]\nrel = 2", "Did you mean 'web'"),
        ("[runs.dens]\nlabel = 'x'", "Did you mean 'dense'"),
        ("[runs.dense]\nrel = 2", 'no key "rel"'),
        ("[runs.dense.v2]\nlabel = 'x'", "quotation marks"),
        ("[collections.web]\nrel = 'high'", "must be a number"),
        ("[collections.web]\nlabel = 'news'", 'called "news"'),
        ("[collections.'w*']\nrel = 1\n[collections.'*b']\nrel = 2", "two globs"),
        ("[collections.'*']\nmeasures = 'RR'", "would be ignored"),
        ("[collections.w*]", "not valid TOML"),
    ],
)
def test_wrong_settings_are_refused(content, message):
    assert message in cli("suite", QRELS, RUNS, "-m", "AP", "--settings", saved("s.toml", content), status=2).stderr


def test_seeds_are_averaged_for_each_query():
    suite = rankeval.suite(QRELS, [RUNS, SEEDED], "AP", baseline="bm25", correction="none")
    rows = suite.summary.set_index(["run", "collection"]).loc["my-model"]
    by_seed = np.array([[oracle(name, seed).mean() for seed in (10, 11, 12)] for name in COLLECTIONS])
    assert rows["AP"].tolist() == pytest.approx([*by_seed.mean(axis=1), by_seed.mean()])
    assert rows["AP sd"].tolist() == pytest.approx([*by_seed.std(axis=1, ddof=1), by_seed.mean(axis=0).std(ddof=1)])
    assert rows["seeds"].tolist() == [3] * 4
    averaged = np.mean([oracle("web", seed) for seed in (10, 11, 12)], axis=0)
    assert rows["AP p_adjusted vs bm25"]["web"] == pytest.approx(stats.ttest_rel(averaged, oracle("web", 0)).pvalue)
    assert f"{by_seed.mean():.4f}±{rows['AP sd']['average']:.4f}" in repr(suite)


@pytest.mark.parametrize("test", ["t", "bootstrap", "wilcoxon"])
def test_each_collection_is_tested_as_compare_tests_it(test):
    suite = rankeval.suite(QRELS, RUNS, "AP", baseline=["bm25", "dense"], test=test)
    expected = suite.collections["web"].compare(["bm25", "dense"], test=test)
    assert ("are not tested" in " ".join(repr(suite).split())) == (test == "wilcoxon")
    found = suite.significance.query("collection == 'web'").reset_index(drop=True)
    assert_frame_equal(found.drop(columns="collection"), expected, check_dtype=False)


def test_the_average_is_tested_with_queries_paired_within_collections():
    row = rankeval.suite(QRELS, RUNS, "AP", baseline="bm25").significance.iloc[-1]
    differences = [oracle(name, 2) - oracle(name, 0) for name in COLLECTIONS]
    delta = np.mean([each.mean() for each in differences])
    variances = np.array([each.var(ddof=1) / len(each) / 9 for each in differences])
    freedom = variances.sum() ** 2 / sum(part**2 / (len(each) - 1) for part, each in zip(variances, differences))
    assert (row["collection"], row["delta"]) == ("average", pytest.approx(delta))
    assert row["p"] == pytest.approx(2 * stats.t.sf(abs(delta) / variances.sum() ** 0.5, freedom))


@pytest.mark.parametrize("test", ["t", "permutation"])
def test_the_test_of_the_average_holds_its_error_rate(test):
    """Each of 400 measures is one trial, in which two runs are equally good. The small collection is the noisy one."""
    sizes = {"small": 15, "medium": 50, "large": 300}
    chance = np.random.default_rng(0)

    @rankeval.measure("Noise")
    def noise(ranking, *, cutoff: rankeval.RequiredCutoff):
        return chance.beta(1, 3, len(ranking.length)) * 15 / len(ranking.length) ** 0.5

    qrels = {name: {f"{name}{query}": {"a": 1} for query in range(size)} for name, size in sizes.items()}
    run = {name: run_of(**dict.fromkeys(queries, "a")) for name, queries in qrels.items()}
    trials = [f"Noise@{trial}" for trial in range(1, 401)]
    more = {} if test == "t" else {"resamples": 400}
    suite = rankeval.suite(qrels, {"a": run, "b": run}, trials, baseline="a", test=test, workers=1, **more)
    p = suite.significance.query("collection == 'average'")["p"]
    assert 0.025 <= (p < 0.05).mean() <= 0.075


@pytest.mark.parametrize("name", ["suite.json", "suite.parquet"])
@pytest.mark.parametrize("per_query", [False, True])
def test_a_saved_suite_opens_whole(name, per_query):
    Path("runs/dense/web.txt").unlink()
    saved("weights.csv", "query_id,w\n" + "".join(f"{query},{query}\n" for query in range(1, 26)))
    own = {"web": {"measures": ["AP", "NumRet"]}, "news": {"query_info": "weights.csv", "weights": "w", "group": "G"}}
    suite = rankeval.suite(QRELS, [RUNS, SEEDED], "AP", settings={"collections": own}, baseline="bm25", check=True)
    suite.write(name, per_query=per_query)
    again = rankeval.read_report(name)
    for table in ("summary", "significance", "problems", *["per_query"] * per_query):
        assert_frame_equal(getattr(again, table), getattr(suite, table), check_dtype=table != "per_query")
    assert rankeval.render(again, "latex") == rankeval.render(suite, "latex")
    assert str(again.check) == str(suite.check)
    if not per_query:
        with pytest.raises(rankeval.UsageError, match="-q"):
            again.with_tests("dense")


def test_update_scores_only_what_changed_and_keeps_rows_after_an_error():
    command = "suite", QRELS, RUNS, SEEDED, "-m", "AP", "--update", "-o", "suite.parquet"
    assert "Scored 18 runs, and reused 0" in cli(*command).stderr
    saved("runs/dense/web.txt", run_text(run_on("web", 7)))
    shutil.rmtree("runs/bm25_rm3")
    assert "Scored 1 run, and reused 14" in cli(*command).stderr
    expected = rankeval.suite(QRELS, [RUNS, SEEDED], "AP").summary
    assert_frame_equal(rankeval.read_report("suite.parquet").summary, expected)
    saved("runs/dense/web.txt", run_text(run_on("web", 8)) + "1 Q0 d 1 oops tag\n")
    cli(*command, status=2)
    assert_frame_equal(rankeval.read_report("suite.parquet").summary, expected)


def test_the_workbook_shows_runs_against_collections_in_the_order_asked_for():
    pytest.importorskip("python_calamine")
    settings = {"runs": {"dense": {"label": "Ours"}}}
    suite = rankeval.suite(QRELS, RUNS, "AP", settings=settings, output="t.xlsx", sort="AP", per_query=True)
    sheets = pd.read_excel("t.xlsx", sheet_name=None, engine="calamine")
    averages = means(suite)[:, "average"].sort_values(ascending=False).rename({"dense": "Ours"})
    assert list(sheets["AP"]) == ["run", *COLLECTIONS, "average"]
    assert sheets["AP"]["run"].tolist() == list(averages.index)
    assert sheets["AP"]["average"].tolist() == pytest.approx(averages.tolist())
    assert len(sheets["per_query"]) == 3 * 60


@with_cluster
def test_a_cluster_gives_the_local_table():
    from distributed import Client, LocalCluster

    settings = {"n_workers": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**settings) as cluster, Client(cluster) as client:
        remote = rankeval.suite(QRELS, RUNS, "AP", executor=client)
    assert_frame_equal(remote.per_query, rankeval.suite(QRELS, RUNS, "AP").per_query)
