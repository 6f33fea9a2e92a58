import json
import re
import shlex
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


BEIR_AND_MTEB = {
    "trec-covid": "TRECCOVID",
    "fiqa": "FiQA2018",
    "quora": "QuoraRetrieval",
    "webis-touche2020": "Touche2020",
    "dbpedia-entity": "DBPedia",
    "cqadupstack/tex": "CQADupstackTexRetrieval",
    "cqadupstack/gis": "CQADupstackGisRetrieval",
}


@pytest.mark.parametrize(
    "pattern", ["results/{run}/{collection}.run.trec", "results/{run}/{collection}_predictions.json"]
)
def test_beir_and_mteb_layouts_count_every_collection_and_the_forums_once(pattern):
    for rank, (name, task) in enumerate(BEIR_AND_MTEB.items(), 1):
        saved(f"datasets/{name}/qrels/test.tsv", f"query-id\tcorpus-id\tscore\nq{rank}\td{rank}\t1\n")
        run = run_of(**{f"q{rank}": "d1 d2 d3 d4 d5 d6 d7"})
        saved(f"results/e5/{name}.run.trec", run_text(run))
        content = {"mteb_model_meta": {"model_name": "e5"}, "default": {"test": run}}
        saved(f"results/e5/{task}_predictions.json", json.dumps(content))
    found = means(rankeval.suite("datasets/{collection}/qrels/test.tsv", pattern, "RR"), "RR")["e5"]
    assert found["cqadupstack"] == pytest.approx((1 / 6 + 1 / 7) / 2)
    assert found["average"] == pytest.approx((1 + 1 / 2 + 1 / 3 + 1 / 4 + 1 / 5 + found["cqadupstack"]) / 6)


@pytest.mark.parametrize("name", ["WebTrack", "forum/x"])
def test_a_run_without_qrels_is_refused_until_the_settings_say_what_it_is(name):
    Path("runs/bm25/web.txt").replace(saved(f"runs/bm25/{name}.txt", ""))
    pattern = "bm25=runs/bm25/{collection}.txt"
    with pytest.raises(rankeval.InputError) as caught:
        rankeval.suite(QRELS, pattern, "AP")
    assert caught.value.problem.code == "no-qrels"
    each = [oracle(collection, 0).mean() for collection in COLLECTIONS]
    for settings, expected in (({"qrels": "qrels/web.txt"}, each), ({"skip": True}, each[:2])):
        suite = rankeval.suite(QRELS, pattern, "AP", settings={"collections": {name: settings}})
        assert means(suite)["bm25", "average"] == pytest.approx(np.mean(expected))


def test_a_collection_with_qrels_can_be_skipped_too():
    suite = rankeval.suite(QRELS, RUNS, "AP", settings={"collections": {"w*": {"skip": True}}})
    assert list(means(suite)["bm25"].index) == ["news", "trec_covid", "average"]


def test_old_copies_notes_and_runs_below_the_qrels_are_no_collections():
    expected = rankeval.suite(QRELS, RUNS, "AP").summary
    saved("runs/bm25/old/news.txt", run_text(run_on("news", 5)))
    saved("runs/bm25/notes.txt", "Tuned on Monday.\nTry again with more data.\n")
    shutil.copytree("runs", "qrels/runs")
    shutil.rmtree("qrels/runs/bm25/old")
    assert_frame_equal(rankeval.suite(QRELS, f"qrels/{RUNS}", "AP").summary, expected)
    assert_frame_equal(rankeval.suite(QRELS, RUNS, "AP").summary, expected)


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
        ([QRELS, RUNS, "--margin", "0.01"], "Name one with --baseline"),
        ([QRELS, RUNS, "--baseline", "bm25", "--fixed-seeds"], "there are none"),
        ([QRELS, RUNS, SEEDED, "--baseline", "bm25", "--test", "permutation"], "--fixed-seeds"),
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
    assert next(line for line in done.stdout.splitlines() if line.startswith("dense  ")).split()[-2:] == ["-", "-"]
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
        ("[runs.dense]\nrel = 2", "is for collections"),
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
    suite = rankeval.suite(QRELS, [RUNS, SEEDED], "AP", baseline="bm25", correction="none", fixed_seeds=True)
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
    options = {"baseline": ["bm25", "dense"], "test": test, "margin": "30%"}
    suite = rankeval.suite(QRELS, RUNS, "AP", **options)
    runs = {run: f"runs/{run}/web.txt" for run in ("bm25", "bm25_rm3", "dense")}
    expected = rankeval.compare("qrels/web.txt", runs, "AP", **options)
    assert ("are not tested" in " ".join(repr(suite).split())) == (test == "wilcoxon")
    found = suite.significance.query("collection == 'web'").reset_index(drop=True)
    assert_frame_equal(found.drop(columns="collection"), expected)


def test_the_test_allows_for_the_seeds_variance():
    """Every query agrees that these checkpoints differ, but the seeds' means overlap."""
    ranks = {"a": (1, 3, 4), "b": (2, 2, 6)}
    queries = [f"q{number}" for number in range(50)]
    qrels = {"c": {query: {"d": 1} for query in queries}}
    runs = {
        name: {"c": [run_of(**dict.fromkeys(queries, " ".join([*"uvwxyz"[: rank - 1], "d"]))) for rank in seeds]}
        for name, seeds in ranks.items()
    }
    suite = rankeval.suite(qrels, runs, "RR", baseline="a")
    error = np.sqrt(sum(stats.sem(1 / np.array(seeds)) ** 2 for seeds in ranks.values()))
    row = suite.significance.iloc[0]
    assert 2 * stats.t.sf(abs(row["delta"]) / error, 4) <= row["p"] <= 2 * stats.t.sf(abs(row["delta"]) / error, 2)
    assert row["verdict"] == "not significant"
    assert suite.with_tests("a", fixed_seeds=True).significance["verdict"][0] == "worse"


def test_an_average_is_not_tested_where_the_seeds_differ():
    Path("seeded/my-model-0/web.txt").unlink()
    tests = rankeval.suite(QRELS, [RUNS, SEEDED], "AP", baseline="bm25").significance.query("run == 'my-model'")
    assert tests["p"].isna().tolist() == [False, False, False, True]


def pooled_from_one_run():
    """The new run starts with a relevant document, which was judged only on b."""
    for name, grades in (("a", {"good": 1, "bad": 0}), ("b", {"good": 1, "bad": 0, "unseen": 1})):
        queries = [f"{name}{number}" for number in range(8)]
        saved(f"pooled/{name}.qrels", qrels_text(dict.fromkeys(queries, grades)))
        for run, docs in (("old", "good bad"), ("new", "unseen good bad")):
            saved(f"pooled/{run}/{name}.txt", run_text(run_of(**dict.fromkeys(queries, docs))))
    return "suite", "pooled/{collection}.qrels", "pooled/{run}/{collection}.txt", "-m", "RR@10", "--baseline", "old"


def test_a_mark_of_doubt_goes_once_the_printed_pool_is_judged():
    command = pooled_from_one_run()
    done = cli(*command)
    assert ["new", "0.5000▼?", "1.0000", "0.7500▼?"] in map(str.split, done.stdout.splitlines())
    assert "2 depend on unjudged documents" in " ".join(done.stdout.split())
    assert "8 documents are still to judge" in done.stderr
    (pool,) = re.findall("`rankeval (pool .*?)`", done.stderr)
    cli(*shlex.split(pool))
    judged = pd.read_csv("pool-a.csv")[["query_id", "doc_id"]].assign(relevance=1)
    cli("merge", "pooled/a.qrels", saved("judged.csv", judged.to_csv(index=False)), "-o", "merged.qrels")
    Path("merged.qrels").replace("pooled/a.qrels")
    done = cli(*command)
    assert "?" not in done.stdout and "still to judge" not in done.stderr


def test_an_update_keeps_the_marks_of_doubt():
    command = *pooled_from_one_run(), "--update", "-o", "suite.parquet"
    assert cli(*command).stdout == cli(*command).stdout
    assert "▼?" in repr(rankeval.read_report("suite.parquet"))


def test_qrels_of_only_relevant_documents_give_no_doubt():
    command = pooled_from_one_run()
    saved("pooled/a.qrels", qrels_text({f"a{number}": {"good": 1} for number in range(8)}))
    done = cli(*command)
    assert "0.5000▼ " in done.stdout and "?" not in done.stdout and "unjudged" not in done.stderr
    assert "On a, the qrels list only relevant documents" in " ".join(done.stdout.split())


def test_a_margin_on_the_average_is_two_one_sided_tests():
    suite = rankeval.suite(QRELS, RUNS, "AP", baseline="bm25", margin=0.1, correction="none")
    row = suite.significance.iloc[-1]
    variances = np.array([stats.sem(oracle(name, 2) - oracle(name, 0)) ** 2 / 9 for name in COLLECTIONS])
    freedom = variances.sum() ** 2 / (variances**2 / [24, 19, 14]).sum()
    assert row["p_lower"] == pytest.approx(stats.t.sf((row["delta"] + 0.1) / variances.sum() ** 0.5, freedom))
    assert suite.summary["AP margin_verdict vs bm25"].iloc[-1] == row["margin_verdict"] == "equivalent"
    assert f"{row['mean']:.4f}≈" in repr(suite)


def test_the_finding_comes_first_and_one_collection_has_no_average():
    runs = {"x": {"c": run_of(q="b a")}, "y": {"c": run_of(q="a b")}}
    text = repr(rankeval.suite({"c": {"q": {"a": 1}}}, runs, ["Judged@1", "RR"]))
    assert text.startswith("By RR, y is best on c (1.0000).\n")
    assert "average" not in text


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
    settings = {"collections": own, "runs": {"bm25*": {"group": "Sparse", "latex": "$x$", "size": 3}}}
    suite = rankeval.suite(QRELS, [RUNS, SEEDED], "AP", settings=settings, baseline="bm25", margin=0.1, check=True)
    suite.write(name, per_query=per_query)
    again = rankeval.read_report(name)
    for table in ("summary", "significance", "problems", *["per_query"] * per_query):
        assert_frame_equal(getattr(again, table), getattr(suite, table), check_dtype=table != "per_query")
    assert rankeval.render(again, "latex") == rankeval.render(suite, "latex")
    assert str(again.check) == str(suite.check)
    if per_query:
        decided = ["mean", "p_adjusted", "verdict", "margin_verdict"]
        assert_frame_equal(again.with_tests("bm25", margin=0.1).significance[decided], suite.significance[decided])
    else:
        with pytest.raises(rankeval.UsageError, match="per_query"):
            again.with_tests("dense")


@pytest.mark.parametrize("format", ["csv", "tsv", "json", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("per_query", [False, True])
@pytest.mark.parametrize("runs", [RUNS, SEEDED])
@pytest.mark.parametrize("skipped", ["*e*", "none"])
def test_a_suite_read_as_scores_has_the_same_means_or_is_refused(format, per_query, runs, skipped):
    saved("weights.csv", "query_id,w\n" + "".join(f"{query},{query}\n" for query in range(1, 26)))
    settings = {"collections": {"news": {"skip": False}} | ({} if skipped == "none" else {skipped: {"skip": True}})}
    options = {"no_relevant": "skip", "rel": 3, "query_info": "weights.csv", "weights": "w", "settings": settings}
    suite = rankeval.suite(QRELS, runs, "AP", **options)
    suite.write(f"suite.{format}", per_query=per_query)
    if per_query and (runs, skipped) == (RUNS, "*e*") and format in ("csv", "tsv", "jsonl", "xlsx"):
        scores = rankeval.read_scores(f"suite.{format}")
        assert scores.summary["AP"].tolist() == pytest.approx(means(suite)[:, "average"].tolist())
    else:
        with pytest.raises(rankeval.InputError):
            rankeval.read_scores(f"suite.{format}")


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
