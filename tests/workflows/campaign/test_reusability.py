"""Leaving one team out, against set arithmetic and pytrec_eval."""

import numpy as np
import pytest
import pytrec_eval
from support import QRELS, RUNS, SAMPLE, cli, random_inputs, run_of, saved

import rankeval

TEAMS = {"run0": "A", "run1": "A", "run2": "B", "run3": "C", "run4": "C"}


def top_pairs(run, depth):
    return {
        (query, doc) for query, docs in run.items() for _, doc in sorted(zip(docs.values(), docs), reverse=True)[:depth]
    }


def unique_pairs(runs, team, pooled, depth):
    ours = [top_pairs(runs[name], depth) for name in pooled if TEAMS[name] == team]
    theirs = [top_pairs(runs[name], depth) for name in pooled if TEAMS[name] != team]
    return set().union(*ours).difference(*theirs)


@pytest.mark.parametrize(
    ("measure", "pooled"), [("map", None), ("ndcg_cut_10", ["run0", "run2", "run3"]), ("bpref", ["run1"])]
)
def test_against_set_arithmetic(measure, pooled):
    qrels = random_inputs(9, grades=(0, 0, 0, 1, 2))[0]
    runs = {name: random_inputs(seed)[1] for seed, name in enumerate(TEAMS)}

    def mean(run, without):
        # A query that has lost every judgment stays in the mean.
        rest = {
            query: {doc: grade for doc, grade in docs.items() if (query, doc) not in without}
            for query, docs in qrels.items()
        }
        values = pytrec_eval.RelevanceEvaluator({q: docs for q, docs in rest.items() if docs}, {measure}).evaluate(run)
        return sum(each[measure] for each in values.values()) / len(qrels)

    table = rankeval.report(qrels, runs, measure, teams=TEAMS, pooled=pooled, pool_depth=8).reusability

    scores = {name: mean(run, set()) for name, run in runs.items()}
    assert list(table) == [
        "run",
        "team",
        "unique_judged",
        "unique_relevant",
        "score",
        "left_out",
        "change",
        "ranks_lost",
    ]
    for name, team, *found in table.to_numpy().tolist():
        unique = unique_pairs(runs, team, pooled or runs, 8)
        grades = [qrels[query][doc] for query, doc in unique if doc in qrels.get(query, ())]
        left_out = mean(runs[name], unique)
        others = np.array([score for other, score in scores.items() if other != name])
        ranks_lost = (others > left_out).sum() - (others > scores[name]).sum()
        expected = [len(grades), np.count_nonzero(grades), scores[name], left_out, left_out - scores[name], ranks_lost]
        assert found == pytest.approx(expected)


def test_a_query_that_loses_its_relevant_documents_still_counts():
    qrels = {"1": {"a": 1}, "2": {"b": 1}, "3": {"c": 0}}
    runs = {"run0": run_of(**{"1": "a", "2": "b", "3": "c"}), "run2": run_of(**{"1": "x a", "2": "x", "3": "c"})}

    table = rankeval.report(qrels, runs, "AP", teams=TEAMS, no_relevant="skip").reusability

    assert table["left_out"].tolist() == [(1 + 0) / 2, (0.5 + 0) / 2]


@pytest.mark.parametrize("measure", ["alpha_nDCG@10", "Compat(convention='ir-measures')"])
def test_measures_that_need_subtopics_or_scores(measure):
    lines = (SAMPLE / "subtopics.txt" if "alpha" in measure else QRELS).read_text(encoding="utf-8").splitlines()
    qrels = saved("all.qrels", "\n".join(lines))
    runs = {"run0": RUNS / "bm25.txt", "run2": RUNS / "dense.txt"}
    ours, theirs = ({*map(tuple, rankeval.pool(run, depth=3).iloc[:, :2].to_numpy())} for run in runs.values())
    rest = saved("rest.qrels", "\n".join(line for line in lines if tuple(line.split()[::2]) not in ours - theirs))

    table = rankeval.report(qrels, runs, measure, teams=TEAMS, pool_depth=3).reusability.set_index("run")

    assert table["left_out"]["run0"] == pytest.approx(rankeval.evaluate(rest, runs["run0"], measure).summary.iloc[0, 1])
    assert table["change"]["run0"] != 0


def test_the_list_of_pooled_runs_is_checked():
    teams = ["--teams", SAMPLE / "teams.txt"]
    pooled = ["--pooled", saved("pooled.txt", "bm25.txt\ndense\n")]

    cli("report", QRELS, RUNS, *teams, *pooled)
    assert "--teams" in cli("report", QRELS, RUNS, *pooled, status=2).stderr
    assert "order of ties" in cli("report", QRELS, RUNS, *teams, *pooled, "--ties", "best", status=2).stderr
    assert '"dense"' in cli("report", QRELS, RUNS / "bm25.txt", *teams, *pooled, status=2).stderr
