"""An Evaluator goes to other processes."""

import pickle
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from support import BM25, DENSE, QRELS, SAMPLE

import rankeval


def test_an_evaluator_works_in_a_fresh_process():
    evaluator = rankeval.Evaluator(QRELS, ["AP", "nDCG(dcg='exp-log2')@5", "RR@10"], rel=2)
    expected = [evaluator.evaluate(run).per_query for run in (BM25, DENSE)]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        results = list(pool.map(evaluator.evaluate, [BM25, DENSE]))
    assert all(result.per_query.equals(table) for result, table in zip(results, expected, strict=True))


def test_a_measure_of_ones_own_goes_along():
    @rankeval.measure("Travelled")
    def travelled(ranking, *, cutoff: rankeval.Cutoff = None):
        return ranking.length_within(cutoff)

    evaluator = pickle.loads(pickle.dumps(rankeval.Evaluator({"q": {"a": 1}}, "Travelled@2")))
    assert evaluator.evaluate({"q": ["a", "b", "c"]}).summary["Travelled@2"].item() == 2


def test_a_copy_still_checks():
    evaluator = rankeval.Evaluator(SAMPLE / "subtopics.txt", ["NRBP", "ERR_IA"], check=True)
    assert pickle.loads(pickle.dumps(evaluator)).evaluate(BM25).check.table.equals(evaluator.evaluate(BM25).check.table)
