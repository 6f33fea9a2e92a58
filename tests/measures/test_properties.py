"""What must not change a value."""

from collections import Counter

import oracles
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import by_query, qrels_text, random_inputs, run_of, saved, value

import rankeval
from rankeval.measures.registry import REGISTRY

MEASURES = ["AP", "nDCG@5", "ERR", "RR@3", "Bpref", "Judged@4", "NumRet", "infAP", "G", "INST"]
EVERY_MEASURE = [
    *(name.replace("Accuracy", "PairAccuracy") for name in oracles.IR_MEASURES),
    *oracles.DIVERSITY,
    *oracles.PYTREC_EVAL,
    *oracles.RANX,
    *oracles.NTCIR,
    *oracles.BY_HAND,
    *oracles.GROUPED,
    *oracles.PREFERENCES,
]

ids = st.builds(
    "{}{}".format, st.sampled_from(["", "0", "long-common-prefix-" * 2]), st.text("ab0é", min_size=1, max_size=9)
)
scores = st.sampled_from([0.0, -0.0, 1.0, 1.00000001, 2.5, -3.0, 1e300, float("inf")])


@st.composite
def inputs(draw):
    docs = st.sampled_from(draw(st.lists(ids, min_size=1, max_size=12, unique=True)))
    queries = draw(st.lists(ids, min_size=1, max_size=5, unique=True))
    qrels = {query: draw(st.dictionaries(docs, st.integers(-1, 3), min_size=1)) for query in queries}
    return qrels, {query: draw(st.dictionaries(docs, scores, min_size=1)) for query in queries}


def lines_of(run):
    return [f"{query} Q0 {doc} 0 {score!r} tag\n" for query, docs in run.items() for doc, score in docs.items()]


def scored(qrels, run, **options):
    return rankeval.evaluate(qrels, {"run": run}, MEASURES, **options).per_query


def assert_same(one, other):
    pd.testing.assert_frame_equal(one, other, check_exact=True)


@given(inputs())
def test_the_order_is_that_of_a_plain_sort(pair):
    qrels, run = pair
    expected = {}
    for query, docs in run.items():
        ranked = sorted(docs, key=lambda doc: (docs[doc], doc.encode()), reverse=True)
        expected[query] = sum(0.5**rank * max(qrels[query].get(doc, 0), 0) for rank, doc in enumerate(ranked, 1))
    assert by_query(qrels, run, "rbp.50") == expected


@given(inputs(), st.data(), st.integers(1, 400), st.integers(1, 4))
def test_line_order_block_size_and_workers(pair, data, block_size, workers):
    qrels, run = pair
    lines = data.draw(st.just(lines_of(run)) | st.permutations(lines_of(run)))
    path = saved("run", "".join(lines))
    assert_same(scored(qrels, path, block_size=block_size, workers=workers), scored(qrels, run))


@given(inputs(), st.data(), st.integers(1, 400))
def test_row_order_in_memory(pair, data, block_size):
    judged, run = ([(query, *item) for query, docs in each.items() for item in docs.items()] for each in pair)
    shuffled = data.draw(st.permutations(judged)), data.draw(st.permutations(run))
    assert_same(scored(*shuffled, block_size=block_size), scored(*pair))


@given(inputs(), inputs(), st.integers(1, 3))
def test_other_runs_in_the_batch(pair, other, workers):
    qrels, run = pair
    runs = {"before": other[1], "run": run, "after": other[1] | run}
    table = rankeval.evaluate(qrels, runs, MEASURES, errors="collect", workers=workers).per_query
    assert_same(table[table["run"] == "run"].reset_index(drop=True), scored(qrels, run))


@given(inputs(), st.data(), st.integers(1, 400))
def test_forced_key_collisions(pair, data, block_size):
    qrels, run = pair
    expected, path = scored(qrels, run), saved("run", "".join(data.draw(st.permutations(lines_of(run)))))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("rankeval.arrays.words.MULTIPLIER", 0)  # Every key is then 0.
        assert_same(scored(qrels, path, block_size=block_size), expected)


@given(inputs(), st.data(), st.integers(1, 400))
def test_a_duplicate_is_found_wherever_it_is(pair, data, block_size):
    lines = lines_of(pair[1])
    lines.insert(data.draw(st.integers(0, len(lines))), data.draw(st.sampled_from(lines)))
    with pytest.raises(rankeval.InputError, match="twice"):
        scored(pair[0], saved("run", "".join(lines)), block_size=block_size)


@given(inputs())
def test_the_worst_and_best_tie_orders_bound_the_others(pair):
    worst, usual, file, best = (
        scored(*pair, ties=ties)[["AP", "nDCG@5"]] for ties in ("worst", "doc-id", "file", "best")
    )
    for between in (usual, file):
        assert ((worst <= between + 1e-12) & (between <= best + 1e-12)).all(axis=None)


@pytest.mark.parametrize("transform", [lambda score: score - 2000, lambda score: score / 1024, lambda score: score**3])
def test_no_measure_changes_under_a_rising_transform_of_the_scores(transform):
    qrels, run = random_inputs(3, grades=(0, 0, 0, 1, 1, 2, 3))
    changed = {query: {doc: transform(score) for doc, score in docs.items()} for query, docs in run.items()}
    evaluator = rankeval.Evaluator(saved("qrels", qrels_text(qrels)), EVERY_MEASURE, order="score")
    assert {column.measure.name for column in evaluator._scorer.job.columns} == set(REGISTRY) - {
        name.partition("@")[0] for name in oracles.SAMPLED + oracles.TWO_RUNS
    }
    assert_same(evaluator.evaluate(changed).per_query, evaluator.evaluate(run).per_query)


levels = st.dictionaries(st.sampled_from("abcdefg"), st.integers(0, 3), min_size=1)


@given(st.lists(levels, min_size=1, max_size=3), st.permutations("abcdefgx"), st.integers(1, 8))
def test_preferences_counted_by_class_are_those_counted_one_by_one(groups, docs, depth):
    rank = {doc: place for place, doc in enumerate(docs[:depth])}
    lines = [f"q g{number} {doc} {level}\n" for number, group in enumerate(groups) for doc, level in group.items()]
    pairs = [(one, other) for group in groups for one in group for other in group if group[one] > group[other]]
    opinions = Counter(map(frozenset, pairs))
    met = [(one, other) for one, other in pairs if rank.get(one, 9) < rank.get(other, 9)]
    expected = {
        "prefs_num_prefs_poss": len(pairs),
        "prefs_num_prefs_ful": len(met),
        "prefs_num_prefs_ful_ret": sum(other in rank for _, other in met),
        "prefs_pair": sum(1 / opinions[frozenset(pair)] for pair in met) / max(len(opinions), 1),
    }
    run = run_of(q=" ".join(rank))
    table = rankeval.evaluate(saved("qrels", "".join(lines)), run, list(expected), exact_ids=True).summary
    assert table[list(expected)].iloc[0].to_dict() == pytest.approx(expected)


def test_a_hundred_thousand_judgments_of_one_query_are_not_paired():
    lines = "".join(f"q 0 d{number} {number % 2}\n" for number in range(100_000))
    assert value(saved("qrels", lines), run_of(q="d1 d0"), "prefs_num_prefs_poss") == 50_000**2


@pytest.mark.parametrize("options", [{}, {"ties": "worst"}, {"depth": 7, "rel": 2}, {"convention": "ir-measures"}])
def test_a_measure_alone_has_the_value_that_it_has_among_all(options):
    """Alone, most measures let the join leave out hits that are not relevant."""
    qrels, run = random_inputs(4, grades=(-1, 0, 0, 0, 0, 0, 1, 3))
    path = saved("qrels", qrels_text(qrels))
    together = rankeval.evaluate(path, run, EVERY_MEASURE, order="score", **options).per_query
    for measure in EVERY_MEASURE:
        alone = rankeval.evaluate(path, run, measure, order="score", **options).per_query
        assert_same(alone, together[alone.columns])
