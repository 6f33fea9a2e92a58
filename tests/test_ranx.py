"""ranx as an oracle, and its objects as input. scripts/test runs these in an environment that has it."""

import oracles
import pandas as pd
import pytest
import ranx
from support import BM25, QRELS, by_query, nested, random_inputs

import rankeval


@pytest.mark.parametrize("name", oracles.RANX)
def test_agrees_with_ranx_on_untied_runs(name):
    qrels, run = random_inputs(3, ties=False, missing=False, grades=(0, 0, 1, 1, 2, 3))
    scored = ranx.Run(run)
    ranx.evaluate(ranx.Qrels(qrels), scored, [name])
    assert by_query(qrels, run, name) == pytest.approx(dict(scored.scores[name]), abs=1e-9)


def test_its_objects_give_the_scores_of_the_files():
    qrels, run = ranx.Qrels(nested(rankeval.read_qrels(QRELS))), ranx.Run(nested(rankeval.read_run(BM25)))
    expected = rankeval.evaluate(QRELS, {"run": BM25}).per_query
    pd.testing.assert_frame_equal(rankeval.evaluate(qrels, run).per_query, expected, check_exact=True)
