"""What orders a run, and when the run itself shows that scores cannot."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import by_query, cli, codes, refusal, saved, value

import rankeval

QRELS = {f"q{query}": {"d1": 1} for query in range(20)}


def lines(fields, queries=20, depth=10):
    """`fields` gives the rank and score columns from a document's true rank."""
    rows = (f"q{query} Q0 d{rank} {fields(rank)} tag\n" for query in range(queries) for rank in range(1, depth + 1))
    return saved("run", "".join(rows))


def nested(score, queries=20, depth=10):
    return {f"q{query}": {f"d{rank}": score(rank) for rank in range(1, depth + 1)} for query in range(queries)}


@pytest.mark.parametrize(
    "fields, right",
    [
        (lambda rank: f"{rank} {rank / 7}", ["rank", "distance"]),
        (lambda rank: f"{9.5 - rank / 7} {rank}", ["distance"]),
        (lambda rank: f"{1000 - 10 * rank} {rank}", ["distance"]),
        (lambda rank: f"{rank} 1.0", ["rank"]),
        (lambda rank: f"0 {rank / 7}", ["distance"]),
    ],
    ids=["distances", "swapped", "swapped whole scores", "constant", "distances without ranks"],
)
@pytest.mark.parametrize("block_size", [300, 1 << 20])
def test_a_run_that_contradicts_its_scores_is_refused_until_the_order_is_given(fields, right, block_size):
    run = lines(fields)
    assert "--order" in refusal(QRELS, run, block_size=block_size).message
    with pytest.raises(rankeval.InputError, match="order="):
        rankeval.read_run(run)
    for order in right:
        assert value(QRELS, run, "RR", order=order, check=True) == 1
    assert value(QRELS, run, "RR", order="score") <= 1 / 9


def test_the_order_of_the_lines_does_not_hide_it():
    rows = lines(lambda rank: f"{rank} {rank / 7}").read_text().splitlines(True)
    for order in (rows[::-1], random.Random(0).sample(rows, len(rows))):
        assert refusal(QRELS, saved("run", "".join(order))).code == "swapped"


def test_long_lists_without_ranks_that_all_rise():
    assert refusal(QRELS, nested(float)).code == "swapped"
    assert value(QRELS, nested(float), "RR", order="distance") == 1
    assert value(QRELS, nested(float, 4, 3), "RR", missing="skip") == pytest.approx(1 / 3)


def test_a_right_run_that_is_written_in_reverse_is_scored():
    run = lines(lambda rank: f"{11 - rank} {rank}")
    result = rankeval.evaluate(QRELS, run, "RR")
    assert (result.summary["RR"].item(), codes(result.problems)) == (pytest.approx(0.1), set())


@pytest.mark.parametrize("queries, depth", [(20, 10), (3, 100), (20, 2)])
def test_stale_ranks_get_no_more_than_a_note_or_warning(queries, depth):
    for seed in range(20):
        chance = random.Random(seed)
        run = lines(lambda rank: f"{rank} {chance.random()}", queries, depth)  # noqa: B023
        found = codes(rankeval.evaluate(QRELS, run).problems) - {"missing-queries"}
        assert found == {"stale-ranks"} or (depth == 2 and found == {"swapped"})


def test_an_order_that_the_run_does_not_have_is_refused():
    assert refusal(QRELS, nested(float), order="rank").code == "no-ranks"
    assert refusal(QRELS, saved("run", "q1\td1\t1\nq1\td2\t2\n"), order="distance").code == "no-scores"
    assert refusal(QRELS, lines(lambda rank: f"x {rank}"), order="rank").line == 1


def test_duplicates_keep_the_smallest_distance():
    run = [("q0", "d1", 5.0), ("q0", "x", 2.0), ("q0", "d1", 1.0)]
    assert value(QRELS, run, "RR", order="distance", duplicates="best", missing="skip") == 1


def test_trec_eval_and_verify_follow_the_scores():
    files = saved("qrels", "q0 0 d1 1\nq1 0 d1 1\n"), lines(lambda rank: f"{rank} {rank / 7}", 2)
    printed = cli("trec-eval", "-m", "recip_rank", *files).stdout
    assert printed.split() == ["recip_rank", "all", "0.1000"]
    assert rankeval.verify(*files, saved("saved", printed)).matches


@pytest.mark.parametrize("depth, queries", [(2, 20), (3, 8), (4, 5), (5, 3), (10, 1)])
def test_rising_lists_are_refused_as_soon_as_chance_gives_them_once_in_a_million(depth, queries):
    assert math.factorial(depth) ** (queries - 1) < 1e6 < math.factorial(depth) ** queries
    assert refusal(QRELS, nested(float, queries, depth)).code == "swapped"
    assert value(QRELS, nested(float, queries, depth), "RR", order="distance", missing="skip") == 1
    if queries > 1:
        assert value(QRELS, nested(float, queries - 1, depth), "RR", missing="skip") == pytest.approx(1 / depth)


FIELDS = {
    "sound": lambda rank, chance: f"{rank} {-rank / 7}",
    "distances": lambda rank, chance: f"{rank} {rank / 7}",
    "swapped": lambda rank, chance: f"{9.5 - rank / 7} {rank}",
    "constant": lambda rank, chance: f"{rank} 1",
    "stale": lambda rank, chance: f"{rank} {chance.random()}",
    "tied ranks": lambda rank, chance: f"{rank // 3} {chance.random()}",
}


@settings(max_examples=20)
@given(st.lists(st.sampled_from(list(FIELDS)), min_size=1, max_size=3), st.integers(1, 150), st.integers(4, 30))
def test_the_verdict_depends_on_neither_the_order_of_lines_nor_the_size_of_blocks(kinds, queries, depth):
    chance = random.Random(queries)
    rows = [
        f"q{query} Q0 d{rank} {FIELDS[kinds[query % len(kinds)]](rank, chance)} tag\n"
        for query in range(queries)
        for rank in range(1, depth + 1)
    ]

    def verdict(rows, **options):
        problems = rankeval.evaluate(QRELS, saved("run", "".join(rows)), "RR", errors="collect", **options).problems
        return set(zip(problems["severity"], problems["code"]))

    found = verdict(rows)
    assert found == verdict(rows[::-1], block_size=3000) == verdict(chance.sample(rows, len(rows)))
    if queries > 1 and set(kinds) <= {"distances", "swapped"}:
        assert found == {("error", "swapped")}
    if set(kinds) == {"sound"}:
        assert not {code for _, code in found} & {"swapped", "stale-ranks"}


def test_scores_that_are_named_like_distances():
    run = saved("run.csv", "query_id,doc_id,distance\nq0,d1,0.1\nq0,d2,0.5\n")
    assert refusal(QRELS, run, run_columns="score=distance").code == "swapped"


def test_distance_never_reverses_the_ordinary_runs_beside_those_that_it_fits():
    runs = {"distances": nested(float), "ordinary": nested(lambda rank: -rank)}
    result = rankeval.evaluate(QRELS, runs, "RR", order="distance", errors="collect")
    assert result.summary[["run", "RR"]].to_numpy().tolist() == [["distances", 1]]
    assert codes(rankeval.evaluate(QRELS, runs["ordinary"], order="distance").problems) == {"against-order"}


def test_some_queries_with_distances_get_a_warning():
    run = nested(lambda rank: -rank) | nested(float, queries=8)
    assert codes(rankeval.evaluate(QRELS, run).problems) == {"swapped"}


def test_a_second_score_from_a_reranker_must_be_chosen():
    run = {"q0": [{"id": "x", "score": 0.1, "rerank_score": 2}, {"id": "d1", "score": 0.9, "rerank_score": 1}]}
    assert "--run-columns score=" in refusal(QRELS, run).message
    assert value(QRELS, run, "RR", run_columns="score=rerank_score", missing="skip") == 1 / 2


def listed(*scores, name="score"):
    """A list whose order is not that of its ids, either way."""
    return [{"id": doc, name: score} for doc, score in zip("caebd", scores)]


def ranks_served(hits, **options):
    """Each document's rank, from a query for which it alone is relevant."""
    qrels = {hit["id"]: [hit["id"]] for hit in hits}
    found = by_query(qrels, dict.fromkeys(qrels, hits), "RR", **options)
    return [round(1 / found[hit["id"]]) for hit in hits]


@given(
    st.lists(st.sampled_from([None, -1.5, 0, 0.25, 2]), min_size=2, max_size=5), st.sampled_from(["score", "distance"])
)
def test_a_list_is_its_ranking_unless_its_scores_contradict_it(scores, name):
    hits, as_listed = listed(*scores, name=name), list(range(1, len(scores) + 1))
    stated = [score for score in scores if score is not None]
    if stated == sorted(stated, reverse=True) or (name == "distance" and stated == sorted(stated)):
        assert ranks_served(hits) == as_listed
    else:
        assert refusal({"q": ["a"]}, {"fine": listed(2, 1, name=name), "q": hits}).code == "list-order"
    assert ranks_served(hits, order="rank") == as_listed
    if stated == scores:
        by_score = sorted(as_listed, key=lambda rank: -scores[rank - 1])
        assert ranks_served(hits, order="score") == [by_score.index(rank) + 1 for rank in as_listed]


@pytest.mark.parametrize("given", [{"ties": "doc-id"}, {"convention": "trec_eval-10"}])
def test_a_stated_rule_for_ties_holds_in_lists_too(given):
    assert ranks_served(listed(1, 1, 1, 0), check=True) == [1, 2, 3, 4]
    assert ranks_served(listed(1, 1, 1, 0), check=True, **given) == [2, 3, 1, 4]


def test_a_null_score_cannot_be_ordered_by():
    assert refusal({"q": ["a"]}, {"q": listed(1, None)}, order="score").code == "bad-score"
