import pytest
from support import qrels_text, run_of, run_text, saved

import rankeval

QUERIES = [f"q{number}" for number in range(3000)]
FILLER = " ".join(f"filler{number}" for number in range(3))

TABLES = {
    "evaluate": lambda qrels, run, **options: rankeval.evaluate(qrels, run, **options).per_query,
    "validate": rankeval.validate,
    "explain": lambda qrels, run, **options: rankeval.explain(qrels, run, "RR", query="q2999", **options),
    "pool": lambda qrels, run, **options: rankeval.pool(run, depth=2, **options),
}


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_hundreds_of_blocks_give_the_table_of_one(table):
    qrels = saved("qrels", qrels_text({query: {f"d{number % 3}": 1} for number, query in enumerate(QUERIES)}))
    run = saved("run", run_text(run_of(**dict.fromkeys([*QUERIES, "unjudged"], f"d0 d1 d2 {FILLER}"))))
    assert table(qrels, run, block_size=500).equals(table(qrels, run))
