import math
import random
import shutil

import ir_measures
import numpy as np
import oracles
import pytest
import pytrec_eval
from mended_ir_measures import parse_measure
from sklearn.metrics import ndcg_score
from support import by_query, cli, graded, random_inputs, run_of, saved, value

import rankeval

SEEDS = (0, 1, 2)


def test_every_measure_has_an_independent_expected_value():
    names = [
        *(*oracles.IR_MEASURES, *oracles.DIVERSITY, *oracles.PYTREC_EVAL, *oracles.RANX, *oracles.NTCIR),
        *(*oracles.BY_HAND, *oracles.GROUPED, *oracles.PREFERENCES, *oracles.SAMPLED, *oracles.TWO_RUNS),
    ]
    tested = {rankeval.list_measures(name)["measure"].item() for name in names}
    assert tested == set(rankeval.list_measures().query("family != 'Your own'")["measure"])


def test_every_measure_of_ir_measures_is_among_them():
    theirs = {measure.NAME for measure in ir_measures.measures.registry.values()}
    assert theirs <= set(rankeval.list_measures()["spellings"].explode())


def from_ir_measures(name, qrels, run):
    """Alone, since measures that are asked for together can corrupt each other."""
    return {row.query_id: row.value for row in ir_measures.iter_calc([parse_measure(name)], qrels, run)}


@pytest.mark.parametrize("name", oracles.IR_MEASURES)
def test_agrees_with_ir_measures(name):
    is_from_gdeval = name.startswith("ERR") or "exp-log2" in name  # It prints five decimals.
    if is_from_gdeval and not shutil.which("perl"):
        pytest.skip("perl is not installed")
    for seed in SEEDS:
        qrels, run = random_inputs(seed)
        if name.startswith("Accuracy"):  # It divides by zero unless something irrelevant is retrieved.
            run = {query: docs | {"unjudged": 2.25} for query, docs in run.items() if query in qrels}
        ours = by_query(qrels, run, name, convention="ir-measures")
        ours = {query: found for query, found in ours.items() if not math.isnan(found)}
        assert ours == pytest.approx(from_ir_measures(name, qrels, run), abs=5.1e-6 if is_from_gdeval else 1e-9)


@pytest.mark.parametrize("name", oracles.DIVERSITY)
def test_agrees_with_ndeval(name):
    for seed in SEEDS:
        (judged, run), chance = random_inputs(seed), random.Random(seed)
        qrels = [
            ir_measures.Qrel(query, doc, chance.choice([-1, 0, 0, 1, 2]) if place else 1, str(subtopic))
            for query, docs in judged.items()
            for place, doc in enumerate(docs)
            for subtopic in chance.sample(range(1, 6), chance.randint(1, 4))
        ]
        ours = by_query(qrels, run, name, convention="ir-measures")
        assert ours == pytest.approx(from_ir_measures(name, qrels, run), abs=1e-9)


@pytest.mark.parametrize("name", oracles.PYTREC_EVAL)
def test_agrees_with_trec_eval_9(name):
    for seed in SEEDS:
        qrels, run = random_inputs(seed, missing=False, grades=(0, 0, 1, 1, 2, 3))
        found = pytrec_eval.RelevanceEvaluator(qrels, {name}).evaluate(run)
        theirs = {query: next(iter(values.values())) for query, values in found.items()}
        ours = by_query(qrels, run, name, convention="trec_eval-9")
        if name.startswith("gm_"):
            ours = {query: math.log(max(each, 0.00001)) for query, each in ours.items()}
            assert value(qrels, run, name) == pytest.approx(math.exp(np.mean(list(theirs.values()))))
        assert ours == pytest.approx(theirs, abs=1e-9)


@pytest.mark.parametrize("name", oracles.NTCIR)
def test_agrees_with_ntcireval(name):
    from pyNTCIREVAL import Labeler, metrics

    qrels, run = random_inputs(4, ties=False, missing=False, grades=(0, 1, 2, 3))
    ours = by_query(qrels, run, name)
    for query, docs in run.items():
        labeler = Labeler(qrels[query])
        counts = labeler.compute_per_level_doc_num(4)
        if sum(counts[1:]):
            metric = {
                "Q": metrics.QMeasure(counts, [1, 2, 3], 1),
                "Q@5": metrics.QMeasure(counts, [1, 2, 3], 1, 5),
                "Q(beta=0.5)": metrics.QMeasure(counts, [1, 2, 3], 0.5),
            }.get(name, metrics.nERR(counts, [1, 2, 3], 10))
            assert ours[query] == pytest.approx(metric.compute(labeler.label(sorted(docs, key=docs.get)[::-1])))


@pytest.mark.parametrize("cutoff", [1, 5, 50])
def test_linear_ndcg_agrees_with_scikit_learn(cutoff):
    chance = np.random.default_rng(cutoff)
    grades, scores = chance.integers(0, 4, (20, 30)), chance.random((20, 30))
    qrels, run = ({query: dict(enumerate(row)) for query, row in enumerate(each.tolist())} for each in (grades, scores))
    assert value(qrels, run, f"nDCG@{cutoff}") == pytest.approx(ndcg_score(grades, scores, k=cutoff), abs=1e-12)


@pytest.mark.parametrize("name", oracles.BY_HAND)
def test_worked_value(name):
    assert value(oracles.BY_HAND_QRELS, run_of(q=oracles.BY_HAND_RUN), name) == pytest.approx(oracles.BY_HAND[name])


@pytest.mark.parametrize("name", [*oracles.GROUPED, *oracles.PREFERENCES])
def test_worked_value_with_groups(name):
    qrels = saved("qrels", oracles.GROUPED_QRELS if name in oracles.GROUPED else oracles.PREFERENCE_QRELS)
    expected = (oracles.GROUPED | oracles.PREFERENCES)[name]
    assert value(qrels, run_of(q=oracles.GROUPED_RUN), name) == pytest.approx(expected)


def test_preferences_of_subgroups_are_chained_and_count_once():
    qrels = saved("qrels", "q g s1 a 3\nq g s1 b 2\nq g s2 b 2\nq g s2 c 1\nq g s3 a 2\nq g s3 b 1\n")
    assert value(qrels, run_of(q="b a c"), "prefs_simp") == 2 / 3
    with pytest.raises(rankeval.InputError, match="cycle"):
        value(saved("qrels", qrels.read_text() + "q g s4 c 2\nq g s4 a 1\n"), run_of(q="a"), "prefs_simp")


def test_diversity_goes_deeper_than_twenty():
    qrels = [ir_measures.Qrel("q", "d25", 1, "1")]
    assert value(qrels, graded(*[0] * 30)[1], "alpha_nDCG@30") == pytest.approx(1 / math.log2(26))


def test_fractional_grades_are_kept():
    assert value(*graded(0.5, 1.5), "DCG") == pytest.approx(0.5 + 1.5 / math.log2(3))
    assert value(*graded(0.5, 1.5), "RR") == 1
    assert value(*graded(0.5, 1.5), "RR", rel=1) == 1 / 2


def test_max_grade_follows_the_qrels_above_four():
    assert value(*graded(3), "ERR") == 7 / 16
    assert value(*graded(5), "ERR") == 31 / 32
    with pytest.raises(rankeval.MeasureError, match="grade of 5"):
        value(*graded(5), "ERR(max_grade=4)")


def test_a_huge_cutoff_or_grade_costs_nothing():
    assert value(*graded(10**15, 0), f"nDCG@{10**17}") == 1
    assert value(*graded(10**15, 0), f"P@{10**17}") == 1e-17


PLUGIN = '''
from rankeval import Cutoff, JudgedRanking, measure

@measure("GradeSum")
def grade_sum(ranking: JudgedRanking, *, cutoff: Cutoff = None, scale=1):
    """The grades in the top k, added up."""
    hits = ranking.top(cutoff).relevant(None)
    return hits.shares(scale * hits.grade)
'''


def test_a_measure_of_your_own_works_like_ours():
    plugin = ["--plugin", saved("mine.py", PLUGIN)]
    files = saved("qrels", "q 0 a 3\nq 0 b 2\n"), saved("run", "q Q0 a 1 2 x\nq Q0 b 2 1 x\n")
    assert "30.0000" in cli("eval", *files, "-m", "GradeSum(scale=10)@1", *plugin).stdout
    assert "added up" in cli("measures", "GradeSum", *plugin).stdout


def test_a_measure_of_your_own_cannot_take_one_of_our_names():
    with pytest.raises(rankeval.MeasureError, match="cannot be named"):
        rankeval.measure("map")(lambda ranking: ranking.length)


def test_compat_follows_its_authors():
    qrels, run = random_inputs(8, ties=False, missing=False)
    run = {query: {doc: score - 500 for doc, score in docs.items()} for query, docs in run.items()}

    def overlap(one, other):
        return sum(0.9 ** (depth - 1) * len({*one[:depth]} & {*other[:depth]}) / depth for depth in range(1, 1001))

    for query, ours in by_query(qrels, run, "Compat(p=0.9)").items():
        ranked = sorted(run[query], key=run[query].get, reverse=True)
        relevant = [doc for doc in dict.fromkeys([*ranked, *qrels[query]]) if qrels[query].get(doc, 0) > 0]
        ideal = sorted(relevant, key=qrels[query].get, reverse=True)
        assert ours == pytest.approx(overlap(ranked, ideal) / overlap(ideal, ideal) if ideal else 0)


@pytest.mark.parametrize("name, stated", [("ERR", "max_grade"), ("nERR", "max_grade"), ("INST", "max_rel")])
def test_one_stray_grade_does_not_rescale_a_measure(name, stated):
    lines = "".join(f"{query} 0 a 3\n" for query in range(200))
    run = {query: {"a": 1} for query in range(200)}
    qrels = saved("qrels", lines + "0 0 b 10\n")
    with pytest.raises(rankeval.InputError, match=f"qrels:201: the grade 10.*{stated}"):
        value(qrels, run, name)
    assert (
        by_query(qrels, run, f"{name}({stated}=3)")["1"]
        == by_query(saved("clean", lines), run, f"{name}({stated}=3)")["1"]
    )
    result = rankeval.evaluate(qrels, run)
    assert "ERR@10" not in result.summary and "left-out" in set(result.problems["code"])
